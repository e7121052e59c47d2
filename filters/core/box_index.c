#include "filters/core/box_index.h"

#include <stdlib.h>

typedef struct sonde_box_entry {
  int64_t key, number;
  sonde_box box;
  sonde_box bounds; /* of the tree whose root this is */
} entry;

static int compare_integers(const void* a, const void* b) {
  const int64_t first = *(const int64_t*)a, second = *(const int64_t*)b;
  return (first > second) - (first < second);
}

/* Each range is split at the median, along the axis on which the boxes' centres spread most. */
static void build(entry* entries, int64_t count) {
  if (count == 0)
    return;
  sonde_box bounds = entries[0].box;
  for (int64_t i = 1; i < count; ++i)
    bounds = box_hull(bounds, entries[i].box);
  int along = 0;
  for (int axis = 1; axis < 3; ++axis)
    if (bounds.size[axis] - entries[0].box.size[axis] >
        bounds.size[along] - entries[0].box.size[along])
      along = axis;
  for (int64_t i = 0; i < count; ++i)
    entries[i].key = entries[i].box.first[along] + box_end(entries[i].box, along);
  qsort(entries, (size_t)count, sizeof *entries, compare_integers);
  const int64_t middle = count / 2;
  entries[middle].bounds = bounds;
  build(entries, middle);
  build(entries + middle + 1, count - middle - 1);
}

sonde_box_index box_index_of(sonde_job* job, sonde_boxes boxes) {
  const sonde_box_index index = {NEW(job, entry, boxes.count), boxes.count};
  for (int64_t i = 0; i < boxes.count; ++i)
    index.at[i] = (entry){.number = i, .box = boxes.at[i]};
  build(index.at, index.count);
  return index;
}

static void search(sonde_job* job, const entry* entries, int64_t count, sonde_box box,
                   sonde_box_numbers* found) {
  const int64_t middle = count / 2;
  if (count == 0 || box_is_empty(box_clipped(entries[middle].bounds, box)))
    return;
  if (!box_is_empty(box_clipped(entries[middle].box, box)))
    APPEND(job, *found, entries[middle].number);
  search(job, entries, middle, box, found);
  search(job, entries + middle + 1, count - middle - 1, box, found);
}

void box_index_find(sonde_job* job, sonde_box_index index, sonde_box box,
                    sonde_box_numbers* found) {
  found->count = 0;
  search(job, index.at, index.count, box, found);
  if (found->count > 1)
    qsort(found->at, (size_t)found->count, sizeof *found->at, compare_integers);
}
