#include "support/stokes_checks.h"
#include "support/stokes_reference.h"

#include <stdio.h>

static void matches_the_reference_files(void** state) {
  (void)state;
  const test_array table = test_require(test_read_csv("stokes/ref_models.csv"));
  model* models = models_from(table, 0);
  const char* const names[] = {"6301_6302", "6173"};
  for (int set = 0; set < 4; ++set) {
    char path[96];
    snprintf(path, sizeof path, "stokes/ref_%s_wave.npy", names[set / 2]);
    const test_array wave = test_require(test_read_npy(path));
    snprintf(path, sizeof path, "stokes/ref_%s_stokes_%s.npy", names[set / 2],
             set % 2 ? "pymilne" : "wofz");
    test_array file = test_require(test_read_npy(path));
    sonde_stokes_observation observation =
        observed_at((sonde_line_preset)(set / 2), wave.values, wave.count);
    for (int64_t i = 0; i < table.shape[0]; ++i, file.values += 4 * wave.count) {
      observation.mu = table.values[i * table.shape[1] + 9];
      const cube expected = cube_from(file, 1), made = synthesize(&observation, models + i, 1, 0.0);
      assert_at_most(largest_difference(&made, &expected), set % 2 ? 2e-5 : 3e-6);
    }
  }
}

/* ARTS had these terms doubled and U flipped. */
static void magneto_optical_terms_have_their_size_and_sign(void** state) {
  (void)state;
  const double wavelength = 6173.334 - 0.05;
  const sonde_stokes_observation observation = observed_at(SONDE_LINES_FE_I_6173, &wavelength, 1);
  model m = {1000, 45, 30, 0, 0.03, 10, 0.2, 0.2, 0.8};
  const double expected[] = {0.52709577, 0.00676471, 0.06042684, 0.20556443};
  double reference[4];
  reference_stokes(&observation, m, wavelength, reference);
  const cube made = synthesize(&observation, &m, 1, 0.0);
  for (int s = 0; s < 4; ++s) {
    assert_near(made.values[s], expected[s], 2e-6);
    assert_near(reference[s], expected[s], 1e-8);
  }
}

/* Hazel crashed on this line's entry. */
static void every_preset_is_sound(void** state) {
  (void)state;
  const double wavelength = 5250.208 - 0.0386;
  const sonde_stokes_observation green = observed_at(SONDE_LINES_FE_I_5250, &wavelength, 1);
  model m = {1000, 0, 0, 0, 0.03, 10, 0.2, 0.2, 0.8};
  const double expected[] = {0.56546355, 0.0, 0.0, 0.27745664};
  for (int s = 0; s < 4; ++s)
    assert_near(synthesize(&green, &m, 1, 0.0).values[s], expected[s], 2e-6);

  model* models = random_models(5, 1);
  for (sonde_line_preset preset = 0; preset <= SONDE_LINES_FE_I_15648; ++preset) {
    const sonde_stokes_observation observation = sonde_stokes_observation_defaults(preset);
    const cube made = synthesize(&observation, models, 5, 0.0);
    const cube reference = reference_cube(&observation, models, 5);
    assert_at_most(largest_difference(&made, &reference), 5e-6);
    sonde_line_preset found;
    assert_ok(sonde_stokes_identify_lines(test_context(), observation.wavelengths,
                                          observation.wavelength_count, &found));
    assert_int_equal(found, preset);
  }
}

static void every_transition_has_its_zeeman_pattern(void** state) {
  (void)state;
  const double wavelengths[] = {4999.85, 4999.95, 4999.99, 5000.03, 5000.08};
  sonde_stokes_observation observation = observed_at(SONDE_LINES_FE_I_6173, wavelengths, 5);
  model* models = random_models(2, 2);
  for (int lower = 0; lower <= 20; ++lower)
    for (int upper = lower < 2 ? lower + 2 * (lower == 0) : lower - 2;
         upper <= lower + 2 && upper <= 20; upper += 2) {
      const sonde_spectral_line line = {5000.0, 0.5 * lower, 0.5 * upper, 1.7, 1.2, 0.8};
      observation.lines = &line;
      const cube made = synthesize(&observation, models, 2, 0.0);
      const cube reference = reference_cube(&observation, models, 2);
      assert_at_most(largest_difference(&made, &reference), 5e-6);
    }

  sonde_zeeman_component pattern[SONDE_ZEEMAN_MOST_COMPONENTS];
  int count;
  const sonde_spectral_line* line = sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6301).lines;
  assert_ok(sonde_zeeman_pattern(test_context(), line, pattern, &count));
  assert_int_equal(count, 12);
  assert_int_equal(pattern[0].group, 1);
  assert_near(pattern[0].strength, 0.2, 1e-12);
  assert_near(pattern[0].shift, -2.18 * 4.66864478e-13 * 6301.4995 * 6301.4995, 1e-15);
}

/* astropy's profile went negative here. Without a field, 1 / I - 1 is the opacity times Re w. */
static void a_narrow_lorentzian_keeps_its_wings(void** state) {
  (void)state;
  assert_near(creal(reference_faddeeva(3.0, 1e-4)), 1.3126626e-4, 1e-11);
  assert_near(cimag(reference_faddeeva(4.0, 1e-3)), 0.14595358, 1e-8);
  double wavelengths[200];
  for (int i = 0; i < 200; ++i)
    wavelengths[i] = 6173.334 + 0.03 * (i < 160 ? 0.05 * i : 8.0 * pow(1.3, i - 160));
  const sonde_stokes_observation observation = observed_at(SONDE_LINES_FE_I_6173, wavelengths, 200);
  const double dampings[] = {0.0, 1e-6, 1e-4, 1e-3, 0.05, 1.0, 10.0};
  for (int k = 0; k < 7; ++k) {
    model m = {0, 0, 0, 0, 0.03, 1000, dampings[k], 0, 1};
    const cube made = synthesize(&observation, &m, 1, 0.0);
    for (int i = 0; i < 200; ++i) {
      const double x = (wavelengths[i] - 6173.334) / 0.03;
      const double voigt = (1.0 / sample_of(&made, 0, i)[0] - 1.0) / m[OPACITY];
      /* The approximation's error, and 8 ulp of the peak for single precision. */
      assert_near(voigt, creal(reference_faddeeva(x, dampings[k])),
                  (x > 2.5 ? 2.2e-7 : 1.3e-6) + 0x1p-21);
      assert_true(voigt >= 0.0);
    }
  }
}

/* RH lost the weight of an isotope's component in V. */
static void coincident_lines_add_up(void** state) {
  (void)state;
  sonde_stokes_observation observation = sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6301);
  model* models = random_models(20, 3);
  const cube whole = synthesize(&observation, models, 20, 0.0);
  sonde_spectral_line parts[3] = {*observation.lines, *observation.lines, *observation.lines};
  parts[0].strength = 0.5;
  parts[1].strength = 0.4;
  parts[2].strength = 0.1;
  observation.lines = parts;
  observation.line_count = 3;
  const cube summed = synthesize(&observation, models, 20, 0.0);
  assert_at_most(largest_difference(&whole, &summed), 3e-6);
}

/* pyMilne failed on a lone model and on other types, and clamped the caller's array. */
static void any_shape_type_and_layout_gives_the_same(void** state) {
  (void)state;
  const sonde_stokes_observation observation =
      observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
  model m = {1200, -40, -29, 1, 0.03, 200, 0.2, 0.2, 0.8};
  const cube reference = reference_cube(&observation, &m, 1);
  const int16_t strengths[6] = {1200, 1200, 1200, 1200, 1200, 1200};
  int8_t azimuth = -29;
  sonde_field atmosphere[PARAMETERS], stokes[4];
  for (int p = 0; p < PARAMETERS; ++p)
    atmosphere[p] = sonde_field_constant(m[p]);
  atmosphere[FIELD] = sonde_field_dense(strengths, SONDE_INT16, 3, 2, 1);
  atmosphere[AZIMUTH] = (sonde_field){&azimuth, SONDE_INT8, {3, 2, 1}, {0, 0, 0}, 0.0};
  double padded[2][4][4][6]; /* y, x with a gap, Stokes, wavelength */
  for (int s = 0; s < 4; ++s)
    stokes[s] = (sonde_field){padded[0][0][s], SONDE_FLOAT64, {3, 2, 6}, {24, 96, 1}, 0.0};
  const sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  assert_ok(
      sonde_stokes_synthesize(test_context(), &observation, &params, atmosphere, stokes, NULL));
  for (int pixel = 0; pixel < 6; ++pixel)
    for (int i = 0; i < 24; ++i)
      assert_near(padded[pixel / 3][pixel % 3][i % 4][i / 4], reference.values[i], 1e-5);
  assert_int_equal(azimuth, -29);
}

static double brute_force_blur(const sonde_stokes_observation* observation, const model m,
                               double wavelength, int s) {
  double sum = 0.0, area = 0.0, stokes[4];
  for (int k = -150; k <= 150; ++k) {
    const double offset = 1e-3 * k;
    const double response = observation->profile_count
                                ? fmax(0.0, fmin(1.0 + offset / 0.02, 1.0 - offset / 0.1))
                                : exp2(-pow(2.0 * offset / observation->profile_width, 2.0));
    reference_stokes(observation, m, wavelength + offset, stokes);
    sum += response * stokes[s];
    area += response;
  }
  return sum / area;
}

static void the_instrument_blurs_shifts_and_adds_stray_light(void** state) {
  (void)state;
  const double offsets[] = {-0.02, 0.0, 0.1}, values[] = {0.0, 5.0, 0.0};
  const double stray[] = {1.0, 0.9, 0.5, 0.6, 0.9, 1.0}, widths[] = {0.076, 0.004, 0.0};
  for (int kind = 0; kind < 3; ++kind) {
    sonde_stokes_observation observation = observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
    observation.profile_width = widths[kind];
    observation.profile_offsets = offsets;
    observation.profile_values = values;
    observation.profile_count = kind == 2 ? 3 : 0;
    observation.stray_light = stray;
    observation.wavelength_shift = sonde_field_constant(0.011);
    observation.velocity_zero = -0.4;
    model m = {1500, 60, 20, 1.0, 0.025, 20, 0.1, 0.2, 0.8, 0.7};
    const cube made = synthesize(&observation, &m, 1, 0.0);
    m[VELOCITY] -= 0.4;
    for (int i = 0; i < 24; ++i) {
      const double blurred =
          brute_force_blur(&observation, m, hmi_wavelengths[i / 4] - 0.011, i % 4);
      assert_near(made.values[i], 0.7 * blurred + (i % 4 ? 0.0 : 0.3 * stray[i / 4]), 1e-4);
    }
  }
}

static void noise_is_gaussian_and_belongs_to_the_pixel(void** state) {
  (void)state;
  const sonde_stokes_observation observation =
      observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
  sonde_field dark[PARAMETERS] = {[WIDTH] = sonde_field_constant(0.03)};
  sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  for (int s = 0; s < 4; ++s)
    params.noise[s] = s + 1.0;
  const cube whole = new_cube(70, 60, 6), piece = new_cube(5, 3, 6);
  assert_ok(
      sonde_stokes_synthesize(test_context(), &observation, &params, dark, whole.stokes, NULL));
  const int64_t count = whole.pixels * 6;
  for (int s = 0; s < 4; ++s) {
    double square = 0.0, fourth = 0.0, product = 0.0;
    for (int64_t i = 0; i < count; ++i) {
      const double value = whole.values[4 * i + s] / params.noise[s];
      square += value * value / (double)count;
      fourth += pow(value, 4.0) / (double)count;
      product += value * whole.values[4 * i + (s + 1) % 4] / (4.0 * (double)count);
    }
    assert_near(square, 1.0, 0.04);
    assert_near(fourth, 3.0, 0.25);
    assert_near(product, 0.0, 0.025);
  }
  params.first_pixel[0] = 11;
  params.first_pixel[1] = 7;
  assert_ok(
      sonde_stokes_synthesize(test_cpu_context(), &observation, &params, dark, piece.stokes, NULL));
  for (int pixel = 0; pixel < 15; ++pixel)
    assert_near(sample_of(&piece, pixel, 4)[3],
                sample_of(&whole, (7 + pixel / 5) * 70 + 11 + pixel % 5, 4)[3], 1e-4);
}

static void a_bad_pixel_harms_no_other(void** state) {
  (void)state;
  const sonde_stokes_observation observation =
      observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
  model* models = random_models(12, 4);
  const cube clean = synthesize(&observation, models, 12, 0.0), made = new_cube(12, 1, 6);
  models[1][FIELD] = NAN;
  models[3][WIDTH] = 0.0;
  models[5][OPACITY] = -1.0;
  models[7][VELOCITY] = INFINITY;
  models[9][DAMPING] = -0.1;
  models[11][DAMPING] = 1e20;
  uint8_t* valid = test_memory(12, 1);
  const sonde_field valid_field = sonde_field_dense(valid, SONDE_UINT8, 12, 1, 1);
  sonde_field atmosphere[PARAMETERS];
  model_fields(models, 12, 1, atmosphere);
  const sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  assert_ok(sonde_stokes_synthesize(test_context(), &observation, &params, atmosphere, made.stokes,
                                    &valid_field));
  for (int i = 0; i < 12 * 6 * 4; ++i) {
    const int pixel = i / 4 % 12;
    assert_int_equal(valid[pixel], pixel % 2 == 0);
    assert_true(pixel % 2 ? isnan(made.values[i]) : made.values[i] == clean.values[i]);
  }
}

static void a_filling_factor_is_a_share(void** state) {
  (void)state;
  sonde_stokes_observation observation = observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
  observation.stray_light = (const double[]){1, 1, 1, 1, 1, 1};
  const double shares[] = {0.0, -0.1, 1.0, 50.0};
  model* models = random_models(4, 4);
  for (int i = 0; i < 4; ++i)
    models[i][FILLING] = shares[i];
  uint8_t* valid = test_memory(4, 1);
  const sonde_field valid_field = sonde_field_dense(valid, SONDE_UINT8, 4, 1, 1);
  sonde_field atmosphere[PARAMETERS];
  model_fields(models, 4, 1, atmosphere);
  const sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  const cube made = new_cube(4, 1, 6);
  assert_ok(sonde_stokes_synthesize(test_context(), &observation, &params, atmosphere, made.stokes,
                                    &valid_field));
  assert_memory_equal(valid, ((uint8_t[]){1, 0, 1, 0}), 4);
}

static void bad_settings_are_named(void** state) {
  (void)state;
  const sonde_stokes_observation good = observed_at(SONDE_LINES_FE_I_6173, hmi_wavelengths, 6);
  const cube out = new_cube(1, 1, 6);
  model* m = random_models(1, 5);
  sonde_stokes_observation bad;
#define assert_refuses(change, text)                                                               \
  bad = good, change;                                                                              \
  assert_fails(synthesize_into(test_context(), &bad, m, 0.0, &out), SONDE_ERROR_ARGUMENT, text)
  const double nanometres[] = {617.31, 617.32, 617.33, 617.34, 617.35, 617.36};
  const double offsets[] = {-0.2, -0.1, 0.0, 0.1, 0.2, 0.3}, holed[] = {6173, NAN, 0, 0, 0, 0};
  const sonde_spectral_line lines[] = {{6173.3, 0, 0, 1, 1, 1},   {6173.3, 1, 3, 1, 1, 1},
                                       {6173.3, 1, 1, NAN, 1, 1}, {6173.3, 1, 1, 1, 1, 0},
                                       {6173.3, 1, 1, 1, 1, 1},   {15648.5, 1, 1, 3, 3, 1}};
  assert_refuses(bad.wavelengths = nanometres, "in nm");
  assert_refuses(bad.wavelengths = offsets, "miss the lines");
  assert_refuses(bad.wavelengths = holed, "Wavelength 1");
  assert_refuses(bad.wavelength_count = 5, "6 planes");
  assert_refuses(bad.mu = 0.0, "Mu");
  assert_refuses(bad.lines = &lines[0], "dipole");
  assert_refuses(bad.lines = &lines[1], "dipole");
  assert_refuses(bad.lines = &lines[2], "Lande");
  assert_refuses(bad.lines = &lines[3], "strength");
  assert_refuses((bad.lines = &lines[4], bad.line_count = 2), "too far apart");
  assert_refuses(bad = sonde_stokes_observation_defaults((sonde_line_preset)99), "0 lines");
  assert_refuses(bad.profile_width = 76.0, "mA");
  assert_refuses(bad.profile_width = NAN, "ProfileWidth");
  assert_refuses(bad.profile_count = 1, "ProfileTable");
  assert_refuses(bad.stray_light = holed, "StrayLightProfile");
  assert_fails(synthesize_into(test_context(), &good, m, -1.0, &out), SONDE_ERROR_ARGUMENT,
               "AddedNoise");
  assert_fails(sonde_stokes_identify_lines(test_context(), nanometres, 6, NULL),
               SONDE_ERROR_ARGUMENT, "in nm");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(matches_the_reference_files),
      cmocka_unit_test(magneto_optical_terms_have_their_size_and_sign),
      cmocka_unit_test(every_preset_is_sound),
      cmocka_unit_test(every_transition_has_its_zeeman_pattern),
      cmocka_unit_test(a_narrow_lorentzian_keeps_its_wings),
      cmocka_unit_test(coincident_lines_add_up),
      cmocka_unit_test(any_shape_type_and_layout_gives_the_same),
      cmocka_unit_test(the_instrument_blurs_shifts_and_adds_stray_light),
      cmocka_unit_test(noise_is_gaussian_and_belongs_to_the_pixel),
      cmocka_unit_test(a_bad_pixel_harms_no_other),
      cmocka_unit_test(a_filling_factor_is_a_share),
      cmocka_unit_test(bad_settings_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
