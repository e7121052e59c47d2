/* A box of lattice indices, and a vector in space. */
#ifndef SONDE_FILTERS_BOX_H
#define SONDE_FILTERS_BOX_H

#include "core/vectors.h"
#include "filters/core/job.h"

typedef struct sonde_box {
  int64_t first[3], size[3];
} sonde_box;
typedef LIST(sonde_box) sonde_boxes;

static inline sonde_box box_of_size(const int64_t size[3]) {
  return (sonde_box){.size = {size[0], size[1], size[2]}};
}
static inline int64_t box_end(sonde_box box, int axis) { return box.first[axis] + box.size[axis]; }
static inline bool box_is_empty(sonde_box box) {
  return box.size[0] <= 0 || box.size[1] <= 0 || box.size[2] <= 0;
}
static inline int64_t box_count(sonde_box box) {
  return box_is_empty(box) ? 0 : box.size[0] * box.size[1] * box.size[2];
}
static inline bool same_size(const int64_t a[3], const int64_t b[3]) {
  return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}
static inline bool box_equals(sonde_box a, sonde_box b) {
  return same_size(a.first, b.first) && same_size(a.size, b.size);
}

/* The part that lies in `limit`. */
sonde_box box_clipped(sonde_box box, sonde_box limit);
/* The smallest box that holds both. */
sonde_box box_hull(sonde_box a, sonde_box b);
bool box_contains(sonde_box box, sonde_box other);
/* An empty box stays empty. */
sonde_box box_grown(sonde_box box, const int64_t margin[3]);
sonde_box box_shifted(sonde_box box, const int64_t shift[3]);
/* In indices that start at the corner of `outer`. */
sonde_box box_within(sonde_box box, sonde_box outer);
/* With another range along one axis. */
sonde_box box_with(sonde_box box, int axis, int64_t first, int64_t size);
/* What is left without `hole`, as disjoint boxes. Gives their count. */
int box_without(sonde_box box, sonde_box hole, sonde_box parts[6]);

/* Passed by value. core/vectors.h has dot(), cross() and more, for its member. */
typedef struct sonde_vector {
  double at[3];
} sonde_vector;

static inline sonde_vector vector_of(const double at[3]) {
  return (sonde_vector){{at[0], at[1], at[2]}};
}
static inline void vector_store(sonde_vector vector, double at[3]) {
  memcpy(at, vector.at, sizeof vector.at);
}
static inline sonde_vector vector_sum(sonde_vector a, sonde_vector b) {
  return (sonde_vector){{a.at[0] + b.at[0], a.at[1] + b.at[1], a.at[2] + b.at[2]}};
}
static inline sonde_vector vector_difference(sonde_vector a, sonde_vector b) {
  return (sonde_vector){{a.at[0] - b.at[0], a.at[1] - b.at[1], a.at[2] - b.at[2]}};
}
static inline sonde_vector vector_scaled(sonde_vector a, double factor) {
  return (sonde_vector){{factor * a.at[0], factor * a.at[1], factor * a.at[2]}};
}

#endif
