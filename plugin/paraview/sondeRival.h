// Keeps this plugin and the Python plugin, whose proxies have the same names, out of one process.
#ifndef sondeRival_h
#define sondeRival_h

namespace sonde {

// For the plugin's loading. The gate sees to the other order, by calling sonde_loaded_rival().
void RefusePythonPlugin();

} // namespace sonde

#endif
