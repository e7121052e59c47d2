/* The front end: it lays out the nodes and the tissue, and runs a driver. */
#include "core/field.h"
#include "core/vectors.h"
#include "mri/flow/timeline.h"

#include <string.h>

typedef struct simulation {
  const sonde_bloch_params* params;
  const sonde_spins* tissue;
  bloch_job checked; /* the tissue's fields, and the signal */
  flow_plan plan;
  flow_job job;
  double node_weight;
  bool has_layers[3];
  double layers[3][2]; /* along a flat axis: the places between which the slices lie */
} simulation;

/* ---- Nodes ---- */

/* In m along a slice's normal, for a step along an axis. */
static double rise_of(const simulation* s, const sonde_slice* slice, int axis) {
  return s->plan.flow->length_unit * dot(s->job.field.step[axis], slice->normal);
}

static bool crosses(const simulation* s, const sonde_slice* slice, int axis) {
  const double* step = s->job.field.step[axis];
  return slice->thickness > 0.0 && fabs(dot(step, slice->normal)) > 0.5 * sqrt(dot(step, step));
}

/* Widens `range` by the places along a flat axis at which the box lies within `reach` thicknesses
 * of the slice's middle. */
static void include_slice(const simulation* s, const sonde_slice* slice, int axis, double reach,
                          double range[2]) {
  const flow_field* field = &s->job.field;
  const double middle =
      slice->position - s->plan.flow->length_unit * dot(field->origin, slice->normal);
  double low = middle - reach * slice->thickness, high = middle + reach * slice->thickness;
  for (int other = 0; other < 3; ++other) {
    const double first = field->size[other] > 1 ? rise_of(s, slice, other) : 0.0;
    low -= fmax(first, first * (field->size[other] - 3));
    high -= fmin(first, first * (field->size[other] - 3));
  }
  const double rise = rise_of(s, slice, axis);
  range[0] = fmin(range[0], fmin(low / rise, high / rise));
  range[1] = fmax(range[1], fmax(low / rise, high / rise));
}

/* Ten nodes across a slice resolve its profile, and the fresh tissue that is entering it. A flat
 * lattice goes on through the slices, unless it lies beside them. */
static void space_nodes_along(simulation* s, const sonde_labels* labels, int axis) {
  const double across_slice = 10.0;
  double thinnest = INFINITY, first = 0.0, cores[2] = {INFINITY, -INFINITY}; /* voxels */
  double skirts[2] = {INFINITY, -INFINITY};
  bool is_crossed = false;
  for (const sonde_slice* slice = labels->slices; slice != labels->slices + labels->slice_count;
       ++slice) {
    const double thickness = slice->thickness / fmax(fabs(rise_of(s, slice, axis)), 1e-30);
    thinnest = fmin(thinnest, thickness);
    if (!crosses(s, slice, axis))
      continue;
    first = is_crossed ? first : thickness;
    is_crossed = true;
    include_slice(s, slice, axis, 0.8, cores);
    include_slice(s, slice, axis, 1.5, skirts);
  }
  flow_nodes* nodes = &s->job.nodes;
  const bool is_flat = s->job.field.size[axis] == 1;
  s->has_layers[axis] = is_flat && cores[0] < 0.5 && cores[1] > -0.5;
  memcpy(s->layers[axis], skirts, sizeof skirts);
  nodes->in_voxel[axis] =
      is_flat ? 1 : (int32_t)fmax(fmin(ceil(across_slice / thinnest - 0.25), 1e4), 1.0);
  nodes->spacing[axis] =
      s->has_layers[axis] ? thinnest / across_slice : 1.0 / nodes->in_voxel[axis];
  s->node_weight *= nodes->spacing[axis] / (s->has_layers[axis] ? first : 1.0);
  s->plan.band[axis] = 0.502 / (s->plan.parts > 0 ? nodes->spacing[axis] : 1.0);
  s->plan.slice_band[axis] = is_crossed ? 0.9 / thinnest : INFINITY;
  s->plan.extent[axis] =
      s->has_layers[axis] ? skirts[1] - skirts[0] : fmax(s->job.field.size[axis] - 3, 1);
}

static sonde_status space_nodes(sonde_context* context, simulation* s) {
  sonde_labels labels = {0};
  SONDE_TRY(sonde_labels_create(context, s->plan.waveform, s->plan.gamma, &labels));
  s->node_weight = 1.0;
  for (int axis = 0; axis < 3; ++axis)
    space_nodes_along(s, &labels, axis);
  sonde_labels_release(&labels);
  return SONDE_OK;
}

static sonde_status allocate_places(sonde_context* context, double count, flow_job* job) {
  if (!(count < INT32_MAX))
    return sonde_fail(context, SONDE_ERROR_MEMORY,
                      "The flow needs %.3g spins, which are too many. Clip it to the part that the "
                      "scan sees, or check VelocityScale.",
                      count);
  job->count = (int64_t)count;
  job->pitch = SONDE_WIDEST_LANE * sonde_divide_up(job->count, SONDE_WIDEST_LANE);
  job->places = sonde_allocate_zeros(context, 3 * job->pitch, sizeof *job->places);
  return job->places ? SONDE_OK : SONDE_ERROR_MEMORY;
}

/* Leaves room for so many points after them. */
static sonde_status place_nodes(sonde_context* context, simulation* s, int64_t points) {
  flow_job* job = &s->job;
  const flow_field* field = &job->field;
  flow_nodes* nodes = &job->nodes;
  double count = field->count;
  for (int axis = 0; axis < 3; ++axis) {
    nodes->first[axis] = 0.5 * nodes->spacing[axis] - 0.5;
    if (s->has_layers[axis]) {
      /* What was excited in the slice is heard downstream of it. */
      const double low = s->layers[axis][0] + field->slowest[axis] * s->plan.longest_delay;
      const double high = s->layers[axis][1] + field->fastest[axis] * s->plan.longest_delay;
      nodes->first[axis] = low;
      nodes->in_voxel[axis] =
          (int32_t)fmin(ceil((high - low) / nodes->spacing[axis]) + 1.0, INT32_MAX);
    }
    count *= nodes->in_voxel[axis];
  }
  if (points > 0 && s->plan.shots_with_orders == 0)
    count = 0.0; /* there is no checkpoint */
  SONDE_TRY(allocate_places(context, count + (double)points, job));
  job->node_count = job->count - points;
  const int64_t in_voxel = job->node_count / field->count;
  for (int32_t voxel = 0; voxel < field->size[0] * field->size[1] * field->size[2]; ++voxel)
    for (int64_t node = 0; field->numbers[voxel] >= 0 && node < in_voxel; ++node)
      for (int64_t axis = 0, outer = voxel, inner = node; axis < 3; ++axis) {
        const int64_t q =
            outer % field->size[axis] * nodes->in_voxel[axis] + inner % nodes->in_voxel[axis];
        job->places[axis * job->pitch + field->numbers[voxel] * in_voxel + node] =
            (float)(nodes->first[axis] + (double)q * nodes->spacing[axis]);
        outer /= field->size[axis];
        inner /= nodes->in_voxel[axis];
      }
  return SONDE_OK;
}

/* ---- Tissue ---- */

static double value_at(const sonde_field* field, int64_t voxel) {
  double value;
  sonde_field_read(field, voxel, 1, SONDE_FLOAT64, &value);
  return value;
}

static double rate_of(double time) {
  return time > 0.0 ? 1.0 / fmax(time, 1e-12) : time < 0.0 ? NAN : time;
}

/* Fills a voxel's rows. One with a value that cannot be used holds no tissue. */
static void load_voxel(simulation* s, int64_t voxel) {
  const sonde_field* in = s->checked.inputs;
  const int64_t count = s->job.field.count;
  float* rows = s->job.tissue;
  double values[TISSUE_MAPS] = {[TISSUE_DENSITY] = value_at(&in[IN_DENSITY], voxel),
                                [TISSUE_R1] = rate_of(value_at(&in[IN_T1], voxel)),
                                [TISSUE_R2] = rate_of(value_at(&in[IN_T2], voxel)),
                                [TISSUE_FREQUENCY] = 1e-3 * value_at(&in[IN_OFF_RESONANCE], voxel),
                                [TISSUE_B1_SCALE] = value_at(&in[IN_B1_SCALE], voxel)};
  for (int axis = 0; axis < 3; ++axis)
    values[TISSUE_INITIAL + axis] = value_at(&in[IN_INITIAL + axis], voxel);
  const double r2_star = rate_of(value_at(&s->tissue->t2_star, voxel));
  values[TISSUE_R2_PRIME] = r2_star <= values[TISSUE_R2] ? 0.0 : r2_star - values[TISSUE_R2];
  const bool is_tensor = s->tissue->diffusivities == 6;
  for (int part = 0; part < (is_tensor ? 6 : 3); ++part) {
    const double value = value_at(&s->tissue->diffusivity[is_tensor ? part : 0], voxel);
    s->job.diffuses |= value != 0.0;
    values[TISSUE_DIFFUSIVITY + part] = part < 3 && value < 0.0 ? NAN : value;
  }
  const double weight = s->node_weight * value_at(&in[IN_WEIGHT], voxel);
  bool usable = true;
  for (int row = 0; row < flow_tissue_rows(&s->job); ++row) {
    const int part = row - TISSUE_MAPS;
    const float value = (float)(part < 0 ? values[row]
                                         : value_at(&s->checked.maps[part], voxel) *
                                               (part < 2 * s->job.coils ? weight : 1.0));
    usable &= isfinite(value) != 0;
    rows[row < TISSUE_R1 ? (row - row % 3) * count + 3 * voxel + row % 3 : row * count + voxel] =
        isfinite(value) ? value : 0.0F;
  }
  if (!usable)
    rows[TISSUE_DENSITY * count + 3 * voxel] = 0.0F;
}

/* Tissue may be carried to where there was none, and where the maps may hold anything. */
static void fill_voids(const flow_job* job, int row) {
  const int64_t count = job->field.count;
  const float* density = job->tissue + TISSUE_DENSITY * count;
  float* values = job->tissue + row * count;
  double sum = 0.0, weights = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    sum += (double)fabsf(density[3 * i]) * values[i];
    weights += fabsf(density[3 * i]);
  }
  for (int64_t i = 0; i < count && weights > 0.0; ++i)
    if (density[3 * i] == 0.0F && (values[i] == 0.0F || row == TISSUE_R1 || row == TISSUE_R2))
      values[i] = (float)(sum / weights);
}

static sonde_status load_tissue(sonde_context* context, simulation* s) {
  flow_job* job = &s->job;
  const int64_t count = job->field.count;
  job->coils = s->checked.coils;
  job->shims = s->checked.shims;
  job->tissue = sonde_allocate(context, flow_tissue_rows(job) * count, sizeof *job->tissue);
  if (!job->tissue)
    return SONDE_ERROR_MEMORY;
  const float* density = job->tissue + TISSUE_DENSITY * count;
  for (int64_t voxel = 0; voxel < count; ++voxel) {
    if (voxel % 65536 == 0)
      SONDE_TRY(sonde_poll(context));
    load_voxel(s, voxel);
    job->carries_density |= fabsf(density[3 * voxel] - density[0]) > 1e-5F * fabsf(density[0]);
  }
  for (int row = TISSUE_R1; row < TISSUE_MAPS; ++row)
    if (row != TISSUE_FREQUENCY)
      fill_voids(job, row);
  return SONDE_OK;
}

/* ---- The calls ---- */

static sonde_status prepare(sonde_context* context, simulation* s) {
  SONDE_TRY(sonde_create_flow_field(context, s->plan.flow, &s->job.field));
  if (s->tissue->size[0] != s->plan.flow->count || s->checked.count != s->plan.flow->count)
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "The tissue is no list of the flow's voxels. Give it the size (count, 1, 1).");
  SONDE_TRY(sonde_check_inputs(context, "T2Star", &s->tissue->t2_star, 1, s->tissue->size));
  SONDE_TRY(sonde_check_inputs(context, "Diffusivity", s->tissue->diffusivity,
                               s->tissue->diffusivities == 6 ? 6 : 1, s->tissue->size));
  s->plan.field = &s->job.field;
  s->plan.gamma = s->params->gamma;
  SONDE_TRY(space_nodes(context, s));
  SONDE_TRY(sonde_follow_pathways(context, &s->plan, &s->job.timeline));
  SONDE_TRY(sonde_cut_legs(context, &s->plan, &s->job.timeline));
  return load_tissue(context, s);
}

static sonde_status run(sonde_context* context, const flow_job* job) {
  const flow_timeline* timeline = &job->timeline;
  double seconds = 0.0; /* for each node */
  for (const flow_gather* g = timeline->gathers; g < timeline->gathers + timeline->gather_count;
       ++g)
    seconds += 1e-7 * (double)(g->end_leg - g->first_leg) + 1e-9 * g->samples;
  bool on_gpu = false;
  sonde_status status;
  do {
    SONDE_TRY(sonde_choose_backend(context, seconds * (double)job->count, &on_gpu));
    if (job->signal)
      memset(job->signal, 0, (size_t)(2 * timeline->sample_count * job->coils) * sizeof(double));
    status = SONDE_DRIVER(context, on_gpu, flow_driver, sonde_flow_f32)(context, job);
  } while (sonde_falls_back_to_cpu(context, on_gpu, status));
  return status;
}

static sonde_status finish(sonde_context* context, simulation* s, sonde_status status) {
  const flow_timeline* timeline = &s->job.timeline;
  void* const arrays[] = {s->plan.pulses,    s->plan.gather_rows, timeline->legs,
                          timeline->gathers, timeline->steps,     timeline->samples,
                          s->job.tissue,     s->job.places,       s->job.magnetization};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; ++i)
    sonde_free(arrays[i]);
  sonde_release_flow_field(&s->job.field);
  return sonde_close_bloch_job(context, s->plan.waveform, &s->checked, status);
}

static sonde_status find_signal(sonde_context* context, simulation* s) {
  if (s->plan.part < 0 || s->plan.part >= s->plan.parts)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There is no part %d of %d. Count them from 0.", s->plan.part, s->plan.parts);
  SONDE_TRY(prepare(context, s));
  SONDE_TRY(place_nodes(context, s, 0));
  SONDE_TRY(sonde_choose_orders(context, &s->plan, &s->job));
  s->job.signal = s->checked.signal;
  return s->job.signal ? run(context, &s->job) : SONDE_OK;
}

sonde_status sonde_flow_signal(sonde_context* context, const sonde_bloch_params* params,
                               const sonde_waveform* waveform, const sonde_velocity_field* flow,
                               const sonde_spins* tissue, int part, int parts, double* signal) {
  SONDE_BEGIN(context);
  simulation s = {params, tissue, .plan = {waveform, flow, .part = part, .parts = parts}};
  SONDE_TRY(sonde_open_bloch_job(context, params, waveform, tissue,
                                 &(sonde_bloch_result){.signal = signal}, &s.checked));
  return finish(context, &s, find_signal(context, &s));
}

static sonde_status find_magnetization(sonde_context* context, simulation* s, int64_t count,
                                       const double* points, float* magnetization) {
  flow_job* job = &s->job;
  if (count < 1 || !points || !magnetization)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There are no points. Pass some, and room for their magnetisation.");
  SONDE_TRY(prepare(context, s));
  SONDE_TRY(place_nodes(context, s, count));
  SONDE_TRY(sonde_choose_orders(context, &s->plan, job));
  job->magnetization = sonde_allocate(context, 3 * job->pitch, sizeof(float));
  if (!job->magnetization)
    return SONDE_ERROR_MEMORY;
  for (int64_t i = 0; i < count; ++i)
    for (int axis = 0; axis < 3; ++axis) {
      const double place = dot(points + 3 * i, job->field.per_step[axis]) -
                           dot(job->field.origin, job->field.per_step[axis]);
      job->places[axis * job->pitch + job->node_count + i] = (float)place;
    }
  SONDE_TRY(run(context, job));
  for (int64_t i = 0; i < count; ++i)
    for (int axis = 0; axis < 3; ++axis)
      magnetization[3 * i + axis] = job->magnetization[axis * job->pitch + job->node_count + i] *
                                    (float)(axis == 2 || s->plan.end_is_heard);
  return SONDE_OK;
}

sonde_status sonde_flow_magnetization(sonde_context* context, const sonde_bloch_params* params,
                                      const sonde_waveform* waveform,
                                      const sonde_velocity_field* flow, const sonde_spins* tissue,
                                      int64_t count, const double* points, float* magnetization) {
  SONDE_BEGIN(context);
  simulation s = {params, tissue, .plan = {waveform, flow}};
  SONDE_TRY(sonde_open_bloch_job(context, params, waveform, tissue, &(sonde_bloch_result){0},
                                 &s.checked));
  return finish(context, &s, find_magnetization(context, &s, count, points, magnetization));
}
