#include "filters/solar/ray_gas.h"

#include "filters/core/units.h"
#include "filters/solar/ray_gas_scalars.h"
#include "filters/solar/ray_gas_units.h"

#define SETTINGS sonde_gas_settings
/* The range is the kernels'. */
#define SCALE(name, which, unit_, flags_, help_)                                                   \
  NUMBER(name, scales[which], .least = 1e-36, .most = 1e36, .unit = (unit_), .recorded = (name),   \
         .flags = STAGE_READS_IT | (flags_),                                                       \
         .help = help_ " 0 takes what the input records, or else 1 if that is plausible.")
const sonde_option gas_options[] = {
    GROUP("Atmosphere"),
    ARRAY("TemperatureArray", temperature.array, .initial = "Temperature",
          .help = "The temperature, in K once multiplied by Temperature Scale. If the input has "
                  "none, it follows from a pressure or an energy."),
    NUMBER("Temperature", temperature.constant, .most = INFINITY, .unit = "as the array",
           .flags = ADVANCED,
           .help = "A temperature that holds everywhere if no array is selected or found. With 0 "
                   "the array is required."),
    ARRAY("DensityArray", density.array, .initial = "Density",
          .help = "The mass density, in g/cm^3 once multiplied by Density Scale."),
    NUMBER("Density", density.constant, .most = INFINITY, .unit = "as the array", .flags = ADVANCED,
           .help = "A density that holds everywhere if no array is selected or found. With 0 the "
                   "array is required."),
    ARRAY("PressureArray", pressure, .initial = "None",
          .help = "The gas pressure, in place of a temperature. Its unit is that of the density "
                  "times that of the velocity squared."),
    ARRAY("EnergyArray", energy, .initial = "None",
          .help = "The energy, in place of a temperature, in the unit of a pressure."),
    NUMBER("Gamma", gamma, .least = 1, .most = 10, .unit = "1", .recorded = "Gamma",
           .flags = ABOVE_LEAST,
           .help = "The ratio of specific heats, which an energy needs: 1.6667 for a monatomic "
                   "gas. 0 takes what the input records."),
    NUMBER("MeanMolecularWeight", molecular_weight, .initial = "0.6", .least = 0.1, .most = 100,
           .unit = "proton masses", .recorded = "MeanMolecularWeight", .flags = ADVANCED,
           .help = "The mass for each particle, which turns pressure into temperature. 0.6 is "
                   "that of fully ionised solar gas."),
    CHOICE("EnergyKind", energy_kind, .choices = "Total Internal TotalPerMass InternalPerMass",
           .flags = ADVANCED,
           .help = "What the energy holds, for each volume or for each mass. A total one has the "
                   "kinetic and magnetic parts too."),
    ARRAY("MomentumArray", momentum, .initial = "Momentum", .flags = ADVANCED,
          .help = "Density times velocity, for a total energy and in place of a velocity. With "
                  "None, the energy has no kinetic part." VECTOR_ARRAY_HELP),
    ARRAY("EnergyFieldArray", energy_field, .initial = "MagneticField", .flags = ADVANCED,
          .help = "The magnetic field whose energy is part of a total one. With None, there is no "
                  "such part." VECTOR_ARRAY_HELP),
    CHOICE("VectorBasis", vector_basis, .choices = "Auto Cartesian Local", .flags = ADVANCED,
           .help = "On a spherical or cylindrical grid, whether vectors are given along x, y and "
                   "z, or along the grid's own coordinates. Auto follows their names, and else "
                   "the way in which codes write that kind of grid."),
    SWITCH("Axisymmetric", is_axisymmetric, .flags = ADVANCED,
           .help = "The input is flat, and its x and y are the distance from an axis and the "
                   "height along it. It is revolved about that axis, which becomes z."),
    GROUP("Units"),
    NUMBER("LengthScale", length_scale, .least = 1e-36, .most = 1e36, .unit = "cm",
           .recorded = "LengthScale", .flags = SETS_SIZE,
           .help = "One unit of the coordinates: 1e5 for km, 1e8 for Mm. 0 takes what the input "
                   "records, or else 1 if that is plausible."),
    SCALE("DensityScale", PLASMA_DENSITY, "g/cm^3", 0, "One unit of the density: 1e-3 for kg/m^3."),
    SCALE("VelocityScale", PLASMA_VELOCITY, "km/s", 0, "One unit of the velocity: 1e-5 for cm/s."),
    SCALE("TemperatureScale", PLASMA_TEMPERATURE, "K", 0,
          "One unit of the temperature, or of pressure over density. In a code's units it follows "
          "from Velocity Scale."),
    SCALE("MagneticFieldScale", PLASMA_MAGNETIC_FIELD, "G", 0,
          "One unit of the field: 1e4 for tesla, and 3.5449 for G over sqrt(4 pi). In a code's "
          "units it follows from those of density and velocity."),
    NUMBER("TimeScale", time_scale, .most = INFINITY, .unit = "s", .flags = ADVANCED,
           .help = "One unit of the input's time, for the dates of saved images and for speeds. 0 "
                   "takes what the input records. In a code's units it follows from those of "
                   "length and velocity."),
    {0}};

/* Collective. Readers of AMR load only the coarsest levels unless they are told otherwise. */
static void require_all_levels(sonde_job* job, const sonde_input* input) {
  double finest[2] = {input->data->finest_level, 0.0}; /* of the source, and of the blocks */
  for (int64_t b = 0; b < input->blocks.count; ++b)
    finest[1] = fmax(finest[1], input->blocks.at[b]->level);
  team_reduce(job, finest, 2, SONDE_MAXIMUM);
  if (finest[0] > finest[1])
    refuse_unusual(job,
                   "Input has %g levels of refinement, but its reader has loaded only %g. Raise "
                   "the reader's Level to %g, or set its Default Number Of Levels to 0",
                   finest[0] + 1.0, finest[1] + 1.0, finest[0]);
}

void scene_select_gas(sonde_job* job, const sonde_gas_settings* settings, int system,
                      sonde_scene* scene) {
  require_all_levels(job, job_input(job, 0));
  system = settings->is_axisymmetric ? AXIAL_PLANE : system;
  scene->gas = (sonde_gas_origin){settings, lattices_of(job, job_input(job, 0), system), system};
  scene->input = scene->gas.lattices.input;
  scene->gas.velocity_unit = given_plasma_scale(job, scene, PLASMA_VELOCITY, NULL);
  scene->guessed.length_scale = settings->length_scale == 0.0;
  scene->grid.length_scale = scene->guessed.length_scale ? 1.0 : settings->length_scale;
  scene->plasma[PLASMA_VELOCITY].components = scene->plasma[PLASMA_MAGNETIC_FIELD].components = 3;
  select_density_and_temperature(job, scene);
}

void record_gas(sonde_job* job, const sonde_scene* scene) {
  const sonde_gas_origin* gas = &scene->gas;
  record_number(job, "LengthScale", scene->grid.length_scale);
  if (gas->settings->time_scale > 0.0)
    record_number(job, "TimeScale", gas->settings->time_scale);
  else if (gas->has_code_units && !scene->guessed.length_scale &&
           !note_has_number(&scene->input->notes, "TimeScale"))
    record_number(job, "TimeScale", scene->grid.length_scale / (gas->velocity_unit * CM_PER_KM));
  for (int which = 0; which < PLASMA_QUANTITIES; ++which)
    drop_note(job, text_of(job, "%sScale", plasma_names[which]));
  drop_note(job, "Gamma");
  drop_note(job, "MeanMolecularWeight");
}
