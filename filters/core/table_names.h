/* What a kind of table holds, and which of its columns and units a header's name stands for. */
#ifndef SONDE_FILTERS_TABLE_NAMES_H
#define SONDE_FILTERS_TABLE_NAMES_H

#include "filters/core/job.h"

/* Names and units match without regard to letter case, blanks or punctuation. A list of spellings
 * has | between them. */

typedef struct sonde_unit {
  const char* spellings; /* NULL ends a list of units */
  double factor;         /* to the first unit of the list */
  bool is_other_measure; /* such as Hz for a field: `factor` does only a part of the conversion */
} sonde_unit;

/* To ms. */
extern const sonde_unit time_units[];

typedef enum sonde_column_need {
  COLUMN_OPTIONAL,
  COLUMN_BASIC, /* it may be absent, unless an unknown column could be it */
  COLUMN_KEY    /* a table needs one of these */
} sonde_column_need;

typedef struct sonde_column_kind {
  const char* name; /* NULL ends a list */
  sonde_column_need need;
  const sonde_unit* units; /* NULL for a pure number */
  const char* spellings;   /* besides the name; may be NULL */
} sonde_column_kind;

typedef struct sonde_table_kind {
  const char* what;   /* as in "Input is no ..." */
  const char* advice; /* the remedy for that */
  const sonde_column_kind* columns;
  bool keys_are_basic;
  const char* ignored; /* the names of harmless columns, besides indices and notes; may be NULL */
  /* Whether to read a column that is not in the list, under its own name. May be NULL. */
  bool (*takes)(const char* name);
  const char* taken; /* what messages call those columns, if a table needs one; else NULL */
} sonde_table_kind;

typedef struct sonde_heading {
  const sonde_column_kind* column; /* NULL if the name is none of the kind's */
  const sonde_unit* unit;          /* NULL unless a known one is stated */
  bool has_unknown_unit;
} sonde_heading;

/* As in "Gx [mT/m]", "B1x/uT" or "time_s". */
sonde_heading heading_of(const sonde_table_kind* kind, const char* name);

/* Without quotes, blanks or a comment's mark around it, and cut to a length that messages take. */
char* name_tidied(sonde_job* job, const char* start, const char* end);
/* What follows `start` in the name, or NULL if it starts otherwise. */
const char* name_after(const char* name, const char* start);
bool name_is_one_of(const char* name, const char* spellings);
/* Whether the text is one pair of brackets and what they hold. */
bool is_in_brackets(const char* text);

/* The letters and digits of a text in lower case, with u for a micro sign. */
typedef struct sonde_letters {
  char text[64];
} sonde_letters;
sonde_letters letters_of(const char* text);

#endif
