#include "sondeFlow.h"

#include <vtkImageData.h>
#include <vtkMath.h>
#include <vtkPointData.h>

#include <cmath>

namespace sonde {
namespace {

template <class T>
T* Values(const Fields& fields) {
  return static_cast<T*>(fields.Storage->GetVoidPointer(0));
}

// Until the mean is finished, a pixel's velocity holds these sums over the flows.
enum Tally {
  TIME, // in units of the first interval
  TRACKED,
  SCORED
};

// Flow::Displacement() along one row, in single precision.
class RowMotion {
public:
  RowMotion(const Flow& flow, int64_t j)
      : Start(Single(flow.Displacement(0, j, 0, 0))), Skew(Single(flow.Skews[0])),
        Across(Single(flow.Steps[0])), Down(Single(flow.Steps[1])) {}

  float At(int64_t i, const float* pixel, size_t k) const {
    return Start[k] + static_cast<float>(i) * Skew[k] + pixel[0] * Across[k] + pixel[1] * Down[k];
  }

private:
  using Floats = std::array<float, 3>;
  static Floats Single(const Vector& v) {
    return {static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
  }
  Floats Start, Skew, Across, Down;
};

} // namespace

std::array<int, 2> ImageAxes(const Grid& grid, const std::string& name) {
  constexpr int64_t least = 8;
  grid.RequireUniform(name.c_str());
  const Index size = grid.Whole().Size;
  const std::string shape = Text(size[0], " x ", size[1], " x ", size[2]);
  if (size[0] > 1 && size[1] > 1 && size[2] > 1)
    Fail(name, " is a volume of ", shape,
         " samples, and tracking needs an image. Take one plane with Extract Subset.");
  const std::array axes{size[0] > 1 ? 0 : 1, size[2] > 1 ? 2 : 1};
  if (axes[0] == axes[1] || size[axes[0]] < least || size[axes[1]] < least)
    Fail(name, " has only ", shape, " samples. Give it an image of at least ", least, " x ", least,
         " pixels.");
  return axes;
}

int RecordedAxialAxis(const FieldData& recorded, const Grid& grid) {
  for (int axis = 0; axis < 3; ++axis)
    if (recorded.GetText("AxialAxis") == std::string(1, "XYZ"[axis]) && grid.Axes[axis].Size > 1)
      return axis;
  return -1;
}

void RequireSamePixels(const Grid& grid, const Grid& other, const std::string& name) {
  const Index size = grid.Whole().Size, other_size = other.Whole().Size;
  if (size != other_size)
    Fail("The frames differ in size: one has ", size[0], " x ", size[1], " x ", size[2],
         " samples and ", name, " has ", other_size[0], " x ", other_size[1], " x ", other_size[2],
         ". Bring them to one grid with Resample With Dataset.");
  for (const int axis : ImageAxes(other, name))
    if (!(std::sqrt(
              vtkMath::Distance2BetweenPoints(grid.Step(axis).data(), other.Step(axis).data())) <=
          1e-2 * std::abs(grid.Axes[axis].Spacing)))
      Fail("The frames differ in their spacing or direction. Bring them to one grid with Resample "
           "With Dataset.");
}

sonde_field InPlane(const sonde_field& field, const std::array<int, 2>& axes) {
  sonde_field plane = field;
  for (int i = 0; i < 2; ++i) {
    plane.size[i] = field.size[axes[i]];
    plane.stride[i] = field.stride[axes[i]];
  }
  plane.size[2] = 1;
  return plane;
}

void Flow::Place(const Grid& earlier, const Grid& later, const std::array<int, 2>& axes,
                 const Box& box) {
  Axes = axes;
  Piece = box;
  Steps = {later.Step(axes[0]), later.Step(axes[1])};
  if (earlier.Matches(later))
    return;
  vtkMath::Subtract(later.Position(box.First).data(), earlier.Position(box.First).data(),
                    Offset.data());
  for (size_t i = 0; i < 2; ++i)
    vtkMath::Subtract(Steps[i].data(), earlier.Step(axes[i]).data(), Skews[i].data());
}

Vector Flow::Displacement(double i, double j, double shift_i, double shift_j) const {
  Vector moved = Offset;
  for (size_t k = 0; k < 3; ++k)
    moved[k] += i * Skews[0][k] + j * Skews[1][k] + shift_i * Steps[0][k] + shift_j * Steps[1][k];
  return moved;
}

FlowSummary Summarize(Job& job, const Flow& flow, const Box& owned) {
  const Box box = owned.Empty() ? Box{} : owned.Within(flow.Piece);
  const int across = flow.Axes[0], down = flow.Axes[1];
  using Sums = std::array<double, 5>; // the displacement, textured and valid pixels
  std::vector<Sums> rows(box.Size[down]);
  job.InParallel(box.Size[down], [&](int64_t number) {
    const int64_t j = box.First[down] + number;
    const float* row = Values<float>(flow.Pixels) + 3 * j * flow.Piece.Size[across];
    double shift_i = 0.0, shift_j = 0.0, textured = 0.0;
    int64_t places = 0, count = 0;
    for (int64_t i = box.First[across], end = box.End(across); i < end; ++i) {
      const float* pixel = row + 3 * i;
      textured += std::abs(pixel[2]) > 0.0F;
      if (!std::isnan(pixel[0])) {
        shift_i += pixel[0];
        shift_j += pixel[1];
        places += i;
        ++count;
      }
    }
    const double n = count, share = 1.0 / std::max(n, 1.0);
    const Vector mean = flow.Displacement(places * share, j, shift_i * share, shift_j * share);
    rows[number] = {n * mean[0], n * mean[1], n * mean[2], textured, n};
  });
  Sums sums{};
  for (const Sums& row : rows)
    std::transform(sums.begin(), sums.end(), row.begin(), sums.begin(), std::plus());
  job.GetTeam().Sum(sums.data(), sums.size());
  const double count = std::max(sums[4], 1.0);
  return {sums[4], sums[3], {sums[0] / count, sums[1] / count, sums[2] / count}};
}

FlowMean::FlowMean(const Job& job, const Image& image, const std::array<int, 2>& axes)
    : Work(job), Displacement(Values<float>(image.Add({"Displacement", 3}))),
      Velocity(Values<float>(image.Add({"Velocity", 3}))),
      Correlation(Values<float>(image.Add({"Correlation"}))),
      Valid(Values<uint8_t>(image.Add({"Valid", 1, SONDE_UINT8}))),
      Width(image.GetBox().Size[axes[0]]),
      Height(image.GetBox().Empty() ? 0 : image.GetBox().Size[axes[1]]) {
  image.Get()->GetPointData()->SetActiveScalars("Velocity");
  image.Get()->GetPointData()->SetActiveVectors("Velocity");
}

void FlowMean::Add(Flow flow) {
  if (Flows > 0)
    Work.InParallel(Height, [this](int64_t j) { AddRow(j); });
  else
    TimeUnit = flow.Interval;
  Latest = std::move(flow);
  ++Flows;
}

void FlowMean::AddRow(int64_t j) {
  if (Flows <= 1) {
    std::fill_n(Displacement + 3 * j * Width, 3 * Width, 0.0F);
    std::fill_n(Velocity + 3 * j * Width, 3 * Width, 0.0F);
    std::fill_n(Correlation + j * Width, Width, 0.0F);
  }
  if (Flows == 0)
    return;
  const RowMotion motion(Latest, j);
  const auto time = static_cast<float>(Latest.Interval / TimeUnit);
  const int64_t width = Width, first = j * width;
  const float* __restrict pixel = Values<float>(Latest.Pixels) + 3 * first;
  float* __restrict moved = Displacement + 3 * first;
  float* __restrict tally = Velocity + 3 * first;
  float* __restrict correlation = Correlation + first;
  for (int64_t i = 0; i < width; ++i, pixel += 3, moved += 3, tally += 3) {
    const float match = pixel[2];
    if (!std::isnan(match)) {
      correlation[i] += match;
      ++tally[SCORED];
    }
    if (std::isnan(pixel[0]))
      continue;
    for (size_t k = 0; k < 3; ++k)
      moved[k] += motion.At(i, pixel, k);
    tally[TIME] += time;
    ++tally[TRACKED];
  }
}

void FlowMean::FinishRow(int64_t j) {
  const auto per_unit = static_cast<float>(1.0 / TimeUnit);
  const float least = 0.5F * static_cast<float>(std::max(Flows, 1));
  const int64_t width = Width, first = j * width;
  float* __restrict moved = Displacement + 3 * first;
  float* __restrict velocity = Velocity + 3 * first;
  float* __restrict correlation = Correlation + first;
  uint8_t* __restrict valid = Valid + first;
  for (int64_t i = 0; i < width; ++i, moved += 3, velocity += 3) {
    const bool enough = velocity[TRACKED] >= least;
    const float per_time = enough ? per_unit / velocity[TIME] : NAN;
    const float per_flow = enough ? 1.0F / velocity[TRACKED] : NAN;
    correlation[i] /= velocity[SCORED] > 0.0F ? velocity[SCORED] : NAN;
    valid[i] = enough;
    for (size_t k = 0; k < 3; ++k) {
      velocity[k] = moved[k] * per_time;
      moved[k] *= per_flow;
    }
  }
}

void FlowMean::ConvertRow(int64_t j) {
  const RowMotion motion(Latest, j);
  const auto per_time = static_cast<float>(1.0 / TimeUnit);
  const int64_t width = Width, first = j * width;
  const float* __restrict pixel = Values<float>(Latest.Pixels) + 3 * first;
  float* __restrict moved = Displacement + 3 * first;
  float* __restrict velocity = Velocity + 3 * first;
  float* __restrict correlation = Correlation + first;
  uint8_t* __restrict valid = Valid + first;
  for (int64_t i = 0; i < width; ++i, pixel += 3, moved += 3, velocity += 3) {
    for (size_t k = 0; k < 3; ++k) {
      moved[k] = motion.At(i, pixel, k);
      velocity[k] = moved[k] * per_time;
    }
    correlation[i] = pixel[2];
    valid[i] = !std::isnan(pixel[0]);
  }
}

void FlowMean::Finish() {
  Work.InParallel(Height, [this](int64_t j) {
    if (Flows == 1)
      return ConvertRow(j);
    AddRow(j);
    FinishRow(j);
  });
}

void FlowMean::AddScaledVelocity(const Image& image, const std::string& name, double factor) const {
  float* scaled = Values<float>(image.Add({name, 3}));
  Work.InParallel(Height, [&](int64_t j) {
    std::transform(Velocity + 3 * j * Width, Velocity + 3 * (j + 1) * Width, scaled + 3 * j * Width,
                   [factor](float value) { return static_cast<float>(factor * value); });
  });
}

} // namespace sonde
