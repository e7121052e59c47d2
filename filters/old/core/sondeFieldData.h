// What stages record for later stages, as field data.
#ifndef sondeFieldData_h
#define sondeFieldData_h

#include <vtkDataArray.h>
#include <vtkFieldData.h>
#include <vtkSmartPointer.h>

#include <optional>
#include <string>
#include <vector>

namespace sonde {

// A handle: copies refer to the same arrays.
class FieldData {
public:
  FieldData() : Arrays(vtkSmartPointer<vtkFieldData>::New()) {}
  explicit FieldData(vtkFieldData* arrays) : Arrays(arrays) {}
  vtkFieldData* Get() const { return Arrays; }

  // Empty where the array is absent or of another kind.
  std::vector<double> GetNumbers(const std::string& name) const;
  std::optional<double> GetNumber(const std::string& name) const;
  std::optional<std::string> GetText(const std::string& name) const;

  void Set(const std::string& name, const std::vector<double>& values);
  void Set(const std::string& name, double value) { Set(name, std::vector<double>{value}); }
  void Set(const std::string& name, const std::string& text);
  void Remove(const std::string& name) { Arrays->RemoveArray(name.c_str()); }
  // Adds the arrays of `other` whose names are not taken.
  void AddMissing(vtkFieldData* other);

private:
  vtkSmartPointer<vtkFieldData> Arrays;
};

} // namespace sonde

#endif
