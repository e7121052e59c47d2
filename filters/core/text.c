#include "filters/core/text.h"

#include <ctype.h>
#include <stdio.h>

char* text_of_arguments(sonde_job* job, const char* format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  char* text = job_allocate(job, (int64_t)length + 1, 1);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  return text;
}

char* text_of(sonde_job* job, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* text = text_of_arguments(job, format, arguments);
  va_end(arguments);
  return text;
}

char* text_part(sonde_job* job, const char* text, int64_t length) {
  char* part = memcpy(job_allocate(job, length + 1, 1), text, (size_t)length);
  part[length] = '\0';
  return part;
}

char* text_lower(sonde_job* job, const char* text) {
  char* lower = text_of(job, "%s", text);
  for (char* letter = lower; *letter; ++letter)
    *letter = (char)tolower((unsigned char)*letter);
  return lower;
}

sonde_texts text_split(sonde_job* job, const char* text, const char* separators) {
  sonde_texts words = {0};
  for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
    const size_t length = strcspn(text, separators);
    APPEND(job, words, text_part(job, text, (int64_t)length));
    text += length;
  }
  return words;
}

char* text_join(sonde_job* job, sonde_texts texts, const char* separator) {
  sonde_writing joined = {NEW(job, char, 1), 0};
  for (int64_t i = 0; i < texts.count; ++i)
    write_text(job, &joined, "%s%s", i > 0 ? separator : "", texts.at[i]);
  return joined.at;
}

int64_t texts_find(sonde_texts texts, const char* text) {
  for (int64_t i = 0; i < texts.count; ++i)
    if (text_is(texts.at[i], text))
      return i;
  return -1;
}

void write_text(sonde_job* job, sonde_writing* writing, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* more = text_of_arguments(job, format, arguments);
  va_end(arguments);
  const size_t length = strlen(more);
  writing->at = job_reserve(job, writing->at, writing->count + (int64_t)length + 1, 1);
  memcpy(writing->at + writing->count, more, length + 1);
  writing->count += (int64_t)length;
  job_free(more);
}
