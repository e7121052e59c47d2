#include "sondeFITS.h"

#include "sondeJob.h"
#include "sondeStokesCalibration.h"

#include <vtkMath.h>
#include <vtkNew.h>
#include <vtkStringArray.h>

#include <cctype>
#include <cstring>

namespace sonde {

std::string EscapeText(const std::string& text) {
  constexpr const char* digits = "0123456789ABCDEF";
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    // At the end of a value a blank is lost, and & announces another card.
    const bool bad_end = i + 1 == text.size() && (c == ' ' || c == '&');
    if (c < ' ' || c > '~' || c == '%' || c == '|' || bad_end)
      escaped += {'%', digits[c / 16], digits[c % 16]};
    else
      escaped += text[i];
  }
  return escaped;
}

std::string UnescapeText(const std::string& text) {
  const auto is_digit = [&](size_t i) {
    return i < text.size() && std::isxdigit(static_cast<unsigned char>(text[i]));
  };
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escaped = text[i] == '%' && is_digit(i + 1) && is_digit(i + 2);
    plain += escaped ? static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16)) : text[i];
    i += escaped ? 2 : 0;
  }
  return plain;
}

FITSFile::FITSFile(std::string path) : Path(std::move(path)) {
  try {
    Check(sonde_fits_open(&File, Path.c_str()));
    Select(0);
    const double format = GetNumber(SONDE_FORMAT_KEY);
    if (format > +SONDE_FITS_FORMAT)
      Fail("'", Path, "' was written by a later version of Sonde. Update Sonde.");
    FromSonde = format >= 1.0;
  } catch (...) {
    sonde_fits_close(&File);
    throw;
  }
}

void FITSFile::Check(bool success) const {
  if (!success)
    Fail("'", Path, "' ", File.error);
}

void FITSFile::Select(int hdu) { Check(sonde_fits_select(&File, hdu)); }

int FITSFile::SelectImage(int hdu) {
  for (int tried = std::max(hdu, 0); tried < File.hdu_count && (hdu < 0 || tried == hdu); ++tried) {
    Select(tried);
    if (File.axes > 0)
      return tried;
  }
  if (hdu < 0)
    Fail("'", Path, "' holds no image. Choose a FITS file that does.");
  Fail("HDU is ", hdu, ", but '", Path, "' has no image there; its HDUs run from 0 to ",
       File.hdu_count - 1, ". Set HDU to -1 for the first image.");
}

std::string FITSFile::TextFrom(const sonde_card* card) const {
  std::string text = card->text;
  const sonde_card* end = File.header.cards + File.header.count;
  while (!text.empty() && text.back() == '&' && ++card < end && !std::strcmp(card->key, "CONTINUE"))
    text.replace(text.size() - 1, 1, card->text);
  return text;
}

std::string FITSFile::GetText(const char* key) const {
  const sonde_card* card = sonde_find_card(File.header, key);
  return !card ? "" : FromSonde ? UnescapeText(TextFrom(card)) : TextFrom(card);
}

void FITSFile::Read(const int64_t first[4], const int64_t size[4], void* values) {
  Check(sonde_fits_read(&File, first, size, values));
}

void FITSFile::RecordHeader(FieldData& recorded) const {
  // VTK finds an array by going through all, so a header of absurd length must not add as many.
  constexpr int most_arrays = 2000;
  vtkNew<vtkStringArray> records;
  records->SetName("FITSHeader");
  recorded.Get()->AddArray(records);
  for (int i = 0; i < File.header.count; ++i) {
    const sonde_card* card = &File.header.cards[i];
    records->InsertNextValue(card->record);
    if (card->kind == SONDE_CARD_REMARK || !*card->key ||
        recorded.Get()->GetNumberOfArrays() > most_arrays || recorded.Get()->HasArray(card->key))
      continue;
    if (card->kind == SONDE_CARD_TEXT)
      recorded.Set(card->key, TextFrom(card));
    else
      recorded.Set(card->key, card->number);
  }
}

void FITSFile::RecordColumns(FieldData& recorded) {
  for (int index = 0; index < sonde_fits_column_count(&File); ++index) {
    sonde_fits_column column{};
    Check(sonde_fits_describe_column(&File, index, &column));
    const std::string name = UnescapeText(column.name);
    if (column.is_text) {
      std::string all(column.count + 1, '\0');
      Check(sonde_fits_read_column(&File, index, &column, all.data()));
      vtkNew<vtkStringArray> texts;
      texts->SetName(name.c_str());
      std::istringstream parts(all.substr(0, all.find('\0')) + '|');
      for (std::string part; std::getline(parts, part, '|');)
        texts->InsertNextValue(UnescapeText(part));
      recorded.Get()->AddArray(texts);
    } else if (column.count > 0 && column.count % column.components == 0) {
      std::vector<double> numbers(column.count);
      Check(sonde_fits_read_column(&File, index, &column, numbers.data()));
      recorded.Set(name, numbers);
      recorded.Get()->GetArray(name.c_str())->SetNumberOfComponents(column.components);
    }
  }
}

Grid FITSGrid(const sonde_fits_coordinates& found, const Index& size) {
  Grid grid;
  for (int axis = 0; axis < 3; ++axis) {
    grid.Axes[axis].Size = size[axis];
    grid.Axes[axis].Spacing = vtkMath::Norm(found.steps[axis]);
    grid.Origin[axis] = found.origin[axis];
    for (int world = 0; world < 3; ++world)
      grid.Direction[3 * world + axis] = found.steps[axis][world] / grid.Axes[axis].Spacing;
  }
  return grid;
}

void RecordScale(Job& job, const FITSFile& file, const sonde_fits_coordinates& found) {
  if (*found.warning)
    job.Warn(Text("'", file.GetPath(), "' was read, but ", found.warning, ". Correct its header."));
  if (*found.unit)
    job.Record().Set("CoordinateUnit", std::string(found.unit));
  if (found.length_scale > 0.0)
    job.Record().Set("LengthScale", found.length_scale);
}

// WAVE is in vacuum (Greisen et al., "Representations of spectral coordinates in FITS"). Many solar
// files use it for air all the same, which shows where their range is centred on a known line.
void RecordAirWavelengths(Job& job, const std::string& type, std::vector<double> wavelengths) {
  const double middle = 0.5 * (wavelengths.front() + wavelengths.back());
  const double index = RefractiveIndexOfAir(middle);
  double as_air = INFINITY, as_vacuum = INFINITY;
  for (const double line : PresetLineCentres()) {
    as_air = std::min(as_air, std::abs(middle - line));
    as_vacuum = std::min(as_vacuum, std::abs(middle / index - line));
  }
  const bool seems_air = as_air < std::min(as_vacuum, std::abs(middle - wavelengths.front()));
  // Below 2000 angstrom the air is opaque, and all wavelengths are in vacuum.
  if (sonde_key_is_among(type.c_str(), "WAVE WAVE-* ") && middle > 2000.0 && !seems_air)
    for (double& wavelength : wavelengths)
      wavelength /= RefractiveIndexOfAir(wavelength);
  job.Record().Set("Wavelength", wavelengths);
}

RecordedHeader::RecordedHeader(const FieldData& recorded) {
  auto* records = vtkStringArray::SafeDownCast(recorded.Get()->GetAbstractArray("FITSHeader"));
  for (vtkIdType i = 0; records && i < records->GetNumberOfValues(); ++i)
    Cards.push_back(sonde_parse_card(records->GetValue(i).c_str()));
}

} // namespace sonde
