#include "sondeFile.h"

#include "sondeError.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sys/stat.h>
#include <utility>

namespace sonde {

int64_t FileSize(const std::string& path, const char* property) {
  if (path.empty())
    Fail(property, " is empty. Give it the path of a file.");
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0)
    Fail("'", path, "' cannot be read: ", std::strerror(errno), ". Check ", property, ".");
  if (!S_ISREG(facts.st_mode))
    Fail("'", path, "' is no plain file. Check ", property, ".");
  return facts.st_size;
}

void ReadBytes(const std::string& path, int64_t first, int64_t count, void* bytes) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    Fail("'", path, "' cannot be read: ", std::strerror(errno), ". Check its permissions.");
  if (!file.seekg(first).read(static_cast<char*>(bytes), count))
    Fail("'", path, "' ends early. Copy it again, or wait until it has been written.");
}

std::string ReadFile(const std::string& path, int64_t most_bytes) {
  const int64_t size = FileSize(path);
  if (size > most_bytes)
    Fail("'", path, "' has ", size, " bytes, but a file of this kind has at most ", most_bytes,
         ". Check that it is the right file.");
  std::string bytes(size, '\0');
  ReadBytes(path, 0, size, bytes.data());
  return bytes;
}

void WriteFile(const std::string& path, std::string_view bytes) {
  DraftFile file(path);
  file.Write(bytes);
  file.Commit();
}

DraftFile::DraftFile(std::string path) : Path(std::move(path)) {
  const char* failure = sonde_draft_begin(&Draft, Path.c_str());
  File = failure ? nullptr : std::fopen(Draft.path, "wb");
  if (!File) {
    failure = failure ? failure : std::strerror(errno);
    sonde_draft_release(&Draft);
    Check(failure);
  }
}

DraftFile::~DraftFile() {
  if (File)
    std::fclose(File);
  sonde_draft_release(&Draft);
}

void DraftFile::Check(const char* failure) const {
  if (!failure)
    return;
  std::array<char, 512> message{};
  std::snprintf(message.data(), message.size(), SONDE_DRAFT_FAILURE, failure);
  Fail("'", Path, "' ", message.data());
}

void DraftFile::Write(const void* bytes, size_t count) {
  if (std::fwrite(bytes, 1, count, File) != count)
    Check(std::strerror(errno));
  Written += static_cast<int64_t>(count);
}

void DraftFile::Close() {
  if (!File)
    return;
  if (std::fclose(std::exchange(File, nullptr)) != 0)
    Check(std::strerror(errno));
  Check(sonde_draft_settle(&Draft, Written));
}

void DraftFile::Commit() {
  Close();
  Check(sonde_draft_commit(&Draft));
}

} // namespace sonde
