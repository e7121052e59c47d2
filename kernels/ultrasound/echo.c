/* The front end of pulse-echo.
 *
 * The wave at a scatterer gets only a short filter, which limits its band. The burst and the
 * probe's responses are applied once for each channel, together with the tilt that loss gives the
 * spectrum. That tilt belongs to the path c (t - delay): the channel's filter takes c t, and the
 * transmit sum takes the rest. */
#include "core/field.h"
#include "ultrasound/pulse_table.h"
#include "ultrasound/sender.h"
#include "ultrasound/tiers.h"

#include <inttypes.h>
#include <math.h>

enum {
  RAW_PER_PERIOD = BINS_PER_PERIOD / 2,
  FINE_PER_RAW = 32, /* the channel filter's pulse is interpolated linearly from this rate */
  RAW_BYTES_AT_ONCE = 64 << 20,
  MOST_TRANSMITS_AT_ONCE = 256
};

sonde_echo_params sonde_echo_defaults(void) {
  return (sonde_echo_params){.medium = sonde_medium_defaults()};
}

static double sampling_of(const sonde_echo_params* params, const sonde_probe* probe) {
  return params->sampling_frequency != 0.0 ? params->sampling_frequency
                                           : 4.0 * probe->info.emission.frequency;
}

static sonde_status start_call(sonde_context* context, const sonde_echo_params* params,
                               const sonde_probe* probe, sender* from) {
  SONDE_TRY(sonde_check_medium(context, &params->medium));
  SONDE_TRY(sonde_require_pulse(context, probe));
  SONDE_TRY(sonde_check_sampling(context, probe, sampling_of(params, probe)));
  sonde_transmits transmits;
  SONDE_TRY(sonde_resolve_transmits(context, probe, &params->transmits, &transmits));
  return sonde_sender_create(context, probe, &params->medium, &transmits, from);
}

static sonde_status fail_too_far(sonde_context* context) {
  return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                    "Scatterers lie more than %d wavelengths from the transducer. Check "
                    "LengthUnit, or remove them.",
                    MOST_WAVELENGTHS);
}

sonde_status sonde_echo_sample_count(sonde_context* context, const sonde_echo_params* params,
                                     const sonde_probe* probe, double distance, int64_t* samples) {
  SONDE_BEGIN(context);
  if (!params || !probe || !samples)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  sender from = {0};
  double delays[2] = {0.0, 0.0};
  const sonde_status status = start_call(context, params, probe, &from);
  if (status == SONDE_OK)
    sonde_delay_range(&from, delays);
  sonde_sender_release(&from);
  SONDE_TRY(status);
  const sonde_emission* emission = &probe->info.emission;
  const double speed = 1e-3 * params->medium.sound_speed;
  if (!(fabs(distance) < MOST_WAVELENGTHS * speed / emission->frequency))
    return fail_too_far(context);
  double lens = 0.0;
  for (int64_t element = 0; element < probe->info.elements; ++element)
    lens = fmax(lens, probe->groups[element].latest);
  const double last = 2.0 * (fabs(distance) + sonde_probe_radius(probe)) / speed + delays[1] +
                      lens +
                      (0.5 * emission->cycles + sonde_ringing(emission)) / emission->frequency;
  *samples = (int64_t)fmax(ceil(last * sampling_of(params, probe)), 1.0) + 1;
  return SONDE_OK;
}

/* Keeps the scatterers that can give an echo. */
static sonde_status read_scatterers(sonde_context* context, const sonde_echo_params* params,
                                    const sonde_probe* probe, const sonde_scatterers* scatterers,
                                    point_list* points) {
  const int64_t count = sonde_sample_count(scatterers->sites.size);
  SONDE_TRY(sonde_points_create(context, count, points));
  int64_t too_far = 0;
  SONDE_TRY(sonde_read_points(context, probe, &params->medium, &scatterers->sites, 0, count, points,
                              &too_far));
  if (too_far > 0)
    return fail_too_far(context);
  enum {
    RUN = 1024
  };
  float reflectivity[RUN];
  int64_t kept = 0, bad = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (i % RUN == 0)
      sonde_field_read(&scatterers->reflectivity, i, sonde_min(RUN, count - i), SONDE_FLOAT32,
                       reflectivity);
    const float amplitude = reflectivity[i % RUN];
    const bool usable = points->amplitude[i] != 0.0F && isfinite(amplitude);
    bad += !usable && amplitude != 0.0F;
    for (int axis = 0; axis < 3; ++axis)
      points->position[axis][kept] = points->position[axis][i];
    points->amplitude[kept] = amplitude;
    kept += usable && amplitude != 0.0F;
  }
  points->count = kept;
  if (bad > 0)
    sonde_warn(context,
               "%" PRId64 " scatterers have a position or a reflectivity that is not finite, and "
               "are left out.",
               bad);
  return SONDE_OK;
}

static void fill_filter_row(const pulse_table* table, double path, double first_tap, int64_t taps,
                            float* weights) {
  const double place = fmax((path - table->first) * table->nodes_per_mm, 0.0);
  const int64_t node = sonde_min((int64_t)place, table->nodes - 1);
  const float beyond = (float)fmin(place - (double)node, 1.0);
  const float* near = table->values + node * table->stride + PULSE_MARGIN;
  const float* far = node + 1 < table->nodes ? near + table->stride : near;
  const float later = (float)(first_tap - floor(first_tap));
  int64_t at = (int64_t)floor(first_tap);
  for (int64_t k = 0; k < taps; ++k, at -= FINE_PER_RAW) {
    if (at < -1) {
      weights[k] = 0.0F;
      continue;
    }
    const float before = near[at] + beyond * (far[at] - near[at]);
    const float after = near[at + 1] + beyond * (far[at + 1] - near[at + 1]);
    weights[k] = before + later * (after - before);
  }
}

/* Also lays out the raw channels, which the filter reads. */
static sonde_status fill_filter(sonde_context* context, const pulse_table* table,
                                double raw_per_sample, double mm_per_sample, double first_path,
                                int64_t first_bin, echo_job* job) {
  channel_filter* filter = &job->filter;
  const double reach = (double)table->centre / FINE_PER_RAW;
  filter->outputs = job->rf.size[0];
  filter->taps =
      sonde_divide_up((int64_t)(2.0 * reach) + 2, FILTER_TAP_MULTIPLE) * FILTER_TAP_MULTIPLE;
  filter->start = sonde_allocate(context, filter->outputs, sizeof *filter->start);
  filter->weights = sonde_allocate(context, filter->outputs * filter->taps, sizeof(float));
  if (!filter->start || !filter->weights)
    return SONDE_ERROR_MEMORY;
  job->raw_first = (int32_t)sonde_min(first_bin / 2 - 2, -(int64_t)reach - 1);
  for (int64_t n = 0; n < filter->outputs; ++n) {
    const double time = (double)n * raw_per_sample, start = ceil(time - reach);
    filter->start[n] = (int32_t)start - job->raw_first;
    fill_filter_row(table, first_path + (double)n * mm_per_sample,
                    table->centre + (time - start) * FINE_PER_RAW, filter->taps,
                    filter->weights + n * filter->taps);
  }
  job->raw_needed = filter->start[filter->outputs - 1] + (int32_t)filter->taps;
  const int64_t longest_echo = (wave_floats(&job->from) + job->from.element_width) / 2;
  job->raw_length = (int32_t)sonde_divide_up(job->raw_needed + longest_echo, 4) * 4;
  return SONDE_OK;
}

static sonde_status prepare(sonde_context* context, const sonde_echo_params* params,
                            const sonde_probe* probe, echo_job* job) {
  sender* from = &job->from;
  const sonde_emission* emission = &probe->info.emission;
  const double speed = 1e-3 * params->medium.sound_speed, sampling = sampling_of(params, probe);
  const double duration = (double)job->rf.size[0] / sampling;
  SONDE_TRY(sonde_check_range(context, "Duration", duration, 0.0,
                              4.0 * MOST_WAVELENGTHS / emission->frequency, "microseconds"));
  double delays[2], lens = 0.0;
  sonde_delay_range(from, delays);
  for (const emitter_group* at = probe->groups; at < probe->groups + from->elements; ++at)
    lens = fmin(lens, at->earliest);

  /* The tilt counts from the latest delay, so that the transmit sum only ever adds loss. */
  pulse_recipe recipe = {.emission = emission,
                         .medium = &params->medium,
                         .limiter = 1,
                         .gain = 1.0,
                         .rate = BINS_PER_PERIOD,
                         .path = {0.0, speed * (delays[1] - delays[0])}};
  SONDE_TRY(sonde_tabulate_pulse(context, &recipe, &from->pulse));
  from->pulse.first = (float)(-speed * delays[1]);
  from->path_per_us = (float)-speed;
  from->tilted = from->pulse.nodes > 1;

  recipe.burst = true;
  recipe.responses = recipe.splines = 2;
  recipe.limiter = -1;
  recipe.gain = 1.0 / RAW_PER_PERIOD;
  recipe.rate = RAW_PER_PERIOD * FINE_PER_RAW;
  recipe.path[0] = -recipe.path[1];
  recipe.path[1] = speed * (duration - delays[1]);
  const int64_t first_bin = (int64_t)floor((delays[0] + lens) * from->medium.bins_per_us) -
                            from->pulse.centre - BIN_MARGIN;
  pulse_table table = {0};
  sonde_status status = sonde_tabulate_pulse(context, &recipe, &table);
  if (status == SONDE_OK)
    status = fill_filter(context, &table, RAW_PER_PERIOD * emission->frequency / sampling,
                         speed / sampling, -speed * delays[1], first_bin, job);
  sonde_free(table.values);
  return status;
}

/* Transmits go in parts, so that the raw channels stay small beside the result. */
static sonde_status sum_in_parts(sonde_context* context, const echo_job* job) {
  const sender* from = &job->from;
  double seconds = 0.0;
  for (int i = 0; i < job->tier_count; ++i)
    seconds += echo_seconds(from, &job->tiers[i]);
  const int64_t most = sonde_min(
      sonde_max(RAW_BYTES_AT_ONCE / (from->elements * job->raw_length * (int64_t)sizeof(float)), 1),
      MOST_TRANSMITS_AT_ONCE);
  for (int64_t first = 0; first < from->transmits; first += most) {
    echo_job part = *job;
    part.from.transmits = sonde_min(most, from->transmits - first);
    part.from.firings += first * from->elements;
    part.from.groups += first;
    part.rf = sonde_field_window(&job->rf, (int64_t[]){0, 0, first},
                                 (int64_t[]){job->rf.size[0], from->elements, part.from.transmits});
    sonde_progress_span(context, (double)first / (double)from->transmits,
                        (double)(first + part.from.transmits) / (double)from->transmits);
    SONDE_TRY_DRIVER(context, seconds, echo_driver, sonde_sum_echoes_f32, &part);
  }
  return SONDE_OK;
}

static sonde_status compute(sonde_context* context, const sonde_echo_params* params,
                            const sonde_probe* probe, const sonde_scatterers* scatterers,
                            point_list* points, tier_list* tiers, echo_job* job) {
  SONDE_TRY(start_call(context, params, probe, &job->from));
  SONDE_TRY(sonde_check_sites(context, &scatterers->sites));
  SONDE_TRY(sonde_check_inputs(context, "Reflectivity", &scatterers->reflectivity, 1,
                               scatterers->sites.size));
  const int64_t size[3] = {job->rf.size[0], job->from.elements, job->from.transmits};
  SONDE_TRY(sonde_check_size(context, "RF", size));
  SONDE_TRY(sonde_check_outputs(context, "RF", &job->rf, 1, size));
  SONDE_TRY(read_scatterers(context, params, probe, scatterers, points));
  SONDE_TRY(prepare(context, params, probe, job));
  SONDE_TRY(sonde_sort_into_tiers(context, probe, &job->from, true, points, tiers));
  job->tiers = tiers->at;
  job->tier_count = tiers->count;
  return sum_in_parts(context, job);
}

sonde_status sonde_pulse_echo(sonde_context* context, const sonde_echo_params* params,
                              const sonde_probe* probe, const sonde_scatterers* scatterers,
                              const sonde_field* rf) {
  SONDE_BEGIN(context);
  if (!params || !probe || !scatterers || !rf)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  echo_job job = {.rf = *rf};
  point_list points = {0};
  tier_list tiers = {0};
  const sonde_status status = compute(context, params, probe, scatterers, &points, &tiers, &job);
  sonde_tiers_release(&tiers);
  sonde_sender_release(&job.from);
  sonde_free(points.position[0]);
  sonde_free(job.filter.start);
  sonde_free(job.filter.weights);
  return status;
}
