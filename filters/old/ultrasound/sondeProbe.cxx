#include "sondeProbe.h"

#include <vtkPointData.h>
#include <vtkPointSet.h>

#include <cmath>

namespace sonde {
namespace {

// A monopole as it travels between ranks.
struct Monopole {
  double Position[3], Normal[3], Lateral[3], Element, Area, LensDelay, Delay, Weight;
};
constexpr int Columns = sizeof(Monopole) / sizeof(double);

sonde_field Column(const void* rows, int64_t count, size_t offset) {
  return sonde_field_component(rows, SONDE_FLOAT64, count, 1, 1, Columns,
                               static_cast<int>(offset / sizeof(double)));
}

Message OwnMonopoles(const Input& input) {
  const auto optional = [&](const char* name, const std::vector<double>& constant) {
    return input.HasArray(name) ? input.Require(name, static_cast<int>(constant.size()))
                                : input.Select(name, "None", constant);
  };
  // In the order of a Monopole's members.
  const std::vector quantities{optional("Normals", {0, 0, 1}), optional("Lateral", {1, 0, 0}),
                               optional("Element", {0}),       input.Require("Area"),
                               optional("LensDelay", {0}),     optional("Delay", {0}),
                               optional("Weight", {1})};
  Message own;
  for (vtkDataSet* block : input.GetBlocks()) {
    auto* points = vtkPointSet::SafeDownCast(block);
    if (!points || CommonPlace(quantities) != Association::Points)
      Fail("Transducer is not a set of points with point data. Connect a Sonde Transducer.");
    const Index size{points->GetNumberOfPoints(), 1, 1};
    std::vector<Fields> arrays{ViewArray(points->GetPoints()->GetData(), size)};
    for (const Quantity& quantity : quantities)
      arrays.push_back(quantity.IsArray() ? ViewArray(quantity.Find(block), size)
                                          : ConstantFields(quantity.Constant));
    own.Put(size[0]);
    auto* rows = static_cast<Monopole*>(own.Extend(size[0] * int64_t{sizeof(Monopole)}));
    size_t column = 0;
    for (const Fields& array : arrays)
      for (const sonde_field& component : array.Components)
        CopyField(component, Column(rows, size[0], sizeof(double) * column++));
  }
  return own;
}

// A source that ignores pieces gives every rank the whole transducer, which then counts once.
std::vector<Monopole> AllMonopoles(const Input& input) {
  std::vector<Message> parts = input.GetTeam().Share(OwnMonopoles(input));
  if (std::equal(parts.begin() + 1, parts.end(), parts.begin()))
    parts.resize(1);
  std::vector<Monopole> monopoles;
  for (Message& part : parts)
    while (!part.AtEnd()) {
      const auto count = part.Take<int64_t>();
      const auto* rows =
          static_cast<const Monopole*>(part.Consume(count * int64_t{sizeof(Monopole)}));
      monopoles.insert(monopoles.end(), rows, rows + count);
    }
  return monopoles;
}

// Lateral is 1 mm long, so it shows how Transform has scaled the coordinates.
double UnitOf(const Monopole& monopole) {
  const double length = std::hypot(monopole.Lateral[0], monopole.Lateral[1], monopole.Lateral[2]);
  for (const double unit : {1.0, 10.0, 1000.0})
    if (std::abs(length * unit - 1.0) < 1e-4)
      return unit;
  Fail("Transducer has been scaled by ", length,
       ". Set its sizes in Sonde Transducer, and scale it only by 0.1 or 0.001, to show it in cm "
       "or m.");
}

sonde_emission EmissionOf(const FieldData& recorded) {
  if (!recorded.GetNumber("Frequency"))
    Fail("Transducer has no field data Frequency, so it is not a transducer. Connect a Sonde "
         "Transducer to it.");
  sonde_emission emission = sonde_aperture_defaults().emission;
  emission.frequency = recorded.GetNumber("Frequency").value_or(0.0);
  emission.bandwidth = recorded.GetNumber("Bandwidth").value_or(emission.bandwidth);
  emission.cycles = recorded.GetNumber("Cycles").value_or(emission.cycles);
  emission.baffle =
      recorded.GetNumber("Baffle").value_or(0.0) != 0.0 ? SONDE_BAFFLE_RIGID : SONDE_BAFFLE_SOFT;
  emission.line_sources = recorded.GetNumber("LineSources").value_or(0.0) != 0.0;
  return emission;
}

} // namespace

void RecordEmission(FieldData& recorded, const sonde_emission& emission) {
  recorded.Set("Frequency", emission.frequency);
  recorded.Set("Bandwidth", emission.bandwidth);
  recorded.Set("Cycles", emission.cycles);
  recorded.Set("Baffle", static_cast<double>(emission.baffle));
  recorded.Set("LineSources", static_cast<double>(emission.line_sources));
}

void Reach::Add(const Vector& point) {
  const double distance =
      std::sqrt(point[0] * point[0] + point[1] * point[1] + point[2] * point[2]);
  if (!std::isfinite(distance))
    return;
  Farthest = std::max(Farthest, distance);
  for (int axis = 0; axis < 3; ++axis) {
    Low[axis] = std::min(Low[axis], point[axis]);
    High[axis] = std::max(High[axis], point[axis]);
  }
}

void Reach::Join(Team& team) {
  team.Minimum(Low.data(), 3);
  team.Maximum(High.data(), 3);
  team.Maximum(&Farthest, 1);
}

Probe::Probe(Job& job, const Input& transducer) {
  sonde_aperture aperture = sonde_aperture_defaults();
  aperture.emission = EmissionOf(transducer.GetFieldData());
  SoundSpeed = transducer.GetFieldData()
                   .GetNumber("SoundSpeed")
                   .value_or(sonde_medium_defaults().sound_speed);
  std::vector<Monopole> monopoles = AllMonopoles(transducer);
  Unit = UnitOf(monopoles.front());
  for (Monopole& monopole : monopoles)
    for (double& coordinate : monopole.Position)
      coordinate *= Unit;
  aperture.count = static_cast<int64_t>(monopoles.size());
  const auto column = [&](size_t offset) {
    return Column(monopoles.data(), aperture.count, offset);
  };
  for (size_t axis = 0; axis < 3; ++axis) {
    aperture.position[axis] = column(offsetof(Monopole, Position) + axis * sizeof(double));
    aperture.normal[axis] = column(offsetof(Monopole, Normal) + axis * sizeof(double));
    aperture.lateral[axis] = monopoles.front().Lateral[axis];
  }
  aperture.element = column(offsetof(Monopole, Element));
  aperture.area = column(offsetof(Monopole, Area));
  aperture.lens_delay = column(offsetof(Monopole, LensDelay));
  aperture.delay = column(offsetof(Monopole, Delay));
  aperture.weight = column(offsetof(Monopole, Weight));
  sonde_probe* probe = nullptr;
  job.Check(sonde_probe_create(job.GetContext(), &aperture, &probe));
  Handle.reset(probe);
}

Vector Probe::ToFrame(const Vector& world, double unit) const {
  const sonde_probe_info& info = Info();
  Vector local{};
  for (int axis = 0; axis < 3; ++axis)
    for (int k = 0; k < 3; ++k)
      local[axis] += info.axes[axis][k] * (world[k] * unit - info.origin[k]);
  return local;
}

Reach Probe::ReachOf(const Input& input, double unit) const {
  Reach reach;
  for (vtkDataSet* block : input.GetBlocks()) {
    const double* bounds = block->GetBounds();
    for (int corner = 0; corner < 8; ++corner)
      reach.Add(ToFrame(
          {bounds[corner & 1], bounds[2 + (corner >> 1 & 1)], bounds[4 + (corner >> 2)]}, unit));
  }
  reach.Join(input.GetTeam());
  return reach;
}

void Probe::WarnIfOutOfView(Job& job, const Reach& reach) const {
  if (reach.High[2] < Info().low[2] + 0.25 * Wavelength(SoundSpeed))
    job.Warn("All of Input lies on or behind the transducer's face. If its coordinates are in "
             "metres, set LengthUnit to m; else move the transducer, which starts out looking "
             "along +z, with Transform.");
}

bool IsLattice(const Input& input) {
  const auto is_other = [](vtkDataSet* block) {
    return !block->IsA("vtkImageData") && !block->IsA("vtkRectilinearGrid");
  };
  const auto& blocks = input.GetBlocks();
  return input.GetTeam().Sum(std::any_of(blocks.begin(), blocks.end(), is_other) ? 1.0 : 0.0) ==
         0.0;
}

} // namespace sonde
