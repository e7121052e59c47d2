#include "cfl_header.h"

#include "text_lines.h"

#include <math.h>
#include <stdio.h>

static bool fail(sonde_cfl_header* header, const char* cause, sonde_text text) {
  snprintf(header->error, sizeof header->error,
           "%s '%s'. It needs up to %d sizes on the line after '# Dimensions'.", cause,
           sonde_text_excerpt(text).text, SONDE_CFL_AXES);
  return false;
}

static bool parse_sizes(sonde_text line, sonde_cfl_header* header) {
  sonde_text rest = line, word;
  for (int axis = 0; sonde_text_word(&rest, &word); ++axis) {
    const double size = sonde_text_number(word);
    if (!(size >= 1.0 && size == floor(size)) || (axis >= SONDE_CFL_AXES && size > 1.0))
      return fail(header, "has the size", word);
    if (size >= 0x1p31 || size * (double)header->values >= 0x1p50)
      return fail(header, "claims more values than a file can hold:", line);
    if (axis < SONDE_CFL_AXES)
      header->size[axis] = (int64_t)size;
    header->values *= (int64_t)size;
  }
  return true;
}

bool sonde_cfl_parse(const char* bytes, size_t count, sonde_cfl_header* header) {
  *header = (sonde_cfl_header){.values = 1};
  for (int axis = 0; axis < SONDE_CFL_AXES; ++axis)
    header->size[axis] = 1;
  const sonde_text all = sonde_text_of(bytes, count);
  sonde_text rest = all, line, word;
  bool in_dimensions = true;
  while (sonde_text_line(&rest, &line)) {
    sonde_text words = line;
    if (!sonde_text_word(&words, &word))
      continue;
    if (*word.start == '#') {
      words.start = word.start + 1;
      in_dimensions = sonde_text_word(&words, &word) && sonde_text_is(word, "Dimensions");
    } else if (in_dimensions) {
      return parse_sizes(line, header);
    }
  }
  return fail(header, "is no BART header: it starts with", all);
}
