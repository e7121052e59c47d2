/* The planes of a stack as time steps: docs/scan-lines.md. */
#include "filters/core/stage.h"
#include "filters/tracking/frame_content.h"

typedef struct {
  int axis;
  double rate;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    CHOICE("TimeAxis", axis, .choices = "X Y Z", .initial = "Z",
           .help = "The axis that counts the frames."),
    NUMBER("FrameRate", rate, .most = 1e9, .unit = "Hz",
           .help = "Gives the steps their times in seconds. With 0 the time counts the frames."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"Image", "as the input", "One plane of each of the input's arrays, under its own name."}, {0}};

typedef struct stack {
  sonde_quantity scalars;
  sonde_volume volume;
  sonde_grid frame;
  sonde_numbers times;
} stack;

static stack stack_of(sonde_job* job, const settings* s) {
  const sonde_input* input = job_input(job, 0);
  stack made = {input_select_required(job, input, "Image", "Auto", ANY_COMPONENTS)};
  made.volume = volume_of(job, input, &made.scalars, 1);
  grid_require_uniform(job, made.volume.grid, input->name);
  made.frame = *made.volume.grid;
  made.times = numbers_new(job, made.frame.axes[s->axis].size);
  for (int64_t step = 0; step < made.times.count; ++step)
    made.times.at[step] = (double)step / (s->rate > 0.0 ? s->rate : 1.0);
  made.frame.axes[s->axis].size = 1;
  return made;
}

/* Collective. Colours stay bytes, which a viewer shows as they are. */
static sonde_type type_of(sonde_job* job, const stack* all, const sonde_quantity* array) {
  if (is_stored_in_bytes(job, &all->volume, array) && !all->volume.input->has_marks)
    return SONDE_UINT8;
  return array->needs_double ? SONDE_FLOAT64 : SONDE_FLOAT32;
}

static void describe(sonde_job* job, const void* s) {
  const stack all = stack_of(job, s);
  declare_grid(job, 0, &all.frame);
  declare_scalars(job, 0, type_of(job, &all, &all.scalars), all.scalars.components);
  if (all.times.count > 1)
    declare_times(job, all.times);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const stack all = stack_of(job, s);
  const int64_t step = step_at(all.times, job_time(job));
  const sonde_output image = output_image(job, 0, &all.frame, CUT_ANY_AXIS);
  const bool has_piece = !box_is_empty(image.box);
  const sonde_quantities stored = all.volume.input->arrays;
  for (const sonde_quantity* array = stored.at; array < stored.at + stored.count; ++array) {
    if (array->place != all.scalars.place || text_starts_with(array->array, "vtk"))
      continue;
    const sonde_fields to =
        output_add_as(job, &image,
                      (sonde_array_spec){array->array, .components = array->components,
                                         .type = type_of(job, &all, array)});
    const sonde_fields from = volume_fetch(
        job, &all.volume, array, has_piece ? box_with(image.box, s->axis, step, 1) : image.box);
    for (int k = 0; k < to.count && has_piece; ++k)
      field_copy(from.at[k], to.at[k]);
  }
  output_set_role(&image, SONDE_SCALARS, all.scalars.array);
  output_set_role(&image, SONDE_VECTORS, NULL);
  if (all.times.count > 1)
    set_output_time(job, all.times.at[step]);
  record_number(job, "TimeScale", s->rate > 0.0 ? 1.0 : 0.0);
}

const sonde_stage_kind frame_series_stage = {
    .name = "FrameSeries",
    .summary = "Make a stack's planes time steps.",
    .purpose = "Make a time series of a volume whose planes are frames, as TIFF stacks and "
               "MetaImage sequences open.",
    .help = "",
    .has_times = true,
    SETTINGS_FROM(options, NULL),
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "A stack of frames."}},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays}},
    .describe = describe,
    .run = run};
