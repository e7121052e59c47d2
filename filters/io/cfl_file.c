#include "filters/io/cfl_file.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "BART's and Parboil's floats are copied as they are");

enum {
  VALUE_BYTES = 2 * sizeof(float),
  MOST_HEADER_BYTES = 1 << 20
};

const char* cfl_name(sonde_job* job, const char* path) {
  const bool has_extension = text_ends_with(path, ".cfl") || text_ends_with(path, ".hdr");
  return has_extension ? text_part(job, path, (int64_t)strlen(path) - 4) : path;
}

cfl_file cfl_open(sonde_job* job, const char* path, const char* option) {
  cfl_file file = {*path ? text_of(job, "%s.cfl", cfl_name(job, path)) : path};
  const int64_t bytes = file_size(job, file.path, option);
  const char* header_path = text_of(job, "%s.hdr", cfl_name(job, path));
  file_size(job, header_path, "that the header lies beside the .cfl file");
  const sonde_writing text = file_read(job, header_path, MOST_HEADER_BYTES);
  sonde_cfl_header header;
  if (!sonde_cfl_parse(text.at, (size_t)text.count, &header))
    fail_with(job, SONDE_ERROR_FILE, "'%s' %s", header_path, header.error);
  if (bytes != VALUE_BYTES * header.values)
    fail_with(job, SONDE_ERROR_FILE,
              "'%s' has %" PRId64 " bytes, but the sizes in its header take %" PRId64
              ". It is cut short, or the header is another file's. Copy both again.",
              file.path, bytes, VALUE_BYTES * header.values);
  memcpy(file.size, header.size, sizeof file.size);
  return file;
}

int64_t cfl_count(const cfl_file* file, int first, int end) {
  int64_t count = 1;
  for (int axis = first; axis < end; ++axis)
    count *= file->size[axis];
  return count;
}

float* cfl_read(sonde_job* job, const cfl_file* file, int64_t first, int64_t count) {
  float* values = job_allocate(job, count, VALUE_BYTES);
  file_read_part(job, file->path, VALUE_BYTES * first, VALUE_BYTES * count, values);
  return values;
}

/* Empty if the file is too long to be a header. */
static sonde_writing header_text(sonde_job* job, const char* path) {
  return file_size(job, path, "FileName") <= MOST_HEADER_BYTES
             ? file_read(job, path, MOST_HEADER_BYTES)
             : (sonde_writing){"", 0};
}

/* Analyze, ENVI, Interfile and Radiance call their files .hdr too. */
static void require_barts_header(sonde_job* job, const char* path, const void* unused) {
  (void)unused;
  const sonde_writing text = header_text(job, path);
  if (!sonde_cfl_parse(text.at, (size_t)text.count, &(sonde_cfl_header){0}) ||
      !(strstr(text.at, "Dimensions") ||
        sonde_file_exists(text_of(job, "%s.cfl", cfl_name(job, path)))))
    fail_with(job, SONDE_ERROR_FILE,
              "'%s' is no BART header, and the array's header would replace it. Move it away, or "
              "give FileName or TrajectoryFileName another name.",
              path);
}

cfl_draft cfl_create(sonde_job* job, sonde_new_files* files, const char* path,
                     const int64_t size[SONDE_CFL_AXES]) {
  cfl_draft draft = {cfl_name(job, path)};
  draft.values = new_file_open(job, files, text_of(job, "%s.cfl", draft.name));
  draft.header = new_file_open(job, files, text_of(job, "%s.hdr", draft.name));
  if (!text_ends_with(path, ".hdr"))
    new_file_guard(draft.header, require_barts_header, NULL);
  sonde_writing header = {0};
  write_text(job, &header, "# Dimensions\n");
  for (int axis = 0; axis < SONDE_CFL_AXES; ++axis)
    write_text(job, &header, "%" PRId64 " ", size[axis]);
  write_text(job, &header, "\n");
  new_file_write(job, draft.header, header.at, header.count);
  return draft;
}

/* Creator is one of BART's own sections. */
static const char* seal_text(sonde_job* job, uint32_t checksum) {
  return text_of(job, "# Creator\nSonde, checksum %08" PRIx32 "\n", checksum);
}

void cfl_seal(sonde_job* job, const cfl_draft* draft) {
  const char* seal =
      seal_text(job, new_file_checksum(job, draft->values, name_checksum(draft->name)));
  new_file_write(job, draft->header, seal, (int64_t)strlen(seal));
}

bool cfl_is_sealed(sonde_job* job, const char* path) {
  const char* name = cfl_name(job, path);
  const char *values = text_of(job, "%s.cfl", name), *header = text_of(job, "%s.hdr", name);
  return sonde_file_exists(values) && sonde_file_exists(header) &&
         text_ends_with(header_text(job, header).at,
                        seal_text(job, file_checksum(job, values, name_checksum(name))));
}

void cfl_append(sonde_job* job, sonde_new_file* file, const sonde_field* parts, int part_count,
                int64_t count) {
  const int64_t run = sonde_min(count, 1 << 14);
  float *one = job_allocate(job, run * (1 + part_count), sizeof(float)), *all = one + run;
  for (int64_t first = 0; first < count; first += run) {
    const int64_t length = sonde_min(run, count - first);
    for (int part = 0; part < part_count; ++part) {
      sonde_field_read(&parts[part], first, length, SONDE_FLOAT32, one);
      for (int64_t i = 0; i < length; ++i)
        all[i * part_count + part] = one[i];
    }
    new_file_write(job, file, all, length * part_count * (int64_t)sizeof(float));
    job_progress(job, (double)(first + length) / (double)count);
  }
  job_free(one);
}
