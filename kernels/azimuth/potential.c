/* The current-free field above a tilted plane that has the observed line-of-sight component.
 *
 * The image's wave (kx, ky, 0) is the plane's wave K, its part across the normal n. The potential
 * exp(i K.r - |K| height) has the field (i K - |K| n) times itself. */
#include "azimuth/job.h"
#include "core/fft.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct transform {
  int64_t nx, ny, row;
  float *spectrum, *work;
  const double *normal, *step;
} transform;

/* The plane's amplitude for each unit of the line-of-sight component's. */
static double complex response(int plane, const double n[3], double kx, double ky) {
  const double along = kx * n[0] + ky * n[1];
  const double wave[3] = {kx - along * n[0], ky - along * n[1], -along * n[2]};
  const double squared = kx * kx + ky * ky - along * along, size = sqrt(squared);
  const int axis = plane == POTENTIAL_X ? 0 : 1;
  if (!(squared > 0.0))
    return plane == RISE ? 0.0 : n[axis] / n[2];
  const double complex inverse =
      (-size * n[2] - I * wave[2]) / (squared * n[2] * n[2] + wave[2] * wave[2]);
  return inverse * (plane == RISE ? squared : I * wave[axis] - size * n[axis]);
}

static sonde_status derive_plane(sonde_context* context, const transform* t, int plane,
                                 const magnetogram* map) {
  const double scale = 1.0 / (double)(t->nx * t->ny);
  for (int64_t j = 0; j < t->ny; ++j) {
    const double ky = 2.0 * SONDE_PI * (double)(2 * j > t->ny ? j - t->ny : j) / (double)t->ny;
    for (int64_t i = 0; i <= t->nx / 2; ++i) {
      const double kx = 2.0 * SONDE_PI * (double)i / (double)t->nx;
      const int64_t at = j * t->row + 2 * i;
      const double complex value = scale * (t->spectrum[at] + I * t->spectrum[at + 1]) *
                                   response(plane, t->normal, kx / t->step[0], ky / t->step[1]);
      t->work[at] = (float)creal(value);
      t->work[at + 1] = (float)cimag(value);
    }
  }
  SONDE_TRY(sonde_fft_real_image(context, t->work, t->nx, t->ny, false));
  for (int64_t y = 0; y < map->ny; ++y)
    memcpy(pixel_at(map, plane, 0, y), t->work + y * t->row, (size_t)map->nx * sizeof(float));
  return SONDE_OK;
}

static sonde_status derive_planes(sonde_context* context, const transform* t,
                                  const magnetogram* map) {
  memset(t->spectrum, 0, (size_t)(t->row * t->ny) * sizeof(float));
  for (int64_t y = 0; y < map->ny; ++y)
    memcpy(t->spectrum + y * t->row, pixel_at(map, FIELD_Z, 0, y), (size_t)map->nx * sizeof(float));
  SONDE_TRY(sonde_fft_real_image(context, t->spectrum, t->nx, t->ny, true));
  for (int plane = RISE; plane <= POTENTIAL_Y; ++plane) {
    SONDE_TRY(sonde_progress(context, (plane - RISE + 1) / 4.0));
    SONDE_TRY(derive_plane(context, t, plane, map));
  }
  for (int64_t y = 0; y < map->ny; ++y)
    for (int64_t x = 0; x < map->nx; ++x) {
      float *along_x = pixel_at(map, POTENTIAL_X, x, y),
            *along_y = pixel_at(map, POTENTIAL_Y, x, y);
      const float size = hypotf(*along_x, *along_y) + 1e-30F;
      *along_x /= size;
      *along_y /= size;
    }
  return SONDE_OK;
}

sonde_status azimuth_potential_field(sonde_context* context, const magnetogram* map,
                                     const double normal[3], const double step[2]) {
  /* Empty Sun around the map keeps its periodic copies away. */
  transform t = {.nx = sonde_fft_length(map->nx + map->nx / 2 + 32),
                 .ny = sonde_fft_length(map->ny + map->ny / 2 + 32),
                 .normal = normal,
                 .step = step};
  t.row = sonde_fft_row_floats(t.nx);
  t.spectrum = sonde_allocate(context, t.row * t.ny, sizeof(float));
  t.work = sonde_allocate(context, t.row * t.ny, sizeof(float));
  const sonde_status status =
      t.spectrum && t.work ? derive_planes(context, &t, map) : SONDE_ERROR_MEMORY;
  free(t.spectrum);
  free(t.work);
  return status;
}
