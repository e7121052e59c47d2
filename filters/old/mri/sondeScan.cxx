#include "sondeScan.h"

#include "sondePhantom.h"

#include <vtkMath.h>

#include <cmath>

namespace sonde {
namespace {

// The rows of each slice that the settings choose.
std::map<int, std::vector<int64_t>> ChooseRows(const Table& table, const ScanSettings& settings) {
  const std::vector<int> slices = ReadLabels(table, "Slice");
  const std::vector<int> repetitions = ReadLabels(table, "Repetition");
  const auto [first, last] = std::minmax_element(repetitions.begin(), repetitions.end());
  std::map<int, std::vector<int64_t>> rows;
  for (int64_t row = 0; row < table.GetRowCount(); ++row)
    if ((settings.Slice < 0 || slices[row] == settings.Slice) &&
        (settings.Repetition < 0 || repetitions[row] - *first == settings.Repetition))
      rows[slices[row]].push_back(row);
  if (rows.empty())
    Fail("No sample has Slice ", settings.Slice, " and Repetition ", settings.Repetition,
         ". Set Slice to at most ", *std::max_element(slices.begin(), slices.end()),
         " and Repetition to at most ", *last - *first, "; -1 takes all.");
  return rows;
}

} // namespace

std::vector<int> ReadLabels(const Table& table, const char* name) {
  std::vector<int> labels(table.GetRowCount());
  const std::vector<double> values = table.GetColumn(name);
  for (size_t row = 0; row < values.size(); ++row) {
    if (!(values[row] >= 0.0 && values[row] < 1e9))
      Fail("Row ", row, " of the column ", name, " is ", values[row], ". Count from 0 there.");
    labels[row] = static_cast<int>(values[row]);
  }
  return labels;
}

bool IsPerMetre(const Table& table) {
  if (const auto unit = table.GetFieldData().GetText("TrajectoryUnit"))
    return unit == PerMetreText;
  // A simulated table keeps this column when it passes through a CSV file.
  return table.HasColumn("Time");
}

Scan::Scan(Job& job, const Table& table, const ScanSettings& settings) {
  const FieldData& recorded = table.GetFieldData();
  const KSpace all(table, "Input");
  std::vector<int> labels;
  for (const auto& [label, rows] : ChooseRows(table, settings)) {
    labels.push_back(label);
    Slices.push_back(all.Rows(rows));
  }
  PerMetre = settings.PerMetre;
  if (PerMetre)
    LengthUnit = settings.LengthUnit > 0.0 ? settings.LengthUnit
                                           : recorded.GetNumber("SpinLengthUnit").value_or(1e-3);
  for (size_t axis = 0; axis < 3; ++axis)
    if (!(settings.FieldOfView[axis] >= 0.0 &&
          std::isfinite(settings.FieldOfView[axis] + settings.Center[axis])))
      Fail("FieldOfView is negative, or it or Center is not finite. Give lengths, or 0 to find "
           "them.");
  ReadPlanes(PerMetre ? recorded : FieldData(), labels);
  FitGrid(job, recorded, settings);
  Place(recorded, settings);
}

void Scan::ReadPlanes(const FieldData& recorded, const std::vector<int>& labels) {
  const std::vector<double> positions = recorded.GetNumbers("SlicePositions");
  const std::vector<double> thicknesses = recorded.GetNumbers("SliceThickness");
  const std::vector<double> normals = recorded.GetNumbers("SliceNormal");
  std::optional<Vector> normal;
  for (const size_t label : labels) {
    Planes.push_back({NAN, label < thicknesses.size() ? thicknesses[label] : NAN});
    if (label >= positions.size() || 3 * label + 2 >= normals.size() ||
        !std::isfinite(positions[label]))
      continue;
    Vector own{normals[3 * label], normals[3 * label + 1], normals[3 * label + 2]};
    if (!(vtkMath::Normalize(own.data()) > 0.0))
      continue;
    if (normal && !(vtkMath::Dot(own, *normal) > 1.0 - 1e-6))
      Fail("The slices are not parallel, so they make no single image. Set Slice to one of them.");
    normal = own;
    Planes.back().Position = positions[label];
  }
  if (!normal)
    return;
  // The shortest rotation takes the nearest axis onto the normal.
  const Vector& n = *normal;
  Across = static_cast<int>(std::max_element(n.begin(), n.end()) - n.begin());
  for (int a = 0; a < 3; ++a)
    for (int i = 0; i < 3; ++i)
      Axes[a][i] =
          a == Across ? n[i] : (i == a) - n[a] * (n[i] + (i == Across)) / (1.0 + n[Across]);
}

void Scan::FitGrid(Job& job, const FieldData& recorded, const ScanSettings& settings) {
  const KSpace& fullest =
      *std::max_element(Slices.begin(), Slices.end(), [](const KSpace& a, const KSpace& b) {
        return a.GetCount() < b.GetCount();
      });
  const KSpace turned = fullest.Along(Axes);
  const sonde_kspace samples = turned.Get();
  const auto fit = [&](Vector& width) {
    Index size = settings.Dimensions;
    job.Check(sonde_mri_fit_grid(job.GetContext(), &samples, width.data(), size.data()));
    return size;
  };
  if (!PerMetre) {
    Vector ones{1.0, 1.0, 1.0};
    Size = fit(ones);
    Width = settings.FieldOfView;
    return;
  }
  // A sequence's own field of view counts along the axes that it spans. Across a slice it is just
  // the thickness, and it stays on the third axis however the sequence is turned.
  const std::vector<double> own = recorded.GetNumbers("FieldOfView");
  const double widest = own.size() == 3 ? std::max({own[0], own[1], own[2]}) : 0.0;
  for (size_t a = 0; a < 3; ++a) {
    const bool is_wide = widest > 0.0 && own[a] > 0.03 * widest;
    Width[a] = settings.FieldOfView[a] > 0.0 ? settings.FieldOfView[a] * LengthUnit
               : is_wide                     ? own[a]
                                             : 0.0;
  }
  Size = fit(Width);
}

void Scan::Place(const FieldData& recorded, const ScanSettings& settings) {
  const std::optional<Phantom> phantom = PerMetre ? Phantom::Of(recorded) : std::nullopt;
  const bool is_centered = settings.Center != Vector{};
  // Dimensions may count the slices, which k does not tell apart.
  if (const int across = Across < 0 ? 2 : Across;
      Slices.size() > 1 && settings.Dimensions[across] == static_cast<int64_t>(Slices.size()))
    Size[across] = 1;
  Vector spacing{}, first{};
  for (int a = 0; a < 3; ++a) {
    const bool has_plane = a == Across && std::isfinite(Planes[0].Position);
    if (has_plane && Size[a] == 1 && settings.FieldOfView[a] == 0.0 && Planes[0].Thickness > 0.0)
      Width[a] = Planes[0].Thickness;
    if (Width[a] == 0.0)
      Width[a] = static_cast<double>(Size[a]) * LengthUnit;
    spacing[a] = Width[a] / static_cast<double>(Size[a]);
    const double center = has_plane && (Size[a] == 1 || !is_centered) ? Planes[0].Position
                          : phantom && !is_centered
                              ? phantom->Center(Axes[a], Width[a])
                              : vtkMath::Dot(settings.Center, Axes[a]) * LengthUnit;
    first[a] = center - spacing[a] * std::floor(0.5 * static_cast<double>(Size[a]));
  }

  const std::array summed{Size[0] == 1, Size[1] == 1, Size[2] == 1};
  for (const Plane& plane : Planes) {
    Vector edges = spacing;
    for (int a = 0; a < 3; ++a)
      if (summed[a])
        edges[a] = a == Across && plane.Thickness > 0.0 ? plane.Thickness : INFINITY;
    const auto points = static_cast<double>(Box{{}, Size}.Count());
    Scales.push_back(phantom ? 1.0 / (std::sqrt(points) * phantom->SpinsIn(Axes, edges, summed))
                             : 1.0);
  }

  if (Slices.size() > 1)
    Stack(settings, spacing, first);
  for (int a = 0; a < 3; ++a) {
    const bool is_stack = a == Across && Slices.size() > 1;
    Lattice.Axes[a].Size = is_stack ? static_cast<int64_t>(Slices.size()) : Size[a];
    Lattice.Axes[a].Spacing = spacing[a] / LengthUnit;
    for (int i = 0; i < 3; ++i) {
      Lattice.Origin[i] += first[a] * Axes[a][i] / LengthUnit;
      Lattice.Direction[3 * i + a] = Axes[a][i];
    }
  }
}

void Scan::Stack(const ScanSettings& settings, Vector& spacing, Vector& first) {
  for (int a = 2; a >= 0 && Across < 0; --a)
    Across = Size[a] == 1 ? a : -1;
  if (Across < 0 || Size[Across] > 1)
    Fail("The table has ", Slices.size(),
         " slices, and each is a volume. Set Slice to one of them.");
  const auto count = static_cast<double>(Slices.size());
  const double mean = (Planes.back().Position - Planes[0].Position) / (count - 1.0);
  if (!(std::abs(mean) > 0.0)) {
    spacing[Across] /= settings.FieldOfView[Across] > 0.0 ? count : 1.0;
    first[Across] -= spacing[Across] * std::floor(0.5 * count);
    return;
  }
  spacing[Across] = mean;
  for (size_t i = 0; i < Planes.size(); ++i)
    if (!(std::abs(Planes[i].Position - first[Across] - static_cast<double>(i) * mean) <
          0.05 * std::abs(mean)))
      Fail("The slices are not evenly spaced, as an image's layers must be. Set Slice to one of "
           "them to see it in its place.");
}

Box Scan::GetBox(size_t slice) const {
  const Box whole = Lattice.Whole();
  return Slices.size() > 1 ? whole.With(Across, static_cast<int64_t>(slice), 1) : whole;
}

std::array<Vector, 3> Scan::GetCycleAxes() const {
  std::array<Vector, 3> axes = Axes;
  for (size_t a = 0; a < 3 && PerMetre; ++a)
    for (double& part : axes[a])
      part *= Size[a] > 1 ? Width[a] : 0.0;
  return axes;
}

sonde_mri_grid Scan::GetModel(size_t slice) const {
  return PerMetre ? ToMRIGrid(Lattice, GetBox(slice), LengthUnit)
                  : sonde_mri_unit_grid(Size[0], Size[1], Size[2]);
}

} // namespace sonde
