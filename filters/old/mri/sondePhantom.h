// What a simulated signal records of its spins, so that its image can be placed and scaled as they
// are. All lengths here are in metres.
#ifndef sondePhantom_h
#define sondePhantom_h

#include "sondeJob.h"

#include <optional>

namespace sonde {

// Collective. Adds the record to the k-space table on `port`.
void RecordPhantom(Job& job, int port, const std::vector<Quantity>& quantities, double length_unit);

class Phantom {
public:
  static std::optional<Phantom> Of(const FieldData& recorded);

  // The middle of a field of view along a unit vector. That is the phantom's middle, or for a
  // phantom wider than the field the place nearest the isocentre; on a spin where there is one.
  double Center(const Vector& axis, double field_of_view) const;

  // The spins in a voxel with these edges along `axes`. An edge with `summed` is a slice's
  // thickness, or infinite; it holds at least one layer of spins, and at most all of them.
  double SpinsIn(const std::array<Vector, 3>& axes, const Vector& edges,
                 const std::array<bool, 3>& summed) const;

private:
  double Extent(const Vector& axis) const;
  double Spacing(const Vector& axis) const;

  std::vector<double> Bounds;
  std::array<Vector, 3> Steps{}; // 0 along a flat axis, and for spins on no lattice
};

} // namespace sonde

#endif
