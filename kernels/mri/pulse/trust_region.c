#include "mri/pulse/trust_region.h"

#include <math.h>
#include <string.h>

enum {
  GRADIENT,
  STEP,
  RESIDUAL,
  DIRECTION,
  ACTION,
  TRIAL,
  TRIAL_GRADIENT,
  VECTORS
};

static double inner(const objective* f, const double* a, const double* b) {
  double sum = 0.0;
  for (int64_t i = 0; i < f->count; ++i)
    sum += f->weights[i] * a[i] * b[i];
  return sum;
}

/* How far along the direction the step reaches the radius. */
static double to_boundary(const objective* f, const double* step, const double* direction,
                          double radius) {
  const double a = inner(f, direction, direction), b = inner(f, step, direction);
  return (sqrt(b * b + a * fmax(radius * radius - inner(f, step, step), 0.0)) - b) / a;
}

/* Minimises the quadratic model within the radius. Throughout, residual = -gradient - H step. */
static sonde_status find_step(const objective* f, const double* point, double* const v[VECTORS],
                              sonde_design_iteration* now) {
  const int most_steps = 50;
  for (int64_t i = 0; i < f->count; ++i) {
    v[STEP][i] = 0.0;
    v[DIRECTION][i] = v[RESIDUAL][i] = -v[GRADIENT][i];
  }
  double square = now->gradient_norm * now->gradient_norm;
  const double small_square = 1e-6 * pow(now->gradient_norm, 1.3);
  for (now->cg_steps = 1;; ++now->cg_steps) {
    SONDE_TRY(f->apply_hessian(f->user, point, v[DIRECTION], v[ACTION]));
    /* An absolute bound on the curvature would take a short direction for a flat one. */
    const double curvature = inner(f, v[DIRECTION], v[ACTION]);
    const double room = to_boundary(f, v[STEP], v[DIRECTION], now->radius);
    const bool inside = curvature > 0.0 && square / curvature < room;
    const double length = inside ? square / curvature : room;
    for (int64_t i = 0; i < f->count; ++i) {
      v[STEP][i] += length * v[DIRECTION][i];
      v[RESIDUAL][i] -= length * v[ACTION][i];
    }
    const double next_square = inner(f, v[RESIDUAL], v[RESIDUAL]);
    now->cg_flag = !inside ? (curvature > 0.0 ? SONDE_CG_BOUNDARY : SONDE_CG_NEGATIVE_CURVATURE)
                   : next_square < small_square ? SONDE_CG_CONVERGED
                                                : SONDE_CG_MOST_STEPS;
    if (now->cg_flag != SONDE_CG_MOST_STEPS || now->cg_steps == most_steps)
      return SONDE_OK;
    for (int64_t i = 0; i < f->count; ++i)
      v[DIRECTION][i] = v[RESIDUAL][i] + next_square / square * v[DIRECTION][i];
    square = next_square;
  }
}

static sonde_status newton_step(const objective* f, double* point, double* const v[VECTORS],
                                sonde_design_iteration* now, bool* stalled) {
  const double largest_radius = 2.0, least_gain = 1e-5;
  SONDE_TRY(find_step(f, point, v, now));
  const double predicted = 0.5 * (inner(f, v[STEP], v[RESIDUAL]) - inner(f, v[STEP], v[GRADIENT]));
  for (int64_t i = 0; i < f->count; ++i)
    v[TRIAL][i] = point[i] + v[STEP][i];
  double cost;
  SONDE_TRY(f->evaluate(f->user, v[TRIAL], &cost, v[TRIAL_GRADIENT]));
  const double decrease = now->cost - cost;
  now->ratio = predicted > 0.0 && isfinite(decrease) ? decrease / predicted : 0.0;
  *stalled = !(predicted > f->resolution * now->cost) ||
             (now->cg_flag <= SONDE_CG_MOST_STEPS && predicted < least_gain * now->cost);
  if (fabs(now->ratio - 1.0) <= 0.3)
    now->radius = fmin(2.0 * now->radius, largest_radius);
  else if (now->ratio < 0.25)
    now->radius *= 0.5;
  if (now->ratio > 0.03) {
    memcpy(point, v[TRIAL], (size_t)f->count * sizeof *point);
    memcpy(v[GRADIENT], v[TRIAL_GRADIENT], (size_t)f->count * sizeof *point);
    f->accept(f->user);
    now->cost = cost;
    now->gradient_norm = sqrt(inner(f, v[GRADIENT], v[GRADIENT]));
    return SONDE_OK;
  }
  /* Any radius beyond this step would give it again. */
  now->radius = fmin(now->radius, 0.5 * sqrt(inner(f, v[STEP], v[STEP])));
  return SONDE_OK;
}

static sonde_status iterate(sonde_context* context, const objective* f, int iterations,
                            double tolerance, double* point, double* const v[VECTORS],
                            sonde_design_iteration* log, int* log_count) {
  sonde_design_iteration now = {.radius = 1.0};
  SONDE_TRY(f->evaluate(f->user, point, &now.cost, v[GRADIENT]));
  f->accept(f->user);
  now.gradient_norm = sqrt(inner(f, v[GRADIENT], v[GRADIENT]));
  if (!isfinite(now.cost + now.gradient_norm))
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "The cost of the first guess is not finite. Check the waveform's units, Alpha "
        "and ControlScale.");
  log[(*log_count)++] = now;
  bool stalled = false;
  for (int done = 0;
       done < iterations && !stalled && now.gradient_norm > tolerance * log[0].gradient_norm;
       ++done) {
    const double shown = fmax(done / (done + 4.0), (double)done / iterations);
    sonde_progress_span(context, shown, shown);
    SONDE_TRY(newton_step(f, point, v, &now, &stalled));
    log[(*log_count)++] = now;
  }
  return SONDE_OK;
}

sonde_status sonde_trust_region(sonde_context* context, const objective* f, int iterations,
                                double tolerance, double* point, sonde_design_iteration* log,
                                int* log_count) {
  *log_count = 0;
  double* memory = sonde_allocate(context, VECTORS * f->count, sizeof *memory);
  if (!memory)
    return SONDE_ERROR_MEMORY;
  double* v[VECTORS];
  for (int i = 0; i < VECTORS; ++i)
    v[i] = memory + i * f->count;
  const sonde_status status = iterate(context, f, iterations, tolerance, point, v, log, log_count);
  sonde_free(memory);
  return status;
}
