/* The displacement's gradient by least squares. Only differences enter, so a rigid shift cannot.
 * Lanes run through the lattice as one list; broken links keep its rows apart. */
#ifndef SONDE_STRAIN_GRADIENT_PHYSICS_H
#define SONDE_STRAIN_GRADIENT_PHYSICS_H

#include "core/lanes.h"
#include "tracking/strain/strain_job.h"

LANE_FUNCTION real* plane_of(const strain_box* box, const plane_set* set, int plane) {
  return box->memory + set->origin + plane * set->plane;
}

LANE_RARE_FUNCTION lane load_at_an_end(const real* plane, int64_t count, int64_t at) {
  if (at <= -LANE_COUNT || at >= count)
    return lane_splat(0);
  const lane index = lane_index() + (real)at;
  return lane_select(
      lane_and(lane_greater_equal(index, lane_splat(0)), lane_less(index, lane_splat((real)count))),
      lane_load(plane + at), lane_splat(0));
}

/* 0 beyond the lattice's ends. `inside` promises that they are far, and is a constant. */
LANE_FUNCTION lane load_lattice(const strain_box* box, bool inside, int plane, int64_t at) {
  const real* values = plane_of(box, &box->lattice, plane);
  return inside ? lane_load(values + at) : load_at_an_end(values, box->lattice.count, at);
}

LANE_FUNCTION bool lies_inside(const strain_box* box, int64_t at) {
  return at >= box->reach && at + box->reach + LANE_COUNT <= box->lattice.count;
}

LANE_FUNCTION lane difference_at(const strain_box* box, bool inside, int component, int axis,
                                 int64_t at) {
  return load_lattice(box, inside, PLANE_VECTOR + component, at + box->stride[axis]) -
         load_lattice(box, inside, PLANE_VECTOR + component, at);
}

LANE_FUNCTION lane distance_between(const lane a[3], const lane b[3]) {
  const lane x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
  return lane_sqrt(x * x + y * y + z * z);
}

enum {
  SLIP_LINKS = 2 * SLIP_RADIUS + 1
};

/* The middle link slips if it lies far from the links' median, both by the limit and beside the
 * scatter of the others. A step in the strain, or noise, is thus no slip. */
LANE_FUNCTION lane_mask slips(lane differences[SLIP_LINKS][3], const lane_mask known[SLIP_LINKS],
                              real limit) {
  const lane zero = lane_splat(0);
  lane apart[SLIP_LINKS][SLIP_LINKS], widest = zero;
  LANE_UNROLL
  for (int a = 0; a < SLIP_LINKS; ++a) {
    apart[a][a] = zero;
    LANE_UNROLL
    for (int b = 0; b < a; ++b) {
      apart[a][b] = apart[b][a] = lane_select(
          lane_and(known[a], known[b]), distance_between(differences[a], differences[b]), zero);
      widest = lane_max(widest, apart[a][b]);
    }
  }
  if (!lane_any(lane_greater(widest, lane_splat(limit))))
    return lane_less(zero, zero);
  lane least = lane_splat(REAL(INFINITY)), own = zero, scatter = zero, others = zero;
  LANE_UNROLL
  for (int turn = 0; turn < SLIP_LINKS; ++turn) {
    const int a = (turn + SLIP_RADIUS) % SLIP_LINKS; /* a tie goes to the middle link */
    lane sum = zero, largest = zero;
    LANE_UNROLL
    for (int b = 0; b < SLIP_LINKS; ++b)
      if (b != SLIP_RADIUS) {
        sum += apart[a][b];
        largest = lane_max(largest, apart[a][b]);
      }
    const lane total = sum + apart[a][SLIP_RADIUS];
    const lane_mask median = lane_and(known[a], lane_less(total, REAL(0.999) * least));
    least = lane_select(median, total, least);
    own = lane_select(median, apart[a][SLIP_RADIUS], own);
    scatter = lane_select(median, sum - largest, scatter); /* a slip may take two links */
    if (a != SLIP_RADIUS)
      others += lane_select(known[a], lane_splat(1), zero);
  }
  return lane_and(lane_greater(others, lane_splat(2)),
                  lane_greater(own, lane_max(lane_splat(limit), REAL(3) * scatter)));
}

LANE_FUNCTION void store_links(const strain_box* box, bool inside, int64_t at) {
  const lane index = lane_index() + (real)at + REAL(0.5), zero = lane_splat(0);
  for (int turn = 0; turn < box->dimensions; ++turn) {
    const int axis = box->axes[turn];
    const real size = (real)box->size[axis];
    const lane line = lane_floor(index * (REAL(1) / (real)box->stride[axis]));
    const lane place = line - size * lane_floor((line + REAL(0.5)) * (REAL(1) / size));
    lane differences[SLIP_LINKS][3];
    lane_mask known[SLIP_LINKS];
    LANE_UNROLL
    for (int k = 0; k < SLIP_LINKS; ++k) {
      const lane start = place + (real)(k - SLIP_RADIUS);
      LANE_UNROLL
      for (int i = 0; i < 3; ++i)
        differences[k][i] =
            difference_at(box, inside, i, axis, at + (k - SLIP_RADIUS) * box->stride[axis]);
      known[k] = lane_and(
          lane_and(lane_greater_equal(start, zero), lane_less(start, lane_splat(size - 1))),
          lane_is_finite(differences[k][0] + differences[k][1] + differences[k][2]));
    }
    lane_mask holds = known[SLIP_RADIUS];
    if (box->parameters.slip_limit > 0)
      holds = lane_and(holds, lane_not(slips(differences, known,
                                             box->parameters.slip_limit * box->spacing[axis])));
    lane_store(plane_of(box, &box->lattice, PLANE_LINKS + axis) + at,
               lane_select(holds, lane_splat(1), zero));
  }
}

/* The least-squares slope of a run of samples is the mean of its differences, each weighted by the
 * product of the counts of samples on its two sides. `share` is 1 or 0. */
LANE_FUNCTION void add_line(const strain_box* box, bool inside, int axis, int64_t at, lane share,
                            lane sums[4]) {
  const int radius = box->parameters.radius[axis];
  const int64_t stride = box->stride[axis];
  const lane zero = lane_splat(0);
  lane behind = zero, ahead = zero, joined_behind = share, joined_ahead = share;
  for (int k = 0; k < radius; ++k) {
    joined_behind *= load_lattice(box, inside, PLANE_LINKS + axis, at - (k + 1) * stride);
    joined_ahead *= load_lattice(box, inside, PLANE_LINKS + axis, at + k * stride);
    behind += joined_behind;
    ahead += joined_ahead;
  }
  for (int k = -radius; k < radius; ++k) {
    const lane weight = lane_max(behind + (real)(k + 1), zero) * lane_max(ahead - (real)k, zero);
    const lane_mask counts = lane_greater(weight, zero);
    LANE_UNROLL
    for (int i = 0; i < 3; ++i)
      sums[i] +=
          lane_select(counts, weight * difference_at(box, inside, i, axis, at + k * stride), zero);
    sums[3] += weight;
  }
}

/* NaN where an axis has no link to fit. */
LANE_FUNCTION void store_gradient(const strain_box* box, bool inside, int64_t at) {
  lane gradient[9];
  for (int k = 0; k < 9; ++k)
    gradient[k] = lane_splat(0);
  for (int turn = 0; turn < box->dimensions; ++turn) {
    const int axis = box->axes[turn];
    lane sums[4] = {lane_splat(0), lane_splat(0), lane_splat(0), lane_splat(0)};
    add_line(box, inside, axis, at, lane_splat(1), sums);
    for (int side = 0; side < 2 * (box->dimensions - 1); ++side) {
      const int across = box->axes[(turn + 1 + side / 2) % box->dimensions];
      const int64_t step = side % 2 ? box->stride[across] : -box->stride[across];
      lane share = lane_splat(1);
      for (int k = 1; k <= box->parameters.cross_radius; ++k) {
        share *= load_lattice(box, inside, PLANE_LINKS + across, at + (k - side % 2) * step);
        add_line(box, inside, axis, at + k * step, share, sums);
      }
    }
    const lane scale = lane_select(lane_greater(sums[3], lane_splat(0)),
                                   REAL(1) / (sums[3] * box->spacing[axis]), lane_splat(REAL(NAN)));
    LANE_UNROLL
    for (int k = 0; k < 9; ++k)
      gradient[k] += sums[k / 3] * scale * box->unit[axis][k % 3];
  }
  LANE_UNROLL
  for (int k = 0; k < 9; ++k)
    lane_store(plane_of(box, &box->lattice, PLANE_GRADIENT + k) + at, gradient[k]);
}

LANE_FUNCTION void find_links(const strain_box* box, int64_t at) {
  if (lies_inside(box, at))
    store_links(box, true, at);
  else
    store_links(box, false, at);
}

LANE_FUNCTION void fit_gradient(const strain_box* box, int64_t at) {
  if (lies_inside(box, at))
    store_gradient(box, true, at);
  else
    store_gradient(box, false, at);
}

#endif
