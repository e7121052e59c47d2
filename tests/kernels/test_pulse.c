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

static void bad_parameters_are_named(void** state) {
  (void)state;
  sonde_pulse_params pulse = sonde_pulse_defaults();
  const struct {
    double* member;
    double value;
    const char* name;
  } cases[] = {
      {&pulse.duration, 0, "PulseDuration"}, {&pulse.slice_thickness, -1, "SliceThickness"},
      {&pulse.flip_angle, NAN, "FlipAngle"}, {&pulse.raster_time, 0, "RasterTime"},
      {&pulse.raster_time, 1e-12, "Raise"},  {&pulse.slice_position, 1000, "Lower"},
      {&pulse.ramp_time, -1, "RampTime"},    {&pulse.gamma, 0, "Gamma"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    pulse = sonde_pulse_defaults();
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
      cmocka_unit_test(bad_parameters_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
