/* The start of the annealing, which cannot turn a large region round by itself.
 *
 * A region sums how much its pixels favour one of its two senses. Each pixel starts as one. In each
 * round, every region that is unsure of its sense joins the neighbour to which it has the surest
 * bond, and is aligned with it. Regions that are sure keep their senses, even if they meet head on.
 * As in Boruvka's spanning tree all regions act at once, and no result depends on their order. */
#ifndef SONDE_AZIMUTH_REGION_PHYSICS_H
#define SONDE_AZIMUTH_REGION_PHYSICS_H

#include "solar/azimuth/anneal_physics.h"

/* ---- Each pixel's favour, and its bonds ---- */

LANE_FUNCTION lane transverse_dot(site a, site b) {
  return a.field[0] * b.field[0] + a.field[1] * b.field[1];
}

/* The favour is the energy that turning round would add, with the neighbours aligned to the pixel.
 * Centred differences keep the noise low. */
LANE_FUNCTION void measure_pixels(const azimuth_job* job, int64_t x, int64_t y) {
  const magnetogram* map = &job->map;
  const site own = site_at(map, x, y);
  const lane zero = lane_splat(0), own_root = lane_sqrt(lane_sqrt(transverse_dot(own, own)));
  lane turning[2] = {zero, zero}, staying[2] = {own.rise, zero}, valid = own.valid;
  LANE_UNROLL
  for (int neighbour = 0; neighbour < 4; ++neighbour) {
    const int axis = neighbour / 2, way = neighbour % 2 ? 1 : -1;
    const site other = site_at(map, x + (axis ? 0 : way), y + (axis ? way : 0));
    const lane overlap = transverse_dot(own, other);
    const lane sign = lane_copysign(lane_splat(1), overlap);
    valid *= other.valid;
    LANE_UNROLL
    for (int term = 0; term < 2; ++term) {
      const float* by = term ? job->current[axis] : job->divergence[axis];
      turning[term] += REAL(0.5 * way) * sign * (by[0] * other.field[0] + by[1] * other.field[1]);
      staying[term] += REAL(0.5 * way) * by[2] * other.field[2];
    }
    const lane mean_size = own_root * lane_sqrt(lane_sqrt(transverse_dot(other, other)));
    if (way > 0)
      lane_store(pixel_at(map, BOND_X + axis, x, y),
                 lane_select(lane_greater(mean_size, zero), overlap / mean_size, zero));
  }
  lane gain = zero;
  LANE_UNROLL
  for (int term = 0; term < 2; ++term)
    gain += lane_abs(staying[term] - turning[term]) - lane_abs(staying[term] + turning[term]);
  /* A pixel has two triangles. */
  lane_store(pixel_at(map, FAVOUR, x, y), potential_pull(map, x, y, own) + REAL(2) * valid * gain);
}

/* ---- The regions: a forest over the places of a plane. These steps take one place each. ---- */

typedef struct region {
  double favour;             /* this and the next three count at a root */
  unsigned long long surest; /* the bond's size above its number: twice its place, plus its axis */
  unsigned size;
  unsigned joins; /* the link that it is about to take; 0 for none, as place 0 is never valid */
} region;

typedef struct forest {
  magnetogram map;
  unsigned* links; /* twice the parent's place, plus 1 if turned against it */
  region* regions;
  unsigned* changed;
} forest;

#ifdef __CUDACC__
#define SHARED_READ(place) (*(volatile const decltype(+*(place))*)(place))
#define SHARED_WRITE(place, value) (*(volatile unsigned*)(place) = (value))
LANE_FUNCTION void raise_to(unsigned long long* place, unsigned long long value) {
  if (SHARED_READ(place) < value)
    atomicMax(place, value);
}
LANE_FUNCTION void add_to_region(region* root, double favour, unsigned size) {
  atomicAdd(&root->favour, favour);
  atomicAdd(&root->size, size);
}
LANE_FUNCTION unsigned bits_of(float value) { return __float_as_uint(value); }
#else
#define SHARED_READ(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define SHARED_WRITE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
/* NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes there */
LANE_FUNCTION void raise_to(unsigned long long* place, unsigned long long value) {
  unsigned long long seen = SHARED_READ(place);
  while (seen < value && !__atomic_compare_exchange_n(place, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED))
    continue;
}
LANE_FUNCTION void add_to_region(region* root, double favour, unsigned size) {
  double seen, sum;
  __atomic_load(&root->favour, &seen, __ATOMIC_RELAXED);
  do
    sum = seen + favour;
  while (!__atomic_compare_exchange(&root->favour, &seen, &sum, true, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED));
  __atomic_fetch_add(&root->size, size, __ATOMIC_RELAXED);
}
LANE_FUNCTION unsigned bits_of(float value) {
  unsigned bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}
#endif

/* The link from a place to its root. Any thread may shorten a path, since each link that it writes
 * leads to an ancestor. */
LANE_FUNCTION unsigned find_root(const forest* all, unsigned place) {
  for (unsigned turned = 0;;) {
    const unsigned link = SHARED_READ(all->links + place);
    const unsigned next = SHARED_READ(all->links + link / 2) ^ (link & 1);
    if (next == link)
      return link ^ turned;
    SHARED_WRITE(all->links + place, next);
    turned ^= next & 1;
    place = next / 2;
  }
}

LANE_FUNCTION float bond_at(const forest* all, unsigned bond) {
  return all->map.data[(BOND_X + bond % 2) * all->map.plane + bond / 2];
}

LANE_FUNCTION unsigned far_end(const forest* all, unsigned bond) {
  return bond / 2 + (bond % 2 ? (unsigned)all->map.row : 1);
}

LANE_FUNCTION bool is_sure(const forest* all, unsigned root) {
  const region* own = all->regions + root;
  /* About the energy of a seam around the region. */
  const float seam = 4.0F * fabsf(bond_at(all, (unsigned)own->surest)) * sqrtf((float)own->size);
  return fabs(own->favour) > (double)seam;
}

LANE_FUNCTION void plant_region(const forest* all, unsigned place) {
  const region own = {(double)all->map.data[FAVOUR * all->map.plane + place], 0, 1, 0};
  all->regions[place] = own;
  all->links[place] = 2 * place;
}

LANE_FUNCTION void offer_bonds(const forest* all, unsigned place) {
  const unsigned root = find_root(all, place) / 2;
  for (unsigned bond = 2 * place; bond < 2 * place + 2; ++bond) {
    const unsigned other =
        bond_at(all, bond) == 0.0F ? root : find_root(all, far_end(all, bond)) / 2;
    if (other == root)
      continue;
    const unsigned long long offer =
        (unsigned long long)bits_of(fabsf(bond_at(all, bond))) << 32 | bond;
    raise_to(&all->regions[root].surest, offer);
    raise_to(&all->regions[other].surest, offer);
  }
}

LANE_FUNCTION void choose_neighbour(const forest* all, unsigned place) {
  region* own = all->regions + place;
  if (SHARED_READ(all->links + place) != 2 * place || own->surest == 0 || is_sure(all, place))
    return;
  const unsigned bond = (unsigned)own->surest;
  /* One end's root is this place, so the other's remains. */
  const unsigned link = find_root(all, bond / 2) ^ find_root(all, far_end(all, bond)) ^ 2 * place ^
                        (bond_at(all, bond) < 0.0F);
  const unsigned other = link / 2;
  if (other > place && all->regions[other].surest == own->surest && !is_sure(all, other))
    return; /* of two that choose each other, the first stays a root */
  own->joins = link;
  if (!SHARED_READ(all->changed))
    SHARED_WRITE(all->changed, 1);
}

LANE_FUNCTION void join_neighbour(const forest* all, unsigned place) {
  region* own = all->regions + place;
  if (all->links[place] != 2 * place)
    return;
  own->surest = 0;
  if (own->joins)
    all->links[place] = own->joins;
}

/* Sums of floats in double precision do not show their order. */
LANE_FUNCTION void hand_over(const forest* all, unsigned place) {
  region* own = all->regions + place;
  if (!own->joins)
    return;
  own->joins = 0;
  const unsigned link = find_root(all, place);
  add_to_region(all->regions + link / 2, link & 1 ? -own->favour : own->favour, own->size);
}

LANE_FUNCTION void take_sense(const forest* all, unsigned place) {
  const unsigned link = find_root(all, place);
  if ((link & 1) != (all->regions[link / 2].favour < 0.0))
    for (int plane = FIELD_X; plane <= FIELD_Y; ++plane)
      all->map.data[plane * all->map.plane + place] *= -1.0F;
}

/* A round, which is repeated until no region joins another. */
#define REGION_ROUND(X) X(offer_bonds) X(choose_neighbour) X(join_neighbour) X(hand_over)

#endif
