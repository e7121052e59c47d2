#include "vtkSondeChannelBlend.h"

#include "sondeJob.h"

#include <sonde/imagery.h>

#include <vtkImageData.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>

vtkStandardNewMacro(vtkSondeChannelBlend);

namespace {

using namespace sonde;
const std::vector<std::string> Colors{"Red", "Green", "Blue"};

std::vector<Quantity> SelectChannels(vtkSondeChannelBlend& filter, const Input& input) {
  return {input.Select(Colors[0], filter.GetRedArray(), {0.0}),
          input.Select(Colors[1], filter.GetGreenArray(), {0.0}),
          input.Select(Colors[2], filter.GetBlueArray(), {0.0})};
}

// Collective. `values` cover the image's box.
void FitRange(Job& job, const Image& image, const Fields& values, sonde_stretch_params& stretch) {
  std::vector<double> histogram(SONDE_LEVEL_BINS);
  if (const Box& owned = image.GetOwnedBox(); !owned.Empty())
    job.Check(sonde_count_levels(job.GetContext(), &values.Window(owned.Within(image.GetBox()))[0],
                                 histogram.data()));
  job.GetTeam().Sum(histogram.data(), SONDE_LEVEL_BINS);
  sonde_fit_stretch(histogram.data(), &stretch);
}

} // namespace

vtkSondeChannelBlend::vtkSondeChannelBlend() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddOutputPort(Gives::Image);
}

void vtkSondeChannelBlend::Describe(Job& job) {
  job.Declare(0, Volume(job.GetInput(), SelectChannels(*this, job.GetInput())).GetGrid());
}

void vtkSondeChannelBlend::Execute(Job& job) {
  if (this->Scaling < LOG || this->Scaling > LINEAR)
    Fail("Scaling is ", this->Scaling, ". Choose Log, Power or Linear.");
  const std::vector<Quantity> channels = SelectChannels(*this, job.GetInput());
  const Volume volume(job.GetInput(), channels);
  const Image image = job.MakeImage(0, volume.GetGrid());
  const Box& box = image.GetBox();
  const Fields rgb = image.Add({"RGB", 3, SONDE_UINT8, Colors});
  const Fields valid = image.Add({"Valid", 1, SONDE_UINT8});
  std::fill_n(static_cast<uint8_t*>(rgb[0].data), 3 * box.Count(), 0);
  std::fill_n(static_cast<uint8_t*>(valid[0].data), box.Count(), 1);
  image.Get()->GetPointData()->SetActiveVectors(nullptr);
  image.Get()->GetPointData()->SetActiveScalars("RGB");

  const std::array<const double*, 3> ranges{this->RedRange, this->GreenRange, this->BlueRange};
  for (size_t c = 0; c < 3; ++c) {
    if (!channels[c].IsArray())
      continue;
    const Fields values = volume.Fetch(channels[c], box);
    sonde_stretch_params stretch{static_cast<sonde_scaling>(this->Scaling), this->Exponent,
                                 ranges[c][0], ranges[c][1]};
    job.SetProgressPart(c, 3);
    if (stretch.low == 0.0 && stretch.high == 0.0)
      FitRange(job, image, values, stretch);
    if (!box.Empty())
      job.Check(sonde_stretch(job.GetContext(), &stretch, &values[0], &rgb[c], &valid[0]));
    job.Record().Set(Colors[c] + "Range", std::vector{stretch.low, stretch.high});
  }
}
