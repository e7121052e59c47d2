/* The team is the ranks that run a stage together. With one rank nothing is sent.
 *
 * Every team_ call that sends is collective: all ranks make it, in the same order. Each starts by
 * asking whether any rank has failed, so a rank may fail at any point and none is left waiting. */
#ifndef SONDE_FILTERS_TEAM_H
#define SONDE_FILTERS_TEAM_H

#include "filters/core/data.h"

/* Bytes on their way to another rank, in the job's memory. Values are taken out in the order in
 * which they were put in. Zeros are an empty message. */
typedef struct sonde_message {
  char* bytes;
  int64_t size, position;
} sonde_message;

/* Room for `bytes` more, aligned for any number and valid until the message grows again. */
void* message_extend(sonde_job* job, sonde_message* message, int64_t bytes);
/* The next `bytes`, as one call of message_extend() left them. */
const void* message_consume(sonde_job* job, sonde_message* message, int64_t bytes);
static inline bool message_has_more(const sonde_message* message) {
  return message->position < message->size;
}
bool message_equals(const sonde_message* a, const sonde_message* b);

/* For variables without pointers in them. */
#define MESSAGE_PUT(job, message, variable)                                                        \
  memcpy(message_extend(job, message, sizeof(variable)), &(variable), sizeof(variable))
#define MESSAGE_TAKE(job, message, variable)                                                       \
  memcpy(&(variable), message_consume(job, message, sizeof(variable)), sizeof(variable))

/* What is taken points into the message. */
void message_put_count(sonde_job* job, sonde_message* message, int64_t count);
int64_t message_take_count(sonde_job* job, sonde_message* message);
void message_put_numbers(sonde_job* job, sonde_message* message, const double* values,
                         int64_t count);
sonde_numbers message_take_numbers(sonde_job* job, sonde_message* message);
void message_put_text(sonde_job* job, sonde_message* message, const char* text);
const char* message_take_text(sonde_job* job, sonde_message* message);
void message_put_arrays(sonde_job* job, sonde_message* message, const sonde_arrays* arrays);
/* Adds copies to `arrays`. */
void message_take_arrays(sonde_job* job, sonde_message* message, sonde_arrays* arrays);

int team_rank(const sonde_job* job);
int team_size(const sonde_job* job);

/* Fails if another rank has. Needed only before communication that bypasses the team. */
void team_agree(sonde_job* job);
/* In place, element by element. */
void team_reduce(sonde_job* job, double* values, int64_t count, sonde_reduction how);
double team_sum(sonde_job* job, double value);
bool team_any(sonde_job* job, bool holds);

/* These give a message for each rank, and use up those that they are given. */

/* Sends outgoing[r] to rank r, and gives what each rank sent here. */
sonde_message* team_exchange(sonde_job* job, sonde_message* outgoing);
/* Every rank's message, on every rank. */
sonde_message* team_share(sonde_job* job, sonde_message own);
/* The message of the lowest rank that has one; empty if none has. */
sonde_message team_share_first(sonde_job* job, sonde_message own);

#endif
