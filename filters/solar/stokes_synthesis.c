/* The Stokes cube that a spectropolarimeter records of a Milne-Eddington atmosphere:
 * docs/stokes.md. */
#include "filters/solar/observation.h"
#include "filters/solar/stokes_cube.h"

#include <inttypes.h>

/* The input's maps are the atmosphere's parameters, then the instrument's wavelength shift. */
enum {
  SHIFT = SONDE_STOKES_PARAMETERS,
  MAPS
};

typedef struct {
  int lines, seed;
  double noise;
  sonde_observation observation; /* its lines are the custom ones */
  sonde_scalar_setting maps[MAPS];
} settings;

#define SETTINGS settings
#define UNBOUNDED .least = -INFINITY, .most = INFINITY
static const sonde_option options[] = {
    GROUP("Spectrum (Angstrom)"),
    CHOICE("Lines", lines,
           .choices = "FeI6301+6302 FeI6173 FeI6301 FeI6302 FeI5250 FeI15648 Custom=-2",
           .help = "The spectral lines. Custom takes any others."),
    CUSTOM_LINES_OPTION(observation.lines),
    NUMBERS("Wavelengths", observation.wavelengths, .least = -1e8, .most = 1e8, .unit = "Angstrom",
            .flags = SETS_SIZE | ADVANCED,
            .help = "In air, in any order and spacing. If empty, the pair is sampled as by Hinode, "
                    "and any other line at 81 points."),
    NUMBER("Mu", observation.mu, .initial = "1", .least = 1e-6, .most = 1, .unit = "1",
           .help = "The cosine of the angle between the line of sight and the vertical."),
    GROUP("Field, flow (G, degrees, km/s)"),
    QUANTITY("FieldStrength", maps[SONDE_STOKES_FIELD_STRENGTH],
             "The strength of the magnetic field.", .initial = "1000", UNBOUNDED, .unit = "G"),
    ARRAY_UNIT("FieldStrength", "FieldStrength", "G kG mT T", 4, INFINITY),
    QUANTITY("Inclination", maps[SONDE_STOKES_INCLINATION],
             "The angle between the field and +z, which points at the observer.", .initial = "45",
             UNBOUNDED, .unit = "degrees"),
    QUANTITY("Azimuth", maps[SONDE_STOKES_AZIMUTH],
             "The direction of the field in the sky, from +x (which is +Q) towards +y.", UNBOUNDED,
             .unit = "degrees"),
    FIELD_ANGLE_UNIT,
    QUANTITY("DopplerVelocity", maps[SONDE_STOKES_DOPPLER_VELOCITY],
             "The velocity along the line of sight; positive is redshift.", UNBOUNDED,
             .unit = "km/s", .usual = {0, 100}),
    ARRAY_UNIT("DopplerVelocity", "DopplerVelocity", "km/s m/s cm/s", 0, 100),
    GROUP("Line formation (Angstrom)"),
    QUANTITY("DopplerWidth", maps[SONDE_STOKES_DOPPLER_WIDTH],
             "The half width at 1/e of the thermal profile.", .initial = "0.03", .most = INFINITY,
             .unit = "Angstrom", .flags = ABOVE_LEAST, .usual = {0, 2}),
    ARRAY_UNIT("DopplerWidth", "DopplerWidth", "Angstrom mAngstrom", 0, 2),
    QUANTITY("LineOpacity", maps[SONDE_STOKES_LINE_OPACITY],
             "The opacity of the first line over that of the continuum.", .initial = "10",
             .most = INFINITY, .unit = "1"),
    QUANTITY("Damping", maps[SONDE_STOKES_DAMPING], "The Lorentz half width.", .initial = "0.2",
             .most = INFINITY, .unit = "Doppler widths"),
    QUANTITY("SourceConstant", maps[SONDE_STOKES_SOURCE_CONSTANT],
             "The source function at the surface.", .initial = "0.2", UNBOUNDED,
             .unit = "intensity units"),
    QUANTITY("SourceGradient", maps[SONDE_STOKES_SOURCE_GRADIENT],
             "The slope of the source function in optical depth. The continuum is SourceConstant + "
             "Mu SourceGradient.",
             .initial = "0.8", UNBOUNDED, .unit = "intensity units"),
    GROUP("Instrument (Angstrom)"),
    NUMBER("AddedNoise", noise, .most = 1e30, .unit = "intensity units", .flags = BELOW_MOST,
           .help = "The standard deviation of the Gaussian noise added to I, Q, U and V. 0.001 of "
                   "the continuum is typical."),
    NUMBER("Seed", seed, UNBOUNDED, .unit = "1", .flags = ADVANCED,
           .help = "Chooses the noise. A pixel has the same noise however the work is divided."),
    INCLUDE(synthetic_profile_options, observation),
    QUANTITY("FillingFactor", maps[SONDE_STOKES_FILLING_FACTOR],
             "The share of a pixel that the atmosphere fills; the rest is stray light.",
             .initial = "1", .most = 1, .unit = "1"),
    ARRAY_UNIT("FillingFactor", "FillingFactor", "Fraction Percent", 0, 1.001),
    NUMBERS("StrayLightProfile", observation.stray_light, UNBOUNDED, .unit = "intensity units",
            .flags = ADVANCED,
            .help = "The unpolarised stray light at each wavelength. If empty, it is the spectrum "
                    "of the constants above, without field or flow."),
    QUANTITY("WavelengthShift", maps[SHIFT], "How far the instrument moves the lines to the red.",
             UNBOUNDED, .unit = "Angstrom", .usual = {0, 1}),
    WAVELENGTH_SHIFT_UNIT,
    NUMBER("VelocityZero", observation.velocity_zero, .least = -299792, .most = 299792,
           .unit = "km/s", .flags = ADVANCED, .usual = {0, 100},
           .help = "The velocity at which an atmosphere at rest appears."),
    {0}};

static const sonde_array_spec arrays[] = {
    STOKES_ARRAY("as the source function", "The emergent spectra."),
    {"Valid", "1", "0 where the atmosphere is hidden, not finite or not physical.",
     .type = SONDE_UINT8},
    {"WavelengthShift", "Angstrom", "Only where the shift is an array: its copy in each plane."},
    {0}};

static sonde_volume open_maps(sonde_job* job, const settings* s, sonde_quantity maps[MAPS]) {
  const sonde_input* input = job_input(job, 0);
  for (int m = 0; m < MAPS; ++m)
    maps[m] = input_select(job, input, m == SHIFT ? "WavelengthShift" : atmosphere_names[m],
                           s->maps[m].array, &s->maps[m].constant, 1);
  /* One NaN makes a hidden pixel not valid, even if all parameters are constants. */
  maps[0] = quantity_hiding(maps[0], NAN);
  return volume_of(job, input, maps, MAPS);
}

static sonde_observation observe(sonde_job* job, const settings* s) {
  sonde_observation observation = s->observation;
  observation.lines = chosen_lines(job, s->lines, observation.lines);
  observation_complete_wavelengths(job, &observation, s->lines);
  const int64_t given = observation.stray_light.count;
  if (given > 0 && given != observation.wavelengths.count)
    fail(job,
         "StrayLightProfile has %" PRId64 " values, but there are %" PRId64
         " wavelengths. Give one for each.",
         given, observation.wavelengths.count);
  return observation;
}

static sonde_grid cube_grid(sonde_job* job, const sonde_grid* sky,
                            const sonde_observation* observation) {
  if (sky->axes[2].size != 1)
    fail(job,
         "Input has %" PRId64 " layers along z, but a Milne-Eddington atmosphere is a map in x and "
         "y. Take one layer with Extract Subset.",
         sky->axes[2].size);
  return grid_stacked(sky, observation->wavelengths.count);
}

/* I of the options' constants, without field or flow. */
static sonde_numbers field_free_profile(sonde_job* job, const settings* s,
                                        const sonde_observation* observation) {
  sonde_field atmosphere[SONDE_STOKES_PARAMETERS];
  for (int p = 0; p < SONDE_STOKES_PARAMETERS; ++p)
    atmosphere[p] =
        sonde_field_constant(p < SONDE_STOKES_DOPPLER_WIDTH ? 0.0 : s->maps[p].constant);
  atmosphere[SONDE_STOKES_FILLING_FACTOR] = sonde_field_constant(1.0);
  const sonde_stokes_observation view = observation_view(job, observation);
  const sonde_numbers profile = numbers_new(job, view.wavelength_count);
  const sonde_field stokes[4] = {sonde_field_dense(profile.at, SONDE_FLOAT64, 1, 1, profile.count)};
  const sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  job_progress_span(job, 0.0, 0.0);
  job_check(job,
            sonde_stokes_synthesize(job_context(job), &view, &params, atmosphere, stokes, NULL));
  return profile;
}

/* Fills the spectra of `pixels`, and gives the map of the valid ones. */
static sonde_field synthesize(sonde_job* job, const settings* s,
                              const sonde_observation* observation, const sonde_field maps[MAPS],
                              sonde_box pixels, sonde_fields stokes) {
  sonde_stokes_observation view = observation_view(job, observation);
  view.wavelength_shift = maps[SHIFT];
  sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  for (int i = 0; i < 4; ++i)
    params.noise[i] = s->noise;
  params.seed = (uint64_t)s->seed;
  memcpy(params.first_pixel, pixels.first, sizeof params.first_pixel);
  const sonde_field* valid = fields_allocate(job, pixels.size, 1, SONDE_UINT8).at;
  job_progress_span(job, 0.0, 0.9);
  job_check(job, sonde_stokes_synthesize(job_context(job), &view, &params, maps, stokes.at, valid));
  return *valid;
}

static void record_instrument(sonde_job* job, const sonde_observation* observation, double shift) {
  drop_instrument_notes(job);
  record_observation(job, observation);
  record_numbers(job, "Wavelength", observation->wavelengths.at, observation->wavelengths.count);
  if (observation->stray_light.count > 0)
    record_numbers(job, "StrayLightProfile", observation->stray_light.at,
                   observation->stray_light.count);
  if (shift != 0.0)
    record_number(job, "WavelengthShift", shift);
}

/* Collective. The note is in the unit that an inversion will bring the cube to. */
static void record_noise(sonde_job* job, double noise, sonde_fields owned) {
  job_progress_span(job, 0.9, 1.0);
  const double quiet = quiet_continuum(job, owned);
  const double level = noise / (quiet > 0.0 && !is_normalized(quiet) ? quiet : 1.0);
  record_numbers(job, "StokesNoise", (double[]){level, level, level, level}, 4);
}

static void describe(sonde_job* job, const void* s) {
  const sonde_grid* sky = open_maps(job, s, NEW(job, sonde_quantity, MAPS)).grid;
  const sonde_observation observation = observe(job, s);
  const sonde_grid grid = cube_grid(job, sky, &observation);
  declare_grid(job, 0, &grid);
  declare_scalars(job, 0, SONDE_FLOAT32, 4);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_quantity* quantities = NEW(job, sonde_quantity, MAPS);
  const sonde_volume volume = open_maps(job, s, quantities);
  sonde_observation observation = observe(job, s);
  const bool diluted = quantities[SONDE_STOKES_FILLING_FACTOR].array ||
                       s->maps[SONDE_STOKES_FILLING_FACTOR].constant != 1.0;
  if (diluted && observation.stray_light.count == 0)
    observation.stray_light = field_free_profile(job, s, &observation);

  const sonde_grid grid = cube_grid(job, volume.grid, &observation);
  const sonde_output cube = output_image(job, 0, &grid, CUT_KEEP_Z);
  const sonde_box pixels = box_with(cube.box, 2, 0, 1);
  sonde_field maps[MAPS];
  for (int m = 0; m < MAPS; ++m)
    maps[m] = *volume_fetch(job, &volume, &quantities[m], pixels).at;
  const sonde_fields stokes = add_stokes(job, &cube);
  const sonde_field* valid = output_add(job, &cube, "Valid").at;
  const sonde_field* shifts =
      quantities[SHIFT].array ? output_add(job, &cube, "WavelengthShift").at : NULL;
  if (!box_is_empty(pixels)) {
    repeat_map(synthesize(job, s, &observation, maps, pixels, stokes), *valid);
    if (shifts)
      repeat_map(maps[SHIFT], *shifts);
  }

  record_instrument(job, &observation, shifts ? 0.0 : s->maps[SHIFT].constant);
  if (s->noise > 0.0)
    record_noise(job, s->noise, owned_part(job, stokes, &cube, cube.box.size[2]));
}

const sonde_stage_kind stokes_synthesis_stage = {
    .name = "StokesSynthesis",
    .summary = "Make Stokes spectra from an atmosphere.",
    .purpose = "Make the Stokes spectra that a spectropolarimeter records of a Milne-Eddington "
               "atmosphere.",
    .help = "Gives a Stokes cube: an image whose x and y are the sky and whose z coordinate "
            "indexes the field array Wavelength. The full Zeeman pattern and the magneto-optical "
            "terms are included. Sonde Stokes Inversion takes the cube with no settings.",
    SETTINGS_FROM(options, NULL),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "The atmosphere: one layer in x and y."}},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run};
