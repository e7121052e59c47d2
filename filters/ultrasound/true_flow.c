#include "filters/ultrasound/true_flow.h"

typedef struct flow_map {
  int64_t size[3];
  const double *origin, *spacing, *velocity;
} flow_map;

/* Between the nodes that lie in the flow. The map is the same all along a flat axis. */
static void interpolate(const flow_map* map, const double position[3], float velocity[3]) {
  double sums[3] = {0.0, 0.0, 0.0}, total = 0.0;
  for (int corner = 0; corner < 8; ++corner) {
    double weight = 1.0;
    int64_t node = 0;
    for (int axis = 2; axis >= 0 && weight > 0.0; --axis) {
      const double place =
          map->size[axis] > 1 ? (position[axis] - map->origin[axis]) / map->spacing[axis] : 0.0;
      const double index = floor(place) + (corner >> axis & 1);
      const bool exists = index >= 0.0 && index < (double)map->size[axis];
      weight *= exists ? 1.0 - fabs(place - index) : 0.0;
      node = node * map->size[axis] + (exists ? (int64_t)index : 0);
    }
    if (!(weight > 0.0) || isnan(map->velocity[3 * node]))
      continue;
    for (int k = 0; k < 3; ++k)
      sums[k] += weight * map->velocity[3 * node + k];
    total += weight;
  }
  for (int k = 0; k < 3; ++k)
    velocity[k] = total > 0.49 ? (float)(sums[k] / total) : NAN;
}

void sample_true_flow(sonde_job* job, const sonde_notes* notes, const sonde_beamformer_params* grid,
                      float* flow) {
  const sonde_numbers nodes = note_numbers(job, notes, "TrueFlowGrid");
  const sonde_numbers values = note_numbers(job, notes, "TrueFlow");
  if (nodes.count != 9 || !(fmin(fmin(nodes.at[0], nodes.at[1]), nodes.at[2]) >= 1.0) ||
      3.0 * nodes.at[0] * nodes.at[1] * nodes.at[2] != (double)values.count)
    fail(job, "The field data TrueFlow and TrueFlowGrid do not fit each other. Remove both.");
  const flow_map map = {{(int64_t)nodes.at[0], (int64_t)nodes.at[1], (int64_t)nodes.at[2]},
                        nodes.at + 3,
                        nodes.at + 6,
                        values.at};
  for (int64_t z = 0; z < grid->size[2]; ++z) {
    job_poll(job);
    for (int64_t y = 0; y < grid->size[1]; ++y)
      for (int64_t x = 0; x < grid->size[0]; ++x, flow += 3)
        interpolate(&map,
                    (double[]){grid->origin[0] + (double)x * grid->spacing[0],
                               grid->origin[1] + (double)y * grid->spacing[1],
                               grid->origin[2] + (double)z * grid->spacing[2]},
                    flow);
  }
}
