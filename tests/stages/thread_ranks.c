/* Threads as ranks: each posts its buffers, all wait, each copies what it needs, and all wait
 * again. */
#include "support.h"

#include <pthread.h>

enum {
  MOST_RANKS = 8
};

typedef struct rank {
  sonde_host host;
  struct rank* all;
  pthread_barrier_t* barrier;
  const void* posted;
  void (*work)(const sonde_host*, void*);
  void* user;
} rank;

static void post(rank* self, const void* buffer) {
  self->posted = buffer;
  pthread_barrier_wait(self->barrier);
}

static void reduce(void* user, const double* own, double* all, int64_t count, sonde_reduction how) {
  rank* self = user;
  post(self, own);
  for (int r = 0; r < self->host.ranks; ++r)
    for (int64_t i = 0; i < count; ++i) {
      const double value = ((const double*)self->all[r].posted)[i];
      all[i] = r == 0                 ? value
               : how == SONDE_SUM     ? all[i] + value
               : how == SONDE_MINIMUM ? fmin(all[i], value)
                                      : fmax(all[i], value);
    }
  pthread_barrier_wait(self->barrier);
}

static void gather(void* user, const void* own, void* all, const int64_t* bytes) {
  rank* self = user;
  post(self, own);
  char* next = all;
  for (int r = 0; r < self->host.ranks; next += bytes[r++])
    memcpy(next, self->all[r].posted, (size_t)bytes[r]);
  pthread_barrier_wait(self->barrier);
}

static void exchange(void* user, void* const* outgoing, const int64_t* outgoing_bytes,
                     void* const* incoming, const int64_t* incoming_bytes) {
  (void)outgoing_bytes;
  rank* self = user;
  post(self, outgoing);
  for (int r = 0; r < self->host.ranks; ++r)
    if (r != self->host.rank && incoming_bytes[r] > 0)
      memcpy(incoming[r], ((void* const*)self->all[r].posted)[self->host.rank],
             (size_t)incoming_bytes[r]);
  pthread_barrier_wait(self->barrier);
}

static void* run_rank(void* untyped) {
  rank* self = untyped;
  self->work(&self->host, self->user);
  return NULL;
}

void on_ranks(int ranks, void (*work)(const sonde_host* host, void* user), void* user) {
  rank all[MOST_RANKS];
  pthread_t threads[MOST_RANKS];
  pthread_barrier_t barrier;
  assert_in_range(ranks, 1, MOST_RANKS);
  pthread_barrier_init(&barrier, NULL, (unsigned)ranks);
  for (int r = 0; r < ranks; ++r)
    all[r] = (rank){{sizeof(sonde_host), &all[r], .rank = r, .ranks = ranks, .reduce = reduce,
                     .gather = gather, .exchange = exchange},
                    all,
                    &barrier,
                    NULL,
                    work,
                    user};
  for (int r = 0; r < ranks; ++r)
    assert_int_equal(pthread_create(&threads[r], NULL, run_rank, &all[r]), 0);
  for (int r = 0; r < ranks; ++r)
    pthread_join(threads[r], NULL);
  pthread_barrier_destroy(&barrier);
}
