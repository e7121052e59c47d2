/* One row declares an option of a stage. Its check, its entry in ParaView's panel, its line in the
 * reference and its Python methods all follow from the row.
 *
 *     #define SETTINGS dem_settings
 *     static const sonde_option options[] = {
 *         GROUP("Solution"),
 *         NUMBER("Regularization", fit.regularization, .unit = "1", .most = 1e6, .help = "..."),
 *         {0}};
 *
 * The macros take a member's offset and type from the struct SETTINGS, so a row cannot disagree
 * with its member. */
#ifndef SONDE_FILTERS_OPTIONS_H
#define SONDE_FILTERS_OPTIONS_H

#include "filters/core/job.h"

typedef enum sonde_option_kind {
  OPTION_END,
  OPTION_NUMBER,  /* a number or an array of them, whole if the member's type is */
  OPTION_SWITCH,  /* bool */
  OPTION_CHOICE,  /* int or an enum */
  OPTION_TEXT,    /* const char*, never NULL */
  OPTION_ARRAY,   /* the same: the name of an array of the first input */
  OPTION_FILE,    /* the same: a path */
  OPTION_NUMBERS, /* sonde_numbers: a list, or the rows of a table */
  OPTION_TEXTS,   /* sonde_texts */
  OPTION_FILES,   /* the same: paths */
  OPTION_GROUP,
  OPTION_INCLUDE
} sonde_option_kind;

typedef enum sonde_member_type {
  MEMBER_OTHER,
  MEMBER_DOUBLE,
  MEMBER_FLOAT,
  MEMBER_INT,
  MEMBER_UNSIGNED,
  MEMBER_INT64,
  MEMBER_UINT64,
  MEMBER_BOOL
} sonde_member_type;

enum sonde_option_flags {
  ADVANCED = 1,        /* hidden until the user asks for all properties */
  ABOVE_LEAST = 2,     /* `least` itself is out of range */
  BELOW_MOST = 4,      /* and so for `most` */
  OR_AUTO = 8,         /* an array: the list offers Auto, not None */
  GREYED = 16,         /* while `shown_if` is false it is disabled, not hidden */
  PICKED = 32,         /* a position, which the user can pick in a view of the first input */
  STAGE_READS_IT = 64, /* the stage itself applies `recorded`, as its rule is not a plain copy */
  OR_NOT_FINITE = 128, /* NaN and infinities pass, for the stage or its kernel to judge */
  SETS_SIZE = 256,     /* the memory grows with it, so a lack of memory names it */
  NO_MEMBER = 512      /* only the core reads it */
};

typedef struct sonde_usual_range {
  double least, most;
} sonde_usual_range;

typedef struct sonde_option {
  const char* name; /* the label and the Python names follow from it */
  sonde_option_kind kind;
  sonde_member_type type;
  size_t offset, bytes;

  /* The default, as numbers separated by blanks, a choice's name or the text. If NULL, it is what
   * the kind's defaults() put there, or else zeros. A list starts empty. */
  const char* initial;
  /* The range of a number, or of each in an array or list; one end may be infinite, but no value.
   * The default is always allowed, so that 0 or -1 may mean "work it out". */
  double least, most;
  /* Of the largest magnitude, unless that is 0. Beyond it lie slips of unit: see slips.h. Make it
   * as wide as it can be while it still tells the likely slip. */
  sonde_usual_range usual;
  const char* unit; /* of a number: "1" if it is pure */
  const char* help;

  const char* choices;  /* separated by blanks, and numbered from 0 or as in "Auto=-1" */
  const char* columns;  /* the labels of an array's parts or a table's columns, between | */
  const char* shown_if; /* as "Method=Genetic", "Method!=Genetic" or "Method=Hybrid|Genetic" */
  const char* recorded; /* the first input's note that stands in while the option has its default */
  const char* covers;   /* of ARRAY_UNIT(): its quantities, separated by blanks */
  const char* extensions; /* of a file, for the dialog */
  const char* label;      /* only where the name does not split well */
  unsigned flags;
  const struct sonde_option* included;
} sonde_option;

/* clang-format off */
#define MEMBER(member) (((SETTINGS*)0)->member)
#define OPTION(name_, kind_, member, type_, ...)                                                   \
  {.name = (name_), .kind = (kind_), .offset = offsetof(SETTINGS, member),                         \
   .bytes = sizeof MEMBER(member), .type = (type_), __VA_ARGS__}
#define MEMBER_IS(member, type) _Generic(MEMBER(member), type: MEMBER_OTHER) /* NOLINT: a type */

#define NUMBER(name, member, ...)                                                                  \
  OPTION(name, OPTION_NUMBER, member,                                                              \
         _Generic(MEMBER(member), double: MEMBER_DOUBLE, double*: MEMBER_DOUBLE,                   \
                  float: MEMBER_FLOAT, float*: MEMBER_FLOAT, int: MEMBER_INT, int*: MEMBER_INT,    \
                  unsigned: MEMBER_UNSIGNED, int64_t: MEMBER_INT64, int64_t*: MEMBER_INT64,        \
                  uint64_t: MEMBER_UINT64), __VA_ARGS__)
#define SWITCH(name, member, ...)                                                                  \
  OPTION(name, OPTION_SWITCH, member, _Generic(MEMBER(member), bool: MEMBER_BOOL), __VA_ARGS__)
#define CHOICE(name, member, ...)                                                                  \
  OPTION(name, OPTION_CHOICE, member,                                                              \
         _Generic(MEMBER(member), int: MEMBER_INT, unsigned: MEMBER_INT), __VA_ARGS__)
#define TEXT(name, member, ...)                                                                    \
  OPTION(name, OPTION_TEXT, member, MEMBER_IS(member, const char*), __VA_ARGS__)
#define ARRAY(name, member, ...)                                                                   \
  OPTION(name, OPTION_ARRAY, member, MEMBER_IS(member, const char*), __VA_ARGS__)
#define PATH(name, member, ...)                                                                    \
  OPTION(name, OPTION_FILE, member, MEMBER_IS(member, const char*), __VA_ARGS__)
#define NUMBERS(name, member, ...)                                                                 \
  OPTION(name, OPTION_NUMBERS, member, MEMBER_IS(member, sonde_numbers), __VA_ARGS__)
#define TEXTS(name, member, ...)                                                                   \
  OPTION(name, OPTION_TEXTS, member, MEMBER_IS(member, sonde_texts), __VA_ARGS__)
#define PATHS(name, member, ...)                                                                   \
  OPTION(name, OPTION_FILES, member, MEMBER_IS(member, sonde_texts), __VA_ARGS__)

/* Starts a titled part of the panel, and with NULL ends it. It may have flags and `shown_if`. */
#define GROUP(...) {.kind = OPTION_GROUP, .name = __VA_ARGS__}
/* Rows that stages share, whose own SETTINGS is the type of `member`. */
#define INCLUDE(rows, member)                                                                      \
  {.kind = OPTION_INCLUDE, .included = (rows), .offset = offsetof(SETTINGS, member)}

/* A quantity that may vary in space is two options: nameArray, and the constant name. */
#define QUANTITY(name, member, help_, ...)                                                         \
  ARRAY(name "Array", member.array, .initial = (name),                                             \
        .help = help_ " With None, or with no array called " name                                  \
                ", the constant below holds everywhere."),                                         \
  NUMBER(name, member.constant, .help = help_ " Used where no array is selected.", __VA_ARGS__)

/* The option nameArrayUnit, by which the arrays of some quantities are converted to the first of
 * `units`. In that unit, Auto refuses arrays that lie outside the range from `least` to `most`. */
#define ARRAY_UNIT(name_, quantities, units, least, most)                                          \
  {.name = name_ "ArrayUnit", .kind = OPTION_CHOICE, .type = MEMBER_INT, .bytes = sizeof(int),     \
   .initial = "Auto", .choices = "Auto " units, .covers = (quantities), .usual = {least, most},    \
   .flags = ADVANCED | NO_MEMBER,                                                                  \
   .help = "The unit of the array or arrays above. Auto takes the one that the input records, or " \
           "else the first in this list, and refuses values that are absurd in it."}
/* clang-format on */

/* The members of a QUANTITY. */
typedef struct sonde_scalar_setting {
  const char* array;
  double constant;
} sonde_scalar_setting;
typedef struct sonde_vector_setting {
  const char* array;
  double constant[3];
} sonde_vector_setting;

/* Whether the user has given the option a value other than its default. */
bool job_option_is_set(sonde_job* job, const char* name);

#endif
