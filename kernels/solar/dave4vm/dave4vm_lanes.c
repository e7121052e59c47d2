/* DAVE4VM on the CPU: a patch that fits the cache to a task, and neighbouring pixels on the lanes.
 */
#include "core/parallel.h"
#include "solar/dave4vm/flow_physics.h"

enum {
  PATCH_COLUMNS = 128,
  PATCH_ROWS = 64,
  /* Of all planes, so that their addresses are constants. An odd count of cache lines spreads the
   * rows over the cache's sets. */
  MARGIN = LARGEST_RADIUS + SONDE_WIDEST_LANE,
  PITCH = PATCH_COLUMNS + 2 * MARGIN + SONDE_WIDEST_LANE
};

static int64_t rows_with(int64_t margin) { return PATCH_ROWS + 2 * margin; }

/* A row holds all planes of its stack. Only one row of sums, potential and maps is kept. */
LANE_FUNCTION plane_stack take_stack(real** memory, int64_t planes, int64_t margin, bool one_row) {
  const int64_t row = one_row ? 0 : planes * PITCH;
  const plane_stack stack = {*memory + MARGIN + margin * row, row, PITCH};
  *memory += planes * PITCH * (one_row ? 1 : rows_with(margin));
  return stack;
}

/* The pixels from `from` to before `to` of the frames' row, relative to the patch's `corner`. What
 * lies outside the frames is missing. */
static void read_row(const dave4vm_job* job, plane_stack frames, const int64_t corner[2], int64_t y,
                     int64_t from, int64_t to) {
  const int64_t row = corner[1] + y;
  const bool is_inside = row >= 0 && row < job->frame_size[1];
  const int64_t first = is_inside ? sonde_max(from, -corner[0]) : to;
  const int64_t end = is_inside ? sonde_min(to, job->frame_size[0] - corner[0]) : to;
  for (int plane = 0; plane < FRAME_PLANES; ++plane) {
    real* pixels = stack_at(frames, 0, y, plane);
    for (int64_t x = from; x < first; ++x)
      pixels[x] = NAN;
    if (is_inside)
      sonde_field_read(&job->frames[plane], row * job->frame_size[0] + corner[0] + first,
                       end - first, REAL_TYPE, pixels + first);
    for (int64_t x = end; x < to; ++x)
      pixels[x] = NAN;
  }
}

static int64_t whole_lanes(int64_t count) {
  return sonde_divide_up(count, LANE_COUNT) * LANE_COUNT;
}

static void fit_patch(const void* data, int64_t task, void* scratch) {
  const dave4vm_job* job = data;
  const flow_model model = job->model;
  const int64_t across = sonde_divide_up(job->size[0], PATCH_COLUMNS);
  const int64_t left = task % across * PATCH_COLUMNS, top = task / across * PATCH_ROWS;
  const int64_t columns = sonde_min(PATCH_COLUMNS, job->size[0] - left);
  const int64_t rows = sonde_min(PATCH_ROWS, job->size[1] - top);
  const int64_t corner[2] = {job->first_pixel[0] + left, job->first_pixel[1] + top};
  const int64_t reach = model.reach, halo = reach + SLOPE_REACH;
  real* memory = scratch;
  flow_patch patch;
  patch.frames = take_stack(&memory, FRAME_PLANES, halo, false);
  patch.terms = take_stack(&memory, TERMS, reach, false);
  patch.column_sums = take_stack(&memory, COLUMN_SUMS, 0, true);
  patch.potential = take_stack(&memory, 2, 0, true);
  patch.maps = take_stack(&memory, FLOW_MAPS, 0, true);

  const int64_t width = whole_lanes(columns), side = whole_lanes(reach);
  const int64_t frame_side = side + whole_lanes(SLOPE_REACH);
  for (int64_t y = -halo; y < rows + halo; ++y) {
    read_row(job, patch.frames, corner, y, -frame_side, width + frame_side);
    for (int64_t x = -frame_side; x < width + frame_side; x += LANE_COUNT)
      join_frames(&model, &patch, x, y);
  }
  for (int64_t y = -reach; y < rows + reach; ++y)
    for (int64_t x = -side; x < width + side; x += LANE_COUNT)
      store_terms(&model, &patch, x, y);
  memset(stack_at(patch.potential, 0, 0, 0), 0, sizeof(real) * (PITCH + PATCH_COLUMNS));
  for (int64_t y = 0; y < rows; ++y) {
    const int64_t first = (top + y) * job->size[0] + left;
    for (int k = 0; k < 2; ++k)
      sonde_field_read(&job->potential[k], first, columns, REAL_TYPE,
                       stack_at(patch.potential, 0, y, k));
    for (int64_t x = -side; x < width + side; x += LANE_COUNT)
      sum_columns(&model, &patch, x, y);
    for (int64_t x = 0; x < width; x += LANE_COUNT)
      fit_flow(&model, &patch, x, y);
    for (int map = 0; map < FLOW_MAPS; ++map)
      sonde_field_write(&job->maps[map], first, columns, REAL_TYPE,
                        stack_at(patch.maps, 0, y, map));
  }
}

sonde_status SONDE_VARIANT(sonde_dave4vm)(sonde_context* context, const dave4vm_job* job) {
  const int64_t lines = FRAME_PLANES * rows_with(job->model.reach + SLOPE_REACH) +
                        TERMS * rows_with(job->model.reach) + COLUMN_SUMS + 2 + FLOW_MAPS;
  return sonde_parallel_for(context,
                            sonde_divide_up(job->size[0], PATCH_COLUMNS) *
                                sonde_divide_up(job->size[1], PATCH_ROWS),
                            (size_t)lines * PITCH * sizeof(real), fit_patch, job);
}
