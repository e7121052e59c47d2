/* The front end of the pressure field. */
#include "core/field.h"
#include "ultrasound/pulse_table.h"
#include "ultrasound/sender.h"
#include "ultrasound/tiers.h"

#include <inttypes.h>
#include <math.h>

enum {
  POINTS_AT_ONCE = 1 << 20
};

sonde_pressure_params sonde_pressure_defaults(void) {
  return (sonde_pressure_params){.medium = sonde_medium_defaults()};
}

/* The nodes' spacing does not depend on the points, so neither does a point's result. */
static sonde_status tabulate(sonde_context* context, const sonde_pressure_params* params,
                             const sonde_probe* probe, pressure_job* job) {
  const pulse_recipe recipe = {.emission = &probe->info.emission,
                               .medium = &params->medium,
                               .burst = true,
                               .responses = 1,
                               .splines = 1,
                               .gain = 1.0,
                               .rate = BINS_PER_PERIOD,
                               .path = {0.0, INFINITY}};
  SONDE_TRY(sonde_tabulate_pulse(context, &recipe, &job->from.pulse));
  job->from.tilted = job->from.pulse.nodes > 1;
  job->from.path_per_mm = 1.0F;
  return SONDE_OK;
}

static void write_results(const pressure_job* job, const sonde_pressure_result* result,
                          int64_t first) {
  const sonde_field* const fields[] = {[MEASURE_RMS] = &result->rms,
                                       [MEASURE_PEAK] = &result->peak,
                                       [MEASURE_PRESSURE] = &result->pressure};
  const float gain = job->continuous ? (float)(1.0 / sonde_spline_gain(1.0)) : 1.0F;
  const int64_t count = job->points.count;
  for (int measure = 0; measure < MEASURE_COUNT; ++measure) {
    float* values = job->measures[measure];
    for (int64_t i = 0; i < count; ++i)
      values[i] = job->points.amplitude[i] != 0.0F ? gain * values[i] : NAN;
    sonde_field_write(fields[measure], first, count, SONDE_FLOAT32, values);
  }
  sonde_field_write(&result->valid, first, count, SONDE_FLOAT32, job->points.amplitude);
}

/* `share` is the job's part of all points. */
static sonde_status sum_tiers(sonde_context* context, const pressure_job* job,
                              const tier_list* tiers, double share) {
  const double seconds = sonde_tiers_seconds(&job->from, tiers);
  const double from = context->span_from, per_second = (context->span_to - from) / seconds;
  double done = 0.0;
  for (const tier* at = tiers->at; at < tiers->at + tiers->count; ++at) {
    pressure_job part = *job;
    part.from.sources = at->sources;
    part.points = at->points;
    for (int measure = 0; measure < MEASURE_COUNT; ++measure)
      part.measures[measure] += at->first;
    const double before = done;
    done += sonde_tier_seconds(&job->from, at);
    sonde_progress_span(context, from + per_second * before, from + per_second * done);
    SONDE_TRY_DRIVER(context, seconds / share, pressure_driver, sonde_sum_pressure_f32, &part);
  }
  for (int measure = 0; measure < MEASURE_COUNT; ++measure)
    sonde_restore_order(tiers, job->measures[measure], 1);
  sonde_restore_order(tiers, job->points.amplitude, 1);
  return SONDE_OK;
}

static sonde_status compute(sonde_context* context, const sonde_pressure_params* params,
                            const sonde_probe* probe, const sonde_sites* sites,
                            const sonde_pressure_result* result, pressure_job* job) {
  sonde_transmits own;
  SONDE_TRY(sonde_resolve_transmits(context, probe, &(sonde_transmits){0}, &own));
  SONDE_TRY(sonde_sender_create(context, probe, &params->medium, &own, &job->from));
  if (!job->continuous)
    SONDE_TRY(tabulate(context, params, probe, job));
  const int64_t count = sonde_sample_count(sites->size), most = sonde_min(count, POINTS_AT_ONCE);
  SONDE_TRY(sonde_points_create(context, most, &job->points));
  job->measures[0] = sonde_allocate(context, MEASURE_COUNT * most, sizeof(float));
  if (!job->measures[0])
    return SONDE_ERROR_MEMORY;
  for (int measure = 1; measure < MEASURE_COUNT; ++measure)
    job->measures[measure] = job->measures[0] + measure * most;

  int64_t too_far = 0;
  for (int64_t first = 0; first < count; first += most) {
    const int64_t part = sonde_min(most, count - first);
    sonde_progress_span(context, (double)first / (double)count,
                        (double)(first + part) / (double)count);
    SONDE_TRY(sonde_read_points(context, probe, &params->medium, sites, first, part, &job->points,
                                &too_far));
    tier_list tiers;
    sonde_status status =
        sonde_sort_into_tiers(context, probe, &job->from, false, &job->points, &tiers);
    if (status == SONDE_OK)
      status = sum_tiers(context, job, &tiers, (double)part / (double)count);
    sonde_tiers_release(&tiers);
    SONDE_TRY(status);
    write_results(job, result, first);
  }
  if (too_far > 0)
    sonde_warn(context,
               "%" PRId64 " points lie more than %d wavelengths from the transducer, and are not "
               "valid. Check LengthUnit.",
               too_far, MOST_WAVELENGTHS);
  return SONDE_OK;
}

sonde_status sonde_pressure_field(sonde_context* context, const sonde_pressure_params* params,
                                  const sonde_probe* probe, const sonde_sites* sites,
                                  const sonde_pressure_result* result) {
  SONDE_BEGIN(context);
  if (!params || !probe || !sites || !result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(sonde_check_medium(context, &params->medium));
  SONDE_TRY(sonde_check_range(context, "Time", params->time, -1e9, 1e9, "microseconds"));
  SONDE_TRY(sonde_check_sites(context, sites));
  const sonde_field outputs[] = {result->rms, result->peak, result->pressure, result->valid};
  SONDE_TRY(sonde_check_outputs(context, "A result", outputs, 4, sites->size));

  const sonde_emission* emission = &probe->info.emission;
  pressure_job job = {.continuous = emission->cycles == 0.0};
  double snapshot = params->time * emission->frequency * BINS_PER_PERIOD;
  if (job.continuous)
    snapshot = fmod(snapshot, BINS_PER_PERIOD);
  else
    job.mean_square_per_bin = (float)(1.0 / (emission->cycles * BINS_PER_PERIOD));
  job.snapshot_bin = (int32_t)fmax(fmin(floor(snapshot), 1e9), -1e9);
  job.snapshot_fraction = (float)(snapshot - floor(snapshot));
  const sonde_status status = compute(context, params, probe, sites, result, &job);
  sonde_sender_release(&job.from);
  sonde_free(job.points.position[0]);
  sonde_free(job.measures[0]);
  return status;
}
