/* An ensemble's images, their velocities, and the scatterers' way through a flow. */
#include "core/random.h"
#include "support/probes.h"

#include <sonde/carrier.h>
#include <sonde/color_doppler.h>

#include <stdio.h>
#include <string.h>

/* ---- Beamforming ---- */

static sonde_beamformer_params small_grid(void) {
  sonde_beamformer_params grid = sonde_beamformer_defaults();
  grid.size[0] = 21, grid.size[1] = 1, grid.size[2] = 9;
  grid.origin[0] = -1.5, grid.origin[2] = 7.8;
  grid.spacing[0] = 0.15, grid.spacing[2] = 0.05;
  return grid;
}

/* A target that comes 5 um nearer with each pulse. */
static sonde_channels approaching(const sonde_probe* probe, sonde_transmits transmits,
                                  int64_t pulses) {
  const int64_t samples = 320, elements = sonde_probe_describe(probe)->elements;
  const int64_t count = sonde_max(transmits.count, 1), in_pulse = samples * elements * count;
  const sonde_field rf = new_field(samples, elements, count * pulses);
  const sonde_echo_params params = {sonde_medium_defaults(), 0, transmits};
  for (int64_t pulse = 0; pulse < pulses; ++pulse) {
    const double target[] = {0.2, 0.0, 8.1 - 0.005 * (double)pulse, 1.0};
    const sonde_field one = echoes(&params, probe, scatterers_at(target, 1), samples);
    memcpy(entry(&rf, pulse * in_pulse), one.data, (size_t)in_pulse * sizeof(double));
  }
  return (sonde_channels){
      {samples, elements, count * pulses}, {rf}, 20.0, .transmits = transmits, .pulses = pulses};
}

static void compare_with_single_pulses(const sonde_probe* probe, sonde_transmits transmits,
                                       int64_t pulses, double tolerance) {
  const sonde_beamformer_params grid = small_grid();
  const sonde_channels all = approaching(probe, transmits, pulses);
  const int64_t pixels = grid.size[0] * grid.size[2];
  float* iq = test_memory(2 * pulses * pixels, sizeof *iq);
  for (int64_t i = 0; i < 2 * pulses * pixels; ++i)
    iq[i] = NAN;
  assert_ok(
      sonde_beamform(test_context(), &grid, probe, &all, &(sonde_beamformer_result){.iq = iq}));
  for (int64_t pulse = 0; pulse < pulses; pulse += pulse == 0 ? pulses - 2 : 1) {
    sonde_channels one = all;
    one.pulses = 1;
    one.size[2] /= pulses;
    one.signal[0] =
        sonde_field_window(all.signal, (int64_t[]){0, 0, pulse * one.size[2]}, one.size);
    const sonde_beamformer_result image = {new_field(grid.size[0], 1, grid.size[2]),
                                           .iq = test_memory(2 * pixels, sizeof(float))};
    assert_ok(sonde_beamform(test_context(), &grid, probe, &one, &image));
    double *own = test_memory(pixels, sizeof *own), *alone = test_memory(pixels, sizeof *alone);
    for (int64_t i = 0; i < pixels; ++i) {
      const int64_t row = i / grid.size[0];
      const double depth = grid.origin[2] + (double)row * grid.spacing[2];
      const double complex carrier = cexp(4.0 * I * SONDE_PI * 5.0 * depth / SPEED);
      const float* at = iq + 2 * (i * pulses + pulse);
      own[i] = creal((at[0] + I * at[1]) * carrier);
      alone[i] = creal((image.iq[2 * i] + I * image.iq[2 * i + 1]) * carrier);
    }
    assert_at_most(misfit(alone, image.rf.data, pixels, false), 1e-5);
    assert_at_most(misfit(own, image.rf.data, pixels, false), tolerance);
  }
}

static void an_ensemble_is_its_pulses_one_by_one(void** state) {
  (void)state;
  sonde_transducer_params params = flat_params(24);
  params.wavefront = SONDE_WAVEFRONT_PLANE;
  const sonde_probe* probe = make_probe(params);
  compare_with_single_pulses(probe, (sonde_transmits){0}, 35, 2e-3);
  sonde_scan_params scan = sonde_scan_defaults();
  scan.count = 3;
  compare_with_single_pulses(probe, scan_of(probe, scan), 3, 2e-3);
  scan.scan = SONDE_SCAN_LINES, scan.count = 9, scan.focal_depth = 8.0;
  compare_with_single_pulses(probe, scan_of(probe, scan), 3, 2e-3);
  /* A narrow band has fewer samples in an ensemble. */
  params.emission.bandwidth = 20.0;
  compare_with_single_pulses(make_probe(params), (sonde_transmits){0}, 17, 5e-3);
}

/* The image's phase grows along the direction, by twice the wavenumber: so does a motion's. */
static void the_direction_is_that_of_the_phase(void** state) {
  (void)state;
  sonde_transducer_params params = flat_params(48);
  params.wavefront = SONDE_WAVEFRONT_PLANE, params.emission.cycles = 6.0;
  const sonde_probe* probe = make_probe(params);
  sonde_scan_params scan = sonde_scan_defaults();
  scan.count = 3;
  const sonde_channels channels = approaching(probe, scan_of(probe, scan), 1);
  for (int side = -1; side <= 1; ++side) {
    sonde_beamformer_params grid = small_grid();
    grid.size[0] = 161, grid.origin[0] = -2.2, grid.spacing[0] = 0.03;
    grid.origin[2] = 8.1, grid.size[2] = 1, grid.side = (sonde_side)side;
    const sonde_beamformer_result image = {
        .iq = test_memory(2 * grid.size[0], sizeof(float)),
        .direction = {new_field(161, 1, 1), new_field(161, 1, 1), new_field(161, 1, 1)}};
    assert_ok(sonde_beamform(test_context(), &grid, probe, &channels, &image));
    double complex lag = 0.0;
    for (const float* at = image.iq + 2; at < image.iq + 2 * grid.size[0]; at += 2)
      lag += (at[0] + I * at[1]) * (at[-2] - I * at[-1]);
    const double measured = carg(lag) / 0.03 / (4.0 * SONDE_PI * 5.0 / SPEED);
    printf("side %d: %.4f, and by the phase %.4f\n", side, *entry(image.direction, 80), measured);
    assert_at_most(fabs(*entry(image.direction, 80) - measured), 0.006);
    assert_true(side * measured > 0.1 || side == 0);
    assert_at_most(fabs(*entry(image.direction + 2, 80) - 0.975), 0.015);
  }
}

/* ---- Velocities ---- */

enum {
  WIDTH = 37,
  DEPTH = 90
};
static const double wavelength = SPEED / 5.0, nyquist = 0.385;

typedef struct scene {
  int64_t pulses;
  double velocity, frequency_ratio; /* of the blood, in the middle third of the depth */
  double blood, tissue, noise;      /* amplitudes */
  double tissue_velocity, leak;     /* the tissue's share in the lumen */
} scene;

static double complex gaussian(uint64_t seed, int64_t index) {
  return sonde_random_normal(seed, (uint64_t)index) +
         I * sonde_random_normal(~seed, (uint64_t)index);
}

static sonde_iq_ensemble ensemble_of(scene s) {
  const int components = 2 * (int)s.pulses;
  double* values = test_memory((int64_t)WIDTH * DEPTH * components, sizeof *values);
  for (int64_t i = 0; i < (int64_t)WIDTH * DEPTH; ++i) {
    const int64_t row = i / WIDTH;
    const bool is_lumen = row * 3 / DEPTH == 1;
    for (int64_t n = 0; n < s.pulses; ++n) {
      const double turn = SONDE_PI * (double)n / nyquist;
      const double phase = s.frequency_ratio * s.velocity * turn +
                           (s.frequency_ratio - 1.0) * SONDE_PI * (double)row;
      const double complex value =
          (is_lumen ? s.blood : 0.0) * cexp(I * (phase + carg(gaussian(1, i % WIDTH)))) +
          s.tissue * (is_lumen ? s.leak : 1.0) * gaussian(2, i) *
              cexp(I * s.tissue_velocity * turn) +
          s.noise * gaussian(3, i * s.pulses + n);
      values[i * components + 2 * n] = creal(value);
      values[i * components + 2 * n + 1] = cimag(value);
    }
  }
  sonde_field* iq = test_memory(components, sizeof *iq);
  for (int k = 0; k < components; ++k)
    iq[k] = sonde_field_component(values, SONDE_FLOAT64, WIDTH, 1, DEPTH, components, k);
  return (sonde_iq_ensemble){{WIDTH, 1, DEPTH},
                             {0.5 * wavelength, 1.0, 0.25 * wavelength},
                             s.pulses,
                             iq,
                             sonde_field_constant(1.0)};
}

static sonde_color_doppler_params usual_params(void) {
  sonde_color_doppler_params params = sonde_color_doppler_defaults();
  params.frequency = params.rate = 5.0;
  return params;
}

static sonde_color_doppler_result flow_of(sonde_color_doppler_params params, scene s) {
  const sonde_iq_ensemble ensemble = ensemble_of(s);
  sonde_color_doppler_result flow = {new_field(WIDTH, 1, DEPTH), new_field(WIDTH, 1, DEPTH),
                                     new_field(WIDTH, 1, DEPTH), new_field(WIDTH, 1, DEPTH)};
  assert_ok(sonde_color_doppler(test_context(), &params, &ensemble, &flow));
  return flow;
}

static double mean_of(const sonde_field* field, int64_t first_row, int64_t rows) {
  double sum = 0.0;
  for (int64_t i = first_row * WIDTH; i < (first_row + rows) * WIDTH; ++i)
    sum += *entry(field, i);
  return sum / (double)(rows * WIDTH);
}

static void a_tone_gives_its_velocity_and_power(void** state) {
  (void)state;
  const double velocities[] = {0.2, -0.05, 0.5};
  for (int i = 0; i < 3; ++i) {
    const double ratio = i == 1 ? 0.8 : 1.0, amplitude = i == 0 ? 3e-12 : 7e8;
    const sonde_color_doppler_result flow =
        flow_of(usual_params(), (scene){9, velocities[i], ratio, amplitude});
    assert_int_equal(flow.rank, 0);
    assert_at_most(fabs(mean_of(&flow.velocity, 40, 10) - remainder(velocities[i], 2 * nyquist)),
                   1e-5);
    assert_at_most(fabs(mean_of(&flow.power, 40, 10) / (amplitude * amplitude) - 1.0), 1e-5);
    assert_at_most(mean_of(&flow.variance, 40, 10), 1e-7);
    assert_true(isnan(*entry(&flow.velocity, 0)) && mean_of(&flow.valid, 0, 22) == 0.0);
  }
}

static void the_filters_take_tissue_out(void** state) {
  (void)state;
  const scene s = {12, 0.2, 1.0, 1.0, 30.0, 0.1, 0.002, 0.1};
  sonde_color_doppler_params params = usual_params();
  for (int filter = 0; filter < 2; ++filter) {
    params.filter = (sonde_clutter_filter)filter, params.rank = filter == 0 ? -1 : 2;
    const sonde_color_doppler_result flow = flow_of(params, s);
    assert_int_equal(flow.rank, 1 + filter);
    assert_at_most(fabs(mean_of(&flow.velocity, 40, 10) / s.velocity - 1.0), 0.03);
    assert_true(mean_of(&flow.valid, 0, 24) == 0.0 && mean_of(&flow.valid, 66, 24) == 0.0);
    assert_true(mean_of(&flow.power, 40, 10) > 30.0 * mean_of(&flow.power, 0, 20));
  }
  params.filter = SONDE_CLUTTER_NONE, params.power_range = 40.0;
  const sonde_color_doppler_result unfiltered = flow_of(params, s);
  assert_at_most(mean_of(&unfiltered.velocity, 40, 10), 0.3 * s.velocity);
}

static void tissue_and_noise_alone_are_no_flow(void** state) {
  (void)state;
  const scene scenes[] = {{10, .noise = 1.0},
                          {10, .tissue = 30.0, .leak = 1.0, .tissue_velocity = 0.005},
                          {16, .tissue = 30.0, .noise = 1.0, .leak = 1.0},
                          {8}};
  for (int i = 0; i < 4; ++i) {
    const sonde_color_doppler_result flow = flow_of(usual_params(), scenes[i]);
    assert_at_most(mean_of(&flow.valid, 0, DEPTH), 0.001);
  }
}

static void bad_ensembles_are_named(void** state) {
  (void)state;
  sonde_iq_ensemble ensemble = ensemble_of((scene){4, 0.2, 1.0, 1.0});
  sonde_color_doppler_params params = usual_params();
  sonde_color_doppler_result flow = {new_field(WIDTH, 1, DEPTH)};
  *entry(ensemble.iq + 3, 45 * WIDTH + 5) = NAN;
  assert_ok(sonde_color_doppler(test_context(), &params, &ensemble, &flow));
  assert_at_most(fabs(mean_of(&flow.velocity, 40, 10) - 0.2), 1e-5);
  params.rank = 3;
  assert_int_equal(sonde_color_doppler(test_context(), &params, &ensemble, &flow),
                   SONDE_ERROR_ARGUMENT);
  assert_non_null(strstr(sonde_context_error(test_context()), "ClutterFilter"));
  params.rank = 1, params.rate = 0.0;
  assert_int_equal(sonde_color_doppler(test_context(), &params, &ensemble, &flow),
                   SONDE_ERROR_ARGUMENT);
  assert_non_null(strstr(sonde_context_error(test_context()), "PRF"));
}

/* ---- Scatterers ---- */

/* 21 x 21 voxels of 1 mm about the origin, which turn at 50 rad/s. From x = 8 on they are at rest,
 * and `wall` times as bright. */
static sonde_carrier* turning_disk(float wall) {
  int64_t* voxels = test_memory(441, sizeof *voxels);
  float *velocity = test_memory(441, sizeof(float[3])),
        *reflectivity = test_memory(441, sizeof(float));
  for (int64_t i = 0; i < 441; ++i) {
    const int64_t x = i % 21 - 10, z = i / 21 - 10;
    voxels[i] = i;
    reflectivity[i] = x < 8 ? 2.0F : 2.0F * wall;
    velocity[3 * i] = x < 8 ? -0.05F * (float)z : 0.0F;
    velocity[3 * i + 2] = x < 8 ? 0.05F * (float)x : 0.0F;
  }
  const sonde_velocity_field flow = {{21, 1, 21}, {-10, 0, -10}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                                     1e-3,        441,           voxels,
                                     1,           velocity};
  sonde_carrier* carrier = NULL;
  assert_ok(sonde_carrier_create(test_context(), &flow, reflectivity, &carrier));
  return carrier;
}

static void scatterers_follow_the_flow_and_coast_outside(void** state) {
  (void)state;
  sonde_carrier* carrier = turning_disk(30.0F);
  sonde_moving_scatterer moved[] = {{{5, 3, 0}}, {{7.5, 0, 0}}, {{30, 0, 0}, 1, {0.1, 0.2, 0}}};
  float found[3];
  assert_ok(sonde_carry(test_context(), carrier, 20.0, 3, moved, found));
  sonde_carrier_destroy(carrier);
  assert_at_most(hypot(moved[0].position[0] - 5 * cos(1.0), moved[0].position[2] - 5 * sin(1.0)),
                 1e-3);
  assert_at_most(fabs(moved[0].velocity[2] - 0.25 * cos(1.0)), 1e-4);
  assert_at_most(fabsf(found[0] - 2.0F) + fabs(moved[0].position[1] - 3.0), 1e-5);
  /* Half way to the bright wall, the echo is the wall's, and so is the motion. */
  assert_at_most(fabs(moved[1].position[2] - 7.0 / 901.0), 1e-4);
  assert_at_most(fabs(found[1] - sqrt(0.5 * (4.0 + 3600.0))), 1e-2);
  assert_at_most(hypot(moved[2].position[0] - 32.0, moved[2].position[1] - 4.0), 1e-4);
  assert_true(isnan(found[2]));
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_ensemble_is_its_pulses_one_by_one),
      cmocka_unit_test(the_direction_is_that_of_the_phase),
      cmocka_unit_test(a_tone_gives_its_velocity_and_power),
      cmocka_unit_test(the_filters_take_tissue_out),
      cmocka_unit_test(tissue_and_noise_alone_are_no_flow),
      cmocka_unit_test(bad_ensembles_are_named),
      cmocka_unit_test(scatterers_follow_the_flow_and_coast_outside)};
  return RUN_TESTS(argc, argv, tests);
}
