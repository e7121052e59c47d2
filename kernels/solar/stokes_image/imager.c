/* The Stokes image's plan, its checks, and the steps of sampling and solving. */
#include "solar/stokes_image/imager.h"

#include "core/field.h"
#include "solar/stokes/model.h"
#include "solar/stokes_image/iron.h"

#include <math.h>
#include <stdlib.h>

sonde_stokes_image_plan* sonde_stokes_image_plan_create(void) {
  sonde_stokes_image_plan* plan = calloc(1, sizeof *plan);
  if (plan) {
    plan->passages.record_bytes = plan->chosen.record_bytes = sizeof(ray_passage);
    plan->samples.record_bytes = sizeof(sonde_ray_sample);
    plan->rays.record_bytes = sizeof(sampled_ray);
    plan->segments.record_bytes = sizeof(sonde_stokes_segment);
  }
  return plan;
}

void sonde_stokes_image_plan_destroy(sonde_stokes_image_plan* plan) {
  if (!plan)
    return;
  sonde_release_device_copy(&plan->device.tables);
  sonde_release_device_copy(&plan->device.samples);
  sonde_free(plan->tables);
  free(plan->passages.records);
  free(plan->chosen.records);
  free(plan->samples.records);
  free(plan->rays.records);
  free(plan->segments.records);
  free(plan);
}

static sonde_status prepare_tables(sonde_context* context, sonde_stokes_image_plan* plan,
                                   double wavelength) {
  if (plan->wavelength == wavelength)
    return SONDE_OK;
  plan->wavelength = 0.0;
  sonde_release_device_copy(&plan->device.tables);
  if (!plan->tables)
    plan->tables = sonde_allocate(context, GAS_TABLE_FLOATS, sizeof *plan->tables);
  if (!plan->tables)
    return SONDE_ERROR_MEMORY;
  sonde_progress_span(context, 0.0, 0.0);
  SONDE_TRY(sonde_fill_line_tables(context, wavelength, plan->tables));
  plan->wavelength = wavelength;
  return SONDE_OK;
}

/* Builds the lines' Zeeman patterns. Each line's opacity carries its strength, so the patterns get
 * none. */
static sonde_status build_model(sonde_context* context, sonde_stokes_observation observation,
                                stokes_model* model) {
  sonde_spectral_line lines[MOST_LINES];
  if (observation.lines && observation.line_count <= MOST_LINES) {
    for (int i = 0; i < observation.line_count; ++i) {
      lines[i] = observation.lines[i];
      lines[i].strength = 1.0;
    }
    observation.lines = lines;
  }
  observation.mu = 1.0;
  observation.stray_light = NULL;
  SONDE_TRY(stokes_model_build(context, &observation, 1.0, model));
  return stokes_check_coverage(context, &observation);
}

static sonde_status prepare_lines(imaging* call, const sonde_stokes_image_params* parameters) {
  sonde_context* context = call->tracer.context;
  solver_optics* solver = &call->solver;
  SONDE_TRY(sonde_check_refinement(context, parameters->refinement));
  if (!(parameters->log_optical_depth >= -10.0 && parameters->log_optical_depth <= 1.0))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "LogOpticalDepth is %g. Give log10 of the depth, from -10 to 1.",
                      parameters->log_optical_depth);
  SONDE_TRY(build_model(context, parameters->observation, &solver->model));
  SONDE_TRY(sonde_iron_terms(context, parameters, solver));
  const double wavelength = parameters->observation.lines[0].wavelength;
  SONDE_TRY(sonde_check_wavelength(context, wavelength));
  SONDE_TRY(prepare_tables(context, call->plan, wavelength));
  solver->tables = call->plan->tables;
  solver->planck = sonde_planck_law(wavelength);
  solver->truth_depth = (float)pow(10.0, parameters->log_optical_depth);
  solver->suppress_hot_emission = parameters->suppress_hot_emission;

  /* In one step along a ray, a Zeeman component may move by a quarter of the Doppler width. */
  const line_table* lines = &solver->model.lines;
  const float steps_per_speed = 4.0F / sqrtf(5000.0F * solver->speed_squared_per_kelvin);
  float widest = 0.0F;
  for (int i = 0; i < lines->count; ++i) {
    solver->moments[i] = sonde_zeeman_moments(lines, i);
    widest = fmaxf(widest, solver->moments[i].widest);
  }
  call->sampling = (sampling_optics){.tables = call->plan->tables,
                                     .refinement = (float)parameters->refinement,
                                     .steps_per_speed = steps_per_speed,
                                     .steps_per_gauss = steps_per_speed * widest};
  return SONDE_OK;
}

sonde_status sonde_imaging_start(imaging* call, const sonde_view* view,
                                 const sonde_stokes_image_params* parameters,
                                 const sonde_pixel_window* window) {
  ray_tracer* tracer = &call->tracer;
  sonde_context* context = tracer->context;
  if (!call->plan || !tracer->atmosphere || !parameters)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The plan, the atmosphere or the parameters are NULL. Pass all three.");
  SONDE_TRY(prepare_lines(call, parameters));
  const node_recipe magnetised = {.floats = 2 + VECTOR_COMPONENTS,
                                  .vector_components = VECTOR_COMPONENTS,
                                  .cheap = true,
                                  .make =
                                      SONDE_CPU_DRIVER(context, sonde_make_magnetised_nodes_f32),
                                  .identity = 2};
  SONDE_TRY(
      sonde_tracer_prepare(tracer, view, &magnetised, stokes_model_seconds(&call->solver.model)));
  tracer->driver = SONDE_DRIVER(context, call->tracer.on_gpu, ray_driver, sonde_sample_rays_f32);
  tracer->segments = &call->plan->passages;
  for (int axis = 0; axis < 3; ++axis)
    sonde_image_axis(tracer, axis, 1.0, call->sampling.axes[axis]);
  const ray_lattice* lattice = tracer->camera.lattice;
  call->solver.height_per_cm = (float)(lattice->up * lattice->axes[VERTICAL].unit *
                                       (double)tracer->camera.direction[VERTICAL]);
  return window ? sonde_check_window(context, window, tracer->camera.frame.size) : SONDE_OK;
}

void sonde_imaging_finish(imaging* call) {
  sonde_camera_release(&call->tracer.camera);
  stokes_model_release(&call->solver.model);
}

sonde_status sonde_count_samples(const imaging* call, const sonde_pixel_window* window,
                                 progress_span progress) {
  static const ray_passage blank;
  const sampling_job job = {call->sampling, &call->plan->device, 0, false};
  return sonde_trace_window(&call->tracer, window, &blank, &job, progress);
}

sonde_status sonde_write_samples(const imaging* call, const segment_list* passages,
                                 int64_t sample_count, bool to_host, progress_span progress) {
  segment_list* samples = &call->plan->samples;
  if (to_host || !call->tracer.on_gpu)
    SONDE_TRY(sonde_reserve_segments(call->tracer.context, samples, sample_count + 1));
  sampling_job job = {call->sampling, &call->plan->device, sample_count, to_host};
  job.optics.samples = samples->records;
  ray_passage* all = passages->records;
  const double total = (double)passages->count;
  for (int64_t first = 0, end = 0; first < passages->count; first = end) {
    for (; end < passages->count && all[end].segment.block == all[first].segment.block; ++end)
      all[end] = (ray_passage){all[end].segment, .first = all[end].first, .room = all[end].count};
    SONDE_TRY(
        sonde_walk_segments(&call->tracer, all + first, end - first, &job,
                            sonde_part_of(progress, (double)first / total, (double)end / total)));
  }
  return SONDE_OK;
}

sonde_status sonde_gather_outputs(const imaging* call, const sonde_stokes_image_result* result,
                                  const sonde_pixel_window* window, solver_outputs* outputs) {
  sonde_context* context = call->tracer.context;
  if (!result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "The outputs are NULL. Pass some to fill.");
  const sonde_field *stokes = result->stokes, *vector = result->magnetic_field;
  *outputs =
      (solver_outputs){{stokes[0], stokes[1], stokes[2], stokes[3]},
                       {result->valid, result->field_strength, result->inclination, result->azimuth,
                        result->doppler_velocity, vector[0], vector[1], vector[2],
                        result->temperature, result->height, result->truth_valid}};
  int64_t size[3] = {window->size[0], window->size[1], 1};
  SONDE_TRY(sonde_check_outputs(context, "A map", outputs->maps, RAY_MAPS, size));
  size[2] = call->solver.model.samples;
  return sonde_check_outputs(context, "Stokes", outputs->stokes, 4, size);
}

sonde_status sonde_solve_rows(const imaging* call, const sonde_pixel_window* window,
                              const sonde_pixel_window* rows, sampled_ray* rays, bool on_host,
                              const solver_outputs* outputs) {
  solver_job job = {.optics = call->solver,
                    .device = &call->plan->device,
                    .rays = rays,
                    .pixels = rows->size[0] * rows->size[1],
                    .samples =
                        on_host || !call->tracer.on_gpu ? call->plan->samples.records : NULL};
  job.sample_count = rays[job.pixels - 1].first + rays[job.pixels - 1].count;
  for (int64_t i = 0; i < job.pixels; ++i) {
    const int32_t pixel[2] = {(int32_t)(rows->first[0] + i % rows->size[0]),
                              (int32_t)(rows->first[1] + i / rows->size[0])};
    rays[i].height = (float)sonde_camera_height(&call->tracer.camera, pixel, 0.0);
  }
  const int64_t first[3] = {0, rows->first[1] - window->first[1], 0};
  int64_t size[3] = {rows->size[0], rows->size[1], 1};
  for (int i = 0; i < RAY_MAPS; ++i)
    job.outputs.maps[i] = sonde_field_window(&outputs->maps[i], first, size);
  size[2] = call->solver.model.samples;
  for (int s = 0; s < 4; ++s)
    job.outputs.stokes[s] = sonde_field_window(&outputs->stokes[s], first, size);
  sonde_context* context = call->tracer.context;
  return SONDE_DRIVER(context, call->tracer.on_gpu, solver_driver, sonde_solve_rays_f32)(context,
                                                                                         &job);
}
