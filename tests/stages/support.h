/* What the tests of the stages share. */
#ifndef SONDE_TEST_STAGES_SUPPORT_H
#define SONDE_TEST_STAGES_SUPPORT_H

#include "filters/core/stage_state.h"

#include <stdarg.h>
#include <stddef.h>

/* cmocka's macro of this name would hide the job's function. */
#include <cmocka.h>
#undef fail

/* ---- failing_memory.c ---- */

/* Makes one of this thread's allocations fail: 1 is the next, and 0 none. Gives how many were left
 * until the one chosen before, which is 0 or less if that has failed. */
int64_t fail_allocation(int64_t number);

/* ---- thread_ranks.c ---- */

/* Calls `work` on a thread for each rank, with a host whose collective calls join those threads. */
void on_ranks(int ranks, void (*work)(const sonde_host* host, void* user), void* user);

/* ---- samples.c ---- */

/* Small inputs by name, such as "corona". NULL if there is none. */
sonde_data* sample_called(const char* name);

/* ---- cases.c ---- */

/* A stage with settings and inputs that give a result. */
typedef struct stage_case {
  const char* stage;
  const char*
      options; /* as "Name=1 2;Other=text". A path starts with ~ for scratch, or ^ for seeds. */
  const char* inputs[2]; /* a sample, or the first case of a stage as "Stage" or "Stage:1" */
} stage_case;
extern const stage_case stage_cases[];
extern const int stage_case_count;

/* Without inputs. */
sonde_stage* stage_of_case(const stage_case* chosen);
sonde_stage* connected_stage_of_case(const stage_case* chosen);
/* Of the last run's arrays. */
uint64_t digest_of_outputs(const sonde_stage* stage);

/* For cmocka's groups: the scratch folder, and the files that the readers' cases need in it. */
const char* scratch_folder(void);
int make_scratch(void** state);
int remove_scratch(void** state);
const char* scratch_folder(void);

#endif
