/* Whole files for readers and writers. A failure names the file, the cause and the remedy. */
#ifndef SONDE_FILTERS_FILE_H
#define SONDE_FILTERS_FILE_H

#include "filters/core/text.h"

/* Fails unless `path` is a plain file. `option` is what names it, such as "FileName". */
int64_t file_size(sonde_job* job, const char* path, const char* option);
void file_read_part(sonde_job* job, const char* path, int64_t first, int64_t count, void* bytes);
/* The file that FileName names. A zero byte follows its contents. */
sonde_writing file_read(sonde_job* job, const char* path, int64_t most_bytes);

/* For a writer's first step, which all ranks take. */
void require_file_name(sonde_job* job, const char* path);
/* An existing file is replaced only once the new one is whole. */
void file_write(sonde_job* job, const char* path, const void* bytes, int64_t count);

/* Written beside its target, which stays as it is unless the commit succeeds. The job removes what
 * was not committed. */
typedef struct sonde_new_file sonde_new_file;
sonde_new_file* new_file_open(sonde_job* job, const char* path);
void new_file_write(sonde_job* job, sonde_new_file* file, const void* bytes, int64_t count);
/* Of files that belong together, close all before committing any. */
void new_file_close(sonde_job* job, sonde_new_file* file);
void new_file_commit(sonde_job* job, sonde_new_file* file);

#endif
