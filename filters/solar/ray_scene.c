#include "filters/solar/ray_scene.h"

#include "filters/core/units.h"

enum {
  RECORDED_VERTICAL = 6,
  RECORDED_SIDES = 2
};

#define SETTINGS sonde_scene_settings
const sonde_option scene_options[] = {
    GROUP("Atmosphere"),
    ARRAY("TemperatureArray", temperature.array, .initial = "Temperature",
          .help = "The temperature, in K once multiplied by Temperature Scale."),
    NUMBER("Temperature", temperature.constant, .most = INFINITY, .unit = "as the array",
           .flags = ADVANCED,
           .help = "A temperature that holds everywhere if no array is selected or found. With 0 "
                   "the array is required."),
    ARRAY("DensityArray", density.array, .initial = "Density",
          .help = "The mass density, in g/cm^3 once multiplied by Density Scale."),
    NUMBER("Density", density.constant, .most = INFINITY, .unit = "as the array", .flags = ADVANCED,
           .help = "A density that holds everywhere if no array is selected or found. With 0 the "
                   "array is required."),
    CHOICE("VerticalAxis", vertical_axis, .initial = "Auto", .choices = "Auto=6 X=0 Y Z -X -Y -Z",
           .recorded = "VerticalAxis", .flags = STAGE_READS_IT,
           .help = "The direction that points up, out of the Sun. Auto takes the reader's, or else "
                   "Z. Seen from above, the image's axes are y and z for X, z and x for Y, and x "
                   "and y for Z; the second changes sign where the vertical does."),
    CHOICE("PeriodicSides", sides, .initial = "Auto", .choices = "Auto=2 Off=0 On",
           .recorded = "Period", .flags = STAGE_READS_IT,
           .help = "A ray that leaves through one side comes back through the other, as in most "
                   "simulations of convection. Point data must not repeat its first column at the "
                   "end. Auto follows the reader, up to an inclination of 80 degrees."),
    GROUP("Units"),
    NUMBER("LengthScale", length_scale, .least = 1e-36, .most = 1e36, .unit = "cm",
           .recorded = "LengthScale", .flags = SETS_SIZE,
           .help = "One unit of the coordinates: 1e5 for km, 1e8 for Mm. 0 takes what the input "
                   "records, or else 1 if that is plausible."),
    PLASMA_SCALE_OPTION("TemperatureScale", temperature_scale, "K", "One unit of the temperature."),
    PLASMA_SCALE_OPTION("DensityScale", density_scale, "g/cm^3",
                        "One unit of the density: 1e-3 for kg/m^3."),
    GROUP("View"),
    NUMBER("ViewInclination", view.inclination, .least = -INFINITY, .most = INFINITY,
           .unit = "degrees",
           .help = "The angle between the vertical and the observer. Its cosine is mu."),
    NUMBER("ViewAzimuth", view.azimuth, .least = -INFINITY, .most = INFINITY, .unit = "degrees",
           .help = "The side towards which the observer leans, from the first lateral axis towards "
                   "the second: from +x towards +y where Z is up."),
    NUMBER("Resolution", view.resolution, .most = 1 << 24, .unit = "pixels", .flags = SETS_SIZE,
           .help = "The image's columns and rows. 0 follows the grid: from above, there is then "
                   "one pixel for each column of samples."),
    SWITCH("UsePivotHeight", uses_pivot, .flags = ADVANCED,
           .help = "With periodic sides the image frames one period of one level: the middle of "
                   "the grid, or with this the level at Pivot Height."),
    NUMBER("PivotHeight", view.pivot_height, .least = -INFINITY, .most = INFINITY,
           .unit = "length units", .flags = ADVANCED | GREYED, .shown_if = "UsePivotHeight=1",
           .help = "A height along the vertical, in the coordinates' unit. Features at this height "
                   "stay on their pixels as the view tilts along an axis."),
    {0}};

static const char* const plasma_names[PLASMA_QUANTITIES] = {"Temperature", "Density", "Velocity",
                                                            "MagneticField"};

/* What one unit of an array is worth in the kernels' unit, or NaN if the input does not say. */
static double recorded_scale(sonde_job* job, const sonde_notes* notes, sonde_plasma_quantity which,
                             const char* array) {
  static const char* const units[PLASMA_QUANTITIES] = {"K", "g/cm3", "km/s", "G"};
  const double scale = unit_ratio(note_text(notes, text_of(job, "%sUnit", array)), units[which]);
  return note_number(notes, text_of(job, "%sScale", plasma_names[which]), scale);
}

void scene_set_plasma(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                      sonde_quantity quantity, double scale) {
  /* What is hidden lies outside the simulation, and is empty space. */
  const bool empties = quantity.array || which == PLASMA_DENSITY;
  scene->plasma[which] = empties ? quantity_hiding(quantity, 0.0) : quantity;
  if (scale == 0.0) /* a constant is the user's own, and so no guess */
    scale = quantity.array ? recorded_scale(job, &scene->input->notes, which, quantity.array) : 1.0;
  sonde_ray_grid* grid = &scene->grid;
  double* const scales[] = {&grid->temperature_scale, &grid->density_scale, &grid->velocity_scale,
                            &grid->magnetic_field_scale};
  scene->guessed.scales[which] = isnan(scale);
  *scales[which] = isnan(scale) ? 1.0 : scale;
}

static void select_scalar(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                          sonde_scalar_setting setting, double scale) {
  const char* name = plasma_names[which];
  if (setting.constant == 0.0 && (!*setting.array || text_is(setting.array, "None")))
    fail(job, "%sArray is None and %s is 0. Choose an array, or give a constant.", name, name);
  const sonde_quantity quantity =
      setting.constant > 0.0
          ? input_select(job, scene->input, name, setting.array, &setting.constant, 1)
          : input_select_required(job, scene->input, name, setting.array, 1);
  scene_set_plasma(job, scene, which, quantity, scale);
}

/* Whether the name is one of the stems, followed by `ending`. */
static bool is_named(sonde_job* job, const char* name, sonde_texts stems, const char* ending) {
  for (int64_t i = 0; i < stems.count; ++i)
    if (is_spelled_like(name, text_of(job, "%s%s", stems.at[i], ending)))
      return true;
  return false;
}

/* The array that holds the vector under a simulation code's name, or NULL. Fails if the input has
 * it as separate components, since the vector must not silently be zero. */
static const sonde_quantity* usual_vector(sonde_job* job, const sonde_input* input,
                                          sonde_plasma_quantity which) {
  const char* name = plasma_names[which];
  const sonde_texts stems = text_split(
      job,
      which == PLASMA_VELOCITY ? "velocity vel v u"
                               : "magneticfield b bcc cellcenteredb bfield bvec mag magnetic",
      " ");
  const sonde_texts suffixes = text_split(job, "x 1 x1 z", " ");
  for (int64_t i = 0; i < input->arrays.count; ++i) {
    const sonde_quantity* array = &input->arrays.at[i];
    if (array->components == 3 && is_named(job, array->array, stems, ""))
      return array;
    for (int64_t s = 0; array->components == 1 && s < suffixes.count; ++s)
      if (is_named(job, array->array, stems, suffixes.at[s]))
        fail(job,
             "Input has '%s', but no vector %s. Join the components with Merge Vector Components "
             "and choose that as %sArray, or set %sArray to None.",
             array->array, name, name, name);
  }
  return NULL;
}

void scene_find_vector(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                       const sonde_vector_setting* setting, double scale) {
  const char* name = plasma_names[which];
  const double* constant = setting->constant;
  const bool is_open = text_is(setting->array, name) && !input_has_array(scene->input, name) &&
                       constant[0] == 0.0 && constant[1] == 0.0 && constant[2] == 0.0;
  const sonde_quantity* found = is_open ? usual_vector(job, scene->input, which) : NULL;
  const char* array = found ? found->array : setting->array;
  scene_set_plasma(job, scene, which, input_select(job, scene->input, name, array, constant, 3),
                   scale);
  if (found && scene->guessed.scales[which])
    fail(
        job,
        "Input has '%s' in a simulation's own unit. Set %sScale to use it, or set %sArray to None.",
        array, name, name);
}

/* -1 if there is none. */
static int recorded_vertical(const sonde_notes* notes) {
  const char* names[] = {"X", "Y", "Z", "-X", "-Y", "-Z"};
  return (int)texts_find((sonde_texts){names, COUNT_OF(names)}, note_text(notes, "VerticalAxis"));
}

sonde_scene scene_of(sonde_job* job, const sonde_scene_settings* settings) {
  sonde_scene scene = {.input = job_input(job, 0),
                       .grid = sonde_ray_grid_defaults(),
                       .view = settings->view,
                       .photosphere = -INFINITY};
  select_scalar(job, &scene, PLASMA_TEMPERATURE, settings->temperature,
                settings->temperature_scale);
  select_scalar(job, &scene, PLASMA_DENSITY, settings->density, settings->density_scale);
  scene.plasma[PLASMA_VELOCITY].components = scene.plasma[PLASMA_MAGNETIC_FIELD].components = 3;

  const int vertical = settings->vertical_axis == RECORDED_VERTICAL
                           ? recorded_vertical(&scene.input->notes)
                           : settings->vertical_axis;
  scene.guessed.vertical_axis = vertical < 0;
  scene.grid.vertical_axis = vertical < 0 ? SONDE_UP_Z : (sonde_vertical_axis)vertical;
  scene.guessed.length_scale = settings->length_scale == 0.0;
  scene.grid.length_scale = scene.guessed.length_scale ? 1.0 : settings->length_scale;
  if (!settings->uses_pivot)
    scene.view.pivot_height = NAN;
  return scene;
}

/* A part that was cut from a periodic box is not periodic. */
static bool has_recorded_period(sonde_job* job, const sonde_scene* scene) {
  const sonde_numbers period = note_numbers(job, &scene->input->notes, "Period");
  for (int axis = 0; axis < 3 && period.count == 3; ++axis) {
    const sonde_axis* along = &scene->volume.grid->axes[axis];
    const double length = fabs(along->spacing) * (double)along->size;
    if (axis != vertical_of(&scene->grid) && !(fabs(length - period.at[axis]) <= 1e-4 * length))
      return false;
  }
  return period.count == 3;
}

void scene_frame(sonde_job* job, const sonde_scene_settings* settings, sonde_scene* scene) {
  scene->volume = volume_of(job, scene->input, scene->plasma, PLASMA_QUANTITIES);
  /* Nearer to the limb the Sun's curvature ends the repetition, and the box is shown once. */
  const double most_inclined = 80.0;
  scene->grid.periodic_sides =
      settings->sides == RECORDED_SIDES
          ? fabs(scene->view.inclination) <= most_inclined && has_recorded_period(job, scene)
          : settings->sides != 0;
  scene->grid.cell_data = scene->volume.place == SONDE_ON_CELLS;
  scene->turn = ray_grid_place(job, scene->volume.grid, &scene->grid, &scene->view);
  sonde_image_frame frame;
  job_check(job, sonde_view_frame(job_context(job), &scene->grid, &scene->view, &frame));
  scene->image = grid_of_frame(&frame, scene->turn);
}

void record_scene(sonde_job* job, const sonde_scene_settings* settings, const sonde_scene* scene) {
  record_number(job, "LengthScale", scene->grid.length_scale);
  record_number(job, "ViewInclination", settings->view.inclination);
  record_number(job, "ViewAzimuth", settings->view.azimuth);
  drop_note(job, "VerticalAxis");
  drop_note(job, "Period");
  for (int which = 0; which < PLASMA_QUANTITIES; ++which)
    drop_note(job, text_of(job, "%sScale", plasma_names[which]));
}
