#include "filters/tracking/lumen.h"

#include "filters/core/mesh.h"
#include "filters/core/team.h"
#include "tracking/strain/outline.h"

#include <stdlib.h>

static int compare_points(const sonde_vector* a, const sonde_vector* b) {
  int order = 0;
  for (int k = 0; k < 3 && order == 0; ++k)
    order = compare_numbers(a->at + k, b->at + k);
  return order;
}

static int compare_edges(const void* first, const void* second) {
  const lumen_edge *a = first, *b = second;
  const int order = compare_points(a->ends, b->ends);
  return order != 0 ? order : compare_points(a->ends + 1, b->ends + 1);
}

static void add_edge(sonde_job* job, lumen_outline* outline, const double* a, const double* b,
                     bool is_of_a_face) {
  const sonde_vector ends[] = {vector_of(a), vector_of(b)};
  const int order = compare_points(ends, ends + 1);
  if (!isfinite(distance_between(a, b)))
    fail(job, "Lumen has a point that is not finite. Remove it.");
  if (order != 0)
    APPEND(job, outline->edges, (lumen_edge){{ends[order > 0], ends[order < 0]}, is_of_a_face});
}

/* An edge that two faces share lies inside. A line that several ranks hold counts once. */
static void keep_border(lumen_outline* outline) {
  lumen_edge* edges = outline->edges.at;
  const int64_t count = outline->edges.count;
  qsort(edges, (size_t)count, sizeof *edges, compare_edges);
  outline->edges.count = 0;
  for (int64_t first = 0, end = 0; first < count; first = end) {
    while (end < count && compare_edges(edges + first, edges + end) == 0)
      ++end;
    if (end - first == 1 || !edges[first].is_of_a_face)
      edges[outline->edges.count++] = edges[first];
  }
}

/* The last point is joined to the first, unless that gap is far longer than any other. */
static void join_points(sonde_job* job, sonde_numbers points, lumen_outline* outline) {
  double longest = 0.0;
  for (const double* at = points.at + 3; at < points.at + points.count; at += 3) {
    add_edge(job, outline, at - 3, at, false);
    longest = fmax(longest, distance_between(at - 3, at));
  }
  const double* last = points.at + points.count - 3;
  if (points.count > 9 && distance_between(last, points.at) < 1.5 * longest)
    add_edge(job, outline, last, points.at, false);
}

lumen_outline outline_of(sonde_job* job, const sonde_input* lumen) {
  sonde_message own = {0};
  for (int64_t b = 0; b < lumen->blocks.count; ++b) {
    const sonde_block* block = lumen->blocks.at[b];
    if (block->kind != SONDE_POINTS)
      fail(job, "Lumen is an image. Give its outline, as Contour makes it of a mask.");
    const sonde_numbers rows =
        block->mesh && block->cells > 0 ? mesh_outlines(job, block) : (sonde_numbers){0};
    const sonde_numbers points =
        numbers_new(job, rows.count > 0 ? 3 : 3 * block_sample_count(block, SONDE_ON_POINTS));
    for (int64_t i = 0; i < points.count; i += 3)
      vector_store(block_point(block, i / 3), points.at + i);
    message_put_numbers(job, &own, rows.at, rows.count);
    message_put_numbers(job, &own, points.at, points.count);
  }
  lumen_outline outline = {0};
  sonde_message* all = team_share(job, own);
  for (int rank = 0; rank < team_size(job); ++rank)
    while (message_has_more(&all[rank])) {
      const sonde_numbers rows = message_take_numbers(job, &all[rank]);
      const sonde_numbers points = message_take_numbers(job, &all[rank]);
      for (int64_t i = 0; i < rows.count; i += 7)
        add_edge(job, &outline, rows.at + i + 1, rows.at + i + 4, rows.at[i] > 0.0);
      join_points(job, points, &outline);
      outline.first_point = vector_of(points.at);
    }
  if (outline.edges.count == 0)
    return outline;
  keep_border(&outline);
  if (outline.edges.count == 0)
    fail(job, "Lumen is a closed surface or a solid, and has no outline. Cut it with Slice first.");
  return outline;
}

/* Places in the plane across the vessel. */
typedef struct chart {
  sonde_vector origin, axes[2];
} chart;

static double place_on(const chart* plane, int axis, sonde_vector point) {
  return dot(vector_difference(point, plane->origin).at, plane->axes[axis].at);
}

static chart chart_of(const lumen_outline* outline, sonde_vector axis) {
  chart plane = {outline->edges.at->ends[0]};
  cross(axis.at, fabs(axis.at[0]) < 0.7 ? (double[]){1, 0, 0} : (double[]){0, 1, 0},
        plane.axes[0].at);
  normalize(plane.axes[0].at);
  cross(axis.at, plane.axes[0].at, plane.axes[1].at);
  return plane;
}

static double length_on(const chart* plane, const lumen_edge* edge) {
  return hypot(place_on(plane, 0, edge->ends[1]) - place_on(plane, 0, edge->ends[0]),
               place_on(plane, 1, edge->ends[1]) - place_on(plane, 1, edge->ends[0]));
}

/* The length over which the outline is smoothed: a tenth of a round lumen's diameter, and 15% of
 * the gap between two walls. A single straight wall needs none, and takes a little. */
static double smoothing_of(sonde_job* job, const lumen_outline* outline, const chart* plane,
                           sonde_vector axis) {
  double total = 0.0, sums[2] = {0}, squares[3] = {0}, height = 0.0;
  for (const lumen_edge* edge = outline->edges.at; edge < outline->edges.at + outline->edges.count;
       ++edge)
    for (int node = -1; node <= 1; node += 2) { /* Gauss's rule */
      const sonde_vector at =
          vector_sum(vector_scaled(edge->ends[0], 0.5 + node * 0.2886751345948129),
                     vector_scaled(edge->ends[1], 0.5 - node * 0.2886751345948129));
      const double weight = length_on(plane, edge), x = place_on(plane, 0, at),
                   y = place_on(plane, 1, at);
      total += weight;
      sums[0] += weight * x;
      sums[1] += weight * y;
      squares[0] += weight * x * x;
      squares[1] += weight * y * y;
      squares[2] += weight * x * y;
      height = fmax(height, fabs(dot(vector_difference(at, plane->origin).at, axis.at)));
    }
  const double xx = squares[0] / total - pow(sums[0] / total, 2),
               yy = squares[1] / total - pow(sums[1] / total, 2),
               xy = squares[2] / total - sums[0] * sums[1] / (total * total);
  const double mean = 0.5 * (xx + yy), spread = hypot(0.5 * (xx - yy), xy);
  if (!(height < sqrt(mean + spread)))
    fail(job,
         "Lumen does not lie in a plane across VesselAxis, or in that of Input. Draw it there, "
         "or cut it with Slice.");
  return fmax(0.3 * sqrt(fmax(mean - spread, 0.0)), 0.02 * sqrt(mean + spread));
}

sonde_numbers normals_of_outline(sonde_job* job, const lumen_outline* outline, sonde_vector axis,
                                 sonde_numbers places) {
  const chart plane = chart_of(outline, axis);
  const double unit = smoothing_of(job, outline, &plane, axis);
  LIST(outline_piece) pieces = {0};
  for (const lumen_edge* edge = outline->edges.at; edge < outline->edges.at + outline->edges.count;
       ++edge) {
    const double length = length_on(&plane, edge) / unit;
    const int count = (int)ceil(2.0 * length);
    for (int k = 0; k < count; ++k) {
      const sonde_vector at =
          vector_sum(edge->ends[0], vector_scaled(vector_difference(edge->ends[1], edge->ends[0]),
                                                  (k + 0.5) / count));
      APPEND(job, pieces,
             (outline_piece){(float)(place_on(&plane, 0, at) / unit),
                             (float)(place_on(&plane, 1, at) / unit), (float)(length / count)});
    }
  }
  const int64_t count = places.count / 3, room = count + SONDE_WIDEST_LANE;
  float* lists = NEW(job, float, 3 * room);
  for (int64_t i = 0; i < count; ++i)
    for (int k = 0; k < 2; ++k)
      lists[k * room + i] = (float)(place_on(&plane, k, vector_of(places.at + 3 * i)) / unit);
  const outline_job work = {pieces.at, (int32_t)pieces.count, count,
                            lists,     lists + room,          lists + 2 * room};
  if (count > 0)
    job_check(job, find_tangents(job_context(job), &work));
  const sonde_numbers normals = numbers_new(job, places.count);
  for (int64_t i = 0; i < count; ++i)
    vector_store(vector_difference(vector_scaled(plane.axes[0], sinf(work.angles[i])),
                                   vector_scaled(plane.axes[1], cosf(work.angles[i]))),
                 normals.at + 3 * i);
  job_free(lists);
  return normals;
}

/* ---- The inside ---- */

typedef struct edge_end {
  sonde_vector point;
  int64_t edge;
} edge_end;

static int compare_ends(const void* a, const void* b) {
  return compare_points(&((const edge_end*)a)->point, &((const edge_end*)b)->point);
}

/* For each end of each edge, as 2 edge + end, the one other that meets it; else -1. */
static int64_t* partners_of(sonde_job* job, const lumen_outline* outline) {
  const int64_t count = 2 * outline->edges.count;
  edge_end* ends = NEW(job, edge_end, count);
  int64_t* partners = NEW(job, int64_t, count);
  for (int64_t i = 0; i < count; ++i)
    ends[i] = (edge_end){outline->edges.at[i / 2].ends[i % 2], i};
  qsort(ends, (size_t)count, sizeof *ends, compare_ends);
  for (int64_t first = 0, end = 0; first < count; first = end) {
    while (end < count && compare_ends(ends + first, ends + end) == 0)
      ++end;
    for (int64_t i = first; i < end; ++i)
      partners[ends[i].edge] = end - first == 2 ? ends[2 * first + 1 - i].edge : -1;
  }
  return partners;
}

/* A closed polygon in the chart: x and y of each corner, and the box round them. */
typedef struct loop {
  sonde_numbers corners;
  double low[2], high[2];
  bool is_outer;
} loop;
typedef LIST(loop) loop_list;

static loop_list loops_of(sonde_job* job, const lumen_outline* outline, const chart* plane) {
  const int64_t* partners = partners_of(job, outline);
  bool* is_walked = NEW(job, bool, outline->edges.count);
  loop_list loops = {0};
  for (int64_t first = 0; first < outline->edges.count; ++first) {
    loop found = {.low = {INFINITY, INFINITY}, .high = {-INFINITY, -INFINITY}};
    int64_t end = 2 * first;
    for (; end >= 0 && !is_walked[end / 2]; end = partners[end ^ 1]) {
      is_walked[end / 2] = true;
      for (int k = 0; k < 2; ++k) {
        const double place = place_on(plane, k, outline->edges.at[end / 2].ends[end % 2]);
        APPEND(job, found.corners, place);
        found.low[k] = fmin(found.low[k], place);
        found.high[k] = fmax(found.high[k], place);
      }
    }
    if (end == 2 * first && found.corners.count > 0)
      APPEND(job, loops, found);
  }
  return loops;
}

/* The even-odd rule. */
static bool encloses(const loop* one, double x, double y) {
  if (x < one->low[0] || x > one->high[0] || y < one->low[1] || y > one->high[1])
    return false;
  const double* end = one->corners.at + one->corners.count;
  bool is_inside = false;
  for (const double *a = end - 2, *b = one->corners.at; b < end; a = b, b += 2)
    if ((a[1] > y) != (b[1] > y))
      is_inside ^= x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]);
  return is_inside;
}

bool* inside_outline(sonde_job* job, const lumen_outline* outline, sonde_vector axis,
                     sonde_numbers places) {
  const chart plane = chart_of(outline, axis);
  const loop_list loops = loops_of(job, outline, &plane);
  for (int64_t k = 0; k < loops.count; ++k)
    for (int64_t other = 0; other < loops.count; ++other)
      loops.at[k].is_outer |= other != k && encloses(loops.at + k, loops.at[other].corners.at[0],
                                                     loops.at[other].corners.at[1]);
  bool* inside = NEW(job, bool, places.count / 3);
  for (int64_t i = 0; i < places.count / 3; ++i) {
    const sonde_vector place = vector_of(places.at + 3 * i);
    const double x = place_on(&plane, 0, place), y = place_on(&plane, 1, place);
    for (int64_t k = 0; k < loops.count; ++k)
      inside[i] |= !loops.at[k].is_outer && encloses(loops.at + k, x, y);
    if (i % 4096 == 0)
      job_poll(job);
  }
  return inside;
}
