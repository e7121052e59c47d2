#include "sondeWaveform.h"

#include "sondeJob.h"

#include <vtkTable.h>
#include <vtksys/SystemTools.hxx>

#include <cmath>
#include <numeric>
#include <utility>

namespace sonde {
namespace {

constexpr std::array<const char*, Waveform::ColumnCount> ColumnNames{
    "B1x",      "B1y",   "Gx",       "Gy",      "Gz",    "ADC",
    "ADCPhase", "RFUse", "RFCenter", "Readout", "Slice", "Repetition"};
// These are always written. The absence of a later one has a meaning.
constexpr size_t BasicColumns = 8;

std::array<const double**, Waveform::ColumnCount> ColumnsOf(sonde_waveform& w) {
  return {&w.b1[0],     &w.b1[1],  &w.gradient[0], &w.gradient[1], &w.gradient[2], &w.adc,
          &w.adc_phase, &w.rf_use, &w.rf_center,   &w.readout,     &w.slice,       &w.repetition};
}

std::string Listed(const std::vector<std::string>& names) {
  return Text("'", vtksys::SystemTools::Join(names, "', '"), "'");
}

// A missing column is zero, so one that is merely misnamed must not go unnoticed.
void RefuseNearMisses(const Table& table) {
  for (const std::string& present : table.GetColumnNames())
    for (size_t column = 0; column < BasicColumns; ++column)
      if (const std::string wanted = ColumnNames[column];
          !table.HasColumn(wanted) && wanted != "ADC" &&
          vtksys::SystemTools::LowerCase(present).find(vtksys::SystemTools::LowerCase(wanted)) == 0)
        Fail("Waveform has the column '", present, "' but no '", wanted,
             "'. Rename it, in the unit of the manual, or remove it.");
}

// Times that have been through a CSV file or single precision have lost digits, and what is lost
// is no gap between rows.
double RelativeRounding(const std::vector<double>& time) {
  const auto all_fit = [&](double digits) {
    return std::all_of(time.begin(), time.end(), [&](double t) {
      const double scaled = t * std::pow(10.0, digits - std::ceil(std::log10(std::abs(t))));
      return t == 0.0 || std::abs(scaled - std::round(scaled)) < 1e-6;
    });
  };
  return all_fit(5) ? 6e-5 : (all_fit(6) ? 6e-6 : 1e-7);
}

} // namespace

Waveform::Waveform(Job& job, const Table& table) {
  for (size_t column = 0; column < Columns.size(); ++column)
    Columns[column] = table.GetColumn(ColumnNames[column]);
  ReadTimes(job, table);
  RefuseNearMisses(table);
}

void Waveform::ReadTimes(Job& job, const Table& table) {
  std::vector<double> time = table.GetColumn("Time");
  Duration = table.GetColumn("Duration");
  if (time.empty() && Duration.empty())
    Fail("Waveform has no column Time or Duration, only ", Listed(table.GetColumnNames()),
         ". Name one so, in ms. In a CSV file, the first line must hold the names and no title.");
  const size_t given = time.size();
  if (!std::is_sorted(time.begin(), time.end()))
    DropEmptyRows(time);
  if (time.size() < given)
    job.Warn(Text("Waveform has ", given - time.size(),
                  " rows that are empty or all 0, which were left out. Remove them."));
  for (size_t row = 0; row < time.size(); ++row)
    if (!std::isfinite(time[row]) || (row > 0 && time[row] < time[row - 1]))
      Fail("Time is ", time[row], " in row ", row,
           " of Waveform. Make it finite, and never less than in the row before.");
  StartTime = time.empty() ? 0.0 : time[0];
  if (!time.empty() && !Duration.empty())
    return FillGaps(time);
  if (time.size() == 1)
    Fail("Waveform has one row, and its Time only marks the end. Add a row, or a Duration column.");
  for (size_t row = 1; row < time.size(); ++row)
    Duration.push_back(time[row] - time[row - 1]);
}

// A spreadsheet's empty rows arrive as zeros, which after the start would turn back the time.
void Waveform::DropEmptyRows(std::vector<double>& time) {
  std::vector<std::vector<double>*> all{&time, &Duration};
  for (std::vector<double>& column : Columns)
    all.push_back(&column);
  all.erase(std::remove_if(all.begin(), all.end(), [](auto* column) { return column->empty(); }),
            all.end());
  size_t kept = 0;
  for (size_t row = 0; row < time.size(); ++row) {
    if (kept > 0 && time[kept - 1] > 0.0 &&
        std::all_of(all.begin(), all.end(), [&](auto* column) { return (*column)[row] == 0.0; }))
      continue;
    for (std::vector<double>* column : all)
      (*column)[kept] = (*column)[row];
    ++kept;
  }
  for (std::vector<double>* column : all)
    column->resize(kept);
}

void Waveform::FillGaps(const std::vector<double>& time) {
  bool seamless = true;
  for (size_t row = 1; row < time.size(); ++row)
    seamless &=
        std::abs(time[row] - time[row - 1] - Duration[row - 1]) <= 1e-7 * std::abs(time[row]);
  if (seamless)
    return;
  const double precision = RelativeRounding(time);
  const std::vector<double> duration = std::exchange(Duration, {});
  const auto columns = std::exchange(Columns, {});
  for (size_t row = 0; row < time.size(); ++row) {
    const double next = row + 1 < time.size() ? time[row + 1] : time[row] + duration[row];
    const double gap = next - time[row] - duration[row];
    const double rounding = precision * (std::abs(time[row]) + std::abs(next));
    if (gap < -rounding)
      Fail("Row ", row,
           " of Waveform lasts beyond the next row's Time. Correct its Duration, or "
           "remove one of the two columns.");
    const bool has_gap = gap > rounding;
    Duration.push_back(duration[row]);
    Duration.insert(Duration.end(), has_gap ? 1 : 0, gap);
    for (size_t column = 0; column < columns.size(); ++column)
      if (!columns[column].empty()) {
        Columns[column].push_back(columns[column][row]);
        Columns[column].resize(Duration.size(), 0.0);
      }
  }
}

double Waveform::GetEndTime() const {
  return std::accumulate(Duration.begin(), Duration.end(), StartTime);
}

void Waveform::EndAt(double time) {
  double now = StartTime;
  for (size_t row = 0; row < Duration.size(); now += Duration[row++])
    if (now + Duration[row] > time) {
      Duration[row] = std::max(time - now, 0.0);
      Duration.resize(row + 1);
      return;
    }
}

sonde_waveform Waveform::Get() const {
  sonde_waveform waveform{};
  waveform.rows = static_cast<int64_t>(Duration.size());
  waveform.duration = Duration.data();
  for (size_t column = 0; column < Columns.size(); ++column)
    *ColumnsOf(waveform)[column] = Columns[column].empty() ? nullptr : Columns[column].data();
  return waveform;
}

void WriteWaveform(const sonde_waveform& waveform, vtkTable* table) {
  const auto add = [&](const char* name, const double* values) {
    CopyField(sonde_field_dense(values, SONDE_FLOAT64, waveform.rows, 1, 1),
              AddColumn(table, {name, 1, SONDE_FLOAT64}, waveform.rows)[0]);
  };
  std::vector<double> time(waveform.rows);
  std::exclusive_scan(waveform.duration, waveform.duration + waveform.rows, time.begin(), 0.0);
  add("Time", time.data());
  add("Duration", waveform.duration);
  sonde_waveform columns = waveform;
  for (size_t column = 0; column < ColumnNames.size(); ++column)
    if (column < BasicColumns || *ColumnsOf(columns)[column])
      add(ColumnNames[column], *ColumnsOf(columns)[column]);
}

std::vector<double> RowEdges(const sonde_waveform& waveform) {
  std::vector<double> edges{0.0};
  long double time = 0.0;
  for (int64_t row = 0; row < waveform.rows; ++row) {
    const auto edge = static_cast<double>(1000 * (time += waveform.duration[row]));
    const double on_raster = std::round(20 * edge) / 20;
    edges.push_back(std::abs(edge - on_raster) < 1e-6 + 1e-13 * edge ? on_raster : edge);
    edges.back() = std::max(edges.back(), edges.end()[-2]);
  }
  return edges;
}

void CheckGamma(double gamma) {
  if (!std::isnormal(gamma))
    Fail("Gamma is ", gamma, ". Give it in MHz/T, such as 42.577478 for protons.");
}

} // namespace sonde
