/* The nodes: how many each quantity gets, where they lie, and the shape of each with depth.
 *
 * A quantity's departure from its start is taken to be a Gaussian process in log tau: a constant, a
 * slope and smooth bends. Between the nodes it is the process's mean, given the nodes' values. The
 * shapes are the first columns of the covariance's Cholesky factor, with the nodes as pivots, so
 * the unknowns are independent. What those columns leave is the variance that is not resolved. */
#include "solar/stokes/model.h"
#include "solar/stratified/column.h"

typedef struct process {
  double constant, slope, bends; /* sigmas; the slope's is for one unit of log10 tau */
  double deep_bends;             /* what convection adds to the bends below the surface */
  double above, below;           /* the nodes' reach beyond the lines' cores and the continuum */
  double calibration;            /* the unresolved variance's weight; see error_physics.h */
  int few;                       /* with at most so many nodes that weight is 1 */
  double floor; /* what it adds at all depths, since rough gas is out of equilibrium too */
} process;

/* In K, G, radians, km/s, and the logarithm of the microturbulence. */
static const process processes[QUANTITIES] = {
    [OF_TEMPERATURE] = {600.0, 150.0, 150.0, 750.0, 0.5, 0.6, 0.25, 5, 3.0},
    [OF_FIELD] = {600.0, 300.0, 200.0, 0.0, 0.0, -0.1, 0.3, 3, 5.0},
    [OF_INCLINATION] = {0.6, 0.12, 0.1, 0.0, 0.0, -0.1, 0.25, 3, 0.002},
    [OF_AZIMUTH] = {0.6, 0.12, 0.1, 0.0, 0.0, -0.1, 0.25, 3, 0.002},
    [OF_VELOCITY] = {3.0, 0.8, 0.6, 0.0, 0.0, -0.1, 0.14, 3, 0.0075},
    [OF_TURBULENCE] = {0.8, 0.4, 0.02, 0.0, 0.0, -0.1, 0.1, 3, 0.0}};

static int samples_in_lines(const sonde_stokes_observation* observation, const double* weights) {
  const int64_t samples = observation->wavelength_count;
  int count = 0;
  for (int64_t i = 0; i < samples; ++i) {
    bool near = false, weighted = !weights;
    for (const sonde_spectral_line* line = observation->lines;
         line < observation->lines + observation->line_count; ++line)
      near = near || fabs(observation->wavelengths[i] - line->wavelength) < stokes_line_reach(line);
    for (int s = 0; s < 4 && weights; ++s)
      weighted = weighted || weights[s * samples + i] > 0.0;
    count += near && weighted;
  }
  return count;
}

sonde_status sonde_choose_nodes(sonde_context* context, const sonde_stokes_observation* observation,
                                const sonde_stratified_inversion_params* params,
                                int counts[QUANTITIES]) {
  static const struct {
    int least_samples, nodes[QUANTITIES];
  } choices[] = {{24, {8, 4, 4, 4, 5, 2}}, {10, {6, 3, 3, 3, 4, 1}}, {0, {5, 3, 2, 2, 3, 1}}};
  line_table lines;
  SONDE_TRY(stokes_line_table(context, observation, &lines));
  SONDE_TRY(
      stokes_check_wavelengths(context, observation->wavelengths, observation->wavelength_count));
  const int samples = samples_in_lines(observation, params->start.weights);
  int choice = 0;
  while (samples < choices[choice].least_samples)
    ++choice;
  for (int quantity = 0; quantity < QUANTITIES; ++quantity) {
    const int given = params->nodes[quantity];
    SONDE_TRY(
        sonde_check_range(context, "A number of nodes", given, 0, SONDE_STRATIFIED_MOST_NODES, ""));
    counts[quantity] = given > 0 ? given : choices[choice].nodes[quantity];
  }
  return SONDE_OK;
}

sonde_status sonde_stratified_nodes(sonde_context* context,
                                    const sonde_stokes_observation* observation,
                                    const sonde_stratified_inversion_params* params,
                                    int nodes[SONDE_STRATIFIED_QUANTITIES]) {
  SONDE_BEGIN(context);
  if (!observation || !params || !nodes)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "sonde_stratified_nodes was given NULL. Pass all its arguments.");
  return sonde_choose_nodes(context, observation, params, nodes);
}

/* The sigma of the bends at a depth. */
static double bends_at(const process* p, double depth) {
  return p->bends + p->deep_bends / (1.0 + exp(-depth / 0.3));
}

/* The depth in which the bends are even. Those of convection are shorter than those above it. */
static double stretched(const process* p, double depth) {
  return depth + (p->deep_bends > 0.0 ? 0.21 * log1p(exp((depth + 0.7) / 0.3)) : 0.0);
}

/* One node is a constant, and two are a straight line through `middle`. The bends are a Matern
 * process of order 5/2, with a length of 2. */
static double covariance(const process* p, int nodes, double middle, double a, double b) {
  const double apart = sqrt(5.0) * fabs(stretched(p, a) - stretched(p, b)) / 2.0;
  const double line = p->slope * p->slope * (a - middle) * (b - middle);
  const double bends =
      bends_at(p, a) * bends_at(p, b) * (1.0 + apart + apart * apart / 3.0) * exp(-apart);
  return p->constant * p->constant + (nodes > 1 ? line : 0.0) + (nodes > 2 ? bends : 0.0);
}

/* From top to bottom, and closer where the bends are shorter. The two ends come first, so that all
 * later shapes are bends. */
static double node_depth(const process* p, int node, int count, double top, double bottom) {
  if (count == 1)
    return 0.5 * (top + bottom);
  return node == 0 ? bottom
                   : top + (bottom - top) *
                               pow((node - 1.0) / (count - 1), p->deep_bends > 0.0 ? 0.75 : 1.0);
}

/* What a constant or a straight line leaves, where it fits the standard process best. */
static double missed_by_line(const process* p, int count, double middle, double depth) {
  const double slope = count > 1 ? 0.0 : p->slope * (depth - middle);
  const double bends =
      0.25 * bends_at(p, depth) * (1.0 + 0.5 * (depth - middle) * (depth - middle));
  return 0.1 * slope * slope + 0.4 * bends * bends;
}

/* `shapes` starts at the quantity's first node. */
static void shape_quantity(const process* p, int count, double top, double bottom, int stride,
                           float* shapes, float* unresolved) {
  const double middle = 0.5 * (top + bottom);
  enum {
    MOST = SONDE_STRATIFIED_MOST_NODES
  };
  /* The nodes' rows of the factor come first, and then each level's in turn. */
  double places[MOST + 1], factor[MOST + 1][MOST];
  for (int item = 0; item < count + DEPTHS; ++item) {
    const int row = (int)sonde_min(item, count), level = item - count;
    places[row] = level >= 0 ? standard_depth(level) : node_depth(p, row, count, top, bottom);
    double followed = 0.0;
    for (int node = 0; node <= row && node < count; ++node) {
      double rest = covariance(p, count, middle, places[row], places[node]);
      for (int k = 0; k < node; ++k)
        rest -= factor[row][k] * factor[node][k];
      factor[row][node] =
          node == row ? sqrt(rest + 1e-8 * p->bends * p->bends) : rest / factor[node][node];
      followed += factor[row][node] * factor[row][node];
      if (level >= 0)
        shapes[level * stride + node] = (float)factor[row][node];
    }
    const double left = covariance(p, count, middle, places[row], places[row]) - followed;
    if (level >= 0)
      unresolved[level] =
          (float)(count > 2 ? (count > p->few ? p->calibration : 1.0) * fmax(left, 0.0) +
                                  p->floor * p->floor
                            : missed_by_line(p, count, middle, places[row]));
  }
}

void sonde_shape_nodes(const int first[QUANTITIES + 1], const column_survey* quiet, float* shapes,
                       float* unresolved) {
  /* A weak line's core forms hardly above the continuum, but it responds higher up. */
  const double top = fmin(quiet->core_level, quiet->continuum_level - 1.2);
  for (int q = 0; q < QUANTITIES; ++q)
    shape_quantity(&processes[q], first[q + 1] - first[q], top - processes[q].above,
                   quiet->continuum_level + processes[q].below, first[QUANTITIES],
                   shapes + first[q], unresolved + (ptrdiff_t)q * DEPTHS);
}
