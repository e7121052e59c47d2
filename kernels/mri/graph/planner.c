#include "mri/graph/planner.h"

#include "core/parallel.h"
#include "core/vectors.h"
#include "mri/graph/pathways.h"

#include <stdlib.h>
#include <string.h>

/* The shares of the tolerance. The first bounds a change, and the error that is left is less. */
#define THRESHOLD_SHARE 0.7
#define MERGING_SHARE 0.7
#define LAYERS_SHARE 0.6
#define SILENCE_SHARE 0.1
#define PRUNING_SHARE 0.5
/* Of the equilibrium magnetisation. Errors are measured against echoes of at least this. */
#define FAINTEST_ECHO 1e-4
#define FIRST_THRESHOLD 1e-3
#define THRESHOLD_STEP 4.0
#define LAST_THRESHOLD 1e-8

typedef struct group_search group_search;

typedef struct zone_search {
  const group_search* group;
  graph_zone zone;
  zone_probes probes;
  echo_sketch echoes;
  double threshold, strength, budget;
  double change;   /* of its echoes, at a threshold one step higher */
  double misheard; /* about what merging adds to them */
  double leeway;   /* the share of the tolerance that it takes up */
  bool is_traced, is_settled;
  pathway_outcome outcome;
} zone_search;

typedef struct layering {
  graph_band band;
  zone_search* zones;
  int64_t count;
  echo_sketch echoes;
  double strength, leeway;
} layering;

struct group_search {
  pathway_rules rules;
  const graph_band* first_band;
  layering present;
  /* While it has zones, these are traced instead. They have twice the layers that are on trial, and
   * their echoes are what half of those would miss. */
  layering trial;
  double missed; /* in the trial before */
  int trials, layers_before;
  double coarse_cell; /* as a share of the band */
  bool is_shared[3], is_settled;
};

typedef struct search {
  sonde_context* context;
  double tolerance, most_leeway;
  group_search groups[TISSUE_GROUPS];
  pathways* workers;
  GROWING(zone_search*) tasks;
  bool prunes;
} search;

/* ---- Cells ---- */

static int compare_doubles(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* What most steps wind along an axis, or with NULL how long they take, if it is over `least`. */
static double usual_step(const graph_timeline* t, const double* axis, double least) {
  double values[257];
  size_t count = 0;
  const int64_t stride = sonde_divide_up(t->steps.count, 256) | 1;
  for (int64_t step = 1; step < t->steps.count - 2; step += stride) {
    const dephasing* total = &t->steps.at[step].to_center.total;
    values[count] = axis ? fabs(dot(total->k, axis)) : total->time;
    count += values[count] > least;
  }
  qsort(values, count, sizeof *values, compare_doubles);
  return count > 0 ? values[count / 2] : INFINITY;
}

/* Coarse cells keep a spoiler's orders apart. Those along shared axes are so fine that merging
 * moves no voxel's phase by more than 0.002 turns. */
static void choose_cells(group_search* g, bool shares_sites) {
  const double no_ties = 1.0137; /* or round windings would lie on the cells' edges */
  const graph_band* band = g->first_band;
  const graph_timeline* t = g->rules.timeline;
  g->rules.most_rows = 1 << 22;
  for (int a = 0; a < 3; ++a) {
    g->is_shared[a] = shares_sites && !band->is_selective[a];
    const double cell = g->is_shared[a]
                            ? 2e-3 / band->farthest[a]
                            : fmin(g->coarse_cell, 0.5 * usual_step(t, band->axes[a], 1e-3));
    for (int i = 0; i < 3; ++i)
      g->rules.cells[a][i] = no_ties * band->axes[a][i] / cell;
    /* With more rows than this, merging saves more than sharing. */
    g->rules.most_rows = g->is_shared[a] ? 2048 : g->rules.most_rows;
  }
  const double r2_prime = g->rules.tissues->most_r2_prime;
  if (r2_prime > 0.0)
    g->rules.time_cells = no_ties * fmax(r2_prime / 0.02, 2.0 / usual_step(t, NULL, 0.0));
}

/* ---- Layerings ---- */

#define TRACED_LAYERING(g) ((g)->trial.count > 0 ? &(g)->trial : &(g)->present)

static void release_layering(layering* l) {
  for (int64_t i = 0; i < l->count; ++i) {
    sonde_release_probes(&l->zones[i].probes);
    sonde_release_graph_program(&l->zones[i].zone.program);
  }
  sonde_free(l->zones);
  l->zones = NULL;
  l->count = 0;
}

/* Zones hold whole voxels where those have few layers. */
static sonde_status start_layering(sonde_context* context, const group_search* g, int layers,
                                   double threshold, layering* l) {
  const graph_band band =
      g->first_band->across < 0 ? *g->first_band : sonde_band_with_layers(g->first_band, layers);
  release_layering(l);
  int64_t first = 0, end = 1, size = 1;
  if (band.across >= 0) {
    const bool fits_voxels = band.thickness == 0.0 && band.layers <= MOST_LAYERS;
    size = fits_voxels ? MOST_LAYERS / band.layers * band.layers : MOST_LAYERS;
    first = layer_from(&band, band.probed[0]);
    first -= (first % size + size) % size;
    end = layer_from(&band, band.probed[1]);
  }
  const int64_t count = sonde_divide_up(end - first, size);
  *l = (layering){.band = band, .zones = sonde_allocate_zeros(context, count, sizeof *l->zones)};
  if (!l->zones)
    return SONDE_ERROR_MEMORY;
  l->count = count;
  for (int64_t i = 0; i < count; ++i) {
    zone_search* z = &l->zones[i];
    z->group = g;
    z->zone = (graph_zone){.first_layer = first + i * size, .layers = (int)size};
    z->threshold = threshold;
  }
  return SONDE_OK;
}

/* A zone may err in proportion to its own echoes, and to those of the mean zone. Where the zones'
 * echoes cancel, their errors do not. */
static void share_tolerance(layering* l, double tolerance) {
  double sum = 0.0, strongest = 0.0, strong = 0.0;
  l->echoes = (echo_sketch){{0.0}};
  for (zone_search* z = l->zones; z < l->zones + l->count; ++z) {
    for (int i = 0; i < SKETCH_NUMBERS; ++i)
      l->echoes.at[i] += z->echoes.at[i];
    sum += z->strength;
    l->leeway = fmax(l->leeway, z->leeway);
    strongest = fmax(strongest, z->strength);
  }
  for (const zone_search* z = l->zones; z < l->zones + l->count; ++z)
    strong += z->strength >= 0.01 * strongest;
  l->strength = fmax(sonde_sketch_distance(&l->echoes, NULL), FAINTEST_ECHO);
  const double uncancelled =
      sum > l->strength * sqrt(strong) ? l->strength * sqrt(strong) / sum : 1.0;
  for (zone_search* z = l->zones; z < l->zones + l->count; ++z)
    z->budget = tolerance * z->leeway *
                fmax(uncancelled * 0.5 * (z->strength + sum / strong), FAINTEST_ECHO / strong);
}

/* Lowers the thresholds that are still too high. */
static bool have_thresholds_settled(layering* l, bool are_known) {
  bool all = true;
  for (zone_search* z = l->zones; z < l->zones + l->count; ++z) {
    /* Two thresholds above the echoes themselves may both miss them. */
    z->is_settled |=
        are_known || z->threshold < LAST_THRESHOLD ||
        (z->change <= THRESHOLD_SHARE * z->budget && z->threshold <= 0.05 * l->strength);
    z->threshold /= z->is_settled ? 1.0 : THRESHOLD_STEP;
    all &= z->is_settled;
  }
  return all;
}

static double least_threshold(const layering* l) {
  double threshold = FIRST_THRESHOLD;
  for (int64_t i = 0; i < l->count; ++i)
    threshold = fmin(threshold, l->zones[i].threshold);
  return threshold;
}

/* Both layerings thus have the same states, and differ in nothing else. */
static sonde_status start_trial(search* s, group_search* g, int layers) {
  if (++g->trials > 10)
    return sonde_fail(s->context, SONDE_ERROR_ARGUMENT,
                      "The slice profile does not settle to a Tolerance of %g. Raise Tolerance, or "
                      "set SignalModel to Spins.",
                      s->tolerance);
  const double threshold = fmax(least_threshold(&g->present), s->tolerance * g->present.strength);
  return start_layering(s->context, g, 2 * layers, threshold, &g->trial);
}

static sonde_status fail_for_states(const search* s) {
  return sonde_fail(s->context, SONDE_ERROR_MEMORY,
                    "There is not enough memory for the states that this sequence needs at a "
                    "Tolerance of %g. Give the spins the T1 and T2 of tissue, or raise Tolerance; "
                    "or set SpinsPerVoxel, to use point spins.",
                    s->tolerance);
}

static sonde_status judge_trial(search* s, group_search* g) {
  const layering* present = &g->present;
  const double missed = sonde_sketch_distance(&g->trial.echoes, NULL), rounding = 2e-6;
  int layers = g->trial.band.layers / 2;
  /* Zones with thousands of states merge them differently, and no layers take that scatter away. */
  const bool is_scatter = present->leeway == 1.0 && g->trials > 1 && missed > 0.7 * g->missed;
  if (is_scatter) {
    layers = g->layers_before;
  } else if (missed >
             LAYERS_SHARE * s->tolerance * present->leeway * present->strength + rounding) {
    g->missed = missed;
    g->layers_before = layers;
    return start_trial(s, g, (int)ceil(1.4 * layers));
  }
  release_layering(&g->trial);
  g->is_settled = layers == present->band.layers;
  return g->is_settled
             ? SONDE_OK
             : start_layering(s->context, g, layers, least_threshold(present), &g->present);
}

static sonde_status start_group(search* s, group_search* g, bool shares_sites) {
  release_layering(&g->trial);
  g->trials = 0;
  choose_cells(g, shares_sites);
  return start_layering(s->context, g, g->first_band->layers, FIRST_THRESHOLD, &g->present);
}

/* A group lowers its thresholds and its cells, then tries its layers, and then traces those that
 * have passed. */
static sonde_status judge(search* s, group_search* g) {
  layering* traced = TRACED_LAYERING(g);
  const bool shares_sites = g->is_shared[0] || g->is_shared[1] || g->is_shared[2];
  double misheard = 0.0;
  for (const zone_search* z = traced->zones; z < traced->zones + traced->count; ++z) {
    if (z->outcome != PATHWAYS_DONE)
      return z->outcome == PATHWAYS_TOO_MANY && shares_sites ? start_group(s, g, false)
                                                             : fail_for_states(s);
    misheard = hypot(misheard, z->misheard);
  }
  share_tolerance(traced, s->tolerance);
  if (g->trials == 0 &&
      misheard > MERGING_SHARE * s->tolerance * s->most_leeway * traced->strength) {
    g->coarse_cell *= 0.65;
    return start_group(s, g, shares_sites);
  }
  if (traced == &g->trial)
    return judge_trial(s, g);
  if (!have_thresholds_settled(traced, g->trials > 0))
    return SONDE_OK;
  g->is_settled = g->trials > 0 || traced->band.across < 0;
  return g->is_settled ? SONDE_OK : start_trial(s, g, traced->band.layers);
}

/* ---- Tasks ---- */

static void work_on_zone(const void* untyped, int64_t task, void* scratch) {
  const search* s = untyped;
  zone_search* z = s->tasks.at[task];
  pathways* p = &s->workers[sonde_worker_of(scratch)];
  p->rules = &z->group->rules;
  p->band = &TRACED_LAYERING(z->group)->band;
  p->hears_misses = z->group->trial.count > 0;
  p->probes = &z->probes;
  p->task = scratch;
  z->outcome = PATHWAYS_NO_MEMORY;
  if (!z->is_traced &&
      !sonde_place_probes(p->rules, p->band, z->zone.first_layer, z->zone.layers, &z->probes))
    return;
  z->outcome = sonde_trace_pathways(p, z->threshold, &z->echoes);
  z->strength = sonde_sketch_distance(&z->echoes, NULL);
  z->misheard = 0.0;
  for (int layer = 0; layer < z->probes.layers; ++layer)
    z->misheard += z->probes.weights[layer] * sqrt(p->misheard);
  z->is_traced = true;
  /* Where the states are few, they are cheap, and the result may as well be better. */
  const double rows = (double)p->nodes.count / (double)(SIDES * p->rules->timeline->steps.count);
  z->leeway = fmin(fmax(rows / 1500.0, 0.3), s->most_leeway);
  z->is_settled = !p->has_dropped;
  if (z->outcome != PATHWAYS_DONE)
    return;
  if (s->prunes) {
    z->outcome = sonde_prune_pathways(
        p, &z->echoes, PRUNING_SHARE * fmin(z->leeway, 1.0) * z->budget, &z->zone.program);
  } else if (!z->is_settled && z->group->trials == 0) {
    echo_sketch fewer = {{0.0}};
    z->outcome = sonde_echoes_at_threshold(p, THRESHOLD_STEP * z->threshold, &fewer);
    z->change = sonde_sketch_distance(&z->echoes, &fewer);
  }
}

static int compare_strengths(const void* first, const void* second) {
  const zone_search *a = *(zone_search*const*)first, *b = *(zone_search*const*)second;
  return a->strength != b->strength ? compare_doubles(&b->strength, &a->strength)
                                    : (a > b) - (a < b);
}

/* The strongest zones take longest, so they come first. */
static sonde_status run_tasks(search* s, double from, double to) {
  qsort((void*)s->tasks.at, (size_t)s->tasks.count, sizeof(zone_search*), compare_strengths);
  sonde_progress_span(s->context, from, to);
  return sonde_parallel_for(s->context, s->tasks.count, 1, work_on_zone, s);
}

static sonde_status settle(search* s, double from, double to) {
  for (;;) {
    s->tasks.count = 0;
    for (const group_search* g = s->groups; g < s->groups + TISSUE_GROUPS; ++g) {
      const layering* traced = TRACED_LAYERING(g);
      if (!RESERVE(s->tasks, traced->count))
        return sonde_fail_to_grow(s->context);
      for (int64_t i = 0; !g->is_settled && i < traced->count; ++i)
        if (!traced->zones[i].is_settled)
          PUSH(s->tasks, &traced->zones[i]);
    }
    if (s->tasks.count == 0)
      return SONDE_OK;
    const double reached = from + 0.25 * (to - from);
    SONDE_TRY(run_tasks(s, from, reached));
    from = reached;
    for (group_search* g = s->groups; g < s->groups + TISSUE_GROUPS; ++g)
      if (!g->is_settled)
        SONDE_TRY(judge(s, g));
  }
}

/* Adds the zones that hold tissue, less the faintest for as long as their sum is not missed. */
static void add_heard_zones(search* s, const layering* l) {
  const int64_t first = s->tasks.count;
  for (int64_t i = 0; i < l->count; ++i)
    PUSH(s->tasks, &l->zones[i]);
  qsort((void*)(s->tasks.at + first), (size_t)l->count, sizeof(zone_search*), compare_strengths);
  const double budget = SILENCE_SHARE * s->tolerance * l->strength;
  echo_sketch missed = {{0.0}};
  for (; l->band.across >= 0 && s->tasks.count > first; --s->tasks.count) {
    const zone_search* faintest = s->tasks.at[s->tasks.count - 1];
    for (int i = 0; i < SKETCH_NUMBERS; ++i)
      missed.at[i] += faintest->echoes.at[i];
    if (faintest->strength > budget || sonde_sketch_distance(&missed, NULL) > budget)
      break;
  }
  for (int64_t i = s->tasks.count - 1; l->band.across >= 0 && i >= first; --i) {
    const graph_zone* zone = &s->tasks.at[i]->zone;
    if (layer_place(&l->band, zone->first_layer) > l->band.tissue[1] ||
        layer_place(&l->band, zone->first_layer + zone->layers) < l->band.tissue[0])
      s->tasks.at[i] = s->tasks.at[--s->tasks.count];
  }
}

static sonde_status prune(search* s, double from, double to) {
  s->prunes = true;
  for (const group_search* g = s->groups; g < s->groups + TISSUE_GROUPS; ++g) {
    if (!RESERVE(s->tasks, g->present.count + 1))
      return sonde_fail_to_grow(s->context);
    add_heard_zones(s, &g->present);
  }
  SONDE_TRY(run_tasks(s, from, to));
  for (int64_t task = 0; task < s->tasks.count; ++task)
    if (s->tasks.at[task]->outcome != PATHWAYS_DONE)
      return fail_for_states(s);
  return SONDE_OK;
}

/* ---- The plan ---- */

static sonde_status hand_over(sonde_context* context, group_search* g, group_plan* plan) {
  *plan = (group_plan){.band = g->present.band, .diffusivities = g->rules.diffusivities};
  memcpy(plan->is_shared, g->is_shared, sizeof plan->is_shared);
  plan->zones = sonde_allocate(context, g->present.count, sizeof *plan->zones);
  if (!plan->zones)
    return SONDE_ERROR_MEMORY;
  for (zone_search* z = g->present.zones; z < g->present.zones + g->present.count; ++z)
    if (z->zone.program.echoes.count > 0) {
      plan->zones[plan->zone_count++] = z->zone;
      z->zone.program = (graph_program){0};
    }
  return SONDE_OK;
}

static sonde_status run_search(search* s, pathway_rules rules, const graph_band* band,
                               graph_plan* plan) {
  const double from = s->context->span_from, to = s->context->span_to;
  for (int number = 0; number < TISSUE_GROUPS; ++number) {
    group_search* g = &s->groups[number];
    g->rules = rules;
    g->rules.tissues = &rules.survey->groups[number];
    g->rules.diffusivities = g->rules.tissues->most_diffusivity > 0.0 ? rules.diffusivities : 0;
    g->first_band = band;
    g->coarse_cell = fmin(2.5 * sqrt(s->tolerance), 0.25);
    g->is_settled = !g->rules.tissues->is_there;
    if (!g->is_settled)
      SONDE_TRY(start_group(s, g, sonde_has_few_tissues(g->rules.tissues)));
  }
  SONDE_TRY(settle(s, from, from + 0.7 * (to - from)));
  SONDE_TRY(prune(s, from + 0.7 * (to - from), to));
  for (int number = 0; number < TISSUE_GROUPS; ++number)
    SONDE_TRY(hand_over(s->context, &s->groups[number], &plan->groups[number]));
  return SONDE_OK;
}

sonde_status sonde_plan_graph(sonde_context* context, const sonde_bloch_params* params,
                              const graph_timeline* timeline, const sonde_survey* survey,
                              const graph_band* band, bool for_signal, graph_plan* plan) {
  *plan = (graph_plan){.timeline = timeline};
  const int threads = sonde_context_threads(context);
  const pathway_rules rules = {.timeline = timeline,
                               .survey = survey,
                               .prober = params->precision == SONDE_FLOAT64
                                             ? SONDE_CPU_DRIVER(context, sonde_probe_f64)
                                             : SONDE_CPU_DRIVER(context, sonde_probe_f32),
                               .real_bytes = (size_t)sonde_type_bytes(params->precision),
                               .for_signal = for_signal,
                               .diffusivities = survey->diffusivities,
                               .most_bytes = 0.5 * sonde_memory_left()};
  search* s = sonde_allocate_zeros(context, 1, sizeof *s);
  pathways* workers = sonde_allocate_zeros(context, threads, sizeof *workers);
  sonde_status status = SONDE_ERROR_MEMORY;
  if (s && workers) {
    s->context = context;
    s->tolerance = params->tolerance;
    s->most_leeway = for_signal ? 1.0 : 3.0;
    s->workers = workers;
    status = run_search(s, rules, band, plan);
    for (int worker = 0; worker < threads; ++worker)
      sonde_release_pathways(&workers[worker]);
    for (group_search* g = s->groups; g < s->groups + TISSUE_GROUPS; ++g) {
      release_layering(&g->present);
      release_layering(&g->trial);
    }
    sonde_free((void*)s->tasks.at);
  }
  sonde_free(s);
  sonde_free(workers);
  return status;
}

void sonde_release_plan(graph_plan* plan) {
  for (group_plan* group = plan->groups; group < plan->groups + TISSUE_GROUPS; ++group) {
    for (int64_t i = 0; i < group->zone_count; ++i)
      sonde_release_graph_program(&group->zones[i].program);
    sonde_free(group->zones);
  }
  *plan = (graph_plan){0};
}
