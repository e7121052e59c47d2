#include "vtkSondeContinuumImage.h"

#include "sondeCompositor.h"
#include "sondeJob.h"
#include "sondeScene.h"

#include <sonde/continuum.h>

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeContinuumImage);

namespace {

using Segment = sonde_continuum_segment;

sonde_continuum_result WindowOf(sonde_continuum_result outputs, const sonde::Box& box) {
  for (sonde_field* field :
       {&outputs.intensity, &outputs.optical_depth, &outputs.tau1_height, &outputs.valid})
    *field = sonde_field_window(field, box.First.data(), box.Size.data());
  return outputs;
}

// `outputs` cover the box `own`.
void RenderAcrossRanks(sonde::Job& job, const sonde::Scene& scene, sonde_continuum_plan* plan,
                       const sonde_continuum_params& parameters, bool whole_depth,
                       const sonde::Box& own, const sonde_continuum_result& outputs) {
  sonde_context* context = job.GetContext();
  auto* heights = static_cast<float*>(outputs.tau1_height.data);
  const sonde::Compositor compositor(job.GetTeam(), scene.Image.Whole(), own);
  const std::vector<sonde::Box> bands = compositor.GetBands(sizeof(Segment));
  for (size_t i = 0; i < bands.size(); ++i) {
    const auto progress = [&](double from, double to) {
      const auto band = static_cast<double>(i), count = static_cast<double>(bands.size());
      job.SetProgressSpan((band + from) / count, (band + to) / count);
    };
    progress(0.0, 0.8);
    const sonde_pixel_window band = sonde::WindowOf(bands[i]);
    Segment* traced = nullptr;
    int64_t count = 0;
    job.Check(sonde_continuum_trace(context, plan, scene.Atmosphere, &scene.View, &parameters,
                                    &band, whole_depth, &traced, &count));

    progress(0.8, 0.85);
    sonde::Delivery<Segment> delivery = compositor.Deliver(traced, count);
    if (const sonde::Box part = own.Clipped(bands[i]); !part.Empty()) {
      const sonde_pixel_window window = sonde::WindowOf(part);
      const sonde_continuum_result targets = WindowOf(outputs, part.Within(own));
      job.Check(sonde_continuum_composite(context, &window, delivery.Records.data(),
                                          static_cast<int64_t>(delivery.Records.size()), &targets));
    }

    progress(0.85, 1.0);
    const auto locate = [&](std::vector<Segment>& pending) {
      job.Check(sonde_continuum_locate(context, plan, scene.Atmosphere, &scene.View, &parameters,
                                       pending.data(), static_cast<int64_t>(pending.size())));
    };
    for (const Segment& located : compositor.Revisit(delivery, locate)) {
      const int32_t* pixel = located.segment.pixel;
      heights[(pixel[1] - own.First[1]) * own.Size[0] + pixel[0] - own.First[0]] =
          located.tau1_height;
    }
  }
  const bool thick =
      std::any_of(heights, heights + own.Count(), [](float height) { return !std::isnan(height); });
  if (job.GetTeam().Sum(thick || job.HasWarned() ? 1.0 : 0.0) == 0.0)
    job.Warn("No ray reaches an optical depth of 1, so the image shows the grid's bottom. Check "
             "LengthScale, DensityScale and VerticalAxis.");
}

// Collective. A grid in metres is long enough to pass for one in cm, but is then transparent.
void RequirePhotosphere(sonde::Job& job, const sonde::Scene& scene, const sonde_field& heights,
                        int64_t pixels) {
  if (!scene.Guessed.length_scale || (pixels == 0 && job.GetTeam().GetSize() == 1))
    return;
  const auto* first = static_cast<const float*>(heights.data);
  const bool thick =
      std::any_of(first, first + pixels, [](float height) { return !std::isnan(height); });
  if (job.GetTeam().Sum(thick ? 1.0 : 0.0) == 0.0)
    sonde::Fail("Input records no unit of length, and in cm no ray reaches an optical depth of 1. "
                "Set LengthScale to the cm in one unit.");
}

} // namespace

vtkSondeContinuumImage::vtkSondeContinuumImage() : Plan(sonde_continuum_plan_create()) {}

vtkSondeContinuumImage::~vtkSondeContinuumImage() { sonde_continuum_plan_destroy(this->Plan); }

void vtkSondeContinuumImage::Render(sonde::Job& job, const sonde::Scene& scene) {
  sonde_continuum_params parameters = sonde_continuum_defaults();
  parameters.wavelength = this->Wavelength;
  parameters.refinement = this->Refinement;

  const sonde::Image image = job.MakeImage(0, scene.Image);
  sonde_continuum_result outputs{};
  outputs.intensity = image.Add({"Intensity"})[0];
  if (this->ComputeOpticalDepth)
    outputs.optical_depth = image.Add({"OpticalDepth"})[0];
  outputs.tau1_height = image.Add({"Tau1Height"})[0];
  outputs.valid = image.Add({"Valid", 1, SONDE_UINT8})[0];

  if (job.GetTeam().GetSize() > 1)
    RenderAcrossRanks(job, scene, this->Plan, parameters, this->ComputeOpticalDepth, image.GetBox(),
                      outputs);
  else if (!image.GetBox().Empty())
    job.Check(sonde_continuum_image(job.GetContext(), this->Plan, scene.Atmosphere, &scene.View,
                                    &parameters, &outputs));
  const sonde_pixel_window window = sonde::WindowOf(image.GetBox());
  const std::array images{outputs.intensity, outputs.optical_depth, outputs.tau1_height};
  RequirePhotosphere(job, scene, outputs.tau1_height, image.GetBox().Count());
  job.Check(sonde_hide_interior(job.GetContext(), &scene.Grid, &scene.View, scene.Photosphere,
                                &window, images.data(), images.size(), &outputs.valid, 1));
  job.Record().Set("IntensityUnit", "erg s-1 cm-2 Hz-1 sr-1");
  job.Record().Set("ContinuumWavelength", this->Wavelength);
}
