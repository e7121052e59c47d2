/* Reconstruction, against minimisers found elsewhere, BART, and the model written out. */
#include "support/check.h"
#include "support/kspace_reference.h"

#include <stdio.h>
#include <string.h>

static sonde_mri_result last;

static sonde_status try_image(sonde_mri_plan* plan, const sonde_mri_params* params,
                              const sonde_mri_problem* problem, double complex** image) {
  *image = test_memory(sonde_sample_count(problem->grid.size), sizeof **image);
  last = (sonde_mri_result){0};
  memcpy(last.image, parts_of(*image, problem->grid.size, 1), sizeof last.image);
  return sonde_mri_reconstruct(test_context(), plan, params, problem, &last);
}

static double complex* image_of(sonde_mri_plan* plan, const sonde_mri_params* params,
                                const sonde_mri_problem* problem) {
  double complex* image;
  assert_ok(try_image(plan, params, problem, &image));
  return image;
}

/* Replaces the scan's signal by the model's. `sensitivities` may be NULL. */
static void acquire(const scan* data, const sonde_mri_grid* grid, const double complex* image,
                    const double complex* sensitivities) {
  const int64_t count = sonde_sample_count(grid->size), samples = data->kspace.samples;
  memset(data->signal, 0, (size_t)(samples * data->kspace.coils) * sizeof *data->signal);
  for (int64_t m = 0; m < samples; ++m)
    for (int64_t point = 0; point < count; ++point) {
      const double complex term =
          image[point] * conj(wave_at(data->k + 3 * m, grid, point)) / sqrt((double)count);
      for (int64_t coil = 0; coil < data->kspace.coils; ++coil)
        data->signal[coil * samples + m] +=
            term * (sensitivities ? sensitivities[coil * count + point] : 1.0);
    }
}

static scan cartesian_scan(const sonde_mri_grid* unit_grid, int coils) {
  const scan data = random_scan(sonde_sample_count(unit_grid->size), coils, (double[3]){0});
  for (int64_t i = 0; i < 3 * data.kspace.samples; ++i)
    data.k[i] = grid_coordinate(unit_grid, i / 3, (int)(i % 3)) * (double)unit_grid->size[i % 3];
  return data;
}

/* ---- Scanner data ---- */

static double complex* read_cfl(const char* set, const char* name) {
  char path[64];
  snprintf(path, sizeof path, "kspace/%s/%s.cfl", set, name);
  return (double complex*)test_require(test_read_float32(path)).values;
}

static void check_spiral(const char* set, int64_t samples, int64_t depth, int coils,
                         double lambda) {
  sonde_mri_problem problem = {.kspace = {.samples = samples, .coils = coils}};
  const double complex* trajectory = read_cfl(set, "traj");
  for (int axis = 0; axis < 3; ++axis)
    problem.kspace.k[axis] =
        sonde_field_component(trajectory, SONDE_FLOAT64, samples, 1, 1, 6, 2 * axis);
  problem.kspace.signal = parts_of(read_cfl(set, "ksp"), (int64_t[]){samples, 1, 1}, coils);
  int64_t size[3] = {0};
  assert_ok(sonde_mri_fit_grid(test_context(), &problem.kspace, (double[]){1, 1, 1}, size));
  assert_true(size[0] == 64 && size[1] == 64 && size[2] == depth);
  problem.grid = sonde_mri_unit_grid(64, 64, depth);
  problem.sensitivities = parts_of(read_cfl(set, "sens"), size, coils);
  sonde_mri_params params = sonde_mri_defaults();
  params.lambda = lambda;
  params.iterations = 40;
  const double complex* image = image_of(NULL, &params, &problem);
  assert_at_most(relative_error(image, read_cfl(set, "exact_ls"), 4096 * depth, 1), 1e-3);
  assert_at_most(relative_error(image, read_cfl(set, "bart_pics"), 4096 * depth, 1), 0.025);
}

static void matches_the_spiral_sets(void** state) {
  (void)state;
  check_spiral("mri_spiral2d", 3770, 1, 1, 0.05);
  check_spiral("mri_spiral3d", (int64_t)4162 * 16, 16, 4, 0.1);
}

/* ---- The model ---- */

/* NFFT.jl's report 36: odd sizes gave wrong values. */
static void recovers_an_image_of_any_shape(void** state) {
  (void)state;
  const int64_t sizes[][3] = {{7, 5, 3}, {11, 8, 1}, {1, 9, 7}, {1, 1, 37}, {1, 1, 1}};
  for (size_t shape = 0; shape < sizeof sizes / sizeof *sizes; ++shape) {
    sonde_mri_problem problem = {.grid = {.origin = {3.0, -1.7, 0.4},
                                          .step = {{0.6, 0.8, 0}, {-0.8, 0.6, 0}, {0, 0, -2.0}}}};
    memcpy(problem.grid.size, sizes[shape], sizeof problem.grid.size);
    const int64_t count = sonde_sample_count(problem.grid.size);
    const double complex *truth = random_values(count, 1), *coils = random_values(3 * count, 2);
    const scan data = random_scan(6 * count, 3, (double[]){0.8, 0.8, 0.3});
    acquire(&data, &problem.grid, truth, coils);
    problem.kspace = data.kspace;
    problem.sensitivities = parts_of(coils, problem.grid.size, 3);
    sonde_mri_params params = sonde_mri_defaults();
    params.lambda = 0.0;
    assert_at_most(relative_error(image_of(NULL, &params, &problem), truth, count, 1), 1e-4);
    assert_true(last.iterations < params.iterations && last.residual <= params.tolerance);
  }
}

/* There A is unitary, so the minimiser is the truth over 1 + lambda, and gridding gives the truth.
 */
static void cartesian_data_have_a_closed_form(void** state) {
  (void)state;
  enum {
    COUNT = 12 * 10 * 8
  };
  sonde_mri_problem problem = {.grid = sonde_mri_unit_grid(12, 10, 8)};
  const double complex* truth = random_values(COUNT, 1);
  double complex* coils = test_memory((int64_t)2 * COUNT, sizeof *coils);
  double complex shrunk[COUNT], magnitudes[COUNT];
  for (int point = 0; point < COUNT; ++point) {
    coils[point] = 0.6 * cexp(0.1 * I * point);
    coils[COUNT + point] = -0.8;
    shrunk[point] = truth[point] / 1.25;
    magnitudes[point] = cabs(shrunk[point]);
  }
  const scan data = cartesian_scan(&problem.grid, 2);
  acquire(&data, &problem.grid, truth, coils);
  problem.kspace = data.kspace;
  sonde_mri_params params = sonde_mri_defaults();
  params.lambda = 0.25;
  assert_at_most(relative_error(image_of(NULL, &params, &problem), magnitudes, COUNT, 1), 1e-5);
  problem.sensitivities = parts_of(coils, problem.grid.size, 2);
  assert_at_most(relative_error(image_of(NULL, &params, &problem), shrunk, COUNT, 1), 1e-5);
  params.method = SONDE_MRI_GRIDDING;
  assert_at_most(relative_error(image_of(NULL, &params, &problem), truth, COUNT, 1), 1e-2);
}

/* A Gaussian's transform is a Gaussian. */
static void gridding_evens_out_the_density(void** state) {
  (void)state;
  const int64_t side = 48;
  const double sigma = 0.05, centre[2] = {0.1, -0.15};
  const scan data = radial_scan(80, 96, 24.0, false);
  for (int64_t m = 0; m < data.kspace.samples; ++m) {
    const double x = data.k[3 * m], y = data.k[3 * m + 1];
    data.signal[m] = (double)side * 2.0 * SONDE_PI * sigma * sigma *
                     cexp(-2.0 * pow(SONDE_PI * sigma, 2) * (x * x + y * y) -
                          2.0 * SONDE_PI * I * (x * centre[0] + y * centre[1]));
  }
  const sonde_mri_problem problem = {.kspace = data.kspace,
                                     .grid = sonde_mri_unit_grid(side, side, 1)};
  double complex* truth = test_memory(side * side, sizeof *truth);
  for (int64_t point = 0; point < side * side; ++point)
    truth[point] = exp(-0.5 * pow(hypot(grid_coordinate(&problem.grid, point, 0) - centre[0],
                                        grid_coordinate(&problem.grid, point, 1) - centre[1]) /
                                      sigma,
                                  2));
  sonde_mri_params params = sonde_mri_defaults();
  assert_at_most(relative_error(image_of(NULL, &params, &problem), truth, side * side, 1), 2e-3);
  params.method = SONDE_MRI_GRIDDING;
  assert_at_most(relative_error(image_of(NULL, &params, &problem), truth, side * side, 1), 0.03);
}

/* Linear sensitivities are interpolated exactly, here from a coarse grid that runs backwards. */
static void sensitivities_on_their_own_grid(void** state) {
  (void)state;
  sonde_mri_problem problem = {
      .grid = sonde_mri_unit_grid(10, 8, 1),
      .sensitivity_grid = {{3, 2, 1}, {1, -1, 5}, {{-1, 0, 0}, {0, 2, 0}, {0, 0, 1}}}};
  double complex coarse[6], fine[80];
  for (int point = 0; point < 86; ++point) {
    const sonde_mri_grid* grid = point < 6 ? &problem.sensitivity_grid : &problem.grid;
    const int index = point < 6 ? point : point - 6;
    (point < 6 ? coarse : fine)[index] =
        (1.0 + grid_coordinate(grid, index, 0) + I * grid_coordinate(grid, index, 1));
  }
  const double complex* truth = random_values(80, 1);
  const scan data = cartesian_scan(&problem.grid, 1);
  acquire(&data, &problem.grid, truth, fine);
  problem.kspace = data.kspace;
  problem.sensitivities = parts_of(coarse, problem.sensitivity_grid.size, 1);
  sonde_mri_params params = sonde_mri_defaults();
  params.lambda = 0.0;
  assert_at_most(relative_error(image_of(NULL, &params, &problem), truth, 80, 1), 1e-4);
}

static void the_plan_keeps_q(void** state) {
  (void)state;
  const scan data = random_scan(400, 1, (double[]){8, 8, 0});
  sonde_mri_problem problem = {.kspace = data.kspace, .grid = sonde_mri_unit_grid(16, 16, 1)};
  sonde_mri_params params = sonde_mri_defaults();
  params.iterations = 10;
  sonde_mri_plan* plan = sonde_mri_plan_create();
  image_of(plan, &params, &problem);
  assert_false(last.reused);
  for (int change = 0; change < 5; ++change) {
    params.lambda *= change == 0 ? 100.0 : 1.0;
    data.signal[0] += change == 1;
    problem.grid.origin[0] += 0.3 * (change == 2);
    data.k[0] += 0.01 * (change == 3);
    problem.grid.step[1][1] *= change == 4 ? 1.01 : 1.0;
    const double complex* fresh = image_of(NULL, &params, &problem);
    assert_at_most(relative_error(image_of(plan, &params, &problem), fresh, 256, 1), 1e-6);
    assert_int_equal(last.reused, change < 3);
  }
  sonde_mri_plan_destroy(plan);
}

/* ---- Fitting a grid ---- */

static void check_fit(const scan* data, const double field_of_view[3], const int64_t size[3]) {
  double found[3] = {0};
  int64_t counts[3] = {0};
  assert_ok(sonde_mri_fit_grid(test_context(), &data->kspace, found, counts));
  for (int axis = 0; axis < 3; ++axis) {
    assert_near(found[axis], field_of_view[axis], 1e-3 * field_of_view[axis]);
    assert_int_equal(counts[axis], size[axis]);
  }
}

static void finds_the_field_of_view(void** state) {
  (void)state;
  const sonde_mri_grid grid = sonde_mri_unit_grid(20, 15, 4);
  const double lengths[3] = {0.22, 0.3, 0.01};
  const scan lines = cartesian_scan(&grid, 1);
  for (int64_t i = 0; i < 3 * lines.kspace.samples; ++i)
    lines.k[i] /= lengths[i % 3];
  check_fit(&lines, lengths, grid.size);

  const scan spiral = random_scan((int64_t)3 * 2000, 1, (double[3]){0});
  for (int64_t m = 0; m < spiral.kspace.samples; ++m) {
    const int64_t shot = m / 2000;
    const double radius = 15.8 * sqrt((double)(m % 2000) / 2000.0);
    const double complex k = radius / 0.25 * cexp(2.0 * SONDE_PI * I * (radius + (double)shot) / 3);
    spiral.k[3 * m] = creal(k);
    spiral.k[3 * m + 2] = cimag(k);
  }
  check_fit(&spiral, (double[]){0.25, 0.0, 0.25}, (int64_t[]){32, 1, 32});
  for (int in_3d = 0; in_3d < 2; ++in_3d) {
    const scan spokes = radial_scan(200, 32, 80.0, in_3d);
    check_fit(&spokes, (double[]){0.2, 0.2, 0.2 * in_3d}, (int64_t[]){32, 32, in_3d ? 32 : 1});
  }
}

static sonde_status fit_spokes(double reach, int64_t side) {
  const scan spokes = radial_scan(100, 64, reach, false);
  return sonde_mri_fit_grid(test_context(), &spokes.kspace, (double[]){1, 1, 1},
                            (int64_t[]){side, side, 0});
}

static void bad_input_is_refused(void** state) {
  (void)state;
  assert_ok(fit_spokes(32.0, 64));
  assert_ok(fit_spokes(32.0, 256));
  for (int64_t side = 0; side <= 64; side += 64) {
    assert_fails(fit_spokes(0.5, side), SONDE_ERROR_ARGUMENT, "another unit");
    assert_fails(fit_spokes(SONDE_PI, side), SONDE_ERROR_ARGUMENT, "another unit");
    assert_fails(fit_spokes(32e3, side), SONDE_ERROR_ARGUMENT, "another unit");
  }
  assert_fails(fit_spokes(128.0, 64), SONDE_ERROR_ARGUMENT, "another unit");
  assert_fails(fit_spokes(0.0, 64), SONDE_ERROR_ARGUMENT, "same k");

  const scan data = random_scan(50, 1, (double[]){4, 4, 0});
  sonde_mri_problem problem = {.kspace = data.kspace, .grid = sonde_mri_unit_grid(8, 8, 1)};
  sonde_mri_params params = sonde_mri_defaults();
  double complex *image, *coil = random_values(64, 2);
  sonde_context_set_progress(test_context(), test_cancel, NULL);
  assert_fails(try_image(NULL, &params, &problem, &image), SONDE_CANCELLED, "");
  sonde_context_set_progress(test_context(), NULL, NULL);
  problem.sensitivities = parts_of(coil, (int64_t[]){8, 4, 1}, 1);
  assert_fails(try_image(NULL, &params, &problem, &image), SONDE_ERROR_ARGUMENT, "Sensitivities");
  problem.sensitivities = parts_of(coil, problem.grid.size, 1);
  coil[5] = NAN;
  assert_fails(try_image(NULL, &params, &problem, &image), SONDE_ERROR_ARGUMENT, "NaN");
  params.lambda = -1.0;
  assert_fails(try_image(NULL, &params, &problem, &image), SONDE_ERROR_ARGUMENT, "Lambda");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(matches_the_spiral_sets),
                                     cmocka_unit_test(recovers_an_image_of_any_shape),
                                     cmocka_unit_test(cartesian_data_have_a_closed_form),
                                     cmocka_unit_test(gridding_evens_out_the_density),
                                     cmocka_unit_test(sensitivities_on_their_own_grid),
                                     cmocka_unit_test(the_plan_keeps_q),
                                     cmocka_unit_test(finds_the_field_of_view),
                                     cmocka_unit_test(bad_input_is_refused)};
  return RUN_TESTS(argc, argv, tests);
}
