/* The envelope in decibels. */
#include "core/field.h"
#include "core/parallel.h"
#include <sonde/beamformer.h>

#include <math.h>

enum {
  PIXELS_IN_TASK = 2048
};

typedef struct compression {
  const sonde_field *envelope, *decibels;
  int64_t pixels;
  float scale, lowest;
} compression;

static void compress(const void* untyped, int64_t task, void* scratch) {
  const compression job = *(const compression*)untyped;
  const float decibels_per_octave = (float)(20.0 * log10(2.0));
  const int64_t first = task * PIXELS_IN_TASK,
                count = sonde_min(PIXELS_IN_TASK, job.pixels - first);
  float* run = scratch;
  sonde_field_read(job.envelope, first, count, SONDE_FLOAT32, run);
  for (int64_t i = 0; i < count; ++i) {
    const float ratio = run[i] * job.scale;
    const float level = ratio > 0.0F ? decibels_per_octave * log2f(ratio) : job.lowest;
    run[i] = level > job.lowest ? level : job.lowest;
  }
  sonde_field_write(job.decibels, first, count, SONDE_FLOAT32, run);
}

sonde_status sonde_b_mode(sonde_context* context, const sonde_field* envelope, double reference,
                          double dynamic_range, const sonde_field* decibels) {
  SONDE_BEGIN(context);
  if (!envelope || !decibels)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(sonde_check_range(context, "DynamicRange", dynamic_range, 1.0, 400.0, "dB"));
  SONDE_TRY(sonde_check_range(context, "ReferenceLevel", reference, 0.0, 1e38, ""));
  SONDE_TRY(sonde_check_size(context, "The image", decibels->size));
  SONDE_TRY(sonde_check_inputs(context, "Envelope", envelope, 1, decibels->size));
  SONDE_TRY(sonde_check_outputs(context, "BMode", decibels, 1, decibels->size));
  const compression job = {envelope, decibels, sonde_sample_count(decibels->size),
                           reference > 1e-37 ? (float)(1.0 / reference) : 0.0F,
                           (float)-dynamic_range};
  return sonde_parallel_for(context, sonde_divide_up(job.pixels, PIXELS_IN_TASK),
                            sizeof(float[PIXELS_IN_TASK]), compress, &job);
}
