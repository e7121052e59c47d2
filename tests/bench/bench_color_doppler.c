/* MUST's rotating disk, by its sizes: 32 plane waves of 334 samples on 128 elements, to 251 x 251
 * pixels. The RF is that of a block of speckle that moves. */
#include "core/context.h"
#include "core/random.h"
#include "measure.h"

#include <sonde/color_doppler.h>

#include <stdio.h>
#include <stdlib.h>

enum {
  SAMPLES = 334,
  ELEMENTS = 128,
  PULSES = 32,
  SIDE = 251,
  PIXELS = SIDE * SIDE
};

typedef struct disk {
  sonde_probe* probe;
  sonde_channels channels;
  sonde_beamformer_params grid;
  sonde_beamformer_result image;
  sonde_color_doppler_params doppler;
  sonde_iq_ensemble ensemble;
  sonde_color_doppler_result flow;
} disk;

static sonde_field new_image(void) {
  return sonde_field_dense(test_memory(PIXELS, sizeof(float)), SONDE_FLOAT32, SIDE, 1, SIDE);
}

/* Each pulse is the one before with its phase turned, over a steady echo that is ten times as
 * strong.
 */
static float* make_rf(void) {
  const int64_t in_pulse = (int64_t)SAMPLES * ELEMENTS;
  float* rf = test_memory(PULSES * in_pulse, sizeof *rf);
  for (int64_t i = 0; i < PULSES * in_pulse; ++i) {
    const int64_t pulse = i / in_pulse;
    const uint64_t cell = (uint64_t)(i % in_pulse / 4);
    const double carrier = 1.5 * SONDE_PI * (double)(i % SAMPLES);
    rf[i] = (float)(10.0 * sonde_random_normal(1, cell) * cos(carrier) +
                    sonde_random_normal(2, cell) * cos(carrier + 0.8 * (double)pulse));
  }
  return rf;
}

static disk make_disk(const bench* settings) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.pitch[0] = 0.298, params.element_size[0] = 0.262;
  params.emission = (sonde_emission){5.0, 15.0, 1.0, .line_sources = true};
  params.wavefront = SONDE_WAVEFRONT_PLANE;
  params.elevation_focus = 0.0;
  sonde_aperture aperture;
  disk d = {.grid = {{SIDE, 1, SIDE}, {-12.5, 0.0, 10.0}, {0.1, 0.1, 0.1}, 1480.0, 1.0}};
  if (sonde_transducer_create(settings->context, &params, &aperture) ||
      sonde_probe_create(settings->context, &aperture, &d.probe))
    exit(1);
  sonde_transducer_release(&aperture);
  const float* rf = make_rf();
  bench_save_input(settings, "color_doppler_rf", rf, SONDE_FLOAT32, 3,
                   (int64_t[]){PULSES, ELEMENTS, SAMPLES});
  d.channels = (sonde_channels){{SAMPLES, ELEMENTS, PULSES},
                                {sonde_field_dense(rf, SONDE_FLOAT32, SAMPLES, ELEMENTS, PULSES)},
                                20.0 / 3.0,
                                9.95,
                                .pulses = PULSES};
  d.image = (sonde_beamformer_result){new_image(),
                                      new_image(),
                                      new_image(),
                                      test_memory((int64_t)2 * PULSES * PIXELS, sizeof(float)),
                                      {new_image(), new_image(), new_image()}};
  sonde_field* iq = test_memory((int64_t)2 * PULSES, sizeof *iq);
  for (int k = 0; k < 2 * PULSES; ++k)
    iq[k] = sonde_field_component(d.image.iq, SONDE_FLOAT32, SIDE, 1, SIDE, 2 * PULSES, k);
  d.ensemble =
      (sonde_iq_ensemble){{SIDE, 1, SIDE}, {0.1, 0.1, 0.1}, PULSES, iq, d.image.direction[2]};
  d.doppler = sonde_color_doppler_defaults();
  d.doppler.frequency = 5.0, d.doppler.sound_speed = 1480.0, d.doppler.rate = 10.0;
  d.flow = (sonde_color_doppler_result){new_image(), new_image(), new_image(), new_image()};
  return d;
}

static sonde_status form_iq(sonde_context* context, void* job) {
  const disk* d = job;
  return sonde_beamform(context, &d->grid, d->probe, &d->channels,
                        &(sonde_beamformer_result){.iq = d->image.iq});
}

static sonde_status estimate(sonde_context* context, void* job) {
  disk* d = job;
  return sonde_color_doppler(context, &d->doppler, &d->ensemble, &d->flow);
}

/* With the B-mode image and the beams' directions, as the stages do. */
static sonde_status rf_to_color(sonde_context* context, void* job) {
  const disk* d = job;
  SONDE_TRY(sonde_beamform(context, &d->grid, d->probe, &d->channels, &d->image));
  return estimate(context, job);
}

int main(int argc, char** argv) {
  bench settings = bench_start(argc, argv);
  disk d = make_disk(&settings);
  const bench_workload workloads[] = {
      {"The disk from RF to colour", NULL, "pixels", PIXELS, rf_to_color, &d},
      {"Its beamforming alone", NULL, "points", (double)PIXELS * ELEMENTS * PULSES, form_iq, &d},
      {"Its colour Doppler alone", NULL, "pixels", PIXELS, estimate, &d}};
  for (int i = 0; i < 3; ++i)
    bench_measure(&settings, &workloads[i]);
  sonde_probe_destroy(d.probe);
  return bench_finish(&settings);
}
