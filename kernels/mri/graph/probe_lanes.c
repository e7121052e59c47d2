/* Plays one step at a time on the planner's probes. A slot holds its state for all of them. */
#include "mri/graph/graph_physics.h"

_Static_assert(sizeof(site) <= PROBE_NUMBERS * sizeof(lane) &&
                   sizeof(affine_map) == MAP_NUMBERS * sizeof(lane),
               "the room that the planner gives");

static lane square_of(lane re, lane im) { return re * re + im * im; }

/* From the complex factors of F, F* and Z in the new F, and of F and Z in the new Z. */
static void add_transfer(const affine_map* map, real share, graph_transfer* transfer) {
  const real quarter = REAL(0.25) * share;
  transfer->kept +=
      (float)(quarter * lane_sum(square_of(map->x.x + map->y.y, map->x.y - map->y.x)));
  transfer->refocused +=
      (float)(quarter * lane_sum(square_of(map->x.x - map->y.y, map->x.y + map->y.x)));
  transfer->excited += (float)(share * lane_sum(square_of(map->z.x, map->z.y)));
  transfer->stored += (float)(quarter * lane_sum(square_of(map->x.z, map->y.z)));
  transfer->rested += (float)(share * lane_sum(map->z.z * map->z.z));
}

typedef struct probe_lanes {
  const graph_job* job;
  int count;
  site* sites;
  affine_map *steps, *pulses; /* the present step's maps; those of each lane's pulses */
  lane_complex* slots;
} probe_lanes;

static states states_of(const probe_lanes* p, int l) { return (states){p->slots + l, p->count}; }

static affine_map* pulses_of(const probe_lanes* p, int l) {
  return p->pulses + l * p->job->sequence->pulses.count;
}

/* All of the step that comes before its rows, and the first of those. */
static void begin_step(const probe_lanes* p, int l, const graph_step* step) {
  const graph_job* job = p->job;
  cursor at = start_of(job->program);
  double* amplitudes = job->amplitudes;
  for (int64_t n = 0; n < job->program->echoes.count; ++n, amplitudes += 2 * job->site_count) {
    const lane_complex heard =
        echo_amplitude(&p->sites[l], job->sequence, at.echo++, job->diffusivities, states_of(p, l));
    for (int i = 0; i < LANE_COUNT; ++i) {
      amplitudes[l * LANE_COUNT + i] = (double)heard.re[i];
      amplitudes[job->site_count + (int64_t)l * LANE_COUNT + i] = (double)heard.im[i];
    }
  }
  p->steps[l] = map_of_step(&p->sites[l].spin, step, pulses_of(p, l) + sonde_max(step->kind, 0));
  gather_states(&p->sites[l], job->program->counts.at, job->diffusivities, &at, states_of(p, l));
  mix_center(&p->steps[l], at.row, states_of(p, l));
}

static void measure_row(const probe_lanes* p, const graph_row* row, float* powers) {
  for (int side = 0; side < SIDES; ++side) {
    const lane_complex* state = state_in(states_of(p, 0), row->slots[side]);
    lane sum = {0};
    for (int l = 0; l < p->count; ++l)
      sum += square_of(state[l].re, state[l].im);
    powers[side] = (float)(lane_sum(sum) / (real)p->job->site_count);
  }
}

/* The slots of a large graph are far beyond the cache, so each is fetched once for all lanes. */
static void finish_step(const probe_lanes* p, float* powers) {
  const int in_block = 8, count = (int)p->job->program->rows.count;
  const graph_row* rows = p->job->program->rows.at;
  for (int first = 0; first < count; first += in_block) {
    const int end = (int)sonde_min(first + in_block, count);
    for (int l = 0; l < p->count; ++l) {
      for (int row = end; count > 256 && row < sonde_min(end + in_block, count); ++row)
        for (int side = 0; side < SIDES; ++side)
          __builtin_prefetch(state_in(states_of(p, l), rows[row].slots[side]));
      mix_rows(p->steps[l], rows, first > 0 ? first : 1, end, ROWS_AT_ONCE, states_of(p, l));
    }
    for (int64_t row = first; powers && row < end; ++row)
      measure_row(p, &rows[row], powers + SIDES * row);
  }
}

void SONDE_VARIANT(sonde_probe)(const graph_probes* probes, probe_action action, int64_t step,
                                graph_transfer* transfer, float* powers) {
  const graph_job* job = &probes->job;
  probe_lanes p = {job, (int)(job->site_count / LANE_COUNT), probes->solved,
                   .slots = probes->slots};
  p.steps = (affine_map*)(p.sites + p.count);
  p.pulses = p.steps + p.count;
  for (int l = 0; l < p.count; ++l) {
    const int64_t first = (int64_t)l * LANE_COUNT;
    if (action == PROBES_SOLVE) {
      p.sites[l] = site_of(job, first, 0);
      for (int kind = 0; kind < job->sequence->pulses.count; ++kind)
        pulses_of(&p, l)[kind] = solved_pulse(job, job->sequence, first, p.sites[l].spin, kind);
    } else if (action == PROBES_START) {
      start_states(states_of(&p, l), &p.sites[l].spin);
    } else {
      begin_step(&p, l, &job->sequence->steps.at[step]);
      if (powers)
        add_transfer(&p.steps[l], REAL(1) / (real)job->site_count, transfer);
    }
  }
  if (action == PROBES_PLAY)
    finish_step(&p, powers);
}
