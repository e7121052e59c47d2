/* The continuum against closed forms, on every kind of grid, and on bad input. */
#include "support/pictures.h"

#include <string.h>

static test_cube even_cube(const int64_t size[3], const double spacing[3], bool cell_data,
                           double temperature, double density) {
  test_cube cube = blank_cube(size, spacing, cell_data);
  cube.temperature = sonde_field_constant(temperature);
  cube.density = sonde_field_constant(density);
  return cube;
}

/* The length in km of a pixel's ray in a box from the origin to `corner`. */
static double chord(const sonde_image_frame* frame, int64_t pixel, const double corner[3],
                    bool* grounded) {
  const int64_t column = pixel % frame->size[0], row = pixel / frame->size[0];
  const double u = frame->origin[0] + (double)column * frame->spacing[0];
  const double v = frame->origin[1] + (double)row * frame->spacing[1];
  double near = -INFINITY, far = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    const double origin = u * frame->axes[0][axis] + v * frame->axes[1][axis];
    const double a = origin / frame->axes[2][axis];
    const double b = (origin - corner[axis]) / frame->axes[2][axis];
    near = fmax(near, fmin(a, b));
    far = fmin(far, fmax(a, b));
    *grounded = far == a && frame->axes[2][2] > 0.0;
  }
  return fmax(0.0, far - near);
}

/* yt reported oblique projections in the wrong unit, and wrongly normalised. */
static void an_even_box_has_its_chords_from_every_side(void** state) {
  (void)state;
  const double angles[][2] = {{35, 20}, {87, 3}, {60, 225}, {90, 0}, {90, 270}, {140, 100}, {1, 5}};
  const double corner[3] = {100.0, 144.0, 70.0};
  const double per_km = 1e5 * extinction_at(5000.0, 6144.0, 3e-7);
  const double source = planck_in_air(5000.0, 6144.0);
  for (size_t a = 0; a < sizeof angles / sizeof *angles; ++a) {
    const test_cube cube =
        even_cube((int64_t[]){10, 9, 14}, (double[]){10, 16, 5}, true, 6144, 3e-7);
    const picture image = trace(&cube, view_from(angles[a][0], angles[a][1]));
    for (int64_t i = 0; i < image.pixels; ++i) {
      bool grounded;
      const double depth = per_km * chord(&image.frame, i, corner, &grounded);
      assert_near(image.depth[i], depth, 1e-3 * depth + 1e-5);
      assert_near(image.intensity[i] / source,
                  grounded && depth > 0 ? 1.0 : -expm1(-image.depth[i]), 2e-5);
      assert_true(image.valid[i] == 1.0);
      assert_true(isnan(image.height[i]) == (image.depth[i] < 1.0));
    }
  }
}

/* The published step weights give NaN, then 19% too much, then 0 as a slab gets thinner. */
static void a_thin_slab_emits_in_proportion_to_its_depth(void** state) {
  (void)state;
  for (int decade = 0; decade < 13; ++decade) {
    test_cube cube = even_cube((int64_t[]){1, 1, 500}, (double[]){1, 1, 1}, false, 6144, 3e-7);
    cube.grid.length_scale = pow(10.0, 4 - decade);
    const picture image = trace(&cube, view_from(180.0, 0.0));
    assert_true(image.depth[0] > 0.0);
    assert_near(image.intensity[0] / (planck_in_air(5000.0, 6144.0) * -expm1(-image.depth[0])), 1.0,
                2e-5);
  }
}

static void a_lit_isothermal_slab_is_a_black_body(void** state) {
  (void)state;
  const double wavelengths[] = {4000.0, 16000.0, 5000.0};
  for (int w = 0; w < 3; ++w) {
    const test_cube cube = even_cube((int64_t[]){1, 1, 9}, (double[]){1, 1, 20}, false, 5800, 2e-7);
    sonde_continuum_params parameters = sonde_continuum_defaults();
    parameters.wavelength = wavelengths[w];
    const picture image = trace_with(test_context(), &cube, view_from(40.0, 0.0), parameters);
    assert_near(image.intensity[0] / planck_in_air(wavelengths[w], 5800.0), 1.0, 3e-5);
  }
}

/* In hot, thin gas the electrons alone scatter, so the extinction is even whatever the source. */
static void a_linear_source_gives_eddington_barbier(void** state) {
  (void)state;
  const double density = 1e-17, top = planck_in_air(5000.0, 1e6);
  test_cube cube = blank_cube((int64_t[]){1, 1, 41}, (double[]){1, 1, -0.5}, false);
  cube.grid.length_scale = 1.0 / extinction_at(5000.0, 1e6, density);
  cube.density = sonde_field_constant(density);
  const double photon = 28767.5; /* h nu / k */
  for (int k = 0; k < 41; ++k)
    ((float*)cube.temperature.data)[k] =
        (float)(photon / log1p(expm1(photon / 1e6) / (1.0 + 1.5 * 0.5 * k)));
  for (int tenths = 10; tenths > 0; tenths -= 4) {
    const double mu = 0.1 * tenths;
    const picture image = trace(&cube, view_from(degrees_for(mu), 0.0));
    assert_near(image.intensity[0] / top, 1.0 + 1.5 * mu, 5e-5);
    assert_near(image.depth[0] * mu, 20.0, 2e-4);
    assert_near(image.height[0], -mu, 2e-5);
  }
}

static void an_exponential_atmosphere_is_exact_on_a_coarse_grid(void** state) {
  (void)state;
  const double base = 1e-17, scale_height = 100.0, depth_at_base = 50.0;
  test_cube cube = blank_cube((int64_t[]){4, 5, 9}, (double[]){300, 200, 150}, false);
  cube.grid.periodic_sides = true;
  cube.grid.length_scale = depth_at_base / scale_height / extinction_at(5000.0, 2e6, base);
  cube.temperature = sonde_field_constant(2e6);
  for (int k = 0; k < 9; ++k)
    for (int i = 0; i < 20; ++i)
      ((float*)cube.density.data)[20 * k + i] = (float)(base * exp(-150.0 * k / scale_height));
  const double mu = 0.4, beyond = exp(-1200.0 / scale_height);
  const picture image = trace(&cube, view_from(degrees_for(mu), 115.0));
  for (int64_t i = 0; i < image.pixels; ++i) {
    assert_near(image.depth[i] * mu / depth_at_base, 1.0 - beyond, 2e-5);
    assert_near(image.height[i], -scale_height * log(mu / depth_at_base + beyond), 0.01);
  }
}

static void the_table_follows_the_physics(void** state) {
  (void)state;
  test_cube cube = blank_cube((int64_t[]){61, 23, 1}, (double[]){1, 1, 1e-5}, true);
  float *temperature = cube.temperature.data, *density = cube.density.data;
  for (int j = 0; j < 23; ++j)
    for (int i = 0; i < 61; ++i) {
      temperature[61 * j + i] = (float)(2500.0 * pow(1.11, i));
      density[61 * j + i] = (float)(1e-16 * pow(3.5, j));
    }
  const picture image = trace(&cube, sonde_view_defaults());
  for (int i = 0; i < 61 * 23; ++i)
    assert_near(image.depth[i] / extinction_at(5000.0, temperature[i], density[i]), 1.0, 3e-3);
}

static void from_above_each_pixel_is_its_own_column(void** state) {
  (void)state;
  for (int kind = 0; kind < 4; ++kind) {
    const test_cube cube = small_granules(kind & 1, kind & 2);
    const picture image = trace(&cube, view_from(0.0, 77.0));
    assert_int_equal(image.frame.size[0], 24);
    assert_int_equal(image.frame.size[1], 20);
    assert_near(image.frame.origin[1], sample_position(&cube.grid, 1, 0), 1e-9);
    assert_near(image.frame.spacing[1], 120.0, 1e-9);
    const int64_t columns[][3] = {{0, 0, 0}, {23, 19, 0}, {7, 12, 0}}, size[3] = {1, 1, 30};
    for (int c = 0; c < 3; ++c) {
      test_cube column = {.grid = cube.grid,
                          .temperature = sonde_field_window(&cube.temperature, columns[c], size),
                          .density = sonde_field_window(&cube.density, columns[c], size)};
      column.grid.size[0] = column.grid.size[1] = 1;
      assert_near(image.intensity[24 * columns[c][1] + columns[c][0]] /
                      trace(&column, sonde_view_defaults()).intensity[0],
                  1.0, 2e-6);
    }
  }
}

static void a_slightly_oblique_view_is_the_axis_view(void** state) {
  (void)state;
  const test_cube cube = small_granules(true, true);
  const picture straight = trace(&cube, view_from(0.0, 0.0));
  const picture tilted = trace(&cube, view_from(1e-4, 40.0));
  assert_same_picture(&tilted, &straight, 2e-4);
}

/* The same samples, stored the other way round along `axis`. */
static test_cube stored_backwards(test_cube cube, int axis, double coordinate_sign) {
  const int64_t count = cube.grid.size[axis] + (cube.grid.cell_data ? 1 : 0);
  double* x = test_memory(count, sizeof *x);
  for (int64_t i = 0; i < count; ++i)
    x[i] = coordinate_sign * cube.grid.coordinates[axis][count - 1 - i];
  cube.grid.coordinates[axis] = x;
  sonde_field* const fields[2] = {&cube.temperature, &cube.density};
  for (int i = 0; i < 2; ++i) {
    fields[i]->data =
        (float*)fields[i]->data + (cube.grid.size[axis] - 1) * fields[i]->stride[axis];
    fields[i]->stride[axis] *= -1;
  }
  return cube;
}

/* The same samples, with what was x called y, and so on. */
static test_cube with_axes_cycled(const test_cube* cube) {
  test_cube turned = *cube;
  for (int from = 0; from < 3; ++from) {
    const int to = (from + 1) % 3;
    turned.grid.size[to] = turned.temperature.size[to] = turned.density.size[to] =
        cube->grid.size[from];
    turned.grid.coordinates[to] = cube->grid.coordinates[from];
    turned.temperature.stride[to] = turned.density.stride[to] = cube->density.stride[from];
  }
  const int vertical = (int)cube->grid.vertical_axis;
  turned.grid.vertical_axis = (sonde_vertical_axis)(vertical / 3 * 3 + (vertical + 1) % 3);
  return turned;
}

static void flip_rows(const picture* image) {
  double* const arrays[] = {image->intensity, image->depth, image->height};
  const int64_t width = image->frame.size[0], rows = image->frame.size[1];
  for (int a = 0; a < 3; ++a)
    for (int64_t i = 0; i < rows / 2 * width; ++i) {
      double *lower = &arrays[a][i],
             *upper = &arrays[a][(rows - 1 - i / width) * width + i % width];
      const double kept = *lower;
      *lower = *upper;
      *upper = kept;
    }
}

/* Athena reported blocks that came out inverted. No way of storing the samples may matter. */
static void the_order_and_names_of_the_axes_do_not_matter(void** state) {
  (void)state;
  for (int kind = 0; kind < 4; ++kind) {
    const test_cube cube = small_granules(kind & 1, kind & 2);
    const sonde_view view = view_from(52.0, 200.0);
    const picture expected = trace(&cube, view);
    /* Half a turn about x. */
    test_cube upside_down = stored_backwards(stored_backwards(cube, 2, -1.0), 1, -1.0);
    upside_down.grid.vertical_axis = SONDE_UP_MINUS_Z;
    test_cube variants[] = {stored_backwards(cube, 2, 1.0), stored_backwards(cube, 1, 1.0),
                            upside_down};
    for (int turn = 0; turn < 9; ++turn) {
      test_cube* variant = &variants[turn % 3];
      *variant = with_axes_cycled(variant);
      const picture image = trace(variant, view);
      assert_true((image.frame.spacing[1] < 0.0) == (turn % 3 > 0));
      if (turn % 3 > 0)
        flip_rows(&image);
      assert_same_picture(&image, &expected, 5e-5);
    }
  }
}

/* Cells split in two hold the same trilinear plasma. */
static void a_stretched_lateral_axis_holds_the_same_plasma(void** state) {
  (void)state;
  const test_cube cube = small_granules(false, false);
  test_cube finer = blank_cube((int64_t[]){36, 20, 30}, (double[]){1, 120, 1}, false);
  double* x = even_coordinates(36, 0.0, 0.0);
  for (int64_t i = 0; i < INT64_C(36) * 20 * 30; ++i) {
    const int64_t column = i % 36, low = column < 24 ? column / 2 : column - 12;
    const double f = column < 24 && column % 2 ? 0.3 : 0.0;
    const int64_t from = i / 36 * 24 + low, to = from + (f > 0.0);
    const float *t = cube.temperature.data, *rho = cube.density.data;
    x[column] = 100.0 * ((double)low + f);
    ((float*)finer.temperature.data)[i] = (float)(t[from] + f * (t[to] - t[from]));
    ((float*)finer.density.data)[i] = (float)(rho[from] * pow(rho[to] / rho[from], f));
  }
  finer.grid.coordinates[0] = x;
  finer.grid.coordinates[2] = cube.grid.coordinates[2];
  sonde_view view = view_from(65.0, 340.0);
  view.resolution[0] = view.resolution[1] = 30;
  const picture expected = trace(&cube, view), image = trace(&finer, view);
  assert_same_picture(&image, &expected, 1e-3);
}

static void periodic_sides_equal_copies_of_the_grid(void** state) {
  (void)state;
  const test_cube cube = small_granules(false, true);
  test_cube copies = blank_cube((int64_t[]){120, 20, 30}, (double[]){100, 120, 1}, false);
  copies.grid.coordinates[2] = cube.grid.coordinates[2];
  for (int i = 0; i < 120 * 20 * 30; ++i) {
    const int from = i / 120 * 24 + i % 24;
    ((float*)copies.temperature.data)[i] = ((float*)cube.temperature.data)[from];
    ((float*)copies.density.data)[i] = ((float*)cube.density.data)[from];
  }
  /* The open grid's image has one pixel on each ray of the periodic one, and more. */
  const double thickness = cube.grid.coordinates[2][29], drift = 3000.0;
  const sonde_view view = view_from(atan2(drift, thickness) * 57.29577951308232, 0.0);
  sonde_view wide_view = view;
  wide_view.resolution[0] = 120 + 30;
  wide_view.resolution[1] = 20;
  const picture image = trace(&cube, view), wide = trace(&copies, wide_view);
  assert_near(wide.frame.spacing[0], image.frame.spacing[0], 1e-9);
  for (int64_t row = 0; row < 20; ++row)
    assert_at_most(difference(image.intensity + 24 * row, wide.intensity + 150 * row + 63, 24),
                   5e-5);
}

static void an_unusable_sample_spoils_only_its_own_rays(void** state) {
  (void)state;
  const test_cube cube = small_granules(false, false);
  const picture clean = trace(&cube, sonde_view_defaults());
  assert_string_equal(sonde_context_warning(test_context()), "");
  const float bad[] = {NAN, INFINITY, -1.0F};
  const int spoilt[] = {22, 24 * 7 + 9, 24 * 18 + 1, 24 * 19 + 23, 24 * 3, 24 * 11 + 11};
  for (int i = 0; i < 6; ++i)
    ((float*)(i < 3 ? cube.temperature : cube.density).data)[480 * 5 * i + spoilt[i]] = bad[i % 3];
  const picture image = trace(&cube, sonde_view_defaults());
  assert_non_null(strstr(sonde_context_warning(test_context()), "NaN"));
  for (int i = 0; i < 6; ++i) {
    clean.intensity[spoilt[i]] = clean.depth[spoilt[i]] = clean.height[spoilt[i]] = NAN;
    clean.valid[spoilt[i]] = 0.0;
  }
  assert_same_picture(&image, &clean, 1e-6);
}

static void empty_space_is_transparent(void** state) {
  (void)state;
  const test_cube cube = even_cube((int64_t[]){3, 3, 3}, (double[]){9, 9, 9}, true, 0.0, 0.0);
  const picture image = trace(&cube, view_from(30.0, 10.0));
  for (int64_t i = 0; i < image.pixels; ++i) {
    assert_true(image.valid[i] == 1.0 && image.intensity[i] < 1e-35);
    assert_at_most(image.depth[i], 1e-20);
  }
}

static void scales_convert_code_units_and_their_absence_is_noticed(void** state) {
  (void)state;
  test_cube cube = even_cube((int64_t[]){2, 2, 5}, (double[]){1, 1, 90}, false, 6400, 3e-7);
  const picture expected = trace(&cube, sonde_view_defaults());
  cube.temperature.constant = 6.4;
  cube.density.constant = 3.0;
  const char* const remedies[] = {"TemperatureScale", "DensityScale", "LengthScale"};
  double* const scales[] = {&cube.grid.temperature_scale, &cube.grid.density_scale,
                            &cube.grid.length_scale};
  const double right[] = {1e3, 1e-7, 1e5};
  cube.grid.length_scale = 1.0;
  for (int i = 0; i < 3; ++i) {
    trace(&cube, sonde_view_defaults());
    assert_non_null(strstr(sonde_context_warning(test_context()), remedies[i]));
    *scales[i] = right[i];
  }
  const picture image = trace(&cube, sonde_view_defaults());
  assert_string_equal(sonde_context_warning(test_context()), "");
  assert_same_picture(&image, &expected, 1e-5);
}

/* yt reported fields that took another's values when projected together. */
static void outputs_and_views_do_not_affect_each_other(void** state) {
  (void)state;
  const test_cube cube = small_granules(true, true);
  sonde_atmosphere* atmosphere = whole_atmosphere(&cube);
  const sonde_continuum_params parameters = sonde_continuum_defaults();
  for (int turn = 0; turn < 2; ++turn) {
    const sonde_view view = view_from(20.0 + 40.0 * turn, 130.0 * turn);
    const picture together = trace(&cube, view), apart = blank_picture(&cube.grid, &view);
    const sonde_continuum_result single[] = {{.intensity = apart.outputs.intensity},
                                             {.optical_depth = apart.outputs.optical_depth},
                                             {.tau1_height = apart.outputs.tau1_height},
                                             {.valid = apart.outputs.valid}};
    for (int i = 0; i < 4; ++i)
      assert_ok(sonde_continuum_image(test_context(), shared_plan(), atmosphere, &view, &parameters,
                                      &single[i]));
    assert_same_picture(&apart, &together, 1e-7);
  }
  sonde_atmosphere_destroy(atmosphere);
}

static void threads_and_back_ends_agree(void** state) {
  (void)state;
  const test_cube cube = small_granules(false, true);
  sonde_view view = view_from(57.0, 33.0);
  view.resolution[0] = view.resolution[1] = 70;
  sonde_context_set_threads(test_context(), 1);
  const picture one = trace(&cube, view);
  sonde_context_set_threads(test_context(), 3);
  const picture three = trace(&cube, view);
  sonde_context_set_threads(test_context(), 0);
  assert_same_picture(&three, &one, 0.0);
  const picture cpu = trace_with(test_cpu_context(), &cube, view, sonde_continuum_defaults());
  assert_same_picture(&one, &cpu, 1e-5);
}

static void assert_no_frame(sonde_ray_grid grid, sonde_view view, const char* named) {
  sonde_image_frame frame;
  assert_fails(sonde_view_frame(test_context(), &grid, &view, &frame), SONDE_ERROR_ARGUMENT, named);
}

static void bad_grids_and_views_are_named(void** state) {
  (void)state;
  const sonde_ray_grid good = small_granules(false, true).grid;
  assert_no_frame(good, view_from(90.0, 0.0), "PeriodicSides");
  assert_no_frame(good, view_from(89.9999, 0.0), "PeriodicSides");
  assert_no_frame(good, view_from(NAN, 0.0), "ViewInclination");
  sonde_view view = sonde_view_defaults();
  view.pivot_height = 5000.0;
  assert_no_frame(good, view, "PivotHeight");
  view.resolution[1] = -1;
  assert_no_frame(good, view, "Resolution");
  sonde_ray_grid grids[6] = {good, good, good, good, good, good};
  grids[0].size[2] = 1;
  grids[1].coordinates[2] = even_coordinates(30, 1.0, 0.0);
  grids[2].coordinates[0] = NULL;
  grids[3].length_scale = 0.0;
  grids[4].density_scale = NAN;
  grids[5].size[1] = 0;
  const char* const named[] = {"VerticalAxis", "ascend",       "coordinates",
                               "LengthScale",  "DensityScale", "grid"};
  for (int i = 0; i < 6; ++i)
    assert_no_frame(grids[i], sonde_view_defaults(), named[i]);
}

static void bad_calls_fail_and_leave_the_plans_usable(void** state) {
  (void)state;
  const test_cube cube = small_granules(false, false);
  const sonde_view view = sonde_view_defaults(), other = view_from(45.0, 45.0);
  const picture expected = trace(&cube, view), image = blank_picture(&cube.grid, &view);
  sonde_atmosphere* atmosphere = whole_atmosphere(&cube);
  sonde_context* context = test_context();
  const sonde_continuum_params good = sonde_continuum_defaults();
  const sonde_continuum_params nanometres = {500.0, 1.0}, no_steps = {5000.0, 0.0};
#define IMAGE(view, parameters)                                                                    \
  sonde_continuum_image(context, shared_plan(), atmosphere, view, parameters, &image.outputs)
  assert_fails(IMAGE(&view, &nanometres), SONDE_ERROR_ARGUMENT, "Angstrom");
  assert_fails(IMAGE(&view, &no_steps), SONDE_ERROR_ARGUMENT, "Refinement");
  assert_fails(IMAGE(&other, &good), SONDE_ERROR_ARGUMENT, "Intensity");
  assert_fails(IMAGE(NULL, &good), SONDE_ERROR_ARGUMENT, "NULL");
  sonde_context_set_progress(context, test_cancel, NULL);
  assert_fails(IMAGE(&view, &good), SONDE_CANCELLED, "");
  sonde_context_set_progress(context, NULL, NULL);
  assert_ok(IMAGE(&view, &good));
  assert_same_picture(&image, &expected, 0.0);
  sonde_atmosphere_destroy(atmosphere);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_even_box_has_its_chords_from_every_side),
      cmocka_unit_test(a_thin_slab_emits_in_proportion_to_its_depth),
      cmocka_unit_test(a_lit_isothermal_slab_is_a_black_body),
      cmocka_unit_test(a_linear_source_gives_eddington_barbier),
      cmocka_unit_test(an_exponential_atmosphere_is_exact_on_a_coarse_grid),
      cmocka_unit_test(the_table_follows_the_physics),
      cmocka_unit_test(from_above_each_pixel_is_its_own_column),
      cmocka_unit_test(a_slightly_oblique_view_is_the_axis_view),
      cmocka_unit_test(the_order_and_names_of_the_axes_do_not_matter),
      cmocka_unit_test(a_stretched_lateral_axis_holds_the_same_plasma),
      cmocka_unit_test(periodic_sides_equal_copies_of_the_grid),
      cmocka_unit_test(an_unusable_sample_spoils_only_its_own_rays),
      cmocka_unit_test(empty_space_is_transparent),
      cmocka_unit_test(scales_convert_code_units_and_their_absence_is_noticed),
      cmocka_unit_test(outputs_and_views_do_not_affect_each_other),
      cmocka_unit_test(threads_and_back_ends_agree),
      cmocka_unit_test(bad_grids_and_views_are_named),
      cmocka_unit_test(bad_calls_fail_and_leave_the_plans_usable),
  };
  return RUN_TESTS(argc, argv, tests);
}
