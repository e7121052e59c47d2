#include "filters/ultrasound/ensemble.h"

#include "filters/ultrasound/blood_velocity.h"
#include "filters/ultrasound/flow_scatterers.h"

#include <sonde/beamformer.h>

#define SETTINGS sonde_ensemble_settings
const sonde_option ensemble_options[] = {
    GROUP("Flow"),
    NUMBER("Ensemble", pulses, .initial = "1", .least = 1, .most = SONDE_MOST_PULSES,
           .unit = "pulses", .flags = SETS_SIZE,
           .help = "How often all transmits are sent while the input's velocity moves the "
                   "scatterers. Colour Doppler takes 8 to 16."),
    NUMBER("PRF", prf, .least = 0.001, .most = 500, .unit = "kHz", .usual = {0.05, INFINITY},
           .help =
               "The pulse repetition frequency. Plane waves take turns at this rate, and each "
               "line of a scan is repeated at it. 0 takes one at which the flow does not alias."),
    ARRAY("VelocityArray", velocity, .initial = "Velocity", .flags = OR_AUTO,
          .help = "Three components, read only for an ensemble. With no array called Velocity, the "
                  "only vectors are taken."),
    VELOCITY_SCALE_OPTION(velocity_scale),
    SWITCH("Clutter", has_clutter,
           .help = "Surround an ensemble's flow with tissue, to ten wavelengths beyond its bounds. "
                   "It lies outside a mesh, and in an image where samples are hidden or reflect "
                   "nothing, or if none can be, where they are at rest."),
    NUMBER("ClutterLevel", clutter_level, .initial = "30", .least = -100, .most = 100, .unit = "dB",
           .shown_if = "Clutter=1", .help = "Of that tissue, above a reflectivity of 1."),
    NUMBER("ClutterVelocity", clutter_velocity, .least = -10, .most = 10, .unit = "m/s",
           .shown_if = "Clutter=1", .usual = {0, 0.5},
           .help = "Of that tissue, in the world's axes."),
    {0}};

/* Scatterers and what moves them. Without a carrier each keeps its velocity. */
typedef struct swarm {
  sonde_scatterer_list list;
  const sonde_carrier* carrier;
} swarm;

static int64_t transmits_of(const sonde_ensemble* ensemble) {
  return ensemble->size[2] / ensemble->settings->pulses;
}

/* The firings between which the scatterers move, in each pulse. */
static int64_t turns_of(const sonde_ensemble* ensemble) {
  return ensemble->by_lines ? 1 : transmits_of(ensemble);
}

/* Blood stays under 7 m/s even in a stenosis. */
static double choose_prf(sonde_job* job, const sonde_ensemble* ensemble, double fastest,
                         double fastest_seen) {
  if (ensemble->settings->velocity_scale == 0.0 && fastest > 7.0)
    fail(job,
         "The flow reaches %g m/s, which no blood does. Set VelocityScale: to 0.001 for mm/s, to "
         "0.01 for cm/s, or to 1 if the flow is that fast.",
         fastest);
  const double wavelength =
      probe_wavelength(ensemble->scene->probe, ensemble->echo.medium.sound_speed);
  const double nyquist = fastest_seen > 0.0 ? 1.25 * fastest_seen : 0.25;
  const double prf = ensemble->settings->prf > 0.0
                         ? ensemble->settings->prf
                         : 4.0 * nyquist / wavelength * (double)turns_of(ensemble);
  record_number(job, "PRF", prf);
  record_number(job, "EnsembleRate", prf / (double)turns_of(ensemble));
  return prf;
}

static void advance(sonde_job* job, const sonde_scene* scene, const swarm* moving,
                    double duration) {
  const sonde_scatterer_list list = moving->list;
  if (moving->carrier)
    job_check(job,
              sonde_carry(job_context(job), moving->carrier, duration, list.count, list.at, NULL));
  for (int64_t i = 0; !moving->carrier && i < list.count; ++i)
    for (int k = 0; k < 3; ++k)
      list.at[i].position[k] += list.at[i].velocity[k] * duration / scene->unit;
}

/* Takes those at rest out of the list, and gives them. */
static sonde_scatterer_list part_with_still(sonde_job* job, sonde_scatterer_list* list) {
  sonde_scatterer_list still = {0};
  int64_t kept = 0;
  for (int64_t i = 0; i < list->count; ++i)
    if (dot(list->at[i].velocity, list->at[i].velocity) == 0.0)
      APPEND(job, still, list->at[i]);
    else
      list->at[kept++] = list->at[i];
  list->count = kept;
  return still;
}

/* Of `count` transmits from `first`. */
static void echo(sonde_job* job, const sonde_ensemble* ensemble, sonde_scatterer_list list,
                 int64_t first, int64_t count, double* rf) {
  const int64_t* size = ensemble->size;
  sonde_echo_params params = ensemble->echo;
  if (params.transmits.count > 0)
    params.transmits = (sonde_transmits){
        count, params.transmits.delay + first * size[1],
        params.transmits.weight ? params.transmits.weight + first * size[1] : NULL};
  const sonde_scatterers scatterers = scatterers_view(job, list, ensemble->scene->unit);
  const sonde_field channels = sonde_field_dense(rf, SONDE_FLOAT64, size[0], size[1], count);
  job_check(job, sonde_pulse_echo(job_context(job), &params, ensemble->scene->probe->probe,
                                  &scatterers, &channels));
}

/* Those at rest echo alike in every pulse, so they are summed once. */
static void acquire(sonde_job* job, const sonde_ensemble* ensemble, swarm moving, double prf,
                    double* rf) {
  const sonde_mark mark = job_mark(job);
  const sonde_span whole = job_span(job);
  const int64_t pulses = ensemble->settings->pulses, turns = turns_of(ensemble);
  const int64_t transmits = transmits_of(ensemble), in_turn = transmits / turns;
  const int64_t in_transmit = ensemble->size[0] * ensemble->size[1];
  const sonde_scatterer_list still = part_with_still(job, &moving.list);
  const double share = (double)still.count / (double)(still.count + pulses * moving.list.count + 1);
  double* steady = NEW(job, double, transmits* in_transmit);
  job_progress_within(job, whole, 0.0, share);
  if (still.count > 0)
    echo(job, ensemble, still, 0, transmits, steady);
  const double each = (1.0 - share) / (double)(pulses * turns);
  for (int64_t firing = 0; firing < pulses * turns; ++firing) {
    const int64_t first = firing % turns * in_turn;
    const double done = share + each * (double)firing;
    double* channels = rf + firing * in_turn * in_transmit;
    job_progress_within(job, whole, done, done);
    if (firing > 0)
      advance(job, ensemble->scene, &moving, 1.0 / prf);
    job_progress_within(job, whole, done, done + each);
    if (moving.list.count > 0)
      echo(job, ensemble, moving.list, first, in_turn, channels);
    for (int64_t i = 0; i < in_turn * in_transmit; ++i)
      channels[i] += steady[first * in_transmit + i];
  }
  job_rewind(job, mark);
}

static double velocity_scale_of(const sonde_ensemble* ensemble) {
  return ensemble->settings->velocity_scale != 0.0 ? ensemble->settings->velocity_scale : 1.0;
}

static void acquire_points(sonde_job* job, const sonde_ensemble* ensemble, double* rf) {
  if (ensemble->settings->has_clutter)
    fail(job, "Points have no wall to put Clutter behind. Give the tissue as more points with a "
              "greater Reflectivity, or the flow as an image or a mesh.");
  const sonde_scatterer_list points = scatterers_of_points(job, ensemble->scene);
  double fastest[2] = {0.0, 0.0};
  for (int64_t i = 0; i < points.count; ++i) {
    double* velocity = points.at[i].velocity;
    vector_store(vector_scaled(vector_of(velocity), velocity_scale_of(ensemble)), velocity);
    if (!isfinite(dot(velocity, velocity)))
      continue;
    fastest[0] = fmax(fastest[0], sqrt(dot(velocity, velocity)));
    fastest[1] =
        fmax(fastest[1], speed_seen(ensemble->scene, vector_of(points.at[i].position), velocity));
  }
  team_reduce(job, fastest, 2, SONDE_MAXIMUM);
  acquire(job, ensemble, (swarm){points}, choose_prf(job, ensemble, fastest[0], fastest[1]), rf);
}

void acquire_ensemble(sonde_job* job, const sonde_ensemble* ensemble, double* rf, double* clutter) {
  const sonde_ensemble_settings* s = ensemble->settings;
  record_number(job, "Ensemble", s->pulses);
  if (ensemble->scene->kind == SCENE_POINTS) {
    acquire_points(job, ensemble, rf);
    return;
  }
  job_progress_span(job, 0.0, 0.0);
  const sonde_carried_flow flow =
      carried_flow_of(job, ensemble->scene, velocity_scale_of(ensemble), s->has_clutter);
  const double prf = choose_prf(job, ensemble, flow.fastest, flow.fastest_seen);
  const double duration = (double)(s->pulses * turns_of(ensemble) - 1) / prf;
  record_true_flow(job, &flow);
  const swarm blood = {scatterers_of_flow(job, &flow, duration), flow.carrier};
  const swarm tissue = {s->has_clutter ? tissue_around(job, &flow) : (sonde_scatterer_list){0}};
  for (int64_t i = 0; i < tissue.list.count; ++i) {
    tissue.list.at[i].reflectivity *= pow(10.0, s->clutter_level / 20.0);
    memcpy(tissue.list.at[i].velocity, s->clutter_velocity, sizeof s->clutter_velocity);
  }
  record_number(job, "ScattererCount",
                team_sum(job, (double)(blood.list.count + tissue.list.count)));
  const double share = s->has_clutter ? 0.5 : 1.0;
  job_progress_span(job, 0.0, share);
  acquire(job, ensemble, blood, prf, rf);
  job_progress_span(job, share, 1.0);
  if (s->has_clutter)
    acquire(job, ensemble, tissue, prf, clutter);
}
