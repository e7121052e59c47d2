#include "filters/core/stage_state.h"

#include "core/system.h"

static _Noreturn void escape(sonde_job* job, sonde_status status) {
  job->stage->status = status;
  longjmp(job->escape, 1);
}

void fail(sonde_job* job, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(job->stage->error, ERROR_BYTES, format, arguments);
  va_end(arguments);
  escape(job, SONDE_ERROR_ARGUMENT);
}

void fail_with(sonde_job* job, sonde_status status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(job->stage->error, ERROR_BYTES, format, arguments);
  va_end(arguments);
  escape(job, status);
}

/* In a function of its own, since a jump leaves the changed locals of setjmp()'s caller undefined.
 */
static void run_until_failure(sonde_job* job, void (*work)(sonde_job*, void*), void* user) {
  if (setjmp(job->escape) == 0)
    work(job, user);
}

void job_finish_with(sonde_job* job, void (*work)(sonde_job*, void*), void* user) {
  job->last_work = work;
  job->last_user = user;
}

sonde_status stage_call(sonde_stage* stage, bool collective, void (*work)(sonde_job*, void*),
                        void* user) {
  if (!stage)
    return SONDE_ERROR_ARGUMENT;
  sonde_job job = {.stage = stage, .time = NAN, .output_time = NAN};
  sonde_enter(stage->context);
  stage->status = SONDE_OK;
  stage->error[0] = '\0';
  const sonde_locale hosts_locale = sonde_use_plain_locale();
  run_until_failure(&job, work, user);
  job_end_progress(&job);
  /* A rank that fails alone meets the others' next team_agree() here. */
  if (collective && !job.all_know_of_failure)
    team_has_failed(&job);
  sonde_context_set_progress(stage->context, NULL, NULL);
  pool_clear(&job.scratch);
  pool_clear(&job.lasting);
  arrays_clear(&job.recorded);
  arrays_clear(&job.passed);
  for (int port = 0; port < MOST_PORTS; ++port)
    sonde_data_release(job.present[port]);
  sonde_restore_locale(hosts_locale);
  stage->context->gpu_notice[0] = '\0'; /* unless a run has told it, it waits for the next */
  sonde_leave(&stage->context);
  return stage->status;
}

void keep_text(sonde_job* job, sonde_texts* texts, const char* text, sonde_pool* pool) {
  char* copy = text_of(job, "%s", text);
  job_keep(copy, pool);
  APPEND(job, *texts, copy);
  job_keep(texts->at, pool);
}

void warn(sonde_job* job, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char message[ERROR_BYTES];
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (*message && texts_find(job->warnings, message) < 0)
    keep_text(job, &job->warnings, message, &job->lasting);
}

bool job_has_warned(const sonde_job* job) { return job->warnings.count > 0; }

void job_await_frames(sonde_job* job) { job->awaits_frames = true; }

void* job_kept(sonde_job* job) { return job->stage->kept; }
uint64_t job_settings_stamp(const sonde_job* job) { return job->stage->settings_stamp; }
sonde_context* job_context(const sonde_job* job) { return job->stage->context; }

void job_parallel(sonde_job* job, int64_t count, sonde_task* run, const void* data) {
  job_poll(job);
  if (sonde_parallel_moment(job->stage->context, count, run, data) != SONDE_OK)
    fail_for_memory(job);
}

void job_check(sonde_job* job, sonde_status status) {
  const sonde_context* context = job->stage->context;
  if (status == SONDE_ERROR_MEMORY)
    fail_for_size(job, sonde_context_error(context));
  if (status == SONDE_CANCELLED)
    fail_for_abort(job);
  if (status != SONDE_OK)
    fail_with(job, status, "%s", sonde_context_error(context));
  warn(job, "%s", sonde_context_warning(context));
  if (*sonde_context_backend_name(context))
    snprintf(job->backend, sizeof job->backend, "%s", sonde_context_backend_name(context));
}

double job_time(const sonde_job* job) { return job->time; }

int64_t step_at(sonde_numbers times, double time) {
  int64_t step = 0;
  /* A time that has been through text may fall just short of its step. */
  while (step + 1 < times.count &&
         time >= times.at[step + 1] - 1e-6 * (times.at[step + 1] - times.at[step]))
    ++step;
  return step;
}
