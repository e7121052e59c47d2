#include "filters/core/stage_state.h"

#include "core/process.h"

int team_rank(const sonde_job* job) { return job->stage->host.rank; }
int team_size(const sonde_job* job) { return job->stage->host.ranks; }

bool team_has_failed(sonde_job* job) {
  sonde_stage* stage = job->stage;
  const sonde_host* host = &stage->host;
  if (host->ranks == 1)
    return stage->status != SONDE_OK;
  const double candidate = stage->status != SONDE_OK ? host->rank : host->ranks;
  double first = host->ranks;
  host->reduce(host->user, &candidate, &first, 1, SONDE_MINIMUM);
  if (first == host->ranks)
    return false;
  struct failure {
    sonde_status status;
    char error[ERROR_BYTES];
  } own = {.status = stage->status}, told;
  memcpy(own.error, stage->error, ERROR_BYTES);
  for (int rank = 0; rank < host->ranks; ++rank)
    stage->rank_bytes[rank] = rank == first ? (int64_t)sizeof own : 0;
  host->gather(host->user, &own, &told, stage->rank_bytes);
  stage->status = told.status;
  memcpy(stage->error, told.error, ERROR_BYTES);
  job->all_know_of_failure = true;
  return true;
}

void team_agree(sonde_job* job) {
  if (team_has_failed(job))
    longjmp(job->escape, 1);
}

void team_reduce(sonde_job* job, double* values, int64_t count, sonde_reduction how) {
  const sonde_host* host = &job->stage->host;
  if (host->ranks == 1)
    return;
  double* own = job_copy(job, values, count, sizeof *values);
  team_agree(job);
  const int64_t part = 1 << 26; /* MPI counts in int */
  for (int64_t done = 0; done < count; done += part)
    host->reduce(host->user, own + done, values + done, sonde_min(part, count - done), how);
  job->bytes_sent += count * (int64_t)sizeof *values;
  job_free(own);
}

double team_sum(sonde_job* job, double value) {
  team_reduce(job, &value, 1, SONDE_SUM);
  return value;
}

bool team_any(sonde_job* job, bool holds) { return team_sum(job, holds ? 1.0 : 0.0) > 0.0; }

/* Each rank learns only the sizes that are meant for it, by an exchange of its own. */
sonde_message* team_exchange(sonde_job* job, sonde_message* outgoing) {
  const sonde_host* host = &job->stage->host;
  const int ranks = host->ranks;
  if (ranks == 1)
    return outgoing;
  int64_t *sent_bytes = NEW(job, int64_t, ranks), *received_bytes = NEW(job, int64_t, ranks);
  void **sent = NEW(job, void*, ranks), **received = NEW(job, void*, ranks);
  sonde_message* incoming = NEW(job, sonde_message, ranks);
  int64_t* one_size = job->stage->rank_bytes;
  team_agree(job);
  for (int rank = 0; rank < ranks; ++rank) {
    sent_bytes[rank] = outgoing[rank].size;
    sent[rank] = &sent_bytes[rank];
    received[rank] = &received_bytes[rank];
    one_size[rank] = sizeof(int64_t);
  }
  host->exchange(host->user, sent, one_size, received, one_size);

  for (int rank = 0; rank < ranks; ++rank) {
    sent[rank] = outgoing[rank].bytes;
    received[rank] = received_bytes[rank] > 0
                         ? message_extend(job, &incoming[rank], received_bytes[rank])
                         : NULL;
  }
  team_agree(job);
  host->exchange(host->user, sent, sent_bytes, received, received_bytes);
  incoming[host->rank] = outgoing[host->rank];
  for (int rank = 0; rank < ranks; ++rank)
    if (rank != host->rank) {
      job->bytes_sent += sent_bytes[rank];
      job_free(sent[rank]);
    }
  return incoming;
}

sonde_message* team_share(sonde_job* job, sonde_message own) {
  const sonde_host* host = &job->stage->host;
  sonde_message* all = NEW(job, sonde_message, host->ranks);
  if (host->ranks == 1) {
    *all = own;
    return all;
  }
  int64_t *sizes = NEW(job, int64_t, host->ranks), total = 0;
  team_agree(job);
  for (int rank = 0; rank < host->ranks; ++rank)
    job->stage->rank_bytes[rank] = sizeof own.size;
  host->gather(host->user, &own.size, sizes, job->stage->rank_bytes);
  for (int rank = 0; rank < host->ranks; ++rank)
    total += sizes[rank];
  if (total > INT32_MAX)
    fail(job, "More than 2 GB would have to be copied to every rank. Use a smaller table.");
  char* bytes = job_allocate(job, total, 1);
  team_agree(job);
  if (total > 0)
    host->gather(host->user, own.bytes ? own.bytes : "", bytes, sizes);
  for (int rank = 0; rank < host->ranks; bytes += sizes[rank++])
    all[rank] = (sonde_message){bytes, sizes[rank], 0};
  job->bytes_sent += own.size * (host->ranks - 1);
  job_free(own.bytes);
  return all;
}

sonde_message team_share_first(sonde_job* job, sonde_message own) {
  double first = own.size > 0 ? team_rank(job) : team_size(job);
  team_reduce(job, &first, 1, SONDE_MINIMUM);
  if (first == team_size(job))
    return (sonde_message){0};
  return team_share(job, first == team_rank(job) ? own : (sonde_message){0})[(int)first];
}

void team_share_node(sonde_job* job) {
  sonde_context* context = job->stage->context;
  context->rank_on_node = sonde_launched_rank_on_node();
  context->thread_share = 0;
  job->stage->ranks_on_node = 1;
  if (team_size(job) == 1)
    return;
  const sonde_mark mark = job_mark(job);
  char machine[256];
  sonde_machine_name(machine, sizeof machine);
  const sonde_cores cores = sonde_own_cores("");
  sonde_message own = {0};
  message_put_text(job, &own, machine);
  MESSAGE_PUT(job, &own, cores);
  sonde_message* all = team_share(job, own);
  LIST(sonde_cores) neighbours = {0};
  for (int rank = 0; rank < team_size(job); ++rank) {
    if (rank == team_rank(job))
      context->rank_on_node = (int)neighbours.count;
    if (strcmp(message_take_text(job, &all[rank]), machine) == 0)
      APPEND(job, neighbours, *(const sonde_cores*)message_consume(job, &all[rank], sizeof cores));
  }
  job->stage->ranks_on_node = (int)neighbours.count;
  context->thread_share =
      sonde_share_of_cores(neighbours.at, (int)neighbours.count, context->rank_on_node);
  job_rewind(job, mark);
}
