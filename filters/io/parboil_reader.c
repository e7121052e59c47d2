/* An input file of Parboil's MRI-Q benchmark: docs/reconstruction.md. */
#include "filters/io/file.h"
#include "filters/io/parboil_file.h"
#include "filters/mri/kspace_table.h"

typedef struct {
  const char* path;
  int as_stored;
  int64_t sample_limit;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "The .bin file."),
    CHOICE("Layout", as_stored, .choices = "Benchmark Stored",
           .help = "Benchmark reads the lists in the benchmark's order, which its official outputs "
                   "follow, and gives scattered points. Stored reads them in the order in which "
                   "the official inputs were written, and gives an image."),
    NUMBER("SampleLimit", sample_limit, .most = INFINITY, .unit = "1",
           .help = "Keeps only so many of the first samples; 0 keeps all."),
    {0}};

static const sonde_array_spec kspace_arrays[] = {
    K_ARRAYS(K_IN_CYCLES, SONDE_FLOAT32),
    {"Signal", "as in the file", "The benchmark's phi.", 2, .component_names = "Real Imaginary"},
    {0}};
static const sonde_array_spec no_arrays[] = {{0}};

static sonde_parboil_layout find_lists(sonde_job* job, const settings* s) {
  const int64_t bytes = file_size(job, s->path, "FileName");
  unsigned char header[SONDE_PARBOIL_HEADER_BYTES] = {0};
  file_read_part(job, s->path, 0, sonde_min(bytes, sizeof header), header);
  sonde_parboil_layout lists;
  if (!sonde_parboil_parse(header, bytes, s->as_stored, &lists))
    fail_with(job, SONDE_ERROR_FILE, "'%s' %s", s->path, lists.error);
  return lists;
}

/* Of the list that starts at the byte `start`. */
static float* read_floats(sonde_job* job, const char* path, int64_t start, int64_t first,
                          int64_t count) {
  const int64_t bytes = sizeof(float);
  float* values = job_allocate(job, count, bytes);
  file_read_part(job, path, start + bytes * first, bytes * count, values);
  return values;
}

static void read_into(sonde_job* job, const char* path, int64_t start, int64_t first,
                      const sonde_field* field) {
  float* values = read_floats(job, path, start, first, field->size[0]);
  sonde_field_write(field, 0, field->size[0], SONDE_FLOAT32, values);
  job_free(values);
}

static void read_samples(sonde_job* job, const settings* s, const sonde_parboil_layout* lists) {
  const int64_t count =
      s->sample_limit > 0 ? sonde_min(s->sample_limit, lists->samples) : lists->samples;
  const sonde_output table = output_table(job, 0, count);
  const sonde_field* columns = output_add_all(job, &table);
  for (int i = 0; i < 5; ++i)
    read_into(job, s->path, i < 3 ? lists->k[i] : lists->phi[i - 3], 0, &columns[i]);
}

/* Each rank takes an equal share. */
static void read_points(sonde_job* job, const char* path, const sonde_parboil_layout* lists) {
  const int64_t first = lists->points * team_rank(job) / team_size(job);
  const int64_t count = lists->points * (team_rank(job) + 1) / team_size(job) - first;
  if (count == 0)
    return;
  sonde_fields positions;
  output_points(job, 1, count, SONDE_FLOAT32, &positions);
  for (int axis = 0; axis < 3; ++axis)
    read_into(job, path, lists->x[axis], first, &positions.at[axis]);
}

static sonde_grid read_grid(sonde_job* job, const char* path, const sonde_parboil_layout* lists) {
  const float* x[3];
  for (int axis = 0; axis < 3; ++axis)
    x[axis] = read_floats(job, path, lists->x[axis], 0, lists->points);
  sonde_parboil_grid found;
  if (!sonde_parboil_find_grid(x, lists->points, &found))
    fail(job, "Read in the stored order, the points of '%s' are no grid. Set Layout to Benchmark.",
         path);
  sonde_grid grid = grid_of_size(found.size[0], found.size[1], found.size[2]);
  grid.origin = vector_of(found.origin);
  for (int axis = 0; axis < 3; ++axis)
    grid.axes[axis].spacing = found.spacing[axis];
  return grid;
}

static sonde_port_kind output_kind(const void* untyped, int port) {
  (void)port;
  return ((const settings*)untyped)->as_stored ? SONDE_PORT_IMAGE : SONDE_PORT_POINTS;
}

static void describe(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  if (!s->as_stored)
    return;
  const sonde_parboil_layout lists = find_lists(job, s);
  declare_grid(job, 1, (sonde_grid[]){read_grid(job, s->path, &lists)});
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_parboil_layout lists = find_lists(job, s);
  if (job_holds_tables(job))
    read_samples(job, s, &lists);
  if (s->as_stored)
    output_image(job, 1, (sonde_grid[]){read_grid(job, s->path, &lists)}, CUT_ANY_AXIS);
  else
    read_points(job, s->path, &lists);
  record_text(job, "TrajectoryUnit", K_IN_CYCLES);
}

const sonde_stage_kind parboil_reader_stage = {
    .name = "ParboilReader",
    .summary = "Read an input of the MRI-Q benchmark.",
    .purpose = "Read an input file of Parboil's MRI-Q benchmark, for Sonde MRIQ.",
    .help = "The first output is the k-space table, and the second the points.",
    .file_kind = "Parboil MRI-Q input",
    .extensions = "bin",
    SETTINGS_FROM(options, NULL),
    .outputs = {{"KSpace", SONDE_PORT_TABLE, kspace_arrays, .hidden = true},
                {"Points", SONDE_PORT_CHOSEN, no_arrays}},
    .describe = describe,
    .run = run,
    .output_kind = output_kind};
