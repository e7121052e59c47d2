#include "tracking/strain/match_schedule.h"

#include <math.h>

enum {
  BLOCK_FLOATS = sizeof(block) / sizeof(float),
  CRESTS_FLOATS = sizeof(block_crests) / sizeof(float),
  LONGEST_REACH = 1024
};

static int round_up(int64_t value, int multiple) {
  return (int)(sonde_divide_up(value, multiple) * multiple);
}

/* `pitch` is in the level's samples, and `spacing` is theirs. The prior is cut at three sigma. */
static void set_prior(const sonde_matching_params* parameters, const double pitch[2],
                      const double spacing[2], match_level* level) {
  for (int along = 0; along < 2; ++along)
    for (int axis = 0; axis < 2; ++axis) {
      const double width =
          pitch[along] * spacing[along] * parameters->strain_sigma[axis] / spacing[axis];
      level->reach[along][axis] = (int32_t)fmin(ceil(3.0 * width - 1e-9), LONGEST_REACH);
      level->penalty[along][axis] = fmin(0.5 / (width * width), 1e20);
    }
}

/* Gives the floats that a correlation needs. On the GPU the window's rows fall into different
 * banks: those of a refinement for plain threads, and those of a search for the matrix units. */
static int lay_out_correlation(int lanes, bool own_map, match_level* level) {
  scratch_layout* layout = &level->scratch;
  const int height = 2 * level->radius[1] + 1, width = 2 * level->radius[0] + 1;
  const int lines = level->lags[1] + height - 1;
  level->map_row = round_up(level->lags[0], lanes);
  layout->pattern_row = round_up(width, lanes > 1 ? lanes : 8);
  const int read = round_up(level->lags[0], 9) + layout->pattern_row - 1;
  layout->window_row =
      lanes > 1 ? round_up(level->map_row + width - 1, lanes)
      : own_map
          ? read | 1
          : round_up(sonde_max(read - 4, round_up(level->lags[0], 8) + round_up(width - 1, 8)), 8) +
                4;
  layout->line_row = round_up(width + width / 4 + 2 * BLOCK_LINE_MARGIN, lanes) + lanes;
  layout->pattern = 0;
  layout->window = height * layout->pattern_row;
  layout->map = layout->window + (lines + ROW_GROUP) * layout->window_row;
  layout->spare = layout->map + (own_map ? level->lags[1] * level->map_row : 0);
  const int resampled = height * (SOURCE_FLOATS + layout->line_row);
  const int sums = (lanes > 1 ? 4 : 2) * (level->lags[1] + ROW_GROUP) * layout->window_row;
  const int folded = 2 * ((lines + 8) * layout->window_row + (height + 4) * layout->pattern_row +
                          (level->lags[1] + 4) * level->map_row);
  return round_up(layout->spare + sonde_max(sonde_max(resampled, sums), lanes > 1 ? folded : 0),
                  SONDE_WIDEST_LANE);
}

static int lay_out_dilation(int lanes, match_level* level) {
  const int reach = (int)sonde_max(level->reach[0][0], level->reach[1][0]);
  const int margin = round_up(2 * reach, lanes) + 2 * (int)sonde_max(lanes, ROW_GROUP);
  const int odd = lanes == 1; /* so that a GPU's threads can take a row each */
  const int rows = round_up(level->lags[1] + SHARED_LAGS, ROW_GROUP);
  scratch_layout* layout = &level->scratch;
  layout->message_row = round_up(level->map_row + SHARED_LAGS, odd ? ROW_GROUP : lanes) | odd;
  layout->dilation = rows * layout->message_row + margin;
  layout->dilation_row = (level->map_row + 2 * margin) | odd;
  return round_up(rows * (layout->message_row + layout->dilation_row), SONDE_WIDEST_LANE);
}

/* ---- Passes ---- */

typedef struct schedule {
  match_job* job;
  match_pass next; /* what the passes have in common */
  int64_t used;    /* floats of memory */
} schedule;

/* A lane may be loaded across either end. */
static int64_t reserve(schedule* plan, int64_t floats) {
  const int64_t origin = plan->used + SONDE_WIDEST_LANE;
  plan->used = origin + sonde_divide_up(floats, SONDE_WIDEST_LANE) * SONDE_WIDEST_LANE;
  plan->job->memory_floats = sonde_max(plan->job->memory_floats, plan->used + SONDE_WIDEST_LANE);
  return origin;
}

static frame_pair reserve_frames(schedule* plan, int samples, int lines) {
  const int row = round_up(samples, plan->job->lanes);
  return (frame_pair){reserve(plan, INT64_C(2) * row * lines), {samples, lines}, row};
}

static int block_count(const match_level* level) {
  return level->lattice.count[0] * level->lattice.count[1];
}

static void add_pass(schedule* plan, match_pass_kind kind, int items, double cost, int scratch) {
  match_pass* pass = &plan->job->passes[plan->job->pass_count++];
  *pass = plan->next;
  pass->kind = kind;
  pass->items = items;
  pass->cost = cost;
  pass->scratch_floats = scratch;
}

/* For passes that write new blocks, which later passes then read. */
static void add_rewrite(schedule* plan, match_pass_kind kind, double cost, int scratch) {
  add_pass(plan, kind, block_count(&plan->next.level), cost, scratch);
  const int64_t written = plan->next.new_blocks;
  plan->next.new_blocks = plan->next.blocks;
  plan->next.blocks = written;
}

static void normalise_weights(line_filter* filter) {
  for (float* phase = filter->weights; phase < filter->weights + filter->up * filter->taps;
       phase += filter->taps) {
    float total = 0.0F;
    for (int k = 0; k < filter->taps; ++k)
      total += phase[k];
    for (int k = 0; k < filter->taps; ++k)
      phase[k] /= total;
  }
}

static line_filter welch_filter(int up) {
  line_filter filter = {.up = up, .down = 1, .first_tap = 1 - SINC_RADIUS, .taps = 2 * SINC_RADIUS};
  for (int phase = 0; phase < up; ++phase)
    for (int k = 0; k < filter.taps; ++k) {
      const double t = (double)phase / up - (filter.first_tap + k);
      const double sinc = phase == 0 ? t == 0.0 : sin(SONDE_PI * t) / (SONDE_PI * t);
      filter.weights[phase * filter.taps + k] =
          (float)(sinc * (1.0 - t * t / (SINC_RADIUS * SINC_RADIUS)));
    }
  normalise_weights(&filter);
  return filter;
}

static line_filter gaussian_filter(int down, double sigma) {
  const int radius = (int)ceil(3.0 * sigma);
  line_filter filter = {.up = 1, .down = down, .first_tap = -radius, .taps = 2 * radius + 1};
  for (int k = -radius; k <= radius; ++k)
    filter.weights[k + radius] = k == 0 ? 1.0F : (float)exp(-0.5 * k * k / (sigma * sigma));
  normalise_weights(&filter);
  return filter;
}

static int filtered_size(const line_filter* filter, int size) {
  return (int)sonde_divide_up((int64_t)size * filter->up, filter->down);
}

/* Applies the filters in the order of `first_axis`. What lies between them is dropped again. */
static frame_pair add_filters(schedule* plan, frame_pair frames, const line_filter filters[2],
                              int first_axis) {
  bool needed[2];
  for (int axis = 0; axis < 2; ++axis)
    needed[axis] = filters[axis].up * filters[axis].down > 1 || filters[1].square;
  if (!needed[0] && !needed[1])
    return frames;
  const frame_pair result = reserve_frames(plan, filtered_size(&filters[0], frames.size[0]),
                                           filtered_size(&filters[1], frames.size[1]));
  const int64_t kept = plan->used;
  for (int axis = first_axis, turn = 0; turn < 2; axis = 1 - axis, ++turn) {
    if (!needed[axis])
      continue;
    plan->next.source = frames;
    frames = turn == 0 && needed[1 - axis] ? reserve_frames(plan, (axis ? frames : result).size[0],
                                                            (axis ? result : frames).size[1])
                                           : result;
    plan->next.target = frames;
    plan->next.filter = filters[axis];
    add_pass(plan, axis ? PASS_FILTER_ACROSS : PASS_FILTER_ALONG, 2 * frames.size[1],
             4.0 * plan->next.source.size[0] * filters[axis].taps, 0);
  }
  plan->used = kept;
  return result;
}

static frame_pair add_decimation(schedule* plan, frame_pair frames, const match_design* design,
                                 int index) {
  const sonde_matching_level* given = &design->parameters.level[index];
  line_filter filters[2];
  for (int axis = 0; axis < 2; ++axis) {
    double sigma = given->decimation[axis] > 1 ? 0.5 * given->decimation[axis] : 0.0;
    if (given->envelope && axis == 0)
      sigma = fmax(sigma, design->envelope_sigma);
    filters[axis] = gaussian_filter(given->decimation[axis], sigma);
  }
  filters[1].square = filters[0].root = given->envelope;
  filters[0].first_tap += index + 1 == SONDE_MATCHING_LEVELS ? design->phase : 0;
  return add_filters(plan, frames, filters, 1);
}

/* Leaves the result in next.posterior. */
static void add_regulariser(schedule* plan, int iterations) {
  match_pass* next = &plan->next;
  const match_level* level = &next->level;
  const int scratch = lay_out_dilation(plan->job->lanes, &next->level), blocks = block_count(level);
  int64_t buffers[2] = {0};
  next->posterior = next->evidence;
  for (int i = 0; i < iterations && blocks > 1; ++i) {
    if (i < 2)
      buffers[i] = reserve(plan, (int64_t)blocks * level->lags[1] * level->map_row);
    next->new_posterior = buffers[i % 2];
    for (int axis = 0; axis < 2; ++axis) {
      const double taps = 2.0 * (level->reach[axis][0] + level->reach[axis][1] + 1);
      next->axis = axis;
      add_pass(plan, PASS_REGULARISE, level->lattice.count[1 - axis],
               2.0 * taps * level->lags[0] * level->lags[1] * level->lattice.count[axis], scratch);
    }
    next->posterior = next->new_posterior;
  }
}

static double correlation_cost(const match_level* level) {
  return (2.0 * level->radius[0] + 1) * (2.0 * level->radius[1] + 1) *
         (200.0 + (double)level->lags[0] * level->lags[1]);
}

static void add_judgement(schedule* plan, bool finest) {
  if (finest)
    add_pass(plan, PASS_SCREEN, block_count(&plan->next.level), 1e4, 0);
  add_rewrite(plan, PASS_JUDGE, 5e3, 0);
}

static void add_repair(schedule* plan) {
  add_pass(plan, PASS_SLOPE, block_count(&plan->next.level), 2e4, 0);
  add_rewrite(plan, PASS_REPAIR, 2e3, 0);
  add_rewrite(plan, PASS_REPAIR, 2e3, 0);
}

static void add_level(schedule* plan, const sonde_matching_params* parameters, bool finest) {
  match_pass* next = &plan->next;
  match_level* level = &next->level;
  const block_lattice* lattice = &level->lattice;
  const int blocks = block_count(level);
  set_prior(parameters, (double[]){lattice->pitch[0], lattice->pitch[1]},
            (double[]){lattice->step[0], lattice->step[1] * next->aspect}, level);
  /* Coarse blocks are long and not yet scaled, so they correlate less. */
  next->minimum_correlation = (float)(parameters->minimum_correlation * (finest ? 1.0 : 0.5));
  next->by_sinc = finest;
  add_rewrite(plan, PASS_GUIDE, 5e3, 0);
  const int scratch = lay_out_correlation(plan->job->lanes, false, level);
  next->evidence = reserve(plan, (int64_t)blocks * level->lags[1] * level->map_row);
  add_pass(plan, PASS_MATCH, blocks, correlation_cost(level), scratch);
  add_regulariser(plan, parameters->iterations);
  add_pass(plan, PASS_LOCATE, blocks, 4.0 * level->lags[0] * level->lags[1], 0);
  add_pass(plan, PASS_INTERPOLATE, blocks, finest ? 1e5 : 1e4, 0);
  add_judgement(plan, finest);
}

/* Cleans one of the job's inputs into `cleaned`. The input's memory is free again afterwards. */
static void add_cleaning(schedule* plan, frame_pair input, frame_pair cleaned) {
  plan->next.source = input;
  plan->next.target = cleaned;
  add_pass(plan, PASS_CLEAN, 2 * input.size[1], 40.0 * input.size[0], 0);
}

/* From the frames as given to upsampled RF. */
static frame_pair add_upsampling(schedule* plan, const int upsampling[2],
                                 const sonde_matching_frames* frames) {
  match_pass* next = &plan->next;
  const int samples = (int)frames->first.size[0], lines = (int)frames->first.size[1];
  const int parts = frames->quadrature[0].data ? 2 : 1;
  frame_pair cleaned[2] = {0};
  next->defects = reserve_frames(plan, samples, lines);
  for (int part = 0; part < parts; ++part)
    cleaned[part] = reserve_frames(plan, samples, lines);
  next->quadrature = cleaned[1];
  const int64_t before_inputs = plan->used;
  for (int part = 0; part < 2; ++part)
    plan->job->inputs[part] = part < parts ? reserve_frames(plan, samples, lines) : (frame_pair){0};
  for (int part = 0; part < parts; ++part)
    add_cleaning(plan, plan->job->inputs[part], cleaned[part]);
  plan->used = before_inputs;
  if (parts == 2) {
    next->source = cleaned[0];
    next->target = reserve_frames(plan, samples * upsampling[0], lines);
    next->carrier = frames->carrier;
    add_pass(plan, PASS_MODULATE, 2 * lines, 8.0 * IQ_RADIUS * next->target.size[0], 0);
  }
  const line_filter filters[2] = {welch_filter(parts == 2 ? 1 : upsampling[0]),
                                  welch_filter(upsampling[1])};
  return add_filters(plan, next->target, filters, 0);
}

static void add_refinement(schedule* plan) {
  match_level* level = &plan->next.level;
  level->lags[0] = 9;
  level->lags[1] = 5;
  const int scratch = lay_out_correlation(plan->job->lanes, true, level);
  add_repair(plan);
  add_rewrite(plan, PASS_REFINE, correlation_cost(level), scratch);
  add_judgement(plan, true);
}

static void add_crests(schedule* plan) {
  match_pass* next = &plan->next;
  match_level* level = &next->level;
  level->lags[0] = 2 * (int)ceil((CREST_REACH + 0.4) * next->period / level->lattice.step[0]) + 1;
  level->lags[1] = 5;
  const int scratch = lay_out_correlation(plan->job->lanes, true, level);
  const int64_t kept = plan->used;
  next->evidence = reserve(plan, (int64_t)block_count(level) * CRESTS_FLOATS);
  add_pass(plan, PASS_SLOPE, block_count(level), 2e4, 0);
  add_pass(plan, PASS_CRESTS, block_count(level), correlation_cost(level), scratch);
  add_judgement(plan, true);
  plan->used = kept;
}

void sonde_schedule_matching(const match_design* design, const sonde_matching_frames* frames,
                             const match_pass* common, match_job* job) {
  const sonde_matching_params* parameters = &design->parameters;
  schedule plan = {job, *common, 0};
  match_pass* next = &plan.next;
  job->pass_count = 0;
  job->memory_floats = 0;
  next->strain_limit = (float)parameters->strain_limit;
  next->most_defects = parameters->most_defects;
  next->scaling = parameters->scaling;
  next->on_posterior = parameters->peak_source == SONDE_PEAK_POSTERIOR;

  next->band_offset = (float)design->band_offset;
  next->period = (float)design->period;
  next->cells = (float)design->cells;

  const int first = SONDE_MATCHING_LEVELS - parameters->levels;
  int64_t most_blocks = 0;
  for (int index = first; index < SONDE_MATCHING_LEVELS; ++index)
    most_blocks = sonde_max(most_blocks, block_count(&design->levels[index]));
  next->blocks = reserve(&plan, most_blocks * BLOCK_FLOATS);
  next->new_blocks = reserve(&plan, most_blocks * BLOCK_FLOATS);

  const frame_pair upsampled = add_upsampling(&plan, parameters->upsampling, frames);
  const int64_t before_level = plan.used;
  for (int index = first; index < SONDE_MATCHING_LEVELS; ++index) {
    if (index > first) {
      add_repair(&plan);
      next->coarser = next->level.lattice;
    }
    plan.used = before_level;
    next->level = design->levels[index];
    next->level.frames = add_decimation(&plan, upsampled, design, index);
    add_level(&plan, parameters, index + 1 == SONDE_MATCHING_LEVELS);
  }

  /* The crests are chosen early, so that the refinements start on them; and last, since those
   * bring in blocks that had no match. */
  for (int i = 0; i < parameters->refinements; ++i) {
    add_refinement(&plan);
    if (design->period > 0.0 && (i == 0 || i + 1 == parameters->refinements))
      add_crests(&plan);
  }
  job->wanted.origin = next->blocks;
  job->wanted.floats = (int64_t)block_count(&next->level) * BLOCK_FLOATS;
}

match_level sonde_schedule_regulariser(const sonde_matching_params* parameters,
                                       const sonde_correlation_maps* maps, match_job* job) {
  schedule plan = {.job = job};
  match_level* level = &plan.next.level;
  for (int axis = 0; axis < 2; ++axis) {
    level->lattice.count[axis] = maps->blocks[axis];
    level->lags[axis] = maps->lags[axis];
  }
  level->map_row = round_up(level->lags[0], job->lanes);
  set_prior(parameters, maps->pitch, maps->spacing, level);
  job->wanted.floats = (int64_t)block_count(level) * level->lags[1] * level->map_row;
  job->given.origin = plan.next.blocks = reserve(&plan, (int64_t)block_count(level) * BLOCK_FLOATS);
  plan.next.evidence = reserve(&plan, job->wanted.floats);
  job->given.floats = plan.next.evidence + job->wanted.floats - job->given.origin;
  add_regulariser(&plan, parameters->iterations);
  job->wanted.origin = plan.next.posterior;
  return *level;
}
