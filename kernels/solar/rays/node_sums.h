/* The integral of all of a node's floats along rays, for light that is linear in them.
 *
 * Here the floats of a node share a vector, and the rays are taken one by one. The two nodes at the
 * ends of a cell's edge along axis 0 lie side by side, so a cell is four plain loads and no gather.
 */
#ifndef SONDE_RAYS_NODE_SUMS_H
#define SONDE_RAYS_NODE_SUMS_H

#include "solar/rays/walk.h"

enum {
  MOST_SUMMED_GROUPS = 3,
  MOST_SUMMED_STRETCHES = 8
};

/* Two groups of four floats. An edge's two nodes have as many of these as one node has groups. */
typedef float group_pair __attribute__((vector_size(32), aligned(4), may_alias));

typedef struct node_sums {
  group_pair of_ray[LANE_COUNT][MOST_SUMMED_GROUPS];
} node_sums;

LANE_FUNCTION void sum_edges(const ray_course* course, int groups, const found_stretch* stretches,
                             const found_stretch* next, lane (*weights)[4], int count,
                             node_sums* sums) {
  const int64_t floats = 4 * (int64_t)groups;
  const float* edges[4];
  group_pair at_start[MOST_SUMMED_GROUPS], growth[MOST_SUMMED_GROUPS]; /* of a node's weight */
  for (int edge = 0; edge < 4; ++edge)
    edges[edge] = course->nodes + floats * walk_edge_shift(course, edge);
  for (int i = 0; i < 8 * groups; ++i) {
    at_start[i / 8][i % 8] = i < floats ? 1.0F : 0.0F;
    growth[i / 8][i % 8] = i < floats ? -1.0F : 1.0F;
  }
  LANE_KEEP_LOOP
  for (int ray = 0; ray < LANE_COUNT; ++ray) {
    group_pair sum[MOST_SUMMED_GROUPS] = {{0}};
    LANE_UNROLL
    for (int k = 0; k < count; ++k) {
      const int64_t first = floats * stretches[k].middle.node[ray];
      __builtin_prefetch(edges[(k + ray) % 4] + floats * next[k].middle.node[ray] +
                         floats * (k / 4 % 2));
      LANE_UNROLL
      for (int i = 0; i < groups; ++i) {
        group_pair ends = weights[k][0][ray] * ((const group_pair*)(edges[0] + first))[i];
        LANE_UNROLL
        for (int edge = 1; edge < 4; ++edge)
          ends += weights[k][edge][ray] * ((const group_pair*)(edges[edge] + first))[i];
        sum[i] += ends * (at_start[i] + growth[i] * stretches[k].middle.fractions[0][ray]);
      }
    }
    LANE_UNROLL
    for (int i = 0; i < groups; ++i)
      sums->of_ray[ray][i] += sum[i];
  }
}

/* Adds `count` stretches. Between them, the rays prefetch the cells of the `next` ones. */
LANE_FUNCTION void add_to_node_sums(const ray_course* course, const found_stretch* stretches,
                                    const found_stretch* next, int count, node_sums* sums) {
  lane weights[MOST_SUMMED_STRETCHES][4];
  for (int k = 0; k < count; ++k) {
    walk_edge_weights(stretches[k].middle.fractions, weights[k]);
    LANE_UNROLL
    for (int edge = 0; edge < 4; ++edge)
      weights[k][edge] *= stretches[k].length;
  }
  /* A constant number of groups keeps the sums in registers. */
  if (course->node_floats == 4)
    sum_edges(course, 1, stretches, next, weights, count, sums);
  else if (course->node_floats == 8)
    sum_edges(course, 2, stretches, next, weights, count, sums);
  else
    sum_edges(course, MOST_SUMMED_GROUPS, stretches, next, weights, count, sums);
}

/* One group of the integrals, with a ray on each lane again. */
LANE_FUNCTION void group_of_sums(const node_sums* sums, int groups, int group, lane values[4]) {
  for (int k = 0; k < 4; ++k)
    for (int ray = 0; ray < LANE_COUNT; ++ray) {
      const int first = 4 * group + k, second = first + 4 * groups;
      values[k][ray] =
          sums->of_ray[ray][first / 8][first % 8] + sums->of_ray[ray][second / 8][second % 8];
    }
}

#endif
