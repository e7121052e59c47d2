// One input as all ranks together hold it: its blocks, its arrays and its field data.
#ifndef sondeInput_h
#define sondeInput_h

#include "sondeFieldData.h"
#include "sondeFields.h"
#include "sondeTeam.h"

#include <vtkDataSet.h>
#include <vtkDataSetAttributes.h>

namespace sonde {

enum class Association {
  Points,
  Cells
};

vtkDataSetAttributes* Attributes(vtkDataSet* block, Association place);
// Null if the block has none.
vtkDataArray* GhostFlags(vtkDataSet* block, Association place);
// Whether a sample with these flags is a copy of another block's.
inline bool IsGhost(int flags) { return (flags & vtkDataSetAttributes::DUPLICATEPOINT) != 0; }
static_assert(+vtkDataSetAttributes::DUPLICATEPOINT == +vtkDataSetAttributes::DUPLICATECELL);

// Resample To Image and Probe give this array a 0 at the points outside their input.
constexpr const char* ValidPointMask = "vtkValidPointMask";

// A quantity that may vary in space: an array of the input, or a constant.
struct Quantity {
  std::string Property; // for messages
  std::string Array;    // empty for a constant
  std::vector<double> Constant{};
  Association Place = Association::Points;
  int Components = 1;
  bool NeedsDouble = false; // float32 would lose digits
  // What a hidden sample holds. If this is not set, an array's is NaN and a constant stays.
  std::optional<double> WhereHidden{};
  bool HidesInvalid = false; // a 0 in the array Valid hides a sample too

  Quantity Hiding(double value) const {
    Quantity quantity = *this;
    quantity.WhereHidden = value;
    return quantity;
  }
  bool IsArray() const { return !Array.empty(); }
  // Fails if this block lacks it.
  vtkDataArray* Find(vtkDataSet* block) const;
  // `box` of a block whose samples have this size and place. In place, unless some are hidden.
  Fields View(vtkDataSet* block, Association place, const Index& size, const Box& box) const;
};

// Where all the arrays among `quantities` lie; points if there are none. Fails if they differ.
Association CommonPlace(const std::vector<Quantity>& quantities);

class Input {
public:
  static constexpr int AnyComponents = 0;

  // Collective. Fails if no rank holds a point. `name` is the input's property.
  Input(Team& team, vtkDataObject* data, std::string name);

  Team& GetTeam() const { return *Ranks; }
  const std::string& GetName() const { return Name; }
  vtkDataObject* GetData() const { return Data; }
  // This rank's data sets that have points.
  const std::vector<vtkDataSet*>& GetBlocks() const { return Blocks; }
  // The same on every rank.
  const FieldData& GetFieldData() const { return Recorded; }
  std::optional<double> GetTime() const { return Time; }
  // Whether every block on every rank is an image.
  bool IsImage() const { return AllImages; }

  // Whether any block marks samples at all, as ghosts or as hidden.
  bool HasMarks() const { return Marked; }
  bool HasArray(const std::string& array) const;
  // All point arrays, then all cell arrays.
  std::vector<Quantity> GetArrays() const;

  // These resolve the property `name`Array, whose value is `selected`, alike on all ranks.
  // "None", or an absent array called `name`, gives the constant; its length is the component
  // count.
  Quantity Select(const std::string& name, const std::string& selected,
                  const std::vector<double>& constant) const;
  // The same, but what stands in for the array has no components.
  Quantity SelectOptional(const std::string& name, const std::string& selected,
                          int components = 1) const;
  // The array must exist. "Auto" takes the active scalars, else the first array.
  Quantity SelectRequired(const std::string& name, const std::string& selected,
                          int components = 1) const;
  // An array with a fixed name and no selector.
  Quantity Require(const std::string& array, int components = 1) const;

private:
  struct Entry {
    Quantity Found;
    bool Active = false;
  };
  void ListArrays(Message& message) const;
  void MergeArrays(Message& message);
  const Entry* Lookup(const std::string& array) const;
  Quantity Resolve(const std::string& property, const std::string& array, int components) const;

  Team* Ranks;
  std::string Name;
  vtkSmartPointer<vtkDataObject> Data;
  std::vector<vtkDataSet*> Blocks;
  std::vector<Entry> Arrays;
  FieldData Recorded;
  std::optional<double> Time;
  bool AllImages = true, Marked = false;
};

} // namespace sonde

#endif
