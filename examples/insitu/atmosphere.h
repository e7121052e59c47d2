/* The Sun's surface layers in CGS units: a convecting layer under a stable one, threaded by a
 * vertical field. The gas is ideal, with a low gamma in place of ionisation; in place of radiation,
 * the temperature is drawn towards its first profile at the bottom and above the surface. */
#ifndef ATMOSPHERE_H
#define ATMOSPHERE_H

#include "mhd.h"

/* `columns` cells along x and along y. */
problem solar_atmosphere(int columns);
double temperature_of(const state* primitive);
void exchange_heat(mhd* m, double dt);

#endif
