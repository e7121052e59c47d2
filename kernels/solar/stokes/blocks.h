/* How the CPU drivers move pixels between the caller's fields and lanes. */
#ifndef SONDE_STOKES_BLOCKS_H
#define SONDE_STOKES_BLOCKS_H

#include "solar/stokes/spectra.h"

#define synthesize_block SONDE_VARIANT(stokes_synthesize_block)
#define evolve_pixel SONDE_VARIANT(stokes_evolve_pixel)

enum {
  BLOCK = 64 /* pixels; a multiple of every lane count */
};

/* The lanes from pixel `first` on, in a block laid out as [wavelength][Stokes][pixel]. */
static inline spectra block_spectra(real* block, int first) {
  return (spectra){block + first, (int64_t)4 * BLOCK, BLOCK};
}

static inline size_t block_reals(const stokes_model* model) {
  return (size_t)model->samples * 4 * BLOCK;
}

/* The rest of the row becomes zeros. */
static inline void read_row(const sonde_field* field, int64_t first, int count, real row[BLOCK]) {
  sonde_field_read(field, first, count, REAL_TYPE, row);
  memset(row + count, 0, (size_t)(BLOCK - count) * sizeof *row);
}

/* Makes the spectra of up to BLOCK pixels from `first` on, and writes them to the cube. `scratch`
 * holds synthesis_scratch_bytes(). */
void synthesize_block(const synthesis_plan* plan, const pixel_keys* keys,
                      real inputs[INPUTS][BLOCK], int64_t first, int count,
                      const sonde_field cube[4], real valid[BLOCK], real* scratch);

/* Evolves one pixel of a block, whose start's values lie BLOCK apart, and makes the fittest model
 * its seed. `scratch` holds 4 lanes for each sample and each point. */
void evolve_pixel(const inversion_plan* plan, uint64_t key, spectra stokes, real* start,
                  real* scratch);

static inline size_t synthesis_scratch_bytes(const stokes_model* model) {
  return block_reals(model) * sizeof(real) + (size_t)model->points * 4 * sizeof(lane);
}

#endif
