/* What the front end hands to a driver of the direct sum. */
#ifndef SONDE_KSPACE_DIRECT_JOB_H
#define SONDE_KSPACE_DIRECT_JOB_H

#include "core/dispatch.h"

#include <sonde/kspace.h>

typedef struct direct_job {
  int64_t samples;
  double* const* k;      /* three lists */
  const double* weights; /* real and imaginary part for each sample */
  bool is_real;          /* the imaginary parts are 0 */
  const sonde_mriq_points* points;
  const sonde_field* sum; /* two */
} direct_job;

typedef sonde_status direct_driver(sonde_context* context, const direct_job* job);
SONDE_DECLARE_VARIANTS(direct_driver, sonde_direct_sum_f32);
SONDE_DECLARE_VARIANTS(direct_driver, sonde_direct_sum_f64);

#endif
