/* Metcalf's energy, |div B| + weight |J|, and one step of its annealing.
 *
 * Each pixel is the corner of two triangles, one with its next neighbours in x and y and one with
 * those before it. Centred differences would not see a checkerboard. A pixel lies in six triangles
 * and shares none with a pixel of the same parity in x and y, so all those are updated at once. */
#ifndef SONDE_AZIMUTH_ANNEAL_PHYSICS_H
#define SONDE_AZIMUTH_ANNEAL_PHYSICS_H

#include "core/lanes.h"
#include "core/random.h"
#include "solar/azimuth/job.h"

typedef struct site {
  lane field[3], rise, valid;
} site;

LANE_FUNCTION site site_at(const magnetogram* map, int64_t x, int64_t y) {
  const site here = {{lane_load(pixel_at(map, FIELD_X, x, y)),
                      lane_load(pixel_at(map, FIELD_Y, x, y)),
                      lane_load(pixel_at(map, FIELD_Z, x, y))},
                     lane_load(pixel_at(map, RISE, x, y)),
                     lane_load(pixel_at(map, VALID, x, y))};
  return here;
}

LANE_FUNCTION lane potential_pull(const magnetogram* map, int64_t x, int64_t y, site own) {
  return POTENTIAL_PULL * (own.field[0] * lane_load(pixel_at(map, POTENTIAL_X, x, y)) +
                           own.field[1] * lane_load(pixel_at(map, POTENTIAL_Y, x, y)));
}

/* What a triangle gains if a vertex turns round. `way` is 1 if the other two follow the corner, and
 * -1 if they precede it. `changes` is what that vertex's turn adds to the divergence and the
 * current when it follows the corner. */
LANE_FUNCTION lane triangle_gain(const azimuth_job* job, site corner, site in_x, site in_y,
                                 real way, const lane changes[2]) {
  lane divergence = way * corner.rise, current = lane_splat(REAL(0));
  LANE_UNROLL
  for (int k = 0; k < 3; ++k) {
    const lane dx = in_x.field[k] - corner.field[k], dy = in_y.field[k] - corner.field[k];
    divergence += job->divergence[0][k] * dx + job->divergence[1][k] * dy;
    current += job->current[0][k] * dx + job->current[1][k] * dy;
  }
  const lane gain = lane_abs(divergence + changes[0]) - lane_abs(divergence) +
                    lane_abs(current + changes[1]) - lane_abs(current);
  return gain * corner.valid * in_x.valid * in_y.valid;
}

LANE_FUNCTION lane energy_of_turning(const azimuth_job* job, int64_t x, int64_t y, site own) {
  lane as_x[2], as_y[2], as_corner[2];
  LANE_UNROLL
  for (int term = 0; term < 2; ++term) {
    const float(*by)[3] = term ? job->current : job->divergence;
    as_x[term] = REAL(-2) * (by[0][0] * own.field[0] + by[0][1] * own.field[1]);
    as_y[term] = REAL(-2) * (by[1][0] * own.field[0] + by[1][1] * own.field[1]);
    as_corner[term] = -as_x[term] - as_y[term];
  }
  const magnetogram* map = &job->map;
  lane gain = potential_pull(map, x, y, own);
  LANE_UNROLL
  for (int way = -1; way <= 1; way += 2) {
    gain += triangle_gain(job, own, site_at(map, x + way, y), site_at(map, x, y + way), (real)way,
                          as_corner);
    gain += triangle_gain(job, site_at(map, x - way, y), own, site_at(map, x - way, y + way),
                          (real)way, as_x);
    gain += triangle_gain(job, site_at(map, x, y - way), site_at(map, x + way, y - way), own,
                          (real)way, as_y);
  }
  return gain;
}

/* In units of a pixel's own transverse field, so that strong and weak regions freeze together. It
 * starts at about half the temperature that melts a smooth region, and the last sweeps only
 * descend. */
static inline float sweep_temperature(const azimuth_job* job, int sweep) {
  const float done = (float)sweep / (0.95F * (float)job->sweeps);
  const float coupling = 0.5F * (fabsf(job->divergence[0][0]) + fabsf(job->divergence[1][1]) +
                                 fabsf(job->current[0][1]) + fabsf(job->current[1][0]));
  return done < 1.0F ? coupling * powf(0.3F, done) : 0.0F;
}

/* A heat-bath step for those of the lanes from x on whose column has this parity. */
LANE_FUNCTION void anneal_pixels(const azimuth_job* job, int64_t x, int64_t y, int parity,
                                 uint64_t stream, real temperature) {
  real draws[LANE_COUNT];
  for (int l = 0; l < LANE_COUNT; ++l)
    draws[l] = (x + l) % 2 == parity
                   ? sonde_random_uniform(stream, (uint64_t)(y * job->map.nx + x + l))
                   : REAL(2);
  const site own = site_at(&job->map, x, y);
  const lane heat =
      temperature * lane_sqrt(own.field[0] * own.field[0] + own.field[1] * own.field[1]);
  const lane odds = lane_exp(energy_of_turning(job, x, y, own) / (heat + REAL(1e-20)));
  const lane_mask turn = lane_less(lane_load(draws) * (REAL(1) + odds), lane_splat(REAL(1)));
  LANE_UNROLL
  for (int k = 0; k < 2; ++k)
    lane_store(pixel_at(&job->map, FIELD_X + k, x, y),
               lane_select(turn, -own.field[k], own.field[k]));
}

#endif
