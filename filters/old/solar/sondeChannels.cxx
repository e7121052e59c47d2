#include "sondeChannels.h"

namespace sonde {
namespace {

// The number at the end of a name, or 0.
double TrailingNumber(const std::string& name) {
  const size_t last_letter = name.find_last_not_of("0123456789.");
  std::istringstream digits(name.substr(last_letter == std::string::npos ? 0 : last_letter + 1));
  digits.imbue(std::locale::classic());
  double number = 0.0;
  digits >> number;
  return number;
}

// A CSV file's header may be a comment, and may have blanks, quotes or a byte-order mark.
std::string Bare(const std::string& name) {
  const char* const wrapping = " \t\r\"#\xEF\xBB\xBF";
  const size_t first = name.find_first_not_of(wrapping);
  return first == std::string::npos
             ? ""
             : name.substr(first, name.find_last_not_of(" \t\r\"") + 1 - first);
}

// Also as "log T", "LOG_T" or "log10(T)".
bool IsLogTemperature(const std::string& name) {
  std::string letters;
  for (const unsigned char letter : name)
    if (letter < 0x80 && std::isalnum(letter))
      letters += static_cast<char>(std::tolower(letter));
  return letters == "logt" || letters == "log10t";
}

} // namespace

Channels::Channels(const Table* responses, const std::string& chosen) {
  if (responses)
    Read(*responses);
  else
    Chosen.assign(sonde_aia_channels(), sonde_aia_channels() + SONDE_AIA_CHANNELS);

  std::string words = chosen;
  std::replace(words.begin(), words.end(), ',', ' ');
  std::istringstream list(words);
  std::vector<int> numbers;
  for (std::string word; list >> word;)
    if (const int number = Require("Channels", word);
        !std::count(numbers.begin(), numbers.end(), number))
      numbers.push_back(number);
  if (numbers.empty())
    return;
  std::vector<sonde_euv_channel> picked(numbers.size());
  std::transform(numbers.begin(), numbers.end(), picked.begin(), [&](int i) { return Chosen[i]; });
  Chosen = std::move(picked);
}

void Channels::Read(const Table& responses) {
  const std::vector<std::string> names = responses.GetColumnNames();
  const auto axis = std::find_if(names.begin(), names.end(), IsLogTemperature);
  if (axis == names.end() || names.size() < 2)
    Fail("Responses lacks the column logT or any other. Its first row must name the columns: logT, "
         "for log10 of the temperature in K, and then each channel.");
  const std::vector<double>& log_temperature = Columns.emplace_back(responses.GetColumn(*axis));
  // Spreadsheets save empty rows and columns at the end, which are read as zeros.
  int64_t rows = responses.GetRowCount();
  while (rows > 2 && log_temperature[rows - 1] == 0.0)
    --rows;
  for (const std::string& column : names) {
    if (&column == &*axis)
      continue;
    const std::vector<double>& values = Columns.emplace_back(responses.GetColumn(column));
    const std::string& name = Names.emplace_back(Bare(column));
    const bool blank = std::all_of(values.begin(), values.end(), [](double x) { return x == 0.0; });
    if (blank && name.empty() && !Chosen.empty())
      continue;
    if (name.empty() || name == "Valid" || std::count(Names.begin(), Names.end(), name) > 1)
      Fail("Responses has a column called '", name, "'. Give each channel a name of its own.");
    if (blank)
      Fail("The column '", name, "' of Responses is empty or all 0. Fill it in, or remove it.");
    const double one_pixel = 1.0;
    Chosen.push_back({name.c_str(), TrailingNumber(name), one_pixel, rows, log_temperature.data(),
                      values.data()});
  }
}

int Channels::Find(const std::string& word) const {
  const auto found = std::find_if(Chosen.begin(), Chosen.end(), [&](const sonde_euv_channel& c) {
    return word == c.name || (c.wavelength > 0.0 && word == Text(c.wavelength));
  });
  return found == Chosen.end() ? -1 : static_cast<int>(found - Chosen.begin());
}

int Channels::Require(const char* property, const std::string& word) const {
  if (const int number = Find(word); number >= 0)
    return number;
  std::string names;
  for (const sonde_euv_channel& channel : Chosen)
    names += Text(names.empty() ? "" : ", ", channel.name);
  Fail(property, " names '", word, "', which is no channel. Choose from ", names, ".");
}

} // namespace sonde
