/* Three arrays of an image as the red, green and blue of one picture. */
#include "filters/core/stage.h"

#include <sonde/imagery.h>

static const char* const colors[3] = {"Red", "Green", "Blue"};

typedef struct {
  const char* arrays[3];
  double ranges[3][2];
  sonde_stretch_params stretch;
} settings;

#define SETTINGS settings
#define COLOR_ROWS(c, name, color, channel)                                                        \
  ARRAY(name "Array", arrays[c], .initial = (channel),                                             \
        .help = "The array that becomes " color ". None leaves it dark."),                         \
      NUMBER(name "Range", ranges[c], .least = -INFINITY, .most = INFINITY,                        \
             .unit = "as the array",                                                               \
             .help = "The values of black and of full brightness. With both at 0 the darkest 1% "  \
                     "and the brightest 0.1% of each image saturate; fix them for a movie.")
static const sonde_option options[] = {
    GROUP("Channels"),
    COLOR_ROWS(0, "Red", "red", "AIA211"),
    COLOR_ROWS(1, "Green", "green", "AIA193"),
    COLOR_ROWS(2, "Blue", "blue", "AIA171"),
    GROUP("Brightness"),
    CHOICE("Scaling", stretch.scaling, .choices = "Log Power Linear",
           .help = "How a value within its range becomes a brightness."),
    NUMBER("Exponent", stretch.exponent, .most = INFINITY, .unit = "1", .flags = ABOVE_LEAST,
           .shown_if = "Scaling=Power", .help = "The power. Below 1 it brightens faint parts."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"RGB", "1", "The colour, each part from 0 to 255.", 3, SONDE_UINT8, "Red Green Blue"},
    {"Valid", "1", "0 where a channel is not finite.", .type = SONDE_UINT8},
    {0}};

static void defaults(void* untyped) { ((settings*)untyped)->stretch = sonde_stretch_defaults(); }

static sonde_volume open_channels(sonde_job* job, const settings* s, sonde_quantity channels[3]) {
  const sonde_input* input = job_input(job, 0);
  for (int c = 0; c < 3; ++c)
    channels[c] = input_select_optional(job, input, colors[c], s->arrays[c], 1);
  return volume_of(job, input, channels, 3);
}

/* Collective. Sets the range from the histogram of all ranks' values. */
static void fit_range(sonde_job* job, const sonde_output* picture, sonde_field values,
                      sonde_stretch_params* stretch) {
  double* histogram = NEW(job, double, SONDE_LEVEL_BINS);
  if (!box_is_empty(picture->owned)) {
    const sonde_field owned = field_window(values, box_within(picture->owned, picture->box));
    job_check(job, sonde_count_levels(job_context(job), &owned, histogram));
  }
  team_reduce(job, histogram, SONDE_LEVEL_BINS, SONDE_SUM);
  sonde_fit_stretch(histogram, stretch);
}

static void describe(sonde_job* job, const void* s) {
  declare_grid(job, 0, open_channels(job, s, (sonde_quantity[3]){0}).grid);
  declare_scalars(job, 0, SONDE_UINT8, 3);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_quantity channels[3];
  const sonde_volume volume = open_channels(job, s, channels);
  const sonde_output picture = output_image(job, 0, volume.grid, CUT_ANY_AXIS);
  const sonde_field *rgb = output_add_all(job, &picture), *valid = &rgb[3];
  if (!box_is_empty(picture.box)) {
    memset(rgb->data, 0, 3 * (size_t)box_count(picture.box));
    memset(valid->data, 1, (size_t)box_count(picture.box));
  }
  output_set_role(&picture, SONDE_VECTORS, NULL);
  output_set_role(&picture, SONDE_SCALARS, "RGB");

  sonde_stretch_params stretch = s->stretch;
  if (stretch.scaling != SONDE_SCALING_POWER) /* Exponent is then hidden, and may hold anything */
    stretch.exponent = 1.0;
  for (int c = 0; c < 3; ++c) {
    if (!channels[c].array)
      continue;
    const sonde_mark mark = job_mark(job);
    const sonde_field values = *volume_fetch(job, &volume, &channels[c], picture.box).at;
    stretch.low = s->ranges[c][0];
    stretch.high = s->ranges[c][1];
    job_progress_part(job, INT64_C(2) * c, 6);
    if (stretch.low == 0.0 && stretch.high == 0.0)
      fit_range(job, &picture, values, &stretch);
    job_progress_part(job, INT64_C(2) * c + 1, 6);
    if (!box_is_empty(picture.box))
      job_check(job, sonde_stretch(job_context(job), &stretch, &values, &rgb[c], valid));
    record_numbers(job, text_of(job, "%sRange", colors[c]), (double[]){stretch.low, stretch.high},
                   2);
    job_rewind(job, mark);
  }
}

const sonde_stage_kind channel_blend_stage = {
    .name = "ChannelBlend",
    .summary = "Blend three channels into a colour picture.",
    .purpose = "Three arrays of an image, such as three AIA channels, as the red, green and blue "
               "of one picture.",
    .help = "To see the picture's own colours, switch Map Scalars off among the display's advanced "
            "properties. The ranges that were used become field data.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "An image with the channels as arrays."}},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Surface"}},
    .describe = describe,
    .run = run};
