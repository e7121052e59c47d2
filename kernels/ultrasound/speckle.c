/* Fills an image with seeded scatterers. */
#include "ultrasound/speckle.h"

#include "core/field.h"
#include "core/parallel.h"
#include "core/random.h"
#include "core/vectors.h"

enum {
  SCATTERERS_IN_TASK = 4096
};

typedef struct filling {
  const sonde_speckle_params* params;
  const sonde_tissue* tissue;
  int64_t total, first, count;
  double* scatterers;
} filling;

sonde_speckle_params sonde_speckle_defaults(void) {
  return (sonde_speckle_params){
      .wavelength = 1.54 / 7.6, .density = 10.0, .displacement_scale = 1.0};
}

sonde_status sonde_speckle_count(sonde_context* context, const sonde_speckle_params* params,
                                 const sonde_tissue* tissue, int64_t* count) {
  SONDE_BEGIN(context);
  if (!params || !tissue || !count)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(sonde_check_size(context, "The tissue", tissue->size));
  SONDE_TRY(sonde_check_range(context, "The wavelength", params->wavelength, 1e-30, 1e30, ""));
  SONDE_TRY(sonde_check_range(context, "ScattererDensity", params->density, 1e-6, 1e6, ""));
  SONDE_TRY(
      sonde_check_range(context, "DisplacementScale", params->displacement_scale, -1e9, 1e9, ""));
  double volume = 1.0;
  int dimension = 0;
  for (int axis = 0; axis < 3; ++axis)
    if (tissue->size[axis] > 1) {
      volume *=
          (double)(tissue->size[axis] - 1) * sqrt(dot(tissue->step[axis], tissue->step[axis]));
      ++dimension;
    }
  const double cells = volume * sonde_speckle_density(params, dimension) / params->density;
  /* The offset keeps rounding from deciding where the product is a whole number. */
  const double scatterers = floor(cells * params->density + 0.4321);
  if (!(scatterers <= 2e9))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The image would need %.3g scatterers. Check LengthUnit, crop the image, or "
                      "lower ScattererDensity.",
                      scatterers);
  if (scatterers < 1.0)
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "The image is too small to hold a scatterer: it has %.3g resolution cells. If "
        "its coordinates are in metres, set LengthUnit to m.",
        cells);
  *count = (int64_t)scatterers;
  return SONDE_OK;
}

static double interpolate(const sonde_field* field, const int64_t size[3], const double place[3]) {
  if (!field->data)
    return field->constant;
  int64_t corner[3], cell[3];
  double fraction[3];
  for (int axis = 0; axis < 3; ++axis) {
    cell[axis] = sonde_min(size[axis], 2);
    corner[axis] = sonde_min((int64_t)place[axis], size[axis] - cell[axis]);
    fraction[axis] = place[axis] - (double)corner[axis];
  }
  double values[8];
  int64_t count = sonde_sample_count(cell);
  const sonde_field window = sonde_field_window(field, corner, cell);
  sonde_field_read(&window, 0, count, SONDE_FLOAT64, values);
  for (int axis = 0; axis < 3; ++axis) {
    count /= cell[axis];
    for (int64_t i = 0; i < count && cell[axis] == 2; ++i)
      values[i] = values[2 * i] + fraction[axis] * (values[2 * i + 1] - values[2 * i]);
  }
  return values[0];
}

static double uniform(uint64_t seed, uint64_t index) {
  return (double)(sonde_random_bits(seed, index) >> 11) * 0x1p-53;
}

/* Scatterers follow each other along the last axis that has a length, which keeps their echoes
 * close in the cache. */
static void fill_task(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const filling* job = untyped;
  const sonde_tissue* tissue = job->tissue;
  const int ordered = tissue->size[2] > 1 ? 2 : tissue->size[1] > 1 ? 1 : 0;
  const int64_t end = sonde_min((task + 1) * SCATTERERS_IN_TASK, job->count);
  for (int64_t i = task * SCATTERERS_IN_TASK; i < end; ++i) {
    const uint64_t seed = sonde_random_bits(job->params->seed, (uint64_t)(job->first + i));
    double place[3], *scatterer = job->scatterers + 4 * i;
    for (int axis = 0; axis < 3; ++axis) {
      const double share = uniform(seed, (uint64_t)axis);
      place[axis] =
          (double)(tissue->size[axis] - 1) *
          (axis == ordered ? ((double)(job->first + i) + share) / (double)job->total : share);
    }
    for (int axis = 0; axis < 3; ++axis) {
      scatterer[axis] =
          tissue->origin[axis] + job->params->displacement_scale *
                                     interpolate(&tissue->displacement[axis], tissue->size, place);
      for (int along = 0; along < 3; ++along)
        scatterer[axis] += place[along] * tissue->step[along][axis];
    }
    scatterer[3] = sonde_speckle_strength(job->params, uniform(seed, 3)) *
                   interpolate(&tissue->reflectivity, tissue->size, place);
  }
}

sonde_status sonde_speckle_fill(sonde_context* context, const sonde_speckle_params* params,
                                const sonde_tissue* tissue, int64_t first, int64_t count,
                                double* scatterers) {
  SONDE_BEGIN(context);
  filling job = {params, tissue, 0, first, count, scatterers};
  SONDE_TRY(sonde_speckle_count(context, params, tissue, &job.total));
  if (first < 0 || count < 0 || count > job.total - first || (count > 0 && !scatterers))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The scatterers asked for do not exist, or have no room. Keep within "
                      "sonde_speckle_count().");
  SONDE_TRY(sonde_check_inputs(context, "Reflectivity", &tissue->reflectivity, 1, tissue->size));
  SONDE_TRY(sonde_check_inputs(context, "Displacement", tissue->displacement, 3, tissue->size));
  return sonde_parallel_for(context, sonde_divide_up(count, SCATTERERS_IN_TASK), 0, fill_task,
                            &job);
}
