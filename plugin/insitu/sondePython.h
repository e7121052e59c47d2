// Python for the scripts: their exceptions are reported, and reach all ranks.
#ifndef sondePython_h
#define sondePython_h

#include <functional>

namespace sonde {

class Meetings;

// Once, after ParaView has started. From then on the ranks meet before stages run, and before
// ParaView renders or saves. `on_deciding` is called while a script is initialised, if its own
// Python decides which steps it wants. Both must last until ParaView ends. False on failure.
bool StartPython(Meetings& meetings, std::function<void()> on_deciding);

} // namespace sonde

#endif
