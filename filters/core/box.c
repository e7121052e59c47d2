#include "filters/core/box.h"

sonde_box box_clipped(sonde_box box, sonde_box limit) {
  sonde_box part;
  for (int axis = 0; axis < 3; ++axis) {
    part.first[axis] = sonde_max(box.first[axis], limit.first[axis]);
    part.size[axis] = sonde_min(box_end(box, axis), box_end(limit, axis)) - part.first[axis];
  }
  return box_is_empty(part) ? (sonde_box){0} : part;
}

sonde_box box_hull(sonde_box a, sonde_box b) {
  sonde_box hull;
  for (int axis = 0; axis < 3; ++axis) {
    hull.first[axis] = sonde_min(a.first[axis], b.first[axis]);
    hull.size[axis] = sonde_max(box_end(a, axis), box_end(b, axis)) - hull.first[axis];
  }
  return hull;
}

bool box_contains(sonde_box box, sonde_box other) {
  return box_is_empty(other) || box_equals(box_clipped(box, other), other);
}

sonde_box box_grown(sonde_box box, const int64_t margin[3]) {
  for (int axis = 0; axis < 3 && !box_is_empty(box); ++axis) {
    box.first[axis] -= margin[axis];
    box.size[axis] += 2 * margin[axis];
  }
  return box;
}

sonde_box box_shifted(sonde_box box, const int64_t shift[3]) {
  for (int axis = 0; axis < 3; ++axis)
    box.first[axis] += shift[axis];
  return box;
}

sonde_box box_within(sonde_box box, sonde_box outer) {
  return box_shifted(box, (int64_t[]){-outer.first[0], -outer.first[1], -outer.first[2]});
}

sonde_box box_with(sonde_box box, int axis, int64_t first, int64_t size) {
  box.first[axis] = first;
  box.size[axis] = size;
  return box;
}

int box_without(sonde_box box, sonde_box hole, sonde_box parts[6]) {
  const sonde_box cut = box_clipped(box, hole);
  parts[0] = box;
  if (box_is_empty(cut))
    return 1;
  int count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t before = cut.first[axis] - box.first[axis];
    const int64_t after = box_end(box, axis) - box_end(cut, axis);
    if (before > 0)
      parts[count++] = box_with(box, axis, box.first[axis], before);
    if (after > 0)
      parts[count++] = box_with(box, axis, box_end(cut, axis), after);
    box = box_with(box, axis, cut.first[axis], cut.size[axis]);
  }
  return count;
}
