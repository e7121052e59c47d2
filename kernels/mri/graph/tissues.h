/* Voxels as records, and a survey of the tissues among them.
 *
 * How many states a voxel needs depends mostly on its T2, so voxels are sorted into groups by that,
 * and each group gets its own programs. These are tried on a few of its most extreme tissues. A
 * survey depends only on which tissues there are, so any partition of the spins gives the same. */
#ifndef SONDE_GRAPH_TISSUES_H
#define SONDE_GRAPH_TISSUES_H

#include "mri/graph/graph_job.h"

enum {
  TISSUE_GROUPS = 4,
  VOXEL_IS_EMPTY = TISSUE_GROUPS, /* in the place of a group */
  VOXEL_IS_INVALID,
  PROBE_TISSUES = 8,
  TISSUE_NUMBERS = VOXEL_MAPS + 2 * SONDE_MOST_SHIMS
};

typedef struct probe_tissue {
  double score;
  uint64_t tie_break;
  double voxel[TISSUE_NUMBERS];
} probe_tissue;

typedef struct tissue_group {
  probe_tissue probes[PROBE_TISSUES];
  uint64_t seen[4]; /* a bit for each tissue, by its hash */
  double least_r2_prime, most_r2_prime, most_diffusivity;
  bool is_there;
} tissue_group;

/* The first probe has the longest T2. */
static inline double least_r2_of(const tissue_group* group) { return -group->probes[0].score; }

/* It holds no pointers, so ranks can send it. Start from zeros. */
typedef struct sonde_survey {
  tissue_group groups[TISSUE_GROUPS];
  /* Of all spins together; without steps if they lie on none. The caller sets it. */
  bloch_lattice lattice;
  double low[3], high[3]; /* the box around the spins that have a density */
  double length_unit;
  int shims, diffusivities;
} sonde_survey;

/* Adds these spins to the survey. The waveform has been checked. */
sonde_status sonde_survey_spins(sonde_context* context, const sonde_bloch_params* params,
                                const sonde_waveform* waveform, const sonde_spins* spins,
                                sonde_survey* survey);
void sonde_join_surveys(sonde_survey* survey, const sonde_survey* other);
bool sonde_survey_has_spins(const sonde_survey* survey);
/* Few enough that many voxels share each: up to about 400. */
bool sonde_has_few_tissues(const tissue_group* group);

static inline int voxel_numbers_of(const bloch_job* job) {
  return VOXEL_MAPS + bloch_map_count(job);
}
/* `groups` gets each voxel's, or why it has none. */
sonde_status sonde_read_voxels(sonde_context* context, const bloch_job* job,
                               const sonde_spins* spins, int64_t first, int64_t count,
                               double* voxels, uint8_t* groups);
/* 1/T2* - 1/T2, or 0. */
double sonde_r2_prime(const double* voxel);
/* Of all that a site's states depend on, beside its place. */
uint64_t sonde_tissue_hash(const double* voxel, int shims);

#endif
