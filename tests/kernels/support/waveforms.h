/* Waveforms for the MR tests and benchmarks. */
#ifndef SONDE_TEST_WAVEFORMS_H
#define SONDE_TEST_WAVEFORMS_H

#include "core/context.h"
#include "support/data.h"

#include <sonde/bloch.h>

#include <math.h>

/* Radians in a ms, for each microtesla. */
#define GAMMA_RADIANS (2e-3 * SONDE_PI * SONDE_PROTON_GAMMA)

typedef struct row {
  double duration, b1x, b1y, gx, gy, gz, adc, adc_phase, use;
} row;

static inline sonde_waveform waveform_of(const row* rows, int64_t count) {
  double* c = test_memory(9 * count, sizeof(double));
  for (int64_t i = 0; i < count; ++i) {
    const row r = rows[i];
    const double values[9] = {r.duration, r.b1x, r.b1y,       r.gx, r.gy,
                              r.gz,       r.adc, r.adc_phase, r.use};
    for (int column = 0; column < 9; ++column)
      c[column * count + i] = values[column];
  }
  return (sonde_waveform){.rows = count,
                          .duration = c,
                          .b1 = {c + count, c + 2 * count},
                          .gradient = {c + 3 * count, c + 4 * count, c + 5 * count},
                          .adc = c + 6 * count,
                          .adc_phase = c + 7 * count,
                          .rf_use = c + 8 * count};
}
#define WAVEFORM(...)                                                                              \
  waveform_of((const row[]){__VA_ARGS__}, sizeof((const row[]){__VA_ARGS__}) / sizeof(row))

static inline row hard_pulse(double degrees, double phase, double duration) {
  const double b1 = degrees * SONDE_RADIANS_PER_DEGREE / (GAMMA_RADIANS * duration);
  return (row){.duration = duration,
               .b1x = b1 * cos(phase * SONDE_RADIANS_PER_DEGREE),
               .b1y = b1 * sin(phase * SONDE_RADIANS_PER_DEGREE)};
}

/* It winds so many turns in a mm along each axis. */
static inline row gradient_lobe(double duration, double x, double y, double z) {
  const double strength = 1e3 / (SONDE_PROTON_GAMMA * duration);
  return (row){duration, .gx = strength * x, .gy = strength * y, .gz = strength * z};
}

typedef struct row_list {
  row* rows;
  int64_t count;
} row_list;

static inline row_list room_for_rows(int64_t most) {
  return (row_list){test_memory(most, sizeof(row)), 0};
}
static inline void add_row(row_list* list, row next) { list->rows[list->count++] = next; }

/* A sinc with a Hann window and a time-bandwidth product of 4, in `rows` rows, for a slice along z.
 * It winds 4 / thickness turns in a mm. */
static inline void add_sinc(row_list* list, row whole, int rows, double thickness, double place) {
  double area = 0.0;
  for (int pass = 0; pass < 2; ++pass)
    for (int n = 0; n < rows; ++n) {
      const double x = SONDE_PI * (4.0 * (n + 0.5) / rows - 2.0);
      const double shape = sin(x) / x * (1.0 + cos(0.5 * x)), turn = -2.0 * x * place / thickness;
      area += pass == 0 ? shape / rows : 0.0;
      if (pass == 1)
        add_row(list, (row){whole.duration / rows,
                            shape / area * (whole.b1x * cos(turn) - whole.b1y * sin(turn)),
                            shape / area * (whole.b1y * cos(turn) + whole.b1x * sin(turn)),
                            .gz = gradient_lobe(whole.duration, 0, 0, 4.0 / thickness).gz,
                            .use = whole.use});
    }
}

/* An RF-spoiled gradient echo. Lengths are in mm and times in ms. */
typedef struct gradient_echo {
  int samples, lines, dummies;
  double voxel, flip, pulse, echo_time, repetition_time;
  double spoiler[3];       /* turns in a mm over one repetition */
  int pulse_rows;          /* 0 for a hard pulse */
  double thickness, apart; /* with slices `apart`, each line is taken in two, at +- half of that */
  double turn;             /* radians from line to line, for spokes in the place of rows */
  bool leaves_encoding;    /* the phase encoding is not wound back */
} gradient_echo;

static inline double spoiling_phase(int pulse) { return fmod(58.5 * pulse * (pulse + 1), 360.0); }

static inline row turned_about_z(row r, double angle) {
  const double x = r.gx;
  r.gx = cos(angle) * x - sin(angle) * r.gy;
  r.gy = sin(angle) * x + cos(angle) * r.gy;
  return r;
}

/* The readout takes 1 ms, and has k = 0 at sample number samples / 2. */
static inline sonde_waveform gradient_echo_rows(gradient_echo s) {
  const int slices = s.apart > 0.0 ? 2 : 1, pulses = slices * (s.dummies + s.lines);
  const int middle = s.samples / 2, middle_line = s.lines / 2;
  const double step = 1.0 / (s.samples * s.voxel), dwell = 1.0 / s.samples;
  const double slice = s.pulse_rows > 0 ? 2.0 / s.thickness : 0.0;
  const double lead = s.echo_time - 0.5 * s.pulse - (middle + 1) * dwell;
  row_list list = room_for_rows((int64_t)pulses * (s.pulse_rows + s.samples + 3));
  for (int n = 0; n < pulses; ++n) {
    const int line = n / slices - s.dummies;
    const double phase = spoiling_phase(n / slices), angle = s.turn * line;
    const double y = s.turn == 0.0 && line >= 0 ? (line - middle_line) / (s.lines * s.voxel) : 0.0;
    if (s.pulse_rows > 0)
      add_sinc(&list, hard_pulse(s.flip, phase, s.pulse), s.pulse_rows, s.thickness,
               (n % slices - 0.5) * s.apart);
    else
      add_row(&list, hard_pulse(s.flip, phase, s.pulse));
    add_row(&list, turned_about_z(gradient_lobe(lead, -(middle + 1) * step, y, -slice), angle));
    row sample = turned_about_z(gradient_lobe(dwell, step, 0, 0), angle);
    sample.adc = line >= 0;
    sample.adc_phase = phase;
    for (int i = 0; i < s.samples; ++i)
      add_row(&list, sample);
    const row spoiler =
        gradient_lobe(s.repetition_time / slices - s.pulse - lead - 1.0,
                      s.spoiler[0] - (s.samples - middle - 1) * step,
                      s.spoiler[1] - (s.leaves_encoding ? 0.0 : y), s.spoiler[2] - slice);
    add_row(&list, turned_about_z(spoiler, angle));
  }
  return waveform_of(list.rows, list.count);
}

#endif
