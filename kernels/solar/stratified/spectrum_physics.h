/* A column's whole spectrum and its derivatives, as the instrument records them. */
#ifndef SONDE_STRATIFIED_SPECTRUM_PHYSICS_H
#define SONDE_STRATIFIED_SPECTRUM_PHYSICS_H

#include "solar/stratified/column_physics.h"
#include "solar/stratified/response_physics.h"

/* Writes one column of the fine grid's rows, for the lanes' points from `first` on. */
LANE_FUNCTION void store_fine(const column_plan* plan, const workspace* space, int first,
                              int column, const lane stokes[4], real factor) {
  real values[4][LANE_COUNT];
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    lane_store(values[s], factor * stokes[s]);
  real* row = space->fine + INT64_C(4) * first * space->width + column;
  for (int i = 0; i < LANE_COUNT && first + i < plan->lines.model.points; ++i) {
    LANE_UNROLL
    for (int s = 0; s < 4; ++s, row += space->width)
      *row = values[s][i];
  }
}

/* The spectral profile, on the first `columns` of each row. These lie on the lanes. */
LANE_FUNCTION void record_rows(const column_plan* plan, const workspace* space, int columns) {
  const stokes_model* model = &plan->lines.model;
  const int vectors = (columns + LANE_COUNT - 1) / LANE_COUNT;
  const int64_t width = space->width;
  CREW_WAIT();
  SHARE_EACH(item, model->taps > 1 ? model->samples * vectors : 0) {
    const int sample = item / vectors, column = item % vectors * LANE_COUNT;
    const spectra fine = {space->fine + column, 4 * width, width};
    lane stokes[4];
    blur(model, fine, sample, 0, 4, stokes);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      lane_store(space->rows + (4 * sample + s) * width + column, stokes[s]);
  }
  CREW_WAIT();
}

/* Of a prepared column. The spectrum is the first column of the rows, whose width must hold a lane.
 */
LANE_FUNCTION void record_spectrum(const column_plan* plan, const workspace* space) {
  SHARE_LANES(first, plan->lines.model.points) {
    polarised_light light = entering_light(space->runs, true);
    LANE_KEEP_LOOP
    for (int level = 0; level < plan->levels; ++level) {
      const real* point = point_of(plan, space, level);
      step_to(
          point,
          absorption_at(&plan->lines.model.lines, point, plan->offsets + first, plan->point_stride),
          &light);
    }
    lane stokes[4];
    emerging_stokes(&light, stokes);
    store_fine(plan, space, first, 0, stokes, REAL(1));
  }
  record_rows(plan, space, 1);
}

#ifdef __CUDACC__
/* Where each point has its own climber, the profile reads the derivatives where they were carried,
 * on the chip. Each member records one sample. */
LANE_FUNCTION void record_carried(const stokes_model* model, const workspace* space, int columns,
                                  real factor) {
  CREW_WAIT();
  SHARE_EACH(sample, model->samples) {
    for (int first = 0; first < columns; first += 4) {
      stokes_lanes sums[4] = {}; /* [Stokes].at[column] */
      for (int tap = 0; tap < model->taps; ++tap) {
        const real weight = factor * model->response[sample * model->taps + tap];
        LANE_UNROLL
        for (int i = 0; i < 4; ++i) {
          const stokes_lanes light = space->carried[min(first + i, columns - 1) * space->climbers +
                                                    model->first_tap[sample] + tap];
          LANE_UNROLL
          for (int s = 0; s < 4; ++s)
            sums[s].at[i] += weight * light.at[s];
        }
      }
      LANE_UNROLL
      for (int s = 0; s < 4; ++s)
        *(stokes_lanes*)(space->rows + (4 * sample + s) * space->width + first) = sums[s];
    }
  }
  CREW_WAIT();
}
#endif

/* Of a prepared column. The rows get the derivative by each node and then the spectrum, all times
 * `factor`. */
LANE_FUNCTION void record_responses(const column_plan* plan, const node_table* nodes,
                                    const workspace* space, real factor) {
  const int count = nodes->first[QUANTITIES];
  const bool in_one_round = CREW_SIZE > 1 && plan->lines.model.points == space->climbers;
  SHARE_LANES(first, plan->lines.model.points) {
    stokes_lanes light;
    climb_with_responses(plan, nodes, space, plan->offsets + first, light.at);
    *carried_of(space, count) = light;
    for (int column = 0; column <= count && !in_one_round; ++column)
      store_fine(plan, space, first, column, carried_of(space, column)->at, factor);
  }
#ifdef __CUDACC__
  if (in_one_round)
    return record_carried(&plan->lines.model, space, count + 1, factor);
#endif
  record_rows(plan, space, count + 1);
}

LANE_FUNCTION bool is_tilt(int quantity) {
  return quantity == OF_INCLINATION || quantity == OF_AZIMUTH;
}

/* Fills the levels from the caller's planes, [quantity][plane], which are followed by the
 * wavelength shift. False if they cannot be used. */
LANE_FUNCTION bool load_column(const column_synthesis_plan* plan, const workspace* space,
                               pixel_values given) {
  static const real limits[QUANTITIES] = {REAL(1e8), REAL(1e6), REAL(1e6),
                                          REAL(1e6), REAL(1e4), REAL(1e4)};
  bool unusable = !(fabsf(*value_at(given, (int64_t)QUANTITIES * plan->planes)) < REAL(1e3));
  SHARE_EACH(level, space->level_stride) {
    const level_source source =
        plan->sources[level < plan->column.levels ? level : plan->column.levels - 1];
    LANE_UNROLL
    for (int quantity = 0; quantity < QUANTITIES; ++quantity) {
      const real above = *value_at(given, quantity * plan->planes + source.above);
      real change = *value_at(given, quantity * plan->planes + source.below) - above;
      if (quantity == OF_AZIMUTH) /* it may wrap round between two planes */
        change -= REAL(180) * rintf(change / REAL(180));
      const real value = above + source.share * change;
      unusable = unusable || !(fabsf(value) < limits[quantity]) ||
                 (quantity == OF_TEMPERATURE && value < GAS_COLDEST);
      level_values(space, quantity)[level] = is_tilt(quantity) ? value * RADIANS_PER_DEGREE : value;
    }
  }
  return !CREW_ANY(unusable);
}

LANE_FUNCTION void synthesize_column(const column_synthesis_plan* plan, const workspace* space,
                                     pixel_values given, spectra out, real* valid) {
  const bool usable = load_column(plan, space, given);
  if (usable) {
    prepare_column(&plan->column, space, NULL,
                   *value_at(given, (int64_t)QUANTITIES * plan->planes));
    record_spectrum(&plan->column, space);
  }
  SHARE_EACH(row, 4 * plan->column.lines.model.samples) {
    *spectra_at(out, row / 4, row % 4) =
        usable ? space->rows[(int64_t)row * space->width] : REAL(NAN);
  }
  if (CREW_RANK == 0)
    *valid = usable ? REAL(1) : REAL(0);
}

#endif
