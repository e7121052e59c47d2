#include "filters/io/file_claim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

/* A lock's name is its machine's, a dash and six random letters. Its draft's has this ending. */
#define DRAFT_ENDING ".draft"

enum {
  MACHINE_LETTERS = 8,
  LOCK_LETTERS = MACHINE_LETTERS + 7,
  /* Some network file systems have no locks, or each machine's own. There, age tells. */
  DEAD_AFTER_SECONDS = 3600,
  MOST_ATTEMPTS = 100
};

static unsigned long machine_number(void) {
  char name[256] = "";
  gethostname(name, sizeof name - 1);
  return crc32(0, (const Bytef*)name, (uInt)strlen(name));
}

static bool is_old(int folder, const char* name) {
  struct stat facts;
  return fstatat(folder, name, &facts, 0) != 0 ||
         difftime(time(NULL), facts.st_mtime) > DEAD_AFTER_SECONDS;
}

static void remove_if_dead(int folder, const char* name, bool is_of_this_machine) {
  const int lock = openat(folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (lock < 0)
    return;
  const bool is_free = flock(lock, LOCK_EX | LOCK_NB) == 0,
             is_taken = !is_free && errno == EWOULDBLOCK;
  char draft[LOCK_LETTERS + sizeof DRAFT_ENDING];
  snprintf(draft, sizeof draft, "%.*s" DRAFT_ENDING, LOCK_LETTERS, name);
  if ((is_free && is_of_this_machine) ||
      (!is_taken && is_old(folder, name) && is_old(folder, draft))) {
    unlinkat(folder, draft, 0);
    unlinkat(folder, name, 0);
  }
  close(lock);
}

static void remove_dead_drafts(const char* folder, const char* own_name) {
  DIR* entries = opendir(folder);
  if (!entries)
    return;
  for (const struct dirent* entry = readdir(entries); entry; entry = readdir(entries))
    if (strlen(entry->d_name) == LOCK_LETTERS && strcmp(entry->d_name, own_name) != 0)
      remove_if_dead(dirfd(entries), entry->d_name,
                     strncmp(entry->d_name, own_name, MACHINE_LETTERS) == 0);
  closedir(entries);
}

/* Fills in the Xs of `path`. -1 with ENOENT if another writer has just removed the folder, or has
 * taken the new file for a dead one. */
static int create_lock(char* path) {
  const int lock = mkstemp(path);
  if (lock < 0)
    return -1;
  fcntl(lock, F_SETFD, FD_CLOEXEC);
  if ((flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && access(path, F_OK) == 0)
    return lock;
  close(lock);
  errno = ENOENT;
  return -1;
}

/* Some file systems give all files one owner, so a file of the user's own is the measure. */
static bool is_own_folder(const char* folder, int own_file) {
  struct stat facts, own;
  return lstat(folder, &facts) == 0 && fstat(own_file, &own) == 0 && S_ISDIR(facts.st_mode) &&
         facts.st_uid == own.st_uid;
}

const char* sonde_claim_near(sonde_claim* claim, const char* target) {
  char folder[SONDE_PATH_BYTES - LOCK_LETTERS - sizeof DRAFT_ENDING];
  if (snprintf(folder, sizeof folder, "%.*s/.sonde-drafts-%lu",
               (int)(strrchr(target, '/') - target), target,
               (unsigned long)geteuid()) >= (int)sizeof folder)
    return strerror(ENAMETOOLONG);
  for (int attempt = 1; !claim->is_held; ++attempt) {
    if (mkdir(folder, 0700) != 0 && errno != EEXIST)
      return strerror(errno);
    snprintf(claim->path, sizeof claim->path, "%s/%08x-XXXXXX", folder, (unsigned)machine_number());
    claim->lock = create_lock(claim->path);
    claim->is_held = claim->lock >= 0;
    if (!claim->is_held && (errno != ENOENT || attempt == MOST_ATTEMPTS)) {
      const char* reason = strerror(errno);
      rmdir(folder);
      return reason;
    }
  }
  const bool is_own = is_own_folder(folder, claim->lock);
  if (is_own)
    remove_dead_drafts(folder, strrchr(claim->path, '/') + 1);
  memcpy(claim->path + strlen(claim->path), DRAFT_ENDING, sizeof DRAFT_ENDING);
  return is_own ? NULL : "the hidden folder .sonde-drafts beside it is another user's";
}

void sonde_claim_release(sonde_claim* claim) {
  if (!claim->is_held)
    return;
  unlink(claim->path);
  *strrchr(claim->path, '.') = '\0';
  unlink(claim->path);
  close(claim->lock);
  *strrchr(claim->path, '/') = '\0';
  rmdir(claim->path);
  claim->is_held = false;
}
