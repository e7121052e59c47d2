/* Where the gate hears, and a table of that. The table is Aguilar, Steinman and Cobbold's way to
 * many spectra: the monopoles are summed once, however long the record is. */
#include "core/vectors.h"
#include "ultrasound/doppler_plan.h"

enum {
  SCAN_POINTS = 128, /* along each axis */
  MOST_NODES = 1 << 23
};

/* The share of the power along an axis that may lie beyond each side of the box. */
#define UNHEARD 5e-4
/* Nodes in the shortest period that is left after the plane wave. */
#define NODES_PER_PERIOD 3.5

/* Finer near the gate, where a tight focus has its main lobe. */
static double scan_place(double reach, double index) {
  const double share = 2.0 * index / (SCAN_POINTS - 1) - 1.0;
  return reach * share * fabs(share);
}

static bool bound_power(const float* samples, double reach, double* low, double* high) {
  double power[SCAN_POINTS], total = 0.0;
  for (int i = 0; i < SCAN_POINTS; ++i) {
    power[i] = (pow(samples[2 * i], 2) + pow(samples[2 * i + 1], 2)) *
               (scan_place(reach, i + 0.5) - scan_place(reach, i - 0.5));
    total += power[i];
  }
  int first = 0, last = SCAN_POINTS - 1;
  double before = power[first], after = power[last];
  while (before < UNHEARD * total)
    before += power[++first];
  while (after < UNHEARD * total)
    after += power[--last];
  *low = scan_place(reach, first - 1);
  *high = scan_place(reach, last + 1);
  return total > 0.0;
}

static sonde_status find_box(sonde_context* context, sonde_doppler_plan* plan) {
  const sender* from = &plan->job.from;
  const double depth = (0.5 * plan->job.gate[0].centre + from->width) / from->medium.bins_per_mm;
  const double reach[3] = {0.7 * plan->range, 0.7 * plan->range, fmin(depth, 0.95 * plan->range)};
  float places[3][SCAN_POINTS][3] = {{{0}}}, samples[3][2 * SCAN_POINTS];
  for (int axis = 0; axis < 3; ++axis)
    for (int i = 0; i < SCAN_POINTS; ++i)
      places[axis][i][axis] = (float)scan_place(reach[axis], i);
  SONDE_TRY(sonde_sum_at_places(context, plan, &places[0][0][0], 3 * SCAN_POINTS, &samples[0][0]));
  double widest = 0.0;
  for (int axis = 0; axis < 3; ++axis) {
    if (!bound_power(samples[axis], reach[axis], &plan->low[axis], &plan->high[axis]))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "No sound comes back from the gate. Put Gate into the beam, or lower "
                        "Attenuation.");
    if (axis == 1 && from->medium.line_sources)
      plan->low[1] = plan->high[1] = 0.0;
    if (axis < 2)
      widest += pow(fmax(-plan->low[axis], plan->high[axis]), 2);
  }
  /* The gate is a shell around the probe, whose rim lies nearer along the beam. */
  plan->low[2] = fmax(plan->low[2] - 0.5 * widest / plan->range, -0.95 * plan->range);
  return SONDE_OK;
}

static void lattice_point(const double low[3], const double high[3], int index, double point[3]) {
  for (int axis = 0; axis < 3; ++axis, index /= 3)
    point[axis] = low[axis] + 0.5 * (index % 3) * (high[axis] - low[axis]);
}

/* The least and the greatest direction cosines of the rays from the active elements to the box. */
static void bound_directions(const sonde_doppler_plan* plan, double least[3], double greatest[3]) {
  const emitter_group* group = plan->job.from.groups;
  const double low[3] = {group->low[0], group->low[1], group->low[2]};
  const double high[3] = {group->high[0], group->high[1], group->high[2]};
  for (int axis = 0; axis < 3; ++axis)
    least[axis] = 1.0, greatest[axis] = -1.0;
  for (int pair = 0; pair < 27 * 27; ++pair) {
    double source[3], ray[3];
    lattice_point(low, high, pair / 27, source);
    lattice_point(plan->low, plan->high, pair % 27, ray);
    for (int axis = 0; axis < 3; ++axis)
      ray[axis] += dot(plan->axes[axis], plan->gate) - dot(plan->axes[axis], source);
    normalize(ray);
    for (int axis = 0; axis < 3; ++axis) {
      least[axis] = fmin(least[axis], ray[axis]);
      greatest[axis] = fmax(greatest[axis], ray[axis]);
    }
  }
}

/* Gives the count of nodes. */
static double lay_out_table(sonde_doppler_plan* plan) {
  const sonde_emission* emission = &plan->probe->info.emission;
  const double turns_per_mm = 2.0 * plan->job.from.medium.bins_per_mm / BINS_PER_PERIOD;
  const double half_band = fmin(0.005 * emission->bandwidth + 0.15, 1.0);
  double least[3], greatest[3], nodes = 1.0;
  bound_directions(plan, least, greatest);
  volume_table* table = &plan->table;
  for (int axis = 0; axis < 3; ++axis) {
    const double low = least[axis] - half_band * fabs(least[axis]);
    const double high = greatest[axis] + half_band * fabs(greatest[axis]);
    const double length = plan->high[axis] - plan->low[axis];
    const double cells = ceil(length * NODES_PER_PERIOD * 0.5 * (high - low) * turns_per_mm) + 1.0;
    table->turns[axis] = -0.5 * (low + high) * turns_per_mm;
    table->spacing[axis] = length > 0.0 ? length / cells : 1e-6;
    table->origin[axis] = plan->low[axis] - table->spacing[axis];
    table->size[axis] = (int64_t)cells + 3;
    nodes *= cells + 3.0;
  }
  return nodes;
}

static void turn(float sample[2], float turns) {
  const float angle = (float)(2.0 * SONDE_PI) * (turns - (float)(int32_t)turns);
  const float cosine = cosf(angle), sine = sinf(angle), real_part = sample[0];
  sample[0] = real_part * cosine - sample[1] * sine;
  sample[1] = real_part * sine + sample[1] * cosine;
}

static float plane_wave_turns(const volume_table* table, const float place[3]) {
  return (float)dot(table->turns, (double[]){place[0], place[1], place[2]});
}

static sonde_status tabulate(sonde_context* context, sonde_doppler_plan* plan, int64_t nodes) {
  volume_table* table = &plan->table;
  table->values = sonde_allocate(context, 2 * nodes, sizeof(float));
  float* places = table->values ? sonde_allocate(context, 3 * nodes, sizeof *places) : NULL;
  if (!places)
    return SONDE_ERROR_MEMORY;
  for (int64_t node = 0; node < nodes; ++node)
    for (int64_t axis = 0, rest = node; axis < 3; rest /= table->size[axis++])
      places[3 * node + axis] =
          (float)(table->origin[axis] + (double)(rest % table->size[axis]) * table->spacing[axis]);
  const sonde_status status = sonde_sum_at_places(context, plan, places, nodes, table->values);
  for (int64_t node = 0; node < nodes && status == SONDE_OK; ++node)
    turn(table->values + 2 * node, -plane_wave_turns(table, places + 3 * node));
  sonde_free(places);
  return status;
}

sonde_status sonde_map_sample_volume(sonde_context* context, sonde_doppler_plan* plan) {
  sonde_progress_span(context, 0.0, 0.0);
  SONDE_TRY(find_box(context, plan));
  sonde_progress_span(context, 0.0, 1.0);
  const sonde_doppler_params* params = &plan->params;
  const double nodes = lay_out_table(plan);
  /* A scatterer stays in the box for about half of the pulses. */
  const double samples =
      0.5 * (double)params->spectra * (double)(params->scatterers * params->pulses);
  return params->spectra > 1 && nodes < fmin(samples, MOST_NODES)
             ? tabulate(context, plan, (int64_t)nodes)
             : SONDE_OK;
}

void sonde_interpolate_volume(const volume_table* table, const float place[3], float sample[2]) {
  float weights[3][4];
  int64_t first[3];
  for (int axis = 0; axis < 3; ++axis) {
    const double index = (place[axis] - table->origin[axis]) / table->spacing[axis];
    first[axis] = sonde_min(sonde_max((int64_t)index - 1, 0), table->size[axis] - 4);
    /* Lagrange's cubic through nodes 0 to 3. */
    const float a = (float)(index - (double)first[axis]), b = a - 1.0F, c = a - 2.0F, d = a - 3.0F;
    weights[axis][0] = b * c * d * (-1.0F / 6.0F);
    weights[axis][1] = a * c * d * 0.5F;
    weights[axis][2] = a * b * d * -0.5F;
    weights[axis][3] = a * b * c * (1.0F / 6.0F);
  }
  float row[8] = {0};
  for (int k = 0; k < 4; ++k)
    for (int j = 0; j < 4; ++j) {
      const float* values =
          table->values +
          2 * (((first[2] + k) * table->size[1] + first[1] + j) * table->size[0] + first[0]);
#pragma omp simd
      for (int i = 0; i < 8; ++i)
        row[i] += weights[2][k] * weights[1][j] * values[i];
    }
  for (int part = 0; part < 2; ++part)
    sample[part] = weights[0][0] * row[part] + weights[0][1] * row[2 + part] +
                   weights[0][2] * row[4 + part] + weights[0][3] * row[6 + part];
  turn(sample, plane_wave_turns(table, place));
}
