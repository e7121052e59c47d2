// What the FITS reader and writer share.
#ifndef sondeFITS_h
#define sondeFITS_h

#include "fits_coordinates.h"
#include "fits_file.h"
#include "sondeFieldData.h"
#include "sondeGrid.h"

#include <string>

namespace sonde {

// Headers hold printable ASCII alone. In Sonde's files any other byte, % and | are written as %XX.
std::string EscapeText(const std::string& text);
std::string UnescapeText(const std::string& text);

// An open file. Every failure names it.
class FITSFile {
public:
  explicit FITSFile(std::string path);
  ~FITSFile() { sonde_fits_close(&File); }
  FITSFile(const FITSFile&) = delete;
  FITSFile& operator=(const FITSFile&) = delete;

  const sonde_fits_file* operator->() const { return &File; }
  const std::string& GetPath() const { return Path; }
  bool IsFromSonde() const { return FromSonde; }

  void Select(int hdu);
  // Selects this HDU, or the first with an image if it is negative, and gives its number.
  int SelectImage(int hdu);
  // Of the selected HDU. A text that runs over several cards is joined.
  double GetNumber(const char* key) const { return sonde_header_number(File.header, key); }
  std::string GetText(const char* key) const;
  void Read(const int64_t first[4], const int64_t size[4], void* values);

  // The cards as FITSHeader, and each value under its key.
  void RecordHeader(FieldData& recorded) const;
  // The columns of the selected table, which Sonde's writer has made of field data.
  void RecordColumns(FieldData& recorded);

private:
  void Check(bool success) const;
  std::string TextFrom(const sonde_card* card) const;

  std::string Path;
  sonde_fits_file File{};
  bool FromSonde = false;
};

class Job;
Grid FITSGrid(const sonde_fits_coordinates& found, const Index& size);
// The coordinates' unit and length, and any warning about them.
void RecordScale(Job& job, const FITSFile& file, const sonde_fits_coordinates& found);
// `type` is the axis' CTYPE, which tells air from vacuum.
void RecordAirWavelengths(Job& job, const std::string& type, std::vector<double> wavelengths);

// The header of the file that some data came from; empty if there was none.
class RecordedHeader {
public:
  explicit RecordedHeader(const FieldData& recorded);
  sonde_header Get() const { return {Cards.data(), static_cast<int>(Cards.size())}; }
  const std::vector<sonde_card>& GetCards() const { return Cards; }

private:
  std::vector<sonde_card> Cards;
};

} // namespace sonde

#endif
