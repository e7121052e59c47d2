/* Checks an aperture, finds its frame and sorts its monopoles by element. */
#include "ultrasound/probe.h"

#include "core/field.h"
#include "core/vectors.h"
#include "ultrasound/element_table.h"

#include <inttypes.h>
#include <string.h>

enum {
  MOST_ELEMENTS = 1 << 22,
  RUN = 256 /* monopoles that are read at once */
};

enum {
  POSITION = 0,
  NORMAL = 3,
  ELEMENT = 6,
  AREA,
  LENS_DELAY,
  DELAY,
  WEIGHT,
  COLUMNS
};

typedef struct building {
  sonde_context* context;
  sonde_probe* probe;
  sonde_field columns[COLUMNS];
  double total_area;
  bool uneven; /* the delay or the weight varies inside an element */
} building;

sonde_aperture sonde_aperture_defaults(void) {
  return (sonde_aperture){.normal = {[2] = {.constant = 1.0}},
                          .area = {.constant = 1.0},
                          .weight = {.constant = 1.0},
                          .lateral = {1.0, 0.0, 0.0},
                          .emission = {.frequency = 7.6, .bandwidth = 77.0, .cycles = 1.0}};
}

sonde_status sonde_check_emission(sonde_context* context, const sonde_emission* emission) {
  SONDE_TRY(sonde_check_range(context, "Frequency", emission->frequency, 0.01, 1000.0, "MHz"));
  SONDE_TRY(sonde_check_range(context, "Bandwidth", emission->bandwidth, 2.0, 200.0, "percent"));
  if (emission->cycles != 0.0)
    SONDE_TRY(sonde_check_range(context, "Cycles", emission->cycles, 0.1, 2000.0,
                                "periods, or to 0 for a continuous wave"));
  return sonde_check_range(context, "Baffle", emission->baffle, 0, SONDE_BAFFLE_RIGID, "");
}

sonde_status sonde_check_sampling(sonde_context* context, const sonde_probe* probe,
                                  double sampling) {
  const sonde_emission* emission = &probe->info.emission;
  const double nyquist = emission->frequency * (2.0 + 0.01 * emission->bandwidth);
  if (!(sampling >= nyquist))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The RF is sampled at %g MHz, below the Nyquist rate of the transducer's "
                      "band. Set SamplingFrequency to at least %.4g MHz; %.4g is usual.",
                      sampling, nyquist, 4.0 * emission->frequency);
  return sonde_check_range(context, "SamplingFrequency", sampling, nyquist,
                           1000.0 * emission->frequency, "MHz");
}

void sonde_to_probe_frame(const sonde_probe* probe, const double world[3], double local[3]) {
  const double* origin = probe->info.origin;
  const double offset[3] = {world[0] - origin[0], world[1] - origin[1], world[2] - origin[2]};
  for (int axis = 0; axis < 3; ++axis)
    local[axis] = dot(probe->info.axes[axis], offset);
}

/* Stops at the first monopole for which `visit` gives false, and gives its number, or else -1. */
static inline int64_t visit_monopoles(building* state, bool (*visit)(building*, double*)) {
  double run[COLUMNS][RUN];
  for (int64_t first = 0; first < state->probe->count; first += RUN) {
    const int64_t count = sonde_min(RUN, state->probe->count - first);
    for (int column = 0; column < COLUMNS; ++column)
      sonde_field_read(&state->columns[column], first, count, SONDE_FLOAT64, run[column]);
    for (int64_t i = 0; i < count; ++i) {
      double row[COLUMNS];
      for (int column = 0; column < COLUMNS; ++column)
        row[column] = run[column][i];
      if (isnan(row[DELAY]) || row[WEIGHT] == 0.0)
        row[WEIGHT] = 0.0, row[DELAY] = isfinite(row[DELAY]) ? row[DELAY] : 0.0;
      if (!visit(state, row))
        return first + i;
    }
  }
  return -1;
}

static bool survey(building* state, double* row) {
  sonde_probe_info* info = &state->probe->info;
  for (int column = 0; column < COLUMNS; ++column)
    if (!(fabs(row[column]) < 1e15))
      return false;
  if (!(row[AREA] > 0.0) || !(dot(row + NORMAL, row + NORMAL) > 1e-12) || row[ELEMENT] < 0.0 ||
      row[ELEMENT] >= MOST_ELEMENTS || row[ELEMENT] != (double)(int32_t)row[ELEMENT])
    return false;
  for (int axis = 0; axis < 3; ++axis) {
    info->origin[axis] += row[AREA] * row[POSITION + axis];
    info->axes[2][axis] += row[AREA] * row[NORMAL + axis];
  }
  info->elements = sonde_max(info->elements, (int64_t)row[ELEMENT] + 1);
  state->total_area += row[AREA];
  return true;
}

static void choose_axes(building* state, const double lateral[3]) {
  sonde_probe_info* info = &state->probe->info;
  double *x = info->axes[0], *y = info->axes[1], *z = info->axes[2];
  for (int axis = 0; axis < 3; ++axis) {
    info->origin[axis] /= state->total_area;
    z[axis] /= state->total_area;
  }
  if (!normalize(z)) /* a closed ring */
    z[0] = z[1] = 0.0, z[2] = 1.0;
  const double* const guesses[] = {lateral, (double[]){1.0, 0.0, 0.0}, (double[]){0.0, 1.0, 0.0}};
  for (int guess = 0; guess < 3 && (guess == 0 || !normalize(x)); ++guess)
    for (int axis = 0; axis < 3; ++axis)
      x[axis] = guesses[guess][axis] - dot(guesses[guess], z) * z[axis];
  normalize(x);
  cross(z, x, y);
}

/* An element's transmit is that of its strongest monopole. */
static bool count_element(building* state, double* row) {
  sonde_probe* probe = state->probe;
  const int32_t element = (int32_t)row[ELEMENT];
  const bool is_first = probe->groups[element].end++ == 0;
  state->uneven =
      state->uneven ||
      (!is_first && (row[DELAY] != probe->delay[element] || row[WEIGHT] != probe->weight[element]));
  if (is_first || fabs(row[WEIGHT]) > fabs(probe->weight[element])) {
    probe->delay[element] = row[DELAY];
    probe->weight[element] = row[WEIGHT];
  }
  double local[3];
  sonde_to_probe_frame(probe, row + POSITION, local);
  probe->info.high[2] = local[2] > probe->info.high[2] ? local[2] : probe->info.high[2];
  return true;
}

static bool place_monopole(building* state, double* row) {
  sonde_probe* probe = state->probe;
  const int32_t element = (int32_t)row[ELEMENT], at = probe->groups[element].end++;
  probe_element* sums = &probe->elements[element];
  double local[3], normal[3];
  sonde_to_probe_frame(probe, row + POSITION, local);
  normalize(row + NORMAL);
  local[1] = probe->info.emission.line_sources ? 0.0 : local[1];
  monopole* placed = &probe->monopoles[at];
  for (int axis = 0; axis < 3; ++axis) {
    normal[axis] = dot(probe->info.axes[axis], row + NORMAL);
    placed->position[axis] = (float)local[axis];
    placed->normal[axis] = (float)normal[axis];
    sums->centre[axis] += row[AREA] * local[axis];
    sums->normal[axis] += row[AREA] * normal[axis];
    sums->variance[axis] += row[AREA] * local[axis] * local[axis];
  }
  placed->area = (float)row[AREA];
  placed->delay = (float)row[LENS_DELAY];
  sums->area += row[AREA];
  sums->lens_delay += row[AREA] * row[LENS_DELAY];
  probe->element_of[at] = element;
  if (probe->own) {
    const bool active = row[WEIGHT] != 0.0;
    const double lag = active ? row[DELAY] - probe->delay[element] : 0.0;
    probe->own[at] = *placed;
    probe->own[at].delay += (float)lag;
    probe->own[at].area *= active ? (float)(row[WEIGHT] / probe->weight[element]) : 0.0F;
    probe->own_lead = fmax(probe->own_lead, -lag);
    probe->own_lag = fmax(probe->own_lag, lag);
  }
  return true;
}

static void finish_element(sonde_probe* probe, int64_t index) {
  probe_element* element = &probe->elements[index];
  emitter_group* group = &probe->groups[index];
  if (group->first == group->end)
    return;
  const monopole* first = &probe->monopoles[group->first];
  memcpy(group->low, first->position, sizeof group->low);
  memcpy(group->high, first->position, sizeof group->high);
  group->earliest = group->latest = first->delay;
  group->strength = (float)element->area;
  for (const monopole* at = first; at < probe->monopoles + group->end; ++at) {
    for (int axis = 0; axis < 3; ++axis) {
      const float place = at->position[axis];
      group->low[axis] = place < group->low[axis] ? place : group->low[axis];
      group->high[axis] = place > group->high[axis] ? place : group->high[axis];
    }
    group->earliest = at->delay < group->earliest ? at->delay : group->earliest;
    group->latest = at->delay > group->latest ? at->delay : group->latest;
  }
  for (int axis = 0; axis < 3; ++axis) {
    element->centre[axis] /= element->area;
    element->variance[axis] =
        fmax(element->variance[axis] / element->area - pow(element->centre[axis], 2), 0.0);
    element->normal[axis] /= element->area;
    probe->info.low[axis] = fmin(probe->info.low[axis], group->low[axis]);
    probe->info.high[axis] = fmax(probe->info.high[axis], group->high[axis]);
  }
  normalize(element->normal);
  element->lens_delay /= element->area;
  probe->info.row_span = fmax(probe->info.row_span, 2.0 * fabs(element->centre[1]));
}

static sonde_status build(building* state, const double lateral[3]) {
  sonde_context* context = state->context;
  sonde_probe* probe = state->probe;
  sonde_probe_info* info = &probe->info;
  const int64_t bad = visit_monopoles(state, survey);
  if (bad >= 0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Monopole %" PRId64 " of the transducer cannot be used. Give each finite "
                      "values, a normal, a positive Area and a whole Element from 0.",
                      bad);
  choose_axes(state, lateral);
  info->delay = probe->delay = sonde_allocate_zeros(context, info->elements, sizeof *probe->delay);
  info->weight = probe->weight =
      sonde_allocate_zeros(context, info->elements, sizeof *probe->weight);
  probe->elements = sonde_allocate_zeros(context, info->elements, sizeof *probe->elements);
  probe->groups = sonde_allocate_zeros(context, info->elements, sizeof *probe->groups);
  probe->monopoles = sonde_allocate(context, probe->count, sizeof *probe->monopoles);
  probe->element_of = sonde_allocate(context, probe->count, sizeof *probe->element_of);
  if (!probe->delay || !probe->weight || !probe->elements || !probe->groups || !probe->monopoles ||
      !probe->element_of)
    return SONDE_ERROR_MEMORY;

  visit_monopoles(state, count_element);
  for (int axis = 0; axis < 3; ++axis)
    info->origin[axis] += info->high[2] * info->axes[2][axis];
  info->high[2] = 0.0;
  int32_t placed = 0;
  for (emitter_group* group = probe->groups; group < probe->groups + info->elements; ++group) {
    group->first = placed;
    placed += group->end;
    group->end = group->first;
  }
  if (state->uneven)
    probe->own = sonde_allocate(context, probe->count, sizeof *probe->own);
  if (state->uneven && !probe->own)
    return SONDE_ERROR_MEMORY;
  visit_monopoles(state, place_monopole);
  for (int64_t element = 0; element < info->elements; ++element)
    finish_element(probe, element);
  const double area = state->total_area / (double)probe->count;
  probe->nearest = info->emission.line_sources ? area / 8.0 : sqrt(area / (4.0 * SONDE_PI));
  return sonde_recognise_elements(context, probe);
}

sonde_status sonde_probe_create(sonde_context* context, const sonde_aperture* aperture,
                                sonde_probe** probe) {
  if (probe)
    *probe = NULL;
  SONDE_BEGIN(context);
  if (!aperture || !probe)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(sonde_check_emission(context, &aperture->emission));
  SONDE_TRY(
      sonde_check_range(context, "The count of monopoles", (double)aperture->count, 1, 1e9, ""));
  building state = {.context = context,
                    .columns = {aperture->position[0], aperture->position[1], aperture->position[2],
                                aperture->normal[0], aperture->normal[1], aperture->normal[2],
                                aperture->element, aperture->area, aperture->lens_delay,
                                aperture->delay, aperture->weight}};
  SONDE_TRY(sonde_check_inputs(context, "An array of the aperture", state.columns, COLUMNS,
                               (int64_t[]){aperture->count, 1, 1}));
  state.probe = sonde_allocate_zeros(context, 1, sizeof *state.probe);
  if (!state.probe)
    return SONDE_ERROR_MEMORY;
  state.probe->count = aperture->count;
  state.probe->info.emission = aperture->emission;
  const sonde_status status = build(&state, aperture->lateral);
  if (status == SONDE_OK)
    *probe = state.probe;
  else
    sonde_probe_destroy(state.probe);
  return status;
}

void sonde_probe_destroy(sonde_probe* probe) {
  if (!probe)
    return;
  sonde_destroy_table(probe->table);
  void* const parts[] = {probe->monopoles, probe->own,   probe->element_of, probe->elements,
                         probe->groups,    probe->delay, probe->weight,     probe};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i)
    sonde_free(parts[i]);
}

void sonde_probe_set_summation(sonde_probe* probe, sonde_summation summation) {
  if (probe)
    probe->summation = summation;
}

const sonde_probe_info* sonde_probe_describe(const sonde_probe* probe) {
  return probe ? &probe->info : NULL;
}

double sonde_transmit_weight(const sonde_probe* probe, const sonde_transmits* transmits,
                             int64_t transmit, int64_t element) {
  const int64_t at = transmit * probe->info.elements + element;
  if (isnan(transmits->delay[at]) || probe->elements[element].area == 0.0)
    return 0.0;
  return transmits->weight ? transmits->weight[at] : 1.0;
}

sonde_status sonde_resolve_transmits(sonde_context* context, const sonde_probe* probe,
                                     const sonde_transmits* given, sonde_transmits* resolved) {
  *resolved = given->count == 0 ? (sonde_transmits){1, probe->delay, probe->weight} : *given;
  if (resolved->count < 0 || !resolved->delay)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The transmits have no delays. Give them, or a count of 0 for the probe's "
                      "own transmit.");
  const double longest_delay = MOST_WAVELENGTHS / probe->info.emission.frequency;
  for (int64_t transmit = 0; transmit < resolved->count; ++transmit) {
    bool any = false;
    for (int64_t element = 0; element < probe->info.elements; ++element) {
      const double weight = sonde_transmit_weight(probe, resolved, transmit, element);
      const double delay = resolved->delay[transmit * probe->info.elements + element];
      if (weight != 0.0 && !(fabs(weight) < 1e15 && fabs(delay) < longest_delay))
        return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                          "Element %" PRId64 " of transmit %" PRId64 " has the delay %g and the "
                          "weight %g. Give finite weights, and delays in microseconds below %g.",
                          element, transmit, delay, weight, longest_delay);
      any = any || weight != 0.0;
    }
    if (!any)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "No element is active in transmit %" PRId64 ". Give at least one a delay "
                        "that is a number, and a Weight other than 0.",
                        transmit);
  }
  return SONDE_OK;
}
