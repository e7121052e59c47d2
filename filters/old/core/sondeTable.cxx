#include "sondeTable.h"

#include <vtkDataSetAttributes.h>
#include <vtkTable.h>

#include <algorithm>
#include <cctype>

namespace sonde {
namespace {

std::string Simplified(const char* name) {
  std::string simple;
  for (const unsigned char letter : std::string(name ? name : ""))
    if (letter > ' ' && letter < 0x7f && letter != '"')
      simple += static_cast<char>(std::tolower(letter));
  return simple;
}

void AppendRows(vtkFieldData* columns, vtkFieldData* more, const std::string& name) {
  for (int i = 0; i < columns->GetNumberOfArrays(); ++i) {
    vtkAbstractArray* column = columns->GetAbstractArray(i);
    vtkAbstractArray* rows = more->GetAbstractArray(column->GetName());
    if (!rows || rows->IsNumeric() != column->IsNumeric() ||
        rows->GetNumberOfComponents() != column->GetNumberOfComponents())
      Fail("The ranks hold different columns of ", name, ". Give all ranks the same columns.");
    column->InsertTuples(column->GetNumberOfTuples(), rows->GetNumberOfTuples(), 0, rows);
  }
}

} // namespace

Table::Table(Team& team, vtkTable* table, std::string name) : Name(std::move(name)) {
  if (!table)
    Fail(Name, " is not connected. Connect a table to it.");
  Columns = table->GetRowData();
  Recorded.AddMissing(table->GetFieldData());
  if (team.GetSize() > 1) {
    Message own;
    if (table->GetNumberOfRows() > 0) {
      own.PutArrays(Columns);
      own.PutArrays(Recorded.Get());
    }
    std::vector<Message> parts = team.Share(std::move(own));
    parts.erase(std::remove(parts.begin(), parts.end(), Message()), parts.end());
    if (std::all_of(parts.begin(), parts.end(), [&](const Message& m) { return m == parts[0]; }))
      parts.resize(std::min<size_t>(parts.size(), 1));
    if (!parts.empty()) {
      Columns = parts[0].TakeArrays();
      Recorded = FieldData(parts[0].TakeArrays());
    }
    for (size_t part = 1; part < parts.size(); ++part)
      AppendRows(Columns, parts[part].TakeArrays(), Name);
  }
  Rows = Columns->GetNumberOfTuples();
  if (Rows == 0)
    Fail(Name, " is empty. Check the stage or the file that it comes from.");
  // Splitting it here would not do: the reader has cut each row at its first decimal comma.
  if (const std::string first = GetColumnNames().front();
      Columns->GetNumberOfArrays() == 1 && first.find_first_of(";\t") != std::string::npos)
    Fail("The columns of ", Name, " are separated by ",
         first.find(';') != std::string::npos ? "semicolons" : "tabs",
         ". Give that character as the reader's FieldDelimiterCharacters.");
}

std::vector<std::string> Table::GetColumnNames() const {
  std::vector<std::string> names(Columns->GetNumberOfArrays());
  for (int i = 0; i < Columns->GetNumberOfArrays(); ++i)
    names[i] = Columns->GetArrayName(i) ? Columns->GetArrayName(i) : "";
  return names;
}

vtkAbstractArray* Table::Find(const std::string& name) const {
  if (vtkAbstractArray* exact = Columns->GetAbstractArray(name.c_str()))
    return exact;
  for (int i = 0; i < Columns->GetNumberOfArrays(); ++i)
    if (Simplified(Columns->GetArrayName(i)) == Simplified(name.c_str()))
      return Columns->GetAbstractArray(i);
  return nullptr;
}

std::vector<double> Table::GetColumn(const std::string& name, int components) const {
  vtkAbstractArray* column = Find(name);
  if (!column)
    return {};
  if (column->GetNumberOfComponents() != components || column->GetNumberOfTuples() != Rows)
    Fail("The column '", name, "' of ", Name, " has ", column->GetNumberOfTuples(), " rows of ",
         column->GetNumberOfComponents(), " component(s). Give it ", Rows, " rows of ", components,
         ".");
  if (auto* numbers = vtkDataArray::SafeDownCast(column); numbers && components == 1)
    return ReadField(ViewArray(numbers, {Rows, 1, 1})[0], Rows);
  if (column->IsNumeric())
    return FieldData(Columns).GetNumbers(column->GetName());
  std::vector<double> values(column->GetNumberOfValues());
  for (vtkIdType i = 0; i < column->GetNumberOfValues(); ++i) {
    const std::string cell = column->GetVariantValue(i).ToString();
    std::istringstream text(cell);
    text.imbue(std::locale::classic());
    if (!(text >> values[i]) || !(text >> std::ws).eof())
      Fail("Row ", i / components, " of the column '", name, "' of ", Name, " holds '", cell,
           "'. Write a number there, with a decimal point.");
  }
  return values;
}

Fields Table::ViewColumn(const std::string& name) const {
  if (auto* numbers = vtkDataArray::SafeDownCast(Find(name));
      numbers && numbers->GetNumberOfTuples() == Rows)
    return ViewArray(numbers, {Rows, 1, 1});
  const std::vector<double> values = GetColumn(name);
  Fields copy = AllocateFields({Rows, 1, 1}, 1, SONDE_FLOAT64);
  std::copy(values.begin(), values.end(), static_cast<double*>(copy[0].data));
  return copy;
}

Fields AddColumn(vtkTable* table, const ArraySpec& spec, int64_t rows) {
  return AddArray(table->GetRowData(), spec, {rows, 1, 1});
}

} // namespace sonde
