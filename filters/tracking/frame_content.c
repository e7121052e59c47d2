#include "filters/tracking/frame_content.h"

#include "filters/core/team.h"
#include "filters/tracking/fan.h"

enum {
  WINDOW = 96,  /* samples along each axis, about the frame's middle */
  MOST_LAG = 24 /* half a period of RF that is sampled very finely */
};

/* The lowest correlation between the window and itself, shifted along one axis. Half a period of RF
 * gives about -0.7, and the speckle of neighbouring lines about 0 or more. NaN for a blank frame.
 */
static double lowest_correlation(const double* values, const int64_t size[2], int axis) {
  const int64_t stride = axis == 0 ? 1 : size[0];
  double lowest = NAN;
  for (int64_t lag = 1; lag <= sonde_min(MOST_LAG, size[axis] / 3); ++lag) {
    double products = 0.0, squares = 0.0;
    for (int64_t row = 0; row < size[1] - (axis == 1) * lag; ++row)
      for (int64_t i = row * size[0]; i < (row + 1) * size[0] - (axis == 0) * lag; ++i) {
        const double a = values[i], b = values[i + lag * stride];
        products += 2.0 * a * b;
        squares += a * a + b * b;
      }
    lowest = fmin(lowest, products / squares);
  }
  return lowest;
}

/* A digitiser's offset would hide the oscillation. Missing samples become 0. Gives the mean. */
static double remove_mean(sonde_numbers values) {
  double sum = 0.0, count = 0.0;
  for (int64_t i = 0; i < values.count; ++i)
    if (isfinite(values.at[i])) {
      sum += values.at[i];
      ++count;
    }
  for (int64_t i = 0; i < values.count; ++i)
    values.at[i] = isfinite(values.at[i]) ? values.at[i] - sum / count : 0.0;
  return sum / count;
}

echo_frame echo_frame_of(sonde_job* job, const sonde_input* input, const char* selected) {
  echo_frame made = {.echoes = input_select_required(job, input, "Image", selected, ANY_COMPONENTS),
                     .is_fan = !input->all_lattices};
  made.echoes.hides_invalid =
      true; /* the beamformer leaves its sums in pixels that no beam reaches */
  const sonde_input* image = !made.is_fan ? input
                             : made.echoes.place == SONDE_ON_POINTS
                                 ? fan_as_image(job, input, &made.fan)
                                 : NULL;
  if (!image)
    fail(job,
         "%s is a mesh, and not the point data of one even fan in one piece. Give a sector's lines "
         "side by side in a plain image, and set SectorAngle. Other data need Resample To Image "
         "first.",
         input->name);
  made.volume = volume_of(job, image, &made.echoes, 1);
  return made;
}

static sonde_box middle_of(const sonde_grid* grid, sonde_plane plane) {
  sonde_box middle = grid_whole(grid);
  for (int i = 0; i < 2; ++i) {
    const int64_t whole = middle.size[plane.axes[i]], size = sonde_min(whole, WINDOW);
    middle = box_with(middle, plane.axes[i], (whole - size) / 2, size);
  }
  return middle;
}

bool is_stored_in_bytes(sonde_job* job, const sonde_volume* frame, const sonde_quantity* image) {
  const sonde_input* input = frame->input;
  return team_any(job,
                  input->blocks.count > 0 &&
                      quantity_find(job, image, input->blocks.at[0])->fields->type == SONDE_UINT8);
}

static bool is_level(double value) { return value > 0.5 && fabs(value - rint(value)) < 1e-3; }

frame_kind kind_of(sonde_job* job, const sonde_volume* frame, const sonde_quantity* image,
                   sonde_plane plane) {
  if (image->components <= 4 && is_stored_in_bytes(job, frame, image))
    return FRAME_PICTURE;
  const sonde_mark mark = job_mark(job);
  const sonde_box middle = middle_of(frame->grid, plane);
  const sonde_fields parts = volume_fetch(job, frame, image, middle);
  bool has_negatives = false;
  double highest = 0.0;
  int64_t lit = 0, whole = 0, in_255ths = 0;
  for (int k = 0; k < parts.count; ++k) {
    const sonde_numbers values = field_numbers(job, parts.at[k], box_count(middle));
    for (int64_t i = 0; i < values.count && !has_negatives; ++i) {
      const double value = values.at[i];
      has_negatives = value < 0.0;
      highest = value > highest ? value : highest;
      lit += value > 0.0;
      whole += is_level(value);
      in_255ths += is_level(255.0 * value);
    }
  }
  job_rewind(job, mark);
  if (image->components > 4 || (image->components > 2 && has_negatives))
    fail(job,
         "The array '%s' has %d components%s, but ImageArray needs one, two for IQ, or three or "
         "four colours. Choose another array, or make one with the Calculator.",
         image->array, image->components, image->components > 4 ? "" : " and negative values");
  /* Levels that were made grey or divided by 255 stay levels, but for a few coloured pixels. */
  const bool has_levels = !has_negatives && 2 * (highest <= 1.0 ? in_255ths : whole) > lit;
  if (image->components > 2 || (has_levels && (highest <= 255.0 || image->components == 2)))
    return FRAME_PICTURE;
  return image->components == 2 ? FRAME_IQ : FRAME_NUMBERS;
}

frame_content content_of(sonde_job* job, const sonde_volume* frame, const sonde_quantity* image,
                         sonde_plane plane) {
  frame_content found = {kind_of(job, frame, image, plane), -1};
  if (image->components > 1)
    return found;
  const sonde_box middle = middle_of(frame->grid, plane);
  const int64_t size[] = {middle.size[plane.axes[0]], middle.size[plane.axes[1]]};
  const sonde_numbers values =
      field_numbers(job, *volume_fetch(job, frame, image, middle).at, box_count(middle));
  int64_t negatives = 0;
  for (int64_t i = 0; i < values.count; ++i)
    negatives += values.at[i] < 0.0;
  const double mean = remove_mean(values);
  const double lowest[] = {lowest_correlation(values.at, size, 0),
                           lowest_correlation(values.at, size, 1)};
  for (int i = 0; i < 2; ++i)
    if (lowest[i] < -0.4 && lowest[1 - i] > 0.5 * lowest[i])
      found.oscillating_axis = plane.axes[i];
  const bool swings = fmin(lowest[0], lowest[1]) < -0.3 && 4 * negatives > values.count &&
                      4 * negatives < 3 * values.count;
  /* Layers in a picture can seem to oscillate, but its levels seldom lie round the middle one. */
  if (found.kind == FRAME_PICTURE ? found.oscillating_axis >= 0 && fabs(mean - 128.0) < 4.0
                                  : found.oscillating_axis >= 0 || swings)
    found.kind = FRAME_RF;
  return found;
}

sonde_plane beam_axes_of(sonde_job* job, const sonde_volume* frame, sonde_plane plane,
                         frame_content content, int option, bool is_fan) {
  const int first = plane.axes[0], second = plane.axes[1];
  int axial = option - 1;
  if (axial >= 0 && axial != first && axial != second)
    fail(job, "AxialAxis is %c, but the frames have one sample along it. Choose %c or %c.",
         "XYZ"[axial], "XYZ"[first], "XYZ"[second]);
  axial = axial >= 0 ? axial : recorded_axial_axis(&frame->input->notes, frame->grid);
  axial = axial >= 0 || content.kind == FRAME_PICTURE ? axial : content.oscillating_axis;
  if (axial < 0) {
    const sonde_axis *a = &frame->grid->axes[first], *b = &frame->grid->axes[second];
    const double ratio = fabs(b->spacing / a->spacing);
    axial = plane.axes[fabs(ratio - 1.0) > 0.01 && !is_fan ? ratio < 1.0 : b->size > a->size];
  }
  return (sonde_plane){{axial, first + second - axial}};
}
