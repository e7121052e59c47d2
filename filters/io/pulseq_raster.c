#include "filters/io/pulseq_raster.h"

#include "mri/bloch/waveform.h"

#include <math.h>
#include <stdbool.h>

int64_t raster_row_at(const raster_column* column, double time) {
  int64_t low = 0;
  for (int64_t high = column->rows; high - low > 1;) {
    const int64_t middle = (low + high) / 2;
    *(column->times[middle] <= time ? &low : &high) = middle;
  }
  return low;
}

double raster_mean(const raster_column* column, double from, double to) {
  double mean = 0;
  for (int64_t row = raster_row_at(column, from);
       column->values && row < column->rows && column->times[row] < to; ++row) {
    const double overlap = fmin(to, column->times[row + 1]) - fmax(from, column->times[row]);
    mean += column->values[row] * (fmax(overlap, 0) / (to - from));
  }
  return mean;
}

double complex raster_rf(const sonde_waveform* rows, const double* times, raster_carrier frame,
                         double from, double to, int64_t* row) {
  double complex mean = 0;
  for (;; ++*row) {
    const double begin = fmax(from, times[*row]), end = fmin(to, times[*row + 1]);
    /* In this form, a row that turns with the frame has the same phase all along. */
    const double turns = 1e-6 * (frame.hertz * (times[*row] - frame.start) +
                                 (frame.hertz - waveform_value(rows->rf_frequency, *row)) *
                                     (0.5 * (begin + end) - times[*row]));
    const double angle = 2 * SONDE_PI * (turns - round(turns));
    if (end > begin)
      mean += waveform_rf(rows, *row) * (angle == 0 ? 1 : cos(angle) + I * sin(angle)) *
              ((end - begin) / (to - from));
    if (*row + 1 == rows->rows || times[*row + 1] >= to)
      return mean;
  }
}

static double own_mean(const raster_column* column, int64_t cell) {
  return raster_mean(column, (double)cell * PULSEQ_GRADIENT_RASTER,
                     (double)(cell + 1) * PULSEQ_GRADIENT_RASTER);
}

/* In the cell this far from the outer end of a ramp that leads to 1. */
static double ramp_mean(int64_t distance, int64_t rise) {
  const double x = ((double)distance + 0.5) / (double)rise;
  return x < 1 ? -0.5 * x : x < 2 ? 0.5 * x - 1 : x - 2;
}

static double cell_mean(const raster_column* column, const raster_frame* frame, int64_t cell) {
  const int64_t own = cell - 3 * frame->rise, to_end = frame->cells + 3 * frame->fall - 1 - own;
  return cell < 0 || to_end < 0 ? 0
         : own < 0              ? ramp_mean(cell, frame->rise) * own_mean(column, 0)
         : own < frame->cells   ? own_mean(column, own)
                              : ramp_mean(to_end, frame->fall) * own_mean(column, frame->cells - 1);
}

/* The gradient between the second and the third of four cells. Lines through their means tell a
 * corner from a slope. At a jump it takes the later cell, which spreads the jump without ringing.
 */
static double edge_value(const double m[4], double tiny) {
  const double jump = fabs(m[2] - m[1]);
  if (fabs(m[1] - m[0]) <= tiny && 2 * jump <= fabs(m[3] - m[1]) + tiny)
    return m[1];
  if (fabs(m[3] - m[2]) <= tiny && 2 * jump <= fabs(m[2] - m[0]) + tiny)
    return m[2];
  const double left = 1.5 * m[1] - 0.5 * m[0], right = 1.5 * m[2] - 0.5 * m[3];
  const double middle = 0.5 * (m[1] + m[2]), corner_misfit = fabs(left - right);
  const double slope_misfit = fmin(fabs(left - middle), fabs(right - middle));
  return fmin(corner_misfit, slope_misfit) > 0.3 * jump + tiny ? m[2]
         : corner_misfit < slope_misfit                        ? 0.5 * (left + right)
                                                               : middle;
}

/* How many cells from this one on surely have its mean. */
static int64_t cells_alike(const raster_column* column, const raster_frame* frame, int64_t cell) {
  const double time = (double)(cell - 3 * frame->rise) * PULSEQ_GRADIENT_RASTER;
  return time < 0 ? 0
                  : (int64_t)((column->times[raster_row_at(column, time) + 1] - time) /
                              PULSEQ_GRADIENT_RASTER);
}

int64_t raster_gradient(const raster_column* column, const raster_frame* frame,
                        raster_knot* knots) {
  const int64_t last = frame->cells + 3 * (frame->rise + frame->fall);
  double tiny = 0;
  for (int64_t row = 0; column->values && row < column->rows; ++row)
    tiny = fmax(tiny, 1e-9 * fabs(column->values[row]));
  double m[4] = {0, 0, 0, cell_mean(column, frame, 0)}, estimate = 0, before = 0, slope = 0;
  int64_t count = 0;
  for (int64_t edge = 0; edge <= last; ++edge) {
    for (int i = 0; i < 4; ++i)
      m[i] = i < 3 ? m[i + 1] : cell_mean(column, frame, edge + 1);
    /* What one estimate adds to the area, the next knot takes away again. */
    const double previous = estimate;
    estimate = edge_value(m, tiny);
    double value = m[1] + 0.5 * (estimate - previous);
    value = fabs(value) <= tiny ? 0 : value;
    const bool straight = edge > 1 && fabs(value - before - slope) <= tiny;
    slope = straight ? slope : value - before;
    count += !straight;
    if (knots)
      knots[count - 1] = (raster_knot){edge, value};
    before = value;
    if (straight && fabs(slope) <= tiny && m[0] == m[3] && m[1] == m[3] && m[2] == m[3]) {
      const int64_t skipped = cells_alike(column, frame, edge) - 4;
      edge += skipped > 0 ? skipped : 0;
    }
  }
  return count;
}
