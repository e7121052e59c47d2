#include "filters/io/pulseq_text.h"

#include <inttypes.h>
#include <md5.h>
#include <search.h>
#include <stdio.h>

/* A section whose entries are told apart by some bytes, their key. */
typedef struct section {
  sonde_writing lines;
  void* keys; /* a tree of <search.h> */
  int count;
} section;

struct pulseq_text {
  sonde_writing definitions;
  section sections[PULSEQ_TABLES];
};

typedef struct key {
  const void* bytes;
  size_t size;
  int id;
} key;

static int compare_keys(const void* untyped_a, const void* untyped_b) {
  const key *a = untyped_a, *b = untyped_b;
  return a->size == b->size ? memcmp(a->bytes, b->bytes, a->size) : a->size < b->size ? -1 : 1;
}

static int matches_any(const void* a, const void* b) {
  (void)a, (void)b;
  return 0;
}

/* The keys have been released by now, so they must not be read. */
static void release_trees(void* untyped) {
  pulseq_text* text = untyped;
  for (int i = 0; i < PULSEQ_TABLES; ++i)
    while (text->sections[i].keys)
      tdelete(text, &text->sections[i].keys, matches_any);
}

pulseq_text* pulseq_text_new(sonde_job* job) {
  pulseq_text* text = NEW(job, pulseq_text, 1);
  job_defer(job, release_trees, text);
  return text;
}

/* 0 if the section has no such entry. */
static int find_id(const section* table, const void* bytes, size_t size) {
  const key* const* found = tfind(&(key){bytes, size}, &table->keys, compare_keys);
  return found ? (*found)->id : 0;
}

static int new_id(sonde_job* job, section* table, const void* bytes, size_t size) {
  key* kept = job_allocate(job, 1, sizeof *kept + size);
  *kept = (key){memcpy(kept + 1, bytes, size), size, ++table->count};
  if (!tsearch(kept, &table->keys, compare_keys))
    fail_for_memory(job);
  return kept->id;
}

/* With twelve digits, which leaves whole numbers without an exponent, and with no sign on a 0. */
static void write_numbers(sonde_job* job, sonde_writing* writing, char separator,
                          const double* values, int64_t count) {
  enum {
    MOST_LETTERS = 24
  };
  for (int64_t i = 0; i < count; ++i) {
    writing->at = job_reserve(job, writing->at, writing->count + MOST_LETTERS, 1);
    writing->count +=
        snprintf(writing->at + writing->count, MOST_LETTERS, "%c%.12g", separator, values[i] + 0.0);
  }
}

/* The key is the entry's text, so that numbers which differ only by rounding share an entry. */
int pulseq_add_entry(sonde_job* job, pulseq_text* text, const pulseq_entry* entry) {
  const int end = entry->section == PULSEQ_RF    ? RF_USE
                  : entry->section == PULSEQ_ADC ? ADC_PHASE_SHAPE + 1
                                                 : GRADIENT_DELAY + 1;
  sonde_writing fields = {job_allocate(job, 256, 1), 0};
  write_numbers(job, &fields, ' ', &entry->at[ENTRY_FIELDS], end - ENTRY_FIELDS);
  if (entry->section == PULSEQ_RF)
    write_text(job, &fields, " %c", (int)entry->at[RF_USE]);
  section* table = &text->sections[entry->section];
  int id = find_id(table, fields.at, (size_t)fields.count);
  if (id == 0) {
    id = new_id(job, table, fields.at, (size_t)fields.count);
    write_text(job, &table->lines, "%d%s\n", id, fields.at);
  }
  job_free(fields.at);
  return id;
}

/* Shapes are rounded to whole numbers of this many units, so that their differences are exact. */
#define SHAPE_UNITS 1e9

/* Pulseq's compression: the differences of the values, in which a pair of equal ones is followed by
 * how many more there are. Gives the length, or `count` if that would be no shorter. */
static int64_t compress(const double* units, int64_t count, double* packed) {
  int64_t length = 0;
  for (int64_t first = 0, end = 1; first < count; first = end++) {
    const double step = units[first] - (first > 0 ? units[first - 1] : 0.0);
    while (end < count && units[end] - units[end - 1] == step)
      ++end;
    if (length + (end - first > 1 ? 3 : 1) >= count)
      return count;
    packed[length++] = step / SHAPE_UNITS;
    if (end - first > 1) {
      packed[length++] = step / SHAPE_UNITS;
      packed[length++] = (double)(end - first - 2);
    }
  }
  return length;
}

int pulseq_add_shape(sonde_job* job, pulseq_text* text, const double* values, int64_t count) {
  /* Decimal values often lie halfway between two units, where noise would part equal shapes. */
  const double off_halfway = 1e-3 / 7;
  double* units = job_allocate(job, 2 * count + 1, sizeof *units);
  for (int64_t i = 0; i < count; ++i)
    units[i] = round(values[i] * SHAPE_UNITS + off_halfway) + 0.0; /* never -0 */
  /* The key is the number of samples, followed by what the file stores. */
  double *shape = units + count, *stored = shape + 1;
  shape[0] = (double)count;
  const int64_t length = compress(units, count, stored);
  /* A reader takes as many values as samples to be the samples themselves. */
  for (int64_t i = 0; length == count && i < count; ++i)
    stored[i] = units[i] / SHAPE_UNITS;

  section* table = &text->sections[PULSEQ_SHAPES];
  const size_t bytes = (size_t)(1 + length) * sizeof *shape;
  int id = find_id(table, shape, bytes);
  if (id == 0) {
    id = new_id(job, table, shape, bytes);
    write_text(job, &table->lines, "\nshape_id %d\nnum_samples %" PRId64, id, count);
    write_numbers(job, &table->lines, '\n', stored, length);
    write_text(job, &table->lines, "\n");
  }
  job_free(units);
  return id;
}

int pulseq_add_shim(sonde_job* job, pulseq_text* text, const double* polar, int channels) {
  section* shims = &text->sections[PULSEQ_SHIMS];
  const size_t bytes = 2 * (size_t)channels * sizeof *polar;
  int id = find_id(shims, polar, bytes);
  if (id == 0) {
    id = new_id(job, shims, polar, bytes);
    write_text(job, &shims->lines, "%d %d", id, channels);
    write_numbers(job, &shims->lines, ' ', polar, 2 * (int64_t)channels);
    write_text(job, &shims->lines, "\n");
    write_text(job, &text->sections[PULSEQ_EXTENSIONS].lines, "%d 1 %d 0\n", id, id);
  }
  return id;
}

void pulseq_add_block(sonde_job* job, pulseq_text* text, int64_t rasters, pulseq_block_ids ids) {
  section* blocks = &text->sections[PULSEQ_BLOCKS];
  write_text(job, &blocks->lines, "%d %" PRId64 " %d %d %d %d %d %d\n", ++blocks->count, rasters,
             ids.rf, ids.gradients[0], ids.gradients[1], ids.gradients[2], ids.adc, ids.extension);
}

void pulseq_define(sonde_job* job, pulseq_text* text, const char* key_word, const double* values,
                   int count) {
  write_text(job, &text->definitions, "%s", key_word);
  write_numbers(job, &text->definitions, ' ', values, count);
  write_text(job, &text->definitions, "\n");
}

static void write_signed(sonde_job* job, sonde_new_file* file, MD5_CTX* md5, const char* text) {
  const size_t length = strlen(text);
  MD5Update(md5, (const uint8_t*)text, length);
  new_file_write(job, file, text, (int64_t)length);
}

void pulseq_save(sonde_job* job, const pulseq_text* text, sonde_new_file* file) {
  static const char* const titles[PULSEQ_TABLES] = {
      [PULSEQ_BLOCKS] = "# id duration rf gx gy gz adc extension\n[BLOCKS]\n",
      [PULSEQ_RF] =
          "# id Hz magnitude phase time center(us) delay(us) ppm rad/MHz Hz rad use\n[RF]\n",
      [PULSEQ_GRADIENTS] = "# id Hz/m first last shape time delay(us)\n[GRADIENTS]\n",
      [PULSEQ_ADC] = "# id samples dwell(ns) delay(us) ppm rad/MHz Hz rad phase\n[ADC]\n",
      [PULSEQ_EXTENSIONS] = "# id type entry next\n[EXTENSIONS]\n",
      [PULSEQ_SHIMS] =
          "# id channels, and a magnitude and a phase(rad) for each\nextension RF_SHIMS 1\n",
      [PULSEQ_SHAPES] = "[SHAPES]\n"};
  static const pulseq_section order[] = {PULSEQ_BLOCKS, PULSEQ_RF,         PULSEQ_GRADIENTS,
                                         PULSEQ_ADC,    PULSEQ_EXTENSIONS, PULSEQ_SHIMS,
                                         PULSEQ_SHAPES};
  MD5_CTX md5;
  MD5Init(&md5);
  write_signed(job, file, &md5,
               text_of(job,
                       "# Pulseq sequence file\n# Created by Sonde\n\n"
                       "[VERSION]\nmajor 1\nminor 5\nrevision %d\n\n[DEFINITIONS]\n%s\n",
                       text->sections[PULSEQ_SHIMS].count > 0, /* shims came with 1.5.1 */

                       text_or(text->definitions.at, "")));
  for (int i = 0; i < COUNT_OF(order); ++i)
    if (text->sections[order[i]].lines.at) {
      write_signed(job, file, &md5, titles[order[i]]);
      write_signed(job, file, &md5, text->sections[order[i]].lines.at);
      write_signed(job, file, &md5, "\n");
    }
  uint8_t digest[MD5_DIGEST_LENGTH];
  MD5Final(digest, &md5);
  char hash[2 * MD5_DIGEST_LENGTH + 1];
  for (int i = 0; i < MD5_DIGEST_LENGTH; ++i)
    snprintf(hash + 2 * i, 3, "%02x", digest[i]);
  const char* signature = text_of(job, "\n[SIGNATURE]\nType md5\nHash %s\n", hash);
  new_file_write(job, file, signature, (int64_t)strlen(signature));
}
