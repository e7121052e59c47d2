#include "vtkSondePulseqWriter.h"

#include "pulseq_raster.h"
#include "sondeFile.h"
#include "sondeJob.h"
#include "sondePulseqText.h"
#include "sondeWaveform.h"

#include <vtkMath.h>
#include <vtkObjectFactory.h>

#include <complex>
#include <memory>

vtkStandardNewMacro(vtkSondePulseqWriter);

namespace {

using namespace sonde;

constexpr double Raster = PULSEQ_GRADIENT_RASTER;

// Times are in microseconds from the waveform's start, on the RF raster.
struct Event {
  double Start, End;
  PulseqText::Table Kind;
  std::vector<double> Fields;
  size_t DelayField;
  char Use = 0;

  int64_t FirstEdge() const { return static_cast<int64_t>(std::floor(Start / Raster)); }
  int64_t LastEdge() const { return static_cast<int64_t>(std::ceil(End / Raster - 1e-7)); }
};

class Export {
public:
  Export(Job& job, vtkSondePulseqWriter& writer, const sonde_waveform& rows)
      : Run(job), Rows(rows), Gamma(writer.GetGamma()),
        Sign(writer.GetConjugatePhases() ? -1.0 : 1.0), Times(RowEdges(rows)) {
    if (Times.back() > 1e10)
      Fail("The waveform lasts over 10,000 s. Check that its times are in ms.");
    FindPulses();
    FindReadouts();
    std::stable_sort(Events.begin(), Events.end(),
                     [](const Event& a, const Event& b) { return a.Start < b.Start; });
    FindGradients(writer.GetSlewRate());
    AddBlocks(1000 * writer.GetDeadTime());
  }

  PulseqText File;

private:
  raster_column Column(const double* values) const { return {Times.data(), values, Rows.rows}; }

  void FindPulses() {
    sonde_rf_pulse pulse{};
    for (bool more = sonde_waveform_next_pulse(&Rows, Gamma, &pulse); more;) {
      sonde_rf_pulse joined = pulse;
      // A block holds one pulse, and ends on the gradient raster.
      while ((more = sonde_waveform_next_pulse(&Rows, Gamma, &pulse)) &&
             std::floor(Times[pulse.first] / Raster) < std::ceil(Times[joined.end] / Raster))
        joined.end = pulse.end;
      AddPulse(joined);
    }
  }

  void AddPulse(const sonde_rf_pulse& pulse) {
    const double start = std::floor(Times[pulse.first]), end = std::ceil(Times[pulse.end]);
    if (end - start > 1e7)
      Fail("The pulse at ", start / 1000, " ms lasts over 10 s. Check that the times are in ms.");
    const raster_column x = Column(Rows.b1[0]), y = Column(Rows.b1[1]);
    std::vector<std::complex<double>> samples(static_cast<size_t>(end - start));
    std::complex<double> peak;
    for (size_t i = 0; i < samples.size(); ++i) {
      const double from = start + static_cast<double>(i);
      samples[i] = {Gamma * raster_mean(&x, from, from + 1),
                    Sign * Gamma * raster_mean(&y, from, from + 1)};
      peak = std::norm(samples[i]) > (1 + 1e-10) * std::norm(peak) ? samples[i] : peak;
    }
    if (peak == 0.0)
      return;
    // With the peak's phase taken out, the pulses of a spoiled train share their shapes.
    std::vector<double> magnitudes, turns;
    for (const std::complex<double> sample : samples) {
      const double turn = std::arg(sample / peak) / (2 * vtkMath::Pi());
      magnitudes.push_back(std::abs(sample / peak));
      turns.push_back(sample == 0.0 ? 0.0 : turn < -1e-10 ? turn + 1 : turn);
    }
    const double magnitude = File.AddShape(magnitudes), phase = File.AddShape(turns);
    const double center =
        std::round(1e6 * (Times[pulse.first] - start + 1000 * pulse.center)) / 1e6;
    Events.push_back({start,
                      end,
                      PulseqText::RF,
                      {std::abs(peak), magnitude, phase, 0, center, 0, 0, 0, 0, std::arg(peak)},
                      5,
                      "uer"[Rows.rf_use ? static_cast<int>(Rows.rf_use[pulse.first]) : 0]});
  }

  void FindReadouts() {
    sonde_labels labels;
    Run.Check(sonde_labels_create(Run.GetContext(), &Rows, Gamma, &labels));
    const std::unique_ptr<sonde_labels, void (*)(sonde_labels*)> owner(&labels,
                                                                       sonde_labels_release);
    std::vector<double> times, phases;
    double moved = 0.0;
    for (int64_t row = 0, sample = 0; sample < labels.samples; ++row) {
      if (Rows.adc[row] == 0.0)
        continue;
      times.push_back(Times[row + 1]);
      phases.push_back(Rows.adc_phase ? Sign * vtkMath::RadiansFromDegrees(Rows.adc_phase[row])
                                      : 0);
      if (++sample < labels.samples && labels.readout[sample] == labels.readout[sample - 1])
        continue;
      moved = std::max(moved, AddReadout(times, phases));
      times.clear();
      phases.clear();
    }
    if (moved > 1e-3)
      Run.Warn(Text("Samples were moved by up to ", moved,
                    " us. To keep them, start each readout's first dwell on a whole microsecond."));
  }

  // Gives how far a sample had to move. A sample lies in the middle of its dwell.
  double AddReadout(const std::vector<double>& times, std::vector<double> phases) {
    const auto count = static_cast<double>(times.size());
    const double spacing = count > 1 ? (times.back() - times[0]) / (count - 1)
                                     : 2 * (times[0] - std::floor(times[0] - 0.05));
    const double tenths = std::max(std::round(10 * spacing), 1.0), dwell = tenths / 10;
    const double start = std::max(std::round(times[0] - dwell / 2), 0.0);
    double moved = 0.0;
    for (size_t i = 0; i < times.size(); ++i)
      moved = std::max(moved, std::abs(start + (static_cast<double>(i) + 0.5) * dwell - times[i]));
    if (moved > 1.0)
      Fail("The samples from ", times[0] / 1000,
           " ms on do not fit a Pulseq readout. Space them "
           "evenly, by a multiple of 0.1 us, or tell their readouts apart in a column Readout.");
    const double first = phases[0];
    std::for_each(phases.begin(), phases.end(), [&](double& phase) { phase -= first; });
    const bool varies = std::any_of(phases.begin(), phases.end(), [](double p) { return p != 0; });
    const double shape = varies ? File.AddShape(phases) : 0;
    Events.push_back({start,
                      start + count * dwell,
                      PulseqText::ADC,
                      {count, 100 * tenths, 0, 0, 0, 0, first, shape},
                      2});
    return moved;
  }

  void FindKnots() {
    for (size_t axis = 0; axis < 3; ++axis) {
      const raster_column column = Column(Rows.gradient[axis]);
      Knots[axis].resize(raster_gradient(&column, &Frame, nullptr));
      raster_gradient(&column, &Frame, Knots[axis].data());
    }
  }

  void FindGradients(double slew_rate) {
    const double most_per_cell = 1e-3 * slew_rate * Raster; // mT/m
    Frame.cells = std::max(static_cast<int64_t>(std::ceil(Times.back() / Raster)), int64_t{1});
    FindKnots();
    for (size_t axis = 0; axis < 3; ++axis) {
      const raster_column column = Column(Rows.gradient[axis]);
      const auto ramp = [&](const raster_knot& end, double cell) -> int64_t {
        const double height = std::abs(raster_mean(&column, cell * Raster, (cell + 1) * Raster));
        if (height > 1e5 * most_per_cell)
          Fail("The gradient would take over 1 s to reach ", height, " mT/m. Raise SlewRate.");
        return end.value == 0 ? 0 : std::max(std::llround(std::ceil(height / most_per_cell)), 2LL);
      };
      Frame.rise = std::max(Frame.rise, ramp(Knots[axis].front(), 0));
      Frame.fall =
          std::max(Frame.fall, ramp(Knots[axis].back(), static_cast<double>(Frame.cells - 1)));
    }
    if (Frame.rise + Frame.fall > 0)
      FindKnots();
    double steepest = 0.0;
    for (std::vector<raster_knot>& knots : Knots) {
      knots.front().value = knots.back().value = 0.0;
      for (size_t i = 1; i < knots.size(); ++i)
        steepest = std::max(steepest, std::abs(knots[i].value - knots[i - 1].value) /
                                          static_cast<double>(knots[i].edge - knots[i - 1].edge));
      // From here on, edges count from the waveform's start, as the events' times do.
      for (raster_knot& knot : knots)
        knot.edge -= 3 * Frame.rise;
    }
    if (steepest > 1.01 * most_per_cell)
      Fail("The gradients change by up to ", std::round(slew_rate * steepest / most_per_cell),
           " T/m/s, but SlewRate is ", slew_rate,
           ". Give them longer ramps, or set SlewRate to the scanner's limit.");
  }

  using Knot = std::vector<raster_knot>::const_iterator;
  Knot KnotAfter(size_t axis, int64_t edge) const {
    return std::upper_bound(Knots[axis].begin(), Knots[axis].end(), edge,
                            [](int64_t e, const raster_knot& knot) { return e < knot.edge; });
  }

  double GradientAt(size_t axis, int64_t edge) const {
    const auto next = KnotAfter(axis, edge);
    if (next == Knots[axis].begin() || next == Knots[axis].end())
      return 0.0;
    const raster_knot& last = next[-1];
    return last.value + (next->value - last.value) * static_cast<double>(edge - last.edge) /
                            static_cast<double>(next->edge - last.edge);
  }

  // Between two events. A scanner needs time after the first and more before the second, and
  // prefers gradients that rest there.
  int64_t ChooseBorder(int64_t earliest, int64_t latest) const {
    const int64_t ringdown = 3, first = earliest + std::min(ringdown, (latest - earliest) / 4);
    for (int64_t edge = first; edge <= latest - (first - earliest);) {
      if (GradientAt(0, edge) == 0 && GradientAt(1, edge) == 0 && GradientAt(2, edge) == 0)
        return edge;
      int64_t next = latest + 1;
      for (size_t axis = 0; axis < 3; ++axis)
        if (const auto knot = KnotAfter(axis, edge); knot != Knots[axis].end())
          next = std::min(next, knot->edge);
      edge = next;
    }
    return first;
  }

  int AddGradient(size_t axis, int64_t first, int64_t last) {
    std::vector<raster_knot> knots{{first, GradientAt(axis, first)}};
    knots.insert(knots.end(), KnotAfter(axis, first), KnotAfter(axis, last - 1));
    knots.push_back({last, GradientAt(axis, last)});
    while (knots.size() > 1 && knots.back().value == 0 && knots.end()[-2].value == 0)
      knots.pop_back();
    if (knots.size() == 1)
      return 0;
    while (knots[0].value == 0 && knots[1].value == 0)
      knots.erase(knots.begin());
    double peak = 0.0;
    for (const raster_knot& knot : knots)
      peak = std::abs(knot.value) > std::abs(peak) ? knot.value : peak;
    std::vector<double> values, times;
    for (const raster_knot& knot : knots) {
      values.push_back(knot.value / peak);
      times.push_back(static_cast<double>(knot.edge - knots[0].edge));
    }
    const double hertz = 1000 * Gamma, shape = File.AddShape(values), time = File.AddShape(times);
    return File.AddEvent(PulseqText::Gradients,
                         {hertz * peak, hertz * knots[0].value, hertz * knots.back().value, shape,
                          time, Raster * static_cast<double>(knots[0].edge - first)});
  }

  void AddBlocks(double dead_time) {
    int64_t begin = -3 * Frame.rise, end = Frame.cells + 3 * Frame.fall;
    const auto idle = static_cast<int64_t>(std::ceil(dead_time / Raster - 1e-7));
    for (const Event& event : Events) {
      begin = std::min(begin, event.FirstEdge() - idle);
      end = std::max(end, event.LastEdge() + idle);
    }
    int64_t first = begin, busy_until = begin;
    std::array<int, 5> ids{};
    const auto end_block = [&](int64_t last) {
      for (size_t axis = 0; axis < 3; ++axis)
        ids[1 + axis] = AddGradient(axis, first, last);
      File.AddBlock(last - first, ids);
      ids = {};
      first = last;
    };
    for (Event& event : Events) {
      if (busy_until > first && event.FirstEdge() >= busy_until)
        end_block(ChooseBorder(busy_until, event.FirstEdge()));
      int& id = event.Kind == PulseqText::RF ? ids.front() : ids.back();
      if (id != 0)
        Fail("At ", event.Start / 1000,
             " ms, pulses or readouts follow each other too closely for "
             "Pulseq's blocks. Leave 10 us and half a dwell between them.");
      event.Fields[event.DelayField] = event.Start - Raster * static_cast<double>(first);
      id = File.AddEvent(event.Kind, event.Fields, event.Use);
      busy_until = std::max(busy_until, event.LastEdge());
    }
    end_block(end);
    File.Define("TotalDuration", Decimal(static_cast<double>(first - begin) * Raster / 1e6));
  }

  Job& Run;
  sonde_waveform Rows;
  double Gamma, Sign;
  std::vector<double> Times;
  std::vector<Event> Events;
  raster_frame Frame{};
  std::array<std::vector<raster_knot>, 3> Knots;
};

} // namespace

void vtkSondePulseqWriter::Execute(Job& job) {
  this->RequireFileName();
  if (!(this->B0 >= 0.0 && this->B0 < 1e3))
    Fail("B0 is ", this->B0, ". Give the scanner's field in T, or 0.");
  if (!(this->SlewRate > 0.0 && std::isfinite(this->SlewRate)))
    Fail("SlewRate is ", this->SlewRate, ". Give the scanner's limit in T/m/s.");
  if (!(this->DeadTime >= 0.0 && this->DeadTime <= 1e3))
    Fail("DeadTime is ", this->DeadTime, ". Give it in ms, from 0 to 1000.");
  const Waveform waveform(job, job.GetTable(0));
  const sonde_waveform rows = waveform.Get();
  job.Check(sonde_waveform_check(job.GetContext(), &rows, this->Gamma));
  if (job.GetTeam().GetRank() != 0)
    return;
  PulseqText file = Export(job, *this, rows).File;
  file.Define("AdcRasterTime", "1e-07");
  file.Define("BlockDurationRaster", "1e-05");
  file.Define("GradientRasterTime", "1e-05");
  file.Define("RadiofrequencyRasterTime", "1e-06");
  if (this->B0 > 0.0)
    file.Define("B0", Decimal(this->B0));
  if (const auto size = job.GetTable(0).GetFieldData().GetNumbers("FieldOfView"); size.size() == 3)
    file.Define("FOV", Decimal(size[0]) + " " + Decimal(size[1]) + " " + Decimal(size[2]));
  WriteFile(this->FileName, file.Finish());
}
