/* Arrays that grow, for tasks, which may not touch the context. Zeros are an empty one. */
#ifndef SONDE_GRAPH_GROWING_H
#define SONDE_GRAPH_GROWING_H

#include "core/context.h"

#define GROWING(type)                                                                              \
  struct {                                                                                         \
    type* at; /* NOLINT(bugprone-macro-parentheses): a type */                                     \
    int64_t count, room;                                                                           \
  }

/* Makes room for `more` elements after the present ones. False if memory ran out. */
#define RESERVE(list, more)                                                                        \
  ((list).count + (more) <= (list).room || /* NOLINTNEXTLINE(bugprone-sizeof-expression) */        \
   sonde_grow(&(list).at, &(list).room, (list).count, more, sizeof *(list).at))
#define PUSH(list, ...) ((list).at[(list).count++] = (__VA_ARGS__))
/* Of two lists that one declaration made, and that thus have one type. */
#define SWAP(a, b)                                                                                 \
  do {                                                                                             \
    const __typeof__(a) swapped = (a);                                                             \
    (a) = (b);                                                                                     \
    (b) = swapped;                                                                                 \
  } while (0)
#define FREE_ALL(pointers)                                                                         \
  for (size_t freed = 0; freed < sizeof(pointers) / sizeof *(pointers); ++freed)                   \
  sonde_free((pointers)[freed])

/* Records that memory ran out. */
sonde_status sonde_fail_to_grow(sonde_context* context);
/* `pointer` is the address of the array's pointer. */
bool sonde_grow(void* pointer, int64_t* room, int64_t count, int64_t more, size_t element_bytes);

#endif
