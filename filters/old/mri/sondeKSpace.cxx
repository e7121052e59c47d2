#include "sondeKSpace.h"

#include "sondePoints.h"

namespace sonde {
namespace {

// A CSV file has a column for each component, which ParaView calls Signal:0, Signal:1 and so on.
Fields JoinSignal(const Table& table) {
  const auto name = [&](int part) {
    return table.HasColumn(Text("Signal_", part)) ? Text("Signal_", part) : Text("Signal:", part);
  };
  int parts = 0;
  while (table.HasColumn(name(parts)))
    ++parts;
  Fields signal =
      parts > 0 ? AllocateFields({table.GetRowCount(), 1, 1}, parts, SONDE_FLOAT64) : Fields();
  for (int part = 0; part < parts; ++part)
    CopyField(table.ViewColumn(name(part))[0], signal[part]);
  return signal;
}

Fields Gather(const Fields& fields, const std::vector<int64_t>& rows) {
  const auto count = static_cast<int64_t>(rows.size());
  Fields gathered =
      AllocateFields({count, 1, 1}, static_cast<int>(fields.Components.size()), SONDE_FLOAT64);
  for (int64_t first = 0, end = 1; first < count; first = end++) {
    while (end < count && rows[end] == rows[end - 1] + 1)
      ++end;
    for (size_t part = 0; part < fields.Components.size(); ++part) {
      std::vector<double> run(end - first);
      sonde_field_read(&fields[part], rows[first], end - first, SONDE_FLOAT64, run.data());
      sonde_field_write(&gathered[part], first, end - first, SONDE_FLOAT64, run.data());
    }
  }
  return gathered;
}

} // namespace

KSpace::KSpace(const Table& table, const char* name)
    : Signal(table.HasColumn("Signal") ? table.ViewColumn("Signal") : JoinSignal(table)),
      Count(table.GetRowCount()) {
  const std::array<const char*, 3> names{"Kx", "Ky", "Kz"};
  if (Signal.Components.empty() ||
      std::none_of(names.begin(), names.end(), [&](const char* k) { return table.HasColumn(k); }))
    Fail(name, " is no k-space table: it needs the columns Kx, Ky, Kz and Signal. Connect a CFL or "
               "Parboil reader, or the second output of Sonde Bloch Simulation.");
  if (Signal.Components.size() % 2 != 0)
    Fail("Signal has ", Signal.Components.size(),
         " component(s). Give it a real and an imaginary one for each coil.");
  for (size_t axis = 0; axis < 3; ++axis) {
    K[axis] = table.HasColumn(names[axis]) ? table.ViewColumn(names[axis]) : ConstantFields({0.0});
    if (K[axis].Components.size() != 1)
      Fail("The column ", names[axis], " of ", name, " has several components. Give it one.");
  }
}

sonde_kspace KSpace::Get() const {
  return {Count, {K[0][0], K[1][0], K[2][0]}, GetCoils(), Signal.Components.data()};
}

KSpace KSpace::Rows(const std::vector<int64_t>& rows) const {
  KSpace part = *this;
  part.Count = static_cast<int64_t>(rows.size());
  if (part.Count == Count && std::is_sorted(rows.begin(), rows.end()))
    return part;
  for (Fields& k : part.K)
    k = Gather(k, rows);
  part.Signal = Gather(Signal, rows);
  return part;
}

KSpace KSpace::Along(const std::array<Vector, 3>& axes) const {
  KSpace turned = *this;
  if (axes == std::array<Vector, 3>{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}})
    return turned;
  const std::array k{ReadField(K[0][0], Count), ReadField(K[1][0], Count),
                     ReadField(K[2][0], Count)};
  for (size_t a = 0; a < 3; ++a) {
    turned.K[a] = AllocateFields({Count, 1, 1}, 1, SONDE_FLOAT64);
    auto* values = static_cast<double*>(turned.K[a][0].data);
    for (int64_t m = 0; m < Count; ++m)
      values[m] = k[0][m] * axes[a][0] + k[1][m] * axes[a][1] + k[2][m] * axes[a][2];
  }
  return turned;
}

sonde_mri_grid ToMRIGrid(const Grid& grid, const Box& box, double unit) {
  const auto scaled = [&](const Vector& v) {
    return Vector{unit * v[0], unit * v[1], unit * v[2]};
  };
  sonde_mri_grid placed{};
  PlaceLattice(placed, box.Size, scaled(grid.Position(box.First)),
               {scaled(grid.Step(0)), scaled(grid.Step(1)), scaled(grid.Step(2))});
  return placed;
}

std::vector<std::string> ComplexNames(int coils) {
  std::vector<std::string> names;
  for (int coil = 0; coil < coils; ++coil)
    for (const char* part : {"Real", "Imaginary"})
      names.push_back(coils > 1 ? Text(part, coil) : part);
  return names;
}

} // namespace sonde
