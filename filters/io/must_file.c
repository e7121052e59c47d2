/* The variables of Garcia's MUST toolbox in a MAT file: RF or IQ, and the struct param. */
#include "filters/core/input.h"
#include "filters/io/mat_file.h"

typedef struct layout {
  const mat_file* mat;
  const char *path, *signal, *parameters;
} layout;

static const char* variable_like(const mat_file* mat, const char* name) {
  const sonde_texts names = mat_variables(mat);
  for (int64_t i = 0; i < names.count; ++i)
    if (is_spelled_like(names.at[i], name))
      return names.at[i];
  return NULL;
}

static layout layout_of(sonde_job* job, const char* path) {
  const mat_file* mat = mat_open(job, path);
  return (layout){mat, path, text_or(variable_like(mat, "RF"), variable_like(mat, "IQ")),
                  variable_like(mat, "param")};
}

static double parameter(sonde_job* job, const layout* from, const char* name, double otherwise) {
  const sonde_numbers values = mat_field(job, from->mat, from->parameters, name, NULL);
  return values.count == 1 ? values.at[0] : otherwise;
}

static double required(sonde_job* job, const layout* from, const char* name) {
  const double value = parameter(job, from, name, NAN);
  if (isnan(value))
    REFUSE_CHANNELS(job, from, "lacks the number %s.%s. Save the data with it.", from->parameters,
                    name);
  return value;
}

/* A convex array has its origin on the chord between its ends, and its pitch is a chord too. */
static void place_row(channel_file* file, double pitch, double radius) {
  const double half = 0.5 * (double)(file->signal.elements - 1);
  const double step = 2.0 * asin(0.5 * pitch / radius);
  for (int64_t i = 0; i < file->signal.elements; ++i) {
    const double place = (double)i - half, angle = place * step;
    file->elements[i] = isinf(radius)
                            ? (sonde_element_pose){{place * pitch}}
                            : (sonde_element_pose){{radius * sin(angle), 0.0,
                                                    radius * (cos(angle) - cos(half * step))},
                                                   {angle / SONDE_RADIANS_PER_DEGREE}};
  }
}

static void read_probe(sonde_job* job, const layout* from, channel_file* file) {
  const int64_t count = file->signal.elements;
  const double stated = parameter(job, from, "Nelements", (double)count);
  int64_t rows = 0;
  const sonde_numbers matrix = mat_field(job, from->mat, from->parameters, "elements", &rows);
  if (stated != (double)count || (matrix.count > 0 && (rows != 2 || matrix.count != 2 * count)))
    REFUSE_CHANNELS(
        job, from,
        "has %lld columns in %s, which are not the elements of %s. Save it as samples by "
        "elements by transmits by frames.",
        (long long)count, from->signal, from->parameters);
  file->elements = NEW(job, sonde_element_pose, count);
  for (int64_t i = 0; i < matrix.count; ++i)
    file->elements[i / 2].centre[i % 2] = 1e3 * matrix.at[i];
  const double pitch = matrix.count > 0 ? 0.0 : required(job, from, "pitch");
  if (matrix.count == 0)
    place_row(file, 1e3 * pitch, 1e3 * parameter(job, from, "radius", INFINITY));
  file->element_size[0] =
      1e3 * parameter(job, from, "width", pitch - parameter(job, from, "kerf", 0.0));
  file->element_size[1] = 1e3 * parameter(job, from, "height", 0.0);
  file->elevation_focus = 1e3 * parameter(job, from, "focus", 0.0);
}

/* A row for each transmit; one transmit may be a column too. */
static void read_transmits(sonde_job* job, const layout* from, channel_file* file) {
  const int64_t elements = file->signal.elements;
  int64_t rows = 0;
  const sonde_numbers delays = mat_field(job, from->mat, from->parameters, "TXdelay", &rows);
  rows = delays.count == elements ? 1 : rows;
  if (delays.count == 0 || delays.count != rows * elements)
    REFUSE_CHANNELS(job, from,
                    "lacks %s.TXdelay with a row of %lld delays for each transmit. Save the data "
                    "with it; an unsteered plane wave has zeros.",
                    from->parameters, (long long)elements);
  add_transmits(job, file, rows);
  const sonde_numbers weights = mat_field(job, from->mat, from->parameters, "TXapodization", NULL);
  for (int64_t i = 0; i < delays.count; ++i) {
    file->delays[i] = 1e6 * delays.at[i % elements * rows + i / elements];
    file->weights[i] = weights.count == elements ? weights.at[i % elements] : 1.0;
  }
}

channel_file must_read(sonde_job* job, const char* path) {
  const layout from = layout_of(job, path);
  if (!from.signal || !from.parameters)
    REFUSE_CHANNELS(
        job, &from,
        "is a MAT file, but not in MUST's layout: the array RF or IQ and the struct param "
        "were looked for, and it has %.200s. Save the data under those names.",
        mat_variables(from.mat).count > 0 ? text_join(job, mat_variables(from.mat), ", ")
                                          : "no variables");
  channel_file file = {path, mat_signal(job, from.mat, from.signal)};
  file.sampling_frequency = 1e-6 * required(job, &from, "fs");
  file.start_time = 1e6 * parameter(job, &from, "t0", 0.0);
  file.sound_speed = parameter(job, &from, "c", 1540.0);
  file.prf = 1e-3 * parameter(job, &from, "PRF", 1.0 / parameter(job, &from, "PRP", INFINITY));
  file.demodulation_frequency = file.signal.parts == 2 ? 1e-6 * required(job, &from, "fc") : 0.0;
  file.frequency = 1e-6 * parameter(job, &from, "fc", 0.0);
  file.bandwidth = parameter(job, &from, "bandwidth", 0.0);
  file.cycles = parameter(job, &from, "TXnow", 0.0);
  read_probe(job, &from, &file);
  read_transmits(job, &from, &file);
  return file;
}
