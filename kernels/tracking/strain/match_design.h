/* The levels' geometry for one pair of frames: that of the parameters, fitted to the speckle. The
 * last level's blocks stay where the parameters put them, whatever the frames show. */
#ifndef SONDE_STRAIN_MATCH_DESIGN_H
#define SONDE_STRAIN_MATCH_DESIGN_H

#include "tracking/strain/match_job.h"
#include "tracking/strain/speckle_survey.h"

typedef struct match_design {
  sonde_matching_params parameters;
  match_level levels[SONDE_MATCHING_LEVELS];
  int phase;             /* the upsampled sample at which the last level's lines start */
  double envelope_sigma; /* in upsampled samples: the least that removes the squared carrier */
  double band_offset;    /* of IQ, as in the survey */
  double period;         /* in the input's samples; 0 if no block can hop by one */
  double cells;          /* independent samples in a block of the last level */
} match_design;

/* The geometry of a level, for frames of this size. Coarse blocks shrink to fit. */
match_level sonde_matching_level_for(const sonde_matching_params* parameters, int index,
                                     const int64_t frame_size[2]);

match_design design_matching(const sonde_matching_params* parameters,
                             const sonde_matching_frames* frames);

#endif
