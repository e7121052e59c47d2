/* Runs a scenario, and lets a Catalyst script observe it. */
#define _XOPEN_SOURCE 700 /* realpath, chdir */
#include "scenario.h"

#include <sonde/insitu.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct options {
  char* script;
  scenario (*scenario_of)(int columns);
  int steps, columns; /* 0 steps are the scenario's own */
} options;

static int rank;

static void stop(const char* message) {
  if (rank == 0)
    fprintf(stderr, "%s\n", message);
  MPI_Finalize();
  exit(EXIT_FAILURE);
}

static options read_options(int argc, char** argv) {
  options chosen = {.scenario_of = solar_atmosphere, .columns = 64};
  const char* folder = ".";
  for (int i = 1; i < argc; i += 2) {
    const char* value = i + 1 < argc ? argv[i + 1] : NULL;
    if (value && !strcmp(argv[i], "--script")) {
      free(chosen.script);
      chosen.script = realpath(value, NULL);
      if (!chosen.script)
        stop("The script cannot be found. Check the name after --script.");
    } else if (value && !strcmp(argv[i], "--scenario")) {
      chosen.scenario_of = !strcmp(value, "convection") ? solar_atmosphere
                           : !strcmp(value, "flare")    ? coronal_flare
                           : !strcmp(value, "cell")     ? overturning_cell
                                                        : NULL;
      if (!chosen.scenario_of)
        stop("Give --scenario convection, flare or cell.");
    } else if (value && !strcmp(argv[i], "--out")) {
      folder = value;
    } else if (value && !strcmp(argv[i], "--steps")) {
      chosen.steps = (int)strtol(value, NULL, 10);
      if (chosen.steps < 1)
        stop("Give --steps 1 or more.");
    } else if (value && !strcmp(argv[i], "--columns")) {
      chosen.columns = (int)strtol(value, NULL, 10);
    } else {
      stop("Options: --scenario NAME, --script CATALYST.py, --out FOLDER, --steps N, --columns N");
    }
  }
  if (chosen.columns < 4 || chosen.columns > 4096)
    stop("Give --columns 4 to 4096.");
  if (chdir(folder) != 0)
    stop("The folder after --out does not exist. Make it first.");
  return chosen;
}

/* ---- All that Sonde needs ---- */

static void describe(const mhd* m, const double* temperature) {
  sonde_insitu_uniform_block(0, m->cells, m->corner, m->spacing);
  sonde_insitu_array array = {temperature, SONDE_FLOAT64, .ghosts = {GHOSTS, GHOSTS, GHOSTS}};
  sonde_insitu_attach(0, "Temperature", &array);
  array.stride[0] = VARIABLES; /* the others lie interleaved, in an array of structs */
  array.data = &m->primitive->q[RHO];
  sonde_insitu_attach(0, "Density", &array);
  array.components = 3;
  array.data = &m->primitive->q[V];
  sonde_insitu_attach(0, "Velocity", &array);
  array.data = &m->primitive->q[B];
  sonde_insitu_attach(0, "MagneticField", &array);
  sonde_insitu_set_number("LengthScale", 1.0);
  sonde_insitu_set_number("TimeScale", 1.0);
}

static bool observe(const mhd* m, double gas_constant, double* temperature, int step) {
  if (sonde_insitu_is_due(step, m->time)) {
    FOR_EACH_CELL(m, at) {
      const double* gas = m->primitive[cell_index(m, at)].q;
      temperature[cell_index(m, at)] = gas[P] / (gas_constant * gas[RHO]);
    }
  }
  const bool succeeded = sonde_insitu_execute(step, m->time) == SONDE_OK;
  if (!succeeded && rank == 0)
    fprintf(stderr, "Step %d: %s\n", step, sonde_insitu_error());
  return succeeded;
}

/* ---- The run ---- */

static void report(const mhd* m, int step) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  if (rank == 0)
    printf("step %4d, %4.0f s of solar time, peak memory %.1f MB\n", step, m->time,
           (double)usage.ru_maxrss / 1024);
  fflush(stdout);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const options chosen = read_options(argc, argv);
  const scenario sun = chosen.scenario_of(chosen.columns);
  const int steps = chosen.steps > 0 ? chosen.steps : sun.steps;
  mhd m;
  if (!mhd_create(&m, &sun.problem, MPI_COMM_WORLD))
    stop("The grid does not fit. Use fewer ranks, or other --columns.");
  double* temperature = calloc((size_t)m.count, sizeof *temperature);

  const double start = MPI_Wtime();
  const char* scripts[] = {chosen.script};
  if (!temperature ||
      sonde_insitu_initialize(MPI_COMM_WORLD, chosen.script ? 1 : 0, scripts) != SONDE_OK)
    stop(temperature ? sonde_insitu_error() : "Memory ran out. Lower --columns.");
  describe(&m, temperature);
  bool succeeded = observe(&m, sun.gas_constant, temperature, 0);

  const double started = MPI_Wtime();
  double observing = 0;
  for (int step = 1; step <= steps; ++step) {
    const double dt = mhd_step(&m, INFINITY);
    if (dt == 0) {
      if (rank == 0)
        fprintf(stderr, "The pressure or the density went negative at step %d.\n", step);
      succeeded = false;
      break;
    }
    if (sun.exchange_heat)
      sun.exchange_heat(&m, dt);
    const double before = MPI_Wtime();
    succeeded = observe(&m, sun.gas_constant, temperature, step) && succeeded;
    observing += MPI_Wtime() - before;
    if (step % 100 == 0)
      report(&m, step);
  }
  const double solving = MPI_Wtime() - started - observing;
  if (rank == 0)
    printf("The solver took %.1f s. Observing added %.1f%%, after %.1f s to start ParaView.\n",
           solving, 100 * observing / solving, started - start);

  succeeded = sonde_insitu_finalize() == SONDE_OK && succeeded;
  free(temperature);
  free(chosen.script);
  mhd_destroy(&m);
  MPI_Finalize();
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
