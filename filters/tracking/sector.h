/* Where the lines of a sector, convex or steered scan lie. The transducer's face has its middle at
 * the origin, x runs along it, and z is the depth. */
#ifndef SONDE_FILTERS_SECTOR_H
#define SONDE_FILTERS_SECTOR_H

#include "filters/core/options.h"
#include "filters/tracking/plane.h"

typedef struct sector_settings {
  double angle, radius, steering;
} sector_settings;
extern const sonde_option sector_options[];

static inline bool needs_scan_conversion(const sector_settings* given) {
  return given->angle != 0.0 || given->radius != 0.0 || given->steering != 0.0;
}

/* Pairs are (sample, line). Angles are in radians, from z towards x. */
typedef struct scan_lines {
  int64_t size[2];
  double first_depth, depth_step;
  double first_angle, angle_step; /* no step for parallel lines */
  double first_start, start_step; /* the x at which parallel lines start */
  double radius;                  /* from a fan's apex to the face */
  bool is_full_circle;
  sonde_vector origin, axes[2]; /* where (x, z) lie in the world */
} scan_lines;

/* `beam` has the axial axis of `frames` first. */
scan_lines scan_lines_of(sonde_job* job, const sector_settings* given, const sonde_grid* frames,
                         sonde_plane beam);
/* The same lines, counted from `first` on in steps of `pitch`. */
scan_lines scan_lines_part(const scan_lines* lines, const double first[2], const double pitch[2],
                           const int64_t size[2]);

/* Whether their corners lie together, to a tenth of a sample. */
bool scan_lines_match(const scan_lines* lines, const scan_lines* other);

/* Between (sample, line) and (x, z). */
void scan_point(const scan_lines* lines, const double place[2], double point[2]);
void scan_place(const scan_lines* lines, const double point[2], double place[2]);
sonde_vector scan_to_world(const scan_lines* lines, const double point[2]);
/* The (x, z) of a pixel of scan_image_grid(). */
void scan_pixel(const scan_lines* lines, const sonde_grid* image, double column, double row,
                double point[2]);
/* The distance between neighbouring lines, halfway down. */
double scan_line_spacing(const scan_lines* lines);

/* An image in the lines' plane that covers the lines, with this spacing along x and z. */
sonde_grid scan_image_grid(sonde_job* job, const scan_lines* lines, const double spacing[2]);
/* Tells later stages where the beams run on that image. */
void record_scan_beams(sonde_job* job, const scan_lines* lines);

#endif
