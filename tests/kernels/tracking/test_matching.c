/* Block matching against known motion, and the regulariser against ITKUltrasound's. */
#define SONDE_DOUBLE /* the regulariser's equations are also run here, in double precision */
#include "support/matches.h"
#include "tracking/strain/regulariser_physics.h"

#include <stdio.h>
#include <stdlib.h>

static sonde_matching_frames reference_frames(int second) {
  const test_array rf = test_require(test_read_npy("strain/rf_synth.npy"));
  return frames_of(rf.values, rf.values + second * 128 * 1024, SONDE_FLOAT64, (int[]){1024, 128});
}

static void check_uniform_strain(const tissue* scene, sonde_matching_frames frames) {
  const matches found = match(frames);
  const summary axial = summarise(strain_of(&found, 0), found.count);
  const summary lateral = summarise(strain_of(&found, 1), found.count);
  printf("strain %g: %.1f%% valid; mean %.4f of the truth, SNR %.0f; lateral %.3f, SNR %.1f\n",
         scene->strain, 100 * valid_share(&found), -axial.mean / scene->strain,
         fabs(axial.mean) / axial.deviation, 2 * lateral.mean / scene->strain,
         fabs(lateral.mean) / lateral.deviation);
  assert_at_most(0.75, valid_share(&found));
  assert_near(-axial.mean / scene->strain, 1.0, 0.02);
  assert_at_most(50.0, fabs(axial.mean) / axial.deviation);
  assert_near(2 * lateral.mean / scene->strain, 1.0, 0.1);
  assert_at_most(worst_error(&found, scene, 0), 0.3);
}

static void a_small_shift_does_not_lock_to_a_sample(void** state) {
  (void)state;
  const matches found = match(reference_frames(1));
  const summary axial = summarise(found.shift[0], found.count);
  const summary lateral = summarise(found.shift[1], found.count);
  printf("shift: %.4f +- %.4f samples, %.4f +- %.4f lines\n", axial.mean, axial.deviation,
         lateral.mean, lateral.deviation);
  assert_near(axial.share, 1.0, 0.0);
  assert_at_most(hypot(axial.mean - 0.125, axial.deviation), 0.005);
  assert_at_most(hypot(lateral.mean - 0.125, lateral.deviation), 0.03);
}

static void the_reference_strains_are_recovered(void** state) {
  (void)state;
  for (int frame = 2; frame < 5; ++frame) {
    const tissue scene = plain_tissue(1024, 128, 0.02 * frame - 0.03);
    check_uniform_strain(&scene, reference_frames(frame));
  }
}

static void large_strains_and_other_pulses_are_followed(void** state) {
  (void)state;
  tissue scenes[] = {plain_tissue(1024, 128, 0.07), plain_tissue(700, 50, -0.07),
                     plain_tissue(2076, 40, 0.09), plain_tissue(600, 64, 0.05),
                     plain_tissue(250, 33, 0.04)};
  scenes[3].cycles = 0.1;
  scenes[3].sigma[0] = 7.0;
  scenes[4].cycles = 0.27;
  scenes[4].sigma[0] = 2.3;
  scenes[4].sigma[1] = 0.8;
  for (int i = 0; i < 5; ++i)
    check_uniform_strain(&scenes[i], scan(&scenes[i]));
}

/* A disc of 5 mm with a third of the strain, which the tissue round it takes up within 2 mm. */
static double inclusion_motion(const tissue* self, const double at[2], double shift[2]) {
  const double depth = at[0] - 320.0, across = (at[1] - 63.5) * rf_spacing[1];
  const double beyond = fmin(fmax(hypot(depth * rf_spacing[0], across) - 2.5, 0.0) / 2.0, 1.0);
  const double stiff = 1.0 - beyond * beyond * (3.0 - 2.0 * beyond);
  shift[0] = -self->strain * (at[0] - 2.0 / 3.0 * stiff * depth);
  shift[1] = 0.5 * self->strain * (at[1] - 63.5) * (1.0 - 2.0 / 3.0 * stiff);
  return 1.0;
}

static void a_stiff_inclusion_keeps_its_contrast(void** state) {
  (void)state;
  tissue scene = plain_tissue(720, 128, 0.03);
  scene.motion = inclusion_motion;
  const matches found = match(scan(&scene));
  double *core = strain_of(&found, 0), *inside = strain_of(&found, 0),
         *outside = strain_of(&found, 0);
  for (int i = 0; i < found.count; ++i) {
    const double radius = hypot((block_place(&found, i, 0) - 320.0) * rf_spacing[0],
                                (block_place(&found, i, 1) - 63.5) * rf_spacing[1]);
    core[i] = radius < 1.8 ? core[i] : NAN;
    inside[i] = radius < 2.5 ? inside[i] : NAN;
    outside[i] = radius > 5.0 ? outside[i] : NAN;
  }
  const double disc = summarise(inside, found.count).mean,
               rest = summarise(outside, found.count).mean;
  const double middle = summarise(core, found.count).mean;
  printf("inclusion: %.3f of the truth, its core %.3f; round it %.3f\n", disc / -0.01,
         middle / -0.01, rest / -0.03);
  assert_near(middle / -0.01, 1.0, 0.02);
  assert_near(disc / -0.01, 1.0, 0.15);
  assert_near(rest / -0.03, 1.0, 0.02);
  assert_at_most(0.99, valid_share(&found));
}

/* Walls that part at sample 354 and thin by different strains. shift[1] is half the lumen. */
static double wall_motion(const tissue* self, const double at[2], double shift[2]) {
  const double depth = at[0] - 354.0;
  shift[0] = copysign(self->shift[0], depth) - (depth < 0 ? 1.0 : 0.5) * self->strain * depth;
  shift[1] = 0.0;
  return fabs(depth) < self->shift[1] ? 0.0 : 1.0;
}

static void walls_move_in_opposite_directions(void** state) {
  (void)state;
  const double cases[][2] = {{14.0, 100.0}, {9.0, 0.0}, {1.5, 0.0}};
  for (int k = 0; k < 3; ++k) {
    tissue scene = plain_tissue(700, 48, 0.02);
    scene.motion = wall_motion;
    scene.shift[0] = cases[k][0];
    scene.shift[1] = cases[k][1];
    const matches found = match(scan(&scene));
    const double* strain = strain_of(&found, 0);
    double worst = 0.0;
    int blocks = 0, valid = 0;
    for (int i = 0; i < found.count; ++i) {
      const double depth = block_place(&found, i, 0) - 354.0;
      if (fabs(depth) < scene.shift[1] - 32.0)
        assert_false(found.valid[i]);
      if (fabs(depth) < scene.shift[1] + 16.0 || fabs(depth) > 320.0)
        continue;
      ++blocks;
      valid += !isnan(strain[i]);
      worst = fmax(worst, fabs(strain[i] / (depth < 0 ? -0.02 : -0.01) - 1.0));
      assert_false(fabs(block_error(&found, &scene, i, 0)) > 0.1);
    }
    printf("walls: %d of %d valid, and the worst strain is off by %.3f\n", valid, blocks, worst);
    assert_at_most(0.98 * blocks, valid);
    assert_at_most(worst, 0.15);
  }
}

static void the_preset_has_the_papers_blocks_and_its_locking(void** state) {
  (void)state;
  sonde_matching_params parameters = sonde_matching_paper();
  const int64_t counts[3][2] = {{24, 14}, {44, 37}, {114, 45}};
  for (int level = 0; level < 3; ++level) {
    sonde_matching_params alone = parameters;
    alone.level[2] = parameters.level[level];
    sonde_block_grid grid;
    assert_ok(sonde_matching_grid(test_context(), &alone, (int64_t[]){2076, 456}, &grid));
    assert_memory_equal(grid.size, counts[level], sizeof grid.size);
  }
  const matches locked = match_on(test_context(), parameters, reference_frames(1));
  assert_near(summarise(locked.shift[0], locked.count).mean, 0.023, 0.003); /* as ITK's */
  parameters.peak_source = SONDE_PEAK_CORRELATION;
  const matches unlocked = match_on(test_context(), parameters, reference_frames(1));
  assert_near(summarise(unlocked.shift[0], unlocked.count).mean, 0.125, 0.01);
  const tissue scene = plain_tissue(1024, 128, 0.03);
  const matches strained = match_on(test_context(), parameters, reference_frames(3));
  assert_at_most(0.95, valid_share(&strained));
  assert_at_most(worst_error(&strained, &scene, 0), 0.15);
}

static void the_regulariser_matches_itk(void** state) {
  (void)state;
  const char* file = "strain/regulariser_case.npz";
  const test_array ncc = test_require(test_read_npz(file, "ncc"));
  const test_array expected = test_read_npz(file, "posterior_itk");
  const test_array given = test_read_npz(file, "centres");
  float* correlation = test_memory(ncc.count, sizeof(float));
  int32_t centres[40];
  for (int64_t i = 0; i < ncc.count; ++i)
    correlation[i] = (float)ncc.values[i];
  for (int i = 0; i < 40; ++i)
    centres[i] = (int32_t)given.values[i];
  sonde_matching_params parameters = sonde_matching_paper();
  parameters.strain_sigma[1] = 0.05;
  const sonde_correlation_maps maps = {{5, 4}, {41, 23}, {36, 20}, {1, 4}, centres, correlation};
  double *posterior = test_memory(ncc.count, sizeof(double)), worst = 0.0;
  assert_ok(sonde_regularize_maps(test_context(), &parameters, &maps, posterior));
  for (int64_t i = 0; i < ncc.count; ++i) {
    assert_near(posterior[i] / expected.values[i], 1.0, 1e-3);
    worst = fmax(worst, fabs(posterior[i] - expected.values[i]) / (expected.values[i] + 1e-9));
  }
  printf("regulariser: %.1e\n", worst);
  assert_at_most(worst, 1e-4);
}

static void the_regulariser_matches_itk_to_rounding_in_double(void** state) {
  (void)state;
  const char* file = "strain/regulariser_case.npz";
  const test_array ncc = test_require(test_read_npz(file, "ncc"));
  const test_array expected = test_read_npz(file, "posterior_itk");
  const test_array centres = test_read_npz(file, "centres");
  const double widths[2][2] = {{36 * 0.07, 36 * 0.05 / 4}, {80 * 0.07, 80 * 0.05 / 4}};
  match_level level = {.lattice.count = {5, 4},
                       .lags = {41, 23},
                       .map_row = 48,
                       .scratch = {.message_row = 64, .dilation = 2560, .dilation_row = 192}};
  for (int k = 0; k < 4; ++k) {
    level.reach[k / 2][k % 2] = (int)ceil(3.0 * widths[k / 2][k % 2] - 1e-9);
    level.penalty[k / 2][k % 2] = 0.5 / pow(widths[k / 2][k % 2], 2);
  }
  block blocks[20];
  for (int i = 0; i < 40; ++i)
    blocks[i / 2].centre[i % 2] = (int32_t)centres.values[i];
  static double maps[2][20 * 23][48], scratch[2560 + 36 * 192];
  for (int64_t i = 0; i < ncc.count; ++i)
    maps[0][i / 41][i % 41] = log1p(ncc.values[i]);
  for (int pass = 0; pass < 12; ++pass) /* three iterations, two axes, early and late senders */
    for (int item = 0, axis = pass / 2 % 2; item < 20; ++item)
      if (sends_early(place_of(&level.lattice, item, axis)) != pass % 2)
        send_message(&level, blocks, item, axis, maps[pass / 4 % 2][0], maps[1 - pass / 4 % 2][0],
                     scratch);
  for (int first = 0; first < 20 * 943; first += 943) {
    double total = 0.0;
    for (int i = first; i < first + 943; ++i)
      total += exp(maps[1][i / 41][i % 41]);
    for (int i = first; i < first + 943; ++i)
      assert_near(exp(maps[1][i / 41][i % 41]) / total / expected.values[i], 1.0, 1e-13);
  }
}

/* Against the definition, which does not separate: far-apart centres, and lattices of any shape. */
static void the_regulariser_follows_its_definition(void** state) {
  (void)state;
  enum {
    NX = 19,
    NY = 6,
    MOST = 21
  };
  const int shapes[][2] = {{7, 3}, {1, 6}, {2, 1}}, reach[2][2] = {{5, 5}, {3, 3}};
  const double widths[2] = {1.5, 0.9};
  float correlation[MOST][NY][NX];
  double posterior[MOST][NY][NX];
  int32_t centres[MOST][2];
  for (int i = 0; i < MOST * NY * NX; ++i)
    correlation[i / (NY * NX)][i / NX % NY][i % NX] = 1.9F * sonde_random_uniform(1, i) - 0.9F;
  for (int i = 0; i < 2 * MOST; ++i)
    centres[i / 2][i % 2] = (int32_t)(pow(sonde_random_normal(2, i), 3) * (i % 2 ? 3 : 9));
  sonde_matching_params parameters = sonde_matching_defaults();
  parameters.iterations = 1;
  parameters.strain_sigma[0] = parameters.strain_sigma[1] = 0.1;
  for (int s = 0; s < 3; ++s) {
    const int nx = shapes[s][0], ny = shapes[s][1];
    const sonde_correlation_maps maps = {{nx, ny}, {NX, NY},   {15, 9},
                                         {1, 1},   centres[0], correlation[0][0]};
    assert_ok(sonde_regularize_maps(test_context(), &parameters, &maps, posterior[0][0]));
    for (int b = 0; b < nx * ny; ++b) {
      double scale = 0.0;
      for (int lag = 0; lag < NX * NY; ++lag) {
        double product = 1.0 + correlation[b][lag / NX][lag % NX];
        for (int n = 0; n < nx * ny; ++n) {
          if (abs(n % nx - b % nx) + abs(n / nx - b / nx) != 1)
            continue;
          const int along = n / nx != b / nx;
          double best = 0.0;
          for (int j = -reach[along][1]; j <= reach[along][1]; ++j)
            for (int i = -reach[along][0]; i <= reach[along][0]; ++i) {
              const int x = lag % NX + centres[b][0] - centres[n][0] + i;
              const int y = lag / NX + centres[b][1] - centres[n][1] + j;
              best = fmax(best, (1.0 + correlation[n][y < 0    ? 0
                                                      : y < NY ? y
                                                               : NY - 1][x < 0    ? 0
                                                                         : x < NX ? x
                                                                                  : NX - 1]) *
                                    exp(-0.5 * (i * i + j * j) / pow(widths[along], 2)));
            }
          product *= best;
        }
        scale = lag == 0 ? posterior[b][0][0] / product : scale;
        assert_near(posterior[b][lag / NX][lag % NX] / product / scale, 1.0, 1e-5);
      }
    }
  }
}

static void the_regulariser_prevents_cycle_hops(void** state) {
  (void)state;
  tissue scene = plain_tissue(500, 48, 0.0);
  scene.sigma[0] = 8.0;
  scene.noise = 0.9;
  scene.shift[0] = 1.3;
  const sonde_matching_frames frames = scan(&scene);
  sonde_matching_params parameters = sonde_matching_defaults();
  parameters.levels = 1;
  parameters.refinements = 0;
  parameters.minimum_correlation = 0.0;
  parameters.strain_limit = 1.0;
  int hops[2] = {0, 0};
  for (int on = 0; on < 2; ++on) {
    parameters.iterations = 3 * on;
    const matches found = match_on(test_context(), parameters, frames);
    for (int i = 0; i < found.count; ++i)
      hops[on] += !(fabs(block_error(&found, &scene, i, 0)) < 2.0);
  }
  printf("cycle hops: %d without, %d with\n", hops[0], hops[1]);
  assert_at_most(20, hops[0]);
  assert_at_most(hops[1], 0.1 * hops[0]);
}

/* A turn about the frame's middle, with shift[0] more beyond the depth 300. */
static double turning_motion(const tissue* self, const double at[2], double shift[2]) {
  shift[0] = 0.1 * (at[1] - 24.0) + (at[0] > 300.0 ? self->shift[0] : 0.0) - self->strain * at[0];
  shift[1] = -0.005 * (at[0] - 300.0);
  return 1.0;
}

/* The bands are 15%, 15%, 10% and 23%. A slip of one period looks like a hop, and must stay. */
static void no_block_hops_in_a_narrow_band(void** state) {
  (void)state;
  const double cases[][5] = {/* cycles, sigma, noise, strain, slip */
                             {0.25, 10.0, 0.5, 0.0, 0.0},
                             {0.25, 10.0, 0.3, 0.005, 4.2},
                             {0.25, 15.0, 0.2, 0.01, 0.0},
                             {0.11, 15.0, 0.5, 0.01, -17.0}};
  for (int k = 0; k < 4; ++k) {
    tissue scene = plain_tissue(600, 48, cases[k][3]);
    scene.cycles = cases[k][0];
    scene.sigma[0] = cases[k][1];
    scene.noise = cases[k][2];
    scene.shift[0] = cases[k][4];
    scene.motion = turning_motion;
    scene.seed = 20 + k;
    const matches found = match(scan(&scene));
    int hops = 0;
    for (int i = 0; i < found.count; ++i)
      hops += fabs(block_error(&found, &scene, i, 0)) > 0.5 / scene.cycles &&
              (scene.shift[0] == 0.0 || fabs(block_place(&found, i, 0) - 300.0) > 40.0);
    printf("narrow band: %.0f%% valid, and %d hops\n", 100 * valid_share(&found), hops);
    assert_at_most(0.7, valid_share(&found));
    assert_int_equal(hops, 0);
  }
}

/* The default blocks would hold under a period of the first, and two cells of the second. */
static void blocks_grow_with_the_speckle(void** state) {
  (void)state;
  for (int k = 0; k < 2; ++k) {
    tissue scene = plain_tissue(k ? 400 : 1200, k ? 120 : 40, 0.01);
    scene.cycles = k ? 0.2 : 0.028;
    scene.sigma[0] = k ? 6.0 : 15.0;
    scene.sigma[1] = k ? 4.0 : 1.3;
    tissue other = scene;
    other.seed = 9;
    sonde_matching_frames frames = scan(&scene);
    const matches found = match(frames);
    assert_at_most(0.7, valid_share(&found));
    assert_at_most(worst_error(&found, &scene, 0), 0.01 / scene.cycles);
    frames.second.data = rf_frame(&other, 0);
    const matches chance = match(frames);
    assert_at_most(valid_share(&chance), 0.005);
  }
}

/* Every fourth sample of a quadrature pair, which was mixed down 8% beside its own frequency. */
static void coarse_iq_is_as_good_as_its_rf(void** state) {
  (void)state;
  enum {
    SAMPLES = 160,
    LINES = 40,
    STEP = 4
  };
  tissue scene = plain_tissue(STEP * SAMPLES, LINES, 0.03);
  const double carrier = 1.08 * STEP * scene.cycles, pi = 3.14159265358979323846;
  static float iq[2][2][LINES * SAMPLES];
  for (int frame = 0; frame < 2; ++frame) {
    scene.phase = 0.0;
    const float* cosine = rf_frame(&scene, frame);
    scene.phase = -0.5 * pi;
    const float* sine = rf_frame(&scene, frame);
    for (int i = 0; i < LINES * SAMPLES; ++i) {
      const double turn = 2.0 * pi * carrier * (i % SAMPLES);
      iq[0][frame][i] = (float)(cosine[STEP * i] * cos(turn) + sine[STEP * i] * sin(turn));
      iq[1][frame][i] = (float)(sine[STEP * i] * cos(turn) - cosine[STEP * i] * sin(turn));
    }
  }
  sonde_matching_frames frames =
      frames_of(iq[0][0], iq[0][1], SONDE_FLOAT32, (int[]){SAMPLES, LINES});
  frames.spacing[0] *= STEP;
  for (int frame = 0; frame < 2; ++frame)
    frames.quadrature[frame] = sonde_field_dense(iq[1][frame], SONDE_FLOAT32, SAMPLES, LINES, 1);
  sonde_matching_params parameters = sonde_matching_defaults();
  for (int k = 0; k < 3; ++k) { /* upsampled enough, too little, and as envelopes */
    parameters.upsampling[0] = k == 1 ? 4 : 2 * STEP;
    frames.carrier = k == 2 ? NAN : carrier;
    const matches found = match_on(test_context(), parameters, frames);
    double* errors = test_memory(found.count, sizeof(double));
    for (int i = 0; i < found.count; ++i)
      errors[i] = STEP * (found.shift[0][i] + scene.strain * block_place(&found, i, 0));
    const summary error = summarise(errors, found.count);
    printf("IQ: %.4f +- %.4f samples of the RF\n", error.mean, error.deviation);
    assert_at_most(0.95, error.share);
    assert_at_most(hypot(error.mean, error.deviation), k == 2 ? 0.15 : 0.02);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_small_shift_does_not_lock_to_a_sample),
      cmocka_unit_test(the_reference_strains_are_recovered),
      cmocka_unit_test(large_strains_and_other_pulses_are_followed),
      cmocka_unit_test(a_stiff_inclusion_keeps_its_contrast),
      cmocka_unit_test(walls_move_in_opposite_directions),
      cmocka_unit_test(the_preset_has_the_papers_blocks_and_its_locking),
      cmocka_unit_test(the_regulariser_matches_itk),
      cmocka_unit_test(the_regulariser_matches_itk_to_rounding_in_double),
      cmocka_unit_test(the_regulariser_follows_its_definition),
      cmocka_unit_test(the_regulariser_prevents_cycle_hops),
      cmocka_unit_test(no_block_hops_in_a_narrow_band),
      cmocka_unit_test(blocks_grow_with_the_speckle),
      cmocka_unit_test(coarse_iq_is_as_good_as_its_rf)};
  return RUN_TESTS(argc, argv, tests);
}
