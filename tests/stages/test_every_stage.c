/* What holds for all stages: their tables are whole, and no failure leaks, hangs or does harm. */
#define _GNU_SOURCE /* feenableexcept */
#include "support.h"

#include <stdio.h>

static void every_stage_has_a_case(void** state) {
  (void)state;
  for (int number = 0; sonde_stage_name(number); ++number) {
    int i = 0;
    while (i < stage_case_count - 1 && !text_is(stage_cases[i].stage, sonde_stage_name(number)))
      ++i;
    assert_string_equal(stage_cases[i].stage, sonde_stage_name(number));
  }
}

static void expect(bool holds, const sonde_stage* stage, const char* what, const char* fault) {
  if (!holds)
    print_error("%s, %s: %s %s\n", stage->kind->name, what, fault, sonde_stage_error(stage));
  assert_true(holds);
}

static bool is_numeric(const sonde_option* row) {
  return row->kind == OPTION_NUMBER || row->kind == OPTION_NUMBERS;
}

static void tables_are_whole(void** state) {
  (void)state;
  for (int number = 0; sonde_stage_name(number); ++number) {
    sonde_stage* stage = sonde_stage_create(sonde_stage_name(number));
    assert_non_null(sonde_stage_description(stage));
    for (int64_t i = 0; i < stage->settings.count; ++i) {
      const sonde_option* row = stage->settings.at[i].row;
      expect(find_setting(stage, row->name) == &stage->settings.at[i], stage, row->name,
             "is there twice");
      expect(text_ends_with(row->help, "."), stage, row->name, "has no help");
      expect(!is_numeric(row) || row->least < row->most, stage, row->name, "has no range");
      expect(!is_numeric(row) || (row->unit && *row->unit), stage, row->name, "has no unit");
      expect(!row->recorded || find_note(row->recorded), stage, row->name, "names no note");
    }
    for (int port = 0; sonde_stage_output_kind(stage, port, false) >= 0; ++port)
      for (const sonde_array_spec* spec = stage->kind->outputs[port].arrays; spec->name; ++spec)
        expect(spec->unit && spec->help, stage, spec->name, "has no unit or help");
    sonde_stage_destroy(stage);
  }
}

static void expect_refusal(const stage_case* chosen, int64_t option, double value) {
  sonde_stage* stage = connected_stage_of_case(chosen);
  const sonde_setting* setting = &stage->settings.at[option];
  const sonde_option* row = setting->row;
  const double values[16] = {value};
  const bool is_shown = !row->shown_if && !(setting->group && setting->group->shown_if);
  if (is_shown && row->kind != OPTION_NUMBERS && value != setting->initial_numbers.at[0]) {
    assert_int_equal(sonde_stage_set_numbers(stage, row->name, values, setting->numbers.count),
                     SONDE_OK);
    expect(sonde_stage_run(stage, NULL) == SONDE_ERROR_ARGUMENT &&
               text_starts_with(sonde_stage_error(stage), row->name),
           stage, row->name, "took a value out of range");
  }
  sonde_stage_destroy(stage);
}

static void values_out_of_range_are_refused(void** state) {
  sonde_stage* stage = stage_of_case(*state);
  for (int64_t i = 0; i < stage->settings.count; ++i) {
    const sonde_option* row = stage->settings.at[i].row;
    if (row->kind == OPTION_CHOICE)
      expect_refusal(*state, i, 99);
    if (row->kind == OPTION_NUMBER && isfinite(row->least))
      expect_refusal(*state, i, row->least - fabs(row->least) - 2);
    if (row->kind == OPTION_NUMBER && isfinite(row->most))
      expect_refusal(*state, i, row->most + fabs(row->most) + 2);
  }
  sonde_stage_destroy(stage);
}

static bool abort_at_once(void* user, double fraction) {
  (void)user, (void)fraction;
  return false;
}

/* Hidden options are not checked, and a value that is out of range has another message. */
static void expect_doubt(const stage_case* chosen, int64_t option, double value) {
  sonde_stage* stage = connected_stage_of_case(chosen);
  const sonde_setting* setting = &stage->settings.at[option];
  const sonde_option* row = setting->row;
  const double values[] = {value, value, value, value, value, value};
  if (!row->shown_if && !(setting->group && setting->group->shown_if) && value > row->least &&
      value < row->most) {
    sonde_stage_set_numbers(stage, row->name, values, setting->numbers.count);
    for (int allowed = 0; allowed < 2; ++allowed) {
      sonde_stage_set_number(stage, ALLOW_UNUSUAL_VALUES, allowed);
      /* Settings are checked before the first progress, and unusual ones may take long. */
      sonde_stage_set_host(stage, &(sonde_host){sizeof(sonde_host), .progress = abort_at_once});
      const sonde_status status = sonde_stage_run(stage, NULL);
      expect(allowed ? status == SONDE_CANCELLED
                     : text_starts_with(sonde_stage_error(stage), row->name) &&
                           strstr(sonde_stage_error(stage), ALLOW_UNUSUAL_VALUES),
             stage, row->name, allowed ? "is not believed:" : "passed a slip:");
    }
  }
  sonde_stage_destroy(stage);
}

static void unusual_values_are_refused_unless_meant(void** state) {
  sonde_stage* stage = stage_of_case(*state);
  for (int64_t i = 0; i < stage->settings.count; ++i) {
    const sonde_option* row = stage->settings.at[i].row;
    if (row->kind == OPTION_NUMBER && row->usual.least > 0.0)
      expect_doubt(*state, i, 0.5 * row->usual.least);
    if (row->kind == OPTION_NUMBER && row->usual.most > 0.0)
      expect_doubt(*state, i, 2.0 * row->usual.most);
    if (row->kind == OPTION_NUMBER && text_is(row->unit, "degrees"))
      expect_doubt(*state, i, SONDE_PI / 6);
  }
  sonde_stage_destroy(stage);
}

static void describes_and_runs_after_an_abort(void** state) {
  sonde_stage* stage = connected_stage_of_case(*state);
  expect(sonde_stage_describe(stage) == SONDE_OK, stage, "describing", "failed:");
  int64_t described[3] = {0}, made[3] = {0};
  sonde_data_image(sonde_stage_output(stage, 0), 0, NULL, described, NULL, NULL, NULL);
  sonde_stage_set_host(stage, &(sonde_host){sizeof(sonde_host), .progress = abort_at_once});
  assert_int_equal(sonde_stage_run(stage, NULL), SONDE_CANCELLED);
  assert_null(sonde_stage_output(stage, 0));
  sonde_stage_set_host(stage, NULL);
  expect(sonde_stage_run(stage, NULL) == SONDE_OK, stage, "running", "failed:");
  sonde_data_image(sonde_stage_output(stage, 0), 0, NULL, made, NULL, NULL, NULL);
  assert_true(same_size(described, made));
  sonde_stage_destroy(stage);
}

/* Aborts a run once its progress has been reported `patience` times beyond 0. */
typedef struct audience {
  int patience;
  double fraction;
  bool fell;
} audience;

static bool watch(void* untyped, double fraction) {
  audience* seen = untyped;
  seen->fell |= !(fraction >= seen->fraction && fraction <= 1.0);
  seen->fraction = fraction;
  return fraction == 0.0 || --seen->patience != 0;
}

/* A bar that starts again would stand still instead, and spoil the time left. */
static void progress_rises_and_an_abort_on_the_way_leaves_no_trace(void** state) {
  sonde_stage* model = connected_stage_of_case(*state);
  audience seen = {-1};
  const sonde_host host = {sizeof host, &seen, watch};
  sonde_stage_set_host(model, &host);
  assert_int_equal(sonde_stage_run(model, NULL), SONDE_OK);
  expect(!seen.fell && model->context->worst_setback <= 0.05, model, "the progress", "fell");
  const int reports = -1 - seen.patience;
  for (int patience = 1; patience <= reports; patience *= 3) {
    sonde_stage* stage = stage_of_case(*state);
    for (int port = 0; port < 2; ++port)
      sonde_stage_set_input(stage, port, model->inputs[port]);
    sonde_stage_set_host(stage, &host);
    seen = (audience){patience};
    const sonde_status status = sonde_stage_run(stage, NULL);
    const bool gave_its_best =
        sonde_stage_warning(stage, 0) && strstr(sonde_stage_warning(stage, 0), "aborted");
    expect(seen.patience > 0 ||
               (seen.patience == 0 && (status == SONDE_CANCELLED || gave_its_best)),
           stage, "an abort", "was passed over");
    seen.patience = -1;
    expect(sonde_stage_run(stage, NULL) == SONDE_OK &&
               digest_of_outputs(stage) == digest_of_outputs(model),
           stage, "after an abort", "the result differs");
    sonde_stage_destroy(stage);
  }
  sonde_stage_destroy(model);
}

enum {
  TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW
};

static bool has_the_solvers_modes(void* unused, double fraction) {
  (void)unused, (void)fraction;
  return fegetexcept() == TRAPS && fegetround() == FE_DOWNWARD;
}

static void set_modes_of_all_threads(bool as_solver) {
#pragma omp parallel num_threads(2)
  {
    fesetenv(FE_DFL_ENV);
    feenableexcept(as_solver ? TRAPS : 0);
    fesetround(as_solver ? FE_DOWNWARD : FE_TONEAREST);
  }
}

static void spoil_samples(sonde_data* data) {
  const sonde_array* array = NULL;
  for (int64_t i = 0; (array = sonde_data_array(data, 0, SONDE_ON_POINTS, i)); ++i)
    if (array->fields && array->fields->type <= SONDE_FLOAT64 && array->tuples > 2)
      sonde_field_write(array->fields, 1, 2, SONDE_FLOAT64, (double[]){NAN, INFINITY});
  sonde_data_set_stamp(data, 12345);
}

static void runs_in_a_solver_with_traps_on(void** state) {
  sonde_stage *model = connected_stage_of_case(*state), *stage = connected_stage_of_case(*state);
  assert_int_equal(sonde_stage_run(model, NULL), SONDE_OK);
  sonde_stage_set_number(stage, "Threads", 2);
  sonde_stage_set_host(stage, &(sonde_host){sizeof(sonde_host), NULL, has_the_solvers_modes});
  set_modes_of_all_threads(true);
  const bool ran = sonde_stage_description(stage) && sonde_stage_describe(stage) == SONDE_OK &&
                   sonde_stage_run(stage, NULL) == SONDE_OK && has_the_solvers_modes(NULL, 0.0);
  set_modes_of_all_threads(false);
  expect(ran && digest_of_outputs(stage) == digest_of_outputs(model), stage, "with traps on",
         "the result or the modes differ");
  if (stage->inputs[0] && sonde_stage_output(stage, 0)) { /* the readers need the writers' files */
    spoil_samples(stage->inputs[0]);
    set_modes_of_all_threads(true);
    const bool kept = sonde_stage_run(stage, NULL) != SONDE_CANCELLED && !fetestexcept(TRAPS) &&
                      has_the_solvers_modes(NULL, 0.0);
    set_modes_of_all_threads(false);
    expect(kept, stage, "with traps on and NaN", "the modes differ");
  }
  sonde_stage_destroy(model);
  sonde_stage_destroy(stage);
}

/* A fresh stage each time, so that the allocations of what it keeps fail too. */
static void memory_runs_out(void** state) {
  sonde_stage* model = connected_stage_of_case(*state);
  assert_int_equal(sonde_stage_run(model, NULL), SONDE_OK);
  const uint64_t expected = digest_of_outputs(model);
  for (int64_t number = 1, left = 0; left <= 0; ++number) {
    sonde_stage* stage = stage_of_case(*state);
    for (int port = 0; port < 2; ++port)
      sonde_stage_set_input(stage, port, model->inputs[port]);
    fail_allocation(number);
    const sonde_status status = sonde_stage_run(stage, NULL);
    left = fail_allocation(0);
    if (status != SONDE_OK) {
      expect(strstr(sonde_stage_error(stage), "emory") && !sonde_stage_output(stage, 0), stage,
             "without memory", "said:");
      expect(status != SONDE_ERROR_MEMORY || !stage->inputs[0] ||
                 strstr(sonde_stage_error(stage), "Input") || strstr(sonde_stage_error(stage), "'"),
             stage, "without memory", "named no input or file:");
      expect(sonde_stage_run(stage, NULL) == SONDE_OK, stage, "the next run", "failed:");
    }
    expect(digest_of_outputs(stage) == expected, stage, "after a failure", "the result differs");
    sonde_stage_destroy(stage);
  }
  sonde_stage_destroy(model);
}

enum {
  RANKS = 3
};

typedef struct trial {
  sonde_stage* stages[RANKS];
  int failing_rank;
  int64_t failing_number, left;
  sonde_status statuses[RANKS];
} trial;

static void run_rank(const sonde_host* host, void* user) {
  trial* all = user;
  sonde_stage_set_host(all->stages[host->rank], host);
  fail_allocation(host->rank == all->failing_rank ? all->failing_number : 0);
  all->statuses[host->rank] = sonde_stage_run(all->stages[host->rank], NULL);
  const int64_t left = fail_allocation(0);
  if (host->rank == all->failing_rank)
    all->left = left;
}

/* The last rank holds the inputs. A hang here means that a rank missed a collective call. */
static void one_rank_runs_out_of_memory(void** state) {
  const stage_case* chosen = *state;
  trial all = {0};
  sonde_data* nothing = sonde_data_create();
  for (int rank = 0; rank < RANKS; ++rank) {
    all.stages[rank] = rank == RANKS - 1 ? connected_stage_of_case(chosen) : stage_of_case(chosen);
    for (int port = 0; port < 2 && chosen->inputs[port] && rank < RANKS - 1; ++port)
      sonde_stage_set_input(all.stages[rank], port, nothing);
  }
  sonde_data_release(nothing);
  for (all.failing_number = 1; all.left <= 0; all.failing_number += 7) {
    all.failing_rank = (all.failing_rank + 1) % RANKS;
    on_ranks(RANKS, run_rank, &all);
    for (int rank = 1; rank < RANKS; ++rank) {
      assert_int_equal(all.statuses[rank], all.statuses[0]);
      assert_string_equal(sonde_stage_error(all.stages[rank]), sonde_stage_error(all.stages[0]));
    }
    expect(all.statuses[0] == SONDE_OK || strstr(sonde_stage_error(all.stages[0]), "emory"),
           all.stages[0], "on ranks", "said:");
  }
  assert_int_equal(all.statuses[0], SONDE_OK);
  for (int rank = 0; rank < RANKS; ++rank)
    sonde_stage_destroy(all.stages[rank]);
}

int main(int argc, char** argv) {
  const struct CMUnitTest for_each[] = {
      cmocka_unit_test(describes_and_runs_after_an_abort),
      cmocka_unit_test(progress_rises_and_an_abort_on_the_way_leaves_no_trace),
      cmocka_unit_test(runs_in_a_solver_with_traps_on),
      cmocka_unit_test(values_out_of_range_are_refused),
      cmocka_unit_test(unusual_values_are_refused_unless_meant),
      cmocka_unit_test(memory_runs_out),
      cmocka_unit_test(one_rank_runs_out_of_memory)};
  static struct CMUnitTest tests[1024] = {cmocka_unit_test(every_stage_has_a_case),
                                          cmocka_unit_test(tables_are_whole)};
  static char names[COUNT_OF(tests)][128];
  size_t count = 2;
  for (int i = 0; i < stage_case_count; ++i)
    for (int64_t k = 0; k < COUNT_OF(for_each); ++k, ++count) {
      snprintf(names[count], sizeof *names, "%s.%d.%s", stage_cases[i].stage, i, for_each[k].name);
      tests[count] = (struct CMUnitTest){names[count], for_each[k].test_func,
                                         .initial_state = (void*)&stage_cases[i]};
    }
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  return _cmocka_run_group_tests("stages", tests, count, make_scratch, remove_scratch);
}
