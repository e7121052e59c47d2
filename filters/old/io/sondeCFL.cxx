#include "sondeCFL.h"

#include "sondeError.h"

#include <numeric>

namespace sonde {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "BART's and Parboil's floats are copied as they are");

std::string CFLName(const std::string& path) {
  const std::string end = path.substr(path.size() - std::min<size_t>(path.size(), 4));
  return end == ".cfl" || end == ".hdr" ? path.substr(0, path.size() - 4) : path;
}

CFLFile::CFLFile(const std::string& path, const char* property)
    : Path(path.empty() ? path : CFLName(path) + ".cfl") {
  const int64_t bytes = FileSize(Path, property);
  const std::string header_path = CFLName(path) + ".hdr";
  FileSize(header_path, "that the header lies beside the .cfl file");
  const std::string text = ReadFile(header_path, 1 << 20);
  sonde_cfl_header header;
  if (!sonde_cfl_parse(text.data(), text.size(), &header))
    Fail("'", header_path, "' ", header.error);
  if (bytes != 8 * header.values)
    Fail("'", Path, "' has ", bytes, " bytes, but the sizes in its header take ", 8 * header.values,
         ". It is cut short, or the header is another file's. Copy both again.");
  std::copy_n(header.size, Size.size(), Size.begin());
}

int64_t CFLFile::Count(int first, int end) const {
  return std::accumulate(&Size[first], Size.data() + end, int64_t{1}, std::multiplies<>());
}

std::vector<float> CFLFile::Read(int64_t first, int64_t count) const {
  std::vector<float> values(2 * count);
  ReadBytes(Path, 8 * first, 8 * count, values.data());
  return values;
}

CFLDraft::CFLDraft(const std::string& path, const CFLSize& size)
    : Values(CFLName(path) + ".cfl"), Header(CFLName(path) + ".hdr") {
  Header.Write("# Dimensions\n");
  for (const int64_t length : size)
    Header.Write(Text(length, " "));
  Header.Write("\n");
}

void CFLDraft::Append(const std::vector<sonde_field>& parts, int64_t count) {
  constexpr int64_t run = 1 << 14;
  std::vector<float> one(run), all(run * parts.size());
  for (int64_t first = 0; first < count; first += run) {
    const int64_t length = std::min(run, count - first);
    for (size_t part = 0; part < parts.size(); ++part) {
      sonde_field_read(&parts[part], first, length, SONDE_FLOAT32, one.data());
      for (int64_t i = 0; i < length; ++i)
        all[i * parts.size() + part] = one[i];
    }
    Values.Write(all.data(), length * parts.size() * sizeof(float));
  }
}

void CFLDraft::Close() {
  Values.Close();
  Header.Close();
}

void CFLDraft::Commit() {
  Close();
  Values.Commit();
  Header.Commit();
}

} // namespace sonde
