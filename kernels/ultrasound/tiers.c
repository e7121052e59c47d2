/* A wave's phase changes across an element by at most the wavenumber times the path's slope, and
 * that sets the count of Gauss nodes. The rules for falling slopes form a ladder. */
#include "ultrasound/tiers.h"

#include "core/parallel.h"
#include "ultrasound/element_table.h"
#include "ultrasound/gauss_rule.h"

#include <string.h>

enum {
  MONOPOLES,
  FIRST_CUT, /* of the table */
  FIRST_RUNG = FIRST_CUT + STRIP_CUTS,
  MOST_RUNGS = MOST_TIERS - FIRST_RUNG,
  /* Points at like elevations read like rows of the table, so they go together, for the cache. */
  LAYERS = 256,
  LAYERS_IN_HALF_HEIGHT = 64,
  NODES_FOR_A_STRIP = 12, /* that take as long */
  POINTS_IN_TASK = 4096,
  MOST_ALONG_A_SIDE = 1024,
  MOST_NODES = 1 << 25
};

typedef struct rung {
  float squared_slope; /* the steepest that it serves */
  int counts[2];
  bool table_is_quicker;
} rung;

typedef struct ladder {
  const sonde_probe* probe;
  bool both_ways;
  float wavelength;
  emitter_group bounds; /* of all elements */
  table_domain domain;
  int count;
  rung rungs[MOST_RUNGS];
} ladder;

static void count_nodes(const element_shape* shape, double wavenumber, double speed, double slope,
                        int counts[2]) {
  const double lens = 2.0 * fabs(shape->lens_curvature) * shape->half[1] * speed;
  const double across = wavenumber * shape->half[0] * slope;
  const double along = wavenumber * shape->half[1] * (slope + lens);
  counts[0] = gauss_count(fmin(across, 1e6));
  /* An ellipse's chords shorten towards its ends, so its width varies the integrand along y too. */
  counts[1] = gauss_count(fmin(shape->is_ellipse ? fmax(across, along) : along, 1e6));
}

static void join_bounds(const sonde_probe* probe, emitter_group* all) {
  *all = probe->groups[probe->element_of[0]];
  for (const emitter_group* at = probe->groups; at < probe->groups + probe->info.elements; ++at)
    for (int axis = 0; axis < 3 && at->end > at->first; ++axis) {
      all->low[axis] = at->low[axis] < all->low[axis] ? at->low[axis] : all->low[axis];
      all->high[axis] = at->high[axis] > all->high[axis] ? at->high[axis] : all->high[axis];
    }
}

/* It has no rungs if only the monopoles will do. */
static ladder make_ladder(const sonde_probe* probe, const sender* from, bool both_ways) {
  const element_shape* shape = &probe->shape;
  ladder made = {probe, both_ways, BINS_PER_PERIOD / from->medium.bins_per_mm};
  if (!shape->is_known || probe->summation == SONDE_SUMMATION_MONOPOLES ||
      from->sources.senders != probe->monopoles || shape->row_cell > 0.55 * made.wavelength)
    return made;
  join_bounds(probe, &made.bounds);
  made.domain = sonde_table_domain(probe, &from->medium);
  const double wavenumber = 2.0 * SONDE_PI * band_edge(&probe->info.emission) / made.wavelength;
  const double speed = from->medium.bins_per_us / from->medium.bins_per_mm;
  double fewest = INFINITY;
  for (int step = 0; step < 128 && made.count < MOST_RUNGS && fewest > 4.0; ++step) {
    const double slope = exp(-0.04 * step);
    rung next = {(float)(slope * slope)};
    count_nodes(shape, wavenumber, speed, slope, next.counts);
    const double nodes = (double)next.counts[0] * next.counts[1];
    if (sonde_max(next.counts[0], next.counts[1]) > MOST_ALONG_A_SIDE ||
        nodes * (double)probe->info.elements > MOST_NODES || nodes > 0.84 * fewest)
      continue;
    next.table_is_quicker = nodes > NODES_FOR_A_STRIP * made.domain.strips;
    made.rungs[made.count++] = next;
    fewest = nodes;
  }
  return made;
}

static float larger(float a, float b) { return a > b ? a : b; }

static float gap_to(const emitter_group* box, const float point[3], int axis) {
  return larger(larger(box->low[axis] - point[axis], point[axis] - box->high[axis]), 0.0F);
}

static float span_to(const emitter_group* box, const float point[3], int axis) {
  return larger(point[axis] - box->low[axis], box->high[axis] - point[axis]);
}

/* The squared distance in x and z. */
static float gap_across(const emitter_group* box, const float point[3]) {
  const float x = gap_to(box, point, 0), z = gap_to(box, point, 2);
  return x * x + z * z;
}

/* The squared sine of the widest angle, along x or y, under which an element sees the point. */
static float squared_slope_at(const ladder* steps, const float point[3]) {
  const element_shape* shape = &steps->probe->shape;
  if (!shape->faces_ahead)
    return 1.0F;
  const float x = span_to(&steps->bounds, point, 0), y = span_to(&steps->bounds, point, 1);
  const float side = shape->is_ellipse ? x * x + y * y : larger(x * x, y * y);
  const float depth = gap_to(&steps->bounds, point, 2);
  return side / (side + depth * depth);
}

static bool is_within(table_domain domain, table_view view) {
  return view.across >= domain.least_across && view.along <= domain.most_tangent * view.across;
}

/* Gives LAYERS times the tier, plus the layer. Widens `needed` if the point takes the table. */
static int sorting_key(const ladder* steps, const float point[3], table_domain* needed) {
  const sonde_probe* probe = steps->probe;
  table_view view = {sqrtf(gap_across(&steps->bounds, point)),
                     larger(span_to(&steps->bounds, point, 1) - (float)probe->shape.half[1], 0.0F)};
  /* The box round a convex array holds points that are far from all of its elements. */
  if (!probe->shape.faces_ahead &&
      (view.across < steps->wavelength || !is_within(steps->domain, view))) {
    float least = INFINITY;
    for (const emitter_group* at = probe->groups; at < probe->groups + probe->info.elements; ++at)
      least = at->end > at->first && gap_across(at, point) < least ? gap_across(at, point) : least;
    view.across = sqrtf(least);
  }
  const float beside = gap_to(&steps->bounds, point, 1), slope = squared_slope_at(steps, point);
  /* Within a wavelength the gaps between Gauss nodes would show. */
  if (view.across * view.across + beside * beside < steps->wavelength * steps->wavelength ||
      slope > steps->rungs[0].squared_slope)
    return LAYERS * MONOPOLES;
  int step = 0;
  for (int i = 1; i < steps->count; ++i)
    step += slope <= steps->rungs[i].squared_slope;
  if (steps->domain.strips == 0 || !steps->rungs[step].table_is_quicker ||
      !is_within(steps->domain, view))
    return LAYERS * (FIRST_RUNG + step);
  needed->least_across = view.across < needed->least_across ? view.across : needed->least_across;
  needed->most_tangent = larger(needed->most_tangent, view.along / view.across);
  const float layer = view.along * LAYERS_IN_HALF_HEIGHT / (float)probe->shape.half[1];
  /* A near point sees a strip's ends under other sines than its middle, so its strips are narrower.
   */
  const float heights = view.across / (2.0F * (float)probe->shape.half[1]);
  return LAYERS * (FIRST_CUT + (steps->both_ways && heights < 3.0F) + (heights < 1.6F)) +
         (int)sonde_min((int64_t)layer, LAYERS - 1);
}

/* Gives an element's nodes in its own frame, with their shares of its area. An ellipse is cut into
 * chords at the nodes of Gauss and Chebyshev's rule, whose weight function is a chord's length. */
static void lay_nodes(const element_shape* shape, const int counts[2], monopole* nodes) {
  gauss_node across[MOST_ALONG_A_SIDE];
  for (int column = 0; column < counts[0]; ++column)
    across[column] = gauss_node_of(counts[0], column);
  for (int row = 0; row < counts[1]; ++row) {
    const double angle = SONDE_PI * (row + 1) / (counts[1] + 1);
    const double chord = shape->is_ellipse ? sin(angle) : 1.0;
    const gauss_node along = shape->is_ellipse
                                 ? (gauss_node){cos(angle), 2.0 * chord * chord / (counts[1] + 1)}
                                 : gauss_node_of(counts[1], row);
    const double y = shape->half[1] * along.place;
    for (int column = 0; column < counts[0]; ++column)
      *nodes++ = (monopole){{(float)(shape->half[0] * chord * across[column].place), (float)y},
                            (float)(shape->lens + shape->lens_curvature * y * y),
                            .area = (float)(along.weight * across[column].weight)};
  }
}

static sonde_status make_nodes(sonde_context* context, const sonde_probe* probe,
                               const int counts[2], source_list* sources, void** memory) {
  const int32_t each = counts[0] * counts[1];
  const int64_t elements = probe->info.elements, count = elements * each;
  monopole* nodes = *memory =
      sonde_allocate(context,
                     (count + each) * (int64_t)(sizeof(monopole) + sizeof(int32_t)) +
                         elements * (int64_t)sizeof(emitter_group),
                     1);
  if (!nodes)
    return SONDE_ERROR_MEMORY;
  monopole* pattern = nodes + count;
  emitter_group* groups = (emitter_group*)(pattern + each);
  int32_t* element_of = (int32_t*)(groups + elements);
  lay_nodes(&probe->shape, counts, pattern);
  int32_t placed = 0;
  for (int32_t index = 0; index < elements; ++index) {
    const probe_element* element = &probe->elements[index];
    const double *centre = element->centre, *normal = element->normal;
    groups[index] = probe->groups[index];
    groups[index].first = placed;
    for (const monopole* at = pattern; at < pattern + each && element->area > 0.0; ++at) {
      element_of[placed] = index;
      nodes[placed++] = (monopole){{(float)(centre[0] + at->position[0] * normal[2]),
                                    (float)(centre[1] + at->position[1]),
                                    (float)(centre[2] - at->position[0] * normal[0])},
                                   at->delay,
                                   {(float)normal[0], 0.0F, (float)normal[2]},
                                   (float)(element->area * at->area)};
    }
    groups[index].end = placed;
  }
  *sources = (source_list){nodes, nodes, element_of, groups, placed};
  return SONDE_OK;
}

typedef struct moving {
  const point_list* points;
  const tier_list* tiers;
} moving;

static void move_column(const void* untyped, int64_t column, void* scratch) {
  (void)scratch;
  const moving* job = untyped;
  const int64_t count = job->points->count, *rank = job->tiers->rank;
  float* values = column < 3 ? job->points->position[column] : job->points->amplitude;
  float* moved = job->tiers->spare + column * count;
  for (int64_t i = 0; i < count; ++i)
    moved[rank[i]] = values[i];
  memcpy(values, moved, (size_t)count * sizeof *values);
}

static sonde_status move_points(sonde_context* context, const point_list* points,
                                const uint16_t* keys, int64_t* next, tier_list* tiers) {
  tiers->rank = sonde_allocate(context, points->count, sizeof *tiers->rank);
  tiers->spare = sonde_allocate(context, 4 * points->count, sizeof *tiers->spare);
  if (!tiers->rank || !tiers->spare)
    return SONDE_ERROR_MEMORY;
  for (int64_t i = 0; i < points->count; ++i)
    tiers->rank[i] = next[keys[i]]++;
  return sonde_parallel_step(context, 4, move_column, &(moving){points, tiers});
}

static sonde_status add_tier(sonde_context* context, const ladder* steps, const sender* from,
                             table_domain needed, int kind, tier part, tier_list* tiers) {
  if (kind >= FIRST_CUT && kind < FIRST_RUNG) {
    if (!tiers->table)
      SONDE_TRY(sonde_borrow_table(context, steps->probe, &from->medium, needed, &tiers->table));
    part.sources = (source_list){.element_groups = steps->probe->groups,
                                 .table = tiers->table,
                                 .strips = &tiers->table->strips[kind - FIRST_CUT]};
  } else if (kind != MONOPOLES)
    SONDE_TRY(make_nodes(context, steps->probe, steps->rungs[kind - FIRST_RUNG].counts,
                         &part.sources, &tiers->nodes[kind]));
  tiers->at[tiers->count++] = part;
  return SONDE_OK;
}

typedef struct sorting {
  const ladder* steps;
  const point_list* points;
  uint16_t* keys;
  table_domain* needed; /* by each task */
  int64_t* starts;      /* zero at first, with a place for each key and one more */
} sorting;

static void find_keys(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const sorting* job = untyped;
  float* const* position = job->points->position;
  const int64_t end = sonde_min((task + 1) * POINTS_IN_TASK, job->points->count);
  table_domain needed = {.least_across = INFINITY};
  for (int64_t i = task * POINTS_IN_TASK; i < end; ++i) {
    const float point[3] = {position[0][i], position[1][i], position[2][i]};
    job->keys[i] = (uint16_t)(job->steps->count > 0 ? sorting_key(job->steps, point, &needed) : 0);
  }
  job->needed[task] = needed;
}

/* A counting sort. */
static sonde_status fill_tiers(sonde_context* context, const sorting* job, const sender* from,
                               tier_list* tiers) {
  const point_list* points = job->points;
  const uint16_t* keys = job->keys;
  int64_t* starts = job->starts;
  const int64_t tasks = sonde_divide_up(points->count, POINTS_IN_TASK);
  SONDE_TRY(sonde_parallel_step(context, tasks, find_keys, job));
  table_domain needed = {.least_across = INFINITY};
  for (int64_t task = 0; task < tasks; ++task) {
    needed.least_across = fminf(needed.least_across, job->needed[task].least_across);
    needed.most_tangent = fmaxf(needed.most_tangent, job->needed[task].most_tangent);
  }
  bool is_sorted = true;
  for (int64_t i = 0; i < points->count; ++i) {
    ++starts[keys[i] + 1];
    is_sorted = is_sorted && (i == 0 || keys[i] >= keys[i - 1]);
  }
  for (int key = 0; key < MOST_TIERS * LAYERS; ++key)
    starts[key + 1] += starts[key];
  for (int kind = 0; kind < MOST_TIERS; ++kind) {
    const int64_t first = starts[kind * LAYERS], count = starts[(kind + 1) * LAYERS] - first;
    if (count > 0)
      SONDE_TRY(add_tier(context, job->steps, from, needed, kind,
                         (tier){from->sources, points_from(points, first, count), first}, tiers));
  }
  return is_sorted ? SONDE_OK : move_points(context, points, keys, starts, tiers);
}

sonde_status sonde_sort_into_tiers(sonde_context* context, const sonde_probe* probe,
                                   const sender* from, bool both_ways, const point_list* points,
                                   tier_list* tiers) {
  *tiers = (tier_list){.probe = probe, .points = points->count};
  const ladder steps = make_ladder(probe, from, both_ways);
  const sorting job = {
      &steps, points, sonde_allocate(context, points->count + 1, sizeof *job.keys),
      sonde_allocate(context, points->count / POINTS_IN_TASK + 1, sizeof *job.needed),
      sonde_allocate_zeros(context, MOST_TIERS * LAYERS + 1, sizeof *job.starts)};
  const sonde_status status = job.keys && job.needed && job.starts
                                  ? fill_tiers(context, &job, from, tiers)
                                  : SONDE_ERROR_MEMORY;
  sonde_free(job.keys);
  sonde_free(job.needed);
  sonde_free(job.starts);
  return status;
}

void sonde_restore_order(const tier_list* tiers, float* values, int components) {
  if (!tiers->rank)
    return;
  for (int64_t i = 0; i < tiers->points; ++i)
    for (int k = 0; k < components; ++k)
      tiers->spare[components * i + k] = values[components * tiers->rank[i] + k];
  memcpy(values, tiers->spare, (size_t)(components * tiers->points) * sizeof *values);
}

void sonde_tiers_release(tier_list* tiers) {
  sonde_return_table(tiers->probe, tiers->table);
  for (int kind = 0; kind < MOST_TIERS; ++kind)
    sonde_free(tiers->nodes[kind]);
  sonde_free(tiers->rank);
  sonde_free(tiers->spare);
  *tiers = (tier_list){0};
}

double sonde_tier_seconds(const sender* from, const tier* part) {
  double elements = 0.0;
  for (int64_t transmit = 0; transmit < from->transmits; ++transmit)
    elements += from->groups[transmit].end - from->groups[transmit].first;
  return (double)part->points.count *
         (elements * element_seconds(&part->sources, from->elements) +
          2e-11 * (double)from->transmits * from->width * from->pulse.taps);
}

double sonde_tiers_seconds(const sender* from, const tier_list* tiers) {
  double seconds = 0.0;
  for (int i = 0; i < tiers->count; ++i)
    seconds += sonde_tier_seconds(from, &tiers->at[i]);
  return seconds;
}
