/* A BART array: a pair of files, NAME.cfl and NAME.hdr. A path may name either, or just NAME. */
#ifndef SONDE_FILTERS_CFL_FILE_H
#define SONDE_FILTERS_CFL_FILE_H

#include "filters/io/cfl_header.h"
#include "filters/io/file.h"

/* The path without its extension. */
const char* cfl_name(sonde_job* job, const char* path);

/* ---- Reading ---- */

typedef struct cfl_file {
  const char* path; /* of the values */
  int64_t size[SONDE_CFL_AXES];
} cfl_file;

/* Fails unless the values fill the file as the header says. `option` is what names the path. */
cfl_file cfl_open(sonde_job* job, const char* path, const char* option);
/* The product of the sizes from axis `first` to before `end`. */
int64_t cfl_count(const cfl_file* file, int first, int end);
/* A real and an imaginary part for each value, in the job's memory. */
float* cfl_read(sonde_job* job, const cfl_file* file, int64_t first, int64_t count);

/* ---- Writing ---- */

typedef struct cfl_draft {
  const char* name;
  sonde_new_file *values, *header;
} cfl_draft;

/* Writes the header. The run fails if NAME.hdr is a file of another format. */
cfl_draft cfl_create(sonde_job* job, sonde_new_files* files, const char* path,
                     const int64_t size[SONDE_CFL_AXES]);
/* After its values: seals the header with a checksum of the name and the values. That proves to a
 * later run that Sonde chose this name, and that the array is unchanged. */
void cfl_seal(sonde_job* job, const cfl_draft* draft);
/* Whether both files are there, and have their seal. */
bool cfl_is_sealed(sonde_job* job, const char* path);
/* Appends the samples of some fields, interleaved. A field with no data gives its constant. */
void cfl_append(sonde_job* job, sonde_new_file* file, const sonde_field* parts, int part_count,
                int64_t count);

#endif
