/* One step in time. */
#include "mhd.h"

#include <math.h>
#include <string.h>

static const double courant_number = 0.9; /* summed over the axes */
static const double cleaning_damping = 0.2;

/* Half the change over a cell, by van Leer's limiter. */
static state half_slope(const state* w, ptrdiff_t step) {
  state slope;
  for (int n = 0; n < VARIABLES; ++n) {
    const double below = w->q[n] - w[-step].q[n], above = w[step].q[n] - w->q[n];
    slope.q[n] =
        (below * fabs(above) + fabs(below) * above) / (2 * (fabs(below) + fabs(above)) + 1e-300);
  }
  return slope;
}

static state moved(state w, double factor, const state* slope) {
  for (int n = 0; n < VARIABLES; ++n)
    w.q[n] += factor * slope->q[n];
  return w;
}

static state mirrored(state w, int axis) {
  w.q[V + axis] *= -1;
  w.q[B + (axis + 1) % 3] *= -1;
  w.q[B + (axis + 2) % 3] *= -1;
  w.q[PSI] *= -1;
  return w;
}

static void sweep_line(mhd* m, ptrdiff_t first, int axis, const bool walls[2], double dt,
                       double cleaning_speed) {
  const ptrdiff_t step = m->stride[axis];
  const int cells = m->cells[axis];
  const state* w = m->primitive + first;
  state slope = half_slope(w - step, step);
  for (int face = 0; face <= cells; ++face, w += step) {
    state left = moved(w[-step], 1, &slope);
    slope = half_slope(w, step);
    state right = moved(*w, -1, &slope);
    if (face == 0 && walls[0])
      left = mirrored(right, axis);
    if (face == cells && walls[1])
      right = mirrored(left, axis);
    face_flux(&left, &right, axis, m->problem.gamma, cleaning_speed, &m->faces[face]);
  }
  const double gravity = axis == 2 ? m->problem.gravity : 0;
  for (int cell = 0; cell < cells; ++cell) {
    state* u = m->conserved + first + cell * step;
    const state *in = &m->faces[cell], *out = in + 1;
    *u = moved(moved(*u, dt / m->spacing[axis], in), -dt / m->spacing[axis], out);
    u->q[V + 2] -= dt * gravity * m->primitive[first + cell * step].q[RHO];
    /* Work done on the mass that crosses the faces, so that the total energy is conserved. */
    u->q[P] -= dt * gravity * 0.5 * (in->q[RHO] + out->q[RHO]);
  }
}

static void add_euler_step(mhd* m, double dt, double cleaning_speed) {
  for (int axis = 0; axis < 3; ++axis) {
    const bool closed = m->problem.boundaries[axis] == WALL;
    const bool walls[2] = {closed && mhd_at_boundary(m, axis, -1),
                           closed && mhd_at_boundary(m, axis, 1)};
    FOR_EACH_CELL(m, at)
      if (at[axis] == 0)
        sweep_line(m, cell_index(m, at), axis, walls, dt, cleaning_speed);
  }
}

/* Infinite if a density or a pressure is not positive. */
static double fastest_signal(const mhd* m) {
  double fastest = 0;
  FOR_EACH_CELL(m, at) {
    const state* w = &m->primitive[cell_index(m, at)];
    if (!(w->q[RHO] > 0 && w->q[P] > 0))
      fastest = INFINITY;
    for (int axis = 0; axis < 3; ++axis)
      fastest = fmax(fastest, fabs(w->q[V + axis]) + fast_speed(w, axis, m->problem.gamma));
  }
  MPI_Allreduce(MPI_IN_PLACE, &fastest, 1, MPI_DOUBLE, MPI_MAX, m->ranks);
  return fastest;
}

double mhd_step(mhd* m, double longest) {
  const double speed = fastest_signal(m);
  const double crossings = speed * (1 / m->spacing[0] + 1 / m->spacing[1] + 1 / m->spacing[2]);
  const double dt = fmin(longest, courant_number / crossings);
  if (!(dt > 0))
    return 0;
  memcpy(m->before, m->conserved, (size_t)m->count * sizeof(state));
  add_euler_step(m, dt, speed);
  mhd_refresh(m);
  add_euler_step(m, dt, speed);
  const double kept = exp(-cleaning_damping * crossings * dt);
  FOR_EACH_CELL(m, at) {
    const ptrdiff_t i = cell_index(m, at);
    for (int n = 0; n < VARIABLES; ++n)
      m->conserved[i].q[n] = 0.5 * (m->conserved[i].q[n] + m->before[i].q[n]);
    m->conserved[i].q[PSI] *= kept;
  }
  mhd_refresh(m);
  m->time += dt;
  return dt;
}
