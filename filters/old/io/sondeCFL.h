// A BART array: a pair of files, NAME.cfl and NAME.hdr. A path may name either, or just NAME.
#ifndef sondeCFL_h
#define sondeCFL_h

#include "cfl_header.h"
#include "sondeFields.h"
#include "sondeFile.h"

namespace sonde {

using CFLSize = std::array<int64_t, SONDE_CFL_AXES>;

class CFLFile {
public:
  // Fails unless the values fill the file as the header says. `property` names the path.
  CFLFile(const std::string& path, const char* property);

  const std::string& GetPath() const { return Path; }
  const CFLSize& GetSize() const { return Size; }
  // The product of the sizes from axis `first` to before `end`.
  int64_t Count(int first, int end = SONDE_CFL_AXES) const;
  // A real and an imaginary part for each value.
  std::vector<float> Read(int64_t first, int64_t count) const;

private:
  std::string Path;
  CFLSize Size{};
};

class CFLDraft {
public:
  CFLDraft(const std::string& path, const CFLSize& size);
  // Appends the samples of some fields, interleaved. A field with no data gives its constant.
  void Append(const std::vector<sonde_field>& parts, int64_t count);
  void Close();
  void Commit();

private:
  DraftFile Values, Header;
};

// The path without its extension.
std::string CFLName(const std::string& path);

} // namespace sonde

#endif
