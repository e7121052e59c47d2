/* The RF pulse that brings spins closest to a target, by optimal control: docs/pulse-design.md.
 * The first rank solves. */
#include "filters/mri/spins.h"

#include <sonde/design.h>

typedef struct {
  const char* target;
  sonde_scalar_setting weight;
  int use;
  sonde_waveform_units waveform_units;
  sonde_design_params design;
  sonde_spin_settings spins;
  sonde_bloch_params solver;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Target"),
    ARRAY("TargetArray", target, .initial = "Target", .flags = OR_AUTO,
          .help = "The magnetisation wanted after the last row, in units of the equilibrium: three "
                  "components. Points with NaN are left out."),
    QUANTITY("Weight", weight, "How much a point's misfit counts; 0 where it does not matter.",
             .initial = "1", .most = INFINITY, .unit = "1"),
    CHOICE("Use", use, .choices = "Auto Excitation Refocusing Inversion", .recorded = "PulseUse",
           .help = "Goes into the column RFUse, where an inversion is 0. For Refocusing, the spins "
                   "that the target inverts must also be turned about the x axis. Auto takes the "
                   "use of Sonde Slice Target, or else Excitation."),
    GROUP("Pulse"),
    WAVEFORM_UNITS_OPTION(waveform_units),
    NUMBER("PulseDuration", design.duration, .most = 1e9, .unit = "ms", .usual = {0.03, 500},
           .help = "The length of the RF, from where the first guess starts or else from the first "
                   "row. 0 takes the guess's length, or without one the longest stretch of "
                   "constant gradient."),
    NUMBER("RasterTime", design.raster_time, .most = 1e9, .unit = "ms", .usual = {5e-5, INFINITY},
           .flags = SETS_SIZE,
           .help = "Longer rows of RF are divided. 0 keeps the waveform's rows, unless one is "
                   "longer than 1/32 of the pulse: those are cut into rows of 0.005."),
    CHOICE("RFType", design.type, .choices = "Auto Real Complex",
           .help = "Real keeps B1y at 0. Auto takes Complex if the first guess is complex or the "
                   "target needs it."),
    NUMBER("PeakB1", design.peak_b1, .most = 1e9, .unit = "microtesla", .usual = {0.05, INFINITY},
           .help = "The limit of the RF's amplitude, which no row of the result exceeds; 0 for "
                   "none."),
    NUMBER("Alpha", design.alpha, .most = 1e9, .unit = "m/ms",
           .help = "The weight of the pulse's energy. A lower one gives a truer profile for more "
                   "RF."),
    NUMBER("ControlScale", design.control_scale, .least = 1e-6, .most = 1e9, .unit = "microtesla",
           .help = "The unit in which Alpha and the trust radius measure the RF."),
    GROUP("Robustness"),
    NUMBER("OffResonanceRange", design.off_resonance_range, .most = 1e9, .unit = "Hz",
           .help = "The pulse must work for errors in frequency of up to this, both ways."),
    NUMBER("B1Range", design.b1_range, .most = 0.99, .unit = "1",
           .help = "The pulse must work for errors in B1 of up to this share, both ways: 0.2 for "
                   "80 to 120 percent."),
    NUMBER("RangeSamples", design.range_samples, .least = 2, .most = 99, .unit = "1",
           .flags = SETS_SIZE,
           .help = "How many evenly spaced errors stand for each range that is not 0."),
    INCLUDE(spin_options, spins),
    GROUP("Stopping"),
    NUMBER("Iterations", design.iterations, .most = 1e6, .unit = "1",
           .help = "The most Newton steps."),
    NUMBER("Tolerance", design.tolerance, .most = 1, .unit = "1",
           .help = "The design ends when the gradient's norm has fallen to this share of its first "
                   "value."),
    INCLUDE(bloch_solver_options, solver),
    {0}};

enum {
  TARGET = SPINS_QUANTITIES,
  WEIGHT,
  QUANTITIES
};

enum {
  PULSE_PORT,
  PROFILE_PORT,
  ITERATIONS_PORT
};

static const sonde_array_spec profile_arrays[] = {
    MAGNETIZATION_ARRAYS, {"Target", "1", "The magnetisation that was wanted.", 3}, {0}};
static const sonde_array_spec iteration_arrays[] = {
    {"Iteration", "1", "The Newton step; 0 is the first guess.", 1, SONDE_INT32},
    {"Cost", "m", "The misfit plus Alpha times the energy, after the step.", 1, SONDE_FLOAT64},
    {"GradientNorm", "1", "The norm of the cost's gradient.", 1, SONDE_FLOAT64},
    {"CGFlag", "1",
     "Why the conjugate gradients ended: 0 converged, 1 too many steps, 2 at the trust region's "
     "border, 3 negative curvature.",
     1, SONDE_INT32},
    {"Radius", "1", "Of the trust region, with the RF over Control Scale.", 1, SONDE_FLOAT64},
    {"Ratio", "1", "The cost's true decrease, over the predicted one.", 1, SONDE_FLOAT64},
    {"CGSteps", "1", "How many steps the conjugate gradients took.", 1, SONDE_INT32},
    {0}};

static void defaults(void* untyped) {
  settings* s = untyped;
  s->design = sonde_design_defaults();
  s->solver = (sonde_bloch_params){s->design.gamma, s->design.solver, s->design.precision};
}

static sonde_volume open_target(sonde_job* job, const settings* s, sonde_quantity* quantities) {
  const sonde_input* input = job_input(job, 0);
  quantities[TARGET] = input_select_required(job, input, "Target", s->target, 3);
  quantities[WEIGHT] = quantity_hiding(
      input_select(job, input, "Weight", s->weight.array, &s->weight.constant, 1), 0.0);
  spins_select(job, &s->spins, quantities);
  return volume_of(job, input, quantities, QUANTITIES);
}

static void release_design(void* result) { sonde_design_release(result); }

static const sonde_design_result* design(sonde_job* job, const settings* s,
                                         const sonde_waveform* guess, const sonde_spins* spins,
                                         const sonde_target* target) {
  sonde_design_params params = s->design;
  params.gamma = s->solver.gamma;
  params.solver = s->solver.solver;
  params.precision = s->solver.precision;
  params.use = s->use != 0 ? rf_use_of(s->use) : SONDE_RF_EXCITATION;
  sonde_design_result* result = NEW(job, sonde_design_result, 1);
  job_defer(job, release_design, result);
  sonde_context* context = job_context(job);
  const sonde_status status = sonde_design_pulse(context, &params, guess, spins, target, result);
  job_end_progress(job); /* the rest is brief, and an abort must not cost the pulse */
  if (status == SONDE_CANCELLED && result->iteration_count > 0)
    warn(job, "The design was aborted after %d iterations. This is the best pulse so far.",
         result->iteration_count - 1);
  else
    job_check(job, status);
  record_text(job, "SondeBackend", sonde_context_backend_name(context));
  return result;
}

static void output_iterations(sonde_job* job, const sonde_design_result* result) {
  const sonde_output table = output_table(job, ITERATIONS_PORT, result->iteration_count);
  const sonde_field* columns = output_add_all(job, &table);
  for (int i = 0; i < result->iteration_count; ++i) {
    const sonde_design_iteration* step = &result->iterations[i];
    const double row[] = {
        i,           step->cost,    step->gradient_norm, step->cg_flag, step->radius,
        step->ratio, step->cg_steps};
    for (int c = 0; c < COUNT_OF(row); ++c)
      if (columns[c].type == SONDE_INT32)
        ((int32_t*)columns[c].data)[i] = (int32_t)row[c];
      else
        ((double*)columns[c].data)[i] = row[c];
  }
}

/* Plays the pulse on the target's spins, and gives their magnetisation beside the target. */
static sonde_bloch_result output_profile(sonde_job* job, const settings* s,
                                         const sonde_output* image, const sonde_waveform* pulse,
                                         const sonde_spins* spins, const sonde_target* target) {
  sonde_array_spec specs[MAGNETIZATION_ARRAY_COUNT];
  magnetization_specs(s->solver.precision, specs);
  sonde_fields arrays[MAGNETIZATION_ARRAY_COUNT];
  for (int i = 0; i < MAGNETIZATION_ARRAY_COUNT; ++i)
    arrays[i] = output_add_as(job, image, specs[i]);
  sonde_array_spec spec = output_spec(job, PROFILE_PORT, "Target");
  spec.type = s->solver.precision;
  const sonde_fields wanted = output_add_as(job, image, spec);
  for (int axis = 0; axis < 3; ++axis)
    field_copy(target->magnetization[axis], wanted.at[axis]);

  const sonde_bloch_result reached = magnetization_result(arrays);
  const sonde_status status =
      sonde_bloch_simulate(job_context(job), &s->solver, pulse, spins, &reached);
  if (status != SONDE_OK) /* the back end and the warning to report are the design's */
    job_check(job, status);
  return reached;
}

/* Over the points that count, without their weights. */
static double root_mean_square_error(sonde_job* job, const sonde_bloch_result* reached,
                                     const sonde_target* target, int64_t count) {
  double* squares = NEW(job, double, count);
  for (int axis = 0; axis < 3; ++axis) {
    const sonde_mark mark = job_mark(job);
    const double* m = field_numbers(job, reached->magnetization[axis], count).at;
    const double* wanted = field_numbers(job, target->magnetization[axis], count).at;
    for (int64_t i = 0; i < count; ++i)
      squares[i] += (m[i] - wanted[i]) * (m[i] - wanted[i]);
    job_rewind(job, mark);
  }
  const double* weights = field_numbers(job, target->weight, count).at;
  double sum = 0.0, counted = 0.0;
  for (int64_t i = 0; i < count; ++i)
    if (weights[i] > 0.0 && isfinite(squares[i])) {
      sum += squares[i];
      ++counted;
    }
  return sqrt(sum / counted);
}

static void describe(sonde_job* job, const void* untyped) {
  declare_grid(job, PROFILE_PORT, open_target(job, untyped, (sonde_quantity[QUANTITIES]){0}).grid);
  declare_scalars(job, PROFILE_PORT, ((const settings*)untyped)->solver.precision, 1);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_quantity quantities[QUANTITIES];
  const sonde_volume volume = open_target(job, s, quantities);
  const sonde_output image = output_image(job, PROFILE_PORT, volume.grid, CUT_ONE_RANK);
  const sonde_timed_waveform given = waveform_of(job, 1, s->waveform_units, s->solver.gamma);
  refuse_shims(job, &given.shims, "a design");
  const sonde_waveform guess = given.rows;
  const double length_unit = spins_length_unit(job, &s->spins, &guess, s->solver.gamma);
  sonde_fields values[QUANTITIES];
  for (int i = 0; i < QUANTITIES; ++i)
    values[i] = volume_fetch(job, &volume, &quantities[i], image.box);
  if (box_is_empty(image.box))
    return;

  sonde_spins spins = spins_of(values, length_unit);
  const sonde_even_lattice lattice = grid_lattice(volume.grid, image.box);
  COPY_LATTICE(spins, lattice);
  sonde_target target = {.weight = *values[WEIGHT].at};
  fields_store(values[TARGET], target.magnetization);
  const sonde_design_result* result = design(job, s, &guess, &spins, &target);
  output_waveform(job, PULSE_PORT, &result->waveform);
  output_iterations(job, result);
  const sonde_bloch_result reached =
      output_profile(job, s, &image, &result->waveform, &spins, &target);
  record_number(job, "PulseEnergy", result->energy);
  record_number(job, "PulsePeak", result->peak);
  record_number(job, "RMSE", root_mean_square_error(job, &reached, &target, box_count(image.box)));
}

const sonde_stage_kind pulse_design_stage = {
    .name = "PulseDesign",
    .summary = "Design an RF pulse by optimal control.",
    .purpose = "Find the RF pulse that brings spins closest to a target, by optimal control.",
    .help = "Minimises the misfit to Target plus Alpha times the pulse's energy, with a "
            "trust-region Newton method on the full Bloch equation. The outputs are the waveform, "
            "the magnetisation that it gives, and the iterations. The field data PulseEnergy, "
            "PulsePeak and RMSE sum it up. An abort gives the best pulse so far.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "An image with the target, as from Sonde Slice Target."},
               {"Waveform", SONDE_PORT_TABLE,
                "The gradients, and the first guess of the RF." WAVEFORM_TABLE_HELP}},
    .outputs = {{"Pulse", SONDE_PORT_TABLE, waveform_arrays, .chart = "Waveform"},
                {"Profile", SONDE_PORT_IMAGE, profile_arrays, .hidden = true},
                {"Iterations", SONDE_PORT_TABLE, iteration_arrays, .hidden = true}},
    .describe = describe,
    .run = run};
