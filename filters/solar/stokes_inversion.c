/* Fits a Milne-Eddington atmosphere to each spectrum of a Stokes cube: docs/stokes.md. */
#include "filters/solar/inversion_calibration.h"
#include "filters/solar/stokes_cube.h"

#include <inttypes.h>

enum {
  RANGE_COLUMNS = 6 /* two wavelengths, then the factors of I, Q, U and V */
};

typedef struct {
  const char *stokes, *mask;
  calibration_settings calibration;
  sonde_scalar_setting shift;
  double weights[4], bounds[SONDE_STOKES_PARAMETERS][2];
  sonde_numbers weighted_ranges;
  sonde_texts fixed;
  int seed;
  bool with_errors, with_cube;
  sonde_stokes_inversion_params fit;
} settings;

/* The parameters in the kernel's order, with their units and meanings. */
#define EACH_PARAMETER(row)                                                                        \
  row(0, "FieldStrength", "G", "The strength of the magnetic field."),                             \
      row(1, "Inclination", "degrees",                                                             \
          "Its angle to the line of sight; 0 is towards the observer."),                           \
      row(2, "Azimuth", "degrees", "Its direction from +Q towards +U, known only modulo 180."),    \
      row(3, "DopplerVelocity", "km/s", "Along the line of sight; positive is redshift."),         \
      row(4, "DopplerWidth", "Angstrom", "The half width at 1/e of the thermal profile."),         \
      row(5, "LineOpacity", "1", "The opacity of the first line over that of the continuum."),     \
      row(6, "Damping", "Doppler widths", "The Lorentz half width."),                              \
      row(7, "SourceConstant", "continuum units", "The source function at the surface."),          \
      row(8, "SourceGradient", "continuum units", "Its slope in optical depth."),                  \
      row(9, "FillingFactor", "1",                                                                 \
          "Only with stray light: the share of a pixel that is not that.")

#define SETTINGS settings
#define UNBOUNDED .least = -INFINITY, .most = INFINITY
/* The kernel narrows a bound to what is physical, so an infinite one means none. */
#define BOUNDS_ROW(p, name, unit_, meaning)                                                        \
  NUMBER(name "Bounds", bounds[p], UNBOUNDED, .unit = (unit_), .flags = ADVANCED | OR_NOT_FINITE,  \
         .help = "The least and the most that " name " may be. Equal bounds fix it.")
static const sonde_option options[] = {
    GROUP("Spectra"),
    ARRAY("StokesArray", stokes, .initial = "Stokes", .flags = OR_AUTO,
          .help = "The spectra: I, Q, U and V."),
    CHOICE(
        "Lines", calibration.lines, .initial = "Auto",
        .choices =
            "Auto=-1 FeI6301+6302=0 FeI6173=1 FeI6301=2 FeI6302=3 FeI5250=4 FeI15648=5 Custom=-2",
        .recorded = "SpectralLines", .flags = STAGE_READS_IT,
        .help = "The spectral lines. Auto takes those that the cube records, or else the preset "
                "that its wavelengths cover."),
    CUSTOM_LINES_OPTION(calibration.observation.lines),
    NUMBERS("Wavelengths", calibration.observation.wavelengths, .least = -1e8, .most = 1e8,
            .unit = "Angstrom", .recorded = "Wavelength", .flags = ADVANCED | STAGE_READS_IT,
            .help = "In air, one for each plane of the cube."),
    NUMBER("Mu", calibration.observation.mu, .least = 1e-6, .most = 1, .unit = "1",
           .recorded = "Mu", .flags = STAGE_READS_IT,
           .help = "The cosine of the angle between the line of sight and the vertical. It only "
                   "scales SourceGradient. 0 takes what the cube records, else 1."),
    CHOICE("Normalize", calibration.normalize, .choices = "Auto Off On",
           .help = "Whether the cube is divided by its quiet continuum. Auto does so unless that "
                   "lies between 0.05 and 5 already."),
    NUMBER("QuietContinuum", calibration.quiet_continuum, .most = INFINITY,
           .unit = "the cube's units", .flags = ADVANCED,
           .help =
               "The intensity to divide by. 0 takes the median continuum outside spots and sky."),
    NUMBER("MinimumIntensity", fit.minimum_intensity, .least = -1e30, .most = 1e30,
           .unit = "continuum units", .flags = ADVANCED | ABOVE_LEAST | BELOW_MOST,
           .help = "A pixel whose I is nowhere above this is off the limb and not fitted."),
    ARRAY("MaskArray", mask, .initial = "Mask",
          .help = "Pixels where this array is 0 are skipped. It may lie in Maps or in the cube."),
    GROUP("Noise (continuum units)"),
    NUMBER("Noise", calibration.noise, .columns = "I|Q|U|V", .least = 1e-12, .most = 1e30,
           .unit = "continuum units", .recorded = "StokesNoise",
           .flags = BELOW_MOST | STAGE_READS_IT,
           .help = "The standard deviation of I, Q, U and V. It weights the fit and scales "
                   "ChiSquared and the errors. 0 takes what the cube records, or else measures it "
                   "in the lines' wings; for a cube without noise it is 0.001."),
    NUMBER("Weights", weights, .initial = "1 1 1 1", .columns = "I|Q|U|V", .most = 1e6, .unit = "1",
           .flags = ADVANCED,
           .help = "Factors on the residuals of I, Q, U and V; they are squared with them. 0 "
                   "leaves one out."),
    NUMBERS("WeightedRanges", weighted_ranges, .columns = "From|To|I|Q|U|V", UNBOUNDED,
            .unit = "Angstrom, 1", .flags = ADVANCED | OR_NOT_FINITE,
            .help = "Further factors. A row has two wavelengths, and the factors of I, Q, U and V "
                    "between them. Zeros mask a telluric line."),
    GROUP("Instrument (Angstrom, km/s)"),
    NUMBER("ProfileWidth", calibration.observation.profile_width, .most = INFINITY,
           .unit = "Angstrom", .recorded = "ProfileWidth", .flags = STAGE_READS_IT, .usual = {0, 2},
           .help = "The full width at half maximum of a Gaussian spectral profile. 0 takes what "
                   "the cube records, else none."),
    INCLUDE(spectral_profile_options, calibration.observation),
    CHOICE("StrayLight", calibration.stray_light, .choices = "Auto None QuietSun",
           .help = "With stray light, FillingFactor is fitted too. Auto takes StrayLightProfile, "
                   "or else what the cube records, or else none. QuietSun takes the mean of the "
                   "bright, unpolarised pixels."),
    NUMBERS("StrayLightProfile", calibration.observation.stray_light, UNBOUNDED,
            .unit = "the cube's units", .recorded = "StrayLightProfile",
            .flags = ADVANCED | STAGE_READS_IT,
            .help = "The unpolarised stray light at each wavelength."),
    CHOICE("VelocityReference", calibration.velocity_reference, .initial = "Auto",
           .choices = "Auto=2 Wavelengths=0 QuietSun=1",
           .help = "What is at rest: the wavelength scale as it stands, or the mean profile of the "
                   "quiet Sun. Auto takes the quiet Sun where the reader has measured it, as "
                   "Hinode's does, and otherwise the wavelengths."),
    NUMBER("VelocityZero", calibration.observation.velocity_zero, .least = -299792, .most = 299792,
           .unit = "km/s", .recorded = "VelocityZero", .flags = ADVANCED | STAGE_READS_IT,
           .usual = {0, 100},
           .help = "Is subtracted from the velocities. With the reference Wavelengths, 0 takes "
                   "what the cube records."),
    ARRAY("WavelengthShiftArray", shift.array, .initial = "WavelengthShift",
          .help = "How far the instrument moves the lines of each pixel to the red, in Angstrom: a "
                  "cavity map. It may lie in Maps or in the cube."),
    WAVELENGTH_SHIFT_UNIT,
    NUMBER("WavelengthShift", shift.constant, UNBOUNDED, .unit = "Angstrom",
           .recorded = "WavelengthShift", .flags = ADVANCED | STAGE_READS_IT, .usual = {0, 1},
           .help = "The shift where no array is selected. 0 takes what the cube records."),
    SWITCH("UseRecordedInstrument", calibration.use_recorded_instrument, .initial = "1",
           .flags = ADVANCED,
           .help = "Off ignores the profile, stray light, constant shift and velocity zero that "
                   "the cube records. This shows the bias from neglecting them."),
    GROUP("Fit"),
    CHOICE("Method", fit.method, .choices = "Hybrid LevenbergMarquardt Genetic",
           .help =
               "Hybrid descends from a physical first guess, and tries further starts where the "
               "fit stays poor. LevenbergMarquardt makes only the first descent. Genetic evolves a "
               "population without derivatives; it is hundreds of times slower and less precise."),
    NUMBER("Iterations", fit.iterations, .least = 1, .most = 10000, .unit = "1", .flags = ADVANCED,
           .shown_if = "Method!=Genetic", .help = "The most steps in one descent."),
    NUMBER("Starts", fit.starts, .least = 1, .most = 1000, .unit = "1", .flags = ADVANCED,
           .shown_if = "Method=Hybrid", .help = "The most starts for one pixel."),
    NUMBER("Generations", fit.generations, .least = 1, .most = 10000, .unit = "1",
           .shown_if = "Method=Genetic", .help = "Of the population of 64 models."),
    NUMBER("Seed", seed, UNBOUNDED, .unit = "1", .flags = ADVANCED,
           .help =
               "Chooses the random starts. The result does not depend on how the work is divided."),
    SWITCH("ComputeErrors", with_errors, .initial = "1",
           .help = "Adds the one-sigma error of each parameter, from the covariance."),
    SWITCH("ComputeFittedCube", with_cube, .initial = "1", .flags = SETS_SIZE,
           .help = "Fills the second output, which takes as much memory as the input."),
    GROUP("Bounds", .flags = ADVANCED),
    EACH_PARAMETER(BOUNDS_ROW),
    TEXTS(
        "FixedParameters", fixed, .flags = ADVANCED,
        .help =
            "The names of parameters that are held at their values in Maps, such as DopplerWidth."),
    {0}};

#define PARAMETER_ARRAY(p, name, unit, meaning)                                                    \
  { name, unit, meaning }
#define ERROR_ARRAY(p, name, unit, meaning)                                                        \
  { name "Error", unit, "With ComputeErrors: one sigma of " name "; 0 if that is held." }
static const sonde_array_spec atmosphere_arrays[] = {
    EACH_PARAMETER(PARAMETER_ARRAY),
    EACH_PARAMETER(ERROR_ARRAY),
    {"MagneticField", "G", "Along the world's axes, with the azimuth as it was fitted.", 3},
    {"ChiSquared", "1", "The mean square of the weighted residuals, in units of the noise."},
    {"Valid", "1", "0 where a pixel is masked, dark, not finite or unlike the lines.",
     .type = SONDE_UINT8},
    {0}};
static const sonde_array_spec cube_arrays[] = {
    STOKES_ARRAY("as the input", "The spectra of the fitted atmosphere."), {0}};

static void defaults(void* untyped) {
  settings* s = untyped;
  s->fit = sonde_stokes_inversion_defaults();
  for (int p = 0; p < SONDE_STOKES_PARAMETERS; ++p) {
    s->bounds[p][0] = s->fit.lower[p];
    s->bounds[p][1] = s->fit.upper[p];
  }
}

static sonde_stokes_inversion_params fit_params(sonde_job* job, const settings* s) {
  sonde_stokes_inversion_params fit = s->fit;
  fit.seed = (uint64_t)s->seed;
  for (int p = 0; p < SONDE_STOKES_PARAMETERS; ++p) {
    fit.lower[p] = s->bounds[p][0];
    fit.upper[p] = s->bounds[p][1];
  }
  if (fit.lower[SONDE_STOKES_DOPPLER_WIDTH] > 2.0)
    refuse_unusual(job, "DopplerWidthBounds starts at %g. Give it in Angstrom",
                   fit.lower[SONDE_STOKES_DOPPLER_WIDTH]);
  if (fit.upper[SONDE_STOKES_FIELD_STRENGTH] > 0.0 && fit.upper[SONDE_STOKES_FIELD_STRENGTH] < 10.0)
    refuse_unusual(job, "FieldStrengthBounds ends at %g. Give it in G",
                   fit.upper[SONDE_STOKES_FIELD_STRENGTH]);
  const sonde_texts names = {(const char**)atmosphere_names, SONDE_STOKES_PARAMETERS};
  for (int64_t i = 0; i < s->fixed.count; ++i) {
    const int64_t p = texts_find(names, s->fixed.at[i]);
    if (p >= 0)
      fit.fixed[p] = true;
    else if (*s->fixed.at[i]) /* an empty row of the panel means nothing */
      fail(job, "FixedParameters holds '%s'. Give the names of atmosphere arrays, such as Damping.",
           s->fixed.at[i]);
  }
  return fit;
}

/* A factor for each wavelength of I, then of Q, U and V. */
static const double* sample_weights(sonde_job* job, const settings* s, sonde_numbers wavelengths) {
  for (int64_t i = 0; i < s->weighted_ranges.count; i += RANGE_COLUMNS) {
    const double* row = s->weighted_ranges.at + i;
    if (fmax(row[0], row[1]) < 0.2 * wavelengths.at[0])
      refuse_unusual(
          job,
          "WeightedRanges has a row from %g to %g, far from the cube's %g Angstrom. Give "
          "whole wavelengths in Angstrom",
          row[0], row[1], wavelengths.at[0]);
  }
  double* weights = NEW(job, double, 4 * wavelengths.count);
  for (int64_t sample = 0; sample < 4 * wavelengths.count; ++sample) {
    const int64_t parameter = sample / wavelengths.count;
    const double wavelength = wavelengths.at[sample % wavelengths.count];
    weights[sample] = s->weights[parameter];
    for (int64_t i = 0; i < s->weighted_ranges.count; i += RANGE_COLUMNS) {
      const double* row = s->weighted_ranges.at + i;
      if ((wavelength >= row[0] && wavelength <= row[1]) ||
          (wavelength >= row[1] && wavelength <= row[0]))
        weights[sample] *= row[2 + parameter];
    }
  }
  return weights;
}

/* ---- The maps that go with the cube's pixels. All of this is collective. ---- */

static bool is_in_maps(sonde_job* job, const char* array) {
  return job_has_input(job, 1) && input_has_array(job_input(job, 1), array);
}

static sonde_field fetch_from_maps(sonde_job* job, const sonde_volume* cube,
                                   sonde_quantity quantity, sonde_box pixels) {
  const sonde_volume maps = volume_of(job, job_input(job, 1), &quantity, 1);
  const sonde_box has = grid_whole(maps.grid), needs = box_with(grid_whole(cube->grid), 2, 0, 1);
  if (!same_size(has.size, needs.size))
    fail(job,
         "Maps has %" PRId64 " x %" PRId64 " x %" PRId64 " samples, but the cube has %" PRId64
         " x %" PRId64 " pixels. Give one layer of that size.",
         has.size[0], has.size[1], has.size[2], needs.size[0], needs.size[1]);
  return *volume_fetch(job, &maps, &quantity, pixels).at;
}

/* An array of Maps, or else the first plane of one of the cube, or else the constant. */
static sonde_field fetch_map(sonde_job* job, const sonde_volume* cube, const char* name,
                             sonde_scalar_setting chosen, sonde_box pixels) {
  const bool in_maps = is_in_maps(job, chosen.array);
  const sonde_quantity quantity =
      input_select(job, job_input(job, in_maps), name, chosen.array, &chosen.constant, 1);
  if (in_maps)
    return fetch_from_maps(job, cube, quantity, pixels);
  if (quantity.array && quantity.place != cube->place)
    fail(job,
         "The arrays '%s' and Stokes do not both lie on points or both on cells. Convert one with "
         "Cell Data to Point Data.",
         quantity.array);
  return *volume_fetch(job, cube, &quantity, pixels).at;
}

static sonde_field fetch_shift(sonde_job* job, const settings* s, const sonde_volume* cube,
                               sonde_box pixels) {
  sonde_scalar_setting shift = s->shift;
  if (s->calibration.use_recorded_instrument && shift.constant == 0.0)
    shift.constant = note_number(&cube->input->notes, "WavelengthShift", 0.0);
  return fetch_map(job, cube, "WavelengthShift", shift, pixels);
}

static void fetch_first_guess(sonde_job* job, const sonde_volume* cube, sonde_box pixels,
                              sonde_field guess[SONDE_STOKES_PARAMETERS]) {
  for (int p = 0; p < SONDE_STOKES_PARAMETERS; ++p)
    if (is_in_maps(job, atmosphere_names[p]))
      guess[p] = fetch_from_maps(
          job, cube, input_require(job, job_input(job, 1), atmosphere_names[p], 1), pixels);
}

/* ---- The fit ---- */

static sonde_stokes_inversion_result add_atmosphere(sonde_job* job, const sonde_output* image,
                                                    int parameters, bool with_errors) {
  sonde_stokes_inversion_result result = {0};
  for (int p = 0; p < parameters; ++p)
    result.atmosphere[p] = *output_add(job, image, atmosphere_names[p]).at;
  for (int p = 0; p < parameters && with_errors; ++p)
    result.error[p] = *output_add(job, image, text_of(job, "%sError", atmosphere_names[p])).at;
  fields_store(output_add(job, image, "MagneticField"), result.magnetic_field);
  result.chi_squared = *output_add(job, image, "ChiSquared").at;
  result.valid = *output_add(job, image, "Valid").at;
  return result;
}

static sonde_volume open_cube(sonde_job* job, const settings* s, sonde_quantity* stokes) {
  *stokes = input_select_required(job, job_input(job, 0), "Stokes", s->stokes, 4);
  return volume_of(job, job_input(job, 0), stokes, 1);
}

static void describe(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_grid* cube = open_cube(job, s, &(sonde_quantity){0}).grid;
  const sonde_grid sky = grid_stacked(cube, 1);
  declare_grid(job, 0, &sky);
  if (s->with_cube)
    declare_grid(job, 1, cube);
  declare_scalars(job, 1, SONDE_FLOAT32, 4);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_quantity selected;
  const sonde_volume cube = open_cube(job, s, &selected);
  const int64_t planes = cube.grid->axes[2].size;
  sonde_stokes_inversion_params fit = fit_params(job, s);
  const sonde_grid sky = grid_stacked(cube.grid, 1);
  const sonde_output image = output_image(job, 0, &sky, CUT_KEEP_Z);
  const sonde_box pixels = image.box;
  const sonde_fields stokes = volume_fetch(job, &cube, &selected, box_with(pixels, 2, 0, planes));

  job_progress_span(job, 0.0, 0.0);
  const sonde_observation observation = calibrate_inversion(
      job, &s->calibration, cube.grid, owned_part(job, stokes, &image, planes), &fit);
  sonde_stokes_observation view = observation_view(job, &observation);
  view.wavelength_shift = fetch_shift(job, s, &cube, pixels);
  fit.weights = sample_weights(job, s, observation.wavelengths);
  fit.mask = fetch_map(job, &cube, "Mask", (sonde_scalar_setting){s->mask, 1.0}, pixels);
  fetch_first_guess(job, &cube, pixels, fit.first_guess);
  memcpy(fit.first_pixel, pixels.first, sizeof fit.first_pixel);

  const int parameters = view.stray_light ? SONDE_STOKES_PARAMETERS : SONDE_STOKES_FILLING_FACTOR;
  sonde_stokes_inversion_result result = add_atmosphere(job, &image, parameters, s->with_errors);
  if (s->with_cube) {
    const sonde_output fitted = output_image(job, 1, cube.grid, CUT_KEEP_Z);
    fields_store(add_stokes(job, &fitted), result.stokes);
  }
  job_progress_span(job, 0.0, 1.0);
  bool any_fitted = false;
  if (!box_is_empty(pixels)) {
    job_check(job, sonde_stokes_invert(job_context(job), &view, &fit, stokes.at, &result));
    grid_turn_to_world(cube.grid, result.magnetic_field[0].data, box_count(pixels));
    any_fitted = memchr(result.valid.data, 1, (size_t)box_count(pixels)) != NULL;
  }
  if (!team_any(job, any_fitted))
    warn(job, "No pixel was fitted: all are masked, darker than MinimumIntensity, not finite or "
              "unlike the lines. Check MaskArray, Normalize, Lines and Wavelengths.");
}

const sonde_stage_kind stokes_inversion_stage = {
    .name = "StokesInversion",
    .summary = "Find the magnetic field from Stokes spectra.",
    .purpose = "Find the magnetic field and the flow by fitting a Milne-Eddington atmosphere to "
               "each spectrum.",
    .help =
        "Needs no first guess. The first output is the atmosphere, and the second the fitted cube.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "A Stokes cube."},
               {"Maps", SONDE_PORT_DATA_SET,
                "One layer with the pixels of the cube. Its atmosphere arrays, such as those of an "
                "earlier inversion, are the first guess. It may also hold the mask and the "
                "wavelength shift.",
                .optional = true}},
    .outputs = {{"Atmosphere", SONDE_PORT_IMAGE, atmosphere_arrays, "Slice"},
                {"FittedCube", SONDE_PORT_IMAGE, cube_arrays, .hidden = true}},
    .describe = describe,
    .run = run};
