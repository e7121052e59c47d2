#include "filters/tracking/directions.h"

#define SETTINGS wall_settings
const sonde_option wall_options[] = {
    GROUP("Vessel wall"),
    SWITCH("AboutCenter", about_centre,
           .help = "Also give the radial and the circumferential strain about Center. Any Center "
                   "but the origin does so too, and so does the input Lumen."),
    NUMBER("Center", centre, .least = -INFINITY, .most = INFINITY, .unit = "as the coordinates",
           .flags = PICKED, .help = "Of a round vessel in cross-section. Not used with a Lumen."),
    NUMBER("VesselAxis", axis, .least = -INFINITY, .most = INFINITY, .unit = "1", .flags = ADVANCED,
           .help = "The direction along the vessel, which a volume needs. With 0 0 0 it is the "
                   "normal of a plane."),
    {0}};

enum {
  BATCH = 256
};

static bool is_zero(const double vector[3]) { return dot(vector, vector) == 0.0; }

static int flat_axes(const sonde_grid* grid) {
  return (grid->axes[0].size == 1) + (grid->axes[1].size == 1) + (grid->axes[2].size == 1);
}

static sonde_vector normal_of(const sonde_grid* grid) {
  sonde_vector local = {0};
  local.at[grid->axes[2].size == 1 ? 2 : grid->axes[1].size == 1 ? 1 : 0] = 1.0;
  return grid_to_world(grid, local);
}

/* The unit vector of the part that is at right angles to `axis`. */
static sonde_vector unit_across(sonde_vector vector, sonde_vector axis) {
  vector = vector_difference(vector, vector_scaled(axis, dot(vector.at, axis.at)));
  const double length = sqrt(dot(vector.at, vector.at));
  return vector_scaled(vector, length > 0.0 ? 1.0 / length : NAN);
}

static strain_directions away_from(sonde_job* job, sonde_vector centre, sonde_vector axis,
                                   sonde_numbers places) {
  const strain_directions made = {numbers_new(job, places.count), axis};
  for (int64_t i = 0; i < places.count; i += 3)
    vector_store(unit_across(vector_difference(vector_of(places.at + i), centre), axis),
                 made.vectors.at + i);
  return made;
}

bool has_wall(sonde_job* job, const wall_settings* wall, int port) {
  return wall->about_centre || !is_zero(wall->centre) || job_has_input(job, port);
}

strain_directions wall_directions(sonde_job* job, const wall_settings* wall,
                                  const sonde_input* lumen, const sonde_grid* grid,
                                  sonde_numbers places) {
  sonde_vector axis = vector_of(wall->axis);
  if (flat_axes(grid) > 1)
    fail(job, "Input is a line, and has no circumferential strain. Give a plane or a volume.");
  if (is_zero(axis.at) && flat_axes(grid) == 0)
    fail(job,
         "Input is a volume, so the radial strain needs the vessel's direction. Set VesselAxis.");
  axis = is_zero(axis.at) ? normal_of(grid) : axis;
  if (!normalize(axis.at) ||
      (flat_axes(grid) == 1 && fabs(dot(axis.at, normal_of(grid).at)) < 0.9999))
    fail(job,
         "VesselAxis is not the normal of Input's plane, which holds no strain out of it. Set "
         "VesselAxis to 0 0 0. For a vessel that is seen lengthwise, draw its walls as Lumen.");
  if (!lumen)
    return away_from(job, vector_of(wall->centre), axis, places);
  const lumen_outline outline = outline_of(job, lumen);
  if (outline.edges.count == 0)
    return away_from(job, outline.first_point, axis, places);
  return (strain_directions){normals_of_outline(job, &outline, axis, places), axis, outline};
}

bool has_slanted_beams(const sonde_notes* notes, const sonde_grid* grid) {
  return flat_axes(grid) == 1 &&
         (note_has_number(notes, "BeamApex") || note_has_number(notes, "BeamDirection"));
}

strain_directions beam_directions(sonde_job* job, const sonde_notes* notes, const sonde_grid* grid,
                                  sonde_numbers places) {
  const bool has_apex = note_has_number(notes, "BeamApex");
  const char* name = has_apex ? "BeamApex" : "BeamDirection";
  const sonde_numbers given = note_numbers(job, notes, name);
  if (given.count != 3)
    fail(job, "The field data %s of Input needs three numbers. Give x, y and z, or remove it.",
         name);
  if (has_apex)
    return away_from(job, vector_of(given.at), normal_of(grid), places);
  const strain_directions made = {numbers_new(job, places.count), normal_of(grid)};
  for (int64_t i = 0; i < places.count; i += 3)
    vector_store(unit_across(vector_of(given.at), made.axis), made.vectors.at + i);
  return made;
}

typedef struct projection {
  const strain_directions* directions;
  sonde_fields tensor, gradient;
  const sonde_field* results;
} projection;

/* a.E.b, for E as XX, YY, ZZ, XY, YZ, XZ. */
static double between(const double a[3], const double tensor[6], const double b[3]) {
  double sum = 0.0;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    sum += tensor[i] * a[i] * b[i] + tensor[3 + i] * (a[i] * b[j] + a[j] * b[i]);
  }
  return sum;
}

static void project_batch(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const projection* all = untyped;
  const sonde_vector axis = all->directions->axis;
  const int64_t first = task * BATCH,
                count = sonde_min(BATCH, all->directions->vectors.count / 3 - first);
  double tensors[6][BATCH], gradients[9][BATCH], results[3][BATCH];
  for (int k = 0; k < 6; ++k)
    sonde_field_read(&all->tensor.at[k], first, count, SONDE_FLOAT64, tensors[k]);
  for (int k = 0; k < all->gradient.count; ++k)
    sonde_field_read(&all->gradient.at[k], first, count, SONDE_FLOAT64, gradients[k]);
  for (int64_t i = 0; i < count; ++i) {
    sonde_vector normal = vector_of(all->directions->vectors.at + 3 * (first + i)), tangent;
    cross(axis.at, normal.at, tangent.at);
    if (all->gradient.count == 9) {
      sonde_vector carried = tangent;
      for (int k = 0; k < 9; ++k)
        carried.at[k / 3] += gradients[k][i] * tangent.at[k % 3];
      tangent = unit_across(carried, axis);
      cross(tangent.at, axis.at, normal.at);
    }
    double tensor[6];
    for (int k = 0; k < 6; ++k)
      tensor[k] = tensors[k][i];
    results[0][i] = between(normal.at, tensor, normal.at);
    results[1][i] = between(tangent.at, tensor, tangent.at);
    results[2][i] = between(normal.at, tensor, tangent.at);
  }
  for (int k = 0; k < 3; ++k)
    sonde_field_write(&all->results[k], first, count, SONDE_FLOAT64, results[k]);
}

void project_strain(sonde_job* job, const strain_directions* directions, sonde_fields tensor,
                    sonde_fields gradient, const sonde_field results[3]) {
  job_parallel(job, sonde_divide_up(directions->vectors.count / 3, BATCH), project_batch,
               &(projection){directions, tensor, gradient, results});
}
