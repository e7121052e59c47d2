/* The standard pulses, judged by what they do to spins. */
#include "support/spins.h"

#include <sonde/pulse.h>

static outcome play(sonde_pulse_params pulse, sonde_spins spins) {
  sonde_waveform waveform;
  assert_ok(sonde_pulse_create(test_context(), &pulse, &waveform));
  sonde_bloch_params params = params_in(SONDE_FLOAT64);
  params.gamma = pulse.gamma;
  const outcome o = simulate(params, waveform, &spins);
  sonde_pulse_release(&waveform);
  return o;
}

static void the_centre_gets_the_flip_angle_and_phase(void** state) {
  (void)state;
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.phase = 30;
  for (pulse.shape = SONDE_PULSE_HARD; pulse.shape <= SONDE_PULSE_SINC; ++pulse.shape)
    for (int degrees = -10; degrees < 200; degrees += 50) {
      pulse.flip_angle = degrees;
      pulse.gamma = degrees > 50 ? 10.7084 : -11.777;
      const outcome o = play(pulse, spins_along_z(1, pulse.shape == SONDE_PULSE_HARD ? 40 : 0, 0));
      const double flip = degrees * SONDE_RADIANS_PER_DEGREE;
      assert_near(o.m[0][2], cos(flip), 1e-9);
      assert_near(cabs(transverse_of(&o, 0) - I * cexp(I * SONDE_PI / 6) * sin(flip)), 0, 1e-9);
    }
}

static void a_small_flip_gives_a_rephased_slice_of_the_thickness(void** state) {
  (void)state;
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.flip_angle = 1;
  pulse.time_bandwidth = 8;
  pulse.slice_thickness = 4;
  const double ramp_times[] = {0, 0.123, 5}, full = sin(SONDE_RADIANS_PER_DEGREE);
  for (int r = 0; r < 3; ++r) {
    pulse.ramp_time = ramp_times[r];
    const outcome o = play(pulse, spins_along_z(25, -6, 0.5));
    for (int i = 0; i < 25; ++i) {
      const double distance = fabs(-6 + 0.5 * i);
      assert_near(o.m[i][0] / full, 0, 1e-3);
      if (distance <= 1 || distance == 2 || distance >= 3)
        assert_near(o.m[i][1] / full, distance == 2 ? 0.5 : distance < 2, 0.01);
    }
  }
}

/* KomaMRI's reports 557 and 657: moving the slice and the spins together changes nothing. */
static void a_moved_slice_equals_the_central_one(void** state) {
  (void)state;
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.raster_time = 0.001;
  const outcome central = play(pulse, spins_along_z(41, -10, 0.5));
  const double positions[] = {0.01, -7.3, 50};
  for (int p = 0; p < 3; ++p) {
    pulse.slice_position = positions[p];
    const outcome moved = play(pulse, spins_along_z(41, positions[p] - 10, 0.5));
    for (int i = 0; i < 41; ++i)
      assert_at_most(cabs(transverse_of(&moved, i) - transverse_of(&central, i)), 1e-3);
  }
}

/* ---- SLR ---- */

typedef struct ripples {
  double pass, stop, width; /* the width at half height, in mm */
} ripples;

/* Of the profile that matters for the use, for a slice of 8 mm. */
static ripples ripples_of(sonde_waveform waveform, sonde_rf_use use, double transition) {
  const sonde_spins spins = spins_along_z(1201, 0, 0.025);
  const outcome o = simulate(params_in(SONDE_FLOAT64), waveform, &spins);
  ripples r = {0};
  for (int i = 0; i < 1201; ++i) {
    const double z = 0.025 * i;
    const double value = use == SONDE_RF_EXCITATION ? o.transverse[i] : 0.5 * (1 - o.m[i][2]);
    r.pass = fmax(r.pass, z < 4 - transition ? 1 - value : 0);
    r.stop = fmax(r.stop, z > 4 + transition ? value : 0);
    r.width = value > 0.5 ? 2 * z : r.width;
  }
  return r;
}

static sonde_pulse_params slr_pulse(sonde_rf_use use, sonde_slr_filter filter) {
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.shape = SONDE_PULSE_SLR;
  pulse.use = use;
  pulse.filter = filter;
  pulse.flip_angle = use == SONDE_RF_EXCITATION ? 90 : 180;
  pulse.time_bandwidth = pulse.slice_thickness = 8;
  pulse.raster_time = pulse.duration / 128;
  return pulse;
}

static void slr_profiles_are_as_good_as_sigpys(void** state) {
  (void)state;
  const test_array theirs = test_require(test_read_csv("bloch/rf/slr_sigpy_n128_tb8.csv"));
  const sonde_pulse_params pulses[] = {slr_pulse(SONDE_RF_EXCITATION, SONDE_SLR_AUTO),
                                       slr_pulse(SONDE_RF_EXCITATION, SONDE_SLR_EQUIRIPPLE),
                                       slr_pulse(SONDE_RF_REFOCUSING, SONDE_SLR_AUTO),
                                       slr_pulse(SONDE_RF_UNKNOWN, SONDE_SLR_AUTO)};
  for (int p = 0; p < 4; ++p) {
    row rows[128];
    for (int n = 0; n < 128; ++n) {
      const double *value = theirs.values + 8 * n + 2 * p, per_radian = 64 / GAMMA_RADIANS;
      rows[n] = (row){1.0 / 64, value[0] * per_radian, value[1] * per_radian,
                      .gz = 500 / SONDE_PROTON_GAMMA};
    }
    sonde_waveform waveform;
    assert_ok(sonde_pulse_create(test_context(), &pulses[p], &waveform));
    const ripples own = ripples_of(waveform, pulses[p].use, 1.0);
    const ripples other = ripples_of(waveform_of(rows, 128), pulses[p].use, 1.0);
    sonde_pulse_release(&waveform);
    print_message("ripples %.5f, %.5f and width %.2f; sigpy %.5f, %.5f and %.2f\n", own.pass,
                  own.stop, own.width, other.pass, other.stop, other.width);
    assert_at_most(own.pass, 1.05 * other.pass);
    assert_at_most(own.stop, 1.05 * other.stop);
    assert_near(own.width, other.width, 0.06);
  }
}

static void slr_excitations_are_rephased_on_any_raster(void** state) {
  (void)state;
  for (sonde_slr_filter filter = SONDE_SLR_LEAST_SQUARES; filter <= SONDE_SLR_MINIMUM_PHASE;
       ++filter) {
    sonde_pulse_params pulse = slr_pulse(SONDE_RF_EXCITATION, filter);
    pulse.raster_time = filter == SONDE_SLR_LEAST_SQUARES ? 0.001 : 0.04;
    pulse.flip_angle = filter == SONDE_SLR_EQUIRIPPLE ? -30 : 90;
    pulse.slice_position = 6;
    const outcome o = play(pulse, spins_along_z(41, 6, 0.5));
    for (int i = 0; i <= 2; ++i) {
      /* The pass band's ripple is 0.01, and the phase of a minimum-phase pulse is not linear. */
      assert_near(o.transverse[i], fabs(sin(pulse.flip_angle * SONDE_RADIANS_PER_DEGREE)), 0.02);
      if (i < 2 || filter != SONDE_SLR_MINIMUM_PHASE)
        assert_near(o.phase[i], copysign(90, pulse.flip_angle), 3);
    }
    for (int i = 11; i < 41; ++i)
      assert_at_most(o.transverse[i], 0.02);
  }
}

static void several_slices_get_the_flip_and_their_signs(void** state) {
  (void)state;
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.flip_angle = 10;
  pulse.slice_position = 3;
  for (pulse.slices = 3; pulse.slices <= 4; ++pulse.slices)
    for (int alternate = 0; alternate < 2; ++alternate) {
      pulse.caipirinha = alternate;
      const outcome o =
          play(pulse, spins_along_z(2 * pulse.slices, 3 - 12.5 * (pulse.slices - 1), 12.5));
      const double complex first =
          sin(10 * SONDE_RADIANS_PER_DEGREE) * (alternate && pulse.slices == 4 ? 1 : I);
      for (int i = 0; i < 2 * pulse.slices; ++i) {
        const double share = i % 2 ? 0 : alternate && i % 4 ? -1 : 1;
        assert_at_most(cabs(transverse_of(&o, i) - share * first), 2e-3);
      }
    }
}

static void bad_parameters_are_named(void** state) {
  (void)state;
  sonde_pulse_params pulse = sonde_pulse_defaults();
  const struct {
    double* member;
    double value;
    const char* name;
  } cases[] = {{&pulse.duration, 0, "PulseDuration"},
               {&pulse.slice_thickness, -1, "SliceThickness"},
               {&pulse.flip_angle, NAN, "FlipAngle"},
               {&pulse.raster_time, 0, "RasterTime"},
               {&pulse.raster_time, 1e-12, "Raise"},
               {&pulse.slice_position, 1000, "Lower"},
               {&pulse.ramp_time, -1, "RampTime"},
               {&pulse.gamma, 0, "Gamma"},
               {&pulse.time_bandwidth, 0.5, "TimeBandwidth"},
               {&pulse.stop_ripple, 0, "StopRipple"},
               {&pulse.flip_angle, 200, "at most 180"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    pulse = sonde_pulse_defaults();
    pulse.shape = SONDE_PULSE_SLR;
    *cases[i].member = cases[i].value;
    sonde_waveform waveform;
    assert_fails(sonde_pulse_create(test_context(), &pulse, &waveform), SONDE_ERROR_ARGUMENT,
                 cases[i].name);
    assert_int_equal(waveform.rows, 0);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_centre_gets_the_flip_angle_and_phase),
      cmocka_unit_test(a_small_flip_gives_a_rephased_slice_of_the_thickness),
      cmocka_unit_test(a_moved_slice_equals_the_central_one),
      cmocka_unit_test(slr_profiles_are_as_good_as_sigpys),
      cmocka_unit_test(slr_excitations_are_rephased_on_any_raster),
      cmocka_unit_test(several_slices_get_the_flip_and_their_signs),
      cmocka_unit_test(bad_parameters_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
