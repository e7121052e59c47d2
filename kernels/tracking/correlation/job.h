/* One tile's work, as every back end sees it: a block of memory cut into sheets, and a list of
 * passes. A pass applies one function to each point of a range, in any order.
 *
 * Three lattices are used: pixels, cells of 2 x 2 pixels and blocks of 8 x 8. All start at a pixel
 * whose index in the whole image is a multiple of 8, so no result depends on how that is cut. */
#ifndef SONDE_TRACKING_JOB_H
#define SONDE_TRACKING_JOB_H

#include "core/dispatch.h"

#include <sonde/tracking.h>

enum {
  BLOCK_PIXELS = 8,
  SOFT_STRIP_ROWS = 8,
  GROUPED_SHIFTS = 3, /* the search takes shifts that lie two rows apart together */
  LARGEST_SIGMA = 50,
  LARGEST_SEARCH_RADIUS = 128,
  WINDOW_TAPS = 64, /* from the centre outwards */
  SEARCH_TAPS = 96,
  USUAL_WINDOW_RADIUS = 6, /* in cells, for the default sigma */
  SUPPORT_STEPS = 2        /* a block asks this many neighbours to each side */
};

/* Element (x, y, layer) lies at origin + x + y * row + layer * this layer, in the tile's memory. */
typedef struct sheet {
  int32_t origin, row, layer;
} sheet;

/* The layers of sheets. */
enum {
  FIRST_FRAME,
  SECOND_FRAME,
  FRAME_MASK
};
enum {
  FLOW_X,
  FLOW_Y,
  FLOW_QUALITY, /* the correlation */
  FLOW_VALID,
  FLOW_ERROR_X, /* one sigma */
  FLOW_ERROR_Y,
  FLOW_LAYERS,
  /* Cells only: the shift in pixels, squared, that would leave as large a residual as the fit did.
   * It is 0 where the fit failed. */
  FLOW_MISFIT = FLOW_LAYERS,
  FLOW_COVERED, /* 1 if most of the window is present in both frames */
  CELL_LAYERS
};
/* Each block's best match, relative to its guide. */
enum {
  MATCH_X,
  MATCH_Y,
  MATCH_SCORE,
  MATCH_LAYERS,                    /* the search back from the second frame has as many again */
  MATCH_MUTUAL = 2 * MATCH_LAYERS, /* 1 if the search back returns to the block */
  BEST_LAYERS
};
enum {
  BLOCK_SUPPORTED = FLOW_Y + 1, /* 1 if the blocks around found the same shift */
  BLOCK_LAYERS
};
enum {
  OVERLAP_PRODUCT,
  OVERLAP_FIRST_ENERGY,
  OVERLAP_SECOND_ENERGY,
  OVERLAP_SUMS
};
/* Weighted sums over a set of pixels: (x, y) is the first frame's gradient, a its value and b the
 * second frame's. Sums with a or b are taken about their means, so a bright image with faint
 * texture loses no digits. */
enum {
  MOMENT_WEIGHT,
  MOMENT_X,
  MOMENT_Y,
  MOMENT_XX,
  MOMENT_XY,
  MOMENT_YY,
  MOMENT_MEAN_A,
  MOMENT_MEAN_B,
  MOMENT_AA,
  MOMENT_AB,
  MOMENT_BB,
  MOMENT_XA,
  MOMENT_YA,
  MOMENT_XB,
  MOMENT_YB,
  MOMENT_COUNT
};

typedef struct tracking_tile {
  float* memory;
  int32_t width, height; /* of the input */
  int32_t left, top;     /* the pixel at which the input starts; a guide makes them negative */
  /* Further columns only fill a lane, and must stay empty: the GPU has none. */
  int32_t cell_columns, cell_rows, block_columns, block_rows;
  int32_t searched_columns; /* of pixels; the blocks' search reads none from here on */
  float scale[2];           /* powers of two that bring the frames' squares into range */
  bool masked, exclude_masked, soft_minimum;
  bool rough; /* a pixel's error does not matter: fewer fits, and only the blocks are checked */

  /* The search is centred on each block's guide: whole pixels, and no more than guide_limit. */
  int32_t search_radius, guide_limit;
  float flow_limit, stiffness, minimum_correlation;
  float noise_share, blur_gain;                                /* the factors of error_physics.h */
  int32_t window_radius, neighbour_distance;                   /* in cells */
  int32_t search_window_radius, adoption_radius, support_step; /* in blocks */
  float window[WINDOW_TAPS], search_window[SEARCH_TAPS];       /* by cells, and by pixels */

  sheet input, frames, soft_flow, result;                            /* on pixels */
  sheet flow, cell_moments, row_moments;                             /* on cells */
  sheet guide, gradients, overlaps, scores, picks, best, block_flow; /* on blocks */
} tracking_tile;

/* X(name, function) for each pass. The functions are in the *_physics.h files. */
#define TRACKING_PASSES(X)                                                                         \
  X(PASS_CLEAR, clear_sheet)                                                                       \
  X(PASS_LOAD, load_frame)                                                                         \
  X(PASS_GRADIENT, store_gradient)                                                                 \
  X(PASS_OVERLAP, sum_overlap)                                                                     \
  X(PASS_SCORE, score_shift)                                                                       \
  X(PASS_PICK, pick_shift)                                                                         \
  X(PASS_MERGE, merge_picks)                                                                       \
  X(PASS_CONFIRM, confirm_shift)                                                                   \
  X(PASS_ADOPT, adopt_shift)                                                                       \
  X(PASS_SEED, seed_flow)                                                                          \
  X(PASS_CELL, sum_cell)                                                                           \
  X(PASS_ROW, sum_window_row)                                                                      \
  X(PASS_FIT, fit_window)                                                                          \
  X(PASS_VALIDATE, validate_cell)                                                                  \
  X(PASS_SOFT_MINIMUM, weigh_shifts)                                                               \
  X(PASS_RESULT, store_result)

#define PASS_NAME(name, function) name,
typedef enum tracking_pass_kind {
  TRACKING_PASSES(PASS_NAME)
} tracking_pass_kind;

typedef struct tracking_range {
  int32_t x, y; /* the first point */
  int32_t width, height, layers;
} tracking_range;

typedef struct tracking_pass {
  tracking_pass_kind kind;
  tracking_range range;
  int32_t cost;                     /* operations for each point, roughly */
  sheet cleared;                    /* PASS_CLEAR */
  bool repeat_edges;                /* PASS_LOAD: else the outside is missing */
  int32_t first_shift, shift_count; /* the search, which takes the shifts in batches */
  int32_t pick_count; /* parts of a batch, whose best shifts are picked side by side */
  bool last;          /* PASS_CELL and PASS_FIT */
  double progress;    /* the share of the call that is done after it */
} tracking_pass;

typedef struct tracking_job {
  tracking_tile tile; /* on the GPU, the driver provides its memory */
  int64_t memory_floats;
  tracking_pass* passes;
  int pass_count;
  /* The layers of tile.input and tile.result, whose rows are packed on the GPU. */
  sonde_field inputs[3];
  sonde_field outputs[FLOW_LAYERS];
  float* guide;          /* tile.guide's two layers, packed */
  int32_t columns, rows; /* the pixels to compute, from the lattices' start */
  int32_t result_left, result_top, result_width, result_height;
  double progress_from, progress_to;
  int lanes; /* every range in x is a multiple of this */
} tracking_job;

typedef sonde_status tracking_driver(sonde_context* context, const tracking_job* job);
SONDE_DECLARE_VARIANTS(tracking_driver, sonde_track_tile_f32);

#endif
