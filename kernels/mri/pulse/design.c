#include "mri/pulse/design_problem.h"
#include "mri/pulse/rules.h"
#include "mri/pulse/trust_region.h"

#include <math.h>
#include <string.h>

/* Vectors have an x and a y for each control. The optimiser's point is the control u itself, unless
 * there is a limit. */
enum {
  WEIGHTS,
  POINT,
  CONTROL,
  CHANGE,
  SLOPE, /* the gradient by u at the current point */
  TRIAL_SLOPE,
  VECTORS
};

typedef struct design {
  sonde_context* context;
  const sonde_design_params* params;
  design_rows rows;
  design_spins spins;
  sweep_job job;
  const sweeper* sweeps;
  /* Steps first_step on belong to the controls, `parts` to each. */
  int64_t first_step, parts;
  double *steps, *sums, *v[VECTORS];
  bool is_complex;
  double limit; /* of |u|; 0 for none */
  double misfit, trial_misfit;
  sonde_design_result* result;
  sonde_design_derivatives* derivatives;
  int64_t given_rows;
} design;

sonde_target sonde_target_defaults(void) {
  return (sonde_target){.magnetization = {[2] = sonde_field_constant(1.0)},
                        .weight = sonde_field_constant(1.0)};
}

sonde_design_params sonde_design_defaults(void) {
  return (sonde_design_params){.gamma = SONDE_PROTON_GAMMA,
                               .solver = SONDE_BLOCH_EXACT,
                               .precision = SONDE_FLOAT64,
                               .use = SONDE_RF_EXCITATION,
                               .alpha = 1e-4,
                               .control_scale = 5.0,
                               .range_samples = 3,
                               .iterations = 50,
                               .tolerance = 1e-4};
}

static sonde_status check(sonde_context* context, const sonde_design_params* p,
                          double length_unit) {
  const parameter_rule rules[] = {
      {(unsigned)p->solver <= SONDE_BLOCH_CRANK_NICOLSON, "Solver", p->solver,
       "Use Exact or CrankNicolson"},
      {(unsigned)p->precision <= SONDE_FLOAT64, "Precision", p->precision, "Use Single or Double"},
      {(unsigned)p->type <= SONDE_RF_TYPE_COMPLEX, "RFType", p->type, "Use Auto, Real or Complex"},
      {(unsigned)p->use <= SONDE_RF_REFOCUSING, "Use", p->use, "Choose one of its listed values"},
      {within(length_unit, 1e-12, 1e6), "The length unit", length_unit, "Give it in m"},
      {within(p->duration, 0, 1e9), "PulseDuration", p->duration, "Give it a time in ms, or 0"},
      {within(p->raster_time, 0, 1e9), "RasterTime", p->raster_time, "Give it a time in ms, or 0"},
      {within(p->alpha, 0, 1e9), "Alpha", p->alpha, "Give it a value of 0 or more, such as 1e-4"},
      {within(p->control_scale, 1e-6, 1e9), "ControlScale", p->control_scale,
       "Give it a positive field in microtesla, such as 5"},
      {p->peak_b1 == 0 || within(p->peak_b1, 1e-9, 1e9), "PeakB1", p->peak_b1,
       "Give it in microtesla, or 0 for no limit"},
      {within(p->off_resonance_range, 0, 1e9), "OffResonanceRange", p->off_resonance_range,
       "Give the largest error in Hz, or 0"},
      {within(p->b1_range, 0, 0.99), "B1Range", p->b1_range,
       "Give the largest error as a share below 1, such as 0.2"},
      {within(p->range_samples, 2, 99), "RangeSamples", p->range_samples, "Use 2 to 99"},
      {within(p->iterations, 0, 1e6), "Iterations", p->iterations, "Use 0 to a million"},
      {within(p->tolerance, 0, 1), "Tolerance", p->tolerance, "Give it a value from 0 to 1"}};
  return sonde_check_rules(context, rules, sizeof rules / sizeof *rules);
}

/* ---- Steps ---- */

/* Exact rotations without RF add up to one step. Without memory this only counts. */
static int64_t make_steps(design* d) {
  const sonde_waveform* w = &d->rows.waveform;
  const int64_t first = d->rows.first, end = first + d->rows.count;
  int64_t count = 0;
  for (int64_t row = 0; row < w->rows; ++row) {
    const bool in_pulse = row >= first && row < end;
    const int64_t parts = in_pulse ? d->parts : 1;
    d->first_step = row == first ? count : d->first_step;
    count += in_pulse || d->job.crank_nicolson || row == 0 || row == end ? parts : 0;
    for (int64_t n = count - parts; d->steps && n < count; ++n) {
      double* step = d->steps + n * SWEEP_NUMBERS;
      const double duration = w->duration[row] / (double)parts;
      step[SWEEP_DURATION] += duration;
      for (int axis = 0; axis < 3; ++axis)
        step[SWEEP_MOMENT + axis] +=
            design_gamma(d->params->gamma) * w->gradient[axis][row] * duration;
    }
  }
  return count;
}

static sonde_status prepare_steps(design* d) {
  const double rate = d->spins.fastest_rate;
  double longest = 0.0;
  for (int64_t k = 0; k < d->rows.count; ++k)
    longest = fmax(longest, d->rows.waveform.duration[d->rows.first + k]);
  /* An exact step relaxes before and after its rotation, which is good while that is little. */
  d->parts = d->job.crank_nicolson ? 1 : (int64_t)fmin(floor(100.0 * rate * longest) + 1.0, 16.0);
  const int64_t count = d->job.step_count = make_steps(d), size = 2 * d->rows.count;
  const int64_t numbers = count * (SWEEP_NUMBERS + 2) + 1 + VECTORS * size;
  d->steps = sonde_allocate_zeros(d->context, numbers, sizeof *d->steps);
  if (!d->steps)
    return SONDE_ERROR_MEMORY;
  d->sums = d->steps + count * SWEEP_NUMBERS;
  for (int i = 0; i < VECTORS; ++i)
    d->v[i] = d->sums + 2 * count + 1 + i * size;
  make_steps(d);
  for (int64_t i = 0; i < size; ++i)
    d->v[WEIGHTS][i] = d->rows.waveform.duration[d->rows.first + i / 2];

  longest = 0.0;
  for (int64_t n = d->first_step; n + 1 < count; ++n)
    longest = fmax(longest, d->steps[n * SWEEP_NUMBERS + SWEEP_DURATION]);
  const double decay = rate * longest, most_decay = 2.0;
  d->job.checkpoint_stride =
      decay * (double)count <= most_decay ? count : (int64_t)fmax(most_decay / decay, 1.0);
  return SONDE_OK;
}

/* ---- The cost by u ---- */

/* Gives the gradient at `u`, or with a `change` the Hessian's action on it. */
static sonde_status sweep(design* d, const double* u, const double* change, double* out) {
  const double gain = design_gamma(d->params->gamma) * d->params->control_scale / (double)d->parts;
  for (int64_t i = 0; i < 2 * d->rows.count; ++i) {
    double* step = d->steps + (d->first_step + i / 2 * d->parts) * SWEEP_NUMBERS + i % 2;
    for (int64_t part = 0; part < d->parts; ++part, step += SWEEP_NUMBERS) {
      step[SWEEP_RF] = gain * d->v[WEIGHTS][i] * u[i];
      step[SWEEP_CHANGE] = change ? gain * d->v[WEIGHTS][i] * change[i] : 0.0;
    }
  }
  SONDE_TRY(d->sweeps->run(d->sweeps->driver, d->steps, change != NULL, d->sums));
  for (int64_t i = 0; i < 2 * d->rows.count; ++i) {
    double sum = d->params->alpha * (change ? change[i] : u[i]);
    for (int64_t part = 0; part < d->parts; ++part)
      sum += gain * d->sums[2 * (d->first_step + i / 2 * d->parts + part) + i % 2];
    out[i] = d->is_complex || i % 2 == 0 ? sum : 0.0;
  }
  return SONDE_OK;
}

/* The integral of the square of x (part 0) or y (part 1). */
static double energy_of(const design* d, const double* u, int part) {
  double sum = 0.0;
  for (int64_t i = part; i < 2 * d->rows.count; i += 2)
    sum += d->v[WEIGHTS][i] * u[i] * u[i];
  return sum;
}

/* Both are of the last sweep, which was at `u`. */
static double last_misfit(const design* d) { return d->sums[2 * d->job.step_count]; }
static double last_cost(const design* d, const double* u) {
  return last_misfit(d) + 0.5 * d->params->alpha * (energy_of(d, u, 0) + energy_of(d, u, 1));
}

/* ---- The limit ----
 *
 * A point v stands for the control u = s v, with |u| = limit sin(|v| / limit). So every point keeps
 * the limit, and a control that rests on it is an ordinary minimum. */

/* Along a change c of v, s changes by ds (v.c), and ds by dds (v.c). */
typedef struct squeeze {
  double s, ds, dds;
} squeeze;

static double dot2(const double* a, const double* b) { return a[0] * b[0] + a[1] * b[1]; }

static squeeze squeeze_at(const double v[2], double limit) {
  if (limit == 0.0)
    return (squeeze){1.0, 0.0, 0.0};
  const double scale = 1.0 / (limit * limit), y = dot2(v, v) * scale, angle = sqrt(y);
  if (y < 1e-4)
    return (squeeze){1.0 - y / 6.0 + y * y / 120.0, scale * (y / 30.0 - 1.0 / 3.0),
                     scale * scale / 15.0};
  const double s = sin(angle) / angle, ds = (cos(angle) - s) / y;
  return (squeeze){s, scale * ds, -scale * scale * (s + 3.0 * ds) / y};
}

static void find_control(design* d, const double* point) {
  for (int64_t i = 0; i < 2 * d->rows.count; i += 2) {
    const double s = squeeze_at(point + i, d->limit).s;
    d->v[CONTROL][i] = s * point[i];
    d->v[CONTROL][i + 1] = s * point[i + 1];
  }
}

/* Multiplies by du/dv, which is symmetric. `to` may be `from`. */
static void chain(const design* d, const double* point, const double* from, double* to) {
  for (int64_t i = 0; i < 2 * d->rows.count; i += 2) {
    const squeeze q = squeeze_at(point + i, d->limit);
    const double along = q.ds * dot2(point + i, from + i);
    for (int64_t j = i; j < i + 2; ++j)
      to[j] = q.s * from[j] + along * point[j];
  }
}

static sonde_status evaluate(void* user, const double* point, double* cost, double* gradient) {
  design* d = user;
  find_control(d, point);
  SONDE_TRY(sweep(d, d->v[CONTROL], NULL, d->v[TRIAL_SLOPE]));
  *cost = last_cost(d, d->v[CONTROL]);
  d->trial_misfit = last_misfit(d);
  chain(d, point, d->v[TRIAL_SLOPE], gradient);
  return SONDE_OK;
}

static void accept(void* user) {
  design* d = user;
  memcpy(d->v[SLOPE], d->v[TRIAL_SLOPE], (size_t)(2 * d->rows.count) * sizeof(double));
  d->misfit = d->trial_misfit;
}

static sonde_status apply_hessian(void* user, const double* point, const double* direction,
                                  double* action) {
  design* d = user;
  find_control(d, point);
  chain(d, point, direction, d->v[CHANGE]);
  SONDE_TRY(sweep(d, d->v[CONTROL], d->v[CHANGE], action));
  chain(d, point, action, action);
  for (int64_t i = 0; d->limit > 0.0 && i < 2 * d->rows.count; i += 2) {
    const double *v = point + i, *c = direction + i, *g = d->v[SLOPE] + i;
    const squeeze q = squeeze_at(v, d->limit);
    for (int j = 0; j < 2; ++j)
      action[i + j] += q.ds * (dot2(v, c) * g[j] + dot2(g, c) * v[j] + dot2(g, v) * c[j]) +
                       q.dds * dot2(v, c) * dot2(g, v) * v[j];
  }
  return SONDE_OK;
}

/* ---- Designing ---- */

static void read_control(const design* d, double* u) {
  for (int64_t i = 0; i < 2 * d->rows.count; ++i)
    u[i] = d->rows.waveform.b1[i % 2][d->rows.first + i / 2] / d->params->control_scale;
}

/* Sets the first point, and whether the RF is complex. Gives the misfit of no pulse at all. */
static sonde_status start(design* d, double* idle_misfit) {
  double *point = d->v[POINT], *need = d->v[CHANGE];
  d->is_complex = true;
  SONDE_TRY(sweep(d, point, NULL, need));
  *idle_misfit = last_misfit(d);
  read_control(d, point);
  const bool has_guess = energy_of(d, point, 0) + energy_of(d, point, 1) > 0.0;
  if (sonde_target_inverts(&d->spins)) {
    SONDE_TRY(sonde_small_tip_guess(d->context, &d->rows, &d->spins, d->params->gamma, need));
    for (int64_t i = 0; !has_guess && i < 2 * d->rows.count; ++i)
      point[i] = need[i] / d->params->control_scale;
  }
  /* Edges that differ by a point leave a symmetric target a small imaginary part. */
  d->is_complex = d->params->type == SONDE_RF_TYPE_AUTO
                      ? energy_of(d, need, 1) > 0.05 * energy_of(d, need, 0) ||
                            (has_guess && energy_of(d, point, 1) > 1e-6 * energy_of(d, point, 0))
                      : d->params->type == SONDE_RF_TYPE_COMPLEX;
  d->limit = d->params->peak_b1 / d->params->control_scale;
  for (double* v = point; v < point + 2 * d->rows.count; v += 2) {
    v[1] = d->is_complex ? v[1] : 0.0;
    /* On the limit itself the gradient vanishes. */
    const double size = hypot(v[0], v[1]);
    for (int j = 0; j < 2 && d->limit > 0.0 && size > 0.0; ++j)
      v[j] *= d->limit * asin(fmin(size / d->limit, 0.95)) / size;
  }
  return SONDE_OK;
}

static void write_pulse(design* d) {
  sonde_design_result* result = d->result;
  const double limit = d->params->peak_b1 > 0.0 ? d->params->peak_b1 * (1.0 - 1e-14) : INFINITY;
  find_control(d, d->v[POINT]);
  for (int64_t k = 0; k < d->rows.count; ++k) {
    const double* u = d->v[CONTROL] + 2 * k;
    const double size = hypot(u[0], u[1]), scale = fmin(d->params->control_scale, limit / size);
    for (int j = 0; j < 2; ++j)
      ((double*)d->rows.waveform.b1[j])[d->rows.first + k] = scale * u[j];
    result->peak = fmax(result->peak, scale * size);
    result->energy += d->v[WEIGHTS][2 * k] * scale * size * scale * size;
  }
  result->waveform = d->rows.waveform;
  d->rows.waveform = (sonde_waveform){0};
}

static sonde_status optimize(void* user, const sweeper* sweeps) {
  design* d = user;
  d->sweeps = sweeps;
  sonde_design_result* result = d->result;
  result->iterations =
      sonde_allocate(d->context, d->params->iterations + 1, sizeof *result->iterations);
  if (!result->iterations)
    return SONDE_ERROR_MEMORY;
  double idle_misfit;
  sonde_progress_span(d->context, 0.0, 0.0);
  SONDE_TRY(start(d, &idle_misfit));
  const objective f = {2 * d->rows.count,
                       d->v[WEIGHTS],
                       d->params->precision == SONDE_FLOAT64 ? 1e-13 : 1e-5,
                       d,
                       evaluate,
                       accept,
                       apply_hessian};
  const sonde_status status =
      sonde_trust_region(d->context, &f, d->params->iterations, d->params->tolerance, d->v[POINT],
                         result->iterations, &result->iteration_count);
  if (result->iteration_count > 0)
    write_pulse(d);
  if (status == SONDE_OK && d->params->iterations > 0 && idle_misfit > 1e-12 &&
      d->misfit > 0.3 * idle_misfit)
    sonde_warn(
        d->context,
        "Target is out of reach: the pulse leaves %.0f%% of the misfit that no pulse would. "
        "Check that the gradient selects and rephases it. Or lengthen the pulse, lower Alpha%s%s.",
        100.0 * d->misfit / idle_misfit, d->limit > 0.0 ? ", raise PeakB1" : "",
        d->is_complex ? "" : ", set RFType to Complex");
  return status;
}

static sonde_status differentiate(void* user, const sweeper* sweeps) {
  design* d = user;
  sonde_progress_span(d->context, 0.0, 0.0);
  sonde_design_derivatives* out = d->derivatives;
  const int64_t* origins = d->rows.origins + d->rows.first;
  const double scale = d->params->control_scale;
  d->sweeps = sweeps;
  d->is_complex = true;
  read_control(d, d->v[CONTROL]);
  for (int64_t i = 0; out->direction && i < 2 * d->rows.count; ++i)
    d->v[CHANGE][i] = out->direction[2 * origins[i / 2] + i % 2] / scale;
  for (int second = 0; second < (out->hessian_action ? 2 : 1); ++second) {
    SONDE_TRY(sweep(d, d->v[CONTROL], second ? d->v[CHANGE] : NULL, d->v[SLOPE]));
    double* by_row = second ? out->hessian_action : out->gradient;
    if (by_row)
      memset(by_row, 0, (size_t)(2 * d->given_rows) * sizeof *by_row);
    for (int64_t i = 0; by_row && i < 2 * d->rows.count; ++i)
      by_row[2 * origins[i / 2] + i % 2] += d->v[WEIGHTS][i] * d->v[SLOPE][i] / scale;
  }
  out->cost = last_cost(d, d->v[CONTROL]);
  return SONDE_OK;
}

static sonde_status set_up_and_run(design* d, const sonde_waveform* waveform,
                                   const sonde_spins* spins, const sonde_target* target) {
  sonde_context* context = d->context;
  const sonde_design_params* params = d->params;
  if (!params || !spins || !target || !(d->result || d->derivatives))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "An argument is NULL. Pass the parameters, the spins, the target and the "
                      "result.");
  SONDE_TRY(check(context, params, spins->length_unit));
  SONDE_TRY(sonde_waveform_check(context, waveform, params->gamma));
  d->given_rows = waveform->rows;
  SONDE_TRY(sonde_design_rows(context, params, waveform, &d->rows));
  SONDE_TRY(sonde_design_spins(context, params, spins, target, &d->rows, &d->spins));
  d->job = (sweep_job){.spins = d->spins.rows,
                       .spin_count = d->spins.padded,
                       .crank_nicolson = params->solver == SONDE_BLOCH_CRANK_NICOLSON,
                       .relaxes = d->spins.fastest_rate > 0.0,
                       .work = d->result ? optimize : differentiate,
                       .user = d};
  SONDE_TRY(prepare_steps(d));
  const double seconds_per_spin_step = 1e-8, sweeps = d->result ? 20.0 : 2.0;
  const double seconds =
      seconds_per_spin_step * sweeps * (double)d->spins.count * (double)d->job.step_count;
  bool on_gpu;
  sonde_status status;
  do {
    SONDE_TRY(sonde_choose_backend(context, seconds, &on_gpu));
    sweep_driver* driver = params->precision == SONDE_FLOAT64
                               ? SONDE_DRIVER(context, on_gpu, sweep_driver, sonde_sweep_f64)
                               : SONDE_DRIVER(context, on_gpu, sweep_driver, sonde_sweep_f32);
    status = driver(context, &d->job);
    /* A driver has its memory before the work begins, and the work cannot begin twice. */
  } while (sonde_falls_back_to_cpu(context, on_gpu && !d->sweeps, status));
  return status;
}

static sonde_status run(design* d, const sonde_waveform* waveform, const sonde_spins* spins,
                        const sonde_target* target) {
  const sonde_status status = set_up_and_run(d, waveform, spins, target);
  sonde_free((void*)d->rows.waveform.duration);
  sonde_free(d->rows.origins);
  sonde_free(d->spins.rows);
  sonde_free(d->steps);
  return status;
}

sonde_status sonde_design_pulse(sonde_context* context, const sonde_design_params* params,
                                const sonde_waveform* waveform, const sonde_spins* spins,
                                const sonde_target* target, sonde_design_result* result) {
  if (result)
    *result = (sonde_design_result){0};
  SONDE_BEGIN(context);
  return run(&(design){.context = context, .params = params, .result = result}, waveform, spins,
             target);
}

sonde_status sonde_design_differentiate(sonde_context* context, const sonde_design_params* params,
                                        const sonde_waveform* waveform, const sonde_spins* spins,
                                        const sonde_target* target,
                                        sonde_design_derivatives* derivatives) {
  SONDE_BEGIN(context);
  return run(&(design){.context = context, .params = params, .derivatives = derivatives}, waveform,
             spins, target);
}

void sonde_design_release(sonde_design_result* result) {
  if (!result)
    return;
  sonde_free((void*)result->waveform.duration);
  sonde_free(result->iterations);
  *result = (sonde_design_result){0};
}
