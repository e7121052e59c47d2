/* Chooses for each point what stands for the aperture: element tables, Gauss nodes or the
 * monopoles. The choice depends on that point alone, so its result does not depend on the others.
 */
#ifndef SONDE_ACOUSTICS_TIERS_H
#define SONDE_ACOUSTICS_TIERS_H

#include "ultrasound/probe.h"

enum {
  MOST_TIERS = 24
};

typedef struct tier_list {
  int count;
  tier at[MOST_TIERS];
  const sonde_probe* probe;
  element_table* table;
  void* nodes[MOST_TIERS];
  /* If the points were moved: where each one went, and room for four floats of each. */
  int64_t points, *rank;
  float* spare;
} tier_list;

/* Moves the points, so that each tier's lie together. An echo, which goes `both_ways`, gets
 * finer strips than a field. Release the list whatever the status. */
sonde_status sonde_sort_into_tiers(sonde_context* context, const sonde_probe* probe,
                                   const sender* from, bool both_ways, const point_list* points,
                                   tier_list* tiers);
/* Puts one or two floats for each point back into the points' first order. */
void sonde_restore_order(const tier_list* tiers, float* values, int components);
void sonde_tiers_release(tier_list* tiers);

/* What the transmit sums at a tier's points take on one core, roughly; or at all tiers' points. */
double sonde_tier_seconds(const sender* from, const tier* part);
double sonde_tiers_seconds(const sender* from, const tier_list* tiers);

#endif
