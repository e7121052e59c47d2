#include "filters/tracking/seeds.h"

#include "filters/core/mesh.h"
#include "filters/core/team.h"

#include <stdlib.h>

/* A row of mesh_outlines(). */
typedef struct edge {
  double outline;
  sonde_vector ends[2];
} edge;

/* Where an outline crosses a row of samples. */
typedef struct crossing {
  double outline, row, column;
} crossing;
typedef LIST(crossing) crossing_list;

static sonde_numbers samples_where(sonde_job* job, const sonde_grid* grid, const bool* wanted) {
  const sonde_box whole = grid_whole(grid);
  int64_t count = 0;
  for (int64_t i = 0; i < box_count(whole); ++i)
    count += !wanted || wanted[i];
  const sonde_numbers seeds = numbers_new(job, 3 * count);
  for (int64_t i = 0, next = 0; next < seeds.count; ++i)
    if (!wanted || wanted[i]) {
      const int64_t* size = whole.size;
      vector_store(grid_position(grid, (int64_t[]){i % size[0], i / size[0] % size[1],
                                                   i / size[0] / size[1]}),
                   seeds.at + next);
      next += 3;
    }
  return seeds;
}

sonde_numbers seed_everywhere(sonde_job* job, const sonde_grid* grid) {
  return team_rank(job) == 0 ? samples_where(job, grid, NULL) : (sonde_numbers){0};
}

sonde_numbers seed_at_points(sonde_job* job, const sonde_input* region) {
  sonde_message* outgoing = NEW(job, sonde_message, team_size(job));
  for (int64_t b = 0; b < region->blocks.count; ++b) {
    const sonde_block* block = region->blocks.at[b];
    const sonde_array* ghosts = block_ghost_flags(block, SONDE_ON_POINTS);
    for (int64_t i = 0; i < block_sample_count(block, SONDE_ON_POINTS); ++i)
      if (!(ghost_flags_at(ghosts, i) & GHOST_DUPLICATE))
        vector_store(block_point(block, i), message_extend(job, outgoing, sizeof(sonde_vector)));
  }
  sonde_message* incoming = team_exchange(job, outgoing);
  sonde_numbers seeds = {0};
  for (int rank = 0; rank < team_size(job); ++rank)
    while (message_has_more(&incoming[rank]))
      APPEND(job, seeds, *(const double*)message_consume(job, &incoming[rank], sizeof(double)));
  return seeds;
}

/* In steps from the grid's corner. */
static double place_along(const sonde_grid* grid, int axis, sonde_vector point) {
  const sonde_vector step = grid_step(grid, axis),
                     offset = vector_difference(point, grid_corner(grid));
  return dot(offset.at, step.at) / dot(step.at, step.at);
}

static double next_sample(const sonde_grid* grid, int axis, double place) {
  return fmin(fmax(ceil(place), 0.0), (double)grid->axes[axis].size);
}

static void add_crossings(sonde_job* job, const sonde_grid* grid, const int axes[2], edge line,
                          crossing_list* crossings) {
  const double x0 = place_along(grid, axes[0], line.ends[0]),
               x1 = place_along(grid, axes[0], line.ends[1]);
  const double y0 = place_along(grid, axes[1], line.ends[0]),
               y1 = place_along(grid, axes[1], line.ends[1]);
  const int64_t end = (int64_t)next_sample(grid, axes[1], fmax(y0, y1));
  for (int64_t row = (int64_t)next_sample(grid, axes[1], fmin(y0, y1)); row < end; ++row)
    APPEND(job, *crossings,
           (crossing){line.outline, (double)row,
                      next_sample(grid, axes[0], x0 + (x1 - x0) * ((double)row - y0) / (y1 - y0))});
}

/* Collective. Outline 0 has the lines of all blocks, and the others are numbered through. */
static crossing_list crossings_of(sonde_job* job, const sonde_input* region, const sonde_grid* grid,
                                  const int axes[2]) {
  sonde_message* outgoing = NEW(job, sonde_message, team_size(job));
  for (int64_t b = 0; b < region->blocks.count; ++b) {
    const sonde_numbers rows = mesh_outlines(job, region->blocks.at[b]);
    message_put_numbers(job, outgoing, rows.at, rows.count);
  }
  sonde_message* incoming = team_exchange(job, outgoing);
  crossing_list crossings = {0};
  double outlines = 0.0;
  for (int rank = 0; rank < team_size(job); ++rank)
    while (message_has_more(&incoming[rank])) {
      const sonde_numbers rows = message_take_numbers(job, &incoming[rank]);
      const double before = outlines;
      for (const double* row = rows.at; row < rows.at + rows.count; row += 7) {
        const edge line = {row[0] > 0.0 ? before + row[0] : 0.0,
                           {vector_of(row + 1), vector_of(row + 4)}};
        outlines = fmax(outlines, line.outline);
        add_crossings(job, grid, axes, line, &crossings);
      }
    }
  return crossings;
}

static int compare_crossings(const void* first, const void* second) {
  const crossing *a = first, *b = second;
  return a->outline != b->outline ? compare_numbers(&a->outline, &b->outline)
         : a->row != b->row       ? compare_numbers(&a->row, &b->row)
                                  : compare_numbers(&a->column, &b->column);
}

/* The even-odd rule: the samples between each odd crossing of a row and the next are inside. */
sonde_numbers seed_inside(sonde_job* job, const sonde_input* region, const sonde_grid* grid) {
  const sonde_box whole = grid_whole(grid);
  if ((whole.size[0] == 1) + (whole.size[1] == 1) + (whole.size[2] == 1) != 1)
    fail(job, "Seeding is Inside, which needs Input to be a plane. Set Seeding to Points.");
  const int axes[2] = {whole.size[0] > 1 ? 0 : 1, whole.size[2] > 1 ? 2 : 1};
  const crossing_list crossings = crossings_of(job, region, grid, axes);
  if (team_rank(job) != 0)
    return (sonde_numbers){0};
  if (crossings.count > 0)
    qsort(crossings.at, (size_t)crossings.count, sizeof(crossing), compare_crossings);
  bool* inside = NEW(job, bool, box_count(whole));
  for (int64_t i = 0; i < crossings.count; i += 2) {
    const crossing* in = &crossings.at[i];
    if (i + 1 == crossings.count || in[1].outline != in->outline || in[1].row != in->row)
      fail(job, "Region has a line that is not closed. Close it, or set Seeding to Points.");
    for (int64_t column = (int64_t)in->column; column < (int64_t)in[1].column; ++column)
      inside[(int64_t)in->row * whole.size[axes[0]] + column] = true;
  }
  const sonde_numbers seeds = samples_where(job, grid, inside);
  if (seeds.count == 0)
    fail(job,
         "No sample of Input lies inside Region. Move or enlarge it, or set Seeding to Points.");
  return seeds;
}
