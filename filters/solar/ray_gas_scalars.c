#include "filters/solar/ray_gas_scalars.h"

#include "filters/solar/ray_gas_arrays.h"
#include "filters/solar/ray_gas_units.h"
#include "filters/solar/ray_gas_vectors.h"

enum {
  ENERGY_IS_INTERNAL = 1, /* bits of EnergyKind */
  ENERGY_IS_PER_MASS = 2
};

/* Collective. */
static void select_scalar(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                          sonde_scalar_setting setting) {
  const char* name = plasma_names[which];
  if (setting.constant == 0.0 && selects_none(setting.array))
    fail(job, "%sArray is None and %s is 0. Choose an array, or give a constant.", name, name);
  const sonde_quantity quantity =
      setting.constant > 0.0
          ? input_select(job, scene->input, name, setting.array, &setting.constant, 1)
          : input_select_required(job, scene->input, name, setting.array, 1);
  set_plasma(scene, which, quantity, given_plasma_scale(job, scene, which, quantity.array));
}

/* The array under one of the `usual` names, if the quantity's options leave it open; else NULL. */
static const char* unasked_scalar(sonde_job* job, const sonde_scene* scene,
                                  sonde_plasma_quantity which, sonde_scalar_setting setting,
                                  const char* usual) {
  const sonde_quantity* found =
      setting.constant == 0.0 && is_left_open(scene->input, setting.array, plasma_names[which])
          ? usual_scalar(job, scene->input, usual)
          : NULL;
  return found ? found->array : NULL;
}

/* Collective. Finds the parts of a total energy that are not heat. */
static void find_other_energies(sonde_job* job, const sonde_scene* scene,
                                sonde_heat_formula* formula) {
  const sonde_gas_settings* settings = scene->gas.settings;
  formula->flow = select_vector_parts(job, scene, "MomentumArray", settings->momentum, "Momentum",
                                      MOMENTUM_NAMES);
  formula->flow_is_momentum = formula->flow.count > 0;
  if (!formula->flow_is_momentum && !selects_none(settings->momentum)) {
    formula->flow = usual_vector(job, scene->input, VELOCITY_NAMES);
    if (formula->flow.count == 0 || !has_all_components(job, scene, &formula->flow))
      fail(job,
           "'%s' is taken as a total energy, but Input has no momentum or velocity under a usual "
           "name. Choose MomentumArray, or set EnergyKind to Internal.",
           formula->energy.array);
  }
  formula->field = select_vector_parts(job, scene, "EnergyFieldArray", settings->energy_field,
                                       "MagneticField", FIELD_NAMES);
  const double gauss =
      given_plasma_scale(job, scene, PLASMA_MAGNETIC_FIELD, formula->field.at->array);
  if (formula->field.count > 0 && isnan(gauss) && !isnan(scene->gas.velocity_unit) &&
      !scene->gas.has_code_units)
    fail(job,
         "The energy of the field '%s' is part of '%s', but its unit is not known. Set "
         "MagneticFieldScale: 1 for G, 3.5449 for G over sqrt(4 pi), 1e4 for tesla.",
         names_of_parts(job, &formula->field), formula->energy.array);
  const double ratio = gauss / field_in_code_units(scene);
  formula->field_energy = isnan(ratio) ? 0.5 : 0.5 * ratio * ratio;
}

/* Collective. One of the two arrays is NULL. */
static void derive_temperature(sonde_job* job, sonde_scene* scene, const char* pressure,
                               const char* energy) {
  const sonde_gas_settings* settings = scene->gas.settings;
  sonde_heat_formula formula = {
      .energy = input_select_required(job, scene->input, energy ? "Energy" : "Pressure",
                                      energy ? energy : pressure, 1),
      .density = scene->plasma[PLASMA_DENSITY],
      .share = energy ? settings->gamma - 1.0 : 1.0,
      .is_per_mass = energy && (settings->energy_kind & ENERGY_IS_PER_MASS)};
  /* A recorded scale belongs to the temperature, if the input has one too. */
  const bool has_own = input_has_array(scene->input, "Temperature");
  double scale = has_own && settings->scales[PLASMA_TEMPERATURE] == 0.0
                     ? NAN
                     : given_plasma_scale(job, scene, PLASMA_TEMPERATURE, NULL);
  scale = isnan(scale) ? temperature_in_code_units(scene) : scale;
  if (isnan(scale))
    fail(job,
         "The temperature would follow from '%s', but its unit is not known. Set the simulation's "
         "three units: VelocityScale in km/s (1e-5 for cgs), DensityScale in g/cm^3 and "
         "LengthScale in cm. Or choose TemperatureArray.",
         formula.energy.array);
  if (energy && settings->gamma == 0.0)
    fail(job,
         "The temperature would follow from the energy '%s', which needs the ratio of specific "
         "heats. Set Gamma to the simulation's, such as 1.6667.",
         formula.energy.array);
  scene->gas.has_code_units = could_be_a_codes_unit(scene->gas.velocity_unit);
  if (energy && !(settings->energy_kind & ENERGY_IS_INTERNAL))
    find_other_energies(job, scene, &formula);
  sonde_writing name = {0};
  write_text(job, &name, "%s", formula.energy.array);
  if (formula.flow.count > 0)
    write_text(job, &name, " less the motion of %s", names_of_parts(job, &formula.flow));
  if (formula.field.count > 0)
    write_text(job, &name, " less the field of %s", names_of_parts(job, &formula.field));
  formula.name = text_of(job, "%s over the density", name.at);
  scene->input = input_with_heat(job, scene->input, &formula);
  set_plasma(scene, PLASMA_TEMPERATURE,
             input_select_required(job, scene->input, "Temperature", formula.name, 1), scale);
}

/* Collective. Of some dozens of samples from each block, and of thousands in all. */
static double largest_of_some(sonde_job* job, const sonde_input* input,
                              const sonde_quantity* quantity) {
  const int64_t wanted = 32 + 8192 / sonde_max(input->blocks.count, 1);
  double largest = 0.0;
  for (int64_t b = 0; b < input->blocks.count; ++b) {
    const sonde_array* array = quantity_find(job, quantity, input->blocks.at[b]);
    const sonde_array* ghosts = block_ghost_flags(input->blocks.at[b], quantity->place);
    for (int64_t i = 0; i < array->tuples; i += array->tuples / wanted | 1)
      largest = ghost_flags_at(ghosts, i) ? largest : fmax(largest, array_number(array, i));
  }
  team_reduce(job, &largest, 1, SONDE_MAXIMUM);
  return largest;
}

/* Collective. A temperature without a unit of its own is in K, as long as it could be. Else it is
 * in the code's, if that is known and makes it plausible. */
static void try_code_units(sonde_job* job, sonde_scene* scene) {
  const sonde_quantity* temperature = &scene->plasma[PLASMA_TEMPERATURE];
  if (!scene->guessed.scales[PLASMA_TEMPERATURE] || scene->guessed.scales[PLASMA_DENSITY] ||
      scene->guessed.length_scale || !could_be_a_codes_unit(scene->gas.velocity_unit))
    return;
  const double coolest_sun = 1000.0, scale = temperature_in_code_units(scene); /* K */
  const double largest = largest_of_some(job, scene->input, temperature);
  scene->gas.has_code_units = largest < coolest_sun && largest * scale >= coolest_sun;
  if (scene->gas.has_code_units)
    set_plasma(scene, PLASMA_TEMPERATURE, *temperature, scale);
}

/* Collective. */
static void select_temperature(sonde_job* job, sonde_scene* scene) {
  const sonde_gas_settings* settings = scene->gas.settings;
  sonde_scalar_setting setting = settings->temperature;
  const char* pressure = selects_none(settings->pressure) ? NULL : settings->pressure;
  const char* energy = selects_none(settings->energy) ? NULL : settings->energy;
  const bool is_chosen = !selects_none(setting.array) && !text_is(setting.array, "Temperature");
  if (is_chosen + (pressure != NULL) + (energy != NULL) > 1)
    fail(job, "More than one of TemperatureArray, PressureArray and EnergyArray is chosen. Set all "
              "but one to None.");
  if (!pressure && !energy) {
    setting.array = text_or(
        unasked_scalar(job, scene, PLASMA_TEMPERATURE, setting, TEMPERATURE_NAMES), setting.array);
    pressure = unasked_scalar(job, scene, PLASMA_TEMPERATURE, setting, PRESSURE_NAMES);
    energy =
        pressure ? NULL : unasked_scalar(job, scene, PLASMA_TEMPERATURE, setting, ENERGY_NAMES);
  }
  if (pressure || energy) {
    derive_temperature(job, scene, pressure, energy);
  } else {
    select_scalar(job, scene, PLASMA_TEMPERATURE, setting);
    try_code_units(job, scene);
  }
}

void select_density_and_temperature(sonde_job* job, sonde_scene* scene) {
  const sonde_gas_settings* settings = scene->gas.settings;
  sonde_scalar_setting density = settings->density;
  const char* unasked = unasked_scalar(job, scene, PLASMA_DENSITY, density, DENSITY_NAMES);
  density.array = text_or(unasked, density.array);
  select_scalar(job, scene, PLASMA_DENSITY, density);
  select_temperature(job, scene);
  require_known_unit(job, scene, PLASMA_DENSITY);
  require_known_unit(job, scene, PLASMA_TEMPERATURE);
  if (unasked && scene->guessed.scales[PLASMA_DENSITY])
    fail(job,
         "Input has '%s' in a simulation's own unit. Set DensityScale to the g/cm^3 in one unit.",
         unasked);
}
