/* What blocks do with their neighbours' shifts: outliers, gradients, repair, and the next level's
 * guess. These passes are small, and take one block to a thread. */
#ifndef SONDE_STRAIN_LATTICE_PHYSICS_H
#define SONDE_STRAIN_LATTICE_PHYSICS_H

#include "tracking/strain/peak_physics.h"

/* In the input's samples. */
LANE_FUNCTION float pitch_of(const block_lattice* lattice, int axis) {
  return (float)lattice->pitch[axis] * lattice->step[axis];
}

/* A block stands if three of the eight round it could be the same tissue, or fewer where the
 * lattice ends. One side of a slip is thus enough. */
TEAM_FUNCTION void judge_block(const match_pass* pass, int item) {
  const block_lattice* lattice = &pass->level.lattice;
  const block* blocks = blocks_at(pass, pass->blocks);
  block own = blocks[item];
  int neighbours = 0, votes = 0;
  for (int k = 0; k < 9; ++k) {
    const int i = k % 3 - 1, j = k / 3 - 1, other = neighbour_of(lattice, item, i, j);
    if (other < 0 || other == item)
      continue;
    const float x = (float)i * pitch_of(lattice, 0);
    const float y = (float)j * pitch_of(lattice, 1) * pass->aspect;
    const float allowed = pass->strain_limit * sqrtf(x * x + y * y);
    ++neighbours;
    votes += blocks[other].state == BLOCK_MEASURED &&
             lie_within(&own, blocks + other, allowed + 0.25F * lattice->step[0],
                        allowed / pass->aspect + lattice->step[1]);
  }
  if (votes < (neighbours + 2) / 3)
    own.state = BLOCK_UNKNOWN;
  blocks_at(pass, pass->new_blocks)[item] = own;
}

enum {
  NEAR_LINKS = 12,
  LINK_SLOTS = 16, /* for those and three farther ones */
  FARTHEST_LINK = 4 * 17
};

/* The mean of the middle sixth of `count` values. The other slots are infinite. Counting ranks has
 * no branch and no index that depends on the data, as sorting would. */
LANE_FUNCTION float middle_mean(const float values[LINK_SLOTS], int count) {
  const int dropped = (5 * count) / 12;
  const lane one = lane_splat(1), zero = lane_splat(0);
  lane sum = zero;
  LANE_UNROLL
  for (int first = 0; first < LINK_SLOTS; first += LANE_COUNT) {
    const lane own = lane_load(values + first);
    lane rank = zero;
    LANE_UNROLL
    for (int k = 0; k < LINK_SLOTS - 1; ++k) { /* of equal values, the earlier slot comes first */
      const lane other = lane_splat(values[k]);
      rank += lane_select(
          lane_or(lane_less(other, own),
                  lane_and(lane_equal(other, own), lane_not(lanes_before(first, k + 1)))),
          one, zero);
    }
    sum += lane_select(lane_and(lane_greater_equal(rank, lane_splat((float)dropped)),
                                lane_less(rank, lane_splat((float)(count - dropped)))),
                       own, zero);
  }
  return lane_sum(sum) / (float)(count - 2 * dropped);
}

/* A block that matches far worse than `by` is partly spoilt, and would tilt it. */
LANE_FUNCTION bool is_trusted(const block* other, const block* by) {
  return other->state == BLOCK_MEASURED &&
         1.0F - other->correlation <= 3.0F * (1.0F - by->correlation) + 0.02F;
}

/* The difference along link k round the block at `place`: four links in a row, and then the rows to
 * either side. False if the link lies outside, or one of its blocks is not trusted. */
LANE_FUNCTION bool read_link(const block_lattice* lattice, const block* own, const int place[2],
                             int axis, int k, float difference[2]) {
  const int along = k % 4 - 2, across = (k / 4 + 1) / 2 * (k / 4 % 2 ? -1 : 1);
  const int strides[2] = {1, lattice->count[0]};
  const bool inside = place[axis] + along >= 0 && place[axis] + along + 1 < lattice->count[axis] &&
                      place[1 - axis] + across >= 0 &&
                      place[1 - axis] + across < lattice->count[1 - axis];
  const block* a = own + (inside ? along * strides[axis] + across * strides[1 - axis] : 0);
  const block* b = a + (inside ? strides[axis] : 0);
  for (int i = 0; i < 2; ++i)
    difference[i] = b->shift[i] - a->shift[i];
  const bool trusted[2] = {is_trusted(a, own), is_trusted(b, own)};
  return inside && trusted[0] && trusted[1];
}

/* The mean of the middle of the differences between measured blocks, over 5 x 3 of them: neither a
 * slip nor an outlier moves it. Where there are few, it looks farther to the sides; with none, the
 * gradient stays. */
TEAM_FUNCTION void find_gradient(const match_pass* pass, int item) {
  const block_lattice* lattice = &pass->level.lattice;
  block* own = blocks_at(pass, pass->blocks) + item;
  if (own->state != BLOCK_MEASURED)
    return;
  const int place[2] = {place_of(lattice, item, 0), place_of(lattice, item, 1)};
  LANE_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    float differences[2][LINK_SLOTS], link[2];
    int count = 0;
    LANE_UNROLL
    for (int k = 0; k < LINK_SLOTS; ++k) {
      const bool counts = k < NEAR_LINKS && read_link(lattice, own, place, axis, k, link);
      differences[0][k] = counts ? link[0] : INFINITY;
      differences[1][k] = counts ? link[1] : INFINITY;
      count += counts;
    }
    for (int k = NEAR_LINKS; count < 3 && k < FARTHEST_LINK; ++k) {
      if (!read_link(lattice, own, place, axis, k, link))
        continue;
      LANE_UNROLL
      for (int slot = 0; slot < 6; ++slot)
        if (slot / 2 == count)
          differences[slot % 2][NEAR_LINKS + slot / 2] = link[slot % 2];
      ++count;
    }
    LANE_UNROLL
    for (int i = 0; i < 2; ++i) {
      const float slope =
          count > 0 ? middle_mean(differences[i], count) / pitch_of(lattice, axis) : NAN;
      const float unit = i == axis ? 1.0F : i == 0 ? pass->aspect : 1.0F / pass->aspect;
      if (fabsf(slope) <= pass->strain_limit * unit)
        own->gradient[i][axis] = slope;
    }
  }
}

/* The weighted mean of the offers that lie near the weightiest, so that the two sides of a slip
 * are not mixed. There is at least one. */
LANE_FUNCTION block blend_offers(const block* offers, const float* weights, int count,
                                 const float step[2]) {
  int lead = 0;
  for (int k = 1; k < count; ++k)
    lead = weights[k] > weights[lead] ? k : lead;
  block mean = offers[lead];
  float total = weights[lead];
  for (int k = 0; k < count; ++k) {
    if (k == lead || !lie_within(offers + k, offers + lead, 2.0F * step[0], 2.0F * step[1]))
      continue;
    total += weights[k];
    const float share = weights[k] / total;
    for (int i = 0; i < 2; ++i) {
      mean.shift[i] += share * (offers[k].shift[i] - mean.shift[i]);
      for (int j = 0; j < 2; ++j)
        mean.gradient[i][j] += share * (offers[k].gradient[i][j] - mean.gradient[i][j]);
    }
  }
  return mean;
}

/* An unknown block continues the nearest known ones along the four ways. A second pass reaches
 * those whose row and column were both unknown. */
TEAM_FUNCTION void repair_block(const match_pass* pass, int item) {
  const block_lattice* lattice = &pass->level.lattice;
  const block* blocks = blocks_at(pass, pass->blocks);
  block own = blocks[item], offers[4];
  float weights[4];
  int count = 0;
  for (int side = 0; side < 4 && own.state == BLOCK_UNKNOWN; ++side) {
    const int axis = side / 2, way = side % 2 * 2 - 1, place = place_of(lattice, item, axis);
    const int stride = axis ? lattice->count[0] : 1;
    for (int k = way; place + k >= 0 && place + k < lattice->count[axis]; k += way) {
      if (blocks[item + k * stride].state == BLOCK_UNKNOWN)
        continue;
      const float back = (float)-k * pitch_of(lattice, axis);
      offers[count] = extrapolated(blocks[item + k * stride], axis ? 0 : back, axis ? back : 0);
      weights[count++] = 1.0F / (fabsf(back) * (axis ? pass->aspect : 1.0F));
      break;
    }
  }
  if (count > 0) {
    own = blend_offers(offers, weights, count, lattice->step);
    own.correlation = blocks[item].correlation;
    own.state = BLOCK_REPAIRED;
  }
  blocks_at(pass, pass->new_blocks)[item] = own;
}

/* Starts a block from the four coarser ones round it. */
TEAM_FUNCTION void guide_block(const match_pass* pass, int item) {
  const block_lattice *lattice = &pass->level.lattice, *coarser = &pass->coarser;
  block own = {{0, 0}, {{0, 0}, {0, 0}}, 0, BLOCK_UNKNOWN, {0, 0}, {0, 0}}, offers[4];
  float weights[4];
  int count = 0;
  for (int corner = 0; corner < 4 && coarser->count[0] > 0; ++corner) {
    int place[2];
    float away[2], weight = 1.0F;
    for (int axis = 0; axis < 2; ++axis) {
      const float at = ((float)middle_of(lattice, item, axis) * lattice->step[axis] -
                        (float)coarser->first[axis] * coarser->step[axis]) /
                       pitch_of(coarser, axis);
      place[axis] =
          clamp_index((int)floorf(at) + (corner >> axis & 1), 0, coarser->count[axis] - 1);
      away[axis] = (at - (float)place[axis]) * pitch_of(coarser, axis);
      weight *= clamp_value(1.0F - fabsf(at - (float)place[axis]), 0.01F, 1.0F);
    }
    const block* from = blocks_at(pass, pass->blocks) + place[1] * coarser->count[0] + place[0];
    if (from->state == BLOCK_UNKNOWN)
      continue;
    offers[count] = extrapolated(*from, away[0], away[1]);
    weights[count++] = from->state == BLOCK_MEASURED ? weight : 1e-3F * weight;
  }
  if (count > 0)
    own = blend_offers(offers, weights, count, coarser->step);
  for (int axis = 0; axis < 2; ++axis)
    own.centre[axis] = (int)rintf(own.shift[axis] / lattice->step[axis]);
  blocks_at(pass, pass->new_blocks)[item] = own;
}

#endif
