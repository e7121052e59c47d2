/* The CPU driver. A tile of spins stays in the first-level cache through the whole program. */
#include "core/parallel.h"
#include "mri/bloch/pulse_map.h"

#include <stdlib.h>

enum {
  TILE_SPINS = 256,
  TILE_LANES = TILE_SPINS / LANE_COUNT,
  NUMBERS_IN_TASK = 1024 /* of the signal, when the slots are added up */
};

typedef struct tile {
  int lanes;
  bool relaxes, has_density;
  spin spins[TILE_LANES];
  vector velocities[TILE_LANES];
  shim_frame frames[TILE_LANES];
  affine_map (*pulses)[TILE_LANES]; /* they lie behind the maps */
  lane_mask valid[TILE_LANES];
  union {
    lane inputs[IN_COUNT][TILE_LANES];
    lane outputs[OUT_COUNT][TILE_LANES];
    struct {
      vector fields[TILE_LANES];
      angle angles[TILE_LANES];
      rotation rotations[TILE_LANES];
      steady_field steady[TILE_LANES];
      decay half_step[TILE_LANES];
    } drive;
    struct {
      emitter emitters[TILE_LANES];
      lane x[TILE_LANES], y[TILE_LANES], turns[TILE_LANES];
    } sample;
  };
  lane maps[][TILE_LANES]; /* as the job's, with the coils' times the signal weight */
} tile;

/* Tasks add to the signal in slots of their own, in an order that the threads do not change. */
typedef struct sweep {
  const bloch_job* job;
  int64_t tiles_per_task;
  int64_t first_task;
  int64_t signal_numbers, slots;
  double* signals;
  int64_t* invalid;
} sweep;

static void read_padded(const sonde_field* field, int64_t first, int count, lane* lanes) {
  real* values = (real*)lanes;
  sonde_field_read(field, first, count, REAL_TYPE, values);
  for (int i = count; i % LANE_COUNT != 0; ++i)
    values[i] = 0;
}

static void add_lattice(const bloch_lattice* lattice, int64_t first, int count, tile* t) {
  int64_t i = first % lattice->size[0], row = first / lattice->size[0];
  for (int done = 0; done < count; i = 0, ++row) {
    const int length = (int)sonde_min(count - done, lattice->size[0] - i);
    const int64_t j = row % lattice->size[1], k = row / lattice->size[1];
    for (int axis = 0; axis < 3; ++axis) {
      real* position = (real*)t->inputs[IN_POSITION + axis] + done;
      for (int n = 0; n < length; ++n)
        position[n] += (real)bloch_lattice_position(lattice, i + n, j, k, axis);
    }
    done += length;
  }
}

static void load_tile(const bloch_job* job, int64_t first, int count, tile* t) {
  const int parts = bloch_map_count(job);
  t->pulses = (affine_map(*)[TILE_LANES])t->maps[parts];
  for (int input = 0; input < IN_COUNT; ++input)
    read_padded(&job->inputs[input], first, count, t->inputs[input]);
  for (int part = 0; part < parts; ++part)
    read_padded(&job->maps[part], first, count, t->maps[part]);
  add_lattice(&job->lattice, first, count, t);

  t->lanes = (int)sonde_divide_up(count, LANE_COUNT);
  t->relaxes = t->has_density = false;
  for (int l = 0; l < t->lanes; ++l) {
    lane in[IN_COUNT];
    for (int input = 0; input < IN_COUNT; ++input)
      in[input] = t->inputs[input][l];
    lane_mask usable = lane_is_finite(in[IN_WEIGHT]);
    for (int part = 0; part < parts; ++part) {
      const lane value = t->maps[part][l] * (part < 2 * job->coils ? in[IN_WEIGHT] : lane_splat(1));
      usable = lane_and(usable, lane_is_finite(value));
      t->maps[part][l] = lane_select(lane_is_finite(value), value, lane_splat(0));
    }
    t->valid[l] = spin_load(&t->spins[l], in, usable);
    t->frames[l] = (shim_frame){t->spins[l].b1_scale, lane_splat(0)};
    t->velocities[l] = velocity_of(in);
    t->relaxes |= lane_any(spin_relaxes(&t->spins[l]));
    t->has_density |= !lane_all(lane_equal(t->spins[l].density, lane_splat(0)));
  }
}

/* Gives the number of invalid spins. */
static int store_tile(const bloch_job* job, int64_t first, int count, tile* t) {
  int invalid = 0;
  for (int l = 0; l < t->lanes; ++l) {
    lane out[OUT_COUNT];
    invalid +=
        __builtin_popcount(lane_mask_bits(lane_not(spin_store(&t->spins[l], t->valid[l], out))));
    for (int output = 0; output < OUT_COUNT; ++output)
      t->outputs[output][l] = out[output];
  }
  for (int output = 0; output < OUT_COUNT; ++output)
    sonde_field_write(&job->outputs[output], first, count, REAL_TYPE, t->outputs[output]);
  return invalid;
}

static void drive_by_series(spin* s, lane_mask needs_series, decay half_step, const real* steps,
                            int count) {
  const bool mixed = !lane_all(needs_series);
  for (const real* step = steps; count-- > 0; step += STEP_NUMBERS) {
    const vector exact = evolved(s, step);
    s->m = mixed
               ? vector_select(needs_series, exact,
                               rotated_and_relaxed(s->m, rotation_by(field_of(s, step)), half_step))
               : exact;
  }
}

static void drive_steadily(tile* t, spin* const* turning, int lanes, const real* steps, int count) {
  vector m[TILE_LANES];
  for (int l = 0; l < lanes; ++l) {
    t->drive.steady[l] = steady_field_of(turning[l], steps);
    m[l] = turning[l]->m;
  }
  for (; count-- > 0; steps += STEP_NUMBERS) {
    real step[STEP_NUMBERS];
    memcpy(step, steps, sizeof step);
    if (t->relaxes)
      for (int l = 0; l < lanes; ++l)
        m[l] = rotated_and_relaxed(m[l], steady_rotation(&t->drive.steady[l], step),
                                   t->drive.half_step[l]);
    else
      for (int l = 0; l < lanes; ++l)
        m[l] = rotated(m[l], steady_rotation(&t->drive.steady[l], step));
  }
  for (int l = 0; l < lanes; ++l)
    turning[l]->m = m[l];
}

/* Finding the angles, the rotations and the new vectors are loops of their own, which keeps the
 * chains of dependent instructions short enough for the processor to overlap them. */
static void drive(tile* t, const bloch_run* run, const real* steps) {
  spin* turning[TILE_LANES];
  int lanes = 0;
  for (spin* s = t->spins; s < t->spins + t->lanes; ++s) {
    const lane_mask needs_series = spin_needs_series(s, run, steps[STEP_DURATION]);
    if (t->relaxes || lane_any(needs_series))
      t->drive.half_step[lanes] = decay_over(s, REAL(0.5) * steps[STEP_DURATION]);
    if (lane_any(needs_series))
      drive_by_series(s, needs_series, t->drive.half_step[lanes], steps, run->count);
    else
      turning[lanes++] = s;
  }
  if (run->action == BLOCH_STEADY_DRIVE) {
    drive_steadily(t, turning, lanes, steps, run->count);
    return;
  }
  for (int n = 0; n < run->count; ++n) {
    real step[STEP_NUMBERS];
    memcpy(step, steps + (size_t)n * STEP_NUMBERS, sizeof step);
    for (int l = 0; l < lanes; ++l) {
      const vector field = field_of(turning[l], step);
      t->drive.fields[l] = field;
      t->drive.angles[l] = angle_of(field);
    }
    for (int l = 0; l < lanes; ++l)
      t->drive.rotations[l] = rotation_of(t->drive.fields[l], t->drive.angles[l]);
    if (t->relaxes)
      for (int l = 0; l < lanes; ++l)
        turning[l]->m =
            rotated_and_relaxed(turning[l]->m, t->drive.rotations[l], t->drive.half_step[l]);
    else
      for (int l = 0; l < lanes; ++l)
        turning[l]->m = rotated(turning[l]->m, t->drive.rotations[l]);
  }
}

static void sample(tile* t, int count, const real* steps, int coils, bool moves, double* signal) {
  for (int l = 0; l < t->lanes; ++l)
    t->sample.emitters[l] = emitter_of(&t->spins[l]);
  for (; count-- > 0; steps += STEP_NUMBERS) {
    real step[STEP_NUMBERS];
    memcpy(step, steps, sizeof step);
    for (int l = 0; l < t->lanes; ++l) {
      const emitter* e = &t->sample.emitters[l];
      const lane fading = t->relaxes ? emitter_fading(e, step) : lane_splat(1);
      t->sample.x[l] = fading * e->x;
      t->sample.y[l] = fading * e->y;
      t->sample.turns[l] = emitter_turns(e, step);
    }
    for (int l = 0; moves && l < t->lanes; ++l)
      t->sample.turns[l] += step[STEP_DURATION] * drift_of(t->velocities[l], step);
    for (int l = 0; l < t->lanes; ++l)
      precess(t->sample.turns[l], &t->sample.x[l], &t->sample.y[l]);
    for (int part = 0; part < 2 * coils; part += 2, signal += 2) {
      const lane *re = t->maps[part], *im = t->maps[part + 1];
      lane sum_x = {0}, sum_y = {0};
      for (int l = 0; l < t->lanes; ++l) {
        sum_x += re[l] * t->sample.x[l] - im[l] * t->sample.y[l];
        sum_y += re[l] * t->sample.y[l] + im[l] * t->sample.x[l];
      }
      signal[0] += (double)lane_sum(sum_x);
      signal[1] += (double)lane_sum(sum_y);
    }
  }
}

static void change_shim(tile* t, int coils, int shim) {
  const int part = 2 * (coils + shim);
  for (int l = 0; l < t->lanes; ++l)
    spin_change_shim(&t->spins[l], &t->frames[l], shim < 0 ? lane_splat(1) : t->maps[part][l],
                     shim < 0 ? lane_splat(0) : t->maps[part + 1][l]);
}

static void run_program(const bloch_job* job, tile* t, double* signal) {
  const bloch_program* program = &job->program;
  const int64_t steps_between_looks = 1 << 14;
  int64_t next_look = steps_between_looks;
  for (const bloch_run* run = program->runs; run < program->runs + program->run_count; ++run) {
    if (run->first_step >= next_look) {
      next_look = run->first_step + steps_between_looks;
      if (!sonde_task_goes_on(t)) /* the tile is the task's scratch */
        return;
    }
    const real* steps = (const real*)program->steps + run->first_step * STEP_NUMBERS;
    if (program->moves && run->action != BLOCH_SAMPLE && run->action != BLOCH_SHIM) {
      for (int n = 0; n < run->count; ++n, steps += STEP_NUMBERS)
        for (int l = 0; l < t->lanes; ++l)
          t->spins[l].m = stepped_in_motion(t->spins[l], t->velocities[l], run->action, steps);
      continue;
    }
    switch (run->action) {
    case BLOCH_DRIVE:
    case BLOCH_STEADY_DRIVE:
      drive(t, run, steps);
      break;
    case BLOCH_PRECESS:
      for (int l = 0; l < t->lanes; ++l)
        spin_precess(&t->spins[l], steps);
      break;
    case BLOCH_SAMPLE:
      sample(t, run->count, steps, job->coils, program->moves,
             signal + run->first_sample * job->coils * 2);
      break;
    case BLOCH_CRANK_NICOLSON:
      for (int n = 0; n < run->count; ++n, steps += STEP_NUMBERS)
        for (int l = 0; l < t->lanes; ++l)
          spin_crank_nicolson(&t->spins[l], steps);
      break;
    case BLOCH_SHIM:
      change_shim(t, job->coils, run->index);
      break;
    case BLOCH_SOLVE:
      for (int l = 0; l < t->lanes; ++l)
        t->pulses[run->index][l] = map_of_pulse(t->spins[l], run + 1, program->steps);
      while (run[1].action != BLOCH_PULSE)
        ++run;
      break;
    case BLOCH_PULSE:
      for (int l = 0; l < t->lanes; ++l)
        t->spins[l].m = after_pulse(t->spins[l].m, &t->pulses[run->index][l], steps);
      break;
    }
  }
}

static void run_task(const void* untyped, int64_t slot, void* scratch) {
  const sweep* s = untyped;
  const bloch_job* job = s->job;
  const int64_t task_spins = s->tiles_per_task * TILE_SPINS;
  const int64_t start = (s->first_task + slot) * task_spins;
  tile* t = scratch;
  for (int64_t first = start; first < sonde_min(start + task_spins, job->count);
       first += TILE_SPINS) {
    const int count = (int)sonde_min(TILE_SPINS, job->count - first);
    load_tile(job, first, count, t);
    if (t->has_density)
      run_program(job, t, s->signals + slot * s->signal_numbers);
    s->invalid[slot] += store_tile(job, first, count, t);
  }
}

static void add_slots(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const sweep* s = untyped;
  const int64_t first = task * NUMBERS_IN_TASK,
                end = sonde_min(first + NUMBERS_IN_TASK, s->signal_numbers);
  for (int64_t slot = 0; slot < s->slots; ++slot)
    for (int64_t i = first; i < end; ++i)
      s->job->signal[i] += s->signals[slot * s->signal_numbers + i];
}

/* A power of two, which most thread counts divide. */
static int64_t count_slots(int64_t signal_numbers) {
  const int64_t wanted_bytes = 16 << 20, most_bytes = 128 << 20;
  int64_t slots = 4096;
  while (slots > 8 && 8 * slots * signal_numbers > (slots > 64 ? wanted_bytes : most_bytes))
    slots /= 2;
  return slots;
}

sonde_status SONDE_VARIANT(sonde_bloch)(sonde_context* context, const bloch_job* job) {
  const int64_t steps_per_task = 4096;
  sweep s = {.job = job,
             .tiles_per_task = sonde_max(1, steps_per_task / (job->program.step_count + 20)),
             .signal_numbers = job->program.sample_count * job->coils * 2};
  const int64_t tasks = sonde_divide_up(job->count, s.tiles_per_task * TILE_SPINS);
  const int64_t slots = s.slots = sonde_min(tasks, count_slots(s.signal_numbers));
  s.signals = sonde_allocate_zeros(context, slots * s.signal_numbers + 1, sizeof *s.signals);
  s.invalid = sonde_allocate_zeros(context, slots, sizeof *s.invalid);
  if (!s.signals || !s.invalid) {
    sonde_free(s.signals);
    sonde_free(s.invalid);
    return SONDE_ERROR_MEMORY;
  }
  sonde_status status = SONDE_OK;
  const double start = context->span_from, per_task = (context->span_to - start) / (double)tasks;
  const size_t scratch =
      sizeof(tile) + TILE_LANES * ((size_t)bloch_map_count(job) * sizeof(lane) +
                                   (size_t)job->program.maps * sizeof(affine_map));
  for (; status == SONDE_OK && s.first_task < tasks; s.first_task += slots) {
    const int64_t count = sonde_min(slots, tasks - s.first_task);
    sonde_progress_span(context, start + per_task * (double)s.first_task,
                        start + per_task * (double)(s.first_task + count));
    status = sonde_parallel_for(context, count, scratch, run_task, &s);
  }
  sonde_progress_span(context, context->span_to, context->span_to);
  if (status == SONDE_OK)
    status = sonde_parallel_for(context, sonde_divide_up(s.signal_numbers, NUMBERS_IN_TASK), 0,
                                add_slots, &s);
  for (int64_t slot = 0; slot < slots; ++slot)
    *job->invalid += s.invalid[slot];
  sonde_free(s.signals);
  sonde_free(s.invalid);
  return status;
}
