#include "core/random.h"
#include "mri/bloch/bloch_job.h"

#include <math.h>
#include <string.h>

sonde_spins sonde_spins_defaults(void) {
  const sonde_field one = sonde_field_constant(1.0);
  return (sonde_spins){.length_unit = 1e-3,
                       .proton_density = one,
                       .b1_scale = one,
                       .initial = {[2] = one},
                       .signal_weight = one,
                       .coils = 1,
                       .velocity_unit = 1.0,
                       .spins_per_voxel = {1, 1, 1},
                       .diffusivities = 1};
}

sonde_bloch_params sonde_bloch_defaults(void) {
  return (sonde_bloch_params){.gamma = SONDE_PROTON_GAMMA,
                              .solver = SONDE_BLOCH_EXACT,
                              .precision = SONDE_FLOAT32,
                              .tolerance = 0.01};
}

static sonde_status run(sonde_context* context, const bloch_job* job, sonde_type precision,
                        const int per_voxel[3]) {
  const double seconds_per_spin_step =
      (precision == SONDE_FLOAT64 ? 4e-9 : 0.8e-9) * (job->program.moves ? 5.0 : 1.0);
  const double steps_to_load_and_store = 20.0;
  int shape[3], spins = 1;
  for (int side = 0; side < 3; ++side)
    spins *= shape[side] = per_voxel[side] > 0 ? per_voxel[side] : 1;
  const double seconds = seconds_per_spin_step * spins * (double)job->count *
                         ((double)job->program.step_count + steps_to_load_and_store);
  bool on_gpu;
  sonde_status status;
  do {
    SONDE_TRY(sonde_choose_backend(context, seconds, &on_gpu));
    bloch_driver* driver = precision == SONDE_FLOAT64
                               ? SONDE_DRIVER(context, on_gpu, bloch_driver, sonde_bloch_f64)
                               : SONDE_DRIVER(context, on_gpu, bloch_driver, sonde_bloch_f32);
    if (job->signal)
      memset(job->signal, 0, (size_t)(job->program.sample_count * job->coils * 2) * sizeof(double));
    status = spins > 1 ? sonde_simulate_voxels(context, driver, job, shape) : driver(context, job);
  } while (sonde_falls_back_to_cpu(context, on_gpu, status));
  return status;
}

sonde_status sonde_bloch_simulate(sonde_context* context, const sonde_bloch_params* params,
                                  const sonde_waveform* waveform, const sonde_spins* spins,
                                  const sonde_bloch_result* result) {
  SONDE_BEGIN(context);
  bloch_job job;
  SONDE_TRY(sonde_open_bloch_job(context, params, waveform, spins, result, &job));
  sonde_status status =
      sonde_compile_waveform(context, waveform, params, spins, job.coils > 0, &job.program);
  if (status == SONDE_OK)
    status = run(context, &job, params->precision, spins->spins_per_voxel);
  sonde_release_program(&job.program);
  return sonde_close_bloch_job(context, waveform, &job, status);
}

sonde_status sonde_signal_add_noise(sonde_context* context, double sigma, uint64_t seed,
                                    int64_t count, double* signal) {
  SONDE_BEGIN(context);
  if (!(sigma >= 0.0 && isfinite(sigma)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "AddedNoise is %g. Give it a standard deviation, or 0 for none.", sigma);
  for (int64_t i = 0; signal && sigma > 0.0 && i < count; ++i)
    signal[i] += sigma * (double)sonde_random_normal(seed, (uint64_t)i);
  return SONDE_OK;
}
