/* Numbers in MATLAB's files: through matio up to version 7, and as HDF5 from 7.3. What is opened
 * here is closed when the job ends. */
#ifndef SONDE_FILTERS_MAT_FILE_H
#define SONDE_FILTERS_MAT_FILE_H

#include "filters/io/channel_file.h"

typedef struct mat_file mat_file;

/* By its first bytes. */
bool mat_is_file(sonde_job* job, const char* path);
const mat_file* mat_open(sonde_job* job, const char* path);
sonde_texts mat_variables(const mat_file* file);

/* The field of a struct that is spelled like `field`, in MATLAB's order: the first index varies
 * fastest. Empty unless it is an array of real numbers. `rows` may be NULL. */
sonde_numbers mat_field(sonde_job* job, const mat_file* file, const char* variable,
                        const char* field, int64_t* rows);
/* An array of samples by elements, and up to two more dimensions. */
channel_signal mat_signal(sonde_job* job, const mat_file* file, const char* variable);

#endif
