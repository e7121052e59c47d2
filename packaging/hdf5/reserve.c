/* HDF5 and matio may crash where one of their small allocations fails. So some memory is held back
 * for that moment, with which they end the call. Sonde lets only one thread into them at a time. */
#include "reserve.h"

/* Here they are the C library's. */
#undef malloc
#undef calloc
#undef realloc

static void* reserve;

static void hold_reserve(void) {
  const size_t bytes = 1 << 23;
  reserve = reserve ? reserve : malloc(bytes);
}

static void spend_reserve(void) {
  free(reserve);
  reserve = NULL;
}

void* hdf5_realloc(void* block, size_t bytes) {
  hold_reserve();
  void* moved = realloc(block, bytes);
  if (moved || bytes == 0)
    return moved;
  spend_reserve();
  return realloc(block, bytes);
}

void* hdf5_calloc(size_t count, size_t bytes) {
  hold_reserve();
  void* block = calloc(count, bytes);
  if (block)
    return block;
  spend_reserve();
  return calloc(count, bytes);
}

void* hdf5_malloc(size_t bytes) { return hdf5_realloc(NULL, bytes); }
