/* A small solver for ideal MHD with gravity, on a uniform grid cut into one block for each rank.
 *
 * Finite volumes with limited linear states, the HLLD flux (Miyoshi and Kusano, "A multi-state HLL
 * approximate Riemann solver for ideal magnetohydrodynamics") and Heun's method. The divergence is
 * carried off and damped as in Dedner et al., "Hyperbolic divergence cleaning for the MHD
 * equations". B is in units that make its pressure B^2/2: gauss over sqrt(4 pi), in CGS. */
#ifndef MHD_H
#define MHD_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* A conserved state has the momentum in place of V, and the energy in place of P. */
enum {
  RHO,
  V,
  B = V + 3,
  P = B + 3,
  PSI,
  VARIABLES
};
typedef struct state {
  double q[VARIABLES];
} state;

typedef enum boundary {
  PERIODIC,
  OUTFLOW,
  WALL /* closed and slippery, with the field normal to it */
} boundary;

enum {
  GHOSTS = 2
};

typedef struct problem {
  int cells[3];
  double corner[3], size[3];
  boundary boundaries[3];
  double gamma;
  double gravity; /* towards -z */
  state (*initial)(const double position[3]);
  double coldest; /* a floor on P/RHO, for where the field holds nearly all the energy; may be 0 */
} problem;

typedef struct mhd {
  problem problem;
  MPI_Comm ranks;
  int cells[3]; /* of this rank's block, like the corner */
  double corner[3], spacing[3];
  ptrdiff_t stride[3], count;
  state* primitive; /* up to date, ghosts included, after each call */
  state *conserved, *before, *faces;
  double time;
} mhd;

/* Loops over the block's cells, with the indices in at[3]. */
#define FOR_EACH_CELL(m, at)                                                                       \
  for (int(at)[3] = {0, 0, 0}; (at)[2] < (m)->cells[2]; ++(at)[2])                                 \
    for ((at)[1] = 0; (at)[1] < (m)->cells[1]; ++(at)[1])                                          \
      for ((at)[0] = 0; (at)[0] < (m)->cells[0]; ++(at)[0])

static inline ptrdiff_t cell_index(const mhd* m, const int at[3]) {
  return (at[0] + GHOSTS) + (at[1] + GHOSTS) * m->stride[1] + (at[2] + GHOSTS) * m->stride[2];
}
static inline double cell_centre(const mhd* m, const int at[3], int axis) {
  return m->corner[axis] + (at[axis] + 0.5) * m->spacing[axis];
}

/* grid.c. Creating fails if there are too many ranks for the grid, or too little memory. */
bool mhd_create(mhd* m, const problem* problem, MPI_Comm ranks);
void mhd_destroy(mhd* m);
bool mhd_at_boundary(const mhd* m, int axis, int side);
/* Derives the primitive states from the conserved ones, and fills their ghosts. */
void mhd_refresh(mhd* m);

/* riemann.c */
state to_conserved(const state* primitive, double gamma);
state to_primitive(const state* conserved, double gamma);
double fast_speed(const state* primitive, int axis, double gamma);
void face_flux(const state* left, const state* right, int axis, double gamma, double cleaning_speed,
               state* flux);

/* step.c. Takes a stable step of at most `longest` and gives its length; 0 if the state is no
 * longer physical. */
double mhd_step(mhd* m, double longest);

#endif
