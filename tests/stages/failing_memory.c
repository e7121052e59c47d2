/* The linker sends Sonde's allocations here. */
#include "support.h"

#include <errno.h>

static _Thread_local int64_t countdown;

int64_t fail_allocation(int64_t number) {
  const int64_t left = countdown;
  countdown = number;
  return left;
}

static bool fails(void) {
  if (countdown <= 0 || --countdown > 0)
    return false;
  errno = ENOMEM;
  return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names. */
#define WRAP(name, parameters, arguments)                                                          \
  void* __real_##name parameters;                                                                  \
  void* __wrap_##name parameters;                                                                  \
  void* __wrap_##name parameters { return fails() ? NULL : __real_##name arguments; }

WRAP(malloc, (size_t bytes), (bytes))
WRAP(calloc, (size_t count, size_t bytes), (count, bytes))
WRAP(realloc, (void* block, size_t bytes), (block, bytes))
WRAP(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
WRAP(strdup, (const char* text), (text))
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
