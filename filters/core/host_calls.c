/* Stands between a stage and its host, whose callbacks run with the host's floating-point modes. */
#include "filters/core/stage_state.h"

#define HOST_OF(stage)                                                                             \
  const sonde_host* host = &((sonde_stage*)(stage))->given_host;                                   \
  SONDE_AS_HOST(((sonde_stage*)(stage))->context)

static bool call_progress(void* stage, double fraction) {
  HOST_OF(stage);
  return host->progress(host->user, fraction);
}

static bool call_connection(void* stage, int port, sonde_connection* connection) {
  HOST_OF(stage);
  return host->connection(host->user, port, connection);
}

static sonde_data* call_pull(void* stage, int port, const double* time) {
  HOST_OF(stage);
  return host->pull(host->user, port, time);
}

static void call_reduce(void* stage, const double* own, double* all, int64_t count,
                        sonde_reduction how) {
  HOST_OF(stage);
  host->reduce(host->user, own, all, count, how);
}

static void call_gather(void* stage, const void* own, void* all, const int64_t* bytes) {
  HOST_OF(stage);
  host->gather(host->user, own, all, bytes);
}

static void call_exchange(void* stage, void* const* outgoing, const int64_t* outgoing_bytes,
                          void* const* incoming, const int64_t* incoming_bytes) {
  HOST_OF(stage);
  host->exchange(host->user, outgoing, outgoing_bytes, incoming, incoming_bytes);
}

static bool call_cells(void* stage, void* mesh, int64_t first, int64_t count, sonde_cells* cells) {
  HOST_OF(stage);
  return host->cells(host->user, mesh, first, count, cells);
}

static bool call_cell_centres(void* stage, void* mesh, double* centres) {
  HOST_OF(stage);
  return host->cell_centres(host->user, mesh, centres);
}

static bool call_interpolate(void* stage, void* mesh, int64_t cell, const double position[3],
                             double* weights) {
  HOST_OF(stage);
  return host->interpolate(host->user, mesh, cell, position, weights);
}

static bool call_outlines(void* stage, void* mesh, const double** rows, int64_t* count) {
  HOST_OF(stage);
  return host->outlines(host->user, mesh, rows, count);
}

static void* call_allocate(void* stage, sonde_type type, int components, int64_t tuples,
                           void** owner) {
  HOST_OF(stage);
  return host->allocate(host->user, type, components, tuples, owner);
}

#define RELAY(name) stage->host.name = host->name ? call_##name : NULL

void stage_take_host(sonde_stage* stage, const sonde_host* host) {
  stage->host = stage->given_host = *host;
  stage->host.user = stage;
  RELAY(progress);
  RELAY(connection);
  RELAY(pull);
  RELAY(reduce);
  RELAY(gather);
  RELAY(exchange);
  RELAY(cells);
  RELAY(cell_centres);
  RELAY(interpolate);
  RELAY(outlines);
  RELAY(allocate);
}
