/* What the machine can still hold, and what becomes of a request for more. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static char root[256];

static void put(const char* name, const char* text) {
  char path[1024];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char* slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  FILE* file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  assert_int_equal(fclose(file), 0);
}

static void start_system(const char* name) {
  snprintf(root, sizeof root, "%s/%s", scratch_folder(), name);
  assert_true(isinf(sonde_free_system_memory(root)));
  put("proc/meminfo",
      "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable: 7000 kB\nSwapFree: 1000 kB\n");
  assert_int_equal(sonde_free_system_memory(root), 8000 * 1024);
}

static void a_job_step_is_held_to_the_limit_of_its_job(void** state) {
  (void)state;
  start_system("second");
  put("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  put("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
  put("sys/fs/cgroup/slurm/job_7/memory.max", "5000000\n");
  put("sys/fs/cgroup/slurm/job_7/memory.stat", "anon 1200000\nfile 3000000\nanon_thp 5\n");
  assert_int_equal(sonde_free_system_memory(root), 3800000);
}

/* It sees its own group as the root, under the name that the group has outside. */
static void a_container_is_held_to_its_limit(void** state) {
  (void)state;
  start_system("first");
  put("proc/self/cgroup", "5:cpu,cpuacct:/docker/ab12\n4:memory:/docker/ab12\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  assert_int_equal(sonde_free_system_memory(root), 8000 * 1024);
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000000\n");
  put("sys/fs/cgroup/memory/memory.stat", "cache 9\nrss 1\ntotal_rss 500000\ntotal_rss_huge 0\n");
  assert_int_equal(sonde_free_system_memory(root), 3500000);
}

/* The system would lend each of these, and end the process once they were filled. */
static void memory_counts_before_it_is_touched(void** state) {
  (void)state;
  const size_t share = (size_t)(0.6 * sonde_memory_left());
  void* first = sonde_take_memory(share);
  assert_non_null(first);
  assert_null(sonde_take_memory(share));
  sonde_free(first);
  assert_true(sonde_memory_fits((double)share));
}

/* Each rank's piece alone would fit, and lies untouched while the others take theirs. */
static void trace_a_large_image(const sonde_host* host, void* stages) {
  sonde_stage* stage = ((sonde_stage**)stages)[host->rank];
  sonde_stage_set_host(stage, host);
  sonde_stage_run(stage, NULL);
}

static void the_ranks_of_a_machine_share_its_memory(void** state) {
  (void)state;
  const double pixels = sqrt(1.3 * sonde_free_system_memory("") / sizeof(float));
  enum {
    RANKS = 4
  };
  sonde_stage* stages[RANKS];
  for (int rank = 0; rank < RANKS; ++rank) {
    stages[rank] = connected_stage_of_case(&(stage_case){"ContinuumImage", "", {"photosphere"}});
    sonde_stage_set_numbers(stages[rank], "Resolution", (double[]){round(pixels), round(pixels)},
                            2);
  }
  on_ranks(RANKS, trace_a_large_image, stages);
  for (int rank = 0; rank < RANKS; ++rank) {
    assert_non_null(strstr(sonde_stage_error(stages[rank]), "ranks together"));
    assert_non_null(strstr(sonde_stage_error(stages[rank]), "Resolution"));
    sonde_stage_destroy(stages[rank]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_job_step_is_held_to_the_limit_of_its_job),
                                     cmocka_unit_test(a_container_is_held_to_its_limit),
                                     cmocka_unit_test(the_ranks_of_a_machine_share_its_memory),
#ifndef __SANITIZE_ADDRESS__ /* which is given all blocks straight from malloc() */
                                     cmocka_unit_test(memory_counts_before_it_is_touched)
#endif
  };
  return cmocka_run_group_tests(tests, make_scratch, remove_scratch);
}
