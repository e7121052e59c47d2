/* Runs the passes on the CPU, some lines or blocks to a task. */
#include "core/parallel.h"
#include "tracking/strain/lattice_physics.h"
#include "tracking/strain/products_lanes.h"

enum {
  READ_LINES = 16,
  TASK_OPERATIONS = 1 << 19
};

typedef struct work {
  const match_job* job;
  match_pass pass;
  int task_items;
} work;

/* Along a line of blocks, with the late senders just behind the early ones. */
TEAM_FUNCTION void regularise(const match_pass* pass, int item, float* scratch) {
  const int count = pass->level.lattice.count[pass->axis];
  for (int turn = 0; turn < count + 4; ++turn) {
    const int place = sends_early(turn) ? turn : turn - 4;
    if (place >= 0 && place < count)
      send_from(pass, item, place, scratch);
  }
}

static void run_items(const void* shared, int64_t task, void* scratch) {
  const work* all = shared;
  const match_pass pass = all->pass; /* the copy tells the compiler that no store changes it */
  const int first = (int)task * all->task_items;
  for (int item = first; item < sonde_min(first + all->task_items, pass.items); ++item)
    switch (pass.kind) {
#define RUN_FILTER(name, function)                                                                 \
  case name:                                                                                       \
    for (int x = 0; x < pass.source.size[0]; x += LANE_COUNT)                                      \
      function(&pass, item, x);                                                                    \
    break;
#define RUN_TEAM(name, function)                                                                   \
  case name:                                                                                       \
    function(&all->pass, item, scratch);                                                           \
    break;
#define RUN_BLOCK(name, function)                                                                  \
  case name:                                                                                       \
    function(&all->pass, item);                                                                    \
    break;
      FILTER_PASSES(RUN_FILTER)
      TEAM_PASSES(RUN_TEAM)
      BLOCK_PASSES(RUN_BLOCK)
    }
}

static void read_lines(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const match_job* job = shared;
  const int64_t length = job->inputs->size[0], lines = job->inputs->size[1];
  for (int part = 0; part < 2 && job->inputs[part].size[0] > 0; ++part)
    for (int64_t y = task * READ_LINES; y < sonde_min((task + 1) * READ_LINES, 2 * lines); ++y)
      sonde_field_read(&job->frames[part][y / lines], y % lines * length, length, SONDE_FLOAT32,
                       job->memory + job->inputs[part].origin + y * job->inputs[part].row);
}

sonde_status SONDE_VARIANT(sonde_match)(sonde_context* context, const match_job* job) {
  sonde_progress_span(context, 0.0, 0.0);
  SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(2 * job->inputs->size[1], READ_LINES), 0,
                               read_lines, job));
  if (job->given.host)
    memcpy(job->memory + job->given.origin, job->given.host, job->given.floats * sizeof(float));
  double total = 0.0, done = 0.0;
  for (int i = 0; i < job->pass_count; ++i)
    total += job->passes[i].cost * job->passes[i].items;
  for (int i = 0; i < job->pass_count; ++i) {
    work all = {job, job->passes[i], (int)(TASK_OPERATIONS / job->passes[i].cost) + 1};
    all.pass.memory = job->memory;
    const double share = all.pass.cost * all.pass.items / total;
    sonde_progress_span(context, done, done + share);
    done += share;
    SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(all.pass.items, all.task_items),
                                 all.pass.scratch_floats * sizeof(float), run_items, &all));
    if (all.pass.kind == PASS_CRESTS)
      SONDE_TRY(job->choose_crests(context, &all.pass,
                                   (const block_crests*)(job->memory + all.pass.evidence),
                                   blocks_at(&all.pass, all.pass.blocks)));
  }
  memcpy(job->wanted.host, job->memory + job->wanted.origin, job->wanted.floats * sizeof(float));
  return SONDE_OK;
}
