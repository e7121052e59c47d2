/* A stage's life, and the calls that run it. */
#include "filters/core/stage_state.h"

#include "core/dispatch.h"

#include <stdio.h>
#include <stdlib.h>

/* The build lists the kinds that it finds in the sources, as STAGE(name). */
#define STAGE(kind) extern const sonde_stage_kind kind;
#include "stage_list.h"
#undef STAGE
#define STAGE(kind) &(kind),
static const sonde_stage_kind* const kinds[] = {
#include "stage_list.h"
    NULL};

const char* sonde_stage_name(int number) {
  for (int i = 0; kinds[i]; ++i)
    if (i == number)
      return kinds[i]->name;
  return NULL;
}

static void set_up(sonde_job* job, void* unused) {
  (void)unused;
  sonde_stage* stage = job->stage;
  stage->kept = job_allocate_zeros(job, 1, stage->kind->kept_bytes);
  job_keep(stage->kept, &stage->pool);
  create_settings(job);
}

sonde_stage* sonde_stage_create(const char* name) {
  int number = 0;
  while (sonde_stage_name(number) && !text_is(sonde_stage_name(number), name))
    ++number;
  sonde_stage* stage = sonde_stage_name(number) ? calloc(1, sizeof *stage) : NULL;
  if (!stage)
    return NULL;
  stage->kind = kinds[number];
  stage->host.ranks = 1;
  stage->is_wanted = true;
  stage->times.count = -1;
  stage->context = sonde_context_create();
  if (stage->context && stage_call(stage, false, set_up, NULL) == SONDE_OK)
    return stage;
  sonde_stage_destroy(stage);
  return NULL;
}

void sonde_stage_release_outputs(sonde_stage* stage) {
  for (int port = 0; stage && port < MOST_PORTS; ++port) {
    sonde_data_release(stage->outputs[port]);
    stage->outputs[port] = NULL;
  }
}

static void clear_results(sonde_stage* stage) {
  sonde_stage_release_outputs(stage);
  pool_clear(&stage->results);
  stage->warnings = (sonde_texts){0};
  stage->times = (sonde_numbers){NULL, -1};
}

static void forget_layouts(sonde_stage* stage) {
  for (int port = 0; port < MOST_PORTS; ++port)
    for (int place = 0; place < 2; ++place) {
      layout_release(stage->layouts[port][place]);
      stage->layouts[port][place] = NULL;
    }
}

void sonde_stage_reset(sonde_stage* stage, bool keep_plans) {
  if (!stage)
    return;
  clear_results(stage);
  if (!keep_plans && stage->kept && stage->kind->forget) {
    stage->kind->forget(stage->kept);
    memset(stage->kept, 0, stage->kind->kept_bytes);
  }
  for (int which = 0; !keep_plans && which < DERIVATIONS; ++which) {
    sonde_data_release(stage->derived[which].data);
    stage->derived[which].data = NULL;
  }
  forget_layouts(stage);
  for (int port = 0; port < MOST_PORTS; ++port) {
    sonde_data_release(stage->inputs[port]);
    stage->inputs[port] = NULL;
    table_clear(&stage->file_tables[port]);
  }
  restore_defaults(stage);
  stage->knows_its_node = stage->knows_its_node && stage->host.ranks == 1;
  stage_take_host(stage, &(sonde_host){.ranks = 1});
}

void sonde_stage_destroy(sonde_stage* stage) {
  if (!stage)
    return;
  sonde_stage_reset(stage, false);
  pool_clear(&stage->pool);
  free(stage->rank_bytes);
  sonde_context_destroy(stage->context);
  free(stage);
}

static sonde_status refuse(sonde_stage* stage, sonde_status status, const char* message) {
  if (stage)
    snprintf(stage->error, sizeof stage->error, "%s", message);
  return status;
}

sonde_status sonde_stage_set_input(sonde_stage* stage, int port, sonde_data* data) {
  if (sonde_stage_input_kind(stage, port) < 0)
    return refuse(stage, SONDE_ERROR_ARGUMENT, "The stage has no such input. Count them from 0.");
  sonde_data_retain(data);
  sonde_data_release(stage->inputs[port]);
  stage->inputs[port] = data;
  return SONDE_OK;
}

sonde_status sonde_stage_set_host(sonde_stage* stage, const sonde_host* host) {
  sonde_host known = {0};
  if (host)
    memcpy(&known, host, host->bytes < sizeof known ? host->bytes : sizeof known);
  known.ranks = known.ranks > 1 ? known.ranks : 1;
  if (!stage || known.rank < 0 || known.rank >= known.ranks ||
      (known.ranks > 1 && !(known.reduce && known.gather && known.exchange)))
    return refuse(stage, SONDE_ERROR_ARGUMENT,
                  "The host's ranks cannot be used. Give a rank below their count, and the "
                  "callbacks reduce, gather and exchange.");
  if (known.ranks != stage->host.ranks || known.rank != stage->host.rank) {
    int64_t* bytes = realloc(stage->rank_bytes, (size_t)known.ranks * sizeof *bytes);
    if (!bytes)
      return refuse(stage, SONDE_ERROR_MEMORY, "Memory ran out. Use fewer ranks on a machine.");
    stage->rank_bytes = bytes;
    stage->knows_its_node = false;
    forget_layouts(stage);
  }
  stage_take_host(stage, &known);
  return SONDE_OK;
}

void sonde_stage_request(sonde_stage* stage, bool wanted, int ghost_layers) {
  stage->is_wanted = wanted;
  stage->ghost_layers = ghost_layers > 0 ? ghost_layers : 0;
}

void sonde_stage_take_over_progress(sonde_stage* stage, double seconds) {
  stage->host_shows_progress = true;
  stage->seconds_between_reports = seconds;
}

/* ---- Describing and running ---- */

static const void* begin(sonde_job* job) {
  sonde_stage* stage = job->stage;
  if (!stage->knows_its_node) {
    team_share_node(job);
    team_agree(job);
    stage->knows_its_node = true;
  }
  const void* settings = settings_for_job(job, true);
  const sonde_computing computing = computing_of(job, settings);
  sonde_context_set_backend(stage->context, computing.backend);
  sonde_context_set_threads(stage->context, computing.threads);
  sonde_context_set_progress(stage->context, job_reports_progress, job);
  return settings;
}

/* Each rank words the same warning with its own counts, so those of the first that has any hold. */
static void collect_reports(sonde_job* job) {
  sonde_message own = {0};
  message_put_text(job, &own, job->backend);
  message_put_text(job, &own, sonde_take_gpu_notice(job->stage->context));
  message_put_count(job, &own, job->bytes_sent);
  for (int64_t i = 0; i < job->warnings.count; ++i)
    message_put_text(job, &own, job->warnings.at[i]);
  sonde_message* reports = team_share(job, own);
  const char *backend = "", *gpu_notice = "";
  int64_t bytes = 0;
  for (sonde_message* report = reports; report < reports + team_size(job); ++report) {
    const char* ran = message_take_text(job, report);
    backend = *backend ? backend : ran;
    const char* noticed = message_take_text(job, report);
    gpu_notice = *gpu_notice ? gpu_notice : noticed;
    bytes += message_take_count(job, report);
    for (const bool first = job->stage->warnings.count == 0; first && message_has_more(report);)
      keep_text(job, &job->stage->warnings, message_take_text(job, report), &job->stage->results);
  }
  if (*gpu_notice)
    keep_text(job, &job->stage->warnings, gpu_notice, &job->stage->results);
  if (*backend)
    record_text(job, "SondeBackend", backend);
  if (team_size(job) > 1)
    record_number(job, "SondeBytesExchanged", (double)bytes);
}

/* Collective. An input that has its own array Valid has been warned of already. */
static void warn_if_nothing_is_valid(sonde_job* job) {
  if (!job->inputs[0] || input_has_array(job->inputs[0], "Valid") || job->awaits_frames)
    return;
  double found[2] = {job_has_warned(job), 0.0}; /* no cause for it, and any samples at all */
  for (int64_t b = 0; b < sonde_data_blocks(job->stage->outputs[0]); ++b)
    for (int place = 0; place < 2; ++place) {
      const sonde_array* valid =
          arrays_find(&job->stage->outputs[0]->blocks[b].arrays[place], "Valid");
      for (int64_t i = 0; valid && valid->fields && i < valid->tuples && found[0] == 0.0; ++i) {
        found[0] = array_number(valid, i);
        found[1] = 1.0;
      }
    }
  team_reduce(job, found, 2, SONDE_MAXIMUM);
  if (found[0] == 0.0 && found[1] != 0.0)
    warn(job, "No sample of the result is valid. Check these quantities: %s.",
         text_join(job, job->sources, "; "));
}

static void complete_outputs(sonde_job* job) {
  if (job->sources.count > 0)
    notes_set_texts(job, &job->recorded, text_of(job, "%sQuantities", job->stage->kind->name),
                    job->sources.at, job->sources.count);
  if (!job->has_passed && job->first_notes)
    pass_on_notes(job, job->first_notes);
  for (int64_t i = 0; i < job->dropped.count; ++i)
    arrays_remove(&job->passed, job->dropped.at[i]);
  for (int port = 0; sonde_stage_output_kind(job->stage, port, false) >= 0; ++port) {
    sonde_data* output = job_output(job, port);
    for (int64_t i = 0; i < job->recorded.count; ++i)
      notes_put_from_file(job, &output->notes, array_retain(job->recorded.at[i]));
    if (!arrays_add_missing(&output->notes, &job->passed))
      fail_for_memory(job);
    const bool passes_time = isnan(job->output_time) && job->present[0];
    sonde_data_set_time(output, passes_time ? job->present[0]->time : job->output_time);
  }
}

static void run_kind(sonde_job* job, void* time) {
  job->time = time ? *(const double*)time : NAN;
  job->is_running = true;
  const void* settings = begin(job);
  job_start_progress(job);
  job->stage->kind->run(job, settings);
  job_poll(job);
  job_end_progress(job);
  warn_if_nothing_is_valid(job);
  collect_reports(job);
  complete_outputs(job);
  if (job->last_work) {
    team_agree(job);
    job->last_work(job, job->last_user);
  }
}

static void describe_outputs(sonde_job* job, void* unused) {
  (void)unused;
  if (job->stage->kind->has_times && sonde_stage_input_kind(job->stage, 0) < 0)
    declare_times(job, (sonde_numbers){0});
  if (job->stage->kind->describe)
    job->stage->kind->describe(job, begin(job));
}

static sonde_status call_on_all_ranks(sonde_stage* stage, void (*work)(sonde_job*, void*),
                                      void* user) {
  if (!stage)
    return SONDE_ERROR_ARGUMENT;
  clear_results(stage);
  const sonde_status status = stage_call(stage, true, work, user);
  if (status != SONDE_OK)
    forget_layouts(stage); /* some ranks may have kept one, and others not */
  return status;
}

sonde_status sonde_stage_run(sonde_stage* stage, const double* time) {
  const sonde_status status = call_on_all_ranks(stage, run_kind, (void*)time);
  if (stage && status != SONDE_OK)
    clear_results(stage);
  return status;
}

sonde_status sonde_stage_describe(sonde_stage* stage) {
  return call_on_all_ranks(stage, describe_outputs, NULL);
}

sonde_data* sonde_stage_output(const sonde_stage* stage, int port) {
  return stage && port >= 0 && port < MOST_PORTS ? stage->outputs[port] : NULL;
}

int64_t sonde_stage_times(const sonde_stage* stage, const double** times) {
  *times = stage->times.at;
  return stage->times.count;
}

const char* sonde_stage_error(const sonde_stage* stage) {
  return stage ? stage->error
               : "There is no such stage, or memory ran out. sonde_stage_name() lists the stages.";
}

const char* sonde_stage_warning(const sonde_stage* stage, int number) {
  return stage && number >= 0 && number < stage->warnings.count ? stage->warnings.at[number] : NULL;
}

/* ---- What a pipeline asks before it runs a stage ---- */

typedef struct question {
  int port, kind;
  double time;
  const char* path;
  bool can_read;
} question;

int sonde_stage_input_kind(const sonde_stage* stage, int port) {
  return stage && port >= 0 && port < MOST_PORTS && stage->kind->inputs[port].name
             ? (int)stage->kind->inputs[port].takes
             : -1;
}

static void choose_output(sonde_job* job, void* untyped) {
  question* asked = untyped;
  if (asked->kind == SONDE_PORT_CHOSEN)
    asked->kind = (int)job->stage->kind->output_kind(settings_for_job(job, false), asked->port);
  else if (job_input(job, 0)->all_images)
    asked->kind = SONDE_PORT_IMAGE;
}

int sonde_stage_output_kind(sonde_stage* stage, int port, bool now) {
  if (!stage || port < 0 || port >= MOST_PORTS || !stage->kind->outputs[port].arrays)
    return -1;
  question asked = {.port = port, .kind = (int)stage->kind->outputs[port].gives};
  if (now && (asked.kind == SONDE_PORT_CHOSEN || asked.kind == SONDE_PORT_LIKE_INPUT))
    stage_call(stage, asked.kind == SONDE_PORT_LIKE_INPUT, choose_output, &asked);
  return asked.kind;
}

static void find_first_time(sonde_job* job, void* untyped) {
  question* asked = untyped;
  job->time = asked->time;
  asked->time = job->stage->kind->first_time(job, settings_for_job(job, false));
}

bool sonde_stage_first_time(sonde_stage* stage, const double* time, double* first) {
  question asked = {.time = time ? *time : NAN};
  if (!stage || !stage->kind->first_time ||
      stage_call(stage, false, find_first_time, &asked) != SONDE_OK || isnan(asked.time))
    return false;
  *first = asked.time;
  return true;
}

static void look_at_file(sonde_job* job, void* untyped) {
  question* asked = untyped;
  asked->can_read = job->stage->kind->can_read(job, asked->path);
}

bool sonde_stage_can_read(sonde_stage* stage, const char* path) {
  question asked = {.path = text_or(path, ""), .can_read = true};
  if (stage && stage->kind->can_read)
    stage_call(stage, false, look_at_file, &asked);
  return asked.can_read;
}
