#include "filters/io/file.h"

#include "filters/io/file_draft.h"
#include "filters/io/file_names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

int64_t file_size(sonde_job* job, const char* path, const char* option) {
  if (!*path)
    fail(job, "%s is empty. Give it the path of a file.", option);
  const sonde_file_facts facts = sonde_facts_of_file(path);
  if (facts.kind == SONDE_NO_FILE)
    fail_with(job, SONDE_ERROR_FILE, "'%s' cannot be read: %s. Check %s.", path, strerror(errno),
              option);
  if (facts.kind != SONDE_PLAIN_FILE)
    fail_with(job, SONDE_ERROR_FILE, "'%s' is no plain file. Check %s.", path, option);
  return facts.bytes;
}

static void read_bytes(sonde_job* job, const char* path, int64_t first, int64_t count,
                       void* bytes) {
  FILE* file = sonde_open_file(path, "rb");
  if (!file)
    fail_with(job, SONDE_ERROR_FILE, "'%s' cannot be read: %s. Check its permissions.", path,
              strerror(errno));
  const bool whole =
      sonde_seek(file, first) && (int64_t)fread(bytes, 1, (size_t)count, file) == count;
  fclose(file);
  if (!whole)
    fail_with(job, SONDE_ERROR_FILE,
              "'%s' ends early. Copy it again, or wait until it has been written.", path);
}

void file_read_part(sonde_job* job, const char* path, int64_t first, int64_t count, void* bytes) {
  const int64_t at_once = 16 << 20;
  int64_t done = 0;
  do {
    job_poll(job);
    read_bytes(job, path, first + done, sonde_min(at_once, count - done), (char*)bytes + done);
  } while ((done += at_once) < count);
}

sonde_writing file_read(sonde_job* job, const char* path, int64_t most_bytes) {
  const int64_t size = file_size(job, path, "FileName");
  if (size > most_bytes)
    fail_with(job, SONDE_ERROR_FILE,
              "'%s' has %" PRId64 " bytes, but a file of this kind has at most %" PRId64
              ". Check that it is the right file.",
              path, size, most_bytes);
  const sonde_writing contents = {job_allocate(job, size + 1, 1), size};
  file_read_part(job, path, 0, size, contents.at);
  contents.at[size] = '\0';
  return contents;
}

uint32_t file_checksum(sonde_job* job, const char* path, uint32_t start) {
  const int64_t size = file_size(job, path, "FileName"), run = sonde_min(size, 1 << 22);
  Bytef* bytes = job_allocate(job, run, 1);
  uLong sum = start;
  for (int64_t first = 0; first < size; first += run) {
    const int64_t count = sonde_min(run, size - first);
    file_read_part(job, path, first, count, bytes);
    sum = crc32(sum, bytes, (uInt)count);
  }
  job_free(bytes);
  return (uint32_t)sum;
}

uint32_t name_checksum(const char* path) {
  return (uint32_t)crc32(0, (const Bytef*)path_name(path), (uInt)strlen(path_name(path)));
}

void require_file_name(sonde_job* job, const char* path) {
  if (!*path)
    fail(job, "FileName is empty. Give it the path of the file to write.");
}

struct sonde_new_file {
  const char* path;
  sonde_draft draft;
  FILE* stream;
  int64_t written;
  sonde_file_guard* guard;
  const void* guard_user;
};

struct sonde_new_files {
  LIST(sonde_new_file*) all;
};

static void discard(void* untyped) {
  sonde_new_file* file = untyped;
  if (file->stream)
    fclose(file->stream);
  sonde_draft_release(&file->draft);
}

static void check(sonde_job* job, const sonde_new_file* file, const char* failure) {
  if (failure)
    fail_with(job, SONDE_ERROR_FILE, "'%s' " SONDE_DRAFT_FAILURE, file->path, failure);
}

sonde_new_file* new_file_open(sonde_job* job, sonde_new_files* files, const char* path) {
  sonde_new_file* file = NEW(job, sonde_new_file, 1);
  file->path = text_of(job, "%s", path);
  job_defer(job, discard, file);
  check(job, file, sonde_draft_begin(&file->draft, path));
  file->stream = sonde_open_file(file->draft.claim.path, "wb");
  check(job, file, file->stream ? NULL : strerror(errno));
  APPEND(job, files->all, file);
  return file;
}

void new_file_write(sonde_job* job, sonde_new_file* file, const void* bytes, int64_t count) {
  for (int64_t done = 0, part; (part = sonde_min(16 << 20, count - done)) > 0; done += part) {
    job_poll(job);
    if ((int64_t)fwrite((const char*)bytes + done, 1, (size_t)part, file->stream) != part)
      check(job, file, strerror(errno));
  }
  file->written += count;
}

uint32_t new_file_checksum(sonde_job* job, sonde_new_file* file, uint32_t start) {
  check(job, file, fflush(file->stream) == 0 ? NULL : strerror(errno));
  return file_checksum(job, file->draft.claim.path, start);
}

void new_file_guard(sonde_new_file* file, sonde_file_guard* require_own, const void* user) {
  file->guard = require_own;
  file->guard_user = user;
}

static void commit_all(sonde_job* job, void* untyped) {
  sonde_new_file** files = ((sonde_new_files*)untyped)->all.at;
  const int64_t count = ((sonde_new_files*)untyped)->all.count;
  for (int64_t i = 0; i < count; ++i) {
    sonde_new_file* file = files[i];
    const int failed = fclose(file->stream);
    file->stream = NULL;
    check(job, file, failed ? strerror(errno) : sonde_draft_settle(&file->draft, file->written));
  }
  for (int64_t i = 0; i < count; ++i)
    if (files[i]->guard && sonde_file_exists(files[i]->path))
      files[i]->guard(job, files[i]->path, files[i]->guard_user);
  for (int64_t i = 0; i < count; ++i)
    check(job, files[i], sonde_draft_commit(&files[i]->draft));
}

sonde_new_files* new_files_begin(sonde_job* job, const char* path) {
  require_file_name(job, path);
  sonde_new_files* files = NEW(job, sonde_new_files, 1);
  job_finish_with(job, commit_all, files);
  return files;
}
