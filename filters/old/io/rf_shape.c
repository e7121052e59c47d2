#include "rf_shape.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static sonde_text next_word(sonde_text* rest) {
  sonde_text word;
  sonde_text_word(rest, &word);
  return word;
}

static double positive_number(sonde_text* rest) {
  return fmax(sonde_text_number(next_word(rest)), 0);
}

static void read_header(sonde_text line, rf_shape* shape) {
  for (sonde_text word; sonde_text_word(&line, &word);)
    if (sonde_text_spells(word, "ABSINT:"))
      shape->stated_magnitude_sum = positive_number(&line);
    else if (sonde_text_spells(word, "AMPINT:"))
      shape->stated_area = positive_number(&line);
    else if (sonde_text_is(word, "MODULATION"))
      shape->adiabatic |= sonde_text_spells(next_word(&line), "adiabatic");
    else if (sonde_text_is(word, "INTEGRAL"))
      shape->adiabatic |= sonde_text_number(next_word(&line)) < 0;
    else if (sonde_text_is(word, "Duration_ms"))
      shape->duration = positive_number(&line);
    else if (sonde_text_is(word, "Peak_uT"))
      shape->peak = positive_number(&line);
    else if (sonde_text_is(word, "STEPS") ||
             (sonde_text_is(word, "points") && sonde_text_word(&line, &word) &&
              sonde_text_is(word, "=")))
      shape->stated_count = positive_number(&line);
}

/* Varian's columns are the phase in degrees, the amplitude, the length and a gate, of which the
 * last two may be missing. */
static bool read_sample(sonde_text line, rf_shape_format format, rf_shape_sample* sample) {
  double values[4] = {0, 0, 1, 0};
  int count = 0;
  for (sonde_text word; sonde_text_word(&line, &word); ++count)
    if (count == (format == RF_SHAPE_VARIAN ? 4 : 2) ||
        !(fabs(values[count] = sonde_text_number(word)) < 1e15))
      return false;
  const double radians_per_degree = 0.017453292519943295;
  *sample = format == RF_SHAPE_VARIAN
                ? (rf_shape_sample){values[1], values[0] * radians_per_degree, values[2]}
                : (rf_shape_sample){values[0], values[1], 1};
  return count >= 2 && sample->length >= 0;
}

bool rf_shape_parse(const char* bytes, size_t count, rf_shape_format format, rf_shape* shape) {
  /* A sample takes two digits, a blank and the line's end. */
  *shape = (rf_shape){.samples = malloc((count / 4 + 1) * sizeof *shape->samples)};
  if (!shape->samples) {
    strcpy(shape->error, "does not fit into memory. Check FileName.");
    return false;
  }
  int64_t number = 0;
  for (sonde_text rest = sonde_text_of(bytes, count), line, word; sonde_text_line(&rest, &line);) {
    ++number;
    const sonde_text data = sonde_text_before(sonde_text_before(line, '#'), ';');
    sonde_text words = data;
    if (!sonde_text_word(&words, &word) || sonde_text_before(word, ':').end < word.end) {
      read_header(line, shape);
      continue;
    }
    rf_shape_sample sample;
    if (!read_sample(data, format, &sample)) {
      snprintf(shape->error, sizeof shape->error,
               "has '%s' in line %" PRId64
               ", among the samples. Give each line %s, with decimal points and blanks between.",
               sonde_text_excerpt(line).text, number,
               format == RF_SHAPE_VARIAN ? "a phase, an amplitude and a length of 0 or more"
                                         : "a magnitude and a phase");
      return false;
    }
    shape->samples[shape->count++] = sample;
  }
  if (shape->count == 0 || (double)shape->count < shape->stated_count)
    snprintf(shape->error, sizeof shape->error,
             "ends in line %" PRId64 ", after %" PRId64
             " samples. It is empty or cut: copy it again.",
             number, shape->count);
  return !shape->error[0];
}
