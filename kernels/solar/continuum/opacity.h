/* The continuum opacity of the solar gas, and the table in which rays look it up. */
#ifndef SONDE_CONTINUUM_OPACITY_H
#define SONDE_CONTINUUM_OPACITY_H

#include "core/context.h"
#include "solar/continuum/gas.h"

/* The table holds ln(extinction per gram) as a bilinear form {1, u, v, u v} in each cell, where u
 * runs with the temperature and v with ln(density). A cell of temperature is a value of a float's
 * leading bits, so finding it takes no logarithm. Beyond the table the edge's value holds. */
enum {
  OPACITY_FRACTION_BITS = 17, /* 64 cells to an octave */
  OPACITY_TEMPERATURE_CELLS = 14 * 64,
  OPACITY_DENSITY_CELLS = 160,
  OPACITY_DENSITIES = OPACITY_DENSITY_CELLS + 1,
  OPACITY_TABLE_FLOATS = 4 * OPACITY_TEMPERATURE_CELLS * OPACITY_DENSITY_CELLS
};
#define OPACITY_COLDEST 1024.0F
#define OPACITY_HOTTEST 16777215.0F
#define OPACITY_LOWEST_LOG_DENSITY (-42.0F)
#define OPACITY_CELLS_PER_LOG_DENSITY 4.0F

sonde_status sonde_check_wavelength(sonde_context* context, double wavelength);

/* The wavelength in vacuum, in cm, from that in air, in Angstrom. */
double sonde_vacuum_wavelength(double wavelength);

/* The Planck function at one wavelength: B = scale / (exp(temperature / T) - 1), in
 * erg/s/cm^2/Hz/sr. */
typedef struct planck_law {
  float scale, temperature;
} planck_law;
planck_law sonde_planck_law(double wavelength);

sonde_status sonde_fill_opacity_table(sonde_context* context, double wavelength, float* table);

/* Gives something positive for each cm^3, at one temperature and OPACITY_DENSITIES densities. */
typedef void gas_quantity(const void* data, double temperature, const gas_state* states,
                          const double* densities, double* values);
/* A table like the opacity's, of any such quantity. */
sonde_status sonde_fill_gas_table(sonde_context* context, gas_quantity* quantity, const void* data,
                                  float* table);

#endif
