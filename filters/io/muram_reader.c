/* MURaM's snapshots: a text header, and beside it a file of floats for each variable. Each rank
 * reads its own piece. docs/simulations.md describes the files, arrays and units. */
#include "filters/core/stage.h"
#include "filters/io/file.h"
#include "filters/io/file_names.h"
#include "filters/io/muram_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the files' floats are read as they are");

typedef struct {
  sonde_texts paths;
  bool with_velocity, with_field;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATHS("FileName", paths,
          .help = "One Header.NNNNNN or many, in any order: their times sort them."),
    SWITCH("ReadVelocity", with_velocity, .initial = "1",
           .help = "Reads result_prim_1 to 3, if they are there."),
    SWITCH("ReadMagneticField", with_field, .initial = "1",
           .help = "Reads result_prim_5 to 7, if they are there."),
    {0}};

static const sonde_array_spec arrays[] = {{"Temperature", "K", "From eosT."},
                                          {"Density", "g/cm3", "From result_prim_0."},
                                          {"Velocity", "km/s", "From result_prim_1 to 3.", 3},
                                          {"MagneticField", "G", "From result_prim_5 to 7.", 3},
                                          {0}};

/* ---- Headers ---- */

typedef struct snapshot {
  const char* path;
  sonde_muram_header header;
} snapshot;

static bool is_header_name(sonde_job* job, const char* path) {
  (void)job;
  return text_starts_with(path_name(path), "Header.") &&
         path_extension(path) == path_name(path) + strlen("Header");
}

static snapshot read_header(sonde_job* job, const char* path) {
  if (!is_header_name(job, path))
    fail(job, "'%s' is no MURaM header. Open the file called Header.NNNNNN beside the data.", path);
  const sonde_writing text = file_read(job, path, 1 << 16);
  snapshot read = {path};
  const char* fault = sonde_parse_muram_header(text.at, (size_t)text.count, &read.header);
  if (fault)
    fail_with(job, SONDE_ERROR_FILE,
              "'%s' is no MURaM header: %s. Restore the one that MURaM wrote.", path, fault);
  job_free(text.at);
  return read;
}

/* The points are the centres of MURaM's cells. */
static sonde_grid grid_of(const snapshot* step) {
  const int64_t* size = step->header.size;
  sonde_grid grid = grid_of_size(size[0], size[1], size[2]);
  for (int axis = 0; axis < 3; ++axis) {
    grid.axes[axis].spacing = step->header.spacing[axis];
    grid.origin.at[axis] = 0.5 * step->header.spacing[axis];
  }
  return grid;
}

static int compare_times(const void* a, const void* b) {
  return compare_numbers(&((const snapshot*)a)->header.time, &((const snapshot*)b)->header.time);
}

/* The snapshots in the order of their `times`. */
static const snapshot* read_series(sonde_job* job, const settings* s, sonde_numbers* times) {
  const sonde_texts paths = named_files(job, s->paths, "Give it one MURaM header or several.");
  snapshot* steps = NEW(job, snapshot, paths.count);
  for (int64_t i = 0; i < paths.count; ++i)
    steps[i] = read_header(job, paths.at[i]);
  qsort(steps, (size_t)paths.count, sizeof *steps, compare_times);
  *times = numbers_new(job, paths.count);
  const sonde_grid first = grid_of(steps);
  for (int64_t i = 0; i < paths.count; ++i) {
    const sonde_grid own = grid_of(&steps[i]);
    times->at[i] = steps[i].header.time;
    if (!grid_matches(&own, &first))
      fail(job, "'%s' has another grid than '%s'. Open them in separate readers.", steps[i].path,
           steps[0].path);
    if (i > 0 && times->at[i] == times->at[i - 1])
      fail(job, "'%s' has the time of another header, %g s. Leave one of them out.", steps[i].path,
           times->at[i]);
  }
  return steps;
}

/* ---- Data ---- */

typedef struct variable {
  const char* array;
  int components;
  const char* files[3]; /* one for each component, without the snapshot's number */
  double scale;         /* from MURaM's unit to the array's */
} variable;
typedef LIST(variable) variables;

static const char* path_of(sonde_job* job, const snapshot* step, const char* file) {
  return text_of(job, "%.*s%s%s", (int)(path_name(step->path) - step->path), step->path, file,
                 path_extension(step->path));
}

/* False if all its files are absent. Their sizes are checked before anything is allocated. */
static bool is_present(sonde_job* job, const snapshot* step, const variable* wanted) {
  const int64_t expected = (int64_t)sizeof(float) * box_count(box_of_size(step->header.size));
  sonde_texts absent = {0};
  for (int c = 0; c < wanted->components; ++c) {
    const char* path = path_of(job, step, wanted->files[c]);
    const sonde_file_facts facts = sonde_facts_of_file(path);
    if (facts.kind != SONDE_PLAIN_FILE)
      APPEND(job, absent, path);
    else if (facts.bytes != expected)
      fail_with(job, SONDE_ERROR_FILE,
                "'%s' has %" PRId64 " bytes, but its header calls for %" PRId64
                ". It is cut short, or of another run: copy it again.",
                path, facts.bytes, expected);
  }
  if (absent.count > 0 && absent.count < wanted->components)
    fail_with(job, SONDE_ERROR_FILE,
              "'%s' is missing. Put it beside its header, or switch Read%s off.", absent.at[0],
              wanted->array);
  return absent.count == 0;
}

static variables present_variables(sonde_job* job, const settings* s, const snapshot* step) {
  /* MURaM's velocity is in cm/s, and its field in Heaviside-Lorentz units. */
  const variable all[] = {
      {"Temperature", 1, {"eosT"}, 1.0},
      {"Density", 1, {"result_prim_0"}, 1.0},
      {"Velocity", 3, {"result_prim_1", "result_prim_2", "result_prim_3"}, 1e-5},
      {"MagneticField",
       3,
       {"result_prim_5", "result_prim_6", "result_prim_7"},
       sqrt(4.0 * SONDE_PI)}};
  const bool wanted[] = {true, true, s->with_velocity, s->with_field};
  variables present = {0};
  for (int i = 0; i < COUNT_OF(all); ++i)
    if (wanted[i] && is_present(job, step, &all[i]))
      APPEND(job, present, all[i]);
  if (present.count == 0)
    fail_with(job, SONDE_ERROR_FILE,
              "'%s' is missing, as are all the snapshot's data. Keep them beside their header.",
              path_of(job, step, "result_prim_0"));
  if (!text_is(present.at[0].array, "Temperature"))
    warn(
        job,
        "'%s' is missing, so there is no Temperature. MURaM writes it if eos_output starts with 1.",
        path_of(job, step, "eosT"));
  return present;
}

static void close_stream(void* stream) { fclose(stream); }

/* NULL if it cannot be opened. It has no buffer, which would read beyond a piece's rows. */
static FILE* open_data(sonde_job* job, const char* path) {
  FILE* stream = sonde_open_file(path, "rb");
  if (stream) {
    job_defer(job, close_stream, stream);
    setvbuf(stream, NULL, _IONBF, 0);
  }
  return stream;
}

static bool read_floats(FILE* stream, int64_t first, int64_t count, float* values) {
  return stream && sonde_seek(stream, first * (int64_t)sizeof(float)) &&
         (int64_t)fread(values, sizeof(float), (size_t)count, stream) == count;
}

/* Reads only the rows of `box`, and those that adjoin in one go. `size` is the file's. */
static void read_box(sonde_job* job, const char* path, const int64_t size[3], sonde_box box,
                     double scale, const sonde_field* target) {
  const sonde_mark mark = job_mark(job);
  FILE* stream = open_data(job, path);
  const int64_t rows = box.size[0] == size[0] ? box.size[1] : 1, count = rows * box.size[0];
  float* values = job_allocate(job, count, sizeof(float));
  for (int64_t k = 0, done = 0; k < box.size[2]; ++k) {
    job_progress(job, (double)k / (double)box.size[2]);
    for (int64_t j = 0; j < box.size[1]; j += rows, done += count) {
      const int64_t row = (box.first[2] + k) * size[1] + box.first[1] + j;
      if (!read_floats(stream, row * size[0] + box.first[0], count, values))
        fail_with(job, SONDE_ERROR_FILE, "'%s' cannot be read. Check its permissions.", path);
      for (int64_t i = 0; i < count; ++i)
        values[i] = (float)(values[i] * scale);
      sonde_field_write(target, done, count, SONDE_FLOAT32, values);
    }
  }
  job_rewind(job, mark);
}

/* Gravity acts along x, but some versions of MURaM transpose their output. The density falls by
 * orders of magnitude from one corner to the next along the vertical alone. */
static int find_vertical(sonde_job* job, const snapshot* step) {
  const char* path = path_of(job, step, "result_prim_0");
  if (sonde_facts_of_file(path).kind != SONDE_PLAIN_FILE)
    return 0;
  FILE* densities = open_data(job, path);
  const int64_t* size = step->header.size;
  int vertical = 0;
  double steepest = 10.0;
  int64_t stride = 1;
  for (int axis = 0; axis < 3; stride *= size[axis++]) {
    float first = NAN, last = NAN;
    if (!read_floats(densities, 0, 1, &first) ||
        !read_floats(densities, stride * (size[axis] - 1), 1, &last))
      fail_with(job, SONDE_ERROR_FILE, "'%s' cannot be read. Check its permissions.", path);
    if (first / last > steepest) {
      steepest = first / last;
      vertical = axis;
    }
  }
  return vertical;
}

static void record_geometry(sonde_job* job, const snapshot* step) {
  const int vertical = find_vertical(job, step);
  double period[3];
  for (int axis = 0; axis < 3; ++axis)
    period[axis] =
        axis == vertical ? 0.0 : step->header.spacing[axis] * (double)step->header.size[axis];
  record_text(job, "VerticalAxis", (char[]){"XYZ"[vertical], '\0'});
  record_numbers(job, "Period", period, 3);
  record_number(job, "LengthScale", 1.0);
  record_number(job, "TimeScale", 1.0);
}

static void describe(sonde_job* job, const void* s) {
  sonde_numbers times;
  const sonde_grid grid = grid_of(read_series(job, s, &times));
  declare_grid(job, 0, &grid);
  declare_times(job, times);
}

static void run(sonde_job* job, const void* s) {
  sonde_numbers times;
  const snapshot* steps = read_series(job, s, &times);
  const snapshot* step = &steps[step_at(times, job_time(job))];
  const variables present = present_variables(job, s, step);
  const sonde_grid grid = grid_of(step);
  const sonde_output image = output_image(job, 0, &grid, CUT_ANY_AXIS);
  for (int64_t i = 0; i < present.count; ++i) {
    const variable* read = &present.at[i];
    const sonde_fields array = output_add(job, &image, read->array);
    for (int c = 0; c < array.count && !box_is_empty(image.box); ++c) {
      job_progress_part(job, i * array.count + c, present.count * array.count);
      read_box(job, path_of(job, step, read->files[c]), step->header.size, image.box, read->scale,
               &array.at[c]);
    }
    record_text(job, text_of(job, "%sUnit", read->array), output_spec(job, 0, read->array).unit);
  }
  record_geometry(job, step);
  set_output_time(job, step->header.time);
}

const sonde_stage_kind muram_reader_stage = {
    .name = "MURaMReader",
    .label = "MURaM Reader",
    .summary = "Read MURaM snapshots.",
    .purpose = "Read a MURaM snapshot from its header, or a list of headers as a time series.",
    .help = "Gives the arrays whose files lie beside the header. Coordinates are in cm and the "
            "time in seconds. The axes are MURaM's own, and the field data VerticalAxis tells the "
            "imaging stages which is up.",
    .file_kind = "MURaM snapshots",
    .file_patterns = "Header.*",
    .has_times = true,
    SETTINGS_FROM(options, NULL),
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run,
    .can_read = is_header_name};
