/* Tracking as a call: missing pixels, masks, pieces, tiles, threads, back ends and bad arguments.
 */
#include "support/flow.h"

#include <stdlib.h>

static void missing_pixels_leave_their_neighbours_right(void** state) {
  (void)state;
  const picture a = moved_texture(80, 64, 5.0, 0, 0), b = moved_texture(80, 64, 5.0, 2.3, 0.6);
  const double poisons[] = {NAN, INFINITY, -INFINITY, 1e300};
  int missing = 0;
  for (int i = 0; i < 80 * 64; ++i) {
    const bool in_hole = abs(i % 80 - 40) < 5 && abs(i / 80 - 30) < 5;
    const float draw = sonde_random_uniform(3, i);
    if (in_hole || draw < 0.02F) {
      (draw < 0.01F ? b : a).values[i] = poisons[i % 4];
      ++missing;
    }
  }
  const flow found = track(a, b);
  assert_at_most(worst_error(found, 2.3, 0.6), 0.02);
  assert_in_range(valid_count(found), 80 * 64 - missing - 20, 80 * 64 - missing);
  assert_false(found.valid[30 * 80 + 40]);
  assert_true(isnan(found.correlation[30 * 80 + 40]));
  assert_int_equal(valid_count(track_frames(soft_minimum(2.0), frames_of(a, b))),
                   80 * 64 - missing);
}

/* A bright, still object covers the right half. */
static void a_mask_selects_pixels_and_can_hide_them_from_the_rest(void** state) {
  (void)state;
  const picture a = moved_texture(80, 48, 4.0, 0, 0), b = moved_texture(80, 48, 4.0, -1.4, 0.5);
  uint8_t* mask = test_memory(80 * 48, 1);
  for (int i = 0; i < 80 * 48; ++i) {
    mask[i] = i % 80 < 41;
    if (!mask[i])
      b.values[i] = a.values[i] *= 30;
  }
  sonde_tracking_frames frames = frames_of(a, b);
  frames.mask = sonde_field_dense(mask, SONDE_UINT8, 80, 48, 1);
  sonde_tracking_params parameters = sonde_tracking_defaults();
  const flow plain = track(a, b), selected = track_frames(parameters, frames);
  for (int i = 0; i < 80 * 48; ++i) {
    assert_int_equal(selected.valid[i], mask[i] && plain.valid[i]);
    assert_true(!selected.valid[i] || selected.x[i] == plain.x[i]);
  }
  assert_true(worst_error(selected, -1.4, 0.5) > 1.0);
  parameters.exclude_masked = true;
  const flow hidden = track_frames(parameters, frames);
  assert_int_equal(valid_count(hidden), 41 * 48);
  assert_at_most(worst_error(hidden, -1.4, 0.5), 0.02);
}

/* Rough and only partly alike, so that every choice in the search is a close one. The brightness
 * varies, so that the parts are scaled differently. */
static sonde_tracking_frames restless_frames(int nx, int ny) {
  const picture a = blank_picture(nx, ny), b = blank_picture(nx, ny);
  for (int i = 0; i < nx * ny; ++i) {
    const double brightness = 1.0 + i % nx;
    a.values[i] = brightness * sonde_random_uniform(4, i);
    b.values[i] = brightness * (0.3 * sonde_random_uniform(4, i + 2) + sonde_random_uniform(5, i));
  }
  return frames_of(a, b);
}

static void assert_part_equals(flow part, flow whole, int x, int y) {
  for (int row = 0; row < part.ny; ++row)
    for (int column = 0; column < part.nx; ++column) {
      const int i = row * part.nx + column, k = (y + row) * whole.nx + x + column;
      assert_int_equal(part.valid[i], whole.valid[k]);
      assert_true(part.correlation[i] == whole.correlation[k]);
      assert_true(!part.valid[i] || (part.x[i] == whole.x[k] && part.y[i] == whole.y[k]));
    }
}

static void check_piece(sonde_tracking_params parameters, sonde_tracking_frames frames, flow whole,
                        int x, int y, int nx, int ny) {
  int64_t halo = 0;
  assert_ok(sonde_tracking_halo(test_context(), &parameters, &halo));
  const int64_t first[3] = {x > halo ? x - halo : 0, y > halo ? y - halo : 0, 0};
  const int64_t size[3] = {(x + nx + halo < whole.nx ? x + nx + halo : whole.nx) - first[0],
                           (y + ny + halo < whole.ny ? y + ny + halo : whole.ny) - first[1], 1};
  const sonde_tracking_frames window = {
      .first = sonde_field_window(&frames.first, first, size),
      .second = sonde_field_window(&frames.second, first, size),
      .first_pixel = {frames.first_pixel[0] + first[0], frames.first_pixel[1] + first[1]}};
  flow part = empty_flow(nx, ny);
  part.fields.first_pixel[0] = frames.first_pixel[0] + x;
  part.fields.first_pixel[1] = frames.first_pixel[1] + y;
  part.fields.size[0] = nx;
  part.fields.size[1] = ny;
  assert_ok(sonde_track(test_context(), &parameters, &window, &part.fields));
  assert_part_equals(part, whole, x, y);
}

static void a_piece_with_its_halo_gives_the_whole_images_flow_exactly(void** state) {
  (void)state;
  sonde_tracking_params settings[] = {sonde_tracking_defaults(), sonde_tracking_defaults(),
                                      soft_minimum(2.0), sonde_tracking_defaults()};
  settings[0].search_radius = 5;
  settings[1].window_sigma = 1.0;
  settings[1].search_radius = 9;
  settings[2].search_radius = 2;
  sonde_tracking_frames frames = restless_frames(290, 275);
  frames.first_pixel[0] = -13;
  frames.first_pixel[1] = 1001;
  for (int i = 0; i < 4; ++i) {
    const flow whole = track_frames(settings[i], frames);
    check_piece(settings[i], frames, whole, 0, 0, 37, 51);
    check_piece(settings[i], frames, whole, 231, 210, 59, 65);
    for (int k = 0; k < 4; ++k)
      check_piece(settings[i], frames, whole, 131 + 3 * k, 128 + k, 1 + 5 * k, 14 - k);
  }
}

static void the_seams_between_tiles_do_not_show(void** state) {
  (void)state;
  const sonde_tracking_frames wide = restless_frames(1701, 20), tall = restless_frames(20, 1701);
  const sonde_tracking_params parameters = sonde_tracking_defaults();
  check_piece(parameters, wide, track_frames(parameters, wide), 700, 0, 300, 20);
  check_piece(parameters, tall, track_frames(parameters, tall), 0, 700, 20, 300);
  /* A guide makes a tile read the second frame far beyond its own pixels. */
  const sonde_tracking_frames fast =
      frames_of(moved_texture(1701, 200, 4.0, 0, 0), moved_texture(1701, 200, 4.0, 150.5, -9.0));
  const flow whole = track_frames(parameters, fast);
  assert_true(whole.valid[100 * 1701 + 850]);
  assert_at_most(worst_error(whole, 150.5, -9.0), 0.2);
  check_piece(parameters, fast, whole, 700, 30, 300, 120);
}

static void threads_and_back_ends_agree(void** state) {
  (void)state;
  const sonde_tracking_frames frames =
      frames_of(moved_texture(150, 101, 4.0, 0, 0), moved_texture(150, 101, 4.01, 1.2, -2.6));
  const sonde_tracking_params settings[] = {sonde_tracking_defaults(), soft_minimum(2.0)};
  for (int i = 0; i < 2; ++i) {
    sonde_context_set_threads(test_context(), 1);
    const flow one = track_frames(settings[i], frames), cpu = empty_flow(150, 101);
    sonde_context_set_threads(test_context(), 3);
    assert_part_equals(track_frames(settings[i], frames), one, 0, 0);
    sonde_context_set_threads(test_context(), 0);
    assert_ok(sonde_track(test_cpu_context(), &settings[i], &frames, &cpu.fields));
    assert_memory_equal(one.valid, cpu.valid, 150 * 101);
    for (int k = 0; k < 150 * 101; ++k)
      if (one.valid[k])
        assert_near(hypotf(one.x[k] - cpu.x[k], one.y[k] - cpu.y[k]), 0.0, 1e-4);
  }
}

/* Only the CPU has columns beyond the image, to fill its lanes. Close choices show any effect. */
static void back_ends_agree_up_to_the_right_edge(void** state) {
  (void)state;
  const sonde_tracking_params parameters = sonde_tracking_defaults();
  for (int nx = 72; nx < 128; nx += 11) {
    const sonde_tracking_frames frames = restless_frames(nx, 80);
    const flow found = track_frames(parameters, frames), cpu = empty_flow(nx, 80);
    assert_ok(sonde_track(test_cpu_context(), &parameters, &frames, &cpu.fields));
    assert_memory_equal(found.valid, cpu.valid, nx * 80);
    int unlike = 0;
    for (int k = 0; k < nx * 80; ++k)
      unlike += fabsf(found.correlation[k] - cpu.correlation[k]) > 0.01F;
    assert_int_equal(unlike, 0);
  }
}

static void transposed_integers_and_absent_outputs_are_taken(void** state) {
  (void)state;
  const picture frames[] = {moved_texture(50, 40, 5.0, 0, 0), moved_texture(50, 40, 5.0, 1.5, 0.2)};
  int16_t* counts = test_memory(2 * 50 * 40, sizeof(int16_t));
  for (int i = 0; i < 2 * 50 * 40; ++i)
    counts[i] = (int16_t)lround(3000 * frames[i % 2].values[i / 2]);
  const sonde_tracking_frames turned = {
      .first = {counts, SONDE_INT16, {40, 50, 1}, {100, 2, 0}, 0},
      .second = {counts + 1, SONDE_INT16, {40, 50, 1}, {100, 2, 0}, 0}};
  flow found = empty_flow(40, 50);
  found.fields.correlation.data = found.fields.valid.data = NULL;
  const sonde_tracking_params parameters = sonde_tracking_defaults();
  assert_ok(sonde_track(test_context(), &parameters, &turned, &found.fields));
  assert_at_most(shift_error(found, 0.2, 1.5, 2), 0.01);
}

static void bad_calls_name_the_cause(void** state) {
  (void)state;
  sonde_context* context = test_context();
  const sonde_status bad = SONDE_ERROR_ARGUMENT;
  const sonde_tracking_params good = sonde_tracking_defaults();
  const sonde_tracking_frames frames = restless_frames(20, 16);
  const flow found = empty_flow(20, 16);
  sonde_tracking_params wrong[7] = {good, good, good, good, good, good, good};
  wrong[0].method = (sonde_tracking_method)7;
  wrong[1].window_sigma = 0.1;
  wrong[2].window_sigma = NAN;
  wrong[3].search_radius = -1;
  wrong[4].search_radius = 1 << 30;
  wrong[5].stiffness = -1.0;
  wrong[6].minimum_correlation = 2.0;
  const char* names[] = {"Method",       "WindowSigma", "WindowSigma",       "SearchRadius",
                         "SearchRadius", "Stiffness",   "MinimumCorrelation"};
  for (int i = 0; i < 7; ++i)
    assert_fails(sonde_track(context, &wrong[i], &frames, &found.fields), bad, names[i]);

  sonde_tracking_frames odd[3] = {frames, frames, frames};
  odd[0].second.size[0] = 19;
  odd[1].first.size[2] = 2;
  odd[2].second.data = NULL;
  assert_fails(sonde_track(context, &good, &odd[0], &found.fields), bad, "second frame");
  assert_fails(sonde_track(context, &good, &odd[1], &found.fields), bad, "volume");
  assert_fails(sonde_track(context, &good, &odd[2], &found.fields), bad, "absent");
  sonde_tracking_result outside = found.fields;
  outside.first_pixel[0] = 1;
  outside.size[0] = 20;
  outside.size[1] = 16;
  assert_fails(sonde_track(context, &good, &frames, &outside), bad, "within the frames");

  sonde_context_set_progress(context, test_cancel, NULL);
  assert_fails(sonde_track(context, &good, &frames, &found.fields), SONDE_CANCELLED, "");
  sonde_context_set_progress(context, NULL, NULL);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(missing_pixels_leave_their_neighbours_right),
      cmocka_unit_test(a_mask_selects_pixels_and_can_hide_them_from_the_rest),
      cmocka_unit_test(a_piece_with_its_halo_gives_the_whole_images_flow_exactly),
      cmocka_unit_test(the_seams_between_tiles_do_not_show),
      cmocka_unit_test(threads_and_back_ends_agree),
      cmocka_unit_test(back_ends_agree_up_to_the_right_edge),
      cmocka_unit_test(transposed_integers_and_absent_outputs_are_taken),
      cmocka_unit_test(bad_calls_name_the_cause),
  };
  return RUN_TESTS(argc, argv, tests);
}
