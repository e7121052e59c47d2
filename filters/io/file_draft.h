/* A file that takes its target's place only once it is whole. */
#ifndef SONDE_FILE_DRAFT_H
#define SONDE_FILE_DRAFT_H

#include "filters/io/file_claim.h"

#include <stdint.h>

/* Follows a file's name; %s is the reason. */
#define SONDE_DRAFT_FAILURE                                                                        \
  "cannot be written: %s. Check the folder, its permissions and the free space. An existing file " \
  "is unchanged."

typedef struct sonde_draft {
  sonde_claim claim; /* its path is where to write */
  char target[SONDE_PATH_BYTES];
} sonde_draft;

/* These give NULL, or the reason for their failure. Release the draft in either case. */
const char* sonde_draft_begin(sonde_draft* draft, const char* target);
/* Brings the closed file to the disk, and fails if it has fewer than `bytes` there. It gets the
 * owner, the group and the mode of the file that it is to replace. */
const char* sonde_draft_settle(const sonde_draft* draft, int64_t bytes);
const char* sonde_draft_commit(const sonde_draft* draft);

void sonde_draft_release(sonde_draft* draft);

#endif
