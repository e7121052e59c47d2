// The state of the keyboard and the mouse, read without Qt's event loop.
#ifndef sondeKeyboard_h
#define sondeKeyboard_h

namespace sonde {

struct Held {
  bool Escape = false;
  bool LeftButton = false;
};

// Nothing is held where there is no X server.
Held FindHeld();

} // namespace sonde

#endif
