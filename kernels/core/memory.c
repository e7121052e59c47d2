#include "core/memory.h"

#include "core/system.h"

#include <math.h>
#include <stdlib.h>

enum {
  HUGE_PAGE = 2 << 20,
  MOST_IDLE_BYTES = 128 << 20,
  IDLE_BYTES_AT_THE_PEAK = 32 << 20,
  BYTES_BETWEEN_CHECKS = 32 << 20 /* a look at the system costs a hundredth of touching as many */
};

/* A sanitizer must see each block's true end, and its release. */
#ifdef __SANITIZE_ADDRESS__
static const size_t least_kept_bytes = SIZE_MAX;
#else
static const size_t least_kept_bytes = 128 << 10;
#endif

/* Lies at the head of its allocation. */
typedef struct large_block {
  struct large_block* next;
  char* start;
  size_t bytes;
} large_block;

static struct {
  pthread_mutex_t lock;
  large_block *in_use, *idle; /* the latest comes first */
  size_t idle_bytes, made, unchecked_bytes;
} store = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_store(void) { pthread_mutex_lock(&store.lock); }
static void unlock_store(void) { pthread_mutex_unlock(&store.lock); }

/* A forked child would wait for ever for a lock that another thread held. */
__attribute__((constructor)) static void guard_against_forks(void) {
  sonde_at_fork(lock_store, unlock_store, unlock_store);
}

static size_t rounded_up(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

static large_block* unlink_block(large_block** link) {
  large_block* block = *link;
  *link = block->next;
  return block;
}

static void link_block(large_block** list, large_block* block) {
  block->next = *list;
  *list = block;
}

/* Keeps the latest blocks that fit into `bytes`. */
static void shrink_to(size_t bytes) {
  store.idle_bytes = 0;
  for (large_block** link = &store.idle; *link;)
    if (store.idle_bytes + (*link)->bytes > bytes) {
      sonde_free_aligned(unlink_block(link));
    } else {
      store.idle_bytes += (*link)->bytes;
      link = &(*link)->next;
    }
}

static large_block* take_idle(size_t bytes) {
  large_block** best = NULL;
  for (large_block** link = &store.idle; *link; link = &(*link)->next)
    if ((*link)->bytes >= bytes && (*link)->bytes <= bytes + bytes / 8 &&
        (!best || (*link)->bytes < (*best)->bytes))
      best = link;
  if (!best)
    return NULL;
  store.idle_bytes -= (*best)->bytes;
  return unlink_block(best);
}

/* Arrays that start at the same place in a page stall a loop that goes through them together. */
static large_block* make_block(size_t bytes) {
  const size_t shift = (1 + store.made++ * 11 % 64) * SONDE_CACHE_LINE;
  const size_t alignment = bytes >= 2 * (size_t)HUGE_PAGE ? HUGE_PAGE : SONDE_CACHE_LINE;
  const size_t whole = rounded_up(shift + bytes, alignment);
  large_block* block = sonde_aligned_memory(alignment, whole);
  if (!block)
    return NULL;
  if (alignment == HUGE_PAGE)
    sonde_prefer_huge_pages(block, whole);
  *block = (large_block){.start = (char*)block + shift, .bytes = bytes};
  return block;
}

static double bytes_in_use(void) {
  double bytes = 0.0;
  for (const large_block* block = store.in_use; block; block = block->next)
    bytes += (double)block->bytes;
  return bytes;
}

static double left_under_cap(void) {
  const char* megabytes = getenv("SONDE_MEMORY_MB");
  return megabytes && *megabytes ? 1e6 * strtod(megabytes, NULL) - bytes_in_use() : INFINITY;
}

/* Exact only if it is under `enough`, which spares a walk through all pages. */
static double left_on_machine(double enough) {
  double left = sonde_free_system_memory("");
  if (left - bytes_in_use() >= enough)
    left -= bytes_in_use();
  else
    for (const large_block* block = store.in_use; block; block = block->next)
      left -= sonde_untouched_bytes(block->start, block->bytes);
  return fmin(left, sonde_free_address_space()) + (double)store.idle_bytes;
}

double sonde_memory_left(void) {
  pthread_mutex_lock(&store.lock);
  const double left = fmin(left_under_cap(), left_on_machine(INFINITY));
  pthread_mutex_unlock(&store.lock);
  return fmax(left, 0.0);
}

bool sonde_memory_fits(double bytes) {
  pthread_mutex_lock(&store.lock);
  const bool fits = bytes <= fmax(left_under_cap(), 0.0) &&
                    (bytes < BYTES_BETWEEN_CHECKS || bytes <= left_on_machine(bytes));
  pthread_mutex_unlock(&store.lock);
  return fits;
}

static bool machine_has_room(size_t bytes) {
  if (store.unchecked_bytes + bytes < BYTES_BETWEEN_CHECKS)
    store.unchecked_bytes += bytes;
  else if ((double)bytes <= left_on_machine((double)bytes))
    store.unchecked_bytes = 0;
  else
    return false;
  return true;
}

static large_block** link_in_use(const void* start) {
  large_block** link = &store.in_use;
  while (*link && (*link)->start != start)
    link = &(*link)->next;
  return link;
}

bool sonde_count_host_memory(void* memory, size_t bytes, void** record) {
  *record = NULL;
  if (bytes < least_kept_bytes)
    return true;
  lock_store();
  const bool is_own = *link_in_use(memory) != NULL;
  const bool fits = !is_own && (double)bytes <= left_under_cap() && machine_has_room(bytes);
  large_block* block = fits ? malloc(sizeof *block) : NULL;
  if (block) {
    *block = (large_block){.start = memory, .bytes = bytes};
    link_block(&store.in_use, block);
  }
  unlock_store();
  *record = block;
  return is_own || block;
}

void sonde_stop_counting(void* record) {
  if (!record)
    return;
  lock_store();
  large_block** link = link_in_use(((large_block*)record)->start);
  if (*link)
    free(unlink_block(link));
  unlock_store();
}

static large_block* take_fresh(size_t bytes) {
  if (!machine_has_room(bytes))
    return NULL;
  /* Idle blocks make way, so that they add little to the peak. */
  const size_t left = store.idle_bytes > bytes ? store.idle_bytes - bytes : 0;
  shrink_to(left > IDLE_BYTES_AT_THE_PEAK ? left : IDLE_BYTES_AT_THE_PEAK);
  large_block* block = make_block(bytes);
  if (block || !store.idle)
    return block;
  shrink_to(0);
  return make_block(bytes);
}

void* sonde_take_memory(size_t bytes) {
  if (bytes > SIZE_MAX / 2)
    return NULL;
  bytes = rounded_up(bytes + 1, SONDE_CACHE_LINE);
  if (bytes < least_kept_bytes)
    return sonde_aligned_memory(SONDE_CACHE_LINE, bytes);
  pthread_mutex_lock(&store.lock);
  const bool is_allowed = (double)bytes <= left_under_cap();
  large_block* block = is_allowed ? take_idle(bytes) : NULL;
  if (is_allowed && !block)
    block = take_fresh(bytes);
  if (block)
    link_block(&store.in_use, block);
  pthread_mutex_unlock(&store.lock);
  return block ? block->start : NULL;
}

void sonde_free(void* memory) {
  if (!memory)
    return;
  pthread_mutex_lock(&store.lock);
  large_block** link = link_in_use(memory);
  if (*link) {
    link_block(&store.idle, unlink_block(link));
    shrink_to(MOST_IDLE_BYTES);
  } else {
    sonde_free_aligned(memory);
  }
  pthread_mutex_unlock(&store.lock);
}

void sonde_trim_memory(void) {
  pthread_mutex_lock(&store.lock);
  shrink_to(0);
  pthread_mutex_unlock(&store.lock);
}
