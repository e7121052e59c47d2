#include "filters/io/file.h"

#include "filters/io/file_draft.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

int64_t file_size(sonde_job* job, const char* path, const char* option) {
  if (!*path)
    fail(job, "%s is empty. Give it the path of a file.", option);
  struct stat facts;
  if (stat(path, &facts) != 0)
    fail_with(job, SONDE_ERROR_FILE, "'%s' cannot be read: %s. Check %s.", path, strerror(errno),
              option);
  if (!S_ISREG(facts.st_mode))
    fail_with(job, SONDE_ERROR_FILE, "'%s' is no plain file. Check %s.", path, option);
  return facts.st_size;
}

static void read_bytes(sonde_job* job, const char* path, int64_t first, int64_t count,
                       void* bytes) {
  FILE* file = fopen(path, "rb");
  if (!file)
    fail_with(job, SONDE_ERROR_FILE, "'%s' cannot be read: %s. Check its permissions.", path,
              strerror(errno));
  const bool whole =
      fseeko(file, first, SEEK_SET) == 0 && (int64_t)fread(bytes, 1, (size_t)count, file) == count;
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

void require_file_name(sonde_job* job, const char* path) {
  if (!*path)
    fail(job, "FileName is empty. Give it the path of the file to write.");
}

struct sonde_new_file {
  const char* path;
  sonde_draft draft;
  FILE* stream;
  int64_t written;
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
  file->stream = fopen(file->draft.path, "wb");
  check(job, file, file->stream ? NULL : strerror(errno));
  APPEND(job, *files, file);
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

static void commit_all(sonde_job* job, void* untyped) {
  const sonde_new_files* files = untyped;
  for (int64_t i = 0; i < files->count; ++i) {
    sonde_new_file* file = files->at[i];
    const int failed = fclose(file->stream);
    file->stream = NULL;
    check(job, file, failed ? strerror(errno) : sonde_draft_settle(&file->draft, file->written));
  }
  for (int64_t i = 0; i < files->count; ++i)
    check(job, files->at[i], sonde_draft_commit(&files->at[i]->draft));
}

sonde_new_files* new_files_begin(sonde_job* job, const char* path) {
  require_file_name(job, path);
  sonde_new_files* files = NEW(job, sonde_new_files, 1);
  job_finish_with(job, commit_all, files);
  return files;
}
