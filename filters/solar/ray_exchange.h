/* Segments of rays on their way between ranks. A segment is a struct of any size that starts with a
 * sonde_segment, which names its pixel. */
#ifndef SONDE_FILTERS_RAY_EXCHANGE_H
#define SONDE_FILTERS_RAY_EXCHANGE_H

#include "filters/core/box_index.h"
#include "filters/core/team.h"

#include <sonde/rays.h>

typedef struct sonde_segments {
  void* at;
  int64_t count;
  int64_t bytes_each;
  int64_t* sender_ends; /* once delivered: where the segments from each rank end */
} sonde_segments;

static inline sonde_segment* segment_at(sonde_segments segments, int64_t number) {
  return (sonde_segment*)((char*)segments.at + number * segments.bytes_each);
}

/* Pixels to be traced in one call, for the ranks from `first_rank` to before `end_rank`. */
typedef struct sonde_shared_window {
  sonde_box pixels;
  int first_rank, end_rank;
} sonde_shared_window;

/* Where the segments of one band must go. */
typedef struct sonde_routes {
  sonde_boxes wanted; /* each rank's pixels; they may overlap, or be empty */
  sonde_box_index index;
  LIST(sonde_shared_window) windows;
  sonde_message* outgoing;
} sonde_routes;

sonde_routes routes_to(sonde_job* job, sonde_boxes wanted);
/* Once for each window. Copies each segment for those of its ranks that want the pixel. */
void routes_add(sonde_job* job, sonde_routes* routes, sonde_shared_window window,
                sonde_segments traced);
/* Collective. Sends what was added, and gives what came in, in the order of the senders. */
sonde_segments routes_deliver(sonde_job* job, sonde_routes* routes, int64_t bytes_each);
/* Collective. Sends the PENDING ones among the delivered segments back to where they came from. */
sonde_segments return_pending(sonde_job* job, sonde_segments delivered);

#endif
