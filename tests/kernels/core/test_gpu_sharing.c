/* Sharing a real GPU with the host, which is played here through the driver. */
#define _POSIX_C_SOURCE 200809L /* setenv */
#include "core/gpu_holdings.h"
#include "support/check.h"
#include "support/kspace_reference.h"
#include "support/small_job.h"

#include <sonde/euv.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct {
  int (*cuCtxGetCurrent)(void** context);
  int (*cuCtxCreate_v2)(void** context, unsigned flags, int device);
  int (*cuCtxDestroy_v2)(void* context);
  int (*cuDevicePrimaryCtxReset_v2)(int device);
  int (*cuMemGetInfo_v2)(size_t* free_bytes, size_t* all_bytes);
} driver;

static void find(const char* name, void* function) {
  void* symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  assert_non_null(symbol);
  memcpy(function, (const void*)&symbol, sizeof symbol);
}
#define DRIVER(name) (find(#name, (void*)&driver.name), driver.name)

static void* current_context(void) {
  void* context = NULL;
  assert_int_equal(DRIVER(cuCtxGetCurrent)(&context), 0);
  return context;
}

static double free_megabytes(void) {
  size_t free_bytes = 0, all_bytes = 0;
  sonde_gpu_make_current(test_context(), true);
  assert_int_equal(DRIVER(cuMemGetInfo_v2)(&free_bytes, &all_bytes), 0);
  sonde_gpu_make_current(test_context(), false);
  return (double)free_bytes / (1 << 20);
}

enum {
  SIDE = 256
};

/* Work that keeps a cube and a trajectory's Q on the GPU. */
typedef struct keeper {
  sonde_euv_plan* light;
  sonde_atmosphere* cube;
  sonde_ray_grid grid;
  sonde_mri_plan* trajectory;
  sonde_mri_problem problem;
  double first_results[2];
} keeper;

static keeper new_keeper(void) {
  keeper made = {sonde_euv_plan_create(), NULL, sonde_ray_grid_defaults(), sonde_mri_plan_create()};
  double* places = test_memory(SIDE + 1, sizeof *places);
  for (int i = 0; i <= SIDE; ++i)
    places[i] = 1e7 * i;
  for (int axis = 0; axis < 3; ++axis) {
    made.grid.size[axis] = SIDE;
    made.grid.coordinates[axis] = places;
  }
  const sonde_field temperature = sonde_field_constant(1e6), density = sonde_field_constant(1e-15);
  assert_ok(sonde_atmosphere_create(test_context(), &made.grid, &made.cube));
  assert_ok(sonde_atmosphere_add_whole(test_context(), made.cube, &temperature, &density));
  made.problem.kspace = random_scan(3000, 1, (double[3]){30, 30, 30}).kspace;
  made.problem.grid = sonde_mri_unit_grid(64, 64, 64);
  return made;
}

/* Gives whether Q was still there. */
static bool work(keeper* all) {
  const sonde_view view = sonde_view_defaults();
  const sonde_euv_params emission = sonde_euv_defaults();
  sonde_image_frame frame;
  assert_ok(sonde_view_frame(test_context(), &all->grid, &view, &frame));
  double* values = test_memory((int64_t)SIDE * SIDE * 4, sizeof *values);
  const sonde_euv_result image = {
      .intensity[0] = sonde_field_dense(values, SONDE_FLOAT64, frame.size[0], frame.size[1], 1)};
  assert_ok(sonde_euv_image(test_context(), all->light, all->cube, &view, &emission, &image));
  const double brightness = values[SIDE * SIDE / 2 + SIDE / 2];
  const sonde_mri_params solver = sonde_mri_defaults();
  sonde_mri_result result = {.magnitude = sonde_field_dense(values, SONDE_FLOAT64, 64, 64, 64)};
  assert_ok(
      sonde_mri_reconstruct(test_context(), all->trajectory, &solver, &all->problem, &result));
  const double results[] = {brightness, values[1000]};
  for (int i = 0; i < 2; ++i) {
    all->first_results[i] = all->first_results[i] > 0.0 ? all->first_results[i] : results[i];
    assert_near(results[i] / all->first_results[i], 1.0, 1e-3);
  }
  return result.reused;
}

static void destroy(const keeper* all) {
  sonde_euv_plan_destroy(all->light);
  sonde_atmosphere_destroy(all->cube);
  sonde_mri_plan_destroy(all->trajectory);
}

static void memory_comes_back_and_plans_stay_usable(void** state) {
  (void)state;
  keeper all = new_keeper();
  work(&all);
  assert_true(work(&all));
  const double while_kept = free_megabytes();
  sonde_release_gpu_memory();
  const double when_asked = free_megabytes();
  assert_true(when_asked > while_kept + 4e-6 * SIDE * SIDE * SIDE);
  setenv("SONDE_GPU_IDLE_SECONDS", "0.5", 1);
  assert_false(work(&all));
  unsetenv("SONDE_GPU_IDLE_SECONDS");
  for (int waits = 0; waits < 600 && free_megabytes() < when_asked; ++waits)
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
  assert_near(free_megabytes(), when_asked, 0);
  assert_false(work(&all));
  destroy(&all);
  assert_null(current_context());
}

static void the_hosts_own_context_stays_current_and_may_end(void** state) {
  (void)state;
  void* own = NULL;
  assert_int_equal(DRIVER(cuCtxCreate_v2)(&own, 0, 0), 0);
  keeper all = new_keeper();
  work(&all);
  assert_ptr_equal(current_context(), own);
  assert_int_equal(DRIVER(cuCtxDestroy_v2)(own), 0);
  work(&all);
  destroy(&all);
}

static void the_host_may_reset_the_gpu(void** state) {
  (void)state;
  keeper all = new_keeper();
  work(&all);
  assert_int_equal(DRIVER(cuDevicePrimaryCtxReset_v2)(0), 0);
  assert_false(work(&all));
  assert_int_equal(DRIVER(cuDevicePrimaryCtxReset_v2)(0), 0);
  destroy(&all);
  sonde_release_gpu_memory();
}

static bool goes_on_on_the_cpu(void) {
  sonde_context* context = test_context();
  assert_true(small_job(context, 40) < 0 && strstr(sonde_context_error(context), "forked"));
  sonde_context_set_backend(context, SONDE_BACKEND_AUTO);
  context->least_seconds_for_gpu = 0.0;
  assert_true(small_job(context, 40) > 0 && strstr(sonde_context_warning(context), "forked"));
  sonde_context_destroy(context);
  return true;
}

static void a_forked_child_leaves_the_gpu_to_its_parent(void** state) {
  (void)state;
  const long before = small_job(test_context(), 40);
  assert_true(before > 0 && test_in_child(goes_on_on_the_cpu));
  assert_int_equal(small_job(test_context(), 40), before);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(memory_comes_back_and_plans_stay_usable),
      cmocka_unit_test(the_hosts_own_context_stays_current_and_may_end),
      cmocka_unit_test(a_forked_child_leaves_the_gpu_to_its_parent),
      cmocka_unit_test(the_host_may_reset_the_gpu)};
  return RUN_TESTS(argc, argv, tests);
}
