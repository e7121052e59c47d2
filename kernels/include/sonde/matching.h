/* Block matching: the displacement of tissue between two frames of ultrasound RF or IQ.
 *
 * Every pair of numbers is (axial, lateral): along a line, then from line to line. */
#ifndef SONDE_MATCHING_H
#define SONDE_MATCHING_H

#include <sonde/core.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SONDE_MATCHING_LEVELS = 3
};

/* Radii and pitch count the level's own samples. */
typedef struct sonde_matching_level {
  int decimation[2]; /* of the upsampled frames, from 1 to 16 */
  int block_radius[2];
  /* 0 reaches a tenth of the depth and a twentieth of the width, up to 256 samples and 16 lines. */
  int search_radius[2];
  int block_pitch[2];
  bool envelope; /* match the envelope, which bears more strain than the RF and has no cycles */
} sonde_matching_level;

/* How a block is deformed by the strain that is known so far. */
typedef enum sonde_block_scaling {
  SONDE_BLOCK_SCALING_OFF = 0,
  SONDE_BLOCK_SCALING_STRETCH = 1,
  SONDE_BLOCK_SCALING_STRETCH_AND_SHEAR = 2
} sonde_block_scaling;

/* What is interpolated round the posterior's peak. */
typedef enum sonde_peak_source {
  SONDE_PEAK_CORRELATION = 0,
  SONDE_PEAK_POSTERIOR = 1 /* locks to whole samples */
} sonde_peak_source;

typedef struct sonde_matching_params {
  int upsampling[2];                                 /* from 1 to 4; for IQ, axially up to 128 */
  int levels;                                        /* this many are used, ending with the last */
  sonde_matching_level level[SONDE_MATCHING_LEVELS]; /* from coarse to fine */
  int iterations;                                    /* of the regulariser, from 0 to 8 */
  double strain_sigma[2];                            /* of its prior */
  double strain_limit; /* neighbours that differ by more do not vouch for each other */
  sonde_block_scaling scaling;
  sonde_peak_source peak_source;
  /* How often the last level is matched again, close to its result and with its own strain. */
  int refinements;
  double minimum_correlation;
  /* Blocks grow until they hold some twenty cells of the speckle, and finely sampled lines are
   * thinned. The blocks' centres stay. */
  bool fit_blocks;
  float most_defects; /* the share of a valid block that may be missing, flat or saturated */
} sonde_matching_params;

SONDE_API sonde_matching_params sonde_matching_defaults(void);
/* Tables II and III of Meshram and Varghese, completed from McCormick's thesis. */
SONDE_API sonde_matching_params sonde_matching_paper(void);

/* Block (i, j) is centred on the sample first[0] + i pitch[0] of the line first[1] + j pitch[1]. */
typedef struct sonde_block_grid {
  int64_t size[2];
  double first[2], pitch[2];
} sonde_block_grid;

SONDE_API sonde_status sonde_matching_grid(sonde_context* context,
                                           const sonde_matching_params* parameters,
                                           const int64_t frame_size[2], sonde_block_grid* grid);

/* Two images of the size (samples, lines, 1). NaN and infinite samples count as missing. */
typedef struct sonde_matching_frames {
  sonde_field first;
  sonde_field second;
  double spacing[2]; /* only the ratio matters */
  /* For IQ: the Q of both frames, whose I is then `first` and `second`. Sample n stands for the RF
   * Re((I + i Q) exp(2 pi i carrier n)). With a NaN as `carrier`, the envelopes are matched. The
   * axial upsampling should give that RF about eight samples in a period. */
  sonde_field quadrature[2];
  double carrier;
} sonde_matching_frames;

/* Optional fields of the grid's size. A block that is not valid has a NaN displacement. */
typedef struct sonde_matching_result {
  sonde_field displacement[2]; /* in samples and lines, from the first frame to the second */
  sonde_field correlation;     /* 0 for a flat block */
  sonde_field valid;
} sonde_matching_result;

/* Keeps the working memory from one pair to the next. NULL if memory ran out. */
typedef struct sonde_matching_plan sonde_matching_plan;
SONDE_API sonde_matching_plan* sonde_matching_plan_create(void);
SONDE_API void sonde_matching_plan_destroy(sonde_matching_plan* plan);
/* What the last call worked in, on the host or on the GPU. */
SONDE_API int64_t sonde_matching_plan_bytes(const sonde_matching_plan* plan);

/* `plan` may be NULL. */
SONDE_API sonde_status sonde_match_blocks(sonde_context* context, sonde_matching_plan* plan,
                                          const sonde_matching_params* parameters,
                                          const sonde_matching_frames* frames,
                                          const sonde_matching_result* result);

/* Correlation maps from elsewhere. All arrays are packed, with the axial index fastest. */
typedef struct sonde_correlation_maps {
  int blocks[2];
  int lags[2];
  double pitch[2];          /* of the blocks, in samples */
  double spacing[2];        /* of the samples */
  const int32_t* centers;   /* two for each block: the displacement at the middle of its map */
  const float* correlation; /* a map for each block */
} sonde_correlation_maps;

/* The regulariser alone, with the iterations and the strain_sigma of `parameters`. `posterior` is
 * laid out as the maps are, and each block's adds up to 1. */
SONDE_API sonde_status sonde_regularize_maps(sonde_context* context,
                                             const sonde_matching_params* parameters,
                                             const sonde_correlation_maps* maps, double* posterior);

#ifdef __cplusplus
}
#endif

#endif
