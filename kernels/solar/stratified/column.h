/* What the front ends for stratified atmospheres share. */
#ifndef SONDE_STRATIFIED_COLUMN_H
#define SONDE_STRATIFIED_COLUMN_H

#include "solar/stratified/job.h"

/* Temperatures in K at the standard levels, from the coolest model to the quiet Sun's. */
extern const float sonde_start_models[START_MODELS][DEPTHS];

/* Fills gas_table_floats(), for the lines of the plan. The first has this wavelength. */
sonde_status sonde_fill_column_gas(sonde_context* context, const column_plan* plan,
                                   double wavelength, float* table);

/* What the start models look like in the plan's lines. */
typedef struct reference_sun {
  double quiet_intensity; /* erg/s/cm^2/Hz/sr; the surveys' continua are in this unit */
  column_survey surveys[START_MODELS];
} reference_sun;

/* Checks the lines, and plans columns on the standard levels, with room for MOST_LEVELS. `scale`
 * multiplies the stray light. Release the plan whatever the status. */
sonde_status sonde_plan_columns(sonde_context* context, const sonde_stokes_observation* observation,
                                const sonde_atomic_line* atoms, double scale, column_plan* plan,
                                reference_sun* sun);
void sonde_release_columns(column_plan* plan);
/* The ProfileStep of a sketch, in Angstrom. */
double sonde_sketch_step(const sonde_stokes_observation* observation);
/* Makes a sketch of a copy of the observation's plan. Release it whatever the status. */
sonde_status sonde_plan_sketch(sonde_context* context, const sonde_stokes_observation* observation,
                               column_plan* sketch);
void sonde_release_sketch(column_plan* sketch);
/* `depths` are log10 tau, from the deepest. */
void sonde_set_levels(column_plan* plan, const double* depths, int levels);
static inline double standard_depth(int level) {
  return SONDE_STRATIFIED_TOP + SONDE_STRATIFIED_STEP * (DEPTHS - 1 - level);
}
/* About how long one core takes over one spectrum. */
double sonde_column_seconds(const column_plan* plan);

/* Sets each count that is 0 from the samples within the lines, and checks them all. */
sonde_status sonde_choose_nodes(sonde_context* context, const sonde_stokes_observation* observation,
                                const sonde_stratified_inversion_params* params,
                                int counts[QUANTITIES]);
/* Fills the shapes, [level][node], and the unresolved variances of a column_fit_plan. */
void sonde_shape_nodes(const int first[QUANTITIES + 1], const column_survey* quiet, float* shapes,
                       float* unresolved);

#endif
