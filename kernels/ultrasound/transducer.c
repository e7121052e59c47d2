/* The standard apertures, cut into monopoles. */
#include "core/vectors.h"
#include "ultrasound/beam.h"
#include "ultrasound/probe.h"

enum {
  MOST_MONOPOLES = 1 << 25
};

/* One monopole, as the aperture's fields view it. */
typedef struct record {
  double position[3], normal[3], element, area, lens_delay, delay, weight;
} record;

typedef struct layout {
  const sonde_transducer_params* params;
  int elements[2], first[2], last[2];
  double cells[2]; /* of one element */
  double speed;    /* mm/us */
} layout;

sonde_transducer_params sonde_transducer_defaults(void) {
  return (sonde_transducer_params){.shape = SONDE_TRANSDUCER_LINEAR,
                                   .elements = {128, 1},
                                   .pitch = {0.3, 0.3},
                                   .element_size = {0.27, 5.0},
                                   .curvature_radius = 50.0,
                                   .elevation_focus = 18.0,
                                   .monopole_spacing = 0.25,
                                   .sound_speed = 1540.0,
                                   .emission = sonde_aperture_defaults().emission,
                                   .focus = {0.0, 0.0, 20.0},
                                   .active = {{0, -1}, {0, -1}}};
}

static bool has_lens(const sonde_transducer_params* params) {
  return params->elevation_focus > 0.0 && params->shape <= SONDE_TRANSDUCER_CONVEX;
}

static sonde_status check_axis(sonde_context* context, layout* array, int axis) {
  const sonde_transducer_params* params = array->params;
  const bool is_array = params->shape == SONDE_TRANSDUCER_MATRIX ||
                        (axis == 0 && params->shape != SONDE_TRANSDUCER_PISTON);
  const int count = is_array ? params->elements[axis] : 1;
  const double size = params->element_size[axis];
  SONDE_TRY(sonde_check_range(context, "Elements", count, 1, 65536, ""));
  SONDE_TRY(sonde_check_range(context, "ElementSize", size, 1e-4, 1e4, "mm"));
  if (count > 1 && !params->poses &&
      !(params->pitch[axis] >= size * (1.0 - 1e-9) && params->pitch[axis] <= 1e4))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Along %c, Pitch is %g mm and ElementSize is %g mm. Make the pitch at least "
                      "as large as the elements, or they overlap.",
                      "xy"[axis], params -> pitch[axis], size);
  array->elements[axis] = count;
  array->first[axis] = is_array ? params->active[axis][0] : 0;
  array->last[axis] = is_array && params->active[axis][1] != -1
                          ? (int)sonde_min(params->active[axis][1], count - 1)
                          : count - 1;
  if (array->first[axis] < 0 || array->first[axis] > array->last[axis])
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "No element is active: along %c, ActiveElements runs from %d to %d. Choose "
                      "a range within 0 to %d.",
                      "xy"[axis], params -> active[axis][0], params -> active[axis][1], count - 1);
  const double spacing = params->monopole_spacing * array->speed / params->emission.frequency;
  array->cells[axis] = ceil(size / spacing * (1.0 - 1e-9));
  return SONDE_OK;
}

static sonde_status check_wavefront(sonde_context* context, const sonde_transducer_params* params) {
  SONDE_TRY(
      sonde_check_range(context, "Wavefront", params->wavefront, 0, SONDE_WAVEFRONT_PLANE, ""));
  SONDE_TRY(sonde_check_range(context, "Apodization", params->apodization, 0,
                              SONDE_APODIZATION_TUKEY, ""));
  for (int axis = 0; axis < 2; ++axis)
    SONDE_TRY(
        sonde_check_range(context, "Steering", params->steering[axis], -89.0, 89.0, "degrees"));
  if (params->wavefront == SONDE_WAVEFRONT_PLANE)
    return SONDE_OK;
  for (int axis = 0; axis < 3; ++axis)
    SONDE_TRY(sonde_check_range(context, "Focus", params->focus[axis], -1e9, 1e9, "mm"));
  if (params->focus[2] == 0.0 && (params->focus[0] != 0.0 || params->focus[1] != 0.0))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Focus lies in the plane of the aperture. Give its depth as the third "
                      "coordinate, or set Wavefront to Plane.");
  return SONDE_OK;
}

static sonde_status plan_layout(sonde_context* context, const sonde_transducer_params* params,
                                layout* array) {
  SONDE_TRY(sonde_check_range(context, "Shape", params->shape, 0, SONDE_TRANSDUCER_PISTON, ""));
  SONDE_TRY(sonde_check_emission(context, &params->emission));
  SONDE_TRY(sonde_check_sound_speed(context, params->sound_speed));
  SONDE_TRY(sonde_check_range(context, "MonopoleSpacing", params->monopole_spacing, 1e-3, 1e6,
                              "wavelengths"));
  SONDE_TRY(sonde_check_range(context, "ElevationFocus", params->elevation_focus, 0.0, 1e9, "mm"));
  SONDE_TRY(check_wavefront(context, params));
  *array = (layout){.params = params, .speed = 1e-3 * params->sound_speed};
  for (int axis = 0; axis < 2; ++axis)
    SONDE_TRY(check_axis(context, array, axis));
  if (params->shape == SONDE_TRANSDUCER_CONVEX)
    SONDE_TRY(sonde_check_range(context, "CurvatureRadius", params->curvature_radius,
                                array->elements[0] * params->pitch[0] / (1.5 * SONDE_PI), 1e9,
                                "mm"));
  if (params->emission.line_sources) {
    if (array->elements[1] > 1)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "A matrix has no two-dimensional form. Switch LineSources off.");
    array->cells[1] = 1.0;
  }
  const double count = array->cells[0] * array->cells[1] * array->elements[0] * array->elements[1];
  if (count > MOST_MONOPOLES)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The aperture would have %.3g monopoles. Raise MonopoleSpacing, and check "
                      "that lengths are in mm and Frequency is in MHz.",
                      count);
  return SONDE_OK;
}

/* A convex array has its apex at the origin, and flat elements. */
static record element_centre(const layout* array, int element) {
  const sonde_transducer_params* params = array->params;
  const int index[2] = {element % array->elements[0], element / array->elements[0]};
  record centre = {.normal = {0.0, 0.0, 1.0}, .element = element, .weight = 1.0};
  for (int axis = 0; axis < 2; ++axis) {
    if (array->elements[axis] > 1)
      centre.position[axis] =
          (index[axis] - 0.5 * (array->elements[axis] - 1)) * params->pitch[axis];
    const int active = array->last[axis] - array->first[axis] + 1;
    const int place = index[axis] - array->first[axis];
    centre.weight *= place >= 0 && place < active
                         ? sonde_window(params->apodization, (2.0 * place + 1.0) / active - 1.0)
                         : 0.0;
  }
  if (params->poses && params->shape == SONDE_TRANSDUCER_LINEAR) {
    const double* tilt = params->poses[element].tilt;
    const double azimuth = tilt[0] * SONDE_RADIANS_PER_DEGREE,
                 elevation = tilt[1] * SONDE_RADIANS_PER_DEGREE;
    for (int axis = 0; axis < 3; ++axis)
      centre.position[axis] = params->poses[element].centre[axis];
    centre.normal[0] = sin(azimuth) * cos(elevation);
    centre.normal[1] = sin(elevation);
    centre.normal[2] = cos(azimuth) * cos(elevation);
  } else if (params->shape == SONDE_TRANSDUCER_CONVEX) {
    const double angle = centre.position[0] / params->curvature_radius;
    centre.normal[0] = sin(angle);
    centre.normal[2] = cos(angle);
    centre.position[0] = params->curvature_radius * centre.normal[0];
    centre.position[2] = params->curvature_radius * (centre.normal[2] - 1.0);
  }
  return centre;
}

static wavefront steered_wavefront(const sonde_transducer_params* params) {
  double aim[3] = {params->focus[0], params->focus[1], params->focus[2]};
  wavefront front = {0};
  if (params->wavefront == SONDE_WAVEFRONT_PLANE || aim[2] == 0.0)
    aim[0] = aim[1] = 0.0, aim[2] = 1.0;
  else
    front.curvature = copysign(1.0, aim[2]) / sqrt(dot(aim, aim));
  for (int axis = 1; axis >= 0; --axis) {
    const double angle = params->steering[axis] * SONDE_RADIANS_PER_DEGREE, across = aim[axis];
    aim[axis] = across * cos(angle) + aim[2] * sin(angle);
    aim[2] = aim[2] * cos(angle) - across * sin(angle);
  }
  for (int axis = 0; axis < 3; ++axis)
    front.direction[axis] = front.curvature != 0.0 ? aim[axis] * front.curvature : aim[axis];
  return front;
}

/* Gives the end of the element's monopoles. */
static record* cut_element(const layout* array, const record* centre, record* next) {
  const sonde_transducer_params* params = array->params;
  const bool lines = params->emission.line_sources;
  const double side[2] = {1.0 / array->cells[0], 1.0 / array->cells[1]};
  const double area =
      params->element_size[0] * side[0] * (lines ? 1.0 : params->element_size[1] * side[1]);
  for (int row = 0; row < (int)array->cells[1]; ++row)
    for (int column = 0; column < (int)array->cells[0]; ++column) {
      double place[2] = {(column + 0.5) * side[0] - 0.5, (row + 0.5) * side[1] - 0.5};
      const double share = params->shape == SONDE_TRANSDUCER_PISTON && !lines
                               ? sonde_clip_to_disc(place, side)
                               : 1.0;
      if (share == 0.0)
        continue;
      const double x = place[0] * params->element_size[0], y = place[1] * params->element_size[1];
      *next = *centre;
      next->position[0] += x * centre->normal[2];
      next->position[1] += y;
      next->position[2] -= x * centre->normal[0];
      next->area = area * share;
      if (has_lens(params))
        next->lens_delay = -y * y / (2.0 * params->elevation_focus * array->speed);
      ++next;
    }
  return next;
}

static void view_records(const record* records, sonde_aperture* aperture) {
  sonde_field* const fields[] = {
      &aperture->position[0], &aperture->position[1], &aperture->position[2], &aperture->normal[0],
      &aperture->normal[1],   &aperture->normal[2],   &aperture->element,     &aperture->area,
      &aperture->lens_delay,  &aperture->delay,       &aperture->weight};
  const int count = sizeof(record) / sizeof(double);
  for (int i = 0; i < count; ++i)
    *fields[i] = sonde_field_component(records, SONDE_FLOAT64, aperture->count, 1, 1, count, i);
}

sonde_status sonde_transducer_create(sonde_context* context, const sonde_transducer_params* params,
                                     sonde_aperture* aperture) {
  if (aperture)
    *aperture = sonde_aperture_defaults();
  SONDE_BEGIN(context);
  if (!params || !aperture)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  layout array;
  SONDE_TRY(plan_layout(context, params, &array));
  SONDE_TRY(sonde_progress(context, 0.0));
  const int elements = array.elements[0] * array.elements[1];
  record* const records = sonde_allocate(
      context, elements * (int64_t)(array.cells[0] * array.cells[1]), sizeof *records);
  if (!records)
    return SONDE_ERROR_MEMORY;

  const wavefront front = steered_wavefront(params);
  double first_path = INFINITY;
  for (int element = 0; element < elements; ++element) {
    const record centre = element_centre(&array, element);
    first_path = fmin(first_path, sonde_wavefront_path(&front, centre.position));
  }
  record* next = records;
  for (int element = 0; element < elements; ++element) {
    record centre = element_centre(&array, element);
    centre.delay = (sonde_wavefront_path(&front, centre.position) - first_path) / array.speed;
    next = cut_element(&array, &centre, next);
  }
  aperture->count = next - records;
  aperture->emission = params->emission;
  aperture->storage = records;
  view_records(records, aperture);
  return SONDE_OK;
}

void sonde_transducer_release(sonde_aperture* aperture) {
  if (!aperture)
    return;
  sonde_free(aperture->storage);
  *aperture = sonde_aperture_defaults();
}
