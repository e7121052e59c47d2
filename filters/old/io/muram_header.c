#include "muram_header.h"

#include "text_lines.h"

#include <math.h>

/* They may stand on several lines. */
static bool read_numbers(sonde_text rest, int wanted, double* numbers) {
  int count = 0;
  for (sonde_text line, word; count < wanted && sonde_text_line(&rest, &line);)
    while (count < wanted && sonde_text_word(&line, &word))
      if (isnan(numbers[count++] = sonde_text_number(word)))
        return false;
  return count == wanted;
}

const char* sonde_parse_muram_header(const char* text, size_t bytes, sonde_muram_header* header) {
  double numbers[7];
  if (!read_numbers(sonde_text_of(text, bytes), 7, numbers))
    return "it does not start with seven numbers: three sizes, three spacings and the time";
  for (int axis = 0; axis < 3; ++axis) {
    const double size = numbers[axis], spacing = numbers[3 + axis];
    if (size < 1.0 || size > 1e6 || size != floor(size))
      return "a size is no whole number from 1 to a million";
    /* A run in two dimensions may leave its third spacing at 0. */
    if (spacing < 0.0 || (spacing == 0.0 && size > 1.0))
      return "a spacing is not positive";
    header->size[axis] = (int64_t)size;
    header->spacing[axis] = spacing > 0.0 ? spacing : 1.0;
  }
  header->time = numbers[6];
  return NULL;
}
