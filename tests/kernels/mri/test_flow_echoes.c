/* The echoes of flowing tissue, against the phase graph and spins in straight lines. */
#include "support/flow_scenes.h"

/* ---- Echoes within a shot ---- */

static void crushed_train(void) {
  excite(90.0, 0.0);
  lobe(4.0, 900.0, 0, 0);
  for (int echo = 0; echo < 8; ++echo) {
    turn(lobe(1e-3, 0, 0, 0), 120.0, 90.0, SONDE_RF_REFOCUSING);
    lobe(3.8, 880.0, 0, 0);
    for (int sample = 0; sample < 4; ++sample)
      read_after(0.1, 10.0, 0);
    lobe(3.8, 880.0, 0, 0);
  }
}

static void stimulated_echo(void) {
  excite(90.0, 0.0);
  lobe(3.0, 900.0, 0, 0);
  excite(90.0, 0.0);
  lobe(20.0, 2500.0, 0, 0);
  excite(90.0, 0.0);
  read_after(3.0, 900.0, 0);
}

static void balanced_train(void) {
  for (int shot = 0; shot < 60; ++shot) {
    excite(40.0, 180.0 * shot);
    read_after(2.0, 30.0, 0);
    lobe(2.0, -30.0, 0, 0);
  }
}

static void diffusion_echo(void) {
  excite(90.0, 0.0);
  lobe(20.0, 2e4, 1e4, 0);
  turn(lobe(1e-3, 0, 0, 0), 180.0, 90.0, SONDE_RF_REFOCUSING);
  read_after(20.0, 2e4, 1e4);
  read_after(5.0, 0, 0);
}

/* A scene's voxels as still tissue. */
static double* signal_of_graph(const scene* s) {
  sonde_spins still = s->tissue;
  memcpy(still.size, s->flow.size, sizeof still.size);
  memcpy(still.origin, s->flow.origin, sizeof still.origin);
  memcpy(still.step, s->flow.step, sizeof still.step);
  const sonde_bloch_params params = sonde_bloch_defaults();
  const sonde_bloch_result result = {.signal = new_signal(&still)};
  assert_ok(sonde_phase_graph_simulate(test_cpu_context(), &params, &rows, &still, &result));
  return result.signal;
}

static void creeping_tissue_has_the_echoes_of_the_phase_graph(void** state) {
  (void)state;
  void (*const sequences[])(void) = {crushed_train, stimulated_echo, balanced_train,
                                     diffusion_echo};
  for (int i = 0; i < 4; ++i) {
    start_waveform();
    sequences[i]();
    scene s = box_of(5, 2, 1, 2.0, 1);
    move_all(&s, 0, 0, 0, 1e-7);
    s.tissue.t1 = sonde_field_constant(600.0);
    s.tissue.t2 = sonde_field_constant(90.0);
    s.tissue.off_resonance = sonde_field_constant(20.0);
    if (sequences[i] != balanced_train)
      s.tissue.t2_star = sonde_field_constant(30.0);
    s.tissue.diffusivities = 6;
    for (int part = 0; part < 4 && sequences[i] == diffusion_echo; ++part)
      s.tissue.diffusivity[part] = sonde_field_constant(2e-3 / (1 + part));
    assert_at_most(relative_error(signal_of(&s), signal_of_graph(&s), 1), 5e-3);
  }
}

/* ---- Echoes of earlier shots ---- */

/* Shots of 30 degrees and 10 ms, of which the first ten are not read. */
typedef struct train {
  int shots;
  double phase_step; /* of RF spoiling, in degrees */
  double spoiler[3]; /* turns/m */
  bool reads_fid, reads_echo, has_slice, has_saturation;
  double turning; /* of the spoiler about z, in radians for each shot */
} train;

static void play_train(train t) {
  start_waveform();
  for (int shot = 0; shot < t.shots; ++shot) {
    const double phase = 0.5 * t.phase_step * shot * (shot + 1), across = t.has_slice ? 800.0 : 0.0;
    if (t.has_saturation) { /* as of fat, which leaves the water nearly alone */
      turn(lobe(0.5, 0, 0, 0), 0.1, 0.0, SONDE_RF_UNKNOWN);
      turn(lobe(0.5, 0, 0, 0), 0.1, 0.0, SONDE_RF_UNKNOWN);
      lobe(0.5, 700.0, 0, 1500.0);
    }
    for (int i = 0; i < 24 && t.has_slice; ++i) {
      const double time = (i + 0.5) / 24 - 0.5, x = 4.0 * SONDE_PI * time;
      turn(lobe(1.0 / 24, 0, 0, across / 24), 5.0 * sin(x) / x * pow(cos(SONDE_PI * time), 2),
           phase, SONDE_RF_EXCITATION);
    }
    if (!t.has_slice)
      turn(lobe(1.0, 0, 0, 0), 30.0, phase,
           t.reads_fid || shot == 0 ? SONDE_RF_EXCITATION : SONDE_RF_REFOCUSING);
    columns[ADC][lobe(2.0, 20.0, 0, -0.5 * across)] = shot >= 10 && t.reads_fid;
    lobe(1.0, t.spoiler[0] * cos(t.turning * shot), t.spoiler[0] * sin(t.turning * shot),
         t.spoiler[2]);
    columns[ADC][lobe(2.0, -10.0, 0, 0)] = shot >= 10 && t.reads_echo;
    lobe(4.0, -10.0, 0, -0.5 * across);
  }
}

static scene blood_in(int64_t nx, int64_t ny, int64_t nz, double spacing) {
  scene s = box_of(nx, ny, nz, spacing, 1);
  s.tissue.t1 = sonde_field_constant(1600.0);
  s.tissue.t2 = sonde_field_constant(200.0);
  return s;
}

static void creeping_tissue_has_the_steady_states_of_the_phase_graph(void** state) {
  (void)state;
  const train trains[] = {{150, 117.0, {830.0}, true},
                          {150, 117.0, {0, 0, 300.0}, true},
                          {60, 117.0, {0, 0, 830.0}, true, .has_slice = true},
                          {150, 117.0, {830.0}, true, .has_saturation = true},
                          {150, 0.0, {170.0}, true}, /* within the lattice's band */
                          {150, 0.0, {830.0}, false, true},
                          {150, 0.0, {9000.0}, true, true}};
  const double tissues[][4] = {{800, 70, 40, 7e-4}, {1600, 200, 0, 0}, {4000, 2000, 0, 0}};
  for (int i = 0; i < 7 * 3; ++i) {
    play_train(trains[i / 3]);
    scene s = box_of(5, 2, 1, 2.0, 1);
    move_all(&s, 0, 1e-7, 0, 1e-7);
    s.tissue.t1 = sonde_field_constant(tissues[i % 3][0]);
    s.tissue.t2 = sonde_field_constant(tissues[i % 3][1]);
    s.tissue.t2_star = sonde_field_constant(tissues[i % 3][2]);
    s.tissue.diffusivity[0] = sonde_field_constant(tissues[i % 3][3]);
    s.tissue.diffusivities = 1;
    s.tissue.off_resonance = sonde_field_constant(20.0);
    assert_at_most(relative_error(signal_of(&s), signal_of_graph(&s), 1), i % 3 < 2 ? 0.01 : 0.02);
  }
}

/* Spins lie along the axis, 17 um apart, as far upstream as the flow comes in the scan. */
static double error_of_plug(train t, int axis, double speed) {
  play_train(t);
  const double spacing = 0.0171, first = axis == 2 ? -12.0 - 10.0 * t.shots * speed : -20.0;
  scene s = blood_in(axis == 0 ? 101 : 1, 1, axis == 2 ? 25 : 1, axis == 0 ? 2.0 : 1.0);
  move_all(&s, 0, axis == 0 ? speed : 0.0, 0, axis == 2 ? speed : 0.0);
  sonde_spins line = s.tissue;
  line.size[0] = (int64_t)(((axis == 2 ? 12.0 : 20.0) - first) / spacing);
  line.step[0][axis] = spacing;
  line.origin[axis] = first;
  line.velocity[axis] = sonde_field_constant(speed);
  line.signal_weight = sonde_field_constant(spacing / s.flow.step[axis][axis]);
  if (axis == 0) { /* a bolus, which stays within the lattice */
    double *coarse = test_memory(101, sizeof(double)),
           *fine = test_memory(line.size[0], sizeof(double));
    s.flow.origin[0] = first;
    for (int64_t i = 0; i < 101; ++i)
      coarse[i] = exp(-pow((first + 2.0 * (double)i) / 6.0, 2));
    for (int64_t i = 0; i < line.size[0]; ++i)
      fine[i] = exp(-pow((first + spacing * (double)i) / 6.0, 2));
    s.tissue.proton_density = list_of(&s, coarse);
    line.proton_density = sonde_field_dense(fine, SONDE_FLOAT64, line.size[0], 1, 1);
  }
  const sonde_bloch_params params = sonde_bloch_defaults();
  const sonde_bloch_result result = {.signal = new_signal(&line)};
  assert_ok(sonde_bloch_simulate(test_cpu_context(), &params, &rows, &line, &result));
  return relative_error(signal_of(&s), result.signal, 1);
}

static void a_plug_has_the_echoes_of_spins_in_straight_lines(void** state) {
  (void)state;
  const double speeds[] = {0.002, 0.02, 0.3};
  for (int i = 0; i < 3 * 2; ++i) {
    const double step = i % 2 ? 117.0 : 0.0;
    assert_at_most(
        error_of_plug((train){40, step, {0, 0, 830.0}, true, true, true}, 2, speeds[i / 2]), 0.02);
    assert_at_most(error_of_plug((train){40, step, {830.0}, true, true}, 0, speeds[i / 2]), 0.01);
  }
}

/* Across a voxel, the spoiler's phases from motion spread over two turns in each shot. */
static void shear_destroys_the_echoes(void** state) {
  (void)state;
  play_train((train){30, 0.0, {0, 0, 2000.0}, true, true});
  scene s = blood_in(41, 1, 1, 1.0);
  move_all(&s, 0, 0, 0, 0.1);
  const double* plug = signal_of(&s) + 4 * 19;
  for (int i = 0; i < 41; ++i)
    s.velocity[3 * i + 2] = 0.1F * (float)i;
  const double* sheared = signal_of(&s) + 4 * 19;
  assert_at_most(hypot(sheared[2], sheared[3]), 0.02 * hypot(plug[2], plug[3]));
}

/* In the steady state of FISP, Mz is the mean over a turn of the spoiler. */
static void the_magnetisation_has_the_echoes_too(void** state) {
  (void)state;
  play_train((train){150, 0.0, {830.0}, true});
  scene s = blood_in(3, 1, 1, 2.0);
  move_all(&s, 0, 0, 0, 1e-7);
  const float* m = magnetization_of(&s);
  excite(90.0, 0.0);
  read_after(0.001, 0, 0);
  const double* tipped = signal_of_graph(&s) + 2 * 140;
  assert_near(3.0 * m[3 + 2] / hypot(tipped[0], tipped[1]), 1.0, 0.01);
}

static void echoes_that_cannot_be_followed_are_refused(void** state) {
  (void)state;
  scene s = blood_in(5, 5, 1, 2.0);
  double signal[2 * 30];
  move_all(&s, 0, 0, 0, 1e-3);
  play_train((train){40, 0.0, {830.0}, true, .has_slice = true, .turning = 0.05});
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "RF spoiling");
  play_train((train){40, 0.0, {830.0}, true, .has_slice = true, .turning = 1.94});
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "RF spoiling");
  move_all(&s, 0, 0, 0, 0.5);
  assert_ok(try_signal(&s, 0, 1, signal));
  move_all(&s, 0, 0, 0, 1e-3);
  play_train((train){40, 117.0, {830.0}, true, .has_slice = true, .turning = 1.94});
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "in spite of RF spoiling");
  move_all(&s, 0, 0, 0.1, 0);
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "in spite of RF spoiling");
  for (int i = 0; i < 25; ++i)
    s.velocity[3 * i + 1] = 0.05F * (float)(i % 5);
  assert_ok(try_signal(&s, 0, 1, signal));
  move_all(&s, 0, 0, 0, 1e-3);
  s.tissue.t2 = sonde_field_constant(5.0);
  assert_ok(try_signal(&s, 0, 1, signal));
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(creeping_tissue_has_the_echoes_of_the_phase_graph),
      cmocka_unit_test(creeping_tissue_has_the_steady_states_of_the_phase_graph),
      cmocka_unit_test(a_plug_has_the_echoes_of_spins_in_straight_lines),
      cmocka_unit_test(shear_destroys_the_echoes),
      cmocka_unit_test(the_magnetisation_has_the_echoes_too),
      cmocka_unit_test(echoes_that_cannot_be_followed_are_refused)};
  return RUN_TESTS(argc, argv, tests);
}
