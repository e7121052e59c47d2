/* Channel data, against a direct sum, PyMUST and the public bug reports. */
#define _POSIX_C_SOURCE 200809L /* setenv */
#include "support/probes.h"

#include <stdio.h>

static sonde_scatterers stored_scatterers(const char* path) {
  const test_array rows = test_require(test_read_npy(path));
  sonde_scatterers scatterers = scatterers_at(rows.values, rows.shape[0]);
  scatterers.sites.length_unit = 1000;
  return scatterers;
}

/* `channels` gives our element for each column of the file, or is NULL. */
static double misfit_to_file(const sonde_field* rf, const char* path, const long* channels) {
  const test_array file = test_require(test_read_npy(path));
  const int64_t samples = file.shape[0], elements = file.shape[1];
  double* expected = test_memory(file.count, sizeof *expected);
  for (int64_t n = 0; n < samples; ++n)
    for (int64_t e = 0; e < elements; ++e)
      expected[(channels ? channels[e] : e) * samples + n] = file.values[n * elements + e];
  const double error = misfit(rf->data, expected, file.count, true);
  printf("%s: %.2f%%\n", path, 100 * error);
  return error;
}

static void rf_is_pymusts(void** state) {
  (void)state;
  const test_array centres = test_require(test_read_npy("ultrasound/us_matrix/elements_xy.npy"));
  long channels[256];
  for (int i = 0; i < 256; ++i)
    channels[i] = lround(centres.values[2 * i] / 3e-4 + 7.5) +
                  16 * lround(centres.values[2 * i + 1] / 3e-4 + 7.5);
  const sonde_echo_params params = sonde_echo_defaults();
  sonde_field rf = echoes(&params, make_probe(matrix_params()),
                          stored_scatterers("ultrasound/us_matrix/scatterers_xyz_rc.npy"), 426);
  assert_at_most(misfit_to_file(&rf, "ultrasound/us_matrix/simus3_rf.npy", channels), 0.002);
  const sonde_aperture aperture = make_aperture(sonde_transducer_defaults());
  const sonde_scatterers points = stored_scatterers("ultrasound/us_linear/scatterers_xyz_rc.npy");
  rf = echoes(&params, probe_of(&aperture), points, 1708);
  assert_at_most(misfit_to_file(&rf, "ultrasound/us_linear/simus_lens_rf.npy", NULL), 0.07);
  rf = echoes(&params, monopoles_of(&aperture), points, 1708);
  assert_at_most(misfit_to_file(&rf, "ultrasound/us_linear/monopole_lens_rf.npy", NULL), 0.003);
}

static double misfit_to_direct_sum(sonde_transducer_params transducer, sonde_echo_params params) {
  enum {
    FREQUENCIES = 512
  };
  const double points[][4] = {{1, 0.3, 3, 0.2}, {-4, -0.5, 11, -1}, {3, 0, 17, 2}};
  const sonde_aperture aperture = make_aperture(transducer);
  const int64_t samples = (int64_t)(32 * params.sampling_frequency);
  const sonde_field rf =
      echoes(&params, monopoles_of(&aperture), scatterers_at(points[0], 3), samples);
  const double step = 2 * transducer.emission.frequency / FREQUENCIES;
  const int64_t each = aperture.count / rf.size[1];
  double complex(*spectra)[FREQUENCIES] = test_memory(rf.size[1], sizeof *spectra);
  for (int s = 0; s < 3; ++s)
    for (int k = 1; k < FREQUENCIES; ++k) {
      const double complex sent = points[s][3] * response_at(&aperture.emission, k * step) *
                                  pressure_at(&aperture, &params.medium, points[s], k * step);
      for (int64_t i = 0; i < aperture.count; ++i)
        spectra[i / each][k] += sent * path_at(&aperture, &params.medium, i, points[s], k * step) /
                                ((double)each * *entry(&aperture.area, i));
    }
  double* expected = test_memory(count_of(&rf), sizeof *expected);
  for (int64_t i = 0; i < count_of(&rf); ++i)
    expected[i] = signal_at(spectra[i / samples], FREQUENCIES, step,
                            (double)(i % samples) / params.sampling_frequency);
  double worst = 0.0; /* of the halves, so that the deep echo counts too */
  for (int64_t e = 0; e < rf.size[1]; ++e)
    for (int64_t first = e * samples; first + samples / 2 <= (e + 1) * samples;
         first += samples / 2)
      worst = fmax(worst, misfit((double*)rf.data + first, expected + first, samples / 2, false));
  return worst;
}

static void rf_agrees_with_a_direct_sum_with_no_scale(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(6);
  transducer.pitch[0] = 1.2;
  transducer.steering[0] = 25;
  sonde_echo_params params = {sonde_medium_defaults(), 17.3, {0}};
  assert_at_most(misfit_to_direct_sum(transducer, params), 0.004);
  params.medium = (sonde_medium){1500, 1.0, 1.2};
  assert_at_most(misfit_to_direct_sum(transducer, params), 0.01);
  transducer.emission = (sonde_emission){4, 110, 6, SONDE_BAFFLE_RIGID, false};
  transducer.element_size[1] = 2;
  transducer.monopole_spacing = 1;
  params.medium = (sonde_medium){1540, 0.5, 1};
  assert_at_most(misfit_to_direct_sum(transducer, params), 0.01);
}

static double energy_of(const sonde_field* rf) {
  double sum = 0.0;
  for (int64_t i = 0; i < count_of(rf); ++i)
    sum += pow(*entry(rf, i), 2);
  return sum;
}

/* zea's pull request 566: echoes fell as 1 / (d_tx + d_rx). */
static void twice_the_depth_quarters_the_echo(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(one_monopole_params());
  const sonde_echo_params params = sonde_echo_defaults();
  for (int step = 0; step < 8; ++step) {
    const double depth = 10 + 0.013 * step;
    const sonde_field near =
        echoes(&params, probe, scatterers_at((double[]){0, 0, depth, 1}, 1), 0);
    const sonde_field far =
        echoes(&params, probe, scatterers_at((double[]){0, 0, 2 * depth, 1}, 1), 0);
    assert_near(sqrt(energy_of(&near) / energy_of(&far)), 4.0, 0.015);
  }
}

/* PyMUST's report 46, and the apodisation that NaN delays zeroed for good. */
static void nan_delays_are_weights_of_zero(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(192);
  transducer.pitch[0] = 0.2, transducer.element_size[0] = 0.17;
  const sonde_probe* probe = make_probe(transducer);
  double points[70][4], delay[2][192], weight[192];
  for (int i = 0; i < 70; ++i) {
    const int row = i / 7;
    points[i][0] = -16 + 32.0 / 6 * (i % 7), points[i][1] = 0, points[i][2] = 1 + 39.0 / 9 * row;
    points[i][3] = 1;
  }
  for (int side = 0; side < 2; ++side) {
    for (int e = 0; e < 192; ++e) {
      const int place = side ? 191 - e : e;
      weight[e] = place < 32;
      delay[0][e] = (21 - hypot(0.2 * (place - 15.5), 20)) / SPEED;
      delay[1][e] = place < 32 ? delay[0][e] : NAN;
    }
    sonde_echo_params params = {sonde_medium_defaults(), 0, {1, delay[1], NULL}};
    const sonde_field with_nan = echoes(&params, probe, scatterers_at(points[0], 70), 0);
    params.transmits = (sonde_transmits){1, delay[0], weight};
    const sonde_field weighted = echoes(&params, probe, scatterers_at(points[0], 70), 0);
    assert_at_most(misfit(with_nan.data, weighted.data, count_of(&weighted), false), 1e-6);
  }
}

static void records_do_not_depend_on_their_length_company_or_back_end(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(flat_params(12));
  sonde_tissue tissue = {
      {2, 1, 2}, {-2, 0, -1}, {{4, 0, 0}, {0}, {0, 0, 9}}, .reflectivity = {.constant = 1}};
  const sonde_speckle_params speckle = sonde_speckle_defaults();
  double points[600][4];
  assert_ok(sonde_speckle_fill(test_context(), &speckle, &tissue, 200, 600, points[0]));
  points[5][2] = NAN, points[6][3] = INFINITY, points[7][2] = 0;
  const sonde_scatterers scatterers = scatterers_at(points[0], 600);
  sonde_echo_params params = sonde_echo_defaults();
  params.transmits = scan_of(probe, sonde_scan_defaults());
  setenv("SONDE_GPU_MEMORY_MB", "2", 1);
  const sonde_field all = echoes(&params, probe, scatterers, 200);
  unsetenv("SONDE_GPU_MEMORY_MB");
  assert_true(*sonde_context_warning(test_context()));

  params.transmits = (sonde_transmits){1, params.transmits.delay + 3 * 12, NULL};
  const sonde_field one = new_field(30, 12, 1);
  sonde_context_set_threads(test_cpu_context(), 3);
  assert_ok(sonde_pulse_echo(test_cpu_context(), &params, probe, &scatterers, &one));
  for (int e = 0; e < 12; ++e)
    assert_at_most(misfit(entry(&one, 30 * e), entry(&all, 200 * (36 + e)), 30, false), 1e-4);
}

static void the_default_record_holds_the_whole_echo(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(16);
  transducer.emission.cycles = 20;
  transducer.steering[0] = 60;
  transducer.emission.baffle = SONDE_BAFFLE_RIGID;
  const sonde_probe* probe = make_probe(transducer);
  const sonde_echo_params params = sonde_echo_defaults();
  const sonde_scatterers point = scatterers_at((double[]){-31.9, 0, 1, 1}, 1);
  const sonde_field rf = echoes(&params, probe, point, 0),
                    longer = echoes(&params, probe, point, 3000);
  assert_near(energy_of(&rf) / energy_of(&longer), 1, 1e-5);
}

static void speckle_is_seeded_scaled_and_displaced(void** state) {
  (void)state;
  const float shade[] = {0, 2, 0, 2}, shift[] = {0, 0, 1, 1};
  sonde_tissue tissue = {
      {2, 1, 2}, {1, 5, 10}, {{2, 0, 0}, {0}, {0, 0, 4}}, .reflectivity = {.constant = 1}};
  const sonde_speckle_params params = {
      .wavelength = 0.2, .density = 10, .displacement_scale = 0.5, .seed = 3};
  int64_t count;
  assert_ok(sonde_speckle_count(test_context(), &params, &tissue, &count));
  assert_int_equal(count, 1000);
  double plain[1000][4], moved[500][4], power = 0.0;
  assert_ok(sonde_speckle_fill(test_context(), &params, &tissue, 0, 1000, plain[0]));
  tissue.reflectivity = sonde_field_dense(shade, SONDE_FLOAT32, 2, 1, 2);
  tissue.displacement[0] = sonde_field_dense(shift, SONDE_FLOAT32, 2, 1, 2);
  assert_ok(sonde_speckle_fill(test_context(), &params, &tissue, 500, 500, moved[0]));
  for (int i = 0; i < 500; ++i) {
    const double* before = plain[500 + i];
    assert_near(moved[i][0], before[0] + 0.5 * (before[2] - 10) / 4, 1e-12);
    assert_near(moved[i][2], before[2], 0);
    assert_near(moved[i][3], before[3] * (before[0] - 1), 1e-12);
    power += before[3] * before[3] / 50;
  }
  assert_near(power, 1, 0.15);
  tissue.step[0][0] = 0.002, tissue.step[2][2] = 0.004;
  assert_fails(sonde_speckle_count(test_context(), &params, &tissue, &count), SONDE_ERROR_ARGUMENT,
               "metres");
}

static void bad_arguments_are_named(void** state) {
  (void)state;
  sonde_transducer_params transducer = one_monopole_params();
  const sonde_probe* probe = make_probe(transducer);
  sonde_scatterers point = scatterers_at((double[]){0, 0, 20, 1}, 1);
  const sonde_field rf = new_field(10, 1, 1);
  sonde_echo_params params;
#define REFUSES(change, text)                                                                      \
  params = sonde_echo_defaults(), (change);                                                        \
  assert_fails(sonde_pulse_echo(test_context(), &params, probe, &point, &rf),                      \
               SONDE_ERROR_ARGUMENT, text)
  REFUSES(params.sampling_frequency = 6.5, "Nyquist");
  REFUSES(params.sampling_frequency = 12e6, "MHz");
  REFUSES(params.medium.attenuation = -1, "Attenuation");
  REFUSES((params.transmits = (sonde_transmits){1, (double[]){NAN}, NULL}), "No element is active");
  REFUSES((params.transmits = (sonde_transmits){1, (double[]){INFINITY}, NULL}), "delay");
  REFUSES((params.transmits = (sonde_transmits){2, (double[]){0, 0}, NULL}), "RF");
  REFUSES(point.sites.length_unit = 1000, "LengthUnit");
  transducer.emission.cycles = 0;
  REFUSES(probe = make_probe(transducer), "continuous");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(rf_is_pymusts),
      cmocka_unit_test(rf_agrees_with_a_direct_sum_with_no_scale),
      cmocka_unit_test(twice_the_depth_quarters_the_echo),
      cmocka_unit_test(nan_delays_are_weights_of_zero),
      cmocka_unit_test(records_do_not_depend_on_their_length_company_or_back_end),
      cmocka_unit_test(the_default_record_holds_the_whole_echo),
      cmocka_unit_test(speckle_is_seeded_scaled_and_displaced),
      cmocka_unit_test(bad_arguments_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
