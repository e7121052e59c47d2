#include "filters/core/sample_volumes.h"

#include "filters/core/mesh.h"

/* ---- One cell ---- */

typedef enum shape {
  NOTHING,
  LINE,
  POLYLINE,
  TRIANGLE,
  STRIP,
  POLYGON,
  PIXEL,
  QUAD,
  TETRAHEDRON,
  VOXEL,
  HEXAHEDRON,
  WEDGE,
  PYRAMID,
  PRISM,
  POLYHEDRON
} shape;

/* By VTK's numbers. A curved cell lists its corners first, and counts as straight. */
static const uint8_t shapes[256] = {[3] = LINE,
                                    POLYLINE,
                                    TRIANGLE,
                                    STRIP,
                                    POLYGON,
                                    PIXEL,
                                    QUAD,
                                    TETRAHEDRON,
                                    VOXEL,
                                    HEXAHEDRON,
                                    WEDGE,
                                    PYRAMID,
                                    PRISM,
                                    PRISM,
                                    [21] = LINE,
                                    TRIANGLE,
                                    QUAD,
                                    TETRAHEDRON,
                                    HEXAHEDRON,
                                    WEDGE,
                                    PYRAMID,
                                    QUAD,
                                    HEXAHEDRON,
                                    QUAD,
                                    WEDGE,
                                    WEDGE,
                                    HEXAHEDRON,
                                    TRIANGLE,
                                    LINE,
                                    [37] = PYRAMID,
                                    [41] = POLYHEDRON,
                                    POLYHEDRON,
                                    [68] = LINE,
                                    TRIANGLE,
                                    QUAD,
                                    TETRAHEDRON,
                                    HEXAHEDRON,
                                    WEDGE,
                                    PYRAMID,
                                    [75] = LINE,
                                    TRIANGLE,
                                    QUAD,
                                    TETRAHEDRON,
                                    HEXAHEDRON,
                                    WEDGE,
                                    PYRAMID};

static int dimension_of(shape s) { return s >= TETRAHEDRON ? 3 : s >= TRIANGLE ? 2 : s >= LINE; }

int cell_type_dimension(uint8_t type) { return dimension_of((shape)shapes[type]); }

static int64_t corners_of(shape s, int64_t points) {
  static const int64_t fixed[POLYHEDRON + 1] = {
      [LINE] = 2,  [TRIANGLE] = 3,   [PIXEL] = 4, [QUAD] = 4,   [TETRAHEDRON] = 4,
      [VOXEL] = 8, [HEXAHEDRON] = 8, [WEDGE] = 6, [PYRAMID] = 5};
  return fixed[s] > 0 ? fixed[s] : points;
}

static double length_of(sonde_vector v) { return sqrt(dot(v.at, v.at)); }

/* Along the normal, and as long as the area. */
static sonde_vector area_of(const sonde_vector* corners, int64_t count) {
  sonde_vector sum = {0}, part;
  for (int64_t i = 2; i < count; ++i) {
    cross(vector_difference(corners[i - 1], corners[0]).at,
          vector_difference(corners[i], corners[0]).at, part.at);
    sum = vector_sum(sum, vector_scaled(part, 0.5));
  }
  return sum;
}

/* The signed volume between a face and a point. */
static double cone_volume(const sonde_vector* face, int64_t count, sonde_vector apex) {
  sonde_vector middle = {0};
  for (int64_t i = 0; i < count; ++i)
    middle = vector_sum(middle, vector_scaled(face[i], 1.0 / (double)count));
  return dot(area_of(face, count).at, vector_difference(middle, apex).at) / 3.0;
}

/* Two faces of `sides` corners each, in the same order. */
static double prism_volume(const sonde_vector* p, int64_t sides) {
  double sum = cone_volume(p + sides, sides, p[0]) - cone_volume(p, sides, p[0]);
  for (int64_t i = 0, next = 1; i < sides; ++i, next = (next + 1) % sides)
    sum += cone_volume((sonde_vector[]){p[i], p[next], p[next + sides], p[i + sides]}, 4, p[0]);
  return fabs(sum);
}

/* The host does not tell a polyhedron's faces. This takes the ellipsoid through its corners, and a
 * share of it that fits a tetrahedron to 20%, and a cube and a truncated octahedron to 3%. */
static double polyhedron_volume(const sonde_vector* p, int64_t count) {
  const double n = (double)count;
  sonde_vector middle = {0};
  double spread[3][3] = {{0}}, normal[3];
  for (int64_t i = 0; i < count; ++i)
    middle = vector_sum(middle, vector_scaled(p[i], 1.0 / n));
  for (int64_t i = 0; i < count; ++i)
    for (int k = 0; k < 9; ++k)
      spread[k / 3][k % 3] +=
          3.0 / n * (p[i].at[k / 3] - middle.at[k / 3]) * (p[i].at[k % 3] - middle.at[k % 3]);
  cross(spread[0], spread[1], normal);
  return 4.0 / 3.0 * SONDE_PI * sqrt(fabs(dot(normal, spread[2]))) * fmax(n - 3.0, 0.0) / (n + 6.0);
}

static double volume_of_cell(shape s, const sonde_vector* p, int64_t count) {
  double sum = 0.0;
  switch (s) {
  case LINE:
  case POLYLINE:
    for (int64_t i = 1; i < count; ++i)
      sum += distance_between(p[i - 1].at, p[i].at);
    return sum;
  case STRIP:
  case PIXEL:
    for (int64_t i = 2; i < count; ++i)
      sum += length_of(area_of(p + i - 2, 3));
    return sum;
  case TRIANGLE:
  case POLYGON:
  case QUAD:
    return length_of(area_of(p, count));
  case TETRAHEDRON:
  case PYRAMID:
    return fabs(cone_volume(p, count - 1, p[count - 1]));
  case VOXEL:
    return 6.0 * fabs(cone_volume(p, 3, p[4]));
  case POLYHEDRON:
    return polyhedron_volume(p, count);
  default:
    return prism_volume(p, count / 2);
  }
}

/* ---- A block ---- */

bool cell_counts(const sonde_block* block, int64_t cell, const int64_t* points, int64_t count) {
  const sonde_array* ghosts = block_ghost_flags(block, SONDE_ON_CELLS);
  if (ghosts)
    return !(ghost_flags_at(ghosts, cell) &
             (GHOST_DUPLICATE | GHOST_REFINED_CELL | GHOST_HIDDEN_CELL));
  /* Where cells are not marked, those that reach a ghost point are another block's. */
  ghosts = block_ghost_flags(block, SONDE_ON_POINTS);
  for (int64_t i = 0; ghosts && i < count; ++i)
    if (ghost_flags_at(ghosts, points[i]) & GHOST_DUPLICATE)
      return false;
  return true;
}

typedef struct survey {
  const sonde_block* block;
  sonde_place place;
  sonde_vector* corners;
  sonde_sample_volumes volumes;
} survey;

static void add_cell(sonde_job* job, survey* s, int64_t cell, shape kind, const int64_t* points,
                     int64_t count) {
  const int64_t corners = corners_of(kind, count);
  if (kind == NOTHING || count < sonde_max(corners, 2) || dimension_of(kind) < s->volumes.dimension)
    return;
  if (dimension_of(kind) > s->volumes.dimension)
    memset(s->volumes.at, 0, (size_t)block_sample_count(s->block, s->place) * sizeof(double));
  s->volumes.dimension = dimension_of(kind);
  if (!cell_counts(s->block, cell, points, count))
    return;
  if (corners > 8)
    s->corners = job_reserve(job, s->corners, corners, sizeof *s->corners);
  for (int64_t i = 0; i < corners; ++i)
    s->corners[i] = block_point(s->block, points[i]);
  const double volume = volume_of_cell(kind, s->corners, corners);
  if (!isfinite(volume))
    return;
  if (s->place == SONDE_ON_CELLS)
    s->volumes.at[cell] = volume;
  for (int64_t i = 0; s->place == SONDE_ON_POINTS && i < count; ++i)
    s->volumes.at[points[i]] += volume / (double)count;
}

static void add_lattice(sonde_job* job, survey* s) {
  const int64_t* size = s->block->extent.size;
  int64_t offsets[8] = {0}, count = 1;
  for (int64_t axis = 0, stride = 1; axis < 3; stride *= size[axis++]) {
    for (int64_t i = 0; size[axis] > 1 && i < count; ++i)
      offsets[count + i] = offsets[i] + stride;
    count *= size[axis] > 1 ? 2 : 1;
  }
  const shape kind = count == 8 ? VOXEL : count == 4 ? PIXEL : LINE;
  int64_t cell = 0, points[8];
  for (int64_t z = 0; z < sonde_max(size[2] - 1, 1); ++z)
    for (int64_t y = 0; y < sonde_max(size[1] - 1, 1); ++y) {
      job_poll(job);
      for (int64_t x = 0; x < sonde_max(size[0] - 1, 1); ++x) {
        for (int64_t i = 0; i < count; ++i)
          points[i] = (z * size[1] + y) * size[0] + x + offsets[i];
        add_cell(job, s, cell++, kind, points, count);
      }
    }
}

static void add_mesh(sonde_job* job, survey* s) {
  const int64_t at_once = 4096;
  for (int64_t first = 0; first < s->block->cells; first += at_once) {
    const sonde_mark mark = job_mark(job);
    const int64_t count = sonde_min(at_once, s->block->cells - first);
    const sonde_cells cells = mesh_cells(job, s->block, first, count);
    for (int64_t i = 0; i < count; ++i)
      add_cell(job, s, first + i, (shape)shapes[cells.types[i]], cells.points + cells.offsets[i],
               cells.offsets[i + 1] - cells.offsets[i]);
    job_rewind(job, mark);
  }
}

sonde_sample_volumes block_sample_volumes(sonde_job* job, const sonde_block* block,
                                          sonde_place place) {
  if (block->kind == SONDE_POINTS && !(block->mesh && block->cell_dimension > 0))
    return (sonde_sample_volumes){0};
  survey s = {block, place, NEW(job, sonde_vector, 8),
              .volumes.at = NEW(job, double, block_sample_count(block, place))};
  if (block->kind == SONDE_POINTS)
    add_mesh(job, &s);
  else
    add_lattice(job, &s);
  job_free(s.corners);
  return s.volumes;
}
