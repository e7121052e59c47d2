/* A CSV file keeps a table's columns and loses its notes. So a simulated signal has those that
 * place its image in a column too, as whole numbers of five digits, which every way of saving
 * keeps. */
#ifndef SONDE_FILTERS_PACKED_NOTES_H
#define SONDE_FILTERS_PACKED_NOTES_H

#include "filters/core/stage.h"

#define PACKED_NOTES "PackedNotes"
/* A row of a port's arrays. */
#define PACKED_NOTES_ARRAY                                                                         \
  {                                                                                                \
    PACKED_NOTES, "1",                                                                             \
        "In its first rows, a copy of the field data that place the image. It survives a CSV "     \
        "file.",                                                                                   \
        1, SONDE_INT32                                                                             \
  }

/* Adds the column, once all notes have been recorded. It is all 0 if the table is too short. */
void output_packed_notes(sonde_job* job, const sonde_output* table);
/* Adds the column's notes to the table's. Does nothing unless they are all there and in order. */
void unpack_notes(sonde_job* job, sonde_table* table);

#endif
