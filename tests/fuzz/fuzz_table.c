#include "filters/core/stage_state.h"
#include "filters/core/table_sheet.h"
#include "fuzz.h"

#include <stdlib.h>

static bool is_signal(const char* name) { return name_after(name, "Signal") != NULL; }

static const sonde_unit fields[] = {{"uT", 1}, {0}};
static const sonde_column_kind columns[] = {{"Time", COLUMN_KEY, time_units},
                                            {"Duration", COLUMN_KEY, time_units},
                                            {"B1x", .units = fields},
                                            {"Gx"},
                                            {"Gz"},
                                            {"ADC"},
                                            {0}};
static const sonde_table_kind kind = {"sample", "Try another.", columns, .takes = is_signal};

typedef struct reading {
  const char* path;
  sonde_table table;
} reading;

static void read_file(sonde_job* job, void* untyped) {
  reading* r = untyped;
  const sonde_sheet sheet = sheet_of_file(job, "Input", &kind, r->path, "");
  sheet_read(job, &sheet, &kind, &r->table);
}

/* A table with no rows stands for a refusal. */
static sonde_table table_in(sonde_stage* stage, const void* bytes, size_t count) {
  reading r = {fuzz_file(bytes, count), {"Input"}};
  if (stage_call(stage, false, read_file, &r) == SONDE_OK) {
    REQUIRE(r.table.rows > 0 && r.table.columns.count > 0);
  } else {
    REQUIRE(text_ends_with(stage->error, ".") && !strpbrk(stage->error, "\r\n"));
    table_clear(&r.table);
  }
  return r.table;
}

static void require_same(const sonde_table* table, sonde_table again) {
  REQUIRE(table->rows == again.rows && table->columns.count == again.columns.count);
  for (int64_t i = 0; i < table->columns.count; ++i) {
    const sonde_array *a = table->columns.at[i], *b = again.columns.at[i];
    REQUIRE(a->tuples == table->rows && a->components == b->components);
    for (int64_t value = 0; value < a->tuples * a->components; ++value)
      REQUIRE(isfinite(array_number(a, value)) && array_number(a, value) == array_number(b, value));
  }
  table_clear(&again);
}

typedef struct saving {
  const sonde_table* table;
  size_t style;
  const char* text;
} saving;

/* Writes the numbers that were read, with another separator, decimal mark and preamble. */
static void save(sonde_job* job, void* untyped) {
  saving* s = untyped;
  const char separator = ",;\t |"[s->style % 5];
  const sonde_arrays* arrays = &s->table->columns;
  const bool has_commas = separator == ';' && arrays->count > 1;
  sonde_writing text = {0};
  write_text(job, &text, "%s", (const char*[]){"", "# ", "Run 7\n\n"}[s->style / 5 % 3]);
  for (int64_t row = -1; row < s->table->rows; ++row)
    for (int64_t i = 0; i < arrays->count; ++i) {
      const sonde_array* a = arrays->at[i];
      const int64_t start = text.count;
      if (row < 0 && is_signal(a->name))
        write_text(job, &text, "Signal%d", (int)i);
      else if (row < 0)
        write_text(job, &text, "%s", a->name);
      else if (a->components == 2)
        write_text(job, &text, "(%.17g%+.17gj)", array_number(a, 2 * row),
                   array_number(a, 2 * row + 1));
      else
        write_text(job, &text, "%.17g", array_number(a, row));
      for (char* point; has_commas && (point = strchr(text.at + start, '.'));)
        *point = ',';
      write_text(job, &text, "%c", i + 1 < arrays->count ? separator : '\n');
    }
  job_keep(text.at, &job->stage->pool);
  s->text = text.at;
}

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  sonde_stage* stage = sonde_stage_create("MRIQ"); /* any gives a job */
  REQUIRE(stage);
  sonde_table table = table_in(stage, bytes, count);
  const fuzz_text saved = fuzz_as_windows_saves(bytes, count);
  require_same(&table, table_in(stage, saved.bytes, saved.count));
  free(saved.bytes);
  if (table.rows > 0) {
    saving again = {&table, count + bytes[count / 2]};
    REQUIRE(stage_call(stage, false, save, &again) == SONDE_OK);
    require_same(&table, table_in(stage, again.text, strlen(again.text)));
  }
  table_clear(&table);
  sonde_stage_destroy(stage);
  return 0;
}
