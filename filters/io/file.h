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

/* The files of one run. Each is written beside its target. The targets are replaced as the run's
 * last step, once all files are whole, and a run that fails leaves them as they are. */
typedef struct sonde_new_file sonde_new_file;
typedef LIST(sonde_new_file*) sonde_new_files;

/* Collective, as a writer's first step: it requires `path`, the option FileName. The job must not
 * be rewound to before this or before new_file_open(). */
sonde_new_files* new_files_begin(sonde_job* job, const char* path);
sonde_new_file* new_file_open(sonde_job* job, sonde_new_files* files, const char* path);
void new_file_write(sonde_job* job, sonde_new_file* file, const void* bytes, int64_t count);

#endif
