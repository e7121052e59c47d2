#include "vtkSondeParboilWriter.h"

#include "sondeFile.h"
#include "sondeJob.h"

#include <vtkObjectFactory.h>
#include <vtksys/SystemTools.hxx>

#include <charconv>
#include <utility>

vtkStandardNewMacro(vtkSondeParboilWriter);

namespace {

using namespace sonde;
using Parts = std::array<std::vector<float>, 2>;

void Append(const Fields& values, int64_t count, vtkDataArray* ghosts, Parts& parts) {
  std::vector<float> all(count);
  for (size_t part = 0; part < 2 && count > 0; ++part) {
    sonde_field_read(&values[part], 0, count, SONDE_FLOAT32, all.data());
    for (int64_t i = 0; i < count; ++i)
      if (!ghosts || !IsGhost(static_cast<int>(ghosts->GetComponent(i, 0))))
        parts[part].push_back(all[i]);
  }
}

// On the first rank: an image x fastest, and other points block after block and rank after rank.
Parts Collect(const Input& input, const Quantity& array) {
  Team& team = input.GetTeam();
  Parts parts;
  if (input.IsImage()) {
    const Volume volume(input, {array});
    const Box box = team.GetRank() == 0 ? volume.GetGrid().Whole() : Box{};
    Append(volume.Fetch(array, box), box.Count(), nullptr, parts);
    return parts;
  }
  for (vtkDataSet* block : input.GetBlocks()) {
    const int64_t count = array.Find(block)->GetNumberOfTuples();
    Append(ViewArray(array.Find(block), {count, 1, 1}), count, GhostFlags(block, array.Place),
           parts);
  }
  std::vector<Message> outgoing(team.GetSize());
  for (std::vector<float>& part : parts)
    outgoing[0].Put(std::exchange(part, {}));
  for (Message& message : team.Exchange(std::move(outgoing)))
    for (size_t part = 0; !message.AtEnd(); ++part)
      for (const float value : message.Take<std::vector<float>>())
        parts[part].push_back(value);
  return parts;
}

// Each number has the fewest digits that give the same float back.
void WriteLines(DraftFile& file, const Parts& parts) {
  std::array<char, 32> digits{};
  for (size_t i = 0; i < parts[0].size(); ++i)
    for (size_t part = 0; part < 2; ++part) {
      const char* end = std::to_chars(digits.begin(), digits.end(), parts[part][i]).ptr;
      file.Write(digits.data(), end - digits.data());
      file.Write(part == 0 ? ", " : "\n");
    }
}

} // namespace

vtkSondeParboilWriter::vtkSondeParboilWriter() { this->AddInputPort("Input", Takes::DataSet); }

void vtkSondeParboilWriter::Execute(Job& job) {
  this->RequireFileName();
  if (this->Format < BY_EXTENSION || this->Format > TEXT)
    Fail("Format is ", this->Format, ". Set it to Auto, Binary or Text.");
  const Input& input = job.GetInput();
  const Parts parts = Collect(input, input.SelectRequired("Q", this->QArray, 2));
  if (job.GetTeam().GetRank() != 0)
    return;
  using Tools = vtksys::SystemTools;
  const std::string extension = Tools::LowerCase(Tools::GetFilenameLastExtension(this->FileName));
  DraftFile file(this->FileName);
  if (this->Format == TEXT ||
      (this->Format == BY_EXTENSION && (extension == ".txt" || extension == ".csv"))) {
    WriteLines(file, parts);
  } else {
    const auto count = static_cast<uint32_t>(parts[0].size());
    if (count != parts[0].size())
      Fail("Parboil's format counts at most 2^32 points. Set Format to Text.");
    file.Write(&count, sizeof count);
    for (const std::vector<float>& part : parts)
      file.Write(part.data(), part.size() * sizeof(float));
  }
  file.Commit();
}
