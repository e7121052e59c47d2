/* Plays a waveform on spins, and gives their magnetisation and the signal: docs/bloch.md. */
#include "filters/mri/flow.h"
#include "filters/mri/phantom.h"
#include "filters/mri/signal_model.h"
#include "filters/mri/signal_table.h"
#include "filters/mri/spins.h"
#include "filters/mri/transmit.h"

typedef struct {
  sonde_scalar_setting density;
  sonde_spin_settings spins;
  sonde_model_settings voxels;
  sonde_vector_setting velocity;
  double velocity_scale, time_scale;
  const char *b1_maps, *sensitivities;
  double noise;
  int seed, animation_steps;
  sonde_waveform_units waveform_units;
  sonde_bloch_params solver;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    QUANTITY("ProtonDensity", density, "The equilibrium magnetisation, in any unit.",
             .initial = "1", .least = -INFINITY, .most = INFINITY, .unit = "1"),
    INCLUDE(spin_options, spins),
    B1_MAPS_OPTION(b1_maps),
    INCLUDE(model_options, voxels),
    GROUP("Flow"),
    QUANTITY("Velocity", velocity,
             "The three components of the flow's velocity. Point spins go straight on with it.",
             .least = -INFINITY, .most = INFINITY, .unit = "units of Velocity Scale"),
    NUMBER("VelocityScale", velocity_scale, .initial = "1", .least = -INFINITY, .most = INFINITY,
           .unit = "m/s", .help = "What one unit of Velocity is worth."),
    FLOW_TIME_SCALE_OPTION(time_scale),
    GROUP("Receiver"),
    ARRAY("SensitivitiesArray", sensitivities, .initial = "Sensitivities",
          .help = "The receive coils: a real and an imaginary component for each. Without them, "
                  "one coil sees all spins alike."),
    NUMBER("AddedNoise", noise, .most = INFINITY, .unit = "units of Signal",
           .help = "The standard deviation of Gaussian noise in each component of Signal."),
    NUMBER("Seed", seed, .least = -INFINITY, .most = INFINITY, .unit = "1",
           .help = "Of the noise."),
    GROUP(NULL),
    NUMBER("AnimationSteps", animation_steps, .least = 2, .most = 1e6, .unit = "1",
           .help = "Gives the spins this many time steps, in ms from the waveform's start to its "
                   "end. With 0 they are shown at the end. The signal is always whole."),
    WAVEFORM_UNITS_OPTION(waveform_units),
    INCLUDE(bloch_solver_options, solver),
    NUMBER("Tolerance", solver.tolerance, .least = 1e-5, .most = 0.1, .unit = "1",
           .flags = ADVANCED | SETS_SIZE, .shown_if = "SignalModel!=Spins",
           .help = "The phase graph keeps as many states, and as many layers across a slice, as "
                   "give its echoes to this share of their root mean square."),
    {0}};

enum {
  DENSITY = SPINS_QUANTITIES,
  T2_STAR,
  DIFFUSIVITY,
  VELOCITY,
  SENSITIVITIES,
  B1_MAPS,
  QUANTITIES
};

static const sonde_array_spec spin_arrays[] = {MAGNETIZATION_ARRAYS, {0}};

/* An animation plays the start of the waveform for each frame, and all of it once for the signal,
 * which is kept for as long as the options and both inputs stay the same. */
typedef struct kept_signal {
  double* values; /* NULL if there is none */
  sonde_model_used model;
  uint64_t stamps[3];
  sonde_pool pool;
} kept_signal;

static void forget(void* untyped) {
  kept_signal* kept = untyped;
  pool_clear(&kept->pool);
  kept->values = NULL;
}

static void defaults(void* untyped) { ((settings*)untyped)->solver = sonde_bloch_defaults(); }

static void select_quantities(sonde_job* job, const settings* s, sonde_quantity* quantities) {
  const sonde_input* input = job_input(job, 0);
  quantities[DENSITY] = quantity_hiding(
      input_select(job, input, "ProtonDensity", s->density.array, &s->density.constant, 1), NAN);
  quantities[VELOCITY] =
      input_select(job, input, "Velocity", s->velocity.array, s->velocity.constant, 3);
  quantities[SENSITIVITIES] =
      input_select_optional(job, input, "Sensitivities", s->sensitivities, ANY_COMPONENTS);
  quantities[B1_MAPS] = transmit_select(job, s->b1_maps);
  spins_select(job, &s->spins, quantities);
  select_graph_quantities(job, &s->voxels, &quantities[T2_STAR], &quantities[DIFFUSIVITY]);
}

static int count_coils(sonde_job* job, const sonde_quantity* sensitivities) {
  if (sensitivities->components % 2 != 0)
    fail(job,
         "The array '%s' has %d component(s), but SensitivitiesArray needs two for each coil. "
         "Choose another array, or None.",
         sensitivities->array, sensitivities->components);
  return sensitivities->array ? sensitivities->components / 2 : 1;
}

static sonde_spins spins_of_batch(const settings* s, const sonde_batch* batch, double length_unit) {
  sonde_spins spins = spins_of(batch->quantities, length_unit);
  COPY_LATTICE(spins, *batch);
  fields_store(batch->positions, spins.position);
  spins.signal_weight = batch->weight;
  spins.proton_density = *batch->quantities[DENSITY].at;
  fields_store(batch->quantities[VELOCITY], spins.velocity);
  spins.velocity_unit = s->velocity_scale;
  memcpy(spins.spins_per_voxel, s->voxels.spins_per_voxel, sizeof spins.spins_per_voxel);
  add_graph_quantities(batch->quantities[T2_STAR], batch->quantities[DIFFUSIVITY], &spins);
  if (batch->quantities[SENSITIVITIES].count > 0) {
    spins.coils = batch->quantities[SENSITIVITIES].count / 2;
    spins.sensitivities = batch->quantities[SENSITIVITIES].at;
  }
  return spins;
}

static sonde_numbers animation_times(sonde_job* job, const settings* s,
                                     const sonde_timed_waveform* waveform) {
  const sonde_numbers times = numbers_new(job, s->animation_steps);
  const double length = waveform_end(waveform) - waveform->start;
  for (int step = 0; step < s->animation_steps; ++step)
    times.at[step] = waveform->start + length * step / (s->animation_steps - 1);
  return times;
}

/* The rows up to the time that is asked for, which becomes the outputs'. Without one, the end. */
static sonde_waveform rows_of_frame(sonde_job* job, const settings* s,
                                    const sonde_timed_waveform* waveform) {
  const sonde_numbers times = animation_times(job, s, waveform);
  const double time = fmax(fmin(job_time(job), times.at[times.count - 1]), times.at[0]);
  set_output_time(job, time);
  return waveform_until(job, waveform, time);
}

/* What one run plays. */
typedef struct scan_setup {
  const settings* s;
  sonde_quantity quantities[QUANTITIES];
  double length_unit;
  const sonde_waveform *rows, *frame; /* the spins are shown after `frame`, which may be `rows` */
  const sonde_shims* shims;
  const sonde_labels* labels;
  int64_t signal_numbers;          /* 0 if the signal is not wanted */
  const sonde_graph* graph;        /* NULL for point spins */
  bool moves;                      /* at the input's present time */
  const sonde_moving_tissue* flow; /* NULL if the spins keep their own velocities */
} scan_setup;

static sonde_spins shimmed_spins(sonde_job* job, const scan_setup* scan, const sonde_batch* batch) {
  sonde_spins spins = spins_of_batch(scan->s, batch, scan->length_unit);
  transmit_apply(job, batch->quantities[B1_MAPS], scan->shims, &spins);
  return spins;
}

/* Those for the graph or the point spins. */
static sonde_spins spins_beside_flow(sonde_job* job, const scan_setup* scan,
                                     const sonde_batch* batch) {
  const sonde_spins spins = shimmed_spins(job, scan, batch);
  return scan->flow ? still_spins(job, scan->flow, batch, spins) : spins;
}

/* Collective. The scan starts at the input's time, but an animation's times are not the flow's. */
static const sonde_moving_tissue* flow_of(sonde_job* job, const scan_setup* scan,
                                          sonde_mean_sample sample) {
  const settings* s = scan->s;
  if (asks_for_point_spins(&s->voxels, &s->solver))
    return NULL;
  const sonde_flow_request request = {scan->quantities,
                                      QUANTITIES,
                                      VELOCITY,
                                      scan->length_unit,
                                      s->velocity_scale,
                                      s->time_scale,
                                      s->animation_steps > 0 ? NAN : job_input(job, 0)->time};
  sonde_moving_tissue* flow = moving_tissue_of(job, request, sample, scan->rows, &s->solver);
  if (flow && flow->lattice.flow.count > 0)
    flow->spins = shimmed_spins(job, scan, &flow->voxels);
  if (!flow && scan->moves && s->voxels.model == MODEL_PHASE_GRAPH)
    fail(job,
         "A flow needs an image, or a mesh of solids or of areas in a plane of constant x, y or "
         "z. Apply Resample To Image first, or set SignalModel to Spins.");
  return flow;
}

static void survey_batch(sonde_job* job, const scan_setup* scan, const sonde_batch* batch,
                         sonde_survey* survey) {
  const sonde_mark mark = job_mark(job);
  const sonde_spins spins = spins_beside_flow(job, scan, batch);
  job_check(job,
            sonde_survey_spins(job_context(job), &scan->s->solver, scan->rows, &spins, survey));
  job_rewind(job, mark);
}

/* Collective. An image is one batch, which is given; other data are gone through once more. */
static const sonde_graph* graph_of(sonde_job* job, const scan_setup* scan,
                                   const sonde_batch* first) {
  const sonde_span whole = job_span(job);
  job_progress_within(job, whole, 0.0, 0.0);
  sonde_survey* survey = NEW(job, sonde_survey, 1);
  if (!job_input(job, 0)->all_images) {
    sonde_batches* batches = batches_of_input(job, scan->quantities, QUANTITIES);
    for (const sonde_batch* batch; (batch = next_batch(job, batches));)
      survey_batch(job, scan, batch, survey);
  } else if (first) {
    survey_batch(job, scan, first, survey);
  }
  job_progress_within(job, whole, 0.0, 0.1);
  const sonde_graph* graph = plan_phase_graph(
      job, scan->quantities, QUANTITIES, survey,
      (sonde_graph_request){&scan->s->solver, scan->rows, scan->labels,
                            .wants_signal = scan->signal_numbers > 0, .until = scan->frame});
  job_progress_within(job, whole, 0.1, 1.0);
  return graph;
}

static void play_point_spins(sonde_job* job, const scan_setup* scan, const sonde_spins* spins,
                             sonde_bloch_result result) {
  const sonde_bloch_params* solver = &scan->s->solver;
  if (scan->frame != scan->rows) {
    const sonde_span whole = job_span(job);
    const double frame_rows = (double)scan->frame->rows;
    const double share = result.signal ? frame_rows / (frame_rows + (double)scan->rows->rows) : 1.0;
    const sonde_bloch_result signal_alone = {.signal = result.signal};
    result.signal = NULL;
    job_progress_within(job, whole, 0.0, share);
    job_check(job, sonde_bloch_simulate(job_context(job), solver, scan->frame, spins, &result));
    job_progress_within(job, whole, share, 1.0);
    result = signal_alone;
  }
  if (scan->frame == scan->rows || result.signal)
    job_check(job, sonde_bloch_simulate(job_context(job), solver, scan->rows, spins, &result));
}

/* Collective. Fills the first output, and gives this rank's share of the signal. */
static double* simulate(sonde_job* job, scan_setup* scan) {
  const settings* s = scan->s;
  const int64_t count = scan->signal_numbers;
  double *signal = NEW(job, double, count), *part = NEW(job, double, count);
  sonde_array_spec specs[MAGNETIZATION_ARRAY_COUNT];
  magnetization_specs(s->solver.precision, specs);
  sonde_batches* batches =
      batches_with_results(job, 0, scan->quantities, QUANTITIES, specs, COUNT_OF(specs));
  scan->flow = flow_of(job, scan, weigh_phantom(job, 1, batches, scan->length_unit));
  if (scan->flow && count > 0)
    add_moving_signal(job, scan->flow, scan->rows, signal);
  sonde_model_settings voxels = s->voxels;
  voxels.model = scan->moves && !scan->flow ? MODEL_SPINS : voxels.model;
  const sonde_batch* batch = next_batch(job, batches);
  if (uses_phase_graph(job, &voxels, &s->solver, &scan->quantities[T2_STAR], scan->rows))
    scan->graph = graph_of(job, scan, batch);
  for (; batch; batch = next_batch(job, batches)) {
    const sonde_span whole = job_span(job);
    const double still_share = scan->flow ? 0.5 : 1.0;
    job_progress_within(job, whole, 0.0, still_share);
    const sonde_spins spins = spins_beside_flow(job, scan, batch);
    sonde_bloch_result result = magnetization_result(batch->results);
    result.signal = count > 0 ? part : NULL;
    if (scan->graph)
      job_check(job, sonde_graph_run(job_context(job), scan->graph, &spins, &result));
    else
      play_point_spins(job, scan, &spins, result);
    for (int64_t i = 0; i < count; ++i)
      signal[i] += part[i];
    job_progress_within(job, whole, still_share, 1.0);
    if (scan->flow)
      show_moving_tissue(job, scan->flow, scan->frame, batch);
  }
  job_free(part);
  return signal;
}

static void record_scan(sonde_job* job, const scan_setup* scan, const sonde_model_used* model) {
  /* The phantom may be a reconstruction, whose notes describe another scan. */
  static const char* const stale[] = {"FieldOfView",    "SlicePositions", "SliceNormal",
                                      "SliceThickness", "SpinSteps",      "SpinVolume"};
  for (int i = 0; i < COUNT_OF(stale); ++i)
    drop_note(job, stale[i]);
  record_phantom(job, 1, scan->quantities, QUANTITIES, scan->length_unit);
  record_model(job, 1, model, scan->length_unit);
  if (!arrays_add_missing(job_notes(job), &job_table(job, 1)->notes))
    fail_for_memory(job);
}

static void describe(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_quantity quantities[QUANTITIES];
  select_quantities(job, s, quantities);
  declare_points(job, 0, quantities, QUANTITIES);
  declare_scalars(job, 0, s->solver.precision, 1);
  if (s->animation_steps > 0)
    declare_times(job, animation_times(job, s,
                                       (sonde_timed_waveform[]){waveform_of(
                                           job, 1, s->waveform_units, s->solver.gamma)}));
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  scan_setup scan = {s};
  select_quantities(job, s, scan.quantities);
  const int coils = count_coils(job, &scan.quantities[SENSITIVITIES]);
  const sonde_timed_waveform waveform = waveform_of(job, 1, s->waveform_units, s->solver.gamma);
  scan.length_unit = spins_length_unit(job, &s->spins, &waveform.rows, s->solver.gamma);
  transmit_check(job, &scan.quantities[B1_MAPS], &waveform.shims);
  scan.moves = has_velocity(job, &scan.quantities[VELOCITY]) && s->velocity_scale != 0.0;
  const bool animates = s->animation_steps > 0;
  const sonde_waveform frame = animates ? rows_of_frame(job, s, &waveform) : waveform.rows;
  scan.rows = &waveform.rows;
  scan.shims = &waveform.shims;
  scan.frame = animates ? &frame : scan.rows;
  scan.labels = waveform_labels(job, scan.rows, s->solver.gamma);

  kept_signal* kept = job_kept(job);
  const bool reads_series = !asks_for_point_spins(&s->voxels, &s->solver) &&
                            flow_is_series(job, &scan.quantities[VELOCITY]);
  const uint64_t stamps[3] = {job_settings_stamp(job),
                              reads_series ? job_connection(job, 0).stamp
                                           : job_input(job, 0)->stamp,
                              job_table(job, 1)->stamp};
  if (!animates || team_any(job, !kept->values || memcmp(stamps, kept->stamps, sizeof stamps) != 0))
    forget(kept);
  const int64_t count = scan.signal_numbers = kept->values ? 0 : scan.labels->samples * coils * 2;
  job_require_memory(job, 3.0 * sizeof(double) * (double)count); /* sum, part and column */
  double* signal = simulate(job, &scan);
  if (kept->values) {
    signal = kept->values;
  } else {
    kept->model = scan.graph
                      ? graph_used(scan.graph)
                      : point_spins_used(job, &s->voxels, scan.quantities, QUANTITIES, scan.labels);
    team_reduce(job, signal, count, SONDE_SUM);
    job_check(job, sonde_signal_add_noise(job_context(job), s->noise, s->seed, count, signal));
  }
  if (animates) {
    job_keep(signal, &kept->pool);
    kept->values = signal;
    memcpy(kept->stamps, stamps, sizeof stamps);
  }
  record_scan(job, &scan, &kept->model);
  if (job_holds_tables(job))
    output_signal_table(job, 1, &waveform, scan.labels, signal, coils);
}

const sonde_stage_kind bloch_simulation_stage = {
    .name = "BlochSimulation",
    .summary = "Play an MR waveform on spins.",
    .purpose = "Play an MR waveform on spins, and get their magnetisation and the received signal.",
    .help = "Solves the Bloch equation with relaxation in every voxel or at every point of the "
            "input, exactly for each row of the waveform. A real B1 tips +z towards +y. The first "
            "output has the spins after the last row, and the second a row for each ADC sample.",
    .has_times = true,
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "The spins: an image, or any points."},
               {"Waveform", SONDE_PORT_TABLE, "The sequence to play." WAVEFORM_TABLE_HELP}},
    .outputs = {{"Spins", SONDE_PORT_LIKE_INPUT, spin_arrays, "Slice"},
                {"KSpace", SONDE_PORT_TABLE, signal_table_arrays, .hidden = true}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(kept_signal),
    .forget = forget};
