/* Cool hydrogen and helium, which absorb EUV light by photoionisation. */
#ifndef SONDE_EUV_ABSORBERS_H
#define SONDE_EUV_ABSORBERS_H

enum {
  ABSORBERS = 3 /* H I, He I and He II */
};

/* The absorbers' numbers for each H nucleus, in collisional ionisation equilibrium. */
void sonde_absorber_shares(double temperature, double shares[ABSORBERS]);

/* Their photoionisation cross sections in 1e-18 cm^2, at a wavelength in Angstrom. */
void sonde_absorber_cross_sections(double wavelength, double sections[ABSORBERS]);

#endif
