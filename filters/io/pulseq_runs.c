#include "filters/io/pulseq_runs.h"

#include <math.h>
#include <stdlib.h>

/* Gives the highest magnitude. */
static double find_peak(const pulseq_shape* shape, int64_t peak[2]) {
  double highest = 0;
  for (int64_t i = 0; i < shape->count; ++i)
    highest = fmax(highest, fabs(shape->values[i]));
  for (peak[0] = 0; fabs(shape->values[peak[0]]) < (1 - 1e-5) * highest;)
    ++peak[0];
  for (peak[1] = shape->count - 1; fabs(shape->values[peak[1]]) < (1 - 1e-5) * highest;)
    --peak[1];
  return highest;
}

/* The longest run from `first` on. The slopes that pass all its phases narrow with each sample. */
static pulseq_run run_from(const pulseq_block* b, int64_t first, double magnitude_slack) {
  const double phase_slack = 1e-6; /* turns; files round phases to 1e-7 */
  const double steepest = 0.1;     /* turns a sample; beyond it, the steps are the shape */
  const double *magnitudes = b->magnitude.values, *phases = b->phase.values;
  double least = -steepest, most = steepest, turns = 0, excess = 0;
  int64_t end = first + 1;
  for (; end < b->magnitude.count; ++end) {
    if (fabs(magnitudes[end] - magnitudes[first]) > magnitude_slack ||
        (magnitudes[end] == 0) != (magnitudes[first] == 0))
      break;
    const double step = phases ? phases[end] - phases[end - 1] : 0;
    const double next = turns + (step - round(step)), length = (double)(end - first);
    if (next < least * length - phase_slack || next > most * length + phase_slack)
      break;
    least = fmax(least, (next - phase_slack) / length);
    most = fmin(most, (next + phase_slack) / length);
    turns = next;
    excess += magnitudes[end] - magnitudes[first];
  }
  const double count = (double)(end - first);
  return (pulseq_run){first, end, magnitudes[first] + excess / count, phases ? phases[first] : 0,
                      fmin(fmax(turns / fmax(count - 1, 1), least), most)};
}

static bool find_runs(const pulseq_block* b, pulseq_runs* runs) {
  const double slack = (runs->is_coarse ? 1e-3 : 2e-9) * find_peak(&b->magnitude, runs->peak);
  runs->count = 0;
  runs->rows = b->magnitude.count;
  for (int64_t first = 0; first < b->magnitude.count && !b->rf_times.values; ++first) {
    const pulseq_run run = run_from(b, first, slack);
    if (run.end - first < PULSEQ_SHORTEST_RUN)
      continue;
    if (runs->count == runs->room) {
      pulseq_run* more = realloc(runs->at, (size_t)(2 * runs->room + 4) * sizeof *more);
      if (!more)
        return false;
      runs->at = more;
      runs->room = 2 * runs->room + 4;
    }
    runs->at[runs->count++] = run;
    runs->rows -= run.end - first - 1;
    first = run.end - 1;
  }
  return true;
}

const pulseq_runs* pulseq_runs_of(pulseq_run_cache* cache, const pulseq_file* file,
                                  const pulseq_block* block) {
  const pulseq_table* shapes = &file->tables[PULSEQ_SHAPES];
  if (!cache->of_shapes && !(cache->of_shapes = calloc((size_t)shapes->count, sizeof(pulseq_runs))))
    return NULL;
  cache->count = shapes->count;
  const double* shape = pulseq_find(file, PULSEQ_SHAPES, block->rf[RF_MAGNITUDE_SHAPE]);
  pulseq_runs* runs = &cache->of_shapes[(shape - shapes->values) / shapes->width];
  const double long_pulse = 1e4; /* microseconds */
  bool is_coarse = cache->coarsens && block->rf_end - block->rf[RF_DELAY] >= long_pulse;
  for (int axis = 0; axis < 3; ++axis)
    is_coarse = is_coarse && block->gradients[axis].knots == 0;
  const double* phase = block->phase.values;
  if (runs->is_found && runs->phase == phase && runs->is_coarse == is_coarse &&
      runs->has_times == (block->rf_times.values != NULL))
    return runs;
  runs->phase = phase;
  runs->is_coarse = is_coarse;
  runs->has_times = block->rf_times.values != NULL;
  runs->is_found = find_runs(block, runs);
  return runs->is_found ? runs : NULL;
}

void pulseq_release_runs(pulseq_run_cache* cache) {
  for (int64_t i = 0; i < cache->count; ++i)
    free(cache->of_shapes[i].at);
  free(cache->of_shapes);
  *cache = (pulseq_run_cache){0};
}
