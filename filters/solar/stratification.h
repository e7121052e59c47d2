/* A coarse sample of a simulated atmosphere, and what it shows: whether the units and the vertical
 * are plausible, and where the photosphere lies. */
#ifndef SONDE_STRATIFICATION_H
#define SONDE_STRATIFICATION_H

#include <sonde/rays.h>

enum {
  SONDE_SURVEY_SIDE = 5, /* columns along each lateral axis, from one face to the other */
  SONDE_SURVEY_COLUMNS = SONDE_SURVEY_SIDE * SONDE_SURVEY_SIDE,
  SONDE_SURVEY_LEVELS = 96 /* from the bottom to the top; a thin grid repeats its levels */
};

/* In the input's own units. */
typedef struct sonde_plasma_survey {
  double temperature[SONDE_SURVEY_COLUMNS][SONDE_SURVEY_LEVELS];
  double density[SONDE_SURVEY_COLUMNS][SONDE_SURVEY_LEVELS];
} sonde_plasma_survey;

/* The grid's sample that the survey wants for one column and level. */
void sonde_survey_sample(const sonde_ray_grid* grid, int column, int level, int64_t sample[3]);

/* Which of the grid's settings are mere defaults: neither set nor recorded. Only these are doubted.
 */
typedef struct sonde_guessed {
  bool length_scale, temperature_scale, density_scale, vertical_axis;
} sonde_guessed;

/* Refuses sizes, temperatures and densities that no solar plasma has. */
sonde_status sonde_check_plasma_units(sonde_context* context, const sonde_ray_grid* grid,
                                      const sonde_plasma_survey* survey, sonde_guessed guessed);

/* Refuses a corona that is as dense throughout as one in SI units would seem. */
sonde_status sonde_check_corona(sonde_context* context, const sonde_ray_grid* grid,
                                const sonde_plasma_survey* survey, sonde_guessed guessed);

/* Refuses a stratified grid whose top is opaque. Else gives the height, along up and in the
 * coordinates' unit, under which the grid's sides cut through the photosphere and the interior:
 * minus infinity if they do not. */
sonde_status sonde_find_photosphere(sonde_context* context, const sonde_ray_grid* grid,
                                    const sonde_plasma_survey* survey, sonde_guessed guessed,
                                    double* height);

/* Gives NaN in all planes of the `images`, and 0 in the `flags`, to the pixels whose rays come in
 * through an open side below `height`. The gas that would hide those is not in the grid. The fields
 * cover the window. */
sonde_status sonde_hide_interior(sonde_context* context, const sonde_ray_grid* grid,
                                 const sonde_view* view, double height,
                                 const sonde_pixel_window* window, const sonde_field* images,
                                 int image_count, const sonde_field* flags, int flag_count);

#endif
