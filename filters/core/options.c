/* What follows from an option's row. */
#include "filters/core/stage_state.h"

#include <stdlib.h>

bool holds_texts(const sonde_option* row) {
  return row->kind == OPTION_TEXT || row->kind == OPTION_ARRAY || row->kind == OPTION_FILE ||
         row->kind == OPTION_TEXTS || row->kind == OPTION_FILES;
}

bool holds_list(const sonde_option* row) {
  return row->kind == OPTION_NUMBERS || row->kind == OPTION_TEXTS || row->kind == OPTION_FILES;
}

bool holds_whole_numbers(const sonde_option* row) { return row->type >= MEMBER_INT; }

int columns_of(const sonde_option* row) {
  int columns = 1;
  for (const char* letter = text_or(row->columns, ""); *letter; ++letter)
    columns += *letter == '|';
  return columns;
}

sonde_choices choices_of(sonde_job* job, const sonde_option* row) {
  const sonde_texts words = text_split(job, text_or(row->choices, ""), " ");
  const sonde_choices choices = {NEW(job, sonde_choice, words.count), words.count};
  for (int i = 0, next = 0; i < words.count; ++i) {
    const char* number = strchr(words.at[i], '=');
    choices.at[i].name = text_part(job, words.at[i], (int64_t)strcspn(words.at[i], "="));
    choices.at[i].value = number ? (int)strtol(number + 1, NULL, 10) : next;
    next = choices.at[i].value + 1;
  }
  return choices;
}

double value_of_word(sonde_job* job, const sonde_option* row, const char* word) {
  const sonde_choices choices = choices_of(job, row);
  for (int64_t i = 0; i < choices.count; ++i)
    if (text_is(choices.at[i].name, word))
      return choices.at[i].value;
  char* end = NULL;
  const double value = strtod(word, &end);
  if (end == word || *end)
    fail(job, "%s is '%s'. Set it to %s.", row->name, word, range_in_words(job, row));
  return value;
}

sonde_condition condition_of(sonde_job* job, const char* shown_if) {
  const sonde_texts words = text_split(job, shown_if, "!=|");
  sonde_condition condition = {.inverse = strchr(shown_if, '!') != NULL};
  condition.setting = words.count > 1 ? find_setting(job->stage, words.at[0]) : NULL;
  if (!condition.setting)
    fail(job, "The condition %s names no option. Please report this fault.", shown_if);
  for (int64_t i = 1; i < words.count; ++i)
    APPEND(job, condition.values, value_of_word(job, condition.setting->row, words.at[i]));
  return condition;
}

static const char* choices_in_words(sonde_job* job, const sonde_option* row) {
  const sonde_choices choices = choices_of(job, row);
  sonde_writing words = {0};
  for (int64_t i = 0; i < choices.count; ++i)
    write_text(job, &words, "%s%s",
               i == 0                  ? ""
               : i + 1 < choices.count ? ", "
                                       : " or ",
               choices.at[i].name);
  return words.at;
}

const char* range_in_words(sonde_job* job, const sonde_option* row) {
  if (row->kind == OPTION_SWITCH)
    return "0 or 1";
  if (row->kind == OPTION_CHOICE)
    return choices_in_words(job, row);
  const char* unit = row->unit && !text_is(row->unit, "1") ? text_of(job, " %s", row->unit) : "";
  const bool above = row->flags & ABOVE_LEAST, below = row->flags & BELOW_MOST;
  if (isinf(row->least) && isinf(row->most))
    return text_of(job, "any %svalue%s%s", row->flags & OR_NOT_FINITE ? "" : "finite ",
                   *unit ? " in" : "", unit);
  if (isinf(row->most))
    return text_of(job, above ? "more than %g%s" : "%g%s or more", row->least, unit);
  if (isinf(row->least))
    return text_of(job, below ? "less than %g%s" : "%g%s or less", row->most, unit);
  if (!above && !below)
    return text_of(job, "between %g and %g%s", row->least, row->most, unit);
  return text_of(job, "%s %g and %s %g%s", above ? "more than" : "at least", row->least,
                 below ? "less than" : "at most", row->most, unit);
}
