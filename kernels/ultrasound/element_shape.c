/* The grid is guessed from the first element, and then every monopole is checked against it. */
#include "ultrasound/element_shape.h"

#include "ultrasound/probe.h"

#include <math.h>

enum {
  EDGE_SAMPLES = 16 /* along each side of a cell on a disc's rim */
};

/* These allow for coordinates that passed through single precision. */
#define PLACE_TOLERANCE 4e-3 /* of a cell's side */
#define VALUE_TOLERANCE 2e-4 /* of an area, a normal, or a period */

typedef struct monopole_grid {
  int64_t cells[2];
  double side[2], cell_area;
} monopole_grid;

double sonde_clip_to_disc(double centre[2], const double side[2]) {
  if (hypot(fabs(centre[0]) + 0.5 * side[0], fabs(centre[1]) + 0.5 * side[1]) <= 0.5)
    return 1.0;
  double inside = 0.0, moment[2] = {0.0, 0.0};
  for (int row = 0; row < EDGE_SAMPLES; ++row)
    for (int column = 0; column < EDGE_SAMPLES; ++column) {
      const double x = centre[0] + ((column + 0.5) / EDGE_SAMPLES - 0.5) * side[0];
      const double y = centre[1] + ((row + 0.5) / EDGE_SAMPLES - 0.5) * side[1];
      if (x * x + y * y < 0.25)
        inside += 1.0, moment[0] += x, moment[1] += y;
    }
  for (int axis = 0; axis < 2 && inside > 0.0; ++axis)
    centre[axis] = moment[axis] / inside;
  return inside / (EDGE_SAMPLES * EDGE_SAMPLES);
}

/* Along the element's width, its height and its normal. */
static void place_in_element(const probe_element* element, const monopole* source,
                             double place[3]) {
  const double x = source->position[0] - element->centre[0];
  const double z = source->position[2] - element->centre[2];
  place[0] = x * element->normal[2] - z * element->normal[0];
  place[1] = source->position[1] - element->centre[1];
  place[2] = x * element->normal[0] + z * element->normal[2];
}

/* The spacing is that of the whole cells in the row and the column through the innermost one. */
static bool guess_grid(const sonde_probe* probe, int64_t index, monopole_grid* grid,
                       element_shape* shape) {
  const probe_element* element = &probe->elements[index];
  const monopole *first = probe->monopoles + probe->groups[index].first,
                 *end = probe->monopoles + probe->groups[index].end, *inner = first, *outer = first;
  double place[3], middle[2] = {INFINITY, INFINITY}, reach[2] = {0.0, 0.0}, outer_y = 0.0;
  for (const monopole* at = first; at < end; ++at) {
    place_in_element(element, at, place);
    if (place[0] * place[0] + place[1] * place[1] < middle[0] * middle[0] + middle[1] * middle[1])
      inner = at, middle[0] = place[0], middle[1] = place[1];
    if (fabs(place[1]) > reach[1])
      outer = at, outer_y = reach[1] = fabs(place[1]);
    reach[0] = fabs(place[0]) > reach[0] ? fabs(place[0]) : reach[0];
  }
  grid->cell_area = inner->area;
  const bool lines = probe->info.emission.line_sources;
  const double nearly = 0.02 * (lines ? grid->cell_area : sqrt(grid->cell_area));
  for (int axis = 0; axis < 2; ++axis) {
    double count = 0.0, farthest = 0.0;
    for (const monopole* at = first; at < end; ++at) {
      place_in_element(element, at, place);
      const bool is_whole = at->area > (1.0 - VALUE_TOLERANCE) * grid->cell_area;
      shape->is_ellipse = shape->is_ellipse || !is_whole;
      if (is_whole && fabs(place[1 - axis] - middle[1 - axis]) < nearly)
        count += 1.0, farthest = fmax(farthest, fabs(place[axis]));
    }
    grid->side[axis] = count > 1.0 ? 2.0 * farthest / (count - 1.0) : 0.0;
    const double cells = count > 1.0 ? ceil(2.0 * reach[axis] / grid->side[axis] + 0.9) : 1.0;
    if (!(cells <= (double)(end - first)))
      return false;
    grid->cells[axis] = (int64_t)cells;
  }
  const double rise = outer_y * outer_y - middle[1] * middle[1];
  shape->lens_curvature = grid->cells[1] > 2 ? ((double)outer->delay - inner->delay) / rise : 0.0;
  shape->lens = inner->delay - shape->lens_curvature * middle[1] * middle[1];
  return grid->cells[0] * grid->cells[1] > 1 &&
         grid->cells[0] * grid->cells[1] <= 2 * (end - first);
}

/* Gives false unless the cells tile the element. */
static bool complete_sides(bool lines, monopole_grid* grid, element_shape* shape) {
  for (int axis = 0; axis < 2 && !lines; ++axis)
    if (grid->cells[axis] == 1) {
      grid->side[axis] = grid->cell_area / grid->side[1 - axis];
      shape->row_cell = fmax(grid->side[0], grid->side[1]);
    }
  for (int axis = 0; axis < 2; ++axis)
    shape->half[axis] = 0.5 * (double)grid->cells[axis] * grid->side[axis];
  grid->side[1] = lines ? 1.0 : grid->side[1];
  return fabs(grid->side[0] * grid->side[1] / grid->cell_area - 1.0) < PLACE_TOLERANCE &&
         !(lines && shape->is_ellipse);
}

/* Gives the share of a cell that the shape covers, and that part's centroid. */
static double cell_part(const monopole_grid* grid, const element_shape* shape,
                        const int64_t cell[2], double centroid[2]) {
  double side[2];
  for (int axis = 0; axis < 2; ++axis) {
    side[axis] = 1.0 / (double)grid->cells[axis];
    centroid[axis] = ((double)cell[axis] + 0.5) * side[axis] - 0.5;
  }
  const double share = shape->is_ellipse ? sonde_clip_to_disc(centroid, side) : 1.0;
  for (int axis = 0; axis < 2; ++axis)
    centroid[axis] *= 2.0 * shape->half[axis];
  return share;
}

/* `owners` holds for each cell the last element that had a monopole in it, plus 1. */
static bool fits_grid(const sonde_probe* probe, int32_t index, const monopole_grid* grid,
                      const element_shape* shape, int32_t* owners) {
  const probe_element* element = &probe->elements[index];
  const double per_side[2] = {1.0 / grid->side[0], 1.0 / grid->side[1]};
  bool fits = fabs(element->normal[1]) < VALUE_TOLERANCE;
  for (int32_t i = probe->groups[index].first; i < probe->groups[index].end && fits; ++i) {
    const monopole* source = &probe->monopoles[i];
    double place[3], centroid[2];
    int64_t cell[2];
    place_in_element(element, source, place);
    for (int axis = 0; axis < 2; ++axis) {
      const double steps = place[axis] * per_side[axis] + 0.5 * (double)grid->cells[axis];
      if (!(steps >= 0.0 && steps < (double)grid->cells[axis]))
        return false;
      cell[axis] = (int64_t)steps;
    }
    const double area = grid->cell_area * cell_part(grid, shape, cell, centroid);
    const double lens = shape->lens + shape->lens_curvature * place[1] * place[1];
    int32_t* owner = &owners[cell[1] * grid->cells[0] + cell[0]];
    fits = *owner != index + 1 && fabs(source->area - area) < VALUE_TOLERANCE * area &&
           fabs(source->delay - lens) * probe->info.emission.frequency < 5.0 * VALUE_TOLERANCE &&
           fabs(place[0] - centroid[0]) * per_side[0] < PLACE_TOLERANCE &&
           fabs(place[1] - centroid[1]) * per_side[1] < PLACE_TOLERANCE &&
           fabs(place[2]) * per_side[0] < PLACE_TOLERANCE;
    for (int axis = 0; axis < 3; ++axis)
      fits = fits && fabs(source->normal[axis] - element->normal[axis]) < VALUE_TOLERANCE;
    *owner = index + 1;
  }
  return fits;
}

static void widen_bounds(const element_shape* shape, const probe_element* element,
                         emitter_group* group) {
  const double reach[3] = {shape->half[0] * fabs(element->normal[2]), shape->half[1],
                           shape->half[0] * fabs(element->normal[0])};
  for (int axis = 0; axis < 3; ++axis) {
    group->low[axis] = fminf(group->low[axis], (float)(element->centre[axis] - reach[axis]));
    group->high[axis] = fmaxf(group->high[axis], (float)(element->centre[axis] + reach[axis]));
  }
  const double at_rim = shape->lens + shape->lens_curvature * shape->half[1] * shape->half[1];
  group->earliest = fminf(group->earliest, (float)fmin(shape->lens, at_rim));
  group->latest = fmaxf(group->latest, (float)fmax(shape->lens, at_rim));
}

sonde_status sonde_recognise_elements(sonde_context* context, sonde_probe* probe) {
  element_shape shape = {.is_known = true, .faces_ahead = true};
  monopole_grid grid;
  if (!guess_grid(probe, probe->element_of[0], &grid, &shape) ||
      !complete_sides(probe->info.emission.line_sources, &grid, &shape))
    return SONDE_OK;
  const int64_t cells = grid.cells[0] * grid.cells[1];
  int32_t* owners = sonde_allocate_zeros(context, cells, sizeof *owners);
  if (!owners)
    return SONDE_ERROR_MEMORY;
  int64_t covered = 0;
  for (int64_t i = 0; i < cells; ++i)
    covered += cell_part(&grid, &shape, (int64_t[]){i % grid.cells[0], i / grid.cells[0]},
                         (double[2]){0.0}) > 0.0;
  for (int32_t i = 0; i < probe->info.elements && shape.is_known; ++i) {
    const int32_t count = probe->groups[i].end - probe->groups[i].first;
    if (count == 0)
      continue;
    shape.is_known = count == covered && fits_grid(probe, i, &grid, &shape, owners);
    shape.faces_ahead = shape.faces_ahead && probe->elements[i].normal[2] > 1.0 - 1e-8;
  }
  sonde_free(owners);
  if (!shape.is_known)
    return SONDE_OK;
  probe->shape = shape;
  for (int64_t i = 0; i < probe->info.elements; ++i)
    if (probe->elements[i].area > 0.0)
      widen_bounds(&shape, &probe->elements[i], &probe->groups[i]);
  return SONDE_OK;
}
