/* Each cell adds its weighted values to the nodes within it. That needs no search for cells, and
 * the sums of all blocks and ranks add up. */
#include "filters/core/mesh_sampler.h"

#include "filters/core/mesh.h"
#include "filters/core/team.h"

static const double slack = 1e-6; /* in steps of the lattice */

/* In steps of the lattice: where a point is, or in a flat mesh the two ends of its line. */
typedef struct places {
  double ends[2][3];
} places;

typedef struct sampler {
  const sonde_even_lattice* lattice;
  const sonde_quantity* quantity;
  const sonde_vector *region, *bounds;
  bool is_flat[3];
  double per_step[3][3];
  int64_t parts;
  sparse_nodes nodes;
  double* sums;    /* for each node: the weighted parts, and the weight */
  double* touched; /* for each cube, in place of the sums: 1 if a cell touches it */

  /* Of the present cell's points. */
  int64_t count;
  places* corners;
  double *values, *shares;
} sampler;

static places places_of(const sampler* s, const sonde_block* block, int64_t id) {
  const sonde_vector point = block_point(block, id);
  places found;
  for (int end = 0; end < 2; ++end) {
    double offset[3];
    for (int k = 0; k < 3; ++k)
      offset[k] = (s->is_flat[k] ? s->region[end].at[k] : point.at[k]) - s->lattice->origin[k];
    for (int axis = 0; axis < 3; ++axis)
      found.ends[end][axis] = dot(offset, s->per_step[axis]);
  }
  return found;
}

/* A bit for each face of the lattice: a Cohen-Sutherland outcode. */
static uint8_t sides_beyond(const sampler* s, places point) {
  unsigned sides = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double a = point.ends[0][axis], b = point.ends[1][axis];
    const double last = (double)(s->lattice->size[axis] - 1) + slack;
    sides = 4 * sides + (a < -slack && b < -slack ? 1 : 0) + (a > last && b > last ? 2 : 0);
  }
  return (uint8_t)sides;
}

static sonde_box nodes_around_cell(const sampler* s, double margin) {
  sonde_box nodes;
  for (int axis = 0; axis < 3; ++axis) {
    double low = (double)s->lattice->size[axis], high = -1.0;
    for (int64_t i = 0; i < 2 * s->count; ++i) {
      const double place = s->corners[i / 2].ends[i % 2][axis];
      low = place < low ? place : low;
      high = place > high ? place : high;
    }
    nodes.first[axis] = (int64_t)ceil(fmax(low - margin, 0.0));
    nodes.size[axis] = (int64_t)floor(fmin(high + margin, (double)(s->lattice->size[axis] - 1))) +
                       1 - nodes.first[axis];
  }
  return nodes;
}

/* A tetrahedron's barycentric coordinates are linear, which is many times quicker than asking the
 * host at each node. */
typedef struct tetrahedron {
  double slopes[3][3], scale;
} tetrahedron;

static tetrahedron tetrahedron_of(const sampler* s) {
  double edges[3][3];
  tetrahedron made;
  for (int i = 0; i < 9; ++i)
    edges[i / 3][i % 3] = s->corners[i / 3 + 1].ends[0][i % 3] - s->corners[0].ends[0][i % 3];
  for (int i = 0; i < 3; ++i)
    cross(edges[(i + 1) % 3], edges[(i + 2) % 3], made.slopes[i]);
  made.scale = 1.0 / dot(edges[0], made.slopes[0]);
  return made;
}

static bool shares_in_tetrahedron(const sampler* s, const tetrahedron* cell,
                                  const int64_t node[3]) {
  double offset[3];
  for (int axis = 0; axis < 3; ++axis)
    offset[axis] = cell->scale * ((double)node[axis] - s->corners[0].ends[0][axis]);
  double* shares = s->shares;
  for (int i = 0; i < 3; ++i)
    shares[i + 1] = dot(offset, cell->slopes[i]);
  shares[0] = 1.0 - shares[1] - shares[2] - shares[3];
  return shares[0] >= -1e-3 && shares[1] >= -1e-3 && shares[2] >= -1e-3 && shares[3] >= -1e-3 &&
         isfinite(shares[0]);
}

static sonde_vector position_of(const sampler* s, const int64_t node[3]) {
  sonde_vector position = vector_of(s->lattice->origin);
  for (int k = 0; k < 3; ++k) {
    for (int axis = 0; axis < 3; ++axis)
      position.at[k] += (double)node[axis] * s->lattice->step[axis][k];
    position.at[k] = s->is_flat[k] ? s->bounds->at[k] : position.at[k];
  }
  return position;
}

static void add_shares(const sampler* s, double weight, double* sum) {
  for (int64_t i = 0; i < s->count; ++i)
    for (int64_t k = 0; k < s->parts; ++k)
      sum[k] += weight * s->shares[i] * s->values[i * s->parts + k];
  sum[s->parts] += weight;
}

/* A box along a cell's own axes. A long, oblique cell fills little of the box along the lattice's.
 */
typedef struct hull {
  int count; /* of axes; 0 for no bounds */
  double axes[3][3], low[3], high[3];
  double per_x[3],
      width[3]; /* of each axis: the inverse of its x, and a unit cube's extent along it */
} hull;

/* The longer of `longest` and an offset's part across the hull's axes. */
static sonde_vector longer_across(const hull* box, sonde_vector offset, sonde_vector longest) {
  for (int k = 0; k < box->count; ++k)
    offset = vector_difference(
        offset, vector_scaled(vector_of(box->axes[k]), dot(offset.at, box->axes[k])));
  return dot(offset.at, offset.at) > dot(longest.at, longest.at) ? offset : longest;
}

/* To the cell's farthest point, across the hull's axes. A collapsed cell gets any short one. */
static sonde_vector farthest_offset(const sampler* s, const hull* box, const double from[3]) {
  sonde_vector farthest = {{0.0}};
  for (int k = 0; k < 3; ++k) {
    sonde_vector along = {{0.0}};
    along.at[k] = 1e-4;
    farthest = longer_across(box, along, farthest);
  }
  for (int64_t i = 0; i < 2 * s->count; ++i)
    farthest = longer_across(
        box, vector_difference(vector_of(s->corners[i / 2].ends[i % 2]), vector_of(from)),
        farthest);
  return farthest;
}

static hull hull_of_cell(const sampler* s, bool is_curved) {
  hull box = {0};
  const double* first = s->corners[0].ends[0];
  const sonde_vector end = vector_sum(vector_of(first), farthest_offset(s, &box, first));
  for (; box.count < 3; ++box.count) {
    double *axis = box.axes[box.count], low = INFINITY, high = -INFINITY;
    vector_store(farthest_offset(s, &box, end.at), axis);
    if (!normalize(axis))
      break;
    box.per_x[box.count] = 1.0 / (fabs(axis[0]) > 1e-12 ? axis[0] : 1e-12);
    box.width[box.count] = fabs(axis[0]) + fabs(axis[1]) + fabs(axis[2]);
    for (int64_t i = 0; i < 2 * s->count; ++i) {
      const double place = dot(axis, s->corners[i / 2].ends[i % 2]);
      low = place < low ? place : low;
      high = place > high ? place : high;
    }
    /* A curved cell may bulge between its points. */
    const double margin = (is_curved ? 0.25 : 0.01) * (high - low) + 1e-3;
    box.low[box.count] = low - margin, box.high[box.count] = high + margin;
  }
  return box;
}

/* Narrows a range of x to where the line through (0, y, z) comes within `reach` of the hull along
 * each of the lattice's axes. */
static void clip_row(const hull* box, double y, double z, double reach, double range[2]) {
  for (int k = 0; k < box->count; ++k) {
    const double start = box->axes[k][1] * y + box->axes[k][2] * z, margin = reach * box->width[k];
    const double a = (box->low[k] - margin - start) * box->per_x[k];
    const double b = (box->high[k] + margin - start) * box->per_x[k];
    const double low = a < b ? a : b, high = a < b ? b : a;
    range[0] = low > range[0] ? low : range[0];
    range[1] = high < range[1] ? high : range[1];
  }
}

typedef struct mesh_cell {
  const sonde_block* block;
  int64_t id;
  bool is_linear, is_curved;
  double weight;
  tetrahedron linear;
  hull box;
} mesh_cell;

/* `sums` are those of the box `whole`, in which `nodes` lie. */
static void add_nodes(sonde_job* job, const sampler* s, const mesh_cell* cell, sonde_box nodes,
                      sonde_box whole, double* sums) {
  for (int64_t z = nodes.first[2]; z < box_end(nodes, 2); ++z)
    for (int64_t y = nodes.first[1]; y < box_end(nodes, 1); ++y) {
      double range[2] = {(double)nodes.first[0], (double)(box_end(nodes, 0) - 1)};
      clip_row(&cell->box, (double)y, (double)z, 0.0, range);
      if (range[0] > range[1])
        continue;
      const int64_t row =
          ((z - whole.first[2]) * whole.size[1] + y - whole.first[1]) * whole.size[0] -
          whole.first[0];
      for (int64_t x = (int64_t)ceil(range[0]); x <= (int64_t)range[1]; ++x) {
        double* sum = &sums[(row + x) * (s->parts + 1)];
        const int64_t node[] = {x, y, z};
        if (sum[s->parts] < 1.0 &&
            (cell->is_linear
                 ? shares_in_tetrahedron(s, &cell->linear, node)
                 : mesh_interpolate(job, cell->block, cell->id, position_of(s, node), s->shares)))
          add_shares(s, cell->weight, sum);
      }
    }
}

static void add_cubes(sonde_job* job, const sampler* s, const mesh_cell* cell, sonde_box nodes) {
  const double half = 0.5 * (CUBE_SIDE - 1);
  for (int64_t z = nodes.first[2] / CUBE_SIDE * CUBE_SIDE; z < box_end(nodes, 2); z += CUBE_SIDE)
    for (int64_t y = nodes.first[1] / CUBE_SIDE * CUBE_SIDE; y < box_end(nodes, 1);
         y += CUBE_SIDE) {
      double middles[2] = {(double)nodes.first[0] - half, (double)(box_end(nodes, 0) - 1) + half};
      clip_row(&cell->box, (double)y + half, (double)z + half, half + 0.5, middles);
      if (middles[0] > middles[1] || middles[1] < half)
        continue;
      const int64_t first[3] = {(int64_t)(middles[0] + half), y, z};
      const int64_t last = cube_key((int64_t[]){(int64_t)(middles[1] - half), y, z});
      for (int64_t i = cubes_before(&s->nodes, cube_key(first));
           i < s->nodes.cubes && s->nodes.keys[i] <= last; ++i) {
        const sonde_box cube = {{cube_start(s->nodes.keys[i], 0), y, z},
                                {CUBE_SIDE, CUBE_SIDE, CUBE_SIDE}};
        if (s->touched)
          s->touched[i] = 1.0;
        else
          add_nodes(job, s, cell, box_clipped(nodes, cube), cube,
                    s->sums + i * CUBE_NODES * (s->parts + 1));
      }
    }
}

static bool is_all_zero(const sampler* s) {
  for (int64_t i = 0; i < s->count * s->parts; ++i)
    if (fabs(s->values[i]) > 0.0)
      return false;
  return true;
}

static void add_cell(sonde_job* job, const sampler* s, mesh_cell cell) {
  /* A cell that lies between all nodes still touches a cube. */
  const sonde_box nodes = nodes_around_cell(s, s->touched ? 0.5 + slack : slack);
  if (box_is_empty(nodes) || (s->touched && is_all_zero(s)))
    return;
  if (cell.is_linear)
    cell.linear = tetrahedron_of(s);
  if (box_count(nodes) > (cell.is_linear ? 256 : 16))
    cell.box = hull_of_cell(s, cell.is_curved);
  if (s->nodes.keys)
    add_cubes(job, s, &cell, nodes);
  else
    add_nodes(job, s, &cell, nodes, box_of_size(s->lattice->size), s->sums);
}

/* Takes the places and values of a cell's points. Gives whether any of them is a ghost. */
static bool load_cell(sonde_job* job, sampler* s, const sonde_block* block,
                      const sonde_array* values, int64_t own_value, const int64_t* points) {
  s->corners = job_reserve(job, s->corners, s->count, sizeof *s->corners);
  s->values = job_reserve(job, s->values, s->count * s->parts, sizeof *s->values);
  s->shares = job_reserve(job, s->shares, s->count, sizeof *s->shares);
  const sonde_array* ghosts = block_ghost_flags(block, SONDE_ON_POINTS);
  bool has_ghosts = false;
  for (int64_t i = 0; i < s->count; ++i) {
    s->corners[i] = places_of(s, block, points[i]);
    has_ghosts = has_ghosts || (ghost_flags_at(ghosts, points[i]) & GHOST_DUPLICATE);
    for (int64_t k = 0; k < s->parts; ++k)
      s->values[i * s->parts + k] =
          values ? array_number(values, s->parts * (own_value >= 0 ? own_value : points[i]) + k)
                 : s->quantity->constant[k];
  }
  return has_ghosts;
}

static void add_block(sonde_job* job, sampler* s, const sonde_block* block) {
  const sonde_place place = s->quantity->place;
  const sonde_array* values = s->quantity->array ? quantity_find(job, s->quantity, block) : NULL;
  if (values)
    fields_of_array(job, values, (int64_t[]){block_sample_count(block, place), 1, 1});
  const sonde_array* ghosts = block_ghost_flags(block, SONDE_ON_CELLS);
  uint8_t* sides = job_allocate(job, block_sample_count(block, SONDE_ON_POINTS), 1);
  for (int64_t id = 0; id < block_sample_count(block, SONDE_ON_POINTS); ++id)
    sides[id] = sides_beyond(s, places_of(s, block, id));
  const int64_t *size = s->lattice->size, at_once = 4096;
  const bool is_solid = size[0] > 1 && size[1] > 1 && size[2] > 1;

  for (int64_t first = 0; first < block->cells; first += at_once) {
    job_poll(job);
    const sonde_mark mark = job_mark(job);
    const int64_t count = sonde_min(at_once, block->cells - first);
    const sonde_cells cells = mesh_cells(job, block, first, count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t* points = cells.points + cells.offsets[i];
      s->count = cells.offsets[i + 1] - cells.offsets[i];
      uint8_t all_beyond = UINT8_MAX;
      for (int64_t k = 0; k < s->count; ++k)
        all_beyond &= sides[points[k]];
      const int flags = all_beyond ? 0 : ghost_flags_at(ghosts, first + i);
      if (all_beyond || cells.types[i] <= CELL_POLYLINE ||
          (flags & (GHOST_HIDDEN_CELL | GHOST_REFINED_CELL)))
        continue;
      const bool has_ghosts =
          load_cell(job, s, block, values, place == SONDE_ON_CELLS ? first + i : -1, points) ||
          (flags & GHOST_DUPLICATE);
      /* Ghosts count only where nothing else does. */
      add_cell(job, s,
               (mesh_cell){block, first + i,
                           is_solid && cells.types[i] == CELL_TETRAHEDRON && s->count == 4,
                           cells.types[i] >= CELL_QUADRATIC_EDGE, has_ghosts ? 1e-20 : 1.0});
    }
    job_rewind(job, mark);
  }
  job_free(sides);
}

bool box_is_flat(const sonde_vector corners[2], int axis) {
  const double farthest =
      sqrt(fmax(dot(corners[0].at, corners[0].at), dot(corners[1].at, corners[1].at)));
  return corners[1].at[axis] - corners[0].at[axis] <= 1e-9 * farthest;
}

static void add_mesh(sonde_job* job, sonde_mesh_view view, sampler* s) {
  s->lattice = view.lattice, s->quantity = view.quantity;
  s->region = view.region, s->bounds = view.bounds;
  s->parts = view.quantity->components;
  s->corners = NEW(job, places, 8);
  s->values = NEW(job, double, 8 * s->parts);
  s->shares = NEW(job, double, 8);
  for (int axis = 0; axis < 3; ++axis) {
    const double *step = view.lattice->step[axis], squared = dot(step, step);
    s->is_flat[axis] = box_is_flat(view.bounds, axis);
    for (int k = 0; k < 3; ++k)
      s->per_step[axis][k] = squared > 0.0 ? step[k] / squared : 0.0;
  }
  for (int64_t b = 0; b < view.mesh->blocks.count; ++b)
    add_block(job, s, view.mesh->blocks.at[b]);
}

void keep_mesh_cubes(sonde_job* job, sonde_mesh_view view, sparse_nodes* nodes) {
  sampler s = {.nodes = *nodes, .touched = NEW(job, double, nodes->cubes)};
  add_mesh(job, view, &s);
  team_reduce(job, s.touched, nodes->cubes, SONDE_MAXIMUM);
  nodes->cubes = 0;
  for (int64_t i = 0; i < s.nodes.cubes; ++i)
    if (s.touched[i] > 0.0)
      nodes->keys[nodes->cubes++] = nodes->keys[i];
}

void sample_mesh_cubes(sonde_job* job, sonde_mesh_view view, const sparse_nodes* nodes,
                       float* sampled) {
  const sonde_quantity* quantity = view.quantity;
  const int64_t count =
      nodes->keys ? nodes->cubes * CUBE_NODES : box_count(box_of_size(view.lattice->size));
  const int64_t parts = quantity->components;
  sampler s = {.nodes = *nodes, .sums = NEW(job, double, count*(parts + 1))};
  add_mesh(job, view, &s);
  team_reduce(job, s.sums, count * (parts + 1), SONDE_SUM);
  const double scale = quantity->array && quantity_is_scaled(quantity) ? quantity->scale : 1.0;
  for (const double* sum = s.sums; sum < s.sums + count * (parts + 1); sum += parts + 1)
    for (int64_t k = 0; k < parts; ++k)
      *sampled++ = sum[parts] > 0.0 ? (float)(scale * sum[k] / sum[parts]) : NAN;
  job_free(s.sums);
}

void sample_mesh(sonde_job* job, const sonde_input* mesh, const sonde_quantity* quantity,
                 const sonde_even_lattice* lattice, const sonde_vector region[2],
                 const sonde_vector bounds[2], float* sampled) {
  sample_mesh_cubes(job, (sonde_mesh_view){mesh, quantity, lattice, region, bounds},
                    &(sparse_nodes){0}, sampled);
}
