/* Whole stages on a convex scan of 192 lines: its B-mode image, and the motion in its IQ. */
#include "core/context.h"
#include "measure.h"
#include "support/speckle.h"

#include <sonde/stage.h>

#include <stdio.h>
#include <stdlib.h>

enum {
  SAMPLES = 2080,
  IQ_STEP = 4
};
static const double spacing = 0.0385; /* mm: 0.2 periods at 4 MHz */

static sonde_data* lines_of(const float* values, int components, int64_t samples, int64_t lines) {
  sonde_data* data = sonde_data_create();
  sonde_data_add_image(data, (int64_t[]){0, 0, 0}, (int64_t[]){samples, lines, 1},
                       (double[]){0, 0, 0}, (double[]){spacing * SAMPLES / (double)samples, 0.3, 1},
                       (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1});
  sonde_data_add_array(
      data, 0, SONDE_ON_POINTS,
      sonde_array_copy("Echoes", SONDE_FLOAT32, components, samples * lines, values));
  return data;
}

static sonde_data* iq_frame(tissue scene, int frame) {
  const int64_t count = (int64_t)scene.size[1] * SAMPLES / IQ_STEP;
  float* iq = test_memory(2 * count, sizeof(float));
  const float* cosine = rf_frame(&scene, frame);
  scene.phase = -0.5 * SONDE_PI;
  const float* sine = rf_frame(&scene, frame);
  for (int64_t i = 0, at = 0; i < count; ++i, at += IQ_STEP) {
    const double turn = 2.0 * SONDE_PI * scene.cycles * (double)(at % SAMPLES);
    iq[2 * i] = (float)(cosine[at] * cos(turn) + sine[at] * sin(turn));
    iq[2 * i + 1] = (float)(sine[at] * cos(turn) - cosine[at] * sin(turn));
  }
  return lines_of(iq, 2, SAMPLES / IQ_STEP, scene.size[1]);
}

static sonde_status run_stage(sonde_context* context, void* stage) {
  if (sonde_stage_run(stage, NULL) != SONDE_OK) {
    fprintf(stderr, "%s\n", sonde_stage_error(stage));
    exit(1);
  }
  const sonde_array* backend =
      sonde_data_find(sonde_stage_output(stage, 0), 0, SONDE_IN_NOTES, "SondeBackend");
  snprintf(context->backend_name, sizeof context->backend_name, "%s", sonde_array_text(backend, 0));
  return SONDE_OK;
}

static void measure(const bench* settings, const char* name, sonde_stage* stage,
                    sonde_data* const inputs[2]) {
  sonde_stage_set_text(stage, "Backend", settings->on_gpu ? "CUDA" : "CPU");
  sonde_stage_set_number(stage, "Threads", settings->context->threads);
  sonde_stage_set_number(stage, "SectorAngle", 66);
  sonde_stage_set_number(stage, "CurvatureRadius", 50);
  for (int port = 0; port < 2 && inputs[port]; ++port)
    sonde_stage_set_input(stage, port, inputs[port]);
  bench_measure(settings, &(bench_workload){name, NULL, "frames", 1, run_stage, stage, NULL});
  sonde_stage_destroy(stage);
}

int main(int argc, char** argv) {
  bench settings = bench_start(argc, argv);
  tissue scene = plain_tissue(SAMPLES, (int)fmax(round(192 * settings.scale), 32), 0.01);
  const float* rf = rf_frame(&scene, 0);
  bench_save_input(&settings, "scan_lines", rf, SONDE_FLOAT32, 2,
                   (int64_t[]){scene.size[1], SAMPLES});
  sonde_data* lines = lines_of(rf, 1, SAMPLES, scene.size[1]);
  measure(&settings, "Scan conversion of RF", sonde_stage_create("ScanConversion"),
          (sonde_data*[]){lines, NULL});
  sonde_data_release(lines);

  const char* names[] = {"Block matching of a sector's IQ", "The same with no frequency",
                         "The same in a band of 15%"};
  for (int k = 0; k < 3; ++k) {
    scene.sigma[0] = k == 2 ? 12.5 : scene.sigma[0];
    sonde_data* frames[] = {iq_frame(scene, 0), iq_frame(scene, 1)};
    sonde_stage* stage = sonde_stage_create("BlockMatching");
    sonde_stage_set_number(stage, "DemodulationFrequency", k == 1 ? 0 : 4);
    measure(&settings, names[k], stage, frames);
    sonde_data_release(frames[0]);
    sonde_data_release(frames[1]);
  }
  return bench_finish(&settings);
}
