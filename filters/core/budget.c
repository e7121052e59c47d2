/* Work that the machine cannot hold is refused, with the options and inputs that make it large. */
#include "filters/core/stage_state.h"

#include <stdio.h>

/* It allocates nothing, since memory may have run out. */
void fail_for_size(sonde_job* job, const char* cause) {
  const sonde_stage* stage = job->stage;
  char names[ERROR_BYTES / 2] = "";
  for (int64_t i = 0; i < stage->settings.count; ++i) {
    const sonde_option* row = stage->settings.at[i].row;
    if (row->flags & SETS_SIZE || (!stage->kind->inputs[0].name && text_is(row->name, "FileName")))
      snprintf(names + strlen(names), sizeof names - strlen(names), ", %s", row->name);
  }
  for (int port = 0; sonde_stage_input_kind(stage, port) >= 0; ++port)
    if (job_has_input(job, port))
      snprintf(names + strlen(names), sizeof names - strlen(names), ", %s",
               stage->kind->inputs[port].name);
  fail_with(job, SONDE_ERROR_MEMORY, "%s Check what sets the size: %s.", cause,
            *names ? names + 2 : "the properties");
}

static _Noreturn void refuse_bytes(sonde_job* job, const char* verb, double bytes, double left) {
  char cause[SONDE_MESSAGE_BYTES];
  snprintf(cause, sizeof cause, "The stage %s %.3g GB of memory, but only %.3g GB are free.", verb,
           1e-9 * bytes, 1e-9 * left);
  fail_for_size(job, cause);
}

void fail_for_memory(sonde_job* job) { fail_for_size(job, "Memory ran out."); }

void fail_for_bytes(sonde_job* job, double bytes) {
  const double left = sonde_memory_left();
  if (bytes <= left)
    fail_for_memory(job);
  refuse_bytes(job, "needs another", bytes, left);
}

void job_require_memory(sonde_job* job, double bytes) {
  if (!sonde_memory_fits(bytes))
    refuse_bytes(job, "would need at least", bytes, sonde_memory_left());
}

/* No rank can see what the others have taken and not yet filled. */
void require_memory_for_node(sonde_job* job, double bytes) {
  const double all = bytes * job->stage->ranks_on_node, worth_a_look = 32e6;
  const double left = all > fmax(bytes, worth_a_look) ? sonde_free_system_memory("") : INFINITY;
  if (all > left)
    refuse_bytes(job, "needs, on this machine's ranks together,", all, left);
}
