/* Plays a waveform on spins, and gives their magnetisation and the signal: docs/bloch.md. */
#include "filters/core/points.h"
#include "filters/mri/flow.h"
#include "filters/mri/kspace_table.h"
#include "filters/mri/packed_notes.h"
#include "filters/mri/phantom.h"
#include "filters/mri/spins.h"

typedef struct {
  sonde_scalar_setting density;
  sonde_spin_settings spins;
  int spins_per_voxel[3];
  sonde_vector_setting velocity;
  double velocity_scale, time_scale;
  const char* sensitivities;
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
    GROUP("Voxels and flow"),
    NUMBER("SpinsPerVoxel", spins_per_voxel, .initial = "1 1 1", .most = 1e6, .unit = "1",
           .help = "How many spins fill each voxel of an image, along its three axes; 0 counts as "
                   "1. The results are their mean. A spoiler needs more spins along its axis than "
                   "it winds turns across the voxel."),
    QUANTITY("Velocity", velocity, "The three components of the velocity of the flow.",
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
    {0}};

enum {
  DENSITY = SPINS_QUANTITIES,
  VELOCITY,
  SENSITIVITIES,
  QUANTITIES
};

static const sonde_array_spec spin_arrays[] = {MAGNETIZATION_ARRAYS, {0}};
static const sonde_array_spec kspace_arrays[] = {
    {"Time", "ms", "When the sample is taken.", 1, SONDE_FLOAT64},
    K_ARRAYS(K_PER_METRE, SONDE_FLOAT64),
    {"Signal", "as the proton density",
     "The sum of sensitivity times Mx + i My: a real and an imaginary part for each coil.", 2,
     SONDE_FLOAT64},
    LABEL_ARRAYS,
    PACKED_NOTES_ARRAY,
    {0}};

/* An animation plays the start of the waveform for each frame, and all of it once for the signal,
 * which is kept for as long as the options and both inputs stay the same. */
typedef struct kept_signal {
  double* values; /* NULL if there is none */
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
  spins_select(job, &s->spins, quantities);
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
  memcpy(spins.spins_per_voxel, s->spins_per_voxel, sizeof s->spins_per_voxel);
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

/* Collective. NULL if the spins stay, or go straight on. An animation's times are not the flow's.
 */
static const sonde_moving_tissue* flow_of(sonde_job* job, const settings* s,
                                          const sonde_quantity* quantities, double length_unit,
                                          const sonde_waveform* rows, sonde_mean_sample sample) {
  if (job_option_is_set(job, "SpinsPerVoxel"))
    return NULL;
  const sonde_flow_request request = {quantities,
                                      QUANTITIES,
                                      VELOCITY,
                                      length_unit,
                                      s->velocity_scale,
                                      s->time_scale,
                                      s->animation_steps > 0 ? NAN : job_input(job, 0)->time};
  sonde_moving_tissue* flow = moving_tissue_of(job, request, sample, rows, &s->solver);
  if (flow)
    flow->spins = spins_of_batch(s, &flow->voxels, length_unit);
  return flow;
}

/* Collective. Fills the first output with the spins after `frame`, or with NULL after all `rows`.
 * Gives this rank's share of the signal's `count` numbers. */
static double* simulate(sonde_job* job, const settings* s, const sonde_quantity* quantities,
                        double length_unit, const sonde_waveform* rows, const sonde_waveform* frame,
                        int64_t count) {
  double *signal = NEW(job, double, count), *part = NEW(job, double, count);
  sonde_array_spec specs[MAGNETIZATION_ARRAY_COUNT];
  magnetization_specs(s->solver.precision, specs);
  sonde_batches* batches =
      batches_with_results(job, 0, quantities, QUANTITIES, specs, COUNT_OF(specs));
  const sonde_moving_tissue* flow =
      flow_of(job, s, quantities, length_unit, rows, weigh_phantom(job, 1, batches, length_unit));
  if (flow && count > 0) {
    job_progress_span(job, 0.0, 0.8);
    add_moving_signal(job, flow, rows, signal);
    job_progress_span(job, 0.8, 1.0);
  }
  for (const sonde_batch* batch; (batch = next_batch(job, batches));) {
    sonde_spins spins = spins_of_batch(s, batch, length_unit);
    sonde_bloch_result result = magnetization_result(batch->results);
    const sonde_span batch_span = job_span(job);
    if (flow) {
      spins = still_spins(job, flow, batch, spins);
      job_progress_within(job, batch_span, 0.0, 0.5);
    }
    const sonde_span whole = job_span(job);
    if (frame) {
      const double share =
          count > 0 ? (double)frame->rows / (double)(frame->rows + rows->rows) : 1.0;
      job_progress_within(job, whole, 0.0, share);
      job_check(job, sonde_bloch_simulate(job_context(job), &s->solver, frame, &spins, &result));
      result = (sonde_bloch_result){0};
      job_progress_within(job, whole, share, 1.0);
    }
    result.signal = count > 0 ? part : NULL;
    if (!frame || count > 0)
      job_check(job, sonde_bloch_simulate(job_context(job), &s->solver, rows, &spins, &result));
    for (int64_t i = 0; i < count; ++i)
      signal[i] += part[i];
    job_progress_within(job, batch_span, flow ? 0.5 : 1.0, 1.0);
    if (flow)
      show_moving_tissue(job, flow, frame ? frame : rows, batch);
  }
  job_free(part);
  return signal;
}

/* ---- The k-space table ---- */

static void record_slices(sonde_job* job, const sonde_labels* labels) {
  const int64_t count = labels->slice_count;
  double *positions = NEW(job, double, count), *thicknesses = NEW(job, double, count);
  double* normals = NEW(job, double, 3 * count);
  for (int64_t i = 0; i < count; ++i) {
    positions[i] = labels->slices[i].position;
    thicknesses[i] = labels->slices[i].thickness;
    vector_store(vector_of(labels->slices[i].normal), &normals[3 * i]);
  }
  sonde_notes* notes = output_notes(job, 1);
  notes_set_numbers(job, notes, "SlicePositions", positions, count);
  notes_set_numbers(job, notes, "SliceNormal", normals, 3 * count);
  notes_set_numbers(job, notes, "SliceThickness", thicknesses, count);
}

static void add_column(sonde_job* job, const sonde_output* table, sonde_array_spec spec,
                       const void* values) {
  void* column = output_add_as(job, table, spec).at->data;
  const int64_t bytes = table->box.size[0] * spec.components * sonde_type_bytes(spec.type);
  if (bytes > 0)
    memcpy(column, values, (size_t)bytes);
}

static void output_kspace(sonde_job* job, const sonde_timed_waveform* waveform, double gamma,
                          const double* signal, int coils) {
  const int64_t samples = sonde_waveform_sample_count(&waveform->rows);
  const sonde_output table = output_table(job, 1, samples);
  double *time = output_add(job, &table, "Time").at->data, *k[3];
  for (int axis = 0; axis < 3; ++axis)
    k[axis] = output_add(job, &table, k_column_name(axis)).at->data;
  job_check(job, sonde_waveform_trajectory(job_context(job), &waveform->rows, gamma, time, k));
  for (int64_t i = 0; i < samples; ++i)
    time[i] += waveform->start;
  sonde_array_spec spec = output_spec(job, 1, "Signal");
  spec.components = 2 * coils;
  add_column(job, &table, spec, signal);

  const sonde_labels* labels = waveform_labels(job, &waveform->rows, gamma);
  add_column(job, &table, output_spec(job, 1, "Readout"), labels->readout);
  add_column(job, &table, output_spec(job, 1, "Slice"), labels->slice);
  add_column(job, &table, output_spec(job, 1, "Repetition"), labels->repetition);
  if (labels->slice_count > 0)
    record_slices(job, labels);
  output_packed_notes(job, &table);
}

static void record_scan(sonde_job* job, const sonde_quantity* quantities, double length_unit) {
  /* The phantom may be a reconstruction, whose notes describe another scan. */
  static const char* const stale[] = {"FieldOfView",    "SlicePositions", "SliceNormal",
                                      "SliceThickness", "SpinSteps",      "SpinVolume"};
  for (int i = 0; i < COUNT_OF(stale); ++i)
    drop_note(job, stale[i]);
  record_phantom(job, 1, quantities, QUANTITIES, length_unit);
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
  sonde_quantity quantities[QUANTITIES];
  select_quantities(job, s, quantities);
  const int coils = count_coils(job, &quantities[SENSITIVITIES]);
  const sonde_timed_waveform waveform = waveform_of(job, 1, s->waveform_units, s->solver.gamma);
  const double length_unit = spins_length_unit(job, &s->spins, &waveform.rows, s->solver.gamma);
  if (quantities[VELOCITY].array)
    refuse_absurd_speed(
        job, &quantities[VELOCITY],
        magnitudes_of(job, job_input(job, 0), &quantities[VELOCITY], (sonde_usual_range){0})
            .largest);
  const bool animates = s->animation_steps > 0;
  const sonde_waveform frame = animates ? rows_of_frame(job, s, &waveform) : waveform.rows;

  kept_signal* kept = job_kept(job);
  const uint64_t stamps[3] = {job_settings_stamp(job), job_input(job, 0)->stamp,
                              job_table(job, 1)->stamp};
  if (!animates || team_any(job, !kept->values || memcmp(stamps, kept->stamps, sizeof stamps) != 0))
    forget(kept);
  const int64_t count = kept->values ? 0 : sonde_waveform_sample_count(&waveform.rows) * coils * 2;
  job_require_memory(job, 3.0 * sizeof(double) * (double)count); /* sum, part and column */
  double* signal =
      simulate(job, s, quantities, length_unit, &waveform.rows, animates ? &frame : NULL, count);
  if (kept->values) {
    signal = kept->values;
  } else {
    team_reduce(job, signal, count, SONDE_SUM);
    job_check(job, sonde_signal_add_noise(job_context(job), s->noise, s->seed, count, signal));
  }
  if (animates) {
    job_keep(signal, &kept->pool);
    kept->values = signal;
    memcpy(kept->stamps, stamps, sizeof stamps);
  }
  record_scan(job, quantities, length_unit);
  if (job_holds_tables(job))
    output_kspace(job, &waveform, s->solver.gamma, signal, coils);
}

const sonde_stage_kind bloch_simulation_stage = {
    .name = "BlochSimulation",
    .summary = "Play an MR waveform on spins.",
    .purpose = "Play an MR waveform on spins, and get their magnetisation and the received signal.",
    .help = "Solves the Bloch equation with relaxation at every point of the input, exactly for "
            "each row of the waveform. A real B1 tips +z towards +y. The first output has the "
            "spins after the last row, and the second a row for each ADC sample.",
    .has_times = true,
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "The spins: an image, or any points."},
               {"Waveform", SONDE_PORT_TABLE, "The sequence to play." WAVEFORM_TABLE_HELP}},
    .outputs = {{"Spins", SONDE_PORT_LIKE_INPUT, spin_arrays, "Slice"},
                {"KSpace", SONDE_PORT_TABLE, kspace_arrays, .hidden = true}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(kept_signal),
    .forget = forget};
