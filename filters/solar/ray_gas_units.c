#include "filters/solar/ray_gas_units.h"

#include "filters/core/units.h"

const char* const plasma_names[PLASMA_QUANTITIES] = {"Temperature", "Density", "Velocity",
                                                     "MagneticField"};

double given_plasma_scale(sonde_job* job, const sonde_scene* scene, sonde_plasma_quantity which,
                          const char* array) {
  static const char* const units[PLASMA_QUANTITIES] = {"K", "g/cm3", "km/s", "G"};
  const sonde_notes* notes = &scene->input->notes;
  if (scene->gas.settings->scales[which] != 0.0)
    return scene->gas.settings->scales[which];
  const char* unit = array ? note_text(notes, text_of(job, "%sUnit", array)) : NULL;
  return note_number(notes, text_of(job, "%sScale", plasma_names[which]),
                     unit_ratio(unit, units[which]));
}

double temperature_in_code_units(const sonde_scene* scene) {
  const double proton_mass = 1.67262192e-24, boltzmann = 1.380649e-16; /* g; erg/K */
  const double speed = scene->gas.velocity_unit * CM_PER_KM;
  return scene->gas.settings->molecular_weight * proton_mass * speed * speed / boltzmann;
}

double field_in_code_units(const sonde_scene* scene) {
  return scene->guessed.scales[PLASMA_DENSITY]
             ? NAN
             : scene->gas.velocity_unit * CM_PER_KM *
                   sqrt(4.0 * SONDE_PI * scene->grid.density_scale);
}

bool could_be_a_codes_unit(double velocity_unit) {
  return velocity_unit > 0.0 && fabs(velocity_unit / 1e-5 - 1.0) > 1e-6 &&
         fabs(velocity_unit / 1e-3 - 1.0) > 1e-6;
}

void set_plasma(sonde_scene* scene, sonde_plasma_quantity which, sonde_quantity quantity,
                double scale) {
  /* What is hidden lies outside the simulation, and is empty space. */
  const bool empties = quantity.array || which == PLASMA_DENSITY;
  scene->plasma[which] = empties ? quantity_hiding(quantity, 0.0) : quantity;
  if (!quantity.array) /* a constant is the user's own, and so no guess */
    scale = scene->gas.settings->scales[which] != 0.0 ? scene->gas.settings->scales[which] : 1.0;
  sonde_ray_grid* grid = &scene->grid;
  double* const scales[] = {&grid->temperature_scale, &grid->density_scale, &grid->velocity_scale,
                            &grid->magnetic_field_scale};
  scene->guessed.scales[which] = isnan(scale);
  *scales[which] = isnan(scale) ? 1.0 : scale;
}

bool is_in_code_units(sonde_job* job, const sonde_scene* scene, const char* array) {
  return array &&
         text_is(note_text(&scene->input->notes, text_of(job, "%sUnit", array)), CODE_UNITS);
}

void require_known_unit(sonde_job* job, const sonde_scene* scene, sonde_plasma_quantity which) {
  const char* array = scene->plasma[which].array;
  if ((scene->guessed.scales[which] || scene->guessed.length_scale) &&
      is_in_code_units(job, scene, array))
    fail(job,
         "'%s' is in a simulation's own units. Set LengthScale, DensityScale and VelocityScale in "
         "its reader, or else %sScale here.",
         array, scene->guessed.scales[which] ? plasma_names[which] : "Length");
}
