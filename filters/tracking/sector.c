#include "filters/tracking/sector.h"

#include "filters/core/slips.h"

#define SETTINGS sector_settings
const sonde_option sector_options[] = {
    GROUP("Sector and convex scans"),
    NUMBER("SectorAngle", angle, .least = -360, .most = 360, .unit = "degrees",
           .usual = {3.2, INFINITY}, .recorded = "SectorAngle",
           .help =
               "From the first line to the last, which are evenly spread; 360 is a full circle. "
               "With 0 the lines are parallel, unless there is a CurvatureRadius: then their "
               "spacing is that on the transducer's face."),
    NUMBER("CurvatureRadius", radius, .most = INFINITY, .unit = "as the coordinates",
           .recorded = "CurvatureRadius",
           .help = "Of a convex array; 0 for a phased one. The coordinate along the lines is the "
                   "depth below the face."),
    NUMBER("SteeringAngle", steering, .least = -80, .most = 80, .unit = "degrees",
           .recorded = "SteeringAngle", .help = "Of the middle line, from z towards x."),
    {0}};

static double first_coordinate(const sonde_grid* grid, int axis) {
  const sonde_vector step = grid_step(grid, axis);
  return dot(grid_corner(grid).at, step.at) / grid->axes[axis].spacing;
}

scan_lines scan_lines_of(sonde_job* job, const sector_settings* given, const sonde_grid* frames,
                         sonde_plane beam) {
  const sonde_axis *along = &frames->axes[beam.axes[0]], *across = &frames->axes[beam.axes[1]];
  const double degree = SONDE_PI / 180.0, gaps = (double)(across->size - 1);
  scan_lines lines = {.size = {along->size, across->size},
                      .first_depth = first_coordinate(frames, beam.axes[0]),
                      .depth_step = along->spacing,
                      .radius = given->radius,
                      .is_full_circle = fabs(given->angle) == 360.0,
                      .axes = {{{1.0, 0.0, 0.0}}, {{0.0, 0.0, 1.0}}}};
  const double length = lines.depth_step * (double)(along->size - 1);
  if (lines.first_depth + 0.5 * length < 0.0) { /* a height, in the place of a depth */
    lines.first_depth = -lines.first_depth;
    lines.depth_step = -lines.depth_step;
  }
  if (given->angle != 0.0) {
    lines.angle_step = degree * given->angle / (lines.is_full_circle ? gaps + 1.0 : gaps);
  } else if (given->radius > 0.0) {
    lines.angle_step = across->spacing / given->radius;
    if (fabs(lines.angle_step) * gaps > 2.0 * SONDE_PI)
      fail(
          job,
          "With a CurvatureRadius of %g, lines that lie %g apart would span over 360 degrees. Give "
          "both in one unit, or set SectorAngle.",
          given->radius, across->spacing);
  } else {
    lines.first_start = first_coordinate(frames, beam.axes[1]);
    lines.start_step = across->spacing;
  }
  if (given->radius > 0.0 && !lines.is_full_circle && given->radius < 0.005 * fabs(length))
    refuse_unusual(job,
                   "CurvatureRadius is %g, but the lines are %g long. Give it in the unit of the "
                   "coordinates, and give the samples their spacing",
                   given->radius, fabs(length));
  lines.first_angle = degree * given->steering - 0.5 * gaps * lines.angle_step;
  return lines;
}

scan_lines scan_lines_part(const scan_lines* lines, const double first[2], const double pitch[2],
                           const int64_t size[2]) {
  return (scan_lines){.size = {size[0], size[1]},
                      .first_depth = lines->first_depth + first[0] * lines->depth_step,
                      .depth_step = pitch[0] * lines->depth_step,
                      .first_angle = lines->first_angle + first[1] * lines->angle_step,
                      .angle_step = pitch[1] * lines->angle_step,
                      .first_start = lines->first_start + first[1] * lines->start_step,
                      .start_step = pitch[1] * lines->start_step,
                      .radius = lines->radius,
                      .origin = lines->origin,
                      .axes = {lines->axes[0], lines->axes[1]}};
}

void scan_point(const scan_lines* lines, const double place[2], double point[2]) {
  const double range = lines->radius + lines->first_depth + place[0] * lines->depth_step;
  const double angle = lines->first_angle + place[1] * lines->angle_step;
  point[0] = lines->first_start + place[1] * lines->start_step + range * sin(angle);
  point[1] = range * cos(angle) - lines->radius;
}

void scan_place(const scan_lines* lines, const double point[2], double place[2]) {
  double depth = point[1] / cos(lines->first_angle);
  if (lines->angle_step == 0.0) {
    place[1] =
        (point[0] - depth * sin(lines->first_angle) - lines->first_start) / lines->start_step;
  } else {
    const double middle = 0.5 * (double)(lines->size[1] - 1), height = point[1] + lines->radius;
    const double angle = atan2(point[0], height) - lines->first_angle - middle * lines->angle_step;
    depth = hypot(point[0], height) - lines->radius;
    place[1] = middle + remainder(angle, 2.0 * SONDE_PI) / lines->angle_step;
  }
  place[0] = (depth - lines->first_depth) / lines->depth_step;
}

sonde_vector scan_to_world(const scan_lines* lines, const double point[2]) {
  return vector_sum(lines->origin, vector_sum(vector_scaled(lines->axes[0], point[0]),
                                              vector_scaled(lines->axes[1], point[1])));
}

bool scan_lines_match(const scan_lines* lines, const scan_lines* other) {
  for (int64_t k = 0; k < 4; ++k) {
    const int64_t sample = k % 2 * lines->size[0], line = k / 2 * lines->size[1];
    double points[2][2];
    scan_point(lines, (double[]){(double)sample, (double)line}, points[0]);
    scan_point(other, (double[]){(double)sample, (double)line}, points[1]);
    if (!(distance_between(scan_to_world(lines, points[0]).at, scan_to_world(other, points[1]).at) <
          0.1 * fabs(lines->depth_step)))
      return false;
  }
  return true;
}

void scan_pixel(const scan_lines* lines, const sonde_grid* image, double column, double row,
                double point[2]) {
  const sonde_vector corner = vector_difference(image->origin, lines->origin);
  point[0] = dot(corner.at, lines->axes[0].at) + column * image->axes[0].spacing;
  point[1] = dot(corner.at, lines->axes[1].at) + row * image->axes[2].spacing;
}

double scan_line_spacing(const scan_lines* lines) {
  const double range =
      lines->radius + lines->first_depth + 0.5 * (double)(lines->size[0] - 1) * lines->depth_step;
  return fabs(range * lines->angle_step + lines->start_step * cos(lines->first_angle));
}

sonde_grid scan_image_grid(sonde_job* job, const scan_lines* lines, const double spacing[2]) {
  double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY}, point[2];
  for (int64_t line = 0; line < lines->size[1]; ++line)
    for (int64_t end = 0; end < 2; ++end) {
      scan_point(lines, (double[]){(double)(end * (lines->size[0] - 1)), (double)line}, point);
      for (int k = 0; k < 2; ++k) {
        low[k] = fmin(low[k], point[k]);
        high[k] = fmax(high[k], point[k]);
      }
    }
  sonde_grid grid = grid_of_size(1, 1, 1);
  for (int64_t k = 0; k < 2; ++k) {
    const double gaps = fmax(floor((high[k] - low[k]) / spacing[k] + 1e-6), 1.0);
    if (!(gaps < 1e5))
      fail(job,
           "The image would have %g pixels along %c. Give the lines' spacing and the settings in "
           "one unit of length.",
           gaps, "xz"[k]);
    grid.axes[2 * k] = (sonde_axis){.size = (int64_t)gaps + 1, .spacing = spacing[k]};
    point[k] = 0.5 * (low[k] + high[k] - gaps * spacing[k]);
  }
  grid.origin = scan_to_world(lines, point);
  sonde_vector normal;
  cross(lines->axes[1].at, lines->axes[0].at, normal.at);
  for (int64_t k = 0; k < 3; ++k)
    memcpy(grid.direction + 3 * k,
           (double[]){lines->axes[0].at[k], normal.at[k], lines->axes[1].at[k]},
           3 * sizeof(double));
  return grid;
}

void record_scan_beams(sonde_job* job, const scan_lines* lines) {
  static const char* const of_lines[] = {"SectorAngle", "CurvatureRadius", "SteeringAngle",
                                         "BeamApex", "BeamDirection"};
  for (int64_t i = 0; i < COUNT_OF(of_lines); ++i)
    drop_note(job, of_lines[i]);
  record_text(job, "AxialAxis", "Z");
  if (lines->angle_step != 0.0)
    record_numbers(job, "BeamApex", scan_to_world(lines, (double[]){0.0, -lines->radius}).at, 3);
  else if (lines->first_angle != 0.0)
    record_numbers(job, "BeamDirection",
                   (double[]){sin(lines->first_angle), 0.0, cos(lines->first_angle)}, 3);
}
