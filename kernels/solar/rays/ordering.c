/* Puts each pixel's segments in order of depth. */
#include "core/parallel.h"
#include "solar/rays/segments.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
  LINKS_PER_TASK = 4096
};

/* Each pixel's segments form a linked list. A link is a segment's number plus 1, and 0 ends the
 * list. */
typedef struct order_job {
  const sonde_pixel_window* window;
  const segment_list* list;
  _Atomic int32_t* heads;
  int32_t* links;
  sonde_segment** order;
  _Atomic int32_t *ordered, *strays;
  pixel_visitor* visit;
  const void* visitor_job;
} order_job;

static void link_segments(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const order_job* job = data;
  const int64_t *first = job->window->first, *size = job->window->size;
  const int64_t end = sonde_min((task + 1) * LINKS_PER_TASK, job->list->count);
  for (int64_t number = task * LINKS_PER_TASK; number < end; ++number) {
    const int32_t* pixel = sonde_segment_at(job->list, number)->pixel;
    const int64_t i = pixel[0] - first[0], j = pixel[1] - first[1];
    if (i < 0 || j < 0 || i >= size[0] || j >= size[1])
      atomic_fetch_add(job->strays, 1);
    else
      job->links[number] = atomic_exchange(&job->heads[j * size[0] + i], (int32_t)number + 1);
  }
}

static int nearest_first(const void* a, const void* b) {
  const float first = (*(sonde_segment* const*)a)->entry;
  const float second = (*(sonde_segment* const*)b)->entry;
  return (first > second) - (first < second);
}

static void order_and_visit(const void* data, int64_t task, void* scratch) {
  const order_job* job = data;
  const int64_t first = task * MOST_VISITED_PIXELS;
  const int64_t count =
      sonde_min(MOST_VISITED_PIXELS, job->window->size[0] * job->window->size[1] - first);
  int32_t* starts = scratch;
  starts[0] = 0;
  for (int64_t i = 0; i < count; ++i) {
    starts[i + 1] = starts[i];
    for (int32_t link = job->heads[first + i]; link; link = job->links[link - 1])
      ++starts[i + 1];
  }
  sonde_segment** order = job->order + atomic_fetch_add(job->ordered, starts[count]);
  for (int64_t i = 0; i < count; ++i) {
    size_t length = 0;
    for (int32_t link = job->heads[first + i]; link; link = job->links[link - 1])
      order[starts[i] + length++] = sonde_segment_at(job->list, link - 1);
    if (length > 1)
      qsort(order + starts[i], length, sizeof(sonde_segment*), nearest_first);
  }
  job->visit(job->visitor_job, &(ordered_pixels){first, count, starts, order});
}

static void visit_by_pixel(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const order_job* job = data;
  const int64_t first = task * MOST_VISITED_PIXELS;
  const int64_t count = sonde_min(MOST_VISITED_PIXELS, job->list->count - first);
  int32_t starts[MOST_VISITED_PIXELS + 1] = {0};
  sonde_segment* order[MOST_VISITED_PIXELS] = {0};
  for (int32_t i = 0; i < count; ++i) {
    order[i] = sonde_segment_at(job->list, first + i);
    starts[i + 1] = i + 1;
  }
  job->visit(job->visitor_job, &(ordered_pixels){first, count, starts, order});
}

static sonde_status link_and_visit(sonde_context* context, const order_job* job) {
  const int64_t pixels = job->window->size[0] * job->window->size[1];
  for (int64_t i = 0; i < pixels; ++i)
    atomic_init(&job->heads[i], 0);
  SONDE_TRY(sonde_parallel_step(context, sonde_divide_up(job->list->count, LINKS_PER_TASK),
                                link_segments, job));
  if (*job->strays > 0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "%d segment(s) lie outside the window. Send each to its pixel.",
                      (int)*job->strays);
  return sonde_parallel_for(context, sonde_divide_up(pixels, MOST_VISITED_PIXELS),
                            (MOST_VISITED_PIXELS + 1) * sizeof(int32_t), order_and_visit, job);
}

sonde_status sonde_visit_in_order(sonde_context* context, const sonde_pixel_window* window,
                                  const segment_list* list, pixel_visitor* visit, const void* job) {
  if (list->by_pixel)
    return sonde_parallel_for(context, sonde_divide_up(list->count, MOST_VISITED_PIXELS), 0,
                              visit_by_pixel,
                              &(order_job){.list = list, .visit = visit, .visitor_job = job});
  if (list->count >= INT32_MAX)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There are %" PRId64 " segments. Take a smaller window.", list->count);
  _Atomic int32_t ordered = 0, strays = 0;
  const order_job ordering = {
      .window = window,
      .list = list,
      .heads = sonde_allocate(context, window->size[0] * window->size[1], sizeof *ordering.heads),
      .links = sonde_allocate(context, list->count, sizeof *ordering.links),
      .order = sonde_allocate(context, list->count, sizeof(sonde_segment*)),
      .ordered = &ordered,
      .strays = &strays,
      .visit = visit,
      .visitor_job = job};
  const sonde_status status = ordering.heads && ordering.links && ordering.order
                                  ? link_and_visit(context, &ordering)
                                  : SONDE_ERROR_MEMORY;
  sonde_free((void*)ordering.heads);
  sonde_free(ordering.links);
  sonde_free(ordering.order);
  return status;
}
