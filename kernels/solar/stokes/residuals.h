/* How far a model is from the observed spectrum, and the normal equations for a better one. */
#ifndef SONDE_STOKES_RESIDUALS_H
#define SONDE_STOKES_RESIDUALS_H

#include "solar/stokes/synthesis_physics.h"

enum {
  TRIANGLE = PARAMETERS * (PARAMETERS + 1) / 2,
  /* With an instrument, each point keeps its Stokes vector and the atmosphere's derivatives. */
  FINE_VALUES = 4 * (1 + FILLING)
};

/* The place of an element, column <= row, in a packed lower triangle. */
LANE_FUNCTION int triangle_index(int row, int column) { return row * (row + 1) / 2 + column; }

/* Without an instrument there is no filling factor. Callers pass `direct` as a constant, so each
 * case is compiled on its own. */
LANE_FUNCTION int unknowns(bool direct) { return direct ? FILLING : PARAMETERS; }

typedef struct normal_equations {
  lane misfit;              /* the sum of squared weighted residuals r */
  lane descent[PARAMETERS]; /* J^T r */
  lane curvature[TRIANGLE]; /* J^T J */
} normal_equations;

/* The pixels being fitted. */
typedef struct observed {
  lane shift;
  spectra stokes;
  spectra fine; /* room for FINE_VALUES at each point, unless the model is direct */
  team crew;
} observed;

LANE_FUNCTION void read_sample(spectra stokes, int sample, lane values[4]) {
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    values[s] = lane_load(spectra_at(stokes, sample, s));
}

/* The normalised value. One that is not finite becomes 0, and gets no weight. */
LANE_FUNCTION lane weigh(const inversion_plan* plan, int sample, int s, lane raw, lane* weight) {
  const lane zero = lane_splat(REAL(0));
  const lane_mask finite = lane_is_finite(raw);
  *weight = lane_select(finite, lane_splat(plan->weights[4 * sample + s]), zero);
  return lane_select(finite, plan->scale * raw, zero);
}

/* Where the Jacobian is always zero. */
LANE_FUNCTION bool responds(int parameter, int s) {
  return parameter == SOURCE ? s == 0 : parameter != AZIMUTH || s == 1 || s == 2;
}

LANE_FUNCTION void add_sample(const inversion_plan* plan, int sample, const lane raw[4],
                              const lane model[4], lane jacobian[PARAMETERS][4], int count,
                              normal_equations* sums) {
  lane residual[4];
  LANE_UNROLL
  for (int s = 0; s < 4; ++s) {
    lane weight;
    const lane value = weigh(plan, sample, s, raw[s], &weight);
    residual[s] = weight * (value - model[s]);
    sums->misfit += residual[s] * residual[s];
    LANE_UNROLL
    for (int p = 0; p < count; ++p)
      jacobian[p][s] *= weight;
  }
  LANE_UNROLL
  for (int row = 0; row < count; ++row) {
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      if (responds(row, s))
        sums->descent[row] += jacobian[row][s] * residual[s];
    LANE_UNROLL
    for (int column = 0; column <= row; ++column) {
      LANE_UNROLL
      for (int s = 0; s < 4; ++s)
        if (responds(row, s) && responds(column, s))
          sums->curvature[triangle_index(row, column)] += jacobian[row][s] * jacobian[column][s];
    }
  }
}

LANE_FUNCTION void add_through_instrument(const inversion_plan* plan, const observed* pixel,
                                          const milne_eddington* gas, lane filling,
                                          normal_equations* sums) {
  const stokes_model* model = &plan->model;
  lane stokes[4], jacobian[PARAMETERS][4];
  for (int point = pixel->crew.rank; point < model->points; point += pixel->crew.size) {
    stokes_and_jacobian_at(model, gas, point, stokes, jacobian);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s) {
      lane_store(spectra_at(pixel->fine, point, s), stokes[s]);
      LANE_UNROLL
      for (int p = 0; p < FILLING; ++p)
        lane_store(spectra_at(pixel->fine, point, 4 * (1 + p) + s), filling * jacobian[p][s]);
    }
  }
  TEAM_WAIT(pixel->crew);
  for (int sample = pixel->crew.rank; sample < model->samples; sample += pixel->crew.size) {
    lane raw[4], values[FINE_VALUES];
    read_sample(pixel->stokes, sample, raw);
    /* Ten sums at a time fit the CPU's registers. */
    LANE_UNROLL
    for (int first = 0; first < FINE_VALUES; first += 10)
      blur(model, pixel->fine, sample, first, 10, values + first);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s) {
      stokes[s] = jacobian[FILLING][s] = values[s];
      LANE_UNROLL
      for (int p = 0; p < FILLING; ++p)
        jacobian[p][s] = values[4 * (1 + p) + s];
    }
    jacobian[FILLING][0] -= model->stray_light[sample];
    add_stray_light(model, sample, filling, REAL(1), stokes);
    add_sample(plan, sample, raw, stokes, jacobian, PARAMETERS, sums);
  }
  TEAM_WAIT(pixel->crew);
}

LANE_FUNCTION void linearize(const inversion_plan* plan, const observed* pixel,
                             const lane parameters[PARAMETERS], bool direct,
                             normal_equations* sums) {
  const lane zero = lane_splat(REAL(0));
  sums->misfit = zero;
  LANE_UNROLL
  for (int row = 0; row < PARAMETERS; ++row) {
    sums->descent[row] = zero;
    LANE_UNROLL
    for (int column = 0; column <= row; ++column)
      sums->curvature[triangle_index(row, column)] = zero;
  }
  milne_eddington gas;
  atmosphere_prepare(&plan->model, parameters, pixel->shift, &gas);
  if (direct) {
    for (int sample = pixel->crew.rank; sample < plan->model.samples; sample += pixel->crew.size) {
      lane raw[4], stokes[4], jacobian[PARAMETERS][4];
      read_sample(pixel->stokes, sample, raw); /* early, so that the GPU need not wait for it */
      stokes_and_jacobian_at(&plan->model, &gas, sample, stokes, jacobian);
      add_sample(plan, sample, raw, stokes, jacobian, FILLING, sums);
    }
    TEAM_SUM(pixel->crew, sums->descent, FILLING);
    TEAM_SUM(pixel->crew, sums->curvature, TRIANGLE - PARAMETERS);
  } else {
    add_through_instrument(plan, pixel, &gas, parameters[FILLING], sums);
    TEAM_SUM(pixel->crew, sums->descent, PARAMETERS);
    TEAM_SUM(pixel->crew, sums->curvature, TRIANGLE);
  }
  TEAM_SUM(pixel->crew, &sums->misfit, 1);
}

#endif
