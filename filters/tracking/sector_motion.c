#include "filters/tracking/sector_motion.h"

typedef struct conversion {
  scan_lines centres;
  const float* blocks;
  const sonde_grid* image;
  float* pixels;
} conversion;

sonde_grid sector_motion_grid(sonde_job* job, const scan_lines* lines,
                              const sonde_block_grid* blocks) {
  if (blocks->size[0] < 2 || blocks->size[1] < 2)
    fail(job, "The frames hold a single row of blocks, which cannot be scan-converted. Lower "
              "BlockRadius and BlockPitch.");
  const scan_lines centres = scan_lines_part(lines, blocks->first, blocks->pitch, blocks->size);
  const double side = sqrt(fabs(centres.depth_step) * scan_line_spacing(&centres));
  return scan_image_grid(job, &centres, (double[]){side, side});
}

/* The weights are those of the four-sided cell with straight edges, and not of the arcs, so that a
 * uniform strain or a rigid motion stays exact. */
static void convert_row(const void* untyped, int64_t row, void* scratch) {
  (void)scratch;
  const conversion* all = untyped;
  const scan_lines* centres = &all->centres;
  const int64_t width = all->image->axes[0].size, length = centres->size[0];
  for (int64_t column = 0; column < width; ++column) {
    float* pixel = all->pixels + 3 * (row * width + column);
    double point[2], place[2];
    scan_pixel(centres, all->image, (double)column, (double)row, point);
    scan_place(centres, point, place);
    const double line = floor(place[1]), half = 0.5 * centres->angle_step;
    double across = place[1] - line;
    if (half != 0.0) {
      const double angle = (2.0 * across - 1.0) * half;
      const double range =
          place[0] + (centres->radius + centres->first_depth) / centres->depth_step;
      across = 0.5 + 0.5 * tan(angle) / tan(half);
      place[0] += range * (cos(angle) / cos(half) - 1.0);
    }
    pixel[0] = pixel[1] = pixel[2] = NAN;
    const double sample = floor(place[0]), along = place[0] - sample;
    if (!(sample >= 0.0 && sample < (double)(length - 1) && line >= 0.0 &&
          line < (double)(centres->size[1] - 1)))
      continue;
    const float *near = all->blocks + 3 * ((int64_t)line * length + (int64_t)sample),
                *far = near + 3 * length;
    for (int k = 0; k < 3; ++k)
      pixel[k] = (float)((1.0 - across) * ((1.0 - along) * near[k] + along * near[3 + k]) +
                         across * ((1.0 - along) * far[k] + along * far[3 + k]));
  }
}

void convert_sector_motion(sonde_job* job, const scan_lines* lines, const sonde_block_grid* blocks,
                           float* shifts, const sonde_grid* image, float* pixels) {
  float* shift = shifts;
  for (int64_t j = 0; j < blocks->size[1]; ++j)
    for (int64_t i = 0; i < blocks->size[0]; ++i, shift += 3) {
      const double place[2] = {blocks->first[0] + (double)i * blocks->pitch[0],
                               blocks->first[1] + (double)j * blocks->pitch[1]};
      double from[2], to[2];
      scan_point(lines, place, from);
      scan_point(lines, (double[]){place[0] + shift[0], place[1] + shift[1]}, to);
      for (int k = 0; k < 2; ++k)
        shift[k] = (float)(to[k] - from[k]);
    }
  job_parallel(job, image->axes[2].size, convert_row,
               &(conversion){scan_lines_part(lines, blocks->first, blocks->pitch, blocks->size),
                             shifts, image, pixels});
}
