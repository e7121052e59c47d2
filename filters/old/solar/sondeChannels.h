// The channels of an EUV instrument: AIA's or a table's, as far as the user has chosen them.
#ifndef sondeChannels_h
#define sondeChannels_h

#include "sondeTable.h"

#include <sonde/euv.h>

#include <list>

namespace sonde {

class Channels {
public:
  // `responses` is null for AIA. `chosen` has names or wavelengths; without any, all are taken.
  Channels(const Table* responses, const std::string& chosen);
  Channels(const Channels&) = delete;
  Channels& operator=(const Channels&) = delete;

  const std::vector<sonde_euv_channel>& Get() const { return Chosen; }
  // What the output records as Responses.
  std::string GetName() const {
    return Columns.empty() ? "AIA at launch, evenorm, without chiantifix" : "the input Responses";
  }
  // -1 if no chosen channel has this name or wavelength.
  int Find(const std::string& word) const;
  // The same, but fails with a message about `property`.
  int Require(const char* property, const std::string& word) const;

private:
  void Read(const Table& responses);

  std::vector<sonde_euv_channel> Chosen;
  // What a table's channels point to.
  std::list<std::string> Names;
  std::list<std::vector<double>> Columns;
};

} // namespace sonde

#endif
