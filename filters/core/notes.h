/* Notes are the facts that stages hand on with their data, such as units and wavelengths. ParaView
 * shows them as field data. note_table.c declares them all. */
#ifndef SONDE_FILTERS_NOTES_H
#define SONDE_FILTERS_NOTES_H

#include "filters/core/data.h"

typedef sonde_arrays sonde_notes;

/* ---- Reading. A note of another type counts as absent. ---- */

bool note_has_number(const sonde_notes* notes, const char* name);
/* The first value. */
double note_number(const sonde_notes* notes, const char* name, double otherwise);
/* A copy, which is empty if the note is absent. */
sonde_numbers note_numbers(sonde_job* job, const sonde_notes* notes, const char* name);
/* The first text, or NULL. */
const char* note_text(const sonde_notes* notes, const char* name);
sonde_texts note_texts(const sonde_notes* notes, const char* name);

/* ---- Recording. The name and the type must be in the table. ---- */

/* The notes for all outputs. Beneath them the first input's are passed on, less those dropped. */
sonde_notes* job_notes(sonde_job* job);
void record_number(sonde_job* job, const char* name, double value);
void record_numbers(sonde_job* job, const char* name, const double* values, int64_t count);
void record_text(sonde_job* job, const char* name, const char* text);
void drop_note(sonde_job* job, const char* name);
/* Passes these on, in place of the first input's. */
void pass_on_notes(sonde_job* job, const sonde_notes* notes);

/* The notes of one output alone. Those for all outputs hide them. */
sonde_notes* output_notes(sonde_job* job, int port);
/* An empty set, in the job's memory. */
sonde_notes* notes_new(sonde_job* job);
void notes_set_numbers(sonde_job* job, sonde_notes* notes, const char* name, const double* values,
                       int64_t count);
void notes_set_texts(sonde_job* job, sonde_notes* notes, const char* name, const char* const* texts,
                     int64_t count);
void notes_set_text(sonde_job* job, sonde_notes* notes, const char* name, const char* text);
/* For a name that a file gives, such as a FITS keyword, which no table can list. Takes the array
 * over, and fails for NULL. */
void notes_put_from_file(sonde_job* job, sonde_notes* notes, sonde_array* array);

/* ---- The table ---- */

typedef enum sonde_note_type {
  NOTE_NUMBER,
  NOTE_NUMBERS,
  NOTE_TEXT,
  NOTE_TEXTS
} sonde_note_type;

typedef struct sonde_note {
  const char* name; /* may have one *, for any text */
  sonde_note_type type;
  const char *unit, *meaning;
} sonde_note;

/* NULL if the table has no such note. */
const sonde_note* find_note(const char* name);

#endif
