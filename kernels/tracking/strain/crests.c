#include "tracking/strain/crests.h"

#include <math.h>
#include <string.h>

enum {
  REGION_REACH = 2 * CREST_REACH, /* in periods from the crest of a region's root */
  REGION_CRESTS = 2 * REGION_REACH + 1,
  RANKS = 64 /* of the links, from sure to doubtful */
};

/* Log-likelihoods. A join may cost this much in each round, and more along a long border. Regions
 * that agree come first, so that both sides of a slip are large when they meet. */
static const float join_prices[] = {0.01F, 0.2F, 0.6F, 1.5F, 3.0F, 6.0F}, border_share = 0.05F;
static const float least_margin = 4.0F; /* by which a region's crest must lead */

/* A forest, in which the root speaks for its region. */
typedef struct member {
  int32_t parent;
  int32_t crest; /* its own that goes with the parent's present one */
  int32_t blocks;
  float scores[REGION_CRESTS]; /* summed over the region, for each crest of the root */
  int32_t periods[2];          /* by which the next block along each axis lies ahead */
  int32_t next_link[2];        /* of the same rank; -1 ends the list */
} member;

/* Noise that leaves this correlation has a variance of 1 - c^2, of which the likelihood is a
 * power. */
static float score_of(float correlation) {
  const float c = fminf(fmaxf(correlation, 0.0F), 0.995F);
  return -logf(1.0F - c * c);
}

static member lone_member(const block_crests* own, int item) {
  member made = {.parent = item, .blocks = 1};
  for (int k = 0; k < CRESTS; ++k)
    made.scores[REGION_REACH - CREST_REACH + k] = score_of(own->correlation[k]);
  for (int k = CREST_REACH + 1; k <= REGION_REACH; ++k)
    for (int way = -1; way <= 1; way += 2)
      made.scores[REGION_REACH + way * k] = 0.8F * made.scores[REGION_REACH + way * (k - 1)];
  return made;
}

/* Turns a region's scores into log-likelihoods. Blocks overlap, and so repeat their evidence. */
static float weight_of(const match_pass* pass, int blocks) {
  const match_level* level = &pass->level;
  float overlap = 1.0F;
  for (int axis = 0; axis < 2; ++axis)
    overlap *= fmaxf((float)(2 * level->radius[axis]) / (float)level->lattice.pitch[axis], 1.0F);
  return 0.5F * pass->cells * (1.0F / overlap + (1.0F - 1.0F / overlap) / (float)blocks);
}

/* Gives the root, and in `crest` the block's own that goes with the root's present one. */
static int root_of(const member* members, int item, int* crest) {
  for (*crest = 0; members[item].parent != item; item = members[item].parent)
    *crest += members[item].crest;
  return item;
}

static int best_crest(const float* scores) {
  int best = REGION_REACH;
  for (int k = 0; k < REGION_CRESTS; ++k)
    best = scores[k] > scores[best] ? k : best;
  return best;
}

/* False if the blocks' regions stay apart. */
static bool join(const match_pass* pass, member* members, int a, int b, int periods, float price) {
  int crests[2];
  int roots[2] = {root_of(members, a, &crests[0]), root_of(members, b, &crests[1])};
  if (roots[0] == roots[1])
    return true;
  /* The smaller region hangs from the larger, which keeps the trees shallow. */
  const int small = members[roots[0]].blocks < members[roots[1]].blocks ? 0 : 1;
  const int crest = (crests[0] - crests[1] - periods) * (small ? 1 : -1);
  member *child = members + roots[small], *parent = members + roots[1 - small];
  float joint[REGION_CRESTS];
  for (int k = 0; k < REGION_CRESTS; ++k)
    joint[k] = parent->scores[k] +
               (k + crest >= 0 && k + crest < REGION_CRESTS ? child->scores[k + crest] : 0.0F);
  const float loss = parent->scores[best_crest(parent->scores)] +
                     child->scores[best_crest(child->scores)] - joint[best_crest(joint)];
  if (loss * weight_of(pass, child->blocks) >
      price * (1.0F + border_share * sqrtf((float)child->blocks)))
    return false;
  memcpy(parent->scores, joint, sizeof joint);
  parent->blocks += child->blocks;
  child->parent = roots[1 - small];
  child->crest = crest;
  return true;
}

/* The rank of the link between two blocks along an axis; RANKS if they are no whole number of
 * periods apart. */
static int rank_link(const match_pass* pass, const block* a, const block* b, int axis,
                     int32_t* periods) {
  const block_lattice* lattice = &pass->level.lattice;
  const float pitch = (float)lattice->pitch[axis] * lattice->step[axis];
  float step[2];
  for (int i = 0; i < 2; ++i)
    step[i] =
        b->shift[i] - a->shift[i] - 0.5F * pitch * (a->gradient[i][axis] + b->gradient[i][axis]);
  const float turns = step[0] / pass->period, misfit = fabsf(turns - rintf(turns));
  if (a->state != BLOCK_MEASURED || b->state != BLOCK_MEASURED || !(misfit < 0.25F) ||
      fabsf(turns) > REGION_REACH || !(fabsf(step[1]) < 2.0F * lattice->step[1]))
    return RANKS;
  *periods = (int32_t)rintf(turns);
  const float doubt = 2.0F * misfit + 1.0F - fminf(a->correlation, b->correlation);
  /* Steps of whole periods come last, when the regions on both sides have their evidence. */
  return (*periods ? RANKS / 2 : 0) + (int)(fminf(fmaxf(doubt, 0.0F), 0.99F) * 0.5F * RANKS);
}

static block settled(const match_pass* pass, const member* members, const block_crests* own,
                     int item) {
  block made = own->found;
  int crest;
  const member* region = members + root_of(members, item, &crest);
  const int best = best_crest(region->scores);
  float second = 0.0F;
  for (int k = 0; k < REGION_CRESTS; ++k)
    second = k == best ? second : fmaxf(second, region->scores[k]);
  crest += best - REGION_REACH;
  if (crest != 0) {
    const int measured = (int)sonde_min(sonde_max(crest, -CREST_REACH), CREST_REACH);
    const int k = CREST_REACH + measured;
    made.shift[0] += own->offset[k][0] + (float)(crest - measured) * pass->period;
    made.shift[1] += own->offset[k][1];
    made.correlation = own->correlation[k];
    /* One beyond the crests that were measured is only a guess for the next refinement. */
    if (made.state == BLOCK_MEASURED &&
        (crest != measured || made.correlation < pass->minimum_correlation))
      made.state = BLOCK_REPAIRED;
  }
  if ((region->scores[best] - second) * weight_of(pass, region->blocks) < least_margin)
    made.state = BLOCK_UNKNOWN;
  return made;
}

sonde_status choose_crests(sonde_context* context, const match_pass* pass,
                           const block_crests* crests, block* chosen) {
  const int32_t* count = pass->level.lattice.count;
  member* members = sonde_allocate(context, pass->items, sizeof *members);
  if (!members)
    return SONDE_ERROR_MEMORY;
  int32_t first_link[RANKS + 1];
  for (int rank = 0; rank <= RANKS; ++rank)
    first_link[rank] = -1;
  const int strides[2] = {1, count[0]};
  for (int item = 0; item < pass->items; ++item) {
    member* own = members + item;
    *own = lone_member(crests + item, item);
    for (int axis = 0; axis < 2; ++axis) {
      if ((axis ? item / count[0] : item % count[0]) + 1 == count[axis])
        continue;
      const int rank = rank_link(pass, &crests[item].found, &crests[item + strides[axis]].found,
                                 axis, &own->periods[axis]);
      own->next_link[axis] = first_link[rank];
      first_link[rank] = 2 * item + axis;
    }
  }
  for (size_t round = 0; round < sizeof join_prices / sizeof *join_prices; ++round)
    for (int rank = 0; rank < RANKS; ++rank)
      for (int32_t* link = first_link + rank; *link >= 0;) {
        const int item = *link / 2, axis = *link % 2;
        member* own = members + item;
        if (join(pass, members, item, item + strides[axis], own->periods[axis], join_prices[round]))
          *link = own->next_link[axis];
        else
          link = own->next_link + axis;
      }
  for (int item = 0; item < pass->items; ++item)
    chosen[item] = settled(pass, members, crests + item, item);
  sonde_free(members);
  return SONDE_OK;
}
