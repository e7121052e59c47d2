/* A task streams its pixels through the lanes: one that is done takes the next pixel at once. */
#include "core/parallel.h"
#include "solar/stokes/blocks.h"
#include "solar/stokes/fit.h"

enum {
  /* Lanes fall idle only at a task's end, so tasks are long. */
  LONGEST_TASK = 16 * BLOCK
};

typedef struct task_plan {
  const inversion_job* job;
  int length;
} task_plan;

/* A thread's scratch starts with this. The block, the lanes' spectra and the fine grid follow. */
typedef struct workspace {
  fit_state fit;
  observed pixel;
  uint64_t keys[LANE_COUNT];
  int held[LANE_COUNT]; /* each lane's pixel within the task; -1 for none */

  int64_t first;
  int count, next;
  real* block;
  real starts[START_VALUES][BLOCK];
  real results[RESULTS][LONGEST_TASK];
} workspace;

static size_t scratch_bytes(const stokes_model* model) {
  const size_t fine = model->direct ? 0 : (size_t)model->points * FINE_VALUES;
  const size_t for_fit =
      block_reals(model) * sizeof(real) + ((size_t)model->samples * 4 + fine) * sizeof(lane);
  const size_t for_cube = synthesis_scratch_bytes(model);
  return sizeof(workspace) + (for_fit > for_cube ? for_fit : for_cube);
}

static void read_block(const inversion_job* job, workspace* work) {
  const int64_t first = work->first + work->next;
  const int count = (int)sonde_min(BLOCK, work->count - work->next);
  real inputs[INPUTS][BLOCK];
  for (int i = 0; i < INPUTS; ++i)
    read_row(&job->inputs[i], first, count, inputs[i]);
  for (int sample = 0; sample < job->plan.model.samples; ++sample)
    for (int s = 0; s < 4; ++s)
      read_row(&job->stokes[s], sample * job->pixels + first, count,
               spectra_at(block_spectra(work->block, 0), sample, s));
  for (int at = 0; at < count; at += LANE_COUNT) {
    lane values[INPUTS], start[START_VALUES];
    for (int i = 0; i < INPUTS; ++i)
      values[i] = lane_load(&inputs[i][at]);
    first_start(&job->plan, block_spectra(work->block, at), values, start);
    for (int i = 0; i < START_VALUES; ++i)
      lane_store(&work->starts[i][at], start[i]);
  }
  /* A genetic task is one block, so the lanes' spectra are not in use yet. */
  for (int at = 0; at < count && job->plan.generations > 0 && sonde_task_goes_on(work); ++at)
    if (work->starts[START_SAMPLES][at] > 0)
      evolve_pixel(&job->plan, pixel_key(&job->keys, first + at), block_spectra(work->block, at),
                   work->starts[0] + at, work->pixel.stokes.data);
}

/* Gives lane l the next pixel that is to be fitted. False if there is none. */
static bool take_pixel(const inversion_job* job, workspace* work, int l) {
  for (; work->next < work->count; ++work->next) {
    const int at = work->next % BLOCK;
    if (at == 0)
      read_block(job, work);
    if (work->starts[START_SAMPLES][at] == 0) {
      for (int r = 0; r < RESULTS; ++r)
        work->results[r][work->next] = blank_result(r);
      continue;
    }
    for (int i = 0; i < START_VALUES; ++i)
      work->fit.first[i][l] = work->starts[i][at];
    for (int64_t i = 0; i < 4 * (int64_t)job->plan.model.samples; ++i)
      work->pixel.stokes.data[i * LANE_COUNT + l] = work->block[i * BLOCK + at];
    work->keys[l] = pixel_key(&job->keys, work->first + work->next);
    work->held[l] = work->next++;
    return true;
  }
  return false;
}

/* Gives the lanes that hold a pixel. */
static lane_mask refill(const inversion_job* job, workspace* work) {
  lane fresh = {0}, active = {0};
  for (int l = 0; l < LANE_COUNT; ++l) {
    fresh[l] = work->held[l] < 0 && take_pixel(job, work, l) ? REAL(1) : REAL(0);
    active[l] = work->held[l] < 0 ? REAL(0) : REAL(1);
  }
  begin_pixel(&work->fit, lane_greater(fresh, (lane){0}));
  work->pixel.shift = work->fit.first[START_SHIFT];
  return lane_greater(active, (lane){0});
}

static void retire(const inversion_plan* plan, workspace* work, unsigned done) {
  lane results[RESULTS];
  fit_results(plan, &work->fit, results);
  for (int l = 0; l < LANE_COUNT; ++l)
    if (done >> l & 1) {
      for (int r = 0; r < RESULTS; ++r)
        work->results[r][work->held[l]] = results[r][l];
      work->held[l] = -1;
    }
}

LANE_FUNCTION unsigned advance(const inversion_plan* plan, workspace* work, lane_mask active,
                               bool direct) {
  observed pixel = work->pixel;
  pixel.crew = team_of_one();
  return lane_mask_bits(advance_fit(plan, &pixel, work->keys, active, direct, &work->fit));
}

static unsigned advance_direct(const inversion_plan* plan, workspace* work, lane_mask active) {
  return advance(plan, work, active, true);
}

static unsigned advance_through_instrument(const inversion_plan* plan, workspace* work,
                                           lane_mask active) {
  return advance(plan, work, active, false);
}

static void write_fitted_cube(const inversion_job* job, workspace* work) {
  const synthesis_plan plan = fitted_cube_plan(&job->plan);
  for (int at = 0; at < work->count; at += BLOCK) {
    const int count = (int)sonde_min(BLOCK, work->count - at);
    real inputs[INPUTS][BLOCK] = {{0}}, valid[BLOCK];
    for (int p = 0; p < PARAMETERS; ++p)
      memcpy(inputs[p], &work->results[p][at], (size_t)count * sizeof(real));
    read_row(&job->inputs[INPUT_SHIFT], work->first + at, count, inputs[INPUT_SHIFT]);
    synthesize_block(&plan, &job->keys, inputs, work->first + at, count, job->fitted, valid,
                     work->block);
  }
}

static void invert_task(const void* data, int64_t task, void* scratch) {
  const task_plan* tasks = data;
  const inversion_job* job = tasks->job;
  const stokes_model* model = &job->plan.model;
  workspace* work = scratch;
  memset(work, 0, offsetof(workspace, starts));
  work->first = task * tasks->length;
  work->count = (int)sonde_min(tasks->length, job->pixels - work->first);
  work->block = (real*)(work + 1);
  work->pixel.stokes = packed_spectra(work->block + block_reals(model), 4);
  work->pixel.fine = packed_spectra(spectra_at(work->pixel.stokes, model->samples, 0), FINE_VALUES);
  memset(work->pixel.stokes.data, 0, (size_t)model->samples * 4 * sizeof(lane));
  for (int l = 0; l < LANE_COUNT; ++l)
    work->held[l] = -1;

  for (lane_mask active; lane_any(active = refill(job, work));) {
    if (!sonde_task_goes_on(scratch))
      return;
    unsigned done = 0;
    while (!done)
      done =
          (model->direct ? advance_direct : advance_through_instrument)(&job->plan, work, active);
    retire(&job->plan, work, done);
  }
  for (int r = 0; r < RESULTS; ++r)
    sonde_field_write(&job->results[r], work->first, work->count, REAL_TYPE, work->results[r]);
  if (job->wants_fitted)
    write_fitted_cube(job, work);
}

sonde_status SONDE_VARIANT(sonde_stokes_inversion)(sonde_context* context,
                                                   const inversion_job* job) {
  /* No result depends on a task's length, so it can suit the threads. */
  const int64_t threads = sonde_context_threads(context);
  const int64_t share = sonde_divide_up(job->pixels, threads > 1 ? 4 * threads : 1);
  const int64_t length = job->plan.generations > 0 ? LANE_COUNT : sonde_max(share, LANE_COUNT);
  const task_plan tasks = {job, (int)sonde_min(LONGEST_TASK, length)};
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, tasks.length),
                            scratch_bytes(&job->plan.model), invert_task, &tasks);
}
