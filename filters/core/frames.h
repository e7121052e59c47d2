/* Pairs of frames, for stages that compare an earlier image with a later one.
 *
 * The frames are Input and Next, or steps n - FrameGap and n of a time series. A running simulation
 * cannot give earlier steps, so its frames are kept as deep copies, and dropped when its time runs
 * backwards or its grid changes. */
#ifndef SONDE_FILTERS_FRAMES_H
#define SONDE_FILTERS_FRAMES_H

#include "filters/core/stage.h"

/* The second input port, and the option FrameGap for a member of type int. */
#define NEXT_FRAME_PORT                                                                            \
  {                                                                                                \
    "Next", SONDE_PORT_DATA_SET,                                                                   \
        "The later frame, if Input is a single image. Leave it empty for a time series.",          \
        .optional = true                                                                           \
  }
#define FRAME_GAP_OPTION(member)                                                                   \
  NUMBER("FrameGap", member, .initial = "1", .least = 1, .most = 1e6, .unit = "steps",             \
         .help = "In a time series, step n is compared with the step this many before it.")

typedef struct sonde_frame_choice {
  int gap;
  int pairs; /* how many are wanted: the present step's, and those of the steps before it */
  int base;  /* the step with which all others are compared, in place of `gap`; -1 for none */
} sonde_frame_choice;

/* What such a stage keeps between runs: job_kept() must start with it. */
typedef struct sonde_frame_history {
  LIST(sonde_data*) frames;
  sonde_grid grid;
  int steps; /* seen since the frames were last dropped */
  sonde_pool pool;
} sonde_frame_history;
void forget_frames(void* history);

typedef struct sonde_pairs {
  int count;
  sonde_input *earlier, *later;
  double interval; /* the time between them, and NaN if that is not known */

  /* For next_pair(). */
  int done, gap;
  sonde_numbers times;  /* of the steps that the pairs span */
  sonde_input** inputs; /* for each of those, once it has been opened */
  sonde_data** kept;    /* a running simulation's */
} sonde_pairs;

/* Collective, once in a run. At the first steps of a series there are no pairs, and the user is
 * warned. The outputs get the present step's time and notes. Read the samples of job_input() before
 * this: afterwards, only its notes are left. */
sonde_pairs pairs_of_frames(sonde_job* job, sonde_frame_choice choice);
/* Collective. Goes to the next pair, oldest first, and gives it its share of the progress bar. */
bool next_pair(sonde_job* job, sonde_pairs* pairs);
/* For the kind's first_time(). */
double first_frame_time(sonde_job* job, sonde_frame_choice choice);

/* Resolves ImageArray. For AIA's files Auto takes the DN/s, since their exposures vary. */
sonde_quantity select_frame_image(sonde_job* job, const sonde_input* input, const char* selected,
                                  int components);
/* Notes the channel that the result is made from. */
void record_frame_image(sonde_job* job, const sonde_quantity* image);

#endif
