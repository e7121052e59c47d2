/* The phases and the transport of flowing tissue, against closed forms and straight lines. */
#include "support/flow_scenes.h"

/* ---- Phases ---- */

static void two_lobes_measure_the_velocity_at_their_time(void** state) {
  (void)state;
  const double times[] = {0.0, 10.0, 30.0}, speeds[] = {0.1, 0.5, -0.3};
  scene s = box_of(1, 1, 1, 1.0, 3);
  s.flow.times = times;
  s.flow.period = 40.0;
  for (int frame = 0; frame < 3; ++frame)
    move_all(&s, frame, 0, 0, speeds[frame]);
  start_along_x(&s.tissue);
  const double probes[][2] = {{5.0, 0.3}, {25.0, -0.1}, {35.0, -0.1}, {4045.0, 0.3}};
  for (int i = 0; i < 4; ++i) {
    start_waveform();
    wait_for(probes[i][0] - 1.0);
    lobe(1.0, 0, 0, 400.0);
    lobe(1.0, 0, 0, -400.0);
    read_after(0.01, 0, 0);
    const double* signal = signal_of(&s);
    assert_near(atan2(signal[1], signal[0]), 2.0 * SONDE_PI * 0.4 * probes[i][1], 2e-3);
    assert_near(hypot(signal[0], signal[1]), 1.0, 1e-4);
  }
}

/* A flat lattice stands for a long vessel, of which the straight spins fill enough. */
static void a_moving_slice_gives_what_spins_in_straight_lines_give(void** state) {
  (void)state;
  const sonde_field coils[] = {{.constant = 1.0}, {0}, {.constant = 0.3}, {.constant = -0.8}};
  const sonde_field transmit[] = {{.constant = 1.0}, {0}, {.constant = 0.6}, {.constant = 0.5}};
  for (int has_frequency = 0; has_frequency < 2; ++has_frequency) {
    start_waveform();
    excite_slice(70.0, 30.0, has_frequency);
    for (int64_t row = 0; row < rows.rows; ++row)
      columns[SHIM][row] = has_frequency;
    for (int sample = 0; sample < 40; ++sample)
      read_after(0.1, 2.0, -1.0);
    scene s = box_of(1, 1, 1, 1.0, 1);
    s.flow.origin[2] = 30.0;
    move_all(&s, 0, 0, 0, 0.6);
    s.tissue.t1 = sonde_field_constant(300.0);
    s.tissue.t2 = sonde_field_constant(40.0);
    s.tissue.off_resonance = sonde_field_constant(60.0);
    s.tissue.b1_scale = sonde_field_constant(1.1);
    s.tissue.coils = s.tissue.shims = 2;
    s.tissue.sensitivities = coils;
    s.tissue.transmit = transmit;
    s.flow.origin[0] = 7.0;

    sonde_labels labels;
    assert_ok(sonde_labels_create(test_context(), &rows, GAMMA, &labels));
    sonde_spins line = s.tissue;
    line.size[0] = 400;
    line.step[0][2] = 0.1;
    line.origin[0] = 7.0;
    line.origin[2] = 10.0;
    line.velocity[2] = sonde_field_constant(0.6);
    line.signal_weight = sonde_field_constant(1e-4 / labels.slices->thickness);
    sonde_labels_release(&labels);
    const sonde_bloch_params params = sonde_bloch_defaults();
    const sonde_bloch_result result = {.signal = new_signal(&line)};
    assert_ok(sonde_bloch_simulate(test_cpu_context(), &params, &rows, &line, &result));
    assert_at_most(relative_error(signal_of(&s), result.signal, 2), 5e-3);
  }
}

/* ---- Transport ---- */

static const double without_echoes = 1.0; /* a T2, in ms */

static void spoiled_shots(int shots, double flip, double repetition) {
  for (int shot = 0; shot < shots; ++shot) {
    excite(flip, 0.0);
    read_after(0.001, 0, 0);
    lobe(repetition - 0.002, 0, 0, 3000.0);
  }
}

/* What has come n shots from the inlet holds cos^n of the flip. */
static void fresh_tissue_enters_at_any_speed(void** state) {
  (void)state;
  const double speeds[] = {0.02, -0.07, 0.33}, flip = 12.0; /* 0.2 to 3.3 voxels in a shot */
  for (int i = 0; i < 3; ++i) {
    scene s = box_of(40, 3, 1, 1.0, 1);
    move_all(&s, 0, speeds[i], 0, 0);
    s.tissue.t2 = sonde_field_constant(without_echoes);
    start_waveform();
    spoiled_shots(230, flip, 10.0);
    /* The inlet lies between the first voxel's face and the place of the one before it. */
    const double angle = flip * SONDE_RADIANS_PER_DEGREE, in_voxel = 1.0 / fabs(10.0 * speeds[i]);
    double least = 0.0;
    for (int voxel = 1; voxel <= 40; ++voxel)
      least += 3.0 * sin(angle) * pow(cos(angle), fmax(voxel * in_voxel - 0.5, 0.0));
    const double most = least / pow(cos(angle), 0.5 * in_voxel),
                 signal = signal_of(&s)[2 * 229 + 1];
    assert_at_most(0.995 * least, signal);
    assert_at_most(signal, 1.005 * most);
  }
}

static void turn_a_blob(double outermost, double tolerance) {
  const double period = 100.0, radius = 8.0, k = 20.0;
  scene s = box_of(33, 33, 1, 1.0, 1);
  double *density = test_memory(s.flow.count, sizeof *density), sum = 0.0;
  int64_t* voxels = test_memory(s.flow.count, sizeof *voxels);
  int64_t count = 0, top = 0;
  for (int64_t voxel = 0; voxel < s.flow.count; ++voxel) {
    const double x = s.points[3 * voxel], y = s.points[3 * voxel + 1];
    if (hypot(x, y) > outermost)
      continue;
    const int64_t i = count++;
    voxels[i] = voxel;
    s.points[3 * i] = x;
    s.points[3 * i + 1] = y;
    top = x == 0.0 && y == radius ? i : top;
    s.velocity[3 * i] = (float)(-2.0 * SONDE_PI / period * y);
    s.velocity[3 * i + 1] = (float)(2.0 * SONDE_PI / period * x);
    sum += density[i] = exp(-(pow(x - radius, 2) + y * y) / 4.0);
  }
  s.flow.voxels = voxels;
  s.flow.count = s.tissue.size[0] = count;
  s.tissue.proton_density = list_of(&s, density);
  s.tissue.t1 = sonde_field_constant(0.5);
  s.tissue.t2 = sonde_field_constant(without_echoes);
  start_waveform();
  const int shots = 75;
  for (int shot = 0; shot < shots; ++shot) { /* its phases at two values of k tell its place */
    excite(90.0, 0.0);
    read_after(0.001, k, 0);
    read_after(0.001, -k, k);
    lobe(6.997, 0, 0, 3000.0);
  }
  const double* signal = signal_of(&s);
  for (int shot = 0; shot < shots; ++shot, signal += 4) {
    const double angle = 2.0 * SONDE_PI * 7.0 * shot / period,
                 to_place = 1e3 / (2.0 * SONDE_PI * k);
    assert_near(to_place * atan2(signal[0], signal[1]), radius * cos(angle), tolerance);
    assert_near(to_place * atan2(signal[2], signal[3]), radius * sin(angle), tolerance);
    assert_near(hypot(signal[0], signal[1]) / sum, 0.98, 0.03);
  }
  const float* m = magnetization_of(&s); /* after five turns and a quarter */
  assert_near(m[3 * top + 2], 1.0, 0.01);
}

/* In a square, what leaves at the corners enters again as other tissue. */
static void a_rigid_rotation_keeps_the_radius(void** state) {
  (void)state;
  turn_a_blob(15.5, 0.02);
  turn_a_blob(INFINITY, 0.16);
}

static void tags_move_with_the_tissue_and_stay_sharp(void** state) {
  (void)state;
  scene s = box_of(200, 1, 1, 1.0, 1);
  move_all(&s, 0, 0.013, 0, 0);
  start_waveform();
  excite(90.0, 0.0);
  lobe(0.01, 100.0, 0, 0);
  excite(90.0, 180.0);
  lobe(0.01, 0, 0, 3000.0);
  for (int shot = 0; shot < 40; ++shot) {
    excite(1.0, 0.0);
    read_after(0.001, 100.0, 0);
    read_after(0.001, 300.0, 0);
    lobe(9.997, 0, 0, 3000.0);
  }
  const double *first = signal_of(&s), *last = first + 4 * 39;
  assert_near(hypot(first[0], first[1]), 100.0 * sin(SONDE_RADIANS_PER_DEGREE), 0.03);
  assert_near(hypot(last[0], last[1]) / hypot(first[0], first[1]), 0.95, 0.05);
  const double lost = atan2(first[1], first[0]) - atan2(last[1], last[0]);
  assert_near(remainder(lost - 2.0 * SONDE_PI * 0.1 * 0.013 * 390.0, 2.0 * SONDE_PI), 0.0, 0.1);
}

/* A spin that passes two fields gains the phase of both, and decays in both. */
static void maps_are_read_along_the_way(void** state) {
  (void)state;
  scene s = box_of(60, 1, 1, 1.0, 1);
  double *frequency = test_memory(60, sizeof(double)), *t2 = test_memory(60, sizeof(double));
  for (int i = 0; i < 60; ++i) {
    frequency[i] = 0.2 * i;
    t2[i] = 1.0 / (0.01 + 5e-4 * i);
  }
  move_all(&s, 0, 1.0, 0, 0);
  start_along_x(&s.tissue);
  s.tissue.off_resonance = list_of(&s, frequency);
  s.tissue.t2 = list_of(&s, t2);
  start_waveform();
  wait_for(30.0);
  const float* m = magnetization_of(&s);
  assert_near(atan2f(m[3 * 50 + 1], m[3 * 50]), -2.0 * SONDE_PI * 0.03 * 0.2 * 35.0, 1e-3);
  assert_near(hypotf(m[3 * 50 + 1], m[3 * 50]), exp(-30.0 * (0.01 + 5e-4 * 35.0)), 1e-3);
  assert_near(m[3 * 20], 0.0, 1e-6);
  assert_near(m[3 * 20 + 2], 1.0, 1e-6);
}

/* ---- The calls ---- */

static void the_parts_add_up_and_the_back_ends_agree(void** state) {
  (void)state;
  scene s = box_of(21, 20, 9, 1.0, 1);
  for (int64_t i = 0; i < 3 * s.flow.count; ++i)
    s.velocity[i] = (float)(0.1 * sin(0.2 * s.points[i - i % 3 + (i + 1) % 3] + 1.0));
  start_waveform();
  spoiled_shots(7, 30.0, 10.0);
  double whole[14], part[14], sum[14] = {0.0};
  const sonde_bloch_params params = sonde_bloch_defaults();
  assert_ok(sonde_flow_signal(test_cpu_context(), &params, &rows, &s.flow, &s.tissue, 0, 1, whole));
  for (int number = 0; number < 3; ++number) {
    assert_ok(try_signal(&s, number, 3, part));
    for (int i = 0; i < 14; ++i)
      sum[i] += part[i];
  }
  assert_at_most(relative_error(sum, whole, 1), 1e-4);
}

static void bad_flows_are_refused_and_a_run_can_be_cancelled(void** state) {
  (void)state;
  scene s = box_of(4, 4, 1, 1.0, 2);
  double signal[4];
  start_waveform();
  spoiled_shots(2, 30.0, 10.0);
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "times");
  s.flow.frames = 1;
  assert_fails(try_signal(&s, 1, 1, signal), SONDE_ERROR_ARGUMENT, "part");
  move_all(&s, 0, NAN, 0, 0);
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "not finite");
  move_all(&s, 0, 1e9, 0, 0);
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "VelocityScale");
  move_all(&s, 0, 0.1, 0, 0);
  sonde_context_set_progress(test_context(), test_cancel, NULL);
  const sonde_status status = try_signal(&s, 0, 1, signal);
  sonde_context_set_progress(test_context(), NULL, NULL);
  assert_int_equal(status, SONDE_CANCELLED);
  s.flow.step[2][2] = 0.0;
  assert_fails(try_signal(&s, 0, 1, signal), SONDE_ERROR_ARGUMENT, "no volume");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(two_lobes_measure_the_velocity_at_their_time),
      cmocka_unit_test(a_moving_slice_gives_what_spins_in_straight_lines_give),
      cmocka_unit_test(fresh_tissue_enters_at_any_speed),
      cmocka_unit_test(a_rigid_rotation_keeps_the_radius),
      cmocka_unit_test(tags_move_with_the_tissue_and_stay_sharp),
      cmocka_unit_test(maps_are_read_along_the_way),
      cmocka_unit_test(the_parts_add_up_and_the_back_ends_agree),
      cmocka_unit_test(bad_flows_are_refused_and_a_run_can_be_cancelled)};
  return RUN_TESTS(argc, argv, tests);
}
