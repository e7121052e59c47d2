/* The input Transducer as the kernels' probe, and what the ultrasound stages share. */
#ifndef SONDE_FILTERS_PROBE_H
#define SONDE_FILTERS_PROBE_H

#include "filters/core/points.h"
#include "filters/core/stage.h"

#include <sonde/acoustics.h>

#define TRANSDUCER_PORT                                                                            \
  { "Transducer", SONDE_PORT_POINTS, "A Sonde Transducer, or a Transform of one." }

#define APODIZATION_CHOICES "None Hann Hamming Tukey"
#define APODIZATION_HELP                                                                           \
  " It lowers the side lobes and widens the beam. Tukey's window is flat over its middle half."

typedef struct sonde_medium_settings {
  int length_unit, summation;
  sonde_medium medium; /* a speed of 0 is the transducer's */
} sonde_medium_settings;
extern const sonde_option medium_options[];

/* What a stage with a transducer keeps between runs: job_kept() is one of these. */
typedef struct sonde_placed_probe {
  sonde_probe* probe;
  const sonde_probe_info* info;
  double unit;        /* millimetres in a unit of the transducer's coordinates */
  double sound_speed; /* the one that the delays were computed for */
  uint64_t stamp;
} sonde_placed_probe;
void forget_probe(void* kept);

/* Collective. Every rank gets all monopoles. The probe is kept until the transducer changes. */
const sonde_placed_probe* probe_of(sonde_job* job);
/* The same, for a stage that sums over the aperture as its settings say. */
const sonde_placed_probe* summing_probe_of(sonde_job* job, const sonde_medium_settings* settings);
/* In mm. */
static inline double probe_wavelength(const sonde_placed_probe* probe, double sound_speed) {
  return 1e-3 * sound_speed / probe->info->emission.frequency;
}
/* Collective. The millimetres in a unit of the input's coordinates. While LengthUnit is Auto, it
 * refuses an input that is absurdly small for the probe. */
double choose_length_unit(sonde_job* job, const sonde_medium_settings* settings,
                          const sonde_placed_probe* probe, const sonde_input* input);
/* `given`, or for 0 the transducer's. It is recorded for later stages. */
double choose_sound_speed(sonde_job* job, const sonde_placed_probe* probe, double given);
void record_emission(sonde_job* job, const sonde_emission* emission);

/* The box around some points. Those that are not finite do not count. */
typedef struct sonde_reach {
  sonde_vector low, high;
  double farthest; /* from the origin */
} sonde_reach;
#define NO_REACH                                                                                   \
  ((sonde_reach){{{INFINITY, INFINITY, INFINITY}}, {{-INFINITY, -INFINITY, -INFINITY}}, 0.0})
void reach_add(sonde_reach* reach, sonde_vector point);
/* Collective: takes in the other ranks' points. */
void reach_join(sonde_job* job, sonde_reach* reach);

/* In mm. `unit` is the millimetres in a unit of the world's coordinates. */
sonde_vector in_probe_frame(const sonde_placed_probe* probe, sonde_vector world, double unit);
/* For an input that the sound cannot reach. */
void warn_if_out_of_view(sonde_job* job, const sonde_placed_probe* probe, const sonde_reach* reach);

#endif
