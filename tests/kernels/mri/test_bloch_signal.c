/* The received signal and its place in k-space, against closed forms. */
#include "support/spins.h"

#include "core/random.h"

typedef struct trajectory {
  double *time, *k[3];
} trajectory;

static trajectory trajectory_of(sonde_waveform waveform) {
  const int64_t n = waveform.rows;
  const trajectory t = {test_memory(n, 8),
                        {test_memory(n, 8), test_memory(n, 8), test_memory(n, 8)}};
  assert_ok(sonde_waveform_trajectory(test_context(), &waveform, SONDE_PROTON_GAMMA, t.time, t.k));
  return t;
}

static sonde_field random_field(const int64_t size[3], uint64_t seed, double low, double high) {
  double* values = test_memory(size[0] * size[1] * size[2], sizeof *values);
  for (int64_t i = 0; i < size[0] * size[1] * size[2]; ++i)
    values[i] = low + (high - low) * (double)sonde_random_uniform(seed, (uint64_t)i);
  return sonde_field_dense(values, SONDE_FLOAT64, size[0], size[1], size[2]);
}

/* Readouts of several lengths, since the GPU divides its work by them. */
static void readouts_are_the_fourier_sum(void** state) {
  (void)state;
  enum {
    COILS = 3,
    NX = 13,
    NY = 11,
    NZ = 3
  };
  sonde_spins spins = sonde_spins_defaults();
  const int64_t size[3] = {NX, NY, NZ};
  for (int axis = 0; axis < 3; ++axis) {
    spins.size[axis] = size[axis];
    spins.origin[axis] = -9.0 + axis;
    spins.step[axis][(axis + 1) % 3] = 1.5;
  }
  spins.proton_density = random_field(size, 1, 0, 1);
  spins.t2 = random_field(size, 2, 10, 80);
  spins.off_resonance = random_field(size, 3, -50, 50);
  spins.signal_weight = random_field(size, 4, 0, 1);
  sonde_field coils[2 * COILS];
  for (int part = 0; part < 2 * COILS; ++part)
    coils[part] = random_field(size, 5 + (uint64_t)part, -1, 1);
  spins.coils = COILS;
  spins.sensitivities = coils;

  for (int samples = 1; samples < 2000; samples = 6 * samples + 1) {
    row* rows = test_memory(samples + 1, sizeof *rows);
    rows[0] = hard_pulse(90, 0, 1e-9);
    for (int i = 1; i <= samples; ++i)
      rows[i] = (row){0.01,     .gx = 20 * sin(0.05 * i), .gy = 1, .gz = -2,
                      .adc = 1, .adc_phase = 117.0 * i};
    const sonde_waveform waveform = waveform_of(rows, samples + 1);
    const trajectory t = trajectory_of(waveform);
    FOR_EACH_PRECISION(precision) {
      const outcome o = simulate(params_in(precision), waveform, &spins);
      for (int n = 0; n < samples; n += 1 + samples / 100) {
        const int coil = n % COILS;
        double complex sum = 0;
        for (int i = 0; i < NX * NY * NZ; ++i) {
          const int index[3] = {i / (NX * NY), i % NX, i / NX % NY};
          double turns = 1e-3 * at(&spins.off_resonance, i) * t.time[n];
          for (int axis = 0; axis < 3; ++axis)
            turns += 1e-3 * t.k[axis][n] * (-9.0 + axis + 1.5 * index[axis]);
          sum += I * at(&spins.proton_density, i) * at(&spins.signal_weight, i) *
                 (at(&coils[2 * coil], i) + I * at(&coils[2 * coil + 1], i)) *
                 cexp(-t.time[n] / at(&spins.t2, i) - 2 * SONDE_PI * I * turns);
        }
        sum *= cexp(-I * rows[n + 1].adc_phase * SONDE_RADIANS_PER_DEGREE);
        assert_at_most(cabs(o.signal[n * COILS + coil] - sum), tolerance_of(precision));
      }
    }
  }
}

static void spin_echo_refocuses_and_mirrors_k(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(500, -10, 0.04);
  spins.off_resonance = ramp(500, -80, 120);
  spins.t2 = sonde_field_constant(60);
  for (int marked = 0; marked < 2; ++marked) {
    row rows[] = {hard_pulse(90, 0, 1e-9),  {10, .gz = 0.2, .adc = 1}, hard_pulse(180, 90, 1e-9),
                  {4, .gz = 0.2, .adc = 1}, {6, .gz = 0.2, .adc = 1},  {5, .gz = 1},
                  hard_pulse(30, 0, 1e-9),  {1, .gz = 1, .adc = 1}};
    rows[2].use = marked * SONDE_RF_REFOCUSING;
    const trajectory t = trajectory_of(waveform_of(rows, 8));
    const double areas[] = {2, -1.2, 0, 1}, times[] = {10, 14, 20, 26};
    for (int n = 0; n < 4; ++n) {
      assert_near(t.k[2][n], SONDE_PROTON_GAMMA * areas[n], 1e-9);
      assert_near(t.time[n], times[n], 1e-8);
    }
    FOR_EACH_PRECISION(precision) {
      const outcome o = simulate(params_in(precision), waveform_of(rows, 8), &spins);
      assert_at_most(cabs(o.signal[2] / 500 - I * exp(-20.0 / 60)), tolerance_of(precision));
    }
  }
}

static void k_starts_at_the_peak_of_a_pulse_with_zero_crossings(void** state) {
  (void)state;
  const double shape[] = {-1, -1, 0, 2, 5, 5, 2, 0, -1, -1};
  row rows[11] = {[10] = {.duration = 0, .adc = 1}};
  for (int i = 0; i < 10; ++i)
    rows[i] = (row){0.1, shape[i], .gz = 3};
  assert_near(trajectory_of(waveform_of(rows, 11)).k[2][0], SONDE_PROTON_GAMMA * 1.5, 1e-9);
}

static void balanced_steady_state(void** state) {
  (void)state;
  enum {
    REPEATS = 1200
  };
  const double tr = 5, flip = 40 * SONDE_RADIANS_PER_DEGREE, e1 = exp(-tr / 300),
               e2 = exp(-tr / 50);
  sonde_spins spins = spins_along_z(40, -20, 1);
  spins.t1 = sonde_field_constant(300);
  spins.t2 = sonde_field_constant(50);
  row* rows = test_memory(3 * REPEATS, sizeof *rows);
  for (int n = 0; n < REPEATS; ++n) {
    rows[3 * n] = hard_pulse(40, 180 * (n % 2), 1e-9);
    rows[3 * n].adc = 1;
    rows[3 * n].adc_phase = 180 * (n % 2);
    rows[3 * n + 1] = (row){tr / 2, .gz = 9};
    rows[3 * n + 2] = (row){tr / 2, .gz = -9};
  }
  const double expected = (1 - e1) * sin(flip) / (1 - (e1 - e2) * cos(flip) - e1 * e2);
  FOR_EACH_PRECISION(precision) {
    const outcome o = simulate(params_in(precision), waveform_of(rows, 3 * REPEATS), &spins);
    assert_at_most(cabs(o.signal[REPEATS - 1] / 40 - I * expected), tolerance_of(precision));
  }
}

static void moving_spins_show_the_first_moment(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(21, -10, 1);
  spins.velocity[2] = ramp(21, -50, 30);
  spins.velocity[0] = sonde_field_constant(7);
  spins.velocity_unit = 0.01;
  spins.t2 = sonde_field_constant(50);
  const sonde_waveform bipolar = WAVEFORM(hard_pulse(90, 0, 1e-9), {.duration = 3}, {2, .gz = 5},
                                          {2, .gz = -5, .adc = 1}, {1, .gx = 4});
  FOR_EACH_PRECISION(precision) {
    const outcome o = simulate(params_in(precision), bipolar, &spins);
    double complex sum = 0;
    for (int i = 0; i < 21; ++i) {
      /* The first moments are -G T^2 along z, and G T t along x. */
      const double complex echo =
          I * cexp(I * GAMMA_RADIANS * 0.01 * at(&spins.velocity[2], i) * 20);
      const double complex last = echo * cexp(-8.0 / 50 - I * GAMMA_RADIANS * 0.07 * 4 * 7.5);
      assert_at_most(cabs(transverse_of(&o, i) - last), tolerance_of(precision));
      sum += echo * exp(-7.0 / 50);
    }
    assert_at_most(cabs(o.signal[0] - sum), tolerance_of(precision));
  }
}

/* A spin that moves at v through a gradient G sees what one at rest sees in the gradient G v t. */
static void spins_move_during_a_pulse(void** state) {
  (void)state;
  enum {
    FINE = 1000
  };
  row* rows = test_memory(FINE, sizeof *rows);
  for (int n = 0; n < FINE; ++n)
    rows[n] = (row){2.0 / FINE, 3, .gz = 10 * (-1 + 1.5 * 2 * (n + 0.5) / FINE)};
  sonde_spins resting = spins_along_z(1, 1, 0), moving = spins_along_z(1, -1, 0);
  moving.velocity[2] = sonde_field_constant(1.5);
  for (int t2 = 0; t2 <= 20; t2 += 20) {
    resting.t2 = moving.t2 = sonde_field_constant(t2);
    const outcome expected = simulate(params_in(SONDE_FLOAT64), waveform_of(rows, FINE), &resting);
    const outcome o = simulate(params_in(SONDE_FLOAT64), WAVEFORM({2, 3, .gz = 10}), &moving);
    assert_at_most(cabs(transverse_of(&o, 0) - transverse_of(&expected, 0)), 1e-4);
  }
}

static void a_gradient_dephases_the_spins_of_a_voxel(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(3, 1, 2);
  spins.step[1][0] = 4;
  spins.spins_per_voxel[0] = 10;
  spins.spins_per_voxel[1] = 3;
  spins.proton_density = ramp(3, 1, 3);
  const double per_turn = 1e3 / SONDE_PROTON_GAMMA; /* mT/m for 1 ms, over 1 mm */
  const sonde_waveform waveform =
      WAVEFORM(hard_pulse(90, 0, 1e-9), {1, .gz = per_turn / 2, .adc = 1},
               {1, .gx = per_turn / 16, .gz = -per_turn / 4, .adc = 1});
  const double kept =
      sin(SONDE_PI / 2) / (10 * sin(SONDE_PI / 20)) * sin(SONDE_PI / 4) / (3 * sin(SONDE_PI / 12));
  FOR_EACH_PRECISION(precision) {
    const outcome o = simulate(params_in(precision), waveform, &spins);
    assert_at_most(cabs(o.signal[0]), tolerance_of(precision));
    assert_at_most(cabs(o.signal[1] - (1 - 2 + 3) * kept), tolerance_of(precision));
    for (int i = 0; i < 3; ++i) {
      assert_near(o.m[i][0], (i % 2 ? -1 : 1) * (1 + i) * kept, tolerance_of(precision));
      assert_near(o.transverse[i], (1 + i) * kept, tolerance_of(precision));
    }
  }
}

/* So many spins take two batches of voxels. */
static void a_bad_voxel_is_reported_from_any_batch(void** state) {
  (void)state;
  sonde_spins spins = spins_along_z(3, 1, 2);
  spins.spins_per_voxel[0] = 1000000;
  spins.t2 = sonde_field_dense((double[]){-1, 0, 0}, SONDE_FLOAT64, 3, 1, 1);
  const outcome o = simulate(params_in(SONDE_FLOAT32), WAVEFORM(hard_pulse(90, 0, 1e-3)), &spins);
  assert_true(isnan(o.transverse[0]));
  assert_near(o.transverse[2], 1, 1e-5);
  assert_true(*sonde_context_warning(test_context()));
}

/* Many small rows under one gradient take a path of their own. One long row does not. */
static void a_steady_drive_equals_one_row(void** state) {
  (void)state;
  enum {
    ROWS = 200
  };
  row rows[ROWS];
  FOR_EACH_PRECISION(precision) {
    const double b1 = precision == SONDE_FLOAT64 ? 3.6 : 29;
    for (int n = 0; n < ROWS; ++n)
      rows[n] = (row){0.005, b1, -b1, .gz = 10};
    for (int step = 1; step <= 1000; step *= 10) {
      sonde_spins spins = spins_along_z(101, -0.5 * step, 0.01 * step);
      spins.b1_scale = ramp(101, step == 1 ? 9 : 4, -4);
      const outcome o = simulate(params_in(precision), waveform_of(rows, ROWS), &spins);
      const outcome one =
          simulate(params_in(SONDE_FLOAT64), WAVEFORM({1, b1, -b1, .gz = 10}), &spins);
      for (int i = 0; i < 3 * 101; ++i)
        assert_near(o.m[i / 3][i % 3], one.m[i / 3][i % 3],
                    precision == SONDE_FLOAT64 ? 1e-10 : 2e-4);
    }
  }
}

/* A pulse in its own frame against the same in steps of 0.1 us, and a shim against a turned pulse.
 */
static void a_row_has_its_own_frequency_and_shim(void** state) {
  (void)state;
  enum {
    ROWS = 20000
  };
  row* rows = test_memory(ROWS, sizeof *rows);
  for (int n = 0; n < ROWS; ++n) {
    rows[n] = hard_pulse(0.8 * 120.0 / ROWS, 30.0 - 360.0 * 0.45 * 1e-4 * (n + 0.5), 1e-4);
    rows[n].gz = 3;
  }
  sonde_spins spins = spins_along_z(41, -10, 0.5);
  spins.t2 = sonde_field_constant(30.0);
  const outcome steps = simulate(params_in(SONDE_FLOAT64), waveform_of(rows, ROWS), &spins);
  row whole = hard_pulse(120, 0, 2.0);
  whole.gz = 3;
  sonde_waveform waveform = waveform_of(&whole, 1);
  waveform.rf_frequency = (double[]){450.0};
  waveform.rf_shim = (double[]){1.0};
  spins.shims = 2;
  spins.transmit =
      (sonde_field[]){sonde_field_constant(1.0), sonde_field_constant(0.0),
                      sonde_field_constant(0.4 * sqrt(3.0)), sonde_field_constant(0.4)};
  FOR_EACH_PRECISION(precision) {
    const outcome o = simulate(params_in(precision), waveform, &spins);
    for (int i = 0; i < 3 * 41; ++i)
      assert_near(o.m[i / 3][i % 3], steps.m[i / 3][i % 3], tolerance_of(precision));
  }
}

/* Spins with a velocity, however small, meet each pulse anew. */
static void recurring_pulses_equal_those_played_row_by_row(void** state) {
  (void)state;
  const sonde_waveform waveform = gradient_echo_rows(
      (gradient_echo){4, 12, 0, 4.0, 70.0, 0.5, 2.0, 10.0, {0.1}, 100, 5.0, .apart = 4.0});
  sonde_spins spins = spins_along_z(101, -10, 0.2);
  spins.t1 = ramp(101, 5, 900);
  spins.t2 = ramp(101, 0.5, 60);
  spins.b1_scale = ramp(101, 1.3, 0.7);
  sonde_spins moving = spins;
  moving.velocity[0] = sonde_field_constant(1e-30);
  const outcome anew = simulate(params_in(SONDE_FLOAT64), waveform, &moving);
  FOR_EACH_PRECISION(precision) {
    const outcome o = simulate(params_in(precision), waveform, &spins);
    for (int i = 0; i < 3 * 101; ++i)
      assert_near(o.m[i / 3][i % 3], anew.m[i / 3][i % 3], tolerance_of(precision));
    for (int i = 0; i < 96; ++i)
      assert_near(cabs(o.signal[i] - anew.signal[i]), 0.0, 10.0 * tolerance_of(precision));
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(readouts_are_the_fourier_sum),
      cmocka_unit_test(spin_echo_refocuses_and_mirrors_k),
      cmocka_unit_test(k_starts_at_the_peak_of_a_pulse_with_zero_crossings),
      cmocka_unit_test(balanced_steady_state),
      cmocka_unit_test(moving_spins_show_the_first_moment),
      cmocka_unit_test(spins_move_during_a_pulse),
      cmocka_unit_test(a_gradient_dephases_the_spins_of_a_voxel),
      cmocka_unit_test(a_bad_voxel_is_reported_from_any_batch),
      cmocka_unit_test(a_row_has_its_own_frequency_and_shim),
      cmocka_unit_test(recurring_pulses_equal_those_played_row_by_row),
      cmocka_unit_test(a_steady_drive_equals_one_row)};
  return RUN_TESTS(argc, argv, tests);
}
