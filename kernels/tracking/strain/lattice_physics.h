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
  MOST_LINKS = 12
};

LANE_FUNCTION void insert_sorted(float* values, int count, float value) {
  for (; count > 0 && values[count - 1] > value; --count)
    values[count] = values[count - 1];
  values[count] = value;
}

/* A block that matches far worse than `by` is partly spoilt, and would tilt it. */
LANE_FUNCTION bool is_trusted(const block* other, const block* by) {
  return other->state == BLOCK_MEASURED &&
         1.0F - other->correlation <= 3.0F * (1.0F - by->correlation) + 0.02F;
}

/* The mean of the middle of the differences between measured blocks, over 5 x 3 of them: neither a
 * slip nor an outlier moves it. Where there are few, it looks farther to the sides; with none, the
 * gradient stays. */
TEAM_FUNCTION void find_gradient(const match_pass* pass, int item) {
  const block_lattice* lattice = &pass->level.lattice;
  block* blocks = blocks_at(pass, pass->blocks);
  if (blocks[item].state != BLOCK_MEASURED)
    return;
  for (int axis = 0; axis < 2; ++axis) {
    float differences[2][MOST_LINKS];
    int count = 0;
    for (int k = 0; k < MOST_LINKS || (count < 3 && k < 4 * 17); ++k) {
      const int along = k % 4 - 2, across = (k / 4 + 1) / 2 * (k / 4 % 2 ? -1 : 1);
      const int a = neighbour_of(lattice, item, axis ? across : along, axis ? along : across);
      const int b = a < 0 ? -1 : neighbour_of(lattice, a, 1 - axis, axis);
      if (b < 0 || !is_trusted(blocks + a, blocks + item) || !is_trusted(blocks + b, blocks + item))
        continue;
      for (int i = 0; i < 2; ++i)
        insert_sorted(differences[i], count, blocks[b].shift[i] - blocks[a].shift[i]);
      ++count;
    }
    for (int i = 0; i < 2 && count > 0; ++i) {
      const int dropped = (5 * count) / 12;
      float sum = 0;
      for (int k = dropped; k < count - dropped; ++k)
        sum += differences[i][k];
      const float slope = sum / ((float)(count - 2 * dropped) * pitch_of(lattice, axis));
      const float unit = i == axis ? 1.0F : i == 0 ? pass->aspect : 1.0F / pass->aspect;
      if (fabsf(slope) <= pass->strain_limit * unit)
        blocks[item].gradient[i][axis] = slope;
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
