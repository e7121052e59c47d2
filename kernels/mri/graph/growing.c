#include "mri/graph/growing.h"

#include <string.h>

sonde_status sonde_fail_to_grow(sonde_context* context) {
  return sonde_fail(context, SONDE_ERROR_MEMORY,
                    "There is not enough memory for the phase graph. Free some, or shorten the "
                    "waveform.");
}

bool sonde_grow(void* pointer, int64_t* room, int64_t count, int64_t more, size_t element_bytes) {
  const int64_t least = sonde_divide_up(4096, (int64_t)element_bytes);
  const int64_t wanted = sonde_max(sonde_max(count + more, 2 * *room), least);
  void *before, *after = sonde_take_memory((size_t)wanted * element_bytes);
  if (!after)
    return false;
  memcpy((void*)&before, pointer, sizeof before);
  if (count > 0)
    memcpy(after, before, (size_t)count * element_bytes);
  sonde_free(before);
  memcpy(pointer, (const void*)&after, sizeof after);
  *room = wanted;
  return true;
}
