/* Images of point targets and of speckle, from RF and from IQ. */
#define _GNU_SOURCE /* feenableexcept */
#include "support/probes.h"

#include <sonde/beamformer.h>

#include <fenv.h>
#include <stdio.h>

static sonde_channels channels_of(sonde_field rf, const sonde_probe* probe,
                                  sonde_transmits transmits) {
  return (sonde_channels){.size = {rf.size[0], rf.size[1], rf.size[2]},
                          .signal = {rf},
                          .sampling_frequency = 4 * sonde_probe_describe(probe)->emission.frequency,
                          .transmits = transmits};
}

static sonde_beamformer_params grid_around(const double centre[3], int64_t nx, int64_t nz,
                                           double dx, double dz) {
  sonde_beamformer_params params = sonde_beamformer_defaults();
  params.size[0] = nx, params.size[1] = 1, params.size[2] = nz;
  params.spacing[0] = dx, params.spacing[2] = dz;
  params.origin[0] = centre[0] - 0.5 * (double)(nx - 1) * dx;
  params.origin[1] = centre[1];
  params.origin[2] = centre[2] - 0.5 * (double)(nz - 1) * dz;
  return params;
}

static sonde_beamformer_result image_of(const sonde_beamformer_params* params,
                                        const sonde_probe* probe, const sonde_channels* channels) {
  const sonde_beamformer_result image = {new_field(params->size[0], 1, params->size[2]),
                                         new_field(params->size[0], 1, params->size[2]),
                                         new_field(params->size[0], 1, params->size[2])};
  assert_ok(sonde_beamform(test_context(), params, probe, channels, &image));
  return image;
}

/* The brightest pixel's distance from the target, in wavelengths. */
static double miss(const sonde_probe* probe, const sonde_channels* channels,
                   const double target[3]) {
  const double wavelength = SPEED / sonde_probe_describe(probe)->emission.frequency;
  const sonde_beamformer_params params =
      grid_around(target, 25, 41, 0.02 * wavelength, 0.01 * wavelength);
  const sonde_field envelope = image_of(&params, probe, channels).envelope;
  assert_string_equal(sonde_context_warning(test_context()), "");
  int64_t best = 0;
  for (int64_t i = 0; i < count_of(&envelope); ++i)
    best = *entry(&envelope, i) > *entry(&envelope, best) ? i : best;
  const int64_t row = best / 25;
  return hypot(0.02 * (double)(best % 25 - 12), 0.01 * (double)(row - 20));
}

static double worst_miss(const char* name, const sonde_probe* probe, sonde_transmits transmits,
                         const double (*targets)[4], int count) {
  const sonde_echo_params params = {sonde_medium_defaults(), 0, transmits};
  const sonde_channels channels =
      channels_of(echoes(&params, probe, scatterers_at(targets[0], count), 0), probe, transmits);
  double worst = 0.0;
  for (int i = 0; i < count; ++i)
    worst = fmax(worst, miss(probe, &channels, targets[i]));
  printf("%s: within %.3f wavelengths\n", name, worst);
  return worst;
}

static const double on_axis[][4] = {{0, 0, 6, 1},  {0, 0, 10, 1}, {0, 0, 15, 1}, {0, 0, 18.5, 1},
                                    {0, 0, 21, 1}, {0, 0, 25, 1}, {0, 0, 30, 1}};
static const double spread[][4] = {
    {-3.1, 0, 9, 1}, {2.45, 0, 14, 1}, {0.3, 0, 20, 1}, {-2, 0, 25, 1}, {4, 0, 30, 1}};

static void targets_land_in_place_with_a_lens(void** state) {
  (void)state;
  sonde_transducer_params params = sonde_transducer_defaults();
  params.monopole_spacing = 0.5;
  assert_at_most(worst_miss("focused", make_probe(params), (sonde_transmits){0}, on_axis + 1, 6),
                 0.1);
  params.wavefront = SONDE_WAVEFRONT_PLANE;
  assert_at_most(worst_miss("plane", make_probe(params), (sonde_transmits){0}, on_axis, 7), 0.1);
  params.steering[0] = -12;
  assert_at_most(worst_miss("steered", make_probe(params), (sonde_transmits){0}, spread, 5), 0.1);
}

static void targets_land_in_place_in_all_scans(void** state) {
  (void)state;
  sonde_transducer_params params = flat_params(64);
  const sonde_probe* probe = make_probe(params);
  sonde_scan_params scan = sonde_scan_defaults();
  assert_at_most(worst_miss("plane waves", probe, scan_of(probe, scan), spread, 5), 0.1);
  scan.scan = SONDE_SCAN_LINES, scan.count = 40;
  assert_at_most(worst_miss("lines", probe, scan_of(probe, scan), spread, 3), 0.1);

  params.shape = SONDE_TRANSDUCER_CONVEX;
  params.curvature_radius = 40;
  probe = make_probe(params);
  assert_at_most(worst_miss("convex lines", probe, scan_of(probe, scan), spread + 2, 3), 0.1);
  sonde_transducer_params wide = params;
  wide.elements[0] = 170;
  for (int behind = 30; behind <= 40; behind += 5) {
    wide.focus[2] = -behind;
    assert_at_most(
        worst_miss("convex, diverging", make_probe(wide), (sonde_transmits){0}, on_axis + 3, 3),
        0.1);
  }

  params = flat_params(48);
  params.emission.frequency = 2.5;
  probe = make_probe(params);
  scan.scan = SONDE_SCAN_SECTOR, scan.angles[0] = -21, scan.angles[1] = 21;
  assert_at_most(worst_miss("sector", probe, scan_of(probe, scan), spread, 5), 0.1);
  params.focus[2] = -7;
  assert_at_most(worst_miss("diverging", make_probe(params), (sonde_transmits){0}, spread, 5), 0.1);

  params = matrix_params();
  params.focus[0] = 0;
  assert_at_most(worst_miss("matrix", make_probe(params), (sonde_transmits){0}, on_axis, 4), 0.1);
}

static sonde_beamformer_result pixel_at(const double place[3], double f_number,
                                        const sonde_probe* probe, const sonde_channels* channels) {
  sonde_beamformer_params params = grid_around(place, 1, 1, 1, 1);
  params.f_number = f_number;
  return image_of(&params, probe, channels);
}

static double envelope_at(const double place[3], double f_number, const sonde_probe* probe,
                          const sonde_channels* channels) {
  const sonde_field envelope = pixel_at(place, f_number, probe, channels).envelope;
  return *entry(&envelope, 0);
}

static bool is_valid_at(double x, double z, const sonde_probe* probe,
                        const sonde_channels* channels) {
  const sonde_field valid = pixel_at((double[]){x, 0, z}, 1, probe, channels).valid;
  return *entry(&valid, 0) != 0;
}

/* A source 9.45 mm behind an array of 18.9 mm opens a sector of 90 degrees. */
static void a_sector_is_heard_and_valid_to_its_sides(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(64);
  transducer.emission.frequency = 2.5, transducer.focus[2] = -9.45;
  const sonde_probe* probe = make_probe(transducer);
  const double targets[][4] = {{-40, 0, 45, 1}, {0, 0, 60, 1}, {30, 0, 52, 1}};
  const sonde_echo_params echo = sonde_echo_defaults();
  const sonde_channels channels =
      channels_of(echoes(&echo, probe, scatterers_at(targets[0], 3), 1000), probe, echo.transmits);
  for (int i = 0; i < 3; ++i) {
    assert_near(envelope_at(targets[i], 1, probe, &channels) /
                    envelope_at(targets[i], 0, probe, &channels),
                1, 1e-3);
    assert_true(is_valid_at(targets[i][0], targets[i][2], probe, &channels));
  }
  assert_false(is_valid_at(45, 20, probe, &channels));
  assert_false(is_valid_at(0, 80, probe, &channels));
  double bounds[6];
  assert_ok(sonde_insonified_bounds(test_context(), probe, &channels, 1540, bounds));
  assert_near(bounds[1], 9.45 + 77 * sqrt(0.5), 0.05);
  assert_near(bounds[0], -bounds[1], 1e-3);
  assert_near(bounds[5], 77, 1e-9);
}

static void a_convex_array_reaches_along_its_normals(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(64);
  transducer.shape = SONDE_TRANSDUCER_CONVEX, transducer.curvature_radius = 20;
  const sonde_probe* probe = make_probe(transducer);
  const double together[64] = {0}, angle = 9.45 / 20;
  const sonde_channels channels =
      channels_of(new_field(1000, 64, 1), probe, (sonde_transmits){1, together, NULL});
  double bounds[6];
  assert_ok(sonde_insonified_bounds(test_context(), probe, &channels, 1540, bounds));
  assert_near(bounds[1], (20 + 38.5) * sin(angle), 0.05);
  assert_near(bounds[4], 20 * (cos(angle) - 1), 0.05);
  assert_true(is_valid_at(18, 25, probe, &channels));
  assert_false(is_valid_at(25, 10, probe, &channels));
}

static void lines_lie_under_the_whole_array(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(flat_params(64));
  sonde_scan_params scan = sonde_scan_defaults();
  scan.scan = SONDE_SCAN_LINES, scan.count = 64, scan.focal_depth = 10;
  const double targets[][4] = {{0, 0, 10, 1}, {-8.9, 0, 10, 1}, {9.3, 0, 10, 1}};
  const sonde_echo_params echo = {sonde_medium_defaults(), 0, scan_of(probe, scan)};
  const sonde_channels channels =
      channels_of(echoes(&echo, probe, scatterers_at(targets[0], 3), 0), probe, echo.transmits);
  const double middle = envelope_at(targets[0], 1, probe, &channels);
  /* At the very end half of the elements send and half receive: 0.5 x 0.71. */
  for (int i = 1; i < 3; ++i)
    assert_at_most(0.35 * middle, envelope_at(targets[i], 1, probe, &channels));
}

static void speckle_is_rayleighs(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(64);
  transducer.wavefront = SONDE_WAVEFRONT_PLANE;
  transducer.monopole_spacing = 0.5;
  const sonde_probe* probe = make_probe(transducer);
  const sonde_tissue tissue = {
      {2, 1, 2}, {-6, 0, 7}, {{12, 0, 0}, {0}, {0, 0, 12}}, .reflectivity = {.constant = 1}};
  sonde_speckle_params speckle = sonde_speckle_defaults();
  speckle.wavelength = SPEED / 5;
  int64_t count;
  assert_ok(sonde_speckle_count(test_context(), &speckle, &tissue, &count));
  double* points = test_memory(4 * count, sizeof *points);
  assert_ok(sonde_speckle_fill(test_context(), &speckle, &tissue, 0, count, points));
  const sonde_echo_params echo = sonde_echo_defaults();
  const sonde_channels channels =
      channels_of(echoes(&echo, probe, scatterers_at(points, count), 700), probe, echo.transmits);
  sonde_beamformer_params params = grid_around((double[]){0, 0, 13}, 70, 110, 0.15, 0.1);
  params.f_number = 1.5;
  const sonde_field envelope = image_of(&params, probe, &channels).envelope;
  double mean = 0.0, square = 0.0;
  for (int64_t i = 0; i < count_of(&envelope); ++i) {
    mean += *entry(&envelope, i) / (double)count_of(&envelope);
    square += pow(*entry(&envelope, i), 2) / (double)count_of(&envelope);
  }
  printf("speckle SNR: %.3f\n", mean / sqrt(square - mean * mean));
  assert_near(mean / sqrt(square - mean * mean), 1.91, 0.1);
}

/* The analytic echo of a target under a plane wave: a Gaussian pulse at 5 MHz. */
static double complex echo_at(const double target[3], int element, double time) {
  const double age =
      time - (target[2] + hypot(target[0] - 0.3 * (element - 15.5), target[2])) / SPEED;
  return cexp(-pow(age / 0.25, 2) + 2 * I * SONDE_PI * 5 * age);
}

static void measured_rf_and_iq_give_the_direct_sum(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(32);
  transducer.wavefront = SONDE_WAVEFRONT_PLANE;
  transducer.monopole_spacing = 10;
  const sonde_probe* probe = make_probe(transducer);
  const double target[3] = {0.4, 0, 9};
  sonde_beamformer_params params = grid_around(target, 9, 31, 0.11, 0.03);
  params.f_number = 0;
  double rf[9 * 31], envelope[9 * 31];
  for (int i = 0; i < 9 * 31; ++i) {
    const int row = i / 9;
    const double x = params.origin[0] + 0.11 * (i % 9), z = params.origin[2] + 0.03 * row;
    double complex sum = 0.0;
    for (int e = 0; e < 32; ++e)
      sum += echo_at(target, e, (z + hypot(x - 0.3 * (e - 15.5), z)) / SPEED) / sqrt(32.0);
    rf[i] = creal(sum), envelope[i] = cabs(sum);
  }
  const double rates[] = {20, 16.1, 62.5, 7, 25}, carriers[] = {0, 0, 0, 5, 4.2};
  for (int kind = 0; kind < 5; ++kind) {
    const int64_t samples = (int64_t)(8 * rates[kind]);
    sonde_channels channels = {
        {samples, 32, 1}, {new_field(samples, 32, 1)}, rates[kind], 8.37, carriers[kind], {0}};
    if (carriers[kind] > 0)
      channels.signal[1] = new_field(samples, 32, 1);
    for (int64_t i = 0; i < 32 * samples; ++i) {
      const double time = 8.37 + (double)(i % samples) / rates[kind];
      const double complex value = echo_at(target, (int)(i / samples), time) *
                                   cexp(-2 * I * SONDE_PI * carriers[kind] * time);
      *entry(&channels.signal[0], i) = i == 3 ? NAN : creal(value);
      if (carriers[kind] > 0)
        *entry(&channels.signal[1], i) = cimag(value);
    }
    const sonde_beamformer_result image = image_of(&params, probe, &channels);
    assert_true(*sonde_context_warning(test_context()));
    assert_at_most(misfit(image.rf.data, rf, 9 * 31, false), 0.005);
    assert_at_most(misfit(image.envelope.data, envelope, 9 * 31, false), 0.005);
  }
}

/* Each rate folds the band into another Nyquist zone, in the even ones mirrored. */
static void band_pass_sampled_rf_gives_the_whole_image(void** state) {
  (void)state;
  sonde_transducer_params transducer = flat_params(32);
  transducer.wavefront = SONDE_WAVEFRONT_PLANE;
  transducer.emission.bandwidth = 15;
  const sonde_probe* probe = make_probe(transducer);
  const double target[3] = {0.4, 0, 9}, rates[] = {20, 20.0 / 3, 4};
  const sonde_beamformer_params params = grid_around(target, 9, 31, 0.11, 0.1);
  double expected[9 * 31];
  for (int kind = 0; kind < 3; ++kind) {
    const int64_t samples = (int64_t)(24 * rates[kind]);
    const sonde_channels channels = {
        {samples, 32, 1}, {new_field(samples, 32, 1)}, rates[kind], 0.3, 0, {0}};
    for (int64_t i = 0; i < 32 * samples; ++i) {
      const int64_t element = i / samples;
      const double age = 0.3 + (double)(i % samples) / rates[kind] -
                         (9 + hypot(0.4 - 0.3 * ((double)element - 15.5), 9)) / SPEED;
      *entry(&channels.signal[0], i) = exp(-age * age) * cos(2 * SONDE_PI * 5 * age);
    }
    const sonde_field rf = image_of(&params, probe, &channels).rf;
    assert_string_equal(sonde_context_warning(test_context()), "");
    for (int i = 0; kind == 0 && i < 9 * 31; ++i)
      expected[i] = *entry(&rf, i);
    assert_at_most(misfit(rf.data, expected, 9 * 31, false), 0.005);
  }
}

/* Enough transmits and samples to be summed in several parts. */
static void compounding_takes_means(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(flat_params(64));
  sonde_scan_params scan = sonde_scan_defaults();
  scan.count = 3;
  const sonde_echo_params echo = {sonde_medium_defaults(), 0, scan_of(probe, scan)};
  const sonde_field rf = echoes(&echo, probe, scatterers_at(spread[2], 1), 12000);
  sonde_beamformer_params params = grid_around(spread[2], 10, 10, 0.2, 0.05);
  params.apodization = SONDE_APODIZATION_TUKEY;
  double mean_rf[100] = {0}, mean_envelope[100] = {0};
  for (int64_t t = 0; t < 3; ++t) {
    const sonde_channels one =
        channels_of(sonde_field_window(&rf, (int64_t[]){0, 0, t}, (int64_t[]){900, 64, 1}), probe,
                    (sonde_transmits){1, echo.transmits.delay + 64 * t, NULL});
    const sonde_beamformer_result image = image_of(&params, probe, &one);
    for (int i = 0; i < 100; ++i)
      mean_rf[i] += *entry(&image.rf, i) / 3, mean_envelope[i] += *entry(&image.envelope, i) / 3;
  }
  const sonde_channels all = channels_of(rf, probe, echo.transmits);
  params.compounding = SONDE_COMPOUNDING_INCOHERENT;
  const sonde_beamformer_result image = image_of(&params, probe, &all);
  assert_at_most(misfit(image.rf.data, mean_rf, 100, false), 1e-5);
  assert_at_most(misfit(image.envelope.data, mean_envelope, 100, false), 1e-5);
}

/* One lit element: the image is its weight over the norm of all weights. */
static void the_f_number_opens_the_aperture_with_depth(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(flat_params(65));
  const sonde_field lit = new_field(800, 65, 1), dark = new_field(800, 65, 1);
  for (int n = 0; n < 800; ++n)
    *entry(&lit, 42 * 800 + n) = 1; /* 3 mm from the axis */
  sonde_channels channels = channels_of(lit, probe, (sonde_transmits){0});
  channels.signal[1] = dark;
  sonde_beamformer_params params = grid_around((double[]){0, 0, 12}, 1, 2, 1, 12);
  params.f_number = 1.5;
  sonde_field envelope = image_of(&params, probe, &channels).envelope;
  assert_near(*entry(&envelope, 0), 0, 0);
  assert_near(*entry(&envelope, 1), 1 / sqrt(39.5), 1e-4);
  params.apodization = SONDE_APODIZATION_HANN;
  envelope = image_of(&params, probe, &channels).envelope;
  assert_near(*entry(&envelope, 1), pow(cos(SONDE_PI * 3 / 12.3), 2) / sqrt(0.375 * 41), 1e-4);

  double decibels[2];
  const sonde_field b_mode = sonde_field_dense(decibels, SONDE_FLOAT64, 1, 1, 2);
  assert_ok(sonde_b_mode(test_context(), &envelope, 10 * *entry(&envelope, 1), 50, &b_mode));
  assert_near(decibels[0], -50, 0);
  assert_near(decibels[1], -20, 1e-4);
}

static void b_mode_bears_a_host_with_traps_on(void** state) {
  (void)state;
  float values[] = {NAN, 0.0F, 0.2F, 2.0F};
  const sonde_field image = sonde_field_dense(values, SONDE_FLOAT32, 4, 1, 1);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_INVALID);
  const sonde_status status = sonde_b_mode(test_context(), &image, 2.0, 60.0, &image);
  fedisableexcept(FE_INVALID);
  assert_ok(status);
  const double expected[] = {-60.0, -60.0, -20.0, 0.0};
  for (int i = 0; i < 4; ++i)
    assert_near(values[i], expected[i], 1e-5);
}

static void bad_arguments_are_named(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(flat_params(8));
  sonde_beamformer_params params;
  sonde_channels channels;
  const sonde_beamformer_result image = {.rf = new_field(2, 1, 2)};
#define TRY_WITH(change)                                                                           \
  (params = grid_around(spread[0], 2, 2, 1, 1),                                                    \
   channels = channels_of(new_field(9, 8, 1), probe, (sonde_transmits){0}), (change),              \
   sonde_beamform(test_context(), &params, probe, &channels, &image))
  assert_fails(TRY_WITH(channels.sampling_frequency = 10), SONDE_ERROR_ARGUMENT, "Nyquist");
  assert_fails(TRY_WITH(params.f_number = -1), SONDE_ERROR_ARGUMENT, "FNumber");
  assert_fails(TRY_WITH(channels = channels_of(new_field(8, 9, 1), probe, channels.transmits)),
               SONDE_ERROR_ARGUMENT, "8 elements");
  assert_fails(TRY_WITH(channels = channels_of(new_field(9, 8, 3), probe, channels.transmits)),
               SONDE_ERROR_ARGUMENT, "3 transmits");
  const double jumbled[] = {0, 1, 0, 1, 0, 1, 0, 1};
  assert_ok(TRY_WITH((channels.transmits = (sonde_transmits){1, jumbled, NULL})));
  assert_true(*sonde_context_warning(test_context()));
  assert_near(*entry(&image.rf, 0), 0, 0);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(targets_land_in_place_with_a_lens),
                                     cmocka_unit_test(targets_land_in_place_in_all_scans),
                                     cmocka_unit_test(a_sector_is_heard_and_valid_to_its_sides),
                                     cmocka_unit_test(a_convex_array_reaches_along_its_normals),
                                     cmocka_unit_test(lines_lie_under_the_whole_array),
                                     cmocka_unit_test(band_pass_sampled_rf_gives_the_whole_image),
                                     cmocka_unit_test(speckle_is_rayleighs),
                                     cmocka_unit_test(measured_rf_and_iq_give_the_direct_sum),
                                     cmocka_unit_test(compounding_takes_means),
                                     cmocka_unit_test(the_f_number_opens_the_aperture_with_depth),
                                     cmocka_unit_test(b_mode_bears_a_host_with_traps_on),
                                     cmocka_unit_test(bad_arguments_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
