/* The magnetisation wanted of a slice-selective pulse, on a line along z: docs/pulse-design.md. */
#include "filters/core/stage.h"
#include "filters/mri/slice_options.h"

#include <sonde/design.h>

typedef struct {
  sonde_slice_target_params target;
  int use;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Slices"),
    CHOICE("Use", use, .initial = "Excitation", .choices = "Excitation=1 Refocusing Inversion",
           .help = "An excitation tips the slices towards +y. An inversion turns them to -z, and "
                   "refocusing does so about the x axis."),
    NUMBER("FlipAngle", target.flip_angle, .least = -360, .most = 360, .unit = "degrees",
           .shown_if = "Use=Excitation", .help = "Of an excitation. The other uses turn by 180."),
    SLICE_OPTIONS(target.slices, target.thickness, target.separation, target.position,
                  target.caipirinha),
    NUMBER("EdgeSigma", target.edge_sigma, .most = 1e9, .unit = "mm",
           .help = "The standard deviation of the Gaussian that smooths the slices' edges. It is "
                   "at most their thickness."),
    NUMBER("TransitionWidth", target.transition_width, .most = 1e9, .unit = "mm",
           .help = "The band at each edge in which the magnetisation does not matter, and Weight "
                   "is 0. A wider one gives less ripple. It is at most the slices' thickness."),
    GROUP("Line"),
    NUMBER("Length", target.length, .least = 1e-6, .most = 1e9, .unit = "mm",
           .usual = {1, INFINITY},
           .help = "Of the line. The design does not care what the pulse does beyond it."),
    NUMBER("Points", target.points, .least = 2, .most = 1e6, .unit = "1", .flags = SETS_SIZE,
           .help = "On the line, with both ends."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"Target", "1", "The magnetisation wanted, over its equilibrium.", 3, SONDE_FLOAT64},
    {"Weight", "1", "With a Transition Width: 0 in those bands, and else 1.", 1, SONDE_FLOAT64},
    {0}};

static void defaults(void* untyped) {
  ((settings*)untyped)->target = sonde_slice_target_defaults();
}

static sonde_grid line_grid(const sonde_slice_target_params* target) {
  sonde_grid grid = grid_of_size(1, 1, target->points);
  grid.axes[2].spacing = target->length / (double)(target->points - 1);
  grid.origin.at[2] = -0.5 * target->length;
  return grid;
}

static void describe(sonde_job* job, const void* untyped) {
  declare_grid(job, 0, (sonde_grid[]){line_grid(&((const settings*)untyped)->target)});
  declare_scalars(job, 0, SONDE_FLOAT64, 1);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_slice_target_params params = s->target;
  params.flip_angle = s->use == SONDE_RF_EXCITATION ? params.flip_angle : 180.0;
  /* The kernel fills the whole line, as a list, and each rank keeps its piece of that. */
  const sonde_fields line =
      fields_allocate(job, (int64_t[]){params.points, 1, 1}, 4, SONDE_FLOAT64);
  const sonde_target target = {{line.at[0], line.at[1], line.at[2]}, line.at[3]};
  job_check(job, sonde_slice_target(job_context(job), &params, &target));

  const sonde_grid grid = line_grid(&params);
  const sonde_output image = output_image(job, 0, &grid, CUT_ANY_AXIS);
  const sonde_box piece = {{image.box.first[2]}, {image.box.size[2], 1, 1}};
  const sonde_fields wanted = output_add(job, &image, "Target");
  for (int axis = 0; axis < 3; ++axis)
    field_copy(field_window(target.magnetization[axis], piece), wanted.at[axis]);
  if (params.transition_width > 0.0)
    field_copy(field_window(target.weight, piece), *output_add(job, &image, "Weight").at);
  record_number(job, "PulseUse", s->use);
}

const sonde_stage_kind slice_target_stage = {
    .name = "SliceTarget",
    .summary = "Make the target of a pulse design.",
    .purpose = "Make the magnetisation wanted of a slice-selective pulse, for Sonde Pulse Design.",
    .help = "The output is a line of points along z, in mm.",
    SETTINGS_FROM(options, defaults),
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .chart = "Target"}},
    .describe = describe,
    .run = run};
