/* Doppler spectra, against the Doppler equation, the channel data and PyMUST. */
#include "support/probes.h"

#include <sonde/doppler.h>

#include <stdio.h>

enum {
  NODES = 41,
  PULSES = 64
};

static sonde_doppler_plan* plan_of(const sonde_doppler_params* params, const sonde_probe* probe) {
  static sonde_doppler_plan* kept[64];
  static int count;
  assert_true(count < 64);
  assert_ok(sonde_doppler_plan_create(test_context(), params, probe, &kept[count]));
  return kept[count++];
}

static double complex sum_of_samples(const sonde_doppler_plan* plan, const double* rows,
                                     int64_t count) {
  const sonde_field iq[2] = {new_field(count, 1, 1), new_field(count, 1, 1)};
  const sonde_sites sites = scatterers_at(rows, count).sites;
  assert_ok(sonde_doppler_sample(test_context(), plan, &sites, iq));
  double complex sum = 0.0;
  for (int64_t i = 0; i < count; ++i)
    sum += rows[4 * i + 3] * (*entry(&iq[0], i) + I * *entry(&iq[1], i));
  return sum;
}

/* The phased array of the reference data. */
static sonde_transducer_params phased_params(void) {
  sonde_transducer_params params = flat_params(64);
  params.element_size[0] = 0.25;
  params.emission.frequency = 2.72, params.emission.bandwidth = 74, params.emission.cycles = 8;
  params.focus[2] = 30;
  params.active[0][0] = 16, params.active[0][1] = 47;
  return params;
}

static void slow_time_signal_is_pymusts(void** state) {
  (void)state;
  const test_array stored =
      test_require(test_read_npy("ultrasound/us_doppler/scatterers_xz_rc.npy"));
  const test_array expected = test_require(test_read_npy("ultrasound/us_doppler/slowtime_iq.npy"));
  sonde_doppler_params params = sonde_doppler_defaults();
  params.gate_length = 0;
  const sonde_doppler_plan* plan = plan_of(&params, make_probe(phased_params()));
  double complex signal[48], lag = 0.0;
  for (int pulse = 0; pulse < 48; ++pulse) {
    double rows[40][4] = {{0}};
    for (int i = 0; i < 40; ++i) {
      rows[i][0] = 1e3 * stored.values[3 * i] + 0.4330127 * (pulse - 24) / 4;
      rows[i][2] = 1e3 * stored.values[3 * i + 1] - 0.25 * (pulse - 24) / 4;
      rows[i][3] = stored.values[3 * i + 2];
    }
    signal[pulse] = sum_of_samples(plan, rows[0], 40);
    lag += pulse > 0 ? signal[pulse] * conj(signal[pulse - 1]) : 0;
  }
  const double error = misfit((double*)signal, expected.values, 96, true);
  printf("slow time: %.2f%%, %.0f Hz\n", 100 * error, carg(lag) * 4000 / (2 * SONDE_PI));
  assert_at_most(error, 0.03);
  assert_near(carg(lag) * 4000 / (2 * SONDE_PI), 845.27, 5);
}

/* A plane wave and a gate off the axis, so that the two ways differ. */
static void the_gate_samples_the_channel_data(void** state) {
  (void)state;
  sonde_transducer_params transducer = matrix_params();
  transducer.elements[1] = 4;
  transducer.wavefront = SONDE_WAVEFRONT_PLANE;
  transducer.apodization = SONDE_APODIZATION_HAMMING;
  const sonde_probe* probe = make_probe(transducer);
  sonde_doppler_params params = sonde_doppler_defaults();
  params.gate[0] = 1, params.gate[2] = 9, params.gate_length = 0;
  params.medium.attenuation = 0.5;
  const sonde_doppler_plan* plan = plan_of(&params, probe);
  const sonde_echo_params echo = {params.medium, 300, {0}};
  double sampled[6], expected[6] = {0};
  for (int i = 0; i < 6; ++i) {
    const double point[4] = {0.8 + 0.1 * i, 0.3, 8.8 + 0.07 * i, 1};
    const sonde_field rf = echoes(&echo, probe, scatterers_at(point, 1), 4000);
    for (int e = 0; e < 64; ++e) {
      const int row = e / 16;
      const double back = hypot(hypot(0.3 * (e % 16 - 7.5) - 1, 0.3 * (row - 1.5)), 9);
      const double place = 300 * (9 + back) / SPEED, *at = entry(&rf, 4000 * e + (int)place);
      expected[i] += sonde_probe_describe(probe)->weight[e] *
                     (at[0] + (place - floor(place)) * (at[1] - at[0]));
    }
    sampled[i] = creal(sum_of_samples(plan, point, 1));
  }
  assert_at_most(misfit(sampled, expected, 6, false), 0.005);
}

/* A tube through (0, 0, 30) that comes towards the probe at 60 degrees; radius 0 for plug flow.
 * Frame i has speeds[i] on the axis at the time i. */
static sonde_flow tube(double radius, const double* speeds, int frames) {
  static const double times[] = {0, 1};
  const int64_t nodes = NODES * NODES;
  const double side = radius > 0 ? 2.2 * radius : 40, across = side / (NODES - 1), c = sqrt(0.75);
  sonde_field* velocity = test_memory(3 * frames, sizeof *velocity);
  for (int k = 0; k < 3 * frames; ++k) {
    float* values = test_memory(nodes, sizeof *values);
    for (int i = 0; i < nodes; ++i) {
      const int row = i / NODES;
      const double r = across * hypot(i % NODES - 20, row - 20);
      values[i] = (float)(speeds[k / 3] * (radius > 0 ? fmax(1 - pow(r / radius, 2), 0) : 1) *
                          (double[]){c, 0, -0.5}[k % 3]);
    }
    velocity[k] = sonde_field_dense(values, SONDE_FLOAT32, NODES, NODES, 1);
  }
  return (sonde_flow){{NODES, NODES, 1},
                      {-0.25 * side, -0.5 * side, 30 - 0.5 * c * side},
                      {{0.5 * across, 0, c * across}, {0, across, 0}},
                      frames,
                      times,
                      velocity};
}

static sonde_doppler_result mean_of(const sonde_doppler_plan* plan, sonde_flow flow, double time,
                                    int draws) {
  sonde_doppler_result mean = {.power = test_memory(PULSES, sizeof(double))};
  for (int draw = 0; draw < draws; ++draw) {
    double power[PULSES];
    sonde_doppler_result one = {.power = power};
    assert_ok(sonde_doppler_spectrum(test_context(), plan, &flow, time, (uint64_t)draw, &one));
    for (int bin = 0; bin < PULSES; ++bin)
      mean.power[bin] += power[bin] / draws;
    mean.total_power += one.total_power / draws;
    mean.mean_shift += one.mean_shift / draws;
    mean.peak_shift += one.peak_shift / draws;
  }
  return mean;
}

static sonde_doppler_params short_spectra(void) {
  sonde_doppler_params params = sonde_doppler_defaults();
  params.prf = 4, params.pulses = PULSES, params.scatterers = 500, params.spectra = 100;
  return params;
}

#define SHIFT_PER_SPEED (2.72 / SPEED) /* kHz for each m/s at 60 degrees */

/* The beam and the gate cover the vessel, so the mean speed is half of that on its axis. */
static void poiseuille_flow_has_the_doppler_equations_mean(void** state) {
  (void)state;
  sonde_transducer_params transducer = phased_params();
  transducer.emission.line_sources = false;
  transducer.elevation_focus = 30;
  transducer.element_size[1] = 3;
  transducer.monopole_spacing = 1;
  sonde_doppler_params params = short_spectra();
  params.gate_length = 8;
  params.angle = 60;
  const sonde_doppler_plan* plan = plan_of(&params, make_probe(transducer));
  assert_near(sonde_doppler_plan_describe(plan)->velocity_per_shift, 1 / SHIFT_PER_SPEED, 1e-12);
  for (int sign = -1; sign <= 1; sign += 2) {
    const sonde_doppler_result found = mean_of(plan, tube(1.0, (double[]){0.8 * sign}, 1), 0, 4);
    printf("Poiseuille: off by %.2f%% of the PRF\n",
           25 * (found.mean_shift - 0.4 * sign * SHIFT_PER_SPEED));
    assert_near(found.mean_shift, 0.4 * sign * SHIFT_PER_SPEED, 0.02 * 4);
    assert_near(found.peak_shift / SHIFT_PER_SPEED, 0.8 * sign, 0.08);
  }
}

/* The thinnest fills about a hundred-thousandth of the box. */
static void thin_vessels_get_all_scatterers(void** state) {
  (void)state;
  sonde_transducer_params transducer = phased_params();
  transducer.emission.line_sources = false;
  const sonde_doppler_params params = short_spectra();
  const sonde_doppler_plan* plan = plan_of(&params, make_probe(transducer));
  const sonde_doppler_result wider = mean_of(plan, tube(0.2, (double[]){0.8}, 1), 0, 8);
  const sonde_doppler_result thin = mean_of(plan, tube(0.02, (double[]){0.8}, 1), 0, 8);
  assert_near(thin.mean_shift, 0.4 * SHIFT_PER_SPEED, 0.02 * SHIFT_PER_SPEED);
  assert_near(wider.total_power / thin.total_power, 100, 12);
}

static void shifts_wrap_at_half_the_prf(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(phased_params());
  sonde_doppler_params params = short_spectra();
  const sonde_doppler_plan* plan = plan_of(&params, probe);
  const double shifts[][2] = {{0.5, 0.5}, {1.85, 1.85}, {2.15, -1.85}, {-2.6, 1.4}, {4.3, 0.3}};
  for (int i = 0; i < 5; ++i)
    assert_near(
        mean_of(plan, tube(0, (double[]){shifts[i][0] / SHIFT_PER_SPEED}, 1), 0, 2).mean_shift,
        shifts[i][1], 0.02 * 4);
  params.baseline = 0.4;
  assert_near(mean_of(plan_of(&params, probe), tube(0, (double[]){2.6 / SHIFT_PER_SPEED}, 1), 0, 2)
                  .mean_shift,
              2.6, 0.02 * 4);
}

/* The expected power is the integral of |sample|^2 over the blood, however fast that moves. */
static void power_does_not_depend_on_the_speed(void** state) {
  (void)state;
  const sonde_doppler_params params = short_spectra();
  const sonde_doppler_plan* plan = plan_of(&params, make_probe(phased_params()));
  const sonde_sites sites = {
      {60, 1, 60}, {-9, 0, 25.5}, {{0.3, 0, 0}, {0}, {0, 0, 0.15}}, .length_unit = 1};
  const sonde_field iq[2] = {new_field(60, 1, 60), new_field(60, 1, 60)};
  assert_ok(sonde_doppler_sample(test_context(), plan, &sites, iq));
  double expected = 0.0;
  for (int i = 0; i < 3600; ++i)
    expected += (pow(*entry(&iq[0], i), 2) + pow(*entry(&iq[1], i), 2)) * 0.3 * 0.15;
  assert_near(mean_of(plan, tube(0, (double[]){0.1}, 1), 0, 16).total_power / expected, 1, 0.15);
  assert_near(mean_of(plan, tube(0, (double[]){3.0}, 1), 0, 16).total_power / expected, 1, 0.15);
}

static void the_table_gives_the_summed_spectrum(void** state) {
  (void)state;
  sonde_transducer_params transducer = matrix_params();
  transducer.elements[1] = 12;
  transducer.pitch[0] = transducer.pitch[1] = 0.6;
  transducer.monopole_spacing = 1;
  transducer.focus[0] = 0, transducer.focus[2] = 28;
  const sonde_probe* probe = make_probe(transducer);
  sonde_doppler_params params = short_spectra();
  params.gate[2] = 30;
  const sonde_flow flow = tube(3, (double[]){0.7}, 1);
  const double* tabulated = mean_of(plan_of(&params, probe), flow, 0, 1).power;
  params.spectra = 1;
  const double error =
      misfit(tabulated, mean_of(plan_of(&params, probe), flow, 0, 1).power, PULSES, false);
  printf("table: %.2f%%\n", 100 * error);
  assert_true(error > 0 && error < 0.01);
}

static void flow_is_interpolated_in_time_and_filtered(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(phased_params());
  sonde_doppler_params params = short_spectra();
  params.wall_filter = 0.3;
  const sonde_doppler_plan* plan = plan_of(&params, probe);
  const sonde_flow flow = tube(0, (double[]){0, 1}, 2);
  assert_near(mean_of(plan, flow, 0.6, 2).mean_shift, 0.6 * SHIFT_PER_SPEED, 0.02 * 4);
  assert_near(mean_of(plan, flow, 7, 2).mean_shift, SHIFT_PER_SPEED, 0.02 * 4);
  assert_at_most(mean_of(plan, flow, 0.03, 1).total_power,
                 1e-3 * mean_of(plan, flow, 0.6, 1).total_power);
  const sonde_doppler_result at_rest = mean_of(plan, flow, -1, 1);
  assert_near(at_rest.total_power + fabs(at_rest.mean_shift) + fabs(at_rest.peak_shift), 0, 0);
}

static void bad_arguments_are_named(void** state) {
  (void)state;
  sonde_transducer_params transducer = phased_params();
  const sonde_probe* probe = make_probe(transducer);
  sonde_doppler_params params;
  sonde_doppler_plan* plan;
#define REFUSES(change, text)                                                                      \
  params = sonde_doppler_defaults(), (change);                                                     \
  assert_fails(sonde_doppler_plan_create(test_context(), &params, probe, &plan),                   \
               SONDE_ERROR_ARGUMENT, text)
  REFUSES(params.prf = 4000, "kHz");
  REFUSES(params.gate[2] = -5, "behind");
  REFUSES(params.angle = 90, "DopplerAngle");
  REFUSES(params.pulses = 1, "Pulses");
  REFUSES(params.medium.attenuation = 100, "No sound");
  params = sonde_doppler_defaults();
  params.prf = 30;
  plan = plan_of(&params, probe);
  assert_true(*sonde_context_warning(test_context()));
  assert_fails(sonde_doppler_spectrum(test_context(), plan, &(sonde_flow){.size = {1, 1, 1}}, 0, 0,
                                      &(sonde_doppler_result){0}),
               SONDE_ERROR_ARGUMENT, "frames");
  assert_fails(sonde_doppler_spectrum(test_context(), plan, &(sonde_flow){.size = {1, 2, 1}}, 0, 0,
                                      &(sonde_doppler_result){0}),
               SONDE_ERROR_ARGUMENT, "no spacing along its axis 1");
  transducer.wavefront = SONDE_WAVEFRONT_PLANE;
  REFUSES(probe = make_probe(transducer), "Set Gate");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(slow_time_signal_is_pymusts),
      cmocka_unit_test(the_gate_samples_the_channel_data),
      cmocka_unit_test(poiseuille_flow_has_the_doppler_equations_mean),
      cmocka_unit_test(thin_vessels_get_all_scatterers),
      cmocka_unit_test(shifts_wrap_at_half_the_prf),
      cmocka_unit_test(power_does_not_depend_on_the_speed),
      cmocka_unit_test(the_table_gives_the_summed_spectrum),
      cmocka_unit_test(flow_is_interpolated_in_time_and_filtered),
      cmocka_unit_test(bad_arguments_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
