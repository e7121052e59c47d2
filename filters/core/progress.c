/* A job's progress: to the host, which may abort, and to the terminal. */
#include "filters/core/stage_state.h"

#include "core/process.h"

void job_progress_span(sonde_job* job, double from, double to) {
  job->progress.from = from;
  job->progress.to = to;
}

void job_progress_part(sonde_job* job, int64_t part, int64_t parts) {
  job_progress_span(job, (double)part / (double)parts, (double)(part + 1) / (double)parts);
}

sonde_span job_span(const sonde_job* job) {
  return (sonde_span){job->progress.from, job->progress.to};
}

void job_progress_within(sonde_job* job, sonde_span whole, double from, double to) {
  const double width = whole.to - whole.from;
  job_progress_span(job, whole.from + from * width, whole.from + to * width);
}

static bool host_goes_on(sonde_job* job) {
  const double least_seconds = 0.02, least_advance = 0.01;
  sonde_job_progress* bar = &job->progress;
  if (!bar->is_shown || bar->is_aborted)
    return !bar->is_shown;
  const double seconds = sonde_seconds() - bar->start;
  if (seconds < bar->told.seconds + job->stage->seconds_between_reports ||
      (seconds < bar->told.seconds + least_seconds &&
       bar->reached < bar->told.fraction + least_advance))
    return true;
  bar->told = (sonde_meter_reading){seconds, bar->reached};
  meter_show(&bar->meter, seconds, bar->reached);
  const sonde_host* host = &job->stage->host;
  bar->is_aborted = host->progress && !host->progress(host->user, bar->reached);
  return !bar->is_aborted;
}

static void advance(sonde_job* job, double fraction) {
  sonde_job_progress* bar = &job->progress;
  const double share = bar->from + fraction * (bar->to - bar->from);
  sonde_context* context = job->stage->context;
  if (bar->to > bar->from)
    context->worst_setback = fmax(context->worst_setback, bar->reached - share);
  bar->reached = fmin(fmax(bar->reached, share), 1.0);
}

/* The kernels call this as they would a host, with the host's traps. */
bool job_reports_progress(void* job, double fraction) {
  SONDE_MASK_TRAPS();
  advance(job, fraction);
  return host_goes_on(job);
}

void fail_for_abort(sonde_job* job) {
  fail_with(job, SONDE_CANCELLED, "The filter was aborted. Change a property to run it again.");
}

void job_poll(sonde_job* job) {
  if (!host_goes_on(job))
    fail_for_abort(job);
}

void job_progress(sonde_job* job, double fraction) {
  advance(job, fraction);
  job_poll(job);
}

void job_start_progress(sonde_job* job) {
  job->progress = (sonde_job_progress){
      .to = 1.0, .is_shown = true, .start = sonde_seconds(), .told.seconds = -1.0};
  if (team_rank(job) == 0 && !job->stage->host_shows_progress)
    job->progress.meter = meter_on_standard_error(job->stage->kind->name);
  job_poll(job);
}

void job_end_progress(sonde_job* job) {
  job->progress.is_shown = false;
  meter_clear(&job->progress.meter);
}
