/* The accuracy of tracking: on solar images, on closed forms, and where other trackers failed. */
#include "support/flow.h"

#include <stdio.h>

enum {
  SOLAR_SIDE = 160,
  SOLAR_PIXELS = SOLAR_SIDE * SOLAR_SIDE,
  SOLAR_MOTIONS = 8, /* the last is a vortex */
  SCORED_MARGIN = 20
};

static picture solar_frame(test_array set, int frame) {
  return (picture){SOLAR_SIDE, SOLAR_SIDE, set.values + frame * SOLAR_PIXELS};
}

static void solar_errors(const char* name, sonde_tracking_params parameters,
                         double errors[SOLAR_MOTIONS]) {
  char path[64];
  snprintf(path, sizeof path, "tracking/solar_%s.npy", name);
  const test_array set = test_require(test_read_npy(path));
  const test_array truth = test_require(test_read_npz("tracking/solar_truth.npz", "truth"));
  printf("%-10s", name);
  for (int motion = 0; motion < SOLAR_MOTIONS; ++motion) {
    const flow found =
        track_frames(parameters, frames_of(solar_frame(set, 0), solar_frame(set, motion + 1)));
    errors[motion] = error_from(found, truth.values + 2 * motion * SOLAR_PIXELS, 2, SCORED_MARGIN);
    printf(" %.3f", errors[motion]);
  }
  printf("\n");
}

/* The limits for AIA are the errors of OpenCV's DIS at its worst shift, and of FLCT's vortex. */
static void solar_images_are_tracked_within_the_limits(void** state) {
  (void)state;
  const struct {
    const char* name;
    double shift, vortex;
  } limits[] = {{"gran_clean", 0.03, 0.08},
                {"gran_noisy", 0.06, 0.08},
                {"aia_clean", 0.029, 0.192},
                {"aia_noisy", 0.100, 0.236}};
  for (int set = 0; set < 4; ++set) {
    double errors[SOLAR_MOTIONS];
    solar_errors(limits[set].name, sonde_tracking_defaults(), errors);
    for (int motion = 0; motion < SOLAR_MOTIONS; ++motion)
      assert_at_most(errors[motion],
                     motion + 1 < SOLAR_MOTIONS ? limits[set].shift : limits[set].vortex);
  }
}

static void the_soft_minimum_has_the_errors_of_an_independent_implementation(void** state) {
  (void)state;
  const char* names[] = {"gran_clean", "aia_noisy"};
  const double expected[][SOLAR_MOTIONS] = {{0, 0.077, 0.190, 0.361, 0.664, 0.951, 2.860, 0.677},
                                            {.33, 0.348, 0.388, 0.509, 0.819, 1.07, 3.060, 0.830}};
  for (int set = 0; set < 2; ++set) {
    double errors[SOLAR_MOTIONS];
    solar_errors(names[set], soft_minimum(2.0), errors);
    for (int motion = 0; motion < SOLAR_MOTIONS; ++motion)
      assert_near(errors[motion], expected[set][motion], 0.001);
  }
}

static double edge_repeated(picture image, int x, int y) {
  return image.values[(y < 0 ? 0 : (y < image.ny ? y : image.ny - 1)) * image.nx +
                      (x < 0 ? 0 : (x < image.nx ? x : image.nx - 1))];
}

static double squared_difference(picture still, picture moved, int x, int y, int sx, int sy) {
  const double binomial[] = {1, 4, 6, 4, 1};
  double sum = 0.0;
  for (int j = -2; j <= 2; ++j)
    for (int i = -2; i <= 2; ++i)
      sum +=
          binomial[i + 2] * binomial[j + 2] *
          pow(edge_repeated(moved, x + i + sx, y + j + sy) - edge_repeated(still, x + i, y + j), 2);
  return sum;
}

static void the_soft_minimum_follows_its_formula_up_to_the_edge(void** state) {
  (void)state;
  const picture a = moved_texture(21, 13, 3.0, 0, 0), b = moved_texture(21, 13, 3.0, 0.6, -0.3);
  sonde_tracking_params parameters = soft_minimum(3.0);
  parameters.search_radius = 3;
  const flow found = track_frames(parameters, frames_of(a, b));
  for (int i = 0; i < a.nx * a.ny; ++i) {
    double total = 0.0, x = 0.0, y = 0.0;
    for (int shift = 0; shift < 49; ++shift) {
      const int sx = shift % 7 - 3, sy = shift / 7 - 3;
      const double self = squared_difference(a, a, i % a.nx, i / a.nx, sx, sy);
      const double cross = squared_difference(a, b, i % a.nx, i / a.nx, sx, sy);
      const double weight = self > 0.0 ? exp(-3.0 * cross / self) : 0.0;
      total += weight;
      x += weight * sx;
      y += weight * sy;
    }
    assert_near(found.x[i], x / total, 2e-5);
    assert_near(found.y[i], y / total, 2e-5);
  }
}

static void the_soft_minimum_is_guarded(void** state) {
  (void)state;
  const picture still = moved_texture(48, 40, 4.0, 0, 0);
  assert_true(shift_error(track_frames(soft_minimum(2.0), frames_of(still, still)), 0, 0, 0) == 0);
  const flow stiff =
      track_frames(soft_minimum(2000.0), frames_of(still, moved_texture(48, 40, 4.0, 0.5, 0)));
  assert_int_equal(valid_count(stiff), 48 * 40);
  const flow whole =
      track_frames(soft_minimum(1e6), frames_of(still, moved_texture(48, 40, 4.0, 2, -1)));
  assert_at_most(shift_error(whole, 2, -1, 6), 1e-6);
}

/* Small shifts show a pull towards whole pixels; the image is not square, to show swapped axes. */
static void any_shift_in_the_search_is_found_on_any_texture(void** state) {
  (void)state;
  const double shifts[][2] = {{0, 0}, {0.1, 0}, {0, -0.25}, {2.5, 0.5},
                              {5, 0}, {-5, 5},  {4.6, -4.9}};
  for (int spacing = 2; spacing <= 18; spacing *= 3) {
    const picture first = moved_texture(84, 58, spacing, 0, 0);
    for (int i = 0; i < 7; ++i) {
      const double dx = shifts[i][0], dy = shifts[i][1];
      const flow found = track(first, moved_texture(84, 58, spacing, dx, dy));
      assert_at_most(shift_error(found, dx, dy, 4), 0.02);
      assert_at_most(worst_error(found, dx, dy), 0.1);
      assert_near(found.correlation[29 * 84 + 42], 1.0, 2e-3);
    }
  }
}

/* Pixels whose texture has left the image must not get a chance match. */
static void a_wide_search_finds_large_shifts(void** state) {
  (void)state;
  sonde_tracking_params parameters = sonde_tracking_defaults();
  parameters.search_radius = 20;
  const flow found = track_frames(parameters, frames_of(moved_texture(110, 90, 4.0, 0, 0),
                                                        moved_texture(110, 90, 4.0, 18.3, -11.6)));
  assert_at_most(shift_error(found, 18.3, -11.6, 20), 0.01);
  assert_at_most(worst_error(found, 18.3, -11.6), 0.1);
  assert_false(found.valid[45 * 110 + 109]);
}

/* x' = x + A (x - c). The displacement belongs to the first frame's pixel: at the second's it would
 * differ by A times the drift, 0.13 pixels. */
static void a_deformation_is_given_at_the_first_frames_pixels(void** state) {
  (void)state;
  enum {
    SIDE = 72
  };
  const picture first = blank_picture(SIDE, SIDE);
  double* truth = test_memory(2 * SIDE * SIDE, sizeof(double));
  for (int i = 0; i < SIDE * SIDE; ++i) {
    const int x = i % SIDE, y = i / SIDE;
    truth[2 * i] = 3.0 + 0.02 * (x - 36) - 0.025 * (y - 36);
    truth[2 * i + 1] = -3.0 + 0.025 * (x - 36) + 0.02 * (y - 36);
    first.values[i] = test_texture(x + truth[2 * i], y + truth[2 * i + 1], 4.0, 7);
  }
  assert_at_most(error_from(track(first, moved_texture(SIDE, SIDE, 4.0, 0, 0)), truth, 2, 14),
                 0.04);
}

static picture rescaled(picture image, double gain, double offset) {
  const picture made = blank_picture(image.nx, image.ny);
  for (int i = 0; i < image.nx * image.ny; ++i)
    made.values[i] = gain * image.values[i] + offset;
  return made;
}

static void brightness_and_units_do_not_matter(void** state) {
  (void)state;
  const picture a = moved_texture(64, 48, 5.0, 0, 0), b = moved_texture(64, 48, 5.0, 1.3, -0.7);
  const picture bright = rescaled(a, 1, 10);
  assert_at_most(shift_error(track(bright, rescaled(bright, 1.02, 0)), 0, 0, 0), 1e-4);
  const double changes[][4] = {
      {1, 0, 3, 50}, {1e-30, 0, 1e-30, 0}, {1e30, 0, 1e-3, 0}, {1, 1e4, 1, 1e4}, {1, -5, 0.2, 7}};
  for (int i = 0; i < 5; ++i) {
    const double* c = changes[i];
    assert_at_most(
        shift_error(track(rescaled(a, c[0], c[1]), rescaled(b, c[2], c[3])), 1.3, -0.7, 1), 0.005);
  }
}

/* OpenCV 5688: a constant template scored 1. Ramps and stripes fix no displacement either. */
static void windows_without_texture_are_not_valid(void** state) {
  (void)state;
  const picture texture = moved_texture(40, 40, 4.0, 0, 0);
  const double levels[] = {0.0, 64.0, 0.1, -3e20};
  for (int i = 0; i < 4; ++i) {
    const picture flat = rescaled(texture, 0, levels[i]);
    const flow flows[] = {track(flat, flat), track(flat, texture), track(texture, flat),
                          track_frames(soft_minimum(2.0), frames_of(flat, flat))};
    for (int k = 0; k < 4; ++k) {
      assert_int_equal(valid_count(flows[k]), 0);
      for (int pixel = 0; pixel < 40 * 40; ++pixel)
        assert_true(flows[k].correlation[pixel] == 0.0F);
    }
  }
  const picture ramp = blank_picture(40, 40), stripes = blank_picture(40, 40);
  for (int y = 0; y < 40; ++y)
    for (int x = 0; x < 40; ++x) {
      ramp.values[y * 40 + x] = 0.3 * x - 0.7 * y;
      stripes.values[y * 40 + x] = sin(0.5 * x + 0.2 * y);
    }
  assert_int_equal(valid_count(track(ramp, ramp)), 0);
  assert_int_equal(valid_count(track(stripes, stripes)), 0);
}

/* scikit-image 845: rounding gave a score of 5.97 in a bright and nearly flat part. */
static void the_correlation_is_right_on_faint_texture_beside_bright(void** state) {
  (void)state;
  const picture image = moved_texture(96, 40, 4.0, 0, 0), other = moved_texture(96, 40, 4, 0, 999);
  for (int i = 0; i < 96 * 40; ++i) {
    image.values[i] = i % 96 < 48 ? 3e4 * image.values[i] : 6e4 + image.values[i];
    other.values[i] += 6e4;
  }
  const flow same = track(image, image), unrelated = track(image, other);
  assert_at_most(shift_error(same, 0, 0, 0), 0.01);
  double mean = 0.0;
  for (int i = 0; i < 96 * 40; ++i) {
    assert_near(same.correlation[i], 1.0, 1e-3);
    mean += unrelated.correlation[i] / (96.0 * 40.0);
  }
  assert_at_most(mean, 0.5);
}

static picture particles(int side, double dx, double dy) {
  const picture made = blank_picture(side, side);
  for (int particle = 0; particle < side * side / 30; ++particle) {
    const double px = (side + 20) * sonde_random_uniform(1, particle) - 10 + dx;
    const double py = (side + 20) * sonde_random_uniform(2, particle) - 10 + dy;
    for (int y = (int)fmax(py - 5, 0); y < fmin(py + 5, side); ++y)
      for (int x = (int)fmax(px - 5, 0); x < fmin(px + 5, side); ++x)
        made.values[y * side + x] += 200 * exp(-(pow(x - px, 2) + pow(y - py, 2)) / 2);
  }
  return made;
}

/* OpenPIV 264: odd window sizes were a pixel off. OpenPIV 189: a shift of 5 came out skewed. */
static void particles_are_right_with_any_window(void** state) {
  (void)state;
  const double sigmas[] = {3, 3.5, 4, 5, 7, 8, 15.5, 50};
  const picture first = particles(75, 0, 0), near = particles(75, 1.5, 1.5),
                far = particles(75, 5, 0);
  for (int i = 0; i < 8; ++i) {
    sonde_tracking_params parameters = sonde_tracking_defaults();
    parameters.window_sigma = sigmas[i];
    assert_at_most(shift_error(track_frames(parameters, frames_of(first, near)), 1.5, 1.5, 10),
                   0.01);
    assert_at_most(shift_error(track_frames(parameters, frames_of(first, far)), 5, 0, 10), 0.01);
  }
}

/* OpenCV 14554: small images crashed. */
static void small_images_give_the_shift_or_nothing(void** state) {
  (void)state;
  const int sides[] = {1, 2, 3, 5, 10, 17, 33};
  for (int i = 0; i < 7 * 7; ++i) {
    const int nx = sides[i % 7], ny = sides[i / 7];
    const sonde_tracking_frames frames =
        frames_of(moved_texture(nx, ny, 3.0, 0, 0), moved_texture(nx, ny, 3.0, 0.4, -0.3));
    const flow found = track_frames(sonde_tracking_defaults(), frames);
    assert_at_most(worst_error(found, 0.4, -0.3), 0.1);
    if (nx >= 10 && ny >= 10)
      assert_int_equal(valid_count(found), nx * ny);
    track_frames(soft_minimum(2.0), frames);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(solar_images_are_tracked_within_the_limits),
      cmocka_unit_test(the_soft_minimum_has_the_errors_of_an_independent_implementation),
      cmocka_unit_test(the_soft_minimum_follows_its_formula_up_to_the_edge),
      cmocka_unit_test(the_soft_minimum_is_guarded),
      cmocka_unit_test(any_shift_in_the_search_is_found_on_any_texture),
      cmocka_unit_test(a_wide_search_finds_large_shifts),
      cmocka_unit_test(a_deformation_is_given_at_the_first_frames_pixels),
      cmocka_unit_test(brightness_and_units_do_not_matter),
      cmocka_unit_test(windows_without_texture_are_not_valid),
      cmocka_unit_test(the_correlation_is_right_on_faint_texture_beside_bright),
      cmocka_unit_test(particles_are_right_with_any_window),
      cmocka_unit_test(small_images_give_the_shift_or_nothing),
  };
  return RUN_TESTS(argc, argv, tests);
}
