/* What comes before and after any simulation of spins. */
#include "mri/bloch/bloch_job.h"

#include "core/field.h"
#include "mri/bloch/waveform.h"

#include <string.h>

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
  if (spins->shims < 0 || spins->shims > SONDE_MOST_SHIMS || (spins->shims > 0 && !spins->transmit))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There are %d shims. Give transmit maps for up to %d of them.", spins->shims,
                      SONDE_MOST_SHIMS);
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
  SONDE_TRY(sonde_check_inputs(context, "A transmit map", spins->transmit, 2 * spins->shims,
                               spins->size));
  return sonde_check_inputs(context, "Sensitivities", spins->sensitivities,
                            spins->sensitivities ? 2 * spins->coils : 0, spins->size);
}

static sonde_status check_shims(sonde_context* context, const sonde_waveform* waveform, int shims) {
  for (int64_t row = 0; waveform->rf_shim && row < waveform->rows; ++row)
    if (waveform_shim(waveform, row) >= sonde_max(shims, 1))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The waveform uses shim %d, but the spins have transmit maps for %d. Give "
                        "them one for each shim.",
                        waveform_shim(waveform, row), shims);
  return SONDE_OK;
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

sonde_status sonde_fail_for_null_argument(sonde_context* context) {
  return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                    "An argument is NULL. Pass the parameters, the spins and the result.");
}

sonde_status sonde_open_bloch_job(sonde_context* context, const sonde_bloch_params* params,
                                  const sonde_waveform* waveform, const sonde_spins* spins,
                                  const sonde_bloch_result* result, bloch_job* job) {
  if (!params || !spins || !result)
    return sonde_fail_for_null_argument(context);
  SONDE_TRY(sonde_waveform_check(context, waveform, params->gamma));
  return sonde_fill_bloch_job(context, params, waveform, spins, result, job);
}

sonde_status sonde_fill_bloch_job(sonde_context* context, const sonde_bloch_params* params,
                                  const sonde_waveform* waveform, const sonde_spins* spins,
                                  const sonde_bloch_result* result, bloch_job* job) {
  *job = (bloch_job){0};
  SONDE_TRY(check_params(context, params, spins));
  SONDE_TRY(check_shims(context, waveform, spins->shims));
  SONDE_TRY(take_fields(context, spins, result, job));
  job->count = sonde_sample_count(spins->size);
  memcpy(job->lattice.size, spins->size, sizeof spins->size);
  memcpy(job->lattice.origin, spins->origin, sizeof spins->origin);
  memcpy(job->lattice.step, spins->step, sizeof spins->step);
  job->signal = result->signal && sonde_waveform_sample_count(waveform) > 0 ? result->signal : NULL;
  job->coils = job->signal ? spins->coils : 0;
  job->shims = spins->shims;

  job->invalid = sonde_allocate_zeros(context, 1, sizeof *job->invalid);
  job->maps = sonde_allocate(context, bloch_map_count(job), sizeof *job->maps);
  if (!job->invalid || !job->maps)
    return sonde_close_bloch_job(context, waveform, job, SONDE_ERROR_MEMORY);
  for (int part = 0; part < 2 * job->coils; ++part)
    job->maps[part] =
        spins->sensitivities ? spins->sensitivities[part] : sonde_field_constant(part == 0);
  for (int part = 0; part < 2 * job->shims; ++part)
    job->maps[2 * job->coils + part] = spins->transmit[part];
  return SONDE_OK;
}

void sonde_store_magnetization(const bloch_job* job, int64_t first, int64_t count, double* rows) {
  for (int64_t i = 0; i < count; ++i) {
    const double x = rows[OUT_MAGNETIZATION * count + i],
                 y = rows[(OUT_MAGNETIZATION + 1) * count + i];
    rows[OUT_TRANSVERSE * count + i] = sqrt(x * x + y * y);
    rows[OUT_PHASE * count + i] = atan2(y, x) / SONDE_RADIANS_PER_DEGREE;
    rows[OUT_VALID * count + i] = !isnan(x);
  }
  for (int output = 0; output < OUT_COUNT; ++output)
    sonde_field_write(&job->outputs[output], first, count, SONDE_FLOAT64, rows + output * count);
}

sonde_status sonde_close_bloch_job(sonde_context* context, const sonde_waveform* waveform,
                                   bloch_job* job, sonde_status status) {
  if (status == SONDE_OK && job->signal)
    apply_receiver_phase(waveform, job->coils, job->signal);
  if (status == SONDE_OK && *job->invalid > 0)
    sonde_warn(context, "Some spins have a negative relaxation time or diffusivity, or a value "
                        "that is not finite. They hold NaN, "
                        "have 0 in Valid and are left out of the signal.");
  sonde_free(job->invalid);
  sonde_free(job->maps);
  return status;
}
