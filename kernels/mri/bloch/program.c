#include "mri/bloch/program.h"

#include "mri/bloch/waveform.h"

#include <math.h>
#include <string.h>

/* Runs twice: without arrays it only counts. */
typedef struct compiler {
  const sonde_waveform* waveform;
  const sonde_bloch_params* params;
  const sonde_spins* spins;
  const pulse_list* pulses;
  int32_t* maps; /* for each kind of pulse: its map, or -1 */
  bool sampled;
  bloch_program* program;
  double time, pending[STEP_NUMBERS]; /* the precession that has not been emitted yet */
  int shim;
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
    c->last = (bloch_run){action, 0, program->step_count, program->sample_count, 0.0, 0};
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

static void emit_indexed(compiler* c, bloch_action action, int32_t index, const double phasor[2]) {
  emit(c, action, (double[STEP_NUMBERS]){[STEP_RF] = phasor[0], phasor[1]}, true);
  if (c->program->runs)
    c->program->runs[c->program->run_count - 1].index = index;
}

static const double no_phase[2] = {1.0, 0.0};

static void change_shim(compiler* c, int shim) {
  if (c->spins->shims > 0 && shim != c->shim)
    emit_indexed(c, BLOCH_SHIM, c->shim = shim, no_phase);
}

/* The turns of a row's own frame, in which its RF stands still. */
static double frame_turns(const sonde_waveform* w, int64_t row, double duration) {
  return w->rf_frequency && waveform_has_rf(w, row) ? 1e-3 * w->rf_frequency[row] * duration : 0.0;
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
  step[STEP_FRAME] = -frame_turns(c->waveform, row, duration);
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
                same_duration(w->duration[row], w->duration[first]) &&
                waveform_value(w->rf_frequency, row) == 0.0;
  for (int axis = 0; axis < 3; ++axis)
    steady &= waveform_value(w->gradient[axis], row) == waveform_value(w->gradient[axis], first);
  return steady;
}

static void emit_drive(compiler* c, int64_t row) {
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
    read_row(c, row, c->time + part * duration / parts, duration / parts, step);
    emit(c, steady ? BLOCH_STEADY_DRIVE : BLOCH_DRIVE, step, steady && row == c->steady_first);
  }
}

static void end_precession(compiler* c) {
  if (c->pending[STEP_DURATION] > 0.0 || c->pending[STEP_FRAME] != 0.0)
    emit(c, BLOCH_PRECESS, c->pending, true);
  memset(c->pending, 0, sizeof c->pending);
}

static void translate_row(compiler* c, int64_t row) {
  const sonde_waveform* w = c->waveform;
  double step[STEP_NUMBERS] = {0};
  read_row(c, row, c->time, w->duration[row], step);
  const bool has_rf = step[STEP_RF] != 0.0 || step[STEP_RF + 1] != 0.0;
  const bool is_exact = c->params->solver == SONDE_BLOCH_EXACT;
  if (has_rf || !is_exact) {
    end_precession(c);
    change_shim(c, has_rf ? waveform_shim(w, row) : c->shim);
    if (is_exact)
      emit_drive(c, row);
    else
      emit(c, BLOCH_CRANK_NICOLSON, step, false);
    c->pending[STEP_FRAME] = step[STEP_FRAME] != 0.0 ? -fmod(step[STEP_FRAME], 1.0) : 0.0;
  } else {
    for (int i = 0; i < STEP_NUMBERS; ++i)
      c->pending[i] += step[i];
  }
  c->time += w->duration[row];
}

static void emit_solution(compiler* c, const pulse_kind* kind, int32_t map) {
  emit_indexed(c, BLOCH_SOLVE, map, no_phase);
  for (int64_t row = kind->first; row < kind->end; ++row)
    translate_row(c, row);
  end_precession(c);
}

static void emit_pulse(compiler* c, const played_pulse* pulse) {
  const pulse_kind* kind = &c->pulses->kinds[pulse->kind];
  end_precession(c);
  change_shim(c, waveform_shim(c->waveform, pulse->first));
  if (pulse->first == kind->first)
    emit_solution(c, kind, c->maps[pulse->kind]);
  emit_indexed(c, BLOCH_PULSE, c->maps[pulse->kind], pulse->phasor);
}

static void translate_waveform(compiler c) {
  const sonde_waveform* w = c.waveform;
  for (int64_t row = 0, next = 0; row < w->rows; ++row) {
    const bool starts_pulse = next < c.pulses->count && c.pulses->pulses[next].first == row;
    const played_pulse* pulse = starts_pulse ? &c.pulses->pulses[next++] : NULL;
    if (pulse && c.maps[pulse->kind] >= 0) {
      emit_pulse(&c, pulse);
      row = pulse->end - 1;
    } else {
      translate_row(&c, row);
    }
    if (c.sampled && waveform_is_sampled(w, row)) {
      change_shim(&c, -1);
      emit(&c, BLOCH_SAMPLE, c.pending, false);
    }
  }
  end_precession(&c);
  change_shim(&c, -1);
}

static void translate_kinds(compiler c) {
  for (int32_t kind = 0; kind < c.pulses->kind_count; ++kind) {
    c.shim = waveform_shim(c.waveform, c.pulses->kinds[kind].first);
    emit_solution(&c, &c.pulses->kinds[kind], kind);
    emit_indexed(&c, BLOCH_PULSE, kind, no_phase);
  }
}

static sonde_status compile(sonde_context* context, compiler c, void (*translate)(compiler)) {
  bloch_program* program = c.program;
  translate(c);
  program->runs = sonde_allocate(context, program->run_count, sizeof *program->runs);
  program->steps = sonde_allocate(context, program->step_count * STEP_NUMBERS,
                                  (size_t)sonde_type_bytes(c.params->precision));
  if (!program->runs || !program->steps) {
    sonde_release_program(program);
    return SONDE_ERROR_MEMORY;
  }
  program->run_count = program->step_count = program->sample_count = 0;
  translate(c);
  return SONDE_OK;
}

/* A map costs about as much as playing its pulse twice, and playing the map as much as one row. */
static void choose_maps(const pulse_list* pulses, int32_t* maps, bloch_program* program) {
  const int most_maps = 256;
  for (int64_t i = 0; i < pulses->kind_count; ++i) {
    const pulse_kind* kind = &pulses->kinds[i];
    const bool pays = kind->uses >= 3 && kind->end - kind->first >= 4;
    maps[i] = pays && program->maps < most_maps ? program->maps++ : -1;
  }
}

sonde_status sonde_compile_waveform(sonde_context* context, const sonde_waveform* waveform,
                                    const sonde_bloch_params* params, const sonde_spins* spins,
                                    bool sampled, bloch_program* program) {
  *program = (bloch_program){.moves = sonde_spins_move(spins)};
  pulse_list pulses = {0}; /* a moving spin meets each pulse in another place */
  if (!program->moves && params->solver == SONDE_BLOCH_EXACT)
    SONDE_TRY(sonde_list_pulses(context, waveform, params->precision, &pulses));
  int32_t* maps = sonde_allocate(context, pulses.kind_count, sizeof *maps);
  sonde_status status = SONDE_ERROR_MEMORY;
  if (maps) {
    choose_maps(&pulses, maps, program);
    const compiler c = {waveform, params, spins, &pulses, maps, sampled, program, .shim = -1};
    status = compile(context, c, translate_waveform);
  }
  sonde_free(maps);
  sonde_release_pulses(&pulses);
  return status;
}

sonde_status sonde_compile_pulses(sonde_context* context, const sonde_waveform* waveform,
                                  const sonde_bloch_params* params, const sonde_spins* spins,
                                  const pulse_list* pulses, bloch_program* program) {
  *program = (bloch_program){0};
  const compiler c = {waveform, params, spins, pulses, .program = program};
  return compile(context, c, translate_kinds);
}

void sonde_release_program(bloch_program* program) {
  sonde_free(program->runs);
  sonde_free(program->steps);
  *program = (bloch_program){0};
}
