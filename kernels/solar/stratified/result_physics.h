/* What a pixel's fit gives: its atmosphere in the caller's units, the errors, and the depths that
 * the data constrain. */
#ifndef SONDE_STRATIFIED_RESULT_PHYSICS_H
#define SONDE_STRATIFIED_RESULT_PHYSICS_H

#include "solar/stratified/error_physics.h"

typedef struct pixel_results {
  pixel_values volumes; /* [volume][plane], from the top */
  pixel_values maps;
  spectra fitted;
} pixel_results;

LANE_FUNCTION real* result_at(const pixel_results* out, int volume, int level) {
  return value_at(out->volumes, volume * DEPTHS + (DEPTHS - 1 - level));
}

/* As for the Milne-Eddington fit: the misfit is far above the noise and holds 40% of the signal, or
 * the fit finds no line beyond what a fit to noise would. */
LANE_FUNCTION bool explains_spectrum(const pixel_start* start, real misfit) {
  const real noise = start->variance * start->samples;
  const bool misses = misfit > REAL(0.4) * start->variation && misfit > REAL(4) * noise;
  const bool no_line = misfit >= REAL(0.5) * start->variation &&
                       start->variation - misfit <= REAL(40) * misfit / start->samples;
  return misfit < REAL(INFINITY) && !misses && !no_line;
}

/* dz = -d tau / (the extinction at 500 nm), from 0 at the surface. */
LANE_FUNCTION void store_heights(const column_plan* plan, const workspace* space,
                                 const pixel_results* out) {
  real* scales = level_values(space, LEVEL_CORRECTION); /* km for each unit of ln tau */
  SHARE_LANES(level, DEPTHS) {
    const gas_place place = gas_place_of(space, level);
    lane_store(scales + level, REAL(1e-5) * lane_exp(lane_load(plan->log_depths + level) -
                                                     look_up(plan, GAS_EXTINCTION, &place).log));
  }
  CREW_WAIT();
  SHARE_EACH(side, 2) {
    real height = 0;
    if (side == 0)
      *result_at(out, VOLUME_HEIGHT, SURFACE_LEVEL) = 0;
    const int way = 2 * side - 1;
    for (int level = SURFACE_LEVEL + way; level >= 0 && level < DEPTHS; level += way) {
      height += (plan->log_depths[level - way] - plan->log_depths[level]) * REAL(0.5) *
                (scales[level - way] + scales[level]);
      *result_at(out, VOLUME_HEIGHT, level) = height;
    }
  }
}

/* The half turns to take from the azimuth. They bring it, where the lines form, between 0 and 180
 * degrees or next to the caller's guess. It stays continuous with depth. */
LANE_FUNCTION real azimuth_offset(const workspace* space, real guess) {
  const real middle = fabsf(guess) < REAL(1e6) ? guess * RADIANS_PER_DEGREE : REAL(0.5) * PI;
  return PI * rintf((level_values(space, OF_AZIMUTH)[2 * SURFACE_LEVEL] - middle) / PI);
}

/* The fit lets the strength fall below 0, and the inclination pass the poles. */
LANE_FUNCTION void store_atmosphere(const workspace* space, int level, real guess,
                                    const pixel_results* out) {
  const real *field = level_values(space, OF_FIELD), *tilt = level_values(space, OF_INCLINATION);
  const real azimuth = level_values(space, OF_AZIMUTH)[level] - azimuth_offset(space, guess);
  const real side = copysignf(1, field[2 * SURFACE_LEVEL] * sinf(tilt[2 * SURFACE_LEVEL]));
  const real along = field[level] * cosf(tilt[level]),
             across = side * field[level] * sinf(tilt[level]);
  *result_at(out, OF_TEMPERATURE, level) = level_values(space, OF_TEMPERATURE)[level];
  *result_at(out, OF_FIELD, level) = fabsf(field[level]);
  *result_at(out, OF_INCLINATION, level) = atan2f(fabsf(across), along) / RADIANS_PER_DEGREE;
  *result_at(out, OF_AZIMUTH, level) = azimuth / RADIANS_PER_DEGREE;
  *result_at(out, OF_VELOCITY, level) = level_values(space, OF_VELOCITY)[level];
  *result_at(out, OF_TURBULENCE, level) = level_values(space, OF_TURBULENCE)[level];
  *result_at(out, VOLUME_VECTOR, level) = across * cosf(azimuth);
  *result_at(out, VOLUME_VECTOR + 1, level) = across * sinf(azimuth);
  *result_at(out, VOLUME_VECTOR + 2, level) = along;
  *result_at(out, VOLUME_PRESSURE, level) = expf(level_values(space, LEVEL_LOG_PRESSURE)[level]);
}

/* The factor is inverted. */
LANE_FUNCTION void store_errors(const column_fit_plan* plan, const workspace* space, int level,
                                const descent* fit, pixel_doubt doubt, const pixel_results* out) {
  real errors[QUANTITIES];
  LANE_UNROLL
  for (int q = 0; q < QUANTITIES; ++q) {
    errors[q] = sqrtf(variance_at(plan, space, q, level, fit, doubt));
    /* A field that may be none has no direction, however well the noise seems to give one. */
    if (is_tilt(q))
      errors[q] = fabsf(level_values(space, OF_FIELD)[level]) > REAL(1.5) * errors[OF_FIELD]
                      ? fminf(errors[q] / RADIANS_PER_DEGREE, REAL(90))
                      : REAL(90);
    if (q == OF_TURBULENCE)
      errors[q] *= level_values(space, q)[level];
    *result_at(out, VOLUME_ERROR + q, level) = errors[q];
  }
  /* Light must come from the level, and the error must be small beside what the Sun shows. */
  const real* point = point_of(&plan->column, space, level);
  const real continuum = depth_along_ray(&plan->column, point, false);
  const bool in_lines = depth_along_ray(&plan->column, point, true) > REAL(0.5);
  const bool constrained[3] = {in_lines && continuum < REAL(2.5) &&
                                   errors[OF_TEMPERATURE] < REAL(300),
                               in_lines && continuum < REAL(1.5) && errors[OF_FIELD] < REAL(200),
                               in_lines && continuum < REAL(1.5) && errors[OF_VELOCITY] < REAL(1)};
  LANE_UNROLL
  for (int i = 0; i < 3; ++i)
    *result_at(out, VOLUME_CONSTRAINED + i, level) = constrained[i] ? REAL(1) : REAL(0);
}

LANE_FUNCTION void store_fit(const column_fit_plan* plan, const workspace* space,
                             const pixel_start* start, const descent* fit, real guess,
                             const pixel_results* out) {
  const int count = plan->unknowns;
  const restraint prior = {fit->stiffness, scatter_of(start, fit->misfit), 0, -1};
  const pixel_doubt doubt = doubt_of(plan, space, start, fit);
  factor_normal_matrix(space, count, space->normal, fit->best, prior);
  invert_factor(space, count);
  store_heights(&plan->column, space, out);
  SHARE_EACH(level, DEPTHS) {
    store_atmosphere(space, level, guess, out);
    store_errors(plan, space, level, fit, doubt, out);
  }
  if (CREW_RANK == 0) {
    *value_at(out->maps, FIT_FILLING) = filling_of(plan, start, fit->best);
    *value_at(out->maps, FIT_FILLING_ERROR) =
        plan->column.lines.model.has_stray_light
            ? FILLING_SPREAD *
                  sqrtf((doubt.noise + doubt.model) * variance_of_one(space, count, count - 1))
            : REAL(0);
  }
}

LANE_FUNCTION void store_blank(const pixel_results* out) {
  SHARE_EACH(value, VOLUMES * DEPTHS) {
    *value_at(out->volumes, value) = value < VOLUME_CONSTRAINED * DEPTHS ? REAL(NAN) : REAL(0);
  }
  if (CREW_RANK == 0)
    *value_at(out->maps, FIT_FILLING) = *value_at(out->maps, FIT_FILLING_ERROR) = REAL(NAN);
}

LANE_FUNCTION void fit_column(const column_fit_plan* plan, const workspace* space, spectra stokes,
                              pixel_values maps, const pixel_results* out) {
  pixel_start start;
  real chi_squared = REAL(NAN), evaluations = 0;
  bool valid = false;
  if (begin_fit(plan, space, stokes, maps, &start)) {
    const descent fit = descend(plan, space, &start);
    if (fit.misfit < REAL(INFINITY))
      chi_squared = fit.misfit / (start.samples * start.variance);
    evaluations = (real)fit.evaluations;
    valid = explains_spectrum(&start, fit.misfit);
    CREW_WAIT();
    if (valid)
      store_fit(plan, space, &start, &fit, *value_at(maps, BEGIN_AZIMUTH), out);
  }
  if (!valid)
    store_blank(out);
  SHARE_EACH(row, 4 * plan->column.lines.model.samples) {
    *spectra_at(out->fitted, row / 4, row % 4) =
        valid ? observed_list(plan, space, LIST_MODEL)[row] / plan->scale : REAL(NAN);
  }
  if (CREW_RANK == 0) {
    *value_at(out->maps, FIT_CHI_SQUARED) = chi_squared;
    *value_at(out->maps, FIT_VALID) = valid ? REAL(1) : REAL(0);
    *value_at(out->maps, FIT_EVALUATIONS) = evaluations;
  }
}

#endif
