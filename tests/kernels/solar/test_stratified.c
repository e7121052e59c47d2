/* Synthesis and inversion with depth: against SIR, finite differences and known atmospheres. */
#include "support/check.h"
#include "support/column_scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAIR SONDE_LINES_FE_I_6301_6302
enum {
  SURFACE = 40, /* the depth 0 */
  PRESSURES = 0,
  HEIGHTS,
  CONSTRAINED
};

static cube spectra_on(sonde_context* context, const sonde_stokes_observation* seen,
                       sonde_line_preset preset, const columns* truth, double noise) {
  const cube data = new_cube(truth->pixels, 1, seen->wavelength_count);
  assert_ok(column_spectra(context, seen, sonde_preset_atomic_lines(preset), truth, noise, &data));
  return data;
}

static column_fit fit_of(const sonde_stokes_observation* seen, sonde_line_preset preset,
                         const cube* data, sonde_stratified_inversion_params params) {
  const column_fit fit = new_column_fit(data->pixels);
  assert_ok(sonde_stratified_invert(test_context(), seen, sonde_preset_atomic_lines(preset),
                                    &params, data->stokes, &fit.outputs));
  return fit;
}

/* The files have [pixel][quantity][depth], with the velocity before the angles. */
static columns columns_from(const char* path) {
  static const int rows[QUANTITIES] = {0, 1, 3, 4, 2, 5};
  const test_array file = test_require(test_read_npy(path));
  const columns all = new_columns(file.shape[0]);
  for (int64_t pixel = 0; pixel < all.pixels; ++pixel)
    for (int i = 0; i < QUANTITIES * DEPTHS; ++i)
      *column_value(&all, i / DEPTHS, i % DEPTHS, pixel) =
          (float)file.values[(pixel * file.shape[1] + rows[i / DEPTHS]) * DEPTHS + i % DEPTHS];
  return all;
}

static double error_at(const columns* found, const columns* truth, int q, int depth,
                       int64_t pixel) {
  const double error =
      *column_value(found, q, depth, pixel) - *column_value(truth, q, depth, pixel);
  return fabs(q == AZIMUTHS ? remainder(error, 180.0) : error);
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_error(const columns* found, const columns* truth, int q, int depth) {
  double* errors = test_memory(truth->pixels, sizeof *errors);
  for (int64_t pixel = 0; pixel < truth->pixels; ++pixel) {
    errors[pixel] = error_at(found, truth, q, depth, pixel);
    assert_true(isfinite(errors[pixel]));
  }
  qsort(errors, (size_t)truth->pixels, sizeof *errors, ascending);
  return 0.5 * (errors[truth->pixels / 2] + errors[(truth->pixels - 1) / 2]);
}

static void check_coverage(const column_fit* fit, const columns* truth) {
  printf("within one sigma:");
  for (int q = 0; q < TURBULENCES; ++q) {
    const int flag = CONSTRAINED + (q == TEMPERATURES ? 0 : q == VELOCITIES ? 2 : 1);
    double within = 0.0, all = 0.0;
    for (int64_t pixel = 0; pixel < truth->pixels; ++pixel)
      for (int depth = 0; depth < DEPTHS; ++depth) {
        const double counts = *column_value(&fit->more, flag, depth, pixel);
        all += counts;
        within += counts * (error_at(&fit->found, truth, q, depth, pixel) <
                            *column_value(&fit->errors, q, depth, pixel));
      }
    printf(" %.0f%%", 100.0 * within / all);
    assert_near(within / all, 0.675, 0.125);
    assert_near(all / (double)truth->pixels, 30.0, 8.0);
  }
  printf("\n");
}

/* SIR has less iron and other Lande factors, and its spectra carry a noise of 0.001. */
static void spectra_match_those_of_sir(void** state) {
  (void)state;
  const columns truth = columns_from("observations/stratified_truth.npy");
  const cube sir = cube_from(test_require(test_read_npy("observations/stratified_stokes.npy")), 60);
  const sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  const cube own = spectra_on(test_context(), &seen, PAIR, &truth, 0.0);
  const int64_t count = 4 * own.pixels * own.samples;
  double squares = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    assert_near(own.values[i], sir.values[i], 0.015);
    squares += pow(own.values[i] - sir.values[i], 2);
  }
  assert_at_most(sqrt(squares / (double)count), 0.0016);
  double intensity = 0.0;
  assert_ok(sonde_stratified_quiet_intensity(test_context(), &seen, sonde_preset_atomic_lines(PAIR),
                                             &intensity));
  assert_near(intensity, 3.92e-5, 0.02e-5);
}

static void check_responses(sonde_stokes_observation seen, sonde_line_preset preset,
                            uint64_t seed) {
  static const double steps[QUANTITIES] = {8, 15, 1, 1, 0.03, 0.03};
  static const int depths[] = {12, 24, 31, 38};
  const int64_t samples = seen.wavelength_count;
  const columns one = random_columns(1, 2.0, seed),
                changed = new_columns(INT64_C(2) * QUANTITIES * 4);
  float* responses = test_memory(samples * 4 * QUANTITIES * DEPTHS, sizeof *responses);
  sonde_field fields[4 * QUANTITIES];
  for (int i = 0; i < 4 * QUANTITIES; ++i)
    fields[i] =
        sonde_field_dense(responses + samples * i * DEPTHS, SONDE_FLOAT32, samples, DEPTHS, 1);
  assert_ok(sonde_stratified_responses(test_context(), &seen, sonde_preset_atomic_lines(preset),
                                       &one.atmosphere, fields));
  for (int pixel = 0; pixel < changed.pixels; ++pixel) {
    for (int i = 0; i < QUANTITIES * DEPTHS; ++i)
      *column_value(&changed, i / DEPTHS, i % DEPTHS, pixel) = one.values[i];
    *column_value(&changed, pixel / 8, depths[pixel / 2 % 4], pixel) +=
        (float)(pixel % 2 ? -steps[pixel / 8] : steps[pixel / 8]);
  }
  const cube both = spectra_on(test_context(), &seen, preset, &changed, 0.0);
  double worst = 0.0;
  for (int pixel = 0; pixel < changed.pixels; pixel += 2) {
    const int q = pixel / 8;
    double peak = 0.0, error = 0.0;
    for (int64_t i = 0; i < 4 * samples; ++i) {
      const double change =
          sample_of(&both, pixel, i / 4)[i % 4] - sample_of(&both, pixel + 1, i / 4)[i % 4];
      const double response =
          responses[((INT64_C(4) * q + i % 4) * DEPTHS + depths[pixel / 2 % 4]) * samples + i / 4];
      peak = fmax(peak, fabs(change));
      error = fmax(error, fabs(2.0 * steps[q] * response - change));
      assert_true(isfinite(response));
    }
    /* The differences themselves are rounded to about 3e-7. */
    assert_at_most(error, 0.01 * peak + 1e-6);
    worst = fmax(worst, peak > 1e-4 ? error / peak : 0.0);
  }
  printf("response functions against differences: %.2f%% of the peak\n", 100.0 * worst);
}

static void response_functions_match_finite_differences(void** state) {
  (void)state;
  sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  check_responses(seen, PAIR, 3);
  seen.mu = 0.5;
  seen.profile_width = 0.025;
  check_responses(seen, PAIR, 4);
  check_responses(sonde_stokes_observation_defaults(SONDE_LINES_FE_I_15648), SONDE_LINES_FE_I_15648,
                  5);
}

static void the_test_set_is_recovered(void** state) {
  (void)state;
  const test_array file = test_require(test_read_npy("observations/stratified_truth.npy"));
  const columns truth = columns_from("observations/stratified_truth.npy"),
                sir = columns_from("observations/stratified_fit_sir.npy");
  const cube data =
      cube_from(test_require(test_read_npy("observations/stratified_stokes.npy")), 60);
  const sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  const column_fit fit = fit_of(&seen, PAIR, &data, sonde_stratified_inversion_defaults());
  assert_int_equal(count_poor_fits(&fit), 0);
  static const struct {
    int quantity;
    double limit;
  } asked[] = {{TEMPERATURES, 10}, {STRENGTHS, 12}, {VELOCITIES, 0.02}, {INCLINATIONS, 0.3}};
  for (int i = 0; i < 4; ++i) {
    for (int depth = SURFACE; depth >= SURFACE - 20; depth -= 10) {
      const double error = median_error(&fit.found, &truth, asked[i].quantity, depth);
      const double peer = median_error(&sir, &truth, asked[i].quantity, depth);
      printf("%.3g (SIR %.3g)  ", error, peer);
      assert_at_most(error, depth == SURFACE - 10 ? asked[i].limit : 1.5 * peer);
    }
    printf("\n");
  }
  check_coverage(&fit, &truth);
  for (int64_t pixel = 0; pixel < 60; ++pixel) {
    const double pressure = file.values[(pixel * 7 + 6) * DEPTHS + SURFACE - 10];
    assert_near(*column_value(&fit.more, PRESSURES, SURFACE - 10, pixel) / pressure, 1.0, 0.05);
    assert_near(*column_value(&fit.more, HEIGHTS, SURFACE, pixel), 0.0, 0.0);
    assert_near(*column_value(&fit.more, HEIGHTS, SURFACE - 20, pixel), 260.0, 70.0);
  }
}

static void errors_hold_on_other_atmospheres(void** state) {
  (void)state;
  const sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  for (int waviness = 1; waviness <= 3; waviness += 2) {
    const columns truth = random_columns(80, waviness, 11);
    const cube data = spectra_on(test_context(), &seen, PAIR, &truth, 1e-3);
    const column_fit fit = fit_of(&seen, PAIR, &data, sonde_stratified_inversion_defaults());
    assert_int_equal(count_poor_fits(&fit), 0);
    assert_at_most(median_error(&fit.found, &truth, TEMPERATURES, SURFACE - 10), 10);
    assert_at_most(median_error(&fit.found, &truth, STRENGTHS, SURFACE - 10), 12);
    check_coverage(&fit, &truth);
  }
}

/* The descent follows a sketch, but what it gives is the exact spectrum of its result. */
static void a_spectral_profile_costs_no_accuracy(void** state) {
  (void)state;
  sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  const columns truth = random_columns(40, 1.0, 17);
  const sonde_stratified_inversion_params params = sonde_stratified_inversion_defaults();
  const cube sharp = spectra_on(test_context(), &seen, PAIR, &truth, 1e-3);
  const column_fit plain = fit_of(&seen, PAIR, &sharp, params);
  seen.profile_width = 0.025;
  const cube data = spectra_on(test_context(), &seen, PAIR, &truth, 1e-3),
             best = new_cube(40, 1, 112);
  column_fit fit = new_column_fit(40);
  memcpy(fit.outputs.stokes, best.stokes, sizeof best.stokes);
  assert_ok(sonde_stratified_invert(test_context(), &seen, sonde_preset_atomic_lines(PAIR), &params,
                                    data.stokes, &fit.outputs));
  const cube again = spectra_on(test_context(), &seen, PAIR, &fit.found, 0.0);
  for (int i = 0; i < 4 * 40 * 112; ++i)
    assert_near(best.values[i], again.values[i], 3e-5);
  for (int pixel = 0; pixel < 40; ++pixel) /* the noise is the same */
    assert_near(fit.chi_squared[pixel], plain.chi_squared[pixel], 0.03);
  for (int q = 0; q < TURBULENCES; ++q) {
    double ratio = 0.0; /* the blur itself raises it by a seventh */
    for (int depth = SURFACE - 20; depth < SURFACE; ++depth)
      ratio += median_error(&fit.found, &truth, q, depth) /
               median_error(&plain.found, &truth, q, depth) / 20.0;
    assert_at_most(ratio, 1.3);
  }
  check_coverage(&fit, &truth);
}

static void six_wavelengths_take_fewer_nodes(void** state) {
  (void)state;
  const sonde_line_preset line = SONDE_LINES_FE_I_6173;
  sonde_stokes_observation seen = observed_at(line, hmi_wavelengths, 6);
  seen.profile_width = 0.076;
  const sonde_stratified_inversion_params params = sonde_stratified_inversion_defaults();
  int nodes[QUANTITIES], total = 0;
  assert_ok(sonde_stratified_nodes(test_context(), &seen, &params, nodes));
  for (int q = 0; q < QUANTITIES; ++q)
    total += nodes[q];
  assert_at_most(total, 16);
  const columns truth = random_columns(40, 1.0, 12);
  const cube data = spectra_on(test_context(), &seen, line, &truth, 1e-3);
  const column_fit fit = fit_of(&seen, line, &data, params);
  assert_at_most((double)count_poor_fits(&fit), 1);
  assert_at_most(median_error(&fit.found, &truth, TEMPERATURES, SURFACE - 10), 40);
  assert_at_most(median_error(&fit.found, &truth, STRENGTHS, SURFACE - 10), 40);
}

static void the_instrument_masks_and_gaps_are_taken(void** state) {
  (void)state;
  sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  seen.profile_width = 0.025;
  seen.mu = 0.7;
  seen.velocity_zero = 0.5;
  seen.wavelength_shift = sonde_field_constant(0.02);
  const columns truth = random_columns(12, 1.0, 13);
  const cube data = spectra_on(test_context(), &seen, PAIR, &truth, 1e-3),
             best = new_cube(12, 1, 112);
  double stray[112];
  float mask[12] = {1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  for (int sample = 0; sample < 112; ++sample) {
    stray[sample] = 3e4 * (1.0 - 0.6 * exp(-pow((sample - 28.5) / 3.0, 2)));
    for (int i = 0; i < 4 * 12; ++i) {
      float* value = sample_of(&data, i / 4, sample) + i % 4;
      *value = (float)(0.8 * 3e4 * *value + (i % 4 == 0 ? 0.2 * stray[sample] : 0.0));
      if (i / 4 == 2 || (i / 4 == 3 && sample % 9 == 0))
        *value = NAN;
    }
  }
  seen.stray_light = stray;
  sonde_stratified_inversion_params params = sonde_stratified_inversion_defaults();
  params.start.continuum = 3e4;
  params.start.mask = sonde_field_dense(mask, SONDE_FLOAT32, 12, 1, 1);
  column_fit fit = new_column_fit(12);
  memcpy(fit.outputs.stokes, best.stokes, sizeof best.stokes);
  assert_ok(sonde_stratified_invert(test_context(), &seen, sonde_preset_atomic_lines(PAIR), &params,
                                    data.stokes, &fit.outputs));
  for (int pixel = 0; pixel < 12; ++pixel) {
    const bool kept = pixel != 1 && pixel != 2;
    assert_true(fit.valid[pixel] == (float)kept);
    assert_true(isnan(*column_value(&fit.found, TEMPERATURES, 7, pixel)) == !kept);
    assert_true(*column_value(&fit.more, CONSTRAINED, SURFACE - 10, pixel) == (float)kept);
    assert_true(*column_value(&fit.more, CONSTRAINED, DEPTHS - 1, pixel) == 0.0F);
    if (!kept)
      continue;
    assert_at_most(fit.chi_squared[pixel], 1.0);
    assert_near(fit.filling[pixel], 0.8, 0.02);
    assert_at_most(error_at(&fit.found, &truth, VELOCITIES, SURFACE - 15, pixel), 0.1);
    assert_near(sample_of(&best, pixel, 30)[3], sample_of(&data, pixel, 30)[3], 150.0);
  }
}

/* On a GPU, eight lines at 201 depths outgrow the shared memory. */
static void any_depths_and_many_lines_agree_with_the_cpu(void** state) {
  (void)state;
  sonde_spectral_line lines[8];
  sonde_atomic_line atoms[8];
  for (int i = 0; i < 8; ++i) {
    lines[i] = (sonde_spectral_line){6301.0 + 0.3 * i, 1 + i % 2, 2, 1.2, 1.5, 1};
    atoms[i] = (sonde_atomic_line){-2.0, 2.0, 0, 0, 0, 22 + i % 5, i == 0};
  }
  sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  seen.lines = lines;
  seen.line_count = 8;
  const columns coarse = random_columns(3, 1.0, 14);
  double depths[201];
  float* values = test_memory(INT64_C(3) * 201 * QUANTITIES, sizeof *values);
  sonde_stratified_atmosphere fine = {depths, 201};
  for (int q = 0; q < QUANTITIES; ++q) {
    fine.volumes[q] = sonde_field_dense(values, SONDE_FLOAT32, 3, 1, 201);
    for (int i = 0; i < 3 * 201; ++i) { /* from the bottom up */
      const int place = 200 - i / 3, above = place < 200 ? place / 4 : DEPTHS - 2;
      const float* pair = column_value(&coarse, q, above, i % 3);
      depths[i / 3] = -4.0 + 0.025 * place;
      *values++ = pair[0] + (pair[3] - pair[0]) * (float)(place - 4 * above) / 4;
    }
  }
  const cube own = new_cube(3, 1, 112), on_cpu = new_cube(3, 1, 112),
             in_steps = new_cube(3, 1, 112);
  assert_ok(sonde_stratified_synthesize(test_context(), &seen, atoms, &fine, own.stokes, NULL));
  assert_ok(
      sonde_stratified_synthesize(test_cpu_context(), &seen, atoms, &fine, on_cpu.stokes, NULL));
  assert_ok(column_spectra(test_context(), &seen, atoms, &coarse, 0.0, &in_steps));
  for (int i = 0; i < 4 * 3 * 112; ++i) {
    assert_near(own.values[i], on_cpu.values[i], 3e-5);
    assert_near(own.values[i], in_steps.values[i], 2e-3);
  }
}

/* Every row of the map holds the same spectra, and a mask leaves a pixel in each of two bands. */
static void a_large_map_goes_in_bands(void** state) {
  (void)state;
  enum {
    COLUMNS = 512,
    ROWS = 514,
    FIRST = 5 * COLUMNS + 7,
    LAST = (ROWS - 1) * COLUMNS + 7
  };
  const sonde_line_preset line = SONDE_LINES_FE_I_6173;
  const sonde_stokes_observation seen = observed_at(line, hmi_wavelengths, 6);
  const columns truth = random_columns(COLUMNS, 1.0, 16);
  cube data = spectra_on(test_context(), &seen, line, &truth, 1e-3);
  for (int s = 0; s < 4; ++s) {
    data.stokes[s].size[1] = ROWS;
    data.stokes[s].stride[1] = 0;
  }
  float *mask = test_memory(LAST + COLUMNS, sizeof *mask),
        *misfits = test_memory(LAST + COLUMNS, sizeof *misfits);
  mask[FIRST] = mask[LAST] = 1;
  sonde_stratified_inversion_params params = sonde_stratified_inversion_defaults();
  params.start.method = SONDE_STOKES_LEVENBERG_MARQUARDT;
  params.start.mask = sonde_field_dense(mask, SONDE_FLOAT32, COLUMNS, ROWS, 1);
  const sonde_stratified_inversion_result fit = {
      .chi_squared = sonde_field_dense(misfits, SONDE_FLOAT32, COLUMNS, ROWS, 1)};
  assert_ok(sonde_stratified_invert(test_context(), &seen, sonde_preset_atomic_lines(line), &params,
                                    data.stokes, &fit));
  assert_at_most(misfits[FIRST], 2.0);
  assert_near(misfits[LAST], misfits[FIRST], 0.0);
  assert_true(isnan(misfits[FIRST + 1]) && isnan(misfits[LAST - 1]));
}

static void bad_input_is_refused(void** state) {
  (void)state;
  sonde_stokes_observation seen = sonde_stokes_observation_defaults(PAIR);
  sonde_atomic_line atoms[2];
  columns truth = random_columns(2, 1.0, 15);
  const cube data = new_cube(2, 1, 112);
#define REFUSES(change, word)                                                                      \
  memcpy(atoms, sonde_preset_atomic_lines(PAIR), sizeof atoms);                                    \
  change;                                                                                          \
  assert_fails(column_spectra(test_context(), &seen, atoms, &truth, 0.0, &data),                   \
               SONDE_ERROR_ARGUMENT, word)
  REFUSES(atoms[1].element = 1, "hydrogen");
  REFUSES(atoms[0].log_gf = 2.0, "not formed in LTE");
  *column_value(&truth, TEMPERATURES, 5, 1) = 0.0F;
  assert_ok(
      column_spectra(test_context(), &seen, sonde_preset_atomic_lines(PAIR), &truth, 0.0, &data));
  assert_true(isfinite(sample_of(&data, 0, 9)[0]) && isnan(sample_of(&data, 1, 9)[0]));
  REFUSES(truth.atmosphere.depth_count = 30, "log10");
  assert_fails(sonde_check_lte(test_context(), &(double){8542.1}, 1), SONDE_ERROR_ARGUMENT,
               "Ca II");
  assert_ok(sonde_atomic_species(test_context(), "ti ii", atoms));
  assert_true(atoms->element == 22 && atoms->charge == 1);
  assert_fails(sonde_atomic_species(test_context(), "Fe III", atoms), SONDE_ERROR_ARGUMENT,
               "Fe III");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(spectra_match_those_of_sir),
                                     cmocka_unit_test(response_functions_match_finite_differences),
                                     cmocka_unit_test(the_test_set_is_recovered),
                                     cmocka_unit_test(errors_hold_on_other_atmospheres),
                                     cmocka_unit_test(a_spectral_profile_costs_no_accuracy),
                                     cmocka_unit_test(six_wavelengths_take_fewer_nodes),
                                     cmocka_unit_test(the_instrument_masks_and_gaps_are_taken),
                                     cmocka_unit_test(any_depths_and_many_lines_agree_with_the_cpu),
                                     cmocka_unit_test(a_large_map_goes_in_bands),
                                     cmocka_unit_test(bad_input_is_refused)};
  return RUN_TESTS(argc, argv, tests);
}
