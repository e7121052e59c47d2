/* What the benchmark programs share. Each takes
 *
 *     [--backend cpu|cuda] [--threads N] [--scale S] [--inputs DIR]
 *
 * and prints one line of JSON for each workload. With --inputs it saves its inputs there, and
 * peers/METHOD.py DIR then times the peer on them and prints a line with "workload", "peer",
 * "seconds", "items" and perhaps "note". */
#ifndef SONDE_BENCH_MEASURE_H
#define SONDE_BENCH_MEASURE_H

#include "support/data.h"

typedef struct bench {
  sonde_context* context;
  bool on_gpu;
  double scale;       /* multiplies the amount of data */
  const char* inputs; /* NULL unless peers are to be run */
} bench;

typedef struct bench_workload {
  const char* name;
  const char* peer; /* NULL for Sonde; else the name of a reference loop timed in its place */
  const char* unit; /* what `items` counts, in the plural */
  double items;     /* in one run */
  sonde_status (*run)(sonde_context* context, void* job);
  void* job;
  const char* note; /* printed after the runs, so `run` may fill it; may be NULL */
} bench_workload;

/* Exits with 77 if this machine lacks the back end. */
bench bench_start(int argc, char** argv);
/* Warms up, repeats for about a second and prints the median. Exits if a run fails. */
void bench_measure(const bench* settings, const bench_workload* workload);
/* Writes NAME.npy for the peer, if inputs were asked for. */
void bench_save_input(const bench* settings, const char* name, const void* values, sonde_type type,
                      int rank, const int64_t* shape);
int bench_finish(bench* settings);

#endif
