#include "core/flow_field.h"

#include "core/field.h"
#include "core/vectors.h"

#include <string.h>

static sonde_status check_flow(sonde_context* context, const sonde_velocity_field* flow) {
  SONDE_TRY(sonde_check_size(context, "The flow's lattice", flow->size));
  for (int64_t i = 0; i < flow->count; ++i)
    if (flow->voxels[i] <= (i > 0 ? flow->voxels[i - 1] : -1) ||
        flow->voxels[i] >= sonde_sample_count(flow->size))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The flow's voxels do not rise within its lattice. Sort them.");
  for (int64_t i = 0; i < 3 * flow->count * flow->frames; ++i)
    if (!isfinite(flow->velocity[i]))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "A velocity is not finite. Leave its voxel out of the flow.");
  bool rises = flow->frames == 1 || (flow->times && isfinite(flow->times[0] + flow->period));
  for (int64_t i = 0; rises && flow->frames > 1 && i < flow->frames; ++i)
    rises = flow->times[i] <
            (i + 1 < flow->frames ? flow->times[i + 1] : flow->times[0] + flow->period);
  if (!rises)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The flow's times do not rise within one period. Sort its frames.");
  return SONDE_OK;
}

static int64_t index_along(const sonde_velocity_field* flow, int64_t number, int axis) {
  int64_t index = flow->voxels[number];
  for (int before = 0; before < axis; ++before)
    index /= flow->size[before];
  return index % flow->size[axis];
}

static sonde_status place_box(sonde_context* context, const sonde_velocity_field* flow,
                              flow_field* field, int64_t first[3]) {
  double voxels = 1.0;
  memcpy(field->origin, flow->origin, sizeof field->origin);
  memcpy(field->step, flow->step, sizeof field->step);
  for (int axis = 0; axis < 3; ++axis) {
    int64_t low = flow->size[axis], high = 0;
    for (int64_t i = 0; i < flow->count; ++i) {
      low = sonde_min(low, index_along(flow, i, axis));
      high = sonde_max(high, index_along(flow, i, axis));
    }
    const int64_t size = flow->size[axis] > 1 ? high - low + 4 : 1;
    first[axis] = low - (size > 1);
    if (voxels * (double)size > INT32_MAX / 4)
      return sonde_fail(context, SONDE_ERROR_MEMORY,
                        "The flow spans over 500 million voxels. Clip it, or make it coarser.");
    field->size[axis] = (int32_t)size;
    field->stride[axis] = size > 1 ? (int32_t)voxels : 0;
    voxels *= (double)size;
    for (int k = 0; k < 3; ++k)
      field->origin[k] += (double)first[axis] * flow->step[axis][k];
    cross(flow->step[(axis + 1) % 3], flow->step[(axis + 2) % 3], field->per_step[axis]);
  }
  const double volume = dot(flow->step[0], field->per_step[0]);
  if (!isnormal(volume) || !isfinite(dot(field->origin, field->origin)) ||
      !(flow->length_unit > 0.0 && isfinite(flow->length_unit)))
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "The flow's voxels have no volume. Give each axis a spacing, a flat one too.");
  for (int i = 0; i < 9; ++i)
    field->per_step[i / 3][i % 3] /= volume;
  return SONDE_OK;
}

/* The square of a vector's length within the box: what leads along a flat axis changes nothing. */
static double square_within(const flow_field* field, const double v[3]) {
  double square = 0.0;
  for (int axis = 0; axis < 3; ++axis)
    square += field->size[axis] > 1 ? v[axis] * v[axis] : 0.0;
  return square;
}

/* In 1/ms: how fast the velocity changes along its streamline. 0 where it is slower than `slow`. */
static double turning_rate(const flow_field* field, const float* frame, int64_t voxel,
                           double slow) {
  const float* own = frame + 3 * (int64_t)field->numbers[voxel];
  const double v[3] = {own[0], own[1], own[2]}, speed = sqrt(square_within(field, v));
  double change[3] = {0.0, 0.0, 0.0};
  for (int axis = 0; axis < 3 && speed > slow; ++axis) {
    const int64_t before = field->numbers[voxel - field->stride[axis]];
    const int64_t after = field->numbers[voxel + field->stride[axis]];
    const float *from = before < 0 ? own : frame + 3 * before,
                *to = after < 0 ? own : frame + 3 * after;
    for (int k = 0; k < 3; ++k)
      change[k] += v[axis] * (double)(to[k] - from[k]) * (before < 0 || after < 0 ? 1.0 : 0.5);
  }
  return speed > slow ? sqrt(square_within(field, change)) / speed : 0.0;
}

/* A step turns a path by 0.3 radians at most, which loses 5e-6 of a circle's radius. It need not
 * be shorter than a voxel, which resolves no more, and it must not leap from vessel to vessel. */
static void choose_steps(const sonde_velocity_field* flow, double speed, flow_field* field) {
  const int64_t voxels = (int64_t)field->size[0] * field->size[1] * field->size[2];
  double rate = 0.0, interval = INFINITY;
  for (int64_t frame = 0; frame < flow->frames; ++frame) {
    const float* velocity = field->velocity + 3 * frame * flow->count;
    for (int64_t voxel = 0; voxel < voxels; ++voxel)
      if (field->numbers[voxel] >= 0)
        rate = fmax(rate, turning_rate(field, velocity, voxel, 0.1 * speed));
    if (frame > 0)
      interval = fmin(interval, flow->times[frame] - flow->times[frame - 1]);
  }
  const double to_turn = rate > 0.0 ? 0.3 / rate : INFINITY;
  const double to_cross = speed > 0.0 ? 1.0 / speed : INFINITY;
  field->longest_step = fmin(fmin(fmax(to_turn, to_cross), 6.0 * to_cross), 0.5 * interval);
  field->short_step = 0.25 * fmin(fmax(to_turn, to_cross), 0.5 * interval);
  field->straight_time = fmin(fmax(0.5 * to_turn, 2.0 * to_cross), 0.5 * interval);
}

sonde_status sonde_create_flow_field(sonde_context* context, const sonde_velocity_field* flow,
                                     flow_field* field) {
  *field = (flow_field){0};
  if (!flow || flow->count < 1 || !flow->voxels || flow->frames < 1 || !flow->velocity)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The flow is empty. Give it voxels, and a frame of their velocities.");
  int64_t first[3] = {0, 0, 0};
  SONDE_TRY(check_flow(context, flow));
  SONDE_TRY(place_box(context, flow, field, first));
  const int64_t voxels = (int64_t)field->size[0] * field->size[1] * field->size[2];
  field->count = (int32_t)flow->count;
  field->frames = flow->frames;
  field->numbers = sonde_allocate(context, voxels, sizeof *field->numbers);
  field->velocity = sonde_allocate(context, 3 * flow->count * flow->frames, sizeof(float));
  if (!field->numbers || !field->velocity)
    return SONDE_ERROR_MEMORY;
  memset(field->numbers, -1, (size_t)voxels * sizeof *field->numbers);
  for (int32_t number = 0; number < field->count; ++number) {
    int64_t voxel = 0;
    for (int axis = 0; axis < 3; ++axis)
      voxel += (index_along(flow, number, axis) - first[axis]) * field->stride[axis];
    field->numbers[voxel] = number;
  }
  double square = 0.0;
  for (int64_t i = 0; i < 3 * flow->count * flow->frames; i += 3) {
    const double world[3] = {flow->velocity[i], flow->velocity[i + 1], flow->velocity[i + 2]};
    double v[3];
    for (int axis = 0; axis < 3; ++axis) {
      v[axis] = 1e-3 / flow->length_unit * dot(world, field->per_step[axis]);
      field->velocity[i + axis] = (float)v[axis];
      field->slowest[axis] = fmin(field->slowest[axis], v[axis]);
      field->fastest[axis] = fmax(field->fastest[axis], v[axis]);
    }
    square = fmax(square, square_within(field, v));
  }
  choose_steps(flow, sqrt(square), field);
  return sonde_poll(context);
}

void sonde_release_flow_field(flow_field* field) {
  sonde_free(field->numbers);
  sonde_free(field->velocity);
  sonde_free(field->weights);
  *field = (flow_field){0};
}

flow_instant sonde_flow_instant(const sonde_velocity_field* flow, double time) {
  if (flow->frames == 1)
    return (flow_instant){0};
  const double* times = flow->times;
  time -= flow->period * floor((time - times[0]) / flow->period);
  int64_t earlier = 0;
  for (int64_t beyond = flow->frames; beyond - earlier > 1;) {
    const int64_t middle = (earlier + beyond) / 2;
    *(times[middle] <= time ? &earlier : &beyond) = middle;
  }
  const int64_t later = (earlier + 1) % flow->frames;
  const double end = later > 0 ? times[later] : times[0] + flow->period;
  return (flow_instant){(int32_t)earlier, (int32_t)later,
                        (float)((time - times[earlier]) / (end - times[earlier]))};
}
