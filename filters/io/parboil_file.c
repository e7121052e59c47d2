#include "filters/io/parboil_file.h"

#include <math.h>
#include <stdio.h>

static int64_t count_at(const unsigned char* bytes) {
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (int64_t)bytes[3] << 24;
}

static void place_lists(int64_t* starts, int lists, int64_t length, int64_t* cursor) {
  for (int i = 0; i < lists; ++i, *cursor += 4 * length)
    starts[i] = *cursor;
}

bool sonde_parboil_parse(const unsigned char* header, int64_t file_bytes, bool as_stored,
                         sonde_parboil_layout* layout) {
  *layout = (sonde_parboil_layout){0};
  if (file_bytes >= SONDE_PARBOIL_HEADER_BYTES) {
    layout->samples = count_at(header);
    layout->points = count_at(header + 4);
  }
  int64_t end = SONDE_PARBOIL_HEADER_BYTES;
  place_lists(layout->k, 3, layout->samples, &end);
  if (as_stored)
    place_lists(layout->phi, 2, layout->samples, &end);
  place_lists(layout->x, 3, layout->points, &end);
  if (!as_stored)
    place_lists(layout->phi, 2, layout->samples, &end);
  if (end == file_bytes && layout->samples > 0 && layout->points > 0)
    return true;
  snprintf(layout->error, sizeof layout->error,
           "has %lld bytes, but its header gives %lld samples and %lld points, which take %lld. It "
           "is cut short, or no input file of Parboil's MRI-Q. Copy it again.",
           (long long)file_bytes, (long long)layout->samples, (long long)layout->points,
           (long long)end);
  return false;
}

bool sonde_parboil_find_grid(const float* const x[3], int64_t points, sonde_parboil_grid* grid) {
  int64_t stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const float* values = x[axis];
    int64_t size = 1;
    while (size * stride < points && values[size * stride] != values[0])
      ++size;
    grid->size[axis] = size;
    grid->origin[axis] = values[0];
    grid->spacing[axis] =
        size > 1 ? ((double)values[(size - 1) * stride] - values[0]) / (double)(size - 1) : 1.0;
    for (int64_t i = 0; i < points; ++i)
      if (!(fabs(values[i] - grid->origin[axis] -
                 (double)(i / stride % size) * grid->spacing[axis]) <=
            1e-4 * fabs(grid->spacing[axis])))
        return false;
    stride *= size;
  }
  return stride == points;
}
