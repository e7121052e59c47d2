#include "ultrasound/beam.h"

#include "core/vectors.h"
#include "ultrasound/probe.h"

#include <string.h>

enum {
  UNKNOWNS = 4, /* the direction's x and y, the curvature and the start */
  MOST_STEPS = 40
};

window_shape sonde_window_shape(sonde_apodization kind) {
  static const window_shape shapes[] = {[SONDE_APODIZATION_NONE] = {0.0F, 1.0F},
                                        [SONDE_APODIZATION_HANN] = {0.0F, 0.0F},
                                        [SONDE_APODIZATION_HAMMING] = {0.0F, 0.08F},
                                        [SONDE_APODIZATION_TUKEY] = {0.5F, 0.0F}};
  return shapes[kind];
}

double sonde_window(sonde_apodization kind, double place) {
  const window_shape shape = sonde_window_shape(kind);
  const double sine =
      sin(0.5 * SONDE_PI * fmax(fabs(place) - shape.flat, 0.0) / (1.0 - shape.flat));
  return 1.0 - (1.0 - shape.pedestal) * sine * sine;
}

double sonde_wavefront_path(const wavefront* front, const double point[3]) {
  const double x[3] = {point[0] - front->centre[0], point[1] - front->centre[1],
                       point[2] - front->centre[2]};
  /* |focus| - |focus - x|, in a form that holds at no curvature too. */
  const double gain = 2.0 * dot(front->direction, x) - front->curvature * dot(x, x);
  return gain / (1.0 + sqrt(fmax(1.0 - front->curvature * gain, 0.0)));
}

double sonde_ray_slope(const wavefront* front, const double point[3], int axis) {
  const double aside =
      front->direction[axis] + front->curvature * (front->centre[axis] - point[axis]);
  const double ahead = front->direction[2] + front->curvature * (front->centre[2] - point[2]);
  return aside / fmax(ahead, 0.01);
}

static void set_unknowns(beam* fit, const double unknowns[UNKNOWNS]) {
  const double sine = hypot(unknowns[0], unknowns[1]), shrink = sine > 0.9999 ? 0.9999 / sine : 1.0;
  fit->front.direction[0] = unknowns[0] * shrink;
  fit->front.direction[1] = unknowns[1] * shrink;
  fit->front.direction[2] = sqrt(1.0 - sine * sine * shrink * shrink);
  fit->front.curvature = unknowns[2];
  fit->start = unknowns[3];
}

/* Solves the normal equations, whose right side is the last column, in place. An unknown that the
 * aperture cannot tell, such as a linear array's elevation, stays as it is. */
static void solve(double system[UNKNOWNS][UNKNOWNS + 1]) {
  for (int i = 0; i < UNKNOWNS; ++i)
    system[i][i] = system[i][i] * (1.0 + 1e-6) + 1e-9;
  for (int pivot = 0; pivot < UNKNOWNS; ++pivot)
    for (int row = 0; row < UNKNOWNS; ++row) {
      const double factor = row == pivot ? 0.0 : system[row][pivot] / system[pivot][pivot];
      for (int column = 0; column <= UNKNOWNS; ++column)
        system[row][column] -= factor * system[pivot][column];
    }
  for (int i = 0; i < UNKNOWNS; ++i)
    system[i][UNKNOWNS] /= system[i][i];
}

typedef struct fitting {
  const sonde_probe* probe;
  const sonde_transmits* transmits;
  int64_t transmit;
  double speed, total_weight;
} fitting;

static double share_of(const fitting* data, int64_t element) {
  return fabs(sonde_transmit_weight(data->probe, data->transmits, data->transmit, element)) /
         data->total_weight;
}

/* One step of Gauss and Newton. Gives by how much it changes the paths, in mm. */
static double refine(const fitting* data, beam* fit, double unknowns[UNKNOWNS]) {
  const double nudge = 1e-7;
  const int64_t elements = data->probe->info.elements;
  /* On a curved row, a wave that leans out of the plane would pass for another curvature. */
  const bool is_told[] = {fit->variance[0] > 1e-8, fit->variance[1] > 1e-8, true};
  beam nudged[UNKNOWNS - 1];
  for (int i = 0; i < UNKNOWNS - 1; ++i) {
    double changed[UNKNOWNS] = {unknowns[0], unknowns[1], unknowns[2], unknowns[3]};
    changed[i] += nudge;
    nudged[i] = *fit;
    set_unknowns(&nudged[i], changed);
  }
  double system[UNKNOWNS][UNKNOWNS + 1] = {{0}}, squares = 0.0;
  for (int64_t element = 0; element < elements; ++element) {
    const double share = share_of(data, element);
    if (share == 0.0)
      continue;
    const double* centre = data->probe->elements[element].centre;
    const double path = sonde_wavefront_path(&fit->front, centre);
    const double delay = data->transmits->delay[data->transmit * elements + element];
    double row[UNKNOWNS + 1] = {[3] = 1.0, [4] = data->speed * delay - fit->start - path};
    for (int i = 0; i < UNKNOWNS - 1; ++i)
      row[i] = is_told[i] ? (sonde_wavefront_path(&nudged[i].front, centre) - path) / nudge : 0.0;
    for (int i = 0; i < UNKNOWNS; ++i)
      for (int k = 0; k <= UNKNOWNS; ++k)
        system[i][k] += share * row[i] * row[k];
    squares += share * row[UNKNOWNS] * row[UNKNOWNS];
  }
  fit->misfit = sqrt(squares);
  solve(system);
  double change = 0.0;
  for (int i = 0; i < UNKNOWNS; ++i) {
    const double step = system[i][UNKNOWNS];
    unknowns[i] += i < 2 ? fmax(fmin(step, 0.3), -0.3) : step;
    change += fabs(step) * sqrt(system[i][i]);
  }
  set_unknowns(fit, unknowns);
  unknowns[0] = fit->front.direction[0];
  unknowns[1] = fit->front.direction[1];
  return change;
}

static void find_ends(const fitting* data, beam* fit) {
  bool is_first = true;
  for (int64_t element = 0; element < data->probe->info.elements; ++element) {
    if (share_of(data, element) == 0.0)
      continue;
    const double* centre = data->probe->elements[element].centre;
    for (int axis = 0; axis < 2; ++axis)
      for (int end = 0; end < 2; ++end)
        if (is_first || (end ? 1 : -1) * (centre[axis] - fit->ends[axis][end][axis]) > 0.0)
          memcpy(fit->ends[axis][end], centre, sizeof fit->ends[axis][end]);
    is_first = false;
  }
}

beam sonde_fit_beam(const sonde_probe* probe, const sonde_transmits* transmits, int64_t transmit,
                    double speed) {
  fitting data = {probe, transmits, transmit, speed, 1.0};
  double total = 0.0;
  for (int64_t element = 0; element < probe->info.elements; ++element)
    total += share_of(&data, element);
  data.total_weight = total;

  beam fit = {0};
  double unknowns[UNKNOWNS] = {0};
  for (int64_t element = 0; element < probe->info.elements; ++element) {
    const probe_element* at = &probe->elements[element];
    const double share = share_of(&data, element);
    for (int axis = 0; axis < 3; ++axis)
      fit.front.centre[axis] += share * at->centre[axis];
    for (int axis = 0; axis < 2; ++axis) {
      fit.variance[axis] += share * at->centre[axis] * at->centre[axis];
      unknowns[axis] += share * at->normal[axis];
    }
  }
  for (int axis = 0; axis < 2; ++axis)
    fit.variance[axis] = fmax(fit.variance[axis] - pow(fit.front.centre[axis], 2), 0.0);
  find_ends(&data, &fit);
  set_unknowns(&fit, unknowns);
  for (int step = 0; step < MOST_STEPS && refine(&data, &fit, unknowns) > 1e-8;)
    ++step;
  const double wavelength = speed / probe->info.emission.frequency;
  fit.focused = fit.front.curvature * (fit.variance[0] + fit.variance[1]) > 0.01 * wavelength;
  return fit;
}
