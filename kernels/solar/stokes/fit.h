/* Levenberg-Marquardt with further starts, one step at a time.
 *
 * Lanes are at different steps of different pixels, and a driver gives a lane its next pixel as
 * soon as it is done. No lane's arithmetic depends on another's, so neither do the results. */
#ifndef SONDE_STOKES_FIT_H
#define SONDE_STOKES_FIT_H

#include "solar/stokes/cholesky.h"
#include "solar/stokes/guess.h"

typedef struct fit_state {
  lane first[START_VALUES];
  lane trial[PARAMETERS];
  lane promised; /* the fall in misfit that the linear model gave for the trial */
  lane caution;  /* Levenberg's damping, over the misfit */

  /* This start's best point. Its misfit is infinite before the first step. */
  lane at[PARAMETERS];
  normal_equations here;
  lane steps;

  lane best[PARAMETERS], best_error[PARAMETERS], best_misfit;
  lane starts, agreeing; /* starts that have ended, and those that ended at the best misfit */
  lane evaluations;
} fit_state;

LANE_FUNCTION void set_where(lane_mask where, lane* target, lane value) {
  *target = lane_select(where, value, *target);
}

LANE_FUNCTION void begin_start(fit_state* fit, lane_mask where, const lane start[PARAMETERS]) {
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p)
    set_where(where, &fit->trial[p], start[p]);
  set_where(where, &fit->here.misfit, lane_splat(REAL(INFINITY)));
  set_where(where, &fit->steps, lane_splat(REAL(0)));
}

/* Those lanes take up the pixel in fit->first. */
LANE_FUNCTION void begin_pixel(fit_state* fit, lane_mask where) {
  const lane zero = lane_splat(REAL(0));
  begin_start(fit, where, fit->first + START_SEED);
  set_where(where, &fit->best_misfit, lane_splat(REAL(INFINITY)));
  set_where(where, &fit->starts, zero);
  set_where(where, &fit->agreeing, zero);
  set_where(where, &fit->evaluations, zero);
}

LANE_FUNCTION bool is_logarithmic(int parameter) {
  return parameter == WIDTH || parameter == OPACITY;
}

/* The change in each unknown over which the model is still roughly linear. */
LANE_FUNCTION void natural_steps(const inversion_plan* plan, const fit_state* fit,
                                 lane steps[PARAMETERS]) {
  const lane continuum =
      lane_abs(fit->first[SOURCE]) + plan->model.mu * lane_abs(fit->first[GRADIENT]) + REAL(1e-12);
  steps[FIELD] = lane_splat(REAL(700));
  steps[INCLINATION] = lane_splat(REAL(0.7));
  steps[AZIMUTH] = lane_splat(REAL(1.2));
  steps[VELOCITY] = lane_splat(REAL(2));
  steps[WIDTH] = lane_splat(REAL(0.6));
  steps[OPACITY] = lane_splat(REAL(3));
  steps[DAMPING] = lane_splat(REAL(0.6));
  steps[SOURCE] = REAL(0.5) * continuum;
  steps[GRADIENT] = steps[SOURCE] / plan->model.mu;
  steps[FILLING] = lane_splat(REAL(0.5));
}

/* Moves to the trial if it is better, and adapts the damping to how well the gain was foreseen. */
LANE_FUNCTION void judge_trial(fit_state* fit, const normal_equations* trial, int count) {
  const lane_mask first = lane_equal(fit->steps, lane_splat(REAL(0)));
  const lane_mask better = lane_less(trial->misfit, fit->here.misfit);
  const lane gain = fit->here.misfit - trial->misfit;
  lane factor = lane_splat(REAL(2));
  set_where(lane_greater(gain, REAL(0.25) * fit->promised), &factor, lane_splat(REAL(0.7)));
  set_where(lane_greater(gain, REAL(0.9) * fit->promised), &factor, lane_splat(REAL(0.2)));
  fit->caution = lane_select(better, lane_max(fit->caution * factor, lane_splat(REAL(1e-6))),
                             fit->caution * REAL(4) + REAL(0.025));
  set_where(first, &fit->caution, lane_splat(REAL(0.05)));

  const lane_mask move = lane_or(better, first);
  set_where(better, &fit->here.misfit, trial->misfit);
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p)
    set_where(move, &fit->at[p], fit->trial[p]);
  LANE_UNROLL
  for (int row = 0; row < count; ++row) {
    set_where(move, &fit->here.descent[row], trial->descent[row]);
    LANE_UNROLL
    for (int column = 0; column <= row; ++column)
      set_where(move, &fit->here.curvature[triangle_index(row, column)],
                trial->curvature[triangle_index(row, column)]);
  }
  fit->steps += REAL(1);
  fit->evaluations += REAL(1);
}

/* An unknown rests while it is on a bound and the misfit falls beyond it. */
LANE_FUNCTION lane_mask may_move(const inversion_plan* plan, const fit_state* fit, int p) {
  const lane zero = lane_splat(REAL(0));
  const lane_mask always = lane_equal(zero, zero);
  if (plan->held[p])
    return lane_not(always);
  if (p == AZIMUTH && plan->upper[p] - plan->lower[p] >= PI)
    return always;
  const lane_mask falls = lane_less(fit->here.descent[p], zero);
  const lane_mask low = lane_less_equal(fit->at[p], lane_splat(plan->lower[p]));
  const lane_mask high = lane_greater_equal(fit->at[p], lane_splat(plan->upper[p]));
  return lane_not(lane_or(lane_and(low, falls), lane_and(high, lane_not(falls))));
}

/* The damping is in proportion to the misfit, as in Fan and Yuan's method. That bounds a step by
 * 1 / (2 sqrt(caution)) natural steps whatever the noise, also in an unknown that the data do not
 * constrain, and fades as the fit closes in. */
LANE_FUNCTION void propose_trial(const inversion_plan* plan, fit_state* fit, int count) {
  lane natural[PARAMETERS], extra[PARAMETERS], step[PARAMETERS];
  lane_mask is_free[PARAMETERS];
  natural_steps(plan, fit, natural);
  LANE_UNROLL
  for (int p = 0; p < count; ++p) {
    extra[p] = fit->caution * fit->here.misfit * lane_reciprocal(natural[p] * natural[p]);
    is_free[p] = may_move(plan, fit, p);
  }
  factors f;
  factorize(fit->here.curvature, extra, is_free, count, &f);
  fit->promised = solve(&f, fit->here.descent, count, step);
  LANE_UNROLL
  for (int p = 0; p < count; ++p) {
    fit->promised += extra[p] * step[p] * step[p];
    fit->trial[p] = is_logarithmic(p) ? fit->at[p] * lane_exp(step[p]) : fit->at[p] + step[p];
  }
  confine(plan, fit->trial);
}

/* From the covariance, with the bounds' range as the error of what the data do not constrain. */
LANE_FUNCTION void estimate_errors(const inversion_plan* plan, const fit_state* fit, int count,
                                   lane errors[PARAMETERS]) {
  const lane zero = lane_splat(REAL(0));
  lane extra[PARAMETERS];
  lane_mask is_free[PARAMETERS];
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p) {
    const real range = fminf(plan->upper[p] - plan->lower[p], REAL(1e12));
    const lane unit = is_logarithmic(p) ? fit->at[p] : lane_splat(REAL(1));
    extra[p] = plan->held[p] ? zero : unit * unit / (range * range);
    is_free[p] = lane_less(zero, extra[p]);
    errors[p] = zero;
  }
  factors f;
  factorize(fit->here.curvature, extra, is_free, count, &f);
  inverse_diagonal(&f, count, errors);
  LANE_UNROLL
  for (int p = 0; p < count; ++p)
    errors[p] = lane_sqrt(errors[p]) * (is_logarithmic(p) ? fit->at[p] : lane_splat(REAL(1)));
}

LANE_FUNCTION void end_start(const inversion_plan* plan, fit_state* fit, lane_mask ended,
                             int count) {
  const lane misfit = fit->here.misfit;
  const lane margin = REAL(0.02) * lane_min(misfit, fit->best_misfit);
  const lane_mask close = lane_less(lane_abs(misfit - fit->best_misfit), margin);
  const lane_mask better = lane_and(ended, lane_less(misfit, fit->best_misfit));
  set_where(lane_and(better, lane_not(close)), &fit->agreeing, lane_splat(REAL(1)));
  set_where(lane_and(ended, close), &fit->agreeing, fit->agreeing + REAL(1));
  set_where(ended, &fit->starts, fit->starts + REAL(1));
  if (!lane_any(better))
    return;
  lane errors[PARAMETERS];
  estimate_errors(plan, fit, count, errors);
  set_where(better, &fit->best_misfit, misfit);
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p) {
    set_where(better, &fit->best[p], fit->at[p]);
    set_where(better, &fit->best_error[p], errors[p]);
  }
}

/* The largest misfit that the noise explains. */
LANE_FUNCTION lane plausible_misfit(const fit_state* fit, lane freedom) {
  return fit->first[START_VARIANCE] * (freedom + REAL(3.5) * lane_sqrt(REAL(2) * freedom));
}

/* A fit is good if the noise explains its misfit. No real spectrum is that close to the model, so
 * one is also good once enough starts agree on it: the more of the signal it misses, the more are
 * needed. Well-sampled lines hardly ever have a false minimum that misses under a twentieth, unless
 * stray light is fitted too. */
LANE_FUNCTION lane_mask search_is_over(const inversion_plan* plan, const fit_state* fit,
                                       lane freedom) {
  const lane misfit = fit->best_misfit, signal = fit->first[START_SIGNAL];
  lane needed = lane_splat(REAL(5));
  set_where(lane_less(misfit, REAL(0.15) * signal), &needed, lane_splat(REAL(3)));
  if (plan->guess.count >= 20 && plan->held[FILLING])
    set_where(lane_less(misfit, REAL(0.05) * signal), &needed, REAL(1) + fit->first[START_SEEDED]);
  const lane_mask spent = lane_greater_equal(fit->starts, lane_splat((real)plan->starts));
  return lane_or(lane_less(misfit, plausible_misfit(fit, freedom)),
                 lane_or(lane_greater_equal(fit->agreeing, needed), spent));
}

/* One evaluation of the model in every lane. Gives those of `active` that are done. */
LANE_FUNCTION lane_mask advance_fit(const inversion_plan* plan, const observed* pixel,
                                    const uint64_t keys[LANE_COUNT], lane_mask active, bool direct,
                                    fit_state* fit) {
  normal_equations trial;
  linearize(plan, pixel, fit->trial, direct, &trial);
  judge_trial(fit, &trial, unknowns(direct));
  propose_trial(plan, fit, unknowns(direct));

  const lane freedom = fit->first[START_SAMPLES] - (real)plan->free_parameters;
  /* A step of a fifth of a standard deviation, or one that is lost in rounding. */
  const lane negligible =
      REAL(0.05) * fit->here.misfit / freedom + REAL(1e-11) * fit->first[START_SIGNAL];
  const lane_mask going = lane_and(lane_greater(fit->promised, negligible),
                                   lane_less(fit->steps, lane_splat((real)plan->iterations)));
  const lane_mask ended = lane_and(active, lane_not(going));
  if (!lane_any(ended))
    return ended;
  end_start(plan, fit, ended, unknowns(direct));
  const lane_mask over = search_is_over(plan, fit, freedom);
  const lane_mask again = lane_and(ended, lane_not(over));
  if (lane_any(again)) {
    lane start[PARAMETERS];
    random_start(plan, fit->first, keys, fit->starts, start);
    begin_start(fit, again, start);
  }
  return lane_and(ended, over);
}

/* What a pixel that is not fitted holds. */
LANE_FUNCTION real blank_result(int result) {
  return result == RESULT_VALID || result == RESULT_EVALUATIONS ? REAL(0) : REAL(NAN);
}

/* Whether the search has run into its bound, as it does when there is no line where it looks. */
LANE_FUNCTION lane_mask has_run_away(const inversion_plan* plan, const fit_state* fit) {
  const lane strongest_on_the_sun = lane_splat(REAL(7000));
  lane_mask away = lane_greater(fit->best[FIELD], strongest_on_the_sun);
  if (!plan->held[VELOCITY])
    away = lane_or(
        away, lane_or(lane_less_equal(fit->best[VELOCITY], lane_splat(plan->lower[VELOCITY])),
                      lane_greater_equal(fit->best[VELOCITY], lane_splat(plan->upper[VELOCITY]))));
  if (!plan->held[WIDTH])
    away = lane_or(away, lane_greater_equal(fit->best[WIDTH], lane_splat(plan->upper[WIDTH])));
  return away;
}

/* A fit explains nothing if it finds no line in I beyond what a fit to noise would. Nor does it if
 * the misfit is far above the noise and holds much of the signal: 40%, or 5% if the velocity, the
 * field or the width has run into its bound. Real asymmetric profiles leave up to about 20%. */
LANE_FUNCTION lane_mask explains_nothing(const inversion_plan* plan, const fit_state* fit,
                                         lane freedom) {
  const lane misfit = fit->best_misfit, variation = fit->first[START_VARIATION];
  const lane chance_gain = REAL(plan->weighs_intensity ? 40 : -INFINITY) * misfit / freedom;
  const lane_mask at_bound = has_run_away(plan, fit);
  const lane tolerated =
      variation * lane_select(at_bound, lane_splat(REAL(0.05)), lane_splat(REAL(0.4)));
  const lane_mask misses =
      lane_greater(misfit, lane_max(tolerated, REAL(3) * plausible_misfit(fit, freedom)));
  const lane_mask no_line = lane_and(lane_less_equal(variation - misfit, chance_gain),
                                     lane_less_equal(REAL(0.5) * variation, misfit));
  return lane_or(misses, no_line);
}

/* In the caller's units. A misfit above the noise widens the errors in proportion. */
LANE_FUNCTION void fit_results(const inversion_plan* plan, const fit_state* fit,
                               lane results[RESULTS]) {
  const lane freedom = fit->first[START_SAMPLES] - (real)plan->free_parameters;
  const lane scatter = lane_sqrt(lane_max(fit->first[START_VARIANCE], fit->best_misfit / freedom));
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p) {
    const real unit = is_angle(p) ? REAL(180) / PI : REAL(1);
    results[p] = unit * fit->best[p];
    results[RESULT_ERROR + p] =
        lane_min(scatter * fit->best_error[p], lane_splat(plan->upper[p] - plan->lower[p])) * unit;
  }
  lane sine, cosine, azimuth_sine, azimuth_cosine;
  lane_sincos(fit->best[INCLINATION], &sine, &cosine);
  lane_sincos(fit->best[AZIMUTH], &azimuth_sine, &azimuth_cosine);
  results[RESULT_VECTOR] = fit->best[FIELD] * sine * azimuth_cosine;
  results[RESULT_VECTOR + 1] = fit->best[FIELD] * sine * azimuth_sine;
  results[RESULT_VECTOR + 2] = fit->best[FIELD] * cosine;
  results[RESULT_CHI_SQUARED] =
      fit->best_misfit / (fit->first[START_SAMPLES] * fit->first[START_VARIANCE]);
  results[RESULT_VALID] = lane_splat(REAL(1));
  results[RESULT_EVALUATIONS] = fit->evaluations + (real)(plan->generations * POPULATION);
  const lane_mask fitted = lane_is_finite(fit->best_misfit);
  const lane_mask valid = lane_and(fitted, lane_not(explains_nothing(plan, fit, freedom)));
  LANE_UNROLL
  for (int r = 0; r < RESULT_EVALUATIONS; ++r)
    results[r] = lane_select(r == RESULT_CHI_SQUARED ? fitted : valid, results[r],
                             lane_splat(blank_result(r)));
}

#endif
