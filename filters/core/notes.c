#include "filters/core/stage_state.h"

static const sonde_array* numbers_called(const sonde_notes* notes, const char* name) {
  const sonde_array* note = arrays_find(notes, name);
  return note && note->fields && note->tuples > 0 ? note : NULL;
}

bool note_has_number(const sonde_notes* notes, const char* name) {
  return numbers_called(notes, name) != NULL;
}

double note_number(const sonde_notes* notes, const char* name, double otherwise) {
  const sonde_array* note = numbers_called(notes, name);
  return note ? array_number(note, 0) : otherwise;
}

sonde_numbers note_numbers(sonde_job* job, const sonde_notes* notes, const char* name) {
  const sonde_array* note = numbers_called(notes, name);
  const sonde_numbers values = numbers_new(job, note ? note->tuples * note->components : 0);
  for (int64_t i = 0; note && i < values.count; ++i)
    values.at[i] = array_number(note, i);
  return values;
}

const char* note_text(const sonde_notes* notes, const char* name) {
  return sonde_array_text(arrays_find(notes, name), 0);
}

sonde_texts note_texts(const sonde_notes* notes, const char* name) {
  const sonde_array* note = arrays_find(notes, name);
  if (!note || !note->texts)
    return (sonde_texts){0};
  return (sonde_texts){(const char**)note->texts, note->tuples * note->components};
}

sonde_notes* job_notes(sonde_job* job) { return &job->recorded; }
sonde_notes* output_notes(sonde_job* job, int port) { return &job_output(job, port)->notes; }

static void clear_notes(void* notes) { arrays_clear(notes); }

sonde_notes* notes_new(sonde_job* job) {
  sonde_notes* notes = NEW(job, sonde_notes, 1);
  job_defer(job, clear_notes, notes);
  return notes;
}

void notes_put_from_file(sonde_job* job, sonde_notes* notes, sonde_array* array) {
  if (!arrays_put(notes, array))
    fail_for_memory(job);
}

static void require_declared(sonde_job* job, const char* name, sonde_note_type one,
                             sonde_note_type many, int64_t count) {
  const sonde_note* note = find_note(name);
  if (!note || !(note->type == many || (note->type == one && count == 1)))
    fail(job, "The note %s is not declared as it is recorded. Please report this fault.", name);
}

void notes_set_numbers(sonde_job* job, sonde_notes* notes, const char* name, const double* values,
                       int64_t count) {
  require_declared(job, name, NOTE_NUMBER, NOTE_NUMBERS, count);
  notes_put_from_file(job, notes, sonde_array_copy(name, SONDE_FLOAT64, 1, count, values));
}

void notes_set_texts(sonde_job* job, sonde_notes* notes, const char* name, const char* const* texts,
                     int64_t count) {
  require_declared(job, name, NOTE_TEXT, NOTE_TEXTS, count);
  notes_put_from_file(job, notes, sonde_array_copy_texts(name, 1, count, texts));
}

void notes_set_text(sonde_job* job, sonde_notes* notes, const char* name, const char* text) {
  notes_set_texts(job, notes, name, &text, 1);
}

void record_number(sonde_job* job, const char* name, double value) {
  record_numbers(job, name, &value, 1);
}

void record_numbers(sonde_job* job, const char* name, const double* values, int64_t count) {
  notes_set_numbers(job, &job->recorded, name, values, count);
}

void record_text(sonde_job* job, const char* name, const char* text) {
  notes_set_text(job, &job->recorded, name, text);
}

void drop_note(sonde_job* job, const char* name) {
  keep_text(job, &job->dropped, name, &job->lasting);
}

void pass_on_notes(sonde_job* job, const sonde_notes* notes) {
  arrays_clear(&job->passed);
  job->has_passed = true;
  if (!arrays_add_missing(&job->passed, notes))
    fail_for_memory(job);
}
