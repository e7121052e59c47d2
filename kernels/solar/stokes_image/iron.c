#include "solar/stokes_image/iron.h"

#include <math.h>

static const double iron_mass = 55.845, hydrogen_mass = 1.008; /* amu */
static const double bohr_radius = 5.29177e-9;
static const double line_constant = 0.0149736; /* sqrt(pi) e^2 / (m c), in cm^2/s */

/* The energies are those of RH's iron atom. The pair's damping is from STiC's line list, and the
 * rest of 6173 from SIR's. */
static const sonde_iron_line pair[] = {{-0.718, 3.6537, 834, 0.243, 8.07},
                                       {-1.160, 3.6864, 850, 0.239, 8.08}};
static const sonde_iron_line line_6173 = {-2.880, 2.2227, 281, 0.266, 8.31};

sonde_stokes_image_params sonde_stokes_image_defaults(sonde_line_preset preset) {
  const sonde_iron_line* const presets[] = {[SONDE_LINES_FE_I_6301_6302] = pair,
                                            [SONDE_LINES_FE_I_6173] = &line_6173,
                                            [SONDE_LINES_FE_I_6301] = pair,
                                            [SONDE_LINES_FE_I_6302] = pair + 1};
  return (sonde_stokes_image_params){
      .observation = sonde_stokes_observation_defaults(preset),
      .iron = (unsigned)preset <= SONDE_LINES_FE_I_6302 ? presets[preset] : NULL,
      .log_optical_depth = -1.0,
      .refinement = 1.0,
      .suppress_hot_emission = true};
}

static sonde_status check_line(sonde_context* context, double wavelength,
                               const sonde_iron_line* line) {
  const struct {
    const char* name;
    double value, least, most;
  } numbers[] = {{"log gf", line->log_gf, -20.0, 3.0},
                 {"excitation in eV", line->excitation, 0.0, IRON_IONISATION},
                 {"cross section in Bohr radii squared", line->cross_section, 1.0, 1e5},
                 {"velocity exponent", line->velocity_exponent, 0.0, 1.0},
                 {"log radiative damping", line->log_radiative_damping, 0.0, 12.0}};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; ++i)
    if (!(numbers[i].value >= numbers[i].least && numbers[i].value <= numbers[i].most))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The line at %g Angstrom has the %s %g. Give one from %g to %g in "
                        "CustomLines.",
                        wavelength, numbers[i].name, numbers[i].value, numbers[i].least,
                        numbers[i].most);
  return SONDE_OK;
}

/* Collisions follow Anstee and O'Mara: the full width, averaged over a Maxwell distribution. */
static iron_terms terms_of(double wavelength, const sonde_iron_line* line) {
  const double seconds = 1e-8 * wavelength / 1e5; /* over the thermal speed in km/s */
  const double alpha = line->velocity_exponent, reference_speed = 1e6;
  const double speed_at_one_kelvin =
      sqrt(8.0 * BOLTZMANN * (1.0 / hydrogen_mass + 1.0 / iron_mass) / (SONDE_PI * ATOMIC_MASS));
  const double collisions = 2.0 * pow(4.0 / SONDE_PI, alpha / 2.0) * tgamma(2.0 - alpha / 2.0) *
                            reference_speed * line->cross_section * bohr_radius * bohr_radius *
                            pow(speed_at_one_kelvin / reference_speed, 1.0 - alpha);
  const double damping_per_rate = seconds / (4.0 * SONDE_PI);
  return (iron_terms){.log_strength = (float)log(line_constant * pow(10.0, line->log_gf) * seconds),
                      .excitation = (float)(line->excitation * ELECTRON_VOLT / BOLTZMANN),
                      .radiation =
                          (float)(pow(10.0, line->log_radiative_damping) * damping_per_rate),
                      .log_collisions = (float)log(collisions * damping_per_rate),
                      .collision_exponent = (float)(0.5 * (1.0 - alpha))};
}

sonde_status sonde_iron_terms(sonde_context* context, const sonde_stokes_image_params* parameters,
                              solver_optics* optics) {
  if (!parameters->iron)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The lines have no atomic data. Choose 6301, 6302 or 6173 for Lines, or give "
                      "custom ones.");
  for (int i = 0; i < parameters->observation.line_count; ++i) {
    const double wavelength = parameters->observation.lines[i].wavelength;
    SONDE_TRY(check_line(context, wavelength, &parameters->iron[i]));
    optics->iron[i] = terms_of(wavelength, &parameters->iron[i]);
  }
  optics->speed_squared_per_kelvin = (float)(1e-10 * 2.0 * BOLTZMANN / (iron_mass * ATOMIC_MASS));
  return SONDE_OK;
}

/* The absorbing atoms of Fe I, less the stimulated emission. The partition functions are fits to
 * Kurucz's. */
static void iron_atoms(const void* planck, double temperature, const gas_state* states,
                       const double* densities, double* values) {
  const double y = fmin(fmax(temperature, 3000.0), 10000.0) / 5000.0;
  const double atom_weight = 22.3 + y * (13.1 * y - 7.8), ion_weight = 21.2 + 22.2 * y;
  const double saha = sonde_saha(temperature, IRON_IONISATION, ion_weight);
  const double unstimulated = -expm1(-((const planck_law*)planck)->temperature / temperature);
  for (int i = 0; i < OPACITY_DENSITIES; ++i)
    values[i] = unstimulated * IRON_ABUNDANCE * densities[i] / MASS_PER_HYDROGEN /
                (atom_weight + saha / states[i].electrons);
}

static void hydrogen_atoms(const void* unused, double temperature, const gas_state* states,
                           const double* densities, double* values) {
  (void)unused, (void)temperature, (void)densities;
  for (int i = 0; i < OPACITY_DENSITIES; ++i)
    values[i] = states[i].hydrogen_atoms;
}

sonde_status sonde_fill_line_tables(sonde_context* context, double wavelength, float* tables) {
  const planck_law planck = sonde_planck_law(wavelength);
  SONDE_TRY(sonde_fill_opacity_table(context, wavelength, tables + OPACITY_TABLE));
  SONDE_TRY(sonde_fill_gas_table(context, iron_atoms, &planck, tables + IRON_TABLE));
  return sonde_fill_gas_table(context, hydrogen_atoms, NULL, tables + HYDROGEN_TABLE);
}
