/* The cells of a sheet, and the numbers in them. */
#include "filters/core/table_sheet.h"
#include "filters/core/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

sonde_text sheet_cell(const sonde_sheet* sheet, int64_t row, int64_t column) {
  const char* text = sheet->arrays ? text_or(sonde_array_text(sheet->arrays[column], row), "") : "";
  sonde_text cell = {text, text + strlen(text)};
  if (!sheet->arrays && sheet->row_starts.at[row] + column < sheet->row_starts.at[row + 1])
    cell = sheet->cells.at[sheet->row_starts.at[row] + column];
  while (cell.start < cell.end && isspace((unsigned char)*cell.start))
    ++cell.start;
  while (cell.start < cell.end && isspace((unsigned char)cell.end[-1]))
    --cell.end;
  return cell;
}

int64_t line_number(sonde_text text, const char* place) {
  int64_t number = 1;
  for (sonde_text line; sonde_text_line(&text, &line) && line.end < place;)
    ++number;
  return number;
}

const char* sheet_place(sonde_job* job, const sonde_sheet* sheet, int64_t row) {
  if (sheet->arrays)
    return text_of(job, "row %" PRId64, row);
  return text_of(job, "the row on line %" PRId64 " of '%s'",
                 line_number(sheet->text, sheet->cells.at[sheet->row_starts.at[row]].start),
                 sheet->path);
}

enum {
  NUMBER_BYTES = 128
};

static bool is_sign(char letter) { return letter == '+' || letter == '-'; }

/* The cell as strtod() takes it, and its decimal marks. False if it has a letter of no number. */
static bool spell_plainly(sonde_text cell, char plain[NUMBER_BYTES], sonde_cell_number* number) {
  static const char minus[] = "\u2212";
  if (cell.end - cell.start >= NUMBER_BYTES)
    return false;
  char* next = plain;
  for (const char* at = cell.start; at < cell.end; ++at) {
    const char after = at + 1 < cell.end ? at[1] : ' ';
    if ((*at >= '0' && *at <= '9') || strchr("+-ij()", *at)) {
      *next++ = *at;
    } else if (*at == '.' || (*at == ',' && isdigit((unsigned char)after))) {
      *(*at == '.' ? &number->has_point : &number->has_comma) = true;
      *next++ = '.';
    } else if (strchr("eEdD", *at)) {
      *next++ = 'e';
    } else if (cell.end - at >= 3 && memcmp(at, minus, 3) == 0) {
      *next++ = '-';
      at += 2;
    } else if (*at != ' ' || !(is_sign(after) || (next > plain && is_sign(next[-1])))) {
      return false;
    }
  }
  *next = '\0';
  return true;
}

static bool take_number(const char** text, double* value) {
  char* end = NULL;
  *value = strtod(*text, &end);
  const bool found = end != *text && isfinite(*value);
  *text = end;
  return found;
}

static bool looks_like_thousands(const char* plain) {
  plain += is_sign(*plain);
  const size_t whole = strspn(plain, "0123456789");
  return whole >= 1 && whole <= 3 && *plain != '0' && plain[whole] == '.' &&
         strspn(plain + whole + 1, "0123456789") == 3 && !plain[whole + 4];
}

sonde_cell_number cell_number(sonde_text cell) {
  sonde_cell_number number = {0};
  char plain[NUMBER_BYTES] = "";
  if (!spell_plainly(cell, plain, &number))
    return number;
  const bool has_brackets = *plain == '(';
  const char* rest = plain + has_brackets;
  if (!take_number(&rest, &number.real))
    return number;
  if (!*rest) {
    number.is_number = !has_brackets;
    number.may_be_thousands = looks_like_thousands(plain);
    return number;
  }
  if (is_sign(*rest)) {
    rest += text_starts_with(rest, "+-");
    if (!take_number(&rest, &number.imaginary))
      return number;
  } else {
    number.imaginary = number.real;
    number.real = 0.0;
  }
  number.is_number = number.is_complex =
      (*rest == 'i' || *rest == 'j') && text_is(rest + 1, has_brackets ? ")" : "");
  return number;
}
