/* What a stage takes of its machine, and what it shows on the terminal. */
#include "support.h"

#include "core/process.h"

#include <omp.h>
#include <stdlib.h>
#include <sys/stat.h>

static sonde_cores cores_from(int first, int end) {
  sonde_cores cores = {.quota = INFINITY};
  for (int core = first; core < end; ++core)
    cores.allowed[core / 8] |= (uint8_t)(1 << core % 8);
  return cores;
}

static void cores_are_split_among_those_that_may_use_them(void** state) {
  (void)state;
  sonde_cores unbound[] = {cores_from(0, 24), cores_from(0, 24), cores_from(0, 24)};
  assert_int_equal(sonde_share_of_cores(unbound, 3, 1), 8);
  const sonde_cores by_socket[] = {cores_from(0, 12), cores_from(12, 24), cores_from(0, 12)};
  assert_int_equal(sonde_share_of_cores(by_socket, 3, 0), 6);
  assert_int_equal(sonde_share_of_cores(by_socket, 3, 1), 12);
  const sonde_cores crowded[] = {cores_from(5, 6), cores_from(5, 6)};
  assert_int_equal(sonde_share_of_cores(crowded, 2, 1), 1);
  for (int rank = 0; rank < 3; ++rank) {
    unbound[rank].quota = 6.0;
    unbound[rank].quota_group = rank < 2 ? 7 : 8;
  }
  assert_int_equal(sonde_share_of_cores(unbound, 3, 0), 3);
  assert_int_equal(sonde_share_of_cores(unbound, 3, 2), 6);
}

static void put_file(const char* name, const char* text) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
  for (char* slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  FILE* file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  assert_int_equal(fclose(file), 0);
}

static void the_tightest_quota_of_a_control_group_counts(void** state) {
  (void)state;
  assert_true(isinf(sonde_own_cores(scratch_folder()).quota));
  put_file("proc/self/cgroup", "0::/jobs/mine\n");
  put_file("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  put_file("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  put_file("sys/fs/cgroup/cpu.max", "800000 100000\n");
  assert_true(sonde_own_cores(scratch_folder()).quota == 2.5);
  /* A container of version 1 sees its group at the top, under the name that it has outside. */
  put_file("proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n");
  put_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
  put_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  assert_true(isinf(sonde_own_cores(scratch_folder()).quota));
  put_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  assert_true(sonde_own_cores(scratch_folder()).quota == 4.0);
}

typedef struct taken {
  int threads, gpu_turn;
} taken;

static void run_rank(const sonde_host* host, void* results) {
  omp_set_num_threads(64);
  sonde_stage* stage = sonde_stage_create("RFPulse");
  sonde_stage_set_host(stage, host);
  if (sonde_stage_run(stage, NULL) == SONDE_OK)
    ((taken*)results)[host->rank] =
        (taken){sonde_context_threads(stage->context), stage->context->rank_on_node};
  sonde_stage_destroy(stage);
}

static void ranks_share_their_machine_unless_the_user_says_otherwise(void** state) {
  (void)state;
  const sonde_cores own = sonde_own_cores("");
  const int alone = sonde_share_of_cores(&own, 1, 0);
  taken ranks[2] = {0};
  unsetenv("OMP_NUM_THREADS");
  on_ranks(2, run_rank, ranks);
  for (int rank = 0; rank < 2; ++rank) {
    assert_int_equal(ranks[rank].threads, sonde_max(alone / 2, 1));
    assert_int_equal(ranks[rank].gpu_turn, rank);
  }
  setenv("OMP_NUM_THREADS", "64", 1);
  on_ranks(2, run_rank, ranks);
  assert_int_equal(ranks[1].threads, 64);
}

static void an_unusable_gpu_is_one_warning_of_the_first_run(void** state) {
  (void)state;
  sonde_stage* stage = connected_stage_of_case(&stage_cases[0]);
  sonde_stage_set_text(stage, "Backend", "Auto");
  sonde_context* context = stage->context;
  context->least_seconds_for_gpu = 0.0;
  context->cuda_stays_away = context->gpu_is_unusable = true;
  snprintf(context->cuda_failure, sizeof context->cuda_failure, "it is too old");
  for (int run = 0; run < 2; ++run) {
    assert_int_equal(sonde_stage_run(stage, NULL), SONDE_OK);
    assert_true(run > 0 || strstr(sonde_stage_warning(stage, 0), "GPU: it is too old."));
    assert_null(sonde_stage_warning(stage, run == 0));
  }
  sonde_stage_destroy(stage);
}

/* Of work that stands still for `wait` seconds and then goes on evenly. To be freed. */
static char* shown(bool on_terminal, double wait, double seconds) {
  char* text = NULL;
  size_t bytes = 0;
  sonde_meter meter = {open_memstream(&text, &bytes), "Work", on_terminal};
  for (int tick = 0; tick < 8 * seconds; ++tick)
    meter_show(&meter, tick / 8.0, fmax(tick / 8.0 - wait, 0.0) / (seconds - wait));
  meter_clear(&meter);
  fclose(meter.stream);
  return text;
}

static void the_meter_tells_the_time_left_sparingly(void** state) {
  (void)state;
  char *brief = shown(true, 0, 1.9), *terminal = shown(true, 5, 15), *log = shown(false, 0, 7200);
  assert_string_equal(brief, "");
  assert_non_null(strstr(terminal, "\rSonde Work: 0% after 3 s\r"));
  assert_non_null(strstr(terminal, "\rSonde Work: 20% after 7 s, about 8 s left"));
  assert_true(!strchr(terminal, '\n') && text_ends_with(terminal, "  \r"));
  assert_true(text_starts_with(log, "Sonde Work: 0% after 2 s, about 2 h 0 min left\n"));
  int lines = 0;
  for (const char* letter = log; *letter; ++letter)
    lines += *letter == '\n';
  assert_in_range(lines, 12, 24);
  assert_null(strchr(log, '\r'));
  free(brief);
  free(terminal);
  free(log);
  setenv("SONDE_PROGRESS", "0", 1);
  assert_null(meter_on_standard_error("Work").stream);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(cores_are_split_among_those_that_may_use_them),
      cmocka_unit_test(the_tightest_quota_of_a_control_group_counts),
      cmocka_unit_test(ranks_share_their_machine_unless_the_user_says_otherwise),
      cmocka_unit_test(an_unusable_gpu_is_one_warning_of_the_first_run),
      cmocka_unit_test(the_meter_tells_the_time_left_sparingly)};
  return cmocka_run_group_tests(tests, make_scratch, remove_scratch);
}
