#include <sonde/azimuth.h>

#include "core/fft.h"
#include "core/field.h"
#include "core/parallel.h"
#include "core/vectors.h"
#include "solar/azimuth/job.h"

#include <math.h>

typedef struct resolution {
  const sonde_azimuth_params* params;
  sonde_field inputs[3]; /* strength, inclination, azimuth */
  sonde_field outputs[8];
  magnetogram map;
} resolution;

enum {
  OUT_AZIMUTH,
  OUT_FIELD,
  OUT_HELIOGRAPHIC = OUT_FIELD + 3,
  OUT_VALID = OUT_HELIOGRAPHIC + 3,
  OUTPUTS
};

sonde_azimuth_params sonde_azimuth_defaults(void) {
  return (sonde_azimuth_params){.method = SONDE_AZIMUTH_MINIMUM_ENERGY,
                                .pixel_size = {1.0, 1.0},
                                .axes = {{1.0, 0.0}, {0.0, 1.0}},
                                .current_weight = 1.0,
                                .sweeps = 100};
}

/* The surface's normal at a pixel, in the sky's frame. False off the limb. */
static bool normal_at(const sonde_azimuth_params* params, double x, double y, double normal[3]) {
  for (int k = 0; k < 2; ++k) {
    const double sky = params->first_position[k] + x * params->pixel_size[0] * params->axes[0][k] +
                       y * params->pixel_size[1] * params->axes[1][k];
    normal[k] = params->solar_radius > 0.0 ? sky / params->solar_radius : 0.0;
  }
  const double mu_squared = 1.0 - normal[0] * normal[0] - normal[1] * normal[1];
  normal[2] = sqrt(fmax(mu_squared, 0.0));
  return mu_squared > 0.0;
}

/* `row` holds the strength, inclination and azimuth, one after another. */
static void read_row(const resolution* work, int64_t y, double* row) {
  const int64_t nx = work->map.nx;
  for (int i = 0; i < 3; ++i)
    sonde_field_read(&work->inputs[i], y * nx, nx, SONDE_FLOAT64, row + i * nx);
}

/* Gives the azimuth from 0 up to 180, so that the result does not depend on the input's choice. */
static double field_of(const double* row, int64_t nx, int64_t x, double field[3]) {
  const double tilt = row[nx + x] * SONDE_RADIANS_PER_DEGREE;
  const double azimuth = row[2 * nx + x] - 180.0 * floor(row[2 * nx + x] / 180.0);
  const double across = fabs(row[x] * sin(tilt));
  field[0] = across * cos(azimuth * SONDE_RADIANS_PER_DEGREE);
  field[1] = across * sin(azimuth * SONDE_RADIANS_PER_DEGREE);
  field[2] = row[x] * cos(tilt);
  return azimuth;
}

static void load_row(const void* data, int64_t y, void* scratch) {
  const resolution* work = data;
  const magnetogram* map = &work->map;
  read_row(work, y, scratch);
  for (int64_t x = 0; x < map->nx; ++x) {
    double field[3], normal[3];
    field_of(scratch, map->nx, x, field);
    if (!(dot(field, field) < 1e30) || !normal_at(work->params, (double)x, (double)y, normal))
      continue;
    for (int k = 0; k < 3; ++k)
      *pixel_at(map, FIELD_X + k, x, y) = (float)field[k];
    *pixel_at(map, VALID, x, y) = 1.0F;
  }
}

static void to_heliographic(const sonde_azimuth_params* params, const double normal[3],
                            const double field[3], double out[3]) {
  const double latitude = params->observer_latitude * SONDE_RADIANS_PER_DEGREE;
  const double pole[3] = {0.0, cos(latitude), sin(latitude)};
  const double sky[3] = {field[0] * params->axes[0][0] + field[1] * params->axes[1][0],
                         field[0] * params->axes[0][1] + field[1] * params->axes[1][1], field[2]};
  double west[3], north[3];
  cross(pole, normal, west);
  if (dot(west, west) == 0.0)
    west[0] = 1.0; /* at the pole any direction will do */
  cross(normal, west, north);
  out[0] = dot(sky, west) / sqrt(dot(west, west));
  out[1] = dot(sky, north) / sqrt(dot(west, west));
  out[2] = dot(sky, normal);
}

static void store_row(const void* data, int64_t y, void* scratch) {
  const resolution* work = data;
  const magnetogram* map = &work->map;
  const int64_t nx = map->nx;
  double *row = scratch, *out = row + 3 * nx;
  read_row(work, y, row);
  for (int64_t x = 0; x < nx; ++x) {
    double values[OUTPUTS], *field = values + OUT_FIELD, normal[3];
    values[OUT_AZIMUTH] = field_of(row, nx, x, field);
    if (field[0] * *pixel_at(map, FIELD_X, x, y) + field[1] * *pixel_at(map, FIELD_Y, x, y) < 0.0) {
      values[OUT_AZIMUTH] += 180.0;
      field[0] = -field[0];
      field[1] = -field[1];
    }
    normal_at(work->params, (double)x, (double)y, normal);
    to_heliographic(work->params, normal, field, values + OUT_HELIOGRAPHIC);
    const bool valid = *pixel_at(map, VALID, x, y) > 0.0F;
    for (int i = 0; i < OUTPUTS; ++i)
      out[i * nx + x] = i == OUT_VALID ? (double)valid : valid ? values[i] : (double)NAN;
  }
  for (int i = 0; i < OUTPUTS; ++i)
    sonde_field_write(&work->outputs[i], y * nx, nx, SONDE_FLOAT64, out + i * nx);
}

/* The normal where the field is, in the image's frame. Gives how far the normals stray from it:
 * their rms angle in radians. */
static double tangent_plane(const resolution* work, double normal[3]) {
  const magnetogram* map = &work->map;
  double sum[3] = {0.0, 0.0, 1e-30}, total = 1e-30;
  for (int64_t y = 0; y < map->ny; ++y)
    for (int64_t x = 0; x < map->nx; ++x) {
      double here[3], weight = 0.0;
      normal_at(work->params, (double)x, (double)y, here);
      for (int k = 0; k < 3; ++k)
        weight += (double)*pixel_at(map, FIELD_X + k, x, y) * *pixel_at(map, FIELD_X + k, x, y);
      for (int k = 0; k < 3; ++k)
        sum[k] += weight * here[k];
      total += weight;
    }
  const double length = sqrt(dot(sum, sum));
  for (int k = 0; k < 2; ++k)
    normal[k] = (sum[0] * work->params->axes[k][0] + sum[1] * work->params->axes[k][1]) / length;
  normal[2] = sum[2] / length;
  return sqrt(2.0 * fmax(1.0 - length / total, 0.0));
}

/* One plane stands for the sphere to about 30 degrees from where it touches. */
static void drop_far_pixels(const resolution* work, const double normal[3]) {
  const double(*axes)[2] = work->params->axes;
  const double on_sky[3] = {normal[0] * axes[0][0] + normal[1] * axes[1][0],
                            normal[0] * axes[0][1] + normal[1] * axes[1][1], normal[2]};
  for (int64_t y = 0; y < work->map.ny; ++y)
    for (int64_t x = 0; x < work->map.nx; ++x) {
      double here[3];
      normal_at(work->params, (double)x, (double)y, here);
      if (dot(here, on_sky) < cos(30.0 * SONDE_RADIANS_PER_DEGREE))
        *pixel_at(&work->map, VALID, x, y) = 0.0F;
    }
}

/* The gradient within the plane is the image's gradient less its part along the normal. */
static azimuth_job plan_job(const resolution* work, const double normal[3]) {
  const double* pixel = work->params->pixel_size;
  const double mean_size = sqrt(fabs(pixel[0])) * sqrt(fabs(pixel[1]));
  const double step[2] = {pixel[0] / mean_size, pixel[1] / mean_size};
  const bool anneals = work->params->method == SONDE_AZIMUTH_MINIMUM_ENERGY;
  azimuth_job job = {.map = work->map,
                     .normal = {(float)normal[0], (float)normal[1], (float)normal[2]},
                     .step = {(float)step[0], (float)step[1]},
                     /* Empty Sun around the map keeps its periodic copies away. */
                     .padded = {sonde_fft_length(work->map.nx + work->map.nx / 2 + 32),
                                sonde_fft_length(work->map.ny + work->map.ny / 2 + 32)},
                     .sweeps = anneals ? work->params->sweeps : 0,
                     .seed = work->params->seed};
  for (int axis = 0; axis < 2; ++axis) {
    const double unit[3] = {axis == 0, axis == 1, 0.0};
    double across[3];
    cross(normal, unit, across);
    for (int k = 0; k < 3; ++k) {
      job.divergence[axis][k] = (float)((unit[k] - normal[axis] * normal[k]) / step[axis]);
      job.current[axis][k] = (float)(work->params->current_weight * across[k] / step[axis]);
    }
  }
  return job;
}

static sonde_status resolve(sonde_context* context, const resolution* work) {
  const magnetogram* map = &work->map;
  const size_t row_bytes = (size_t)map->nx * (3 + OUTPUTS) * sizeof(double);
  sonde_progress_span(context, 0.0, 0.02);
  SONDE_TRY(sonde_parallel_for(context, map->ny, row_bytes, load_row, work));

  double normal[3];
  const double spread = tangent_plane(work, normal);
  if (spread > 0.25) {
    drop_far_pixels(work, normal);
    sonde_warn(context,
               "The field is spread over %.0f degrees of the Sun, and only what lies within 30 "
               "degrees of its middle is valid. "
               "Resolve each active region on its own, after Extract Subset.",
               2.0 * spread / SONDE_RADIANS_PER_DEGREE);
  }
  const azimuth_job job = plan_job(work, normal);
  const double seconds = 1e-8 * (double)map->plane * (10 + job.sweeps);
  sonde_progress_span(context, 0.02, 0.98);
  SONDE_TRY_DRIVER(context, seconds, azimuth_driver, sonde_azimuth_f32, &job);
  sonde_progress_span(context, 0.98, 1.0);
  return sonde_parallel_for(context, map->ny, row_bytes, store_row, work);
}

static sonde_status check_params(sonde_context* context, const sonde_azimuth_params* params) {
  if ((unsigned)params->method > SONDE_AZIMUTH_ACUTE_ANGLE)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Method is %d. Set it to MinimumEnergy or AcuteAngle.", (int)params->method);
  const double aspect = fabs(params->pixel_size[0] / params->pixel_size[1]);
  if (!(aspect > 1e-3 && aspect < 1e3))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "A pixel measures %g by %g. Give both sizes in one unit.",
                      params->pixel_size[0], params->pixel_size[1]);
  const double(*axes)[2] = params->axes;
  if (!(fabs(hypot(axes[0][0], axes[0][1]) - 1.0) + fabs(hypot(axes[1][0], axes[1][1]) - 1.0) +
            fabs(axes[0][0] * axes[1][0] + axes[0][1] * axes[1][1]) <
        1e-3))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The image's axes do not lie at right angles in the x-y plane, which is the "
                      "sky. Correct its direction matrix.");
  if (!(params->solar_radius >= 0.0) ||
      !isfinite(params->solar_radius + params->first_position[0] + params->first_position[1]))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "SolarRadius is %g, or DiscCenter is not finite. Give both in the unit of "
                      "the coordinates.",
                      params->solar_radius);
  if (!(fabs(params->observer_latitude) <= 90.0))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "ObserverLatitude is %g. Give it in degrees.",
                      params->observer_latitude);
  if (!(params->current_weight >= 0.0 && params->current_weight <= 1e3) || params->sweeps < 1 ||
      params->sweeps > 1000000)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "CurrentWeight is %g and Sweeps is %d. Give 0 to 1000, and 1 to 1000000.",
                      params->current_weight, params->sweeps);
  return SONDE_OK;
}

sonde_status sonde_azimuth_resolve(sonde_context* context, const sonde_azimuth_params* params,
                                   int64_t nx, int64_t ny, const sonde_field* strength,
                                   const sonde_field* inclination, const sonde_field* azimuth,
                                   const sonde_azimuth_result* result) {
  SONDE_BEGIN(context);
  if (!params || !strength || !inclination || !azimuth || !result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "sonde_azimuth_resolve was given NULL. Pass all its arguments.");
  SONDE_TRY(check_params(context, params));
  resolution work = {.params = params,
                     .inputs = {*strength, *inclination, *azimuth},
                     .outputs = {[OUT_AZIMUTH] = result->azimuth, [OUT_VALID] = result->valid}};
  for (int k = 0; k < 3; ++k) {
    work.outputs[OUT_FIELD + k] = result->magnetic_field[k];
    work.outputs[OUT_HELIOGRAPHIC + k] = result->heliographic_field[k];
  }
  const int64_t size[3] = {nx, ny, 1};
  SONDE_TRY(sonde_check_size(context, "The magnetogram", size));
  SONDE_TRY(sonde_check_inputs(context, "A map of the field", work.inputs, 3, size));
  SONDE_TRY(sonde_check_outputs(context, "A map of the result", work.outputs, OUTPUTS, size));

  const int64_t row = nx + 2 + ROW_MARGIN;
  work.map = (magnetogram){NULL, nx, ny, row, row * (ny + 2)};
  if (work.map.plane > INT32_MAX)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The map has over 2^31 pixels. Resolve each active region on its own.");
  work.map.data = sonde_allocate_zeros(context, PLANES * work.map.plane, sizeof(float));
  if (!work.map.data)
    return SONDE_ERROR_MEMORY;
  const sonde_status status = resolve(context, &work);
  sonde_free(work.map.data);
  return status;
}
