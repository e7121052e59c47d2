/* How well the inversion fits: on the reference sets, the real sunspot and fresh atmospheres. */
#include "support/stokes_checks.h"

#include <stdio.h>

/* The share of true field strengths above 300 G that lie within one sigma of the fit. */
static double coverage(const fitted* fit, model* truth) {
  double inside = 0.0, strong = 0.0;
  for (int64_t i = 0; i < fit->pixels; ++i)
    if (truth[i][FIELD] > 300.0) {
      inside += fabs(fit->models[i][FIELD] - truth[i][FIELD]) <= fit->errors[i][FIELD];
      strong += 1.0;
    }
  return inside / strong;
}

static test_array read_set(const char* name, const char* part) {
  char path[96];
  snprintf(path, sizeof path, "stokes/%s_%s", name, part);
  return test_require(strstr(part, ".csv") ? test_read_csv(path) : test_read_npy(path));
}

/* `floor` is the median error of fits begun at the truth: strength, inclination, azimuth, velocity.
 */
static void check_noisy_set(const char* name, sonde_line_preset preset, double most_failures,
                            const double floor[4]) {
  const test_array wave = read_set(name, "wave.npy");
  const sonde_stokes_observation observation = observed_at(preset, wave.values, wave.count);
  const cube data = cube_from(read_set(name, "stokes.npy"), 1000);
  model* truth = models_from(read_set(name, "truth.csv"), 0);
  const fitted fit = invert(&observation, NULL, &data);
  print_message("%s: %.1f%% fail, errors %.2f G, %.3f and %.3f degrees, %.1f m/s; %.0f%% covered\n",
                name, 100.0 * failure_share(&fit), error_quantile(&fit, truth, FIELD, 0.5),
                error_quantile(&fit, truth, INCLINATION, 0.5),
                error_quantile(&fit, truth, AZIMUTH, 0.5),
                1e3 * error_quantile(&fit, truth, VELOCITY, 0.5), 100.0 * coverage(&fit, truth));
  assert_at_most(failure_share(&fit), most_failures);
  for (int p = 0; p < 4; ++p)
    assert_at_most(error_quantile(&fit, truth, p, 0.5), 1.2 * floor[p]);
  assert_near(coverage(&fit, truth), 0.68, 0.08);
}

static void fits_the_hinode_like_set(void** state) {
  (void)state;
  check_noisy_set("noisy_hinode", SONDE_LINES_FE_I_6301_6302, 0.002,
                  (const double[]){0.84, 0.044, 0.066, 1.2e-3});
}

static void fits_the_hmi_like_set(void** state) {
  (void)state;
  check_noisy_set("noisy_hmi", SONDE_LINES_FE_I_6173, 0.005,
                  (const double[]){3.4, 0.12, 0.15, 4.0e-3});
}

static void fits_the_real_sunspot_as_well_as_pymilne(void** state) {
  (void)state;
  const test_array wave = read_set("real_spot", "wave.npy");
  const test_array peer = read_set("real_spot", "fit_pymilne.csv");
  const sonde_stokes_observation observation =
      observed_at(SONDE_LINES_FE_I_6301_6302, wave.values, wave.count);
  const cube data = cube_from(read_set("real_spot", "stokes.npy"), 768);
  sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  params.noise[0] = 5e-3;
  const fitted fit = invert(&observation, &params, &data);
  int as_good = 0, far_better = 0;
  for (int64_t i = 0; i < 768; ++i) {
    const double ratio = fit.chi_squared[i] / peer.values[i * peer.shape[1] + 11];
    as_good += ratio <= 1.05;
    far_better += ratio < 0.95;
  }
  print_message("real sunspot: %d of 768 pixels within 5%% of pyMilne's best\n", as_good);
  assert_true(as_good >= 0.98 * 768);
  assert_true(far_better <= 8); /* or chi squared would mean something else */
  assert_at_most(error_quantile(&fit, models_from(peer, 2), FIELD, 0.5), 2.0);
}

static void fits_fresh_atmospheres_in_every_line(void** state) {
  (void)state;
  for (sonde_line_preset preset = 0; preset <= SONDE_LINES_FE_I_15648; ++preset) {
    sonde_stokes_observation observation = sonde_stokes_observation_defaults(preset);
    observation.mu = 0.6;
    model* truth = random_models(200, 10 + preset);
    for (int i = 0; i < 200; ++i) {
      truth[i][FIELD] *= 1.4;
      truth[i][VELOCITY] *= 3.0;
      truth[i][WIDTH] *= observation.lines[0].wavelength / 6302.0;
      truth[i][OPACITY] *= i % 2 ? 2.0 : 0.2;
      truth[i][GRADIENT] /= observation.mu;
    }
    const cube data = synthesize(&observation, truth, 200, 1e-3);
    const fitted fit = invert(&observation, NULL, &data);
    assert_near(failure_share(&fit), 0.0, 0.0);
    assert_at_most(error_quantile(&fit, truth, FIELD, 0.5), 3.0);
  }
}

static void fits_fresh_filtergrams(void** state) {
  (void)state;
  const sonde_stokes_observation observation =
      observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
  model* truth = random_models(10000, 20);
  const cube data = synthesize(&observation, truth, 10000, 1e-3);
  const fitted fit = invert(&observation, NULL, &data);
  assert_at_most(failure_share(&fit), 0.001);
  assert_near(coverage(&fit, truth), 0.683, 0.025);
}

static void a_clean_spectrum_gives_back_its_atmosphere(void** state) {
  (void)state;
  const sonde_stokes_observation observation =
      sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6301_6302);
  model* truth = random_models(50, 21);
  const cube data = synthesize(&observation, truth, 50, 0.0), again = new_cube(50, 1, 112);
  fitted fit = new_fit(data.stokes);
  double vectors[50][3];
  for (int axis = 0; axis < 3; ++axis)
    fit.outputs.magnetic_field[axis] =
        sonde_field_component(vectors, SONDE_FLOAT64, 50, 1, 1, 3, axis);
  memcpy(fit.outputs.stokes, again.stokes, sizeof again.stokes);
  const sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  assert_ok(sonde_stokes_invert(test_context(), &observation, &params, data.stokes, &fit.outputs));
  const double tolerance[FILLING] = {0.05, 0.01, 0.05, 1e-4, 1e-5, 0.02, 1e-3, 1e-4, 1e-4};
  for (int p = 0; p < FILLING; ++p)
    assert_at_most(error_quantile(&fit, truth, p, 1.0), tolerance[p]);
  assert_at_most(largest_difference(&data, &again), 1e-5);
  for (int i = 0; i < 50; ++i) {
    const double* m = fit.models[i];
    const double across = m[FIELD] * sin(m[INCLINATION] * degree);
    assert_near(vectors[i][0], across * cos(m[AZIMUTH] * degree), 0.01);
    assert_near(vectors[i][1], across * sin(m[AZIMUTH] * degree), 0.01);
    assert_near(vectors[i][2], m[FIELD] * cos(m[INCLINATION] * degree), 0.01);
  }
}

/* The diagonal of (J^T J)^-1, by Gauss-Jordan elimination. */
static void variances_of(const double* jacobian, int64_t length, double variances[FILLING]) {
  double a[FILLING][2 * FILLING] = {{0}};
  for (int row = 0; row < FILLING; ++row) {
    a[row][FILLING + row] = 1.0;
    for (int column = 0; column < FILLING; ++column)
      for (int64_t i = 0; i < length; ++i)
        a[row][column] += jacobian[row * length + i] * jacobian[column * length + i];
  }
  for (int pivot = 0; pivot < FILLING; ++pivot)
    for (int row = 0; row < FILLING; ++row) {
      const double factor = row == pivot ? 0.0 : a[row][pivot] / a[pivot][pivot];
      for (int column = 0; column < 2 * FILLING; ++column)
        a[row][column] -= factor * a[pivot][column];
    }
  for (int p = 0; p < FILLING; ++p)
    variances[p] = a[p][FILLING + p] / a[p][p];
}

/* This checks the analytic Jacobian against central differences of another program. */
static void errors_follow_from_the_reference_jacobian(void** state) {
  (void)state;
  const test_array table = read_set("ref", "models.csv");
  const char* const names[] = {"ref_6301_6302", "ref_6173"};
  for (int set = 0; set < 2; ++set) {
    const test_array wave = read_set(names[set], "wave.npy");
    const test_array jacobians = read_set(names[set], "jacobian_wofz.npy");
    sonde_stokes_observation observation =
        observed_at((sonde_line_preset)set, wave.values, wave.count);
    for (int64_t i = 10; i < 20; ++i) {
      observation.mu = table.values[i * table.shape[1] + 9];
      const cube data = synthesize(&observation, models_from(table, 0) + i, 1, 0.0);
      const fitted fit = invert(&observation, NULL, &data);
      double variances[FILLING];
      variances_of(jacobians.values + i * FILLING * 4 * wave.count, 4 * wave.count, variances);
      for (int p = 0; p < FILLING; ++p) {
        const double unit = p == INCLINATION || p == AZIMUTH ? degree : 1.0;
        assert_near(fit.errors[0][p] * unit / (1e-3 * sqrt(variances[p])), 1.0, 0.01);
      }
    }
  }
}

static void hybrid_recovers_from_a_start_that_traps_one_descent(void** state) {
  (void)state;
  const sonde_stokes_observation observation =
      sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6173);
  const cube data = synthesize(&observation, random_models(40, 22), 40, 1e-3);
  sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  params.first_guess[FIELD] = sonde_field_constant(7900.0);
  params.first_guess[VELOCITY] = sonde_field_constant(-15.0);
  const fitted hybrid = invert(&observation, &params, &data);
  params.method = SONDE_STOKES_LEVENBERG_MARQUARDT;
  const fitted single = invert(&observation, &params, &data);
  assert_near(failure_share(&hybrid), 0.0, 0.0);
  assert_true(failure_share(&single) > 0.2);
}

static void the_genetic_method_finds_the_field(void** state) {
  (void)state;
  const sonde_stokes_observation observation =
      sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6301_6302);
  model* truth = random_models(15, 23);
  const cube data = synthesize(&observation, truth, 15, 1e-3);
  sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  params.method = SONDE_STOKES_GENETIC;
  const fitted fit = invert(&observation, &params, &data);
  assert_at_most(error_quantile(&fit, truth, FIELD, 0.5), 30.0);
  assert_at_most(error_quantile(&fit, truth, INCLINATION, 0.5), 1.0);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fits_the_hinode_like_set),
      cmocka_unit_test(fits_the_hmi_like_set),
      cmocka_unit_test(fits_the_real_sunspot_as_well_as_pymilne),
      cmocka_unit_test(fits_fresh_atmospheres_in_every_line),
      cmocka_unit_test(fits_fresh_filtergrams),
      cmocka_unit_test(a_clean_spectrum_gives_back_its_atmosphere),
      cmocka_unit_test(errors_follow_from_the_reference_jacobian),
      cmocka_unit_test(hybrid_recovers_from_a_start_that_traps_one_descent),
      cmocka_unit_test(the_genetic_method_finds_the_field)};
  return RUN_TESTS(argc, argv, tests);
}
