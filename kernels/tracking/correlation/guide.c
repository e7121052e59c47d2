#include "tracking/correlation/guide.h"

#include <math.h>
#include <string.h>

enum {
  NODE_PIXELS = 4, /* of the coarse level */
  LOCAL_SPREAD = 6 /* nodes */
};

/* The mean flow of a node's pixels, or NaN if less than half of them are valid. */
static void average_node(const float (*flow)[2], int64_t width, int64_t height, int64_t column,
                         int64_t row, float node[2]) {
  float sum[2] = {0.0F, 0.0F};
  int valid = 0, pixels = 0;
  for (int64_t y = row * NODE_PIXELS; y < sonde_min((row + 1) * NODE_PIXELS, height); ++y)
    for (int64_t x = column * NODE_PIXELS; x < sonde_min((column + 1) * NODE_PIXELS, width);
         ++x, ++pixels)
      if (!isnan(flow[y * width + x][0])) {
        sum[0] += flow[y * width + x][0];
        sum[1] += flow[y * width + x][1];
        ++valid;
      }
  for (int axis = 0; axis < 2; ++axis)
    node[axis] = 2 * valid >= pixels ? sum[axis] / (float)valid : NAN;
}

/* Gives each empty node beside filled ones their mean, and counts the nodes so filled. */
static int64_t spread(const tracking_guide* guide, float (*before)[2]) {
  const int64_t columns = guide->columns, rows = guide->rows;
  memcpy(before, guide->nodes, (size_t)(columns * rows) * sizeof *before);
  int64_t filled = 0;
  for (int64_t i = 0; i < columns * rows; ++i) {
    if (!isnan(before[i][0]))
      continue;
    float sum[2] = {0.0F, 0.0F}, count = 0.0F;
    for (int64_t y = sonde_max(i / columns - 1, 0); y < sonde_min(i / columns + 2, rows); ++y)
      for (int64_t x = sonde_max(i % columns - 1, 0); x < sonde_min(i % columns + 2, columns); ++x)
        if (!isnan(before[y * columns + x][0])) {
          sum[0] += before[y * columns + x][0];
          sum[1] += before[y * columns + x][1];
          ++count;
        }
    if (count > 0.0F) {
      guide->nodes[i][0] = sum[0] / count;
      guide->nodes[i][1] = sum[1] / count;
      ++filled;
    }
  }
  return filled;
}

sonde_status sonde_guide_from_flow(sonde_context* context, const float (*flow)[2], int64_t width,
                                   int64_t height, int ratio, tracking_guide* guide) {
  sonde_guide_release(guide);
  const int64_t columns = sonde_divide_up(width, NODE_PIXELS),
                rows = sonde_divide_up(height, NODE_PIXELS);
  const int64_t count = columns * rows;
  float(*nodes)[2] = sonde_allocate(context, 2 * count, sizeof *nodes); /* and room for a copy */
  if (!nodes)
    return SONDE_ERROR_MEMORY;
  *guide = (tracking_guide){nodes, columns, rows, ratio * NODE_PIXELS, 0};
  int64_t known = 0;
  for (int64_t i = 0; i < count; ++i) {
    average_node(flow, width, height, i % columns, i / columns, nodes[i]);
    known += !isnan(nodes[i][0]);
  }
  /* A few valid patches may be false, and must not lead the whole image astray. */
  int64_t steps = 5 * known >= count ? columns + rows : LOCAL_SPREAD;
  while (steps > 0 && spread(guide, nodes + count) > 0)
    --steps;
  for (int64_t i = 0; i < count; ++i)
    for (int axis = 0; axis < 2; ++axis) {
      nodes[i][axis] = isnan(nodes[i][axis]) ? 0.0F : (float)ratio * nodes[i][axis];
      guide->limit = (int)sonde_max(guide->limit, (int)fabsf(nodes[i][axis]) + 1);
    }
  return SONDE_OK;
}

/* The two nodes around a pixel along one axis, and the share of the second. */
static float bracket(double pixel, int spacing, int64_t count, int64_t nodes[2]) {
  const double place = (pixel + 0.5) / spacing - 0.5;
  nodes[0] = sonde_min((int64_t)place, count - 1);
  nodes[1] = sonde_min(nodes[0] + 1, count - 1);
  return place > 0.0 ? (float)(place - (double)nodes[0]) : 0.0F;
}

static float mix(float a, float b, float share) { return a + share * (b - a); }

void sonde_guide_at(const tracking_guide* guide, double x, double y, float shift[2]) {
  shift[0] = shift[1] = 0.0F;
  if (!guide->nodes)
    return;
  int64_t columns[2], rows[2];
  const float right = bracket(fmax(x, 0.0), guide->spacing, guide->columns, columns);
  const float down = bracket(fmax(y, 0.0), guide->spacing, guide->rows, rows);
  float(*above)[2] = guide->nodes + rows[0] * guide->columns;
  float(*below)[2] = guide->nodes + rows[1] * guide->columns;
  for (int axis = 0; axis < 2; ++axis)
    shift[axis] = rintf(mix(mix(above[columns[0]][axis], above[columns[1]][axis], right),
                            mix(below[columns[0]][axis], below[columns[1]][axis], right), down));
}

void sonde_guide_release(tracking_guide* guide) {
  sonde_free(guide->nodes);
  *guide = (tracking_guide){0};
}
