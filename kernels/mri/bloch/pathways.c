/* A small phase graph of single pathways, as in Weigel, "Extended Phase Graphs: Dephasing, RF
 * Pulses, and Echoes - Pure and Simple". The samples between two pulses take the pathway of least
 * cost: minus the logarithm of its amplitude, and of how well it lies in the sampled band. Only
 * that pathway is followed further, so the work is linear in the pulses.
 *
 * The flip angle of a shaped pulse is rough, so what it can add to a cost is bounded, and the
 * gradients decide. Each pulse finds relaxed spins, so a gradient echo stays one at any angle. */
#include "mri/bloch/pathways.h"

#include <string.h>

/* Of a tissue that leaves long echo times their signal, in ms. */
static const double typical_t1 = 1500.0, typical_t2 = 200.0;
/* Few sequences read a pathway that passes a pulse by, or that rests along z. */
static const double detour_cost = 3.0;
/* For any effect of a pulse far off resonance. */
static const double far_off_cost = 8.0;

typedef struct pathway {
  double k[3], dephasing; /* 1/m, and ms of free precession */
  double cost;
  double excitation_cost, refocusing_cost; /* its parts: the second is that of the weakest pulse */
  int64_t excitation;
  int64_t unheard; /* its first pulse that lies on no earlier samples' pathway */
  int64_t stored;  /* the pulse that stored it along z, or 0 */
} pathway;

enum {
  MOST_PATHWAYS = 64
};

typedef struct pathway_set {
  int count, room;
  int worst; /* holds once the set is full */
  pathway at[MOST_PATHWAYS];
} pathway_set;

typedef struct graph {
  pathway_set direct; /* excited once and refocused by each pulse since */
  pathway_set detoured, stored;
} graph;

/* ---- Following the pathways ---- */

static void find_worst(pathway_set* set) {
  set->worst = 0;
  for (int i = 1; i < set->count; ++i)
    set->worst = set->at[i].cost > set->at[set->worst].cost ? i : set->worst;
}

static void offer(pathway_set* set, const pathway* path, double added_cost) {
  const bool is_full = set->count == set->room;
  if (is_full && path->cost + added_cost >= set->at[set->worst].cost)
    return;
  pathway* slot = &set->at[is_full ? set->worst : set->count++];
  *slot = *path;
  slot->cost += added_cost;
  if (set->count == set->room)
    find_worst(set);
}

static void mirror(pathway* path) {
  for (int axis = 0; axis < 3; ++axis)
    path->k[axis] = -path->k[axis];
  path->dephasing = -path->dephasing;
}

/* The stimulated echoes of a train join its spin echo, so only its weakest pulse counts. */
static void refocus(pathway_set* set, double cost) {
  for (pathway* path = set->at; path < set->at + set->count; ++path) {
    mirror(path);
    path->cost += fmax(cost - path->refocusing_cost, 0.0);
    path->refocusing_cost = fmax(cost, path->refocusing_cost);
  }
  find_worst(set);
}

static double cost_of(double amplitude, double most) { return fmin(-log(amplitude + 1e-9), most); }

static pathway excited_by(int64_t pulse, double cost) {
  return (pathway){.cost = cost, .excitation_cost = cost, .excitation = pulse, .unheard = pulse};
}

/* An adiabatic pulse has an area beyond 180 degrees, and turns spins over. */
static double radians_of(const pulse_interval* interval) {
  return fmin(interval->flip, 180.0) * SONDE_RADIANS_PER_DEGREE;
}

static double tipping_cost(const pulse_interval* interval) {
  if (interval->is_far_off)
    return far_off_cost;
  return cost_of(sin(radians_of(interval)), interval->flip < 90.0 ? 2.5 : 5.0);
}

static void play_unmarked(graph* g, const pulse_interval* interval, int64_t index) {
  const double mirrored = 0.5 - 0.5 * cos(radians_of(interval)), tipping = tipping_cost(interval);
  const double refocusing = interval->is_far_off ? far_off_cost : cost_of(mirrored, 3.0);
  const double passing = interval->is_far_off ? 0.0 : cost_of(1.0 - mirrored, 3.0) + detour_cost;
  pathway earlier[MOST_PATHWAYS];
  const int earlier_count = g->detoured.count;
  memcpy(earlier, g->detoured.at, (size_t)earlier_count * sizeof *earlier);
  refocus(&g->detoured, refocusing);
  /* One detour often brings a second, as with the two editing pulses of a spectrum. */
  for (int i = 0; i < earlier_count; ++i)
    offer(&g->detoured, &earlier[i], passing);
  for (int i = 0; i < g->stored.count; ++i) {
    pathway recalled = g->stored.at[i];
    offer(&g->detoured, &recalled, tipping);
    mirror(&recalled);
    offer(&g->detoured, &recalled, tipping);
  }
  for (int i = 0; i < g->direct.count; ++i) {
    pathway path = g->direct.at[i];
    offer(&g->detoured, &path, passing);
    path.stored = index;
    offer(&g->stored, &path, tipping + log(2.0) + detour_cost);
  }
  refocus(&g->direct, refocusing);
  /* The worst of a full set makes room, since the pulse's own signal must always take part. */
  if (g->direct.count == g->direct.room)
    g->direct.at[g->direct.worst] = g->direct.at[--g->direct.count];
  g->direct.at[g->direct.count++] = excited_by(index, tipping);
}

static void play(graph* g, const pulse_interval* interval, int64_t index) {
  if (!interval->is_marked) {
    play_unmarked(g, interval, index);
  } else if (interval->pulse.use == SONDE_RF_REFOCUSING) {
    refocus(&g->direct, 0.0);
    refocus(&g->detoured, 0.0);
  } else {
    g->direct.at[0] = excited_by(index, 0.0);
    g->direct.count = 1;
    g->detoured.count = g->stored.count = 0;
  }
}

static void precess(pathway_set* set, const double moment[3], double duration) {
  for (pathway* path = set->at; path < set->at + set->count; ++path) {
    for (int axis = 0; axis < 3; ++axis)
      path->k[axis] += moment[axis];
    path->dephasing += duration;
    path->cost += duration / typical_t2;
  }
}

static void pass_time(graph* g, const pulse_interval* interval) {
  precess(&g->direct, interval->moment, interval->duration);
  precess(&g->detoured, interval->moment, interval->duration);
  for (int i = 0; i < g->stored.count; ++i)
    g->stored.at[i].cost += interval->duration / typical_t1;
}

/* ---- The sampled band ---- */

typedef struct band {
  double at[3][3]; /* a covariance of k, in 1/m^2 */
} band;

static double trace_of(const double matrix[3][3]) {
  return matrix[0][0] + matrix[1][1] + matrix[2][2];
}

/* The moment from the pulse to its samples, or that of an interval without samples before it. */
static const double* encoding_of(pulse_intervals all, int64_t i, bool before_pulse) {
  if (all.at[i].samples == 0)
    return NULL;
  if (!before_pulse)
    return all.at[i].mean;
  return i > 0 && all.at[i - 1].samples == 0 ? all.at[i - 1].moment : NULL;
}

static void add_encodings(pulse_intervals all, bool before_pulse, band* sum) {
  double count = 0.0, first[3] = {0.0}, second[3][3] = {{0.0}};
  for (int64_t i = 0; i < all.count; ++i) {
    const double* moment = encoding_of(all, i, before_pulse);
    for (int a = 0; moment && a < 3; ++a) {
      first[a] += moment[a];
      for (int b = 0; b < 3; ++b)
        second[a][b] += moment[a] * moment[b];
    }
    count += moment != NULL;
  }
  for (int a = 0; count > 0.0 && a < 3; ++a)
    for (int b = 0; b < 3; ++b)
      sum->at[a][b] += (second[a][b] - first[a] * first[b] / count) / count;
}

/* What the band has besides one interval's own samples: twice the spread of the phase encoding, and
 * some slack along each axis. Diffusion lobes also vary from shot to shot, hence the limit. */
static band common_band(pulse_intervals all) {
  double read = 0.0;
  for (int64_t i = 0; i < all.count; ++i)
    read = fmax(read, trace_of(((const pulse_interval*)all.at)[i].covariance));
  band sum = {{{0.0}}};
  add_encodings(all, false, &sum);
  add_encodings(all, true, &sum);
  const double widest = 16.0 * read + 500.0 * 500.0, slack = 0.07 * read + 10.0 * 10.0;
  const double scale = fmin(4.0, widest / fmax(trace_of(((const band*)&sum)->at), 1.0));
  for (int a = 0; a < 3; ++a)
    for (int b = 0; b < 3; ++b)
      sum.at[a][b] = scale * sum.at[a][b] + (a == b ? slack : 0.0);
  return sum;
}

/* The Cholesky factor of an interval's whole band. */
static band root_of_band(const band* common, const pulse_interval* interval) {
  band root = {{{0.0}}};
  for (int a = 0; a < 3; ++a)
    for (int b = 0; b <= a; ++b) {
      double rest = common->at[a][b] + interval->covariance[a][b];
      for (int c = 0; c < b; ++c)
        rest -= root.at[a][c] * root.at[b][c];
      root.at[a][b] = a == b ? sqrt(fmax(rest, 1.0)) : rest / root.at[b][b];
    }
  return root;
}

/* It grows as a logarithm, so that a poorly rephased slice does not favour a faint pathway. */
static double band_cost(const band* root, const pulse_interval* interval, const pathway* path) {
  double distance[3], product = 1.0;
  for (int a = 0; a < 3; ++a) {
    distance[a] = path->k[a] + interval->mean[a];
    for (int b = 0; b < a; ++b)
      distance[a] -= root->at[a][b] * distance[b];
    distance[a] /= root->at[a][a];
    product *= 1.0 + distance[a] * distance[a];
  }
  return 3.0 * log(product);
}

/* An older pathway is likely meant if its spin echo falls amid the samples, and else unlikely. */
static double timing_cost(const pulse_interval* interval, const pathway* path) {
  const double middle = 0.5 * (interval->sampled[0] + interval->sampled[1]);
  const double reach = 0.25 * (interval->sampled[1] - interval->sampled[0]) + 0.1 * middle;
  return fabs(path->dephasing + middle) <= reach ? -0.5 : 2.5;
}

/* ---- Listening ---- */

/* A pulse that excites for some samples and refocuses for others has no one use. */
static void mark(pulse_interval* interval, sonde_rf_use use) {
  if (!interval->is_marked)
    interval->pulse.use =
        !interval->is_heard || interval->pulse.use == use ? use : SONDE_RF_UNKNOWN;
  interval->is_heard = true;
}

/* Keeps the chosen pathway as if new, what stays of it along z, and the pulse's own signal. */
static void go_on_from(graph* g, pathway chosen, const pulse_interval* interval, int64_t index) {
  int kept = 0;
  for (int i = 0; i < g->stored.count; ++i)
    if (g->stored.at[i].stored == chosen.stored && g->stored.at[i].excitation == chosen.excitation)
      g->stored.at[kept++] = g->stored.at[i];
  g->stored.count = kept;
  g->detoured.count = g->direct.count = 0;
  find_worst(&g->stored);
  chosen.cost = chosen.excitation_cost;
  chosen.refocusing_cost = 0.0;
  chosen.unheard = index + 1;
  chosen.stored = 0;
  g->direct.at[g->direct.count++] = chosen;
  if (chosen.excitation != index && !interval->is_marked)
    g->direct.at[g->direct.count++] = excited_by(index, tipping_cost(interval) + 1.0);
}

static void hear(graph* g, const band* common, pulse_intervals all, int64_t index) {
  pulse_interval* interval = &all.at[index];
  const band root = root_of_band(common, interval);
  const pathway* best = g->direct.at;
  bool is_direct = true;
  double least = INFINITY;
  for (int i = 0; i < g->direct.count + g->detoured.count; ++i) {
    const pathway* path =
        i < g->direct.count ? &g->direct.at[i] : &g->detoured.at[i - g->direct.count];
    const double cost = path->cost + band_cost(&root, interval, path) +
                        (path->excitation == index ? 0.0 : timing_cost(interval, path));
    if (cost < least) {
      least = cost;
      best = path;
      is_direct = i < g->direct.count;
    }
  }
  memcpy(interval->k, best->k, sizeof best->k);
  interval->excitation = best->excitation;
  for (int64_t i = best->unheard; i <= index; ++i)
    mark(&all.at[i], i == best->excitation ? SONDE_RF_EXCITATION
                     : is_direct           ? SONDE_RF_REFOCUSING
                                           : SONDE_RF_UNKNOWN);
  for (int i = 0; i < g->stored.count; ++i)
    g->stored.at[i].unheard = index + 1;
  go_on_from(g, *best, interval, index);
}

/* ---- Dummy shots ---- */

static bool is_near(double a, double b) { return fabs(a - b) <= 1e-4 * fabs(a); }

/* The same flip and centre, and the same time to the pulse before or to the one after. */
static bool plays_alike(pulse_intervals all, int64_t one, int64_t other) {
  const pulse_interval *a = &all.at[one], *b = &all.at[other];
  return is_near(a->flip, b->flip) && is_near(a->pulse.center, b->pulse.center) &&
         (is_near(a->duration, b->duration) ||
          (one > 0 && other > 0 && is_near(a[-1].duration, b[-1].duration)));
}

/* A pulse that no samples follow has the use of one that is played alike and heard. */
static void mark_dummies(pulse_intervals all) {
  enum {
    MOST_MODELS = 256
  };
  int64_t models[MOST_MODELS];
  int count = 0;
  for (int64_t i = 0; i < all.count && count < MOST_MODELS; ++i) {
    if (all.at[i].is_marked || all.at[i].pulse.use == SONDE_RF_UNKNOWN)
      continue;
    int known = 0;
    while (known < count && !(plays_alike(all, i, models[known]) &&
                              is_near(all.at[i].duration, all.at[models[known]].duration)))
      ++known;
    if (known == count)
      models[count++] = i;
  }
  for (int64_t i = 0; i < all.count; ++i)
    for (int m = 0; m < count && !all.at[i].is_heard && all.at[i].pulse.use == SONDE_RF_UNKNOWN;
         ++m)
      if (plays_alike(all, i, models[m]))
        all.at[i].pulse.use = all.at[models[m]].pulse.use;
}

void sonde_choose_pathways(pulse_intervals all, const double lead_in[3]) {
  const band common = common_band(all);
  graph g = {{.room = MOST_PATHWAYS}, {.room = 24}, {.room = 8}};
  /* Spins that start in the plane are heard only through a first pulse that is marked to refocus.
   */
  if (all.count > 0 && all.at->pulse.use == SONDE_RF_REFOCUSING)
    g.direct.at[g.direct.count++] =
        (pathway){{lead_in[0], lead_in[1], lead_in[2]}, .excitation = -1};
  for (int64_t i = 0; i < all.count; ++i) {
    play(&g, &all.at[i], i);
    if (all.at[i].samples > 0)
      hear(&g, &common, all, i);
    pass_time(&g, &all.at[i]);
  }
  mark_dummies(all);
}
