/* Runs a standard problem with the example's solver. Each rank writes its cells to FOLDER/RANK as
 * rows of doubles: the position, then the primitive state.
 *
 *     mhd_problems wave|tube|monopoles|falling CELLS TIME FOLDER */
#include "mhd.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double pi = 3.14159265358979323846;

/* Circularly polarised, along (1, 2, 2)/3, with a wavelength and a period of 1. */
static state alfven_wave(const double x[3]) {
  const double along[3] = {1, 2, 2}, first[3] = {2, 1, -2}, second[3] = {-2, 2, -1};
  const double phase = 2 * pi * (x[0] + 2 * x[1] + 2 * x[2]) / 3;
  state w = {{[RHO] = 1, [P] = 0.1}};
  for (int axis = 0; axis < 3; ++axis) {
    w.q[V + axis] = 0.1 * (first[axis] * sin(phase) + second[axis] * cos(phase)) / 3;
    w.q[B + axis] = along[axis] / 3 + w.q[V + axis];
  }
  return w;
}

static state brio_wu(const double x[3]) {
  return x[0] < 0 ? (state){{[RHO] = 1, [B] = 0.75, [B + 1] = 1, [P] = 1}}
                  : (state){{[RHO] = 0.125, [B] = 0.75, [B + 1] = -1, [P] = 0.1}};
}

static double blob(const double x[3]) {
  return exp(-30 * (x[0] * x[0] + x[1] * x[1] + x[2] * x[2]));
}

/* A heavy blob in an isothermal atmosphere. */
static state falling(const double x[3]) {
  return (state){{[RHO] = exp(-x[2]) + blob(x), [B + 2] = 0.1, [P] = exp(-x[2])}};
}

/* A field that is not free of divergence. */
static state monopoles(const double x[3]) {
  return (state){{[RHO] = 1, [B + 2] = 0.01 * blob(x), [P] = 1}};
}

static problem named(const char* name, int n) {
  if (!strcmp(name, "wave"))
    return (problem){{2 * n, n, n}, {0}, {3, 1.5, 1.5}, {PERIODIC}, 5.0 / 3, 0, alfven_wave, 0};
  if (!strcmp(name, "tube"))
    return (problem){{n, 2, 2}, {-0.5}, {1, 1, 1}, {OUTFLOW}, 2, 0, brio_wu, 0};
  if (!strcmp(name, "monopoles"))
    return (problem){{n, n, n}, {-0.5, -0.5, -0.5}, {1, 1, 1}, {PERIODIC}, 1.4, 0, monopoles, 0};
  return (problem){{n, n, n}, {-0.5, -0.5, -0.5}, {1, 1, 1}, {[2] = WALL}, 1.4, 1, falling, 0};
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 5)
    return EXIT_FAILURE;
  const problem chosen = named(argv[1], (int)strtol(argv[2], NULL, 10));
  const double end = strtod(argv[3], NULL);
  mhd m;
  if (!mhd_create(&m, &chosen, MPI_COMM_WORLD))
    return EXIT_FAILURE;
  while (m.time < end - 1e-12)
    if (mhd_step(&m, end - m.time) == 0)
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);

  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char path[4096];
  snprintf(path, sizeof path, "%s/%d", argv[4], rank);
  FILE* file = fopen(path, "wb");
  FOR_EACH_CELL(&m, at) {
    const double x[3] = {cell_centre(&m, at, 0), cell_centre(&m, at, 1), cell_centre(&m, at, 2)};
    fwrite(x, sizeof x, 1, file);
    fwrite(&m.primitive[cell_index(&m, at)], sizeof(state), 1, file);
  }
  fclose(file);
  mhd_destroy(&m);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
