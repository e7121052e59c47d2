#include "sondeAIA.h"

#include "aia_calibration.h"
#include "fits_time.h"
#include "sondeJob.h"

#include <cmath>

namespace sonde {
namespace {

constexpr std::array AllAIAChannels{94, 131, 171, 193, 211, 304, 335, 1600, 1700, 4500};

void ReadAsFloats(FITSFile& file, const Box& box, float* values) {
  if (box.Empty())
    return;
  std::vector<char> stored(box.Count() * sonde_type_bytes(file->type));
  file.Read(std::array<int64_t, 4>{box.First[0], box.First[1], box.First[2], 0}.data(),
            std::array<int64_t, 4>{box.Size[0], box.Size[1], box.Size[2], 1}.data(), stored.data());
  const sonde_field field = sonde_field_dense(stored.data(), file->type, box.Count(), 1, 1);
  sonde_field_read(&field, 0, box.Count(), SONDE_FLOAT32, values);
}

// A full well spills along the camera's column, so the pixels above and below go too.
void HideSaturated(FITSFile& file, const Box& box, float ceiling, float* values) {
  const int64_t width = box.Size[0];
  for (int64_t z = 0; z < box.Size[2] && !box.Empty(); ++z) {
    const auto row_beyond = [&](int64_t y) {
      std::vector<float> row(width);
      if (y >= 0 && y < file->size[1])
        ReadAsFloats(file, box.With(1, y, 1).With(2, box.First[2] + z, 1), row.data());
      return row;
    };
    std::vector<float> before = row_beyond(box.First[1] - 1), last = row_beyond(box.End(1));
    for (int64_t y = 0; y < box.Size[1]; ++y, values += width) {
      const float* after = y + 1 < box.Size[1] ? values + width : last.data();
      for (int64_t x = 0; x < width; ++x) {
        const bool spoilt = before[x] >= ceiling || values[x] >= ceiling || after[x] >= ceiling;
        before[x] = values[x];
        values[x] = spoilt ? NAN : values[x];
      }
    }
  }
}

} // namespace

std::optional<int> AIAChannel(const FITSFile& file) {
  const bool is_aia = file.GetText("TELESCOP") == "SDO/AIA" ||
                      sonde_key_is_among(file.GetText("INSTRUME").c_str(), "AIA AIA_* ");
  // A result made from an AIA image has its header too.
  const bool is_result = file.IsFromSonde() && file.GetText("EXTNAME") != "Image";
  for (const int channel : AllAIAChannels)
    if (is_aia && !is_result && file.GetNumber("WAVELNTH") == channel)
      return channel;
  return std::nullopt;
}

std::optional<int> AIAChannelOfArray(const std::string& name) {
  for (const int channel : AllAIAChannels)
    if (name == Text("AIA", channel) || name == Text("AIA", channel, "Error"))
      return channel;
  return std::nullopt;
}

void AddMissingImage(const Image& image, const std::string& name) {
  std::fill_n(static_cast<float*>(image.Add({name})[0].data), image.GetBox().Count(), NAN);
}

void AddAIAChannel(Job& job, FITSFile& file, const Image& image, const Fields* counts) {
  const std::string name = Text("AIA", AIAChannel(file).value_or(0));
  const std::string unit = file.GetText(file.GetText("BUNIT").empty() ? "PIXLUNIT" : "BUNIT");
  const double exposure = file.GetNumber("EXPTIME");
  const double seconds = sonde_is_per_second(unit.c_str()) ? 1.0 : exposure;
  job.Record().Set(name + "Unit", "DN/s");
  if (!(seconds > 0.0 && std::isfinite(seconds))) {
    job.Warn(Text("'", file.GetPath(), "' has no positive EXPTIME, so ", name,
                  " is NaN. Correct its header."));
    return AddMissingImage(image, name);
  }
  job.Record().Set(name + "Exposure", exposure);
  if (std::array<char, SONDE_DATE_BYTES> date{};
      sonde_date_from_time(sonde_header_time(file->header), date.data()))
    job.Record().Set(name + "Date", std::string(date.data()));
  bool unusable = false;
  if (const char* fault = sonde_aia_fault(file.GetNumber("QUALITY"), &unusable))
    job.Warn(Text("The QUALITY of '", file.GetPath(), "' says that ", fault,
                  unusable ? ", so " + name + " is NaN." : ".", " Use another exposure."));
  if (unusable)
    return AddMissingImage(image, name);

  const Box& box = image.GetBox();
  auto* rates = static_cast<float*>(image.Add({name})[0].data);
  if (counts)
    sonde_field_read(&(*counts)[0], 0, box.Count(), SONDE_FLOAT32, rates);
  else
    ReadAsFloats(file, box, rates);
  const double ceiling = SONDE_AIA_SATURATED_COUNTS * seconds / exposure;
  double brightest = job.Largest(rates, box.Count());
  job.GetTeam().Maximum(&brightest, 1);
  // Far brighter images have been summed or corrected, and no longer show the camera's limit.
  if (brightest >= ceiling && brightest < 2.0 * ceiling)
    HideSaturated(file, box, static_cast<float>(ceiling), rates);
  std::transform(rates, rates + box.Count(), rates, [&](float value) { return value / seconds; });
}

} // namespace sonde
