/* The column's words have 16 bits. They are FORMAT; for each note the count of its values, and each
 * value's high and low half in single precision; and the low half of the CRC-32 of those words. */
#include "filters/mri/packed_notes.h"

#include "filters/mri/kspace_table.h"

#include <zlib.h>

/* Users' files hold this order. Another list needs another FORMAT. */
static const char* const names[] = {"SpinLengthUnit", "SpinBounds",      "SpinSteps",
                                    "FieldOfView",    "SlicePositions",  "SliceNormal",
                                    "SliceThickness", "SpinsFillVoxels", "SpinVolume"};
enum {
  FORMAT = 1,
  LARGEST_WORD = 0xFFFF
};

typedef LIST(uint16_t) words;

static uint16_t checksum_of(words list) {
  uLong sum = 0;
  for (int64_t i = 0; i < list.count; ++i)
    sum = crc32(sum, (const Bytef[]){list.at[i] >> 8, list.at[i] & 0xFF}, 2);
  return (uint16_t)sum;
}

typedef union single {
  float value;
  uint32_t bits;
} single;

void output_packed_notes(sonde_job* job, const sonde_output* table) {
  words list = {0};
  bool fits = true;
  APPEND(job, list, FORMAT);
  for (int64_t i = 0; i < COUNT_OF(names); ++i) {
    const sonde_notes* notes =
        note_has_number(job_notes(job), names[i]) ? job_notes(job) : output_notes(job, table->port);
    const sonde_numbers values = note_numbers(job, notes, names[i]);
    fits = fits && values.count <= LARGEST_WORD;
    APPEND(job, list, (uint16_t)values.count);
    for (int64_t k = 0; k < values.count; ++k) {
      const single number = {(float)values.at[k]};
      APPEND(job, list, (uint16_t)(number.bits >> 16));
      APPEND(job, list, (uint16_t)number.bits);
    }
  }
  const uint16_t checksum = checksum_of(list);
  APPEND(job, list, checksum);
  const int64_t rows = table->box.size[0];
  int32_t* column = output_add(job, table, PACKED_NOTES).at->data;
  for (int64_t row = 0; row < rows; ++row)
    column[row] = fits && list.count <= rows && row < list.count ? list.at[row] : 0;
}

/* Appends the column's next value, and gives it. One that is no word, or is absent, counts as 0. */
static uint32_t take_word(sonde_job* job, sonde_numbers column, words* taken) {
  const double value = taken->count < column.count ? column.at[taken->count] : 0.0;
  APPEND(job, *taken, value >= 0.0 && value <= LARGEST_WORD ? (uint16_t)value : 0);
  return taken->at[taken->count - 1];
}

void unpack_notes(sonde_job* job, sonde_table* table) {
  const sonde_mark mark = job_mark(job);
  const sonde_numbers column = table_column(job, table, PACKED_NOTES);
  sonde_notes* notes = notes_new(job);
  words taken = {0};
  const bool is_known = take_word(job, column, &taken) == FORMAT;
  for (int64_t i = 0; i < COUNT_OF(names) && is_known; ++i) {
    const sonde_numbers values = numbers_new(job, take_word(job, column, &taken));
    for (int64_t k = 0; k < values.count; ++k) {
      const uint32_t high = take_word(job, column, &taken);
      values.at[k] = (single){.bits = high << 16 | take_word(job, column, &taken)}.value;
    }
    if (values.count > 0)
      notes_put_from_file(job, notes,
                          sonde_array_copy(names[i], SONDE_FLOAT64, 1, values.count, values.at));
  }
  const uint16_t checksum = checksum_of(taken);
  if (is_known && take_word(job, column, &taken) == checksum && taken.count <= column.count) {
    notes_set_text(job, notes, "TrajectoryUnit", K_PER_METRE);
    if (!arrays_add_missing(&table->notes, notes))
      fail_for_memory(job);
  }
  job_rewind(job, mark);
}
