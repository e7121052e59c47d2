/* One pair's block matching, as every back end sees it: a block of memory and a list of passes.
 * Axis 0 is axial and runs along the rows of every image and map. */
#ifndef SONDE_STRAIN_MATCH_JOB_H
#define SONDE_STRAIN_MATCH_JOB_H

#include "core/dispatch.h"

#include <sonde/matching.h>

enum {
  SINC_RADIUS = 4,
  FILTER_WEIGHTS = 64,
  BLOCK_LINE_MARGIN = 12, /* of a line that is resampled: the sinc's reach and one lane's drift */
  SOURCE_FLOATS = 32,     /* room for what says where such a line comes from */
  ROW_GROUP = 4,          /* rows that are summed or dilated together */
  SHARED_LAGS = 12,       /* how far apart two maps may lie that share a message */
  MOST_PASSES = 160,
  MOST_ITERATIONS = 8,
  MOST_REFINEMENTS = 8,
  IQ_RADIUS = 8,   /* of the sinc that interpolates IQ, whose band may fill its sampling rate */
  CREST_REACH = 2, /* periods to either side of a block's shift at which it is tried too */
  CRESTS = 2 * CREST_REACH + 1
};

/* Both frames at one resolution. Sample x of line y of frame f lies at
 * origin + (f size[1] + y) row + x, in the job's memory. */
typedef struct frame_pair {
  int64_t origin;
  int32_t size[2], row;
} frame_pair;

typedef enum block_state {
  BLOCK_UNKNOWN,
  BLOCK_REPAIRED, /* the motion is its neighbours' */
  BLOCK_MEASURED
} block_state;

/* Lengths are in the input's samples, but for `centre` and `peak`, which count the level's. */
typedef struct block {
  float shift[2];
  float gradient[2][2]; /* of shift[i] along axis j */
  float correlation;
  int32_t state;
  int32_t centre[2]; /* the shift at the middle of the map */
  int32_t peak[2];   /* the posterior's, from the map's corner */
} block;

/* The summits of a block's correlation, a period apart. The middle one is its present shift. */
typedef struct block_crests {
  block found;
  float correlation[CRESTS];
  float offset[CRESTS][2]; /* from that shift */
} block_crests;

typedef struct block_lattice {
  int32_t count[2], first[2], pitch[2]; /* in the level's samples */
  float step[2];                        /* the input's samples in one of those */
} block_lattice;

/* A team's scratch, as offsets and row lengths. */
typedef struct scratch_layout {
  int32_t pattern, pattern_row; /* the deformed block; rows end in zeros */
  int32_t window, window_row;   /* what it is sought in */
  int32_t map;                  /* for refinement */
  int32_t spare;                /* each step's own */
  int32_t line_row;
  int32_t message_row, dilation, dilation_row; /* the regulariser's; its message comes first */
} scratch_layout;

typedef struct match_level {
  frame_pair frames;
  block_lattice lattice;
  int32_t radius[2], lags[2], map_row;
  /* A neighbour along axis d tolerates a difference of k samples along axis j, up to reach[d][j],
   * at the price of penalty[d][j] k^2 in the logarithm. */
  int32_t reach[2][2];
  double penalty[2][2];
  scratch_layout scratch;
} match_level;

/* Output i * up + phase is centred on input i * down. */
typedef struct line_filter {
  int32_t up, down, first_tap, taps;
  bool square, root; /* before and after, for an envelope */
  float weights[FILTER_WEIGHTS];
} line_filter;

/* X(name, function) for each pass; the functions are in the *_physics.h files. A team of GPU
 * threads, or one CPU thread, takes each line or block of a team pass. */
#define FILTER_PASSES(X)                                                                           \
  X(PASS_MODULATE, modulate_line)                                                                  \
  X(PASS_FILTER_ALONG, filter_along)                                                               \
  X(PASS_FILTER_ACROSS, filter_across)
#define TEAM_PASSES(X)                                                                             \
  X(PASS_CLEAN, clean_line)                                                                        \
  X(PASS_MATCH, match_block)                                                                       \
  X(PASS_REGULARISE, regularise)                                                                   \
  X(PASS_LOCATE, locate_peak)                                                                      \
  X(PASS_REFINE, refine_block)                                                                     \
  X(PASS_CRESTS, measure_crests)                                                                   \
  X(PASS_SCREEN, screen_block)
#define BLOCK_PASSES(X)                                                                            \
  X(PASS_GUIDE, guide_block)                                                                       \
  X(PASS_INTERPOLATE, interpolate_peak)                                                            \
  X(PASS_JUDGE, judge_block)                                                                       \
  X(PASS_SLOPE, find_gradient)                                                                     \
  X(PASS_REPAIR, repair_block)

#define PASS_NAME(name, function) name,
typedef enum match_pass_kind {
  FILTER_PASSES(PASS_NAME) TEAM_PASSES(PASS_NAME) BLOCK_PASSES(PASS_NAME)
} match_pass_kind;

typedef struct match_pass {
  match_pass_kind kind;
  int32_t items;          /* lines of both frames, blocks, or the regulariser's lines of blocks */
  int32_t axis;           /* of those */
  int32_t scratch_floats; /* for each team */
  double cost;            /* operations for each item, roughly */
  float* memory;          /* set by the driver */

  frame_pair source, target, defects;
  frame_pair quadrature; /* that goes with the source; it has no size for RF */
  double carrier;        /* as in sonde_matching_frames */
  float band_offset;     /* the baseband's middle, in the same unit */
  line_filter filter;
  float offset[2], gain[2]; /* bring each frame to a mean near 0 and a size near 1 */
  float black[2];           /* the background of an image that is not RF; else NaN */

  match_level level;
  block_lattice coarser;            /* with no blocks at the first level */
  int64_t blocks, new_blocks;       /* read and written */
  int64_t evidence;                 /* maps of log(1 + correlation); or the blocks' crests */
  int64_t posterior, new_posterior; /* their logarithms, not normalised */
  float aspect;                     /* the lines' spacing over the samples' */
  float strain_limit, minimum_correlation, most_defects;
  float period, cells; /* as in match_design */
  sonde_block_scaling scaling;
  bool on_posterior, by_sinc;
  bool late; /* set by the GPU's driver */
} match_pass;

/* Host memory that is copied to or from the job's. */
typedef struct match_transfer {
  void* host;
  int64_t origin, floats;
} match_transfer;

/* Follows each PASS_CRESTS, on the host: its work is sequential. It rewrites the pass's blocks. */
typedef sonde_status crest_chooser(sonde_context* context, const match_pass* pass,
                                   const block_crests* crests, block* chosen);

typedef struct match_job {
  int lanes;     /* rows are multiples of this */
  float* memory; /* on the GPU, the driver provides it */
  int64_t memory_floats;
  /* The frames and then their quadratures, which are read into those inputs that have a size. */
  sonde_field frames[2][2];
  frame_pair inputs[2];
  crest_chooser* choose_crests;
  match_transfer given, wanted;
  int pass_count;
  match_pass passes[MOST_PASSES];
} match_job;

typedef sonde_status match_driver(sonde_context* context, const match_job* job);
SONDE_DECLARE_VARIANTS(match_driver, sonde_match_f32);

#endif
