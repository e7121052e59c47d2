/* What a recurring spoiler has wound: an extended phase graph that the flow carries.
 *
 * Spins that the spoiler turns by a further angle a in each shot hold Mx + i My = sum of
 * F(n) exp(-i n a), and Mz = sum of Z(n) exp(-i n a). A node keeps these orders without their
 * winding, which leaves fields that are smooth enough to be read between the nodes. Their phases
 * from motion then follow from the places at which the winding is put on and taken off. */
#ifndef SONDE_FLOW_ORDERS_H
#define SONDE_FLOW_ORDERS_H

#include "core/lane_complex.h"
#include "mri/bloch/pulse_map.h"
#include "mri/flow/flow_state.h"

LANE_FUNCTION lane_complex faded(lane_complex a, lane exponent) {
  const lane left = lane_exp(-exponent);
  return complex_of(left * a.re, left * a.im);
}
LANE_FUNCTION lane power_of(lane_complex a) { return complex_dot(a, a); }

/* exp(-2 pi i k.place), for k as a step of no duration. */
LANE_FUNCTION lane_complex winding_at(vector place, const real* k) {
  lane_complex wound = complex_of(lane_splat(1), lane_splat(0));
  precess(turns_about_z(place, lane_splat(0), k), &wound.re, &wound.im);
  return wound;
}

/* F(n), the conjugate of F(-n), and Z(n). */
typedef struct spin_order {
  lane_complex rising, falling, stored;
} spin_order;

LANE_FUNCTION spin_order wound_by(spin_order o, lane_complex own, lane_complex spoiler) {
  const spin_order wound = {
      complex_product(o.rising, complex_product(spoiler, own)),
      complex_product(o.falling, complex_product(spoiler, complex_conjugate(own))),
      complex_product(o.stored, spoiler)};
  return wound;
}

LANE_FUNCTION spin_order mapped(const affine_map* map, spin_order o) {
  const real half = REAL(0.5);
  const vector re = linear_part(map, vector_of(half * (o.rising.re + o.falling.re),
                                               half * (o.rising.im - o.falling.im), o.stored.re));
  const vector im = linear_part(map, vector_of(half * (o.rising.im + o.falling.im),
                                               half * (o.falling.re - o.rising.re), o.stored.im));
  const spin_order after = {complex_of(re.x - im.y, im.x + re.y),
                            complex_of(re.x + im.y, im.x - re.y), complex_of(re.z, im.z)};
  return after;
}

/* ---- On the nodes ---- */

LANE_FUNCTION int64_t order_offset(const flow_job* job, int order) {
  return (STATE_ORDERS + ORDER_ROWS * (int64_t)(order - 1)) * job->pitch;
}

/* The nodes around a place that hold any orders. */
typedef struct order_taps {
  lane_int node[64];
  lane weight[64], orders[64];
  lane most_orders;
  int count;
} order_taps;

/* Cubic, but linear where the flow lacks a node. Fresh tissue has no orders. */
LANE_RARE_FUNCTION void find_order_taps(const flow_job* job, const real* state, tracer t,
                                        lane_mask wanted, const carried* around, order_taps* taps) {
  const lane zero = lane_splat(0);
  taps->count = 0;
  taps->most_orders = zero;
  node_taps along[3];
  find_taps_around(job, t.place, along);
  const node_taps *x = along, *y = along + 1, *z = along + 2;
  LANE_KEEP_LOOP
  for (int line = 0; line < 16; ++line) {
    const int j = line % 4, k = line / 4;
    if (!any_weight(y->cubic[j] * z->cubic[k]))
      continue;
    LANE_KEEP_LOOP
    for (int i = 0; i < 4; ++i) {
      const lane weight = lane_select(
          around->at_edge, x->linear[i] * y->linear[j] * z->linear[k] * around->linear_scale,
          x->cubic[i] * y->cubic[j] * z->cubic[k]);
      lane_mask counts = lane_and(wanted, lane_not(lane_equal(weight, zero)));
      if (!lane_any(counts))
        continue;
      const lane_int node = node_number(job, x->voxel[i] + y->voxel[j] + z->voxel[k],
                                        x->node[i] + y->node[j] + z->node[k], &counts);
      const lane orders =
          lane_select(counts, lane_gather(state + STATE_ORDER_COUNT * job->pitch, node), zero);
      taps->node[taps->count] = node;
      taps->weight[taps->count] = weight;
      taps->orders[taps->count] = orders;
      taps->most_orders = lane_max(taps->most_orders, orders);
      taps->count += any_weight(orders);
    }
  }
}

LANE_FUNCTION lane_complex read_order_zero(const flow_job* job, const real* state,
                                           const order_taps* taps) {
  const lane zero = lane_splat(0);
  const real* rows = state + STATE_MAGNETIZATION * job->pitch;
  lane_complex sum = complex_of(zero, zero);
  LANE_KEEP_LOOP
  for (int tap = 0; tap < taps->count; ++tap) {
    const lane weight = lane_select(lane_greater(taps->orders[tap], zero), taps->weight[tap], zero);
    sum.re += weight * lane_gather(rows, taps->node[tap]);
    sum.im += weight * lane_gather(rows + job->pitch, taps->node[tap]);
  }
  return sum;
}

LANE_FUNCTION spin_order read_order(const flow_job* job, const real* state, const order_taps* taps,
                                    int order) {
  const lane zero = lane_splat(0);
  lane sums[ORDER_ROWS] = {zero, zero, zero, zero, zero, zero};
  LANE_KEEP_LOOP
  for (int tap = 0; tap < taps->count; ++tap) {
    const lane_mask is_kept = lane_greater(taps->orders[tap], lane_splat((real)order));
    if (!lane_any(is_kept))
      continue;
    const real* rows = state + order_offset(job, order);
    LANE_UNROLL
    for (int row = 0; row < ORDER_ROWS; ++row)
      sums[row] +=
          taps->weight[tap] *
          lane_select(is_kept, lane_gather(rows + row * job->pitch, taps->node[tap]), zero);
  }
  const spin_order read = {complex_of(sums[0], sums[1]), complex_of(sums[2], sums[3]),
                           complex_of(sums[4], sums[5])};
  return read;
}

LANE_FUNCTION void store_order(const flow_job* job, real* state, int order, spin_order o) {
  const lane values[ORDER_ROWS] = {o.rising.re,  o.rising.im, o.falling.re,
                                   o.falling.im, o.stored.re, o.stored.im};
  LANE_UNROLL
  for (int row = 0; row < ORDER_ROWS; ++row)
    lane_store(state + order_offset(job, order) + row * job->pitch, values[row]);
}

/* ---- From shot to shot ---- */

/* Between two pulses F(n) fades by the sum of terms[i] n^i, and Z(n) by the last term. */
typedef struct order_fading {
  lane terms[3];
} order_fading;

LANE_FUNCTION lane transverse_fading(const order_fading* f, int order) {
  const real n = (real)order;
  return lane_max(f->terms[0] + n * (f->terms[1] + n * f->terms[2]), lane_splat(0));
}

LANE_FUNCTION lane least_fading(const order_fading* f, int order) {
  return lane_min(lane_min(transverse_fading(f, order), transverse_fading(f, -order)),
                  (real)(order * order) * f->terms[2]);
}

/* The highest orders are dropped unless they hold 2e-4 of M0 at the next pulse. */
LANE_FUNCTION lane_mask is_strong(lane power) {
  return lane_greater(power, lane_splat(REAL(4e-8)));
}

LANE_FUNCTION lane along_of(vector v, const real k[3]) {
  return k[0] * v.x + k[1] * v.y + k[2] * v.z;
}

/* By diffusion, and by shear: phases that spread evenly over p turns within a node's cell leave
 * about exp(-(pi p)^2 / 6). */
LANE_RARE_FUNCTION order_fading fading_at(const flow_job* job, const flow_gather* gather,
                                          tracer goal) {
  const flow_spoiler* spoiler = &gather->from.spoiler;
  order_fading f;
  LANE_KEEP_LOOP
  for (int i = 0; i < 3; ++i)
    f.terms[i] = diffusion_exponent(job, spoiler->weighting[i], goal.velocity.nearest);
  LANE_KEEP_LOOP
  for (int axis = 0; axis < 3; ++axis) {
    if (job->field.size[axis] == 1)
      continue;
    const real half = REAL(0.5) * (real)job->nodes.spacing[axis];
    const vector aside =
        vector_of(lane_splat(axis == 0 ? half : 0), lane_splat(axis == 1 ? half : 0),
                  lane_splat(axis == 2 ? half : 0));
    const flow_reading one = read_velocity(&job->field, plus(goal.place, aside), gather->when);
    const flow_reading other = read_velocity(&job->field, minus(goal.place, aside), gather->when);
    const vector shear = vector_select(lane_and(one.inside, other.inside),
                                       minus(one.value, other.value), zero_vector());
    const real scale = REAL(1.2825498); /* pi / sqrt(6) */
    const lane own = scale * along_of(shear, spoiler->own_integral);
    const lane each = scale * spoiler->period * along_of(shear, spoiler->moment + STEP_MOMENT);
    f.terms[0] += own * own;
    f.terms[1] += REAL(2) * own * each;
    f.terms[2] += each * each;
  }
  return f;
}

/* One shot of some nodes. */
typedef struct shot {
  affine_map map;
  tracer start, goal;
  lane_mask inside;
  vector m;           /* order 0 at the start */
  lane_complex heard; /* the sum of the other orders that the gather hears */
  lane orders;        /* that are kept at the goal */
} shot;

LANE_FUNCTION void hear_order(const flow_gather* gather, int order, lane_complex value,
                              lane r2_prime, lane_complex* sum) {
  if (order < gather->lowest_heard || order > gather->highest_heard)
    return;
  /* The samples have the T2' decay of the main order. */
  const real period = gather->from.spoiler.period;
  const real more = (real)(fabs((double)(gather->dephasing + (real)order * period)) -
                           fabs((double)(gather->dephasing + (real)gather->main_order * period)));
  value = faded(value, lane_max(more * r2_prime, lane_splat(-30)));
  *sum = complex_of(sum->re + value.re, sum->im + value.im);
}

/* The spoiler raises each transverse order by one, and the shot's map mixes those of a number.
 * Leaves order 0 as it enters the map. `after` points to the column of these nodes. */
LANE_RARE_FUNCTION void pass_orders(const flow_job* job, const flow_gather* gather,
                                    const carried* around, const real* before, real* after,
                                    shot* s) {
  const lane_mask has_orders = lane_and(s->inside, around->has_orders);
  if (!lane_any(has_orders))
    return;
  order_taps taps;
  find_order_taps(job, before, s->start, has_orders, around, &taps);

  const order_fading fading = fading_at(job, gather, s->goal);
  const lane r2_prime = tissue_at(job, TISSUE_R2_PRIME, s->goal.velocity.nearest);
  const lane_complex own = winding_at(s->start.place, gather->from.winding);
  const lane_complex step = winding_at(s->start.place, gather->from.spoiler.moment);
  const lane_complex own_back = complex_conjugate(winding_at(s->goal.place, gather->to.winding));
  const lane_complex step_back =
      complex_conjugate(winding_at(s->goal.place, gather->to.spoiler.moment));
  lane_complex winding = step, back = step_back,
               rising = complex_product(read_order_zero(job, before, &taps), own);
  spin_order now = wound_by(read_order(job, before, &taps, 1), own, winding);
  const lane_complex echo = faded(complex_conjugate(now.falling), transverse_fading(&fading, -1));
  s->m.x = echo.re;
  s->m.y = echo.im;

  const bool keeps = gather->to.spoiler.goes_on;
  LANE_KEEP_LOOP
  for (int n = 1; n <= job->orders; ++n) {
    if (!lane_any(lane_greater_equal(taps.most_orders, lane_splat((real)n))) ||
        (!keeps && n > gather->highest_heard && -n < gather->lowest_heard))
      break;
    winding = complex_product(winding, step);
    const spin_order next = wound_by(read_order(job, before, &taps, n + 1), own, winding);
    const spin_order shifted = {faded(rising, transverse_fading(&fading, n - 1)),
                                faded(next.falling, transverse_fading(&fading, -n - 1)),
                                faded(now.stored, (real)(n * n) * fading.terms[2])};
    const spin_order o = mapped(&s->map, shifted);
    hear_order(gather, n, o.rising, r2_prime, &s->heard);
    hear_order(gather, -n, complex_conjugate(o.falling), r2_prime, &s->heard);
    if (keeps) {
      store_order(job, after, n, wound_by(o, own_back, back));
      const lane power = power_of(o.rising) + power_of(o.falling) + power_of(o.stored);
      s->orders = lane_select(is_strong(power * lane_exp(REAL(-2) * least_fading(&fading, n))),
                              lane_splat((real)(n + 1)), s->orders);
    }
    back = complex_product(back, step_back);
    rising = now.rising;
    now = next;
  }
}

#endif
