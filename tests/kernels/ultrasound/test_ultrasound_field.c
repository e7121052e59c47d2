/* Apertures and their fields, against closed forms, a direct sum and PyMUST. */
#define _POSIX_C_SOURCE 200809L /* setenv */
#include "support/probes.h"

#include <stdio.h>

typedef struct pressures {
  double *rms, *peak, *now, *valid;
} pressures;

static pressures field_of(sonde_pressure_params params, const sonde_probe* probe,
                          sonde_sites sites) {
  const int64_t* size = sites.size;
  const sonde_pressure_result result = {
      new_field(size[0], size[1], size[2]), new_field(size[0], size[1], size[2]),
      new_field(size[0], size[1], size[2]), new_field(size[0], size[1], size[2])};
  assert_ok(sonde_pressure_field(test_context(), &params, probe, &sites, &result));
  return (pressures){result.rms.data, result.peak.data, result.pressure.data, result.valid.data};
}

static void matrix_field_is_pymusts(void** state) {
  (void)state;
  const test_array expected = test_require(test_read_npy("ultrasound/us_matrix/pfield3_rms.npy"));
  const test_array delays = test_require(test_read_npy("ultrasound/us_matrix/tx_delays_s.npy"));
  const test_array centres = test_require(test_read_npy("ultrasound/us_matrix/elements_xy.npy"));
  const sonde_probe* probe = make_probe(matrix_params());
  for (int i = 0; i < 256; ++i) {
    const long element = lround(centres.values[2 * i] / 3e-4 + 7.5) +
                         16 * lround(centres.values[2 * i + 1] / 3e-4 + 7.5);
    assert_near(sonde_probe_describe(probe)->delay[element], 1e6 * delays.values[i], 1e-6);
  }
  const sonde_sites sites = {
      {11, 7, 13}, {-4, -3, 6}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1.5}}, .length_unit = 1};
  const double error =
      misfit(field_of(sonde_pressure_defaults(), probe, sites).rms, expected.values, 1001, true);
  printf("matrix field: %.2f%%\n", 100 * error);
  assert_at_most(error, 0.001);
}

/* On every second point along x and z, on one side of the beam. */
static void lens_field_is_pymusts(void** state) {
  (void)state;
  const sonde_aperture aperture = make_aperture(sonde_transducer_defaults());
  assert_int_equal(aperture.count, 76032);
  const sonde_sites sites = {
      {11, 21, 2}, {0, 0, 10}, {{0.4, 0, 0}, {0, 0, 1}, {0, 0.5, 0}}, .length_unit = 1};
  const char* files[] = {"ultrasound/us_linear/pfield_lens_rms.npy",
                         "ultrasound/us_linear/monopole_lens_rms.npy"};
  for (int file = 0; file < 2; ++file) {
    const test_array all = test_require(test_read_npy(files[file]));
    const sonde_probe* probe = file == 0 ? probe_of(&aperture) : monopoles_of(&aperture);
    const double* rms = field_of(sonde_pressure_defaults(), probe, sites).rms;
    double expected[462];
    for (int i = 0; i < 462; ++i)
      expected[i] = all.values[(i / 231 * 41 + i / 11 % 21 * 2) * 41 + 20 + i % 11 * 2];
    printf("%s: %.2f%%\n", files[file], 100 * misfit(rms, expected, 462, true));
    assert_at_most(misfit(rms, expected, 462, true), file == 0 ? 0.06 : 0.001);
  }
}

static void piston_has_its_closed_form_with_no_scale(void** state) {
  (void)state;
  sonde_transducer_params params = matrix_params();
  params.shape = SONDE_TRANSDUCER_PISTON;
  params.element_size[0] = params.element_size[1] = 10.0;
  params.emission.frequency = 2.0;
  const sonde_sites sites = {{191, 1, 1}, {0, 0, 5}, {{0, 0, 0.5}}, .length_unit = 1};
  const double k = 2 * SONDE_PI * 2.0 / SPEED;
  double amplitude[191], rms[191], now[191];
  sonde_pressure_params at = sonde_pressure_defaults();
  at.time = 34.56;
  for (int i = 0; i < 191; ++i) {
    const double z = 5 + 0.5 * i, edge = hypot(z, 5.0);
    amplitude[i] = 2 * fabs(sin(k * (edge - z) / 2));
    rms[i] = amplitude[i] / sqrt(2.0);
    now[i] = cos(k * (SPEED * at.time - edge)) - cos(k * (SPEED * at.time - z));
  }
  params.emission.cycles = 0;
  const pressures steady = field_of(at, make_probe(params), sites);
  printf("piston: %.2f%%\n", 100 * misfit(steady.peak, amplitude, 191, false));
  assert_at_most(misfit(steady.peak, amplitude, 191, false), 0.001);
  assert_at_most(misfit(steady.rms, rms, 191, false), 0.001);
  assert_at_most(misfit(steady.now, now, 191, false), 0.001);
  params.emission.cycles = 300;
  const pressures burst = field_of(at, make_probe(params), sites);
  assert_at_most(misfit(burst.rms, rms, 191, false), 0.015);
  assert_at_most(misfit(burst.now, now, 191, false), 0.01);
}

static void compare_with_direct_sum(const sonde_aperture* aperture, sonde_medium medium,
                                    double tolerance) {
  enum {
    FREQUENCIES = 192
  };
  const double points[][4] = {{2, 0, 12}, {-3, 0.7, 4}, {5, -1, 25}};
  const sonde_probe* probe = monopoles_of(aperture);
  const double centre = aperture->emission.frequency, step = 2 * centre / FREQUENCIES;
  for (int i = 0; i < 3; ++i) {
    double complex spectrum[FREQUENCIES] = {0};
    double energy = 0.0, peak = 0.0, peak_time = 0.0;
    for (int k = 1; k < FREQUENCIES; ++k) {
      spectrum[k] = pressure_at(aperture, &medium, points[i], k * step);
      energy += 2 * step * pow(cabs(spectrum[k]), 2);
    }
    for (int n = 0; n < 32 * FREQUENCIES; ++n) {
      const double time = points[i][2] / SPEED - 4.0 + n / (64 * centre);
      const double size = fabs(signal_at(spectrum, FREQUENCIES, step, time));
      peak_time = size > peak ? time : peak_time;
      peak = fmax(peak, size);
    }
    const sonde_pressure_params params = {medium, peak_time + 0.37 / centre};
    const pressures found = field_of(params, probe, scatterers_at(points[i], 1).sites);
    const double aliases = 2e-6; /* they do not cancel where the waves do */
    const double rms = sqrt(energy * centre / aperture->emission.cycles);
    assert_near(found.rms[0], rms, tolerance * rms);
    assert_near(found.peak[0], peak, (tolerance + 1e-3) * peak);
    assert_near(found.now[0], signal_at(spectrum, FREQUENCIES, step, params.time),
                tolerance * peak + aliases);
  }
}

static void pulses_agree_with_a_direct_sum(void** state) {
  (void)state;
  sonde_transducer_params params = matrix_params();
  params.elements[0] = 12, params.elements[1] = 3;
  params.apodization = SONDE_APODIZATION_HAMMING;
  sonde_aperture aperture = make_aperture(params);
  compare_with_direct_sum(&aperture, sonde_medium_defaults(), 2e-3);
  compare_with_direct_sum(&aperture, (sonde_medium){1480, 0.7, 1.3}, 3e-3);
  for (int64_t i = 0; i < aperture.count; ++i) { /* as a user's Calculator might */
    *entry(&aperture.delay, i) += 0.3 * sin((double)i);
    *entry(&aperture.weight, i) *= (double)(i % 3 - 1);
  }
  compare_with_direct_sum(&aperture, sonde_medium_defaults(), 3e-3);

  params = flat_params(24);
  params.shape = SONDE_TRANSDUCER_CONVEX;
  params.curvature_radius = 10;
  params.emission.cycles = 3.5;
  aperture = make_aperture(params);
  compare_with_direct_sum(&aperture, (sonde_medium){1540, 0.5, 1.0}, 3e-3);
}

/* k-wave-python's report 664: exponents near 1 gave NaN. */
static void loss_is_finite_and_in_decibels(void** state) {
  (void)state;
  sonde_transducer_params params = one_monopole_params();
  const sonde_sites sites = scatterers_at((double[]){0, 0, 40, 1}, 1).sites;
  for (int cycles = 0; cycles <= 100; cycles += 100) {
    params.emission.cycles = cycles;
    const sonde_probe* probe = make_probe(params);
    sonde_pressure_params lossy = sonde_pressure_defaults();
    const double lossless = field_of(lossy, probe, sites).rms[0];
    for (int percent = 94; percent <= 104; percent += 2) {
      lossy.medium = (sonde_medium){1540, 0.5, 0.01 * percent};
      assert_near(20 * log10(lossless / field_of(lossy, probe, sites).rms[0]),
                  0.5 * pow(3.0, 0.01 * percent) * 4.0, 0.02);
    }
  }
}

static void delays_form_the_wave_asked_for(void** state) {
  (void)state;
  sonde_transducer_params params = matrix_params();
  params.wavefront = SONDE_WAVEFRONT_PLANE;
  params.steering[0] = 20;
  const double* delay = sonde_probe_describe(make_probe(params))->delay;
  for (int i = 0; i < 256; ++i)
    assert_near(delay[i], i % 16 * 0.3 * sin(20 * SONDE_RADIANS_PER_DEGREE) / SPEED, 1e-12);

  params = flat_params(9);
  params.focus[2] = -4;
  params.active[0][0] = 2, params.active[0][1] = 5;
  params.apodization = SONDE_APODIZATION_HANN;
  const sonde_probe_info* info = sonde_probe_describe(make_probe(params));
  for (int i = 0; i < 9; ++i) {
    assert_near(info->weight[i], i < 2 || i > 5 ? 0 : pow(sin(SONDE_PI * (i - 1.5) / 4), 2), 1e-7);
    assert_near(info->delay[i], (hypot(0.3 * (i - 4), 4) - 4) / SPEED, 1e-12);
  }

  params = flat_params(33);
  params.shape = SONDE_TRANSDUCER_CONVEX;
  params.steering[0] = -30;
  delay = sonde_probe_describe(make_probe(params))->delay;
  for (int i = 0; i < 33; ++i) {
    const double angle = 0.3 * (i - 16) / 50, focus[2] = {-10, 10 * sqrt(3.0)};
    assert_near(delay[i] +
                    hypot(50 * sin(angle) - focus[0], 50 * cos(angle) - 50 - focus[1]) / SPEED,
                delay[16] + 20 / SPEED, 1e-12);
  }
}

static void any_point_gets_a_finite_value_or_is_marked(void** state) {
  (void)state;
  const sonde_aperture aperture = make_aperture(matrix_params());
  const double on[] = {*entry(&aperture.position[0], 500), *entry(&aperture.position[1], 500)};
  const double points[][4] = {{on[0], on[1], 0}, {0, 0, -1},       {NAN, 0, 5},
                              {0, 0, 1e30},      {0, INFINITY, 5}, {2, 0, 12}};
  const pressures found =
      field_of(sonde_pressure_defaults(), probe_of(&aperture), scatterers_at(points[0], 6).sites);
  assert_near(found.peak[0], 1.0, 0.7); /* about the plane wave's */
  assert_near(found.rms[1], 0, 0);
  for (int i = 0; i < 6; ++i) {
    assert_near(found.valid[i], i < 2 || i == 5, 0);
    assert_int_equal(isfinite(found.rms[i] + found.peak[i] + found.now[i]) != 0, found.valid[i]);
  }
  assert_true(*sonde_context_warning(test_context()));
}

/* The wide array's bins exceed the GPU's shared memory. Its paths are 700 wavelengths long, so one
 * rounding of them is 5e-4 radians. */
static void points_do_not_depend_on_threads_batches_or_back_end(void** state) {
  (void)state;
  for (int wide = 0; wide < 2; ++wide) {
    sonde_transducer_params params = flat_params(16);
    params.pitch[0] = wide ? 30.0 : 0.3;
    const sonde_probe* probe = make_probe(params);
    const int64_t count = wide ? 40 : 700;
    const sonde_sites sites = {{count, 1, 1}, {-3, 0, 0.5}, {{0.01, 0, 0.03}}, .length_unit = 1};
    const sonde_pressure_params lossy = {{1540, 0.3, 1}, 8.0};
    const sonde_pressure_result cpu = {.peak = new_field(count, 1, 1)};
    sonde_context_set_threads(test_cpu_context(), 3);
    assert_ok(sonde_pressure_field(test_cpu_context(), &lossy, probe, &sites, &cpu));
    setenv("SONDE_GPU_MEMORY_MB", "1", 1);
    assert_at_most(misfit(field_of(lossy, probe, sites).peak, cpu.peak.data, count, false),
                   wide ? 1e-3 : 1e-4);
    unsetenv("SONDE_GPU_MEMORY_MB");
  }
}

static void bad_arguments_are_named(void** state) {
  (void)state;
  sonde_context* context = test_context();
  sonde_transducer_params params;
  sonde_aperture aperture;
#define REFUSES(change, text)                                                                      \
  params = sonde_transducer_defaults(), (change);                                                  \
  assert_fails(sonde_transducer_create(context, &params, &aperture), SONDE_ERROR_ARGUMENT, text)
  REFUSES(params.emission.frequency = 7.6e6, "MHz");
  REFUSES(params.emission.bandwidth = 0.77, "Bandwidth");
  REFUSES(params.emission.cycles = NAN, "Cycles");
  REFUSES(params.sound_speed = 1.54, "m/s");
  REFUSES(params.elements[0] = 0, "Elements");
  REFUSES(params.pitch[0] = 0.2, "overlap");
  REFUSES(params.active[0][0] = 128, "No element is active");
  REFUSES(params.monopole_spacing = 0.002, "monopoles");
  REFUSES((params.focus[0] = 20, params.focus[2] = 0), "Focus");

  aperture = make_aperture(one_monopole_params());
  const sonde_pressure_params at = sonde_pressure_defaults();
  const sonde_sites sites = {{1, 1, 1}, .length_unit = 1};
  const sonde_pressure_result result = {.rms = new_field(1, 1, 1)};
  const sonde_probe* probe = probe_of(&aperture);
  sonde_context_set_progress(context, test_cancel, NULL);
  assert_fails(sonde_pressure_field(context, &at, probe, &sites, &result), SONDE_CANCELLED, "");
  sonde_context_set_progress(context, NULL, NULL);
  *entry(&aperture.weight, 0) = 0;
  probe = probe_of(&aperture);
  assert_fails(sonde_pressure_field(context, &at, probe, &sites, &result), SONDE_ERROR_ARGUMENT,
               "No element is active");
  *entry(&aperture.element, 0) = -1;
  sonde_probe* none;
  assert_fails(sonde_probe_create(context, &aperture, &none), SONDE_ERROR_ARGUMENT, "Element");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(matrix_field_is_pymusts),
      cmocka_unit_test(lens_field_is_pymusts),
      cmocka_unit_test(piston_has_its_closed_form_with_no_scale),
      cmocka_unit_test(pulses_agree_with_a_direct_sum),
      cmocka_unit_test(loss_is_finite_and_in_decibels),
      cmocka_unit_test(delays_form_the_wave_asked_for),
      cmocka_unit_test(any_point_gets_a_finite_value_or_is_marked),
      cmocka_unit_test(points_do_not_depend_on_threads_batches_or_back_end),
      cmocka_unit_test(bad_arguments_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
