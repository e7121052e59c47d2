/* The integral of a brick's single floats along rays that cross it in step, slab by slab.
 *
 * The stretches are those of walk.h. But neighbouring parallel rays meet one plane of nodes within
 * a window of 8 x 8, which AVX-512 holds in four registers. So rows of nodes are loaded, and each
 * lane picks its corners from them, with no gather. */
#ifndef SONDE_RAYS_SLAB_WALK_H
#define SONDE_RAYS_SLAB_WALK_H

#include "solar/rays/walk.h"

#if !defined(__CUDACC__) && LANE_BYTES == 64
#define HAS_SLAB_WALK

enum {
  WINDOW = 8,
  SLABS_IN_TURN = 4
};

/* The slabs follow each other along one of the axes 1 and 2, whichever the rays cross fastest. Axis
 * 0 runs along a plane's rows, and the third across them. */
typedef struct slab_plan {
  int through, across;
  const float* first_plane; /* that the rays meet */
  int64_t step, row_stride,
      ahead; /* in nodes: to the next plane, the next row, and the next turn */
  int64_t slabs, last_corner[2];
  float inverses[2]; /* of the slopes, or 0 */
  float slopes[2];   /* along and across the rows, in cells a slab; at most 1 */
  float slab_length; /* of a ray, in cm */
} slab_plan;

/* False if the brick or the view does not suit. */
LANE_FUNCTION bool plan_slabs(const ray_course* course, const ray_brick* brick, slab_plan* plan) {
  float speeds[3];
  for (int axis = 0; axis < 3; ++axis) {
    const ray_axis* nodes = &brick->axes[axis];
    if (!(nodes->spacing > 0.0) || nodes->periodic || nodes->uniform)
      return false;
    speeds[axis] = course->pace[axis].slope;
  }
  plan->through = fabsf(speeds[1]) > fabsf(speeds[2]) ? 1 : 2;
  plan->across = 3 - plan->through;
  const float speed = fabsf(speeds[plan->through]);
  const int64_t stride = plan->through == 1 ? course->row_stride : course->level_stride;
  plan->slabs = brick->cells.count[plan->through];
  plan->step = speeds[plan->through] < 0.0F ? -stride : stride;
  plan->first_plane = course->nodes + (plan->step < 0 ? plan->slabs * stride : 0);
  plan->row_stride = plan->through == 1 ? course->level_stride : course->row_stride;
  if (!course->even || fabsf(speeds[0]) > speed || brick->cells.count[0] < WINDOW ||
      brick->cells.count[plan->across] < WINDOW)
    return false;
  for (int k = 0; k < 2; ++k) {
    const int axis = k == 0 ? 0 : plan->across;
    plan->slopes[k] = speeds[axis] / speed;
    plan->inverses[k] = plan->slopes[k] == 0.0F ? 0.0F : 1.0F / plan->slopes[k];
    plan->last_corner[k] = brick->cells.count[axis] + 1 - WINDOW;
  }
  plan->ahead = SLABS_IN_TURN * plan->step + (int64_t)(SLABS_IN_TURN * plan->slopes[0]) +
                WINDOW / 2 + (int64_t)(SLABS_IN_TURN * plan->slopes[1]) * plan->row_stride;
  plan->slab_length = course->pace[plan->through].distance;
  return true;
}

/* Those of the rays that share the first one's square of 4 x 4 pixels. */
LANE_FUNCTION record_run slab_neighbours(record_run rays) {
  const int32_t* first = ((const sonde_segment*)rays.first)->pixel;
  for (int i = 1; i < rays.count; ++i) {
    const int32_t* pixel = ((const sonde_segment*)walk_record(&rays, i))->pixel;
    if ((pixel[0] ^ first[0]) >= 4 || (pixel[1] ^ first[1]) >= 4)
      rays.count = i;
  }
  return rays;
}

/* Where the rays are at a distance, in cells from the brick's first node. The outer half cells of
 * cell data count as whole ones. A ray that stays on a face to rounding is put on it. */
LANE_FUNCTION lane cells_at(const ray_course* course, const ray_brick* brick, const ray_walk* walk,
                            int axis, lane distance) {
  const ray_axis* nodes = &brick->axes[axis];
  const lane position = walk->axes[axis].origin - (float)nodes->nodes[nodes->lead] +
                        course->direction[axis] * distance;
  const lane cells = position * (float)(1.0 / nodes->spacing), face = lane_round(cells);
  const lane_mask is_on_face = lane_less(lane_abs(cells - face), 3e-7F * (lane_abs(face) + 1.0F));
  return (course->direction[axis] == 0.0F ? lane_select(is_on_face, face, cells) : cells) +
         (float)(nodes->lead - brick->cells.first[axis]);
}

/* A cell has one even and one odd row, so each of its corners is one permutation away. */
typedef struct node_window {
  lane even[2], odd[2];
} node_window;

LANE_FUNCTION lane two_rows(const float* first, const float* second) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps(first)), _mm256_loadu_ps(second),
                            1);
}

LANE_FUNCTION node_window load_window(const float* corner, int64_t stride) {
  return (node_window){
      {two_rows(corner, corner + 2 * stride), two_rows(corner + 4 * stride, corner + 6 * stride)},
      {two_rows(corner + stride, corner + 3 * stride),
       two_rows(corner + 5 * stride, corner + 7 * stride)}};
}

LANE_FUNCTION lane along_row(const lane rows[2], lane_int node, lane fraction) {
  return lane_mix(_mm512_permutex2var_ps(rows[0], (__m512i)node, rows[1]),
                  _mm512_permutex2var_ps(rows[0], (__m512i)(node + 1), rows[1]), fraction);
}

/* Trilinear, at `x` and `y` in the windows, and `depth` from the first to the second. */
LANE_FUNCTION lane value_in_slab(const node_window planes[2], lane x, lane y, lane depth) {
  const lane column = lane_floor(x), half = 0.5F * y, even_row = lane_round(half);
  const lane odd_share = 2.0F * lane_abs(half - even_row);
  const lane_int even = lane_to_int(even_row * WINDOW + column),
                 odd = lane_to_int(lane_floor(half) * WINDOW + column);
  lane values[2];
  LANE_UNROLL
  for (int i = 0; i < 2; ++i) {
    const lane on_even = along_row(planes[i].even, even, x - column);
    values[i] =
        (on_even - odd_share * on_even) + odd_share * along_row(planes[i].odd, odd, x - column);
  }
  return lane_mix(values[0], values[1], depth);
}

/* The share of a slab after which a ray crosses a face; above 1 if it does not. */
LANE_FUNCTION lane crossing_in_slab(lane cells, float slope, float inverse) {
  return slope == 0.0F  ? lane_splat(2.0F)
         : slope > 0.0F ? (lane_floor(cells) + 1.0F - cells) * inverse
                        : (lane_floor(cells) - cells) * inverse;
}

/* A vector of rays. Slabs count from the plane that the rays meet first. */
typedef struct slab_rays {
  lane ends[2];    /* in slabs */
  lane starts[2];  /* on that first plane, in cells along and across its rows */
  lane sum;        /* of the values, times lengths in slabs */
  float lowest[2]; /* of the starts, less the way through one slab */
  int64_t first, end;
} slab_rays;

/* For rays that walk_clip() has left active. False if they lie too far apart for the window. */
LANE_FUNCTION bool start_slabs(const ray_course* course, const ray_brick* brick,
                               const slab_plan* plan, const ray_walk* walk, slab_rays* rays) {
  const __mmask16 active = walk->active.bits;
  for (int end = 0; end < 2; ++end) {
    const lane cells =
        cells_at(course, brick, walk, plan->through, end ? walk->exit : walk->distance);
    rays->ends[end] = lane_select(walk->active, plan->step < 0 ? (float)plan->slabs - cells : cells,
                                  lane_splat(0.0F));
  }
  for (int k = 0; k < 2; ++k) {
    const lane start = cells_at(course, brick, walk, k == 0 ? 0 : plan->across, walk->distance) -
                       plan->slopes[k] * rays->ends[0];
    const float least = _mm512_mask_reduce_min_ps(active, start);
    if (!(_mm512_mask_reduce_max_ps(active, start) - least + fabsf(plan->slopes[k]) <
          WINDOW - 2.02F))
      return false;
    rays->starts[k] = lane_select(walk->active, start, lane_splat(least));
    rays->lowest[k] = least + fminf(plan->slopes[k], 0.0F) - 0.01F;
  }
  rays->first = sonde_max((int64_t)_mm512_mask_reduce_min_ps(active, rays->ends[0]), 0);
  rays->end = sonde_min((int64_t)_mm512_mask_reduce_max_ps(active, rays->ends[1]) + 1, plan->slabs);
  rays->sum = lane_splat(0.0F);
  return true;
}

LANE_FUNCTION lane sum_in_slab(const slab_plan* plan, const slab_rays* rays, int64_t slab,
                               lane sum) {
  lane places[2], crossings[2];
  int64_t corner[2];
  LANE_UNROLL
  for (int k = 0; k < 2; ++k) {
    const float shift = plan->slopes[k] * (float)slab;
    corner[k] = sonde_min(sonde_max((int64_t)(rays->lowest[k] + shift), 0), plan->last_corner[k]);
    places[k] = rays->starts[k] + (shift - (float)corner[k]);
    crossings[k] = crossing_in_slab(places[k], plan->slopes[k], plan->inverses[k]);
  }
  const float* nodes =
      plan->first_plane + slab * plan->step + corner[0] + corner[1] * plan->row_stride;
  const node_window planes[2] = {load_window(nodes, plan->row_stride),
                                 load_window(nodes + plan->step, plan->row_stride)};
  LANE_UNROLL
  for (int64_t row = 0; row < WINDOW; ++row) /* as a number, since it may lie outside the brick */
    __builtin_prefetch(
        (const void*)((uintptr_t)nodes + /* NOLINT(performance-no-int-to-ptr) */
                      sizeof(float) * (uintptr_t)(plan->ahead + row * plan->row_stride)),
        0, 2);
  const lane zero = lane_splat(0.0F), one = lane_splat(1.0F);
  const lane from = lane_clamp(rays->ends[0] - (float)slab, zero, one);
  const lane to = lane_clamp(rays->ends[1] - (float)slab, zero, one);
  const lane cuts[4] = {from, lane_clamp(lane_min(crossings[0], crossings[1]), from, to),
                        lane_clamp(lane_max(crossings[0], crossings[1]), from, to), to};
  LANE_UNROLL
  for (int i = 0; i < 3; ++i) {
    const lane length = cuts[i + 1] - cuts[i], middle = cuts[i] + 0.5F * length;
    const lane value = value_in_slab(planes, places[0] + plan->slopes[0] * middle,
                                     places[1] + plan->slopes[1] * middle, middle);
    sum = lane_select(lane_less(zero, length), sum + value * length, sum);
  }
  return sum;
}

/* All the vectors take a few slabs in turn, so that a plane comes from memory only once. */
LANE_FUNCTION void cross_slabs(const slab_plan* plan, slab_rays* vectors, int count) {
  for (int64_t first = 0; first < plan->slabs; first += SLABS_IN_TURN)
    for (slab_rays* rays = vectors; rays < vectors + count; ++rays) {
      const int64_t end = sonde_min(first + SLABS_IN_TURN, rays->end);
      lane sum = lane_splat(0.0F);
      for (int64_t slab = sonde_max(first, rays->first); slab < end; ++slab)
        sum = sum_in_slab(plan, rays, slab, sum);
      rays->sum += sum;
    }
}

#endif
#endif
