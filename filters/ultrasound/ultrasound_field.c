/* The pressure of a transducer's transmit, on an image or at any points: docs/ultrasound.md. */
#include "filters/ultrasound/probe.h"

typedef struct {
  sonde_medium_settings medium;
  int steps;
  double time;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    INCLUDE(medium_options, medium),
    GROUP("Pressure"),
    NUMBER("AnimationSteps", steps, .least = 2, .most = 1e6, .unit = "1",
           .help = "Makes an animation with this many steps, in microseconds, over which the pulse "
                   "crosses the input. With 0, Pressure is that at Time."),
    NUMBER("Time", time, .initial = "10", .least = -1e9, .most = 1e9, .unit = "us",
           .shown_if = "AnimationSteps=0",
           .help = "Of Pressure. At 0 the middle of the pulse leaves an element with no delay."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"PressureRMS", "1", "Over the duration of the drive."},
    {"PressurePeak", "1", "The largest magnitude."},
    {"Pressure", "1", "At one time."},
    {"Valid", "1", "0 where the pressure could not be computed.", .type = SONDE_UINT8},
    {0}};

/* Collective: the corners of the input's blocks, in the probe's frame. */
static sonde_reach reach_of(sonde_job* job, const sonde_placed_probe* probe, double unit) {
  const sonde_input* input = job_input(job, 0);
  sonde_reach reach = NO_REACH;
  for (int64_t b = 0; b < input->blocks.count; ++b) {
    sonde_vector ends[2];
    block_bounds(input->blocks.at[b], &ends[0], &ends[1]);
    for (int corner = 0; corner < 8; ++corner) {
      const sonde_vector point = {
          {ends[corner & 1].at[0], ends[corner >> 1 & 1].at[1], ends[corner >> 2].at[2]}};
      reach_add(&reach, in_probe_frame(probe, point, unit));
    }
  }
  reach_join(job, &reach);
  return reach;
}

/* From the start of the transmit until it has crossed the input; one period of a continuous wave.
 */
static sonde_numbers animation_times(sonde_job* job, const settings* s) {
  const sonde_placed_probe* probe = probe_of(job);
  const sonde_emission* emission = &probe->info->emission;
  double latest = 0.0;
  for (int64_t i = 0; i < probe->info->elements; ++i)
    latest = fmax(latest, probe->info->delay[i]);
  const double speed = choose_sound_speed(job, probe, s->medium.medium.sound_speed);
  const double period = 1.0 / emission->frequency;
  const double unit = choose_length_unit(job, &s->medium, probe, job_input(job, 0));
  const double crossing =
      1e3 * reach_of(job, probe, unit).farthest / speed + latest + 0.5 * emission->cycles * period;
  const double step = emission->cycles == 0.0 ? period / s->steps : crossing / (s->steps - 1);
  const sonde_numbers times = numbers_new(job, s->steps);
  for (int64_t i = 0; i < times.count; ++i)
    times.at[i] = (double)i * step;
  return times;
}

static void describe(sonde_job* job, const void* untyped) {
  declare_points(job, 0, NULL, 0);
  if (((const settings*)untyped)->steps > 0)
    declare_times(job, animation_times(job, untyped));
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  job_input(job, 0);
  const sonde_placed_probe* probe = summing_probe_of(job, &s->medium);
  sonde_pressure_params pressure = {s->medium.medium, s->time};
  pressure.medium.sound_speed = choose_sound_speed(job, probe, pressure.medium.sound_speed);
  if (s->steps > 0) {
    pressure.time = isnan(job_time(job)) ? 0.0 : job_time(job);
    set_output_time(job, pressure.time);
  }
  record_number(job, "PressureTime", pressure.time);
  const double unit = choose_length_unit(job, &s->medium, probe, job_input(job, 0));
  const sonde_reach reach = reach_of(job, probe, unit);
  warn_if_out_of_view(job, probe, &reach);

  sonde_batches* batches = batches_with_results(job, 0, NULL, 0, arrays, COUNT_OF(arrays) - 1);
  for (const sonde_batch* batch; (batch = next_batch(job, batches));) {
    sonde_sites sites = sonde_sites_defaults();
    sites.length_unit = unit;
    COPY_LATTICE(sites, *batch);
    fields_store(batch->positions, sites.position);
    const sonde_fields* results = batch->results;
    const sonde_pressure_result result = {*results[0].at, *results[1].at, *results[2].at,
                                          *results[3].at};
    job_check(job,
              sonde_pressure_field(job_context(job), &pressure, probe->probe, &sites, &result));
  }
}

const sonde_stage_kind ultrasound_field_stage = {
    .name = "UltrasoundField",
    .summary = "Compute a transducer's pressure field.",
    .purpose = "Compute the pressure of a transducer's transmit on an image, or at any points.",
    .help =
        "Sums the waves from the whole aperture. Pressures are in units of the plane wave that the "
        "transducer's surface sends.",
    .has_times = true,
    SETTINGS_FROM(options, NULL),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "Where to compute: an image, or any points."},
               TRANSDUCER_PORT},
    .outputs = {{.gives = SONDE_PORT_LIKE_INPUT, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(sonde_placed_probe),
    .forget = forget_probe};
