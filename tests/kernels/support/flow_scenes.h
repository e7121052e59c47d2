/* Waveforms and boxes of moving tissue, for the tests of flow in an MR scan. */
#ifndef SONDE_TEST_FLOW_SCENES_H
#define SONDE_TEST_FLOW_SCENES_H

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

static inline void start_waveform(void) {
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
static inline int64_t lobe(double duration, double x, double y, double z) {
  const double moments[] = {x, y, z};
  assert_true(rows.rows < MOST_ROWS);
  columns[DURATION][rows.rows] = duration;
  for (int axis = 0; axis < 3; ++axis)
    columns[GRADIENT + axis][rows.rows] = moments[axis] / (GAMMA * duration);
  return rows.rows++;
}

static inline void wait_for(double duration) { lobe(duration, 0, 0, 0); }
static inline void read_after(double duration, double x, double y) {
  columns[ADC][lobe(duration, x, y, 0)] = 1;
}

static inline void turn(int64_t row, double flip, double phase, sonde_rf_use use) {
  const double b1 = flip / 360.0 / (1e-3 * GAMMA * columns[DURATION][row]);
  columns[B1][row] = b1 * cos(phase * SONDE_RADIANS_PER_DEGREE);
  columns[B1 + 1][row] = b1 * sin(phase * SONDE_RADIANS_PER_DEGREE);
  columns[USE][row] = use;
}

static inline void excite(double flip, double phase) {
  turn(lobe(1e-3, 0, 0, 0), flip, phase, SONDE_RF_EXCITATION);
}

/* A slice of 5 mm at this z in mm. Its frequency is in the rows' phases, and perhaps within them
 * too. */
static inline void excite_slice(double flip, double z, bool has_frequency) {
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
static inline scene box_of(int64_t nx, int64_t ny, int64_t nz, double spacing, int64_t frames) {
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

static inline void move_all(scene* s, int64_t frame, double x, double y, double z) {
  for (int64_t i = 0; i < s->flow.count; ++i)
    memcpy(s->velocity + 3 * (frame * s->flow.count + i), (float[]){(float)x, (float)y, (float)z},
           3 * sizeof(float));
}

static inline void start_along_x(sonde_spins* spins) {
  spins->initial[0] = sonde_field_constant(1.0);
  spins->initial[2] = sonde_field_constant(0.0);
}

static inline sonde_field list_of(const scene* s, const double* values) {
  return sonde_field_dense(values, SONDE_FLOAT64, s->flow.count, 1, 1);
}

static inline double* new_signal(const sonde_spins* spins) {
  return test_memory(2 * sonde_waveform_sample_count(&rows) * spins->coils, sizeof(double));
}

static inline sonde_status try_signal(const scene* s, int part, int parts, double* signal) {
  const sonde_bloch_params params = sonde_bloch_defaults();
  return sonde_flow_signal(test_context(), &params, &rows, &s->flow, &s->tissue, part, parts,
                           signal);
}

static inline double* signal_of(const scene* s) {
  double* signal = new_signal(&s->tissue);
  assert_ok(try_signal(s, 0, 1, signal));
  return signal;
}

static inline float* magnetization_of(const scene* s) {
  const sonde_bloch_params params = sonde_bloch_defaults();
  float* m = test_memory(3 * s->flow.count, sizeof *m);
  assert_ok(sonde_flow_magnetization(test_context(), &params, &rows, &s->flow, &s->tissue,
                                     s->flow.count, s->points, m));
  return m;
}

static inline double relative_error(const double* signal, const double* expected, int coils) {
  double error = 0.0, size = 0.0;
  for (int64_t i = 0; i < 2 * sonde_waveform_sample_count(&rows) * coils; ++i) {
    error += pow(signal[i] - expected[i], 2);
    size += pow(expected[i], 2);
  }
  return sqrt(error / size);
}

#endif
