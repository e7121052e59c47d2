#include "filters/solar/channels.h"

#include "filters/core/stage.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* The number at the end of a name, or 0. */
static double trailing_number(const char* name) {
  const char* digits = name + strlen(name);
  while (digits > name && strchr("0123456789.", digits[-1]))
    --digits;
  return strtod(digits, NULL);
}

/* A CSV file's header may be a comment, and may have blanks or quotes. */
static const char* bare_name(sonde_job* job, const char* name) {
  name += strspn(name, " \t\r\"#");
  int64_t length = (int64_t)strlen(name);
  while (length > 0 && strchr(" \t\r\"", name[length - 1]))
    --length;
  return text_part(job, name, length);
}

/* Also as "log T", "LOG_T" or "log10(T)". */
static bool is_log_temperature(sonde_job* job, const char* name) {
  char *letters = text_lower(job, name), *end = letters;
  for (const char* letter = letters; *letter; ++letter)
    if (isalnum((unsigned char)*letter))
      *end++ = *letter;
  *end = '\0';
  return text_is(letters, "logt") || text_is(letters, "log10t");
}

static bool is_blank(sonde_numbers values) {
  for (int64_t i = 0; i < values.count; ++i)
    if (values.at[i] != 0.0)
      return false;
  return true;
}

static sonde_channels channels_in_table(sonde_job* job, const sonde_table* responses) {
  const sonde_arrays* columns = &responses->columns;
  int64_t axis = 0;
  while (axis < columns->count && !is_log_temperature(job, columns->at[axis]->name))
    ++axis;
  if (axis == columns->count || columns->count < 2)
    fail(job, "Responses lacks the column logT or any other. Its first row must name the columns: "
              "logT, for log10 of the temperature in K, and then each channel.");
  const double* log_temperature = table_column(job, responses, columns->at[axis]->name, 1).at;
  /* Spreadsheets save empty rows and columns at the end, which are read as zeros. */
  int64_t rows = responses->rows;
  while (rows > 2 && log_temperature[rows - 1] == 0.0)
    --rows;
  sonde_channels channels = {.source = "the input Responses"};
  sonde_texts names = {0};
  for (int64_t i = 0; i < columns->count; ++i) {
    if (i == axis)
      continue;
    const sonde_numbers values = table_column(job, responses, columns->at[i]->name, 1);
    const char* name = bare_name(job, columns->at[i]->name);
    if (is_blank(values) && !*name && channels.count > 0)
      continue;
    if (!*name || text_is(name, "Valid") || texts_find(names, name) >= 0)
      fail(job, "Responses has a column called '%s'. Give each channel a name of its own.", name);
    if (is_blank(values))
      fail(job, "The column '%s' of Responses is empty or all 0. Fill it in, or remove it.", name);
    const double one_pixel = 1.0;
    APPEND(job, names, name);
    APPEND(job, channels,
           (sonde_euv_channel){name, trailing_number(name), one_pixel, rows, log_temperature,
                               values.at});
  }
  return channels;
}

static sonde_channels aia_channels(sonde_job* job) {
  return (sonde_channels){
      job_copy(job, sonde_aia_channels(), SONDE_AIA_CHANNELS, sizeof(sonde_euv_channel)),
      SONDE_AIA_CHANNELS, "AIA at launch, evenorm, without chiantifix"};
}

sonde_channels channels_of(sonde_job* job, int port, const char* chosen) {
  const sonde_channels all =
      job_has_input(job, port) ? channels_in_table(job, job_table(job, port)) : aia_channels(job);
  const sonde_texts words = text_split(job, chosen, ", \t\r\n");
  sonde_channels picked = {.source = all.source};
  for (int64_t i = 0; i < words.count; ++i) {
    const sonde_euv_channel channel = all.at[channels_require(job, all, "Channels", words.at[i])];
    if (channels_find(picked, channel.name) < 0)
      APPEND(job, picked, channel);
  }
  return words.count > 0 ? picked : all;
}

int channels_find(sonde_channels channels, const char* word) {
  for (int i = 0; i < channels.count; ++i) {
    char wavelength[32];
    snprintf(wavelength, sizeof wavelength, "%g", channels.at[i].wavelength);
    if (text_is(word, channels.at[i].name) ||
        (channels.at[i].wavelength > 0.0 && text_is(word, wavelength)))
      return i;
  }
  return -1;
}

int channels_require(sonde_job* job, sonde_channels channels, const char* option,
                     const char* word) {
  const int number = channels_find(channels, word);
  if (number >= 0)
    return number;
  sonde_texts names = {0};
  for (int64_t i = 0; i < channels.count; ++i)
    APPEND(job, names, channels.at[i].name);
  fail(job, "%s names '%s', which is no channel. Choose from %s.", option, word,
       text_join(job, names, ", "));
}
