/* A matrix-free trust-region Newton method with Steihaug's conjugate gradients, as in Aigner,
 * Clason, Rund and Stollberger, "Efficient high-resolution RF pulse design applied to simultaneous
 * multi-slice excitation". */
#ifndef SONDE_PULSE_TRUST_REGION_H
#define SONDE_PULSE_TRUST_REGION_H

#include "core/context.h"

#include <sonde/design.h>

/* Gradients and norms are those of the inner product with these weights. */
typedef struct objective {
  int64_t count;
  const double* weights;
  double resolution; /* the least share of the cost that can be told from rounding */
  void* user;
  sonde_status (*evaluate)(void* user, const double* point, double* cost, double* gradient);
  /* The last point evaluated has become the current one. */
  void (*accept)(void* user);
  /* At the current point. */
  sonde_status (*apply_hessian)(void* user, const double* point, const double* direction,
                                double* action);
} objective;

/* Whatever the status, `point` is the best so far. `log` has room for iterations + 1. */
sonde_status sonde_trust_region(sonde_context* context, const objective* f, int iterations,
                                double tolerance, double* point, sonde_design_iteration* log,
                                int* log_count);

#endif
