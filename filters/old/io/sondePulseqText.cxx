#include "sondePulseqText.h"

#include <vtksys/MD5.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace sonde {
namespace {

constexpr double ShapeUnits = 1e9;

// The differences of the values. A pair of equal ones is followed by how many more there are.
std::vector<double> Packed(const std::vector<double>& units) {
  std::vector<double> packed;
  const auto step = [&](size_t i) { return units[i] - (i > 0 ? units[i - 1] : 0.0); };
  for (size_t first = 0, end = 0; first < units.size(); first = end) {
    while (end < units.size() && step(end) == step(first))
      ++end;
    packed.push_back(step(first) / ShapeUnits);
    if (end - first > 1)
      packed.insert(packed.end(), {step(first) / ShapeUnits, static_cast<double>(end - first - 2)});
  }
  return packed;
}

std::string Signature(const std::string& text) {
  vtksysMD5* md5 = vtksysMD5_New();
  if (!md5)
    throw std::bad_alloc();
  vtksysMD5_Initialize(md5);
  constexpr size_t most = 1 << 30;
  for (size_t done = 0; done < text.size(); done += most)
    vtksysMD5_Append(md5, reinterpret_cast<const unsigned char*>(text.data()) + done,
                     static_cast<int>(std::min(most, text.size() - done)));
  std::string hash(32, ' ');
  vtksysMD5_FinalizeHex(md5, hash.data());
  vtksysMD5_Delete(md5);
  return "\n[SIGNATURE]\nType md5\nHash " + hash + "\n";
}

} // namespace

std::string Decimal(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value + 0.0,
                                     std::chars_format::general, 12)
                           .ptr};
}

int PulseqText::Add(Table table, const std::string& text) {
  const auto [entry, is_new] = Ids[table].emplace(text, Ids[table].size() + 1);
  if (is_new)
    Sections[table] +=
        (table == Shapes ? "\nshape_id " : "") + Decimal(entry->second) + text + "\n";
  return entry->second;
}

int PulseqText::AddEvent(Table table, const std::vector<double>& fields, char use) {
  std::string text;
  for (const double field : fields)
    text += " " + Decimal(field);
  return Add(table, use ? text + " " + use : text);
}

int PulseqText::AddShape(const std::vector<double>& values) {
  // Decimal values often lie halfway between two units, where noise would part equal shapes.
  constexpr double off_halfway = 1e-3 / 7;
  std::vector<double> units(values.size());
  std::transform(values.begin(), values.end(), units.begin(),
                 [](double value) { return std::round(value * ShapeUnits + off_halfway); });
  std::vector<double> stored = Packed(units);
  // A reader takes as many values as samples to be the samples themselves.
  if (stored.size() >= units.size()) {
    stored = units;
    std::for_each(stored.begin(), stored.end(), [](double& value) { value /= ShapeUnits; });
  }
  std::string text = "\nnum_samples " + std::to_string(values.size());
  for (const double value : stored)
    text += "\n" + Decimal(value);
  return Add(Shapes, text);
}

void PulseqText::AddBlock(int64_t rasters, const std::array<int, 5>& events) {
  Blocks += std::to_string(++BlockCount) + " " + std::to_string(rasters);
  for (const int id : events)
    Blocks += " " + std::to_string(id);
  Blocks += " 0\n";
}

std::string PulseqText::Finish() const {
  constexpr std::array titles{
      "# id Hz magnitude phase time center(us) delay(us) ppm rad/MHz Hz rad use\n[RF]\n",
      "# id Hz/m first last shape time delay(us)\n[GRADIENTS]\n",
      "# id samples dwell(ns) delay(us) ppm rad/MHz Hz rad phase\n[ADC]\n", "[SHAPES]\n"};
  std::string text = "# Pulseq sequence file\n# Created by Sonde\n\n"
                     "[VERSION]\nmajor 1\nminor 5\nrevision 0\n\n[DEFINITIONS]\n";
  for (const auto& [key, value] : Definitions)
    text.append(key).append(" ").append(value).append("\n");
  text += "\n# id duration rf gx gy gz adc extension\n[BLOCKS]\n" + Blocks + "\n";
  for (size_t table = 0; table < Sections.size(); ++table)
    if (!Sections[table].empty())
      text.append(titles[table]).append(Sections[table]).append("\n");
  return text + Signature(text);
}

} // namespace sonde
