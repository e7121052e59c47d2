/* Runs a box's three passes on the CPU. */
#include "core/parallel.h"
#include "tracking/strain/strain_physics.h"

enum {
  TASK_ITEMS = 1024
};

typedef void strain_step(const strain_job* job, int64_t first, int64_t end);

typedef struct work {
  const strain_job* job;
  strain_step* step;
  int64_t count;
} work;

#define DEFINE_STEP(function)                                                                      \
  static void function##_step(const strain_job* job, int64_t first, int64_t end) {                 \
    const strain_box box = job->box;                                                               \
    for (int64_t at = first; at < end; at += LANE_COUNT)                                           \
      function(&box, at);                                                                          \
  }
DEFINE_STEP(find_links)
DEFINE_STEP(fit_gradient)
DEFINE_STEP(measure_sample)
DEFINE_STEP(follow_point)

static void read_step(const strain_job* job, int64_t first, int64_t end) {
  for (const strain_transfer* input = job->inputs; input < job->inputs + job->input_count; ++input)
    if (first < input->count)
      sonde_field_read(&input->field, first, sonde_min(end, input->count) - first, REAL_TYPE,
                       job->box.memory + input->origin + first);
}

static void finish_step(const strain_job* job, int64_t first, int64_t end) {
  (job->box.has_points ? follow_point_step : measure_sample_step)(job, first, end);
}

static void write_step(const strain_job* job, int64_t first, int64_t end) {
  for (const strain_transfer* to = job->outputs; to < job->outputs + job->output_count; ++to)
    if (first < to->count)
      sonde_field_write(&to->field, first, sonde_min(end, to->count) - first, REAL_TYPE,
                        job->box.memory + to->origin + first);
}

static void run_task(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const work* all = shared;
  all->step(all->job, task * TASK_ITEMS, sonde_min((task + 1) * TASK_ITEMS, all->count));
}

sonde_status SONDE_VARIANT(sonde_strain)(sonde_context* context, const strain_job* job) {
  const int64_t samples = job->box.lattice.count, results = job->box.results.count;
  const work passes[] = {{job, read_step, sonde_max(samples, results)},
                         {job, find_links_step, samples},
                         {job, fit_gradient_step, samples},
                         {job, finish_step, results},
                         {job, write_step, results}};
  const int count = sizeof passes / sizeof *passes;
  const double from = context->span_from, share = (context->span_to - from) / count;
  for (int i = 0; i < count; ++i) {
    /* Once points are being overwritten, it is too late to cancel. */
    if (passes[i].step == write_step && job->box.has_points) {
      write_step(job, 0, results);
      break;
    }
    sonde_progress_span(context, from + i * share, from + (i + 1) * share);
    SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(passes[i].count, TASK_ITEMS), 0, run_task,
                                 &passes[i]));
  }
  return SONDE_OK;
}
