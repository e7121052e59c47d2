/* Flowing tissue against closed forms, spins in straight lines, and the phase graph. */
#include "core/context.h"
#include "support/check.h"

#include <sonde/flow.h>

#include <math.h>
#include <string.h>

#define GAMMA SONDE_PROTON_GAMMA

/* ---- Waveforms ---- */

enum {
  DURATION,
  B1,
  GRADIENT = B1 + 2,
  ADC = GRADIENT + 3,
  USE,
  FREQUENCY,
  SHIM,
  COLUMNS,
  MOST_ROWS = 8192
};

static double columns[COLUMNS][MOST_ROWS];
static sonde_waveform rows;

static void start_waveform(void) {
  memset(columns, 0, sizeof columns);
  rows = (sonde_waveform){0,
                          columns[DURATION],
                          {columns[B1], columns[B1 + 1]},
                          {columns[GRADIENT], columns[GRADIENT + 1], columns[GRADIENT + 2]},
                          columns[ADC],
                          .rf_use = columns[USE],
                          .rf_frequency = columns[FREQUENCY],
                          .rf_shim = columns[SHIM]};
}

/* The moments are in turns/m. */
static int64_t lobe(double duration, double x, double y, double z) {
  const double moments[] = {x, y, z};
  assert_true(rows.rows < MOST_ROWS);
  columns[DURATION][rows.rows] = duration;
  for (int axis = 0; axis < 3; ++axis)
    columns[GRADIENT + axis][rows.rows] = moments[axis] / (GAMMA * duration);
  return rows.rows++;
}

static void wait_for(double duration) { lobe(duration, 0, 0, 0); }
static void read_after(double duration, double x, double y) {
  columns[ADC][lobe(duration, x, y, 0)] = 1;
}

static void turn(int64_t row, double flip, double phase, sonde_rf_use use) {
  const double b1 = flip / 360.0 / (1e-3 * GAMMA * columns[DURATION][row]);
  columns[B1][row] = b1 * cos(phase * SONDE_RADIANS_PER_DEGREE);
  columns[B1 + 1][row] = b1 * sin(phase * SONDE_RADIANS_PER_DEGREE);
  columns[USE][row] = use;
}

static void excite(double flip, double phase) {
  turn(lobe(1e-3, 0, 0, 0), flip, phase, SONDE_RF_EXCITATION);
}

/* A slice of 5 mm at this z in mm. Its frequency is in the rows' phases, and perhaps within them
 * too. */
static void excite_slice(double flip, double z, bool has_frequency) {
  const int count = 400;
  const double turns = 0.8 * z; /* in the whole pulse, of 2 ms */
  for (int i = 0; i < count; ++i) {
    const double t = (i + 0.5) / count - 0.5, x = 4.0 * SONDE_PI * t;
    const int64_t row = lobe(2.0 / count, 0, 0, 800.0 / count);
    turn(row, flip * 4.0 / count * sin(x) / x * pow(cos(SONDE_PI * t), 2),
         -360.0 * turns * (t - (has_frequency ? 0.5 / count : 0.0)), SONDE_RF_EXCITATION);
    columns[FREQUENCY][row] = has_frequency ? 500.0 * turns : 0.0;
  }
  lobe(0.5, 0, 0, -400.0);
}

/* ---- Flows ---- */

typedef struct scene {
  sonde_velocity_field flow;
  sonde_spins tissue;
  float* velocity;
  double* points; /* the voxels' centres */
} scene;

/* It fills a box around the origin, with voxels of this size in mm, and stands still. */
static scene box_of(int64_t nx, int64_t ny, int64_t nz, double spacing, int64_t frames) {
  const int64_t count = nx * ny * nz;
  int64_t* voxels = test_memory(count, sizeof *voxels);
  scene s = {{{nx, ny, nz}, .length_unit = 1e-3, count, voxels, frames},
             sonde_spins_defaults(),
             test_memory(3 * count * frames, sizeof(float)),
             test_memory(3 * count, sizeof(double))};
  s.flow.velocity = s.velocity;
  s.tissue.size[0] = count;
  s.tissue.size[1] = s.tissue.size[2] = 1;
  for (int64_t axis = 0, stride = 1; axis < 3; stride *= s.flow.size[axis++]) {
    s.flow.step[axis][axis] = spacing;
    s.flow.origin[axis] = -0.5 * spacing * (double)(s.flow.size[axis] - 1);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = i / stride % s.flow.size[axis];
      s.points[3 * (voxels[i] = i) + axis] = s.flow.origin[axis] + spacing * (double)index;
    }
  }
  return s;
}

static void move_all(scene* s, int64_t frame, double x, double y, double z) {
  for (int64_t i = 0; i < s->flow.count; ++i)
    memcpy(s->velocity + 3 * (frame * s->flow.count + i), (float[]){(float)x, (float)y, (float)z},
           3 * sizeof(float));
}

static void start_along_x(sonde_spins* spins) {
  spins->initial[0] = sonde_field_constant(1.0);
  spins->initial[2] = sonde_field_constant(0.0);
}

static sonde_field list_of(const scene* s, const double* values) {
  return sonde_field_dense(values, SONDE_FLOAT64, s->flow.count, 1, 1);
}

static double* new_signal(const sonde_spins* spins) {
  return test_memory(2 * sonde_waveform_sample_count(&rows) * spins->coils, sizeof(double));
}

static sonde_status try_signal(const scene* s, int part, int parts, double* signal) {
  const sonde_bloch_params params = sonde_bloch_defaults();
  return sonde_flow_signal(test_context(), &params, &rows, &s->flow, &s->tissue, part, parts,
                           signal);
}

static double* signal_of(const scene* s) {
  double* signal = new_signal(&s->tissue);
  assert_ok(try_signal(s, 0, 1, signal));
  return signal;
}

static float* magnetization_of(const scene* s) {
  const sonde_bloch_params params = sonde_bloch_defaults();
  float* m = test_memory(3 * s->flow.count, sizeof *m);
  assert_ok(sonde_flow_magnetization(test_context(), &params, &rows, &s->flow, &s->tissue,
                                     s->flow.count, s->points, m));
  return m;
}

static double relative_error(const double* signal, const double* expected, int coils) {
  double error = 0.0, size = 0.0;
  for (int64_t i = 0; i < 2 * sonde_waveform_sample_count(&rows) * coils; ++i) {
    error += pow(signal[i] - expected[i], 2);
    size += pow(expected[i], 2);
  }
  return sqrt(error / size);
}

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

/* ---- Echoes ---- */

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
  play_train((train){40, 117.0, {830.0}, true, .has_slice = true, .turning = 0.05});
  assert_ok(try_signal(&s, 0, 1, signal));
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
      cmocka_unit_test(creeping_tissue_has_the_echoes_of_the_phase_graph),
      cmocka_unit_test(creeping_tissue_has_the_steady_states_of_the_phase_graph),
      cmocka_unit_test(a_plug_has_the_echoes_of_spins_in_straight_lines),
      cmocka_unit_test(shear_destroys_the_echoes),
      cmocka_unit_test(the_magnetisation_has_the_echoes_too),
      cmocka_unit_test(echoes_that_cannot_be_followed_are_refused),
      cmocka_unit_test(the_parts_add_up_and_the_back_ends_agree),
      cmocka_unit_test(bad_flows_are_refused_and_a_run_can_be_cancelled)};
  return RUN_TESTS(argc, argv, tests);
}
