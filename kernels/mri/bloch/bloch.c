#include "core/field.h"
#include "core/random.h"
#include "mri/bloch/bloch_job.h"
#include "mri/bloch/waveform.h"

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
                       .spins_per_voxel = {1, 1, 1}};
}

sonde_bloch_params sonde_bloch_defaults(void) {
  return (sonde_bloch_params){
      .gamma = SONDE_PROTON_GAMMA, .solver = SONDE_BLOCH_EXACT, .precision = SONDE_FLOAT32};
}

static sonde_status check_params(sonde_context* context, const sonde_bloch_params* params,
                                 const sonde_spins* spins) {
  if (params->solver != SONDE_BLOCH_EXACT && params->solver != SONDE_BLOCH_CRANK_NICOLSON)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Solver is %d. Use Exact or CrankNicolson.",
                      (int)params->solver);
  if (params->precision != SONDE_FLOAT32 && params->precision != SONDE_FLOAT64)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Precision is %d. Use Single or Double.",
                      (int)params->precision);
  if (!(spins->length_unit > 0.0 && isfinite(spins->length_unit)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The length unit is %g. Give the metres in one unit of the coordinates.",
                      spins->length_unit);
  if (spins->coils < 1 || spins->coils > 1024 || (spins->coils > 1 && !spins->sensitivities))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There are %d coils. Give sensitivities for 1 to 1024 of them.",
                      spins->coils);
  if (!isfinite(spins->velocity_unit))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "VelocityScale is %g. Give the m/s in one unit of Velocity.",
                      spins->velocity_unit);
  const int* shape = spins->spins_per_voxel;
  if (shape[0] < 0 || shape[1] < 0 || shape[2] < 0 ||
      fmax(shape[0], 1) * fmax(shape[1], 1) * fmax(shape[2], 1) > 1e6)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "SpinsPerVoxel is %d, %d, %d. Give 1 or more along each axis, and at most a "
                      "million in all.",
                      shape[0], shape[1], shape[2]);
  for (int side = 0; side < 3; ++side)
    if (shape[side] > 1 && !spins->step[side][0] && !spins->step[side][1] && !spins->step[side][2])
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "SpinsPerVoxel is above 1, but the spins have no voxels. Set it to 1, 1, "
                        "1, or apply Resample To Image first.");
  return sonde_check_size(context, "The grid of spins", spins->size);
}

static sonde_status take_fields(sonde_context* context, const sonde_spins* spins,
                                const sonde_bloch_result* result, bloch_job* job) {
  const struct {
    const char* name;
    const sonde_field* fields;
    int first, count;
  } inputs[] = {{"The position", spins->position, IN_POSITION, 3},
                {"ProtonDensity", &spins->proton_density, IN_DENSITY, 1},
                {"T1", &spins->t1, IN_T1, 1},
                {"T2", &spins->t2, IN_T2, 1},
                {"OffResonance", &spins->off_resonance, IN_OFF_RESONANCE, 1},
                {"B1Scale", &spins->b1_scale, IN_B1_SCALE, 1},
                {"InitialMagnetization", spins->initial, IN_INITIAL, 3},
                {"The signal weight", &spins->signal_weight, IN_WEIGHT, 1},
                {"Velocity", spins->velocity, IN_VELOCITY, 3}};
  for (size_t i = 0; i < sizeof inputs / sizeof *inputs; ++i) {
    SONDE_TRY(sonde_check_inputs(context, inputs[i].name, inputs[i].fields, inputs[i].count,
                                 spins->size));
    const bool is_time = inputs[i].first == IN_T1 || inputs[i].first == IN_T2;
    for (int c = 0; c < inputs[i].count; ++c) {
      const sonde_field field = job->inputs[inputs[i].first + c] = inputs[i].fields[c];
      if (!field.data && !(is_time ? field.constant >= 0.0 : isfinite(field.constant)))
        return sonde_fail(context, SONDE_ERROR_ARGUMENT, "%s is %g. Give it %s.", inputs[i].name,
                          field.constant,
                          is_time ? "a time in ms, or 0 for no relaxation" : "a finite value");
    }
  }
  memcpy(job->outputs, result->magnetization, sizeof result->magnetization);
  job->outputs[OUT_TRANSVERSE] = result->transverse;
  job->outputs[OUT_PHASE] = result->phase;
  job->outputs[OUT_VALID] = result->valid;
  SONDE_TRY(sonde_check_outputs(context, "An output of the simulation", job->outputs, OUT_COUNT,
                                spins->size));
  return sonde_check_inputs(context, "Sensitivities", job->sensitivities, 2 * job->coils,
                            spins->size);
}

static void apply_receiver_phase(const sonde_waveform* waveform, int coils, double* signal) {
  for (int64_t row = 0; waveform->adc_phase && row < waveform->rows; ++row) {
    if (!waveform_is_sampled(waveform, row))
      continue;
    const double angle = fmod(waveform->adc_phase[row], 360.0) * SONDE_RADIANS_PER_DEGREE;
    for (int coil = 0; coil < coils; ++coil, signal += 2) {
      const double real = signal[0], imaginary = signal[1];
      signal[0] = real * cos(angle) + imaginary * sin(angle);
      signal[1] = imaginary * cos(angle) - real * sin(angle);
    }
  }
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
  if (!params || !spins || !result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "An argument is NULL. Pass the parameters, the spins and the result.");
  SONDE_TRY(check_params(context, params, spins));
  SONDE_TRY(sonde_waveform_check(context, waveform, params->gamma));

  const sonde_field uniform_coil[2] = {sonde_field_constant(1.0), sonde_field_constant(0.0)};
  int64_t invalid = 0;
  bloch_job job = {.count = sonde_sample_count(spins->size),
                   .coils = spins->coils,
                   .sensitivities = spins->sensitivities ? spins->sensitivities : uniform_coil,
                   .signal = result->signal,
                   .invalid = &invalid};
  memcpy(job.lattice.size, spins->size, sizeof spins->size);
  memcpy(job.lattice.origin, spins->origin, sizeof spins->origin);
  memcpy(job.lattice.step, spins->step, sizeof spins->step);
  SONDE_TRY(take_fields(context, spins, result, &job));

  SONDE_TRY(
      sonde_compile_waveform(context, waveform, params, spins, job.signal != NULL, &job.program));
  const sonde_status status = run(context, &job, params->precision, spins->spins_per_voxel);
  sonde_release_program(&job.program);
  SONDE_TRY(status);
  if (job.signal)
    apply_receiver_phase(waveform, job.coils, job.signal);
  if (invalid > 0)
    sonde_warn(context,
               "Some spins have a negative T1 or T2, or a value that is not finite. They hold NaN, "
               "have 0 in Valid and are left out of the signal.");
  return SONDE_OK;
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
