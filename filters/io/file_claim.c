#include "filters/io/file_claim.h"

#include "filters/io/file_names.h"

#include <errno.h>
#include <time.h>
#include <zlib.h>

/* A lock's name is its machine's, a dash and six random letters. Its draft's has this ending. */
#define DRAFT_ENDING ".draft"

enum {
  MACHINE_LETTERS = 8,
  LOCK_LETTERS = MACHINE_LETTERS + 7,
  FOLDER_BYTES = SONDE_PATH_BYTES - LOCK_LETTERS - sizeof DRAFT_ENDING,
  /* Some network file systems have no locks, or each machine's own. There, age tells. */
  DEAD_AFTER_SECONDS = 3600,
  MOST_ATTEMPTS = 100
};

static unsigned long machine_number(void) {
  char name[256];
  sonde_machine_name(name, sizeof name);
  return crc32(0, (const Bytef*)name, (uInt)strlen(name));
}

static bool is_old(const char* path) {
  const sonde_file_facts facts = sonde_facts_of_file(path);
  return facts.kind == SONDE_NO_FILE || time(NULL) - facts.changed > DEAD_AFTER_SECONDS;
}

static void remove_if_dead(const char* folder, const char* name, bool is_of_this_machine) {
  char path[SONDE_PATH_BYTES], draft[SONDE_PATH_BYTES + sizeof DRAFT_ENDING];
  snprintf(path, sizeof path, "%.*s/%.*s", FOLDER_BYTES, folder, LOCK_LETTERS, name);
  snprintf(draft, sizeof draft, "%s" DRAFT_ENDING, path);
  bool is_free = false;
  const int lock = sonde_take_lock(path, &is_free);
  if (lock < 0)
    return;
  const bool is_dead = (is_free && is_of_this_machine) || (is_old(path) && is_old(draft));
  if (is_dead)
    sonde_remove_file(draft);
  sonde_drop_lock(lock, is_dead ? path : NULL);
}

static void remove_dead_drafts(const char* folder, const char* own_name) {
  sonde_folder* entries = sonde_open_folder(folder);
  if (!entries)
    return;
  for (const char* name; (name = sonde_next_in_folder(entries));)
    if (strlen(name) == LOCK_LETTERS && strcmp(name, own_name) != 0)
      remove_if_dead(folder, name, strncmp(name, own_name, MACHINE_LETTERS) == 0);
  sonde_close_folder(entries);
}

const char* sonde_claim_near(sonde_claim* claim, const char* target) {
  char folder[FOLDER_BYTES];
  if (snprintf(folder, sizeof folder, "%.*s.sonde-drafts-%lu", (int)(path_name(target) - target),
               target, sonde_user_number()) >= (int)sizeof folder)
    return strerror(ENAMETOOLONG);
  /* Another writer may remove the folder, once it is empty, at any moment. */
  for (int attempt = 1; !claim->is_held; ++attempt) {
    if (!sonde_make_hidden_folder(folder))
      return strerror(errno);
    snprintf(claim->path, sizeof claim->path, "%s/%08x-XXXXXX", folder, (unsigned)machine_number());
    claim->lock = sonde_create_lock(claim->path);
    claim->is_held = claim->lock >= 0;
    if (!claim->is_held && (errno != ENOENT || attempt == MOST_ATTEMPTS)) {
      const char* reason = strerror(errno);
      sonde_remove_folder(folder);
      return reason;
    }
  }
  const bool is_own = sonde_is_own_folder(folder, claim->lock);
  if (is_own)
    remove_dead_drafts(folder, path_name(claim->path));
  memcpy(claim->path + strlen(claim->path), DRAFT_ENDING, sizeof DRAFT_ENDING);
  return is_own ? NULL : "the hidden folder .sonde-drafts beside it is another user's";
}

void sonde_claim_release(sonde_claim* claim) {
  if (!claim->is_held)
    return;
  sonde_remove_file(claim->path);
  *strrchr(claim->path, '.') = '\0';
  sonde_drop_lock(claim->lock, claim->path);
  *strrchr(claim->path, '/') = '\0';
  sonde_remove_folder(claim->path);
  claim->is_held = false;
}
