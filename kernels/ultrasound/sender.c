#include "ultrasound/sender.h"

#include "core/field.h"
#include "core/parallel.h"
#include "core/vectors.h"
#include "ultrasound/pulse_table.h"

enum {
  RUN = 512, /* points that are read at once */
  POINTS_IN_TASK = 16 * RUN
};

sonde_medium sonde_medium_defaults(void) {
  return (sonde_medium){.sound_speed = 1540.0, .attenuation_exponent = 1.0};
}

sonde_sites sonde_sites_defaults(void) { return (sonde_sites){.length_unit = 1.0}; }

sonde_status sonde_check_medium(sonde_context* context, const sonde_medium* medium) {
  SONDE_TRY(sonde_check_sound_speed(context, medium->sound_speed));
  SONDE_TRY(
      sonde_check_range(context, "Attenuation", medium->attenuation, 0.0, 100.0, "dB/cm/MHz"));
  return sonde_check_range(context, "AttenuationExponent", medium->attenuation_exponent, 0.0, 3.0,
                           "");
}

sonde_status sonde_require_pulse(sonde_context* context, const sonde_probe* probe) {
  if (probe->info.emission.cycles > 0.0)
    return SONDE_OK;
  return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                    "The transducer sends a continuous wave, whose echoes have no time of arrival. "
                    "Set its Cycles to more than 0.");
}

/* Bins that hold all arrivals from a group at any one point. */
static double group_width(const propagation* medium, const emitter_group* group) {
  const double low[3] = {group->low[0], group->low[1], group->low[2]};
  const double high[3] = {group->high[0], group->high[1], group->high[2]};
  return ceil(distance_between(low, high) * medium->bins_per_mm +
              (group->latest - group->earliest) * medium->bins_per_us) +
         BIN_MARGIN + 2 * STRIP_MARGIN;
}

void sonde_delay_range(const sender* from, double range[2]) {
  range[0] = INFINITY, range[1] = -INFINITY;
  for (int64_t transmit = 0; transmit < from->transmits; ++transmit) {
    range[0] = fmin(range[0], from->groups[transmit].earliest);
    range[1] = fmax(range[1], from->groups[transmit].latest);
  }
}

double sonde_probe_radius(const sonde_probe* probe) {
  double corner[3];
  for (int axis = 0; axis < 3; ++axis)
    corner[axis] = fmax(-probe->info.low[axis], probe->info.high[axis]);
  return sqrt(dot(corner, corner)) + probe->nearest;
}

static void include_element(emitter_group* group, int32_t index, const emitter_group* element,
                            firing fired) {
  const bool is_first = group->first == group->end;
  group->first = is_first ? index : group->first;
  group->end = index + 1;
  for (int axis = 0; axis < 3; ++axis) {
    group->low[axis] = fminf(is_first ? INFINITY : group->low[axis], element->low[axis]);
    group->high[axis] = fmaxf(is_first ? -INFINITY : group->high[axis], element->high[axis]);
  }
  group->earliest = fminf(is_first ? INFINITY : group->earliest, element->earliest + fired.delay);
  group->latest = fmaxf(is_first ? -INFINITY : group->latest, element->latest + fired.delay);
  group->strength += fabsf(fired.weight) * element->strength;
}

sonde_status sonde_sender_create(sonde_context* context, const sonde_probe* probe,
                                 const sonde_medium* medium, const sonde_transmits* transmits,
                                 sender* from) {
  const sonde_emission* emission = &probe->info.emission;
  const double wavelength = 1e-3 * medium->sound_speed / emission->frequency;
  const bool own = probe->own && transmits->delay == probe->delay;
  const int64_t elements = probe->info.elements;
  *from = (sender){.medium = {.bins_per_mm = (float)(BINS_PER_PERIOD / wavelength),
                              .bins_per_us = (float)(BINS_PER_PERIOD * emission->frequency),
                              .loss = (float)sonde_loss_at(medium, emission->frequency),
                              .nearest_squared = (float)(probe->nearest * probe->nearest),
                              .soft_baffle = emission->baffle == SONDE_BAFFLE_SOFT,
                              .line_sources = emission->line_sources},
                   .sources = {own ? probe->own : probe->monopoles, probe->monopoles,
                               probe->element_of, probe->groups, probe->count},
                   .elements = elements,
                   .transmits = transmits->count,
                   .firings = sonde_allocate(context, transmits->count * elements, sizeof(firing)),
                   .groups = sonde_allocate(context, transmits->count, sizeof(emitter_group)),
                   .pulse = {.taps = 1}};
  if (!from->firings || !from->groups)
    return SONDE_ERROR_MEMORY;
  /* Rayleigh's k / 2 pi, and for line sources its integral along y. */
  const double gain = emission->line_sources ? 1.0 / sqrt(wavelength) : 1.0 / wavelength;
  for (int64_t transmit = 0; transmit < transmits->count; ++transmit) {
    emitter_group group = {0};
    for (int64_t element = 0; element < elements; ++element) {
      const int64_t at = transmit * elements + element;
      const double weight = sonde_transmit_weight(probe, transmits, transmit, element);
      from->firings[at] =
          (firing){weight != 0.0 ? (float)transmits->delay[at] : 0.0F, (float)(gain * weight)};
      if (weight != 0.0)
        include_element(&group, (int32_t)element, &probe->groups[element], from->firings[at]);
    }
    group.earliest -= own ? (float)probe->own_lead : 0.0F;
    group.latest += own ? (float)probe->own_lag : 0.0F;
    const double width = group_width(&from->medium, &group);
    if (!(width < MOST_WAVELENGTHS * BINS_PER_PERIOD / 4.0))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The aperture and its delays span %.3g wavelengths. Check that lengths are "
                        "in mm, delays in microseconds and Frequency in MHz.",
                        width / BINS_PER_PERIOD);
    from->groups[transmit] = group;
    from->width = (int32_t)sonde_max(from->width, (int64_t)width);
  }
  double width = 0.0;
  for (int64_t element = 0; element < elements; ++element)
    width = fmax(width, group_width(&from->medium, &probe->groups[element]));
  from->element_width = (int32_t)fmin(width, 1e9);
  return sonde_check_range(context, "The span of an element with its LensDelay",
                           width / BINS_PER_PERIOD, 0.0, MOST_WAVELENGTHS / 4.0, "wavelengths");
}

void sonde_sender_release(sender* from) {
  sonde_free(from->firings);
  sonde_free(from->groups);
  sonde_free(from->pulse.values);
}

sonde_status sonde_check_sites(sonde_context* context, const sonde_sites* sites) {
  SONDE_TRY(sonde_check_size(context, "The list of points", sites->size));
  SONDE_TRY(sonde_check_range(context, "The unit of length", sites->length_unit, 1e-9, 1e9, "mm"));
  return sonde_check_inputs(context, "A position", sites->position, 3, sites->size);
}

sonde_status sonde_points_create(sonde_context* context, int64_t capacity, point_list* points) {
  const int64_t length = capacity + SONDE_WIDEST_LANE;
  float* memory = sonde_allocate_zeros(context, 4 * length, sizeof *memory);
  if (!memory)
    return SONDE_ERROR_MEMORY;
  *points = (point_list){0, {memory, memory + length, memory + 2 * length}, memory + 3 * length};
  return SONDE_OK;
}

typedef struct reading {
  const sonde_probe* probe;
  const sonde_sites* sites;
  double reach;
  int64_t first;
  const point_list* points;
  int64_t* too_far;
} reading;

static void read_some(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const reading* job = untyped;
  const sonde_probe* probe = job->probe;
  const sonde_sites* sites = job->sites;
  const int64_t done = task * POINTS_IN_TASK, first = job->first + done, *size = sites->size;
  const int64_t count = sonde_min(POINTS_IN_TASK, job->points->count - done);
  const point_list points = points_from(job->points, done, count);
  int64_t index[3] = {first % size[0], first / size[0] % size[1], first / size[0] / size[1]};
  double run[3][RUN];
  int64_t too_far = 0;
  for (int64_t i = 0; i < count; ++i) {
    double world[3], local[3];
    for (int axis = 0; axis < 3; ++axis) {
      if (i % RUN == 0)
        sonde_field_read(&sites->position[axis], first + i, sonde_min(RUN, count - i),
                         SONDE_FLOAT64, run[axis]);
      world[axis] = sites->origin[axis] + run[axis][i % RUN];
      for (int along = 0; along < 3; ++along)
        world[axis] += (double)index[along] * sites->step[along][axis];
      world[axis] *= sites->length_unit;
    }
    sonde_to_probe_frame(probe, world, local);
    const bool finite = isfinite(dot(local, local));
    local[1] = probe->info.emission.line_sources ? 0.0 : local[1];
    const double squared = dot(local, local);
    const bool usable = finite && squared < job->reach * job->reach;
    too_far += finite && !usable;
    for (int axis = 0; axis < 3; ++axis)
      points.position[axis][i] = usable ? (float)local[axis] : 0.0F;
    points.amplitude[i] = usable ? 1.0F : 0.0F;
    for (int axis = 0; axis < 3 && ++index[axis] == size[axis]; ++axis)
      index[axis] = 0;
  }
  __atomic_fetch_add(job->too_far, too_far, __ATOMIC_RELAXED);
}

sonde_status sonde_read_points(sonde_context* context, const sonde_probe* probe,
                               const sonde_medium* medium, const sonde_sites* sites, int64_t first,
                               int64_t count, point_list* points, int64_t* too_far) {
  const double wavelength = 1e-3 * medium->sound_speed / probe->info.emission.frequency;
  reading job = {probe, sites, MOST_WAVELENGTHS * wavelength, first, points};
  job.too_far = too_far;
  points->count = count;
  return sonde_parallel_step(context, sonde_divide_up(count, POINTS_IN_TASK), read_some, &job);
}
