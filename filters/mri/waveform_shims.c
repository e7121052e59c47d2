#include "filters/mri/waveform_shims.h"

#include "mri/bloch/waveform.h"

#include <inttypes.h>
#include <stdlib.h>

bool is_shim_column(const char* name) { return name_after(name, SHIM_WEIGHTS) != NULL; }

/* The number after the name, as in "ShimWeights:3". */
static long column_number(const sonde_array* column) {
  const char* rest = name_after(column->name, SHIM_WEIGHTS);
  return strtol(rest + strcspn(rest, "0123456789"), NULL, 10);
}

static int compare_columns(const void* a, const void* b) {
  const long first = column_number(*(const sonde_array* const*)a);
  const long second = column_number(*(const sonde_array* const*)b);
  return (first > second) - (first < second);
}

/* A view of each component, in order. */
static sonde_fields weight_components(sonde_job* job, const sonde_table* table) {
  LIST(const sonde_array*) columns = {0};
  for (int64_t i = 0; i < table->columns.count; ++i)
    if (is_shim_column(table->columns.at[i]->name))
      APPEND(job, columns, table->columns.at[i]);
  if (columns.count > 1)
    qsort((void*)columns.at, (size_t)columns.count, sizeof(sonde_array*), compare_columns);
  LIST(sonde_field) all = {0};
  for (int64_t i = 0; i < columns.count; ++i) {
    const sonde_array* column = columns.at[i];
    if (i > 0 && (column_number(column) - 1 != column_number(columns.at[i - 1]) ||
                  column->components != columns.at[0]->components))
      fail(job,
           "The column '%s' of %s does not follow on from '%s'. Number them " SHIM_WEIGHTS
           ":0, " SHIM_WEIGHTS ":1 and so on, and give each real numbers.",
           column->name, table->name, columns.at[i - 1]->name);
    const sonde_fields parts = table_view_column(job, table, column->name);
    for (int part = 0; part < parts.count; ++part)
      APPEND(job, all, parts.at[part]);
  }
  if (all.count % 2 != 0)
    fail(job,
         SHIM_WEIGHTS " of %s has %" PRId64 " component(s). Give it a real and an imaginary one "
                      "for each transmit channel.",
         table->name, all.count);
  return (sonde_fields){all.at, (int)all.count};
}

const double* read_shims(sonde_job* job, const sonde_table* table, const sonde_waveform* rows,
                         sonde_shims* shims) {
  const sonde_fields parts = weight_components(job, table);
  *shims = (sonde_shims){0};
  if (parts.count == 0)
    return NULL;
  const size_t bytes = (size_t)parts.count * sizeof(double);
  double* weights = job_allocate(job, SONDE_MOST_SHIMS + 1, bytes);
  double* numbers = NEW(job, double, rows->rows);
  *shims = (sonde_shims){0, parts.count / 2, weights};
  int shim = 0;
  for (int64_t row = 0; row < rows->rows; ++row) {
    if (!waveform_has_rf(rows, row))
      continue;
    double* own = weights + (int64_t)shims->count * parts.count;
    for (int part = 0; part < parts.count; ++part) {
      sonde_field_read(&parts.at[part], row, 1, SONDE_FLOAT64, &own[part]);
      own[part] += 0.0; /* -0 is 0 */
      if (!isfinite(own[part]))
        fail(job, SHIM_WEIGHTS " is %g in row %" PRId64 " of %s. Make it a finite number.",
             own[part], row, table->name);
    }
    if (memcmp(own, shim_weights(shims, shim), bytes) != 0)
      for (shim = 0; memcmp(own, shim_weights(shims, shim), bytes) != 0;)
        ++shim;
    if (shim == SONDE_MOST_SHIMS)
      fail(job, "%s has over %d different RF shims. Cut it into parts that have fewer.",
           table->name, SONDE_MOST_SHIMS);
    shims->count += shim == shims->count;
    numbers[row] = shim;
  }
  if (shims->count == 0)
    *shims = (sonde_shims){0};
  return shims->count > 0 ? numbers : NULL;
}

void refuse_shims(sonde_job* job, const sonde_shims* shims, const char* what) {
  if (shims->count > 0)
    fail(job,
         "The waveform has RF shims, but %s is for one transmit channel. Remove the "
         "column " SHIM_WEIGHTS ", or write the sequence without RF_SHIMS.",
         what);
}

void output_shims(sonde_job* job, const sonde_output* table, const sonde_waveform* rows,
                  const sonde_shims* shims) {
  if (shims->count == 0)
    return;
  sonde_array_spec spec = output_spec(job, table->port, SHIM_WEIGHTS);
  spec.components = 2 * shims->channels;
  double* values = output_add_as(job, table, spec).at->data;
  const size_t bytes = (size_t)spec.components * sizeof *values;
  for (int64_t row = 0; row < rows->rows; ++row, values += spec.components)
    if (waveform_has_rf(rows, row))
      memcpy(values, shim_weights(shims, waveform_shim(rows, row)), bytes);
    else
      memset(values, 0, bytes);
}
