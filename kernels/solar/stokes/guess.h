/* Where a fit starts: a guess from the moments of the spectrum, and random ones around it. */
#ifndef SONDE_STOKES_GUESS_H
#define SONDE_STOKES_GUESS_H

#include "solar/stokes/residuals.h"

/* What is known of a pixel before its fit: the spectrum's own guess, then these. */
enum {
  START_SEED = PARAMETERS, /* the first start: the caller's guess where there is one */
  START_SAMPLES = START_SEED + PARAMETERS, /* that carry weight; 0 if the pixel is not fitted */
  START_SIGNAL,                            /* the misfit of a spectrum without lines */
  START_VARIATION,                         /* the same, at the level of I that fits best */
  START_VARIANCE,                          /* of the pixel's noise, over that in the weights */
  START_SEEDED,                            /* 1 if the caller guessed a free parameter */
  START_SHIFT,
  START_VALUES
};

/* Uses the field's symmetries where the bounds allow, and clamps otherwise. */
LANE_FUNCTION void confine(const inversion_plan* plan, lane parameters[PARAMETERS]) {
  const lane zero = lane_splat(REAL(0));
  lane tilt = lane_abs(parameters[INCLINATION] -
                       REAL(2) * PI * lane_round(parameters[INCLINATION] * (REAL(0.5) / PI)));
  const bool any_tilt = plan->lower[INCLINATION] <= REAL(0) && plan->upper[INCLINATION] >= PI;
  if (any_tilt && !plan->held[INCLINATION] && plan->lower[FIELD] <= REAL(0)) {
    tilt = lane_select(lane_less(parameters[FIELD], zero), PI - tilt, tilt);
    parameters[FIELD] = lane_abs(parameters[FIELD]);
  }
  parameters[INCLINATION] = tilt;
  const real middle = REAL(0.5) * (plan->lower[AZIMUTH] + plan->upper[AZIMUTH]);
  parameters[AZIMUTH] -= PI * lane_round((parameters[AZIMUTH] - middle) * (REAL(1) / PI));
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p)
    parameters[p] =
        lane_clamp(parameters[p], lane_splat(plan->lower[p]), lane_splat(plan->upper[p]));
}

LANE_FUNCTION lane brightest_intensity(const inversion_plan* plan, spectra stokes) {
  lane brightest = lane_splat(REAL(0));
  for (int sample = 0; sample < plan->model.samples; ++sample) {
    lane weight;
    const lane value = weigh(plan, sample, 0, lane_load(spectra_at(stokes, sample, 0)), &weight);
    if (plan->weights[4 * (int64_t)sample] > REAL(0) || !plan->weighs_intensity)
      brightest = lane_max(brightest, value);
  }
  return brightest;
}

LANE_FUNCTION void measure_signal(const inversion_plan* plan, spectra stokes, lane continuum,
                                  lane start[START_VALUES]) {
  const lane zero = lane_splat(REAL(0)), one = lane_splat(REAL(1));
  lane samples = zero, signal = zero;
  lane intensity = zero, intensities = zero, weights = zero, deficit = zero;
  for (int sample = 0; sample < plan->model.samples; ++sample) {
    LANE_UNROLL
    for (int s = 0; s < 4; ++s) {
      lane weight;
      const lane value = weigh(plan, sample, s, lane_load(spectra_at(stokes, sample, s)), &weight);
      const lane residual = weight * (s == 0 ? value - continuum : value);
      samples += lane_select(lane_greater(weight, zero), one, zero);
      signal += residual * residual;
      if (s == 0) {
        intensity += value;
        intensities += lane_select(lane_greater(value, zero), one, zero);
        weights += weight * weight;
        deficit += weight * residual;
      }
    }
  }
  start[START_SAMPLES] = samples;
  start[START_SIGNAL] = signal;
  start[START_VARIATION] =
      signal - lane_select(lane_greater(weights, zero), deficit * (deficit / weights), zero);
  start[START_VARIANCE] =
      plan->photon_noise ? lane_max(intensity / lane_max(intensities, one), lane_splat(REAL(1e-6)))
                         : one;
}

/* The line's depth, then Q, U and V; zeros where a sample is missing. */
LANE_FUNCTION void read_line(const inversion_plan* plan, spectra stokes, int sample, lane continuum,
                             lane values[4]) {
  const lane per_continuum = REAL(1) / continuum;
  LANE_UNROLL
  for (int s = 0; s < 4; ++s) {
    lane value = plan->scale * lane_load(spectra_at(stokes, sample, s));
    if (s == 0)
      value = lane_max(continuum - value, lane_splat(REAL(0)));
    values[s] = lane_select(lane_is_finite(value), value * per_continuum, lane_splat(REAL(0)));
  }
}

/* The centres of gravity of I + V and I - V give the velocity and the field along the line of
 * sight. The linear polarisation against the line's depth gives the field across it, and the
 * sigma lobes against the core its azimuth. The factors minimise the steps that fits take over
 * random atmospheres and a real sunspot; the result does not depend on them. */
LANE_FUNCTION void guess_from_moments(const inversion_plan* plan, spectra stokes, lane continuum,
                                      lane shift, lane guess[PARAMETERS]) {
  const guess_plan* line = &plan->guess;
  const lane zero = lane_splat(REAL(0)), tiny = lane_splat(REAL(1e-20));
  lane area = tiny, core = tiny, core_moment = zero, circular = zero, linear = tiny, deepest = zero;
  lane values[4];
  for (int i = 0; i < line->count; ++i) {
    const guess_sample at = line->samples[i];
    read_line(plan, stokes, at.index, continuum, values);
    deepest = lane_max(deepest, values[0]);
    area += at.span * values[0];
    core += at.span * values[0] * values[0];
    core_moment += at.span * at.offset * values[0] * values[0];
    linear += at.span * (values[1] * values[1] + values[2] * values[2]);
  }
  const lane centre = core_moment / core;
  lane spread = tiny, polarised = tiny, polarised_spread = tiny, q = zero, u = zero;
  for (int i = 0; i < line->count; ++i) {
    const guess_sample at = line->samples[i];
    read_line(plan, stokes, at.index, continuum, values);
    const lane x = at.offset - centre;
    circular -= at.span * x * values[3];
    spread += at.span * x * x * values[0] * values[0];
    const lane power = values[1] * values[1] + values[2] * values[2] + values[3] * values[3];
    polarised += at.span * power;
    polarised_spread += at.span * x * x * power;
  }
  for (int i = 0; i < line->count; ++i) {
    const guess_sample at = line->samples[i];
    read_line(plan, stokes, at.index, continuum, values);
    const lane x = at.offset - centre;
    const lane lobe =
        at.span * values[0] * lane_min(x * x * core / spread - REAL(0.3), lane_splat(REAL(1)));
    q += lobe * values[1];
    u += lobe * values[2];
  }
  const real per_gauss = fabsf(line->splitting) > REAL(1e-9) ? REAL(1) / line->splitting : REAL(0);
  const lane half_width = lane_sqrt(spread / core);
  const lane along = per_gauss * circular / area;
  const lane across =
      REAL(1.8) * fabsf(per_gauss) * half_width * lane_sqrt(lane_sqrt(linear / core));
  /* A strong field is no stronger than its lobes are apart. */
  const lane split = fabsf(per_gauss) * lane_sqrt(polarised_spread / polarised);
  guess[FIELD] = lane_min(lane_sqrt(along * along + across * across), split) + REAL(1);
  guess[INCLINATION] =
      lane_clamp(lane_atan2(across, along), lane_splat(REAL(0.1)), lane_splat(PI - REAL(0.1)));
  guess[AZIMUTH] = REAL(0.5) * lane_atan2(u, q);
  guess[VELOCITY] = (centre - shift) / line->doppler - plan->model.velocity_zero;
  guess[WIDTH] = lane_splat(REAL(1.7) * line->doppler);
  guess[OPACITY] = lane_splat(REAL(8) / line->strength);
  guess[DAMPING] = lane_splat(REAL(0.3));
  /* Splitting makes a line shallower. */
  const lane depth =
      lane_min(REAL(1.1) * deepest + lane_min(guess[FIELD] * REAL(2e-4), lane_splat(REAL(0.5))),
               lane_splat(REAL(0.85)));
  guess[SOURCE] = continuum * (REAL(1) - depth);
  guess[GRADIENT] = continuum * depth / plan->model.mu;
  guess[FILLING] = lane_splat(REAL(0.8));
}

/* `inputs` holds the caller's guess, with angles in degrees and NaN where there is none. */
LANE_FUNCTION void first_start(const inversion_plan* plan, spectra stokes,
                               const lane inputs[INPUTS], lane start[START_VALUES]) {
  const lane zero = lane_splat(REAL(0));
  const lane continuum = brightest_intensity(plan, stokes);
  measure_signal(plan, stokes, continuum, start);
  start[START_SEEDED] = zero;
  start[START_SHIFT] = inputs[INPUT_SHIFT];
  guess_from_moments(plan, stokes, continuum, inputs[INPUT_SHIFT], start);
  lane_mask usable = lane_greater(continuum, lane_max(lane_splat(plan->minimum_intensity), zero));
  usable = lane_and(usable, lane_greater(lane_abs(inputs[INPUT_MASK]), zero));
  usable = lane_and(usable, lane_is_finite(inputs[INPUT_SHIFT]));
  usable =
      lane_and(usable, lane_greater(start[START_SAMPLES], lane_splat((real)plan->free_parameters)));
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p) {
    const lane_mask given = lane_is_finite(inputs[p]);
    const lane value = is_angle(p) ? inputs[p] * RADIANS_PER_DEGREE : inputs[p];
    start[START_SEED + p] = lane_select(given, value, start[p]);
    if (!plan->held[p]) {
      start[START_SEEDED] = lane_select(given, lane_splat(REAL(1)), start[START_SEEDED]);
    } else if (plan->lower[p] < plan->upper[p]) {
      start[p] = value;
      usable = lane_and(usable, given);
    }
  }
  confine(plan, start);
  confine(plan, start + START_SEED);
  start[START_SAMPLES] = lane_select(usable, start[START_SAMPLES], zero);
}

/* Start number `count` of each lane. */
LANE_FUNCTION void random_start(const inversion_plan* plan, const lane first[PARAMETERS],
                                const uint64_t keys[LANE_COUNT], lane count,
                                lane start[PARAMETERS]) {
  real counts[LANE_COUNT];
  uint64_t streams[LANE_COUNT];
  lane_store(counts, count);
  for (int l = 0; l < LANE_COUNT; ++l)
    streams[l] = sonde_random_bits(keys[l], (UINT64_C(1) << 32) + (uint64_t)counts[l]);
  lane draw[PARAMETERS];
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; p += 2)
    draw_pair(streams, (uint64_t)p, &draw[p], &draw[p + 1]);
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p)
    draw[p] = REAL(2) * draw[p] - REAL(1);

  /* Later starts stray further. */
  const lane reach = lane_min(REAL(0.5) + REAL(0.1) * count, lane_splat(REAL(1.5)));
  const lane continuum = first[SOURCE] + plan->model.mu * first[GRADIENT];
  start[FIELD] = first[FIELD] * lane_exp(REAL(0.7) * reach * draw[FIELD]) + REAL(100) * reach;
  start[INCLINATION] = first[INCLINATION] + REAL(0.6) * reach * draw[INCLINATION];
  /* Steps of the golden section cover the half circle evenly. */
  start[AZIMUTH] = first[AZIMUTH] + REAL(0.381966) * PI * count + REAL(0.2) * draw[AZIMUTH];
  start[VELOCITY] = first[VELOCITY] + REAL(1.5) * reach * reach * draw[VELOCITY];
  start[WIDTH] = first[WIDTH] * lane_exp(REAL(0.5) * reach * draw[WIDTH]);
  start[OPACITY] = first[OPACITY] * lane_exp(REAL(1.5) * reach * draw[OPACITY]);
  start[DAMPING] = REAL(0.3) + REAL(0.25) * draw[DAMPING];
  start[SOURCE] = continuum * (REAL(0.3) + REAL(0.2) * draw[SOURCE]);
  start[GRADIENT] = (continuum - start[SOURCE]) / plan->model.mu;
  start[FILLING] = REAL(0.55) + REAL(0.45) * draw[FILLING];
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p)
    if (plan->held[p])
      start[p] = first[p];
  confine(plan, start);
}

#endif
