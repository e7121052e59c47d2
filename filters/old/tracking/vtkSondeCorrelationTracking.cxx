#include "vtkSondeCorrelationTracking.h"

#include "fits_coordinates.h"
#include "sondeFlow.h"
#include "sondeScales.h"

#include <sonde/tracking.h>

#include <vtkImageData.h>
#include <vtkMath.h>
#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeCorrelationTracking);

namespace {

using namespace sonde;
using Filter = vtkSondeCorrelationTracking;

struct Frame {
  Frame(Filter& filter, const Input& input, bool with_mask)
      : Name(input.GetName()), Pixels(SelectFrameImage(input, filter.GetImageArray(), 1)),
        Mask(input.SelectOptional("Mask", with_mask ? filter.GetMaskArray() : "None")),
        Samples(input, {Pixels, Mask}), Axes(ImageAxes(Samples.GetGrid(), Name)) {}

  std::string Name;
  Quantity Pixels, Mask;
  Volume Samples;
  std::array<int, 2> Axes;
};

// The pixels that the flow in `box` depends on. A periodic image is read beyond its sides.
Box PixelsNeeded(Job& job, sonde_tracking_params& parameters, bool periodic, const Frame& frame,
                 const Box& box) {
  const Box whole = frame.Samples.GetGrid().Whole();
  int64_t halo = 0;
  job.Check(sonde_tracking_halo(job.GetContext(), &parameters, &halo));
  const bool needs_all = halo == SONDE_TRACKING_WHOLE_IMAGE;
  if (needs_all && periodic) {
    const auto [shorter, longer] =
        std::minmax(whole.Size[frame.Axes[0]], whole.Size[frame.Axes[1]]);
    // Beyond half a period a shift has a shorter twin.
    parameters.largest_shift =
        static_cast<int>(std::min({longer / 4, shorter / 2 - 1, int64_t{4096}}));
    sonde_tracking_params near = parameters;
    near.search_radius = 5;
    job.Check(sonde_tracking_halo(job.GetContext(), &near, &halo));
    halo += parameters.largest_shift;
  }
  Index margin{};
  for (const int axis : frame.Axes)
    margin[axis] = halo;
  const Box read = (needs_all && !box.Empty() ? whole : box).Grown(margin);
  return periodic ? read : read.Clipped(whole);
}

Flow Track(Job& job, sonde_tracking_params parameters, bool periodic, const Frame& earlier,
           const Frame& later, const Box& box) {
  const Grid& grid = earlier.Samples.GetGrid();
  const auto axes = earlier.Axes;
  Index period{};
  for (const int axis : axes)
    period[axis] = periodic ? grid.Axes[axis].Size : 0;
  const Box read = PixelsNeeded(job, parameters, periodic, earlier, box);
  const Fields first = earlier.Samples.Fetch(earlier.Pixels, read, period);
  const Fields second = later.Samples.Fetch(later.Pixels, read, period);
  const Fields mask = earlier.Mask.IsArray() ? earlier.Samples.Fetch(earlier.Mask, read, period)
                                             : ConstantFields({1.0});

  Flow flow;
  flow.Pixels = AllocateFields(box.Size, 3, SONDE_FLOAT32);
  flow.Place(grid, later.Samples.GetGrid(), axes, box);
  if (box.Empty())
    return flow;
  const sonde_tracking_frames frames{InPlane(first[0], axes),
                                     InPlane(second[0], axes),
                                     InPlane(mask[0], axes),
                                     {read.First[axes[0]], read.First[axes[1]]}};
  const sonde_tracking_result result{{InPlane(flow.Pixels[0], axes), InPlane(flow.Pixels[1], axes)},
                                     InPlane(flow.Pixels[2], axes),
                                     {},
                                     {box.First[axes[0]], box.First[axes[1]]},
                                     {box.Size[axes[0]], box.Size[axes[1]]}};
  job.Check(sonde_track(job.GetContext(), &parameters, &frames, &result));
  return flow;
}

sonde_tracking_params ParametersOf(Filter& filter) {
  if (filter.GetAverageFrames() < 1 || filter.GetAverageFrames() > UINT16_MAX)
    Fail("AverageFrames is ", filter.GetAverageFrames(), ". Set it from 1 to ", UINT16_MAX, ".");
  if (filter.GetMethod() != Filter::REFINED && filter.GetMethod() != Filter::SOFT_MINIMUM)
    Fail("Method is ", filter.GetMethod(), ". Choose Refined or SoftMinimum.");
  RequireScale("TimeInterval", filter.GetTimeInterval());
  sonde_tracking_params parameters = sonde_tracking_defaults();
  parameters.method = static_cast<sonde_tracking_method>(filter.GetMethod());
  parameters.window_sigma = filter.GetWindowSigma();
  parameters.search_radius = filter.GetSearchRadius();
  parameters.stiffness = filter.GetStiffness();
  parameters.minimum_correlation = filter.GetMinimumCorrelation();
  parameters.exclude_masked = filter.GetExcludeMasked();
  return parameters;
}

void WarnOfPoorMatch(Job& job, const FlowSummary& summary) {
  if (summary.Count == 0.0)
    job.Warn("No pixel could be tracked: the frames are blank, masked or unrelated. Check "
             "ImageArray, MaskArray and SearchRadius.");
  else if (summary.Count < 0.3 * summary.Textured)
    job.Warn(Text("Only ", std::lround(100.0 * summary.Count / summary.Textured),
                  "% of the pixels could be tracked. Raise WindowSigma, set SearchRadius to 0, or "
                  "compare frames that are closer in time."));
}

// A full turn in the unit of the coordinates, if x is a longitude on the Sun; else 0.
double LongitudePeriod(const FieldData& recorded) {
  const bool on_surface = sonde_is_on_the_surface(recorded.GetText("CTYPE1").value_or("").c_str());
  const double radians =
      sonde_unit_radians(recorded.GetText("CoordinateUnit").value_or("").c_str());
  return on_surface && radians > 0.0 ? 2.0 * vtkMath::Pi() / radians : 0.0;
}

} // namespace

vtkSondeCorrelationTracking::vtkSondeCorrelationTracking() { this->AddOutputPort(Gives::Image); }

void vtkSondeCorrelationTracking::Describe(Job& job) {
  job.Declare(0, Frame(*this, job.GetInput(), true).Samples.GetGrid());
}

void vtkSondeCorrelationTracking::Execute(Job& job) {
  const sonde_tracking_params parameters = ParametersOf(*this);
  const Grid grid = Frame(*this, job.GetInput(), true).Samples.GetGrid();
  const Scales scales(job.GetInput().GetFieldData(), this->LengthScale, this->TimeScale);
  const Image image = job.MakeImage(0, grid);
  FlowMean mean(job, image, ImageAxes(grid, "Input"));
  Vector drift{}, origin = grid.Origin;
  double elapsed = 0.0;
  bool timed = true;

  const auto add_pair = [&](const Input& first, const Input& second, double interval) {
    const Frame earlier(*this, first, true), later(*this, second, false);
    RequireSamePixels(grid, earlier.Samples.GetGrid(), earlier.Name);
    RequireSamePixels(grid, later.Samples.GetGrid(), later.Name);
    // The result lies on the last pair's earlier frame.
    vtkMath::Subtract(grid.Origin.data(), grid.Position({}).data(), origin.data());
    vtkMath::Add(origin.data(), earlier.Samples.GetGrid().Position({}).data(), origin.data());
    Flow flow = Track(job, parameters, this->PeriodicSides, earlier, later, image.GetBox());
    if (const double turn = LongitudePeriod(first.GetFieldData()); turn > 0.0)
      flow.Offset[0] = std::remainder(flow.Offset[0], turn);
    RecordFrameImage(job, earlier.Pixels);
    flow.Interval = this->TimeInterval > 0.0 ? this->TimeInterval : interval;
    if (std::isnan(flow.Interval)) {
      flow.Interval = 1.0;
      timed = false;
    }
    const FlowSummary summary = Summarize(job, flow, image.GetOwnedBox());
    WarnOfPoorMatch(job, summary);
    vtkMath::Add(drift.data(), summary.Displacement.data(), drift.data());
    elapsed += summary.Count > 0.0 ? flow.Interval : 0.0;
    if (this->RemoveDrift)
      vtkMath::Subtract(flow.Offset.data(), summary.Displacement.data(), flow.Offset.data());
    mean.Add(std::move(flow));
  };
  const int pairs = this->ForEachPair(job, add_pair);
  mean.Finish();

  image.Get()->SetOrigin(origin.data());

  // An interval that the user gives to frames without dates is in seconds.
  const double seconds = scales.Time == 0.0 && this->TimeInterval > 0.0 ? 1.0 : scales.Time;
  if (timed && scales.Length > 0.0 && seconds > 0.0)
    mean.AddScaledVelocity(image, "VelocityKmS", 1e-5 * scales.Length / seconds);
  scales.Record(job.Record());
  job.Drop("DisplacementUnit"); // these would be a simulation's own
  job.Drop("VelocityUnit");
  if (const auto unit = job.GetInput().GetFieldData().GetText("CoordinateUnit")) {
    job.Record().Set("DisplacementUnit", *unit);
    if (timed && seconds == 1.0)
      job.Record().Set("VelocityUnit", *unit + "/s");
  }
  job.Record().Set("Drift",
                   std::vector{drift[0] / elapsed, drift[1] / elapsed, drift[2] / elapsed});
  job.Record().Set("AveragedFrames", pairs);
  job.Record().Set("FrameGap", job.HasInput(1) ? 1 : this->FrameGap);
}
