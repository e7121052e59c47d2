#include "filters/core/table_names.h"

#include "filters/core/text.h"
#include "filters/io/text_lines.h"

#include <ctype.h>

const sonde_unit time_units[] = {{"ms|msec|msecs|millisecond|milliseconds", 1},
                                 {"s|sec|secs|second|seconds", 1e3},
                                 {"us|usec|usecs|mus|microsecond|microseconds", 1e-3},
                                 {"ns|nsec|nanosecond|nanoseconds", 1e-6},
                                 {0}};

/* Typographic signs, and what they count as. */
static const char* const signs[][2] = {{"\u00B5", "u"}, {"\u03BC", "u"}, {"\u00B0", "deg"},
                                       {"\u00B9", "1"}, {"\u2075", "5"}, {"\u207B", ""},
                                       {"\u2212", ""},  {"\u00B7", ""},  {"\u00A0", ""},
                                       {"\uFF08", ""},  {"\uFF09", ""}};

static bool is_letter(char letter) { return isalnum((unsigned char)letter) != 0; }

/* The length of a word that only joins others, as in "Gx in mT per m"; else 0. */
static size_t joining_word(const char* text) {
  const size_t length = strcspn(text, " _.");
  const sonde_text word = {text, text + length};
  return text[length] && (sonde_text_spells(word, "per") || sonde_text_spells(word, "in")) ? length
                                                                                           : 0;
}

/* Signs that are not known stay, so that a garbled micro sign makes no other unit. */
static sonde_letters letters_before(const char* text, const char* end) {
  sonde_letters letters = {""};
  size_t count = 0;
  for (const char* at = text; at < end && count + 4 < sizeof letters.text;) {
    int64_t sign = (unsigned char)*at < 128 ? COUNT_OF(signs) : 0;
    while (sign < COUNT_OF(signs) && !text_starts_with(at, signs[sign][0]))
      ++sign;
    if (sign < COUNT_OF(signs)) {
      for (const char* plain = signs[sign][1]; *plain; ++plain)
        letters.text[count++] = *plain;
      at += strlen(signs[sign][0]);
    } else if (at > text && !is_letter(at[-1]) && joining_word(at) > 0) {
      at += joining_word(at);
    } else {
      if (is_letter(*at) || (unsigned char)*at >= 128 || strchr("?%", *at))
        letters.text[count++] = (char)tolower((unsigned char)*at);
      ++at;
    }
  }
  return letters;
}

sonde_letters letters_of(const char* text) { return letters_before(text, text + strlen(text)); }

/* Takes one off the front of a list, which becomes NULL after the last. */
static sonde_letters next_spelling(const char** list) {
  const char *start = *list, *end = start + strcspn(start, "|");
  *list = *end ? end + 1 : NULL;
  return letters_before(start, end);
}

bool name_is_one_of(const char* name, const char* spellings) {
  const sonde_letters letters = letters_of(name);
  while (spellings)
    if (text_is(next_spelling(&spellings).text, letters.text))
      return true;
  return false;
}

const char* name_after(const char* name, const char* start) {
  for (; *start; ++start, ++name) {
    name += strspn(name, " _-.({");
    if (tolower((unsigned char)*name) != tolower((unsigned char)*start))
      return NULL;
  }
  return name;
}

bool is_in_brackets(const char* text) {
  text += strspn(text, " _\r\n");
  if (!*text || !strchr("([{", *text))
    return false;
  int depth = 0;
  do
    depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
  while (*++text && depth > 0);
  return depth == 0 && !*text;
}

/* `rest` follows the column's name. Unless it is in brackets, only a known unit makes a match. */
static sonde_heading heading_with(const sonde_column_kind* column, const char* rest) {
  if (!rest || is_letter(*rest))
    return (sonde_heading){0};
  for (const sonde_unit* unit = column->units; unit && unit->spellings; ++unit)
    if (name_is_one_of(rest, unit->spellings))
      return (sonde_heading){column, unit};
  if (is_in_brackets(rest))
    return (sonde_heading){column, NULL, column->units && !name_is_one_of(rest, "|1")};
  return (sonde_heading){*letters_of(rest).text || strpbrk(rest, ",;|") ? NULL : column};
}

sonde_heading heading_of(const sonde_table_kind* kind, const char* name) {
  sonde_heading found = {0};
  for (const sonde_column_kind* column = kind->columns; column->name; ++column) {
    sonde_heading heading = heading_with(column, name_after(name, column->name));
    for (const char* others = column->spellings; others && !heading.column;)
      heading = heading_with(column, name_after(name, next_spelling(&others).text));
    found = heading.column ? heading : found;
  }
  return found;
}

char* name_tidied(sonde_job* job, const char* start, const char* end) {
  const int64_t most_bytes = 160;
  start = end - start >= 3 ? after_byte_order_mark(start) : start;
  while (start < end && strchr(" \t\r\n\"'#%", *start))
    ++start;
  while (end > start && strchr(" \t\r\n\"'", end[-1]))
    --end;
  if (end - start > most_bytes)
    for (end = start + most_bytes; end > start && (*end & 0xC0) == 0x80;) /* inside a character */
      --end;
  char* name = text_part(job, start, end - start);
  for (char* letter = name; *letter; ++letter)
    *letter = iscntrl((unsigned char)*letter) ? ' ' : *letter;
  return name;
}
