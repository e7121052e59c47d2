/* A table as it comes, before its names and its cells have been understood. For table*.c alone. */
#ifndef SONDE_FILTERS_TABLE_SHEET_H
#define SONDE_FILTERS_TABLE_SHEET_H

#include "filters/core/table.h"
#include "filters/io/text_lines.h"

typedef LIST(sonde_text) sonde_cells_of_text;

/* It has either arrays or a file's cells. */
typedef struct sonde_sheet {
  const char* port;
  sonde_texts names;
  int64_t rows;
  sonde_array* const* arrays; /* one for each name */

  const char* path;
  sonde_text text;
  sonde_cells_of_text cells;
  LIST(int64_t) row_starts; /* in `cells`, and then their count */
  bool has_semicolons;
} sonde_sheet;

/* `separators` are those that the user has chosen, or empty. */
sonde_sheet sheet_of_file(sonde_job* job, const char* port, const sonde_table_kind* kind,
                          const char* path, const char* separators);
/* Fills the table's rows, columns and units, as table_of() describes them. */
void sheet_read(sonde_job* job, const sonde_sheet* sheet, const sonde_table_kind* kind,
                sonde_table* table);

/* ---- Cells ---- */

/* Of a file or of an array of texts, without blanks around it. */
sonde_text sheet_cell(const sonde_sheet* sheet, int64_t row, int64_t column);
/* As "row 3", or with a file's line and path. */
const char* sheet_place(sonde_job* job, const sonde_sheet* sheet, int64_t row);
/* Counted from 1. */
int64_t line_number(sonde_text text, const char* place);

typedef struct sonde_cell_number {
  bool is_number, is_complex;
  double real, imaginary;
  bool has_point, has_comma;
  bool may_be_thousands; /* as 1,234 or 1.234 */
} sonde_cell_number;
/* A finite number with either decimal mark, or a complex one as numpy or MATLAB write it. */
sonde_cell_number cell_number(sonde_text cell);
static inline bool cell_is_empty(sonde_text cell) { return cell.start == cell.end; }

/* A copy of the `count` rows that are not marked, as doubles. NULL if memory ran out. */
sonde_array* array_without_rows(const sonde_array* array, const char* name, const bool* is_left_out,
                                int64_t count);

#endif
