/* Reading a checkpoint between its nodes. */
#ifndef SONDE_FLOW_STATE_H
#define SONDE_FLOW_STATE_H

#include "core/advection.h"
#include "mri/flow/flow_job.h"

LANE_FUNCTION const real* tissue_row(const flow_job* job, int row) {
  return job->tissue + (int64_t)row * job->field.count;
}
LANE_FUNCTION lane tissue_at(const flow_job* job, int row, lane_int voxel) {
  return lane_gather(tissue_row(job, row), voxel);
}
LANE_FUNCTION lane diffusion_exponent(const flow_job* job, const real weighting[6],
                                      lane_int voxel) {
  lane exponent = lane_splat(0);
  LANE_KEEP_LOOP
  for (int i = 0; i < 6; ++i)
    if (job->diffuses && weighting[i] != 0)
      exponent += weighting[i] * tissue_at(job, TISSUE_DIFFUSIVITY + i, voxel);
  return exponent;
}
/* At the waveform's start, in the value's first part. */
LANE_FUNCTION flow_reading density_at(const flow_job* job, vector place) {
  return read_flow(&job->field, place, tissue_row(job, TISSUE_DENSITY), NULL, 0);
}

typedef struct carried {
  lane at[STATE_ORDER_COUNT];
  lane density_range;            /* among the nodes around */
  lane_mask has_orders, at_edge; /* some of the nearest do; some are missing */
  lane linear_scale;             /* makes up for those that are missing beside a wall */
} carried;

/* Four nodes along one axis. Lagrange's cubic keeps an edge or a tag that a line would smear. */
typedef struct node_taps {
  lane cubic[4], linear[4];
  lane_int voxel[4], node[4]; /* their parts of the voxel's index, and of the node's within it */
} node_taps;

LANE_FUNCTION void find_taps(const flow_job* job, int axis, int stride, lane place,
                             node_taps* taps) {
  const flow_nodes* nodes = &job->nodes;
  const real in_voxel = (real)nodes->in_voxel[axis];
  const lane zero = lane_splat(0), last = lane_splat(in_voxel * (real)job->field.size[axis] - 1);
  lane q = lane_clamp((place - (real)nodes->first[axis]) / (real)nodes->spacing[axis], zero, last);
  q = lane_select(lane_less(lane_abs(q - lane_round(q)), REAL(3e-7) * (q + REAL(1))), lane_round(q),
                  q);
  const lane below = lane_floor(q), f = q - below, g = REAL(1) - f;
  taps->cubic[0] = REAL(-1.0 / 6) * f * g * (REAL(1) + g);
  taps->cubic[1] = REAL(0.5) * (REAL(1) + f) * g * (REAL(1) + g);
  taps->cubic[2] = REAL(0.5) * (REAL(1) + f) * f * (REAL(1) + g);
  taps->cubic[3] = REAL(-1.0 / 6) * f * g * (REAL(1) + f);
  LANE_UNROLL
  for (int tap = 0; tap < 4; ++tap) {
    const lane node = lane_clamp(below + (real)(tap - 1), zero, last);
    const lane voxel = lane_floor((node + REAL(0.5)) / in_voxel);
    taps->linear[tap] = tap == 1 ? g : tap == 2 ? f : zero;
    taps->voxel[tap] = lane_to_int(voxel) * job->field.stride[axis];
    taps->node[tap] = lane_to_int(node - voxel * in_voxel) * stride;
  }
}

LANE_FUNCTION void find_taps_around(const flow_job* job, vector place, node_taps along[3]) {
  const int32_t* in_voxel = job->nodes.in_voxel;
  find_taps(job, 0, 1, place.x, along);
  find_taps(job, 1, in_voxel[0], place.y, along + 1);
  find_taps(job, 2, in_voxel[0] * in_voxel[1], place.z, along + 2);
}

/* Takes from `present` the nodes that the flow lacks, and gives 0 for all that are not in it. */
LANE_FUNCTION lane_int node_number(const flow_job* job, lane_int voxel, lane_int node,
                                   lane_mask* present) {
  const int32_t* in_voxel = job->nodes.in_voxel;
  const lane_int number = voxel_number(&job->field, voxel);
  *present = lane_and(*present, is_listed(number));
  return lane_int_select(*present, number * (in_voxel[0] * in_voxel[1] * in_voxel[2]) + node,
                         lane_int_splat(0));
}

LANE_FUNCTION bool any_weight(lane weight) { return !lane_all(lane_equal(weight, lane_splat(0))); }

/* Over the nodes that the flow has. */
typedef struct tap_sums {
  carried cubic, linear, least, most;
  lane missing, cover; /* the cubic's weight of the others, and the linear weight of these */
} tap_sums;

LANE_FUNCTION void add_tap(const flow_job* job, const real* state, unsigned rows, lane_int voxel,
                           lane_int node, lane cubic, lane linear, tap_sums* sums) {
  const lane zero = lane_splat(0);
  const lane_mask counts = lane_not(lane_equal(cubic, zero));
  lane_mask present = counts;
  node = node_number(job, voxel, node, &present);
  sums->missing += lane_select(present, zero, cubic);
  sums->cubic.at_edge = lane_or(sums->cubic.at_edge, lane_and(counts, lane_not(present)));
  cubic = lane_select(present, cubic, zero);
  linear = lane_select(present, linear, zero);
  sums->cover += linear;
  if (rows >> STATE_ORDER_COUNT & 1 && any_weight(linear)) {
    const lane orders = lane_gather(state + STATE_ORDER_COUNT * job->pitch, node);
    sums->cubic.has_orders = lane_or(sums->cubic.has_orders, lane_greater(linear * orders, zero));
  }

  LANE_UNROLL
  for (int row = 0; row < STATE_ORDER_COUNT; ++row) {
    if (!(rows >> row & 1))
      continue;
    const lane value = lane_gather(state + row * job->pitch, node);
    sums->cubic.at[row] += cubic * value;
    sums->linear.at[row] += linear * value;
    sums->least.at[row] =
        lane_select(present, lane_min(sums->least.at[row], value), sums->least.at[row]);
    sums->most.at[row] =
        lane_select(present, lane_max(sums->most.at[row], value), sums->most.at[row]);
  }
}

/* `rows` has a bit for each row that is read; the others give 0. A node that the flow lacks holds
 * fresh tissue at an inlet, and beside a wall what its neighbours hold. */
LANE_RARE_FUNCTION carried read_state(const flow_job* job, const real* state, unsigned rows,
                                      tracer t) {
  const int32_t* in_voxel = job->nodes.in_voxel;
  const lane zero = lane_splat(0);
  node_taps along[3];
  find_taps_around(job, t.place, along);
  const node_taps x = along[0], y = along[1], z = along[2];
  tap_sums sums;
  sums.missing = sums.cover = zero;
  sums.cubic.at_edge = sums.cubic.has_orders = lane_less(zero, zero);
  LANE_UNROLL
  for (int row = 0; row < STATE_ORDER_COUNT; ++row) {
    sums.cubic.at[row] = sums.linear.at[row] = zero;
    sums.least.at[row] = lane_splat(REAL(INFINITY));
    sums.most.at[row] = lane_splat(REAL(-INFINITY));
  }
  LANE_KEEP_LOOP
  for (int line = 0; line < 16; ++line) {
    const int j = line % 4, k = line / 4;
    const lane across = y.cubic[j] * z.cubic[k];
    if (!any_weight(across))
      continue;
    LANE_KEEP_LOOP
    for (int i = 0; i < 4; ++i)
      if (any_weight(x.cubic[i]))
        add_tap(job, state, rows, x.voxel[i] + y.voxel[j] + z.voxel[k],
                x.node[i] + y.node[j] + z.node[k], x.cubic[i] * across,
                x.linear[i] * y.linear[j] * z.linear[k], &sums);
  }
  sums.cubic.density_range = sums.most.at[STATE_DENSITY] - sums.least.at[STATE_DENSITY];
  sums.cubic.linear_scale = lane_splat(1);
  if (!lane_any(sums.cubic.at_edge))
    return sums.cubic;

  const lane_mask at_inlet = is_at_inlet(&job->field, t);
  const lane least_cover = lane_splat(REAL(1e-6));
  sums.cubic.linear_scale =
      lane_select(at_inlet, lane_splat(1), REAL(1) / lane_max(sums.cover, least_cover));
  const int32_t nodes = in_voxel[0] * in_voxel[1] * in_voxel[2];
  LANE_KEEP_LOOP
  for (int row = 0; row < STATE_ORDER_COUNT; ++row) {
    if (!(rows >> row & 1))
      continue;
    const lane nearest =
        lane_gather(state + row * job->pitch, t.velocity.nearest * nodes + nodes / 2);
    const lane beside =
        lane_select(lane_greater(sums.cover, least_cover),
                    sums.linear.at[row] / lane_max(sums.cover, least_cover), nearest);
    const lane fresh = row == STATE_DENSITY ? density_at(job, t.place).value.x
                                            : lane_splat(row == STATE_MAGNETIZATION + 2);
    const lane filling = lane_select(at_inlet, fresh, beside);
    /* A cubic with gaps could grow from checkpoint to checkpoint. */
    const lane bounded =
        lane_clamp(sums.cubic.at[row] + sums.missing * filling,
                   lane_min(sums.least.at[row], filling), lane_max(sums.most.at[row], filling));
    sums.cubic.at[row] = lane_select(sums.cubic.at_edge, bounded, sums.cubic.at[row]);
  }
  return sums.cubic;
}

#endif
