#include "ultrasound/blood.h"

#include "core/vectors.h"

static placed_level place_level(const flow_level* level, const double gate[3], double axes[3][3]) {
  placed_level placed = {level};
  for (int along = 0; along < 3; ++along) {
    const double* step = level->step[along];
    if (level->size[along] == 1)
      continue;
    placed.gate_node[along] = (dot(gate, step) - dot(level->origin, step)) / dot(step, step);
    for (int axis = 0; axis < 3; ++axis)
      placed.nodes_per_mm[along][axis] = dot(axes[axis], step) / dot(step, step);
  }
  return placed;
}

placed_frame sonde_place_frame(const flow_frame* frame, const double gate[3], double axes[3][3]) {
  placed_frame placed = {frame->time, frame->count};
  for (int i = 0; i < frame->count; ++i)
    placed.levels[i] = place_level(&frame->levels[i], gate, axes);
  return placed;
}

static inline float dense_value(const sonde_field* field, const int64_t node[3]) {
  const int64_t* stride = field->stride;
  return (
      (const float*)field->data)[node[0] * stride[0] + node[1] * stride[1] + node[2] * stride[2]];
}

/* The cube that was looked up last, which mostly holds the next node too. */
typedef struct last_cube {
  int64_t key, first;
} last_cube;

/* Gives the sum of the parts' sizes, which is not below 1e30 outside the mesh. */
static inline float read_node(const flow_level* level, const int64_t node[3], last_cube* cube,
                              float velocity[3]) {
  if (level->nodes.keys && cube_key(node) != cube->key)
    *cube = (last_cube){cube_key(node), first_of_cube(&level->nodes, cube_key(node))};
  if (cube->first < 0)
    return INFINITY;
  const int64_t listed[3] = {cube->first + place_in_cube(node), 0, 0};
  for (int k = 0; k < 3; ++k)
    velocity[k] = dense_value(&level->velocity[k], level->nodes.keys ? listed : node);
  return fabsf(velocity[0]) + fabsf(velocity[1]) + fabsf(velocity[2]);
}

/* A node without blood is at rest, or else outside the mesh and of no weight. */
typedef struct blend {
  float velocity[3], weight, blood;
} blend;

static inline blend blend_level(const placed_level* placed, const double place[3]) {
  const flow_level* level = placed->level;
  blend sum = {{0.0F, 0.0F, 0.0F}, 0.0F, 0.0F};
  int64_t nodes[3][2];
  float share[3][2];
  for (int axis = 0; axis < 3; ++axis) {
    const double index = placed->gate_node[axis] + dot(placed->nodes_per_mm[axis], place);
    if (!(index >= 0.0 && index <= (double)(level->size[axis] - 1)))
      return sum;
    nodes[axis][0] = (int64_t)index;
    nodes[axis][1] = sonde_min(nodes[axis][0] + 1, level->size[axis] - 1);
    share[axis][1] = (float)(index - (double)nodes[axis][0]);
    share[axis][0] = 1.0F - share[axis][1];
  }
  last_cube cube = {-1, 0};
#pragma GCC unroll 8
  for (int corner = 0; corner < 8; ++corner) {
    const int x = corner & 1, y = corner >> 1 & 1, z = corner >> 2;
    float velocity[3];
    const float size =
        read_node(level, (int64_t[]){nodes[0][x], nodes[1][y], nodes[2][z]}, &cube, velocity);
    if (!(size < 1e30F))
      continue;
    const float weight = share[0][x] * share[1][y] * share[2][z];
    for (int k = 0; k < 3; ++k)
      sum.velocity[k] += weight * velocity[k];
    sum.weight += weight;
    sum.blood += size > 0.0F ? weight : 0.0F;
  }
  /* Nodes beyond a wall must not slow the blood down, or a vessel of few voxels would lose flux. */
  for (int k = 0; k < 3 && sum.blood > 0.0F; ++k)
    sum.velocity[k] *= sum.weight / sum.blood;
  return sum;
}

static bool has_cube_at(const placed_level* placed, const double place[3]) {
  int64_t node[3];
  for (int axis = 0; axis < 3; ++axis) {
    const double index = placed->gate_node[axis] + dot(placed->nodes_per_mm[axis], place) + 0.5;
    node[axis] = (int64_t)fmin(fmax(index, 0.0), (double)(placed->level->size[axis] - 1));
  }
  return first_of_cube(&placed->level->nodes, cube_key(node)) >= 0;
}

static blend blend_frame(const placed_frame* frame, const double place[3]) {
  const placed_level* level = &frame->levels[frame->count - 1];
  while (level > frame->levels && !has_cube_at(level, place))
    --level;
  return blend_level(level, place);
}

bool sonde_blood_velocity(const placed_frame* frames, int64_t count, const double place[3],
                          double time, double velocity[3]) {
  const placed_frame* now = frames;
  while (now + 1 < frames + count && now[1].time <= time)
    ++now;
  blend sum = blend_frame(now, place);
  if (now + 1 < frames + count && time > now->time) {
    const blend later = blend_frame(now + 1, place);
    const float on = (float)((time - now->time) / (now[1].time - now->time));
    for (int k = 0; k < 3; ++k)
      sum.velocity[k] += on * (later.velocity[k] - sum.velocity[k]);
    sum.weight += on * (later.weight - sum.weight);
    sum.blood = later.blood > sum.blood ? later.blood : sum.blood;
  }
  if (sum.blood < 0.5F || !(sum.weight > 0.0F))
    return false;
  for (int k = 0; k < 3; ++k)
    velocity[k] = sum.velocity[k] / sum.weight;
  return true;
}

static bool has_cube(const sparse_nodes* nodes, const int64_t first[3], const int64_t last[3]) {
  const int64_t end = cubes_before(nodes, cube_key(last) + 1);
  for (int64_t cube = cubes_before(nodes, cube_key(first)); cube < end; ++cube) {
    const int64_t x = cube_start(nodes->keys[cube], 0), y = cube_start(nodes->keys[cube], 1);
    if (x + CUBE_SIDE > first[0] && x <= last[0] && y + CUBE_SIDE > first[1] && y <= last[1])
      return true;
  }
  return false;
}

static bool level_may_hold_blood(const placed_level* placed, const double low[3],
                                 const double side[3]) {
  const flow_level* level = placed->level;
  int64_t first[3], last[3], node[3];
  for (int along = 0; along < 3; ++along) {
    const double* per_mm = placed->nodes_per_mm[along];
    double least = placed->gate_node[along] + dot(per_mm, low), greatest = least;
    for (int axis = 0; axis < 3; ++axis)
      *(per_mm[axis] < 0.0 ? &least : &greatest) += per_mm[axis] * side[axis];
    const double end = (double)(level->size[along] - 1);
    if (!(greatest >= 0.0 && least <= end))
      return false;
    first[along] = (int64_t)fmax(least, 0.0), last[along] = (int64_t)ceil(fmin(greatest, end));
  }
  if (level->nodes.keys)
    return has_cube(&level->nodes, first, last);
  for (node[2] = first[2]; node[2] <= last[2]; ++node[2])
    for (node[1] = first[1]; node[1] <= last[1]; ++node[1])
      for (node[0] = first[0]; node[0] <= last[0]; ++node[0]) {
        const float size = read_node(level, node, &(last_cube){0, 0}, (float[3]){0.0F});
        if (size > 0.0F && size < 1e30F)
          return true;
      }
  return false;
}

bool sonde_may_hold_blood(const placed_frame* frame, const double low[3], const double side[3]) {
  for (int i = 0; i < frame->count; ++i)
    if (level_may_hold_blood(&frame->levels[i], low, side))
      return true;
  return false;
}
