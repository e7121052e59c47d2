/* Block matching as a call: spoilt frames, others' bug reports, back ends and bad arguments. */
#include "support/matches.h"

#include <stdlib.h>
#include <string.h>

enum {
  SAMPLES = 400,
  LINES = 64
};

typedef enum spoiling {
  BLANK,
  CONSTANT,
  SATURATED,
  CLIPPED,
  MISSING,
  DECORRELATED,
  SPOILINGS
} spoiling;

static void spoilt_blocks_are_invalid_and_harm_no_neighbour(void** state) {
  (void)state;
  tissue scene = plain_tissue(SAMPLES, LINES, 0.02), other = scene;
  other.seed = 7;
  const float *clean[2] = {rf_frame(&scene, 0), rf_frame(&scene, 1)},
              *stranger = rf_frame(&other, 0);
  static float rf[2][LINES][SAMPLES];
  for (spoiling kind = 0; kind < SPOILINGS; ++kind) {
    for (int frame = 0; frame < 2; ++frame) {
      memcpy(rf[frame], clean[frame], sizeof rf[frame]);
      for (int y = 20; y < 44; ++y)
        for (int x = 150; x < 250; ++x) {
          const float own = rf[frame][y][x];
          const float spoilt[] = {0.0F,
                                  0.7F,
                                  16.0F,
                                  fminf(fmaxf(100.0F * own, -6.0F), 6.0F),
                                  x % 2 ? NAN : INFINITY,
                                  frame ? stranger[y * SAMPLES + x] : own};
          rf[frame][y][x] = spoilt[kind];
        }
    }
    const matches found = match(frames_of(rf[0], rf[1], SONDE_FLOAT32, scene.size));
    for (int i = 0; i < found.count; ++i) {
      const double x = fabs(block_place(&found, i, 0) - 202),
                   y = fabs(block_place(&found, i, 1) - 31.5);
      const double error = fabs(block_error(&found, &scene, i, 0));
      if (x < 36 && y < 7)
        assert_false(found.valid[i]);
      else if (x > 70 || y > 19)
        assert_at_most(error, 0.03);
      else
        assert_false(error > 0.3);
    }
  }
}

static void unrelated_frames_have_no_valid_block(void** state) {
  (void)state;
  tissue scene = plain_tissue(SAMPLES, LINES, 0.0), other = scene;
  other.seed = 9;
  const matches found =
      match(frames_of(rf_frame(&scene, 0), rf_frame(&other, 0), SONDE_FLOAT32, scene.size));
  assert_near(valid_share(&found), 0.0, 0.0);
}

/* A constant template has no variance, and a correlation divides by it. */
static void a_constant_block_scores_zero(void** state) {
  (void)state;
  const tissue scene = plain_tissue(120, 40, 0.0);
  float constant[120 * 40];
  for (int i = 0; i < 120 * 40; ++i)
    constant[i] = 64.0F;
  const float* rf = rf_frame(&scene, 0);
  const float* pairs[][2] = {{constant, rf}, {rf, constant}, {constant, constant}};
  for (int k = 0; k < 6; ++k) {
    const matches found =
        match_on(test_context(), k < 3 ? sonde_matching_defaults() : sonde_matching_paper(),
                 frames_of(pairs[k % 3][0], pairs[k % 3][1], SONDE_FLOAT32, scene.size));
    for (int i = 0; i < found.count; ++i)
      assert_true(found.correlation[i] == 0.0 && !found.valid[i]);
  }
}

/* Bright particles on black, in 8 bits. */
static sonde_matching_frames particles(int size, double dx, double dy) {
  uint8_t* images = test_memory(2 * size * size, 1);
  for (int frame = 0; frame < 2; ++frame)
    for (int k = 0; k < size * size / 25; ++k) {
      const double px = (size + 20.0) * sonde_random_uniform(5, 2 * k) - 10 + frame * dx;
      const double py = (size + 20.0) * sonde_random_uniform(5, 2 * k + 1) - 10 + frame * dy;
      for (int y = (int)fmax(py - 4, 0); y < fmin(py + 5, size); ++y)
        for (int x = (int)fmax(px - 4, 0); x < fmin(px + 5, size); ++x) {
          uint8_t* pixel = images + (frame * size + y) * size + x;
          *pixel = (uint8_t)fmin(*pixel + 120 * exp(-0.4 * (pow(x - px, 2) + pow(y - py, 2))), 255);
        }
    }
  sonde_matching_frames frames =
      frames_of(images, images + size * size, SONDE_UINT8, (int[]){size, size});
  frames.spacing[0] = frames.spacing[1] = 1.0;
  return frames;
}

/* Odd and even windows have different centres, which can put the peak one pixel off. */
static void particles_move_alike_for_any_block_and_frame(void** state) {
  (void)state;
  for (int radius = 7; radius < 11; ++radius) {
    sonde_matching_params parameters = sonde_matching_defaults();
    parameters.level[2] =
        (sonde_matching_level){{1, 1}, {2 * radius + 1, radius}, {8, 4}, {20, 11}, false};
    const tissue scene = {.motion = uniform_motion, .shift = {1.5, 1.5}};
    const matches found = match_on(test_context(), parameters, particles(80 + radius, 1.5, 1.5));
    assert_at_most(0.7, valid_share(&found));
    assert_at_most(fmax(worst_error(&found, &scene, 0), worst_error(&found, &scene, 1)), 0.06);
  }
}

static void more_levels_do_not_skew_a_uniform_shift(void** state) {
  (void)state;
  const tissue scene = {.motion = uniform_motion, .shift = {5.0, 0.0}};
  sonde_matching_params parameters = sonde_matching_defaults();
  for (parameters.levels = 1; parameters.levels <= 3; ++parameters.levels) {
    const matches found = match_on(test_context(), parameters, particles(128, 5.0, 0.0));
    assert_at_most(0.85, valid_share(&found));
    assert_at_most(fmax(worst_error(&found, &scene, 0), worst_error(&found, &scene, 1)), 0.01);
  }
}

/* scikit-image issues 845 and 1712, OpenCV pull request 29856: running sums lost the variance, and
 * scores left [-1, 1]. Here faint texture lies on a high level, or beside one 70 dB brighter. */
static void a_frame_matches_itself_at_any_brightness(void** state) {
  (void)state;
  const tissue scene = plain_tissue(SAMPLES, 40, 0.0);
  for (int k = 0; k < 4; ++k) {
    float* rf = rf_frame(&scene, 0);
    for (int i = 0; i < SAMPLES * 40; ++i) {
      const float changed[] = {rf[i] + 1e4F, 1e-25F * rf[i], 1e25F * rf[i],
                               i % SAMPLES < 200 ? rf[i] : 3e3F * rf[i]};
      rf[i] = changed[k];
    }
    const matches found = match(frames_of(rf, rf, SONDE_FLOAT32, scene.size));
    assert_near(valid_share(&found), 1.0, 0.0);
    assert_at_most(worst_error(&found, &scene, 0), 0.01);
    for (int i = 0; i < found.count; ++i)
      assert_near(found.correlation[i], 1.0, 1e-3);
  }
}

static void assert_alike(const matches* a, const matches* b, double tolerance) {
  for (int i = 0; i < a->count; ++i) {
    assert_true(a->valid[i] == b->valid[i]);
    assert_near(a->correlation[i], b->correlation[i], tolerance);
    for (int axis = 0; axis < 2 && a->valid[i] != 0.0; ++axis)
      assert_near(a->shift[axis][i], b->shift[axis][i], tolerance);
  }
}

static void threads_and_back_ends_agree(void** state) {
  (void)state;
  const tissue scene = plain_tissue(301, 37, 0.02);
  const sonde_matching_frames frames = scan(&scene);
  sonde_matching_params settings[] = {sonde_matching_defaults(), sonde_matching_paper(),
                                      sonde_matching_defaults()};
  settings[2].upsampling[0] = settings[2].upsampling[1] = 3;
  settings[2].levels = 1; /* too large for a GPU's shared memory */
  settings[2].level[2] = (sonde_matching_level){{1, 1}, {90, 20}, {100, 50}, {300, 40}, false};
  for (int k = 0; k < 3; ++k) {
    sonde_context_set_threads(test_cpu_context(), 1);
    const matches one = match_on(test_cpu_context(), settings[k], frames);
    sonde_context_set_threads(test_cpu_context(), 3);
    const matches three = match_on(test_cpu_context(), settings[k], frames);
    const matches own = match_on(test_context(), settings[k], frames);
    assert_at_most(0.9, valid_share(&own));
    assert_alike(&one, &three, 0.0);
    assert_alike(&one, &own, 2e-3);
  }
  sonde_context_set_threads(test_cpu_context(), 0);
}

static void frames_as_small_as_a_block_are_matched(void** state) {
  (void)state;
  const int sizes[][2] = {{33, 13}, {34, 40}, {200, 13}};
  for (int k = 0; k < 3; ++k) {
    tissue scene = plain_tissue(sizes[k][0], sizes[k][1], 0.0);
    scene.shift[0] = 0.3;
    const matches found = match(scan(&scene));
    assert_near(valid_share(&found), 1.0, 0.0);
    assert_at_most(worst_error(&found, &scene, 0), 0.05);
  }
}

static void a_plan_does_not_grow_with_the_frames(void** state) {
  (void)state;
  const tissue scene = plain_tissue(100, 20, 0.01);
  const sonde_matching_frames frames = scan(&scene);
  const sonde_matching_params parameters = sonde_matching_defaults();
  const sonde_matching_result none = {0};
  sonde_matching_plan* plan = sonde_matching_plan_create();
  int64_t bytes[3];
  for (int i = 0; i < 3; ++i) {
    assert_ok(sonde_match_blocks(test_context(), plan, &parameters, &frames, &none));
    bytes[i] = sonde_matching_plan_bytes(plan);
  }
  sonde_matching_plan_destroy(plan);
  assert_in_range(bytes[0], 1, 256e6 * 100 * 20 / (2076 * 456));
  assert_int_equal(bytes[2], bytes[0]);
}

static void bad_calls_get_one_message(void** state) {
  (void)state;
  const tissue scene = plain_tissue(100, 20, 0.0);
  const sonde_matching_frames good = scan(&scene);
  const sonde_matching_result none = {0};
#define assert_refused(change, text)                                                               \
  do {                                                                                             \
    sonde_matching_params parameters = sonde_matching_defaults();                                  \
    sonde_matching_frames frames = good;                                                           \
    change;                                                                                        \
    assert_fails(sonde_match_blocks(test_context(), NULL, &parameters, &frames, &none),            \
                 SONDE_ERROR_ARGUMENT, text);                                                      \
  } while (0)
  assert_refused(frames.second.size[1] = 19, "differ in size");
  assert_refused(frames.first.size[1] = frames.second.size[1] = 12, "smaller than a block");
  assert_refused(frames.first.size[2] = 2, "volume");
  assert_refused(frames.second.data = NULL, "absent");
  assert_refused(frames.spacing[0] = 0.0, "spacing");
  assert_refused(parameters.levels = 4, "Levels");
  assert_refused(parameters.upsampling[1] = 0, "Upsampling");
  assert_refused(parameters.level[0].decimation[0] = 17, "Decimation");
  assert_refused(parameters.level[1].block_radius[1] = 1, "BlockRadius");
  assert_refused(parameters.level[2].search_radius[0] = -1, "SearchRadius");
  assert_refused(parameters.level[2].block_pitch[0] = 0, "BlockPitch");
  assert_refused(parameters.iterations = 9, "Iterations");
  assert_refused(parameters.strain_sigma[0] = NAN, "StrainSigma");
  assert_refused(parameters.minimum_correlation = 2.0, "MinimumCorrelation");

  sonde_matching_params most = sonde_matching_defaults();
  most.iterations = most.refinements = 8;
  assert_ok(sonde_match_blocks(test_context(), NULL, &most, &good, &none));
  sonde_context_set_progress(test_context(), test_cancel, NULL);
  const sonde_status status = sonde_match_blocks(test_context(), NULL, &most, &good, &none);
  sonde_context_set_progress(test_context(), NULL, NULL);
  assert_int_equal(status, SONDE_CANCELLED);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(spoilt_blocks_are_invalid_and_harm_no_neighbour),
      cmocka_unit_test(unrelated_frames_have_no_valid_block),
      cmocka_unit_test(a_constant_block_scores_zero),
      cmocka_unit_test(particles_move_alike_for_any_block_and_frame),
      cmocka_unit_test(more_levels_do_not_skew_a_uniform_shift),
      cmocka_unit_test(a_frame_matches_itself_at_any_brightness),
      cmocka_unit_test(threads_and_back_ends_agree),
      cmocka_unit_test(frames_as_small_as_a_block_are_matched),
      cmocka_unit_test(a_plan_does_not_grow_with_the_frames),
      cmocka_unit_test(bad_calls_get_one_message)};
  return RUN_TESTS(argc, argv, tests);
}
