/* The Stokes cube of an atmosphere on an optical-depth scale, and one pixel's response functions:
 * docs/stratified.md. */
#include "filters/solar/depth_volume.h"
#include "filters/solar/line_list.h"
#include "filters/solar/stokes_cube.h"

enum {
  QUANTITIES = SONDE_STRATIFIED_QUANTITIES
};

typedef struct {
  line_list_settings lines;
  sonde_observation observation; /* but for its lines */
  sonde_scalar_setting volumes[QUANTITIES];
  double noise, position[3];
  int seed;
  bool with_responses;
} settings;

#define SETTINGS settings
#define UNBOUNDED .least = -INFINITY, .most = INFINITY
static const sonde_option options[] = {
    GROUP("Spectrum (Angstrom)"),
    CHOICE(
        "Lines", lines.choice, .initial = "Auto",
        .choices =
            "Auto=-1 FeI6301+6302=0 FeI6173=1 FeI6301=2 FeI6302=3 FeI5250=4 FeI15648=5 Custom=-2",
        .recorded = "SpectralLines", .flags = STAGE_READS_IT,
        .help = "The spectral lines, unless LineList is connected. Auto takes those that the "
                "atmosphere was inverted from, or else the preset that Wavelengths covers, or else "
                "the pair."),
    INCLUDE(line_list_options, lines),
    NUMBERS("Wavelengths", observation.wavelengths, .least = -1e8, .most = 1e8, .unit = "Angstrom",
            .flags = SETS_SIZE | ADVANCED,
            .help = "In air, in any order and spacing. If empty, recorded lines keep their "
                    "wavelengths, the pair is sampled as by Hinode, and any other line at 81 "
                    "points."),
    NUMBER("Mu", observation.mu, .least = 0.05, .most = 1, .unit = "1", .recorded = "Mu",
           .flags = STAGE_READS_IT,
           .help = "The cosine of the angle between the line of sight and the vertical. 0 takes "
                   "what the atmosphere records, else 1."),
    GROUP("Atmosphere (K, G, degrees, km/s)"),
    ARRAY("TemperatureArray", volumes[SONDE_STRATIFIED_TEMPERATURE].array, .initial = "Temperature",
          .flags = OR_AUTO, .help = "The temperature, in K."),
    QUANTITY("FieldStrength", volumes[SONDE_STRATIFIED_FIELD_STRENGTH],
             "The strength of the magnetic field.", UNBOUNDED, .unit = "G"),
    ARRAY_UNIT("FieldStrength", "FieldStrength", "G kG mT T", 4, INFINITY),
    QUANTITY("Inclination", volumes[SONDE_STRATIFIED_INCLINATION],
             "The angle between the field and the direction to the observer.", UNBOUNDED,
             .unit = "degrees"),
    QUANTITY("Azimuth", volumes[SONDE_STRATIFIED_AZIMUTH],
             "The direction of the field in the sky, from +x (which is +Q) towards +y.", UNBOUNDED,
             .unit = "degrees"),
    FIELD_ANGLE_UNIT,
    QUANTITY("DopplerVelocity", volumes[SONDE_STRATIFIED_DOPPLER_VELOCITY],
             "The velocity along the line of sight; positive is redshift.", UNBOUNDED,
             .unit = "km/s", .usual = {0, 100}),
    QUANTITY("Microturbulence", volumes[SONDE_STRATIFIED_MICROTURBULENCE],
             "The unresolved motion, which adds to the thermal speed in quadrature.",
             .most = INFINITY, .unit = "km/s", .usual = {0, 100}),
    ARRAY_UNIT("Velocity", "DopplerVelocity Microturbulence", "km/s m/s cm/s", 0, 100),
    GROUP("Instrument (Angstrom)"),
    NUMBER("AddedNoise", noise, .most = 1e3, .unit = "1", .usual = {0, 0.5},
           .help = "The standard deviation of Gaussian noise in I, Q, U and V, in units of the "
                   "quiet continuum."),
    NUMBER("Seed", seed, UNBOUNDED, .unit = "1", .flags = ADVANCED,
           .help = "Another seed gives other noise."),
    INCLUDE(synthetic_profile_options, observation),
    GROUP("Response functions"),
    SWITCH("ComputeResponseFunctions", with_responses,
           .help = "Fills the second output, for the pixel at Position."),
    NUMBER("Position", position, UNBOUNDED, .unit = "coordinate units", .flags = PICKED,
           .shown_if = "ComputeResponseFunctions=1",
           .help = "The pixel nearest to this point is taken. With the pointer over a map, press P "
                   "to pick one."),
    {0}};

static const sonde_array_spec cube_arrays[] = {
    STOKES_ARRAY(QUIET_INTENSITY, "The emergent spectra, over the continuum of HSRA at this Mu."),
    {"Valid", "1", "0 where the atmosphere is hidden, not finite or colder than 2000 K.",
     .type = SONDE_UINT8},
    {0}};
#define RESPONSE_ARRAY(name, unit, meaning)                                                        \
  {                                                                                                \
    name "Response", "1/(" unit ")", "The derivative of Stokes by " name " in one plane.", 4,      \
        SONDE_FLOAT32, "I Q U V"                                                                   \
  }
static const sonde_array_spec response_arrays[] = {EACH_DEPTH_QUANTITY(RESPONSE_ARRAY), {0}};

typedef struct synthesis {
  sonde_quantity* quantities;
  sonde_volume volume;
  sonde_numbers depths;
  sonde_line_list lines;
  sonde_observation observation;
} synthesis;

static void choose_automatic_lines(sonde_job* job, synthesis* all) {
  const sonde_notes* notes = &job_input(job, 0)->notes;
  const sonde_numbers recorded = note_numbers(job, notes, "SpectralLines");
  sonde_numbers* wavelengths = &all->observation.wavelengths;
  if (recorded.count > 0) {
    all->lines = known_line_list(job, recorded);
    if (wavelengths->count == 0)
      *wavelengths = note_numbers(job, notes, "Wavelength");
    return;
  }
  sonde_line_preset preset = SONDE_LINES_FE_I_6301_6302;
  if (wavelengths->count > 0)
    job_check(job, sonde_stokes_identify_lines(job_context(job), wavelengths->at,
                                               wavelengths->count, &preset));
  all->lines =
      (sonde_line_list){preset_lines(job, preset), sonde_preset_atomic_lines(preset), preset};
}

/* Collective. */
static synthesis synthesis_of(sonde_job* job, const settings* s) {
  const sonde_input* input = job_input(job, 0);
  synthesis all = {NEW(job, sonde_quantity, QUANTITIES), .observation = s->observation};
  all.quantities[0] = input_select_required(job, input, "Temperature", s->volumes[0].array, 1);
  for (int q = 1; q < QUANTITIES; ++q)
    all.quantities[q] = input_select(job, input, depth_quantity_names[q], s->volumes[q].array,
                                     &s->volumes[q].constant, 1);
  all.volume = volume_of(job, input, all.quantities, QUANTITIES);
  all.depths = plane_depths(job, all.volume.grid);

  const sonde_numbers listed = s->observation.wavelengths;
  if (listed.count > 0)
    job_check(job, sonde_check_lte(job_context(job), listed.at, listed.count));
  all.lines = chosen_line_list(job, &s->lines, listed);
  if (all.lines.choice == AUTO_LINES)
    choose_automatic_lines(job, &all);
  all.observation.lines = all.lines.spectral;
  observation_complete_wavelengths(job, &all.observation, all.lines.choice);
  if (all.observation.mu == 0.0)
    all.observation.mu = note_number(&input->notes, "Mu", 1.0);
  return all;
}

/* Collective. */
static sonde_stratified_atmosphere fetch_columns(sonde_job* job, const synthesis* all,
                                                 sonde_box pixels) {
  sonde_stratified_atmosphere atmosphere = {all->depths.at, all->depths.count};
  const sonde_box box = box_with(pixels, 2, 0, all->depths.count);
  for (int q = 0; q < QUANTITIES; ++q)
    atmosphere.volumes[q] = *volume_fetch(job, &all->volume, &all->quantities[q], box).at;
  return atmosphere;
}

/* x is the wavelength and y the depth. Where either is not evenly spaced, the axis counts them. */
static sonde_grid response_grid(const synthesis* all) {
  const sonde_numbers along[2] = {all->observation.wavelengths, all->depths};
  sonde_grid grid = grid_of_size(along[0].count, along[1].count, 1);
  for (int axis = 0; axis < 2; ++axis) {
    const double* at = along[axis].at;
    const int64_t last = along[axis].count - 1;
    const double step = (at[last] - at[0]) / (double)sonde_max(last, 1);
    bool even = step > 0.0;
    for (int64_t i = 0; i < last; ++i)
      even = even && fabs(at[i] - at[0] - step * (double)i) < 0.01 * step;
    if (even) {
      grid.origin.at[axis] = at[0];
      grid.axes[axis].spacing = step;
    }
  }
  return grid;
}

/* Collective. */
static void add_responses(sonde_job* job, const settings* s, const synthesis* all,
                          const sonde_stokes_observation* view) {
  const sonde_grid grid = response_grid(all);
  const sonde_output image = output_image(job, 1, &grid, CUT_ONE_RANK);
  const sonde_box pixel = column_at(job, all->volume.grid, s->position);
  const bool wanted = !box_is_empty(image.box);
  const sonde_stratified_atmosphere column =
      fetch_columns(job, all, wanted ? pixel : (sonde_box){0});
  const sonde_field* responses = output_add_all(job, &image);
  output_set_role(&image, SONDE_SCALARS, "TemperatureResponse");
  job_progress_span(job, 1.0, 1.0);
  if (wanted)
    job_check(job, sonde_stratified_responses(job_context(job), view, all->lines.atoms, &column,
                                              responses));
  notes_set_numbers(job, output_notes(job, 1), "PixelPosition",
                    grid_position(all->volume.grid, pixel.first).at, 3);
}

static void record_notes(sonde_job* job, const settings* s, const synthesis* all) {
  drop_instrument_notes(job);
  drop_note(job, "Nodes");
  record_observation(job, &all->observation);
  record_atomic_lines(job, &all->lines);
  record_numbers(job, "Wavelength", all->observation.wavelengths.at,
                 all->observation.wavelengths.count);
  record_text(job, "StokesUnit", QUIET_INTENSITY);
  if (s->noise > 0.0)
    record_numbers(job, "StokesNoise", (double[]){s->noise, s->noise, s->noise, s->noise}, 4);
}

static void describe(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const synthesis all = synthesis_of(job, s);
  const sonde_grid cube = grid_stacked(all.volume.grid, all.observation.wavelengths.count),
                   responses = response_grid(&all);
  declare_grid(job, 0, &cube);
  declare_scalars(job, 0, SONDE_FLOAT32, 4);
  if (s->with_responses)
    declare_grid(job, 1, &responses);
  declare_scalars(job, 1, SONDE_FLOAT32, 4);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const synthesis all = synthesis_of(job, s);
  const sonde_stokes_observation view = observation_view(job, &all.observation);
  const sonde_grid grid = grid_stacked(all.volume.grid, view.wavelength_count);
  const sonde_output cube = output_image(job, 0, &grid, CUT_KEEP_Z);
  const sonde_box pixels = box_with(cube.box, 2, 0, 1);
  const sonde_stratified_atmosphere atmosphere = fetch_columns(job, &all, pixels);
  const sonde_fields stokes = add_stokes(job, &cube);
  const sonde_field* valid_planes = output_add(job, &cube, "Valid").at;
  bool any_valid = false;
  if (!box_is_empty(pixels)) {
    const sonde_field* valid = fields_allocate(job, pixels.size, 1, SONDE_UINT8).at;
    job_progress_span(job, 0.0, 1.0);
    job_check(job, sonde_stratified_synthesize(job_context(job), &view, all.lines.atoms,
                                               &atmosphere, stokes.at, valid));
    repeat_map(*valid, *valid_planes);
    any_valid = memchr(valid->data, 1, (size_t)box_count(pixels)) != NULL;
    job_progress_span(job, 1.0, 1.0);
    add_stokes_noise(job, s->noise, s->seed, &cube, stokes);
  }
  if (!team_any(job, any_valid))
    warn(job, "No column can be used: each is hidden, not finite or below 2000 K at some depth. "
              "Check that TemperatureArray is in K.");
  if (s->with_responses)
    add_responses(job, s, &all, &view);
  record_notes(job, s, &all);
}

const sonde_stage_kind stratified_synthesis_stage = {
    .name = "StratifiedSynthesis",
    .summary = "Make Stokes spectra from an atmosphere with depth.",
    .purpose = "Make the Stokes spectra, in LTE, of an atmosphere on an optical-depth scale, and "
               "their response functions.",
    .help = "The gas pressure follows from hydrostatic equilibrium. The first output is a Stokes "
            "cube, which both inversions take with no settings. The second has one pixel's "
            "response functions, against wavelength along x and depth along y.",
    SETTINGS_FROM(options, NULL),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "The atmosphere: a volume whose z is log10 of the optical depth at 500 nm, from "
                "-3.5 or less to 0.8 or more."},
               LINE_LIST_PORT},
    .outputs = {{"Spectra", SONDE_PORT_IMAGE, cube_arrays, "Slice"},
                {"ResponseFunctions", SONDE_PORT_IMAGE, response_arrays, "Slice", .hidden = true}},
    .describe = describe,
    .run = run};
