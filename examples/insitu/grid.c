/* The ranks' blocks, and their ghost cells. */
#include "mhd.h"

#include <stdlib.h>

static int side_neighbour(const mhd* m, int axis, int side) {
  int below, above;
  MPI_Cart_shift(m->ranks, axis, 1, &below, &above);
  return side < 0 ? below : above;
}

bool mhd_at_boundary(const mhd* m, int axis, int side) {
  return side_neighbour(m, axis, side) == MPI_PROC_NULL;
}

bool mhd_create(mhd* m, const problem* p, MPI_Comm ranks) {
  *m = (mhd){.problem = *p, .count = 1};
  int size, rank, blocks[3] = {0, 0, 1}, periodic[3], place[3], longest = 0, good = 1;
  MPI_Comm_size(ranks, &size);
  MPI_Dims_create(size, 3, blocks);
  for (int axis = 0; axis < 3; ++axis)
    periodic[axis] = p->boundaries[axis] == PERIODIC;
  MPI_Cart_create(ranks, 3, blocks, periodic, 0, &m->ranks);
  MPI_Comm_rank(m->ranks, &rank);
  MPI_Cart_coords(m->ranks, rank, 3, place);
  for (int axis = 0; axis < 3; ++axis) {
    const int first = p->cells[axis] * place[axis] / blocks[axis];
    m->cells[axis] = p->cells[axis] * (place[axis] + 1) / blocks[axis] - first;
    m->spacing[axis] = p->size[axis] / p->cells[axis];
    m->corner[axis] = p->corner[axis] + first * m->spacing[axis];
    m->stride[axis] = m->count;
    m->count *= m->cells[axis] + 2 * GHOSTS;
    longest = m->cells[axis] > longest ? m->cells[axis] : longest;
    good = good && m->cells[axis] >= GHOSTS;
  }
  m->primitive = calloc((size_t)m->count, sizeof(state));
  m->conserved = calloc((size_t)m->count, sizeof(state));
  m->before = calloc((size_t)m->count, sizeof(state));
  m->faces = calloc((size_t)longest + 1, sizeof(state));
  good = good && m->primitive && m->conserved && m->before && m->faces;
  MPI_Allreduce(MPI_IN_PLACE, &good, 1, MPI_INT, MPI_LAND, m->ranks);
  if (!good) {
    mhd_destroy(m);
    return false;
  }
  FOR_EACH_CELL(m, at) {
    const double position[3] = {cell_centre(m, at, 0), cell_centre(m, at, 1),
                                cell_centre(m, at, 2)};
    const state w = p->initial(position);
    m->conserved[cell_index(m, at)] = to_conserved(&w, p->gamma);
  }
  mhd_refresh(m);
  return true;
}

void mhd_destroy(mhd* m) {
  free(m->primitive);
  free(m->conserved);
  free(m->before);
  free(m->faces);
  MPI_Comm_free(&m->ranks);
}

/* The sweeps read no ghosts at edges or corners, so the axes may come in any order. */
static void exchange_ghosts(mhd* m, int axis) {
  const ptrdiff_t step = m->stride[axis], layer = step * (m->cells[axis] + 2 * GHOSTS);
  MPI_Datatype slab;
  MPI_Type_vector((int)(m->count / layer), (int)step * GHOSTS * VARIABLES, (int)layer * VARIABLES,
                  MPI_DOUBLE, &slab);
  MPI_Type_commit(&slab);
  state *low = m->primitive, *high = low + m->cells[axis] * step;
  const int below = side_neighbour(m, axis, -1), above = side_neighbour(m, axis, 1);
  MPI_Sendrecv(high, 1, slab, above, 0, low, 1, slab, below, 0, m->ranks, MPI_STATUS_IGNORE);
  MPI_Sendrecv(low + GHOSTS * step, 1, slab, below, 1, high + GHOSTS * step, 1, slab, above, 1,
               m->ranks, MPI_STATUS_IGNORE);
  MPI_Type_free(&slab);
}

/* At a wall the ghosts serve only the slopes, so they continue the stratification. */
static void fill_boundary(mhd* m, int axis, int side) {
  const ptrdiff_t out = side * m->stride[axis];
  const int u = (axis + 1) % 3, v = (axis + 2) % 3;
  int at[3];
  at[axis] = side < 0 ? 0 : m->cells[axis] - 1;
  for (at[v] = 0; at[v] < m->cells[v]; ++at[v])
    for (at[u] = 0; at[u] < m->cells[u]; ++at[u]) {
      state* edge = m->primitive + cell_index(m, at);
      state ghost = *edge;
      if (m->problem.boundaries[axis] == WALL) {
        ghost.q[RHO] *= edge->q[RHO] / edge[-out].q[RHO];
        ghost.q[P] *= edge->q[P] / edge[-out].q[P];
        ghost.q[V + axis] *= -1;
      }
      edge[out] = edge[2 * out] = ghost;
    }
}

void mhd_refresh(mhd* m) {
  FOR_EACH_CELL(m, at) {
    const ptrdiff_t i = cell_index(m, at);
    state* w = &m->primitive[i];
    *w = to_primitive(&m->conserved[i], m->problem.gamma);
    if (w->q[P] < m->problem.coldest * w->q[RHO]) {
      w->q[P] = m->problem.coldest * w->q[RHO];
      m->conserved[i] = to_conserved(w, m->problem.gamma);
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    exchange_ghosts(m, axis);
    for (int side = -1; side <= 1; side += 2)
      if (mhd_at_boundary(m, axis, side))
        fill_boundary(m, axis, side);
  }
}
