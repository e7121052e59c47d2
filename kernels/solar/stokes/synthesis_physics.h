/* A whole spectrum, as the instrument records it. */
#ifndef SONDE_STOKES_SYNTHESIS_PHYSICS_H
#define SONDE_STOKES_SYNTHESIS_PHYSICS_H

#include "solar/stokes/spectra.h"
#include "solar/stokes/stokes_physics.h"

/* The spectral profile, on `count` values from `first` on. */
LANE_FUNCTION void blur(const stokes_model* model, spectra fine, int sample, int first, int count,
                        lane* values) {
  const float* response = model->response + (int64_t)sample * model->taps;
  const int first_tap = model->first_tap[sample];
  LANE_UNROLL
  for (int k = 0; k < count; ++k)
    values[k] = lane_splat(REAL(0));
  for (int tap = 0; tap < model->taps; ++tap) {
    LANE_UNROLL
    for (int k = 0; k < count; ++k)
      values[k] += response[tap] * lane_load(spectra_at(fine, first_tap + tap, first + k));
  }
}

LANE_FUNCTION void add_stray_light(const stokes_model* model, int sample, lane filling, real scale,
                                   lane stokes[4]) {
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    stokes[s] *= filling;
  stokes[0] += (REAL(1) - filling) * (scale * model->stray_light[sample]);
}

/* The Box-Muller transform. A fit's random numbers start far above these indices. */
LANE_FUNCTION void add_noise(const float noise[4], const uint64_t keys[LANE_COUNT], int sample,
                             lane stokes[4]) {
  LANE_UNROLL
  for (int s = 0; s < 4; s += 2) {
    lane size, phase, sine, cosine;
    draw_pair(keys, 4 * (uint64_t)sample + (uint64_t)s, &size, &phase);
    size = lane_sqrt(REAL(-2) * lane_log(size));
    lane_sincos(REAL(2) * PI * phase, &sine, &cosine);
    stokes[s] += noise[s] * size * cosine;
    stokes[s + 1] += noise[s + 1] * size * sine;
  }
}

LANE_FUNCTION lane_mask is_physical(const lane parameters[PARAMETERS], lane shift) {
  const lane zero = lane_splat(REAL(0));
  lane_mask good = lane_and(lane_is_finite(shift), lane_greater(parameters[WIDTH], zero));
  good = lane_and(good, lane_greater_equal(parameters[OPACITY], zero));
  good = lane_and(good, lane_greater_equal(parameters[DAMPING], zero));
  good = lane_and(good, lane_greater_equal(parameters[FILLING], zero));
  good = lane_and(good, lane_greater_equal(lane_splat(REAL(1.000001)), parameters[FILLING]));
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p)
    good = lane_and(good, lane_is_finite(parameters[p]));
  return good;
}

/* `inputs` has its angles in degrees. `fine` has room for 4 values at each point, if there is a
 * spectral profile. Gives 1 for a valid pixel, else 0. */
LANE_FUNCTION lane synthesize_pixel(const synthesis_plan* plan, const lane inputs[INPUTS],
                                    const uint64_t keys[LANE_COUNT], spectra fine, spectra out) {
  const stokes_model* model = &plan->model;
  lane parameters[PARAMETERS], stokes[4];
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p)
    parameters[p] = is_angle(p) ? inputs[p] * RADIANS_PER_DEGREE : inputs[p];
  lane_mask valid = is_physical(parameters, inputs[INPUT_SHIFT]);
  const lane scale = lane_select(valid, lane_splat(plan->scale), lane_splat(REAL(NAN)));
  milne_eddington gas;
  atmosphere_prepare(model, parameters, inputs[INPUT_SHIFT], &gas);

  const spectra radiated = model->taps == 1 ? out : fine;
  for (int point = 0; point < model->points; ++point) {
    stokes_at(model, &gas, point, stokes);
    valid = lane_and(valid, lane_is_finite(stokes[0]));
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      lane_store(spectra_at(radiated, point, s), scale * stokes[s]);
  }
  for (int sample = 0; sample < model->samples && (plan->noisy || !model->direct); ++sample) {
    blur(model, radiated, sample, 0, 4, stokes);
    add_stray_light(model, sample, parameters[FILLING], plan->scale, stokes);
    if (plan->noisy)
      add_noise(plan->noise, keys, sample, stokes);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      lane_store(spectra_at(out, sample, s), stokes[s]);
  }
  return lane_select(valid, lane_splat(REAL(1)), lane_splat(REAL(0)));
}

#endif
