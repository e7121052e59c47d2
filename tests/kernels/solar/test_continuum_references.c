/* The continuum against other programs' results and the observed Sun. */
#include "support/pictures.h"

#include <stdio.h>

static double in_air(double vacuum_nanometres) { return 10.0 * vacuum_nanometres / 1.000279; }

static const double* row_of(const test_array* table, int64_t row) {
  return table->values + row * table->shape[1];
}

static void opacity_matches_both_peers_on_the_grid(void** state) {
  (void)state;
  const test_array grid = test_require(test_read_csv("imaging/kappa500_grid.csv"));
  double worst[2] = {0};
  for (int64_t i = 0; i < grid.shape[0]; ++i) {
    const double* row = row_of(&grid, i);
    if (row[0] < 4500.0 || row[0] > 10000.0 || row[1] < 0.99e-9 || row[1] > 1.01e-6)
      continue;
    const double opacity = extinction_at(in_air(500.0), row[0], row[1]) / row[1];
    worst[0] = fmax(worst[0], fabs(opacity / row[4] - 1.0));
    worst[1] = fmax(worst[1], fabs(opacity / row[6] - 1.0));
  }
  printf("opacity: %.3f from Wittmann, %.3f from Lightweaver\n", worst[0], worst[1]);
  assert_true(worst[0] > 0.0);
  assert_at_most(worst[0], 0.06);
  assert_at_most(worst[1], 0.10);
}

static void opacity_matches_lightweaver_in_falc(void** state) {
  (void)state;
  const test_array model = test_require(test_read_csv("imaging/falc82.csv"));
  const test_array peer = test_require(test_read_csv("imaging/falc82_extinction.csv"));
  const double nanometres[] = {400.0, 500.0, 630.0};
  for (int64_t i = 0; i < model.shape[0]; ++i)
    for (int w = 0; w < 3 && row_of(&model, i)[0] < 400.0; ++w) {
      const double* row = row_of(&model, i);
      const double extinction = extinction_at(in_air(nanometres[w]), row[2], row[3]);
      assert_near(extinction / row_of(&peer, i)[6 + w], 1.0, 0.03);
    }
}

/* FAL-C on its own 82 heights, which descend, or resampled every `step` km. */
static test_cube falc_column(double step, int64_t across) {
  const test_array model = test_require(test_read_csv("imaging/falc82.csv"));
  const int64_t last = model.shape[0] - 1;
  const int64_t levels = step > 0.0 ? (int64_t)(1300.0 / step) : last + 1;
  test_cube cube = blank_cube((int64_t[]){across, across, levels}, (double[]){50, 70, 1}, false);
  double* z = even_coordinates(levels, row_of(&model, last)[0], step);
  for (int64_t k = 0; k < levels; ++k) {
    z[k] = step > 0.0 ? z[k] : row_of(&model, k)[0];
    int64_t above = 0;
    while (above + 1 < last && row_of(&model, above + 1)[0] > z[k])
      ++above;
    const double *high = row_of(&model, above), *low = row_of(&model, above + 1);
    const double f = (z[k] - low[0]) / (high[0] - low[0]);
    for (int64_t i = k * across * across; i < (k + 1) * across * across; ++i) {
      ((float*)cube.temperature.data)[i] = (float)(low[2] + f * (high[2] - low[2]));
      ((float*)cube.density.data)[i] = (float)(low[3] * pow(high[3] / low[3], f));
    }
  }
  cube.grid.coordinates[2] = z;
  cube.grid.periodic_sides = across > 1;
  return cube;
}

static double intensity_of(const test_cube* cube, double vacuum_nanometres, double mu) {
  sonde_continuum_params parameters = sonde_continuum_defaults();
  parameters.wavelength = in_air(vacuum_nanometres);
  const picture image =
      trace_with(test_context(), cube, view_from(degrees_for(mu), 25.0), parameters);
  for (int64_t i = 0; i < image.pixels; ++i)
    assert_near(image.intensity[i] / image.intensity[0], 1.0, 5e-3);
  return mean_of(image.intensity, image.pixels);
}

static void falc_is_within_two_percent(void** state) {
  (void)state;
  const test_array expected = test_require(test_read_csv("imaging/falc_intensity.csv"));
  const test_cube cubes[] = {falc_column(0.0, 1), falc_column(0.0, 3), falc_column(16.0, 1),
                             falc_column(32.0, 1)};
  double worst[4] = {0};
  for (int64_t i = 0; i < expected.shape[0]; ++i)
    for (int c = 0; c < 4; ++c) {
      const double* row = row_of(&expected, i);
      const double error = intensity_of(&cubes[c], row[0], row[1]) / row[3] - 1.0;
      worst[c] = fmax(worst[c], fabs(error));
      if (c == 0 && (row[1] == 1.0 || row[1] == 0.5 || row[1] == 0.2))
        printf("FAL-C at %4.0f nm, mu %.1f: %+.2f%%\n", row[0], row[1], 100.0 * error);
    }
  printf("worst: column %.4f, periodic box %.4f, 16 km %.4f, 32 km %.4f\n", worst[0], worst[1],
         worst[2], worst[3]);
  for (int c = 0; c < 4; ++c)
    assert_at_most(worst[c], 0.02);
}

static void limb_darkening_is_the_observed_one(void** state) {
  (void)state;
  const test_cube column = falc_column(0.0, 1);
  /* Neckel and Labs, interpolated to 500 nm. */
  const double centre = intensity_of(&column, 500.0, 1.0);
  assert_near(intensity_of(&column, 500.0, 0.5) / centre, 0.681, 0.015);
  assert_near(intensity_of(&column, 500.0, 0.2) / centre, 0.438, 0.015);
}

static picture check_muram(const test_cube* cube, const char* key, double mu) {
  const test_array expected = test_require(test_read_npz("imaging/muram_test3d_images.npz", key));
  sonde_view view = view_from(degrees_for(mu), 0.0);
  view.pivot_height = 42.5 * 32.0;
  sonde_continuum_params parameters = sonde_continuum_defaults();
  const picture image = trace_with(test_context(), cube, view, parameters);
  parameters.refinement = 16.0;
  const picture converged = trace_with(test_context(), cube, view, parameters);
  assert_int_equal(image.pixels, expected.count);
  double worst = 0.0, worst_step_error = 0.0;
  for (int64_t i = 0; i < image.pixels; ++i) {
    worst = fmax(worst, fabs(image.intensity[i] / expected.values[i] - 1.0));
    worst_step_error =
        fmax(worst_step_error, fabs(image.intensity[i] / converged.intensity[i] - 1.0));
  }
  const double error = difference(image.intensity, expected.values, image.pixels);
  const double step_error = difference(image.intensity, converged.intensity, image.pixels);
  printf("%s: L2 %.4f, worst pixel %.4f; from the steps alone %.4f and %.4f\n", key, error, worst,
         step_error, worst_step_error);
  assert_at_most(error, 0.01);
  assert_at_most(worst, 0.03);
  assert_at_most(step_error, 0.002);
  return image;
}

static void muram_is_within_three_percent_in_every_pixel(void** state) {
  (void)state;
  const test_cube cube = muram();
  const picture top = check_muram(&cube, "I500_mu1", 1.0);
  printf("mean height of optical depth 1: %.1f km\n", mean_of(top.height, top.pixels));
  assert_near(mean_of(top.height, top.pixels), 1387.0, 17.0); /* half a cell of convention */
  check_muram(&cube, "I500_mu0.5", 0.5);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(opacity_matches_both_peers_on_the_grid),
      cmocka_unit_test(opacity_matches_lightweaver_in_falc),
      cmocka_unit_test(falc_is_within_two_percent),
      cmocka_unit_test(limb_darkening_is_the_observed_one),
      cmocka_unit_test(muram_is_within_three_percent_in_every_pixel),
  };
  return RUN_TESTS(argc, argv, tests);
}
