/* Whole files for readers and writers. A failure names the file, the cause and the remedy. */
#ifndef SONDE_FILTERS_FILE_H
#define SONDE_FILTERS_FILE_H

#include "filters/core/text.h"

#include "core/system.h"

/* Fails unless `path` is a plain file. `option` is what names it, such as "FileName". */
int64_t file_size(sonde_job* job, const char* path, const char* option);
void file_read_part(sonde_job* job, const char* path, int64_t first, int64_t count, void* bytes);
/* The file that FileName names. A zero byte follows its contents. */
sonde_writing file_read(sonde_job* job, const char* path, int64_t most_bytes);

/* The CRC-32 of a file's contents, continued from `start`. */
uint32_t file_checksum(sonde_job* job, const char* path, uint32_t start);
/* The CRC-32 of its name, without the folder. */
uint32_t name_checksum(const char* path);

/* For a writer's first step, which all ranks take. */
void require_file_name(sonde_job* job, const char* path);

/* The files of one run. Each is written beside its target. The targets are replaced as the run's
 * last step, once all files are whole, and a run that fails leaves them as they are. */
typedef struct sonde_new_file sonde_new_file;
typedef struct sonde_new_files sonde_new_files;

/* Collective, as a writer's first step: it requires `path`, the option FileName. The job must not
 * be rewound to before this or before new_file_open(). */
sonde_new_files* new_files_begin(sonde_job* job, const char* path);
sonde_new_file* new_file_open(sonde_job* job, sonde_new_files* files, const char* path);
void new_file_write(sonde_job* job, sonde_new_file* file, const void* bytes, int64_t count);
/* The CRC-32 of what has been written, continued from `start`. */
uint32_t new_file_checksum(sonde_job* job, sonde_new_file* file, uint32_t start);

/* For a file whose name the user has not given. If one of that name exists when the files are about
 * to be replaced, `require_own` is called, and fails unless that one may be lost. */
typedef void sonde_file_guard(sonde_job* job, const char* path, const void* user);
void new_file_guard(sonde_new_file* file, sonde_file_guard* require_own, const void* user);

#endif
