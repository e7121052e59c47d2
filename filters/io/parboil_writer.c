/* Q in the output format of Parboil's MRI-Q benchmark, or as text: docs/reconstruction.md. */
#include "filters/core/stage.h"
#include "filters/io/file.h"
#include "filters/io/writer_steps.h"

#include <stdio.h>

enum {
  FORMAT_AUTO,
  FORMAT_BINARY,
  FORMAT_TEXT
};

typedef struct {
  const char *path, *array;
  int format;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "The file to write."),
    ARRAY("QArray", array, .initial = "Q", .flags = OR_AUTO,
          .help = "An array with a real and an imaginary component."),
    CHOICE("Format", format, .choices = "Auto Binary Text",
           .help = "Text has a line \"real, imaginary\" for each point. Auto takes it for files "
                   "that end in .txt or .csv."),
    {0}};

/* The values of one block: all real parts, and then all imaginary ones. */
typedef struct block_values {
  const float* parts;
  int64_t count;
} block_values;
typedef LIST(block_values) all_values;

/* Puts the count and the parts of the samples that are no ghosts. `ghosts` may be NULL. */
static void put_block(sonde_job* job, sonde_message* message, sonde_fields values, int64_t samples,
                      const sonde_array* ghosts) {
  int64_t count = samples;
  for (int64_t i = 0; ghosts && i < samples; ++i)
    count -= ghost_flags_at(ghosts, i) & GHOST_DUPLICATE;
  message_put_count(job, message, count);
  float* next = message_extend(job, message, 2 * count * (int64_t)sizeof *next);
  float* all = job_allocate(job, samples, sizeof *all);
  for (int part = 0; part < 2; ++part) {
    sonde_field_read(&values.at[part], 0, samples, SONDE_FLOAT32, all);
    for (int64_t i = 0; i < samples; ++i)
      if (!(ghost_flags_at(ghosts, i) & GHOST_DUPLICATE))
        *next++ = all[i];
  }
  job_free(all);
}

/* Collective. For the first rank: an image x fastest, and other points block after block and rank
 * after rank. */
static all_values collect(sonde_job* job, const sonde_input* input, const sonde_quantity* q) {
  sonde_message* messages = NEW(job, sonde_message, team_size(job));
  if (input->all_images) {
    const sonde_volume volume = volume_of(job, input, q, 1);
    const sonde_box box = team_rank(job) == 0 ? grid_whole(volume.grid) : (sonde_box){0};
    const sonde_fields values = volume_fetch(job, &volume, q, box);
    if (!box_is_empty(box))
      put_block(job, messages, values, box_count(box), NULL);
  }
  for (int64_t i = 0; !input->all_images && i < input->blocks.count; ++i) {
    const sonde_array* array = quantity_find(job, q, input->blocks.at[i]);
    put_block(job, messages, fields_of_array(job, array, (int64_t[]){array->tuples, 1, 1}),
              array->tuples, block_ghost_flags(input->blocks.at[i], q->place));
  }
  messages = team_exchange(job, messages);
  all_values all = {0};
  for (sonde_message* message = messages; message < messages + team_size(job); ++message)
    while (message_has_more(message)) {
      const int64_t count = message_take_count(job, message);
      const float* parts = message_consume(job, message, 2 * count * (int64_t)sizeof *parts);
      APPEND(job, all, (block_values){parts, count});
    }
  return all;
}

/* Nine digits give the same float back. */
static void write_lines(sonde_job* job, sonde_new_file* file, all_values all) {
  char line[64];
  for (const block_values* block = all.at; block != all.at + all.count; ++block) {
    job_progress_part(job, block - all.at, all.count);
    for (int64_t i = 0; i < block->count; ++i) {
      job_progress(job, (double)i / (double)block->count);
      new_file_write(job, file, line,
                     snprintf(line, sizeof line, "%.9g, %.9g\n", block->parts[i],
                              block->parts[block->count + i]));
    }
  }
}

/* The count of points, all real parts, and then all imaginary ones. */
static void write_binary(sonde_job* job, sonde_new_file* file, all_values all) {
  int64_t count = 0;
  for (int64_t i = 0; i < all.count; ++i)
    count += all.at[i].count;
  if (count > UINT32_MAX)
    fail(job, "Parboil's format counts at most 2^32 points. Set Format to Text.");
  new_file_write(job, file, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
  for (int part = 0; part < 2; ++part)
    for (const block_values* block = all.at; block != all.at + all.count; ++block)
      new_file_write(job, file, block->parts + part * block->count,
                     block->count * (int64_t)sizeof(float));
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_new_files* files = new_files_begin(job, s->path);
  warn_of_unwritten_steps(job, NULL);
  const sonde_input* input = job_input(job, 0);
  const sonde_quantity q = input_select_required(job, input, "Q", s->array, 2);
  const all_values all = collect(job, input, &q);
  if (team_rank(job) != 0)
    return;
  const char* name = text_lower(job, s->path);
  const bool named_as_text = text_ends_with(name, ".txt") || text_ends_with(name, ".csv");
  sonde_new_file* file = new_file_open(job, files, s->path);
  if (s->format == FORMAT_AUTO ? named_as_text : s->format == FORMAT_TEXT)
    write_lines(job, file, all);
  else
    write_binary(job, file, all);
}

const sonde_stage_kind parboil_writer_stage = {
    .name = "ParboilWriter",
    .summary = "Write Q as the MRI-Q benchmark does.",
    .purpose = "Write Q in the format of Parboil's MRI-Q benchmark, or as lines of text.",
    .help = "An existing file is replaced only once the new one is whole.",
    .file_kind = "Parboil MRI-Q output",
    .extensions = "out",
    SETTINGS_FROM(options, NULL),
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "The output of Sonde MRIQ."}},
    .run = run};
