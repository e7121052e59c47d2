/* The Ultrasound File Format of Rodriguez-Molares and others, "The UltraSound ToolBox". Time 0 is
 * when a wave passes the origin, less that wave's delay. */
#include "filters/core/box.h"
#include "filters/io/channel_file.h"

#include <stdlib.h>

enum wavefront {
  PLANE,
  SPHERICAL
};

enum {
  MOST_DEPTH = 2, /* of the groups that are searched */
  MOST_GROUPS = 4096,
  GEOMETRY_COLUMNS = 7 /* the last two are the width and the height */
};

sonde_texts uff_groups(sonde_job* job, const sonde_hdf5_file* hdf5) {
  sonde_texts found = {0}, level = {0};
  APPEND(job, level, "");
  for (int depth = 0; depth < MOST_DEPTH && found.count == 0; ++depth) {
    sonde_texts next = {0};
    for (int64_t g = 0; g < level.count && next.count < MOST_GROUPS; ++g) {
      const sonde_texts names = hdf5_members(job, hdf5, text_of(job, "%s/", level.at[g]));
      for (int64_t i = 0; i < names.count; ++i) {
        const char* path = text_of(job, "%s/%s", level.at[g], names.at[i]);
        APPEND(job, next, path);
        if (hdf5_has(hdf5, text_of(job, "%s/data", path)) &&
            text_is(hdf5_class_of(job, hdf5, path), "uff.channel_data"))
          APPEND(job, found, path + 1);
      }
    }
    level = next;
  }
  return found;
}

typedef struct wave {
  const char* group;
  enum wavefront front;
  sonde_vector direction, source; /* of the source from the origin; in mm */
  double distance, delay;
  int64_t nearest; /* element to the source */
} wave;

static double number_in(sonde_job* job, const sonde_hdf5_file* hdf5, const char* group,
                        const char* name, double otherwise) {
  return hdf5_number(job, hdf5, text_of(job, "%s/%s", group, name), otherwise);
}

static double gap_to(const channel_file* file, int64_t element, sonde_vector point) {
  return distance_between(file->elements[element].centre, point.at);
}

static wave read_wave(sonde_job* job, const sonde_hdf5_file* hdf5, const channel_file* file,
                      const char* group) {
  const double front = number_in(job, hdf5, group, "wavefront", SPHERICAL);
  const double azimuth = number_in(job, hdf5, group, "source/azimuth", NAN);
  const double elevation = number_in(job, hdf5, group, "source/elevation", 0.0);
  wave read = {
      group,
      .direction = {{sin(azimuth) * cos(elevation), sin(elevation), cos(azimuth) * cos(elevation)}},
      .distance = 1e3 * number_in(job, hdf5, group, "source/distance", INFINITY),
      .delay = 1e6 * number_in(job, hdf5, group, "delay", 0.0)};
  if (front != PLANE && front != SPHERICAL)
    REFUSE_CHANNELS(
        job, file, "has no plane or spherical wave in %s. Photoacoustic data are not read.", group);
  if (!isfinite(azimuth + elevation + read.delay) || isnan(read.distance))
    REFUSE_CHANNELS(job, file,
                    "has no source with an azimuth in %s. Save the data with their sequence.",
                    group);
  read.front = front == PLANE || isinf(read.distance) ? PLANE : SPHERICAL;
  if (read.front == SPHERICAL) {
    read.source = vector_scaled(read.direction, read.distance);
    for (int64_t i = 1; i < file->signal.elements; ++i)
      if (gap_to(file, i, read.source) < gap_to(file, read.nearest, read.source))
        read.nearest = i;
  }
  return read;
}

/* Whether the foci keep their distance from the array, as in a line scan, and not from its centre,
 * as in a sector. */
static bool foci_walk(const channel_file* file, const wave* waves) {
  double low[2] = {INFINITY, INFINITY}, high[2] = {0.0, 0.0};
  for (const wave* at = waves; at < waves + file->transmits; ++at) {
    if (at->front == PLANE || at->source.at[2] <= file->elements[at->nearest].centre[2])
      return false;
    const double gaps[] = {gap_to(file, at->nearest, at->source), fabs(at->distance)};
    for (int k = 0; k < 2; ++k) {
      low[k] = fmin(low[k], gaps[k]);
      high[k] = fmax(high[k], gaps[k]);
    }
  }
  return high[0] - low[0] < high[1] - low[1];
}

/* Gives false if the file's weights tell no elements apart. */
static bool read_weights(sonde_job* job, const sonde_hdf5_file* hdf5, const wave* sent,
                         int64_t elements, double* weights) {
  static const char* const names[] = {"apodization/apodization_vector", "apodization_values"};
  for (int64_t k = 0; k < COUNT_OF(names); ++k) {
    const sonde_numbers read =
        hdf5_numbers(job, hdf5, text_of(job, "%s/%s", sent->group, names[k]));
    for (int64_t i = 1; read.count == elements && i < elements; ++i)
      if (read.at[i] != read.at[0]) {
        memcpy(weights, read.at, (size_t)elements * sizeof *weights);
        return true;
      }
  }
  return false;
}

/* Few files say which elements were on. A source on an element is that element alone. A line's
 * aperture lies under its focus, is half as wide as that is deep, and ends with the array. */
static void guess_weights(const channel_file* file, const wave* sent, bool walks, double* weights) {
  const int64_t last = file->signal.elements - 1, middle = sent->nearest;
  const double depth = gap_to(file, middle, sent->source);
  const bool is_on_element = sent->front == SPHERICAL && depth < 0.5 * file->element_size[0];
  const int64_t most = sonde_max(sonde_min(middle, last - middle), 4);
  for (int64_t i = 0; i <= last && (is_on_element || walks); ++i)
    weights[i] =
        i == middle || (!is_on_element && llabs(i - middle) <= most &&
                        gap_to(file, i, vector_of(file->elements[middle].centre)) < 0.25 * depth);
}

/* The toolbox counts a source with a negative z as behind the array, and any other as a focus. */
static void set_spherical_wave(channel_file* file, int64_t transmit, const wave* sent) {
  const double sign = sent->source.at[2] < -0.01 ? 1.0 : -1.0;
  for (int64_t i = 0; i < file->signal.elements; ++i)
    file->delays[transmit * file->signal.elements + i] =
        1e3 * sign * (gap_to(file, i, sent->source) - fabs(sent->distance)) / file->sound_speed -
        sent->delay;
}

static void read_sequence(sonde_job* job, const sonde_hdf5_file* hdf5, const char* group,
                          channel_file* file) {
  const char* sequence = text_of(job, "%s/sequence", group);
  const bool is_single = hdf5_has(hdf5, text_of(job, "%s/source", sequence));
  const sonde_texts names = hdf5_members(job, hdf5, sequence);
  add_transmits(job, file, is_single ? 1 : names.count);
  wave* waves = NEW(job, wave, file->transmits);
  for (int64_t i = 0; i < file->transmits; ++i)
    waves[i] = read_wave(job, hdf5, file,
                         is_single ? sequence : text_of(job, "%s/%s", sequence, names.at[i]));
  const bool walks = foci_walk(file, waves);
  for (int64_t i = 0; i < file->transmits; ++i) {
    double* weights = file->weights + i * file->signal.elements;
    if (waves[i].front == PLANE)
      set_plane_wave(file, i, waves[i].direction.at, -waves[i].delay);
    else
      set_spherical_wave(file, i, &waves[i]);
    if (!read_weights(job, hdf5, &waves[i], file->signal.elements, weights))
      guess_weights(file, &waves[i], walks, weights);
  }
}

channel_file uff_read(sonde_job* job, const sonde_hdf5_file* hdf5, const char* group) {
  channel_file file = channel_file_at(job, hdf5, group);
  const double* table = read_element_table(job, hdf5, text_of(job, "%s/probe/geometry", group),
                                           GEOMETRY_COLUMNS, &file);
  for (int axis = 0; axis < 2; ++axis)
    file.element_size[axis] = 1e3 * table[(GEOMETRY_COLUMNS - 2 + axis) * file.signal.elements];
  const double frequency = 1e-6 * number_in(job, hdf5, group, "pulse/center_frequency", 0.0);
  file.frequency = frequency > 0.0 ? frequency : file.frequency;
  /* Some files hold per cent in spite of the name. */
  const double band = number_in(job, hdf5, group, "pulse/fractional_bandwidth", 0.0);
  file.bandwidth = band > 2.0 ? band : 100.0 * band;
  read_sequence(job, hdf5, group, &file);
  return file;
}
