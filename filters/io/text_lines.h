/* Lines, words and numbers of a text in memory, whatever its line ends. Numbers need the C locale,
 * which holds while a stage runs. */
#ifndef SONDE_TEXT_LINES_H
#define SONDE_TEXT_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A part of a text. It is not terminated. */
typedef struct sonde_text {
  const char *start, *end;
} sonde_text;

/* Without a byte-order mark. */
sonde_text sonde_text_of(const char* bytes, size_t count);

/* These take their result off the front of `rest`, and give false if nothing is left. */
bool sonde_text_line(sonde_text* rest, sonde_text* line);
bool sonde_text_word(sonde_text* rest, sonde_text* word);

/* Up to the first `mark`, or all. */
sonde_text sonde_text_before(sonde_text text, char mark);
bool sonde_text_is(sonde_text text, const char* wanted);
/* The same, whatever the case of the ASCII letters. */
bool sonde_text_spells(sonde_text text, const char* wanted);
/* NaN unless the whole word is a finite decimal number. Fortran's exponent D is taken. */
double sonde_text_number(sonde_text word);

enum {
  SONDE_EXCERPT_BYTES = 48
};
typedef struct sonde_excerpt {
  char text[SONDE_EXCERPT_BYTES];
} sonde_excerpt;
/* The start of a text, fit to be shown in a message. */
sonde_excerpt sonde_text_excerpt(sonde_text text);

#endif
