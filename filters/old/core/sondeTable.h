// Tables: an input that every rank sees whole, and a result that the first rank holds.
#ifndef sondeTable_h
#define sondeTable_h

#include "sondeFieldData.h"
#include "sondeFields.h"
#include "sondeTeam.h"

class vtkTable;

namespace sonde {

class Table {
public:
  // Collective. The ranks' rows follow each other, unless all ranks hold the same table.
  // Fails if there are no rows. `name` is the input's property.
  Table(Team& team, vtkTable* table, std::string name);

  int64_t GetRowCount() const { return Rows; }
  const FieldData& GetFieldData() const { return Recorded; }
  std::vector<std::string> GetColumnNames() const;

  // Names match without regard to letter case, blanks, quotes or a byte-order mark.
  bool HasColumn(const std::string& name) const { return Find(name) != nullptr; }
  // Empty if the column is absent. Text is read as numbers, and fails if it holds none.
  std::vector<double> GetColumn(const std::string& name, int components = 1) const;
  // In place, with all its components. Text is read as GetColumn() does. The column must exist.
  Fields ViewColumn(const std::string& name) const;

private:
  vtkAbstractArray* Find(const std::string& name) const;

  std::string Name;
  vtkSmartPointer<vtkFieldData> Columns;
  FieldData Recorded;
  int64_t Rows = 0;
};

// Adds a column, not yet filled, to a result.
Fields AddColumn(vtkTable* table, const ArraySpec& spec, int64_t rows);

} // namespace sonde

#endif
