/* RF shapes in Siemens' .pta and Varian's .RF text formats. */
#ifndef SONDE_RF_SHAPE_H
#define SONDE_RF_SHAPE_H

#include "text_lines.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rf_shape_format {
  RF_SHAPE_SIEMENS,
  RF_SHAPE_VARIAN
} rf_shape_format;

typedef struct rf_shape_sample {
  double magnitude, phase; /* radians */
  double length;           /* in the file's own unit */
} rf_shape_sample;

typedef struct rf_shape {
  rf_shape_sample* samples; /* free() them, whether or not parsing succeeds */
  int64_t count;
  /* From the header; 0 where it has none. Only Sonde's own comment gives the last two. */
  double stated_count, stated_magnitude_sum, stated_area, duration, peak;
  bool adiabatic;  /* by Varian's MODULATION, or its INTEGRAL of -1 */
  char error[256]; /* continues the file's name */
} rf_shape;

bool rf_shape_parse(const char* bytes, size_t count, rf_shape_format format, rf_shape* shape);

#ifdef __cplusplus
}
#endif

#endif
