#include "filters/mri/phantom.h"

#include "filters/mri/kspace_table.h"

/* ---- Recording ---- */

/* `reach` has how far the points go along -x, +x, -y and so on, so that all are maxima. */
static void include_point(double reach[6], sonde_vector point) {
  for (int i = 0; i < 6; ++i)
    reach[i] = fmax(reach[i], i % 2 ? point.at[i / 2] : -point.at[i / 2]);
}

static void include_corners(double reach[6], const sonde_even_lattice* lattice) {
  for (int corner = 0; corner < 8; ++corner) {
    sonde_vector point = vector_of(lattice->origin);
    for (int axis = 0; axis < 3; ++axis)
      point = vector_sum(point,
                         vector_scaled(vector_of(lattice->step[axis]),
                                       (double)((corner >> axis & 1) * (lattice->size[axis] - 1))));
    include_point(reach, point);
  }
}

static void record_steps(sonde_job* job, sonde_notes* notes, const sonde_even_lattice* lattice,
                         double metres_per_unit) {
  double steps[9] = {0};
  for (int axis = 0; axis < 3; ++axis)
    if (lattice->size[axis] > 1)
      vector_store(vector_scaled(vector_of(lattice->step[axis]), metres_per_unit),
                   &steps[3 * axis]);
  notes_set_numbers(job, notes, "SpinSteps", steps, 9);
}

void record_phantom(sonde_job* job, int port, const sonde_quantity* quantities, int64_t count,
                    double metres_per_unit) {
  const sonde_input* input = job_input(job, 0);
  sonde_notes* notes = output_notes(job, port);
  double reach[6] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY}, bounds[6];
  sonde_even_lattice lattice;
  if (input_is_even(job, quantities, count, &lattice)) {
    include_corners(reach, &lattice);
    record_steps(job, notes, &lattice, metres_per_unit);
  } else {
    sonde_vector low, high;
    input_bounds(job, input, &low, &high);
    include_point(reach, low);
    include_point(reach, high);
  }
  for (int i = 0; i < 6; ++i)
    bounds[i] = metres_per_unit * (i % 2 ? reach[i] : -reach[i]);
  notes_set_text(job, notes, "TrajectoryUnit", K_PER_METRE);
  notes_set_numbers(job, notes, "SpinLengthUnit", &metres_per_unit, 1);
  notes_set_numbers(job, notes, "SpinBounds", bounds, 6);
}

sonde_mean_sample weigh_phantom(sonde_job* job, int port, sonde_batches* batches,
                                double metres_per_unit) {
  const sonde_mean_sample mean = weigh_by_volume(job, batches);
  const double note[] = {mean.volume * pow(metres_per_unit, mean.dimension), mean.dimension};
  if (mean.dimension > 0)
    notes_set_numbers(job, output_notes(job, port), "SpinVolume", note, 2);
  return mean;
}

/* ---- Reading ---- */

const sonde_phantom* phantom_of(sonde_job* job, const sonde_notes* notes) {
  const sonde_numbers bounds = note_numbers(job, notes, "SpinBounds");
  const sonde_numbers steps = note_numbers(job, notes, "SpinSteps");
  if (bounds.count != 6)
    return NULL;
  sonde_phantom* phantom = NEW(job, sonde_phantom, 1);
  phantom->fills_voxels = note_number(notes, "SpinsFillVoxels", 0.0) != 0.0;
  memcpy(phantom->bounds, bounds.at, sizeof phantom->bounds);
  if (steps.count == 9)
    memcpy(phantom->steps, steps.at, sizeof phantom->steps);
  const sonde_numbers sample = note_numbers(job, notes, "SpinVolume");
  if (sample.count == 2 && sample.at[0] > 0.0 && sample.at[1] >= 1.0 && sample.at[1] <= 3.0)
    phantom->sample = (sonde_mean_sample){sample.at[0], (int)sample.at[1]};
  return phantom;
}

static double clamped(double value, double least, double most) {
  return value < least ? least : value > most ? most : value;
}

static double extent_along(const sonde_phantom* phantom, sonde_vector axis) {
  double extent = 0.0;
  for (int i = 0; i < 3; ++i)
    extent += fabs(axis.at[i]) * (phantom->bounds[i][1] - phantom->bounds[i][0]);
  return extent;
}

static double spacing_along(const sonde_phantom* phantom, sonde_vector axis) {
  double parts[3];
  for (int i = 0; i < 3; ++i)
    parts[i] = dot(phantom->steps[i], axis.at);
  return sqrt(dot(parts, parts));
}

double phantom_center(const sonde_phantom* phantom, sonde_vector axis, double field_of_view) {
  double middle = 0.0;
  for (int i = 0; i < 3; ++i)
    middle += axis.at[i] * 0.5 * (phantom->bounds[i][0] + phantom->bounds[i][1]);
  const double extent = extent_along(phantom, axis), spacing = spacing_along(phantom, axis);
  const double first = middle - 0.5 * extent, room = fmax(0.5 * (extent - field_of_view), 0.0);
  const double center = clamped(0.0, middle - room, middle + room);
  /* Halfway between two spins it takes the later, as the image's own middle does. */
  return spacing > 0.0 ? first + spacing * floor((center - first) / spacing + 0.501) : center;
}

/* A line or a surface is taken to lie along the axes on which it reaches furthest. */
static double samples_in_voxel(const sonde_phantom* phantom, const sonde_vector axes[3],
                               const double edges[3], const int64_t size[3]) {
  double extents[3], volume = 1.0;
  for (int a = 0; a < 3; ++a)
    extents[a] = extent_along(phantom, axes[a]);
  for (int taken = 0; taken < phantom->sample.dimension; ++taken) {
    const int wider = extents[1] > extents[0], a = extents[2] > extents[wider] ? 2 : wider;
    volume *= size[a] == 1 ? fmin(edges[a], extents[a]) : edges[a];
    extents[a] = -1.0;
  }
  return volume > 0.0 ? volume / phantom->sample.volume : 1.0;
}

double phantom_spins_in_voxel(const sonde_phantom* phantom, const sonde_vector axes[3],
                              const double edges[3], const int64_t size[3]) {
  if (phantom->sample.dimension > 0)
    return samples_in_voxel(phantom, axes, edges, size);
  double spacings[3], widest = 0.0, cell = 1.0;
  int unmatched_axes = 0; /* the lattice's dimensions, less those that the voxel's axes see */
  for (int a = 0; a < 3; ++a) {
    spacings[a] = spacing_along(phantom, axes[a]);
    widest = fmax(widest, spacings[a]);
    const double step = sqrt(dot(phantom->steps[a], phantom->steps[a]));
    cell *= step > 0.0 ? step : 1.0;
    unmatched_axes += step > 0.0;
  }
  double spins = 1.0, box = 1.0;
  for (int a = 0; a < 3; ++a) {
    if (spacings[a] <= 1e-6 * widest)
      continue;
    const double layers = edges[a] / spacings[a];
    const double all_layers = extent_along(phantom, axes[a]) / spacings[a] + 1.0;
    spins *= size[a] == 1 ? clamped(layers, phantom->fills_voxels ? 0.0 : 1.0, all_layers) : layers;
    box *= spacings[a];
    --unmatched_axes;
  }
  /* A turned lattice's cell is smaller than the box of its spacings. */
  return unmatched_axes == 0 ? spins * box / cell : spins;
}
