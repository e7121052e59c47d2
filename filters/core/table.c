#include "filters/core/stage_state.h"
#include "filters/core/table_sheet.h"

void table_clear(sonde_table* table) {
  arrays_clear(&table->columns);
  arrays_clear(&table->notes);
  arrays_clear(&table->units);
  table->rows = 0;
}

static void clear_table(void* table) { table_clear(table); }

static sonde_table* table_new(sonde_job* job, int port) {
  sonde_table* table = NEW(job, sonde_table, 1);
  job_defer(job, clear_table, table);
  table->name = job->stage->kind->inputs[port].name;
  return table;
}

/* ---- Ranks ---- */

/* A column with the rows of all parts. Numbers of different types become doubles. */
static sonde_array* joined_column(sonde_job* job, const sonde_table* table,
                                  const sonde_array* model, sonde_arrays* const* parts,
                                  int64_t count) {
  const sonde_array** columns = NEW(job, const sonde_array*, count);
  int64_t rows = 0;
  bool same_type = true;
  for (int64_t i = 0; i < count; ++i) {
    const sonde_array* more = columns[i] = arrays_find(parts[i], model->name);
    if (!more || !more->texts != !model->texts || more->components != model->components)
      fail(job, "The ranks hold different columns of %s. Give all ranks the same columns.",
           table->name);
    rows += more->tuples;
    same_type = same_type && (model->texts || more->fields->type == model->fields->type);
  }
  const sonde_type type = same_type && !model->texts ? model->fields->type : SONDE_FLOAT64;
  const size_t bytes = model->texts ? sizeof(char*) : (size_t)sonde_type_bytes(type);
  char *values = job_allocate(job, rows * model->components, bytes), *next = values;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = columns[i]->tuples * model->components;
    if (same_type)
      memcpy(next, model->texts ? columns[i]->texts : columns[i]->memory, (size_t)length * bytes);
    for (int64_t value = 0; !same_type && value < length; ++value)
      ((double*)next)[value] = array_number(columns[i], value);
    next += (size_t)length * bytes;
  }
  return model->texts
             ? sonde_array_copy_texts(model->name, model->components, rows, (const char**)values)
             : sonde_array_copy(model->name, type, model->components, rows, values);
}

static void gather_rows(sonde_job* job, sonde_table* table) {
  sonde_message own = {0};
  if (table->columns.count > 0 && table->columns.at[0]->tuples > 0) {
    message_put_arrays(job, &own, &table->columns);
    message_put_arrays(job, &own, &table->notes);
    message_put_arrays(job, &own, &table->units);
  }
  sonde_message* messages = team_share(job, own);
  int64_t count = 0;
  bool all_alike = true;
  for (int rank = 0; rank < team_size(job); ++rank)
    if (messages[rank].size > 0) {
      messages[count++] = messages[rank];
      all_alike = all_alike && message_equals(&messages[0], &messages[rank]);
    }
  if (count == 0)
    return;
  count = all_alike ? 1 : count;
  table_clear(table);
  sonde_arrays** parts = NEW(job, sonde_arrays*, count);
  for (int64_t i = 0; i < count; ++i) {
    parts[i] = notes_new(job);
    message_take_arrays(job, &messages[i], parts[i]);
  }
  message_take_arrays(job, &messages[0], &table->notes);
  message_take_arrays(job, &messages[0], &table->units);
  for (int64_t i = 0; i < parts[0]->count; ++i) {
    const sonde_array* first = parts[0]->at[i];
    if (!arrays_put(&table->columns, count == 1 ? array_retain(first)
                                                : joined_column(job, table, first, parts, count)))
      fail_for_memory(job);
  }
}

/* Collective. */
static void complete(sonde_job* job, sonde_table* table) {
  if (team_size(job) > 1)
    gather_rows(job, table);
  table->rows = table->columns.count > 0 ? table->columns.at[0]->tuples : 0;
}

/* ---- Opening ---- */

static void open_table(sonde_job* job, const sonde_data* data, sonde_table* table) {
  if (!data)
    fail(job, "%s is not connected. Connect a table to it.", table->name);
  if (data->block_count > 0 && data->blocks->kind != SONDE_TABLE)
    fail(job, "%s is no table. Connect a table to it.", table->name);
  for (int64_t i = 0; sonde_data_array(data, 0, SONDE_ON_POINTS, i); ++i)
    if (!arrays_put(&table->columns, array_retain(sonde_data_array(data, 0, SONDE_ON_POINTS, i))))
      fail_for_memory(job);
  if (!arrays_add_missing(&table->notes, &data->notes))
    fail_for_memory(job);
  table->stamp = data->stamp;
  table->is_from_file = team_any(job, data->table_file != NULL);
  complete(job, table);
}

const sonde_table* job_table(sonde_job* job, int port) {
  if (job->tables[port])
    return job->tables[port];
  const sonde_mark mark = job_mark(job);
  sonde_table* table = table_new(job, port);
  job_keep_since(job, mark, &job->lasting);
  open_table(job, job_present_data(job, port), table);
  job_rewind(job, mark);
  if (port == 0 && !job->first_notes)
    job->first_notes = &table->notes;
  return job->tables[port] = table;
}

/* The stage keeps what it has read until the input's stamp changes, just as the host's reader. */
static void read_file(sonde_job* job, int port, const sonde_table_kind* kind, sonde_table* table) {
  const sonde_data* data = job_present_data(job, port);
  sonde_table* kept = &job->stage->file_tables[port];
  if (!data->table_file)
    return;
  if (kept->rows == 0 || kept->stamp != data->stamp) {
    table_clear(kept);
    sonde_table* read = table_new(job, port);
    const sonde_sheet sheet = sheet_of_file(job, table->name, kind, data->table_file->texts[0],
                                            data->table_file->texts[1]);
    sheet_read(job, &sheet, kind, read);
    *kept = *read;
    kept->stamp = data->stamp;
    *read = (sonde_table){0};
  }
  if (!arrays_add_missing(&table->columns, &kept->columns) ||
      !arrays_add_missing(&table->units, &kept->units))
    fail_for_memory(job);
}

static sonde_sheet sheet_of_table(sonde_job* job, const sonde_table* table) {
  sonde_sheet sheet = {table->name, .rows = table->rows, .arrays = table->columns.at};
  for (int64_t i = 0; i < table->columns.count; ++i) {
    const char* name = table->columns.at[i]->name;
    APPEND(job, sheet.names, name_tidied(job, name, name + strlen(name)));
  }
  return sheet;
}

sonde_table* table_of(sonde_job* job, int port, const sonde_table_kind* kind) {
  const sonde_table* lent = job_table(job, port);
  sonde_table* table = table_new(job, port);
  const sonde_mark mark = job_mark(job);
  if (lent->is_from_file) {
    read_file(job, port, kind, table);
    complete(job, table);
  } else {
    const sonde_sheet sheet = sheet_of_table(job, lent);
    sheet_read(job, &sheet, kind, table);
  }
  job_rewind(job, mark);
  if (!arrays_add_missing(&table->notes, &lent->notes))
    fail_for_memory(job);
  table->is_from_file = lent->is_from_file;
  table->stamp = lent->stamp;
  return table;
}

/* ---- Columns ---- */

const sonde_unit* table_unit(const sonde_table* table, const sonde_column_kind* column) {
  const int number = (int)note_number(&table->units, column->name, -1);
  return number < 0 ? NULL : &column->units[number];
}

void table_scale_column(sonde_job* job, sonde_table* table, const char* name, double factor) {
  if (factor == 1.0 || !table_has_column(table, name))
    return;
  const sonde_numbers values = table_column(job, table, name);
  for (int64_t row = 0; row < values.count; ++row)
    values.at[row] *= factor;
  if (!arrays_put(&table->columns,
                  sonde_array_copy(name, SONDE_FLOAT64, 1, values.count, values.at)))
    fail_for_memory(job);
  job_free(values.at);
}

sonde_array* array_without_rows(const sonde_array* array, const char* name, const bool* is_left_out,
                                int64_t count) {
  sonde_array* copy = array_allocate(NULL, name, SONDE_FLOAT64, array->components, count);
  for (int64_t value = 0, next = 0; copy && value < array->tuples * array->components; ++value)
    if (!is_left_out[value / array->components])
      ((double*)copy->memory)[next++] = array_number(array, value);
  return copy;
}

static bool is_zero_row(const sonde_table* table, int64_t row) {
  for (int64_t i = 0; i < table->columns.count; ++i) {
    const sonde_array* column = table->columns.at[i];
    for (int part = 0; part < column->components; ++part)
      if (array_number(column, row * column->components + part) != 0.0)
        return false;
  }
  return true;
}

void table_drop_zero_rows(sonde_job* job, sonde_table* table) {
  bool* is_zero = NEW(job, bool, table->rows);
  int64_t kept = 0;
  for (int64_t row = 0; row < table->rows; ++row)
    kept += !(is_zero[row] = is_zero_row(table, row));
  for (int64_t i = 0; kept > 0 && kept < table->rows && i < table->columns.count; ++i) {
    const sonde_array* column = table->columns.at[i];
    if (!arrays_put(&table->columns, array_without_rows(column, column->name, is_zero, kept)))
      fail_for_memory(job);
  }
  table->rows = kept > 0 ? kept : table->rows;
  job_free(is_zero);
}

bool table_has_column(const sonde_table* table, const char* name) {
  return arrays_find(&table->columns, name) != NULL;
}

sonde_numbers table_column(sonde_job* job, const sonde_table* table, const char* name) {
  const sonde_array* column = arrays_find(&table->columns, name);
  if (column && column->components != 1)
    fail(job, "The column '%s' of %s has several components, or complex numbers. Give it one.",
         name, table->name);
  return column ? field_numbers(job, *column->fields, table->rows) : (sonde_numbers){0};
}

sonde_fields table_view_column(sonde_job* job, const sonde_table* table, const char* name) {
  return fields_of_array(job, arrays_find(&table->columns, name), (int64_t[]){table->rows, 1, 1});
}
