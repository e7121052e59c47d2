#include "core/field.h"
#include "mri/pulse/rules.h"

#include <sonde/design.h>

#include <math.h>
#include <stdlib.h>

sonde_slice_target_params sonde_slice_target_defaults(void) {
  return (sonde_slice_target_params){.points = 5001,
                                     .length = 1000.0,
                                     .slices = 1,
                                     .thickness = 5.0,
                                     .separation = 25.0,
                                     .flip_angle = 90.0,
                                     .edge_sigma = 1.0 / 6.0};
}

static sonde_status check(sonde_context* context, const sonde_slice_target_params* p) {
  const double spacing = p->length / (double)(p->points - 1);
  const double reach = fabs(p->position) + 0.5 * ((p->slices - 1) * p->separation + p->thickness);
  const parameter_rule rules[] = {
      {within((double)p->points, 2, 1e6), "Points", (double)p->points, "Use 2 to a million"},
      {within(p->length, 1e-6, 1e9), "Length", p->length, "Give it a positive length in mm"},
      {within(p->slices, 1, 1000), "Slices", p->slices, "Use 1 to 1000"},
      {within(p->thickness, 1.001 * spacing, 1e9), "SliceThickness", p->thickness,
       "Make it more than the spacing of the points, in mm"},
      {p->slices == 1 || within(p->separation, p->thickness, 1e9), "SliceSeparation", p->separation,
       "Give the distance between centres in mm, at least SliceThickness"},
      {isfinite(p->position), "SlicePosition", p->position, "Give it in mm"},
      {reach <= 0.5 * p->length, "Length", p->length,
       "Raise it, so that all slices lie on the line"},
      {within(p->flip_angle, -360, 360), "FlipAngle", p->flip_angle, "Give it in degrees"},
      {within(p->edge_sigma, 0, fmin(p->thickness, 1000 * spacing)), "EdgeSigma", p->edge_sigma,
       "Give it in mm, from 0 to SliceThickness and at most 1000 points"},
      {within(p->transition_width, 0, p->thickness), "TransitionWidth", p->transition_width,
       "Give it in mm, from 0 to SliceThickness"}};
  return sonde_check_rules(context, rules, sizeof rules / sizeof *rules);
}

/* Where an edge falls on a point, rounding decides. Computed in m and in this order, the boxes are
 * those of the published reference cases. */
static void find_boxes(const sonde_slice_target_params* p, double* signs, double* weights) {
  const double length = p->length / 1000.0, half = p->thickness / 2000.0;
  for (int64_t i = 0; i < p->points; ++i) {
    const double z = -0.5 * length + (double)i * length / (double)(p->points - 1);
    const double middle = 0.5 * (p->slices - 1);
    const double nearest =
        p->slices > 1 ? (1000.0 * z - p->position) / p->separation + middle : 0.0;
    const int slice = (int)lround(fmin(fmax(nearest, 0.0), p->slices - 1));
    const double distance = fabs(z - (p->position + (slice - middle) * p->separation) / 1000.0);
    signs[i] = distance < half ? (p->caipirinha && slice % 2 ? -1.0 : 1.0) : 0.0;
    weights[i] = fabs(distance - half) >= p->transition_width / 2000.0;
  }
}

sonde_status sonde_slice_target(sonde_context* context, const sonde_slice_target_params* p,
                                const sonde_target* target) {
  SONDE_BEGIN(context);
  if (!p || !target)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "An argument is NULL. Pass the parameters and the target.");
  SONDE_TRY(check(context, p));
  const int64_t n = p->points, size[3] = {n, 1, 1};
  SONDE_TRY(sonde_check_outputs(context, "Target", target->magnetization, 3, size));
  SONDE_TRY(sonde_check_outputs(context, "Weight", &target->weight, 1, size));
  const double sigma = p->edge_sigma * (double)(n - 1) / p->length;
  const int64_t reach = (int64_t)ceil(9.0 * sigma);
  double* signs = sonde_allocate(context, 2 * n + reach + 1, sizeof *signs);
  if (!signs)
    return SONDE_ERROR_MEMORY;
  double *weights = signs + n, *taps = weights + n, total = taps[0] = 1.0;
  for (int64_t k = 1; k <= reach; ++k)
    total += 2.0 * (taps[k] = exp(-0.5 * (double)(k * k) / (sigma * sigma)));
  find_boxes(p, signs, weights);
  sonde_field_write(&target->weight, 0, n, SONDE_FLOAT64, weights);

  const double flip = p->flip_angle * SONDE_RADIANS_PER_DEGREE;
  const int across = p->caipirinha && p->slices % 2 == 0 ? 0 : 1;
  sonde_status status = SONDE_OK;
  for (int64_t i = 0; i < n && status == SONDE_OK; ++i) {
    if (i % 1024 == 1023)
      status = sonde_progress(context, (double)i / (double)n);
    double m[3] = {0.0, 0.0, 1.0};
    for (int64_t j = sonde_max(i - reach, 0); j <= sonde_min(i + reach, n - 1); ++j) {
      const double share = signs[j] * taps[llabs(j - i)] / total;
      m[across] += share * sin(flip);
      m[2] -= fabs(share) * (1.0 - cos(flip));
    }
    for (int axis = 0; axis < 3; ++axis)
      sonde_field_write(&target->magnetization[axis], i, 1, SONDE_FLOAT64, &m[axis]);
  }
  sonde_free(signs);
  return status;
}
