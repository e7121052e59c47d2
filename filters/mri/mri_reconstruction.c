/* An image from k-space samples on any trajectory: docs/reconstruction.md. The first rank solves.
 * The plan, which holds Q, is kept for as long as the trajectory and the grid stay the same. */
#include "filters/core/points.h"
#include "filters/mri/packed_notes.h"
#include "filters/mri/scan.h"

#include <inttypes.h>

enum {
  TRAJECTORY_AUTO,
  TRAJECTORY_IN_CYCLES,
  TRAJECTORY_PER_METRE
};
typedef struct {
  const char* sensitivities;
  sonde_mri_request image;
  int trajectory_unit, length_unit;
  sonde_mri_params solver;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    TEXT("SensitivitiesArray", sensitivities, .initial = "Auto", .flags = ADVANCED,
         .help = "The name of an array with a real and an imaginary component for each coil. Auto "
                 "takes Sensitivities, else Image, else the first."),
    GROUP("Image (0 is automatic)"),
    NUMBER("Dimensions", image.dimensions, .most = 1 << 24, .unit = "points", .flags = SETS_SIZE,
           .help = "The image's size along each axis. 0 takes what the trajectory resolves."),
    NUMBER("FieldOfView", image.field_of_view, .most = INFINITY, .unit = "length units",
           .recorded = "FieldOfView", .flags = SETS_SIZE | STAGE_READS_IT,
           .help = "The image's width along each axis. For k in 1/m, 0 takes the sequence's own, "
                   "or else the one that the gaps between samples allow. For k in cycles it only "
                   "labels the axes, and 0 counts in points."),
    NUMBER("Center", image.center, .least = -INFINITY, .most = INFINITY, .unit = "length units",
           .help = "Where the middle point lies, which is number floor(n/2) of n. All zeros centre "
                   "a simulated signal on its phantom."),
    CHOICE("TrajectoryUnit", trajectory_unit, .choices = "Auto CyclesPerFieldOfView PerMetre",
           .recorded = "TrajectoryUnit", .flags = STAGE_READS_IT,
           .help = "The unit of k. Auto takes the one that the table records or states; else "
                   "PerMetre if it "
                   "has a column Time, and CyclesPerFieldOfView if not."),
    CHOICE("LengthUnit", length_unit, .initial = "Auto", .choices = LENGTH_UNIT_CHOICES,
           .recorded = "SpinLengthUnit", .flags = STAGE_READS_IT,
           .help = "Of the coordinates, FieldOfView and Center, for k in 1/m. Auto takes the "
                   "phantom's, or else mm."),
    NUMBER("Slice", image.slice, .initial = "-1", .least = -INFINITY, .most = INFINITY, .unit = "1",
           .help = "The one slice to reconstruct; a negative number stacks all of them."),
    NUMBER("Repetition", image.repetition, .least = -INFINITY, .most = INFINITY, .unit = "1",
           .help = "The repetition to reconstruct, from 0; a negative number fits one image to all "
                   "of them."),
    GROUP("Solver"),
    CHOICE("Method", solver.method, .choices = "LeastSquares Gridding",
           .help = "LeastSquares fits the samples by conjugate gradients. Gridding is a quick "
                   "look: one transform of the density-compensated samples."),
    NUMBER("Lambda", solver.lambda, .most = 1e12, .unit = "1", .shown_if = "Method=LeastSquares",
           .help = "The weight of |image|^2 beside the misfit, as in BART's pics -w 1 -l2. It "
                   "shrinks a fully sampled image by 1 + Lambda. Raise it for noisy data."),
    NUMBER("Iterations", solver.iterations, .least = 1, .most = INFINITY, .unit = "1",
           .shown_if = "Method=LeastSquares",
           .help = "The most iterations. The field data IterationsUsed and Residual say how far "
                   "they got."),
    NUMBER("Tolerance", solver.tolerance, .most = 1, .flags = BELOW_MOST, .unit = "1",
           .shown_if = "Method=LeastSquares",
           .help = "The iterations stop once the residual of the normal equations has fallen to "
                   "this share; 0 runs all."),
    {0}};

#define IMAGE_UNIT "as Signal, or a phantom's proton density"
static const sonde_array_spec arrays[] = {
    {"Image", IMAGE_UNIT, "The complex image.", 2, .component_names = "Real Imaginary"},
    {"Magnitude", IMAGE_UNIT, "Its magnitude."},
    {"Phase", "degrees", "Its angle."},
    {0}};

static void defaults(void* untyped) { ((settings*)untyped)->solver = sonde_mri_defaults(); }

static void forget(void* plan) { sonde_mri_plan_destroy(*(sonde_mri_plan**)plan); }

static sonde_mri_plan* kept_plan(sonde_job* job) {
  sonde_mri_plan** plan = job_kept(job);
  if (!*plan)
    *plan = sonde_mri_plan_create();
  if (!*plan)
    fail_for_memory(job);
  return *plan;
}

/* ---- The coils' sensitivities ---- */

/* Zeros if the second input is not connected. */
typedef struct coil_maps {
  sonde_quantity quantity;
  sonde_volume volume;
  bool have_place; /* in the scanner; else they lie on the image's own points */
  sonde_fields values;
} coil_maps;

/* Collective. */
static coil_maps open_maps(sonde_job* job, const char* selected, bool k_is_per_metre) {
  const sonde_input* input = job_input(job, 1);
  if (text_is(selected, "Auto"))
    selected = input_has_array(input, "Sensitivities") ? "Sensitivities"
               : input_has_array(input, "Image")       ? "Image"
                                                       : "Auto";
  coil_maps maps = {input_select_required(job, input, "Sensitivities", selected, ANY_COMPONENTS)};
  maps.volume = volume_of(job, input, &maps.quantity, 1);
  grid_require_uniform(job, maps.volume.grid, "Sensitivities");
  maps.have_place = k_is_per_metre && !text_is(note_text(&input->notes, "CoordinateUnit"), "voxel");
  return maps;
}

static void take_size_of_maps(sonde_job* job, const coil_maps* maps, int64_t dimensions[3]) {
  const sonde_box whole = grid_whole(maps->volume.grid);
  for (int axis = 0; axis < 3; ++axis) {
    if (dimensions[axis] != 0 && dimensions[axis] != whole.size[axis])
      fail(job,
           "Sensitivities has %" PRId64 " x %" PRId64 " x %" PRId64
           " points, which is not Dimensions. Set Dimensions to 0, or resample the maps.",
           whole.size[0], whole.size[1], whole.size[2]);
    dimensions[axis] = whole.size[axis];
  }
}

/* Collective. */
static void fetch_maps(sonde_job* job, coil_maps* maps, int coils, bool solves) {
  if (maps->quantity.components != 2 * coils)
    fail(job,
         "The array '%s' of Sensitivities has %d component(s), but the %d coil(s) of Signal need "
         "%d. Choose another SensitivitiesArray.",
         maps->quantity.array, maps->quantity.components, coils, 2 * coils);
  maps->values = volume_fetch(job, &maps->volume, &maps->quantity,
                              solves ? grid_whole(maps->volume.grid) : (sonde_box){0});
}

static void add_maps(sonde_job* job, const coil_maps* maps, const sonde_mri_scan* scan,
                     int64_t slice, sonde_mri_problem* problem) {
  const sonde_box whole = grid_whole(maps->volume.grid);
  if (maps->have_place) {
    problem->sensitivity_grid = mri_grid_of(maps->volume.grid, whole, scan->length_unit);
    problem->sensitivities = maps->values.at;
    return;
  }
  if (!box_equals(whole, grid_whole(&scan->grid)))
    fail(job,
         "Sensitivities does not have one layer for each of the %" PRId64
         " slices. Give it those, or set Slice to the one that it belongs to.",
         scan->slices.count);
  problem->sensitivities = fields_window(job, maps->values, mri_scan_box(scan, slice)).at;
}

/* ---- The stage ---- */

/* Whether it has the columns of a simulated signal, but not the notes. */
static bool has_lost_notes(const sonde_table* table) {
  bool has_labels = true;
  for (int i = 0; i < 4; ++i)
    has_labels &=
        table_has_column(table, (const char*[]){"Time", "Readout", "Slice", "Repetition"}[i]);
  return (has_labels || table_has_column(table, PACKED_NOTES)) &&
         !note_has_number(&table->notes, "SpinBounds") && kspace_is_per_metre(table);
}

/* Collective. */
static sonde_mri_scan open_scan(sonde_job* job, const settings* s, coil_maps* maps) {
  const sonde_table* table = kspace_table_of(job, 0);
  if (s->length_unit == AUTO_LENGTH_UNIT && s->trajectory_unit == TRAJECTORY_AUTO &&
      has_lost_notes(table))
    fail(job,
         "Input is a simulated signal that has lost its phantom's place, scale and unit of length, "
         "its slices' planes and its field of view: the column " PACKED_NOTES
         " is absent, out of order or too short. Save the whole table, or set LengthUnit to go "
         "without them, and give Center and FieldOfView.");
  sonde_mri_request request = s->image;
  request.doubts_unit =
      s->trajectory_unit == TRAJECTORY_AUTO && !note_text(&table->notes, "TrajectoryUnit");
  request.per_metre = s->trajectory_unit == TRAJECTORY_AUTO
                          ? kspace_is_per_metre(table)
                          : s->trajectory_unit == TRAJECTORY_PER_METRE;
  request.length_unit =
      s->length_unit == AUTO_LENGTH_UNIT ? 0.0 : millimetres_in(s->length_unit) / 1e3;
  if (job_has_input(job, 1)) {
    *maps = open_maps(job, s->sensitivities, request.per_metre);
    if (!maps->have_place)
      take_size_of_maps(job, maps, request.dimensions);
  }
  return mri_scan_of(job, table, &request);
}

/* `image` has the fields of the whole output. */
static sonde_mri_result reconstruct(sonde_job* job, const settings* s, const sonde_mri_scan* scan,
                                    int64_t slice, const coil_maps* maps,
                                    const sonde_field* image) {
  sonde_mri_problem problem = {scan->slices.at[slice].samples, mri_scan_model(scan, slice)};
  if (maps->quantity.array)
    add_maps(job, maps, scan, slice, &problem);
  sonde_mri_params params =
      s->solver.method == SONDE_MRI_GRIDDING ? sonde_mri_defaults() : s->solver;
  params.method = s->solver.method;
  params.scale = scan->slices.at[slice].scale;
  const sonde_box box = mri_scan_box(scan, slice);
  sonde_mri_result result = {.image = {field_window(image[0], box), field_window(image[1], box)},
                             .magnitude = field_window(image[2], box),
                             .phase = field_window(image[3], box)};
  job_check(job,
            sonde_mri_reconstruct(job_context(job), kept_plan(job), &params, &problem, &result));
  return result;
}

static void describe(sonde_job* job, const void* untyped) {
  const sonde_mri_scan scan = open_scan(job, untyped, &(coil_maps){0});
  declare_grid(job, 0, &scan.grid);
}

static void run(sonde_job* job, const void* untyped) {
  coil_maps maps = {0};
  job_progress_span(job, 0.0, 0.0);
  const sonde_mri_scan scan = open_scan(job, untyped, &maps);
  const sonde_output image = output_image(job, 0, &scan.grid, CUT_ONE_RANK);
  const int64_t count = box_is_empty(image.box) ? 0 : scan.slices.count;
  if (maps.quantity.array)
    fetch_maps(job, &maps, scan.slices.at->samples.coils, count > 0);
  const sonde_field* fields = output_add_all(job, &image);
  double *iterations = NEW(job, double, count), *residuals = NEW(job, double, count);
  double* reused = NEW(job, double, count);
  for (int64_t slice = 0; slice < count; ++slice) {
    job_progress_part(job, slice, count);
    const sonde_mri_result result = reconstruct(job, untyped, &scan, slice, &maps, fields);
    iterations[slice] = result.iterations;
    residuals[slice] = result.residual;
    reused[slice] = result.reused;
  }
  if (scan.per_metre && note_has_number(&job_table(job, 0)->notes, "LengthScale")) /* a phantom's */
    record_number(job, "LengthScale", 100.0 * scan.length_unit);
  record_numbers(job, "IterationsUsed", iterations, count);
  record_numbers(job, "Residual", residuals, count);
  record_numbers(job, "PlanReused", reused, count);
}

const sonde_stage_kind mri_reconstruction_stage = {
    .name = "MRIReconstruction",
    .summary = "Turn k-space samples into an image.",
    .purpose = "Turn k-space samples on any trajectory into an image, by regularised least squares "
               "or by gridding.",
    .help = "Several coils are combined by their Sensitivities, which Change Input connects, or "
            "else by the root sum of squares. The signal of Sonde Bloch Simulation comes back in "
            "the phantom's coordinates and scale, with a layer for each slice.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_TABLE,
                "A table with Kx, Ky, Kz and Signal, and perhaps Slice and Repetition."},
               {"Sensitivities", SONDE_PORT_DATA_SET,
                "An image of the coils' sensitivities, or none.", .optional = true}},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(sonde_mri_plan*),
    .forget = forget};
