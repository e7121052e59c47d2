/* The pulsed-wave Doppler spectrogram of a flow through a range gate: docs/ultrasound.md. */
#include "filters/core/flow_lattice.h"
#include "filters/ultrasound/blood_velocity.h"
#include "filters/ultrasound/flow_patch.h"

typedef struct {
  const char* velocity;
  double velocity_scale, time_scale, time_range[2], dynamic_range;
  int spectra, seed;
  sonde_medium_settings medium;
  sonde_doppler_params doppler;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Flow"),
    ARRAY("VelocityArray", velocity, .initial = "Velocity", .flags = OR_AUTO,
          .help = "Three components. There is no blood where they are all 0. With no array called "
                  "Velocity, the only vectors are taken."),
    VELOCITY_SCALE_OPTION(velocity_scale),
    FLOW_TIME_SCALE_OPTION(time_scale),
    INCLUDE(medium_options, medium),
    GROUP("Gate"),
    NUMBER("Gate", doppler.gate, .least = -INFINITY, .most = INFINITY, .unit = "mm",
           .usual = {0.3, INFINITY},
           .help = "Its centre in the transducer's frame, so that it moves with the transducer. 0, "
                   "0, 0 takes the transducer's focus."),
    NUMBER("GateLength", doppler.gate_length, .most = INFINITY, .unit = "mm",
           .usual = {0.02, INFINITY}, .flags = SETS_SIZE,
           .help = "Along the beam. It adds to the pulse's own length."),
    NUMBER("PRF", doppler.prf, .least = 0.001, .most = 500, .unit = "kHz",
           .usual = {0.05, INFINITY},
           .help = "The pulse repetition frequency. Shifts beyond half of it alias."),
    NUMBER("DopplerAngle", doppler.angle, .most = 89, .unit = "degrees",
           .help = "Between the beam and the flow. Velocities are divided by its cosine, so at 0 "
                   "they are the part along the beam."),
    NUMBER("Baseline", doppler.baseline, .least = -0.5, .most = 0.5, .unit = "of the PRF",
           .help = "The middle of the frequency axis."),
    NUMBER("WallFilter", doppler.wall_filter, .most = 250, .unit = "kHz",
           .help = "Smaller shifts are removed. At most half the PRF."),
    GROUP("Spectra"),
    NUMBER("Pulses", doppler.pulses, .least = 8, .most = 8192, .unit = "1", .flags = SETS_SIZE,
           .help = "In each spectrum, which has as many bins."),
    NUMBER("Spectra", spectra, .most = 1e6, .unit = "1", .flags = SETS_SIZE,
           .help = "0 takes 16 for a steady flow, and else as many as overlap by half, up to 400."),
    NUMBER("TimeRange", time_range, .least = -INFINITY, .most = INFINITY, .unit = "s",
           .help = "0, 0 takes all of the input's time steps."),
    NUMBER("Scatterers", doppler.scatterers, .least = 1, .most = 1.25e7, .unit = "1",
           .flags = SETS_SIZE,
           .help = "That pass the gate during each spectrum. More make the velocities steadier."),
    NUMBER("Seed", seed, .least = -INFINITY, .most = INFINITY, .unit = "1", .flags = ADVANCED,
           .help = "Another seed gives other speckle."),
    NUMBER("DynamicRange", dynamic_range, .initial = "40", .most = 400, .unit = "dB",
           .flags = ABOVE_LEAST,
           .help = "PowerDB goes no lower than this far below the strongest bin."),
    {0}};

static const sonde_array_spec spectrogram_arrays[] = {
    {"PowerDB", "dB", "The power, below that of the strongest bin."},
    {"Power", "arbitrary", "With speckle, as a scanner shows it.", 1, SONDE_FLOAT64},
    {"MeanPower", "arbitrary", "Nearly free of speckle.", 1, SONDE_FLOAT64},
    {0}};
static const sonde_array_spec table_arrays[] = {
    {"Time", "s", "The middle of the spectrum's window.", 1, SONDE_FLOAT64},
    {"MeanVelocity", "m/s", "Weighted by the power; positive towards the transducer.", 1,
     SONDE_FLOAT64},
    {"PeakVelocity", "m/s", "That 97.5% of the power stays within.", 1, SONDE_FLOAT64},
    {"MeanFrequency", "kHz", "The Doppler shift of the mean.", 1, SONDE_FLOAT64},
    {"PeakFrequency", "kHz", "That of the peak.", 1, SONDE_FLOAT64},
    {"Power", "arbitrary", "Of the whole spectrum.", 1, SONDE_FLOAT64},
    {0}};

static void defaults(void* untyped) { ((settings*)untyped)->doppler = sonde_doppler_defaults(); }

typedef struct recording {
  sonde_numbers steps; /* the input's times; none for a steady flow */
  double seconds;      /* in their unit */
  double window;       /* of one spectrum, in seconds */
  double wavelength;
  sonde_grid spectrogram;
  sonde_doppler_plan* plan;
  const sonde_doppler_info* info;

  /* The time steps around the present spectrum. Each is read once, as time only goes forward. */
  flow_frame* patches;
  int64_t first_patch;
} recording;

static double time_of(const recording* r, int64_t spectrum) {
  return grid_position(&r->spectrogram, (int64_t[]){spectrum, 0, 0}).at[0];
}

static void choose_times(sonde_job* job, const settings* s, recording* r) {
  const sonde_connection flow = job_connection(job, 0);
  r->steps = flow.time_count > 1 && !flow.is_live ? job_input_times(job, 0) : (sonde_numbers){0};
  sonde_input* first = r->steps.count > 0 ? job_pull(job, 0, r->steps.at[0]) : job_input(job, 0);
  r->seconds = flow_time_unit(job, s->time_scale, &first->notes, r->steps);
  pass_on_notes(job, &first->notes);
  input_release(r->steps.count > 0 ? first : NULL);
  r->window = 1e-3 * (double)s->doppler.pulses / s->doppler.prf;

  double from = s->time_range[0], to = s->time_range[1];
  if (!(from <= to && isfinite(to - from)))
    fail(job, "TimeRange runs from %g to %g s. Give the earlier time first, or set both to 0.",
         from, to);
  int64_t count = s->spectra;
  if (from == 0.0 && to == 0.0 && r->steps.at) {
    from = r->steps.at[0] * r->seconds;
    to = r->steps.at[r->steps.count - 1] * r->seconds;
  } else if (from == 0.0 && to == 0.0) {
    count = count > 0 ? count : 16;
    to = (double)count * r->window;
  }
  if (r->steps.count > 0) {
    const double start = r->steps.at[0] * r->seconds;
    const double end = r->steps.at[r->steps.count - 1] * r->seconds;
    if (to - end > 20.0 * (end - start + r->window))
      refuse_unusual(job, "TimeRange ends at %g, but the flow at %g s. Give it in seconds", to,
                     end);
  }
  const double span = fmax(to - from - r->window, 0.0);
  if (count == 0) /* windows that overlap by half */
    count = (int64_t)fmin(2.0 * span / r->window + 1.001, 400.0);
  const double step = count > 1 && span > 0.0 ? span / (double)(count - 1) : r->window;
  r->spectrogram = grid_of_size(count, s->doppler.pulses, 1);
  r->spectrogram.axes[0].spacing = step;
  r->spectrogram.origin.at[0] = 0.5 * (from + to - (double)(count - 1) * step);
}

static void destroy_plan(void* plan) { sonde_doppler_plan_destroy(plan); }

static recording plan_recording(sonde_job* job, const settings* s, bool will_run) {
  recording r = {0};
  choose_times(job, s, &r);
  const sonde_placed_probe* probe = summing_probe_of(job, &s->medium);
  sonde_doppler_params doppler = s->doppler;
  doppler.medium = s->medium.medium;
  doppler.medium.sound_speed = choose_sound_speed(job, probe, doppler.medium.sound_speed);
  doppler.seed = (uint64_t)s->seed;
  doppler.spectra = will_run ? r.spectrogram.axes[0].size : 1;
  const sonde_status status =
      sonde_doppler_plan_create(job_context(job), &doppler, probe->probe, &r.plan);
  job_defer(job, destroy_plan, r.plan);
  job_check(job, status);
  r.info = sonde_doppler_plan_describe(r.plan);
  r.wavelength = probe_wavelength(probe, doppler.medium.sound_speed);
  r.spectrogram.axes[1].spacing = r.info->shift_step * r.info->velocity_per_shift;
  r.spectrogram.origin.at[1] = r.info->first_shift * r.info->velocity_per_shift;
  return r;
}

/* Blood stays under 7 m/s even in a stenosis. */
static void require_measurable(sonde_job* job, const float* values, int64_t count, double nyquist) {
  float speed = 0.0f;
  for (int64_t i = 0; i < count; ++i)
    speed = isfinite(values[i]) && fabsf(values[i]) > speed ? fabsf(values[i]) : speed;
  if (speed > 7.0 && speed > 10.0 * nyquist)
    fail(job,
         "The flow in the gate reaches %g m/s, but this PRF measures only %g m/s. Set "
         "VelocityScale: to 0.001 for mm/s, to 0.01 for cm/s, or to 1 if the flow is that fast.",
         speed, nyquist);
}

static void scale_velocities(sonde_job* job, const settings* s, const recording* r,
                             const flow_level* level) {
  float* const values = level_values(level);
  const int64_t count = 3 * level_nodes(level);
  if (s->velocity_scale == 0.0)
    require_measurable(job, values, count, 0.25 * r->wavelength * s->doppler.prf);
  for (int64_t i = 0; i < count && s->velocity_scale != 0.0; ++i)
    values[i] *= (float)s->velocity_scale;
}

static flow_frame read_step(sonde_job* job, const settings* s, const recording* r, int64_t step) {
  const sonde_mark mark = job_mark(job);
  sonde_input* input = r->steps.count > 0 ? job_pull(job, 0, r->steps.at[step]) : job_input(job, 0);
  const sonde_quantity velocity = select_velocity(job, input, s->velocity);
  const double unit = input_millimetres(input, s->medium.length_unit, probe_of(job)->unit);
  flow_frame patch = flow_patch_of(job, input, &velocity, unit, r->wavelength, r->info);
  job_rewind(job, mark);
  input_release(r->steps.count > 0 ? input : NULL);
  patch.time = r->steps.count > 0 ? r->steps.at[step] * r->seconds : 0.0;
  for (int i = 0; i < patch.count; ++i)
    scale_velocities(job, s, r, &patch.levels[i]);
  return patch;
}

/* Collective. The time steps that a spectrum's window touches. */
static const flow_frame* frames_around(sonde_job* job, const settings* s, recording* r, double time,
                                       int64_t* count) {
  const int64_t first = step_at(r->steps, (time - 0.5 * r->window) / r->seconds);
  const int64_t end = sonde_min(step_at(r->steps, (time + 0.5 * r->window) / r->seconds) + 2,
                                sonde_max(r->steps.count, 1));
  for (; r->first_patch < first; ++r->first_patch)
    for (int i = 0; i < r->patches[r->first_patch].count; ++i)
      free_flow_level(&r->patches[r->first_patch].levels[i]);
  for (int64_t step = first; step < end; ++step)
    if (r->patches[step].count == 0)
      r->patches[step] = read_step(job, s, r, step);
  *count = end - first;
  return r->patches + first;
}

/* A spectrum's row has its bins, those of the mean, and then these. */
enum measure {
  TOTAL_POWER,
  MEAN_SHIFT,
  PEAK_SHIFT,
  MEASURES
};

static int64_t row_length(const recording* r) { return 2 * r->spectrogram.axes[1].size + MEASURES; }

static void write_spectrogram(sonde_job* job, const recording* r, double* rows,
                              double dynamic_range) {
  const sonde_box whole = grid_whole(&r->spectrogram);
  const sonde_field power = {
      rows, SONDE_FLOAT64, {whole.size[0], whole.size[1], 1}, {row_length(r), 1, 0}};
  sonde_field mean_power = power;
  mean_power.data = rows + whole.size[1];
  const sonde_output image = output_image(job, 0, &r->spectrogram, CUT_ANY_AXIS);
  const sonde_field* added = output_add_all(job, &image);
  field_copy(field_window(power, image.box), added[1]);
  field_copy(field_window(mean_power, image.box), added[2]);

  const double strongest =
      largest_double(job, field_numbers(job, power, box_count(whole)).at, box_count(whole));
  const double* levels = added[1].data;
  for (int64_t i = 0; i < box_count(image.box); ++i)
    ((float*)added[0].data)[i] =
        (float)(levels[i] > 0.0 ? fmax(10.0 * log10(levels[i] / strongest), -dynamic_range)
                                : -dynamic_range);
  if (strongest == 0.0)
    warn(job, "The gate hears no moving blood. Move it into the flow, or lower WallFilter.");
}

static void write_table(sonde_job* job, const recording* r, const double* rows) {
  const sonde_output table = output_table(job, 1, r->spectrogram.axes[0].size);
  const sonde_field* columns = output_add_all(job, &table);
  const double scale = r->info->velocity_per_shift;
  for (int64_t i = 0; i < table.box.size[0]; ++i) {
    const double* measures = rows + (i + 1) * row_length(r) - MEASURES;
    const double values[] = {
        time_of(r, i),        scale * measures[MEAN_SHIFT], scale * measures[PEAK_SHIFT],
        measures[MEAN_SHIFT], measures[PEAK_SHIFT],         measures[TOTAL_POWER]};
    for (int64_t column = 0; column < COUNT_OF(values); ++column)
      ((double*)columns[column].data)[i] = values[column];
  }
}

static void describe(sonde_job* job, const void* s) {
  declare_times(job, (sonde_numbers){0});
  const recording r = plan_recording(job, s, false);
  declare_grid(job, 0, &r.spectrogram);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  job_progress_span(job, 0.0, 0.3);
  recording r = plan_recording(job, s, true);
  r.patches = NEW(job, flow_frame, sonde_max(r.steps.count, 1));
  const int64_t spectra = r.spectrogram.axes[0].size, bins = r.spectrogram.axes[1].size;
  double* rows = NEW(job, double, spectra* row_length(&r));
  for (int64_t i = 0; i < spectra; ++i) {
    const sonde_mark mark = job_mark(job);
    const double share = 0.7 / (double)spectra, done = 0.3 + share * (double)i;
    job_progress_span(job, done, done + share);
    int64_t count = 0;
    const flow_frame* frames = frames_around(job, s, &r, time_of(&r, i), &count);
    if (i % team_size(job) == team_rank(job)) {
      double* row = rows + i * row_length(&r);
      sonde_doppler_result result = {row, row + bins};
      job_check(job, sonde_spectrum_of_frames(job_context(job), r.plan, frames, count,
                                              time_of(&r, i), (uint64_t)i, &result));
      row[2 * bins + TOTAL_POWER] = result.total_power;
      row[2 * bins + MEAN_SHIFT] = result.mean_shift;
      row[2 * bins + PEAK_SHIFT] = result.peak_shift;
    }
    job_rewind(job, mark);
  }
  team_reduce(job, rows, spectra * row_length(&r), SONDE_SUM);

  write_spectrogram(job, &r, rows, s->dynamic_range);
  if (job_holds_tables(job))
    write_table(job, &r, rows);
  drop_note(job, "LengthScale");
  drop_note(job, "TimeScale");
  record_number(job, "PRF", s->doppler.prf);
  record_number(job, "DopplerAngle", s->doppler.angle);
  record_numbers(job, "GatePosition", r.info->gate, 3);
}

const sonde_stage_kind doppler_stage = {
    .name = "Doppler",
    .summary = "Listen to a flow with pulsed Doppler.",
    .purpose = "Carry scatterers through a flow and a range gate, and get the Doppler spectrogram "
               "with the mean and peak velocity.",
    .help = "The first output is the spectrogram: x is the time in seconds and y the velocity in "
            "m/s, positive towards the transducer. The second is a table with a row for each "
            "spectrum. All time steps of the input are used.",
    .spans_series = true,
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "The flow: an image or any mesh, steady or with time steps."},
               TRANSDUCER_PORT},
    .outputs = {{"Spectrogram", SONDE_PORT_IMAGE, spectrogram_arrays, "Slice"},
                {"Velocities", SONDE_PORT_TABLE, table_arrays, .hidden = true}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(sonde_placed_probe),
    .forget = forget_probe};
