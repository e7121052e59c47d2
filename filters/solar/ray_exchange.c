#include "filters/solar/ray_exchange.h"

/* Windows are joined wherever that adds no rays, so that there are few calls and overlaps are
 * traced once. Images are cut by bisection, so such neighbours are next to each other in rank. */
sonde_routes routes_to(sonde_job* job, sonde_boxes wanted) {
  sonde_routes routes = {.wanted = wanted,
                         .index = box_index_of(job, wanted),
                         .outgoing = NEW(job, sonde_message, wanted.count)};
  for (int rank = 0; rank < wanted.count; ++rank) {
    sonde_shared_window window = {wanted.at[rank], rank, rank + 1};
    if (box_is_empty(window.pixels))
      continue;
    for (; routes.windows.count > 0; --routes.windows.count) {
      const sonde_shared_window last = routes.windows.at[routes.windows.count - 1];
      const sonde_box hull = box_hull(last.pixels, window.pixels);
      if (box_count(hull) > box_count(last.pixels) + box_count(window.pixels))
        break;
      window = (sonde_shared_window){hull, last.first_rank, window.end_rank};
    }
    APPEND(job, routes.windows, window);
  }
  return routes;
}

/* Segments are posted in two passes, so that no message has to grow. In the first, the message has
 * no memory and only counts. They are packed without padding, and so arrive as one array. */
static void post(sonde_message* message, const sonde_segment* segment, int64_t bytes) {
  if (message->bytes)
    memcpy(message->bytes + message->size, segment, (size_t)bytes);
  message->size += bytes;
}

/* Between the two passes. */
static void make_room(sonde_job* job, sonde_message* messages, int count) {
  for (int i = 0; i < count; ++i)
    if (messages[i].size > 0)
      messages[i] = (sonde_message){job_allocate(job, messages[i].size, 1)};
}

static bool has_pixel(const sonde_box* box, const int32_t pixel[2]) {
  return pixel[0] >= box->first[0] && pixel[0] < box->first[0] + box->size[0] &&
         pixel[1] >= box->first[1] && pixel[1] < box->first[1] + box->size[1];
}

static void post_window(sonde_job* job, sonde_routes* routes, sonde_shared_window window,
                        sonde_segments traced) {
  /* Successive segments lie close together, so the index is searched for a tile at a time. */
  const int64_t side = 64;
  sonde_box tile = {0};
  sonde_box_numbers near = {0};
  for (int64_t i = 0; i < traced.count; ++i) {
    const sonde_segment* segment = segment_at(traced, i);
    const int32_t* pixel = segment->pixel;
    if (!has_pixel(&tile, pixel)) {
      tile = (sonde_box){{pixel[0] / side * side, pixel[1] / side * side, 0}, {side, side, 1}};
      box_index_find(job, routes->index, tile, &near);
    }
    for (int64_t n = 0; n < near.count; ++n) {
      const int64_t rank = near.at[n];
      if (rank >= window.first_rank && rank < window.end_rank &&
          has_pixel(&routes->wanted.at[rank], pixel))
        post(&routes->outgoing[rank], segment, traced.bytes_each);
    }
  }
  job_free(near.at);
}

void routes_add(sonde_job* job, sonde_routes* routes, sonde_shared_window window,
                sonde_segments traced) {
  post_window(job, routes, window, traced);
  make_room(job, routes->outgoing + window.first_rank, window.end_rank - window.first_rank);
  post_window(job, routes, window, traced);
}

/* Collective. Each message is freed once it is copied, so that few segments are held twice. */
static sonde_segments exchange(sonde_job* job, sonde_message* outgoing, int64_t bytes_each) {
  const sonde_message* incoming = team_exchange(job, outgoing);
  sonde_segments all = {.bytes_each = bytes_each, .sender_ends = NEW(job, int64_t, team_size(job))};
  for (int rank = 0; rank < team_size(job); ++rank) {
    all.count += incoming[rank].size / bytes_each;
    all.sender_ends[rank] = all.count;
  }
  all.at = job_allocate(job, all.count, (size_t)bytes_each);
  for (int64_t rank = 0, start = 0; rank < team_size(job); start = all.sender_ends[rank++]) {
    if (all.sender_ends[rank] > start)
      memcpy(segment_at(all, start), incoming[rank].bytes,
             (size_t)((all.sender_ends[rank] - start) * bytes_each));
    job_free(incoming[rank].bytes);
  }
  return all;
}

sonde_segments routes_deliver(sonde_job* job, sonde_routes* routes, int64_t bytes_each) {
  return exchange(job, routes->outgoing, bytes_each);
}

static void post_pending(sonde_segments delivered, sonde_message* outgoing, int ranks) {
  for (int64_t rank = 0, i = 0; rank < ranks; ++rank)
    for (; i < delivered.sender_ends[rank]; ++i)
      if (segment_at(delivered, i)->flags & SONDE_SEGMENT_PENDING)
        post(&outgoing[rank], segment_at(delivered, i), delivered.bytes_each);
}

sonde_segments return_pending(sonde_job* job, sonde_segments delivered) {
  sonde_message* outgoing = NEW(job, sonde_message, team_size(job));
  post_pending(delivered, outgoing, team_size(job));
  make_room(job, outgoing, team_size(job));
  post_pending(delivered, outgoing, team_size(job));
  return exchange(job, outgoing, delivered.bytes_each);
}
