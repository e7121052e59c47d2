/* A table as an input, which every rank sees whole. docs/tables.md has the forms that are read. */
#ifndef SONDE_FILTERS_TABLE_H
#define SONDE_FILTERS_TABLE_H

#include "filters/core/fields.h"
#include "filters/core/notes.h"
#include "filters/core/table_names.h"

typedef struct sonde_table {
  const char* name; /* the port's */
  int64_t rows;
  sonde_arrays columns;
  sonde_notes notes;
  sonde_notes units; /* for table_unit() */
  bool is_from_file;
  uint64_t stamp; /* changes whenever this rank's rows may have */
} sonde_table;

/* Collective, on the first call. The table as it is lent, for its notes and its stamp. The ranks'
 * rows follow each other, unless all ranks hold the same table. It lasts as long as the job. */
const sonde_table* job_table(sonde_job* job, int port);

/* Collective. The columns that the kind knows, as numbers and under its own names, without empty
 * rows. The caller may change it. Fails if no row is left, or if anything is in doubt. */
sonde_table* table_of(sonde_job* job, int port, const sonde_table_kind* kind);
void table_clear(sonde_table* table);

/* The unit that the header states, or NULL. The values have not been converted. */
const sonde_unit* table_unit(const sonde_table* table, const sonde_column_kind* column);
void table_scale_column(sonde_job* job, sonde_table* table, const char* name, double factor);
/* Behind another filter, a CSV reader's empty rows are zeros. At least one row stays. */
void table_drop_zero_rows(sonde_job* job, sonde_table* table);

bool table_has_column(const sonde_table* table, const char* name);
/* A copy; empty if the column is absent. Fails if it has several components. */
sonde_numbers table_column(sonde_job* job, const sonde_table* table, const char* name);
/* In place, with all its components. The column must exist. */
sonde_fields table_view_column(sonde_job* job, const sonde_table* table, const char* name);

#endif
