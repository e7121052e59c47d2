// The text of a Pulseq file of version 1.5, in which equal events and shapes are stored once.
#ifndef sondePulseqText_h
#define sondePulseqText_h

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sonde {

class PulseqText {
public:
  enum Table {
    RF,
    Gradients,
    ADC,
    Shapes
  };

  // These give the id. `fields` are those after it.
  int AddEvent(Table table, const std::vector<double>& fields, char use = 0);
  // The values are kept to 1e-9.
  int AddShape(const std::vector<double>& values);
  // The ids of the RF, of the three gradients and of the ADC; 0 for none.
  void AddBlock(int64_t rasters, const std::array<int, 5>& events);
  void Define(const std::string& key, const std::string& value) { Definitions[key] = value; }

  std::string Finish() const;

private:
  int Add(Table table, const std::string& text);

  std::map<std::string, std::string> Definitions;
  std::array<std::map<std::string, int>, 4> Ids;
  std::array<std::string, 4> Sections;
  std::string Blocks;
  int64_t BlockCount = 0;
};

// With twelve digits, and no exponent in a whole number.
std::string Decimal(double value);

} // namespace sonde

#endif
