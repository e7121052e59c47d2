#include "filters/core/units.h"

#include "filters/core/job.h"

#include <strings.h>

typedef struct unit {
  const char* quantity;
  double size;
  const char* spellings[6];
} unit;

static const unit units[] = {{"time", 1, {"ms", "msec"}},
                             {"time", 1e3, {"s", "sec"}},
                             {"angle", 1, {"degrees", "degree", "deg"}},
                             {"angle", 180 / SONDE_PI, {"radians", "radian", "rad"}},
                             {"field", 1, {"G", "gauss", "Mx/cm^2", "Mx/cm2"}},
                             {"field", 10, {"mT"}},
                             {"field", 1e3, {"kG"}},
                             {"field", 1e4, {"T", "tesla"}},
                             {"speed", 1, {"km/s", "km s-1"}},
                             {"speed", 1e-3, {"m/s", "m s-1"}},
                             {"speed", 1e-5, {"cm/s", "cm s-1"}},
                             {"diffusivity", 1, {"mm2/s", "mm^2/s"}},
                             {"diffusivity", 1e6, {"m2/s", "m^2/s"}},
                             {"diffusivity", 1e-3, {"um2/ms", "um^2/ms"}},
                             {"diffusivity", 1e-6, {"um2/s", "um^2/s"}},
                             {"length", 1, {"Angstrom"}},
                             {"length", 1e-3, {"mAngstrom", "mA"}},
                             {"share", 1, {"Fraction"}},
                             {"share", 1e-2, {"Percent", "%"}},
                             {"temperature", 1, {"K"}},
                             {"temperature", 1e6, {"MK"}},
                             {"density", 1, {"g/cm3"}},
                             {"density", 1e-3, {"kg/m3"}}};

/* In a symbol the letter case counts, and in a word it does not. */
static const unit* find_unit(const char* name) {
  for (const unit* row = units; name && row < units + COUNT_OF(units); ++row)
    for (const char* const* spelling = row->spellings; *spelling; ++spelling)
      if ((strlen(name) > 2 ? strcasecmp : strcmp)(name, *spelling) == 0)
        return row;
  return NULL;
}

double unit_ratio(const char* from, const char* to) {
  const unit *given = find_unit(from), *wanted = find_unit(to);
  return given && wanted && strcmp(given->quantity, wanted->quantity) == 0
             ? given->size / wanted->size
             : NAN;
}
