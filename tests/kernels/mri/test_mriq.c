/* The sums Q and F^H d, against Parboil's outputs and sums written out in double precision. */
#include "support/check.h"
#include "support/kspace_reference.h"

#include <stdio.h>
#include <string.h>

static sonde_mriq_method last_method;

static sonde_status try_sum(const sonde_mriq_params* params, const sonde_kspace* kspace,
                            const sonde_mriq_points* points, double complex** sum) {
  *sum = test_memory(sonde_sample_count(points->grid.size) * kspace->coils, sizeof **sum);
  sonde_mriq_result result = {.sum = parts_of(*sum, points->grid.size, kspace->coils)};
  const sonde_status status = sonde_mriq(test_context(), params, kspace, points, &result);
  last_method = result.method;
  return status;
}

static double complex* sum_of(sonde_mriq_quantity quantity, sonde_mriq_method method,
                              double tolerance, const sonde_kspace* kspace,
                              const sonde_mri_grid* grid) {
  double complex* sum;
  assert_ok(try_sum(&(sonde_mriq_params){quantity, method, tolerance}, kspace,
                    &(sonde_mriq_points){.grid = *grid}, &sum));
  return sum;
}

/* ---- Parboil ---- */

static sonde_field next_list(const double** cursor, int64_t count) {
  *cursor += count;
  return sonde_field_dense(*cursor - count, SONDE_FLOAT64, count, 1, 1);
}

static void check_parboil(int64_t side, int64_t samples) {
  char path[64];
  const int n = (int)side;
  const int64_t count = side * side * side;
  snprintf(path, sizeof path, "kspace/parboil/%d_%d_%d_dataset.bin", n, n, n);
  const double* cursor = test_require(test_read_float32(path)).values + 2;
  snprintf(path, sizeof path, "kspace/parboil/%d_%d_%d_dataset.out", n, n, n);
  const double* official = test_require(test_read_float32(path)).values + 1;
  sonde_field phi[2];
  sonde_kspace kspace = {.samples = samples, .coils = 1, .signal = phi};
  sonde_mriq_points points = {.grid.size = {count, 1, 1}};
  for (int axis = 0; axis < 3; ++axis)
    kspace.k[axis] = next_list(&cursor, samples);
  for (int axis = 0; axis < 3; ++axis)
    points.position[axis] = next_list(&cursor, count);
  for (int part = 0; part < 2; ++part)
    phi[part] = next_list(&cursor, samples);

  double complex* q;
  const sonde_mriq_params params = sonde_mriq_defaults();
  assert_ok(try_sum(&params, &kspace, &points, &q));
  double largest = 0.0, worst = 0.0;
  for (int64_t i = 0; i < 2 * count; ++i)
    largest = fmax(largest, fabs(official[i]));
  for (int64_t i = 0; i < count; ++i) {
    const double miss = cabs(q[i] - (official[i] + I * official[count + i]));
    worst = miss <= worst ? worst : miss;
  }
  assert_at_most(worst, 1e-4 * largest); /* the stricter half of the benchmark's rule */
}

static void passes_parboil(void** state) {
  (void)state;
  check_parboil(32, 3072);
  check_parboil(64, 2048);
}

/* ---- The tolerance ---- */

/* Odd, unequal, flat and tiny grids, turned and far from the origin, with k past Nyquist. */
static void reaches_its_tolerance(void** state) {
  (void)state;
  const int64_t sizes[][3] = {{16, 16, 16}, {21, 12, 17}, {45, 38, 1}, {1, 33, 20},
                              {31, 1, 8},   {1, 1, 901},  {2, 3, 2},   {1, 1, 1}};
  for (size_t shape = 0; shape < sizeof sizes / sizeof *sizes; ++shape) {
    sonde_mri_grid grid = {.origin = {-7.3, 0.4, 12.9},
                           .step = {{0.3, 0.4, 0.0}, {-0.4, 0.3, 0.0}, {0.0, 0.1, -0.7}}};
    memcpy(grid.size, sizes[shape], sizeof grid.size);
    const int64_t count = sonde_sample_count(grid.size);
    const scan data = random_scan(150, 1, (double[]){2.1, 2.6, 1.9});
    const double complex* exact = exact_sum(&data, &grid, 1);
    const double tolerances[] = {1e-1, 2e-2, 5e-3, 1e-3, 2e-4, 1e-4, 2e-5, 1e-5, 3e-6, 1e-6};
    for (size_t i = 0; i < sizeof tolerances / sizeof *tolerances; ++i)
      for (sonde_mriq_method method = SONDE_MRIQ_AUTO; method <= SONDE_MRIQ_NUFFT; ++method) {
        const double complex* sum =
            sum_of(SONDE_MRIQ_FHD, method, tolerances[i], &data.kspace, &grid);
        assert_at_most(relative_error(sum, exact, count, 1), tolerances[i]);
      }
    const double complex* sum = sum_of(SONDE_MRIQ_FHD, SONDE_MRIQ_AUTO, 1e-12, &data.kspace, &grid);
    assert_at_most(relative_error(sum, exact, count, 1), 1e-12);
  }
}

/* Here the cells cost more than the samples, so the coarser of the fine grids is chosen. */
static void reaches_its_tolerance_on_large_grids(void** state) {
  (void)state;
  const sonde_mri_grid grid = sonde_mri_unit_grid(48, 50, 45);
  const int64_t count = sonde_sample_count(grid.size), stride = 53;
  const scan data = random_scan(200, 1, (double[]){24, 25, 22});
  const double complex* exact = exact_sum(&data, &grid, stride);
  const double tolerances[] = {1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6};
  for (size_t i = 0; i < sizeof tolerances / sizeof *tolerances; ++i) {
    const double tolerance = tolerances[i];
    const double complex* sum =
        sum_of(SONDE_MRIQ_FHD, SONDE_MRIQ_NUFFT, tolerance, &data.kspace, &grid);
    assert_at_most(relative_error(sum, exact, count, stride), tolerance);
  }
}

/* FINUFFT's report 231: in single precision the error grew with the grid. */
static void error_does_not_grow_with_the_grid(void** state) {
  (void)state;
  const sonde_mri_grid grid = sonde_mri_unit_grid(200000, 1, 1);
  const scan data = random_scan(100, 1, (double[]){1e5, 0, 0});
  const double complex* exact = exact_sum(&data, &grid, 199);
  for (sonde_mriq_method method = SONDE_MRIQ_DIRECT; method <= SONDE_MRIQ_NUFFT; ++method) {
    const double complex* sum = sum_of(SONDE_MRIQ_FHD, method, 2e-6, &data.kspace, &grid);
    assert_at_most(relative_error(sum, exact, grid.size[0], 199), 2e-6);
  }
}

/* All samples in one place: summed one after the other in single precision, they lose 3 digits. */
static void a_dense_centre_keeps_its_digits(void** state) {
  (void)state;
  const sonde_mri_grid grid = sonde_mri_unit_grid(4, 3, 2);
  const sonde_field signal[2] = {sonde_field_constant(0.3), sonde_field_constant(0.0)};
  const double k[3] = {0.21, -0.4, 0.13};
  sonde_kspace kspace = {.samples = 200000, .coils = 1, .signal = signal};
  for (int axis = 0; axis < 3; ++axis)
    kspace.k[axis] = sonde_field_constant(k[axis]);
  double complex exact[24];
  for (int point = 0; point < 24; ++point)
    exact[point] = 0.09 * (double)kspace.samples * wave_at(k, &grid, point);
  for (sonde_mriq_method method = SONDE_MRIQ_DIRECT; method <= SONDE_MRIQ_NUFFT; ++method)
    assert_at_most(relative_error(sum_of(SONDE_MRIQ_Q, method, 1e-5, &kspace, &grid), exact, 24, 1),
                   1e-5);
}

/* cuFINUFFT's report 112: samples exactly on the fine grid gave NaN. The checkerboard is the image
 * of the corner mode. */
static void samples_on_the_grid(void** state) {
  (void)state;
  const sonde_mri_grid grid = sonde_mri_unit_grid(4, 4, 1);
  const scan data = random_scan(16, 1, (double[3]){0});
  for (int64_t m = 0; m < 16; ++m) {
    const int64_t i = m % 4 - 2, j = m / 4 - 2;
    data.k[3 * m] = (double)i;
    data.k[3 * m + 1] = (double)j;
    data.signal[m] = (i + j) % 2 ? -1.0 : 1.0;
  }
  const double complex corner[16] = {16.0};
  assert_at_most(relative_error(sum_of(SONDE_MRIQ_FHD, SONDE_MRIQ_AUTO, 1e-12, &data.kspace, &grid),
                                corner, 16, 1),
                 1e-12);
  assert_at_most(relative_error(sum_of(SONDE_MRIQ_FHD, SONDE_MRIQ_NUFFT, 1e-5, &data.kspace, &grid),
                                corner, 16, 1),
                 1e-5);
}

/* ---- Coils, choices and errors ---- */

static void q_sums_the_coils_and_fhd_keeps_them_apart(void** state) {
  (void)state;
  const sonde_mri_grid grid = sonde_mri_unit_grid(9, 7, 5);
  const int64_t count = sonde_sample_count(grid.size), samples = 300;
  const scan data = random_scan(samples, 2, (double[]){4, 4, 4});
  scan second = data, power = random_scan(samples, 1, (double[]){4, 4, 4});
  second.signal += samples;
  for (int64_t m = 0; m < samples; ++m)
    power.signal[m] = pow(cabs(data.signal[m]), 2) + pow(cabs(second.signal[m]), 2);
  for (sonde_mriq_method method = SONDE_MRIQ_DIRECT; method <= SONDE_MRIQ_NUFFT; ++method) {
    const double complex* q = sum_of(SONDE_MRIQ_Q, method, 1e-5, &data.kspace, &grid);
    assert_at_most(relative_error(q, exact_sum(&power, &grid, 1), count, 1), 1e-5);
    const double complex* fhd = sum_of(SONDE_MRIQ_FHD, method, 1e-5, &data.kspace, &grid);
    assert_at_most(relative_error(fhd + count, exact_sum(&second, &grid, 1), count, 1), 1e-5);
  }
}

static void auto_picks_the_faster(void** state) {
  (void)state;
  const sonde_mri_grid grid = sonde_mri_unit_grid(64, 64, 1);
  const scan many = random_scan(3000, 1, (double[]){32, 32, 0});
  const scan few = random_scan(3, 1, (double[]){32, 32, 0});
  sum_of(SONDE_MRIQ_Q, SONDE_MRIQ_AUTO, 1e-5, &many.kspace, &grid);
  assert_int_equal(last_method, SONDE_MRIQ_NUFFT);
  sum_of(SONDE_MRIQ_Q, SONDE_MRIQ_AUTO, 1e-5, &few.kspace, &grid);
  assert_int_equal(last_method, SONDE_MRIQ_DIRECT);
}

static void bad_input_is_refused(void** state) {
  (void)state;
  const scan data = random_scan(20, 1, (double[]){4, 4, 4});
  double x[3] = {0.1, NAN, 0.3};
  const sonde_mriq_points points = {.grid.size = {3, 1, 1},
                                    .position = {sonde_field_dense(x, SONDE_FLOAT64, 3, 1, 1)}};
  sonde_mriq_params params = sonde_mriq_defaults();
  double complex* sum;
  assert_ok(try_sum(&params, &data.kspace, &points, &sum));
  assert_true(isfinite(cabs(sum[0])) && isnan(creal(sum[1])) && isfinite(cabs(sum[2])));

  sonde_context_set_progress(test_context(), test_cancel, NULL);
  assert_fails(try_sum(&params, &data.kspace, &points, &sum), SONDE_CANCELLED, "");
  sonde_context_set_progress(test_context(), NULL, NULL);
  params.method = SONDE_MRIQ_NUFFT;
  assert_fails(try_sum(&params, &data.kspace, &points, &sum), SONDE_ERROR_ARGUMENT, "image");
  params.tolerance = 1e-9;
  assert_fails(try_sum(&params, &data.kspace, &points, &sum), SONDE_ERROR_ARGUMENT, "Tolerance");
  params = sonde_mriq_defaults();
  data.signal[4] = 1e20;
  assert_fails(try_sum(&params, &data.kspace, &points, &sum), SONDE_ERROR_ARGUMENT, "Scale Signal");
  data.signal[4] = NAN;
  assert_fails(try_sum(&params, &data.kspace, &points, &sum), SONDE_ERROR_ARGUMENT,
               "Signal of sample 4 is NaN");
  data.k[7] = INFINITY;
  assert_fails(try_sum(&params, &data.kspace, &points, &sum), SONDE_ERROR_ARGUMENT,
               "Ky of sample 2");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(passes_parboil),
                                     cmocka_unit_test(reaches_its_tolerance),
                                     cmocka_unit_test(reaches_its_tolerance_on_large_grids),
                                     cmocka_unit_test(error_does_not_grow_with_the_grid),
                                     cmocka_unit_test(a_dense_centre_keeps_its_digits),
                                     cmocka_unit_test(samples_on_the_grid),
                                     cmocka_unit_test(q_sums_the_coils_and_fhd_keeps_them_apart),
                                     cmocka_unit_test(auto_picks_the_faster),
                                     cmocka_unit_test(bad_input_is_refused)};
  return RUN_TESTS(argc, argv, tests);
}
