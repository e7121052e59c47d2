/* What a reconstruction keeps: all that depends only on the trajectory and the grid's shape. */
#ifndef SONDE_KSPACE_PLAN_H
#define SONDE_KSPACE_PLAN_H

#include "mri/kspace/nufft.h"

struct sonde_mri_plan {
  const kspace_engine* engine; /* NULL while the plan is empty */
  uint64_t gpu_era;
  bool gpu_failed;     /* and so the plan is the CPU's */
  sonde_mri_grid grid; /* layered */
  kspace_samples samples;
  nufft adjoint;
  convolution normal; /* A^H A for a uniform coil; has no state until it is asked for */
  float* density;     /* each sample's share of k-space, 1 on a Cartesian grid; likewise NULL */
};

void sonde_mri_plan_clear(sonde_mri_plan* plan);
bool sonde_mri_plan_fits(const sonde_mri_plan* plan, const kspace_samples* samples,
                         const sonde_mri_grid* grid);

/* Makes the plan hold what `method` needs. `reused` says whether it already did. After a failure
 * the plan is empty. The work fills `share` of the progress bar. */
sonde_status sonde_mri_plan_fill(sonde_context* context, const kspace_engine* engine,
                                 const kspace_samples* samples, const sonde_mri_grid* grid,
                                 sonde_mri_method method, double share, sonde_mri_plan* plan,
                                 bool* reused);

#endif
