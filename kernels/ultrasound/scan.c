/* The delays and weights of a series of transmits. */
#include "core/vectors.h"
#include "ultrasound/beam.h"
#include "ultrasound/probe.h"

sonde_scan_params sonde_scan_defaults(void) {
  return (sonde_scan_params){
      .scan = SONDE_SCAN_PLANE_WAVES, .count = 5, .angles = {-10.0, 10.0}, .sound_speed = 1540.0};
}

/* The elements in the first row, which ends where x stops growing. */
static int64_t count_columns(const sonde_probe* probe) {
  int64_t columns = 1;
  while (columns < probe->info.elements && probe->elements[columns].area > 0.0 &&
         probe->elements[columns].centre[0] > probe->elements[columns - 1].centre[0])
    ++columns;
  return columns;
}

/* The elements at the ends of a line's sub-aperture count by the part of them that it covers, so
 * that lines need not lie on elements. Gives the sub-aperture's centre and normal. */
static wavefront cover_elements(const sonde_probe* probe, int64_t columns, double middle,
                                double width, double* weight) {
  wavefront front = {0};
  double total = 0.0;
  for (int64_t element = 0; element < probe->info.elements; ++element) {
    const probe_element* at = &probe->elements[element];
    const double cover = 0.5 * width + 0.5 - fabs((double)(element % columns) - middle);
    weight[element] = at->area > 0.0 ? fmin(fmax(cover, 0.0), 1.0) : 0.0;
    total += weight[element];
    for (int axis = 0; axis < 3; ++axis) {
      front.centre[axis] += weight[element] * at->centre[axis];
      front.direction[axis] += weight[element] * at->normal[axis];
    }
  }
  for (int axis = 0; axis < 3; ++axis)
    front.centre[axis] /= total;
  normalize(front.direction);
  return front;
}

/* Where the array's end cuts the sub-aperture short, the line still starts at `middle`. */
static wavefront aim_line(const sonde_probe* probe, int64_t columns, double middle, double width,
                          double* weight) {
  const double uncut = 2.0 * fmin(middle, (double)(columns - 1) - middle) + 1.0;
  const wavefront front = cover_elements(probe, columns, middle, fmin(width, uncut), weight);
  cover_elements(probe, columns, middle, width, weight);
  return front;
}

static void fill_delays(const sonde_probe* probe, const wavefront* front, double speed,
                        const double* weight, double* delay) {
  double first = INFINITY;
  for (int64_t element = 0; element < probe->info.elements; ++element) {
    delay[element] = sonde_wavefront_path(front, probe->elements[element].centre) / speed;
    first = weight[element] != 0.0 ? fmin(first, delay[element]) : first;
  }
  for (int64_t element = 0; element < probe->info.elements; ++element)
    delay[element] = weight[element] != 0.0 ? delay[element] - first : 0.0;
}

static sonde_status check_scan(sonde_context* context, const sonde_scan_params* params,
                               int64_t columns) {
  SONDE_TRY(sonde_check_range(context, "The kind of scan", params->scan, 0, SONDE_SCAN_SECTOR, ""));
  SONDE_TRY(sonde_check_range(context, "TransmitCount", (double)params->count, 1, 1e6, ""));
  SONDE_TRY(sonde_check_sound_speed(context, params->sound_speed));
  SONDE_TRY(sonde_check_range(context, "FocalDepth", params->focal_depth, 0.0, 1e9, "mm"));
  if (columns < 2)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "A scan needs a row of elements along x. Use an array, or move the "
                      "transducer with Transform.");
  if (params->scan == SONDE_SCAN_LINES)
    return sonde_check_range(context, "LineElements", (double)params->line_elements, 0,
                             (double)(columns - 1), "");
  for (int end = 0; end < 2; ++end)
    SONDE_TRY(
        sonde_check_range(context, "AngleRange", params->angles[end], -89.0, 89.0, "degrees"));
  return SONDE_OK;
}

sonde_status sonde_scan_transmits(sonde_context* context, const sonde_scan_params* params,
                                  const sonde_probe* probe, double* delay, double* weight) {
  SONDE_BEGIN(context);
  if (!params || !probe || !delay || !weight)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  const int64_t elements = probe->info.elements, columns = count_columns(probe);
  SONDE_TRY(check_scan(context, params, columns));
  sonde_transmits own;
  SONDE_TRY(sonde_resolve_transmits(context, probe, &(sonde_transmits){0}, &own));
  const double speed = 1e-3 * params->sound_speed;
  const beam own_beam = sonde_fit_beam(probe, &own, 0, speed);
  if (params->scan != SONDE_SCAN_PLANE_WAVES && params->focal_depth == 0.0 && !own_beam.focused)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The transducer has no focus for the scan to take. Set FocalDepth.");
  const double curvature = params->scan == SONDE_SCAN_PLANE_WAVES ? 0.0
                           : params->focal_depth > 0.0            ? 1.0 / params->focal_depth
                                                                  : own_beam.front.curvature;
  const double width =
      (double)(params->line_elements > 0 ? params->line_elements : sonde_divide_up(columns, 4));
  for (int64_t transmit = 0; transmit < params->count; ++transmit) {
    const double share = params->count > 1 ? (double)transmit / (double)(params->count - 1) : 0.5;
    double* weights = weight + transmit * elements;
    wavefront front = own_beam.front;
    if (params->scan == SONDE_SCAN_LINES) {
      const double margin = params->line_elements > 0 ? 0.5 * (width - 1.0) : 0.0;
      front = aim_line(probe, columns, margin + share * ((double)(columns - 1) - 2.0 * margin),
                       width, weights);
    } else {
      const double angle = (params->angles[0] + share * (params->angles[1] - params->angles[0])) *
                           SONDE_RADIANS_PER_DEGREE;
      front.direction[0] = sin(angle), front.direction[1] = 0.0, front.direction[2] = cos(angle);
      for (int64_t element = 0; element < elements; ++element)
        weights[element] = probe->weight[element];
    }
    front.curvature = curvature;
    fill_delays(probe, &front, speed, weights, delay + transmit * elements);
  }
  return SONDE_OK;
}
