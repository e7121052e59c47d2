#include "tracking/strain/match_design.h"

#include <math.h>

enum {
  LAST = SONDE_MATCHING_LEVELS - 1,
  MOST_DECIMATION = 16,
  MOST_UPSAMPLING = 128
};

/* The independent samples that a block needs along a line, and across the lines. Chance
 * correlations then stay under 0.7. */
static const double wanted_cells[2] = {6.0, 3.5};
/* With a lower correlation a period away, the envelope leaves no doubt of the crest. */
static const double doubtful_crest = 0.7;

match_level sonde_matching_level_for(const sonde_matching_params* parameters, int index,
                                     const int64_t frame_size[2]) {
  const sonde_matching_level* given = &parameters->level[index];
  const double share[2] = {0.1, 0.05}, nearest[2] = {24, 6}, farthest[2] = {256, 16};
  match_level level = {0};
  for (int axis = 0; axis < 2; ++axis) {
    const int size = (int)sonde_divide_up(frame_size[axis] * parameters->upsampling[axis],
                                          given->decimation[axis]);
    const double step = (double)given->decimation[axis] / parameters->upsampling[axis];
    int radius = given->block_radius[axis], pitch = given->block_pitch[axis];
    if (index < LAST && radius > size / 3) {
      pitch = (int)sonde_max(pitch * (size / 3) / radius, 1);
      radius = (int)sonde_max(size / 3, 2);
    }
    /* IQ is upsampled further, and its reach counts the samples of the RF that it stands for. */
    const double sample = fmin(4.0 / parameters->upsampling[axis], 1.0);
    const double reach = fmin(fmax(share[axis] * (double)frame_size[axis], nearest[axis] * sample),
                              farthest[axis] * sample);
    const int search =
        given->search_radius[axis] > 0 ? given->search_radius[axis] : (int)ceil(reach / step) + 1;
    const int count = (int)sonde_max(lround((double)(size - 2 * radius) / pitch), 1);
    level.frames.size[axis] = size;
    level.radius[axis] = radius;
    level.lags[axis] = 2 * search + 1;
    level.lattice.count[axis] = count;
    level.lattice.pitch[axis] = pitch;
    level.lattice.first[axis] = (size - 1 - (count - 1) * pitch) / 2;
    level.lattice.step[axis] = (float)step;
  }
  return level;
}

/* In the input's samples. */
static double block_length(const match_level* level, int axis) {
  return (2.0 * level->radius[axis] + 1.0) * level->lattice.step[axis];
}

/* How much longer and wider the blocks must be to hold enough speckle. One axis makes up for the
 * other. They stay within half of the frame. */
static void find_growth(const match_level* last, const speckle_survey* speckle,
                        const int64_t frame_size[2], double growth[2]) {
  double lack[2];
  for (int axis = 0; axis < 2; ++axis)
    lack[axis] = wanted_cells[axis] * speckle->cell[axis] / block_length(last, axis);
  const double most[2] = {fmax(4.0, speckle->period), 3.0};
  for (int axis = 0; axis < 2; ++axis)
    growth[axis] = fmax(fmin(fmin(lack[axis] * fmin(lack[1 - axis], 1.0), most[axis]),
                             0.5 * (double)frame_size[axis] / block_length(last, axis)),
                        1.0);
}

/* The level's axial lengths grow by `factor`, in upsampled samples. Decimation takes up what it
 * can of that, as long as it divides `pitch`. */
static void lengthen(sonde_matching_level* level, double factor, int most_thinning, int pitch) {
  int thinning =
      (int)sonde_max(sonde_min(most_thinning, MOST_DECIMATION / level->decimation[0]), 1);
  while (pitch % thinning != 0)
    --thinning;
  level->decimation[0] *= thinning;
  level->block_radius[0] = (int)lround(level->block_radius[0] * factor / thinning);
  level->block_pitch[0] = (int)lround(level->block_pitch[0] * factor / thinning);
  level->search_radius[0] = (int)lround(level->search_radius[0] * fmax(factor / thinning, 1.0));
}

match_design design_matching(const sonde_matching_params* parameters,
                             const sonde_matching_frames* frames) {
  const int64_t* size = frames->first.size;
  const bool is_iq = frames->quadrature[0].data != NULL;
  const speckle_survey speckle = parameters->fit_blocks || is_iq || parameters->refinements > 0
                                     ? survey_speckle(frames)
                                     : (speckle_survey){0};
  const match_level given = sonde_matching_level_for(parameters, LAST, size);
  match_design design = {.parameters = *parameters};
  sonde_matching_params* fitted = &design.parameters;

  /* IQ is upsampled until its RF has six samples in a period. */
  const double period = speckle.period / given.lattice.step[0];
  const int finer =
      is_iq && period > 0.0
          ? (int)fmin(ceil(6.0 / period), (double)MOST_UPSAMPLING / fitted->upsampling[0])
          : 1;
  fitted->upsampling[0] *= finer;
  double growth[2] = {1.0, 1.0};
  if (parameters->fit_blocks)
    find_growth(&given, &speckle, size, growth);
  /* Finely sampled frames are thinned to eight samples or more in a period, or in a cell. */
  const double detail = finer * (period > 0.0 ? period : speckle.cell[0] / given.lattice.step[0]);
  const int thinning = parameters->fit_blocks && detail > 20.0 ? (int)(detail / 8.0) : 1;
  const int pitch = finer * given.lattice.pitch[0];
  for (int index = SONDE_MATCHING_LEVELS - parameters->levels; index <= LAST; ++index) {
    sonde_matching_level* level = &fitted->level[index];
    const double factor = finer * growth[0];
    lengthen(level, factor, index == LAST ? (int)fmin(thinning, factor + 0.5) : (int)factor,
             index == LAST ? pitch : 0);
    level->block_radius[1] = (int)lround(level->block_radius[1] * growth[1]);
    design.levels[index] = sonde_matching_level_for(fitted, index, size);
  }

  match_level* last = &design.levels[LAST];
  const int thinned = fitted->level[LAST].decimation[0] / parameters->level[LAST].decimation[0];
  const int first = finer * given.lattice.first[0];
  const float step = last->lattice.step[0];
  last->lattice = given.lattice;
  last->lattice.step[0] = step;
  last->lattice.pitch[0] = pitch / thinned;
  last->lattice.first[0] = first / thinned;
  design.phase = first % thinned * parameters->level[LAST].decimation[0];

  const double upsampled_period = speckle.period * fitted->upsampling[0];
  design.envelope_sigma =
      fmin(fmax(2.0 * (is_iq ? 2 : fitted->upsampling[0]), 0.2 * upsampled_period),
           (FILTER_WEIGHTS - 3) / 6.0);
  design.period =
      speckle.crest > doubtful_crest && speckle.period > 2.8 * step ? speckle.period : 0.0;
  design.cells =
      block_length(last, 0) * block_length(last, 1) / fmax(speckle.cell[0] * speckle.cell[1], 1e-3);
  /* Where the blocks could not grow enough, chance reaches higher. */
  const double lack = 0.8 * wanted_cells[0] * wanted_cells[1] / design.cells;
  if (parameters->fit_blocks && lack > 1.0)
    fitted->minimum_correlation =
        tanh(atanh(fmin(fitted->minimum_correlation, 0.999)) * sqrt(lack));
  /* Between aliased samples a wrong crest can match best, though never as well as this. */
  if (is_iq && speckle.overlap < 0.12)
    fitted->minimum_correlation = fmax(fitted->minimum_correlation, 0.85);
  design.band_offset = speckle.offset;
  return design;
}
