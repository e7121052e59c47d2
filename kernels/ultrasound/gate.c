/* A Doppler plan, and the gate's sample of single scatterers.
 *
 * By reciprocity the receiving elements are a second transmit, whose delays are minus the times at
 * which they are sampled. The sample is then the two sums' convolution with the pulse, at time 0.
 */
#include "core/field.h"
#include "core/vectors.h"
#include "ultrasound/beam.h"
#include "ultrasound/doppler_plan.h"
#include "ultrasound/pulse_table.h"
#include "ultrasound/tiers.h"

#include <string.h>

sonde_doppler_params sonde_doppler_defaults(void) {
  return (sonde_doppler_params){.medium = sonde_medium_defaults(),
                                .gate_length = 1.0,
                                .prf = 8.0,
                                .pulses = 128,
                                .scatterers = 1000,
                                .spectra = 1};
}

static sonde_status check_params(sonde_context* context, const sonde_doppler_params* params,
                                 const sonde_probe* probe) {
  SONDE_TRY(sonde_check_medium(context, &params->medium));
  SONDE_TRY(sonde_require_pulse(context, probe));
  const double wavelength = 1e-3 * params->medium.sound_speed / probe->info.emission.frequency;
  const double reach = 0.25 * MOST_WAVELENGTHS * wavelength;
  for (int axis = 0; axis < 3; ++axis)
    SONDE_TRY(sonde_check_range(context, "Gate", params->gate[axis], -reach, reach, "mm"));
  SONDE_TRY(sonde_check_range(context, "GateLength", params->gate_length, 0.0, 1000.0 * wavelength,
                              "mm"));
  SONDE_TRY(sonde_check_range(context, "PRF", params->prf, 0.001, 500.0, "kHz"));
  SONDE_TRY(sonde_check_range(context, "Pulses", (double)params->pulses, 8, 8192, ""));
  SONDE_TRY(sonde_check_range(context, "Scatterers", (double)params->scatterers, 1,
                              floor(1e8 / (double)params->pulses), ""));
  SONDE_TRY(sonde_check_range(context, "DopplerAngle", params->angle, 0.0, 89.0, "degrees"));
  SONDE_TRY(sonde_check_range(context, "Baseline", params->baseline, -0.5, 0.5, "of the PRF"));
  return sonde_check_range(context, "WallFilter", params->wall_filter, 0.0, 0.5 * params->prf,
                           "kHz");
}

/* Gives the time at which the transmit reaches the gate. */
static sonde_status place_gate(sonde_context* context, sonde_doppler_plan* plan, const beam* sent,
                               double* arrival) {
  const wavefront* front = &sent->front;
  const bool at_focus = dot(plan->params.gate, plan->params.gate) == 0.0;
  if (at_focus && !sent->focused)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The transducer has no focus for the gate to take. Set Gate.");
  double *x = plan->axes[0], *y = plan->axes[1], *z = plan->axes[2];
  for (int axis = 0; axis < 3; ++axis) {
    plan->gate[axis] = at_focus ? front->centre[axis] + front->direction[axis] / front->curvature
                                : plan->params.gate[axis];
    z[axis] = plan->gate[axis] - front->centre[axis];
  }
  z[1] = plan->probe->info.emission.line_sources ? 0.0 : z[1];
  plan->range = sqrt(dot(z, z));
  if (!(plan->gate[2] > plan->probe->info.low[2] + 1e-3) || !normalize(z))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Gate lies on or behind the transducer's face. Give its depth in mm as the "
                      "third coordinate.");
  x[0] = z[2], x[1] = 0.0, x[2] = -z[0];
  if (!normalize(x))
    x[0] = 1.0;
  cross(z, x, y);
  const double in_plane[3] = {plan->gate[0], front->centre[1] + plan->range * z[1], plan->gate[2]};
  double path = sonde_wavefront_path(front, in_plane);
  if (plan->range * front->curvature > 1.0)
    path = 2.0 / front->curvature - path;
  *arrival = (sent->start + path) / (1e-3 * plan->params.medium.sound_speed);
  return SONDE_OK;
}

/* If the gate is at the focus the two ways differ by a constant, and one sum serves both. */
static sonde_status aim(sonde_context* context, sonde_doppler_plan* plan, double arrival,
                        double* delay, double* weight) {
  const sonde_probe* probe = plan->probe;
  const int64_t elements = probe->info.elements;
  const double speed = 1e-3 * plan->params.medium.sound_speed;
  const double gate[3] = {plan->gate[0], probe->info.emission.line_sources ? 0.0 : plan->gate[1],
                          plan->gate[2]};
  double least = INFINITY, greatest = -INFINITY, least_area = INFINITY, greatest_area = 0.0;
  for (int64_t i = 0; i < elements; ++i) {
    const probe_element* element = &probe->elements[i];
    delay[i] = probe->delay[i];
    weight[i] = probe->weight[i];
    delay[elements + i] = -arrival - distance_between(gate, element->centre) / speed;
    weight[elements + i] = weight[i] != 0.0 ? weight[i] / element->area : 0.0;
    if (weight[i] == 0.0)
      continue;
    least = fmin(least, delay[elements + i] - delay[i]);
    greatest = fmax(greatest, delay[elements + i] - delay[i]);
    least_area = fmin(least_area, element->area);
    greatest_area = fmax(greatest_area, element->area);
  }
  const bool alike = (greatest - least) * probe->info.emission.frequency < 1e-4 &&
                     greatest_area < (1.0 + 1e-5) * least_area;
  for (int64_t i = 0; i < elements && alike; ++i)
    delay[i] += 0.25 * (least + greatest);
  const sonde_transmits ways = {alike ? 1 : 2, delay, weight};
  SONDE_TRY(sonde_sender_create(context, probe, &plan->params.medium, &ways, &plan->job.from));

  /* The receiver lacks the factor that the sender gives each transmit. */
  const double wavelength = speed / probe->info.emission.frequency;
  const double gain = (probe->info.emission.line_sources ? sqrt(wavelength) : wavelength) /
                      (alike ? least_area : 1.0);
  pulse_recipe recipe = {.emission = &probe->info.emission,
                         .medium = &plan->params.medium,
                         .burst = true,
                         .responses = 2,
                         .splines = 2,
                         .gate = 2.0 * plan->params.gate_length / wavelength,
                         .gain =
                             -gain, /* a later arrival is sampled earlier, and this part is odd */
                         .rate = BINS_PER_PERIOD,
                         .path = {2.0 * plan->range, 2.0 * plan->range}};
  SONDE_TRY(sonde_tabulate_pulse(context, &recipe, &plan->job.gate[0]));
  recipe.gain = gain;
  recipe.quadrature = true;
  return sonde_tabulate_pulse(context, &recipe, &plan->job.gate[1]);
}

static void describe(sonde_doppler_plan* plan) {
  const sonde_doppler_params* params = &plan->params;
  const sonde_probe_info* probe = &plan->probe->info;
  sonde_doppler_info* info = &plan->info;
  for (int k = 0; k < 3; ++k) {
    const double column[3] = {probe->axes[0][k], probe->axes[1][k], probe->axes[2][k]};
    info->corner[k] = info->gate[k] = probe->origin[k] + dot(plan->gate, column);
    for (int axis = 0; axis < 3; ++axis) {
      info->corner[k] += plan->low[axis] * dot(plan->axes[axis], column);
      info->edges[axis][k] = (plan->high[axis] - plan->low[axis]) * dot(plan->axes[axis], column);
    }
  }
  info->shift_step = params->prf / (double)params->pulses;
  info->first_shift = round((params->baseline - 0.5) * (double)params->pulses) * info->shift_step;
  info->velocity_per_shift =
      0.5e-3 * params->medium.sound_speed /
      (probe->emission.frequency * cos(params->angle * SONDE_RADIANS_PER_DEGREE));
}

static sonde_status build(sonde_context* context, sonde_doppler_plan* plan) {
  const sonde_probe* probe = plan->probe;
  sonde_transmits own;
  SONDE_TRY(sonde_resolve_transmits(context, probe, &(sonde_transmits){0}, &own));
  if (probe->own)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Delay or Weight varies inside an element, which Doppler cannot receive "
                      "with. Put the variation into LensDelay or Area.");
  const beam sent = sonde_fit_beam(probe, &own, 0, 1e-3 * plan->params.medium.sound_speed);
  double arrival = 0.0;
  SONDE_TRY(place_gate(context, plan, &sent, &arrival));
  double* ways = sonde_allocate(context, 4 * probe->info.elements, sizeof *ways);
  if (!ways)
    return SONDE_ERROR_MEMORY;
  const sonde_status status = aim(context, plan, arrival, ways, ways + 2 * probe->info.elements);
  sonde_free(ways);
  SONDE_TRY(status);
  SONDE_TRY(sonde_map_sample_volume(context, plan));
  describe(plan);
  const double round_trip = 2e3 * plan->range / plan->params.medium.sound_speed;
  if (round_trip * plan->params.prf > 1e3)
    sonde_warn(context,
               "At a PRF of %g kHz a pulse leaves before the gate's echo is back. A scanner would "
               "also hear shallower flow, which is not simulated. Keep PRF under %.3g kHz.",
               plan->params.prf, 1e3 / round_trip);
  return SONDE_OK;
}

sonde_status sonde_doppler_plan_create(sonde_context* context, const sonde_doppler_params* params,
                                       const sonde_probe* probe, sonde_doppler_plan** plan) {
  if (plan)
    *plan = NULL;
  SONDE_BEGIN(context);
  if (!params || !probe || !plan)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(check_params(context, params, probe));
  sonde_doppler_plan* made = sonde_allocate(context, 1, sizeof *made);
  if (!made)
    return SONDE_ERROR_MEMORY;
  *made = (sonde_doppler_plan){.params = *params, .probe = probe};
  const sonde_status status = build(context, made);
  if (status == SONDE_OK)
    *plan = made;
  else
    sonde_doppler_plan_destroy(made);
  return status;
}

void sonde_doppler_plan_destroy(sonde_doppler_plan* plan) {
  if (!plan)
    return;
  sonde_sender_release(&plan->job.from);
  sonde_free(plan->job.gate[0].values);
  sonde_free(plan->job.gate[1].values);
  sonde_free(plan->table.values);
  sonde_free(plan);
}

const sonde_doppler_info* sonde_doppler_plan_describe(const sonde_doppler_plan* plan) {
  return plan ? &plan->info : NULL;
}

static sonde_status sum_tiers(sonde_context* context, const gate_job* job, const tier_list* tiers) {
  const double seconds = sonde_tiers_seconds(&job->from, tiers);
  const double from = context->span_from, to = context->span_to;
  double done = 0.0;
  for (const tier* at = tiers->at; at < tiers->at + tiers->count; ++at) {
    gate_job part = *job;
    part.from.sources = at->sources;
    part.points = at->points;
    part.samples += 2 * at->first;
    const double before = done;
    done += sonde_tier_seconds(&job->from, at) / seconds;
    sonde_progress_span(context, from + (to - from) * before, from + (to - from) * done);
    SONDE_TRY_DRIVER(context, seconds, gate_driver, sonde_sum_gate_f32, &part);
  }
  sonde_restore_order(tiers, job->samples, 2);
  sonde_restore_order(tiers, job->points.amplitude, 1);
  return SONDE_OK;
}

static sonde_status sum_gate(sonde_context* context, const sonde_probe* probe,
                             const gate_job* job) {
  tier_list tiers;
  sonde_status status =
      sonde_sort_into_tiers(context, probe, &job->from, true, &job->points, &tiers);
  if (status == SONDE_OK)
    status = sum_tiers(context, job, &tiers);
  sonde_tiers_release(&tiers);
  return status;
}

sonde_status sonde_sum_at_places(sonde_context* context, const sonde_doppler_plan* plan,
                                 const float* places, int64_t count, float* samples) {
  gate_job job = plan->job;
  SONDE_TRY(sonde_points_create(context, count, &job.points));
  job.points.count = count;
  job.samples = samples;
  for (int k = 0; k < 3; ++k) {
    const double column[3] = {plan->axes[0][k], plan->axes[1][k], plan->axes[2][k]};
    for (int64_t i = 0; i < count && (k != 1 || !job.from.medium.line_sources); ++i)
      job.points.position[k][i] =
          (float)(plan->gate[k] +
                  dot(column, (double[]){places[3 * i], places[3 * i + 1], places[3 * i + 2]}));
  }
  for (int64_t i = 0; i < count; ++i)
    job.points.amplitude[i] = 1.0F;
  const sonde_status status = sum_gate(context, plan->probe, &job);
  sonde_free(job.points.position[0]);
  return status;
}

sonde_status sonde_doppler_sample(sonde_context* context, const sonde_doppler_plan* plan,
                                  const sonde_sites* sites, const sonde_field iq[2]) {
  SONDE_BEGIN(context);
  if (!plan || !sites || !iq)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(sonde_check_sites(context, sites));
  SONDE_TRY(sonde_check_outputs(context, "A result", iq, 2, sites->size));
  const int64_t count = sonde_sample_count(sites->size);
  gate_job job = plan->job;
  SONDE_TRY(sonde_points_create(context, count, &job.points));
  job.samples = sonde_allocate(context, 2 * count, sizeof(float));
  sonde_status status = job.samples ? sonde_read_points(context, plan->probe, &plan->params.medium,
                                                        sites, 0, count, &job.points, &(int64_t){0})
                                    : SONDE_ERROR_MEMORY;
  if (status == SONDE_OK)
    status = sum_gate(context, plan->probe, &job);
  for (int part = 0; part < 2 && status == SONDE_OK; ++part) {
    float* values = job.points.position[0];
    for (int64_t i = 0; i < count; ++i)
      values[i] = job.points.amplitude[i] != 0.0F ? job.samples[2 * i + part] : NAN;
    sonde_field_write(&iq[part], 0, count, SONDE_FLOAT32, values);
  }
  sonde_free(job.samples);
  sonde_free(job.points.position[0]);
  return status;
}
