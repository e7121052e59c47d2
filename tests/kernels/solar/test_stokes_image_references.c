/* Polarised transfer against RH's spectra, and its solver against the Milne-Eddington solution. */
#include "support/spectra.h"

#include "solar/stokes_image/solver_physics.h"

#include <sonde/stratified.h>

#include <stdio.h>

/* One column, without sides, from every `thinning`th row of a reference atmosphere. */
static test_cube reference_column(const char* name, int64_t thinning) {
  char path[64];
  snprintf(path, sizeof path, "polarised/atmosphere_%s.csv", name);
  const test_array table = test_require(test_read_csv(path));
  const int64_t levels = (table.shape[0] - 1) / thinning + 1;
  test_cube cube = blank_cube((int64_t[]){1, 1, levels}, (double[]){1, 1, 1}, false);
  cube.grid.coordinates[2] = even_coordinates(levels, table.values[0], 4.0 * (double)thinning);
  sonde_field* const columns[] = {
      &cube.temperature, &cube.density,           &cube.velocity[0],       &cube.velocity[1],
      &cube.velocity[2], &cube.magnetic_field[0], &cube.magnetic_field[1], &cube.magnetic_field[2]};
  for (int i = 0; i < 8; ++i)
    *columns[i] = sonde_field_component(table.values, SONDE_FLOAT64, 1, 1, levels,
                                        (int)(9 * thinning), i + 1);
  return cube;
}

static void compare_with_rh(sonde_line_preset preset, const char* lines) {
  static const char* const cases[] = {"quiet", "oblique", "gradient", "mu06"};
  const bool pair = preset == SONDE_LINES_FE_I_6301_6302;
  const double continua[2] = {pair ? 4.1577e-5 : 4.12321e-05, pair ? 3.3454e-5 : 3.30231e-05};
  for (int thinning = 1; thinning <= 16; thinning *= 2) {
    double worst[2] = {0}, continuum_error = 0.0;
    for (int c = 0; c < 4; ++c) {
      char path[64];
      snprintf(path, sizeof path, "polarised/stokes_%s_%s.npy", cases[c], lines);
      const test_array expected = test_require(test_read_npy(path));
      const test_cube cube = reference_column(cases[c], thinning);
      const spectral_image image = spectra_of(
          &cube, view_from(c == 3 ? degrees_for(0.6) : 0.0, 0.0), with_continuum(preset));
      const int64_t count = image.samples - 1;
      assert_int_equal(expected.count, 4 * count);
      const double continuum = stokes_in(&image, 0, count, 0);
      continuum_error = fmax(continuum_error, fabs(continuum / continua[c == 3] - 1.0));
      for (int64_t i = 0; i < expected.count; ++i) {
        const double value = stokes_in(&image, (int)(i / count), i % count, 0) / continuum;
        assert_true(isfinite(value));
        worst[i >= count] = fmax(worst[i >= count], fabs(value - expected.values[i]));
      }
    }
    printf("%s at %2d km: I %.4f, QUV %.4f, continuum %.2f%%\n", lines, 4 * thinning, worst[0],
           worst[1], 100.0 * continuum_error);
    if (thinning <= 8) {
      assert_at_most(worst[0], 0.01);
      assert_at_most(worst[1], 0.005);
      assert_at_most(continuum_error, 0.015);
    }
  }
}

static void line_6173_matches_rh(void** state) {
  (void)state;
  compare_with_rh(SONDE_LINES_FE_I_6173, "6173");
}

static void the_pair_matches_rh(void** state) {
  (void)state;
  compare_with_rh(SONDE_LINES_FE_I_6301_6302, "6301_6302");
}

static void the_inversion_finds_the_uniform_field(void** state) {
  (void)state;
  const test_cube cube = reference_column("oblique", 4);
  for (int preset = SONDE_LINES_FE_I_6301_6302; preset <= SONDE_LINES_FE_I_6173; ++preset) {
    const sonde_stokes_image_params parameters = sonde_stokes_image_defaults(preset);
    const spectral_image image = spectra_of(&cube, sonde_view_defaults(), parameters);
    sonde_stokes_inversion_params inversion = sonde_stokes_inversion_defaults();
    inversion.continuum = stokes_in(&image, 0, 0, 0);
    double found[3] = {0};
    sonde_stokes_inversion_result fit = {0};
    for (int i = 0; i < 3; ++i)
      fit.atmosphere[i] = sonde_field_dense(&found[i], SONDE_FLOAT64, 1, 1, 1);
    assert_ok(sonde_stokes_invert(test_context(), &parameters.observation, &inversion,
                                  image.outputs.stokes, &fit));
    printf("inverted: %.1f G, %.2f and %.2f degrees\n", found[0], found[1], found[2]);
    const double truth[3] = {1500.0, 50.0, 30.0}, tolerances[3] = {45.0, 3.0, 3.0};
    for (int i = 0; i < 3; ++i) {
      assert_near(image.maps[TRUE_FIELD + i][0], truth[i], 0.01);
      assert_near(found[i], truth[i], tolerances[i]);
    }
  }
}

/* FAL-C is close to hydrostatic equilibrium, so its truth on the depth scale gives RH's spectra
 * again, by another way: with no density, and on other levels. */
static void the_stratification_gives_the_spectra_of_rh(void** state) {
  (void)state;
  enum {
    DEPTHS = SONDE_STRATIFIED_DEPTHS,
    USED = DEPTHS - 2 /* the model ends there */
  };
  static const char* const cases[] = {"gradient", "mu06"};
  for (int c = 0; c < 2; ++c) {
    const test_cube cube = reference_column(cases[c], 2);
    sonde_stokes_image_params parameters = with_continuum(SONDE_LINES_FE_I_6301_6302);
    parameters.stratify = true;
    parameters.observation.mu = c == 1 ? 0.6 : 1.0;
    const sonde_view view = view_from(degrees_for(parameters.observation.mu), 0.0);
    spectral_image image = blank_spectra(&cube, &view, &parameters);
    double layers[10][DEPTHS], depths[DEPTHS], stokes[4][113];
    for (int i = 0; i < 10; ++i)
      image.outputs.stratification[i] = sonde_field_dense(layers[i], SONDE_FLOAT64, 1, 1, DEPTHS);
    sonde_atmosphere* atmosphere = in_one_block(&cube);
    assert_ok(sonde_stokes_image(test_context(), shared_imager(), atmosphere, &view, &parameters,
                                 NULL, &image.outputs));
    sonde_atmosphere_destroy(atmosphere);
    assert_near(layers[8][40], 0.0, 5.0); /* FAL-C's heights count from there */

    static const int sources[] = {7, 0, 1, 2, 3}; /* in the order of the quantities */
    sonde_stratified_atmosphere column = {depths, USED};
    for (int i = 0; i < DEPTHS; ++i)
      depths[i] = SONDE_STRATIFIED_TOP + SONDE_STRATIFIED_STEP * i;
    for (int q = 0; q < 5; ++q)
      column.volumes[q] = sonde_field_dense(layers[sources[q]], SONDE_FLOAT64, 1, 1, USED);
    sonde_field fields[4];
    for (int s = 0; s < 4; ++s)
      fields[s] = sonde_field_dense(stokes[s], SONDE_FLOAT64, 1, 1, 113);
    assert_ok(sonde_stratified_synthesize(test_context(), &parameters.observation, parameters.atoms,
                                          &column, fields, NULL));
    char path[64];
    snprintf(path, sizeof path, "polarised/stokes_%s_6301_6302.npy", cases[c]);
    const test_array expected = test_require(test_read_npy(path));
    double worst = 0.0;
    for (int i = 0; i < 4 * 112; ++i) {
      const double value = stokes[i / 112][i % 112] / stokes[0][112];
      assert_near(value, expected.values[i], 0.01);
      worst = fmax(worst, fabs(value - expected.values[i]));
    }
    printf("%s on the depth scale: worst difference %.4f\n", cases[c], worst);
  }
}

/* No temperature and density give constant line parameters under a varying source, so the solver's
 * points are filled directly. This runs on the CPU, whatever the back end. */
static void constant_lines_and_a_linear_source_give_milne_eddington(void** state) {
  (void)state;
  const test_array models = test_require(test_read_csv("stokes/ref_models.csv"));
  const test_array expected = test_require(test_read_npy("stokes/ref_6301_6302_stokes_wofz.npy"));
  const sonde_stokes_observation pair =
      sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6301_6302);
  lte_lines optics = {.model.lines.count = 2};
  line_table* lines = &optics.model.lines;
  for (int line = 0, total = 0; line < 2; ++line) {
    sonde_zeeman_component pattern[SONDE_ZEEMAN_MOST_COMPONENTS];
    int count = 0;
    assert_ok(sonde_zeeman_pattern(test_context(), &pair.lines[line], pattern, &count));
    lines->doppler[line] = (float)(pair.lines[line].wavelength / LIGHT_SPEED_KM_S);
    for (int k = 0; k < count; ++k) {
      lines->components[total++] =
          (line_component){(float)pattern[k].shift, (float)pattern[k].strength};
      lines->first[line * GROUPS + CENTRAL - pattern[k].group + 1] = total;
    }
    optics.moments[line] = sonde_zeeman_moments(lines, line);
  }
  real* run = test_memory((int64_t)(LTE_RUN + 1) * RUN_VALUES(2), sizeof *run);
  double worst = 0.0;
  for (int64_t row = 0; row < models.shape[0]; ++row) {
    const double* m = models.values + row * models.shape[1];
    const double across = m[FIELD] * sin(m[INCLINATION]), slope = m[GRADIENT] * m[9];
    const lane field[3] = {lane_splat((real)(across * cos(m[AZIMUTH]))),
                           lane_splat((real)(across * sin(m[AZIMUTH]))),
                           lane_splat((real)(m[FIELD] * cos(m[INCLINATION])))};
    for (int i = 0; i < LTE_RUN; ++i) {
      const double depth = 13.0 * pow(1.0 - i / (LTE_RUN - 1.0), 3.0);
      if (i % LANE_COUNT == 0) {
        store_field(run + i, field);
        for (int line = 0; line < 2; ++line)
          store_profile(&optics, line, lane_splat((real)(lines->doppler[line] / m[WIDTH])),
                        lane_splat((real)(m[OPACITY] * pair.lines[line].strength)),
                        lane_splat((real)m[DAMPING]), run + i);
      }
      IN_RUN(run, POINT_DISTANCE)[i] = (real)depth;
      IN_RUN(run, POINT_EXTINCTION)[i] = 1;
      IN_RUN(run, POINT_SOURCE)[i] = (real)(m[SOURCE] + slope * depth);
      IN_RUN(run, POINT_VELOCITY)[i] = (real)m[VELOCITY];
    }
    for (int64_t first = 0; first < pair.wavelength_count; first += LANE_COUNT) {
      real offsets[2][LANE_COUNT];
      for (int i = 0; i < 2 * LANE_COUNT; ++i)
        offsets[i % 2][i / 2] =
            (real)(pair.wavelengths[first + i / 2] - pair.lines[i % 2].wavelength);
      polarised_light light = entering_light(run, true);
      for (int i = 0; i < LTE_RUN; ++i)
        step_to(run + i, absorption_at(lines, run + i, offsets[0], LANE_COUNT), &light);
      lane stokes[4];
      emerging_stokes(&light, stokes);
      for (int i = 0; i < 4 * LANE_COUNT; ++i) {
        const double error =
            stokes[i % 4][i / 4] -
            expected.values[(4 * row + i % 4) * pair.wavelength_count + first + i / 4];
        assert_true(isfinite(error));
        worst = fmax(worst, fabs(error));
      }
    }
  }
  printf("Milne-Eddington: worst difference %.1e\n", worst);
  assert_at_most(worst, 1e-3);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(line_6173_matches_rh), cmocka_unit_test(the_pair_matches_rh),
      cmocka_unit_test(the_inversion_finds_the_uniform_field),
      cmocka_unit_test(the_stratification_gives_the_spectra_of_rh),
      cmocka_unit_test(constant_lines_and_a_linear_source_give_milne_eddington)};
  return RUN_TESTS(argc, argv, tests);
}
