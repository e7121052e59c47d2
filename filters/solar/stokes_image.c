/* The Stokes spectra that a simulation emits in LTE, and its true plasma at one optical depth or
 * against depth: docs/stokes-image.md. */
#include "filters/solar/depth_volume.h"
#include "filters/solar/line_list.h"
#include "filters/solar/ray_detector.h"
#include "filters/solar/stokes_cube.h"
#include "filters/solar/stratification.h"

#include <sonde/stokes_image.h>

typedef struct {
  sonde_scene_settings scene;
  sonde_vector_setting velocity, field;
  double blur_width, noise;
  int seed;
  line_list_settings lines;
  sonde_observation observation;      /* but for its lines and mu */
  sonde_stokes_image_params transfer; /* but for its observation and atomic data */
} settings;

#define SETTINGS settings
#define UNBOUNDED .least = -INFINITY, .most = INFINITY
static const sonde_option options[] = {
    INCLUDE(scene_options, scene),
    GROUP("Flow and field"),
    QUANTITY("Velocity", velocity,
             "The flow: three components in world axes, before the scale is applied.", UNBOUNDED,
             .unit = "as the array"),
    QUANTITY("MagneticField", field,
             "The magnetic field: three components in world axes, before the scale is applied.",
             UNBOUNDED, .unit = "as the array"),
    GROUP("Spectrum"),
    CHOICE("Lines", lines.choice,
           .choices = "FeI6301+6302 FeI6173 FeI6301 FeI6302 FeI5250 FeI15648 Custom=-2",
           .help = "The spectral lines, unless LineList is connected. Custom takes any others."),
    INCLUDE(line_list_options, lines),
    NUMBERS("Wavelengths", observation.wavelengths, .least = -1e8, .most = 1e8, .unit = "Angstrom",
            .flags = SETS_SIZE | ADVANCED,
            .help = "In air, in any order and spacing. If empty, the pair is sampled as by Hinode, "
                    "and any other line at 81 points."),
    NUMBER("LogOpticalDepth", transfer.log_optical_depth, .least = -10, .most = 1, .unit = "1",
           .help = "Where the second output is taken: log10 of the continuum's optical depth along "
                   "the ray, at the first line. The lines form between about -2 and -1."),
    SWITCH("ComputeStratification", transfer.stratify, .flags = SETS_SIZE,
           .help = "Fills the third output: the truth on the depths of the stratified inversion."),
    SWITCH("SuppressHotEmission", transfer.suppress_hot_emission,
           .help = "LTE would let a thin chromosphere or corona shine. With this, gas in front of "
                   "an optical depth of 0.03 is never brighter than the photosphere behind it."),
    NUMBER("Refinement", transfer.refinement, .least = 0.1, .most = 32, .unit = "1",
           .help = "Multiplies the number of steps within cells where the plasma changes fast."),
    GROUP("Instrument"),
    INCLUDE(synthetic_profile_options, observation),
    NUMBER("BlurWidth", blur_width, .most = INFINITY, .unit = "km", .usual = {5, INFINITY},
           .help = "The full width at half maximum of a Gaussian point spread function, on the "
                   "Sun. 1 arcsec is 725 km. The second output stays sharp."),
    NUMBER("AddedNoise", noise, .most = 1e3, .unit = "1", .usual = {0, 0.5},
           .help = "The standard deviation of Gaussian noise in I, Q, U and V, in units of the "
                   "quiet continuum."),
    NUMBER("Seed", seed, UNBOUNDED, .unit = "1", .flags = ADVANCED,
           .help = "Another seed gives other noise."),
    {0}};

static const sonde_array_spec cube_arrays[] = {
    STOKES_ARRAY(ABSOLUTE_INTENSITY, "I, Q, U and V. +Q lies along the image's first axis."),
    {"Valid", "1", "0 where the ray sees an unusable sample, or enters a side below the surface.",
     .type = SONDE_UINT8},
    {0}};
/* Of both truths: in the order of sonde_stokes_image_result, and under the inversions' names. */
static const sonde_array_spec truth_arrays[] = {
    {"FieldStrength", "G", "The strength of the magnetic field."},
    {"Inclination", "degrees", "Between the field and the direction to the observer."},
    {"Azimuth", "degrees", "Of the field in the sky, from +Q."},
    {"DopplerVelocity", "km/s", "Along the line of sight; positive is redshift."},
    {"MagneticField", "G", "Along the image's x and y, and towards the observer.", 3},
    {"Temperature", "K", "The gas's temperature."},
    {"Height", "as the coordinates",
     "Where the ray reaches the optical depth, along the vertical."},
    {"Valid", "1", "0 where the spectrum is not valid, or the ray is too thin.",
     .type = SONDE_UINT8},
    {0}};
enum {
  TRUE_VECTOR = 4 /* the first of MagneticField's components among their fields */
};

static void defaults(void* untyped) {
  ((settings*)untyped)->transfer = sonde_stokes_image_defaults(SONDE_LINES_FE_I_6173);
}

/* ---- The light ---- */

static void* create_plan(void) { return sonde_stokes_image_plan_create(); }
static void destroy_plan(void* plan) { sonde_stokes_image_plan_destroy(plan); }

static sonde_status image(const sonde_light_call* call) {
  return sonde_stokes_image(call->context, call->plan, call->atmosphere, call->view,
                            call->parameters, &call->window, call->result);
}

static sonde_status trace(const sonde_light_call* call, sonde_segments* traced) {
  sonde_stokes_segment* segments = NULL;
  SONDE_TRY(sonde_stokes_image_trace(call->context, call->plan, call->atmosphere, call->view,
                                     call->parameters, &call->window, &segments, &traced->count));
  traced->at = segments;
  return SONDE_OK;
}

static sonde_status composite(const sonde_light_call* call, sonde_segments segments) {
  return sonde_stokes_image_composite(call->context, call->plan, call->atmosphere, call->view,
                                      call->parameters, &call->window, segments.at, segments.count,
                                      call->result);
}

static const sonde_light light = {.create_plan = create_plan,
                                  .destroy_plan = destroy_plan,
                                  .image = image,
                                  .images_windows = true,
                                  .segment_bytes = sizeof(sonde_stokes_segment),
                                  .trace = trace,
                                  .composite = composite,
                                  .tracing_share = 0.1};

/* This light's segments carry the plasma along the ray: about two samples for each level that it
 * crosses, each held up to four times on its way. */
static double rays_per_band(const sonde_scene* scene) {
  const double levels = (double)scene->grid.size[vertical_of(&scene->grid)];
  const double slant = 1.0 / fmax(cos(scene->view.inclination * SONDE_RADIANS_PER_DEGREE), 0.2);
  const double bytes_per_band = 100e6;
  return bytes_per_band / (4.0 * 2.0 * sizeof(sonde_ray_sample) * levels * slant);
}

/* ---- The lines ---- */

static sonde_observation observation_of(sonde_job* job, const settings* s, const sonde_scene* scene,
                                        sonde_line_list* lines) {
  sonde_observation observation = s->observation;
  /* Near the limb and beyond, an inversion's slope is better left as it appears. */
  const double mu = cos(scene->view.inclination * SONDE_RADIANS_PER_DEGREE);
  observation.mu = mu > 0.1 ? mu : 1.0;
  *lines = chosen_line_list(job, &s->lines, observation.wavelengths);
  observation.lines = lines->spectral;
  observation_complete_wavelengths(job, &observation, lines->choice);
  return observation;
}

/* ---- The instrument ---- */

/* The spectra are blurred by the sigma that `user` points to. The truth stays sharp. */
static void record_spectra(sonde_job* job, const sonde_instrument* instrument, const void* user,
                           sonde_fields fine, sonde_fields recorded) {
  const int spectra = 4; /* they come first in the result */
  for (int i = 0; i < recorded.count; ++i)
    if (i < spectra)
      instrument_record(job, instrument, *(const double*)user, fine.at[i], NULL, recorded.at[i]);
    else
      instrument_crop(instrument, fine.at[i], recorded.at[i]);
}

/* Collective. */
static void observe(sonde_job* job, const settings* s, const sonde_tracer* tracer, sonde_box pixels,
                    sonde_stokes_image_result result) {
  const sonde_scene* scene = tracer->scene;
  const double widths_per_sigma = sqrt(8.0 * log(2.0));
  const double sigma = s->blur_width / widths_per_sigma * CM_PER_KM / scene->grid.length_scale;
  const sonde_instrument instrument = averaging_instrument(job, scene, sigma);
  if (instrument_is_plain(&instrument)) {
    const sonde_fields fields = RESULT_FIELDS(job, result);
    trace_pixels(job, tracer, pixels, fields);
    hide_interior(job, scene, &scene->view, pixels, fields);
    return;
  }
  const sonde_field valid = result.valid;
  result.valid = (sonde_field){0};
  trace_through_instrument(job, tracer, &instrument, pixels, RESULT_FIELDS(job, result),
                           record_spectra, &sigma);
  mark_finite(result.stokes[0], valid);
}

/* Collective. */
static void add_noise(sonde_job* job, const settings* s, const sonde_output* cube,
                      sonde_fields stokes) {
  const double quiet = quiet_continuum(job, owned_part(job, stokes, cube, cube->box.size[2]));
  add_stokes_noise(job, s->noise * quiet, s->seed, cube, stokes);
  record_numbers(job, "StokesNoise", (double[]){s->noise, s->noise, s->noise, s->noise}, 4);
}

/* ---- The stage ---- */

static sonde_scene framed_scene(sonde_job* job, const settings* s) {
  sonde_scene scene = scene_of(job, &s->scene);
  scene.is_photospheric = true;
  scene_find_vector(job, &scene, PLASMA_VELOCITY, &s->velocity);
  scene_find_vector(job, &scene, PLASMA_MAGNETIC_FIELD, &s->field);
  scene_frame(job, &s->scene, &scene);
  return scene;
}

/* Collective. A corona may hold any speed, so the units are judged where the truth is taken. */
static void check_photosphere(sonde_job* job, const sonde_scene* scene, sonde_box pixels,
                              const sonde_stokes_image_result* truth) {
  const int64_t count = box_count(pixels);
  double largest[] = {job_has_warned(job), largest_float(job, truth->doppler_velocity.data, count),
                      largest_float(job, truth->field_strength.data, count)};
  team_reduce(job, largest, COUNT_OF(largest), SONDE_MAXIMUM);
  const double warned = largest[0], speed = largest[1], field = largest[2];
  const bool thin =
      image_lacks(job, pixels, count > 0 && memchr(truth->truth_valid.data, 1, (size_t)count));
  if (thin && scene->guessed.length_scale)
    fail(job, "Input records no unit of length, and in cm no ray reaches LogOpticalDepth. Set "
              "LengthScale to the cm in one unit.");
  if (thin && warned == 0.0)
    warn(job, "No ray reaches LogOpticalDepth, so there is no photosphere in view. Check "
              "LengthScale, DensityScale and VerticalAxis.");
  if (scene->guessed.scales[PLASMA_VELOCITY] && speed > 100.0)
    fail(job,
         "'%s' reaches %g in the photosphere, so it is not in km/s. Set VelocityScale to the km/s "
         "in one unit.",
         scene->plasma[PLASMA_VELOCITY].array, speed);
  if (scene->guessed.scales[PLASMA_MAGNETIC_FIELD] && (field > 2e4 || (field > 0.0 && field < 2.0)))
    fail(job,
         "'%s' peaks at %g in the photosphere, so it is hardly in G. Set MagneticFieldScale to the "
         "G in one unit: 1e4 for tesla.",
         scene->plasma[PLASMA_MAGNETIC_FIELD].array, field);
}

static void describe(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_scene scene = framed_scene(job, s);
  const sonde_grid cube = grid_stacked(
      &scene.image, observation_of(job, s, &scene, &(sonde_line_list){0}).wavelengths.count);
  declare_grid(job, 0, &cube);
  declare_scalars(job, 0, SONDE_FLOAT32, 4);
  declare_grid(job, 1, &scene.image);
  const sonde_grid volume = depth_grid(&scene.image);
  if (s->transfer.stratify)
    declare_grid(job, 2, &volume);
}

static void record_notes(sonde_job* job, const settings* s, const sonde_observation* observation) {
  record_observation(job, observation);
  record_numbers(job, "Wavelength", observation->wavelengths.at, observation->wavelengths.count);
  record_text(job, "StokesUnit", output_spec(job, 0, "Stokes").unit);
  record_text(job, "MagneticFieldUnit", "G");
  record_text(job, "TemperatureUnit", "K");
  record_number(job, "LogOpticalDepth", s->transfer.log_optical_depth);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_scene scene = framed_scene(job, s);
  scene.photosphere = find_photosphere(job, &scene, survey_of(job, &scene));
  sonde_line_list lines;
  const sonde_observation observation = observation_of(job, s, &scene, &lines);
  sonde_stokes_image_params transfer = s->transfer;
  transfer.observation = observation_view(job, &observation);
  transfer.atoms = lines.atoms;
  sonde_tracer tracer = tracer_of(job, &scene, &light, &transfer);
  tracer.rays_per_band = fmin(tracer.rays_per_band, rays_per_band(&scene));

  const sonde_grid cube_grid = grid_stacked(&scene.image, observation.wavelengths.count);
  const sonde_output cube = output_image(job, 0, &cube_grid, CUT_KEEP_Z);
  const sonde_output truth = output_image(job, 1, &scene.image, CUT_KEEP_Z);
  const sonde_fields stokes = add_stokes(job, &cube);
  const sonde_field* maps = output_add_all(job, &truth);
  sonde_stokes_image_result result = {.valid =
                                          *fields_allocate(job, truth.box.size, 1, SONDE_UINT8).at,
                                      maps[0],
                                      maps[1],
                                      maps[2],
                                      maps[3],
                                      {maps[4], maps[5], maps[6]},
                                      maps[7],
                                      maps[8],
                                      maps[9]};
  fields_store(stokes, result.stokes);
  if (transfer.stratify) {
    const sonde_grid grid = depth_grid(&scene.image);
    const sonde_output volume = output_image(job, 2, &grid, CUT_KEEP_Z);
    memcpy(result.stratification, output_add_all(job, &volume), sizeof result.stratification);
  }
  observe(job, s, &tracer, truth.box, result);

  const sonde_field valid_planes = *output_add(job, &cube, "Valid").at;
  if (!box_is_empty(truth.box))
    repeat_map(result.valid, valid_planes);
  grid_turn_to_world(&scene.image, result.magnetic_field->data, box_count(truth.box));
  if (transfer.stratify)
    grid_turn_to_world(&scene.image, result.stratification[TRUE_VECTOR].data,
                       box_count(truth.box) * SONDE_STRATIFIED_DEPTHS);
  check_photosphere(job, &scene, truth.box, &result);
  if (s->noise > 0.0)
    add_noise(job, s, &cube, stokes);
  record_notes(job, s, &observation);
  record_atomic_lines(job, &lines);
  record_scene(job, &s->scene, &scene);
}

const sonde_stage_kind stokes_image_stage = {
    .name = "StokesImage",
    .summary = "See a simulation as a spectropolarimeter would.",
    .purpose = "The Stokes spectra of a simulated photosphere, from any "
               "direction, by polarised transfer in LTE.",
    .help =
        "The first output is a Stokes cube, which Sonde Stokes Inversion takes with no "
        "settings. The second holds the true atmosphere at one optical depth, in the "
        "observer's frame, for comparison with the inversion. The third holds it against depth.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {SIMULATION_PORT, OBSERVATION_PORT, LINE_LIST_PORT},
    .outputs = {{"Spectra", SONDE_PORT_IMAGE, cube_arrays, "Slice"},
                {"Truth", SONDE_PORT_IMAGE, truth_arrays, "Surface", .hidden = true},
                {"Stratification", SONDE_PORT_IMAGE, truth_arrays, "Slice", .hidden = true}},
    .describe = describe,
    .run = run,
    TRACER_KEEPS};
