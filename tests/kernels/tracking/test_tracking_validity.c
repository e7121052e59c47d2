/* A valid vector is a right one: fast motion, unrelated frames, tears and repeating patterns. */
#include "support/flow.h"

#include <stdio.h>

enum {
  SIDE = 256
};

typedef void motion(double x, double y, double shift[2]);

static void rotation_of_the_sun(double x, double y, double shift[2]) {
  (void)x, (void)y;
  shift[0] = 8.3;
  shift[1] = 0.0;
}

static void quarter_of_the_image(double x, double y, double shift[2]) {
  (void)x, (void)y;
  shift[0] = -62.4;
  shift[1] = 35.5;
}

static void channel_flow(double x, double y, double shift[2]) {
  (void)x;
  shift[0] = 16.0 * (1.0 - pow(y / 128.0 - 1.0, 2));
  shift[1] = 0.0;
}

static void eddies(double x, double y, double shift[2]) {
  shift[0] = 12.0 + 5.0 * sin(x / 30.0) * cos(y / 30.0);
  shift[1] = -5.0 * cos(x / 30.0) * sin(y / 30.0);
}

static void tear(double x, double y, double shift[2]) {
  shift[0] = y + 0.3 * x > 160.0 ? 6.0 : -6.0;
  shift[1] = 0.0;
}

static picture with_noise(picture image, int seed) {
  double power = 0.0;
  for (int i = 0; i < image.nx * image.ny; ++i)
    power += image.values[i] * image.values[i] / (image.nx * image.ny);
  for (int i = 0; i < image.nx * image.ny; ++i)
    image.values[i] += 0.2 * sqrt(12.0 * power) * (sonde_random_uniform(seed, i) - 0.5);
  return image;
}

static void fast_motion_is_found_and_under_one_percent_is_off(void** state) {
  (void)state;
  const struct {
    const char* name;
    motion* shift_at;
    double least_valid;
  } cases[] = {{"8 pixels", rotation_of_the_sun, 0.99},
               {"72 pixels", quarter_of_the_image, 0.99},
               {"channel", channel_flow, 0.85},
               {"eddies", eddies, 0.9},
               {"tear", tear, 0.8}};
  for (int k = 0; k < 5; ++k) {
    const picture first = blank_picture(SIDE, SIDE);
    double(*truth)[2] = test_memory(SIDE * SIDE, sizeof *truth);
    int inside = 0, valid = 0, off = 0;
    for (int i = 0; i < SIDE * SIDE; ++i) {
      const int column = i % SIDE, row = i / SIDE;
      cases[k].shift_at(column, row, truth[i]);
      const double x = column + truth[i][0], y = row + truth[i][1];
      first.values[i] = test_texture(x, y, 3.0, 7);
      inside += fmin(x, y) >= 0.0 && fmax(x, y) <= SIDE - 1;
    }
    const flow found =
        track(with_noise(first, 1), with_noise(moved_texture(SIDE, SIDE, 3.0, 0, 0), 2));
    for (int i = 0; i < SIDE * SIDE; ++i) {
      valid += found.valid[i];
      off += found.valid[i] && hypot(found.x[i] - truth[i][0], found.y[i] - truth[i][1]) > 1.0;
    }
    printf("%-10s %.1f%% valid, %.2f%% off\n", cases[k].name, 100.0 * fmin(valid, inside) / inside,
           100.0 * off / valid);
    assert_true(valid >= cases[k].least_valid * inside);
    assert_at_most(off, 0.01 * valid);
  }
}

static void unrelated_frames_are_not_valid_at_any_scale(void** state) {
  (void)state;
  for (int spacing = 2; spacing <= 32; spacing *= 2) {
    const int valid = valid_count(track(moved_texture(200, 160, spacing, 0, 0),
                                        moved_texture(200, 160, spacing, 5000, 3000)));
    printf("unrelated, features of %d pixels: %.2f%% valid\n", spacing, valid / 320.0);
    assert_at_most(valid, 0.02 * 200 * 160);
  }
}

static void a_repeating_pattern_moves_by_the_least_shift(void** state) {
  (void)state;
  const double periods[] = {5.0, 9.0, 13.0, 23.0};
  for (int k = 0; k < 4; ++k) {
    const picture frames[] = {blank_picture(300, 240), blank_picture(300, 240)};
    const double wave = 2.0 * acos(-1.0) / periods[k];
    for (int n = 0; n < 2; ++n)
      for (int y = 0; y < 240; ++y)
        for (int x = 0; x < 300; ++x)
          frames[n].values[y * 300 + x] = sin(wave * (x - 1.3 * n)) + sin(wave * (y + 0.6 * n));
    assert_at_most(shift_error(track(frames[0], frames[1]), 1.3, -0.6, 10), 0.05);
  }
}

static void a_still_shading_does_not_hold_the_texture_back(void** state) {
  (void)state;
  const picture a = moved_texture(400, 300, 2.0, 0, 0), b = moved_texture(400, 300, 2.0, 14.0, 0);
  const picture shading = moved_texture(400, 300, 60.0, 0, 900);
  for (int i = 0; i < 400 * 300; ++i) {
    a.values[i] += 2.0 * shading.values[i];
    b.values[i] += 2.0 * shading.values[i];
  }
  assert_at_most(shift_error(track(a, b), 14.0, 0.0, 20), 0.1);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fast_motion_is_found_and_under_one_percent_is_off),
      cmocka_unit_test(unrelated_frames_are_not_valid_at_any_scale),
      cmocka_unit_test(a_repeating_pattern_moves_by_the_least_shift),
      cmocka_unit_test(a_still_shading_does_not_hold_the_texture_back),
  };
  return RUN_TESTS(argc, argv, tests);
}
