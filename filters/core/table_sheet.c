/* Finds a kind's columns in a sheet, and reads their numbers. */
#include "filters/core/table_sheet.h"

#include "filters/core/text.h"

#include <ctype.h>
#include <inttypes.h>

/* Indices and remarks, as people, pandas, R, MATLAB and ParaView name them. */
static const char harmless_names[] =
    "note|notes|comment|comments|remark|remarks|description|label|name|index|idx|id|no|nr|number|"
    "row|rowid|rownames|rownumber|step|block|blocknumber|processid|level0|unnamed0|unnamed01|"
    "vtkOriginalIndices|vtkOriginalRowIds|vtkOriginalProcessIds";

/* A column of the sheet that is read. */
typedef struct used_column {
  int64_t at;
  const char* name; /* as the user wrote it */
  sonde_heading heading;
} used_column;

typedef struct reader {
  sonde_job* job;
  const sonde_sheet* sheet;
  const sonde_table_kind* kind;
  LIST(used_column) used;
  sonde_texts unknown; /* the columns with numbers that are not read */
  bool* is_left_out;   /* for each row */
  /* A cell with a point and one with a comma: of all, of those where it may stand
   * between thousands, and of the others. */
  struct marked_cell {
    const used_column* column;
    int64_t row;
  } marked[2], doubtful[2], sure[2];
} reader;

/* NULL for a column of texts. */
static const sonde_array* numbers_in(const sonde_sheet* sheet, int64_t column) {
  return sheet->arrays && sheet->arrays[column]->fields ? sheet->arrays[column] : NULL;
}

static bool is_missing(const sonde_sheet* sheet, int64_t row, int64_t column) {
  const sonde_array* numbers = numbers_in(sheet, column);
  if (numbers)
    return row >= numbers->tuples || isnan(array_number(numbers, row * numbers->components));
  const sonde_text cell = sheet_cell(sheet, row, column);
  return cell_is_empty(cell) || sonde_text_spells(cell, "nan") || sonde_text_is(cell, "NA");
}

static const char* shown_cell(const reader* r, int64_t row, int64_t column) {
  const sonde_text cell = sheet_cell(r->sheet, row, column);
  return text_of(r->job, "%s%s", !cell_is_empty(cell) && *cell.start == '#' ? "#" : "",
                 name_tidied(r->job, cell.start, cell.end));
}

static bool is_truth(sonde_text cell) {
  return sonde_text_spells(cell, "true") || sonde_text_spells(cell, "false");
}

static bool starts_as_number(sonde_text cell) {
  const char* digit = cell.start + (cell.end - cell.start > 1 && strchr("+-.", *cell.start));
  return (digit < cell.end && isdigit((unsigned char)*digit)) || is_truth(cell) ||
         cell_number(cell).is_number;
}

/* ---- Which columns ---- */

typedef struct contents {
  int64_t filled, numbers; /* a number with a word after it counts too */
  bool is_zero, counts_rows;
} contents;

static contents contents_of(const sonde_sheet* sheet, int64_t column) {
  const sonde_array* numbers = numbers_in(sheet, column);
  contents found = {.is_zero = true, .counts_rows = true};
  /* A hundred rows tell what a column is, unless they are all 0. */
  double before = 0.0;
  for (int64_t row = 0; row < sheet->rows && (found.filled < 100 || found.is_zero); ++row) {
    if (is_missing(sheet, row, column))
      continue;
    double value = numbers ? array_number(numbers, row * numbers->components) : NAN;
    bool is_number = true;
    if (!numbers) {
      const sonde_text cell = sheet_cell(sheet, row, column);
      const sonde_cell_number number = cell_number(cell);
      value = number.is_number && number.imaginary == 0.0 ? number.real : NAN;
      is_number = starts_as_number(cell);
    }
    found.numbers += is_number;
    found.is_zero &= value == 0.0 && (!numbers || numbers->components == 1);
    found.counts_rows &= found.filled++ > 0 ? value == before + 1.0 : value == 0.0 || value == 1.0;
    before = value;
  }
  found.counts_rows &= found.filled > 2;
  return found;
}

static void sort_other_column(reader* r, int64_t column, const char* name) {
  const bool has_name = *name != '\0';
  if ((column == 0 && !has_name) || name_is_one_of(name, harmless_names) ||
      name_is_one_of(name, r->kind->ignored))
    return;
  const contents found = contents_of(r->sheet, column);
  if (has_name && r->kind->takes && r->kind->takes(name) && !(column == 0 && found.counts_rows)) {
    if (found.numbers > 0 || found.filled == 0)
      APPEND(r->job, r->used, (used_column){column, name});
  } else if (2 * found.numbers > found.filled && !found.is_zero &&
             !(column == 0 && found.counts_rows)) {
    if (!has_name)
      fail(r->job, "Column %" PRId64 " of %s has numbers but no name. Name it, or remove it.",
           column + 1, r->sheet->port);
    APPEND(r->job, r->unknown, name);
  }
}

static const used_column* find_used(const reader* r, const sonde_column_kind* wanted) {
  for (int64_t i = 0; i < r->used.count; ++i)
    if (r->used.at[i].heading.column == wanted)
      return &r->used.at[i];
  return NULL;
}

/* The names of the kind's columns with this need that the sheet lacks. */
static sonde_texts absent_columns(const reader* r, sonde_column_need need, sonde_texts names) {
  for (const sonde_column_kind* column = r->kind->columns; column->name; ++column)
    if (column->need == need && !find_used(r, column))
      APPEND(r->job, names, column->name);
  return names;
}

static void require_key(const reader* r) {
  for (const sonde_column_kind* column = r->kind->columns; column->name; ++column)
    if (column->need == COLUMN_KEY && find_used(r, column))
      return;
  const sonde_sheet* sheet = r->sheet;
  /* Cutting it here would not do: the reader has dropped what follows a row's first comma. */
  if (sheet->arrays && sheet->names.count == 1 && strpbrk(sheet->arrays[0]->name, ";\t "))
    fail(r->job,
         "%s has the one column '%s'. Connect the CSV reader with no filter between, or give it "
         "the file's separator as FieldDelimiterCharacters.",
         sheet->port, sheet->names.at[0]);
  const sonde_texts first = {sheet->names.at, sonde_min(sheet->names.count, 16)};
  fail(r->job, "%s is no %s: it has no column %s, only '%s'. %s", sheet->port, r->kind->what,
       text_join(r->job, absent_columns(r, COLUMN_KEY, (sonde_texts){0}), " or "),
       text_join(r->job, first, "', '"), r->kind->advice);
}

/* An absent column counts as 0, so one that is merely misnamed must not go unnoticed. */
static void refuse_misnamed(const reader* r) {
  for (int64_t i = 0; i < r->unknown.count; ++i)
    for (const sonde_column_kind* column = r->kind->columns; column->name; ++column)
      if (name_after(r->unknown.at[i], column->name) && !find_used(r, column))
        fail(r->job,
             "%s has the column '%s' but no '%s'. Rename it, with any unit in brackets, or remove "
             "it.",
             r->sheet->port, r->unknown.at[i], column->name);
  sonde_texts absent = {0};
  if (r->kind->keys_are_basic)
    absent = absent_columns(r, COLUMN_KEY, absent);
  absent = absent_columns(r, COLUMN_BASIC, absent);
  const bool has_taken = !r->used.at[r->used.count - 1].heading.column;
  if (r->kind->taken && !has_taken)
    APPEND(r->job, absent, r->kind->taken);
  const sonde_texts first = {r->unknown.at, sonde_min(r->unknown.count, 16)};
  if (absent.count > 0 && first.count > 0)
    fail(r->job,
         "%s has numbers under the unknown name '%s', and lacks %s. Rename that column if it is "
         "one of these; else remove it, or add these with zeros.",
         r->sheet->port, text_join(r->job, first, "', '"), text_join(r->job, absent, ", "));
}

static void choose_columns(reader* r) {
  for (int64_t column = 0; column < r->sheet->names.count; ++column) {
    const char* name = r->sheet->names.at[column];
    const sonde_heading heading = heading_of(r->kind, name);
    const used_column* twin = heading.column ? find_used(r, heading.column) : NULL;
    if (twin)
      fail(r->job, "The columns '%s' and '%s' of %s both stand for %s. Remove one of them.",
           twin->name, name, r->sheet->port, heading.column->name);
    if (heading.column)
      APPEND(r->job, r->used, (used_column){column, name, heading});
  }
  require_key(r);
  for (int64_t column = 0; column < r->sheet->names.count; ++column)
    if (!heading_of(r->kind, r->sheet->names.at[column]).column)
      sort_other_column(r, column, r->sheet->names.at[column]);
  refuse_misnamed(r);
}

/* ---- Which rows ---- */

/* It has a word, and no number but a 1, or the 0 that a reader makes of an empty cell. */
static bool is_row_of_units(const reader* r, int64_t row) {
  bool has_word = false;
  for (const used_column* column = r->used.at; column < r->used.at + r->used.count; ++column) {
    if (is_missing(r->sheet, row, column->at))
      continue;
    const sonde_array* numbers = numbers_in(r->sheet, column->at);
    const sonde_text cell = sheet_cell(r->sheet, row, column->at);
    const double number = numbers ? array_number(numbers, row * numbers->components) : NAN;
    if (number == 0.0 || number == 1.0 || sonde_text_is(cell, "1"))
      continue;
    if (numbers || (starts_as_number(cell) && !text_starts_with(cell.start, "1/")) ||
        *cell.start == '#')
      return false;
    has_word = true;
  }
  return has_word;
}

static void take_units(reader* r, int64_t row) {
  for (used_column* column = r->used.at; column < r->used.at + r->used.count; ++column) {
    const char* unit = shown_cell(r, row, column->at);
    const sonde_unit* stated = column->heading.unit;
    if (name_is_one_of(unit, "|1") || (stated && name_is_one_of(unit, stated->spellings)))
      continue;
    column->name = text_of(r->job, is_in_brackets(unit) ? "%s %s" : "%s (%s)", column->name, unit);
    const sonde_heading heading = heading_of(r->kind, column->name);
    if (column->heading.column)
      column->heading =
          heading.column ? heading : (sonde_heading){column->heading.column, NULL, true};
  }
}

/* Gives how many rows hold data. */
static int64_t choose_rows(reader* r) {
  const sonde_sheet* sheet = r->sheet;
  r->is_left_out = NEW(r->job, bool, sheet->rows);
  int64_t count = 0, filled = 0;
  for (int64_t row = 0; row < sheet->rows; ++row) {
    bool is_empty = true;
    for (int64_t i = 0; i < r->used.count && is_empty; ++i)
      is_empty = is_missing(sheet, row, r->used.at[i].at);
    const bool has_units = !is_empty && filled++ == 0 && is_row_of_units(r, row);
    if (has_units)
      take_units(r, row);
    r->is_left_out[row] = is_empty || has_units;
    count += !r->is_left_out[row];
  }
  const int64_t last = sheet->rows - 1;
  if (count > 0 && !r->is_left_out[last] &&
      name_is_one_of(shown_cell(r, last, 0), "total|sum|mean|average"))
    fail(r->job, "%s has '%s' in %s, which is no row of data. Remove it.", sheet->port,
         shown_cell(r, last, 0), sheet_place(r->job, sheet, last));
  return count;
}

/* ---- The numbers ---- */

static _Noreturn void refuse_cell(const reader* r, const used_column* column, int64_t row,
                                  const char* remedy) {
  const char* cell = shown_cell(r, row, column->at);
  fail(r->job, "The column '%s' of %s %s in %s. %s", column->name, r->sheet->port,
       *cell ? text_of(r->job, "holds '%s'", cell) : "is empty", sheet_place(r->job, r->sheet, row),
       remedy);
}

static sonde_cell_number read_cell(reader* r, const used_column* column, int64_t row) {
  const sonde_text cell = sheet_cell(r->sheet, row, column->at);
  const sonde_column_kind* kind = column->heading.column;
  if (kind && !kind->units && is_truth(cell))
    return (sonde_cell_number){true, .real = sonde_text_spells(cell, "true")};
  const sonde_cell_number number = cell_number(cell);
  if (!number.is_number)
    refuse_cell(r, column, row,
                cell_is_empty(cell)
                    ? "Write a number there, even if it is 0."
                    : "Write a finite number there, with no unit and no mark between thousands.");
  if (kind && number.imaginary != 0.0)
    refuse_cell(r, column, row, "Write a real number there.");
  struct marked_cell* mark = &(number.may_be_thousands ? r->doubtful : r->sure)[number.has_comma];
  if ((number.has_point || number.has_comma) && !mark->column)
    *mark = r->marked[number.has_comma] = (struct marked_cell){column, row};
  return number;
}

/* Complex cells give two components, unless the column is one of the kind's list. */
static sonde_array* read_cells(reader* r, const used_column* column, const char* name,
                               int64_t rows) {
  double* values = job_allocate(r->job, 2 * rows, sizeof *values);
  bool is_complex = false;
  for (int64_t row = 0, next = 0; row < r->sheet->rows; ++row)
    if (!r->is_left_out[row]) {
      const sonde_cell_number number = read_cell(r, column, row);
      values[next++] = number.real;
      values[next++] = number.imaginary;
      is_complex |= number.is_complex && !column->heading.column;
    }
  for (int64_t row = 0; row < rows && !is_complex; ++row)
    values[row] = values[2 * row];
  sonde_array* array = sonde_array_copy(name, SONDE_FLOAT64, 1 + is_complex, rows, values);
  job_free(values);
  return array;
}

static void refuse_thousands(const reader* r) {
  const char* remedy = "Write all numbers with a decimal point, and no other mark.";
  for (int mark = 0; mark < 2; ++mark) {
    const struct marked_cell own = r->doubtful[mark], other = r->marked[1 - mark];
    if (own.column && other.column && !r->sure[mark].column)
      refuse_cell(r, own.column, own.row,
                  text_of(r->job,
                          "That mark may stand between thousands, since '%s' holds '%s'. %s",
                          other.column->name, shown_cell(r, other.row, other.column->at), remedy));
  }
  if (r->doubtful[1].column && !r->sure[1].column && !r->sheet->has_semicolons)
    refuse_cell(r, r->doubtful[1].column, r->doubtful[1].row,
                text_of(r->job, "The comma may stand between thousands. %s", remedy));
}

static _Noreturn void refuse_unit(const reader* r, const used_column* column) {
  sonde_texts units = {0};
  for (const sonde_unit* unit = column->heading.column->units; unit && unit->spellings; ++unit)
    APPEND(r->job, units,
           text_part(r->job, unit->spellings, (int64_t)strcspn(unit->spellings, "|")));
  fail(r->job, "The column '%s' of %s has a unit that is not known. Give it in %s.", column->name,
       r->sheet->port, units.count > 0 ? text_join(r->job, units, " or ") : "pure numbers");
}

static void add_column(reader* r, const used_column* column, sonde_table* table) {
  const sonde_heading* heading = &column->heading;
  const char* name = heading->column ? heading->column->name : column->name;
  const sonde_array* given = r->sheet->arrays ? r->sheet->arrays[column->at] : NULL;
  if (heading->column && heading->has_unknown_unit)
    refuse_unit(r, column);
  if (table_has_column(table, name))
    fail(r->job, "%s has two columns called '%s'. Give each a name of its own.", table->name, name);
  if (given && given->tuples != r->sheet->rows)
    fail(r->job, "The column '%s' of %s has %" PRId64 " rows. Give it %" PRId64 ", like the first.",
         column->name, table->name, given->tuples, r->sheet->rows);
  if (given && given->components > 1 && (given->texts || heading->column))
    fail(r->job, "The column '%s' of %s has %d components. Give it one.", column->name, table->name,
         given->components);
  sonde_array* array = !given || given->texts ? read_cells(r, column, name, table->rows)
                       : table->rows == r->sheet->rows
                           ? array_alias(given, name)
                           : array_without_rows(given, name, r->is_left_out, table->rows);
  if (!arrays_put(&table->columns, array))
    fail_for_memory(r->job);
  if (heading->column && heading->unit)
    notes_put_from_file(r->job, &table->units,
                        sonde_array_copy(name, SONDE_INT64, 1, 1,
                                         &(int64_t){heading->unit - heading->column->units}));
}

void sheet_read(sonde_job* job, const sonde_sheet* sheet, const sonde_table_kind* kind,
                sonde_table* table) {
  reader r = {job, sheet, kind};
  if (sheet->names.count > 0 && sheet->rows > 0) {
    choose_columns(&r);
    table->rows = choose_rows(&r);
  }
  if (table->rows == 0)
    fail(job, "%s is empty. Check the stage or the file that it comes from.", table->name);
  for (int64_t i = 0; i < r.used.count; ++i)
    add_column(&r, &r.used.at[i], table);
  refuse_thousands(&r);
}
