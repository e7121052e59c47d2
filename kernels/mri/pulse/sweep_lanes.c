/* The CPU driver. A tile of spins goes forwards and backwards while it is in the cache. */
#include "core/parallel.h"
#include "mri/pulse/sweep_physics.h"

enum {
  TILE_LANES = SWEEP_TILE_SPINS / LANE_COUNT
};

typedef struct tile {
  design_spin spins[TILE_LANES];
  dual fields[TILE_LANES];
  turn turns[TILE_LANES];
  passage passages[TILE_LANES];
  fading fadings[TILE_LANES];
  dual m[TILE_LANES], back[TILE_LANES]; /* the torque, or with relaxation the adjoint */
  dual checkpoints[][TILE_LANES];
} tile;

/* Each task has sums of its own, so the threads do not change the order of addition. */
typedef struct driver {
  sonde_context* context;
  const sweep_job* job;
  real *spins, *steps;
  bool second;
  int64_t tasks, sum_count;
  double* sums;
} driver;

/* A loop of its own keeps the chains of dependent instructions short. */
static void find_turns(tile* t, const real* step, bool crank_nicolson) {
  for (int l = 0; l < TILE_LANES; ++l) {
    const dual w = field_of(&t->spins[l], step);
    t->fields[l] = w;
    t->turns[l] = turn_of(w.value, crank_nicolson);
  }
}

static void add_to_step(vector sum, double* sums) {
  sums[0] += (double)lane_sum(sum.x);
  sums[1] += (double)lane_sum(sum.y);
}

static void sweep_rotations(const driver* d, tile* t, double* sums) {
  const int64_t count = d->job->step_count;
  for (int l = 0; l < TILE_LANES; ++l)
    t->passages[l] = no_passage();
  for (int64_t n = 0; n < count; ++n) {
    find_turns(t, d->steps + n * SWEEP_NUMBERS, d->job->crank_nicolson);
    for (int l = 0; l < TILE_LANES; ++l)
      t->passages[l] = passage_after_step(t->passages[l], &t->turns[l], t->fields[l]);
  }
  for (int l = 0; l < TILE_LANES; ++l) {
    lane misfit;
    t->back[l] = final_torque(&t->spins[l], t->passages[l], &misfit);
    sums[2 * count] += (double)lane_sum(misfit);
  }
  for (int64_t n = count - 1; n >= 0; --n) {
    find_turns(t, d->steps + n * SWEEP_NUMBERS, d->job->crank_nicolson);
    vector sum = zero_vector();
    for (int l = 0; l < TILE_LANES; ++l)
      sum = plus(sum, slope_by_rf(&t->spins[l],
                                  torque_back(&t->back[l], &t->turns[l], t->fields[l]), d->second));
    add_to_step(sum, sums + 2 * n);
  }
}

static void update_fadings(tile* t, const real* step, real* duration) {
  for (int l = 0; l < TILE_LANES && step[SWEEP_DURATION] != *duration; ++l)
    t->fadings[l] = fading_over(&t->spins[l], step[SWEEP_DURATION]);
  *duration = step[SWEEP_DURATION];
}

static void sweep_with_relaxation(const driver* d, tile* t, double* sums) {
  const int64_t last = d->job->step_count - 1, stride = d->job->checkpoint_stride;
  const bool crank_nicolson = d->job->crank_nicolson;
  real duration = -1;
  for (int l = 0; l < TILE_LANES; ++l)
    t->m[l] = dual_of(t->spins[l].initial, zero_vector());
  for (int64_t n = 0; n <= last; ++n) {
    const real* step = d->steps + n * SWEEP_NUMBERS;
    update_fadings(t, step, &duration);
    if ((last - n) % stride == 0)
      memcpy(t->checkpoints[(last - n) / stride], t->m, sizeof t->m);
    for (int l = 0; l < TILE_LANES; ++l)
      t->m[l] = relaxing_step(&t->spins[l], &t->fadings[l], step, crank_nicolson, t->m[l]);
  }
  for (int l = 0; l < TILE_LANES; ++l) {
    lane misfit;
    t->back[l] = final_adjoint(&t->spins[l], t->m[l], &misfit);
    sums[2 * last + 2] += (double)lane_sum(misfit);
  }
  for (int64_t n = last; n >= 0; --n) {
    const real* step = d->steps + n * SWEEP_NUMBERS;
    const dual* kept = (last - n) % stride == 0 ? t->checkpoints[(last - n) / stride] : NULL;
    update_fadings(t, step, &duration);
    vector sum = zero_vector();
    for (int l = 0; l < TILE_LANES; ++l) {
      const dual slope = relaxing_step_back(&t->spins[l], &t->fadings[l], step, crank_nicolson,
                                            kept ? kept + l : NULL, &t->m[l], &t->back[l]);
      sum = plus(sum, slope_by_rf(&t->spins[l], slope, d->second));
    }
    add_to_step(sum, sums + 2 * n);
  }
}

static void run_task(const void* untyped, int64_t task, void* scratch) {
  const driver* d = untyped;
  const int64_t count = d->job->spin_count;
  tile* t = scratch;
  double* sums = memset(d->sums + task * d->sum_count, 0, (size_t)d->sum_count * sizeof *sums);
  for (int64_t first = task * SWEEP_TILE_SPINS; first < count && sonde_task_goes_on(scratch);
       first += d->tasks * SWEEP_TILE_SPINS) {
    for (int l = 0; l < TILE_LANES; ++l)
      t->spins[l] = spin_at(d->spins + first + l * LANE_COUNT, count);
    (d->job->relaxes ? sweep_with_relaxation : sweep_rotations)(d, t, sums);
  }
}

static sonde_status run_sweep(void* untyped, const double* steps, bool second, double* sums) {
  driver* d = untyped;
  const sweep_job* job = d->job;
  for (int64_t i = 0; i < job->step_count * SWEEP_NUMBERS; ++i)
    d->steps[i] = (real)steps[i];
  d->second = second;
  const int64_t checkpoints = sonde_divide_up(job->step_count, job->checkpoint_stride);
  SONDE_TRY(sonde_parallel_for(d->context, d->tasks,
                               sizeof(tile) + (size_t)checkpoints * TILE_LANES * sizeof(dual),
                               run_task, d));
  memset(sums, 0, (size_t)d->sum_count * sizeof *sums);
  for (int64_t task = 0; task < d->tasks; ++task)
    for (int64_t i = 0; i < d->sum_count; ++i)
      sums[i] += d->sums[task * d->sum_count + i];
  return SONDE_OK;
}

sonde_status SONDE_VARIANT(sonde_sweep)(sonde_context* context, const sweep_job* job) {
  const int64_t most_tasks = 256, numbers = job->spin_count * SPIN_ROWS;
  driver d = {.context = context,
              .job = job,
              .tasks = sonde_min(job->spin_count / SWEEP_TILE_SPINS, most_tasks),
              .sum_count = 2 * job->step_count + 1};
  d.spins = sonde_allocate(context, numbers, sizeof(real));
  d.steps = sonde_allocate(context, job->step_count * SWEEP_NUMBERS, sizeof(real));
  d.sums = sonde_allocate(context, d.tasks * d.sum_count, sizeof(double));
  sonde_status status = SONDE_ERROR_MEMORY;
  if (d.spins && d.steps && d.sums) {
    for (int64_t i = 0; i < numbers; ++i)
      d.spins[i] = (real)job->spins[i];
    status = job->work(job->user, &(sweeper){run_sweep, &d});
  }
  sonde_free(d.spins);
  sonde_free(d.steps);
  sonde_free(d.sums);
  return status;
}
