#include "measure.h"

#include "core/dispatch.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void stop(int code, const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(code);
}

bench bench_start(int argc, char** argv) {
  bench settings = {.context = sonde_context_create(), .scale = 1.0};
  sonde_context_set_backend(settings.context, SONDE_BACKEND_CPU);
  for (int i = 1; i < argc; i += 2) {
    const char* value = i + 1 < argc ? argv[i + 1] : NULL;
    if (value && !strcmp(argv[i], "--backend"))
      sonde_context_set_backend(settings.context,
                                strcmp(value, "cuda") ? SONDE_BACKEND_CPU : SONDE_BACKEND_CUDA);
    else if (value && !strcmp(argv[i], "--threads"))
      sonde_context_set_threads(settings.context, (int)strtol(value, NULL, 10));
    else if (value && !strcmp(argv[i], "--scale"))
      settings.scale = strtod(value, NULL);
    else if (value && !strcmp(argv[i], "--inputs"))
      settings.inputs = value;
    else
      stop(2, "Options: --backend cpu|cuda, --threads N, --scale S, --inputs DIR");
  }
  if (sonde_begin(settings.context) != SONDE_OK ||
      sonde_choose_backend(settings.context, 0.0, &settings.on_gpu) != SONDE_OK)
    stop(77, sonde_context_error(settings.context));
  return settings;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

void bench_measure(const bench* settings, const bench_workload* workload) {
  enum {
    FEWEST_RUNS = 3,
    MOST_RUNS = 51
  };
  const double enough_seconds = 1.0;
  double seconds[MOST_RUNS], device_seconds[MOST_RUNS], spent = 0.0;
  int runs = 0;
  for (bool warm = false; runs < FEWEST_RUNS || (runs < MOST_RUNS && spent < enough_seconds);
       warm = true) {
    const double start = omp_get_wtime();
    if (workload->run(settings->context, workload->job) != SONDE_OK)
      stop(EXIT_FAILURE, sonde_context_error(settings->context));
    seconds[runs] = omp_get_wtime() - start;
    device_seconds[runs] = sonde_context_device_seconds(settings->context);
    if (warm)
      spent += seconds[runs++];
  }
  qsort(seconds, (size_t)runs, sizeof *seconds, compare);
  qsort(device_seconds, (size_t)runs, sizeof *device_seconds, compare);
  printf("{\"workload\": \"%s\", \"%s\": \"%s\", \"unit\": \"%s\", \"items\": %.6g, "
         "\"seconds\": %.6g, \"fastest\": %.6g, \"slowest\": %.6g, \"device_seconds\": %.6g, "
         "\"note\": \"%s\"}\n",
         workload->name, workload->peer ? "peer" : "backend",
         workload->peer ? workload->peer : sonde_context_backend_name(settings->context),
         workload->unit, workload->items, seconds[runs / 2], seconds[0], seconds[runs - 1],
         device_seconds[runs / 2], workload->note ? workload->note : "");
  fflush(stdout);
}

void bench_save_input(const bench* settings, const char* name, const void* values, sonde_type type,
                      int rank, const int64_t* shape) {
  if (!settings->inputs)
    return;
  char path[4096], axes[128] = "", header[256];
  int64_t count = 1;
  for (int axis = 0; axis < rank; ++axis) {
    snprintf(axes + strlen(axes), sizeof axes - strlen(axes), "%" PRId64 ",", shape[axis]);
    count *= shape[axis];
  }
  snprintf(header, sizeof header, "{'descr': '<f%d', 'fortran_order': False, 'shape': (%s)}",
           (int)sonde_type_bytes(type), axes);
  snprintf(path, sizeof path, "%s/%s.npy", settings->inputs, name);
  FILE* file = fopen(path, "wb");
  const int header_bytes = 246; /* with the 10 before it, a multiple of 64 */
  if (!file ||
      fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, header_bytes, 0, header_bytes - 1, header) <
          0 ||
      fwrite(values, (size_t)sonde_type_bytes(type), (size_t)count, file) != (size_t)count ||
      fclose(file) != 0)
    stop(EXIT_FAILURE, "The peer's input cannot be written.");
}

int bench_finish(bench* settings) {
  sonde_context_destroy(settings->context);
  return EXIT_SUCCESS;
}
