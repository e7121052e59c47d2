/* What the Stokes front ends hand to their drivers. Angles are in radians from here on. */
#ifndef SONDE_STOKES_JOB_H
#define SONDE_STOKES_JOB_H

#include "core/dispatch.h"

#include <sonde/stokes.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LIGHT_SPEED_KM_S 299792.458

enum {
  FIELD = SONDE_STOKES_FIELD_STRENGTH,
  INCLINATION = SONDE_STOKES_INCLINATION,
  AZIMUTH = SONDE_STOKES_AZIMUTH,
  VELOCITY = SONDE_STOKES_DOPPLER_VELOCITY,
  WIDTH = SONDE_STOKES_DOPPLER_WIDTH,
  OPACITY = SONDE_STOKES_LINE_OPACITY,
  DAMPING = SONDE_STOKES_DAMPING,
  SOURCE = SONDE_STOKES_SOURCE_CONSTANT,
  GRADIENT = SONDE_STOKES_SOURCE_GRADIENT,
  FILLING = SONDE_STOKES_FILLING_FACTOR,
  PARAMETERS = SONDE_STOKES_PARAMETERS
};

/* The maps that go in: an atmosphere or a first guess, then these. */
enum {
  INPUT_SHIFT = PARAMETERS,
  INPUT_MASK,
  INPUTS
};

/* The maps that come out of a fit: the atmosphere, then these. */
enum {
  RESULT_ERROR = PARAMETERS,
  RESULT_VECTOR = RESULT_ERROR + PARAMETERS,
  RESULT_CHI_SQUARED = RESULT_VECTOR + 3,
  RESULT_VALID,
  RESULT_EVALUATIONS,
  RESULTS
};

enum {
  BLUE,
  CENTRAL,
  RED,
  GROUPS
};

/* The whole job is one kernel argument, which must stay under 4 kB. */
enum {
  MOST_LINES = 8,
  MOST_COMPONENTS = 192
};

typedef struct line_component {
  float shift;    /* Angstrom for each G */
  float strength; /* includes the line's */
} line_component;

typedef struct line_table {
  int count;
  float doppler[MOST_LINES];          /* Angstrom for each km/s */
  int first[MOST_LINES * GROUPS + 1]; /* where each line's groups start among the components */
  line_component components[MOST_COMPONENTS];
} line_table;

/* The lines and the instrument. The atmosphere radiates at `points` wavelengths, and each of the
 * `samples` observed ones is a weighted sum over `taps` of them. */
typedef struct stokes_model {
  line_table lines;
  int samples, points, taps;
  bool direct; /* the points are the samples, and there is no stray light */
  bool has_stray_light;
  float mu, velocity_zero;
  const float* offsets;     /* [point][line]: wavelength less the line's */
  const int32_t* first_tap; /* [sample] */
  const float* response;    /* [sample][tap] */
  const float* stray_light; /* [sample] */
} stokes_model;

typedef struct synthesis_plan {
  stokes_model model;
  float scale; /* multiplies the spectra */
  float noise[4];
  bool noisy;
} synthesis_plan;

/* Where the pixels of a call lie in the whole image. */
typedef struct pixel_keys {
  uint64_t seed;
  int64_t first[2];
  int64_t row_length;
} pixel_keys;

typedef struct synthesis_job {
  synthesis_plan plan;
  pixel_keys keys;
  int64_t pixels;
  sonde_field inputs[INPUTS];
  sonde_field stokes[4];
  sonde_field valid;
} synthesis_job;

enum {
  POPULATION = 64 /* of the genetic method */
};

/* A sample near the line from which the first guess is taken. */
typedef struct guess_sample {
  int32_t index;
  float offset; /* from the line */
  float span;   /* the wavelengths that it stands for */
} guess_sample;

typedef struct guess_plan {
  const guess_sample* samples;
  int count;
  float doppler;   /* Angstrom for each km/s */
  float splitting; /* of the sigma groups' centres, in Angstrom for each G */
  float strength;
} guess_plan;

typedef struct inversion_plan {
  stokes_model model;
  guess_plan guess;
  const float* weights; /* [sample][Stokes], over the noise */
  bool weighs_intensity, photon_noise;
  float scale; /* multiplies the observed spectra */
  float minimum_intensity;
  float lower[PARAMETERS], upper[PARAMETERS];
  bool held[PARAMETERS];
  int free_parameters;
  int iterations, starts;
  int generations; /* of the genetic method, whose best becomes the start; 0 for the others */
} inversion_plan;

typedef struct inversion_job {
  inversion_plan plan;
  pixel_keys keys;
  int64_t pixels;
  sonde_field inputs[INPUTS];
  sonde_field stokes[4];
  sonde_field results[RESULTS];
  sonde_field fitted[4];
  bool wants_fitted;
} inversion_job;

typedef sonde_status synthesis_driver(sonde_context* context, const synthesis_job* job);
typedef sonde_status inversion_driver(sonde_context* context, const inversion_job* job);
SONDE_DECLARE_VARIANTS(synthesis_driver, sonde_stokes_synthesis_f32);
#ifndef __CUDACC__
SONDE_DECLARE_VARIANTS(synthesis_driver, sonde_stokes_noise_f32);
#endif
SONDE_DECLARE_VARIANTS(inversion_driver, sonde_stokes_inversion_f32);

/* What makes the fitted cube from a fit's atmosphere. */
static inline synthesis_plan fitted_cube_plan(const inversion_plan* inversion) {
  const synthesis_plan plan = {inversion->model, 1.0F / inversion->scale, {0}, false};
  return plan;
}

#ifdef __cplusplus
}
#endif

#endif
