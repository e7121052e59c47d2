// A k-space table sorted into slices, and the image that they make.
#ifndef sondeScan_h
#define sondeScan_h

#include "sondeJob.h"
#include "sondeKSpace.h"

namespace sonde {

// The reconstruction's properties of the same names. 0 means automatic.
struct ScanSettings {
  Index Dimensions{};
  bool PerMetre = false;
  double LengthUnit = 0.0; // m
  Vector FieldOfView{}, Center{};
  int Slice = -1, Repetition = -1; // all
};

// A column of labels; 0 for all rows if the table has none.
std::vector<int> ReadLabels(const Table& table, const char* name);
// False unless the table tells that k is in 1/m.
bool IsPerMetre(const Table& table);

class Scan {
public:
  Scan(Job& job, const Table& table, const ScanSettings& settings);

  // Of all slices together, in the unit of the coordinates.
  const Grid& GetGrid() const { return Lattice; }
  size_t GetSliceCount() const { return Slices.size(); }
  const KSpace& GetSamples(size_t slice) const { return Slices[slice]; }
  Box GetBox(size_t slice) const;

  double GetLengthUnit() const { return LengthUnit; }
  // Along the image's axes: k . axes[a] is in cycles for each field of view.
  std::array<Vector, 3> GetCycleAxes() const;
  // A slice's points in the inverse unit of k.
  sonde_mri_grid GetModel(size_t slice) const;
  // From the model's image to the phantom's magnetisation; 1 for measured data.
  double GetScale(size_t slice) const { return Scales[slice]; }

private:
  struct Plane {
    double Position, Thickness; // m; NaN if not known
  };
  void ReadPlanes(const FieldData& recorded, const std::vector<int>& labels);
  void FitGrid(Job& job, const FieldData& recorded, const ScanSettings& settings);
  void Place(const FieldData& recorded, const ScanSettings& settings);
  void Stack(const ScanSettings& settings, Vector& spacing, Vector& first);

  std::vector<KSpace> Slices;
  std::vector<Plane> Planes;
  std::vector<double> Scales;
  bool PerMetre = false;
  double LengthUnit = 1.0;
  std::array<Vector, 3> Axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  int Across = -1; // the axis along the slices' normal
  Index Size{};    // of one slice
  Vector Width{};  // the field of view: in m, or else in the unit of the coordinates
  Grid Lattice;
};

} // namespace sonde

#endif
