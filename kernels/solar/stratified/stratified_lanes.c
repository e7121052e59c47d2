/* Stratified atmospheres on the CPU: a task takes a few columns, one after another. */
#include "core/parallel.h"
#include "solar/stratified/result_physics.h"

enum {
  PIXELS = 16,    /* in a task */
  TASK_PLANES = 4 /* whose response functions a task finds */
};

static size_t scratch_bytes(const workspace_layout* at, int64_t more_reals) {
  return (size_t)(at->near_reals + at->far_reals + more_reals) * sizeof(real);
}

/* `rest` is set to what follows the workspace. */
static workspace arrange(const workspace_layout* at, void* scratch, real** rest) {
  real* near_part = scratch;
  *rest = near_part + at->near_reals + at->far_reals;
  return workspace_at(at, near_part, near_part + at->near_reals);
}

/* A task's pixels. Its values lie in blocks of [field][plane][PIXELS]. */
typedef struct pixel_run {
  int64_t first, all;
  int count;
} pixel_run;

static pixel_run run_of(int64_t task, int64_t pixels) {
  return (pixel_run){task * PIXELS, pixels, (int)sonde_min(PIXELS, pixels - task * PIXELS)};
}

/* Both give the end of the block. */
static real* read_block(pixel_run run, const sonde_field* fields, int count, int planes,
                        real* block) {
  for (int i = 0; i < count; ++i)
    for (int plane = 0; plane < planes; ++plane, block += PIXELS)
      sonde_field_read(&fields[i], plane * run.all + run.first, run.count, REAL_TYPE, block);
  return block;
}

static real* write_block(pixel_run run, const sonde_field* fields, int count, int planes,
                         real* block) {
  for (int i = 0; i < count; ++i)
    for (int plane = 0; plane < planes; ++plane, block += PIXELS)
      sonde_field_write(&fields[i], plane * run.all + run.first, run.count, REAL_TYPE, block);
  return block;
}

static spectra spectrum_in(real* block, const column_plan* plan) {
  return (spectra){block, PIXELS, (int64_t)PIXELS * plan->lines.model.samples};
}

/* ---- Synthesis ---- */

static int64_t given_reals(const column_synthesis_job* job) {
  return PIXELS * ((int64_t)QUANTITIES * job->plan.planes + 1);
}

static real* read_columns(const column_synthesis_job* job, pixel_run run, real* given) {
  return read_block(run, &job->shift, 1, 1,
                    read_block(run, job->volumes, QUANTITIES, job->plan.planes, given));
}

static void synthesize_some(const void* data, int64_t task, void* scratch) {
  const column_synthesis_job* job = data;
  const column_plan* plan = &job->plan.column;
  const workspace_layout at = workspace_layout_of(plan, NULL, 0, 0, 1);
  const pixel_run run = run_of(task, job->pixels);
  real *given, valid[PIXELS];
  const workspace space = arrange(&at, scratch, &given);
  real* stokes = read_columns(job, run, given);
  for (int pixel = 0; pixel < run.count; ++pixel)
    synthesize_column(&job->plan, &space, (pixel_values){given + pixel, PIXELS},
                      spectrum_in(stokes + pixel, plan), valid + pixel);
  write_block(run, job->stokes, 4, plan->lines.model.samples, stokes);
  write_block(run, &job->valid, 1, 1, valid);
}

sonde_status SONDE_VARIANT(sonde_column_synthesis)(sonde_context* context,
                                                   const column_synthesis_job* job) {
  const workspace_layout at = workspace_layout_of(&job->plan.column, NULL, 0, 0, 1);
  const int64_t cube_reals = INT64_C(4) * PIXELS * job->plan.column.lines.model.samples;
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, PIXELS),
                            scratch_bytes(&at, given_reals(job) + cube_reals), synthesize_some,
                            job);
}

/* ---- Response functions: each of the caller's planes is a node of each quantity ---- */

typedef struct response_job {
  const column_synthesis_job* column;
  const sonde_field* responses;
  node_table nodes;
  workspace_layout at;
} response_job;

static void shape_planes(const column_synthesis_plan* plan, const workspace* space, int first,
                         float* shapes) {
  for (int level = 0; level < plan->column.levels; ++level) {
    const level_source source = plan->sources[level];
    const real turbulence = level_values(space, OF_TURBULENCE)[level];
    for (int node = 0; node < QUANTITIES * TASK_PLANES; ++node) {
      const int quantity = node / TASK_PLANES, plane = first + node % TASK_PLANES;
      const real per_unit = is_tilt(quantity)                ? RADIANS_PER_DEGREE
                            : quantity != OF_TURBULENCE      ? REAL(1)
                            : fabsf(turbulence) > REAL(1e-9) ? REAL(1) / turbulence
                                                             : REAL(0);
      *shapes++ = per_unit * ((plane == source.above ? REAL(1) - source.share : REAL(0)) +
                              (plane == source.below ? source.share : REAL(0)));
    }
  }
}

static void respond_to_some(const void* data, int64_t task, void* scratch) {
  const response_job* job = data;
  const column_synthesis_plan* plan = &job->column->plan;
  const int first = (int)task * TASK_PLANES, samples = plan->column.lines.model.samples;
  real* given;
  const workspace space = arrange(&job->at, scratch, &given);
  float* shapes = read_columns(job->column, run_of(0, 1), given);
  const bool usable = load_column(plan, &space, (pixel_values){given, PIXELS});
  if (usable) {
    node_table nodes = job->nodes;
    nodes.shapes = shapes;
    shape_planes(plan, &space, first, shapes);
    prepare_column(&plan->column, &space, &nodes, shapes[-PIXELS]);
    record_responses(&plan->column, &nodes, &space, REAL(1));
  }
  for (int item = 0; item < 4 * QUANTITIES * TASK_PLANES; ++item) {
    const int node = item / 4, s = item % 4, plane = first + node % TASK_PLANES;
    for (int sample = 0; sample < samples; ++sample)
      space.observed[sample] =
          usable ? space.rows[(INT64_C(4) * sample + s) * space.width + node] : REAL(NAN);
    if (plane < plan->planes)
      sonde_field_write(&job->responses[node / TASK_PLANES * 4 + s], (int64_t)plane * samples,
                        samples, REAL_TYPE, space.observed);
  }
}

sonde_status SONDE_VARIANT(sonde_column_responses)(sonde_context* context,
                                                   const column_synthesis_job* column,
                                                   const sonde_field* responses) {
  response_job job = {column, responses};
  for (int quantity = 0; quantity <= QUANTITIES; ++quantity)
    job.nodes.first[quantity] = quantity * TASK_PLANES;
  const int count = job.nodes.first[QUANTITIES];
  job.at = workspace_layout_of(&column->plan.column, &job.nodes, count, 0, 1);
  const int64_t more = given_reals(column) + (int64_t)count * column->plan.column.levels;
  return sonde_parallel_for(context, sonde_divide_up(column->plan.planes, TASK_PLANES),
                            scratch_bytes(&job.at, more), respond_to_some, &job);
}

/* ---- One plain column ---- */

typedef struct survey_job {
  const column_plan* plan;
  const float* temperatures;
  column_survey* survey;
} survey_job;

static float level_of_unit_depth(const column_plan* plan, const workspace* space, bool in_core) {
  int level = plan->levels - 1;
  while (level > 0 && depth_along_ray(plan, point_of(plan, space, level), in_core) < REAL(1))
    --level;
  return plan->log_depths[level] / logf(10);
}

static void survey_column(const void* data, int64_t task, void* scratch) {
  (void)task;
  const survey_job* job = data;
  const column_plan* plan = job->plan;
  const workspace_layout at = workspace_layout_of(plan, NULL, 0, 0, 1);
  real* rest;
  const workspace space = arrange(&at, scratch, &rest);
  memset(space.levels, 0, sizeof(real) * QUANTITIES * (size_t)space.level_stride);
  for (int level = 0; level < space.level_stride; ++level) {
    level_values(&space, OF_TEMPERATURE)[level] =
        job->temperatures[sonde_min(level, plan->levels - 1)];
    level_values(&space, OF_TURBULENCE)[level] = 1;
  }
  prepare_column(plan, &space, NULL, 0);
  polarised_light light = entering_light(space.runs, true);
  for (int level = 0; level < plan->levels; ++level)
    step_to(point_of(plan, &space, level), (absorption){0}, &light);
  job->survey->continuum = light.stokes[0][0];
  const real* top = point_of(plan, &space, plan->levels - 1);
  for (int line = 0; line < plan->lines.model.lines.count; ++line)
    job->survey->core_depth[line] = *IN_RUN(top, POINT_EXTINCTION) * core_opacity(top, line);
  job->survey->core_level = level_of_unit_depth(plan, &space, true);
  job->survey->continuum_level = level_of_unit_depth(plan, &space, false);
}

sonde_status SONDE_VARIANT(sonde_column_survey)(sonde_context* context, const column_plan* plan,
                                                const float* temperatures, column_survey* survey) {
  const workspace_layout at = workspace_layout_of(plan, NULL, 0, 0, 1);
  return sonde_parallel_for(context, 1, scratch_bytes(&at, 0), survey_column,
                            &(survey_job){plan, temperatures, survey});
}

/* ---- Inversion ---- */

static workspace_layout layout_of_fit(const column_fit_plan* plan) {
  return workspace_layout_of(&plan->sketch, &plan->nodes, plan->unknowns,
                             plan->column.lines.model.points, 1);
}

static void fit_some(const void* data, int64_t task, void* scratch) {
  const column_fit_job* job = data;
  const column_plan* plan = &job->plan.column;
  const int samples = plan->lines.model.samples;
  const workspace_layout at = layout_of_fit(&job->plan);
  const pixel_run run = run_of(task, job->pixels);
  real *stokes, maps[FIT_MAPS * PIXELS];
  const workspace space = arrange(&at, scratch, &stokes);
  real* starts = read_block(run, job->stokes, 4, samples, stokes);
  real* volumes = read_block(run, job->starts, BEGIN_MAPS, 1, starts);
  for (int pixel = 0; pixel < run.count; ++pixel) {
    if (!sonde_task_goes_on(scratch))
      return;
    /* The fitted spectrum takes the place of the observed one. */
    const pixel_results out = {
        {volumes + pixel, PIXELS}, {maps + pixel, PIXELS}, spectrum_in(stokes + pixel, plan)};
    fit_column(&job->plan, &space, out.fitted, (pixel_values){starts + pixel, PIXELS}, &out);
  }
  write_block(run, job->volumes, VOLUMES, DEPTHS, volumes);
  write_block(run, job->maps, FIT_MAPS, 1, maps);
  write_block(run, job->fitted, 4, samples, stokes);
}

sonde_status SONDE_VARIANT(sonde_column_fit)(sonde_context* context, const column_fit_job* job) {
  const workspace_layout at = layout_of_fit(&job->plan);
  const int64_t values =
      INT64_C(4) * job->plan.column.lines.model.samples + BEGIN_MAPS + (int64_t)VOLUMES * DEPTHS;
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, PIXELS),
                            scratch_bytes(&at, PIXELS * values), fit_some, job);
}
