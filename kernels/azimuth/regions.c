/* The start of the annealing, which cannot turn a large region round by itself.
 *
 * Neighbours are joined into regions, the surest pairs first, and aligned as they join. Each region
 * sums how much its pixels favour one of its two senses. Two regions that are both sure of theirs
 * keep them, even if they meet head on. */
#include "azimuth/job.h"

#include <math.h>
#include <stdlib.h>

typedef struct node {
  int32_t parent, size;
  float favour; /* at a root: the energy that the region would gain by turning round */
  bool turned;  /* against its parent */
} node;

typedef struct bond {
  float agreement; /* of the transverse fields, over their geometric mean */
  uint32_t place;  /* twice the pixel, plus the axis */
} bond;

static float transverse_dot(const magnetogram* map, int64_t x, int64_t y, int plane,
                            int64_t other_x, int64_t other_y) {
  return *pixel_at(map, FIELD_X, x, y) * *pixel_at(map, plane, other_x, other_y) +
         *pixel_at(map, FIELD_Y, x, y) * *pixel_at(map, plane + 1, other_x, other_y);
}

/* With its neighbours aligned to it. Centred differences keep the noise low. */
static float favour_of(const anneal_job* job, int64_t x, int64_t y) {
  const magnetogram* map = &job->map;
  const float pull = POTENTIAL_PULL * transverse_dot(map, x, y, POTENTIAL_X, x, y);
  float turning[2] = {0.0F, 0.0F}, staying[2] = {*pixel_at(map, RISE, x, y), 0.0F};
  for (int neighbour = 0; neighbour < 4; ++neighbour) {
    const int axis = neighbour / 2, way = neighbour % 2 ? 1 : -1;
    const int64_t other_x = x + (axis ? 0 : way), other_y = y + (axis ? way : 0);
    if (*pixel_at(map, VALID, other_x, other_y) == 0.0F)
      return pull;
    const float sign = copysignf(1.0F, transverse_dot(map, x, y, FIELD_X, other_x, other_y));
    for (int k = 0; k < 3; ++k) {
      const float part = 0.5F * (float)way * *pixel_at(map, FIELD_X + k, other_x, other_y);
      float* sums = k < 2 ? turning : staying;
      sums[0] += (k < 2 ? sign : 1.0F) * job->divergence[axis][k] * part;
      sums[1] += (k < 2 ? sign : 1.0F) * job->current[axis][k] * part;
    }
  }
  float gain = 0.0F;
  for (int term = 0; term < 2; ++term)
    gain += fabsf(staying[term] - turning[term]) - fabsf(staying[term] + turning[term]);
  return pull + 2.0F * gain; /* a pixel has two triangles */
}

/* Gives the root, and whether the pixel is turned against it. Union by size keeps paths short. */
static int32_t find_root(const node* nodes, int32_t pixel, bool* turned) {
  for (*turned = false; nodes[pixel].parent != pixel; pixel = nodes[pixel].parent)
    *turned ^= nodes[pixel].turned;
  return pixel;
}

static void join(node* nodes, int32_t first, int32_t second, float agreement) {
  bool first_turned, second_turned;
  first = find_root(nodes, first, &first_turned);
  second = find_root(nodes, second, &second_turned);
  if (first == second)
    return;
  const int32_t root = nodes[first].size >= nodes[second].size ? first : second;
  node *large = &nodes[root], *small = &nodes[first + (second - root)];
  small->parent = root;
  small->turned = first_turned ^ second_turned ^ (agreement < 0.0F);
  /* About the energy of a seam around the smaller region. */
  const float seam = 12.0F * fabsf(agreement) * sqrtf((float)small->size);
  if (fminf(fabsf(large->favour), fabsf(small->favour)) > seam)
    small->turned = (large->favour < 0.0F) != (small->favour < 0.0F);
  large->favour += small->turned ? -small->favour : small->favour;
  large->size += small->size;
}

static int surest_first(const void* a, const void* b) {
  const bond *left = a, *right = b;
  if (fabsf(left->agreement) != fabsf(right->agreement))
    return fabsf(left->agreement) > fabsf(right->agreement) ? -1 : 1;
  return left->place < right->place ? -1 : 1;
}

static int64_t list_bonds(const anneal_job* job, node* nodes, bond* bonds) {
  const magnetogram* map = &job->map;
  int64_t count = 0;
  for (int32_t pixel = 0; pixel < map->nx * map->ny; ++pixel) {
    const int64_t x = pixel % map->nx, y = pixel / map->nx;
    nodes[pixel] = (node){pixel, 1, favour_of(job, x, y), false};
    for (uint32_t axis = 0; axis < 2; ++axis) {
      const int64_t other_x = x + !axis, other_y = y + axis;
      const double sizes = (double)transverse_dot(map, x, y, FIELD_X, x, y) *
                           transverse_dot(map, other_x, other_y, FIELD_X, other_x, other_y);
      if (sizes > 0.0)
        bonds[count++] = (bond){
            (float)(transverse_dot(map, x, y, FIELD_X, other_x, other_y) / sqrt(sqrt(sizes))),
            2 * (uint32_t)pixel + axis};
    }
  }
  return count;
}

static void orient(const anneal_job* job, node* nodes, bond* bonds) {
  const magnetogram* map = &job->map;
  const int64_t count = list_bonds(job, nodes, bonds);
  qsort(bonds, (size_t)count, sizeof *bonds, surest_first);
  for (const bond* pair = bonds; pair < bonds + count; ++pair) {
    const int32_t pixel = (int32_t)(pair->place / 2);
    join(nodes, pixel, pixel + (pair->place % 2 ? (int32_t)map->nx : 1), pair->agreement);
  }
  for (int32_t pixel = 0; pixel < map->nx * map->ny; ++pixel) {
    bool turned;
    const int32_t root = find_root(nodes, pixel, &turned);
    if (turned != (nodes[root].favour < 0.0F))
      turn_round(map, pixel % map->nx, pixel / map->nx);
  }
}

sonde_status azimuth_orient_regions(sonde_context* context, const anneal_job* job) {
  const int64_t pixels = job->map.nx * job->map.ny;
  if (pixels > INT32_MAX)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The map has over 2^31 pixels. Resolve each active region on its own.");
  node* nodes = sonde_allocate(context, pixels, sizeof *nodes);
  bond* bonds = sonde_allocate(context, 2 * pixels, sizeof *bonds);
  const sonde_status status = nodes && bonds ? SONDE_OK : SONDE_ERROR_MEMORY;
  if (status == SONDE_OK)
    orient(job, nodes, bonds);
  free(nodes);
  free(bonds);
  return status;
}
