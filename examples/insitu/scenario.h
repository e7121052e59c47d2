/* What the solver can be asked to run, in CGS units. Each has `columns` cells along x and y. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "mhd.h"

typedef struct scenario {
  problem problem;
  double gas_constant;                      /* P / (RHO T) */
  void (*exchange_heat)(mhd* m, double dt); /* may be NULL */
  int steps;
} scenario;

/* The Sun's surface layers: a convecting layer under a stable one, threaded by a vertical field.
 * The gas is ideal, with a low gamma in place of ionisation; in place of radiation, the temperature
 * is drawn towards its first profile at the bottom and above the surface. */
scenario solar_atmosphere(int columns);

/* A magnetised corona at rest, in which a sudden heating at the base sends out a wave. */
scenario coronal_flare(int columns);

/* One wide cell that turns over in a neutrally stable layer, and carries a weak, patchy field. */
scenario overturning_cell(int columns);

#endif
