/* A camera holds the parallel rays of a view, in the lattice's axes and in the single precision in
 * which they are walked. The ray of pixel (i, j) is columns[i] + rows[j] + distance * direction. */
#ifndef SONDE_RAYS_CAMERA_H
#define SONDE_RAYS_CAMERA_H

#include "solar/rays/lattice.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ray_camera {
  const ray_lattice* lattice;
  sonde_image_frame frame;
  float direction[3]; /* away from the observer */
  float inverse[3];   /* its reciprocal; +infinity for 0 */
  float* columns;     /* three numbers for each column of pixels; the rows follow in this memory */
  float* rows;
  int64_t first_period[3], last_period[3]; /* the repetitions of each axis that rays can reach */
} ray_camera;

/* Release the camera whatever the status. */
sonde_status sonde_camera_build(sonde_context* context, const ray_lattice* lattice,
                                const sonde_view* view, ray_camera* camera);
void sonde_camera_release(ray_camera* camera);

/* About how many cells a ray crosses: a measure of the work. */
double sonde_camera_cells_per_ray(const ray_camera* camera);

static inline float sonde_camera_origin(const ray_camera* camera, const int32_t pixel[2],
                                        int axis) {
  return camera->columns[3 * pixel[0] + axis] + camera->rows[3 * pixel[1] + axis];
}

/* The height of a point on a pixel's ray: along up, in the coordinates' unit. */
static inline double sonde_camera_height(const ray_camera* camera, const int32_t pixel[2],
                                         double distance) {
  const ray_axis* vertical = &camera->lattice->axes[VERTICAL];
  const double position = (double)sonde_camera_origin(camera, pixel, VERTICAL) +
                          (double)camera->direction[VERTICAL] * distance;
  return camera->lattice->up * (vertical->start + vertical->unit * position);
}

#ifdef __cplusplus
}
#endif

#endif
