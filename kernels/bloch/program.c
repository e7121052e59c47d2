#include "bloch/program.h"

#include "bloch/waveform.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Runs twice: without arrays it only counts. */
typedef struct compiler {
  bloch_program* program;
  sonde_type precision;
  bloch_run last;
  double last_duration;
} compiler;

static void emit(compiler* c, bloch_action action, const double step[STEP_NUMBERS]) {
  bloch_program* program = c->program;
  /* Durations taken from a Time column differ in their last digits. */
  const bool same_duration =
      fabs(step[STEP_DURATION] - c->last_duration) <= 1e-9 * c->last_duration;
  if (program->run_count == 0 || action != c->last.action || action == BLOCH_PRECESS ||
      c->last.count == BLOCH_LONGEST_RUN || (action == BLOCH_DRIVE && !same_duration)) {
    c->last = (bloch_run){action, 0, program->step_count, program->sample_count, 0.0};
    c->last_duration = step[STEP_DURATION];
    ++program->run_count;
  }
  ++c->last.count;
  c->last.largest_flip = fmax(c->last.largest_flip, hypot(step[STEP_RF], step[STEP_RF + 1]));
  if (program->runs) {
    program->runs[program->run_count - 1] = c->last;
    const sonde_field steps = sonde_field_dense(program->steps, c->precision,
                                                (program->step_count + 1) * STEP_NUMBERS, 1, 1);
    sonde_field_write(&steps, program->step_count * STEP_NUMBERS, STEP_NUMBERS, SONDE_FLOAT64,
                      step);
  }
  ++program->step_count;
  program->sample_count += action == BLOCH_SAMPLE;
}

static void read_row(const sonde_waveform* waveform, int64_t row, double gamma, double length_unit,
                     double step[STEP_NUMBERS]) {
  const double turns = gamma * waveform->duration[row];
  for (int axis = 0; axis < 3; ++axis)
    step[STEP_MOMENT + axis] =
        TURNS_PER_MILLITESLA * turns * length_unit * waveform_value(waveform->gradient[axis], row);
  step[STEP_DURATION] = waveform->duration[row];
  for (int axis = 0; axis < 2; ++axis)
    step[STEP_RF + axis] = TURNS_PER_MICROTESLA * turns * waveform_value(waveform->b1[axis], row);
}

static void end_precession(compiler* c, double pending[STEP_NUMBERS]) {
  if (pending[STEP_DURATION] > 0.0)
    emit(c, BLOCH_PRECESS, pending);
  memset(pending, 0, STEP_NUMBERS * sizeof *pending);
}

static void translate(const sonde_waveform* waveform, const sonde_bloch_params* params,
                      double length_unit, bool sampled, bloch_program* program) {
  compiler c = {.program = program, .precision = params->precision};
  program->run_count = program->step_count = program->sample_count = 0;
  double pending[STEP_NUMBERS] = {0}, step[STEP_NUMBERS] = {0};
  for (int64_t row = 0; row < waveform->rows; ++row) {
    read_row(waveform, row, params->gamma, length_unit, step);
    if (params->solver == SONDE_BLOCH_CRANK_NICOLSON) {
      emit(&c, BLOCH_CRANK_NICOLSON, step);
    } else if (step[STEP_RF] != 0.0 || step[STEP_RF + 1] != 0.0) {
      end_precession(&c, pending);
      emit(&c, BLOCH_DRIVE, step);
    } else {
      for (int i = STEP_MOMENT; i <= STEP_DURATION; ++i)
        pending[i] += step[i];
    }
    if (sampled && waveform_is_sampled(waveform, row))
      emit(&c, BLOCH_SAMPLE, pending);
  }
  end_precession(&c, pending);
}

sonde_status sonde_compile_waveform(sonde_context* context, const sonde_waveform* waveform,
                                    const sonde_bloch_params* params, double length_unit,
                                    bool sampled, bloch_program* program) {
  *program = (bloch_program){0};
  translate(waveform, params, length_unit, sampled, program);
  program->runs = sonde_allocate(context, program->run_count, sizeof *program->runs);
  program->steps = sonde_allocate(context, program->step_count * STEP_NUMBERS,
                                  (size_t)sonde_type_bytes(params->precision));
  if (!program->runs || !program->steps) {
    sonde_release_program(program);
    return SONDE_ERROR_MEMORY;
  }
  translate(waveform, params, length_unit, sampled, program);
  return SONDE_OK;
}

void sonde_release_program(bloch_program* program) {
  free(program->runs);
  free(program->steps);
  *program = (bloch_program){0};
}
