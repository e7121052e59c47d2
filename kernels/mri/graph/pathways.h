/* The graph of the pathways in one zone: which states each pulse mixes, and which are heard.
 *
 * It is traced on probes, whose amplitudes tell which states are too weak to follow. States whose
 * windings fall into one cell are merged. That loses no phase where the sites' places are in the
 * amplitudes; the winding then only decides when a state is heard, and how it diffuses. */
#ifndef SONDE_GRAPH_PATHWAYS_H
#define SONDE_GRAPH_PATHWAYS_H

#include "mri/graph/band.h"

/* What is the same for all zones of a group of tissues. */
typedef struct pathway_rules {
  const graph_timeline* timeline;
  const sonde_survey* survey;
  const tissue_group* tissues;
  graph_prober* prober;
  size_t real_bytes;
  bool for_signal; /* else for the final magnetisation */
  int diffusivities;
  double cells[3][3]; /* a winding's cell is its products with these, rounded */
  double time_cells;  /* in a ms; 0 where the dephasing time plays no part */
  int64_t most_rows;  /* in one step */
  double most_bytes;
} pathway_rules;

/* A column of sites for each of some tissues and places, through the layers of a zone. */
typedef struct zone_probes {
  graph_probes probes;
  int64_t first_layer;
  int columns, layers;
  double weights[MOST_LAYERS];
} zone_probes;

/* The probes' echoes, added with random signs into a few numbers. This is linear and nearly keeps
 * lengths, so it serves to add and to compare the echoes of long sequences. A length is the root of
 * the mean square over the samples and the columns. */
enum {
  SKETCH_NUMBERS = 512
};
typedef struct echo_sketch {
  double at[SKETCH_NUMBERS];
} echo_sketch;

/* A state after a pulse. Each row of a step gives three, one for each side. */
typedef struct graph_node {
  float power;
  int32_t next; /* the side of a row of the next step that takes it; -1 for none */
} graph_node;

/* The states that a step starts with. */
typedef struct graph_level {
  int64_t first_row, first_echo;
  graph_transfer transfer; /* of the step */
} graph_level;

typedef struct live_state {
  dephasing winding;
  double variance; /* of the windings of the pathways in it, in turns along the band's axes */
  uint64_t cell;   /* of a longitudinal state */
  int32_t node;
} live_state;

static inline bool is_longitudinal(const live_state* state) {
  return state->node % SIDES == SIDE_Z;
}

/* The box of the states that a readout can hear, in turns along the band's axes. */
typedef struct earshot {
  double middle[3], slack[3];
} earshot;

/* What all steps before one have wound along those axes: in sum, and to and fro. */
typedef struct waypoint {
  double turns[3], travel[3], time;
} waypoint;

/* A row while it is put together. The windings of F(-K) are negated. */
typedef struct open_row {
  dephasing windings[SIDES];
  double powers[SIDES], squares[SIDES]; /* the others are weighted by the powers */
  uint64_t cell;
} open_row;

/* A thread's working memory, which it uses for one zone after the other. Start from zeros. */
typedef struct pathways {
  const pathway_rules* rules;
  const graph_band* band;
  zone_probes* probes;
  void* task;        /* its scratch */
  bool hears_misses; /* the sketch is of what the even layers alone, with their band, would miss */

  GROWING(graph_level) levels; /* one for each step, one for the end, and one that marks its end */
  GROWING(graph_node) nodes;
  GROWING(float) windings;    /* three for each node, where there is diffusion */
  GROWING(graph_echo) echoes; /* with their nodes in the place of their slots */
  bool has_dropped;
  double misheard; /* the power in the echoes of pathways that are really far from the band */

  GROWING(earshot) earshots;
  GROWING(waypoint) course;
  double farthest_heard[3], longest_step[3];

  GROWING(live_state) live;
  GROWING(open_row) rows;
  GROWING(int32_t) rows_by_cell;
  GROWING(float) powers;

  GROWING(float) scores; /* for each row: about the power that the echoes would lose with it */
  GROWING(float) worth, next_worth;
  bool prunes_echoes;

  graph_program step; /* the one that is being played */
  GROWING(int32_t) slots, next_slots, free_slots;
  GROWING(char) states;
  GROWING(double) amplitudes;
} pathways;

typedef enum pathway_outcome {
  PATHWAYS_DONE,
  PATHWAYS_TOO_MANY,
  PATHWAYS_NO_MEMORY,
  PATHWAYS_CANCELLED
} pathway_outcome;

/* ---- probes.c ---- */

/* Without layers, there is one zone of one layer. False if memory ran out. */
bool sonde_place_probes(const pathway_rules* rules, const graph_band* band, int64_t first_layer,
                        int layers, zone_probes* probes);
void sonde_release_probes(zone_probes* probes);

/* ---- echoes.c. The first two give false if memory ran out. ---- */

/* Comes before the others. */
bool sonde_chart_course(pathways* p);
/* Adds the echoes of the live states. */
bool sonde_hear_step(pathways* p, int64_t step);
/* For a state that a step starts with: whether any of its descendants could still be heard, and
 * whether it will be heard itself within so many ms, if it stays transverse. */
bool sonde_can_return(const pathways* p, int64_t step, const double k[3]);
bool sonde_is_on_course(const pathways* p, int64_t step, const double k[3], double lifetime);

/* ---- pathways.c ---- */

/* Follows the rows in which some state's amplitude is above `threshold`. A state that is on its way
 * into the band is followed as if it had so many times its power. */
#define ON_COURSE_GAIN 256.0F
pathway_outcome sonde_trace_pathways(pathways* p, double threshold, echo_sketch* sketch);
void sonde_release_pathways(pathways* p);

/* ---- rehearsal.c. These give false if memory ran out. ---- */

/* Rows and echoes whose score is not above `cutoff` are left out. This one keeps all. */
#define KEEP_ALL (-1.0)
bool sonde_start_program(pathways* p, graph_program* program);
bool sonde_compile_step(pathways* p, int64_t step, double cutoff, graph_program* program);
void sonde_release_graph_program(graph_program* program);

bool sonde_start_rehearsal(pathways* p, echo_sketch* sketch);
/* Compiles a step and plays it on the probes. With KEEP_ALL, it measures the powers too. */
bool sonde_rehearse_step(pathways* p, int64_t step, double cutoff, echo_sketch* sketch);
/* `b` may be NULL, for zeros. */
double sonde_sketch_distance(const echo_sketch* a, const echo_sketch* b);

/* ---- pruning.c ---- */

/* What is left of the traced graph's echoes at a higher threshold. Tracing again would merge other
 * states, which would blur the comparison. */
pathway_outcome sonde_echoes_at_threshold(pathways* p, double threshold, echo_sketch* sketch);
/* Compiles a small part of the traced graph, whose echoes are within `budget` of the `whole`. */
pathway_outcome sonde_prune_pathways(pathways* p, const echo_sketch* whole, double budget,
                                     graph_program* program);

static inline int64_t rows_in_level(const pathways* p, int64_t level) {
  return p->levels.at[level + 1].first_row - p->levels.at[level].first_row;
}

#endif
