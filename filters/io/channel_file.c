#include "filters/io/channel_file.h"

#include "core/vectors.h"

enum {
  MOST_CHANNELS = 1 << 16,
  MOST_DELAYS = 1 << 26
};

static void read_planes(sonde_job* job, const channel_signal* signal, int64_t first, int64_t count,
                        float* const parts[2]) {
  const sonde_hdf5_dataset* datasets = signal->source;
  const int axes = datasets->axes;
  for (int64_t plane = 0; plane < count; ++plane) {
    int64_t start[HDF5_MOST_AXES] = {0}, size[HDF5_MOST_AXES];
    for (int64_t axis = axes - 1, rest = first + plane; axis >= 0; --axis) {
      size[axis] = axis >= axes - 2 ? datasets->size[axis] : 1;
      if (axis < axes - 2) {
        start[axis] = rest % datasets->size[axis];
        rest /= datasets->size[axis];
      }
    }
    for (int part = 0; part < 2 && parts[part]; ++part)
      hdf5_read(job, &datasets[part], start, size, SONDE_FLOAT32,
                parts[part] + plane * signal->samples * signal->elements);
  }
}

channel_signal channel_signal_of(sonde_job* job, const sonde_hdf5_dataset* parts, int count) {
  const int axes = parts->axes;
  channel_signal signal = {.planes = 1,
                           .parts = count,
                           .read = read_planes,
                           .source = job_copy(job, parts, count, sizeof *parts)};
  for (int axis = 0; axis < axes - 2; ++axis)
    signal.planes *= parts->size[axis];
  if (axes < 2 || axes > 4 || signal.planes * parts->size[axes - 1] * parts->size[axes - 2] == 0 ||
      parts[count - 1].axes != axes ||
      memcmp(parts[count - 1].size, parts->size, sizeof parts->size) != 0)
    REFUSE_CHANNELS(
        job, parts->file,
        "has no samples by elements by transmits by frames in %s. Save the data in that "
        "order, with both parts of one size.",
        parts->name);
  signal.samples = parts->size[axes - 1];
  signal.elements = parts->size[axes - 2];
  return signal;
}

channel_signal channel_signal_at(sonde_job* job, const sonde_hdf5_file* hdf5, const char* name) {
  const char* real = text_of(job, "%s/real", name);
  if (!hdf5_has(hdf5, real))
    return channel_signal_of(job, (sonde_hdf5_dataset[]){hdf5_open_dataset(job, hdf5, name)}, 1);
  const sonde_hdf5_dataset parts[] = {hdf5_open_dataset(job, hdf5, real),
                                      hdf5_open_dataset(job, hdf5, text_of(job, "%s/imag", name))};
  return channel_signal_of(job, parts, 2);
}

static double required_number(sonde_job* job, const sonde_hdf5_file* hdf5, const char* group,
                              const char* name) {
  const double value = hdf5_number(job, hdf5, text_of(job, "%s/%s", group, name), NAN);
  if (isnan(value))
    REFUSE_CHANNELS(job, hdf5, "lacks the number %s/%s. Save the data with it.", group, name);
  return value;
}

channel_file channel_file_at(sonde_job* job, const sonde_hdf5_file* hdf5, const char* group) {
  channel_file file = {hdf5->path, channel_signal_at(job, hdf5, text_of(job, "%s/data", group))};
  file.sampling_frequency = 1e-6 * required_number(job, hdf5, group, "sampling_frequency");
  file.start_time = 1e6 * required_number(job, hdf5, group, "initial_time");
  file.sound_speed = required_number(job, hdf5, group, "sound_speed");
  file.prf = 1e-3 * hdf5_number(job, hdf5, text_of(job, "%s/PRF", group), 0.0);
  /* Complex values that were not demodulated are the analytic signal, whose real part is the RF. */
  file.frequency =
      1e-6 * hdf5_number(job, hdf5, text_of(job, "%s/modulation_frequency", group), 0.0);
  file.demodulation_frequency = file.signal.parts == 2 ? file.frequency : 0.0;
  return file;
}

const double* read_element_table(sonde_job* job, const sonde_hdf5_file* hdf5, const char* name,
                                 int64_t columns, channel_file* file) {
  const int64_t count = file->signal.elements;
  const sonde_numbers table = hdf5_numbers(job, hdf5, name);
  if (table.count != columns * count || hdf5_open_dataset(job, hdf5, name).size[0] != columns)
    REFUSE_CHANNELS(job, file,
                    "has %lld channels, but no %lld values for each in %s. Save the data with the "
                    "probe that recorded them.",
                    (long long)count, (long long)columns, name);
  file->elements = NEW(job, sonde_element_pose, count);
  for (int64_t i = 0; i < count; ++i) {
    for (int axis = 0; axis < 3; ++axis)
      file->elements[i].centre[axis] = 1e3 * table.at[axis * count + i];
    for (int axis = 0; axis < 2 && columns > 4; ++axis)
      file->elements[i].tilt[axis] = table.at[(3 + axis) * count + i] / SONDE_RADIANS_PER_DEGREE;
  }
  return table.at;
}

void add_transmits(sonde_job* job, channel_file* file, int64_t count) {
  const int64_t elements = file->signal.elements;
  if (count < 1 || file->signal.planes % count != 0 || count > MOST_DELAYS / elements)
    REFUSE_CHANNELS(job, file,
                    "describes %lld transmits, which do not fit its %lld records of all elements. "
                    "Save the data with their own sequence.",
                    (long long)count, (long long)file->signal.planes);
  file->transmits = count;
  file->delays = NEW(job, double, count* elements);
  file->weights = NEW(job, double, count* elements);
  for (int64_t i = 0; i < count * elements; ++i)
    file->weights[i] = 1.0;
}

void set_plane_wave(channel_file* file, int64_t transmit, const double direction[3], double time) {
  for (int64_t i = 0; i < file->signal.elements; ++i)
    file->delays[transmit * file->signal.elements + i] =
        time + 1e3 * dot(file->elements[i].centre, direction) / file->sound_speed;
}

static void require_within(sonde_job* job, const channel_file* file, const char* what, double value,
                           double least, double most, const char* unit) {
  if (!(value >= least && value <= most))
    REFUSE_CHANNELS(job, file,
                    "gives %s of %g %s, which no scan has. Save its numbers in SI units.", what,
                    value, unit);
}

void check_channel_file(sonde_job* job, const channel_file* file) {
  require_within(job, file, "a count", (double)file->signal.elements, 1, MOST_CHANNELS, "channels");
  require_within(job, file, "a sampling frequency", file->sampling_frequency, 0.005, 1e4, "MHz");
  require_within(job, file, "a speed of sound", file->sound_speed, 50.0, 20000.0, "m/s");
  require_within(job, file, "a first sample's time", file->start_time, -1e4, 1e4, "us");
  require_within(job, file, "a PRF", file->prf, 0.0, 1e4, "kHz");
  if (file->frequency != 0.0)
    require_within(job, file, "a frequency", file->frequency, 0.01, 1000.0, "MHz");
  require_within(job, file, "a bandwidth", file->bandwidth, 0.0, 200.0, "%");
  for (int64_t i = 0; i < file->signal.elements; ++i)
    require_within(job, file, "an element's distance from the origin",
                   sqrt(dot(file->elements[i].centre, file->elements[i].centre)), 0.0, 1000.0,
                   "mm");
  for (int64_t i = 0; i < file->transmits * file->signal.elements; ++i)
    if (!isnan(file->delays[i]))
      require_within(job, file, "a transmit delay", file->delays[i], -1e4, 1e4, "us");
}
