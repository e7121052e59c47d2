/* The values of a stage's options: their defaults, how they are set, and their checks. */
#include "filters/core/stage_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SETTINGS sonde_computing
static const sonde_option computing_options[] = {
    GROUP("Computing", .flags = ADVANCED),
    CHOICE("Backend", backend, .choices = "Auto CPU CUDA", .flags = ADVANCED,
           .help = "Where to compute. Auto takes the GPU if there is one and the job is large "
                   "enough to gain from it. The field data SondeBackend names what ran."),
    NUMBER("Threads", threads, .most = INFINITY, .unit = "1", .flags = ADVANCED,
           .help = "CPU threads on each rank; 0 takes its share of the cores. The result does not "
                   "depend on it."),
    {0}};

static const sonde_option unusual_options[] = {
    {ALLOW_UNUSUAL_VALUES, OPTION_SWITCH, MEMBER_BOOL, .bytes = sizeof(bool), .initial = "0",
     .flags = ADVANCED | NO_MEMBER,
     .help = "Believes values that are otherwise refused as slips of unit."},
    {0}};

/* ---- Members ---- */

static const struct {
  size_t bytes;
  double least, most;
} member_types[] = {[MEMBER_DOUBLE] = {sizeof(double), -INFINITY, INFINITY},
                    [MEMBER_FLOAT] = {sizeof(float), -3.4e38, 3.4e38},
                    [MEMBER_INT] = {sizeof(int), INT32_MIN, INT32_MAX},
                    [MEMBER_UNSIGNED] = {sizeof(unsigned), 0, UINT32_MAX},
                    [MEMBER_INT64] = {sizeof(int64_t), -0x1p53, 0x1p53},
                    [MEMBER_UINT64] = {sizeof(uint64_t), 0, 0x1p53},
                    [MEMBER_BOOL] = {sizeof(bool), 0, 1}};

static double read_member(sonde_job* job, const void* member, sonde_member_type type, int64_t i) {
  switch (type) {
  case MEMBER_FLOAT: /* 0.1f was written as 0.1 */
    return strtod(text_of(job, "%.7g", ((const float*)member)[i]), NULL);
  case MEMBER_INT:
    return ((const int*)member)[i];
  case MEMBER_UNSIGNED:
    return ((const unsigned*)member)[i];
  case MEMBER_INT64:
    return (double)((const int64_t*)member)[i];
  case MEMBER_UINT64:
    return (double)((const uint64_t*)member)[i];
  case MEMBER_BOOL:
    return ((const bool*)member)[i];
  default:
    return ((const double*)member)[i];
  }
}

static bool fits_member(sonde_member_type type, double value) {
  return type == MEMBER_OTHER || type == MEMBER_DOUBLE ||
         (value >= member_types[type].least && value <= member_types[type].most);
}

static void write_member(void* member, sonde_member_type type, int64_t i, double value) {
  value = fits_member(type, value) ? value : 0.0; /* of an option that is hidden, so unchecked */
  switch (type) {
  case MEMBER_FLOAT:
    ((float*)member)[i] = (float)value;
    break;
  case MEMBER_INT:
    ((int*)member)[i] = (int)value;
    break;
  case MEMBER_UNSIGNED:
    ((unsigned*)member)[i] = (unsigned)value;
    break;
  case MEMBER_INT64:
    ((int64_t*)member)[i] = (int64_t)value;
    break;
  case MEMBER_UINT64:
    ((uint64_t*)member)[i] = (uint64_t)value;
    break;
  case MEMBER_BOOL:
    ((bool*)member)[i] = value != 0.0;
    break;
  default:
    ((double*)member)[i] = value;
  }
}

/* ---- Defaults ---- */

static size_t computing_offset(const sonde_stage_kind* kind) {
  return (kind->settings_bytes + 7) / 8 * 8;
}

static size_t settings_bytes(const sonde_stage_kind* kind) {
  return computing_offset(kind) + sizeof(sonde_computing);
}

static void add_rows(sonde_job* job, const sonde_option* rows, size_t offset,
                     const sonde_option** group) {
  for (const sonde_option* row = rows; row && row->kind != OPTION_END; ++row)
    if (row->kind == OPTION_GROUP)
      *group = row->name ? row : NULL;
    else if (row->kind == OPTION_INCLUDE)
      add_rows(job, row->included, offset + row->offset, group);
    else
      APPEND(job, job->stage->settings,
             (sonde_setting){.row = row, .group = *group, .offset = offset + row->offset});
}

static void find_default(sonde_job* job, sonde_setting* setting) {
  const sonde_option* row = setting->row;
  const void* member = (const char*)job->stage->defaults + setting->offset;
  if (holds_list(row))
    return;
  if (holds_texts(row)) {
    setting->initial_text = text_or(row->initial, text_or(*(const char* const*)member, ""));
    setting->texts = (sonde_texts){&setting->initial_text, 1};
    return;
  }
  const sonde_numbers values =
      numbers_new(job, (int64_t)(row->bytes / member_types[row->type].bytes));
  const sonde_texts words = text_split(job, text_or(row->initial, ""), " ");
  if (row->initial && words.count != values.count)
    fail(job, "The default of %s has a wrong length. Please report this fault.", row->name);
  for (int64_t i = 0; i < values.count; ++i)
    values.at[i] = row->initial ? value_of_word(job, row, words.at[i])
                                : read_member(job, member, row->type, i);
  job_keep(values.at, &job->stage->pool);
  setting->numbers = setting->initial_numbers = values;
}

void create_settings(sonde_job* job) {
  sonde_stage* stage = job->stage;
  stage->defaults = job_allocate_zeros(job, 1, settings_bytes(stage->kind));
  job_keep(stage->defaults, &stage->pool);
  if (stage->kind->defaults)
    stage->kind->defaults(stage->defaults);
  stage->settings.at = NEW(job, sonde_setting, 1);
  job_keep(stage->settings.at, &stage->pool);
  const sonde_option* group = NULL;
  add_rows(job, stage->kind->options, 0, &group);
  bool judges = stage->kind->judges_input;
  for (int64_t i = 0; i < stage->settings.count; ++i)
    judges = judges || can_be_unusual(stage->settings.at[i].row);
  group = NULL;
  if (judges)
    add_rows(job, unusual_options, 0, &group);
  if (stage->kind->computes)
    add_rows(job, computing_options, computing_offset(stage->kind), &group);
  for (int64_t i = 0; i < stage->settings.count; ++i)
    find_default(job, &stage->settings.at[i]);
}

void restore_defaults(sonde_stage* stage) {
  for (int64_t i = 0; i < stage->settings.count; ++i) {
    sonde_setting* setting = &stage->settings.at[i];
    pool_clear(&setting->pool);
    setting->numbers = setting->initial_numbers;
    setting->texts =
        setting->initial_text ? (sonde_texts){&setting->initial_text, 1} : (sonde_texts){0};
    setting->has_found_array = false;
  }
  ++stage->settings_stamp;
}

sonde_setting* find_setting(const sonde_stage* stage, const char* name) {
  for (int64_t i = 0; stage && i < stage->settings.count; ++i)
    if (text_is(stage->settings.at[i].row->name, name))
      return &stage->settings.at[i];
  return NULL;
}

/* ---- Setting ---- */

typedef struct change {
  const char* option;
  const double* numbers;
  const char* const* texts;
  int64_t count;
  bool of_texts, adds;
} change;

static void check_change(sonde_job* job, const sonde_setting* setting, const change* wanted) {
  const sonde_option* row = setting->row;
  if (holds_texts(row) != wanted->of_texts)
    fail(job, "%s takes %s. Give it that.", row->name, wanted->of_texts ? "numbers" : "text");
  if (wanted->adds && !holds_list(row))
    fail(job, "%s is no list. Set it instead.", row->name);
  const int64_t needed = wanted->of_texts ? 1 : setting->numbers.count;
  if (wanted->count < 0 || (!holds_list(row) && wanted->count != needed))
    fail(job, "%s takes %" PRId64 " value(s), not %" PRId64 ". Give it as many.", row->name, needed,
         wanted->count);
}

/* A user who changes a selector or its constant has seen that the array is gone. ParaView also
 * sends values again that have not changed. */
static void forget_array(sonde_job* job, sonde_setting* setting, const change* wanted) {
  sonde_setting* selector = find_setting(job->stage, text_of(job, "%sArray", wanted->option));
  if (setting->row->kind == OPTION_ARRAY && !text_is(setting->texts.at[0], wanted->texts[0]))
    setting->has_found_array = false;
  for (int64_t i = 0; selector && setting->row->kind == OPTION_NUMBER && i < wanted->count; ++i)
    if (setting->numbers.at[i] != wanted->numbers[i])
      selector->has_found_array = false;
}

static void apply_change(sonde_job* job, void* untyped) {
  change wanted = *(const change*)untyped;
  sonde_setting* setting = find_setting(job->stage, wanted.option);
  if (!setting)
    fail(job, "%s has no option '%s'. See docs/reference/Sonde%s.md.", job->stage->kind->name,
         text_or(wanted.option, ""), job->stage->kind->name);
  double chosen = 0.0;
  if (setting->row->kind == OPTION_CHOICE && wanted.of_texts && wanted.count == 1) {
    chosen = value_of_word(job, setting->row, text_or(wanted.texts[0], ""));
    wanted = (change){wanted.option, &chosen, .count = 1};
  }
  wanted.of_texts = wanted.count == 0 ? holds_texts(setting->row) : wanted.of_texts;
  check_change(job, setting, &wanted);
  forget_array(job, setting, &wanted);
  ++job->stage->settings_stamp;

  /* The new values are copied before the old ones go, since they may be the same. */
  const sonde_mark mark = job_mark(job);
  sonde_numbers numbers = {0};
  sonde_texts texts = {0};
  for (int64_t i = 0; i < wanted.count; ++i)
    if (wanted.of_texts)
      APPEND(job, texts, text_of(job, "%s", text_or(wanted.texts[i], "")));
    else
      APPEND(job, numbers, wanted.numbers[i]);
  if (!wanted.adds || setting->numbers.count + setting->texts.count == 0) {
    pool_clear(&setting->pool);
    job_keep_since(job, mark, &setting->pool);
    setting->numbers = numbers;
    setting->texts = texts;
    return;
  }
  for (int64_t i = 0; i < numbers.count; ++i)
    APPEND(job, setting->numbers, numbers.at[i]);
  for (int64_t i = 0; i < texts.count; ++i)
    keep_text(job, &setting->texts, texts.at[i], &setting->pool);
}

sonde_status sonde_stage_set_numbers(sonde_stage* stage, const char* option, const double* values,
                                     int64_t count) {
  return stage_call(stage, false, apply_change, &(change){option, values, .count = count});
}

sonde_status sonde_stage_set_texts(sonde_stage* stage, const char* option, const char* const* texts,
                                   int64_t count) {
  return stage_call(stage, false, apply_change,
                    &(change){option, .texts = texts, .count = count, .of_texts = true});
}

sonde_status sonde_stage_set_number(sonde_stage* stage, const char* option, double value) {
  return sonde_stage_set_numbers(stage, option, &value, 1);
}

sonde_status sonde_stage_set_text(sonde_stage* stage, const char* option, const char* text) {
  return sonde_stage_set_texts(stage, option, &text, 1);
}

sonde_status sonde_stage_add_numbers(sonde_stage* stage, const char* option, const double* values,
                                     int64_t count) {
  return stage_call(stage, false, apply_change,
                    &(change){option, values, .count = count, .adds = true});
}

sonde_status sonde_stage_add_text(sonde_stage* stage, const char* option, const char* text) {
  return stage_call(stage, false, apply_change,
                    &(change){option, .texts = &text, .count = 1, .of_texts = true, .adds = true});
}

int64_t sonde_stage_numbers(const sonde_stage* stage, const char* option, const double** values) {
  const sonde_setting* setting = find_setting(stage, option);
  if (!setting || holds_texts(setting->row))
    return -1;
  *values = setting->numbers.at;
  return setting->numbers.count;
}

int64_t sonde_stage_texts(const sonde_stage* stage, const char* option, const char* const** texts) {
  const sonde_setting* setting = find_setting(stage, option);
  if (!setting || !holds_texts(setting->row))
    return -1;
  *texts = setting->texts.at;
  return setting->texts.count;
}

/* ---- Checks ---- */

static bool is_set(const sonde_setting* setting) {
  if (holds_list(setting->row))
    return setting->numbers.count + setting->texts.count > 0;
  if (holds_texts(setting->row))
    return !text_is(setting->texts.at[0], setting->initial_text);
  for (int64_t i = 0; i < setting->numbers.count; ++i)
    if (setting->numbers.at[i] != setting->initial_numbers.at[i])
      return true;
  return false;
}

bool job_option_is_set(sonde_job* job, const char* name) {
  const sonde_setting* setting = find_setting(job->stage, name);
  if (!setting)
    fail(job, "There is no option %s. Please report this fault.", name);
  return is_set(setting);
}

static bool holds(sonde_job* job, const char* shown_if) {
  if (!shown_if)
    return true;
  const sonde_condition condition = condition_of(job, shown_if);
  bool among = false;
  for (int64_t i = 0; i < condition.values.count; ++i)
    among = among || condition.setting->numbers.at[0] == condition.values.at[i];
  return among != condition.inverse;
}

static bool is_allowed(sonde_job* job, const sonde_option* row, double value) {
  if (!fits_member(row->type, value) || (holds_whole_numbers(row) && value != floor(value)))
    return false;
  if (row->kind == OPTION_CHOICE) {
    const sonde_choices choices = choices_of(job, row);
    for (int64_t i = 0; i < choices.count; ++i)
      if (value == choices.at[i].value)
        return true;
    return false;
  }
  return row->kind == OPTION_SWITCH || (!isfinite(value) && (row->flags & OR_NOT_FINITE)) ||
         (isfinite(value) &&
          (row->flags & ABOVE_LEAST ? value > row->least : value >= row->least) &&
          (row->flags & BELOW_MOST ? value < row->most : value <= row->most));
}

/* `note` is where the values came from, if not from the user. */
static void check_values(sonde_job* job, const sonde_setting* setting, sonde_numbers values,
                         const char* note) {
  const sonde_option* row = setting->row;
  if (holds_list(row) && values.count % columns_of(row) != 0)
    fail(job, "%s has %" PRId64 " values. Give it %d for each row.", row->name, values.count,
         columns_of(row));
  for (int64_t i = 0; i < values.count; ++i) {
    const double value = values.at[i],
                 initial = holds_list(row) ? NAN : setting->initial_numbers.at[i];
    if (value == initial || is_allowed(job, row, value))
      continue;
    const char* whole =
        holds_whole_numbers(row) && row->kind == OPTION_NUMBER && value != floor(value)
            ? "a whole number, "
            : "";
    const char* or_default = isnan(initial) || is_allowed(job, row, initial)
                                 ? ""
                                 : text_of(job, ", or to the default, %g", initial);
    if (note)
      fail(job, "Input has %g in its field data %s. Set %s to %s%s.", value, note, row->name, whole,
           range_in_words(job, row));
    if (values.count == 1)
      fail(job, "%s is %g. Set it to %s%s%s.", row->name, value, whole, range_in_words(job, row),
           or_default);
    fail(job, "%s has the value %g. Set each to %s%s%s.", row->name, value, whole,
         range_in_words(job, row), or_default);
  }
}

static const sonde_notes* first_input_notes(sonde_job* job) {
  const sonde_port_kind takes = job->stage->kind->inputs[0].takes;
  if (takes == SONDE_PORT_TABLE || (takes == SONDE_PORT_ANY && job_input_is_table(job, 0)))
    return &job_table(job, 0)->notes;
  return &job_input(job, 0)->notes;
}

/* The user's values, or those of the note that stands in. Hidden options are not checked. */
static sonde_numbers checked_numbers(sonde_job* job, const sonde_setting* setting) {
  const sonde_option* row = setting->row;
  if (!holds(job, row->shown_if) || (setting->group && !holds(job, setting->group->shown_if)))
    return setting->numbers;
  if (row->recorded && !(row->flags & STAGE_READS_IT) && !is_set(setting)) {
    const sonde_numbers noted = note_numbers(job, first_input_notes(job), row->recorded);
    if (noted.count > 0 && (holds_list(row) || noted.count >= setting->numbers.count)) {
      const sonde_numbers values = {noted.at,
                                    holds_list(row) ? noted.count : setting->numbers.count};
      check_values(job, setting, values, row->recorded);
      return values;
    }
  }
  check_values(job, setting, setting->numbers, NULL);
  if (can_be_unusual(row) && is_set(setting))
    refuse_unusual_option(job, row, setting->numbers);
  return setting->numbers;
}

void* settings_for_job(sonde_job* job, bool checked) {
  const sonde_stage* stage = job->stage;
  char* settings = job_copy(job, stage->defaults, 1, settings_bytes(stage->kind));
  for (int64_t s = 0; s < stage->settings.count; ++s) {
    const sonde_setting* setting = &stage->settings.at[s];
    const sonde_option* row = setting->row;
    void* member = settings + setting->offset;
    if (holds_texts(row) && holds_list(row)) {
      const sonde_texts texts = setting->texts;
      *(sonde_texts*)member =
          (sonde_texts){job_copy(job, texts.at, texts.count, sizeof(char*)), texts.count};
    } else if (holds_texts(row)) {
      *(const char**)member = setting->texts.at[0];
    } else {
      const sonde_numbers values = checked ? checked_numbers(job, setting) : setting->numbers;
      if (holds_list(row))
        *(sonde_numbers*)member = numbers_copy(job, values.at, values.count);
      for (int64_t i = 0; !holds_list(row) && !(row->flags & NO_MEMBER) && i < values.count; ++i)
        write_member(member, row->type, i, values.at[i]);
    }
  }
  return settings;
}

sonde_computing computing_of(const sonde_job* job, const void* settings) {
  return *(const sonde_computing*)((const char*)settings + computing_offset(job->stage->kind));
}
