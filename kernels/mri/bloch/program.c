#include "mri/bloch/program.h"

#include "mri/bloch/waveform.h"

#include <math.h>
#include <string.h>

/* Runs twice: without arrays it only counts. */
typedef struct compiler {
  const sonde_waveform* waveform;
  const sonde_bloch_params* params;
  const sonde_spins* spins;
  bloch_program* program;
  bloch_run last;
  double last_duration;
  int64_t steady_first, steady_end; /* the rows of the last stretch with one gradient */
} compiler;

/* Durations taken from a Time column differ in their last digits. */
static bool same_duration(double a, double b) { return fabs(a - b) <= 1e-9 * b; }

/* Until here, STEP_DRIFT holds turns, which add up from row to row. */
static void emit(compiler* c, bloch_action action, const double given[STEP_NUMBERS], bool new_run) {
  bloch_program* program = c->program;
  double step[STEP_NUMBERS];
  memcpy(step, given, sizeof step);
  step[STEP_RF_SQUARE] = step[STEP_RF] * step[STEP_RF] + step[STEP_RF + 1] * step[STEP_RF + 1];
  for (int axis = 0; axis < 3 && program->moves && step[STEP_DURATION] > 0.0; ++axis)
    step[STEP_DRIFT + axis] /= step[STEP_DURATION];
  if (new_run || program->run_count == 0 || action != c->last.action ||
      c->last.count == BLOCH_LONGEST_RUN ||
      (action == BLOCH_DRIVE && !same_duration(step[STEP_DURATION], c->last_duration))) {
    c->last = (bloch_run){action, 0, program->step_count, program->sample_count, 0.0};
    c->last_duration = step[STEP_DURATION];
    ++program->run_count;
  }
  ++c->last.count;
  if (program->runs) {
    c->last.largest_flip = fmax(c->last.largest_flip, sqrt(step[STEP_RF_SQUARE]));
    program->runs[program->run_count - 1] = c->last;
    const int64_t first = program->step_count * STEP_NUMBERS;
    if (c->params->precision == SONDE_FLOAT64)
      memcpy((double*)program->steps + first, step, sizeof step);
    else
      for (int i = 0; i < STEP_NUMBERS; ++i)
        ((float*)program->steps)[first + i] = (float)step[i];
  }
  ++program->step_count;
  program->sample_count += action == BLOCH_SAMPLE;
}

/* A part of a row, which starts at `time`. */
static void read_row(const compiler* c, int64_t row, double time, double duration,
                     double step[STEP_NUMBERS]) {
  const double turns = c->params->gamma * duration;
  const double travel =
      c->program->moves ? 1e-3 * c->spins->velocity_unit * (time + 0.5 * duration) : 0.0; /* m */
  for (int axis = 0; axis < 3; ++axis) {
    const double moment =
        TURNS_PER_MILLITESLA * turns * waveform_value(c->waveform->gradient[axis], row);
    step[STEP_MOMENT + axis] = moment * c->spins->length_unit;
    step[STEP_DRIFT + axis] = moment * travel;
  }
  step[STEP_DURATION] = duration;
  for (int axis = 0; axis < 2; ++axis)
    step[STEP_RF + axis] =
        TURNS_PER_MICROTESLA * turns * waveform_value(c->waveform->b1[axis], row);
}

static bool continues_steadily(const compiler* c, int64_t first, int64_t row) {
  const sonde_waveform* w = c->waveform;
  /* The series of steady_rotation() then errs by 3e-9, or 1e-14 in double precision. */
  const double most_turns =
      (c->params->precision == SONDE_FLOAT64 ? 0.0044 : 0.036) / BLOCH_STEADY_B1_SCALE;
  const double turns = TURNS_PER_MICROTESLA * fabs(c->params->gamma) * w->duration[row] *
                       waveform_rf_amplitude(w, row);
  bool steady = turns > 0.0 && turns <= most_turns && !waveform_is_sampled(w, row) &&
                same_duration(w->duration[row], w->duration[first]);
  for (int axis = 0; axis < 3; ++axis)
    steady &= waveform_value(w->gradient[axis], row) == waveform_value(w->gradient[axis], first);
  return steady;
}

static void emit_drive(compiler* c, int64_t row, double time) {
  const int64_t fewest_steady_rows = 8;
  if (row >= c->steady_end && !c->program->moves) {
    c->steady_first = c->steady_end = row;
    while (c->steady_end < c->waveform->rows && continues_steadily(c, row, c->steady_end))
      ++c->steady_end;
  }
  const bool steady = c->steady_end - c->steady_first >= fewest_steady_rows;
  /* The field of a moving spin changes within a row. */
  const double duration = c->waveform->duration[row], longest_in_motion = 0.01;
  const int parts =
      c->program->moves ? (int)fmin(floor(duration / longest_in_motion * 0.999) + 1.0, 1000.0) : 1;
  double step[STEP_NUMBERS] = {0};
  for (int part = 0; part < parts; ++part) {
    read_row(c, row, time + part * duration / parts, duration / parts, step);
    emit(c, steady ? BLOCH_STEADY_DRIVE : BLOCH_DRIVE, step, steady && row == c->steady_first);
  }
}

static void end_precession(compiler* c, double pending[STEP_NUMBERS]) {
  if (pending[STEP_DURATION] > 0.0)
    emit(c, BLOCH_PRECESS, pending, true);
  memset(pending, 0, STEP_NUMBERS * sizeof *pending);
}

static void translate(compiler c, bool sampled) {
  const sonde_waveform* waveform = c.waveform;
  c.program->run_count = c.program->step_count = c.program->sample_count = 0;
  double pending[STEP_NUMBERS] = {0}, step[STEP_NUMBERS] = {0}, time = 0.0;
  for (int64_t row = 0; row < waveform->rows; time += waveform->duration[row++]) {
    read_row(&c, row, time, waveform->duration[row], step);
    if (c.params->solver == SONDE_BLOCH_CRANK_NICOLSON) {
      emit(&c, BLOCH_CRANK_NICOLSON, step, false);
    } else if (step[STEP_RF] != 0.0 || step[STEP_RF + 1] != 0.0) {
      end_precession(&c, pending);
      emit_drive(&c, row, time);
    } else {
      for (int i = 0; i < STEP_NUMBERS; ++i)
        pending[i] += step[i];
    }
    if (sampled && waveform_is_sampled(waveform, row))
      emit(&c, BLOCH_SAMPLE, pending, false);
  }
  end_precession(&c, pending);
}

sonde_status sonde_compile_waveform(sonde_context* context, const sonde_waveform* waveform,
                                    const sonde_bloch_params* params, const sonde_spins* spins,
                                    bool sampled, bloch_program* program) {
  *program = (bloch_program){0};
  for (int axis = 0; axis < 3 && spins->velocity_unit != 0.0; ++axis)
    program->moves |= spins->velocity[axis].data || spins->velocity[axis].constant != 0.0;
  const compiler c = {.waveform = waveform, .params = params, .spins = spins, .program = program};
  translate(c, sampled);
  program->runs = sonde_allocate(context, program->run_count, sizeof *program->runs);
  program->steps = sonde_allocate(context, program->step_count * STEP_NUMBERS,
                                  (size_t)sonde_type_bytes(params->precision));
  if (!program->runs || !program->steps) {
    sonde_release_program(program);
    return SONDE_ERROR_MEMORY;
  }
  translate(c, sampled);
  return SONDE_OK;
}

void sonde_release_program(bloch_program* program) {
  sonde_free(program->runs);
  sonde_free(program->steps);
  *program = (bloch_program){0};
}
