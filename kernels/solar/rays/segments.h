/* A segment is one passage of a pixel's ray through one block. These calls cut rays into segments
 * at a block's faces, and put segments back in order of depth. A record is a sonde_segment followed
 * by the values of one kind of light. */
#ifndef SONDE_RAYS_SEGMENTS_H
#define SONDE_RAYS_SEGMENTS_H

#include "solar/rays/atmosphere.h"
#include "solar/rays/camera.h"

typedef struct segment_list {
  void* records;
  size_t record_bytes;
  int64_t count, capacity;
  /* If set, there is one record for each pixel of the window, row by row, and that of a ray that
   * misses has no length. The records then need neither counting nor ordering. Only for an
   * atmosphere of one block. */
  bool by_pixel;
} segment_list;

static inline sonde_segment* sonde_segment_at(const segment_list* list, int64_t number) {
  return (sonde_segment*)((char*)list->records + (size_t)number * list->record_bytes);
}

sonde_status sonde_check_window(sonde_context* context, const sonde_pixel_window* window,
                                const int64_t image_size[2]);

/* Begins a call that gives segments. `pointer` is the address of a pointer to them. */
sonde_status sonde_clear_segments(sonde_context* context, void* pointer, int64_t* count);

sonde_status sonde_check_segments(sonde_context* context, const void* records, int64_t count);

/* Makes room for `capacity` records and keeps those that are there. */
sonde_status sonde_reserve_segments(sonde_context* context, segment_list* list, int64_t capacity);

/* Appends the segments of the window's rays in one block, each with the values of `blank`. Unless
 * the list is by pixel, neighbouring rays follow each other, so that a run of them can be walked
 * together. */
sonde_status sonde_cut_segments(sonde_context* context, const ray_camera* camera,
                                const sonde_atmosphere* atmosphere, int32_t block,
                                const sonde_pixel_window* window, const void* blank,
                                segment_list* list);

/* The segments of `count` pixels from number `first` on, counted row by row in the window. For
 * pixel i these are order[starts[i]] to order[starts[i + 1] - 1], nearest first. */
typedef struct ordered_pixels {
  int64_t first, count;
  const int32_t* starts;
  sonde_segment* const* order;
} ordered_pixels;
typedef void pixel_visitor(const void* job, const ordered_pixels* pixels);

enum {
  MOST_VISITED_PIXELS = 1024
};

/* Visits every pixel of the window once, in parallel. */
sonde_status sonde_visit_in_order(sonde_context* context, const sonde_pixel_window* window,
                                  const segment_list* list, pixel_visitor* visit, const void* job);

#endif
