/* Each level has half the spacing of the one before, and covers the moving cells that were not yet
 * in a wide vessel there. */
#include "filters/ultrasound/vessels.h"

#include "filters/core/stage.h"

#include <stdlib.h>

enum {
  CORE_DEPTH = 3,   /* in steps: a vessel is wide if it has nodes this far from all walls */
  CORE_REACH = 7,   /* from those to its farthest corners, and half of a finer cube beyond */
  LEAST_DEPTH = 1,  /* the same for a vessel that will do when the memory is used up */
  MOST_CUBES = 8000 /* in a level, which then has 49 MB */
};

/* Thin vessels are left as they are once the gate hears this little of them, beside the wide ones.
 */
#define NEGLIGIBLE 2e-3

flow_level new_flow_level(sonde_job* job, sonde_even_lattice lattice, sparse_nodes nodes) {
  const int64_t list[3] = {nodes.cubes * CUBE_NODES, 1, 1};
  const sonde_fields velocity =
      fields_allocate(job, nodes.keys ? list : lattice.size, 3, SONDE_FLOAT32);
  job_keep(velocity.memory, job_pool(job));
  if (nodes.keys)
    job_keep(nodes.keys, job_pool(job));
  flow_level level = {.nodes = nodes, .velocity = {velocity.at[0], velocity.at[1], velocity.at[2]}};
  COPY_LATTICE(level, lattice);
  return level;
}

void free_flow_level(const flow_level* level) {
  job_free(level_values(level));
  job_free(level->nodes.keys);
}

static bool has_blood(const flow_level* level, int64_t number) {
  const float* velocity = level_values(level) + 3 * number;
  return fabsf(velocity[0]) + fabsf(velocity[1]) + fabsf(velocity[2]) > 0.0F;
}

/* One line of a cube's flags, between those of its two neighbours along an axis. */
typedef struct flag_line {
  bool at[3 * CUBE_SIDE];
} flag_line;

/* Which of the nodes round a line have the flag `value`. Those of absent cubes are not set, and
 * those beyond the lattice have neither value. */
static flag_line line_with(const flow_level* level, const bool* flags, bool value,
                           const int64_t firsts[3], int64_t start, int axis, int64_t offset) {
  const int64_t stride = axis == 0 ? 1 : axis == 1 ? CUBE_SIDE : CUBE_SIDE * CUBE_SIDE;
  flag_line line;
  for (int i = 0; i < 3 * CUBE_SIDE; ++i) {
    const int64_t node = start + i - CUBE_SIDE, first = firsts[i / CUBE_SIDE];
    line.at[i] = node >= 0 && node < level->size[axis] &&
                 (first >= 0 && flags[first + offset + i % CUBE_SIDE * stride]) == value;
  }
  return line;
}

/* Gives `value` to each node within `reach` steps along an axis of one that has it. */
static void spread_along(const flow_level* level, int axis, bool value, int reach,
                         const bool* flags, bool* spread) {
  const int64_t stride = axis == 0 ? 1 : axis == 1 ? CUBE_SIDE : CUBE_SIDE * CUBE_SIDE;
  for (int64_t cube = 0; cube < level->nodes.cubes; ++cube) {
    const int64_t key = level->nodes.keys[cube], next = (int64_t)1 << axis * CUBE_KEY_BITS;
    const int64_t firsts[3] = {first_of_cube(&level->nodes, key - next), cube * CUBE_NODES,
                               first_of_cube(&level->nodes, key + next)};
    for (int64_t row = 0; row < CUBE_SIDE * CUBE_SIDE; ++row) {
      const int64_t offset = row / stride * stride * CUBE_SIDE + row % stride;
      const flag_line line =
          line_with(level, flags, value, firsts, cube_start(key, axis), axis, offset);
      for (int i = CUBE_SIDE - reach, latest = -CUBE_SIDE * 2; i < 2 * CUBE_SIDE + reach; ++i) {
        latest = line.at[i] ? i : latest;
        if (i >= CUBE_SIDE + reach)
          spread[firsts[1] + offset + (i - reach - CUBE_SIDE) * stride] =
              (i - latest <= 2 * reach) == value;
      }
    }
  }
}

static void node_of(const flow_level* level, int64_t number, int64_t node[3]) {
  for (int64_t axis = 0, rest = number; axis < 3; ++axis, rest /= CUBE_SIDE)
    node[axis] = cube_start(level->nodes.keys[number / CUBE_NODES], (int)axis) + rest % CUBE_SIDE;
}

/* Flags the nodes in and just round the vessels with a core of this depth: an erosion of the blood,
 * and then a dilation. Gives NULL if there are none. */
static bool* find_wide_vessels(sonde_job* job, const flow_level* level, int depth) {
  const int64_t count = level_nodes(level);
  bool *flags = NEW(job, bool, count), *other = NEW(job, bool, count), any = false;
  for (int64_t i = 0; i < count; ++i)
    flags[i] = has_blood(level, i);
  for (int pass = 0; pass < 6; ++pass)
    spread_along(level, pass % 3, pass >= 3, pass < 3 ? depth : CORE_REACH,
                 pass % 2 == 0 ? flags : other, pass % 2 == 0 ? other : flags);
  job_free(other);
  for (int64_t i = 0; i < count && !any; ++i)
    any = flags[i] && has_blood(level, i);
  return any ? flags : NULL;
}

/* Roughly how much the gate hears of the share of its box that a node stands for. */
static double heard_at(const int64_t size[3], const int64_t node[3]) {
  double squared = 0.0;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t inside = sonde_min(node[axis], size[axis] - 1);
    const double off = (double)(2 * inside + 1) / (double)size[axis] - 1.0;
    squared += off * off;
  }
  return exp(-8.0 * squared) / (double)box_count(box_of_size(size));
}

static double heard_of_vessels(const flow_level* level, const bool* wide) {
  enum {
    EVERY = 7 /* such node is enough */
  };
  double sum = 0.0;
  int64_t node[3];
  for (int64_t i = 0; i < level_nodes(level); i += EVERY)
    if (wide[i] && has_blood(level, i)) {
      node_of(level, i, node);
      sum += EVERY * heard_at(level->size, node);
    }
  return sum;
}

static void middle_of(int64_t key, int64_t node[3]) {
  for (int axis = 0; axis < 3; ++axis)
    node[axis] = cube_start(key, axis) + CUBE_SIDE / 2;
}

static double heard_of_cubes(const sonde_even_lattice* lattice, const sparse_nodes* nodes) {
  double sum = 0.0;
  int64_t node[3];
  for (int64_t i = 0; i < nodes->cubes; ++i) {
    middle_of(nodes->keys[i], node);
    sum += CUBE_NODES * heard_at(lattice->size, node);
  }
  return sum;
}

/* A flat mesh is the same all along its normal, so an axis along that is not refined. */
static void choose_factors(sonde_mesh_view view, int factors[3]) {
  for (int axis = 0; axis < 3; ++axis) {
    const double* step = view.lattice->step[axis];
    double in_mesh = 0.0;
    for (int k = 0; k < 3; ++k)
      in_mesh += box_is_flat(view.bounds, k) ? 0.0 : step[k] * step[k];
    factors[axis] = in_mesh > 1e-8 * dot(step, step) ? 2 : 1;
  }
}

static int compare_keys(const void* a, const void* b) {
  return (*(const int64_t*)a > *(const int64_t*)b) - (*(const int64_t*)a < *(const int64_t*)b);
}

static sparse_nodes all_cubes(sonde_job* job, const int64_t size[3]) {
  const int64_t counts[3] = {sonde_divide_up(size[0], CUBE_SIDE),
                             sonde_divide_up(size[1], CUBE_SIDE),
                             sonde_divide_up(size[2], CUBE_SIDE)};
  const int64_t count = box_count(box_of_size(counts));
  const sparse_nodes all = {count, NEW(job, int64_t, count)};
  for (int64_t i = 0; i < count; ++i)
    all.keys[i] =
        cube_key((int64_t[]){i % counts[0] * CUBE_SIDE, i / counts[0] % counts[1] * CUBE_SIDE,
                             i / counts[0] / counts[1] * CUBE_SIDE});
  return all;
}

/* The next level's cubes within this one's, but for those in wide vessels. */
static sparse_nodes finer_cubes(sonde_job* job, const flow_level* level, const bool* wide,
                                const int factors[3]) {
  sparse_nodes finer = {0, NEW(job, int64_t, 8 * level->nodes.cubes)};
  for (int64_t i = 0; i < 8 * level->nodes.cubes; ++i) {
    int64_t first[3], middle[3];
    bool exists = true;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t part = i >> axis & 1;
      first[axis] = factors[axis] * cube_start(level->nodes.keys[i / 8], axis) + part * CUBE_SIDE;
      middle[axis] =
          sonde_min((first[axis] + CUBE_SIDE / 2) / factors[axis], level->size[axis] - 1);
      exists = exists && part < factors[axis] && first[axis] / factors[axis] < level->size[axis];
    }
    if (exists && !(wide && wide[i / 8 * CUBE_NODES + place_in_cube(middle)]))
      finer.keys[finer.cubes++] = cube_key(first);
  }
  qsort(finer.keys, (size_t)finer.cubes, sizeof *finer.keys, compare_keys);
  return finer;
}

/* A node in a thin vessel would spread its blood beyond the finer cubes that stand for it. */
static void clear_thin_vessels(const flow_level* level, const bool* wide, const int factors[3],
                               const sparse_nodes* finer) {
  int64_t node[3];
  for (int64_t i = 0; i < level_nodes(level); ++i) {
    if (wide[i] || !has_blood(level, i))
      continue;
    node_of(level, i, node);
    for (int axis = 0; axis < 3; ++axis)
      node[axis] *= factors[axis];
    if (first_of_cube(finer, cube_key(node)) >= 0)
      level_values(level)[3 * i] = NAN;
  }
}

flow_frame sample_vessels(sonde_job* job, sonde_mesh_view view) {
  int factors[3];
  choose_factors(view, factors);
  sonde_even_lattice lattice = *view.lattice;
  view.lattice = &lattice;
  sparse_nodes nodes = all_cubes(job, lattice.size);
  flow_frame frame = {0};
  double resolved = 0.0;
  for (int depth = 0;; ++depth) {
    const flow_level level = frame.levels[frame.count++] = new_flow_level(job, lattice, nodes);
    sample_mesh_cubes(job, view, &level.nodes, level_values(&level));
    const bool* wide = find_wide_vessels(job, &level, CORE_DEPTH);
    resolved += wide ? heard_of_vessels(&level, wide) : 0.0;
    for (int axis = 0; axis < 3; ++axis) {
      lattice.size[axis] = factors[axis] * (lattice.size[axis] - 1) + 1;
      for (int k = 0; k < 3; ++k)
        lattice.step[axis][k] /= factors[axis];
    }
    nodes = finer_cubes(job, &level, wide, factors);
    keep_mesh_cubes(job, view, &nodes);
    if (heard_of_cubes(&lattice, &nodes) <= NEGLIGIBLE * resolved)
      return frame;
    if (nodes.cubes > MOST_CUBES || depth + 1 == MOST_FLOW_LEVELS) {
      if (resolved == 0.0 && !find_wide_vessels(job, &level, LEAST_DEPTH))
        refuse_unusual(job, "The vessels in the gate are too many or too thin to be resolved. Give "
                            "fewer, as cells that fill them, or shorten GateLength");
      return frame;
    }
    if (wide)
      clear_thin_vessels(&level, wide, factors, &nodes);
    else
      free_flow_level(&frame.levels[--frame.count]);
  }
}
