/* RF-spoiled gradient echoes of a head of three tissues, with maps of B0 and B1. */
#include "measure.h"
#include "support/waveforms.h"

#include <stdio.h>

enum {
  DENSITY,
  T1,
  T2,
  OFF_RESONANCE,
  B1_SCALE,
  MAPS
};

typedef struct simulation {
  sonde_bloch_params params;
  sonde_waveform waveform;
  sonde_spins spins;
  sonde_bloch_result result;
  double* maps;
} simulation;

static sonde_status simulate(sonde_context* context, void* job) {
  const simulation* s = job;
  return sonde_phase_graph_simulate(context, &s->params, &s->waveform, &s->spins, &s->result);
}

/* Rings of white matter, grey matter and fluid. They fill the field of view to its corners. */
static simulation head_in(gradient_echo sequence) {
  const int64_t side = sequence.samples, count = side * side;
  simulation s = {sonde_bloch_defaults(), gradient_echo_rows(sequence), sonde_spins_defaults(),
                  .maps = test_memory(MAPS * count, sizeof(double))};
  const double tissues[3][3] = {{0.7, 830, 70}, {0.85, 1330, 100}, {1.0, 4000, 2000}};
  for (int64_t i = 0; i < count; ++i) {
    const int64_t line = i / side;
    const double x = (double)(i % side) / (double)side - 0.5, y = (double)line / (double)side - 0.5;
    const double ring = fmod(8.0 * hypot(x, y), 1.0);
    for (int map = DENSITY; map <= T2; ++map)
      s.maps[map * count + i] = tissues[(ring > 0.45) + (ring > 0.85)][map];
    s.maps[OFF_RESONANCE * count + i] = 60.0 * sin(3.0 * x + 1.7 * y) + 40.0 * y * y;
    s.maps[B1_SCALE * count + i] = 1.15 - 0.7 * (x * x + y * y) + 0.1 * x;
  }
  sonde_field* fields[MAPS] = {&s.spins.proton_density, &s.spins.t1, &s.spins.t2,
                               &s.spins.off_resonance, &s.spins.b1_scale};
  for (int map = 0; map < MAPS; ++map)
    *fields[map] = sonde_field_dense(s.maps + map * count, SONDE_FLOAT64, side, side, 1);
  for (int axis = 0; axis < 3; ++axis) {
    s.spins.size[axis] = axis < 2 ? side : 1;
    s.spins.step[axis][axis] = sequence.voxel;
    s.spins.origin[axis] = axis < 2 ? -0.5 * sequence.voxel * (double)side : 0.0;
  }
  s.result.signal = test_memory(2 * count, sizeof(double));
  return s;
}

/* Against the signal at a tolerance of 1e-5, which it gives. */
static const double* note_error(const bench* settings, simulation s, char note[64]) {
  const int64_t numbers = 2 * s.spins.size[0] * s.spins.size[1];
  const double* signal = s.result.signal;
  bool works = simulate(settings->context, &s) == SONDE_OK;
  s.params.tolerance = 1e-5;
  s.result.signal = test_memory(numbers, sizeof(double));
  works = works && simulate(settings->context, &s) == SONDE_OK;
  double error = 0.0, size = 0.0;
  for (int64_t i = 0; i < numbers; ++i) {
    error += pow(signal[i] - s.result.signal[i], 2.0);
    size += pow(s.result.signal[i], 2.0);
  }
  snprintf(note, 64, "error %.1e", works ? sqrt(error / size) : NAN);
  return s.result.signal;
}

static void measure(const bench* settings, const char* name, simulation* s, const char* note) {
  const double voxels = (double)(s->spins.size[0] * s->spins.size[1]);
  bench_measure(settings, &(bench_workload){.name = name,
                                            .unit = "voxels",
                                            .items = voxels,
                                            .run = simulate,
                                            .job = s,
                                            .note = note});
}

int main(int argc, char** argv) {
  bench settings = bench_start(argc, argv);
  char note[64];
  /* The peer's pulses take no time and select nothing. */
  simulation hard = head_in((gradient_echo){64, 64, 64, 4.0, 15.0, 1e-3, 3.0, 10.0, {0.5}});
  const double* converged = note_error(&settings, hard, note);
  bench_save_input(&settings, "graph_maps", hard.maps, SONDE_FLOAT64, 3, (int64_t[]){MAPS, 64, 64});
  bench_save_input(&settings, "graph_signal", converged, SONDE_FLOAT64, 2, (int64_t[]){4096, 2});
  bench_save_input(&settings, "graph_waveform", hard.waveform.duration, SONDE_FLOAT64, 2,
                   (int64_t[]){8, hard.waveform.rows});
  measure(&settings, "Phase graph, 64 x 64 FLASH", &hard, note);

  const int side = 2 * (int)(128.0 * sqrt(settings.scale));
  simulation slice = head_in((gradient_echo){
      side, side, 0, 1.0, 10.0, 3.0, 5.0, 12.0, {2.0, 0.0, 2.0}, 3000, .thickness = 3.0});
  measure(&settings, "Phase graph, 256 x 256 FLASH with its slice profile", &slice, NULL);
  return bench_finish(&settings);
}
