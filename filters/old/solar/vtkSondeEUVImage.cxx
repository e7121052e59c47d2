#include "vtkSondeEUVImage.h"

#include "sondeChannels.h"
#include "sondeCompositor.h"
#include "sondeDetector.h"

#include <vtkImageData.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeEUVImage);

namespace {

constexpr double CmPerKm = 1e5;

// All but `valid`.
std::vector<sonde_field*> ImagesOf(sonde_euv_result& outputs) {
  std::vector<sonde_field*> images{&outputs.temperature, &outputs.velocity};
  for (sonde_field& intensity : outputs.intensity)
    images.push_back(&intensity);
  return images;
}

struct Tracer {
  sonde_euv_plan* Plan;
  sonde_atmosphere* Atmosphere;
  sonde_euv_params Parameters;

  // `outputs` cover the box `own` of the image `whole`.
  void Trace(sonde::Job& job, const sonde_view& view, const sonde::Box& whole,
             const sonde::Box& own, const sonde_euv_result& outputs) const {
    sonde_context* context = job.GetContext();
    if (job.GetTeam().GetSize() == 1) {
      if (!own.Empty())
        job.Check(sonde_euv_image(context, Plan, Atmosphere, &view, &Parameters, &outputs));
      return;
    }
    const sonde::Compositor compositor(job.GetTeam(), whole, own);
    const std::vector<sonde::Box> bands = compositor.GetBands(sizeof(sonde_euv_segment));
    for (size_t i = 0; i < bands.size(); ++i) {
      job.SetProgressPart(i, bands.size());
      const sonde_pixel_window band = sonde::WindowOf(bands[i]);
      sonde_euv_segment* traced = nullptr;
      int64_t count = 0;
      job.Check(
          sonde_euv_trace(context, Plan, Atmosphere, &view, &Parameters, &band, &traced, &count));
      const std::vector<sonde_euv_segment> segments = compositor.Deliver(traced, count).Records;
      const sonde::Box part = own.Clipped(bands[i]);
      if (part.Empty())
        continue;
      sonde_euv_result targets = outputs;
      std::vector<sonde_field*> fields = ImagesOf(targets);
      fields.push_back(&targets.valid);
      for (sonde_field* field : fields)
        *field = sonde_field_window(field, part.Within(own).First.data(), part.Size.data());
      const double done = static_cast<double>(i + 1) / static_cast<double>(bands.size());
      job.SetProgressSpan(done, done);
      const sonde_pixel_window window = sonde::WindowOf(part);
      job.Check(sonde_euv_composite(context, &Parameters, &window, segments.data(),
                                    static_cast<int64_t>(segments.size()), &targets));
    }
  }

  // `blurs` has each channel's sigma, in the coordinates' unit.
  void TraceThroughDetector(sonde::Job& job, const sonde::Scene& scene, bool averages,
                            const std::vector<double>& blurs, const sonde::Box& own,
                            const sonde_euv_result& outputs) const {
    const sonde::Detector detector(job, scene, averages,
                                   *std::max_element(blurs.begin(), blurs.end()));
    const sonde::Box fine_box = detector.GetFineBox(own);
    sonde_euv_result fine = outputs;
    fine.valid = {};
    std::vector<sonde::Fields> storage;
    for (sonde_field* field : ImagesOf(fine))
      if (field->data)
        *field = storage.emplace_back(sonde::AllocateFields(fine_box.Size, 1, SONDE_FLOAT32))[0];
    Trace(job, detector.GetFineView(), detector.GetFineBox(scene.Image.Whole()), fine_box, fine);
    if (own.Empty())
      return;

    job.SetProgressSpan(1.0, 1.0);
    for (int c = 0; c < Parameters.channel_count; ++c)
      detector.Record(job, blurs[c], fine.intensity[c], nullptr, outputs.intensity[c]);
    if (const int c = Parameters.weight_channel; c >= 0) {
      detector.Record(job, blurs[c], fine.temperature, &fine.intensity[c], outputs.temperature);
      detector.Record(job, blurs[c], fine.velocity, &fine.intensity[c], outputs.velocity);
    }
    const auto* first = static_cast<const float*>(outputs.intensity[0].data);
    std::transform(first, first + own.Count(), static_cast<uint8_t*>(outputs.valid.data),
                   [](float intensity) { return std::isfinite(intensity); });
  }
};

void WarnIfDark(sonde::Job& job, const sonde::Box& own, const sonde_euv_result& outputs) {
  bool lit = false;
  for (const sonde_field& channel : outputs.intensity)
    if (const auto* values = static_cast<const float*>(channel.data))
      lit = lit || std::any_of(values, values + own.Count(), [](float x) { return x != 0.0F; });
  const bool streamed_away = job.GetTeam().GetSize() == 1 && own.Empty();
  if (job.GetTeam().Sum(lit || streamed_away || job.HasWarned() ? 1.0 : 0.0) == 0.0)
    job.Warn("The image is dark: no gas in view is hotter than MinimumTemperature, thinner than "
             "MaximumDensity and within the responses. Check TemperatureScale and DensityScale.");
}

} // namespace

vtkSondeEUVImage::vtkSondeEUVImage() : Plan(sonde_euv_plan_create()) {
  this->AddInputPort("Responses", Takes::Table);
}

vtkSondeEUVImage::~vtkSondeEUVImage() { sonde_euv_plan_destroy(this->Plan); }

void vtkSondeEUVImage::Adjust(const sonde::Input& input, sonde::Scene& scene) {
  if (!(this->PixelSize > 0.0 && std::isfinite(this->PixelSize)))
    sonde::Fail("PixelSize is ", this->PixelSize, ". Give it in km on the Sun; AIA has 435.");
  if (!(this->BlurSigma >= 0.0 && std::isfinite(this->BlurSigma)))
    sonde::Fail("BlurSigma is ", this->BlurSigma,
                ". Give it in pixels, or 0 for the channels' own.");
  if (this->WeightChannel != "None")
    scene.Plasma.Velocity = input.Select("Velocity", this->VelocityArray, {0.0, 0.0, 0.0});
  scene.Grid.velocity_scale = sonde::ChooseScale(input, "Velocity", scene.Plasma.Velocity,
                                                 this->VelocityScale, scene.GuessesVelocityScale);
  if (this->InstrumentPixels)
    std::fill_n(scene.View.pixel_size, 2, this->PixelSize * CmPerKm / scene.Grid.length_scale);
}

void vtkSondeEUVImage::Inspect(sonde::Job& job, const sonde_plasma_survey& survey,
                               sonde::Scene& scene) {
  job.Check(sonde_check_corona(job.GetContext(), &scene.Grid, &survey, scene.Guessed));
}

void vtkSondeEUVImage::Render(sonde::Job& job, const sonde::Scene& scene) {
  const sonde::Channels channels(job.HasInput(1) ? &job.GetTable(1) : nullptr, this->Channels);
  const std::vector<sonde_euv_channel>& chosen = channels.Get();
  if (chosen.size() > SONDE_EUV_MOST_CHANNELS)
    sonde::Fail("Responses has ", chosen.size(), " channels. Choose up to ",
                +SONDE_EUV_MOST_CHANNELS, " of them with Channels.");
  const int usual = std::max(channels.Find("171"), 0);
  Tracer tracer{this->Plan, scene.Atmosphere, sonde_euv_defaults()};
  sonde_euv_params& parameters = tracer.Parameters;
  parameters.channels = chosen.data();
  parameters.channel_count = static_cast<int>(chosen.size());
  parameters.minimum_temperature = this->MinimumTemperature;
  parameters.maximum_density = this->MaximumDensity;
  parameters.absorption = this->Absorption;
  if (this->WeightChannel != "None")
    parameters.weight_channel = this->WeightChannel == "Auto"
                                    ? usual
                                    : channels.Require("WeightChannel", this->WeightChannel);

  const sonde::Image image = job.MakeImage(0, scene.Image);
  const auto add = [&](const std::string& name, const char* unit) {
    job.Record().Set(name + "Unit", unit);
    return image.Add({name})[0];
  };
  sonde_euv_result outputs{};
  std::vector<double> blurs;
  for (const sonde_euv_channel& channel : chosen) {
    outputs.intensity[blurs.size()] = add(channel.name, "DN/s");
    if (job.HasInput(1) && channel.wavelength > 0.0)
      job.Record().Set(sonde::Text(channel.name, "Wavelength"), channel.wavelength);
    const double pixels = this->BlurSigma > 0.0 ? this->BlurSigma : channel.blur;
    blurs.push_back(this->Blur ? pixels * this->PixelSize * CmPerKm / scene.Grid.length_scale : 0);
  }
  if (parameters.weight_channel >= 0)
    outputs.temperature = add("WeightedTemperature", "K");
  if (scene.Plasma.Velocity.IsArray())
    outputs.velocity = add("WeightedVelocity", "km/s");
  job.Record().Set("Responses", channels.GetName());
  outputs.valid = image.Add({"Valid", 1, SONDE_UINT8})[0];
  image.Get()->GetPointData()->SetActiveScalars(chosen[usual].name);

  if (this->InstrumentPixels || this->Blur)
    tracer.TraceThroughDetector(job, scene, this->InstrumentPixels, blurs, image.GetBox(), outputs);
  else
    tracer.Trace(job, scene.View, scene.Image.Whole(), image.GetBox(), outputs);
  WarnIfDark(job, image.GetBox(), outputs);
  if (scene.GuessesVelocityScale) {
    double speed =
        job.Largest(static_cast<const float*>(outputs.velocity.data), image.GetBox().Count());
    job.GetTeam().Maximum(&speed, 1);
    if (const double fastest_ejection = 5000.0; speed > fastest_ejection)
      sonde::Fail(
          "'", scene.Plasma.Velocity.Array, "' reaches ", speed,
          ", so it is not in km/s. Set VelocityScale to the km/s in one unit: 1e-5 for cm/s.");
  }
}
