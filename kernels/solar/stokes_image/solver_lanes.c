/* Polarised transfer on the CPU: one ray at a time, with its wavelengths on the lanes. */
#include "core/parallel.h"
#include "solar/stokes/synthesis_physics.h"
#include "solar/stokes_image/solver_physics.h"

enum {
  PIXELS = 16 /* in a task; a multiple of every lane count */
};

/* A task's scratch. */
typedef struct workspace {
  polarised_light* lights; /* one for each vector of wavelengths */
  real* offsets;           /* [line][padded points] */
  real* run;
  spectra fine; /* [point][Stokes][pixel] */
  int64_t vectors;
} workspace;

static int64_t vectors_for(const stokes_model* model) {
  return sonde_divide_up(model->points, LANE_COUNT);
}

static size_t workspace_bytes(const stokes_model* model) {
  const int64_t vectors = vectors_for(model), lines = model->lines.count;
  const int64_t reals =
      vectors * LANE_COUNT * (lines + INT64_C(4) * PIXELS) + LTE_RUN * RUN_VALUES(lines);
  return (size_t)vectors * sizeof(polarised_light) + (size_t)reals * sizeof(real);
}

static workspace arrange(const stokes_model* model, void* scratch) {
  workspace space = {.lights = scratch, .vectors = vectors_for(model)};
  const int64_t padded = space.vectors * LANE_COUNT, lines = model->lines.count;
  space.offsets = (real*)(space.lights + space.vectors);
  space.run = space.offsets + lines * padded;
  space.fine = (spectra){IN_RUN(space.run, RUN_VALUES(lines)), INT64_C(4) * PIXELS, PIXELS};
  for (int64_t line = 0; line < lines; ++line)
    for (int64_t point = 0; point < padded; ++point)
      space.offsets[line * padded + point] =
          model->offsets[sonde_min(point, model->points - 1) * lines + line];
  return space;
}

/* Each step of the transfer depends on the one before it. So each phase is done for all wavelengths
 * in turn, which gives the processor independent work. */
static void climb_run(const line_table* lines, const workspace* space, int count) {
  enum {
    GROUP = 16
  };
  for (int64_t first = 0; first < space->vectors; first += GROUP) {
    const int64_t vectors = sonde_min(GROUP, space->vectors - first);
    for (int i = 0; i < count; ++i) {
      absorption k[GROUP];
      for (int64_t v = 0; v < vectors; ++v)
        k[v] = absorption_at(lines, space->run + i, space->offsets + (first + v) * LANE_COUNT,
                             space->vectors * LANE_COUNT);
      for (int64_t v = 0; v < vectors; ++v)
        step_to(space->run + i, k[v], &space->lights[first + v]);
    }
  }
}

static void solve_ray(const solver_optics* optics, const sonde_ray_sample* samples,
                      const ray_survey* survey, const workspace* space, int pixel) {
  const bool shines = survey->valid && survey->end > survey->first;
  for (int32_t end = survey->end; shines && end > survey->first; end -= LTE_RUN) {
    const int count = (int)sonde_min(LTE_RUN, end - survey->first);
    for (int at = 0; at < count; at += LANE_COUNT)
      prepare_points(optics, samples, survey, end - 1 - at, space->run + at);
    for (int64_t v = 0; v < space->vectors && end == survey->end; ++v)
      space->lights[v] = entering_light(space->run, survey->lit);
    climb_run(&optics->lines.model.lines, space, count);
  }
  const lane blank = lane_splat(survey->valid ? REAL(0) : REAL(NAN));
  for (int v = 0; v < space->vectors; ++v) {
    lane stokes[4] = {blank, blank, blank, blank};
    if (shines)
      emerging_stokes(&space->lights[v], stokes);
    for (int s = 0; s < 4; ++s)
      for (int i = 0; i < LANE_COUNT; ++i)
        spectra_at(space->fine, v * LANE_COUNT + i, s)[pixel] = stokes[s][i];
  }
}

static void record_spectra(const solver_job* job, spectra fine, int64_t first, int count) {
  for (int sample = 0; sample < job->optics.lines.model.samples; ++sample) {
    real rows[4][PIXELS];
    for (int at = 0; at < count; at += LANE_COUNT) {
      lane stokes[4];
      blur(&job->optics.lines.model,
           (spectra){fine.data + at, fine.wavelength_stride, fine.value_stride}, sample, 0, 4,
           stokes);
      for (int s = 0; s < 4; ++s)
        lane_store(rows[s] + at, stokes[s]);
    }
    for (int s = 0; s < 4; ++s)
      sonde_field_write(&job->outputs.stokes[s], sample * job->pixels + first, count, REAL_TYPE,
                        rows[s]);
  }
}

static void solve_some(const void* data, int64_t task, void* scratch) {
  const solver_job* job = data;
  const workspace space = arrange(&job->optics.lines.model, scratch);
  const int64_t first = task * PIXELS;
  const int count = (int)sonde_min(PIXELS, job->pixels - first);
  real rows[RAY_MAPS][PIXELS], layers[TRUTH_MAPS * LAYERS][PIXELS];
  for (int pixel = 0; pixel < count; ++pixel) {
    const sampled_ray* ray = &job->rays[first + pixel];
    const sonde_ray_sample* samples = job->samples + ray->first;
    const ray_survey survey = survey_ray(&job->optics, ray, samples);
    float maps[RAY_MAPS];
    find_truth(&job->optics, ray, samples, &survey, maps);
    for (int i = 0; i < RAY_MAPS; ++i)
      rows[i][pixel] = maps[i];
    if (job->optics.stratify)
      find_stratification(&job->optics, ray, samples, &survey, (real*)layers + pixel, PIXELS);
    solve_ray(&job->optics, samples, &survey, &space, pixel);
  }
  for (int i = 0; i < RAY_MAPS; ++i)
    sonde_field_write(&job->outputs.maps[i], first, count, REAL_TYPE, rows[i]);
  for (int i = 0; i < TRUTH_MAPS * LAYERS && job->optics.stratify; ++i)
    sonde_field_write(&job->outputs.layers[i / LAYERS], i % LAYERS * job->pixels + first, count,
                      REAL_TYPE, layers[i]);
  record_spectra(job, space.fine, first, count);
}

sonde_status SONDE_VARIANT(sonde_solve_rays)(sonde_context* context, const solver_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, PIXELS),
                            workspace_bytes(&job->optics.lines.model), solve_some, job);
}
