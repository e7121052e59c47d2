// AIA's images as arrays of DN/s, named by their channel.
#ifndef sondeAIA_h
#define sondeAIA_h

#include "sondeFITS.h"
#include "sondeImage.h"

#include <optional>

namespace sonde {

// The wavelength in angstrom if the selected HDU is an AIA image in counts, or in counts a second.
std::optional<int> AIAChannel(const FITSFile& file);
// The wavelength of an array called AIA171 or AIA171Error, and so on.
std::optional<int> AIAChannelOfArray(const std::string& name);

// Collective. Adds the selected HDU's channel. `counts` covers the image's box, or is null if they
// are still to be read.
void AddAIAChannel(Job& job, FITSFile& file, const Image& image, const Fields* counts);
// A channel that this step lacks, as NaN.
void AddMissingImage(const Image& image, const std::string& name);

} // namespace sonde

#endif
