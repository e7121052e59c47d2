/* Comes before each file of HDF5 and matio, and sends its allocations to reserve.c. */
#ifndef SONDE_HDF5_RESERVE_H
#define SONDE_HDF5_RESERVE_H

#include <stdlib.h>

void* hdf5_malloc(size_t bytes);
void* hdf5_calloc(size_t count, size_t bytes);
void* hdf5_realloc(void* block, size_t bytes);

#define malloc(bytes) hdf5_malloc(bytes)
#define calloc(count, bytes) hdf5_calloc(count, bytes)
#define realloc(block, bytes) hdf5_realloc(block, bytes)

#endif
