/* Reads HDF5 files. A failure names the file, the cause and the remedy, and HDF5 prints nothing.
 *
 * All of Sonde's calls of HDF5 belong in the files hdf5_*.c. What is
 * opened here is closed when the job ends or is rewound. */
#ifndef SONDE_FILTERS_HDF5_FILE_H
#define SONDE_FILTERS_HDF5_FILE_H

#include "filters/core/text.h"

enum {
  HDF5_MOST_AXES = 8
};

typedef struct sonde_hdf5_file {
  const char* path;
  int64_t bytes;
  int64_t id;
} sonde_hdf5_file;

/* An array of numbers. Its last axis varies fastest. */
typedef struct sonde_hdf5_dataset {
  const sonde_hdf5_file* file;
  const char* name;
  int64_t id;
  int axes;
  int64_t size[HDF5_MOST_AXES];
  bool holds_integers;
  int value_bytes;
  const char* part; /* of complex values, the one that is read */
} sonde_hdf5_dataset;

/* The file that FileName names. The first tells by its signature whether it is meant to be HDF5. */
bool hdf5_is_file(sonde_job* job, const char* path);
const sonde_hdf5_file* hdf5_open(sonde_job* job, const char* path);

/* Attributes of the root group. The list is empty if there is none of that name and type. */
sonde_numbers hdf5_attribute_numbers(sonde_job* job, const sonde_hdf5_file* file, const char* name);
sonde_texts hdf5_attribute_texts(sonde_job* job, const sonde_hdf5_file* file, const char* name);
/* The attribute `class` of a group, or NULL. */
const char* hdf5_class_of(sonde_job* job, const sonde_hdf5_file* file, const char* group);

/* The names in a group, in the alphabet's order. Empty if there is no such group. */
sonde_texts hdf5_members(sonde_job* job, const sonde_hdf5_file* file, const char* group);
/* Whether there is a group or a dataset at this path. */
bool hdf5_has(const sonde_hdf5_file* file, const char* name);

/* Fails unless this file itself holds all the values that the dataset claims. So its size can be
 * trusted, to within what compression gains. */
sonde_hdf5_dataset hdf5_open_dataset(sonde_job* job, const sonde_hdf5_file* file, const char* name);
/* The same for values that may be records of `real` and `imag`. Gives the count of their parts. */
int hdf5_open_parts(sonde_job* job, const sonde_hdf5_file* file, const char* name,
                    sonde_hdf5_dataset parts[2]);
/* All values of a small dataset. Empty if there is none of that name. */
sonde_numbers hdf5_numbers(sonde_job* job, const sonde_hdf5_file* file, const char* name);
/* Its only value. */
double hdf5_number(sonde_job* job, const sonde_hdf5_file* file, const char* name, double otherwise);
/* The box of `size` from `first`, packed, as SONDE_FLOAT32 or SONDE_FLOAT64. */
void hdf5_read(sonde_job* job, const sonde_hdf5_dataset* dataset, const int64_t* first,
               const int64_t* size, sonde_type type, void* values);

#endif
