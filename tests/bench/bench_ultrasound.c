/* Fields, echoes, an image and a Doppler spectrum. "The paper" is Abrich, Berbenetz and Thorpe's
 * "Real-Time Simulation of Ultrasound Fields". */
#include "core/context.h"
#include "core/random.h"
#include "measure.h"

#include <sonde/beamformer.h>
#include <sonde/doppler.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct scene {
  sonde_aperture aperture;
  sonde_probe* probe;
  sonde_scatterers points;
  sonde_pressure_result field;
  sonde_channels channels;
  sonde_beamformer_params grid;
  sonde_beamformer_result image;
  sonde_flow flow;
} scene;

static void require(const bench* settings, sonde_status status) {
  if (status == SONDE_OK)
    return;
  fprintf(stderr, "%s\n", sonde_context_error(settings->context));
  exit(1);
}

static sonde_field new_field(const int64_t size[3]) {
  return sonde_field_dense(test_memory(size[0] * size[1] * size[2], sizeof(float)), SONDE_FLOAT32,
                           size[0], size[1], size[2]);
}

/* The points fill a box that starts 5 mm from the probe. */
static scene make_scene(const bench* settings, sonde_transducer_params params, int64_t count,
                        const double box[3]) {
  scene s = {.points = {sonde_sites_defaults(), sonde_field_constant(1)}};
  require(settings, sonde_transducer_create(settings->context, &params, &s.aperture));
  require(settings, sonde_probe_create(settings->context, &s.aperture, &s.probe));
  float* places = test_memory(3 * count, sizeof *places);
  for (int64_t i = 0; i < 3 * count; ++i)
    places[i] =
        (float)(box[i % 3] * (sonde_random_uniform(1, (uint64_t)i) - (i % 3 < 2 ? 0.5 : 0.0)) +
                (i % 3 < 2 ? 0 : 5));
  for (int axis = 0; axis < 3; ++axis) {
    s.points.sites.size[axis] = axis == 0 ? count : 1;
    s.points.sites.position[axis] =
        sonde_field_component(places, SONDE_FLOAT32, count, 1, 1, 3, axis);
  }
  const int64_t* size = s.points.sites.size;
  s.field =
      (sonde_pressure_result){new_field(size), new_field(size), new_field(size), new_field(size)};
  const sonde_echo_params echo = sonde_echo_defaults();
  require(settings, sonde_echo_sample_count(settings->context, &echo, s.probe,
                                            5 + box[2] + 0.1 * box[0], s.channels.size));
  s.channels.size[1] = sonde_probe_describe(s.probe)->elements;
  s.channels.size[2] = 1;
  s.channels.signal[0] = new_field(s.channels.size);
  s.channels.sampling_frequency = 4 * params.emission.frequency;
  return s;
}

static void release(scene* s) {
  sonde_probe_destroy(s->probe);
  sonde_transducer_release(&s->aperture);
}

static sonde_status field(sonde_context* context, void* job) {
  const scene* s = job;
  const sonde_pressure_params params = sonde_pressure_defaults();
  return sonde_pressure_field(context, &params, s->probe, &s->points.sites, &s->field);
}

static sonde_status first_field(sonde_context* context, void* job) {
  scene s = *(const scene*)job;
  SONDE_TRY(sonde_probe_create(context, &s.aperture, &s.probe));
  const sonde_status status = field(context, &s);
  sonde_probe_destroy(s.probe);
  return status;
}

static sonde_status echo(sonde_context* context, void* job) {
  const scene* s = job;
  const sonde_echo_params params = sonde_echo_defaults();
  return sonde_pulse_echo(context, &params, s->probe, &s->points, s->channels.signal);
}

static sonde_status image(sonde_context* context, void* job) {
  const scene* s = job;
  return sonde_beamform(context, &s->grid, s->probe, &s->channels, &s->image);
}

/* All that a move of the probe makes necessary. */
static sonde_status spectrum(sonde_context* context, void* job) {
  const scene* s = job;
  const sonde_doppler_params params = sonde_doppler_defaults();
  sonde_probe* probe = NULL;
  sonde_doppler_plan* plan = NULL;
  sonde_status status = sonde_probe_create(context, &s->aperture, &probe);
  if (status == SONDE_OK)
    status = sonde_doppler_plan_create(context, &params, probe, &plan);
  if (status == SONDE_OK)
    status = sonde_doppler_spectrum(context, plan, &s->flow, 0, 0, &(sonde_doppler_result){0});
  sonde_doppler_plan_destroy(plan);
  sonde_probe_destroy(probe);
  return status;
}

static void measure_pairs(const bench* settings, const char* name,
                          sonde_status (*run)(sonde_context*, void*), scene* s) {
  const double pairs = (double)s->aperture.count * (double)s->points.sites.size[0];
  bench_measure(settings, &(bench_workload){
                              .name = name, .unit = "pairs", .items = pairs, .run = run, .job = s});
}

static void measure_points(const bench* settings, const char* name,
                           sonde_status (*run)(sonde_context*, void*), scene* s) {
  const double points = (double)s->points.sites.size[0];
  bench_measure(
      settings,
      &(bench_workload){.name = name, .unit = "points", .items = points, .run = run, .job = s});
}

static sonde_transducer_params matrix(int side) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.shape = SONDE_TRANSDUCER_MATRIX;
  params.elements[0] = params.elements[1] = side;
  params.element_size[0] = params.element_size[1] = 0.25;
  params.emission = (sonde_emission){3.0, 70.0, 2.0, SONDE_BAFFLE_RIGID, false};
  params.focus[0] = 2.0, params.focus[2] = 12.0;
  return params;
}

/* Its base case, and the largest of each of its three series. */
static void measure_paper(const bench* settings) {
  const int cases[][3] = {{21, 1000, 10}, {21, 1000, 20}, {21, 10000, 10}, {41, 1000, 10}};
  for (int i = 0; i < 4; ++i) {
    sonde_transducer_params params = matrix(cases[i][0]);
    params.monopole_spacing = 1;
    params.emission.cycles = cases[i][2];
    scene s = make_scene(settings, params, cases[i][1], (double[]){10, 10, 20});
    char name[96];
    snprintf(name, sizeof name, "Ultrasound field, %d x %d, %d cycles", cases[i][0] * cases[i][0],
             cases[i][1], cases[i][2]);
    measure_pairs(settings, name, field, &s);
    release(&s);
  }
}

static void measure_matrix(const bench* settings) {
  scene s = make_scene(settings, matrix(16), 1000, (double[]){10, 6, 19});
  bench_save_input(settings, "ultrasound_points", s.points.sites.position[0].data, SONDE_FLOAT32, 2,
                   (int64_t[]){1000, 3});
  measure_pairs(settings, "Ultrasound RF, matrix", echo, &s);
  s.points.sites = (sonde_sites){
      {11, 7, 13}, {-4, -3, 6}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1.5}}, .length_unit = 1};
  s.field = (sonde_pressure_result){.rms = new_field(s.points.sites.size)};
  bench_measure(settings, &(bench_workload){.name = "Ultrasound field, matrix",
                                            .unit = "pairs",
                                            .items = 1024 * 1001,
                                            .run = field,
                                            .job = &s});
  release(&s);
}

/* The L11-5v with line sources, as MUST has it by default. */
static void measure_flat(const bench* settings) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.emission.line_sources = true;
  params.elevation_focus = 0;
  scene s = make_scene(settings, params, 1000, (double[]){38, 0, 35});
  bench_save_input(settings, "ultrasound_flat_points", s.points.sites.position[0].data,
                   SONDE_FLOAT32, 2, (int64_t[]){1000, 3});
  bench_workload workload = {.name = "Ultrasound RF, L11-5v in 2-D",
                             .unit = "points",
                             .items = 1000,
                             .run = echo,
                             .job = &s};
  bench_measure(settings, &workload);
  s.points.sites = (sonde_sites){{64, 1, 64},
                                 {-20, 0, 1},
                                 {{40.0 / 63, 0, 0}, {0, 1, 0}, {0, 0, 39.0 / 63}},
                                 .length_unit = 1};
  s.field = (sonde_pressure_result){.rms = new_field(s.points.sites.size)};
  workload.name = "Ultrasound field, L11-5v in 2-D";
  workload.items = 64 * 64;
  workload.run = field;
  bench_measure(settings, &workload);
  bench_save_input(settings, "ultrasound_flat_field", s.field.rms.data, SONDE_FLOAT32, 2,
                   (int64_t[]){64, 64});
  release(&s);
}

static void measure_linear(const bench* settings) {
  /* A tenth of the points tells the CPU's rate as well. */
  const int64_t count = (int64_t)(settings->scale * (settings->on_gpu ? 10000 : 1000));
  scene s = make_scene(settings, sonde_transducer_defaults(), count, (double[]){38, 5, 35});
  bench_save_input(settings, "ultrasound_lens_points", s.points.sites.position[0].data,
                   SONDE_FLOAT32, 2, (int64_t[]){count, 3});
  measure_points(settings, "Ultrasound field, L11-5v with its lens", field, &s);
  measure_points(settings, "Ultrasound RF, L11-5v with its lens", echo, &s);
  measure_points(settings, "Ultrasound field, with a new probe and its table", first_field, &s);
  sonde_probe_set_summation(s.probe, SONDE_SUMMATION_MONOPOLES);
  measure_pairs(settings, "Ultrasound field, 76,032 monopoles", field, &s);
  measure_pairs(settings, "Ultrasound RF, 76,032 monopoles", echo, &s);
  s.grid = sonde_beamformer_defaults();
  s.grid.size[0] = 384, s.grid.size[1] = 1, s.grid.size[2] = 1400;
  s.grid.origin[0] = -19.15, s.grid.origin[2] = 5;
  s.grid.spacing[0] = 0.1, s.grid.spacing[2] = 0.025;
  s.image = (sonde_beamformer_result){new_field(s.grid.size), new_field(s.grid.size), {0}};
  bench_measure(settings, &(bench_workload){.name = "Beamformer, 128 channels to 384 x 1400",
                                            .unit = "pixels",
                                            .items = 384 * 1400,
                                            .run = image,
                                            .job = &s});
  release(&s);
}

enum {
  PULSES = 10
};

/* The scatterers move between the pulses, as for colour Doppler, and then back. */
static sonde_status ensemble(sonde_context* context, void* job) {
  const scene* s = job;
  float* places = s->points.sites.position[0].data;
  for (int pulse = 0; pulse < PULSES; ++pulse) {
    SONDE_TRY(echo(context, job));
    for (int64_t i = 0; i < s->points.sites.size[0]; ++i)
      places[3 * i] += pulse + 1 < PULSES ? 0.03F : -0.03F * (PULSES - 1);
  }
  return SONDE_OK;
}

/* A cube of 1 cm holds 120,000 scatterers at the default density. The CPU gets a hundredth. */
static void measure_ensemble(const bench* settings, const char* name, sonde_wavefront wavefront,
                             float depth) {
  const int64_t count = (int64_t)(settings->scale * (settings->on_gpu ? 120000 : 1200));
  sonde_transducer_params params = sonde_transducer_defaults();
  params.wavefront = wavefront;
  scene s = make_scene(settings, params, count, (double[]){10, 10, 10});
  for (int64_t i = 0; i < count; ++i)
    ((float*)s.points.sites.position[0].data)[3 * i + 2] += depth - 10.0F;
  const sonde_echo_params defaults = sonde_echo_defaults();
  require(settings, sonde_echo_sample_count(settings->context, &defaults, s.probe, depth + 7.0,
                                            s.channels.size));
  s.channels.signal[0] = new_field(s.channels.size);
  bench_measure(settings, &(bench_workload){.name = name,
                                            .unit = "echoes",
                                            .items = (double)(PULSES * count),
                                            .run = ensemble,
                                            .job = &s});
  release(&s);
}

/* Slow enough for most scatterers to stay in the gate for all 128 pulses. */
static void measure_doppler(const bench* settings) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.elements[0] = 48;
  params.element_size[1] = 3.8;
  params.emission.frequency = 5, params.emission.cycles = 8;
  params.monopole_spacing = 0.5;
  scene s = make_scene(settings, params, 1, (double[]){1, 1, 1});
  const int64_t size[3] = {33, 33, 33};
  const sonde_field velocity[3] = {new_field(size), new_field(size), new_field(size)};
  for (int i = 0; i < 33 * 33 * 33; ++i) {
    const int y = i / 33 % 33 - 16;
    ((float*)velocity[2].data)[i] =
        -0.5F * (((float*)velocity[0].data)[i] = 0.05F * (1.01F - (float)(y * y) / 256));
  }
  s.flow = (sonde_flow){{33, 33, 33}, {-8, -8, 12}, {{0.5, 0, 0}, {0, 0.5, 0}, {0, 0, 0.5}}, 1,
                        NULL,         velocity};
  char name[96];
  snprintf(name, sizeof name, "Doppler spectrum, %d x 1000 x 128", (int)s.aperture.count);
  bench_measure(
      settings,
      &(bench_workload){.name = name, .unit = "spectra", .items = 1, .run = spectrum, .job = &s});
  release(&s);
}

int main(int argc, char** argv) {
  bench settings = bench_start(argc, argv);
  measure_paper(&settings);
  measure_matrix(&settings);
  measure_flat(&settings);
  measure_linear(&settings);
  measure_ensemble(&settings, "Ten plane waves, 1 cm3 at 20 mm", SONDE_WAVEFRONT_PLANE, 20.0F);
  measure_ensemble(&settings, "Ten focused pulses, 1 cm3 at 20 mm", SONDE_WAVEFRONT_FOCUSED, 20.0F);
  measure_ensemble(&settings, "Ten plane waves, 1 cm3 at 10 mm", SONDE_WAVEFRONT_PLANE, 10.0F);
  measure_doppler(&settings);
  return bench_finish(&settings);
}
