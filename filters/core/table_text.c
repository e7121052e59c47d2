/* Cuts a text file into a header and rows of cells. The header is found by the names in it, and
 * shows the separator. */
#include "filters/core/table_sheet.h"
#include "filters/core/text.h"
#include "filters/io/file.h"

#include "core/system.h"

#include <ctype.h>
#include <inttypes.h>

enum {
  MOST_COLUMNS = 8192,
  MOST_LINES_ABOVE_DATA = 10000,
  MOST_NUMBERS_ABOVE_HEADER = 100 /* lines that start with one */
};

/* Where two do equally well, the earlier is taken. A blank stands for any run of blanks and tabs.
 */
static const char* const usual_separators[] = {"\t", ";", ",", "|", " "};

/* ---- The file ---- */

static sonde_text read_text(sonde_job* job, const char* port, const char* path) {
  const sonde_writing bytes = file_read(job, path, INT64_C(1) << 34);
  const sonde_text text = sonde_text_of(bytes.at, (size_t)bytes.count);
  const int64_t length = sonde_utf8_length(bytes.at, bytes.count);
  if (length < 0)
    fail_for_memory(job);
  const char* foreign =
      length < bytes.count ? bytes.at + length : memchr(bytes.at, '\0', (size_t)bytes.count);
  if (foreign)
    fail_with(job, SONDE_ERROR_FILE,
              "The file '%s' of %s is not UTF-8 text: line %" PRId64
              " has the byte 0x%02X. Save it with the encoding UTF-8, which Excel calls CSV UTF-8.",
              path, port, line_number(text, foreign), (unsigned char)*foreign);
  return text;
}

/* ---- Records. One is a line, unless a line ends inside quotes. ---- */

static bool ends_line(const char* at, const char* end) {
  return at == end || *at == '\n' || *at == '\r';
}

static const char* after_padding(const char* at, const char* end, const char* separators) {
  while (at < end &&
         (*at == ' ' || (*at == '\t' && (strchr(separators, ' ') || !strchr(separators, '\t')))))
    ++at;
  return at;
}

static bool ends_cell(const char* at, const char* end, const char* separators) {
  return ends_line(at, end) || strchr(separators, *at) || (*at == '\t' && strchr(separators, ' '));
}

/* NULL unless the cell at `at` is in quotes. */
static const char* closing_quote(const char* at, const char* end, const char* separators) {
  if (at == end || *at != '"')
    return NULL;
  while ((at = memchr(at + 1, '"', (size_t)(end - at - 1))) && at + 1 < end && at[1] == '"')
    ++at;
  return at && (ends_cell(at + 1, end, separators) ||
                ends_cell(after_padding(at + 1, end, separators), end, separators))
             ? at
             : NULL;
}

/* A spreadsheet's errors, such as #N/A, #DIV/0! and ####, are cells and no comments. */
static bool is_spreadsheet_error(const char* at, const char* end) {
  const char* last = at + 1;
  while (last < end && (isupper((unsigned char)*last) || strchr("#/0!?", *last)))
    ++last;
  const bool is_number = last > at + 1 && at[1] == '0';
  return last - at >= 3 && !is_number &&
         (strchr("!?", last[-1]) || (at[2] == '/' && last[-1] == 'A') ||
          (end - last >= 2 && strchr(",;\t", *last) &&
           (isdigit((unsigned char)last[1]) || last[1] == '-')));
}

/* Appends the cells of the record at the front of `rest`, and takes it off. */
static void take_record(sonde_job* job, sonde_text* rest, const char* separators,
                        sonde_cells_of_text* cells) {
  const bool blanks_separate = strchr(separators, ' ') != NULL;
  const char *at = after_padding(rest->start, rest->end, separators), *end = rest->end;
  for (bool goes_on = true; goes_on;) {
    const char* quote = closing_quote(at, end, separators);
    sonde_text cell = {quote ? at + 1 : at, quote};
    for (at = quote ? quote + 1 : at; !quote && !ends_cell(at, end, separators); ++at)
      if (*at == ' ' && at + 1 < end && at[1] == '#' &&
          cell_number((sonde_text){cell.start, at}).is_number)
        break;
    cell.end = quote ? quote : at;
    APPEND(job, *cells, cell);
    at = after_padding(at, end, separators);
    if (ends_line(at, end) || (*at == '#' && !is_spreadsheet_error(at, end)))
      goes_on = false;
    else if (!blanks_separate || strchr(separators, *at))
      at = after_padding(at + 1, end, separators);
  }
  rest->start = at;
  sonde_text_line(rest, &(sonde_text){0});
}

/* What follows a comment's mark; NULL at the start if the line is no comment. */
static sonde_text comment_in(sonde_text line) {
  const char* at = after_padding(line.start, line.end, " ");
  const bool is_comment =
      at < line.end && (*at == '%' || (*at == '#' && !is_spreadsheet_error(at, line.end)) ||
                        (line.end - at >= 2 && at[0] == '/' && at[1] == '/'));
  while (is_comment && at < line.end && strchr("#%/", *at))
    ++at;
  return (sonde_text){is_comment ? at : NULL, line.end};
}

/* One record, cut in one way. */
typedef struct record {
  const char* separators;
  sonde_cells_of_text cells; /* without empty ones at the end */
  const char* after;
  bool is_comment;
  int64_t numbers, known_names;
} record;

static bool is_filled(sonde_text cell) {
  return after_padding(cell.start, cell.end, " ") < cell.end;
}

static record record_at(sonde_job* job, sonde_text rest, const char* separators) {
  sonde_text line, after_line = rest;
  sonde_text_line(&after_line, &line);
  sonde_text comment = comment_in(line);
  record cut = {separators, .is_comment = comment.start != NULL};
  take_record(job, cut.is_comment ? &comment : &rest, separators, &cut.cells);
  cut.after = cut.is_comment ? after_line.start : rest.start;
  while (cut.cells.count > 0 && !is_filled(cut.cells.at[cut.cells.count - 1]))
    --cut.cells.count;
  for (int64_t i = 0; i < cut.cells.count; ++i)
    cut.numbers += cell_number(cut.cells.at[i]).is_number;
  return cut;
}

/* ---- The header ---- */

typedef struct parser {
  sonde_job* job;
  const sonde_table_kind* kind;
  sonde_sheet* sheet;
  const char* chosen; /* the separators of the user or of a line sep=, or else empty */
} parser;

static sonde_text from(const parser* p, const char* start) {
  return (sonde_text){start, p->sheet->text.end};
}

/* Where blanks separate, a unit in brackets belongs to the name before it. */
static void join_units(sonde_cells_of_text* cells) {
  int64_t kept = 0, depth = 0;
  for (int64_t i = 0; i < cells->count; ++i) {
    const sonde_text cell = cells->at[i];
    if (kept > 0 && (depth > 0 || (is_filled(cell) && strchr("([{", *cell.start))))
      cells->at[kept - 1].end = cell.end;
    else
      cells->at[kept++] = cell;
    for (const char* at = cell.start; at < cell.end; ++at)
      depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
  }
  cells->count = kept;
}

static bool is_known_name(const parser* p, sonde_text cell) {
  char* name = name_tidied(p->job, cell.start, cell.end);
  const bool is_known = heading_of(p->kind, name).column != NULL;
  job_free(name);
  return is_known;
}

/* The record as a header, with the separator that gives the most known names. */
static record names_at(const parser* p, const char* start) {
  record best = {0};
  for (int64_t i = *p->chosen ? -1 : 0; i < COUNT_OF(usual_separators); ++i) {
    record cut = record_at(p->job, from(p, start), i < 0 ? p->chosen : usual_separators[i]);
    if (strchr(cut.separators, ' '))
      join_units(&cut.cells);
    for (int64_t cell = 0; cell < sonde_min(cut.cells.count, MOST_COLUMNS); ++cell)
      cut.known_names += is_known_name(p, cut.cells.at[cell]);
    const bool is_better = !best.separators || cut.known_names > best.known_names ||
                           (best.known_names == 0 && best.cells.count == 1 && cut.cells.count > 1);
    job_free(is_better ? best.cells.at : cut.cells.at);
    best = is_better ? cut : best;
  }
  return best;
}

/* Whether the record starts with a number, or has one under a name of `header`, if it has any. */
static bool holds_data(const parser* p, const char* start, const record* header) {
  const sonde_mark mark = job_mark(p->job);
  const record words = record_at(p->job, from(p, start), " ,;|");
  bool found = words.cells.count > 0 && cell_number(words.cells.at[0]).is_number;
  if (header->known_names > 0) {
    const record row = record_at(p->job, from(p, start), header->separators);
    for (int64_t i = 0; i < sonde_min(row.cells.count, header->cells.count); ++i)
      found |= cell_number(row.cells.at[i]).is_number && is_known_name(p, header->cells.at[i]);
  }
  job_rewind(p->job, mark);
  return found && !words.is_comment;
}

/* Titles and comments may have a column's name in them too. */
static int64_t merit_of(const parser* p, const record* header, const char* data) {
  const record row = record_at(p->job, from(p, data), header->separators);
  job_free(row.cells.at);
  const int64_t fits = row.cells.count == header->cells.count;
  return (2 * (int64_t)!header->is_comment + fits) * (MOST_COLUMNS + 1) + header->known_names;
}

/* Without any known name, it is the last line above the numbers. `data` becomes their first. */
static record find_header(const parser* p, const char** data) {
  LIST(record) candidates = {0};
  record last = {0}, unknown = {0};
  int rows_of_numbers = 0;
  sonde_text rest = p->sheet->text, line;
  *data = rest.end;
  for (int number = 0; number < MOST_LINES_ABOVE_DATA && sonde_text_line(&rest, &line); ++number) {
    const record names = names_at(p, line.start);
    const bool rivals = names.known_names > 0 && names.known_names >= last.known_names;
    const bool is_data = !rivals && holds_data(p, line.start, &last);
    if (is_data && last.known_names > 0) {
      *data = line.start;
      break;
    }
    rows_of_numbers += is_data;
    if (rows_of_numbers > MOST_NUMBERS_ABOVE_HEADER)
      break;
    if (names.known_names > 0)
      APPEND(p->job, candidates, last = names);
    else if (rows_of_numbers == 0 && names.cells.count > 0)
      unknown = names;
    else
      job_free(names.cells.at);
  }
  if (candidates.count == 0 && rows_of_numbers > 0 && unknown.cells.count == 0)
    fail(p->job, "The file '%s' of %s has no header. Add a first line that names the columns. %s",
         p->sheet->path, p->sheet->port, p->kind->advice);
  record best = unknown;
  for (int64_t i = 0, best_merit = 0; i < candidates.count; ++i) {
    const int64_t merit = merit_of(p, &candidates.at[i], *data);
    best = merit >= best_merit ? candidates.at[i] : best;
    best_merit = sonde_max(best_merit, merit);
  }
  return best;
}

/* ---- The rows ---- */

/* The header's, unless others fit better: numpy.savetxt writes the header just as it is given. */
static const char* separators_of_rows(const parser* p, const record* header, const char* data) {
  if (*p->chosen)
    return p->chosen;
  record best = record_at(p->job, from(p, data), header->separators);
  for (int64_t i = 0; i < COUNT_OF(usual_separators); ++i) {
    const record cut = record_at(p->job, from(p, data), usual_separators[i]);
    best = cut.cells.count == header->cells.count && cut.numbers > best.numbers ? cut : best;
  }
  return best.separators;
}

/* Whether a comment has a known unit under a name. */
static bool states_units(const parser* p, const record* comment) {
  const sonde_texts names = p->sheet->names;
  bool found = false;
  for (int64_t i = 0; i < comment->cells.count && comment->cells.count <= names.count; ++i) {
    const sonde_text cell = comment->cells.at[i];
    const char* unit = name_tidied(p->job, cell.start, cell.end);
    found |= heading_of(p->kind, text_of(p->job, "%s (%s)", names.at[i], unit)).unit != NULL;
  }
  return found;
}

static void end_row(const parser* p) {
  sonde_sheet* sheet = p->sheet;
  const int64_t first = sheet->row_starts.at[sheet->rows];
  while (sheet->cells.count > first && !is_filled(sheet->cells.at[sheet->cells.count - 1]))
    --sheet->cells.count;
  if (sheet->cells.count == first)
    return;
  APPEND(p->job, sheet->row_starts, sheet->cells.count);
  if (++sheet->rows % 65536 == 0)
    job_progress(p->job, 0.0);
}

static void take_rows(const parser* p, const record* header, const char* separators) {
  sonde_sheet* sheet = p->sheet;
  APPEND(p->job, sheet->row_starts, 0);
  for (sonde_text rest = from(p, header->after), next = rest, line; sonde_text_line(&next, &line);
       next = rest) {
    if (!comment_in(line).start) {
      take_record(p->job, &rest, separators, &sheet->cells);
    } else {
      const record comment =
          sheet->rows == 0 ? record_at(p->job, rest, header->separators) : (record){0};
      const int64_t count = states_units(p, &comment) ? comment.cells.count : 0;
      for (int64_t i = 0; i < count; ++i)
        APPEND(p->job, sheet->cells, comment.cells.at[i]);
      rest = next;
    }
    end_row(p);
  }
}

static int64_t width_of(const sonde_sheet* sheet, int64_t row) {
  return sheet->row_starts.at[row + 1] - sheet->row_starts.at[row];
}

/* R and pandas may write the rows' names with no cell for them in the header. Decimal commas
 * between commas also give too many cells, and must not pass for that. */
static bool has_row_names(const sonde_sheet* sheet, const char* separators) {
  bool is_wider = false, are_labels = true, counts = true, has_point = false;
  const double first = cell_number(sheet_cell(sheet, 0, 0)).real;
  for (int64_t row = 0; row < sheet->rows; ++row) {
    const sonde_text cell = sheet_cell(sheet, row, 0);
    const sonde_cell_number number = cell_number(cell);
    is_wider |= width_of(sheet, row) > sheet->names.count;
    are_labels &= !cell_is_empty(cell) && (!number.is_number || cell.start[-1] == '"') &&
                  !number.has_point && !number.has_comma;
    counts &= number.is_number && !number.has_point && number.real == first + (double)row;
    if (!are_labels && !counts)
      return false;
    for (int64_t i = 1; i < width_of(sheet, row) && !has_point; ++i)
      has_point = cell_number(sheet_cell(sheet, row, i)).has_point;
  }
  return is_wider && width_of(sheet, 0) > sheet->names.count &&
         (are_labels || ((first == 0 || first == 1) && (has_point || !strchr(separators, ','))));
}

static void fit_names_to_rows(const parser* p, const record* header, const char* separators) {
  sonde_sheet* sheet = p->sheet;
  if (header->is_comment && !*sheet->names.at[0] && width_of(sheet, 0) == sheet->names.count - 1) {
    sheet->names = (sonde_texts){sheet->names.at + 1, sheet->names.count - 1};
  } else if (has_row_names(sheet, separators)) {
    APPEND(p->job, sheet->names, "");
    memmove(sheet->names.at + 1, sheet->names.at, (size_t)(sheet->names.count - 1) * sizeof(char*));
    sheet->names.at[0] = "";
  }
  for (int64_t row = 0; row < sheet->rows; ++row)
    if (width_of(sheet, row) > sheet->names.count)
      fail(p->job,
           "%s has %" PRId64 " cells in %s, but its header ends after %" PRId64
           " with the column '%s'. Name every column, and with decimal commas separate the cells "
           "by semicolons.",
           sheet->port, width_of(sheet, row), sheet_place(p->job, sheet, row), sheet->names.count,
           sheet->names.at[sheet->names.count - 1]);
}

/* Excel takes the separator from a first line such as sep=; */
static const char* stated_separator(sonde_job* job, sonde_text text) {
  const char* start = text.start + (*text.start == '"');
  return text_starts_with(start, "sep=") && !ends_line(start + 4, text.end)
             ? text_part(job, start + 4, 1)
             : "";
}

sonde_sheet sheet_of_file(sonde_job* job, const char* port, const sonde_table_kind* kind,
                          const char* path, const char* separators) {
  sonde_sheet sheet = {port, .path = path, .text = read_text(job, port, path)};
  const parser p = {job, kind, &sheet,
                    *separators ? separators : stated_separator(job, sheet.text)};
  for (const char* letter = p.chosen; *letter; ++letter)
    if ((unsigned char)*letter >= 128)
      fail(job, "The separator of '%s' is no ASCII character. Save it with commas.", path);
  const char* data = NULL;
  const record header = find_header(&p, &data);
  if (header.cells.count > MOST_COLUMNS)
    fail(job, "The file '%s' of %s has over %d columns. Save each quantity as a column.", path,
         port, MOST_COLUMNS);
  if (header.cells.count == 0)
    return sheet;
  for (int64_t i = 0; i < header.cells.count; ++i)
    APPEND(job, sheet.names, name_tidied(job, header.cells.at[i].start, header.cells.at[i].end));
  separators = separators_of_rows(&p, &header, data);
  sheet.has_semicolons = strchr(separators, ';') != NULL;
  take_rows(&p, &header, separators);
  if (sheet.rows > 0 && header.known_names > 0)
    fit_names_to_rows(&p, &header, separators);
  return sheet;
}
