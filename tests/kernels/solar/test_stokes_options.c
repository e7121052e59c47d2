/* The inversion's settings, its independence of threads and pieces, and bad input. */
#define _POSIX_C_SOURCE 200809L /* for setenv */
#include "support/stokes_checks.h"

static sonde_stokes_observation filtergraph(void) {
  return observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
}

static sonde_stokes_observation spectrograph(void) {
  return sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6173);
}

static void threads_tiles_and_pieces_change_no_bit(void** state) {
  (void)state;
  sonde_stokes_observation observation = filtergraph();
  const cube data = new_cube(23, 9, 6);
  assert_ok(synthesize_into(test_context(), &observation, random_models(207, 1), 1e-2, &data));
  const int64_t first[3] = {5, 2, 0}, size[3] = {11, 6, 6};
  cube piece = data;
  for (int s = 0; s < 4; ++s)
    piece.stokes[s] = sonde_field_window(&data.stokes[s], first, size);

  for (int kind = 0; kind < 4; ++kind) {
    /* The noise is ten times what the fit expects, so every pixel takes random starts. */
    sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
    params.method = kind % 2 ? SONDE_STOKES_GENETIC : SONDE_STOKES_HYBRID;
    params.generations = 8;
    observation.profile_width = kind < 2 ? 0.0 : 0.02;
    sonde_context_set_threads(test_context(), 1);
    const fitted whole = invert(&observation, &params, &data);

    sonde_context_set_threads(test_context(), 3);
    setenv("SONDE_GPU_MEMORY_MB", "0.03", 1);
    params.first_pixel[0] = first[0];
    params.first_pixel[1] = first[1];
    const fitted part = invert(&observation, &params, &piece);
    unsetenv("SONDE_GPU_MEMORY_MB");
    sonde_context_set_threads(test_context(), 0);
    params.seed = 1;
    const fitted other = invert(&observation, &params, &piece);
    int changed = 0;
    for (int i = 0; i < 66; ++i) {
      const int in_whole = (2 + i / 11) * 23 + 5 + i % 11;
      assert_memory_equal(part.models[i], whole.models[in_whole], sizeof(model));
      assert_memory_equal(part.errors[i], whole.errors[in_whole], sizeof(model));
      changed += other.models[i][FIELD] != part.models[i][FIELD];
    }
    assert_true(changed > 10);
  }
}

/* pyMilne fails on a lone spectrum. */
static void one_spectrum_in_counts_and_any_order_fits(void** state) {
  (void)state;
  sonde_stokes_observation observation = spectrograph();
  model* truth = random_models(1, 2);
  const cube data = synthesize(&observation, truth, 1, 0.0), again = new_cube(1, 1, 81);
  int32_t counts[4][81];
  double shuffled[81];
  sonde_field stokes[4];
  for (int s = 0; s < 4; ++s) {
    for (int i = 0; i < 81; ++i) {
      shuffled[i] = observation.wavelengths[i * 31 % 81];
      counts[s][i] = (int32_t)lround(1e6 * sample_of(&data, 0, i * 31 % 81)[s]);
    }
    stokes[s] = sonde_field_dense(counts[s], SONDE_INT32, 1, 1, 81);
  }
  observation.wavelengths = shuffled;
  sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  params.continuum = 1e6;
  fitted fit = new_fit(stokes);
  memcpy(fit.outputs.stokes, again.stokes, sizeof again.stokes);
  assert_ok(sonde_stokes_invert(test_context(), &observation, &params, stokes, &fit.outputs));
  assert_near(fit.models[0][FIELD], truth[0][FIELD], 0.1);
  assert_near(fit.models[0][GRADIENT], truth[0][GRADIENT], 1e-3);
  for (int s = 0; s < 4; ++s)
    for (int i = 0; i < 81; ++i)
      assert_near(sample_of(&again, 0, i)[s], counts[s][i], 10.0);
}

static void fits_through_the_instrument(void** state) {
  (void)state;
  sonde_stokes_observation observation = spectrograph();
  model quiet = {0, 0, 0, 0.2, 0.03, 12, 0.2, 0.25, 0.75};
  const cube quiet_sun = synthesize(&observation, &quiet, 1, 0.0);
  double stray[81], shifts[100];
  for (int i = 0; i < 81; ++i)
    stray[i] = sample_of(&quiet_sun, 0, i)[0];
  for (int i = 0; i < 100; ++i)
    shifts[i] = 1e-3 * (i - 50);
  observation.profile_width = 0.04;
  observation.stray_light = stray;
  observation.wavelength_shift = sonde_field_dense(shifts, SONDE_FLOAT64, 100, 1, 1);
  observation.velocity_zero = 0.5;
  model* truth = random_models(100, 3);
  const cube data = synthesize(&observation, truth, 100, 1e-3), again = new_cube(100, 1, 81);
  fitted fit = new_fit(data.stokes);
  memcpy(fit.outputs.stokes, again.stokes, sizeof again.stokes);
  const sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  assert_ok(sonde_stokes_invert(test_context(), &observation, &params, data.stokes, &fit.outputs));
  assert_near(failure_share(&fit), 0.0, 0.0);
  assert_at_most(largest_difference(&data, &again), 5.5e-3);
  for (int p = 0; p < PARAMETERS; ++p) {
    int within = 0;
    for (int i = 0; i < 100; ++i)
      within += fabs(fit.models[i][p] - truth[i][p]) <= fit.errors[i][p];
    assert_in_range(within, 52, 84);
  }
}

static void weights_mask_a_telluric_line(void** state) {
  (void)state;
  const sonde_stokes_observation observation = spectrograph();
  model* truth = random_models(30, 4);
  const cube data = synthesize(&observation, truth, 30, 1e-3);
  double weights[4][81];
  for (int i = 0; i < 4 * 81; ++i)
    weights[i / 81][i % 81] = i >= 55 && i < 60 ? 0.0 : 0.5;
  for (int i = 0; i < 30 * 5; ++i)
    sample_of(&data, i / 5, 55 + i % 5)[0] *= 0.6F;
  sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  params.weights = weights[0];
  const fitted fit = invert(&observation, &params, &data);
  assert_at_most(error_quantile(&fit, truth, FIELD, 0.5), 3.0);
  for (int i = 0; i < 30; ++i)
    assert_near(fit.chi_squared[i], 0.25, 0.07);
}

static void parameters_can_be_fixed_bounded_and_seeded(void** state) {
  (void)state;
  const sonde_stokes_observation observation = spectrograph();
  model* truth = random_models(30, 5);
  for (int i = 0; i < 30; ++i)
    truth[i][DAMPING] = 0.25;
  const cube data = synthesize(&observation, truth, 30, 1e-3);
  sonde_field maps[PARAMETERS];
  model_fields(truth, 30, 1, maps);
  for (sonde_stokes_method method = 0; method <= SONDE_STOKES_GENETIC; ++method) {
    sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
    params.method = method;
    params.generations = 40;
    params.lower[DAMPING] = params.upper[DAMPING] = 0.25;
    params.first_guess[WIDTH] = maps[WIDTH];
    params.fixed[WIDTH] = true;
    params.upper[FIELD] = 2000.0;
    params.lower[AZIMUTH] = -90.0;
    params.upper[AZIMUTH] = 90.0;
    const fitted fit = invert(&observation, &params, &data);
    for (int i = 0; i < 30; ++i) {
      assert_true(fit.models[i][DAMPING] == 0.25 && fit.errors[i][DAMPING] == 0.0);
      assert_true(fit.models[i][WIDTH] == (float)truth[i][WIDTH] && fit.errors[i][WIDTH] == 0.0);
      assert_at_most(fit.models[i][FIELD], 2000.0);
      assert_near(fit.models[i][AZIMUTH], 0.0, 90.0);
      if (method != SONDE_STOKES_GENETIC)
        assert_near(fit.models[i][FIELD], fmin(truth[i][FIELD], 2000.0), 25.0);
    }
  }
  sonde_stokes_inversion_params seeded = sonde_stokes_inversion_defaults();
  memcpy(seeded.first_guess, maps, sizeof maps);
  seeded.method = SONDE_STOKES_LEVENBERG_MARQUARDT;
  seeded.iterations = 1;
  const fitted fit = invert(&observation, &seeded, &data);
  assert_at_most(error_quantile(&fit, truth, INCLINATION, 1.0), 1e-4);
}

/* pyMilne gives zeros for a spectrum with one NaN, and a good fit for one of zeros. */
static void bad_samples_are_left_out_and_bad_pixels_marked(void** state) {
  (void)state;
  const sonde_stokes_observation observation = spectrograph();
  model* truth = random_models(10, 6);
  const cube data = synthesize(&observation, truth, 10, 1e-3), again = new_cube(10, 1, 81);
  sample_of(&data, 0, 40)[0] = NAN;
  sample_of(&data, 1, 0)[0] = INFINITY;
  for (int i = 0; i < 81; ++i)
    for (int s = 0; s < 4; ++s) {
      if (i % 3 == 0)
        sample_of(&data, 2, i)[s] = NAN;
      sample_of(&data, 4, i)[s] = 0.0F;
      sample_of(&data, 5, i)[s] = NAN;
      sample_of(&data, 6, i)[s] = 1e-3F * sonde_random_normal(0, 4 * (uint64_t)i + s);
      sample_of(&data, 7, i)[s] = i < 2 ? 1.0F : NAN;
      sample_of(&data, 8, i)[s] = 3e38F;
    }
  const uint8_t mask[10] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 0};
  sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  params.mask = sonde_field_dense(mask, SONDE_UINT8, 10, 1, 1);
  fitted fit = new_fit(data.stokes);
  memcpy(fit.outputs.stokes, again.stokes, sizeof again.stokes);
  assert_ok(sonde_stokes_invert(test_context(), &observation, &params, data.stokes, &fit.outputs));
  for (int i = 0; i < 10; ++i) {
    assert_int_equal(fit.valid[i], i < 4);
    assert_int_equal(isnan(sample_of(&again, i, 40)[0]) != 0, i >= 4);
    if (i < 4) {
      assert_near(fit.models[i][FIELD], truth[i][FIELD], 4.0 * fit.errors[i][FIELD]);
      assert_near(fit.chi_squared[i], 1.0, 0.3);
    } else {
      assert_true(isnan(fit.models[i][FIELD]) && isnan(fit.chi_squared[i]));
    }
  }
}

static void spectra_without_field_fit_and_without_line_do_not(void** state) {
  (void)state;
  const sonde_stokes_observation observation = spectrograph();
  model truth[] = {
      {0, 0, 0, 1, 0.03, 10, 0.2, 0.2, 0.8},      {1000, 0, 0, 0, 0.03, 10, 0.2, 0.2, 0.8},
      {1000, 180, 0, 0, 0.03, 10, 0.2, 0.2, 0.8}, {1000, 90, 90, 0, 0.03, 10, 0.2, 0.2, 0.8},
      {0, 0, 0, 0, 0.03, 0, 0.2, 0.2, 0.8},       {1500, 50, 70, 1, 0.03, 5, 0.2, 1.5, -0.5}};
  const cube data = synthesize(&observation, truth, 6, 0.0);
  const fitted fit = invert(&observation, NULL, &data);
  for (int i = 0; i < 6; ++i) {
    assert_at_most(fit.chi_squared[i], 0.01);
    assert_int_equal(fit.valid[i], truth[i][OPACITY] > 0.0);
    if (!fit.valid[i])
      continue;
    assert_near(fit.models[i][FIELD], truth[i][FIELD], 10.0);
    assert_at_most(fit.errors[i][AZIMUTH], 180.01);
  }
}

static void the_quiet_sun_is_found_among_spot_sky_and_spikes(void** state) {
  (void)state;
  const sonde_stokes_observation observation = spectrograph();
  model* models = random_models(1000, 7);
  for (int i = 0; i < 1000; ++i) {
    const double level = i < 500 ? 0.9 + 0.2 * i / 499.0 : i < 700 ? 0.4 : i < 995 ? 0.001 : 50.0;
    const model m = {i < 500 ? 0 : 2000, 20,          0, i < 500 ? 0.35 : -2.0, 0.03, 10, 0.01,
                     6e3 * level,        24e3 * level};
    memcpy(models[i], m, sizeof m);
  }
  const cube data = synthesize(&observation, models, 1000, 0.0);
  double* whole = test_memory(SONDE_STOKES_HISTOGRAM_BINS, sizeof(double));
  double* pieces = test_memory(SONDE_STOKES_HISTOGRAM_BINS, sizeof(double));
  assert_near(sonde_stokes_quiet_continuum(whole), 0.0, 0.0);
  assert_ok(sonde_stokes_count_continuum(test_context(), data.stokes, whole));
  for (int64_t x = 0; x < 1000; x += 250) {
    const sonde_field piece =
        sonde_field_window(data.stokes, (const int64_t[]){x, 0, 0}, (const int64_t[]){250, 1, 81});
    assert_ok(sonde_stokes_count_continuum(test_context(), &piece, pieces));
  }
  assert_memory_equal(whole, pieces, SONDE_STOKES_HISTOGRAM_BINS * sizeof(double));
  const double continuum = sonde_stokes_quiet_continuum(whole);
  assert_near(continuum, 30e3, 500.0);

  double profile[81] = {0}, counts[81] = {0}, velocity;
  assert_ok(
      sonde_stokes_sum_quiet_profile(test_context(), data.stokes, continuum, profile, counts));
  assert_near(counts[0], 500.0, 0.0);
  for (int i = 0; i < 81; ++i)
    profile[i] /= counts[i];
  assert_ok(sonde_stokes_profile_velocity(test_context(), &observation, profile, &velocity));
  assert_near(velocity, 0.35, 1e-3);
}

static void bad_settings_are_named(void** state) {
  (void)state;
  const sonde_stokes_observation observation = filtergraph();
  const cube data = new_cube(2, 1, 6);
  const fitted fit = new_fit(data.stokes);
  const double few[24] = {1, 1, 1}, negative[24] = {-1};
  sonde_stokes_inversion_params bad;
#define assert_refuses(change, text)                                                               \
  bad = sonde_stokes_inversion_defaults(), change;                                                 \
  assert_fails(sonde_stokes_invert(test_context(), &observation, &bad, data.stokes, &fit.outputs), \
               SONDE_ERROR_ARGUMENT, text)
  assert_refuses(bad.noise[2] = 0.0, "Stokes U");
  assert_refuses(bad.continuum = NAN, "continuum");
  assert_refuses(bad.method = (sonde_stokes_method)7, "Method");
  assert_refuses(bad.iterations = 0, "Iterations");
  assert_refuses(bad.generations = 0, "Generations");
  assert_refuses(bad.lower[WIDTH] = 1.0, "DopplerWidth");
  assert_refuses(bad.fixed[DAMPING] = true, "Damping is fixed");
  assert_refuses(bad.weights = few, "too few");
  assert_refuses(bad.weights = negative, "Weights");
  assert_refuses(bad.mask = sonde_field_dense(few, SONDE_FLOAT64, 3, 1, 1), "Mask");

  bad = sonde_stokes_inversion_defaults();
  sonde_context_set_progress(test_context(), test_cancel, NULL);
  const sonde_status status =
      sonde_stokes_invert(test_context(), &observation, &bad, data.stokes, &fit.outputs);
  sonde_context_set_progress(test_context(), NULL, NULL);
  assert_int_equal(status, SONDE_CANCELLED);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(threads_tiles_and_pieces_change_no_bit),
      cmocka_unit_test(one_spectrum_in_counts_and_any_order_fits),
      cmocka_unit_test(fits_through_the_instrument),
      cmocka_unit_test(weights_mask_a_telluric_line),
      cmocka_unit_test(parameters_can_be_fixed_bounded_and_seeded),
      cmocka_unit_test(bad_samples_are_left_out_and_bad_pixels_marked),
      cmocka_unit_test(spectra_without_field_fit_and_without_line_do_not),
      cmocka_unit_test(the_quiet_sun_is_found_among_spot_sky_and_spikes),
      cmocka_unit_test(bad_settings_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
