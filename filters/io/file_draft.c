#include "filters/io/file_draft.h"

#include <errno.h>
#include <string.h>

const char* sonde_draft_begin(sonde_draft* draft, const char* target) {
  *draft = (sonde_draft){0};
  const sonde_file_kind kind = sonde_facts_of_file(target).kind;
  if (kind == SONDE_OTHER_FILE)
    return "it is no plain file";
  if (kind == SONDE_PLAIN_FILE && !sonde_may_write(target))
    return strerror(errno);
  const char* reason = sonde_follow_links(target, draft->target);
  return reason ? reason : sonde_claim_near(&draft->claim, draft->target);
}

const char* sonde_draft_settle(const sonde_draft* draft, int64_t bytes) {
  const char* reason = sonde_flush_file(draft->claim.path);
  if (reason)
    return reason;
  if (sonde_facts_of_file(draft->claim.path).bytes < bytes)
    return "only a part reached the disk";
  return sonde_copy_rights(draft->target, draft->claim.path);
}

const char* sonde_draft_commit(const sonde_draft* draft) {
  return sonde_replace_file(draft->target, draft->claim.path);
}

void sonde_draft_release(sonde_draft* draft) { sonde_claim_release(&draft->claim); }
