/* A table as an input, which every rank sees whole. */
#ifndef SONDE_FILTERS_TABLE_H
#define SONDE_FILTERS_TABLE_H

#include "filters/core/fields.h"
#include "filters/core/notes.h"

typedef struct sonde_table {
  const char* name; /* the port's */
  int64_t rows;
  sonde_arrays columns;
  sonde_notes notes;
  uint64_t stamp; /* changes whenever this rank's rows may have */
} sonde_table;

/* Collective, on the first call. The ranks' rows follow each other, unless all ranks hold the same
 * table. Fails if there are no rows. It lasts as long as the job. */
const sonde_table* job_table(sonde_job* job, int port);

/* Names match without regard to letter case, blanks or quotes. */
bool table_has_column(const sonde_table* table, const char* name);
/* A copy, tuple by tuple; empty if the column is absent. Text is read as numbers, and fails if it
 * holds none. */
sonde_numbers table_column(sonde_job* job, const sonde_table* table, const char* name,
                           int components);
/* In place, with all its components. Text is read as above. The column must exist. */
sonde_fields table_view_column(sonde_job* job, const sonde_table* table, const char* name);

#endif
