#include "filters/io/file_draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

enum {
  MOST_LINKS = 40
};

/* A link stays a link, also one to a file that is not there yet. The result has a slash. */
static const char* follow_links(const char* path, char target[SONDE_PATH_BYTES]) {
  if (snprintf(target, SONDE_PATH_BYTES, "%s%s", *path == '/' ? "" : "./", path) >=
      SONDE_PATH_BYTES)
    return strerror(ENAMETOOLONG);
  char next[SONDE_PATH_BYTES];
  for (int links = 0; links < MOST_LINKS; ++links) {
    const ssize_t length = readlink(target, next, sizeof next);
    if (length <= 0)
      return NULL;
    char* end = *next == '/' ? target : strrchr(target, '/') + 1;
    if (end - target + length >= SONDE_PATH_BYTES)
      return strerror(ENAMETOOLONG);
    memcpy(end, next, (size_t)length);
    end[length] = '\0';
  }
  return strerror(ELOOP);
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
  const char* reason = follow_links(target, draft->target);
  return reason ? reason : sonde_claim_near(&draft->claim, draft->target);
}

/* With an access list, the mode's bits for the group are a mask, and not the group's rights. */
static void copy_access_list(const char* target, int file) {
#ifdef __linux__
  const char* name = "system.posix_acl_access";
  char list[8192];
  const ssize_t bytes = getxattr(target, name, list, sizeof list);
  if (bytes > 0)
    fsetxattr(file, name, list, (size_t)bytes, 0);
  else
    fremovexattr(file, name);
#else
  (void)target, (void)file;
#endif
}

/* Only root can keep the owner, and only a member the group. */
static const char* copy_rights(const char* target, int file, const struct stat* own) {
  struct stat old;
  if (stat(target, &old) != 0)
    return NULL;
  const bool keeps_group = fchown(file, old.st_uid, old.st_gid) == 0 || own->st_gid == old.st_gid ||
                           fchown(file, (uid_t)-1, old.st_gid) == 0;
  const bool group_matters = (old.st_mode >> 3 & 07) != (old.st_mode & 07);
  if (!keeps_group && group_matters)
    return "it would lose its group, of which you are no member, so remove it first";
  copy_access_list(target, file);
  fchmod(file, old.st_mode & 07777);
  return NULL;
}

const char* sonde_draft_settle(const sonde_draft* draft, int64_t bytes) {
  const char* reason = NULL;
  struct stat facts;
  const int file = open(draft->claim.path, O_RDONLY);
  if (file < 0 || fsync(file) != 0 || fstat(file, &facts) != 0)
    reason = strerror(errno);
  else if (facts.st_size < bytes)
    reason = "only a part reached the disk";
  else
    reason = copy_rights(draft->target, file, &facts);
  if (file >= 0)
    close(file);
  return reason;
}

const char* sonde_draft_commit(const sonde_draft* draft) {
  return rename(draft->claim.path, draft->target) == 0 ? NULL : strerror(errno);
}

void sonde_draft_release(sonde_draft* draft) { sonde_claim_release(&draft->claim); }
