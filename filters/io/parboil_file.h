/* The input files of Parboil's MRI-Q: two 32-bit counts and eight lists of floats, little-endian.
 */
#ifndef SONDE_PARBOIL_FILE_H
#define SONDE_PARBOIL_FILE_H

#include <stdbool.h>
#include <stdint.h>

enum {
  SONDE_PARBOIL_HEADER_BYTES = 8
};

/* Where each list starts, in bytes. */
typedef struct sonde_parboil_layout {
  int64_t samples, points;
  int64_t k[3], x[3], phi[2];
  char error[256]; /* follows the file's name */
} sonde_parboil_layout;

/* The benchmark reads k, x, phi. Its files were stored as k, phi, x. `header` has the file's first
 * bytes, as many as there are. */
bool sonde_parboil_parse(const unsigned char* header, int64_t file_bytes, bool as_stored,
                         sonde_parboil_layout* layout);

typedef struct sonde_parboil_grid {
  int64_t size[3];
  double origin[3], spacing[3];
} sonde_parboil_grid;

/* False unless the points are those of an evenly spaced grid, x fastest. */
bool sonde_parboil_find_grid(const float* const x[3], int64_t points, sonde_parboil_grid* grid);

#endif
