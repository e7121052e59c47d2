// How a filter fails. vtkSondeAlgorithm catches the error, reports it once and empties the outputs.
#ifndef sondeError_h
#define sondeError_h

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace sonde {

class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

// The message names the cause and the remedy. One rank may fail alone: the others follow.
template <class... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  throw Error(Text(parts...));
}

} // namespace sonde

#endif
