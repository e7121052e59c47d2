#include "filters/io/mat_file.h"

#include "filters/core/input.h"
#include "filters/io/file.h"
#include "filters/io/hdf5_visit.h"

#include <errno.h>
#include <matio.h>
#include <zlib.h>

enum {
  HEADER_BYTES = 128,
  VERSION_AT = 124, /* two bytes, and then "IM" from a little-endian machine */
  MOST_VARIABLES = 4096,
  MOST_CHECKED_BYTES = 32 << 20, /* of a variable; each time step checks it again */
  MOST_COMPRESSION = 1100
};

struct mat_file {
  const char* path;
  int64_t bytes;
  bool is_little_endian;
  sonde_texts names;
  const sonde_hdf5_file* hdf5; /* from version 7.3 */
  mat_t* mat;
  LIST(matvar_t*) variables;
};

/* ---- Calls of matio, which has one log for all threads. They take turns with those of HDF5. ----
 */

static hdf5_visit* present_visit;

static void keep_complaint(int level, const char* message) {
  if (present_visit && !*present_visit->cause && level <= MATIO_LOG_LEVEL_CRITICAL)
    snprintf(present_visit->cause, sizeof present_visit->cause, "%s", message);
}

static void enter(hdf5_visit* visit) {
  hdf5_enter(visit);
  errno = 0;
  present_visit = visit;
  /* The message is const only in matio's later releases. */
  typedef int const_logging(const char*, void (*)(int, const char*));
  Mat_LogInitFunc("Sonde", _Generic(&Mat_LogInitFunc, const_logging *
                                    : keep_complaint, default
                                    : (void (*)(int, char*))keep_complaint));
}

static void leave(sonde_job* job, const mat_file* file, const hdf5_visit* visit, bool has_failed) {
  const bool lacked_memory = errno == ENOMEM; /* matio may take that for the file's end */
  present_visit = NULL;
  hdf5_leave(visit);
  if (lacked_memory)
    fail_for_memory(job);
  if (has_failed || *visit->cause)
    REFUSE_CHANNELS(job, file, "is no whole MAT file: %s. Copy it again, or save it again.",
                    *visit->cause ? visit->cause : "it is damaged");
}

static void close_file(void* untyped) {
  mat_file* file = untyped;
  for (int64_t i = 0; i < file->variables.count; ++i)
    Mat_VarFree(file->variables.at[i]);
  if (file->mat)
    Mat_Close(file->mat);
}

/* ---- Files ---- */

bool mat_is_file(sonde_job* job, const char* path) {
  char start[7] = "";
  if (file_size(job, path, "FileName") >= HEADER_BYTES)
    file_read_part(job, path, 0, sizeof start - 1, start);
  return text_is(start, "MATLAB");
}

/* ---- matio takes the end of a file that was cut short for zeros, and may spend minutes on a
 * struct whose size is damaged. So each variable is checked first. ---- */

enum {
  TAG_BYTES = 8,
  MOST_NESTING = 32
};

static bool inflates_whole(sonde_job* job, Bytef* packed, int64_t bytes) {
  Bytef unpacked[1 << 14];
  z_stream stream = {.avail_in = (uInt)bytes};
  stream.next_in = packed;
  int status = inflateInit(&stream);
  while (status == Z_OK) {
    stream.next_out = unpacked;
    stream.avail_out = sizeof unpacked;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status == Z_MEM_ERROR)
    fail_for_memory(job);
  return status == Z_STREAM_END;
}

static int64_t word_at(const mat_file* file, const uint8_t* bytes) {
  int64_t word = 0;
  for (int i = 0; i < 4; ++i)
    word |= (int64_t)bytes[file->is_little_endian ? i : 3 - i] << (8 * i);
  return word;
}

/* An array is a row of tagged elements: its flags, its dimensions, and more. All must fit into it,
 * and so must the counts of a struct or a cell array. A tag may hold up to four bytes itself. */
static bool fits(const mat_file* file, const uint8_t* array, int64_t bytes, int depth) {
  const bool has_members = bytes >= 16 && (word_at(file, array + TAG_BYTES) & 0xff) <= MAT_C_OBJECT;
  for (int64_t at = 0, index = 0; at + TAG_BYTES <= bytes; ++index) {
    const int64_t first = word_at(file, array + at), type = first & 0xffff;
    const bool is_short = first >> 16 != 0;
    const int64_t size = is_short ? first >> 16 : word_at(file, array + at + 4);
    const uint8_t* values = array + at + (is_short ? 4 : TAG_BYTES);
    if (size > (is_short ? 4 : bytes - at - TAG_BYTES) ||
        (index < 2 && type != (index == 0 ? MAT_T_UINT32 : MAT_T_INT32) && has_members) ||
        (type == MAT_T_MATRIX && (depth == MOST_NESTING || !fits(file, values, size, depth + 1))))
      return false;
    double count = 1.0;
    for (int64_t i = 0; has_members && type == MAT_T_INT32 && i + 4 <= size; i += 4)
      count *= (double)word_at(file, values + i);
    if (count > (double)bytes + 64.0)
      return false;
    at += TAG_BYTES + (is_short ? 0 : sonde_divide_up(size, TAG_BYTES) * TAG_BYTES);
  }
  return true;
}

static void require_whole(sonde_job* job, const mat_file* file) {
  int64_t at = HEADER_BYTES;
  for (int number = 1; at + TAG_BYTES <= file->bytes && number <= MOST_VARIABLES; ++number) {
    uint8_t tag[TAG_BYTES];
    file_read_part(job, file->path, at, TAG_BYTES, tag);
    const int64_t bytes = word_at(file, tag + 4);
    at += TAG_BYTES + bytes;
    bool is_whole = at <= file->bytes;
    if (is_whole && bytes <= MOST_CHECKED_BYTES) {
      uint8_t* contents = job_allocate(job, bytes, 1);
      file_read_part(job, file->path, at - bytes, bytes, contents);
      is_whole = word_at(file, tag) == MAT_T_COMPRESSED ? inflates_whole(job, contents, bytes)
                                                        : fits(file, contents, bytes, 0);
      job_free(contents);
    }
    if (!is_whole)
      REFUSE_CHANNELS(job, file,
                      "is no whole MAT file: its variable number %d is damaged or cut short. Copy "
                      "it again.",
                      number);
  }
}

static void list_variables(sonde_job* job, mat_file* file) {
  file->variables.at = NEW(job, matvar_t*, MOST_VARIABLES);
  job_defer(job, close_file, file);
  hdf5_visit visit;
  enter(&visit);
  file->mat = Mat_Open(file->path, MAT_ACC_RDONLY);
  while (file->mat && file->variables.count < MOST_VARIABLES &&
         (file->variables.at[file->variables.count] = Mat_VarReadNextInfo(file->mat)))
    ++file->variables.count;
  if (file->variables.count > 0) /* a kind of variable that matio does not know is no fault */
    *visit.cause = 0;
  leave(job, file, &visit, !file->mat);
  for (int64_t i = 0; i < file->variables.count; ++i)
    APPEND(job, file->names, text_or(file->variables.at[i]->name, ""));
}

const mat_file* mat_open(sonde_job* job, const char* path) {
  mat_file* file = NEW(job, mat_file, 1);
  *file = (mat_file){path, file_size(job, path, "FileName")};
  uint8_t version[4];
  file_read_part(job, path, VERSION_AT, 4, version);
  file->is_little_endian = version[2] == 'I';
  if (version[file->is_little_endian] == 1) {
    require_whole(job, file);
    list_variables(job, file);
  } else {
    file->hdf5 = hdf5_open(job, path);
    file->names = hdf5_members(job, file->hdf5, "/");
  }
  return file;
}

sonde_texts mat_variables(const mat_file* file) { return file->names; }

/* ---- Values ---- */

static const sonde_type types[] = {
    [MAT_C_DOUBLE] = SONDE_FLOAT64, [MAT_C_SINGLE] = SONDE_FLOAT32, [MAT_C_INT8] = SONDE_INT8,
    [MAT_C_UINT8] = SONDE_UINT8,    [MAT_C_INT16] = SONDE_INT16,    [MAT_C_UINT16] = SONDE_UINT16,
    [MAT_C_INT32] = SONDE_INT32,    [MAT_C_UINT32] = SONDE_UINT32,  [MAT_C_INT64] = SONDE_INT64,
    [MAT_C_UINT64] = SONDE_UINT64};

/* 0 unless it is an array of numbers that the file is large enough to hold. */
static int64_t count_numbers(const mat_file* file, const matvar_t* variable) {
  if (!variable || !variable->dims || variable->rank < 2 || variable->class_type < MAT_C_DOUBLE ||
      variable->class_type > MAT_C_UINT64)
    return 0;
  double count = 1.0;
  for (int axis = 0; axis < variable->rank; ++axis)
    count *= (double)variable->dims[axis];
  const double most = (double)file->bytes * (variable->compression ? MOST_COMPRESSION : 1);
  return count <= fmin(most, INT32_MAX) ? (int64_t)count : 0;
}

static void convert(const matvar_t* variable, const void* values, int64_t count, sonde_type type,
                    void* converted) {
  const sonde_field from = sonde_field_dense(values, types[variable->class_type], count, 1, 1);
  sonde_field_read(&from, 0, count, type, converted);
}

static sonde_numbers field_in_hdf5(sonde_job* job, const mat_file* file, const char* variable,
                                   const char* field, int64_t* rows) {
  const sonde_texts names = hdf5_members(job, file->hdf5, variable);
  for (int64_t i = 0; i < names.count; ++i)
    if (is_spelled_like(names.at[i], field)) {
      const char* path = text_of(job, "%s/%s", variable, names.at[i]);
      const sonde_hdf5_dataset dataset = hdf5_open_dataset(job, file->hdf5, path);
      /* An empty array is stored as the list of its dimensions. */
      *rows = dataset.axes < 2 ? 0 : dataset.size[dataset.axes - 1];
      return *rows > 0 ? hdf5_numbers(job, file->hdf5, path) : (sonde_numbers){0};
    }
  return (sonde_numbers){0};
}

sonde_numbers mat_field(sonde_job* job, const mat_file* file, const char* variable,
                        const char* field, int64_t* rows) {
  rows = rows ? rows : NEW(job, int64_t, 1);
  if (file->hdf5)
    return field_in_hdf5(job, file, variable, field, rows);
  matvar_t *record = file->variables.at[texts_find(file->names, variable)], *found = NULL;
  hdf5_visit visit;
  enter(&visit);
  char* const* names = Mat_VarGetStructFieldnames(record);
  for (unsigned i = 0; names && record->data && i < Mat_VarGetNumberOfFields(record); ++i)
    if (names[i] && is_spelled_like(names[i], field))
      found = Mat_VarGetStructFieldByIndex(record, i, 0);
  if (found)
    found->compression = record->compression;
  const int64_t count = found && !found->isComplex ? count_numbers(file, found) : 0;
  const bool has_failed = count > 0 && !found->data && Mat_VarReadDataAll(file->mat, found) != 0;
  leave(job, file, &visit, has_failed || (count > 0 && !found->data));
  if (count == 0)
    return (sonde_numbers){0};
  const sonde_numbers numbers = numbers_new(job, count);
  convert(found, found->data, count, SONDE_FLOAT64, numbers.at);
  *rows = (int64_t)found->dims[0];
  return numbers;
}

typedef struct stored_array {
  const mat_file* file;
  matvar_t* variable;
} stored_array;

static void read_planes(sonde_job* job, const channel_signal* signal, int64_t first, int64_t count,
                        float* const parts[2]) {
  const stored_array* stored = signal->source;
  const int64_t plane = signal->samples * signal->elements, values = count * plane;
  const size_t bytes = (size_t)sonde_type_bytes(types[stored->variable->class_type]);
  mat_complex_split_t split = {job_allocate_zeros(job, values, bytes),
                               signal->parts == 2 ? job_allocate_zeros(job, values, bytes) : NULL};
  hdf5_visit visit;
  enter(&visit);
  const int status =
      Mat_VarReadDataLinear(stored->file->mat, stored->variable, split.Im ? &split : split.Re,
                            (int)(first * plane), 1, (int)values);
  leave(job, stored->file, &visit, status != 0);
  for (int part = 0; part < 2 && parts[part]; ++part)
    convert(stored->variable, part == 0 ? split.Re : split.Im, values, SONDE_FLOAT32, parts[part]);
  job_free(split.Re);
  job_free(split.Im);
}

channel_signal mat_signal(sonde_job* job, const mat_file* file, const char* variable) {
  if (file->hdf5) {
    sonde_hdf5_dataset parts[2];
    const int count = hdf5_open_parts(job, file->hdf5, variable, parts);
    return channel_signal_of(job, parts, count);
  }
  const stored_array stored = {file, file->variables.at[texts_find(file->names, variable)]};
  const int64_t count = count_numbers(file, stored.variable);
  if (count == 0 || stored.variable->rank > 4)
    REFUSE_CHANNELS(job, file,
                    "has no array of samples by elements by transmits by frames in %s. Join a cell "
                    "array with cat(3, %s{:}).",
                    variable, variable);
  const int64_t samples = (int64_t)stored.variable->dims[0],
                elements = (int64_t)stored.variable->dims[1];
  return (channel_signal){samples,
                          elements,
                          count / (samples * elements),
                          stored.variable->isComplex ? 2 : 1,
                          read_planes,
                          job_copy(job, &stored, 1, sizeof stored)};
}
