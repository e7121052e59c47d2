/* A spoiled gradient echo of 64 lines, on Poiseuille flow through its slice and on a swirl in it.
 */
#include "core/context.h"
#include "measure.h"

#include <sonde/flow.h>

#include <math.h>

enum {
  LINES = 64,
  PULSE_ROWS = 200,
  SHOT_ROWS = PULSE_ROWS + LINES + 2,
  ROWS = LINES * SHOT_ROWS
};

typedef struct simulation {
  sonde_waveform waveform;
  sonde_velocity_field flow;
  sonde_spins tissue;
  double signal[2 * LINES * LINES];
} simulation;

static sonde_status simulate(sonde_context* context, void* job) {
  simulation* s = job;
  const sonde_bloch_params params = sonde_bloch_defaults();
  return sonde_flow_signal(context, &params, &s->waveform, &s->flow, &s->tissue, 0, 1, s->signal);
}

/* A slice of 5 mm, pixels of 2 mm and 10 ms for each shot. */
static sonde_waveform gradient_echo(void) {
  static double duration[ROWS], b1[ROWS], gx[ROWS], gy[ROWS], gz[ROWS], adc[ROWS];
  const double step = 1.0 / (0.002 * LINES * SONDE_PROTON_GAMMA),
               select = 400.0 / SONDE_PROTON_GAMMA;
  for (int row = 0; row < ROWS; ++row) {
    const int n = row % SHOT_ROWS - PULSE_ROWS, line = row / SHOT_ROWS - LINES / 2;
    const double time = (n + 0.5) / PULSE_ROWS + 0.5, x = 4.0 * SONDE_PI * time;
    adc[row] = n > 0 && n <= LINES;
    duration[row] = n < 0 ? 0.01 : n == 0 ? 1.0 : n <= LINES ? 2.0 / LINES : 5.0;
    b1[row] = n < 0 ? 2.0 * sin(x) / x * pow(cos(SONDE_PI * time), 2) : 0.0;
    gx[row] = n == 0 ? -0.5 * LINES * step : adc[row] * step / duration[row];
    gy[row] = n == 0 ? line * step : n > LINES ? -0.2 * line * step : 0.0;
    gz[row] = n == 0 ? -select : n < 0 || n > LINES ? select : 0.0;
  }
  return (sonde_waveform){ROWS, duration, {b1}, {gx, gy, gz}, adc};
}

/* A tube along z, 24 mm wide, in voxels of 1 mm. */
static void measure(const bench* settings, const char* name, double swirl) {
  const int64_t side = 25,
                length =
                    sonde_max((int64_t)(40 * settings->scale * (settings->on_gpu ? 10 : 1)), 2);
  int64_t* voxels = test_memory(side * side * length, sizeof *voxels);
  float* velocity = test_memory(3 * side * side * length, sizeof *velocity);
  simulation* s = test_memory(1, sizeof *s);
  s->waveform = gradient_echo();
  s->flow = (sonde_velocity_field){{side, side, length},
                                   {-12.0, -12.0, -0.5 * (double)length},
                                   {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                                   1e-3,
                                   0,
                                   voxels,
                                   1,
                                   velocity};
  for (int64_t voxel = 0; voxel < side * side * length; ++voxel) {
    const double x = (double)(voxel % side - 12) / 12.0,
                 y = (double)(voxel / side % side - 12) / 12.0;
    const double speed = 0.5 * (1.0 - x * x - y * y), v[] = {-swirl * y, swirl * x, 1.0};
    for (int axis = 0; axis < 3; ++axis)
      velocity[3 * s->flow.count + axis] = (float)(speed * v[axis]);
    voxels[s->flow.count] = voxel;
    s->flow.count += speed > 0.0;
  }
  s->tissue = sonde_spins_defaults();
  s->tissue.size[0] = s->flow.count;
  s->tissue.size[1] = s->tissue.size[2] = 1;
  s->tissue.t1 = sonde_field_constant(1600.0);
  s->tissue.t2 = sonde_field_constant(200.0);
  bench_measure(settings, &(bench_workload){name, NULL, "voxel-shots",
                                            (double)s->flow.count * LINES, simulate, s});
}

int main(int argc, char** argv) {
  bench settings = bench_start(argc, argv);
  measure(&settings, "Flow, along a tube", 0.0);
  measure(&settings, "Flow, with a swirl", 1.0);
  return bench_finish(&settings);
}
