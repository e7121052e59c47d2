#include "filters/core/stage_state.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static void clear_table(void* untyped) {
  sonde_table* table = untyped;
  arrays_clear(&table->columns);
  arrays_clear(&table->notes);
}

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
  clear_table(table);
  sonde_arrays** parts = NEW(job, sonde_arrays*, count);
  for (int64_t i = 0; i < count; ++i) {
    parts[i] = notes_new(job);
    message_take_arrays(job, &messages[i], parts[i]);
  }
  message_take_arrays(job, &messages[0], &table->notes);
  for (int64_t i = 0; i < parts[0]->count; ++i) {
    const sonde_array* first = parts[0]->at[i];
    if (!arrays_put(&table->columns, count == 1 ? array_retain(first)
                                                : joined_column(job, table, first, parts, count)))
      fail_for_memory(job);
  }
}

/* ParaView's CSV reader leaves a byte-order mark in the first column's name. */
static sonde_array* with_plain_name(const sonde_array* column) {
  const char* name = after_byte_order_mark(column->name);
  if (name == column->name)
    return array_retain(column);
  return column->texts ? sonde_array_copy_texts(name, column->components, column->tuples,
                                                (const char* const*)column->texts)
                       : array_alias(column, name);
}

static void open_table(sonde_job* job, const sonde_data* data, sonde_table* table) {
  if (!data)
    fail(job, "%s is not connected. Connect a table to it.", table->name);
  if (data->block_count > 0 && data->blocks->kind != SONDE_TABLE)
    fail(job, "%s is no table. Connect a table to it.", table->name);
  for (int64_t i = 0; sonde_data_array(data, 0, SONDE_ON_POINTS, i); ++i)
    if (!arrays_put(&table->columns,
                    with_plain_name(sonde_data_array(data, 0, SONDE_ON_POINTS, i))))
      fail_for_memory(job);
  if (!arrays_add_missing(&table->notes, &data->notes))
    fail_for_memory(job);
  table->stamp = data->stamp;
  if (team_size(job) > 1)
    gather_rows(job, table);
  table->rows = table->columns.count > 0 ? table->columns.at[0]->tuples : 0;
  if (table->rows == 0)
    fail(job, "%s is empty. Check the stage or the file that it comes from.", table->name);
  /* Splitting it here would not do: the reader has cut each row at its first decimal comma. */
  const char* first = table->columns.at[0]->name;
  if (table->columns.count == 1 && strpbrk(first, ";\t"))
    fail(job,
         "The columns of %s are separated by %s. Give that character as the reader's "
         "FieldDelimiterCharacters.",
         table->name, strchr(first, ';') ? "semicolons" : "tabs");
}

const sonde_table* job_table(sonde_job* job, int port) {
  if (job->tables[port])
    return job->tables[port];
  const sonde_mark mark = job_mark(job);
  sonde_table* table = NEW(job, sonde_table, 1);
  job_defer(job, clear_table, table);
  job_keep_since(job, mark, &job->lasting);
  table->name = job->stage->kind->inputs[port].name;
  open_table(job, job_present_data(job, port), table);
  job_rewind(job, mark);
  if (port == 0 && !job->first_notes)
    job->first_notes = &table->notes;
  return job->tables[port] = table;
}

/* The next letter that counts in a name, in lower case; 0 at the end. */
static int next_letter(const char** name) {
  *name += strspn(*name, " \t\r\n\"");
  return **name ? tolower((unsigned char)*(*name)++) : 0;
}

static bool names_match(const char* a, const char* b) {
  for (int letter = next_letter(&a); letter == next_letter(&b); letter = next_letter(&a))
    if (letter == 0)
      return true;
  return false;
}

static const sonde_array* find_column(const sonde_table* table, const char* name) {
  const sonde_array* column = arrays_find(&table->columns, name);
  for (int64_t i = 0; !column && i < table->columns.count; ++i)
    column = names_match(table->columns.at[i]->name, name) ? table->columns.at[i] : NULL;
  return column;
}

bool table_has_column(const sonde_table* table, const char* name) {
  return find_column(table, name) != NULL;
}

sonde_numbers table_column(sonde_job* job, const sonde_table* table, const char* name,
                           int components) {
  const sonde_array* column = find_column(table, name);
  if (!column)
    return (sonde_numbers){0};
  if (column->components != components || column->tuples != table->rows)
    fail(job,
         "The column '%s' of %s has %" PRId64 " rows of %d component(s). Give it %" PRId64
         " rows of %d.",
         name, table->name, column->tuples, column->components, table->rows, components);
  const sonde_fields copy =
      fields_allocate(job, (int64_t[]){table->rows, 1, 1}, components, SONDE_FLOAT64);
  const sonde_numbers values = {copy.memory, table->rows * components};
  for (int i = 0; column->fields && i < components; ++i)
    field_copy(column->fields[i], copy.at[i]);
  for (int64_t i = 0; column->texts && i < values.count; ++i) {
    const char* cell = column->texts[i];
    char* end = NULL;
    values.at[i] = strtod(cell, &end);
    if (end == cell || end[strspn(end, " \t\r\n")] || !isfinite(values.at[i]))
      fail(job,
           "Row %" PRId64 " of the column '%s' of %s holds '%s'. Write a number there, with a "
           "decimal point.",
           i / components, name, table->name, cell);
  }
  return values;
}

sonde_fields table_view_column(sonde_job* job, const sonde_table* table, const char* name) {
  const sonde_array* column = find_column(table, name);
  if (column && column->fields && column->tuples == table->rows)
    return fields_of_array(job, column, (int64_t[]){table->rows, 1, 1});
  const sonde_fields fields = {NEW(job, sonde_field, 1), 1, table_column(job, table, name, 1).at};
  *fields.at = sonde_field_dense(fields.memory, SONDE_FLOAT64, table->rows, 1, 1);
  return fields;
}
