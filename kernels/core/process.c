#include "core/process.h"

#include "core/control_groups.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum {
  MOST_CORES = 8 * sizeof((sonde_cores*)0)->allowed
};

/* ---- Forks ---- */

static bool is_forked;

static void note_fork(void) { is_forked = true; }

/* Linux marks a process that has run no new program since its fork, in the seventh field after its
 * name. */
__attribute__((constructor)) static void watch_for_forks(void) {
  const unsigned long forked_without_exec = 0x40;
  char status[512];
  sonde_read_start("/proc/self", "stat", status, sizeof status);
  const char* field = strrchr(status, ')');
  for (int i = 0; i < 7 && field; ++i)
    field = strchr(field + 1, ' ');
  is_forked = field && (strtoul(field, NULL, 10) & forked_without_exec);
  sonde_at_fork(NULL, NULL, note_fork);
}

bool sonde_is_forked(void) { return is_forked; }

/* ---- Cores ---- */

static bool allows(const sonde_cores* cores, int core) {
  return cores->allowed[core / 8] >> core % 8 & 1;
}

static void allow(sonde_cores* cores, int core) {
  if (core >= 0 && core < MOST_CORES)
    cores->allowed[core / 8] |= (uint8_t)(1 << core % 8);
}

/* OpenMP that binds its threads has tied this one to a single place, so then its places count. */
static void find_allowed(sonde_cores* cores) {
#ifdef _OPENMP
  int numbers[MOST_CORES];
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const int count = omp_get_place_num_procs(place);
    if (count <= MOST_CORES)
      omp_get_place_proc_ids(place, numbers);
    for (int i = 0; i < count && count <= MOST_CORES; ++i)
      allow(cores, numbers[i]);
  }
  if (omp_get_num_places() > 0)
    return;
#endif
  if (!sonde_allowed_cores(cores->allowed, sizeof cores->allowed))
    for (int core = sonde_online_cores() - 1; core >= 0; --core)
      allow(cores, core);
}

/* Version 2 of the control groups has "time period" in one file, and version 1 has two files. No
 * limit is "max" or -1. */
static void apply_quota_of(const char* group, void* untyped) {
  sonde_cores* cores = untyped;
  char limit[64], period[64];
  uint64_t file = sonde_read_start(group, "cpu.max", limit, sizeof limit);
  const char* per = strchr(limit, ' ');
  if (!per) {
    file = sonde_read_start(group, "cpu.cfs_quota_us", limit, sizeof limit);
    sonde_read_start(group, "cpu.cfs_period_us", period, sizeof period);
    per = period;
  }
  const long time = strtol(limit, NULL, 10), whole = strtol(per, NULL, 10);
  if (time > 0 && whole > 0 && (double)time / (double)whole < cores->quota) {
    cores->quota = (double)time / (double)whole;
    cores->quota_group = file;
  }
}

sonde_cores sonde_own_cores(const char* root) {
  sonde_cores cores = {.quota = INFINITY};
  find_allowed(&cores);
  sonde_visit_control_groups(root, "cpu", apply_quota_of, &cores);
  return cores;
}

static int whole_threads(double cores) { return (int)fmax(1.0, fmin(cores + 1e-6, INT_MAX)); }

/* Each core is split evenly among the processes that may run on it. */
int sonde_share_of_cores(const sonde_cores* all, int count, int own) {
  double share = 0.0;
  for (int core = 0; core < MOST_CORES; ++core) {
    if (!allows(&all[own], core))
      continue;
    int users = 0;
    for (int i = 0; i < count; ++i)
      users += allows(&all[i], core);
    share += 1.0 / users;
  }
  int in_group = 0;
  for (int i = 0; i < count; ++i)
    in_group += all[i].quota_group == all[own].quota_group;
  return whole_threads(fmin(share, ceil(all[own].quota) / in_group));
}

/* Open MPI and MPICH's family each have their name for it. */
static int launcher_number(const char* one_name, const char* other_name, int least) {
  const char* text = getenv(one_name) ? getenv(one_name) : getenv(other_name);
  const long number = text ? strtol(text, NULL, 10) : least;
  return number > least && number < INT_MAX ? (int)number : least;
}

int sonde_launched_rank_on_node(void) {
  return launcher_number("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", 0);
}

static int launched_share;

/* OpenMP itself keeps to the cores that a rank is bound to. */
static void find_launched_share(void) {
  sonde_cores cores = {.quota = INFINITY};
  sonde_visit_control_groups("", "cpu", apply_quota_of, &cores);
  const int ranks = launcher_number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", 1);
  launched_share = whole_threads(fmin(sonde_online_cores(), ceil(cores.quota)) / ranks);
}

int sonde_launched_share_of_cores(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_launched_share);
  return launched_share;
}
