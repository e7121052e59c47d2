/* DAVE4VM's front end: defaults, checks and the window. */
#include "core/field.h"
#include "core/vectors.h"
#include "solar/dave4vm/job.h"

#include <math.h>

sonde_dave4vm_params sonde_dave4vm_defaults(void) {
  return (sonde_dave4vm_params){.window = 21,
                                .shape = SONDE_DAVE4VM_HANN,
                                .pixel_size = {1.0, 1.0},
                                .interval = 1.0,
                                .axes = {{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 0.0, 1.0}},
                                .maximum_shift = 2.0,
                                .reversal_field = 300.0};
}

static int reach_of(const sonde_dave4vm_params* parameters) {
  return (int)sonde_max(parameters->window / 2, LEAST_REACH);
}

int sonde_dave4vm_halo(const sonde_dave4vm_params* parameters) {
  return reach_of(parameters) + SLOPE_REACH;
}

static bool is_orthonormal(const double axes[3][3]) {
  double departure = 0.0;
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j <= i; ++j)
      departure += fabs(dot(axes[i], axes[j]) - (i == j));
  return departure < 1e-2;
}

sonde_status sonde_dave4vm_check(sonde_context* context, const sonde_dave4vm_params* parameters,
                                 const sonde_dave4vm_frames* frames) {
  if (!parameters || !frames)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The parameters or the frames are NULL. Pass both.");
  SONDE_TRY(sonde_check_range(context, "Window", parameters->window, 5, 2 * LARGEST_RADIUS + 1,
                              "pixels"));
  if ((unsigned)parameters->shape > SONDE_DAVE4VM_FLAT)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "WindowShape is %d. Set it to Hann or Flat.",
                      (int)parameters->shape);
  const double* pixel = parameters->pixel_size;
  SONDE_TRY(sonde_check_range(context, "A pixel's width", pixel[0], 1e-12, 1e12, "km"));
  SONDE_TRY(sonde_check_range(context, "A pixel's height", pixel[1], 1e-3 * pixel[0],
                              1e3 * pixel[0], "km"));
  SONDE_TRY(sonde_check_range(context, "The time between the frames", fabs(parameters->interval),
                              1e-12, 1e12, "s"));
  SONDE_TRY(sonde_check_range(context, "MinimumField", parameters->minimum_field, 0, 1e12, "G"));
  SONDE_TRY(sonde_check_range(context, "ReversalField", parameters->reversal_field, 0, 1e12, "G"));
  SONDE_TRY(
      sonde_check_range(context, "MaximumShift", parameters->maximum_shift, 0, 1e6, "pixels"));
  if (!is_orthonormal(parameters->axes))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The image's axes do not lie at right angles. Correct its direction matrix.");
  const int64_t size[3] = {frames->size[0], frames->size[1], 1};
  SONDE_TRY(sonde_check_size(context, "The magnetogram", size));
  SONDE_TRY(sonde_check_inputs(context, "The first frame", frames->first, 3, size));
  return sonde_check_inputs(context, "The second frame", frames->second, 3, size);
}

static double hann_weight(int offset, int radius) {
  return 0.5 * (1.0 + cos(SONDE_PI * offset / (radius + 1.0))) / (radius + 1.0);
}

static flow_model model_of(const sonde_dave4vm_params* parameters) {
  const double side = sqrt(parameters->pixel_size[0] * parameters->pixel_size[1]);
  flow_model model = {.radius = parameters->window / 2,
                      .reach = reach_of(parameters),
                      .minimum_field = (float)parameters->minimum_field,
                      .maximum_shift = (float)parameters->maximum_shift,
                      .reversal_field = (float)parameters->reversal_field};
  for (int k = 0; k <= model.reach; ++k)
    model.reach_weights[k] = (float)hann_weight(k, model.reach);
  for (int k = 0; k <= model.radius; ++k) {
    const double weight = parameters->shape == SONDE_DAVE4VM_FLAT ? 1.0 / (2 * model.radius + 1)
                                                                  : hann_weight(k, model.radius);
    for (int power = 0; power < 3; ++power)
      model.weights[power][k] = (float)(weight * pow(k, power));
  }
  for (int axis = 0; axis < 3; ++axis) {
    const double length = axis < 2 ? parameters->pixel_size[axis] : side;
    model.speeds[axis] = (float)(length / parameters->interval);
    if (axis < 2)
      model.per_pixel[axis] = (float)(side / length);
    for (int k = 0; k < 3; ++k)
      model.axes[axis][k] = (float)parameters->axes[axis][k];
  }
  return model;
}

sonde_status sonde_dave4vm(sonde_context* context, const sonde_dave4vm_params* parameters,
                           const sonde_dave4vm_frames* frames, const sonde_field potential[2],
                           const sonde_dave4vm_result* result) {
  SONDE_BEGIN(context);
  SONDE_TRY(sonde_dave4vm_check(context, parameters, frames));
  if (!result || (result->helicity_flux.data && !potential))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The result is NULL, or the helicity flux lacks the vector potential. Pass "
                      "that of sonde_dave4vm_potential().");
  dave4vm_job job = {.model = model_of(parameters),
                     .maps = {[MAP_POYNTING] = result->poynting_flux,
                              [MAP_HELICITY] = result->helicity_flux,
                              [MAP_VALID] = result->valid,
                              [MAP_FLAW] = result->flaw}};
  for (int k = 0; k < 3; ++k) {
    job.frames[k] = frames->first[k];
    job.frames[3 + k] = frames->second[k];
    job.maps[MAP_VELOCITY + k] = result->velocity[k];
    job.maps[MAP_PERPENDICULAR + k] = result->perpendicular[k];
  }
  const bool is_whole = result->size[0] == 0 && result->size[1] == 0;
  for (int axis = 0; axis < 2; ++axis) {
    job.potential[axis] = potential ? potential[axis] : sonde_field_constant(0.0);
    job.frame_size[axis] = frames->size[axis];
    job.first_pixel[axis] = is_whole ? 0 : result->first_pixel[axis];
    job.size[axis] = is_whole ? frames->size[axis] : result->size[axis];
    if (job.first_pixel[axis] < 0 || job.size[axis] < 1 ||
        job.size[axis] > frames->size[axis] - job.first_pixel[axis])
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The result's pixels do not lie within the frames. Correct its first_pixel "
                        "and size.");
  }
  const int64_t size[3] = {job.size[0], job.size[1], 1};
  SONDE_TRY(sonde_check_inputs(context, "The vector potential", job.potential, 2, size));
  SONDE_TRY(sonde_check_outputs(context, "A map of the result", job.maps, FLOW_MAPS, size));
  const double seconds_per_pixel = 3e-9 * parameters->window;
  SONDE_TRY_DRIVER(context, seconds_per_pixel * (double)sonde_sample_count(size), dave4vm_driver,
                   sonde_dave4vm_f32, &job);
  return SONDE_OK;
}
