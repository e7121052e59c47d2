// Lets ParaView's proxies create the stages and set their options.
#ifndef sondeCommands_h
#define sondeCommands_h

namespace sonde {

// For the plugin's loading.
void OfferStages();

} // namespace sonde

#endif
