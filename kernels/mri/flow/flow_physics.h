/* What a spin has met on its way to a node. The way is traced backwards, so each leg is put before
 * the map that leads from there to the node. */
#ifndef SONDE_FLOW_PHYSICS_H
#define SONDE_FLOW_PHYSICS_H

#include "mri/flow/flow_orders.h"

/* ---- The way back ---- */

/* Precession and relaxation that are not yet in the maps. */
typedef struct pending {
  lane turns, longitudinal, transverse; /* the last two are exponents */
  int order;
} pending;

typedef struct journey {
  tracer here;
  pending free;
  lane
      shift; /* of the copies, and different at each node, so that what they miss does not add up */
  affine_map maps[FLOW_COPIES];
  lane_mask inside; /* else the spin entered later, at `here` */
  int copies;
} journey;

/* Puts what is pending before the maps, and a rotation before that. */
LANE_RARE_FUNCTION void settle(journey* j, rotation r) {
  const lane zero = lane_splat(0), one = lane_splat(1);
  const lane left = lane_exp(-j->free.transverse), regained = -lane_expm1(-j->free.longitudinal);
  const vector x = rotated(vector_of(one, zero, zero), r),
               y = rotated(vector_of(zero, one, zero), r);
  const vector z = rotated(vector_of(zero, zero, one), r);
  LANE_KEEP_LOOP
  for (int copy = 0; copy < j->copies; ++copy) {
    lane sine, cosine;
    lane_sincos_turns(j->free.turns - lane_round(j->free.turns) +
                          (j->shift + (real)copy) * ((real)j->free.order / (real)FLOW_COPIES),
                      &sine, &cosine);
    affine_map map = after_phasor(j->maps[copy], left * cosine, -left * sine);
    map.offset = plus_scaled(map.offset, regained, map.z);
    map.z = plus_scaled(map.z, -regained, map.z);
    const affine_map both = {linear_part(&map, x), linear_part(&map, y), linear_part(&map, z),
                             map.offset};
    j->maps[copy] = both;
  }
  const pending none = {zero, zero, zero, 0};
  j->free = none;
}

LANE_FUNCTION rotation no_rotation(void) {
  const rotation none = {zero_vector(), lane_splat(1)};
  return none;
}

LANE_FUNCTION rotation rotation_in_leg(const flow_job* job, const flow_leg* leg,
                                       const flow_path* path, lane frequency, lane_int voxel) {
  lane re = tissue_at(job, TISSUE_B1_SCALE, voxel), im = lane_splat(0);
  if (job->shims > 0) {
    im = re * tissue_at(job, TISSUE_MAPS + 2 * (job->coils + leg->shim) + 1, voxel);
    re = re * tissue_at(job, TISSUE_MAPS + 2 * (job->coils + leg->shim), voxel);
  }
  rotation joined = no_rotation();
  const real* step = job->timeline.steps + leg->first_step * STEP_NUMBERS;
  for (int n = 0; n < leg->steps; ++n, step += STEP_NUMBERS) {
    const vector field =
        vector_of(lane_splat(step[STEP_RF]), lane_splat(step[STEP_RF + 1]),
                  turns_about_z(place_on(path, step[STEP_ALONG]), frequency, step));
    joined = followed_by(joined, rotation_by(times_phasor(field, re, im)));
  }
  return normalized(joined);
}

LANE_FUNCTION void retrace(const flow_job* job, const flow_leg* leg, journey* j) {
  const tracer end = j->here;
  tracer start = advected(&job->field, end, -leg->duration, leg->middle, leg->start);
  const lane_mask enters = lane_and(j->inside, lane_not(start.velocity.inside));
  if (job->carries_density && lane_any(enters))
    start.place =
        vector_select(enters, edge_between(&job->field, end.place, start.place), start.place);
  start.place = vector_select(j->inside, start.place, end.place);
  j->inside = lane_and(j->inside, start.velocity.inside);
  j->here = start;

  /* A spin that is yet to enter meets no pulse, so nothing else can change it. */
  lane mean[3];
  LANE_UNROLL
  for (int i = 0; i < 3; ++i)
    mean[i] = REAL(0.5) * (tissue_at(job, TISSUE_R1 + i, end.velocity.nearest) +
                           tissue_at(job, TISSUE_R1 + i, start.velocity.nearest));
  const lane r1 = mean[0], r2 = mean[1], frequency = mean[2];
  const flow_path path = path_between(start, end, leg->duration);
  const real free_time = leg->duration - leg->before_rf;
  j->free.turns += leg->turns;
  j->free.longitudinal += free_time * r1;
  j->free.transverse += free_time * r2;
  if (leg->steps > 0) {
    rotation r = rotation_in_leg(job, leg, &path, frequency, start.velocity.nearest);
    r.axis = vector_select(j->inside, r.axis, zero_vector());
    r.cosine = lane_select(j->inside, r.cosine, lane_splat(1));
    settle(j, r);
    j->free.longitudinal = leg->before_rf * r1;
    j->free.transverse = leg->before_rf * r2;
  } else {
    j->free.turns += leg->duration * frequency;
    LANE_UNROLL
    for (int n = 0; n < 4; ++n)
      j->free.turns += leg->moments[n][0] * path.terms[n].x + leg->moments[n][1] * path.terms[n].y +
                       leg->moments[n][2] * path.terms[n].z;
    j->free.turns -= lane_round(j->free.turns);
  }
  j->free.order += leg->order;
  if (leg->spoils)
    j->free.transverse = lane_splat(REAL(1e3));
}

LANE_FUNCTION vector load_vector(const real* rows, int64_t pitch) {
  return vector_of(lane_load(rows), lane_load(rows + pitch), lane_load(rows + 2 * pitch));
}
LANE_FUNCTION void store_vector(real* rows, int64_t pitch, vector v) {
  lane_store(rows, v.x);
  lane_store(rows + pitch, v.y);
  lane_store(rows + 2 * pitch, v.z);
}

/* Gives where the journey from these nodes starts. */
LANE_FUNCTION tracer set_out(const flow_job* job, const flow_gather* gather, int64_t node,
                             journey* j) {
  const lane zero = lane_splat(0), one = lane_splat(1);
  j->here = tracer_at(&job->field, load_vector(job->places + node, job->pitch), gather->when);
  const real left = (real)(job->count - node);
  j->here.velocity.inside =
      lane_and(j->here.velocity.inside, lane_less(lane_index(), lane_splat(left)));
  j->inside = j->here.velocity.inside;
  const pending last = {zero, zero, zero, gather->order};
  j->free = last;
  const lane scatter = REAL(0.8191725) * j->here.place.x + REAL(0.6710436) * j->here.place.y +
                       REAL(0.5497005) * j->here.place.z;
  j->shift = scatter - lane_floor(scatter);
  j->copies = gather->copies;
  const affine_map same = {vector_of(one, zero, zero), vector_of(zero, one, zero),
                           vector_of(zero, zero, one), zero_vector()};
  LANE_KEEP_LOOP
  for (int copy = 0; copy < j->copies; ++copy)
    j->maps[copy] = same;
  return j->here;
}

/* ---- The arrival ---- */

/* What a node gives to the samples of its gather. */
typedef struct flow_emitter {
  emitter still;
  vector velocity;
  lane r2_prime;
  lane_int voxel;
} flow_emitter;

/* The spin where its journey begins. */
typedef struct departure {
  vector m;
  vector source; /* where it lay at the waveform's start, or entered */
  lane density, blurred_density;
} departure;

/* The density is that at the source, which no checkpoint blurs. But where streams from far apart
 * meet, the source between two nodes is any place, so the blurred density sets bounds. */
LANE_FUNCTION departure departure_of(const flow_job* job, const flow_gather* gather,
                                     const real* before, const journey* j, carried* around) {
  const lane zero = lane_splat(0);
  departure d = {zero_vector(), j->here.place, lane_splat(*tissue_row(job, TISSUE_DENSITY)), zero};
  lane_mask is_carried = lane_less(zero, zero);
  lane slack = zero;
  if (gather->from.keeps == KEEP_NOTHING) {
    d.m = read_flow(&job->field, j->here.place, tissue_row(job, TISSUE_INITIAL), NULL, 0).value;
  } else {
    const unsigned rows = (gather->from.keeps == KEEP_ALL ? 7U : 4U) << STATE_MAGNETIZATION |
                          (gather->from.keeps == KEEP_ORDERS ? 1U << STATE_ORDER_COUNT : 0U) |
                          (job->carries_density ? 7U << STATE_WAY_BACK | 1U << STATE_DENSITY : 0U);
    const carried c = *around = read_state(job, before, rows, j->here);
    const lane *kept = c.at + STATE_MAGNETIZATION, *way = c.at + STATE_WAY_BACK;
    d.m = vector_of(kept[0], kept[1], kept[2]);
    precess(turns_about_z(j->here.place, zero, gather->from.winding), &d.m.x, &d.m.y);
    is_carried = j->inside;
    d.source =
        vector_select(is_carried, plus(d.source, vector_of(way[0], way[1], way[2])), d.source);
    d.blurred_density = c.at[STATE_DENSITY];
    slack = REAL(4) * lane_max(c.density_range, zero);
  }
  d.m = vector_select(j->inside, d.m, vector_of(zero, zero, lane_splat(1)));
  if (job->carries_density) {
    const flow_reading first = density_at(job, d.source);
    d.blurred_density = lane_select(is_carried, d.blurred_density, first.value.x);
    d.density =
        lane_select(first.inside,
                    lane_clamp(first.value.x, d.blurred_density - slack, d.blurred_density + slack),
                    d.blurred_density);
  }
  return d;
}

LANE_FUNCTION affine_map mean_of_copies(const journey* j) {
  const lane share = lane_splat(REAL(1) / (real)j->copies);
  affine_map mean = {zero_vector(), zero_vector(), zero_vector(), zero_vector()};
  LANE_KEEP_LOOP
  for (int copy = 0; copy < j->copies; ++copy) {
    mean.x = plus_scaled(mean.x, share, j->maps[copy].x);
    mean.y = plus_scaled(mean.y, share, j->maps[copy].y);
    mean.z = plus_scaled(mean.z, share, j->maps[copy].z);
    mean.offset = plus_scaled(mean.offset, share, j->maps[copy].offset);
  }
  return mean;
}

/* Finishes the journey, and writes what the job and the gather keep of these nodes. */
LANE_FUNCTION flow_emitter arrive(const flow_job* job, const flow_gather* gather, int64_t node,
                                  tracer goal, journey* j, const real* before, real* after) {
  const lane_int voxel = goal.velocity.nearest;
  const lane zero = lane_splat(0), r2_prime = tissue_at(job, TISSUE_R2_PRIME, voxel);
  carried around;
  const departure first = departure_of(job, gather, before, j, &around);
  settle(j, no_rotation());
  shot s = {mean_of_copies(j), j->here, goal, j->inside, first.m, complex_of(zero, zero), zero};
  if (gather->from.keeps == KEEP_ORDERS)
    pass_orders(job, gather, &around, before, after + node, &s);
  vector m = plus(s.map.offset, linear_part(&s.map, s.m));

  if (gather->to.keeps != KEEP_NOTHING) {
    vector kept = m;
    precess(-turns_about_z(goal.place, lane_splat(0), gather->to.winding), &kept.x, &kept.y);
    store_vector(after + STATE_MAGNETIZATION * job->pitch + node, job->pitch, kept);
    if (gather->to.keeps == KEEP_ORDERS)
      lane_store(
          after + STATE_ORDER_COUNT * job->pitch + node,
          lane_max(s.orders, lane_select(is_strong(m.x * m.x + m.y * m.y), lane_splat(1), zero)));
    if (job->carries_density) {
      store_vector(after + STATE_WAY_BACK * job->pitch + node, job->pitch,
                   minus(first.source, goal.place));
      lane_store(after + STATE_DENSITY * job->pitch + node, first.blurred_density);
    }
  }

  hear_order(gather, 0, complex_of(m.x, m.y), r2_prime, &s.heard);
  const lane exponent = diffusion_exponent(job, gather->weighting, voxel);
  const lane transverse = first.density * lane_exp(-lane_max(exponent, lane_splat(0)));
  m = vector_of(transverse * s.heard.re, transverse * s.heard.im, first.density * m.z);
  if (job->magnetization)
    store_vector(
        job->magnetization + node, job->pitch,
        scaled(lane_select(goal.velocity.inside, lane_splat(1), lane_splat(REAL(NAN))), m));
  const flow_emitter e = {{goal.place, tissue_at(job, TISSUE_FREQUENCY, voxel),
                           tissue_at(job, TISSUE_R2, voxel),
                           lane_select(goal.velocity.inside, m.x, lane_splat(0)),
                           lane_select(goal.velocity.inside, m.y, lane_splat(0))},
                          goal.velocity.value,
                          r2_prime,
                          voxel};
  return e;
}

/* Mx + i My at a sample. That may lie before the gather's time, and then the decay is undone. */
LANE_FUNCTION void emit(const flow_emitter* e, const real* step, lane* x, lane* y) {
  const lane exponent = -step[STEP_DURATION] * e->still.r2 - step[STEP_DEPHASING] * e->r2_prime;
  const lane fading = lane_exp(lane_min(exponent, lane_splat(30)));
  *x = fading * e->still.x;
  *y = fading * e->still.y;
  precess(emitter_turns(&e->still, step) + drift_of(e->velocity, step), x, y);
}

#endif
