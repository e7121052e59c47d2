/* Maps from one or two images to another, pixel by pixel. */
#include "core/field.h"
#include "solar/imagery/imagery_job.h"

#include <math.h>

static sonde_status map_pixels(sonde_context* context, imagery_job job, const sonde_field* valid) {
  job.valid = valid ? *valid : sonde_field_constant(1.0);
  const int64_t* size = job.result.size;
  SONDE_TRY(sonde_check_size(context, "The result", size));
  SONDE_TRY(sonde_check_inputs(context, "The image", &job.image, 1, size));
  SONDE_TRY(sonde_check_inputs(context, "The earlier image", &job.earlier, 1, size));
  SONDE_TRY(sonde_check_outputs(context, "The result", &job.result, 1, size));
  SONDE_TRY(sonde_check_outputs(context, "Valid", &job.valid, 1, size));
  job.pixels = sonde_sample_count(size);
  /* Sending a pixel to the GPU costs the CPU as much as mapping it, so Auto never does. */
  bool on_gpu;
  SONDE_TRY(sonde_choose_backend(context, 0.0, &on_gpu));
  return SONDE_DRIVER(context, on_gpu, imagery_driver, sonde_map_pixels_f64)(context, &job);
}

sonde_status sonde_compare_frames(sonde_context* context, sonde_comparison comparison,
                                  const sonde_field* earlier, const sonde_field* later,
                                  const sonde_field* result, const sonde_field* valid) {
  SONDE_BEGIN(context);
  if (!earlier || !later || !result || (unsigned)comparison > SONDE_COMPARE_RATIO)
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "A frame or the result is NULL, or the comparison is unknown. Pass them all.");
  const imagery_job job = {.map = {.compares = true, .comparison = comparison},
                           .image = *later,
                           .earlier = *earlier,
                           .result = *result};
  return map_pixels(context, job, valid);
}

sonde_stretch_params sonde_stretch_defaults(void) {
  return (sonde_stretch_params){.scaling = SONDE_SCALING_POWER, .exponent = 0.5, .high = 1.0};
}

sonde_status sonde_stretch(sonde_context* context, const sonde_stretch_params* parameters,
                           const sonde_field* values, const sonde_field* brightness,
                           const sonde_field* valid) {
  SONDE_BEGIN(context);
  if (!parameters || !values || !brightness)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The parameters, the values or the result are NULL. Pass all three.");
  if ((unsigned)parameters->scaling > SONDE_SCALING_LINEAR)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Scaling is %d. Choose Log, Power or Linear.",
                      (int)parameters->scaling);
  if (!(parameters->exponent > 0.0 && isfinite(parameters->exponent)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Exponent is %g. Give a positive number, such as 0.5.", parameters->exponent);
  if (!(parameters->low < parameters->high && isfinite(parameters->high - parameters->low)) ||
      (parameters->scaling == SONDE_SCALING_LOG && parameters->low <= 0.0))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "A channel's Range is %g to %g. Give ascending values, and positive ones if "
                      "Scaling is Log.",
                      parameters->low, parameters->high);
  const double span = parameters->scaling == SONDE_SCALING_LOG
                          ? log(parameters->high / parameters->low)
                          : parameters->high - parameters->low;
  const imagery_job job = {
      .map = {.stretch = *parameters, .span = span}, .image = *values, .result = *brightness};
  return map_pixels(context, job, valid);
}
