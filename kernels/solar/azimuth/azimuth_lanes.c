/* The disambiguation on the CPU. */
#include "core/fft.h"
#include "core/parallel.h"
#include "solar/azimuth/potential_physics.h"
#include "solar/azimuth/region_physics.h"

/* ---- The potential field ---- */

typedef struct derivation {
  const azimuth_job* job;
  int plane;
  int64_t row;
  float *spectrum, *work;
} derivation;

static void derive_row(const void* data, int64_t j, void* scratch) {
  (void)scratch;
  const derivation* all = data;
  const float* from = all->spectrum + j * all->row;
  float* to = all->work + j * all->row;
  for (int64_t i = 0; 2 * i < all->row; i += LANE_COUNT) {
    const int64_t count = sonde_min(LANE_COUNT, all->row / 2 - i);
    real parts[2][LANE_COUNT] = {{0}};
    for (int64_t k = 0; k < 2 * count; ++k)
      parts[k % 2][k / 2] = from[2 * i + k];
    lane re = lane_load(parts[0]), im = lane_load(parts[1]);
    derive_spectrum(all->job, all->plane, i, j, &re, &im);
    for (int64_t k = 0; k < count; ++k) {
      to[2 * (i + k)] = re[k];
      to[2 * (i + k) + 1] = im[k];
    }
  }
}

static sonde_status derive_planes(sonde_context* context, derivation* all) {
  const magnetogram* map = &all->job->map;
  const int64_t nx = all->job->padded[0], ny = all->job->padded[1];
  const size_t row_bytes = (size_t)map->nx * sizeof(float);
  memset(all->spectrum, 0, (size_t)(all->row * ny) * sizeof(float));
  for (int64_t y = 0; y < map->ny; ++y)
    memcpy(all->spectrum + y * all->row, pixel_at(map, FIELD_Z, 0, y), row_bytes);
  SONDE_TRY(sonde_fft_real_image(context, all->spectrum, nx, ny, true));
  for (all->plane = RISE; all->plane <= POTENTIAL_Y; ++all->plane) {
    SONDE_TRY(sonde_parallel_for(context, ny, 0, derive_row, all));
    SONDE_TRY(sonde_fft_real_image(context, all->work, nx, ny, false));
    for (int64_t y = 0; y < map->ny; ++y)
      memcpy(pixel_at(map, all->plane, 0, y), all->work + y * all->row, row_bytes);
  }
  return SONDE_OK;
}

static sonde_status find_potential_field(sonde_context* context, const azimuth_job* job) {
  derivation all = {.job = job, .row = sonde_fft_row_floats(job->padded[0])};
  all.spectrum = sonde_allocate(context, all.row * job->padded[1], sizeof(float));
  all.work = sonde_allocate(context, all.row * job->padded[1], sizeof(float));
  const sonde_status status =
      all.spectrum && all.work ? derive_planes(context, &all) : SONDE_ERROR_MEMORY;
  sonde_free(all.spectrum);
  sonde_free(all.work);
  return status;
}

#define DEFINE_ROW(step)                                                                           \
  static void step##_in_row(const void* data, int64_t y, void* scratch) {                          \
    (void)scratch;                                                                                 \
    const azimuth_job job = *(const azimuth_job*)data;                                             \
    for (int64_t x = 0; x < job.map.nx; x += LANE_COUNT)                                           \
      step(&job, x, y);                                                                            \
  }
DEFINE_ROW(choose_acute_angle)
DEFINE_ROW(measure_pixels)

/* ---- The regions ---- */

enum {
  TASK_PLACES = 1 << 15
};

#define DEFINE_TASK(step)                                                                          \
  static void step##_task(const void* data, int64_t task, void* scratch) {                         \
    (void)scratch;                                                                                 \
    const forest all = *(const forest*)data;                                                       \
    const int64_t end = sonde_min((task + 1) * TASK_PLACES, all.map.plane);                        \
    for (int64_t place = task * TASK_PLACES; place < end; ++place)                                 \
      step(&all, (unsigned)place);                                                                 \
  }
DEFINE_TASK(plant_region)
REGION_ROUND(DEFINE_TASK)
DEFINE_TASK(take_sense)

static sonde_status grow_regions(sonde_context* context, const forest* all) {
  const int64_t tasks = sonde_divide_up(all->map.plane, TASK_PLACES);
#define RUN(step) SONDE_TRY(sonde_parallel_for(context, tasks, 0, step##_task, all));
  RUN(plant_region)
  do {
    *all->changed = 0;
    REGION_ROUND(RUN)
  } while (*all->changed);
  RUN(take_sense)
  return SONDE_OK;
}

static sonde_status orient_regions(sonde_context* context, const azimuth_job* job) {
  SONDE_TRY(sonde_parallel_for(context, job->map.ny, 0, measure_pixels_in_row, job));
  unsigned changed;
  const forest all = {job->map, sonde_allocate(context, job->map.plane, sizeof *all.links),
                      sonde_allocate(context, job->map.plane, sizeof *all.regions), &changed};
  const sonde_status status =
      all.links && all.regions ? grow_regions(context, &all) : SONDE_ERROR_MEMORY;
  sonde_free(all.links);
  sonde_free(all.regions);
  return status;
}

/* ---- The annealing ---- */

/* Every other row, a few for each task. */
typedef struct half_sweep {
  const azimuth_job* job;
  int64_t first_row, rows_per_task;
  uint64_t stream;
  real temperature;
} half_sweep;

static void anneal_rows(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const half_sweep* half = data;
  const azimuth_job job = *half->job; /* or each store would make the compiler read it again */
  const int64_t first = half->first_row + 2 * task * half->rows_per_task;
  for (int64_t y = first; y < sonde_min(job.map.ny, first + 2 * half->rows_per_task); y += 2)
    for (int parity = 0; parity < 2; ++parity)
      /* Every other vector, since a load just after an overlapping store has to wait. */
      for (int64_t start = 0; start <= LANE_COUNT; start += LANE_COUNT)
        for (int64_t x = start; x < job.map.nx; x += (int64_t)2 * LANE_COUNT)
          anneal_pixels(&job, x, y, parity, half->stream, half->temperature);
}

sonde_status SONDE_VARIANT(sonde_azimuth)(sonde_context* context, const azimuth_job* job) {
  const double from = context->span_from, span = context->span_to - from;
  sonde_progress_span(context, from, from);
  SONDE_TRY(find_potential_field(context, job));
  SONDE_TRY(sonde_parallel_for(context, job->map.ny, 0, choose_acute_angle_in_row, job));
  if (job->sweeps > 0)
    SONDE_TRY(orient_regions(context, job));
  const int64_t rows_per_task = sonde_divide_up(4096, job->map.nx);
  const int halves = 2 * job->sweeps;
  for (int i = 0; i < halves; ++i) {
    const half_sweep half = {job, i % 2, rows_per_task,
                             sonde_random_bits(job->seed, (uint64_t)i / 2),
                             sweep_temperature(job, i / 2)};
    sonde_progress_span(context, from + span * i / halves, from + span * (i + 1) / halves);
    SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(job->map.ny, 2 * rows_per_task), 0,
                                 anneal_rows, &half));
  }
  return SONDE_OK;
}
