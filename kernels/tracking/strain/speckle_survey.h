/* What a frame's autocorrelation tells of its speckle. Lengths are in the frame's samples. */
#ifndef SONDE_STRAIN_SPECKLE_SURVEY_H
#define SONDE_STRAIN_SPECKLE_SURVEY_H

#include <sonde/matching.h>

typedef struct speckle_survey {
  double period; /* of the RF along a line; 0 if the echoes do not oscillate */
  double crest;  /* the correlation one period away, but for noise: near 1 for a narrow band */
  /* The sum of the squared autocorrelation along each axis: so many samples count as one
   * independent one. 0 for a blank frame. */
  double cell[2];
  /* Of IQ: the middle of the baseband's spectrum and its RMS width, in cycles for each sample. */
  double offset, width;
  double overlap; /* of IQ: the correlation of neighbouring samples, near 0 if they are aliased */
} speckle_survey;

/* Looks at patches of the first frame. IQ is judged as the RF or the envelope that it becomes. */
speckle_survey survey_speckle(const sonde_matching_frames* frames);

#endif
