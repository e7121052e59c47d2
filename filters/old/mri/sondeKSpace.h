// The samples of a k-space table, as the kernels take them.
#ifndef sondeKSpace_h
#define sondeKSpace_h

#include "sondeGrid.h"
#include "sondeTable.h"

#include <sonde/kspace.h>

namespace sonde {

// The values of the field data TrajectoryUnit.
constexpr const char* PerMetreText = "1/m";
constexpr const char* CyclesText = "cycles/FOV";

class KSpace {
public:
  // Absent columns of k are 0, unless all are. `name` is the input's property.
  KSpace(const Table& table, const char* name);

  sonde_kspace Get() const;
  int GetCoils() const { return static_cast<int>(Signal.Components.size() / 2); }
  int64_t GetCount() const { return Count; }

  KSpace Rows(const std::vector<int64_t>& rows) const;
  // The same samples, with component a of k being k . axes[a].
  KSpace Along(const std::array<Vector, 3>& axes) const;

private:
  std::array<Fields, 3> K;
  Fields Signal;
  int64_t Count;
};

// A box of a grid, with its lengths multiplied by `unit`.
sonde_mri_grid ToMRIGrid(const Grid& grid, const Box& box, double unit);

// For the components of an array with a complex value for each coil.
std::vector<std::string> ComplexNames(int coils);

} // namespace sonde

#endif
