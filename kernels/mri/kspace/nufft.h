/* The host's side of the NUFFT: its window, its sorted samples and its corrections. */
#ifndef SONDE_KSPACE_NUFFT_H
#define SONDE_KSPACE_NUFFT_H

#include "mri/kspace/engine.h"
#include "mri/kspace/samples.h"

typedef struct nufft_window_choice {
  double oversampling;
  int width;
  double cutoff; /* the window's transform ends there, in cycles for each fine cell */
} nufft_window_choice;

/* The same points with the axes that engines want: (n, 1, 1), (nx, 1, ny) or (nx, ny, nz). */
sonde_mri_grid sonde_layered_grid(const sonde_mri_grid* grid);
/* Whether the engines' 32-bit cell numbers reach across the fine grid, doubled for Q. */
bool sonde_nufft_can_take(const sonde_mri_grid* grid);

/* The cheapest window that reaches the tolerance, and about how long one core takes with it. */
nufft_window_choice sonde_nufft_choose_window(const sonde_mri_grid* grid, int64_t samples,
                                              double tolerance);
double sonde_nufft_seconds(const sonde_mri_grid* grid, int64_t samples, nufft_window_choice window);

/* For a layered grid, of which only the size and the steps count. Release after a failure too. */
sonde_status sonde_nufft_open(sonde_context* context, const kspace_engine* engine,
                              const kspace_samples* samples, const sonde_mri_grid* grid,
                              nufft_window_choice window, nufft* plan);
void sonde_nufft_release(nufft* plan);

/* The image of the samples' weights times `factor`, on a grid that has the plan's size and steps.
 */
sonde_status sonde_nufft_run(sonde_context* context, const nufft* plan,
                             const kspace_samples* samples, const sonde_mri_grid* grid,
                             double factor, planar image);

/* Runs `work` on the engine that suits a job of `core_seconds`. It may fall back to the CPU's. */
typedef sonde_status engine_work(sonde_context* context, const kspace_engine* engine, void* job);
sonde_status sonde_run_on_engine(sonde_context* context, double core_seconds, engine_work* work,
                                 void* job);

#endif
