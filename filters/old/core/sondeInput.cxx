#include "sondeInput.h"

#include <vtkCellData.h>
#include <vtkCompositeDataSet.h>
#include <vtkDataArray.h>
#include <vtkDataObjectTree.h>
#include <vtkDataObjectTreeRange.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkPointData.h>

#include <algorithm>
#include <cmath>

namespace sonde {
namespace {

bool IsNone(const std::string& selected) { return selected.empty() || selected == "None"; }

const char* PlaceName(const Quantity& quantity) {
  return quantity.Place == Association::Points ? "point" : "cell";
}

// An outer node's arrays hide those of its blocks.
FieldData CollectFieldData(vtkDataObject* data, const std::vector<vtkDataSet*>& blocks) {
  FieldData recorded;
  recorded.AddMissing(data->GetFieldData());
  if (auto* tree = vtkDataObjectTree::SafeDownCast(data))
    for (vtkDataObject* node : vtk::Range(tree, vtk::DataObjectTreeOptions::TraverseSubTree |
                                                    vtk::DataObjectTreeOptions::SkipEmptyNodes))
      if (node->IsA("vtkCompositeDataSet"))
        recorded.AddMissing(node->GetFieldData());
  for (vtkDataSet* block : blocks)
    recorded.AddMissing(block->GetFieldData());
  return recorded;
}

} // namespace

vtkDataSetAttributes* Attributes(vtkDataSet* block, Association place) {
  return block->GetAttributes(place == Association::Points ? vtkDataObject::POINT
                                                           : vtkDataObject::CELL);
}

vtkDataArray* GhostFlags(vtkDataSet* block, Association place) {
  return Attributes(block, place)->GetArray(vtkDataSetAttributes::GhostArrayName());
}

vtkDataArray* Quantity::Find(vtkDataSet* block) const {
  vtkDataArray* array = Attributes(block, Place)->GetArray(Array.c_str());
  if (!array || array->GetNumberOfComponents() != Components)
    Fail("Only some blocks have the array '", Array, "' with ", Components,
         " component(s). Give it to all, or pick them with Extract Block.");
  return array;
}

Fields Quantity::View(vtkDataSet* block, Association place, const Index& size,
                      const Box& box) const {
  Fields stored = IsArray() ? ViewArray(Find(block), size).Window(box) : ConstantFields(Constant);
  if (!IsArray() && !WhereHidden)
    return stored;
  std::vector<uint8_t> hidden, marks;
  const auto hide = [&](vtkDataArray* array, auto is_hidden) {
    if (!array)
      return;
    marks.resize(box.Count());
    hidden.resize(box.Count());
    sonde_field_read(&ViewArray(array, size).Window(box)[0], 0, box.Count(), SONDE_UINT8,
                     marks.data());
    for (size_t i = 0; i < marks.size(); ++i)
      hidden[i] |= is_hidden(marks[i]);
  };
  const int flag = place == Association::Points ? +vtkDataSetAttributes::HIDDENPOINT
                                                : +vtkDataSetAttributes::HIDDENCELL;
  const auto is_zero = [](uint8_t mark) { return mark == 0; };
  hide(GhostFlags(block, place), [flag](uint8_t mark) { return (mark & flag) != 0; });
  hide(Attributes(block, place)->GetArray(ValidPointMask), is_zero);
  hide(HidesInvalid ? Attributes(block, place)->GetArray("Valid") : nullptr, is_zero);
  if (std::count(hidden.begin(), hidden.end(), 1) == 0)
    return stored;
  Fields copy = AllocateFields(box.Size, Components,
                               IsArray() && !NeedsDouble ? SONDE_FLOAT32 : SONDE_FLOAT64);
  const double filling = WhereHidden.value_or(NAN);
  for (int component = 0; component < Components; ++component) {
    CopyField(stored[component], copy[component]);
    for (int64_t i = 0; i < box.Count(); ++i)
      if (hidden[i])
        sonde_field_write(&copy[component], i, 1, SONDE_FLOAT64, &filling);
  }
  return copy;
}

Association CommonPlace(const std::vector<Quantity>& quantities) {
  const Quantity* first = nullptr;
  for (const Quantity& quantity : quantities) {
    if (!quantity.IsArray())
      continue;
    first = first ? first : &quantity;
    if (quantity.Place != first->Place)
      Fail("'", first->Array, "' is ", PlaceName(*first), " data, but '", quantity.Array, "' is ",
           PlaceName(quantity), " data. Apply Cell Data to Point Data first.");
  }
  return first ? first->Place : Association::Points;
}

Input::Input(Team& team, vtkDataObject* data, std::string name)
    : Ranks(&team), Name(std::move(name)), Data(data) {
  if (!data)
    Fail(Name, " is not connected. Connect a data set to it.");
  for (vtkDataSet* block : vtkCompositeDataSet::GetDataSets<vtkDataSet>(data))
    if (block->GetNumberOfPoints() > 0)
      Blocks.push_back(block);

  Message own;
  own.Put(Blocks.size());
  own.Put(std::all_of(Blocks.begin(), Blocks.end(),
                      [](vtkDataSet* block) { return vtkImageData::SafeDownCast(block); }));
  own.Put(std::any_of(Blocks.begin(), Blocks.end(), [](vtkDataSet* block) {
    return GhostFlags(block, Association::Points) || GhostFlags(block, Association::Cells) ||
           block->GetPointData()->HasArray(ValidPointMask);
  }));
  if (vtkInformation* about = data->GetInformation(); about->Has(vtkDataObject::DATA_TIME_STEP()))
    Time = about->Get(vtkDataObject::DATA_TIME_STEP());
  own.Put(Time);
  ListArrays(own);
  size_t blocks = 0;
  Time.reset();
  for (Message& message : team.Share(std::move(own))) {
    blocks += message.Take<size_t>();
    AllImages = message.Take<bool>() && AllImages;
    Marked = message.Take<bool>() || Marked;
    const auto time = message.Take<std::optional<double>>();
    Time = Time ? Time : time;
    MergeArrays(message);
  }
  if (blocks == 0)
    Fail(Name, " is empty. Check the stage or the file that it comes from.");

  Recorded = CollectFieldData(data, Blocks);
  if (team.GetSize() > 1) {
    Message fields;
    if (!Blocks.empty())
      fields.PutArrays(Recorded.Get());
    Recorded = FieldData(team.ShareFirst(std::move(fields)).TakeArrays());
  }
}

void Input::ListArrays(Message& message) const {
  for (vtkDataSet* block : Blocks)
    for (const Association place : {Association::Points, Association::Cells}) {
      vtkDataSetAttributes* attributes = Attributes(block, place);
      for (int i = 0; i < attributes->GetNumberOfArrays(); ++i) {
        vtkDataArray* array = attributes->GetArray(i);
        if (!array || !array->GetName() || !*array->GetName() ||
            std::string(array->GetName()) == vtkDataSetAttributes::GhostArrayName() ||
            std::string(array->GetName()) == ValidPointMask)
          continue;
        message.Put(std::string(array->GetName()));
        message.Put(place);
        message.Put(array->GetNumberOfComponents());
        message.Put(array->GetDataType() != VTK_FLOAT && array->GetDataTypeSize() > 2);
        message.Put(array == attributes->GetScalars());
      }
    }
}

void Input::MergeArrays(Message& message) {
  while (!message.AtEnd()) {
    Entry entry;
    message.Take(entry.Found.Array);
    message.Take(entry.Found.Place);
    message.Take(entry.Found.Components);
    message.Take(entry.Found.NeedsDouble);
    message.Take(entry.Active);
    const auto known = std::find_if(Arrays.begin(), Arrays.end(), [&](const Entry& other) {
      return other.Found.Array == entry.Found.Array && other.Found.Place == entry.Found.Place;
    });
    if (known == Arrays.end())
      Arrays.push_back(entry);
    else
      known->Found.NeedsDouble = known->Found.NeedsDouble || entry.Found.NeedsDouble;
  }
  std::stable_partition(Arrays.begin(), Arrays.end(), [](const Entry& entry) {
    return entry.Found.Place == Association::Points;
  });
}

const Input::Entry* Input::Lookup(const std::string& array) const {
  const auto found = std::find_if(Arrays.begin(), Arrays.end(),
                                  [&](const Entry& entry) { return entry.Found.Array == array; });
  return found == Arrays.end() ? nullptr : &*found;
}

bool Input::HasArray(const std::string& array) const { return Lookup(array) != nullptr; }

std::vector<Quantity> Input::GetArrays() const {
  std::vector<Quantity> arrays;
  arrays.reserve(Arrays.size());
  for (const Entry& entry : Arrays)
    arrays.push_back(entry.Found);
  return arrays;
}

Quantity Input::Resolve(const std::string& property, const std::string& array,
                        int components) const {
  const Entry* entry = Lookup(array);
  if (!entry) {
    std::string names;
    for (const Entry& other : Arrays)
      names += Text(names.empty() ? "'" : ", '", other.Found.Array, "'");
    if (names.empty())
      Fail(Name, " has no arrays, and ", property.empty() ? array : property,
           " needs one. Connect data that hold it.");
    if (property.empty())
      Fail(Name, " has no array '", array, "', only ", names, ". Connect data that hold it.");
    Fail(property, " is '", array, "', but ", Name, " has no such array. Choose one of ", names,
         ".");
  }
  if (components != AnyComponents && entry->Found.Components != components)
    Fail("The array '", array, "' has ", entry->Found.Components, " component(s), but ",
         property.empty() ? "this filter" : property, " needs ", components,
         ". Choose another array, or make one with the Calculator.");
  Quantity quantity = entry->Found;
  quantity.Property = property;
  return quantity;
}

Quantity Input::Select(const std::string& name, const std::string& selected,
                       const std::vector<double>& constant) const {
  const int components = static_cast<int>(constant.size());
  if (IsNone(selected) || (selected == name && !HasArray(name)))
    return {name, "", constant, Association::Points, components};
  return Resolve(name + "Array", selected, components);
}

Quantity Input::SelectOptional(const std::string& name, const std::string& selected,
                               int components) const {
  const Quantity quantity = Select(name, selected, {});
  return quantity.IsArray() ? Resolve(quantity.Property, selected, components) : quantity;
}

Quantity Input::SelectRequired(const std::string& name, const std::string& selected,
                               int components) const {
  std::string array = selected;
  if (selected == "Auto" && !HasArray(selected) && !Arrays.empty()) {
    const auto active =
        std::find_if(Arrays.begin(), Arrays.end(), [](const Entry& entry) { return entry.Active; });
    array = (active == Arrays.end() ? Arrays.front() : *active).Found.Array;
  }
  return Resolve(name + "Array", array, components);
}

Quantity Input::Require(const std::string& array, int components) const {
  return Resolve("", array, components);
}

} // namespace sonde
