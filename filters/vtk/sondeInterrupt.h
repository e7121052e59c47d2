// Ctrl-C in a Python session. Python looks at signals only between its own instructions, and
// pvpython ends on one, so the signal is caught while a stage works and raised afterwards.
#ifndef sondeInterrupt_h
#define sondeInterrupt_h

#include <csignal>

class vtkAlgorithm;

namespace sonde {

class Interrupt {
public:
  // Catches the signal for as long as it lives. Other programs keep theirs, and so do several
  // ranks, which the launcher ends.
  explicit Interrupt(int ranks);
  ~Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;

  // From the signal until Python has raised KeyboardInterrupt, so that later stages stop too.
  static bool IsPending();
  // Has the filter run again at the first update after that.
  static void Postpone(vtkAlgorithm* filter);

private:
  bool Catches = false;
  struct sigaction Before {};
};

} // namespace sonde

#endif
