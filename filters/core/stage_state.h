/* The inside of a stage and of a job, for the core alone. */
#ifndef SONDE_FILTERS_STAGE_STATE_H
#define SONDE_FILTERS_STAGE_STATE_H

#include "filters/core/derived.h"
#include "filters/core/meter.h"
#include "filters/core/stage.h"

#include <setjmp.h>

enum {
  ERROR_BYTES = 4096
};

/* An option of one stage, with the value that the user gave it. */
typedef struct sonde_setting {
  const sonde_option* row;
  const sonde_option* group; /* NULL outside any */
  size_t offset;             /* from the start of the job's settings */
  sonde_numbers numbers, initial_numbers;
  sonde_texts texts;
  const char* initial_text;
  sonde_pool pool; /* of the value */
  /* Of a selector: a run has taken an array, and neither it nor its constant has changed since. */
  bool has_found_array;
} sonde_setting;

/* The options that the core reads itself. In a job's settings they follow the kind's own. */
typedef struct sonde_computing {
  sonde_backend backend;
  int threads;
} sonde_computing;

struct sonde_stage {
  const sonde_stage_kind* kind;
  LIST(sonde_setting) settings;
  void* defaults; /* the kind's struct */
  uint64_t settings_stamp;
  void* kept;
  char* description;
  sonde_pool pool; /* of all the above */

  sonde_context* context;
  sonde_host host, given_host; /* the first relays to the second */
  int64_t* rank_bytes;         /* for each rank, so that telling of a failure needs no memory */
  bool knows_its_node;         /* the context has the rank's place on its machine */
  int ranks_on_node;
  bool is_wanted;
  int ghost_layers;
  bool host_shows_progress;
  double seconds_between_reports;

  sonde_data* inputs[MOST_PORTS];
  sonde_layout* layouts[MOST_PORTS][2]; /* the latest, on points and on cells */
  sonde_table file_tables[MOST_PORTS];  /* the latest that was read from a file */
  sonde_kept_derivation derived[DERIVATIONS];

  /* Of the last call. */
  sonde_data* outputs[MOST_PORTS];
  sonde_numbers times; /* a count of -1 if none were declared */
  sonde_texts warnings;
  sonde_pool results;
  sonde_status status;
  char error[ERROR_BYTES];
};

typedef struct sonde_job_progress {
  bool is_shown, is_aborted;
  double from, to; /* the part of the bar that is being filled */
  double reached;  /* it never falls */
  double start;    /* of the run, in seconds */
  sonde_meter_reading told;
  sonde_meter meter;
} sonde_job_progress;

struct sonde_job {
  sonde_stage* stage;
  jmp_buf escape;
  bool all_know_of_failure;
  bool is_running; /* and not describing */
  double time;
  sonde_job_progress progress;

  sonde_pool scratch, lasting;
  uint64_t allocations;

  sonde_data* present[MOST_PORTS];
  sonde_input* inputs[MOST_PORTS];
  sonde_table* tables[MOST_PORTS];
  const sonde_notes* first_notes; /* of the first input, once it has been opened */

  sonde_notes recorded, passed;
  bool has_passed;
  bool awaits_frames; /* a running simulation has not yet given two, so nothing can be valid */
  sonde_texts dropped, warnings;
  sonde_texts sources; /* for each quantity, the array or the constant that it came from */
  double output_time;
  void (*last_work)(sonde_job*, void*); /* see job_finish_with() */
  void* last_user;
  char backend[SONDE_NAME_BYTES];
  int64_t bytes_sent;
  double piece_bytes; /* of the latest image that is cut among the ranks; else negative */
};

/* ---- Between the core's files ---- */

/* Runs `work` in a new job, and keeps its status and message in the stage. If `collective`, a
 * failure on any rank is that of all. */
sonde_status stage_call(sonde_stage* stage, bool collective, void (*work)(sonde_job*, void*),
                        void* user);
/* Adds a copy to a list that lasts as long as `pool`. */
void keep_text(sonde_job* job, sonde_texts* texts, const char* text, sonde_pool* pool);
void stage_take_host(sonde_stage* stage, const sonde_host* host);

void job_start_progress(sonde_job* job);
_Noreturn void fail_for_abort(sonde_job* job);

/* Collective. Gives all ranks the status and message of the lowest rank that has failed. */
bool team_has_failed(sonde_job* job);
/* Collective. Gives the context this rank's turn at its machine's GPUs, and its share of the cores.
 */
void team_share_node(sonde_job* job);

void create_settings(sonde_job* job);
void restore_defaults(sonde_stage* stage);
sonde_setting* find_setting(const sonde_stage* stage, const char* name);
/* The kind's struct with the user's values. If `checked`, collective: notes stand in for options
 * that are not set, and values out of range fail. */
void* settings_for_job(sonde_job* job, bool checked);
sonde_computing computing_of(const sonde_job* job, const void* settings);

typedef struct sonde_choice {
  const char* name;
  int value;
} sonde_choice;
typedef LIST(sonde_choice) sonde_choices;
sonde_choices choices_of(sonde_job* job, const sonde_option* row);
/* A number, or the name of one of the row's choices. */
double value_of_word(sonde_job* job, const sonde_option* row, const char* word);
/* What `shown_if` says: the setting has one of the values, or if `inverse` none of them. */
typedef struct sonde_condition {
  const sonde_setting* setting;
  sonde_numbers values;
  bool inverse;
} sonde_condition;
sonde_condition condition_of(sonde_job* job, const char* shown_if);
/* As "between 1 and 80 mm". */
const char* range_in_words(sonde_job* job, const sonde_option* row);
int columns_of(const sonde_option* row);
bool holds_texts(const sonde_option* row);
bool holds_list(const sonde_option* row);
bool holds_whole_numbers(const sonde_option* row);

#define ALLOW_UNUSUAL_VALUES "AllowUnusualValues"
bool can_be_unusual(const sonde_option* row);
/* As "at most 2 Angstrom"; NULL for a row without such a range. */
const char* usual_in_words(sonde_job* job, const sonde_option* row, const char* unit);
void refuse_unusual_option(sonde_job* job, const sonde_option* row, sonde_numbers values);
/* Collective. Sets the quantity's scale, by the ARRAY_UNIT() that covers `name`. */
void apply_array_unit(sonde_job* job, const sonde_input* input, const char* name,
                      sonde_quantity* quantity);

/* As fail_for_memory(), with a cause or with the bytes that were not given. */
_Noreturn void fail_for_size(sonde_job* job, const char* cause);
_Noreturn void fail_for_bytes(sonde_job* job, double bytes);
/* Fails unless the machine can hold `bytes` for each of its ranks. */
void require_memory_for_node(sonde_job* job, double bytes);

/* Collective, for the first call on a port. NULL if nothing is connected. */
sonde_data* job_present_data(sonde_job* job, int port);
sonde_data* job_output(sonde_job* job, int port);
sonde_fields block_add_array(sonde_job* job, sonde_block* block, sonde_place place,
                             const int64_t size[3], sonde_array_spec spec);

#endif
