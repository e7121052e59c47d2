#define _XOPEN_SOURCE 700
#include "file_draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char* joined(const char* start, size_t length, const char* end) {
  const size_t bytes = length + strlen(end) + 1;
  char* text = malloc(bytes);
  if (text)
    snprintf(text, bytes, "%.*s%s", (int)length, start, end);
  return text;
}

const char* sonde_draft_begin(sonde_draft* draft, const char* target) {
  *draft = (sonde_draft){0};
  struct stat facts;
  if (stat(target, &facts) == 0) {
    if (!S_ISREG(facts.st_mode))
      return "it is no plain file";
    if (access(target, W_OK) != 0)
      return strerror(errno);
  }
  draft->target = realpath(target, NULL); /* a link stays a link */
  if (!draft->target)
    draft->target = joined("./", target[0] == '/' ? 0 : 2, target);
  if (!draft->target)
    return strerror(errno);
  const size_t folder_length = (size_t)(strrchr(draft->target, '/') - draft->target);
  char* folder = joined(draft->target, folder_length, "/.sonde-XXXXXX");
  if (!folder || !mkdtemp(folder)) {
    const char* reason = strerror(errno);
    free(folder);
    return reason;
  }
  draft->folder = folder;
  draft->path = joined(folder, strlen(folder), "/draft");
  return draft->path ? NULL : strerror(errno);
}

const char* sonde_draft_settle(const sonde_draft* draft, int64_t bytes) {
  const char* reason = NULL;
  struct stat facts;
  const int file = open(draft->path, O_RDONLY);
  if (file < 0 || fsync(file) != 0 || fstat(file, &facts) != 0)
    reason = strerror(errno);
  else if (facts.st_size < bytes)
    reason = "only a part reached the disk";
  else if (stat(draft->target, &facts) == 0)
    fchmod(file, facts.st_mode & 0777);
  if (file >= 0)
    close(file);
  return reason;
}

const char* sonde_draft_commit(const sonde_draft* draft) {
  return rename(draft->path, draft->target) == 0 ? NULL : strerror(errno);
}

void sonde_draft_release(sonde_draft* draft) {
  if (draft->path)
    unlink(draft->path);
  if (draft->folder)
    rmdir(draft->folder);
  free(draft->path);
  free(draft->folder);
  free(draft->target);
  *draft = (sonde_draft){0};
}
