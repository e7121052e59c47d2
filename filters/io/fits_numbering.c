#include "filters/io/fits_numbering.h"

#include "filters/io/file.h"
#include "filters/io/file_names.h"
#include "filters/io/fits_file.h"

#include <inttypes.h>

const char* numbered_path(sonde_job* job, const char* path, int64_t step) {
  const char* extension = path_extension(path);
  return text_of(job, "%.*s_%06" PRId64 "%s", (int)(extension - path), path, step, extension);
}

/* A copy under another name is the user's own file, so the card holds for one name alone. */
static const char* card_for(sonde_job* job, const char* path) {
  return text_of(job, "%08" PRIx32, name_checksum(path));
}

void put_numbered_card(sonde_job* job, sonde_fits_output* output, const char* path) {
  sonde_fits_put_text(output, SONDE_NUMBERED_KEY, card_for(job, path),
                      "CRC-32 of the name that Sonde chose");
}

static bool has_card(const char* path, const char* card) {
  sonde_fits_file file;
  const bool found = sonde_fits_open(&file, path, (sonde_watch){0}) &&
                     sonde_fits_select(&file, 0) &&
                     text_is(sonde_header_text(file.header, SONDE_NUMBERED_KEY), card);
  sonde_fits_close(&file);
  return found;
}

void require_free_numbers(sonde_job* job, const char* path, int64_t steps) {
  for (int64_t step = 0; step < steps; ++step) {
    const sonde_mark mark = job_mark(job);
    const char* numbered = numbered_path(job, path, step);
    if (sonde_file_exists(numbered) && !has_card(numbered, card_for(job, numbered)))
      fail_with(job, SONDE_ERROR_FILE,
                "'%s' exists, and is not from an earlier series of this name. WriteTimeSteps would "
                "replace it. Move it away, or change FileName.",
                numbered);
    job_rewind(job, mark);
  }
  const char* next = numbered_path(job, path, steps);
  if (sonde_file_exists(next))
    warn(job,
         "The series has %" PRId64 " steps, but '%s' is there from before. Remove it and those "
         "after it, or they will be read with the series.",
         steps, next);
}
