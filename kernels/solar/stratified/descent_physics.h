/* One pixel's fit: Levenberg-Marquardt from the Milne-Eddington atmosphere.
 *
 * A quantity is its start plus the nodes' shapes times the unknowns. The cost is chi squared plus
 * the prior's weighted sum of the squared unknowns. Where the misfit exceeds the noise it stands
 * in for the noise, so the prior keeps its weight on spectra that the model cannot match.
 *
 * With a spectral profile the descent follows a sketch, on half the wavelengths and 31 of the
 * levels. Near the minimum the sketch's spectrum is corrected to the exact one.
 *
 * Every member of the crew follows the same course, from the same numbers. */
#ifndef SONDE_STRATIFIED_DESCENT_PHYSICS_H
#define SONDE_STRATIFIED_DESCENT_PHYSICS_H

#include "solar/stratified/normal_physics.h"
#include "solar/stratified/spectrum_physics.h"

#define FILLING_SPREAD REAL(0.2) /* the prior's sigma */
#define LEAST_FILLING REAL(0.03)
#define FIELD_GROWTH REAL(0.04) /* d ln B / d ln tau at the start: about 1 G/km in a spot */

typedef struct pixel_start {
  real values[QUANTITIES]; /* the temperature's is a factor, the microturbulence's a logarithm */
  int model;               /* the temperature lies between this start model and the next */
  real share;
  real filling, shift;
  real samples;   /* how many have a weight */
  real variance;  /* of the noise, which grows with the light if that is photon noise */
  real variation; /* the misfit of a flat, unpolarised spectrum */
} pixel_start;

typedef struct descent {
  real *best, *trial, *step;  /* unknowns */
  real* stiffness;            /* 1 over each one's variance before the data */
  real misfit;                /* of the best */
  real roughness[QUANTITIES]; /* the variance of each quantity's bends, over the standard one */
  real drift; /* the fall of the cost, in variances, since the model was last exact */
  int evaluations;
} descent;

/* The lists of the workspace's `observed`. */
enum {
  LIST_VALUES,
  LIST_WEIGHTS, /* squared */
  LIST_MODEL,   /* of the best unknowns */
  LIST_DEFECT   /* the exact spectrum less the sketch's, where they were last compared */
};
LANE_FUNCTION real* observed_list(const column_fit_plan* plan, const workspace* space, int list) {
  return space->observed + INT64_C(4) * plan->column.lines.model.samples * list;
}

/* A value that is not finite gets no weight. Gives the brightest intensity. */
LANE_FUNCTION real read_spectrum(const column_fit_plan* plan, const workspace* space,
                                 spectra stokes, pixel_start* start) {
  const int rows = 4 * plan->column.lines.model.samples;
  real *values = observed_list(plan, space, LIST_VALUES),
       *weights = observed_list(plan, space, LIST_WEIGHTS);
  SHARE_EACH(row, rows) {
    const real value = plan->scale * *spectra_at(stokes, row / 4, row % 4);
    const bool finite = fabsf(value) < REAL(INFINITY);
    values[row] = finite ? value : REAL(0);
    weights[row] = finite ? plan->weights[row] * plan->weights[row] : REAL(0);
    observed_list(plan, space, LIST_DEFECT)[row] = 0;
  }
  CREW_WAIT();
  real brightest = 0, light = 0, lit = 0, sum = 0, weight = 0;
  for (int row = 0; row < rows; row += 4) {
    brightest = weights[row] > 0 && values[row] > brightest ? values[row] : brightest;
    light += values[row];
    lit += values[row] > 0 ? REAL(1) : REAL(0);
    sum += weights[row] * values[row];
    weight += weights[row];
  }
  start->variance = plan->photon_noise ? fmaxf(light / fmaxf(lit, 1), REAL(1e-6)) : REAL(1);
  start->samples = start->variation = 0;
  const real mean = weight > 0 ? sum / weight : REAL(0);
  for (int row = 0; row < rows; ++row) {
    const real signal = row % 4 == 0 ? values[row] - mean : values[row];
    start->samples += weights[row] > 0 ? REAL(1) : REAL(0);
    start->variation += weights[row] * signal * signal;
  }
  return brightest;
}

/* The start models whose continuum lies on both sides of the pixel's. Beyond them the temperature
 * is scaled as a black body's would be. */
LANE_FUNCTION void choose_start_model(const column_fit_plan* plan, real continuum,
                                      pixel_start* start) {
  const float* continua = plan->start_continua;
  const real within = fminf(fmaxf(continuum, continua[0]), continua[START_MODELS - 1]);
  start->model = within < continua[1] ? 0 : 1;
  start->share = logf(within / continua[start->model]) /
                 logf(continua[start->model + 1] / continua[start->model]);
  const planck_law law = plan->column.lines.planck;
  const real factor = log1pf(law.scale / within) / log1pf(law.scale / fmaxf(continuum, REAL(1e-3)));
  start->values[OF_TEMPERATURE] = fminf(fmaxf(factor, REAL(0.7)), REAL(1.3));
}

/* False if the pixel is not to be fitted. */
LANE_FUNCTION bool begin_fit(const column_fit_plan* plan, const workspace* space, spectra stokes,
                             pixel_values maps, pixel_start* start) {
  if (!(*value_at(maps, BEGIN_MISFIT) >= 0))
    return false;
  real continuum = read_spectrum(plan, space, stokes, start);
  /* A spectrum that is far from any Milne-Eddington one may still be fitted with depth. */
  const bool guided = *value_at(maps, FIELD) >= 0;
  const stokes_model* model = &plan->column.lines.model;
  start->values[OF_FIELD] = guided ? *value_at(maps, FIELD) : REAL(800);
  start->values[OF_INCLINATION] =
      RADIANS_PER_DEGREE * (guided ? *value_at(maps, INCLINATION) : REAL(80));
  start->values[OF_AZIMUTH] = RADIANS_PER_DEGREE * (guided ? *value_at(maps, AZIMUTH) : REAL(60));
  start->values[OF_VELOCITY] = guided ? *value_at(maps, VELOCITY) : REAL(0);
  start->values[OF_TURBULENCE] = logf(REAL(0.8));
  start->shift = *value_at(maps, BEGIN_SHIFT);
  start->filling = 1;
  if (model->has_stray_light && guided) {
    start->filling = fminf(fmaxf(*value_at(maps, FILLING), REAL(0.1)), REAL(1));
    real stray = 0;
    for (int sample = 0; sample < model->samples; ++sample)
      stray = fmaxf(stray, model->stray_light[sample]);
    continuum = fmaxf(stray + (continuum - stray) / start->filling, REAL(0.3) * continuum);
  }
  choose_start_model(plan, continuum, start);
  return start->samples > (real)plan->unknowns;
}

LANE_FUNCTION real shaped_sum(const node_table* nodes, int quantity, int level,
                              const real* unknowns) {
  const float* shapes = nodes->shapes + (ptrdiff_t)level * nodes->first[QUANTITIES];
  real sum = 0;
  for (int node = nodes->first[quantity]; node < nodes->first[quantity + 1]; ++node)
    sum += shapes[node] * unknowns[node];
  return sum;
}

LANE_FUNCTION real filling_of(const column_fit_plan* plan, const pixel_start* start,
                              const real* unknowns) {
  const int node = plan->nodes.first[QUANTITIES];
  return node < plan->unknowns ? start->filling + FILLING_SPREAD * unknowns[node] : REAL(1);
}

LANE_FUNCTION void set_column(const column_fit_plan* plan, const workspace* space,
                              const pixel_start* start, const real* unknowns) {
  SHARE_EACH(place, space->level_stride) {
    const int level = place < DEPTHS ? place : DEPTHS - 1;
    const float* models = plan->start_models + (start->model * DEPTHS + level);
    LANE_UNROLL
    for (int quantity = 0; quantity < QUANTITIES; ++quantity) {
      real value = start->values[quantity];
      if (quantity == OF_TEMPERATURE)
        value *= models[0] + start->share * (models[DEPTHS] - models[0]);
      /* A spectrum hardly tells the sign of the field's gradient, but most fields fan out. */
      if (quantity == OF_FIELD)
        value *= expf(FIELD_GROWTH * (plan->column.log_depths[level] - plan->start_log_depth));
      value += shaped_sum(&plan->nodes, quantity, level, unknowns);
      level_values(space, quantity)[place] = quantity == OF_TURBULENCE ? expf(fminf(value, 3))
                                             : quantity == OF_TEMPERATURE
                                                 ? fmaxf(value, GAS_COLDEST)
                                                 : value;
    }
  }
  prepare_column(&plan->column, space, &plan->nodes, start->shift);
}

LANE_FUNCTION real stray_light_in(const column_fit_plan* plan, int row) {
  return row % 4 == 0 ? plan->column.lines.model.stray_light[row / 4] : REAL(0);
}

/* The weighted sum of the squares of the rows' last column. */
LANE_FUNCTION real misfit_of_rows(const column_fit_plan* plan, const workspace* space) {
  const real* weights = observed_list(plan, space, LIST_WEIGHTS);
  real misfit = 0;
  SHARE_EACH(r, 4 * plan->column.lines.model.samples) {
    const real residual = space->rows[(int64_t)r * space->width + plan->unknowns];
    misfit += weights[r] * residual * residual;
  }
  return crew_sum(misfit);
}

/* Sets the rows to the sketch's derivatives and residuals, and gives its misfit. */
LANE_FUNCTION real sketch_trial(const column_fit_plan* plan, const workspace* space,
                                const pixel_start* start, const real* unknowns) {
  const real filling = filling_of(plan, start, unknowns);
  const int nodes = plan->nodes.first[QUANTITIES];
  set_column(plan, space, start, unknowns);
  record_responses(&plan->sketch, &plan->nodes, space, filling);
  SHARE_EACH(r, 4 * plan->column.lines.model.samples) {
    real* row = space->rows + (int64_t)r * space->width;
    const real stray = stray_light_in(plan, r), own = row[nodes];
    row[nodes] = FILLING_SPREAD * (own / filling - stray);
    row[plan->unknowns] = observed_list(plan, space, LIST_VALUES)[r] -
                          observed_list(plan, space, LIST_DEFECT)[r] -
                          (own + (REAL(1) - filling) * stray);
  }
  return misfit_of_rows(plan, space);
}

/* Makes the model and the residuals exact. The column is that of the best unknowns. */
LANE_FUNCTION void correct_model(const column_fit_plan* plan, const workspace* space,
                                 const pixel_start* start, descent* fit) {
  const real filling = filling_of(plan, start, fit->best);
  const stokes_model* model = &plan->column.lines.model;
  workspace narrow = *space;
  narrow.width = LANE_COUNT;
  narrow.fine = space->exact;
  narrow.rows = space->exact + (model->taps > 1 ? INT64_C(4) * LANE_COUNT * model->points : 0);
  record_spectrum(&plan->column, &narrow);
  real* models = observed_list(plan, space, LIST_MODEL);
  SHARE_EACH(r, 4 * model->samples) {
    const real exact = filling * narrow.rows[(int64_t)r * LANE_COUNT] +
                       (REAL(1) - filling) * stray_light_in(plan, r);
    observed_list(plan, space, LIST_DEFECT)[r] += exact - models[r];
    models[r] = exact;
    space->rows[(int64_t)r * space->width + plan->unknowns] =
        observed_list(plan, space, LIST_VALUES)[r] - exact;
  }
  fit->misfit = misfit_of_rows(plan, space);
  fit->drift = 0;
}

/* The variance of a weighted sample, as the noise or else the misfit gives it. A few samples could
 * not outweigh the prior, and would pass any misfit off as noise, so they count as 200. */
LANE_FUNCTION real scatter_of(const pixel_start* start, real misfit) {
  return fmaxf(start->variance, misfit / fmaxf(start->samples, REAL(200)));
}

LANE_FUNCTION real prior_cost(const descent* fit, const real* values, int count) {
  real sum = 0;
  for (int i = 0; i < count; ++i)
    sum += fit->stiffness[i] * values[i] * values[i];
  return sum;
}

/* Keeps the trial if it lowers the cost, and gives by how much. */
LANE_FUNCTION real judge_trial(const column_fit_plan* plan, const workspace* space,
                               const pixel_start* start, real misfit, descent* fit) {
  const int count = plan->unknowns;
  const real gain = fit->misfit - misfit +
                    scatter_of(start, fminf(misfit, fit->misfit)) *
                        (prior_cost(fit, fit->best, count) - prior_cost(fit, fit->trial, count));
  ++fit->evaluations;
  if (!(gain > 0))
    return 0;
  real* unknowns = fit->best;
  fit->best = fit->trial, fit->trial = unknowns;
  fit->misfit = misfit;
  SHARE_EACH(r, 4 * plan->column.lines.model.samples) {
    observed_list(plan, space, LIST_MODEL)[r] =
        observed_list(plan, space, LIST_VALUES)[r] - space->rows[(int64_t)r * space->width + count];
  }
  return gain;
}

/* The factor, at most 1, that keeps a step within the range in which the spectrum is about linear.
 */
LANE_FUNCTION real step_share(const column_fit_plan* plan, const real* step) {
  static const real longest[QUANTITIES] = {800, 900, REAL(0.7), REAL(0.7), 3, 1};
  real worst = 1;
  SHARE_EACH(item, 7 * QUANTITIES) { /* at every fifth level, from the surface up */
    const int quantity = item % QUANTITIES, level = SURFACE_LEVEL + 5 * (item / QUANTITIES);
    const real length = fabsf(shaped_sum(&plan->nodes, quantity, level, step)) / longest[quantity];
    worst = length > worst ? length : worst;
  }
  return REAL(1) / crew_max(worst);
}

/* A quantity's first two unknowns are about its level and its slope. The rest are its bends. */
LANE_FUNCTION int first_bend(const node_table* nodes, int quantity) {
  return nodes->first[quantity] + 2;
}

/* Learns how rough this pixel's atmosphere is, by a step of MacKay's evidence procedure ("Bayesian
 * Interpolation"): the bends' variance is their sum of squares over the number of them that the
 * data determine. A quantity has few bends, so it leans on the mean of all. */
LANE_FUNCTION void learn_roughness(const column_fit_plan* plan, const workspace* space,
                                   real scatter, descent* fit) {
  const node_table* nodes = &plan->nodes;
  const restraint prior = {fit->stiffness, scatter, 0, -1};
  CREW_WAIT();
  factor_normal_matrix(space, plan->unknowns, space->normal, fit->best, prior);
  solve_step(space, plan->unknowns, fit->step);
  invert_factor(space, plan->unknowns);
  real* determined = fit->trial;
  SHARE_EACH(i, plan->unknowns) {
    determined[i] =
        REAL(1) - scatter * fit->stiffness[i] * variance_of_one(space, plan->unknowns, i);
  }
  CREW_WAIT();
  real squares[QUANTITIES], counts[QUANTITIES];
  real all_squares = REAL(0.15), all_counts = REAL(0.15); /* a slight pull to the standard size */
  LANE_UNROLL
  for (int q = 0; q < QUANTITIES; ++q) {
    squares[q] = counts[q] = 0;
    for (int i = first_bend(nodes, q); i < nodes->first[q + 1]; ++i) {
      squares[q] += (fit->best[i] + fit->step[i]) * (fit->best[i] + fit->step[i]);
      counts[q] += determined[i];
    }
    all_squares += squares[q];
    all_counts += counts[q];
  }
  LANE_UNROLL
  for (int q = 0; q < QUANTITIES; ++q) {
    const real variance = (squares[q] + REAL(2) * all_squares / all_counts) / (counts[q] + REAL(2));
    /* More than that would be the fit following what the model lacks. */
    fit->roughness[q] = fminf(fmaxf(variance, REAL(0.005)), REAL(q == OF_TEMPERATURE ? 100 : 20));
    for (int i = first_bend(nodes, q) + CREW_RANK; i < nodes->first[q + 1]; i += CREW_SIZE)
      fit->stiffness[i] = REAL(1) / fit->roughness[q];
  }
}

/* Sets the next trial, and gives the fall of the cost that the whole step promises. */
LANE_FUNCTION real propose_step(const column_fit_plan* plan, const workspace* space,
                                const pixel_start* start, descent* fit, real damping) {
  const int count = plan->unknowns, filling = plan->nodes.first[QUANTITIES];
  const real scatter = scatter_of(start, fit->misfit);
  const real least = (LEAST_FILLING - start->filling) / FILLING_SPREAD,
             most = (REAL(1) - start->filling) / FILLING_SPREAD;
  restraint extra = {fit->stiffness, scatter, damping, -1};
  real promised = 0;
  /* A filling factor on its bound is held there if the step would take it beyond. */
  for (int pass = 0; pass < 2; ++pass) {
    CREW_WAIT();
    factor_normal_matrix(space, count, space->normal, fit->best, extra);
    promised = solve_step(space, count, fit->step);
    if (filling == count || !(fit->step[filling] > 0 ? fit->best[filling] >= most - REAL(1e-3)
                                                     : fit->best[filling] <= least + REAL(1e-3)))
      break;
    extra.held = filling;
  }
  real share = step_share(plan, fit->step);
  if (filling < count && fit->step[filling] != 0)
    share = fminf(share, ((fit->step[filling] > 0 ? most : least) - fit->best[filling]) /
                             fit->step[filling]);
  SHARE_EACH(i, count) { fit->trial[i] = fit->best[i] + share * fit->step[i]; }
  CREW_WAIT();
  return promised;
}

/* Leaves the column set to the best unknowns, and the model exact. */
LANE_FUNCTION descent descend(const column_fit_plan* plan, const workspace* space,
                              const pixel_start* start) {
  const ptrdiff_t width = space->width;
  descent fit = {space->unknowns, space->unknowns + width, space->unknowns + 2 * width,
                 space->unknowns + 3 * width, REAL(INFINITY)};
  SHARE_EACH(i, plan->unknowns) {
    fit.best[i] = fit.trial[i] = 0;
    fit.stiffness[i] = 1;
  }
  CREW_WAIT();
  /* In variances: a step that is not worth taking, one that is near the minimum, and the drift over
   * which a correction holds. */
  const real least_step = 2, short_step = 30, most_drift = 40;
  real damping = REAL(0.3), promised = REAL(INFINITY);
  for (bool has_rows = false;;) { /* whether the round can do with those of the last */
    const real gain = has_rows ? REAL(INFINITY)
                               : judge_trial(plan, space, start,
                                             sketch_trial(plan, space, start, fit.trial), &fit);
    if (!(fit.misfit < REAL(INFINITY)))
      return fit;
    if (gain < REAL(INFINITY))
      damping = gain > REAL(0.5) * promised   ? REAL(0.1) * damping
                : gain > REAL(0.2) * promised ? damping
                                              : REAL(5) * (damping + REAL(0.5));
    if (gain > 0) {
      const real scatter = scatter_of(start, fit.misfit);
      fit.drift += plan->is_sketched ? gain / scatter : REAL(0);
      if (fit.drift > most_drift && !(promised > short_step * scatter))
        correct_model(plan, space, start, &fit);
      CREW_WAIT();
      form_normal_matrix(space, plan->unknowns, 4 * plan->column.lines.model.samples,
                         observed_list(plan, space, LIST_WEIGHTS), space->normal);
      learn_roughness(plan, space, scatter_of(start, fit.misfit), &fit);
    }
    promised = propose_step(plan, space, start, &fit, damping);
    const bool has_settled = !(promised > least_step * scatter_of(start, fit.misfit));
    if (fit.evaluations > plan->iterations || (has_settled && !(fit.drift > most_drift)))
      break;
    /* If it has settled on the sketch, the next round only corrects that. */
    has_rows = has_settled && gain > 0;
    if (has_settled && !has_rows) {
      SHARE_EACH(i, plan->unknowns) { fit.trial[i] = fit.best[i]; }
      CREW_WAIT();
      fit.misfit = REAL(INFINITY);
    }
  }
  set_column(plan, space, start, fit.best);
  if (fit.drift > 0)
    correct_model(plan, space, start, &fit);
  return fit;
}

#endif
