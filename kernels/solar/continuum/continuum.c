/* The continuum's front end: its plan, its checks, and the passes over the blocks. */
#include "solar/continuum/continuum_composite.h"
#include "solar/continuum/continuum_job.h"
#include "solar/rays/tracer.h"

#include <inttypes.h>
#include <stdlib.h>

struct sonde_continuum_plan {
  double wavelength; /* of the opacity table; 0 while there is none */
  float* table;
  device_copy device_table;
  segment_list segments;
};

/* What the passes of one call share. */
typedef struct tracer {
  ray_tracer rays;
  sonde_continuum_plan* plan;
  continuum_optics optics;
} tracer;

sonde_continuum_params sonde_continuum_defaults(void) {
  return (sonde_continuum_params){.wavelength = 5000.0, .refinement = 1.0};
}

sonde_continuum_plan* sonde_continuum_plan_create(void) {
  sonde_continuum_plan* plan = calloc(1, sizeof *plan);
  if (plan)
    plan->segments.record_bytes = sizeof(sonde_continuum_segment);
  return plan;
}

void sonde_continuum_plan_destroy(sonde_continuum_plan* plan) {
  if (!plan)
    return;
  sonde_release_device_copy(&plan->device_table);
  sonde_free(plan->table);
  free(plan->segments.records);
  free(plan);
}

static sonde_status prepare_table(sonde_context* context, sonde_continuum_plan* plan,
                                  double wavelength) {
  if (plan->wavelength == wavelength)
    return SONDE_OK;
  plan->wavelength = 0.0;
  sonde_release_device_copy(&plan->device_table);
  if (!plan->table)
    plan->table = sonde_allocate(context, OPACITY_TABLE_FLOATS, sizeof *plan->table);
  if (!plan->table)
    return SONDE_ERROR_MEMORY;
  sonde_progress_span(context, 0.0, 0.0);
  SONDE_TRY(sonde_fill_opacity_table(context, wavelength, plan->table));
  plan->wavelength = wavelength;
  return SONDE_OK;
}

/* Release the tracer's camera whatever the status. */
static sonde_status prepare(tracer* self, const sonde_view* view,
                            const sonde_continuum_params* parameters) {
  sonde_context* context = self->rays.context;
  if (!self->plan || !self->rays.atmosphere || !parameters)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The plan, the atmosphere or the parameters are NULL. Pass all three.");
  SONDE_TRY(sonde_check_wavelength(context, parameters->wavelength));
  SONDE_TRY(sonde_check_refinement(context, parameters->refinement));
  const node_recipe plasma = {
      .floats = 2, .make = SONDE_CPU_DRIVER(context, sonde_make_plasma_nodes_f32), .identity = 1};
  const double seconds_per_cell = 12e-9;
  SONDE_TRY(sonde_tracer_prepare(&self->rays, view, &plasma, seconds_per_cell));
  self->rays.driver = SONDE_DRIVER(context, self->rays.on_gpu, ray_driver, sonde_continuum_f32);
  self->rays.segments = &self->plan->segments;

  SONDE_TRY(prepare_table(context, self->plan, parameters->wavelength));
  self->optics = (continuum_optics){.table = self->plan->table,
                                    .planck = sonde_planck_law(parameters->wavelength),
                                    .refinement = (float)parameters->refinement};
  return SONDE_OK;
}

static continuum_job job_to_depths(const tracer* self, float dark_depth, float last_depth) {
  continuum_job job = {self->optics, &self->plan->device_table};
  job.optics.dark_depth = dark_depth;
  job.optics.last_depth = last_depth;
  return job;
}

/* Fills the plan's segments. */
static sonde_status trace_window(const tracer* self, const sonde_pixel_window* window,
                                 bool whole_depth, progress_span progress) {
  const sonde_continuum_segment blank = {.tau1_height = NAN};
  const continuum_job job =
      job_to_depths(self, OPAQUE_DEPTH, whole_depth ? INFINITY : OPAQUE_DEPTH);
  return sonde_trace_window(&self->rays, window, &blank, &job, progress);
}

static bool is_pending(const sonde_continuum_segment* record) {
  return (record->segment.flags & SONDE_SEGMENT_PENDING) != 0;
}

/* Walks copies of the pending segments, block by block. `ends` counts them in each block. */
static sonde_status locate_sorted(const tracer* self, sonde_continuum_segment* segments,
                                  int64_t count, int64_t* ends, sonde_continuum_segment* copies,
                                  progress_span progress) {
  const int64_t blocks = self->rays.atmosphere->block_count;
  for (int64_t block = 0, total = 0; block < blocks; ++block) {
    total += ends[block];
    ends[block] = total - ends[block];
  }
  for (int64_t i = 0; i < count; ++i)
    if (is_pending(&segments[i])) {
      /* This height stands if rounding leaves the second walk just short of a depth of 1. */
      const sonde_segment* segment = &segments[i].segment;
      segments[i].tau1_height =
          (float)sonde_camera_height(&self->rays.camera, segment->pixel, segment->exit);
      copies[ends[segments[i].segment.block]++] = segments[i];
    }
  const continuum_job job = job_to_depths(self, 0.0F, 1.0F);
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t first = block > 0 ? ends[block - 1] : 0;
    const progress_span share = sonde_part_of(progress, (double)block / (double)blocks,
                                              (double)(block + 1) / (double)blocks);
    if (ends[block] > first)
      SONDE_TRY(sonde_walk_segments(&self->rays, copies + first, ends[block] - first, &job, share));
  }
  for (int64_t i = count - 1; i >= 0; --i)
    if (is_pending(&segments[i]))
      segments[i].tau1_height = copies[--ends[segments[i].segment.block]].tau1_height;
  return SONDE_OK;
}

static bool belongs(const tracer* self, const sonde_segment* segment) {
  const int64_t* size = self->rays.camera.frame.size;
  return segment->block >= 0 && segment->block < self->rays.atmosphere->block_count &&
         segment->pixel[0] >= 0 && segment->pixel[0] < size[0] && segment->pixel[1] >= 0 &&
         segment->pixel[1] < size[1] && isfinite(segment->entry) && isfinite(segment->exit);
}

static sonde_status locate_pending(const tracer* self, sonde_continuum_segment* segments,
                                   int64_t count, progress_span progress) {
  int64_t pending = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (is_pending(&segments[i]) && !belongs(self, &segments[i].segment))
      return sonde_fail(self->rays.context, SONDE_ERROR_ARGUMENT,
                        "Segment %" PRId64 " is not of this atmosphere and view. Send each back "
                        "to where it was traced.",
                        i);
    pending += is_pending(&segments[i]);
  }
  const int64_t blocks = self->rays.atmosphere->block_count;
  int64_t* ends = sonde_allocate(self->rays.context, blocks, sizeof *ends);
  sonde_continuum_segment* copies = sonde_allocate(self->rays.context, pending, sizeof *copies);
  sonde_status status = SONDE_ERROR_MEMORY;
  if (ends && copies) {
    for (int64_t block = 0; block < blocks; ++block)
      ends[block] = 0;
    for (int64_t i = 0; i < count; ++i)
      if (is_pending(&segments[i]))
        ++ends[segments[i].segment.block];
    status = locate_sorted(self, segments, count, ends, copies, progress);
  }
  sonde_free(ends);
  sonde_free(copies);
  return status;
}

static sonde_status image_band(const tracer* self, const sonde_pixel_window* band,
                               const sonde_continuum_result* whole, progress_span progress,
                               bool* thick) {
  const int64_t first[3] = {0, band->first[1], 0}, size[3] = {band->size[0], band->size[1], 1};
  const sonde_continuum_result outputs = {sonde_field_window(&whole->intensity, first, size),
                                          sonde_field_window(&whole->optical_depth, first, size),
                                          sonde_field_window(&whole->tau1_height, first, size),
                                          sonde_field_window(&whole->valid, first, size)};
  const progress_span tracing =
      sonde_part_of(progress, 0.0, self->rays.atmosphere->block_count > 1 ? 0.8 : 1.0);
  SONDE_TRY(trace_window(self, band, outputs.optical_depth.data != NULL, tracing));
  sonde_continuum_segment* segments = self->plan->segments.records;
  const int64_t count = self->plan->segments.count;
  composite_findings findings;
  sonde_progress_span(self->rays.context, tracing.to, tracing.to);
  SONDE_TRY(
      sonde_composite_checked(self->rays.context, band, segments, count, &outputs, &findings));
  *thick |= findings.thick;
  if (!findings.pending)
    return SONDE_OK;
  SONDE_TRY(locate_pending(self, segments, count, (progress_span){tracing.to, progress.to}));
  for (int64_t i = 0; i < count; ++i) {
    const int32_t* pixel = segments[i].segment.pixel;
    if (is_pending(&segments[i]))
      sonde_field_write(&whole->tau1_height, pixel[1] * size[0] + pixel[0], 1, SONDE_FLOAT32,
                        &segments[i].tau1_height);
  }
  return SONDE_OK;
}

static sonde_status image_in_bands(const tracer* self, const sonde_continuum_result* outputs) {
  const int64_t* size = self->rays.camera.frame.size;
  SONDE_TRY(sonde_check_continuum_outputs(self->rays.context, outputs, size));
  SONDE_TRY(sonde_check_whole(&self->rays));
  bool thick = false;
  sonde_pixel_window band = {0};
  for (progress_span progress; sonde_next_band(&self->rays, &band, &progress);)
    SONDE_TRY(image_band(self, &band, outputs, progress, &thick));
  if (!thick)
    sonde_warn(self->rays.context,
               "No ray reaches an optical depth of 1, so the image shows the "
               "grid's bottom. Check LengthScale, DensityScale and VerticalAxis.");
  sonde_atmosphere_warn(self->rays.context, self->rays.atmosphere);
  return SONDE_OK;
}

sonde_status sonde_continuum_image(sonde_context* context, sonde_continuum_plan* plan,
                                   sonde_atmosphere* atmosphere, const sonde_view* view,
                                   const sonde_continuum_params* parameters,
                                   const sonde_continuum_result* outputs) {
  SONDE_BEGIN(context);
  tracer self;
  sonde_status status;
  do {
    self = (tracer){.rays = {.context = context, .atmosphere = atmosphere}, .plan = plan};
    status = prepare(&self, view, parameters);
    if (status == SONDE_OK)
      status = image_in_bands(&self, outputs);
    sonde_camera_release(&self.rays.camera);
  } while (sonde_falls_back_to_cpu(context, self.rays.on_gpu, status));
  return status;
}

sonde_status sonde_continuum_trace(sonde_context* context, sonde_continuum_plan* plan,
                                   sonde_atmosphere* atmosphere, const sonde_view* view,
                                   const sonde_continuum_params* parameters,
                                   const sonde_pixel_window* window, bool whole_depth,
                                   sonde_continuum_segment** segments, int64_t* count) {
  SONDE_BEGIN(context);
  SONDE_TRY(sonde_clear_segments(context, segments, count));
  tracer self;
  sonde_status status;
  do {
    self = (tracer){.rays = {.context = context, .atmosphere = atmosphere}, .plan = plan};
    status = prepare(&self, view, parameters);
    if (status == SONDE_OK)
      status = sonde_check_window(context, window, self.rays.camera.frame.size);
    if (status == SONDE_OK)
      status = trace_window(&self, window, whole_depth, (progress_span){0.0, 1.0});
    sonde_camera_release(&self.rays.camera);
  } while (sonde_falls_back_to_cpu(context, self.rays.on_gpu, status));
  SONDE_TRY(status);
  *segments = plan->segments.records;
  *count = plan->segments.count;
  sonde_atmosphere_warn(context, atmosphere);
  return SONDE_OK;
}

sonde_status sonde_continuum_locate(sonde_context* context, sonde_continuum_plan* plan,
                                    sonde_atmosphere* atmosphere, const sonde_view* view,
                                    const sonde_continuum_params* parameters,
                                    sonde_continuum_segment* segments, int64_t count) {
  SONDE_BEGIN(context);
  tracer self;
  sonde_status status;
  do {
    self = (tracer){.rays = {.context = context, .atmosphere = atmosphere}, .plan = plan};
    status = prepare(&self, view, parameters);
    if (status == SONDE_OK)
      status = sonde_check_segments(context, segments, count);
    if (status == SONDE_OK)
      status = locate_pending(&self, segments, count, (progress_span){0.0, 1.0});
    sonde_camera_release(&self.rays.camera);
  } while (sonde_falls_back_to_cpu(context, self.rays.on_gpu, status));
  return status;
}
