/* Checks a call for strain, and cuts a large lattice into slabs. */
#include "core/field.h"
#include "core/vectors.h"
#include "tracking/strain/strain_job.h"

#include <math.h>

enum {
  LARGEST_RADIUS = 64,
  SLAB_SAMPLES = 1 << 16
};

sonde_strain_params sonde_strain_defaults(void) {
  return (sonde_strain_params){.measure = SONDE_STRAIN_INFINITESIMAL,
                               .radius = {3, 3, 3},
                               .cross_radius = 1,
                               .slip_limit = 0.02};
}

int64_t sonde_strain_halo(const sonde_strain_params* parameters) {
  int64_t radius = parameters ? parameters->cross_radius : 0;
  for (int axis = 0; axis < 3 && parameters; ++axis)
    radius = sonde_max(radius, parameters->radius[axis]);
  return sonde_min(sonde_max(radius, 0), LARGEST_RADIUS) + SLIP_RADIUS;
}

static sonde_status check_parameters(sonde_context* context, const sonde_strain_params* given) {
  const sonde_status bad = SONDE_ERROR_ARGUMENT;
  if (!given)
    return sonde_fail(context, bad, "There are no parameters. Use sonde_strain_defaults().");
  if ((unsigned)given->measure > SONDE_STRAIN_EULER_ALMANSI)
    return sonde_fail(context, bad,
                      "Measure is %d. Choose Infinitesimal, GreenLagrange or EulerAlmansi.",
                      (int)given->measure);
  for (int axis = 0; axis < 3; ++axis)
    if (given->radius[axis] < 1 || given->radius[axis] > LARGEST_RADIUS)
      return sonde_fail(context, bad, "Radius is %d. Give it from 1 to %d samples.",
                        given->radius[axis], LARGEST_RADIUS);
  if (given->cross_radius < 0 || given->cross_radius > LARGEST_RADIUS)
    return sonde_fail(context, bad, "CrossRadius is %d. Give it from 0 to %d samples.",
                      given->cross_radius, LARGEST_RADIUS);
  if (!(given->slip_limit >= 0.0))
    return sonde_fail(context, bad,
                      "SlipLimit is %g. Give it a strain such as 0.02, or 0 for none.",
                      given->slip_limit);
  return SONDE_OK;
}

static sonde_status set_axes(sonde_context* context, const sonde_displacement* displacement,
                             strain_box* box) {
  int flat = 3;
  for (int axis = 0; axis < 3; ++axis) {
    box->origin[axis] = displacement->origin[axis];
    box->spacing[axis] = 1.0;
    if (displacement->size[axis] == 1) {
      box->axes[--flat] = axis;
      continue;
    }
    box->axes[box->dimensions++] = axis;
    box->spacing[axis] = sqrt(dot(displacement->step[axis], displacement->step[axis]));
    bool usable = box->spacing[axis] > 0.0 && isfinite(box->spacing[axis]);
    for (int i = 0; i < 3 && usable; ++i)
      box->unit[axis][i] = displacement->step[axis][i] / box->spacing[axis];
    for (int other = 0; other < axis; ++other)
      usable = usable && fabs(dot(box->unit[axis], box->unit[other])) < 1e-4;
    if (!usable)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The displacement's axes have no length or are not at right angles. Apply "
                        "Resample To Image first.");
  }
  if (box->dimensions == 0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The displacement has a single sample, and so no gradient. Give it more.");
  return SONDE_OK;
}

/* In the order of the result's planes. */
static void list_results(const sonde_strain_result* result, sonde_field fields[RESULT_PLANES]) {
  for (int k = 0; k < 6; ++k)
    fields[PLANE_TENSOR + k] = result->tensor[k];
  for (int k = 0; k < 2; ++k)
    fields[PLANE_PRINCIPAL + k] = result->principal[k];
  for (int k = 0; k < 3; ++k)
    fields[PLANE_NORMAL + k] = result->normal[k];
  fields[PLANE_SHEAR] = result->shear;
  fields[PLANE_VALID] = result->valid;
}

static sonde_status start(sonde_context* context, const sonde_strain_params* parameters,
                          const sonde_displacement* displacement, const sonde_strain_result* result,
                          strain_box* box) {
  SONDE_TRY(check_parameters(context, parameters));
  if (!displacement || !result) {
    sonde_fail(context, SONDE_ERROR_ARGUMENT,
               "The displacement or the result is absent. Pass both.");
    return SONDE_ERROR_ARGUMENT;
  }
  SONDE_TRY(sonde_check_size(context, "The displacement", displacement->size));
  SONDE_TRY(
      sonde_check_inputs(context, "The displacement", displacement->vector, 3, displacement->size));
  box->parameters = *parameters;
  return set_axes(context, displacement, box);
}

static plane_set reserve_planes(strain_job* job, int64_t count, int planes) {
  const plane_set set = {job->memory_doubles + PLANE_MARGIN,
                         (sonde_divide_up(count, PLANE_MARGIN) + 1) * PLANE_MARGIN, count};
  job->memory_doubles = set.origin + planes * set.plane;
  return set;
}

/* Starts a job on a box of the lattice. */
static void place_box(const sonde_displacement* displacement, const int64_t first[3],
                      const int64_t size[3], strain_job* job) {
  strain_box* box = &job->box;
  box->reach = job->memory_doubles = job->input_count = job->output_count = 0;
  box->lattice = reserve_planes(job, sonde_sample_count(size), LATTICE_PLANES);
  for (int axis = 0; axis < 3; ++axis) {
    box->size[axis] = size[axis];
    box->stride[axis] = axis == 0 ? 1 : box->stride[axis - 1] * size[axis - 1];
    if (displacement->size[axis] > 1)
      box->reach += sonde_strain_halo(&box->parameters) * box->stride[axis];
    job->inputs[job->input_count++] = (strain_transfer){
        sonde_field_window(&displacement->vector[axis], first, size),
        box->lattice.origin + (PLANE_VECTOR + axis) * box->lattice.plane, box->lattice.count};
  }
}

static sonde_status run_job(sonde_context* context, bool on_gpu, strain_job* job,
                            int64_t* allocated) {
  if (!on_gpu && job->memory_doubles > *allocated) {
    sonde_free(job->box.memory);
    job->box.memory = sonde_allocate(context, job->memory_doubles, sizeof(double));
    if (!job->box.memory)
      return SONDE_ERROR_MEMORY;
    *allocated = job->memory_doubles;
  }
  return SONDE_DRIVER(context, on_gpu, strain_driver, sonde_strain_f64)(context, job);
}

/* The copies to and from a GPU take about as long as the CPU's arithmetic for a small window. */
static double core_seconds(const strain_box* box, int64_t samples) {
  const sonde_strain_params* given = &box->parameters;
  const int lines = box->dimensions * (1 + 2 * given->cross_radius * (box->dimensions - 1));
  return 1e-9 * lines * given->radius[box->axes[0]] * (double)samples;
}

static sonde_status measure_slabs(sonde_context* context, bool on_gpu,
                                  const sonde_displacement* displacement,
                                  const sonde_field fields[RESULT_PLANES], strain_job* job) {
  strain_box* box = &job->box;
  const int64_t* whole = displacement->size;
  const int axis = box->axes[box->dimensions - 1];
  const int64_t halo = sonde_strain_halo(&box->parameters),
                layer = sonde_sample_count(whole) / whole[axis];
  const int64_t thickness = sonde_max(SLAB_SAMPLES * (on_gpu ? 32 : 1) / layer, 2 * halo);
  int64_t allocated = 0;
  sonde_status status = SONDE_OK;
  for (int64_t from = 0; from < whole[axis] && status == SONDE_OK; from += thickness) {
    const int64_t to = sonde_min(from + thickness, whole[axis]);
    int64_t first[3] = {0}, size[3] = {whole[0], whole[1], whole[2]};
    first[axis] = sonde_max(from - halo, 0);
    size[axis] = sonde_min(to + halo, whole[axis]) - first[axis];
    place_box(displacement, first, size, job);
    box->results = reserve_planes(job, box->lattice.count, RESULT_PLANES);
    const int64_t core = box->results.origin + (from - first[axis]) * layer;
    first[axis] = from;
    size[axis] = to - from;
    for (int plane = 0; plane < RESULT_PLANES; ++plane)
      job->outputs[job->output_count++] =
          (strain_transfer){sonde_field_window(&fields[plane], first, size),
                            core + plane * box->results.plane, sonde_sample_count(size)};
    sonde_progress_span(context, (double)from / (double)whole[axis],
                        (double)to / (double)whole[axis]);
    status = run_job(context, on_gpu, job, &allocated);
  }
  return status;
}

sonde_status sonde_strain(sonde_context* context, const sonde_strain_params* parameters,
                          const sonde_displacement* displacement,
                          const sonde_strain_result* result) {
  SONDE_BEGIN(context);
  strain_job job = {0};
  strain_box* box = &job.box;
  SONDE_TRY(start(context, parameters, displacement, result, box));
  const int64_t* whole = displacement->size;
  sonde_field fields[RESULT_PLANES];
  list_results(result, fields);
  SONDE_TRY(sonde_check_outputs(context, "strain", fields, RESULT_PLANES, whole));
  bool on_gpu = false;
  sonde_status status;
  do {
    status = sonde_choose_backend(context, core_seconds(box, sonde_sample_count(whole)), &on_gpu);
    if (status == SONDE_OK)
      status = measure_slabs(context, on_gpu, displacement, fields, &job);
  } while (sonde_falls_back_to_cpu(context, on_gpu, status));
  sonde_free(box->memory);
  return status;
}

/* The box of the lattice that the points' cells and their gradients need. Moves the origin to it.
 */
static void enclose_points(const sonde_displacement* displacement,
                           const sonde_tissue_points* points, strain_box* box, int64_t first[3],
                           int64_t size[3]) {
  enum {
    BATCH = 256
  };
  double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
  for (int64_t done = 0; done < points->count; done += BATCH) {
    const int64_t count = sonde_min(BATCH, points->count - done);
    double positions[3][BATCH];
    for (int i = 0; i < 3; ++i)
      sonde_field_read(&points->position[i], done, count, SONDE_FLOAT64, positions[i]);
    for (int64_t k = 0; k < count; ++k)
      for (int axis = 0; axis < 3; ++axis) {
        const double along =
            dot(box->unit[axis], (double[]){positions[0][k], positions[1][k], positions[2][k]});
        low[axis] = fmin(low[axis], along);
        high[axis] = fmax(high[axis], along);
      }
  }
  const double margin = (double)sonde_strain_halo(&box->parameters) + 2.0;
  for (int axis = 0; axis < 3; ++axis) {
    const double last = (double)displacement->size[axis] - 1.0;
    const double corner = dot(&box->unit[axis][0], displacement->origin);
    const double from = fmin(fmax((low[axis] - corner) / box->spacing[axis] - margin, 0.0), last);
    const double to = fmin(fmax((high[axis] - corner) / box->spacing[axis] + margin, from), last);
    first[axis] = (int64_t)from;
    size[axis] = (int64_t)to - first[axis] + 1;
    for (int i = 0; i < 3; ++i)
      box->origin[i] += (double)first[axis] * box->spacing[axis] * box->unit[axis][i];
  }
}

sonde_status sonde_follow_tissue(sonde_context* context, const sonde_strain_params* parameters,
                                 const sonde_displacement* displacement,
                                 const sonde_tissue_points* points,
                                 const sonde_strain_result* result) {
  SONDE_BEGIN(context);
  strain_job job = {.box.has_points = true};
  strain_box* box = &job.box;
  SONDE_TRY(start(context, parameters, displacement, result, box));
  if (!points)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "There are no points. Pass some.");
  const int64_t list[3] = {points->count, 1, 1};
  SONDE_TRY(sonde_check_size(context, "The list of points", list));
  sonde_field fields[POINT_PLANES];
  list_results(result, fields);
  for (int plane = PLANE_POSITION; plane < POINT_PLANES; ++plane) {
    fields[plane] = plane < PLANE_DEFORMATION ? points->position[plane - PLANE_POSITION]
                                              : points->gradient[plane - PLANE_DEFORMATION];
    if (!fields[plane].data)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The points lack a position or a gradient. Give all twelve lists.");
  }
  SONDE_TRY(sonde_check_outputs(context, "A list of the points", fields, POINT_PLANES, list));

  int64_t first[3], size[3], allocated = 0;
  enclose_points(displacement, points, box, first, size);
  place_box(displacement, first, size, &job);
  box->results = reserve_planes(&job, points->count, POINT_PLANES);
  for (int plane = 0; plane < POINT_PLANES; ++plane) {
    const strain_transfer transfer = {
        fields[plane], box->results.origin + plane * box->results.plane, points->count};
    job.outputs[job.output_count++] = transfer;
    if (plane >= PLANE_POSITION)
      job.inputs[job.input_count++] = transfer;
  }
  bool on_gpu = false;
  sonde_status status;
  do {
    status = sonde_choose_backend(context, core_seconds(box, box->lattice.count), &on_gpu);
    if (status == SONDE_OK)
      status = run_job(context, on_gpu, &job, &allocated);
  } while (sonde_falls_back_to_cpu(context, on_gpu, status));
  sonde_free(box->memory);
  return status;
}
