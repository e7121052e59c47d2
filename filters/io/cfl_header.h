/* The text header of a BART array. Its values are complex64, the first index fastest. */
#ifndef SONDE_CFL_HEADER_H
#define SONDE_CFL_HEADER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* BART's numbers for the axes that have a meaning here. */
enum {
  SONDE_CFL_COILS = 3,
  SONDE_CFL_TIME = 10,
  SONDE_CFL_SLICES = 13,
  SONDE_CFL_AXES = 16
};

typedef struct sonde_cfl_header {
  int64_t size[SONDE_CFL_AXES];
  int64_t values;  /* their product, below 2^50 */
  char error[192]; /* follows the file's name */
} sonde_cfl_header;

bool sonde_cfl_parse(const char* bytes, size_t count, sonde_cfl_header* header);

#endif
