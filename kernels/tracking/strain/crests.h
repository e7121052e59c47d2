/* Which crest of the correlation each block belongs on.
 *
 * In a narrow band the neighbouring crests are nearly as high as the true one, so a block alone
 * cannot tell. But neighbours know their difference in periods well. They are joined into regions,
 * the surest first, as in phase unwrapping, and each region takes the crest that its blocks favour
 * together. Two regions stay apart if that would cost one of them too much, as across a slip. */
#ifndef SONDE_STRAIN_CRESTS_H
#define SONDE_STRAIN_CRESTS_H

#include "tracking/strain/match_job.h"

/* A block whose region is left in doubt becomes unknown. */
crest_chooser choose_crests;

#endif
