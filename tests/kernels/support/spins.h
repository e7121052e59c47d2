/* Lists of spins for the MR tests, and their simulation. */
#ifndef SONDE_TEST_SPINS_H
#define SONDE_TEST_SPINS_H

#include "support/check.h"
#include "support/waveforms.h"

#include <complex.h>
#include <math.h>

static inline sonde_spins spins_along_z(int64_t count, double first, double step) {
  sonde_spins spins = sonde_spins_defaults();
  spins.size[0] = count;
  spins.size[1] = spins.size[2] = 1;
  spins.origin[2] = first;
  spins.step[0][2] = step;
  return spins;
}

/* From `first` to `last`, evenly. */
static inline sonde_field ramp(int64_t count, double first, double last) {
  double* values = test_memory(count, sizeof *values);
  for (int64_t i = 0; i < count; ++i)
    values[i] = first + (last - first) * (double)i / (double)(count - 1);
  return sonde_field_dense(values, SONDE_FLOAT64, count, 1, 1);
}
static inline double at(const sonde_field* field, int64_t i) {
  double value;
  sonde_field_read(field, i, 1, SONDE_FLOAT64, &value);
  return value;
}

typedef struct outcome {
  double (*m)[3];
  double *transverse, *phase, *valid;
  double complex* signal;
} outcome;

static inline sonde_bloch_params params_in(sonde_type precision) {
  sonde_bloch_params params = sonde_bloch_defaults();
  params.precision = precision;
  return params;
}

static inline outcome simulate_by(__typeof__(sonde_bloch_simulate)* model,
                                  sonde_bloch_params params, sonde_waveform waveform,
                                  const sonde_spins* spins) {
  const int64_t nx = spins->size[0], ny = spins->size[1], nz = spins->size[2], n = nx * ny * nz;
  const outcome o = {test_memory(n, sizeof *o.m), test_memory(n, 8), test_memory(n, 8),
                     test_memory(n, 8),
                     test_memory(sonde_waveform_sample_count(&waveform) * spins->coils + 1, 16)};
  sonde_bloch_result result = {.transverse =
                                   sonde_field_dense(o.transverse, SONDE_FLOAT64, nx, ny, nz),
                               .phase = sonde_field_dense(o.phase, SONDE_FLOAT64, nx, ny, nz),
                               .valid = sonde_field_dense(o.valid, SONDE_FLOAT64, nx, ny, nz),
                               .signal = (double*)o.signal};
  for (int axis = 0; axis < 3; ++axis)
    result.magnetization[axis] = sonde_field_component(o.m, SONDE_FLOAT64, nx, ny, nz, 3, axis);
  assert_ok(model(test_context(), &params, &waveform, spins, &result));
  return o;
}
static inline outcome simulate(sonde_bloch_params params, sonde_waveform waveform,
                               const sonde_spins* spins) {
  return simulate_by(sonde_bloch_simulate, params, waveform, spins);
}

static inline double complex transverse_of(const outcome* o, int64_t i) {
  return o->m[i][0] + I * o->m[i][1];
}

#define FOR_EACH_PRECISION(precision)                                                              \
  for (sonde_type precision = SONDE_FLOAT32; (precision) <= SONDE_FLOAT64; ++(precision))
static inline double tolerance_of(sonde_type precision) {
  return precision == SONDE_FLOAT64 ? 1e-7 : 2e-4;
}

#endif
