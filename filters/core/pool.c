/* The job's memory: a list of allocations and cleanups, newest first. */
#include "filters/core/stage_state.h"

typedef struct sonde_allocation {
  /* The alignment is that of the memory which follows. */
  _Alignas(SONDE_CACHE_LINE) struct sonde_allocation* next;
  struct sonde_allocation** link; /* what points to this one */
  sonde_mark number;
  size_t capacity;
  void (*cleanup)(void*);
  void* object;
} allocation;

static allocation* allocation_of(void* memory) { return (allocation*)memory - 1; }

static void insert(allocation* entry, allocation** link) {
  entry->next = *link;
  entry->link = link;
  if (entry->next)
    entry->next->link = &entry->next;
  *link = entry;
}

static allocation* take_out(allocation** link) {
  allocation* entry = *link;
  *link = entry->next;
  if (entry->next)
    entry->next->link = link;
  return entry;
}

static void release(allocation** link) {
  allocation* entry = take_out(link);
  if (entry->cleanup)
    entry->cleanup(entry->object);
  sonde_free(entry);
}

static allocation* try_to_allocate(sonde_job* job, int64_t count, size_t element_bytes) {
  if (count < 0 || (double)count * (double)element_bytes >= 0x1p46)
    return NULL;
  const size_t bytes = (size_t)count * element_bytes;
  allocation* entry = sonde_take_memory(sizeof *entry + bytes);
  if (entry) {
    *entry = (allocation){.number = job->allocations++, .capacity = bytes};
    insert(entry, &job->scratch.newest);
  }
  return entry;
}

void* job_allocate(sonde_job* job, int64_t count, size_t element_bytes) {
  job_poll(job);
  allocation* entry = try_to_allocate(job, count, element_bytes);
  if (!entry)
    fail_for_bytes(job, (double)count * (double)element_bytes);
  return entry + 1;
}

void* job_allocate_zeros(sonde_job* job, int64_t count, size_t element_bytes) {
  return memset(job_allocate(job, count, element_bytes), 0, (size_t)count * element_bytes);
}

void* job_copy(sonde_job* job, const void* elements, int64_t count, size_t element_bytes) {
  void* copy = job_allocate(job, count, element_bytes);
  return count > 0 ? memcpy(copy, elements, (size_t)count * element_bytes) : copy;
}

void* job_reserve(sonde_job* job, void* elements, int64_t count, size_t element_bytes) {
  if (!elements)
    return job_allocate(job, count, element_bytes);
  allocation* old = allocation_of(elements);
  const int64_t room = (int64_t)(old->capacity / element_bytes);
  if (count <= room)
    return elements;
  void* moved = job_allocate(job, sonde_max(count, 2 * room), element_bytes);
  memcpy(moved, elements, old->capacity);
  allocation* entry = take_out(allocation_of(moved)->link);
  entry->number = old->number;
  insert(entry, old->link);
  release(old->link);
  return moved;
}

void job_free(void* memory) {
  if (memory)
    release(allocation_of(memory)->link);
}

void* job_defer(sonde_job* job, void (*cleanup)(void*), void* object) {
  allocation* entry = try_to_allocate(job, 0, 1);
  if (!entry) {
    cleanup(object);
    fail_for_memory(job);
  }
  entry->cleanup = cleanup;
  entry->object = object;
  return entry + 1;
}

sonde_mark job_mark(const sonde_job* job) { return job->allocations; }

void job_rewind(sonde_job* job, sonde_mark mark) {
  while (job->scratch.newest && job->scratch.newest->number >= mark)
    release(&job->scratch.newest);
}

void job_keep_since(sonde_job* job, sonde_mark mark, sonde_pool* pool) {
  allocation** link = &pool->newest;
  while (job->scratch.newest && job->scratch.newest->number >= mark) {
    insert(take_out(&job->scratch.newest), link);
    link = &(*link)->next;
  }
}

void job_keep(void* memory, sonde_pool* pool) {
  if (memory)
    insert(take_out(allocation_of(memory)->link), &pool->newest);
}

void pool_clear(sonde_pool* pool) {
  while (pool->newest)
    release(&pool->newest);
}

sonde_pool* job_pool(sonde_job* job) { return &job->lasting; }

sonde_numbers numbers_new(sonde_job* job, int64_t count) {
  return (sonde_numbers){NEW(job, double, count), count};
}

sonde_numbers numbers_copy(sonde_job* job, const double* values, int64_t count) {
  return (sonde_numbers){job_copy(job, values, count, sizeof *values), count};
}

int compare_numbers(const void* a, const void* b) {
  const double first = *(const double*)a, second = *(const double*)b;
  return (first > second) - (first < second);
}
