#include "mri/graph/tissues.h"

#include "core/field.h"
#include "core/parallel.h"
#include "core/random.h"

#include <string.h>

enum {
  VOXELS_IN_TASK = 512,
  VOXELS_IN_SURVEY = 1 << 15
};

static double rate_of(double time) { return time > 0.0 ? 1.0 / time : 0.0; }

double sonde_r2_prime(const double* voxel) {
  const double r2 = rate_of(voxel[IN_T2]), r2_star = rate_of(voxel[VOXEL_T2_STAR]);
  return r2_star > r2 * (1.0 + 1e-6) ? r2_star - r2 : 0.0;
}

/* ---- Reading ---- */

typedef struct reading {
  const bloch_job* job;
  const sonde_spins* spins;
  int64_t first, count;
  double* voxels;
  uint8_t* groups;
} reading;

static sonde_field field_of_number(const reading* r, int number) {
  const int map = number - VOXEL_MAPS, shim_maps = 2 * r->job->shims;
  if (map >= 0)
    return r->job->maps[map < shim_maps ? 2 * r->job->coils + map : map - shim_maps];
  if (number >= VOXEL_DIFFUSIVITY)
    return number - VOXEL_DIFFUSIVITY < r->spins->diffusivities
               ? r->spins->diffusivity[number - VOXEL_DIFFUSIVITY]
               : sonde_field_constant(0.0);
  return number == VOXEL_T2_STAR ? r->spins->t2_star : r->job->inputs[number];
}

static uint8_t group_of(const double* voxel, int numbers) {
  if (voxel[IN_DENSITY] == 0.0)
    return VOXEL_IS_EMPTY;
  for (int number = 0; number < numbers; ++number) {
    const bool is_time = number == IN_T1 || number == IN_T2 || number == VOXEL_T2_STAR;
    if (is_time ? !(voxel[number] >= 0.0) : !(fabs(voxel[number]) < 1e38))
      return VOXEL_IS_INVALID;
  }
  const double* diffusivity = voxel + VOXEL_DIFFUSIVITY;
  if (diffusivity[0] + diffusivity[1] + diffusivity[2] < 0.0)
    return VOXEL_IS_INVALID;
  const double t2 = voxel[IN_T2]; /* ms */
  return t2 == 0.0 || t2 > 500.0 ? 3 : t2 > 150.0 ? 2 : t2 > 30.0 ? 1 : 0;
}

static void read_some(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const reading* r = untyped;
  const int64_t start = task * VOXELS_IN_TASK, count = sonde_min(VOXELS_IN_TASK, r->count - start);
  const int numbers = voxel_numbers_of(r->job);
  double* voxels = r->voxels + start * numbers;
  for (int number = 0; number < numbers; ++number) {
    double values[VOXELS_IN_TASK];
    const sonde_field field = field_of_number(r, number);
    sonde_field_read(&field, r->first + start, count, SONDE_FLOAT64, values);
    for (int64_t i = 0; i < count; ++i)
      voxels[i * numbers + number] = values[i];
  }
  const bloch_lattice* lattice = &r->job->lattice;
  for (int64_t i = 0; i < count; ++i, voxels += numbers) {
    const int64_t index = r->first + start + i, row = index / lattice->size[0];
    for (int axis = 0; axis < 3; ++axis)
      voxels[IN_POSITION + axis] += bloch_lattice_position(
          lattice, index % lattice->size[0], row % lattice->size[1], row / lattice->size[1], axis);
    r->groups[start + i] = group_of(voxels, numbers);
  }
}

sonde_status sonde_read_voxels(sonde_context* context, const bloch_job* job,
                               const sonde_spins* spins, int64_t first, int64_t count,
                               double* voxels, uint8_t* groups) {
  reading r = {job, spins, first, count, NULL, NULL};
  r.voxels = voxels;
  r.groups = groups;
  return sonde_parallel_step(context, sonde_divide_up(count, VOXELS_IN_TASK), read_some, &r);
}

static uint64_t hash_on(uint64_t hash, const double* numbers, int count) {
  for (int i = 0; i < count; ++i) {
    uint64_t bits;
    memcpy(&bits, &numbers[i], sizeof bits);
    hash = (hash ^ bits ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
  }
  return hash;
}

uint64_t sonde_tissue_hash(const double* voxel, int shims) {
  return sonde_mix_bits(hash_on(hash_on(1, voxel + IN_T1, IN_WEIGHT - IN_T1),
                                voxel + VOXEL_DIFFUSIVITY, 6 + 2 * shims));
}

/* ---- The survey ---- */

static bool beats(double score, uint64_t tie_break, const probe_tissue* probe) {
  return score > probe->score || (score == probe->score && tie_break > probe->tie_break);
}

static void start_group(tissue_group* group) {
  *group = (tissue_group){.least_r2_prime = INFINITY, .is_there = true};
  for (int probe = 0; probe < PROBE_TISSUES; ++probe)
    group->probes[probe].score = -INFINITY;
}

static void add_tissue(tissue_group* group, const double* voxel, int shims) {
  if (!group->is_there)
    start_group(group);
  const double r2 = rate_of(voxel[IN_T2]), r2_prime = sonde_r2_prime(voxel);
  const double* diffusivity = voxel + VOXEL_DIFFUSIVITY;
  const double trace = diffusivity[0] + diffusivity[1] + diffusivity[2];
  group->least_r2_prime = r2_prime < group->least_r2_prime ? r2_prime : group->least_r2_prime;
  group->most_r2_prime = r2_prime > group->most_r2_prime ? r2_prime : group->most_r2_prime;
  group->most_diffusivity = trace > group->most_diffusivity ? trace : group->most_diffusivity;

  double b1 = shims == 0;
  for (int part = 0; part < 2 * shims; ++part)
    b1 += voxel[VOXEL_MAPS + part] * voxel[VOXEL_MAPS + part];
  b1 *= voxel[IN_B1_SCALE] * voxel[IN_B1_SCALE];
  const double scores[PROBE_TISSUES] = {-r2,
                                        -rate_of(voxel[IN_T1]),
                                        b1,
                                        -b1,
                                        voxel[IN_OFF_RESONANCE],
                                        -voxel[IN_OFF_RESONANCE],
                                        -trace,
                                        0.0};
  const uint64_t hash = sonde_tissue_hash(voxel, shims);
  group->seen[hash >> 62] |= UINT64_C(1) << (hash & 63);
  for (int i = 0; i < PROBE_TISSUES; ++i) {
    probe_tissue* probe = &group->probes[i];
    const uint64_t tie_break = hash << 8 * i | hash >> (64 - 8 * i) % 64;
    if (!beats(scores[i], tie_break, probe))
      continue;
    probe->score = scores[i];
    probe->tie_break = tie_break;
    memcpy(probe->voxel, voxel, (size_t)(VOXEL_MAPS + 2 * shims) * sizeof *voxel);
  }
}

bool sonde_survey_has_spins(const sonde_survey* survey) {
  bool any = false;
  for (int group = 0; group < TISSUE_GROUPS; ++group)
    any |= survey->groups[group].is_there;
  return any;
}

static void include_place(sonde_survey* survey, const double place[3], bool is_first) {
  for (int axis = 0; axis < 3; ++axis) {
    survey->low[axis] =
        is_first || place[axis] < survey->low[axis] ? place[axis] : survey->low[axis];
    survey->high[axis] =
        is_first || place[axis] > survey->high[axis] ? place[axis] : survey->high[axis];
  }
}

static sonde_status check_tissues(sonde_context* context, const sonde_spins* spins) {
  if (spins->diffusivities != 1 && spins->diffusivities != 6)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Diffusivity has %d components. Give one, or a tensor's six.",
                      spins->diffusivities);
  SONDE_TRY(sonde_check_inputs(context, "T2Star", &spins->t2_star, 1, spins->size));
  return sonde_check_inputs(context, "Diffusivity", spins->diffusivity, spins->diffusivities,
                            spins->size);
}

static sonde_status survey_job(sonde_context* context, const bloch_job* job,
                               const sonde_spins* spins, double* voxels, uint8_t* groups,
                               sonde_survey* survey) {
  const int numbers = voxel_numbers_of(job);
  for (int64_t first = 0; first < job->count; first += VOXELS_IN_SURVEY) {
    const int64_t count = sonde_min(VOXELS_IN_SURVEY, job->count - first);
    SONDE_TRY(sonde_read_voxels(context, job, spins, first, count, voxels, groups));
    for (int64_t i = 0; i < count; ++i)
      if (groups[i] < TISSUE_GROUPS) {
        include_place(survey, voxels + i * numbers + IN_POSITION, !sonde_survey_has_spins(survey));
        add_tissue(&survey->groups[groups[i]], voxels + i * numbers, job->shims);
      }
  }
  return SONDE_OK;
}

sonde_status sonde_survey_spins(sonde_context* context, const sonde_bloch_params* params,
                                const sonde_waveform* waveform, const sonde_spins* spins,
                                sonde_survey* survey) {
  SONDE_BEGIN(context);
  bloch_job job;
  SONDE_TRY(sonde_fill_bloch_job(context, params, waveform, spins, &(sonde_bloch_result){0}, &job));
  sonde_status status = check_tissues(context, spins);
  survey->length_unit = spins->length_unit;
  survey->shims = spins->shims;
  survey->diffusivities = spins->diffusivities;
  const int64_t most = sonde_min(VOXELS_IN_SURVEY, job.count);
  double* voxels = sonde_allocate(context, most * voxel_numbers_of(&job), sizeof *voxels);
  uint8_t* groups = sonde_allocate(context, most, sizeof *groups);
  if (status == SONDE_OK)
    status = voxels && groups ? survey_job(context, &job, spins, voxels, groups, survey)
                              : SONDE_ERROR_MEMORY;
  sonde_free(voxels);
  sonde_free(groups);
  return sonde_close_bloch_job(context, waveform, &job, status);
}

static void join_groups(tissue_group* group, const tissue_group* other) {
  if (!group->is_there)
    start_group(group);
  for (int i = 0; i < PROBE_TISSUES; ++i)
    if (beats(other->probes[i].score, other->probes[i].tie_break, &group->probes[i]))
      group->probes[i] = other->probes[i];
  for (int word = 0; word < 4; ++word)
    group->seen[word] |= other->seen[word];
  group->least_r2_prime = fmin(group->least_r2_prime, other->least_r2_prime);
  group->most_r2_prime = fmax(group->most_r2_prime, other->most_r2_prime);
  group->most_diffusivity = fmax(group->most_diffusivity, other->most_diffusivity);
}

void sonde_join_surveys(sonde_survey* survey, const sonde_survey* other) {
  if (!sonde_survey_has_spins(other))
    return;
  include_place(survey, other->low, !sonde_survey_has_spins(survey));
  include_place(survey, other->high, false);
  for (int group = 0; group < TISSUE_GROUPS; ++group)
    if (other->groups[group].is_there)
      join_groups(&survey->groups[group], &other->groups[group]);
  survey->length_unit = other->length_unit;
  survey->shims = other->shims;
  survey->diffusivities = other->diffusivities;
}

bool sonde_has_few_tissues(const tissue_group* group) {
  int seen = 0;
  for (int word = 0; word < 4; ++word)
    seen += __builtin_popcountll(group->seen[word]);
  return seen < 200;
}
