#include "tracking/correlation/schedule.h"

#include <math.h>

enum {
  FIT_STEPS = 4,
  ROUGH_FIT_STEPS = 2,
  SHIFT_BATCH = 11 * GROUPED_SHIFTS, /* on the CPU, whose caches hold a row of their sums */
  GPU_SCORES = 1 << 21,              /* in a batch there, where each launch has its price */
  FLOW_BEYOND_SEARCH = 3,            /* pixels that the fit may add to the search radius */
  ALIGNMENT = 16                     /* floats in a cache line */
};

static int round_up(int value, int step) { return (value + step - 1) / step * step; }

static void fill_gaussian(float* weights, int radius, double sigma) {
  double total = 0.0;
  for (int k = -radius; k <= radius; ++k)
    total += exp(-0.5 * k * k / (sigma * sigma));
  for (int k = 0; k <= radius; ++k)
    weights[k] = (float)(exp(-0.5 * k * k / (sigma * sigma)) / total);
}

void sonde_tracking_configure(const sonde_tracking_params* parameters, int guide_limit,
                              tracking_tile* tile) {
  const double sigma = parameters->window_sigma;
  tile->soft_minimum = parameters->method == SONDE_TRACKING_SOFT_MINIMUM;
  tile->exclude_masked = parameters->exclude_masked;
  tile->search_radius = parameters->search_radius;
  tile->guide_limit = guide_limit;
  tile->flow_limit = (float)(guide_limit + parameters->search_radius + FLOW_BEYOND_SEARCH);
  tile->stiffness = (float)parameters->stiffness;
  tile->minimum_correlation = (float)parameters->minimum_correlation;
  /* The window is cut at 2.5 sigma. A cell's own width adds a variance of 1/4 pixel^2. */
  tile->window_radius = (int)lround(1.25 * sigma);
  fill_gaussian(tile->window, tile->window_radius, 0.5 * sqrt(sigma * sigma - 0.25));
  tile->noise_share = (float)(0.0104 * pow(5.0 / sigma, 1.7));
  tile->blur_gain = (float)(1.7 * pow(5.0 / sigma, 0.3));
  /* Windows that are 2.5 sigma apart share a fifth of their weight. */
  tile->neighbour_distance = 2 * (int)fmax(round(0.625 * sigma), 1.0);
  const double search_sigma = 1.2 * fmax(sigma, 4.0);
  tile->search_window_radius = (int)lround(1.4 * search_sigma / BLOCK_PIXELS);
  fill_gaussian(tile->search_window, (2 * tile->search_window_radius + 1) * BLOCK_PIXELS / 2,
                search_sigma);
  tile->adoption_radius = (int)sonde_divide_up(parameters->search_radius, BLOCK_PIXELS) + 1;
  tile->support_step = (int)lround(search_sigma / 6.0);
}

/* The most blocks that a searched shift spans. */
static int shift_blocks(const tracking_tile* tile) {
  return (tile->search_radius + 2 * GROUPED_SHIFTS) / BLOCK_PIXELS + 1;
}

/* How far a block looks for a better shift, and for support. */
static int neighbour_blocks(const tracking_tile* tile) {
  return (int)sonde_max(tile->adoption_radius, SUPPORT_STEPS * tile->support_step);
}

int sonde_tracking_reach(const tracking_tile* tile) {
  const int to_cells = 3, window = 2 * tile->window_radius, spline = 2;
  if (tile->soft_minimum)
    return to_cells + window + tile->search_radius + spline + 1;
  const int there_and_back = 2 * (int)sonde_divide_up(tile->search_radius, BLOCK_PIXELS);
  const int blocks = 1 + neighbour_blocks(tile) + there_and_back + tile->search_window_radius;
  return to_cells + 2 * tile->neighbour_distance + FIT_STEPS * window + blocks * BLOCK_PIXELS +
         tile->search_radius;
}

static int shift_count(const tracking_tile* tile) {
  const int side = 2 * tile->search_radius + 1;
  return side * round_up(side, 2 * GROUPED_SHIFTS);
}

int sonde_tracking_most_passes(const tracking_tile* tile) {
  const int others = 18;
  return 4 * (int)sonde_divide_up(shift_count(tile), SHIFT_BATCH) + 3 * FIT_STEPS + others;
}

typedef struct planner {
  tracking_job* job;
  tracking_tile* tile;
  int used; /* floats of memory */
  tracking_range cells, blocks, frames;
} planner;

static tracking_range with_layers(tracking_range range, int layers) {
  range.layers = layers;
  return range;
}

/* Wider by at least `x` and taller by `y` on each side. */
static tracking_range grown(const planner* plan, tracking_range range, int x, int y) {
  return (tracking_range){range.x - x, range.y - y, round_up(range.width + 2 * x, plan->job->lanes),
                          range.height + 2 * y, range.layers};
}

static int reserve(planner* plan, int floats) {
  const int first = plan->used;
  plan->used += round_up(floats, ALIGNMENT);
  plan->job->memory_floats = sonde_max(plan->job->memory_floats, plan->used);
  return first;
}

/* The layers of a row lie together. Strides of an odd number of cache lines use all cache sets. */
static sheet add_sheet(planner* plan, tracking_range range) {
  const int before = round_up(range.x < 0 ? -range.x : 0, ALIGNMENT);
  const int layer = round_up(before + range.x + range.width, ALIGNMENT) | ALIGNMENT;
  const int row = (layer * range.layers) | ALIGNMENT;
  return (sheet){reserve(plan, row * range.height) + before - range.y * row, row, layer};
}

/* Each layer is one packed image. */
static sheet add_packed_sheet(planner* plan, tracking_range range) {
  const int layer = range.width * range.height;
  return (sheet){reserve(plan, layer * range.layers) - range.x - range.y * range.width, range.width,
                 layer};
}

static tracking_pass* add_pass(planner* plan, tracking_pass_kind kind, tracking_range range,
                               int cost) {
  tracking_pass* pass = &plan->job->passes[plan->job->pass_count++];
  *pass = (tracking_pass){.kind = kind, .range = range, .cost = cost};
  return pass;
}

/* A sheet that is zero for `margin` points to the left and right of its range. */
static sheet add_sheet_with_margin(planner* plan, tracking_range range, int margin) {
  margin = round_up(margin, plan->job->lanes);
  const sheet added = add_sheet(plan, grown(plan, range, margin, 0));
  for (int side = 0; side < 2; ++side) {
    tracking_range strip = range;
    strip.x = side ? range.x + range.width : range.x - margin;
    strip.width = margin;
    add_pass(plan, PASS_CLEAR, strip, 1)->cleared = added;
  }
  return added;
}

static sheet add_cleared_sheet(planner* plan, tracking_range range) {
  const sheet added = add_sheet(plan, range);
  add_pass(plan, PASS_CLEAR, range, 1)->cleared = added;
  return added;
}

/* The pixels whose gradients the search reads. */
static tracking_range searched_pixels(const planner* plan) {
  const int radius = plan->tile->search_radius;
  const tracking_range pixels = {0, 0, plan->blocks.width * BLOCK_PIXELS,
                                 plan->blocks.height * BLOCK_PIXELS, 2};
  return grown(plan, pixels, round_up(radius, ALIGNMENT), radius + 2 * GROUPED_SHIFTS - 1);
}

static void plan_search(planner* plan) {
  tracking_tile* tile = plan->tile;
  const tracking_range blocks = plan->blocks, pixels = searched_pixels(plan);
  const bool on_gpu = plan->job->lanes == 1;
  const int batches = on_gpu ? GPU_SCORES / SHIFT_BATCH / (blocks.width * blocks.height) : 1;
  const int most = (int)sonde_min(SHIFT_BATCH * sonde_max(batches, 1), shift_count(tile));
  const int picks = on_gpu ? (int)ceil(1.5 * sqrt(most)) : 1;
  const tracking_range gradients = {pixels.x / BLOCK_PIXELS, pixels.y,
                                    round_up(pixels.width / BLOCK_PIXELS, plan->job->lanes),
                                    pixels.height, 2};
  tile->searched_columns = tile->block_columns * BLOCK_PIXELS + tile->search_radius;
  tile->gradients = add_sheet(plan, with_layers(gradients, 2 * 2 * BLOCK_PIXELS));
  tile->overlaps =
      add_sheet_with_margin(plan, with_layers(blocks, OVERLAP_SUMS * (most + GROUPED_SHIFTS)),
                            tile->search_window_radius + shift_blocks(tile));
  tile->scores = add_sheet(plan, with_layers(blocks, 2 * most));
  tile->picks = add_sheet(plan, with_layers(blocks, 2 * MATCH_LAYERS * picks));
  tile->best = add_cleared_sheet(
      plan, grown(plan, with_layers(blocks, BEST_LAYERS), neighbour_blocks(tile), 0));

  add_pass(plan, PASS_GRADIENT, gradients, 60 * BLOCK_PIXELS);
  const int window = 2 * tile->search_window_radius + 1, around = 2 * tile->adoption_radius + 1;
  for (int first = 0; first < shift_count(tile); first += most) {
    const int count = (int)sonde_min(most, shift_count(tile) - first);
    tracking_pass* batch =
        add_pass(plan, PASS_OVERLAP, with_layers(blocks, count / GROUPED_SHIFTS + 1), 800);
    add_pass(plan, PASS_SCORE, with_layers(blocks, 2 * count), 30 + 8 * window * window);
    add_pass(plan, PASS_PICK, with_layers(blocks, 2 * picks), 20 * count / picks + 1);
    add_pass(plan, PASS_MERGE, with_layers(blocks, 2), 10 * picks);
    for (int i = 0; i < 4; ++i) {
      batch[i].first_shift = first;
      batch[i].shift_count = count;
      batch[i].pick_count = picks;
    }
  }
  add_pass(plan, PASS_CONFIRM, blocks, 50);
  add_pass(plan, PASS_ADOPT, blocks, 20 * around * around + 500);
}

static void plan_soft_minimum(planner* plan) {
  const tracking_range pixels = {0, 0, 2 * plan->cells.width, 2 * plan->cells.height, 2};
  const tracking_range strips = {0, 0, pixels.width, pixels.height / SOFT_STRIP_ROWS, 1};
  plan->tile->soft_flow = add_sheet(plan, pixels);
  add_pass(plan, PASS_SOFT_MINIMUM, strips, 100 * SOFT_STRIP_ROWS * shift_count(plan->tile));
  add_pass(plan, PASS_LOAD, plan->frames, 10);
}

static void plan_fit(planner* plan, int steps) {
  tracking_tile* tile = plan->tile;
  const tracking_range moments = with_layers(plan->cells, MOMENT_COUNT);
  const int join_cost = 30 * (2 * tile->window_radius + 1);
  tile->cell_moments = add_sheet_with_margin(plan, moments, tile->window_radius);
  tile->row_moments = add_sheet(plan, moments);
  for (int step = 1; step <= steps; ++step) {
    add_pass(plan, PASS_CELL, plan->cells, 400)->last = step == steps;
    add_pass(plan, PASS_ROW, plan->cells, join_cost);
    add_pass(plan, PASS_FIT, plan->cells, join_cost + 100)->last = step == steps;
  }
  add_pass(plan, PASS_VALIDATE, plan->cells, 300);
}

static void plan_progress(tracking_job* job) {
  double total = 0.0;
  for (tracking_pass* pass = job->passes; pass < job->passes + job->pass_count; ++pass) {
    total += (double)pass->cost * pass->range.width * pass->range.height * pass->range.layers;
    pass->progress = total;
  }
  for (tracking_pass* pass = job->passes; pass < job->passes + job->pass_count; ++pass)
    pass->progress =
        job->progress_from + (job->progress_to - job->progress_from) * (pass->progress / total);
}

void sonde_tracking_schedule(tracking_job* job) {
  tracking_tile* tile = &job->tile;
  planner plan = {.job = job, .tile = tile};
  job->pass_count = 0;
  job->memory_floats = 0;
  const int width = round_up(job->columns, BLOCK_PIXELS);
  const int height = round_up(job->rows, BLOCK_PIXELS);
  tile->cell_columns = width / 2;
  tile->cell_rows = height / 2;
  tile->block_columns = width / BLOCK_PIXELS;
  tile->block_rows = height / BLOCK_PIXELS;
  plan.cells = (tracking_range){0, 0, round_up(width / 2, job->lanes), tile->cell_rows, 1};
  plan.blocks =
      (tracking_range){0, 0, round_up(width / BLOCK_PIXELS, job->lanes), tile->block_rows, 1};
  /* The margin also holds the fit's reach, the spline and paired loads. */
  plan.frames =
      grown(&plan, searched_pixels(&plan), round_up(tile->guide_limit, ALIGNMENT) + ALIGNMENT,
            tile->guide_limit + FLOW_BEYOND_SEARCH);

  tile->input = add_packed_sheet(
      &plan, (tracking_range){0, 0, tile->width, tile->height, tile->masked ? 3 : 2});
  tile->frames = add_sheet(&plan, plan.frames);
  tile->guide = add_packed_sheet(&plan, with_layers(plan.blocks, 2));
  tile->block_flow = add_sheet(&plan, with_layers(plan.blocks, BLOCK_LAYERS));
  /* The cells around the edge stay invalid. */
  tile->flow = add_cleared_sheet(&plan, grown(&plan, with_layers(plan.cells, CELL_LAYERS),
                                              tile->neighbour_distance, tile->neighbour_distance));
  add_pass(&plan, PASS_LOAD, plan.frames, 10)->repeat_edges = tile->soft_minimum;

  /* The search, the fit and the result take turns in the same memory. */
  if (tile->soft_minimum)
    plan_soft_minimum(&plan);
  const int lasting = plan.used;
  if (!tile->soft_minimum)
    plan_search(&plan);
  add_pass(&plan, PASS_SEED, plan.cells, 30);
  plan.used = lasting;
  plan_fit(&plan, tile->soft_minimum ? 1 : tile->rough ? ROUGH_FIT_STEPS : FIT_STEPS);
  plan.used = lasting;
  const int result_left = job->result_left / job->lanes * job->lanes;
  const tracking_range result = {
      result_left, job->result_top,
      round_up(job->result_left + job->result_width - result_left, job->lanes), job->result_height,
      1};
  tile->result = add_packed_sheet(&plan, with_layers(result, FLOW_LAYERS));
  add_pass(&plan, PASS_RESULT, result, 100);
  plan_progress(job);
}
