#include "mri/graph/phase_graph.h"

#include "mri/graph/sites.h"

#include <string.h>

enum {
  FOR_SIGNAL,
  FOR_MAGNETIZATION,
  PURPOSES
};

struct sonde_graph {
  sonde_bloch_params params;
  graph_timeline whole, start;
  graph_band bands[PURPOSES];
  graph_plan plans[PURPOSES]; /* without a timeline if it is not wanted */
};

/* ---- Planning ---- */

static sonde_status check_graph_params(sonde_context* context, const sonde_bloch_params* params) {
  if (params->solver != SONDE_BLOCH_EXACT)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The phase graph has exact pulses. Set Solver to Exact, or SignalModel to "
                      "Spins.");
  return sonde_check_range(context, "Tolerance", params->tolerance, 1e-5, 0.1, "");
}

static sonde_status read_timeline(sonde_context* context, const sonde_graph_request* request,
                                  const sonde_waveform* waveform, graph_timeline* timeline) {
  const sonde_survey* survey = request->survey;
  double diffusivity = 0.0;
  for (int group = 0; group < TISSUE_GROUPS; ++group)
    diffusivity = fmax(diffusivity, survey->groups[group].most_diffusivity);
  const sonde_spins at_rest = {.length_unit = survey->length_unit, .shims = survey->shims};
  return sonde_read_timeline(context, request->params, waveform, &at_rest, diffusivity, timeline);
}

/* It fills the progress up to `progress`. */
static sonde_status create(sonde_context* context, const sonde_graph_request* request,
                           double progress, sonde_graph** made) {
  SONDE_TRY(check_graph_params(context, request->params));
  sonde_graph* graph = *made = sonde_allocate_zeros(context, 1, sizeof *graph);
  if (!graph)
    return SONDE_ERROR_MEMORY;
  graph->params = *request->params;
  graph->whole.waveform = request->waveform;
  if (!sonde_survey_has_spins(request->survey))
    return SONDE_OK;
  SONDE_TRY(read_timeline(context, request, request->waveform, &graph->whole));
  const bool stops_early = request->until && request->until != request->waveform;
  if (stops_early)
    SONDE_TRY(read_timeline(context, request, request->until, &graph->start));
  const graph_timeline* timelines[PURPOSES] = {
      request->wants_signal && graph->whole.sequence.samples > 0 ? &graph->whole : NULL,
      stops_early      ? &graph->start
      : request->until ? &graph->whole
                       : NULL};
  graph->whole.labels = request->labels;
  for (int purpose = 0; purpose < PURPOSES; ++purpose) {
    sonde_progress_span(context, progress * 0.8 * purpose, progress * (0.8 + 0.2 * purpose));
    if (!timelines[purpose])
      continue;
    SONDE_TRY(sonde_find_band(context, &graph->whole, request->survey, purpose == FOR_SIGNAL,
                              &graph->bands[purpose]));
    SONDE_TRY(sonde_plan_graph(context, request->params, timelines[purpose], request->survey,
                               &graph->bands[purpose], purpose == FOR_SIGNAL,
                               &graph->plans[purpose]));
  }
  return SONDE_OK;
}

sonde_status sonde_graph_create(sonde_context* context, const sonde_graph_request* request,
                                sonde_graph** graph) {
  *graph = NULL;
  SONDE_BEGIN(context);
  return create(context, request, 1.0, graph);
}

int sonde_graph_flat_axis(const sonde_graph* graph, double step[3]) {
  const graph_band* band = &graph->bands[FOR_SIGNAL];
  for (int i = 0; band->thickness > 0.0 && i < 3; ++i)
    step[i] = band->axes[band->across][i] * band->thickness / layer_spacing(band);
  return band->thickness > 0.0 ? band->across : -1;
}

void sonde_graph_destroy(sonde_graph* graph) {
  if (!graph)
    return;
  for (int purpose = 0; purpose < PURPOSES; ++purpose) {
    sonde_release_plan(&graph->plans[purpose]);
    sonde_free(graph->bands[purpose].slabs.at);
  }
  sonde_release_timeline(&graph->whole);
  sonde_release_timeline(&graph->start);
  sonde_free(graph);
}

/* ---- Running ---- */

/* Some of the voxels, in all groups and then in one. */
typedef struct chunk {
  int64_t first, count;
  double *records, *chosen, *outputs;
  uint8_t* groups;
  int32_t* places;
  double progress, progress_per_voxel; /* at the first voxel of all */
} chunk;

/* About the seconds on one core, for a voxel that lies in the zone. */
static double zone_seconds(const graph_plan* plan, const group_plan* group,
                           const graph_zone* zone) {
  const graph_sequence* sequence = &plan->timeline->sequence;
  const bool shares_sites = group->is_shared[0] || group->is_shared[1] || group->is_shared[2];
  const int layers = group->band.thickness > 0.0 ? zone->layers : group->band.layers;
  double seconds = 1e-7;
  if (!shares_sites)
    seconds += 0.6e-9 * fmin(layers, MOST_LAYERS) *
               (double)(zone->program.rows.count + 5 * sequence->steps.count +
                        sequence->solutions.step_count);
  for (int64_t echo = 0; echo < zone->program.echoes.count; ++echo)
    seconds += 0.15e-9 * (zone->program.echoes.at[echo].count + 20);
  return seconds;
}

static double group_seconds(const sonde_graph* graph, int number) {
  double seconds = 0.0;
  for (const graph_plan* plan = graph->plans; plan < graph->plans + PURPOSES; ++plan)
    for (int64_t zone = 0; zone < plan->groups[number].zone_count; ++zone)
      seconds += zone_seconds(plan, &plan->groups[number], &plan->groups[number].zones[zone]);
  return seconds;
}

static voxel_list choose_group(const chunk* c, int numbers, int group) {
  voxel_list voxels = {c->chosen, c->places, 0};
  for (int32_t place = 0; place < c->count; ++place)
    if (c->groups[place] == group) {
      memcpy(c->chosen + voxels.count * numbers, c->records + (int64_t)place * numbers,
             (size_t)numbers * sizeof *c->records);
      c->places[voxels.count++] = place;
    }
  return voxels;
}

static sonde_status play_chunk(const sonde_graph* graph, const chunk* c, site_builder* builder) {
  const bloch_job* job = builder->spins;
  double seconds[VOXEL_IS_INVALID + 1] = {0.0}, all = 1e-12, done = 0.0;
  for (int group = 0; group < TISSUE_GROUPS; ++group)
    seconds[group] = group_seconds(graph, group);
  for (int64_t i = 0; i < c->count; ++i) {
    const bool is_valid = c->groups[i] != VOXEL_IS_INVALID;
    for (int axis = 0; axis < 3; ++axis)
      c->outputs[axis * c->count + i] = is_valid ? 0.0 : NAN;
    *job->invalid += !is_valid;
    all += seconds[c->groups[i]];
  }
  builder->magnetization = c->outputs;
  builder->pitch = c->count;
  for (int number = 0; number < TISSUE_GROUPS; ++number) {
    const voxel_list voxels = choose_group(c, voxel_numbers_of(job), number);
    for (const graph_plan* plan = graph->plans; plan < graph->plans + PURPOSES; ++plan) {
      const group_plan* group = &plan->groups[number];
      for (int64_t zone = 0; voxels.count > 0 && zone < group->zone_count; ++zone) {
        const double from = done;
        done += (double)(c->count * voxels.count) * zone_seconds(plan, group, &group->zones[zone]) /
                all;
        sonde_progress_span(builder->context,
                            c->progress + c->progress_per_voxel * ((double)c->first + from),
                            c->progress + c->progress_per_voxel * ((double)c->first + done));
        SONDE_TRY(sonde_play_zone(builder, plan->timeline, group, &group->zones[zone], voxels,
                                  plan == &graph->plans[FOR_SIGNAL]));
      }
    }
  }
  if (graph->plans[FOR_MAGNETIZATION].timeline || !graph->plans[FOR_SIGNAL].timeline)
    sonde_store_magnetization(job, c->first, c->count, c->outputs);
  return SONDE_OK;
}

static sonde_status play_voxels(sonde_context* context, const sonde_graph* graph,
                                const sonde_spins* spins, const bloch_job* job, bool on_gpu,
                                double progress) {
  const int numbers = voxel_numbers_of(job);
  const int64_t most = sonde_min(job->count, sonde_max((1 << 22) / numbers, 4096));
  chunk c = {.records = sonde_allocate(context, (2 * numbers + OUT_COUNT) * most, sizeof(double)),
             .groups = sonde_allocate(context, most, sizeof *c.groups),
             .places = sonde_allocate(context, most, sizeof *c.places),
             .progress = progress,
             .progress_per_voxel = (1.0 - progress) / (double)job->count};
  site_builder builder = {.context = context,
                          .spins = job,
                          .driver =
                              graph->params.precision == SONDE_FLOAT64
                                  ? SONDE_DRIVER(context, on_gpu, graph_driver, sonde_graph_f64)
                                  : SONDE_DRIVER(context, on_gpu, graph_driver, sonde_graph_f32),
                          .amplitude_bytes = on_gpu ? 2e9 : 1.3e8};
  if (job->signal)
    memset(job->signal, 0,
           (size_t)(sonde_waveform_sample_count(graph->whole.waveform) * job->coils * 2) *
               sizeof(double));
  *job->invalid = 0;
  sonde_status status = c.records && c.groups && c.places ? SONDE_OK : SONDE_ERROR_MEMORY;
  for (; status == SONDE_OK && c.first < job->count; c.first += most) {
    c.count = sonde_min(most, job->count - c.first);
    c.chosen = c.records + numbers * most;
    c.outputs = c.chosen + numbers * most;
    status = sonde_read_voxels(context, job, spins, c.first, c.count, c.records, c.groups);
    if (status == SONDE_OK)
      status = play_chunk(graph, &c, &builder);
  }
  sonde_release_sites(&builder);
  void* const arrays[] = {c.records, c.groups, c.places};
  FREE_ALL(arrays);
  return status;
}

/* It fills the progress from `progress` on. */
static sonde_status run(sonde_context* context, const sonde_graph* graph, const sonde_spins* spins,
                        const sonde_bloch_result* result, double progress) {
  bloch_job job;
  SONDE_TRY(
      sonde_fill_bloch_job(context, &graph->params, graph->whole.waveform, spins, result, &job));
  double seconds = 0.0;
  for (int group = 0; group < TISSUE_GROUPS; ++group)
    seconds = fmax(seconds, 0.5 * (double)job.count * group_seconds(graph, group));
  bool on_gpu = false;
  sonde_status status;
  do {
    status = sonde_choose_backend(context, seconds, &on_gpu);
    if (status == SONDE_OK)
      status = play_voxels(context, graph, spins, &job, on_gpu, progress);
  } while (sonde_falls_back_to_cpu(context, on_gpu, status));
  return sonde_close_bloch_job(context, graph->whole.waveform, &job, status);
}

sonde_status sonde_graph_run(sonde_context* context, const sonde_graph* graph,
                             const sonde_spins* spins, const sonde_bloch_result* result) {
  SONDE_BEGIN(context);
  return run(context, graph, spins, result, 0.0);
}

/* ---- All in one ---- */

static sonde_status survey_all(sonde_context* context, const sonde_bloch_params* params,
                               const sonde_waveform* waveform, const sonde_spins* spins,
                               sonde_survey* survey) {
  SONDE_TRY(sonde_survey_spins(context, params, waveform, spins, survey));
  if (sonde_spins_move(spins))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The phase graph is for tissue at rest. Give these spins no velocity.");
  if (spins->position[0].data || spins->position[1].data || spins->position[2].data)
    return SONDE_OK;
  memcpy(survey->lattice.size, spins->size, sizeof spins->size);
  memcpy(survey->lattice.step, spins->step, sizeof spins->step);
  for (int axis = 0; axis < 3; ++axis)
    survey->lattice.origin[axis] = spins->origin[axis] + spins->position[axis].constant;
  return SONDE_OK;
}

sonde_status sonde_phase_graph_simulate(sonde_context* context, const sonde_bloch_params* params,
                                        const sonde_waveform* waveform, const sonde_spins* spins,
                                        const sonde_bloch_result* result) {
  SONDE_BEGIN(context);
  if (!params || !spins || !result)
    return sonde_fail_for_null_argument(context);
  sonde_survey* survey = sonde_allocate_zeros(context, 1, sizeof *survey);
  if (!survey)
    return SONDE_ERROR_MEMORY;
  bool wants_spins = result->transverse.data || result->phase.data || result->valid.data;
  for (int axis = 0; axis < 3; ++axis)
    wants_spins |= result->magnetization[axis].data != NULL;
  sonde_labels labels = {0};
  sonde_graph* graph = NULL;
  const sonde_graph_request request = {params, waveform,       &labels,
                                       survey, result->signal, wants_spins ? waveform : NULL};
  sonde_status status = sonde_labels_create(context, waveform, params->gamma, &labels);
  if (status == SONDE_OK)
    status = survey_all(context, params, waveform, spins, survey);
  if (status == SONDE_OK)
    status = create(context, &request, 0.1, &graph);
  if (status == SONDE_OK)
    status = run(context, graph, spins, result, 0.1);
  sonde_graph_destroy(graph);
  sonde_labels_release(&labels);
  sonde_free(survey);
  return status;
}
