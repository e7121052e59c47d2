// Colour presets for AIA's channels and for magnetograms.
#ifndef sondeColors_h
#define sondeColors_h

namespace sonde {

// For the plugin's loading. Presets of the same name, which the user may have edited, are kept.
void OfferColorPresets();

} // namespace sonde

#endif
