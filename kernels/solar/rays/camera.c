/* Places the origins and the direction of a view's rays in the lattice. */
#include "solar/rays/camera.h"

#include "solar/rays/view.h"

#include <math.h>

/* A ray that runs along a face within rounding is put on it, so that it sees one column of samples
 * alone and does not slip off the grid's edge. */
static float snap_to_face(const ray_axis* axis, double position) {
  const double length = sonde_axis_length(axis), tolerance = 1e-3;
  const double period = axis->periodic ? floor(position / length) : 0.0;
  const double within = position - period * length;
  int64_t low = 0, high = axis->cells;
  while (high - low > 1) {
    const int64_t middle = (low + high) / 2;
    *(axis->nodes[middle] <= within ? &low : &high) = middle;
  }
  for (int64_t node = low; node <= high; ++node)
    if (fabs(within - axis->nodes[node]) < tolerance * (axis->nodes[high] - axis->nodes[low]))
      return sonde_axis_face(axis, node, (int64_t)period);
  return (float)position;
}

/* Rays start on the middle plane of the axis that they cross soonest, which keeps distances small
 * and so precise. */
static int soonest_crossed_axis(const ray_lattice* lattice, const double direction[3]) {
  int soonest = VERTICAL;
  for (int i = 0; i < 2; ++i)
    if (!lattice->axes[i].periodic &&
        fabs(direction[i]) * sonde_axis_length(&lattice->axes[soonest]) >
            fabs(direction[soonest]) * sonde_axis_length(&lattice->axes[i]))
      soonest = i;
  return soonest;
}

static void place_origins(ray_camera* camera, int axis_number, double middle,
                          const double steps[2]) {
  const ray_axis* axis = &camera->lattice->axes[axis_number];
  float* const origins[2] = {camera->columns, camera->rows};
  const int main = fabs(steps[1]) > fabs(steps[0]);
  const bool snapped = camera->direction[axis_number] == 0.0F && steps[1 - main] == 0.0;
  for (int side = 0; side < 2; ++side) {
    const int64_t size = camera->frame.size[side];
    for (int64_t i = 0; i < size; ++i) {
      const double offset = ((double)i - 0.5 * (double)(size - 1)) * steps[side];
      origins[side][3 * i + axis_number] = axis->uniform  ? 0.0F
                                           : side != main ? (float)offset
                                           : snapped      ? snap_to_face(axis, middle + offset)
                                                          : (float)(middle + offset);
    }
  }
}

static sonde_status find_periods(sonde_context* context, ray_camera* camera, int axis_number,
                                 double middle, const double steps[2]) {
  const ray_axis* axes = camera->lattice->axes;
  const double length = sonde_axis_length(&axes[axis_number]);
  const double drift = (double)camera->direction[axis_number] * (double)camera->inverse[VERTICAL];
  const double reach = fabs(drift) * sonde_axis_length(&axes[VERTICAL]) +
                       0.5 * (fabs(steps[0]) * (double)camera->frame.size[0] +
                              fabs(steps[1]) * (double)camera->frame.size[1]);
  const double safe_reach = 1.001 * reach + 0.001 * length;
  const double most_cells = 1 << 25;
  if (safe_reach / length * (double)axes[axis_number].cells > most_cells)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The image would span %.3g periods of the grid. Check PixelSize and "
                      "LengthScale.",
                      2.0 * reach / length);
  camera->first_period[axis_number] = (int64_t)floor((middle - safe_reach) / length);
  camera->last_period[axis_number] = (int64_t)floor((middle + safe_reach) / length);
  return SONDE_OK;
}

sonde_status sonde_camera_build(sonde_context* context, const ray_lattice* lattice,
                                const sonde_view* view, ray_camera* camera) {
  *camera = (ray_camera){.lattice = lattice};
  sonde_image_frame* frame = &camera->frame;
  double centre[3], direction[3], steps[3][2];
  SONDE_TRY(sonde_frame_lattice(context, lattice, view, frame, centre));
  camera->columns = sonde_allocate(context, 3 * (frame->size[0] + frame->size[1]), sizeof(float));
  if (!camera->columns)
    return SONDE_ERROR_MEMORY;
  camera->rows = camera->columns + 3 * frame->size[0];

  for (int i = 0; i < 3; ++i) {
    const ray_axis* axis = &lattice->axes[i];
    const double away = -frame->axes[2][axis->grid_axis] * copysign(1.0, axis->unit);
    direction[i] = axis->uniform || away == 0.0 ? 0.0 : away;
    camera->direction[i] = (float)direction[i];
    camera->inverse[i] = direction[i] == 0.0 ? INFINITY : 1.0F / camera->direction[i];
    for (int side = 0; side < 2; ++side)
      steps[i][side] = frame->axes[side][axis->grid_axis] * frame->spacing[side] / axis->unit;
  }
  const int plane = soonest_crossed_axis(lattice, direction);
  for (int i = 0; i < 3; ++i) {
    const ray_axis* axis = &lattice->axes[i];
    const double middle = (centre[axis->grid_axis] - axis->start) / axis->unit;
    const double slide = direction[i] / direction[plane];
    const double in_plane[2] = {steps[i][0] - slide * steps[plane][0],
                                steps[i][1] - slide * steps[plane][1]};
    place_origins(camera, i, middle, in_plane);
    if (axis->periodic)
      SONDE_TRY(find_periods(context, camera, i, middle, in_plane));
  }
  return SONDE_OK;
}

void sonde_camera_release(ray_camera* camera) {
  sonde_free(camera->columns);
  camera->columns = camera->rows = NULL;
}

double sonde_camera_cells_per_ray(const ray_camera* camera) {
  double cells_per_cm = 0.0, chords_per_cm = 0.0;
  for (int i = 0; i < 3; ++i) {
    const ray_axis* axis = &camera->lattice->axes[i];
    const double lengths_per_cm = fabs((double)camera->direction[i]) / sonde_axis_length(axis);
    cells_per_cm += lengths_per_cm * (double)axis->cells;
    chords_per_cm += axis->periodic ? 0.0 : lengths_per_cm;
  }
  return cells_per_cm / chords_per_cm;
}
