/* The rates are those of Cen, "A hydrodynamic approach to cosmology: methodology", and the cross
 * sections the fits of Verner, Ferland, Korista and Yakovlev, "Atomic data for astrophysics II". */
#include "solar/euv/absorbers.h"

#include "solar/continuum/gas.h"

#include <math.h>

static double ionisation_rate(double temperature, double scale, double threshold) {
  return scale * sqrt(temperature) * exp(-threshold / temperature) /
         (1.0 + sqrt(temperature / 1e5));
}

void sonde_absorber_shares(double temperature, double shares[ABSORBERS]) {
  const double t = temperature;
  const double onto_proton = 8.4e-11 / sqrt(t) * pow(t / 1e3, -0.2) / (1.0 + pow(t / 1e6, 0.7));
  const double onto_helium_ion = 1.5e-10 * pow(t, -0.6353) + 1.9e-3 * pow(t, -1.5) *
                                                                 exp(-470000.0 / t) *
                                                                 (1.0 + 0.3 * exp(-94000.0 / t));
  const double once = ionisation_rate(t, 2.38e-11, 285335.4) / onto_helium_ion;
  const double twice = once * ionisation_rate(t, 5.68e-12, 631515.0) / (4.0 * onto_proton);
  shares[0] = 1.0 / (1.0 + ionisation_rate(t, 5.85e-11, 157809.1) / onto_proton);
  shares[1] = HELIUM_ABUNDANCE / (1.0 + once + twice);
  shares[2] = shares[1] * once;
}

void sonde_absorber_cross_sections(double wavelength, double sections[ABSORBERS]) {
  static const struct {
    double threshold, energy, section, ya, power, yw, y0, y1;
  } fits[ABSORBERS] = {{13.60, 0.4298, 5.475e4, 32.88, 2.963, 0.0, 0.0, 0.0},
                       {24.59, 13.61, 949.2, 1.469, 3.188, 2.039, 0.4434, 2.136},
                       {54.42, 1.720, 1.369e4, 32.88, 2.963, 0.0, 0.0, 0.0}};
  const double photon = PLANCK * LIGHT_SPEED / (1e-8 * wavelength) / ELECTRON_VOLT;
  for (int i = 0; i < ABSORBERS; ++i) {
    const double x = photon / fits[i].energy - fits[i].y0, y = hypot(x, fits[i].y1);
    const double shape = ((x - 1.0) * (x - 1.0) + fits[i].yw * fits[i].yw) *
                         pow(y, 0.5 * fits[i].power - 5.5) *
                         pow(1.0 + sqrt(y / fits[i].ya), -fits[i].power);
    sections[i] = photon >= fits[i].threshold ? fits[i].section * shape : 0.0;
  }
}
