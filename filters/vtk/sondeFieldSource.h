// A VTK array that knows its own strided views, such as one over a simulation's memory.
#ifndef sondeFieldSource_h
#define sondeFieldSource_h

#include <sonde/core.h>

namespace sonde {

class FieldSource {
public:
  virtual sonde_field GetField(int component) const = 0;

protected:
  ~FieldSource() = default;
};

} // namespace sonde

#endif
