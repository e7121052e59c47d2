/* Texts in the job's memory. While a stage runs, printf() and strtod() use a decimal point. */
#ifndef SONDE_FILTERS_TEXT_H
#define SONDE_FILTERS_TEXT_H

#include "filters/core/job.h"

#include <stdarg.h>

char* text_of(sonde_job* job, const char* format, ...) PRINTS(2, 3);
char* text_of_arguments(sonde_job* job, const char* format, va_list arguments) PRINTS(2, 0);
char* text_part(sonde_job* job, const char* text, int64_t length);
char* text_lower(sonde_job* job, const char* text);
/* The words between any of the `separators`; empty ones are left out. */
sonde_texts text_split(sonde_job* job, const char* text, const char* separators);
char* text_join(sonde_job* job, sonde_texts texts, const char* separator);
/* -1 if it is not among them. */
int64_t texts_find(sonde_texts texts, const char* text);

/* A text that grows. Zeros are an empty one, whose `at` is NULL; else it ends with a zero byte. */
typedef LIST(char) sonde_writing;
void write_text(sonde_job* job, sonde_writing* writing, const char* format, ...) PRINTS(3, 4);

/* These take NULL as a text that equals none. */
static inline bool text_is(const char* text, const char* other) {
  return text && other && strcmp(text, other) == 0;
}
static inline bool text_starts_with(const char* text, const char* start) {
  return text && strncmp(text, start, strlen(start)) == 0;
}
static inline bool text_ends_with(const char* text, const char* end) {
  return text && strlen(text) >= strlen(end) && text_is(text + strlen(text) - strlen(end), end);
}
static inline const char* text_or(const char* text, const char* otherwise) {
  return text ? text : otherwise;
}

/* Windows programs start a UTF-8 file with U+FEFF, which is no part of its text. */
static inline const char* after_byte_order_mark(const char* text) {
  return text_starts_with(text, "\xEF\xBB\xBF") ? text + 3 : text;
}

#endif
