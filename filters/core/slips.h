/* Slips of unit: values that a stage could compute with, but that nobody means.
 *
 * A row's `usual` range refuses such an option, and ARRAY_UNIT() such an array. Where a stage must
 * relate several values, it calls refuse_unusual(). Every refusal has a way through. */
#ifndef SONDE_FILTERS_SLIPS_H
#define SONDE_FILTERS_SLIPS_H

#include "filters/core/input.h"
#include "filters/core/options.h"

/* Fails, unless the user has switched AllowUnusualValues on. The message names the cause and the
 * remedy, without a full stop: the way through is appended. */
void refuse_unusual(sonde_job* job, const char* format, ...) PRINTS(2, 3);
bool job_allows_unusual(const sonde_job* job);

/* Collective. The magnitudes of an array's values that are finite and not 0. */
typedef struct sonde_magnitudes {
  double count, below, above; /* all, and those under `least` and over `most` */
  double largest;
} sonde_magnitudes;
sonde_magnitudes magnitudes_of(sonde_job* job, const sonde_input* input,
                               const sonde_quantity* quantity, sonde_usual_range range);

/* The choices of LengthUnit, and the millimetres in each but Auto. */
#define LENGTH_UNIT_CHOICES "mm cm m Auto"
enum {
  AUTO_LENGTH_UNIT = 3
};
static inline double millimetres_in(int length_unit) {
  return (const double[]){1.0, 10.0, 1000.0}[length_unit];
}
/* The millimetres in a unit of the input's coordinates. Auto takes its LengthScale, if that is a
 * laboratory's and not the Sun's, or else `otherwise`. */
double input_millimetres(const sonde_input* input, int length_unit, double otherwise);

#endif
