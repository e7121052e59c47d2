// Whole files for readers and writers. A failure names the file, the cause and the remedy.
#ifndef sondeFile_h
#define sondeFile_h

#include "file_draft.h"

#include <cstdio>
#include <string>
#include <string_view>

namespace sonde {

// Fails unless `path` is a plain file. `property` is what names it.
int64_t FileSize(const std::string& path, const char* property = "FileName");
void ReadBytes(const std::string& path, int64_t first, int64_t count, void* bytes);
std::string ReadFile(const std::string& path, int64_t most_bytes = int64_t{1} << 31);
// An existing file is replaced only once the new one is whole.
void WriteFile(const std::string& path, std::string_view bytes);

// Written beside its target, which stays as it is unless Commit() succeeds.
class DraftFile {
public:
  explicit DraftFile(std::string path);
  ~DraftFile();
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;

  void Write(const void* bytes, size_t count);
  void Write(std::string_view text) { Write(text.data(), text.size()); }
  // Of files that belong together, close all before committing any.
  void Close();
  void Commit();

private:
  void Check(const char* failure) const;

  std::string Path;
  sonde_draft Draft{};
  std::FILE* File = nullptr;
  int64_t Written = 0;
};

} // namespace sonde

#endif
