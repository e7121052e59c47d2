/* The CPU driver. First each lane of sites goes through the whole program, with its states in the
 * cache. Then each task sums its own samples over all emitters. */
#include "core/parallel.h"
#include "mri/graph/graph_physics.h"

enum {
  TILE_EMITTERS = 512,
  TILE_LANES = TILE_EMITTERS / LANE_COUNT,
  SAMPLES_AT_ONCE = 4,
  SAMPLES_IN_SERIES = 128 /* before rounding errors pile up */
};

typedef struct emitter_lane {
  source source;
  lane_int site;
} emitter_lane;

typedef struct sweep {
  const graph_job* job;
  int64_t site_lanes, lanes_per_task, echoes_per_task, emitter_lanes;
  lane* amplitudes; /* [echo][real, imaginary][site] */
  emitter_lane* emitters;
  lane_complex* sensitivities; /* [coil][emitter] */
} sweep;

/* ---- Sites ---- */

static bool play_layer(const sweep* s, int64_t first, int layer, lane weight, void* scratch) {
  const graph_job* job = s->job;
  const graph_sequence* sequence = job->sequence;
  affine_map* maps = scratch;
  const states all = {(lane_complex*)(maps + sequence->maps), 1};
  const site own = site_of(job, first, layer);
  start_states(all, &own.spin);
  cursor at = start_of(job->program);
  lane* amplitude = s->amplitudes + first / LANE_COUNT;
  const graph_row* next_look = at.row;
  for (int64_t n = 0; n < job->program->counts.count; ++n) {
    const graph_step* step = &sequence->steps.at[n];
    const graph_counts* counts = &job->program->counts.at[n];
    for (int left = counts->echoes; left > 0; --left, amplitude += 2 * s->site_lanes) {
      const lane_complex heard = echo_amplitude(&own, sequence, at.echo++, job->diffusivities, all);
      amplitude[0] = (layer > 0 ? amplitude[0] : lane_splat(0)) + weight * heard.re;
      amplitude[s->site_lanes] =
          (layer > 0 ? amplitude[s->site_lanes] : lane_splat(0)) + weight * heard.im;
    }
    if (step->solves)
      maps[step->map] = solved_pulse(job, sequence, first, own.spin, step->kind);
    const affine_map map = map_of_step(&own.spin, step, &maps[step->map]);
    gather_states(&own, counts, job->diffusivities, &at, all);
    mix_center(&map, at.row, all);
    mix_rows(map, at.row, 1, counts->rows, ROWS_AT_ONCE, all);
    at.row += counts->rows;
    if (at.row - next_look > 1 << 17 || (step->solves && n > 0)) {
      next_look = at.row;
      if (!sonde_task_goes_on(scratch))
        return false;
    }
  }
  return true;
}

static void play_sites(const void* untyped, int64_t task, void* scratch) {
  const sweep* s = untyped;
  const int64_t end = sonde_min((task + 1) * s->lanes_per_task, s->site_lanes) * LANE_COUNT;
  for (int64_t first = task * s->lanes_per_task * LANE_COUNT; first < end; first += LANE_COUNT) {
    int layers = 0;
    for (int64_t i = first; i < sonde_min(first + LANE_COUNT, s->job->site_count); ++i)
      layers = (int)sonde_max(layers, s->job->sites[i].layers);
    for (int layer = 0; layer < layers; ++layer)
      if (!play_layer(s, first, layer, layer_weight(s->job, first, layer), scratch))
        return;
  }
}

/* ---- Emitters ---- */

static void load_emitters(const void* untyped, int64_t tile, void* scratch) {
  (void)scratch;
  const sweep* s = untyped;
  const graph_job* job = s->job;
  for (int64_t l = tile * TILE_LANES; l < sonde_min((tile + 1) * TILE_LANES, s->emitter_lanes);
       ++l) {
    lane in[SOURCE_NUMBERS] = {0};
    for (int n = 0; n < LANE_COUNT; ++n) {
      const bool is_there = l * LANE_COUNT + n < job->emitter_count;
      const graph_emitter* e = &job->emitters[is_there ? l * LANE_COUNT + n : 0];
      for (int number = 0; number < SOURCE_NUMBERS; ++number)
        in[number][n] = (real)source_number(job, e, number);
      s->emitters[l].site[n] = e->site;
      for (int coil = 0; coil < job->coils; ++coil) {
        lane_complex* sensitivity = &s->sensitivities[coil * s->emitter_lanes + l];
        sensitivity->re[n] = is_there ? (real)source_sensitivity(job, e, 2 * coil) : 0;
        sensitivity->im[n] = is_there ? (real)source_sensitivity(job, e, 2 * coil + 1) : 0;
      }
    }
    s->emitters[l].source = source_of(in);
  }
}

/* One echo of some emitters. */
typedef struct tile {
  const emitter_lane* emitters;
  const lane_complex* sensitivities;
  int lanes;
  const graph_readout* readout;
  rounded_dephasing state;
  lane_complex amplitudes[TILE_LANES], heard[TILE_LANES], series[TILE_LANES];
  lane turns[TILE_LANES];
  lane_complex powers[TILE_LANES]
                     [SAMPLES_AT_ONCE]; /* of the factor from sample to sample, from 1 on */
} tile;

static void hear_sample(const sweep* s, tile* t, int sample) {
  const rounded_dephasing offset =
      rounded(sample_offset(s->job->sequence->offsets.at, t->readout, sample));
  for (int l = 0; l < t->lanes; ++l)
    t->heard[l] = complex_product(
        t->amplitudes[l], heard_at_sample(&t->emitters[l].source, t->turns[l], &t->state, &offset));
}

static double* signal_at(const sweep* s, const tile* t, int sample, int coil) {
  return s->job->signal + 2 * ((t->readout->first_sample + sample) * s->job->coils + coil);
}

static void add_each_sample(const sweep* s, tile* t, int first, int end) {
  for (int sample = first; sample < end; ++sample) {
    hear_sample(s, t, sample);
    for (int coil = 0; coil < s->job->coils; ++coil) {
      const lane_complex* sensitivities = t->sensitivities + coil * s->emitter_lanes;
      lane_complex sum = {0};
      for (int l = 0; l < t->lanes; ++l) {
        const lane_complex part = complex_product(sensitivities[l], t->heard[l]);
        sum.re += part.re;
        sum.im += part.im;
      }
      signal_at(s, t, sample, coil)[0] += (double)lane_sum(sum.re);
      signal_at(s, t, sample, coil)[1] += (double)lane_sum(sum.im);
    }
  }
}

static void add_series(const sweep* s, tile* t, int coil, int first, int end) {
  for (int l = 0; l < t->lanes; ++l)
    t->series[l] = complex_product(t->sensitivities[coil * s->emitter_lanes + l], t->heard[l]);
  for (; first < end; first += SAMPLES_AT_ONCE) {
    lane_complex sums[SAMPLES_AT_ONCE] = {0};
    for (int l = 0; l < t->lanes; ++l) {
      const lane_complex term = t->series[l], *powers = t->powers[l];
      sums[0].re += term.re;
      sums[0].im += term.im;
      LANE_UNROLL
      for (int n = 1; n < SAMPLES_AT_ONCE; ++n) {
        sums[n].re = sums[n].re + term.re * powers[n - 1].re - term.im * powers[n - 1].im;
        sums[n].im = sums[n].im + term.re * powers[n - 1].im + term.im * powers[n - 1].re;
      }
      t->series[l] = complex_product(term, powers[SAMPLES_AT_ONCE - 1]);
    }
    LANE_UNROLL
    for (int n = 0; n < SAMPLES_AT_ONCE; ++n)
      if (first + n < end) {
        signal_at(s, t, first + n, coil)[0] += (double)lane_sum(sums[n].re);
        signal_at(s, t, first + n, coil)[1] += (double)lane_sum(sums[n].im);
      }
  }
}

/* Along a steady readout, an emitter's samples are a geometric series. False if one would grow from
 * less than the numbers hold. */
static bool find_series(const sweep* s, tile* t, int first, int end) {
  const dephasing* offsets = s->job->sequence->offsets.at;
  const rounded_dephasing step = rounded(sample_offset(offsets, t->readout, 1));
  const real dwell = step.numbers[STEP_DURATION];
  const bool rephases =
      t->state.numbers[STEP_DURATION] + REAL(0.5) * (real)(first + end - 1) * dwell < 0;
  for (int l = 0; l < t->lanes; ++l) {
    const source* own = &t->emitters[l].source;
    const lane loss = dwell * (own->r2 + (rephases ? -own->r2_prime : own->r2_prime));
    if (lane_any(lane_less(loss, lane_splat(REAL(-40.0 / SAMPLES_IN_SERIES)))))
      return false;
    lane_complex* powers = t->powers[l];
    powers[0] =
        spiral(loss, plus_precession(lane_splat(0), own->position, own->frequency, step.numbers));
    for (int n = 1; n < SAMPLES_AT_ONCE; ++n)
      powers[n] = complex_product(powers[n - 1], powers[0]);
  }
  return true;
}

static void add_echo(const sweep* s, tile* t, int64_t number) {
  const graph_echo* echo = &s->job->program->echoes.at[number];
  const real* amplitudes = (const real*)(s->amplitudes + 2 * number * s->site_lanes);
  t->readout = &s->job->sequence->readouts.at[echo->readout];
  t->state = rounded(echo->state);
  for (int l = 0; l < t->lanes; ++l) {
    t->amplitudes[l].re = lane_gather(amplitudes, t->emitters[l].site);
    t->amplitudes[l].im = lane_gather(amplitudes + s->site_lanes * LANE_COUNT, t->emitters[l].site);
    t->turns[l] = turns_from_site(&t->emitters[l].source, &t->state);
  }
  const int end = echo->first + echo->count;
  if (!t->readout->is_steady || echo->count < SAMPLES_AT_ONCE ||
      !find_series(s, t, echo->first, end)) {
    add_each_sample(s, t, echo->first, end);
    return;
  }
  for (int first = echo->first; first < end; first += SAMPLES_IN_SERIES) {
    hear_sample(s, t, first);
    for (int coil = 0; coil < s->job->coils; ++coil)
      add_series(s, t, coil, first, (int)sonde_min(first + SAMPLES_IN_SERIES, end));
  }
}

/* All echoes of a readout are one task's. */
static int64_t first_echo_of(const sweep* s, int64_t task) {
  const graph_program* program = s->job->program;
  int64_t first = sonde_min(task * s->echoes_per_task, program->echoes.count);
  while (first > 0 && first < program->echoes.count &&
         program->echoes.at[first].readout == program->echoes.at[first - 1].readout)
    ++first;
  return first;
}

static void add_echoes(const void* untyped, int64_t task, void* scratch) {
  const sweep* s = untyped;
  tile* t = scratch;
  const int64_t first = first_echo_of(s, task), end = first_echo_of(s, task + 1);
  for (int64_t l = 0; l < s->emitter_lanes && sonde_task_goes_on(scratch); l += TILE_LANES) {
    t->emitters = s->emitters + l;
    t->sensitivities = s->sensitivities + l;
    t->lanes = (int)sonde_min(TILE_LANES, s->emitter_lanes - l);
    for (int64_t echo = first; echo < end; ++echo)
      add_echo(s, t, echo);
  }
}

static sonde_status emit(sonde_context* context, sweep* s) {
  const graph_job* job = s->job;
  s->emitter_lanes = sonde_divide_up(job->emitter_count, LANE_COUNT);
  s->echoes_per_task = sonde_max(4, 20000 / job->emitter_count);
  s->emitters = sonde_allocate(context, s->emitter_lanes, sizeof *s->emitters);
  s->sensitivities =
      sonde_allocate(context, s->emitter_lanes * job->coils, sizeof *s->sensitivities);
  if (!s->emitters || !s->sensitivities)
    return SONDE_ERROR_MEMORY;
  SONDE_TRY(sonde_parallel_step(context, sonde_divide_up(s->emitter_lanes, TILE_LANES),
                                load_emitters, s));
  return sonde_parallel_for(context,
                            sonde_divide_up(job->program->echoes.count, s->echoes_per_task),
                            sizeof(tile), add_echoes, s);
}

static sonde_status run(sonde_context* context, sweep* s) {
  const graph_job* job = s->job;
  const double start = context->span_from, end = context->span_to;
  const bool shares_sites = job->emitter_count > 2 * job->site_count;
  const double middle = !job->signal ? end : start + (shares_sites ? 0.1 : 0.8) * (end - start);
  const size_t scratch = (size_t)job->sequence->maps * sizeof(affine_map) +
                         (size_t)job->program->slots * sizeof(lane_complex);
  sonde_progress_span(context, start, middle);
  SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(s->site_lanes, s->lanes_per_task), scratch,
                               play_sites, s));
  sonde_progress_span(context, middle, end);
  if (job->signal)
    return emit(context, s);
  for (int64_t row = 0; row < 2 * job->program->echoes.count; ++row)
    for (int64_t i = 0; i < job->site_count; ++i)
      job->amplitudes[row * job->site_count + i] =
          (double)((const real*)(s->amplitudes + row * s->site_lanes))[i];
  return SONDE_OK;
}

sonde_status SONDE_VARIANT(sonde_graph)(sonde_context* context, const graph_job* job) {
  const int64_t work = job->program->rows.count + job->sequence->solutions.step_count;
  sweep s = {job, sonde_divide_up(job->site_count, LANE_COUNT), sonde_max(1, 20000 / work)};
  s.amplitudes =
      sonde_allocate(context, 2 * job->program->echoes.count * s.site_lanes, sizeof *s.amplitudes);
  const sonde_status status = s.amplitudes ? run(context, &s) : SONDE_ERROR_MEMORY;
  sonde_free(s.amplitudes);
  sonde_free(s.emitters);
  sonde_free(s.sensitivities);
  return status;
}
