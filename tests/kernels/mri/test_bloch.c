/* The magnetisation, against closed forms, a Runge-Kutta solution and the thesis' profiles. */
#define _POSIX_C_SOURCE 200809L /* setenv */
#include "support/spins.h"

#include <stdio.h>
#include <stdlib.h>

static void assert_vector(const double m[3], double x, double y, double z, double tolerance) {
  assert_near(m[0], x, tolerance);
  assert_near(m[1], y, tolerance);
  assert_near(m[2], z, tolerance);
}

/* PyPulseq's report 228 and KomaMRI's 315: a pulse in one long row, and the sign of its phase. */
static void hard_pulses_of_any_length_and_phase(void** state) {
  (void)state;
  const sonde_spins spin = spins_along_z(1, 0, 0);
  FOR_EACH_PRECISION(precision)
    for (int degrees = 0; degrees <= 900; degrees += 45)
      for (int phase = -180; phase < 180; phase += 75) {
        const outcome o =
            simulate(params_in(precision), WAVEFORM(hard_pulse(degrees, phase, 1.0)), &spin);
        const double flip = degrees * SONDE_RADIANS_PER_DEGREE;
        const double complex expected = I * cexp(I * phase * SONDE_RADIANS_PER_DEGREE) * sin(flip);
        const double tolerance = tolerance_of(precision);
        assert_vector(o.m[0], creal(expected), cimag(expected), cos(flip), tolerance);
        assert_near(
            cabs(o.transverse[0] * cexp(I * o.phase[0] * SONDE_RADIANS_PER_DEGREE) - expected), 0,
            tolerance);
      }
}

static void rabi_oscillation_off_resonance(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(301, 0, 0);
  spins.off_resonance = ramp(301, -3000, 3000);
  spins.b1_scale = ramp(301, 0.5, 1.5);
  FOR_EACH_PRECISION(precision) {
    const outcome o = simulate(params_in(precision), WAVEFORM({.duration = 3, .b1x = 11}), &spins);
    for (int i = 0; i < 301; ++i) {
      const double w1 = GAMMA_RADIANS * 11 * at(&spins.b1_scale, i);
      const double dw = 2e-3 * SONDE_PI * at(&spins.off_resonance, i), w = hypot(w1, dw);
      assert_vector(o.m[i], w1 * dw / (w * w) * (1 - cos(3 * w)), w1 / w * sin(3 * w),
                    (dw * dw + w1 * w1 * cos(3 * w)) / (w * w), tolerance_of(precision));
    }
  }
}

/* KomaMRI's reports 784 and 320: the phase is the gradient's integral, however the rows are cut. */
static void free_precession_follows_the_integral(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(100, -50, 1);
  spins.origin[0] = 7;
  spins.step[0][1] = -0.25;
  spins.t1 = ramp(100, 200, 900);
  spins.t2 = ramp(100, 10, 100);
  spins.off_resonance = sonde_field_constant(40);
  spins.proton_density = ramp(100, 0.5, 1);
  spins.initial[0] = sonde_field_constant(0.8);
  spins.initial[2] = sonde_field_constant(-0.6);
  FOR_EACH_PRECISION(precision)
    for (int count = 1; count <= 100000; count *= 10) {
      row* rows = test_memory(count, sizeof *rows);
      for (int i = 0; i < count; ++i) {
        const double shape = 2 * (i + 0.5) / count;
        /* The first row's RF is too weak to matter, but makes it a pulse. */
        rows[i] = (row){20.0 / count, i ? 0 : 1e-12, .gx = shape, .gy = -0.3, .gz = 0.5 * shape};
      }
      const outcome o = simulate(params_in(precision), waveform_of(rows, count), &spins);
      for (int i = 0; i < 100; ++i) {
        const double field = 7 + 0.3 * 0.25 * i + 0.5 * (i - 50), m0 = at(&spins.proton_density, i);
        const double complex m =
            0.8 * m0 *
            cexp(-20 / at(&spins.t2, i) - 20 * I * (GAMMA_RADIANS * field + 2e-3 * SONDE_PI * 40));
        assert_vector(o.m[i], creal(m), cimag(m), m0 * (1 - 1.6 * exp(-20 / at(&spins.t1, i))),
                      tolerance_of(precision));
      }
    }
}

/* Splitting the row into a rotation and a relaxation would miss this entirely. */
static void continuous_wave_saturation_in_one_row(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(201, 0, 0);
  spins.off_resonance = ramp(201, -200, 200);
  spins.t1 = sonde_field_constant(100);
  spins.t2 = sonde_field_constant(20);
  FOR_EACH_PRECISION(precision) {
    const outcome o = simulate(params_in(precision), WAVEFORM({3000, .b1x = 0.3}), &spins);
    for (int i = 0; i < 201; ++i) {
      const double w1 = GAMMA_RADIANS * 0.3, dw = 2e-3 * SONDE_PI * at(&spins.off_resonance, i);
      const double below = 1 + dw * dw * 400 + w1 * w1 * 2000;
      assert_vector(o.m[i], w1 * dw * 400 / below, w1 * 20 / below, (1 + dw * dw * 400) / below,
                    tolerance_of(precision));
    }
  }
}

static void runge_kutta(const row* r, double z, double t1, double t2, double m[3]) {
  const double b[3] = {GAMMA_RADIANS * r->b1x, GAMMA_RADIANS * r->b1y, GAMMA_RADIANS * r->gz * z};
  const double fastest = fabs(b[0]) + fabs(b[1]) + fabs(b[2]) + 1 / t2;
  const int steps = 1 + (int)(r->duration * fastest / 0.01);
  const double h = r->duration / steps, reach[4] = {0, h / 2, h / 2, h}, weight[4] = {1, 2, 2, 1};
  for (int step = 0; step < steps; ++step) {
    double rate[3] = {0}, sum[3] = {0};
    for (int stage = 0; stage < 4; ++stage) {
      const double x = m[0] + reach[stage] * rate[0], y = m[1] + reach[stage] * rate[1];
      const double up = m[2] + reach[stage] * rate[2];
      rate[0] = y * b[2] - up * b[1] - x / t2;
      rate[1] = up * b[0] - x * b[2] - y / t2;
      rate[2] = x * b[1] - y * b[0] + (1 - up) / t1;
      for (int axis = 0; axis < 3; ++axis)
        sum[axis] += weight[stage] * rate[axis];
    }
    for (int axis = 0; axis < 3; ++axis)
      m[axis] += h / 6 * sum[axis];
  }
}

/* T2 spans the splitting, the series and the halving, so one lane holds spins of each kind. */
static void complex_pulse_with_relaxation(void** state) {
  (void)state;
  enum {
    SPINS = 45
  };
  sonde_spins spins = spins_along_z(SPINS, -11, 0.5);
  double t2[SPINS];
  for (int i = 0; i < SPINS; ++i)
    t2[i] = 0.05 * pow(3, i % 9);
  spins.t2 = sonde_field_dense(t2, SONDE_FLOAT64, SPINS, 1, 1);
  spins.t1 = sonde_field_constant(400);
  for (int count = 4; count <= 400; count *= 10) {
    row* rows = test_memory(count, sizeof *rows);
    for (int i = 0; i < count; ++i) {
      const double t = (i + 0.5) / count;
      rows[i] = (row){2.0 / count, 12 * sin(7 * t), 9 * cos(11 * t), .gz = 12 - 20 * t};
    }
    const outcome in_single = simulate(params_in(SONDE_FLOAT32), waveform_of(rows, count), &spins);
    const outcome in_double = simulate(params_in(SONDE_FLOAT64), waveform_of(rows, count), &spins);
    sonde_bloch_params stepped = params_in(SONDE_FLOAT64);
    stepped.solver = SONDE_BLOCH_CRANK_NICOLSON;
    const outcome rough = simulate(stepped, waveform_of(rows, count), &spins);
    for (int i = 0; i < SPINS; ++i) {
      double m[3] = {0, 0, 1};
      for (int r = 0; r < count; ++r)
        runge_kutta(&rows[r], -11 + 0.5 * i, 400, t2[i], m);
      assert_vector(in_single.m[i], m[0], m[1], m[2], 2e-4);
      assert_vector(in_double.m[i], m[0], m[1], m[2], 1e-7);
      if (count == 400)
        assert_vector(rough.m[i], m[0], m[1], m[2], 1e-2);
    }
  }
}

static void crank_nicolson_has_its_closed_form(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(50, -25, 1);
  spins.t1 = sonde_field_constant(30);
  spins.t2 = sonde_field_constant(8);
  spins.initial[0] = sonde_field_constant(1);
  spins.initial[2] = sonde_field_constant(0);
  row rows[40];
  for (int i = 0; i < 40; ++i)
    rows[i] = (row){0.1, .gz = 3};
  FOR_EACH_PRECISION(precision) {
    sonde_bloch_params params = params_in(precision);
    params.solver = SONDE_BLOCH_CRANK_NICOLSON;
    const outcome o = simulate(params, waveform_of(rows, 40), &spins);
    for (int i = 0; i < 50; ++i) {
      const double complex half = -0.05 * (1.0 / 8 + I * GAMMA_RADIANS * 3 * (i - 25));
      const double complex m = cpow((1 + half) / (1 - half), 40);
      assert_vector(o.m[i], creal(m), cimag(m), 1 - pow((600.0 - 1) / (600 + 1), 40),
                    tolerance_of(precision));
    }
  }
}

static void check_thesis_profile(const char* name) {
  char path[128];
  snprintf(path, sizeof path, "bloch/thesis/%s_pulse.csv", name);
  const test_array pulse = test_require(test_read_csv(path));
  snprintf(path, sizeof path, "bloch/thesis/%s_profile.csv", name);
  const test_array profile = test_require(test_read_csv(path));
  row* rows = test_memory(pulse.shape[0], sizeof *rows);
  for (int64_t i = 0; i < pulse.shape[0]; ++i)
    rows[i] = (row){0.005, pulse.values[4 * i + 2], .gz = pulse.values[4 * i + 3]};
  sonde_spins spins = spins_along_z(5001, -0.5, 2e-4);
  spins.length_unit = 1;
  FOR_EACH_PRECISION(precision)
    for (int exact = 0; exact < 2; ++exact) {
      sonde_bloch_params params = params_in(precision);
      params.gamma = 267.51 / (2 * SONDE_PI);
      params.solver = exact ? SONDE_BLOCH_EXACT : SONDE_BLOCH_CRANK_NICOLSON;
      const outcome o = simulate(params, waveform_of(rows, pulse.shape[0]), &spins);
      double worst = 0;
      for (int i = 0; i < 5001; ++i)
        for (int axis = 0; axis < 3; ++axis) {
          const double error = fabs(o.m[i][axis] - profile.values[11 * i + 5 + 3 * exact + axis]);
          worst = error <= worst ? worst : error;
          assert_at_most(error, tolerance_of(precision));
        }
      print_message("%s, %s, %s: %.1e\n", name, exact ? "exact" : "Crank-Nicolson",
                    precision == SONDE_FLOAT64 ? "double" : "single", worst);
    }
}

static void thesis_profiles(void** state) {
  (void)state;
  check_thesis_profile("single90");
  check_thesis_profile("sms6_25deg");
}

static void bad_spins_leave_their_neighbours_alone(void** state) {
  (void)state;
  const double density[] = {1, NAN, 1, 0, 1, 1, 0, 1, INFINITY};
  const double t2[] = {50, 50, -5, NAN, NAN, 0, 0, INFINITY, 50};
  const double expected[] = {exp(-0.2), NAN, NAN, 0, NAN, 1, 0, 1, NAN};
  sonde_spins spins = spins_along_z(9, 0, 1);
  spins.proton_density = sonde_field_dense(density, SONDE_FLOAT64, 9, 1, 1);
  spins.t2 = sonde_field_dense(t2, SONDE_FLOAT64, 9, 1, 1);
  FOR_EACH_PRECISION(precision) {
    const outcome o =
        simulate(params_in(precision), WAVEFORM(hard_pulse(90, 0, 1e-9), {10, .adc = 1}), &spins);
    assert_true(*sonde_context_warning(test_context()));
    for (int i = 0; i < 9; ++i) {
      assert_near(o.valid[i], !isnan(expected[i]), 0);
      if (isnan(expected[i]))
        assert_true(isnan(o.m[i][0]) && isnan(o.m[i][2]) && isnan(o.phase[i]));
      else
        assert_near(o.m[i][1], expected[i], tolerance_of(precision));
    }
    assert_near(cabs(o.signal[0] - I * (2 + exp(-0.2))), 0, tolerance_of(precision));
  }
}

static void spins_do_not_depend_on_tiles_threads_or_company(void** state) {
  (void)state;
  enum {
    SPINS = 9001
  };
  sonde_spins spins = spins_along_z(SPINS, -4, 0x1p-10);
  spins.t2 = ramp(SPINS, 1, 200);
  row rows[30];
  for (int i = 0; i < 30; ++i)
    rows[i] = (row){0.005, i < 20 ? 30 : 0, .gz = 20, .adc = i > 20};
  const sonde_waveform waveform = waveform_of(rows, 30);
  sonde_context_set_threads(test_context(), 1);
  const outcome whole = simulate(params_in(SONDE_FLOAT32), waveform, &spins);
  sonde_context_set_threads(test_context(), 3);
  setenv("SONDE_GPU_MEMORY_MB", "0.1", 1);
  const outcome tiled = simulate(params_in(SONDE_FLOAT32), waveform, &spins);
  unsetenv("SONDE_GPU_MEMORY_MB");
  sonde_context_set_threads(test_context(), 0);
  assert_memory_equal(whole.m, tiled.m, SPINS * sizeof *whole.m);
  for (int i = 0; i < 9; ++i)
    assert_at_most(cabs(whole.signal[i] - tiled.signal[i]) / SPINS, test_on_gpu() ? 1e-7 : 0);

  const int64_t first[3] = {1003, 0, 0};
  spins.size[0] -= first[0];
  spins.origin[2] += 0x1p-10 * (double)first[0];
  spins.t2 = sonde_field_window(&spins.t2, first, spins.size);
  const outcome part = simulate(params_in(SONDE_FLOAT32), waveform, &spins);
  for (int64_t i = 0; i < spins.size[0]; ++i)
    assert_vector(whole.m[first[0] + i], part.m[i][0], part.m[i][1], part.m[i][2], 1e-6);
}

static void bad_arguments_are_named(void** state) {
  (void)state;
  sonde_context* context = test_context();
  sonde_bloch_params params = params_in(SONDE_FLOAT32);
  sonde_spins spins = spins_along_z(3, 0, 1);
  const sonde_bloch_result result = {0};
  const struct {
    sonde_waveform waveform;
    const char* text;
  } cases[] = {{{0}, "empty"},
               {WAVEFORM({.duration = 1}, {.duration = -1}), "Duration is -1 in row 1"},
               {WAVEFORM({1, .gy = NAN}), "Gy"},
               {WAVEFORM({1, .b1x = INFINITY}), "B1x"},
               {WAVEFORM({1, .adc = 0.5}), "ADC"},
               {WAVEFORM({1, .use = 3}), "RFUse"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i)
    assert_fails(sonde_bloch_simulate(context, &params, &cases[i].waveform, &spins, &result),
                 SONDE_ERROR_ARGUMENT, cases[i].text);
  const sonde_waveform good = WAVEFORM({1, .b1x = 1});
#define SIMULATE sonde_bloch_simulate(context, &params, &good, &spins, &result)
  spins.t2 = sonde_field_constant(-1);
  assert_fails(SIMULATE, SONDE_ERROR_ARGUMENT, "T2 is -1");
  spins.t2 = ramp(4, 1, 2);
  assert_fails(SIMULATE, SONDE_ERROR_ARGUMENT, "T2 has the size");
  spins.t2 = ramp(3, 1, 2);
  params.gamma = 0;
  assert_fails(SIMULATE, SONDE_ERROR_ARGUMENT, "Gamma");
  params.gamma = 1;
  sonde_context_set_progress(context, test_cancel, NULL);
  assert_fails(SIMULATE, SONDE_CANCELLED, "");
  sonde_context_set_progress(context, NULL, NULL);
  assert_ok(SIMULATE);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(hard_pulses_of_any_length_and_phase),
      cmocka_unit_test(rabi_oscillation_off_resonance),
      cmocka_unit_test(free_precession_follows_the_integral),
      cmocka_unit_test(continuous_wave_saturation_in_one_row),
      cmocka_unit_test(complex_pulse_with_relaxation),
      cmocka_unit_test(crank_nicolson_has_its_closed_form),
      cmocka_unit_test(thesis_profiles),
      cmocka_unit_test(bad_spins_leave_their_neighbours_alone),
      cmocka_unit_test(spins_do_not_depend_on_tiles_threads_or_company),
      cmocka_unit_test(bad_arguments_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
