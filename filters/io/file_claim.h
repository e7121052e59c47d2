/* A name for a draft, in a hidden folder that one user's writers share.
 *
 * Beside each draft lies a file that its writer keeps locked. The system drops the lock when the
 * writer dies, which is how the next writer tells a dead draft from one in the making. */
#ifndef SONDE_FILE_CLAIM_H
#define SONDE_FILE_CLAIM_H

#include "core/system.h"

/* Zeros are no claim. */
typedef struct sonde_claim {
  char path[SONDE_PATH_BYTES]; /* where to write; no such file exists yet */
  int lock;
  bool is_held;
} sonde_claim;

/* Claims a name near `target`, and removes the dead drafts there. Gives NULL, or the reason for its
 * failure. Release the claim in either case. */
const char* sonde_claim_near(sonde_claim* claim, const char* target);
/* Removes the draft if it is still there, and the folder if no other draft is. */
void sonde_claim_release(sonde_claim* claim);

#endif
