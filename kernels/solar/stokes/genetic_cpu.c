#include "solar/stokes/blocks.h"
#include "solar/stokes/genetic.h"

void evolve_pixel(const inversion_plan* plan, uint64_t key, spectra stokes, real* start,
                  real* scratch) {
  const int samples = plan->model.samples;
  const spectra copies = packed_spectra(scratch, 4);
  const observed pixel = {lane_splat(start[(ptrdiff_t)START_SHIFT * BLOCK]), copies,
                          packed_spectra(spectra_at(copies, samples, 0), 4), team_of_one()};
  for (int sample = 0; sample < samples; ++sample)
    for (int s = 0; s < 4; ++s)
      lane_store(spectra_at(copies, sample, s), lane_splat(*spectra_at(stokes, sample, s)));
  lane guess[PARAMETERS];
  for (ptrdiff_t p = 0; p < PARAMETERS; ++p)
    guess[p] = lane_splat(start[p * BLOCK]);
  population all;
  real best[PARAMETERS];
  evolve(plan, &pixel, key, guess, &all, best);
  for (ptrdiff_t p = 0; p < PARAMETERS; ++p)
    start[(START_SEED + p) * BLOCK] = best[p];
}
