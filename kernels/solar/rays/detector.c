/* A Gaussian point spread function and square pixels, as one separable sum over a fine image. */
#include "core/field.h"
#include "core/parallel.h"

#include <sonde/euv.h>

#include <math.h>

typedef struct detector_job {
  const sonde_detector* detector;
  const sonde_field *fine, *weights, *recorded;
  double* kernels[2];
  int64_t taps[2];
} detector_job;

/* The weights along one axis: the share of each fine sample's light that falls on the pixel. They
 * add up to 1. */
static void fill_kernel(int64_t oversampling, int64_t taps, double blur, double* kernel) {
  double total = 0.0;
  for (int64_t i = 0; i < taps; ++i) {
    const double offset = fabs((double)i - 0.5 * (double)(taps - 1)) / (double)oversampling;
    const double scale = sqrt(0.5) / fmax(blur, 1e-9);
    kernel[i] = erfc((offset - 0.5) * scale) - erfc((offset + 0.5) * scale);
    total += kernel[i];
  }
  for (int64_t i = 0; i < taps; ++i)
    kernel[i] /= total;
}

static void record_row(const void* data, int64_t row, void* scratch) {
  const detector_job* job = data;
  const int64_t width = job->fine->size[0], *oversampling = job->detector->oversampling;
  double *values = scratch, *weights = values + width;
  double *sums = weights + width, *totals = sums + width;
  for (int64_t i = 0; i < width; ++i)
    sums[i] = totals[i] = 0.0;
  for (int64_t tap = 0; tap < job->taps[1]; ++tap) {
    const int64_t first = (row * oversampling[1] + tap) * width;
    const double share = job->kernels[1][tap];
    sonde_field_read(job->fine, first, width, SONDE_FLOAT64, values);
    sonde_field_read(job->weights, first, width, SONDE_FLOAT64, weights);
    for (int64_t i = 0; i < width && share > 0.0; ++i) {
      /* Where the light is too faint to have a mean, the mean is NaN and counts for nothing. */
      const bool absent = isnan(values[i]) && job->weights->data && isfinite(weights[i]);
      sums[i] += absent ? 0.0 : share * weights[i] * values[i];
      totals[i] += absent ? 0.0 : share * weights[i];
    }
  }
  const int64_t columns = job->recorded->size[0];
  for (int64_t column = 0; column < columns; ++column) {
    double sum = 0.0, total = 0.0;
    for (int64_t tap = 0; tap < job->taps[0]; ++tap)
      if (job->kernels[0][tap] > 0.0) {
        sum += job->kernels[0][tap] * sums[column * oversampling[0] + tap];
        total += job->kernels[0][tap] * totals[column * oversampling[0] + tap];
      }
    values[column] = total > 0.0 ? sum / total : NAN;
  }
  sonde_field_write(job->recorded, row * columns, columns, SONDE_FLOAT64, values);
}

static sonde_status check_job(sonde_context* context, const detector_job* job) {
  const sonde_detector* detector = job->detector;
  const int64_t most = 1 << 16, *pixels = job->recorded->size;
  int64_t fine_size[3] = {0, 0, 1};
  SONDE_TRY(sonde_check_size(context, "The recorded image", pixels));
  for (int i = 0; i < 2; ++i) {
    if (detector->oversampling[i] < 1 || detector->oversampling[i] > most ||
        detector->margin[i] < 0 || detector->margin[i] > most || pixels[i] > INT32_MAX ||
        !(detector->blur[i] >= 0.0 && detector->blur[i] <= (double)most))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The detector is out of range. Give an oversampling from 1, and a margin "
                        "and a blur from 0, each up to 65536.");
    fine_size[i] = (pixels[i] + 2 * detector->margin[i]) * detector->oversampling[i];
  }
  SONDE_TRY(sonde_check_inputs(context, "The fine image", job->fine, 1, fine_size));
  SONDE_TRY(sonde_check_inputs(context, "The weights", job->weights, 1, fine_size));
  return sonde_check_outputs(context, "The recorded image", job->recorded, 1,
                             (const int64_t[3]){pixels[0], pixels[1], 1});
}

sonde_status sonde_detector_record(sonde_context* context, const sonde_detector* detector,
                                   const sonde_field* fine, const sonde_field* weights,
                                   const sonde_field* recorded) {
  SONDE_BEGIN(context);
  if (!detector || !fine || !fine->data || !recorded)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The detector or an image is NULL. Pass all three.");
  const sonde_field even = sonde_field_constant(1.0);
  detector_job job = {detector, fine, weights ? weights : &even, recorded, {NULL}, {0}};
  SONDE_TRY(check_job(context, &job));
  for (int i = 0; i < 2; ++i) {
    job.taps[i] = (1 + 2 * detector->margin[i]) * detector->oversampling[i];
    job.kernels[i] = sonde_allocate(context, job.taps[i], sizeof(double));
    if (job.kernels[i])
      fill_kernel(detector->oversampling[i], job.taps[i], detector->blur[i], job.kernels[i]);
  }
  const sonde_status status =
      job.kernels[0] && job.kernels[1]
          ? sonde_parallel_for(context, recorded->size[1],
                               4 * (size_t)fine->size[0] * sizeof(double), record_row, &job)
          : SONDE_ERROR_MEMORY;
  sonde_free(job.kernels[0]);
  sonde_free(job.kernels[1]);
  return status;
}
