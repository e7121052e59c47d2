#include "vtkSondeBlockMatching.h"

#include "sondeFlow.h"

#include <sonde/matching.h>

#include <vtkImageData.h>

#include <vtkObjectFactory.h>
#include <vtkPointData.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeBlockMatching);

namespace {

using namespace sonde;
using Filter = vtkSondeBlockMatching;
using Axes = std::array<int, 2>; // axial, lateral

// The beamformer leaves its sums in the pixels that no beam reaches.
Quantity ValidOnly(Quantity echoes) {
  echoes.HidesInvalid = true;
  return echoes;
}

struct Frame {
  Frame(Filter& filter, const Input& input)
      : Name(input.GetName()),
        Echoes(ValidOnly(input.SelectRequired("Image", filter.GetImageArray()))),
        Samples(input, {Echoes}) {}

  std::string Name;
  Quantity Echoes;
  Volume Samples;
};

// RF is sampled more finely along its lines than between them, and has more samples there.
Axes FindAxes(Filter& filter, const Input& input, const Grid& grid) {
  const auto [first, second] = ImageAxes(grid, input.GetName());
  if (filter.GetAxialAxis() < 0 || filter.GetAxialAxis() > 3)
    Fail("AxialAxis is ", filter.GetAxialAxis(), ". Choose Auto, X, Y or Z.");
  int axial = filter.GetAxialAxis() - 1;
  if (axial >= 0 && axial != first && axial != second)
    Fail("AxialAxis is ", "XYZ"[axial], ", but the frames have one sample along it. Choose ",
         "XYZ"[first], " or ", "XYZ"[second], ".");
  if (axial < 0)
    axial = RecordedAxialAxis(input.GetFieldData(), grid);
  if (axial < 0) {
    const Axis &a = grid.Axes[first], &b = grid.Axes[second];
    const double ratio = std::abs(b.Spacing / a.Spacing);
    axial = (std::abs(ratio - 1.0) > 0.01 ? ratio < 1.0 : b.Size > a.Size) ? second : first;
  }
  return {axial, first + second - axial};
}

sonde_matching_params ParametersOf(Filter& filter) {
  if (filter.GetPreset() == Filter::PAPER)
    return sonde_matching_paper();
  if (filter.GetPreset() != Filter::NONE)
    Fail("Preset is ", filter.GetPreset(), ". Choose None or Paper.");
  if (filter.GetEnvelopeLevels() < 0 || filter.GetEnvelopeLevels() > SONDE_MATCHING_LEVELS)
    Fail("EnvelopeLevels is ", filter.GetEnvelopeLevels(), ". Set it from 0 to 3.");
  sonde_matching_params parameters = sonde_matching_defaults();
  std::copy_n(filter.GetUpsampling(), 2, parameters.upsampling);
  std::copy_n(filter.GetStrainSigma(), 2, parameters.strain_sigma);
  for (int i = 0; i < SONDE_MATCHING_LEVELS; ++i) {
    sonde_matching_level& level = parameters.level[i];
    std::copy_n(filter.GetDecimation() + 2 * i, 2, level.decimation);
    std::copy_n(filter.GetBlockRadius() + 2 * i, 2, level.block_radius);
    std::copy_n(filter.GetSearchRadius() + 2 * i, 2, level.search_radius);
    std::copy_n(filter.GetBlockPitch() + 2 * i, 2, level.block_pitch);
    level.envelope = i < filter.GetEnvelopeLevels();
  }
  parameters.levels = filter.GetLevels();
  parameters.iterations = filter.GetIterations();
  parameters.strain_limit = filter.GetStrainLimit();
  parameters.scaling = static_cast<sonde_block_scaling>(filter.GetBlockScaling());
  parameters.peak_source = static_cast<sonde_peak_source>(filter.GetPeakSource());
  parameters.refinements = filter.GetRefinements();
  parameters.minimum_correlation = filter.GetMinimumCorrelation();
  return parameters;
}

// Where the blocks lie in a frame.
struct Blocks {
  Blocks(Filter& filter, Job& job)
      : Parameters(ParametersOf(filter)), Frames(Frame(filter, job.GetInput()).Samples.GetGrid()),
        Along(FindAxes(filter, job.GetInput(), Frames)) {
    const std::array size{Frames.Axes[Along[0]].Size, Frames.Axes[Along[1]].Size};
    job.Check(sonde_matching_grid(job.GetContext(), &Parameters, size.data(), &Lattice));
  }

  Axes InOrder() const { return {std::min(Along[0], Along[1]), std::max(Along[0], Along[1])}; }

  Grid In(const Grid& frame) const {
    Grid grid = frame;
    grid.Origin = frame.Position({});
    for (Axis& axis : grid.Axes)
      axis = {1, 0, axis.Spacing};
    for (size_t i = 0; i < 2; ++i) {
      grid.Axes[Along[i]].Size = Lattice.size[i];
      grid.Axes[Along[i]].Spacing *= Lattice.pitch[i];
      for (size_t k = 0; k < 3; ++k)
        grid.Origin[k] += Lattice.first[i] * frame.Step(Along[i])[k];
    }
    return grid;
  }

  sonde_matching_params Parameters;
  Grid Frames;
  Axes Along;
  sonde_block_grid Lattice{};
};

// The shifts are in samples, so they are placed in the frames by the blocks' own grids.
Flow Match(Job& job, sonde_matching_plan* plan, const Blocks& blocks, const Frame& earlier,
           const Frame& later, const Box& box) {
  const Axes along = blocks.Along, in_order = blocks.InOrder();
  const Grid &from = earlier.Samples.GetGrid(), &to = later.Samples.GetGrid();
  RequireSamePixels(blocks.Frames, from, earlier.Name);
  RequireSamePixels(blocks.Frames, to, later.Name);
  const Box read = box.Empty() ? Box{} : from.Whole();
  const Fields first = earlier.Samples.Fetch(earlier.Echoes, read);
  const Fields second = later.Samples.Fetch(later.Echoes, read);

  Flow flow;
  flow.Pixels = AllocateFields(box.Size, 3, SONDE_FLOAT32);
  flow.Place(blocks.In(from), blocks.In(to), in_order, box);
  flow.Steps = {to.Step(in_order[0]), to.Step(in_order[1])};
  if (box.Empty())
    return flow;
  const sonde_matching_frames frames{
      InPlane(first[0], along),
      InPlane(second[0], along),
      {std::abs(from.Axes[along[0]].Spacing), std::abs(from.Axes[along[1]].Spacing)}};
  const size_t axial = along[0] < along[1] ? 0 : 1;
  const sonde_matching_result result{
      {InPlane(flow.Pixels[axial], along), InPlane(flow.Pixels[1 - axial], along)},
      InPlane(flow.Pixels[2], along),
      {}};
  job.Check(sonde_match_blocks(job.GetContext(), plan, &blocks.Parameters, &frames, &result));
  return flow;
}

} // namespace

vtkSondeBlockMatching::vtkSondeBlockMatching() : Plan(sonde_matching_plan_create()) {
  this->AddOutputPort(Gives::Image);
}

vtkSondeBlockMatching::~vtkSondeBlockMatching() { sonde_matching_plan_destroy(this->Plan); }

void vtkSondeBlockMatching::Describe(Job& job) {
  const Blocks blocks(*this, job);
  job.Declare(0, blocks.In(blocks.Frames));
}

void vtkSondeBlockMatching::Execute(Job& job) {
  const Blocks blocks(*this, job);
  const Grid grid = blocks.In(blocks.Frames);
  const Image image = job.MakeImage(0, grid, Cut::OneRank);
  FlowMean result(job, image, blocks.InOrder());
  this->ForEachPair(job, [&](const Input& first, const Input& second, double interval) {
    const Frame earlier(*this, first), later(*this, second);
    Flow flow = Match(job, this->Plan, blocks, earlier, later, image.GetBox());
    flow.Interval = std::isnan(interval) ? 1.0 : interval;
    result.Add(flow);
    image.Get()->SetOrigin(blocks.In(earlier.Samples.GetGrid()).Origin.data());
    const double valid = Summarize(job, flow, image.GetOwnedBox()).Count;
    if (valid < 0.1 * static_cast<double>(grid.Whole().Count()))
      job.Warn("Hardly any block could be matched: the frames are blank, unrelated or too far "
               "apart. Check ImageArray and AxialAxis, or raise the first SearchRadius.");
  });
  result.Finish();
  image.Get()->GetPointData()->SetActiveScalars("Displacement");
  image.Get()->GetPointData()->SetActiveVectors("Displacement");
  job.Record().Set("AxialAxis", std::string(1, "XYZ"[blocks.Along[0]]));
  job.Record().Set("FrameGap", job.HasInput(1) ? 1 : this->FrameGap);
}
