/* A waveform at its pulses and samples, as pathways.c and trains.c share it. */
#ifndef SONDE_FLOW_SURVEY_H
#define SONDE_FLOW_SURVEY_H

#include "mri/flow/timeline.h"

typedef struct pathway {
  double k[3];
  double dephasing; /* ms */
  int32_t order;
} pathway;

/* At the end of a row. */
typedef struct mark {
  int64_t row, rf_rows;
  double time, moment[MOMENT_PARTS], first_moment[3]; /* since the waveform's start */
  /* Of the last excitation's own pathway. `wave` is its k in the world's axes, in 1/mm. */
  pathway own;
  double delay, wave[3], weighting[6];
} mark;

enum {
  SHIFTS = 3
};

typedef struct survey {
  flow_plan* plan;
  flow_timeline* timeline;
  mark* marks;              /* for each sample, and then for the end */
  mark *arriving, *leaving; /* for each pulse: just before its centre, and at its end */
  double tightest[3];       /* a moment beyond this along any axis counts as wound */

  /* What to add to the own pathway: nothing; and for the spin echo or the stimulated echo of the
   * two excitations before it, the reverse of what these had wound. */
  pathway shifts[SHIFTS];
  double unit[3];        /* the moment of order 1; 0 until there is one */
  int32_t order;         /* of the own pathway */
  bool has_orders;       /* since the last checkpoint */
  flow_state checkpoint; /* the last */
  bool is_in_train;      /* it has KEEP_ORDERS, and no pulse has followed the shot's own */
} survey;

static const int tensor_pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}};

/* From the integral of a pair's k times k, in ms/mm^2, to its part of b. */
static inline double to_weighting(int pair) {
  return (pair < 3 ? 4e-3 : 8e-3) * SONDE_PI * SONDE_PI;
}

static inline bool is_within(const double k[3], const double most[3]) {
  return fabs(k[0]) <= most[0] && fabs(k[1]) <= most[1] && fabs(k[2]) <= most[2];
}

static inline bool is_balanced(const flow_plan* plan, const double k[3]) {
  return fabs(k[0]) * plan->extent[0] + fabs(k[1]) * plan->extent[1] +
             fabs(k[2]) * plan->extent[2] <
         0.1;
}

static inline int64_t samples_before(const survey* s, int64_t pulse) {
  return pulse < 0                      ? 0
         : pulse < s->plan->pulse_count ? s->plan->pulses[pulse].first_sample
                                        : s->timeline->sample_count;
}

/* The next or the previous; the count or -1 if there is none. */
static inline int64_t excitation_beside(const flow_plan* plan, int64_t pulse, int direction) {
  do
    pulse += direction;
  while (pulse >= 0 && pulse < plan->pulse_count &&
         plan->pulses[pulse].rows.use == SONDE_RF_REFOCUSING);
  return pulse;
}

static inline bool is_midway(const flow_pulse* last, const flow_pulse* pulse,
                             const flow_pulse* next) {
  return fabs(next->time + last->time - 2.0 * pulse->time) < 1e-3 * (next->time - last->time);
}

/* ---- trains.c ---- */

/* In PSIF each pulse both excites and refocuses, and may be marked as either. Unlike in a train of
 * spin echoes, all pulses and all intervals are then alike. True if any mark was changed. */
bool sonde_flow_mark_steady_trains(const survey* s);
/* Sets `prepares` in each pulse. */
void sonde_flow_find_preparations(const survey* s);
/* The largest k at which samples are meant to be heard. In a train, that may be the echo's. */
double sonde_flow_reach_along(const survey* s, int axis);
/* The dummy shots of a train belong to it, however little they wind. */
void sonde_flow_extend_trains_back(const survey* s);
/* Whether the orders are followed from the pulse before this one to the next shot. */
bool sonde_flow_has_train_at(const survey* s, int64_t pulse);
/* Pulses on the way to the shot get orders that add up to none, so that the copies keep only what
 * passes them unchanged. */
flow_spoiler sonde_flow_pass_orders_to_shot(survey* s, int64_t pulse);
/* Where the marks from `first` on begin to hear other orders. */
int64_t sonde_flow_end_of_same_orders(const survey* s, int64_t first, int64_t end);
/* The marks hear the same orders, or none. Gives the shift to the main one. */
pathway sonde_flow_hear_orders(const survey* s, int64_t first, int64_t end, int64_t shot,
                               const mark* anchor, flow_gather* gather);
/* Notes a shot before which the spoiling is taken as ideal. */
void sonde_flow_count_lost_echoes(const survey* s, int64_t pulse);

#endif
