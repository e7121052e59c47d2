/* However the grid is cut, and wherever its parts are traced, the image is that of the whole. */
#define _POSIX_C_SOURCE 200809L /* NOLINT: for setenv() */
#include "support/blocks.h"
#include "support/pictures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static picture trace_in_blocks(const test_cube* cube, const cuts* cut, sonde_view view) {
  const picture image = blank_picture(&cube->grid, &view);
  const sonde_continuum_params parameters = sonde_continuum_defaults();
  sonde_atmosphere* atmosphere = NULL;
  deal_blocks(cube, cut, &atmosphere, 1);
  assert_ok(sonde_continuum_image(test_context(), shared_plan(), atmosphere, &view, &parameters,
                                  &image.outputs));
  sonde_atmosphere_destroy(atmosphere);
  return image;
}

static const cuts partitions[] = {
    {{{0, 24}, {0, 20}, {0, 9, 13, 14, 29, 30}}}, /* through the photosphere */
    {{{0, 1, 23, 24}, {0, 20}, {0, 30}}},
    {{{0, 24}, {0, 19, 20}, {0, 1, 30}}},
    {{{0, 5, 16, 24}, {0, 11, 20}, {0, 14, 30}}},
};

static void blocks_give_the_whole_image(void** state) {
  (void)state;
  const double angles[][2] = {{0, 0}, {45, 0}, {50, 215}, {84, 70}, {125, 300}, {90, 90}, {90, 20}};
  double worst = 0.0;
  for (int kind = 0; kind < 4; ++kind) {
    const test_cube cube = small_granules(kind & 1, kind & 2);
    for (int a = 0; a < (cube.grid.periodic_sides ? 5 : 7); ++a) {
      const sonde_view view = view_from(angles[a][0], angles[a][1]);
      const picture whole = trace(&cube, view);
      for (size_t p = 0; p < sizeof partitions / sizeof *partitions; ++p) {
        const picture image = trace_in_blocks(&cube, &partitions[p], view);
        assert_same_picture(&image, &whole, 1e-6);
        worst = fmax(worst, fmax(difference(image.intensity, whole.intensity, image.pixels),
                                 difference(image.height, whole.height, image.pixels)));
      }
    }
  }
  printf("largest difference between partitions: %.1e\n", worst);
}

/* At 45 degrees on an even grid every ray runs through the edges of cells and blocks. */
static void rays_through_edges_are_counted_once(void** state) {
  (void)state;
  test_cube cube = blank_cube((int64_t[]){24, 20, 30}, (double[]){32, 32, 32}, false);
  cube.grid.periodic_sides = true;
  fill_with_granules(&cube, 768.0, 400.0);
  const sonde_view views[] = {view_from(45.0, 180.0), view_from(degrees_for(sqrt(1 / 3.0)), 45.0)};
  for (int v = 0; v < 2; ++v) {
    sonde_view view = views[v];
    view.pivot_height = 320.0;
    const picture whole = trace(&cube, view), image = trace_in_blocks(&cube, &partitions[3], view);
    assert_same_picture(&image, &whole, 1e-5);
  }
}

static void unusable_samples_spoil_the_same_pixels(void** state) {
  (void)state;
  const test_cube cube = small_granules(true, true);
  ((float*)cube.temperature.data)[480 * 2 + 24 * 11 + 5] = NAN; /* deep, on two cuts */
  ((float*)cube.density.data)[480 * 14 + 23] = -1.0F;
  const sonde_view view = view_from(40.0, 150.0);
  const picture whole = trace(&cube, view), image = trace_in_blocks(&cube, &partitions[3], view);
  assert_true(mean_of(whole.valid, whole.pixels) < 1.0);
  assert_true(mean_of(whole.valid, whole.pixels) > 0.95);
  assert_same_picture(&image, &whole, 1e-6);
}

/* As three processes would, of which one has the image. Gives the number of segments sent. */
static int64_t trace_apart(const test_cube* cube, const cuts* cut, const sonde_view* view,
                           const picture* image) {
  sonde_context* context = test_context();
  const sonde_continuum_params parameters = sonde_continuum_defaults();
  const sonde_pixel_window window = {{0, 0}, {image->frame.size[0], image->frame.size[1]}};
  sonde_atmosphere* hands[3];
  deal_blocks(cube, cut, hands, 3);
  sonde_continuum_segment* all = test_memory(40 * image->pixels, sizeof *all);
  int64_t starts[4] = {0};
  for (int i = 0; i < 3; ++i) {
    sonde_continuum_segment* segments;
    int64_t count;
    assert_ok(sonde_continuum_trace(context, shared_plan(), hands[i], view, &parameters, &window,
                                    true, &segments, &count));
    starts[i + 1] = starts[i] + count;
    assert_true(starts[i + 1] <= 40 * image->pixels);
    memcpy(all + starts[i], segments, (size_t)count * sizeof *all);
  }
  assert_ok(sonde_continuum_composite(context, &window, all, starts[3], &image->outputs));
  for (int i = 0; i < 3; ++i) {
    assert_ok(sonde_continuum_locate(context, shared_plan(), hands[i], view, &parameters,
                                     all + starts[i], starts[i + 1] - starts[i]));
    sonde_atmosphere_destroy(hands[i]);
  }
  for (const sonde_continuum_segment* s = all; s < all + starts[3]; ++s)
    if (s->segment.flags & SONDE_SEGMENT_PENDING)
      image->height[s->segment.pixel[1] * window.size[0] + s->segment.pixel[0]] = s->tau1_height;
  return starts[3];
}

static void processes_exchange_segments_and_not_the_cube(void** state) {
  (void)state;
  int64_t sent[2];
  for (int64_t fineness = 1; fineness <= 2; ++fineness) {
    const int64_t n = 20 * fineness;
    const double step = 1.0 / (double)n;
    test_cube cube =
        blank_cube((int64_t[]){n, n, n}, (double[]){2000 * step, 2000 * step, 900 * step}, true);
    cube.grid.periodic_sides = true;
    fill_with_granules(&cube, 2000.0, 400.0);
    sonde_view view = view_from(78.0, 35.0);
    view.resolution[0] = view.resolution[1] = 32;
    const picture whole = trace(&cube, view), image = blank_picture(&cube.grid, &view);
    const cuts eighths = {{{0, n / 2, n}, {0, n / 2, n}, {0, n / 2, n}}};
    sent[fineness - 1] = trace_apart(&cube, &eighths, &view, &image);
    assert_same_picture(&image, &whole, 1e-6);
  }
  assert_near((double)sent[1] / (double)sent[0], 1.0, 0.02);
}

/* One level of granules, wide enough for several bricks, of which not all can stay in memory. */
static void a_grid_too_large_to_stay_resident_is_streamed(void** state) {
  (void)state;
  const test_cube cube = small_granules(false, true);
  test_cube wide = cube;
  wide.grid.size[1] = wide.temperature.size[1] = wide.density.size[1] = 18000;
  wide.grid.coordinates[1] = even_coordinates(18000, 0.0, 120.0);
  wide.temperature.stride[1] = 0;
  wide.density = sonde_field_constant(2e-7);
  wide.temperature.type = SONDE_UINT8; /* a small input allows few resident bricks */
  uint8_t* hundreds = test_memory(INT64_C(480) * 30, 1);
  for (int i = 0; i < 480 * 30; ++i)
    hundreds[i] = (uint8_t)(((float*)cube.temperature.data)[i] / 100.0F);
  wide.temperature.data = hundreds;
  wide.grid.temperature_scale = 100.0;
  test_cube narrow = wide;
  narrow.grid.size[1] = narrow.temperature.size[1] = narrow.density.size[1] = 1;

  setenv("SONDE_GPU_MEMORY_MB", "120", 1);
  sonde_atmosphere* atmosphere = whole_atmosphere(&wide);
  const sonde_continuum_params parameters = sonde_continuum_defaults();
  for (int turn = 0; turn < 2; ++turn) {
    sonde_view view = view_from(turn ? 130.0 : 60.0, 0.0);
    view.resolution[1] = 3;
    const picture expected = trace(&narrow, view), image = blank_picture(&wide.grid, &view);
    assert_ok(sonde_continuum_image(test_context(), shared_plan(), atmosphere, &view, &parameters,
                                    &image.outputs));
    assert_same_picture(&image, &expected, 1e-5);
  }
  sonde_atmosphere_destroy(atmosphere);
  unsetenv("SONDE_GPU_MEMORY_MB");
}

static void an_image_of_several_bands_has_no_seams(void** state) {
  (void)state;
  test_cube cube = blank_cube((int64_t[]){1, 2, 2}, (double[]){1, 1000, 300}, false);
  cube.density = sonde_field_constant(1e-17);
  memcpy(cube.temperature.data, (float[]){1e6F, 2e6F, 1e6F, 2e6F}, 4 * sizeof(float));
  sonde_view view = sonde_view_defaults();
  view.resolution[0] = 1300;
  view.resolution[1] = 1001;
  const picture image = trace(&cube, view);
  for (int64_t row = 0; row <= 1000; ++row)
    assert_near(image.intensity[1300 * row + row] / planck_in_air(5000, 1e6 + 1e3 * (double)row),
                1.0, 1e-5);
}

static void blocks_that_do_not_fit_together_are_refused(void** state) {
  (void)state;
  sonde_context* context = test_context();
  const test_cube cube = small_granules(false, false);
  const sonde_view view = sonde_view_defaults();
  const sonde_continuum_params parameters = sonde_continuum_defaults();
  const picture image = blank_picture(&cube.grid, &view);
  const int64_t start[3] = {0, 0, 0}, middle[3] = {0, 0, 15}, half[3] = {24, 20, 15};
  const sonde_plasma_patch lower = patch_of(&cube, start, half);
  sonde_atmosphere* atmosphere = NULL;
  assert_ok(sonde_atmosphere_create(context, &cube.grid, &atmosphere));
  assert_fails(sonde_atmosphere_add_block(context, atmosphere, middle, cube.grid.size, &lower, 1),
               SONDE_ERROR_ARGUMENT, "within the grid");
  assert_ok(sonde_atmosphere_add_block(context, atmosphere, start, half, &lower, 1));
#define IMAGE()                                                                                    \
  sonde_continuum_image(context, shared_plan(), atmosphere, &view, &parameters, &image.outputs)
  assert_fails(IMAGE(), SONDE_ERROR_ARGUMENT, "each sample once");
  add_with_halo(atmosphere, &cube, middle, half);
  assert_fails(IMAGE(), SONDE_ERROR_ARGUMENT, "one more layer");

  sonde_continuum_segment stray = {.segment = {{24, 0}, 0, SONDE_SEGMENT_PENDING, 0.0F, 1.0F}};
  const sonde_pixel_window window = {{0, 0}, {24, 20}};
  assert_fails(sonde_continuum_composite(context, &window, &stray, 1, &image.outputs),
               SONDE_ERROR_ARGUMENT, "outside the window");
  assert_fails(
      sonde_continuum_locate(context, shared_plan(), atmosphere, &view, &parameters, &stray, 1),
      SONDE_ERROR_ARGUMENT, "not of this atmosphere");
  sonde_atmosphere_destroy(atmosphere);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(blocks_give_the_whole_image),
      cmocka_unit_test(rays_through_edges_are_counted_once),
      cmocka_unit_test(unusable_samples_spoil_the_same_pixels),
      cmocka_unit_test(processes_exchange_segments_and_not_the_cube),
      cmocka_unit_test(a_grid_too_large_to_stay_resident_is_streamed),
      cmocka_unit_test(an_image_of_several_bands_has_no_seams),
      cmocka_unit_test(blocks_that_do_not_fit_together_are_refused),
  };
  return RUN_TESTS(argc, argv, tests);
}
