// What a data set's units of length and time are worth.
#ifndef sondeScales_h
#define sondeScales_h

#include "sondeError.h"
#include "sondeFieldData.h"

#include <cmath>

namespace sonde {

inline void RequireScale(const char* name, double value) {
  if (!(value >= 0.0 && std::isfinite(value)))
    Fail(name, " is ", value, ". Give it a positive value, or 0 to take it from the input.");
}

struct Scales {
  // cm and seconds for each unit; 0 where that is not known.
  double Length, Time;

  // A property at 0 reads the field data of its name.
  Scales(const FieldData& recorded, double length, double time)
      : Length(length != 0.0 ? length : recorded.GetNumber("LengthScale").value_or(0.0)),
        Time(time != 0.0 ? time : recorded.GetNumber("TimeScale").value_or(0.0)) {
    RequireScale("LengthScale", Length);
    RequireScale("TimeScale", Time);
  }

  void Record(FieldData& recorded) const {
    if (Length > 0.0)
      recorded.Set("LengthScale", Length);
    if (Time > 0.0)
      recorded.Set("TimeScale", Time);
  }
};

} // namespace sonde

#endif
