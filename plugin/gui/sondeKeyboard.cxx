// Xlib's macros clash with Qt's names, so it has this file to itself.
#include "sondeKeyboard.h"

#include <array>

#include <X11/Xlib.h>
#include <X11/keysym.h>

sonde::Held sonde::FindHeld() {
  static Display* const display = XOpenDisplay(nullptr);
  if (!display)
    return {};
  std::array<char, 32> keys{};
  XQueryKeymap(display, keys.data());
  const KeyCode escape = XKeysymToKeycode(display, XK_Escape);
  Window window = 0;
  int coordinate = 0;
  unsigned buttons = 0;
  XQueryPointer(display, DefaultRootWindow(display), &window, &window, &coordinate, &coordinate,
                &coordinate, &coordinate, &buttons);
  return {(keys[escape / 8] & (1 << (escape % 8))) != 0, (buttons & Button1Mask) != 0};
}
