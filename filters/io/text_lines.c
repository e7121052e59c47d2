#include "filters/io/text_lines.h"

#include "filters/core/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t length_of(sonde_text text) { return (size_t)(text.end - text.start); }
static bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

sonde_text sonde_text_of(const char* bytes, size_t count) {
  /* The bytes need not end with a zero, so fewer than the mark's three are not looked at. */
  return (sonde_text){count >= 3 ? after_byte_order_mark(bytes) : bytes, bytes + count};
}

bool sonde_text_line(sonde_text* rest, sonde_text* line) {
  *line = (sonde_text){rest->start, rest->start};
  if (rest->start == rest->end)
    return false;
  while (line->end < rest->end && *line->end != '\n' && *line->end != '\r')
    ++line->end;
  rest->start = line->end;
  if (rest->start < rest->end && *rest->start == '\r')
    ++rest->start;
  if (rest->start < rest->end && *rest->start == '\n')
    ++rest->start;
  return true;
}

bool sonde_text_word(sonde_text* rest, sonde_text* word) {
  while (rest->start < rest->end && is_blank(*rest->start))
    ++rest->start;
  word->start = rest->start;
  while (rest->start < rest->end && !is_blank(*rest->start))
    ++rest->start;
  word->end = rest->start;
  return word->start < word->end;
}

sonde_text sonde_text_before(sonde_text text, char mark) {
  const char* found = memchr(text.start, mark, length_of(text));
  return (sonde_text){text.start, found ? found : text.end};
}

bool sonde_text_is(sonde_text text, const char* wanted) {
  return length_of(text) == strlen(wanted) && memcmp(text.start, wanted, length_of(text)) == 0;
}

static int lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool sonde_text_spells(sonde_text text, const char* wanted) {
  bool same = length_of(text) == strlen(wanted);
  for (size_t i = 0; same && wanted[i]; ++i)
    same = lower(text.start[i]) == lower(wanted[i]);
  return same;
}

double sonde_text_number(sonde_text word) {
  char plain[96], *end = NULL;
  const size_t length = length_of(word);
  if (length == 0 || length >= sizeof plain)
    return NAN;
  for (size_t i = 0; i < length; ++i) {
    if (!word.start[i] || !strchr("0123456789.-+eEdD", word.start[i]))
      return NAN;
    plain[i] = lower(word.start[i]) == 'd' ? 'e' : word.start[i];
  }
  plain[length] = '\0';
  const double number = strtod(plain, &end);
  return *end || !isfinite(number) ? NAN : number;
}

sonde_excerpt sonde_text_excerpt(sonde_text text) {
  sonde_excerpt excerpt = {""};
  for (size_t i = 0; i < length_of(text) && i + 1 < sizeof excerpt.text; ++i)
    excerpt.text[i] = text.start[i] >= ' ' && text.start[i] <= '~' ? text.start[i] : '?';
  return excerpt;
}
