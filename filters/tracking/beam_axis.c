#include "filters/tracking/beam_axis.h"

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

/* A digitiser's offset would hide the oscillation. Missing samples become 0. */
static void remove_mean(sonde_numbers values) {
  double sum = 0.0, count = 0.0;
  for (int64_t i = 0; i < values.count; ++i)
    if (isfinite(values.at[i])) {
      sum += values.at[i];
      ++count;
    }
  for (int64_t i = 0; i < values.count; ++i)
    values.at[i] = isfinite(values.at[i]) ? values.at[i] - sum / count : 0.0;
}

int beam_axis_of(sonde_job* job, const sonde_volume* frame, const sonde_quantity* echoes,
                 sonde_plane plane) {
  sonde_box middle = grid_whole(frame->grid);
  int64_t size[2];
  for (int i = 0; i < 2; ++i) {
    const int64_t whole = middle.size[plane.axes[i]];
    size[i] = sonde_min(whole, WINDOW);
    middle = box_with(middle, plane.axes[i], (whole - size[i]) / 2, size[i]);
  }
  const sonde_numbers values =
      field_numbers(job, *volume_fetch(job, frame, echoes, middle).at, box_count(middle));
  remove_mean(values);
  const double lowest[] = {lowest_correlation(values.at, size, 0),
                           lowest_correlation(values.at, size, 1)};
  for (int i = 0; i < 2; ++i)
    if (lowest[i] < -0.4 && lowest[1 - i] > 0.5 * lowest[i])
      return plane.axes[i];

  const sonde_axis *a = &frame->grid->axes[plane.axes[0]], *b = &frame->grid->axes[plane.axes[1]];
  const double ratio = fabs(b->spacing / a->spacing);
  return plane.axes[fabs(ratio - 1.0) > 0.01 ? ratio < 1.0 : b->size > a->size];
}
