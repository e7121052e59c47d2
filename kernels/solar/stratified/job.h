/* What the front ends for stratified atmospheres hand to their drivers.
 *
 * A column is one pixel's atmosphere, and a level one of the depths at which it is computed. Levels
 * count from the deepest, as the light climbs them. Angles are in radians from here on. */
#ifndef SONDE_STRATIFIED_JOB_H
#define SONDE_STRATIFIED_JOB_H

#include "solar/lte/atoms.h"

#include <sonde/stratified.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  OF_TEMPERATURE = SONDE_STRATIFIED_TEMPERATURE,
  OF_FIELD = SONDE_STRATIFIED_FIELD_STRENGTH,
  OF_INCLINATION = SONDE_STRATIFIED_INCLINATION,
  OF_AZIMUTH = SONDE_STRATIFIED_AZIMUTH,
  OF_VELOCITY = SONDE_STRATIFIED_DOPPLER_VELOCITY,
  OF_TURBULENCE = SONDE_STRATIFIED_MICROTURBULENCE, /* derivatives are by its logarithm */
  QUANTITIES = SONDE_STRATIFIED_QUANTITIES,
  OF_PRESSURE = QUANTITIES, /* its logarithm, which follows from the temperature */
  CAUSES
};

enum {
  DEPTHS = SONDE_STRATIFIED_DEPTHS,
  SURFACE_LEVEL = 10, /* of those: the one at an optical depth of 1 */
  MOST_LEVELS = 256,
  MOST_UNKNOWNS = QUANTITIES * SONDE_STRATIFIED_MOST_NODES + 1,
  PADDING = 32 /* lists that lanes read are padded to a multiple of this */
};

/* The gas table holds logarithms against ln T and ln P, as a bilinear form {1, u, v, u v} in each
 * cell. Beyond its pressures they go on in a straight line. */
enum {
  GAS_OPACITY,    /* at 500 nm, for each gram */
  GAS_EXTINCTION, /* the same for each cm */
  GAS_CONTINUUM,  /* at the lines, over that at 500 nm */
  GAS_HYDROGEN,   /* atoms in a cm^3 */
  GAS_ABSORBERS,  /* of each species, over the continuum's extinction */
  GAS_ROWS = 200,
  GAS_COLUMNS = 64,
  GAS_CHANNEL_FLOATS = 4 * GAS_ROWS * GAS_COLUMNS
};
#define GAS_COLDEST 2000.0F
#define GAS_HOTTEST 24000.0F
#define GAS_LOG_COLDEST 7.6009025F
#define GAS_ROWS_PER_LOG 80.0F
#define GAS_COLUMNS_PER_LOG 4.0F /* from 1 dyn/cm^2 on */

typedef struct column_plan {
  lte_lines lines; /* its Planck function is in units of the quiet continuum */
  int levels, point_stride;
  /* The response functions take every level from the first of these to the second, and every other
   * level outside them. */
  int dense_levels[2];
  const float* gas_table;  /* [channel][row][column][4] */
  const float* log_depths; /* ln tau of each level; the padding repeats the last */
  const float* offsets;    /* [line][point_stride]: wavelength less the line's */
} column_plan;

static inline int64_t padded(int64_t count) { return PADDING * sonde_divide_up(count, PADDING); }
static inline int64_t gas_table_floats(const column_plan* plan) {
  return (int64_t)GAS_CHANNEL_FLOATS * (GAS_ABSORBERS + plan->lines.species_count);
}

/* The changes to a column by which its spectrum is differentiated. Each changes one quantity. */
typedef struct node_table {
  int first[QUANTITIES + 1]; /* of each quantity's nodes; the last is their number */
  const float* shapes;       /* [level][node] */
} node_table;

/* ---- Synthesis ---- */

/* A level lies `share` of the way from one of the caller's planes to the next deeper one. */
typedef struct level_source {
  int32_t above, below;
  float share;
} level_source;

typedef struct column_synthesis_plan {
  column_plan column;
  const level_source* sources;
  int planes;
} column_synthesis_plan;

typedef struct column_synthesis_job {
  column_synthesis_plan plan;
  int64_t pixels;
  sonde_field volumes[QUANTITIES], shift;
  sonde_field stokes[4], valid;
} column_synthesis_job;

/* What one column says of itself, for the front ends. */
typedef struct column_survey {
  float continuum;
  float core_depth[MOST_LINES]; /* the vertical optical depth of each line's centre at the top */
  /* log10 tau500 where the line of sight reaches an optical depth of 1. */
  float core_level, continuum_level;
} column_survey;

/* ---- Inversion ---- */

enum {
  START_MODELS = 3 /* umbra, penumbra and quiet Sun */
};

/* The maps that a fit starts from: the Milne-Eddington parameters, then these. */
enum {
  BEGIN_MISFIT = PARAMETERS, /* NaN for a pixel that is not to be fitted */
  BEGIN_SHIFT,
  BEGIN_AZIMUTH, /* the caller's first guess */
  BEGIN_MAPS
};

/* The volumes and maps that come out, in the order of sonde_stratified_inversion_result. */
enum {
  VOLUME_ERROR = QUANTITIES,
  VOLUME_VECTOR = VOLUME_ERROR + QUANTITIES,
  VOLUME_PRESSURE = VOLUME_VECTOR + 3,
  VOLUME_HEIGHT,
  VOLUME_CONSTRAINED, /* the temperature, the field and the velocity */
  VOLUMES = VOLUME_CONSTRAINED + 3
};
enum {
  FIT_FILLING,
  FIT_FILLING_ERROR,
  FIT_CHI_SQUARED,
  FIT_VALID,
  FIT_EVALUATIONS,
  FIT_MAPS
};

typedef struct column_fit_plan {
  column_plan column;
  /* What the derivatives are computed on: the columns themselves, unless they are sketched on fewer
   * levels and wavelengths. It shares their gas and levels. */
  column_plan sketch;
  bool is_sketched;
  /* Before the data the unknowns are independent, and in a standard atmosphere their sigma is 1. */
  node_table nodes;
  int unknowns;              /* the nodes, and with stray light the filling factor */
  const float* unresolved;   /* [quantity][level]: what the nodes cannot follow, as a variance */
  const float* start_models; /* [model][level]: temperatures */
  float start_continua[START_MODELS];
  float start_log_depth; /* the ln tau to which a Milne-Eddington fit belongs */
  const float* weights;  /* [sample][Stokes], over the noise */
  float scale;           /* multiplies the observed spectra */
  bool photon_noise;
  int iterations;
} column_fit_plan;

typedef struct column_fit_job {
  column_fit_plan plan;
  int64_t pixels;
  sonde_field stokes[4], starts[BEGIN_MAPS];
  sonde_field volumes[VOLUMES], maps[FIT_MAPS], fitted[4];
} column_fit_job;

typedef sonde_status column_synthesis_driver(sonde_context* context,
                                             const column_synthesis_job* job);
typedef sonde_status column_fit_driver(sonde_context* context, const column_fit_job* job);
SONDE_DECLARE_VARIANTS(column_synthesis_driver, sonde_column_synthesis_f32);
SONDE_DECLARE_VARIANTS(column_fit_driver, sonde_column_fit_f32);
#ifndef __CUDACC__
typedef sonde_status column_response_driver(sonde_context* context, const column_synthesis_job* job,
                                            const sonde_field* responses);
/* Of a column at rest and without field, with a temperature for each level. */
typedef sonde_status column_survey_driver(sonde_context* context, const column_plan* plan,
                                          const float* temperatures, column_survey* survey);
SONDE_DECLARE_VARIANTS(column_response_driver, sonde_column_responses_f32);
SONDE_DECLARE_VARIANTS(column_survey_driver, sonde_column_survey_f32);
#endif

#ifdef __cplusplus
}
#endif

#endif
