/* Strain along directions that turn from place to place: a vessel wall's, and a sector's beams. */
#ifndef SONDE_FILTERS_DIRECTIONS_H
#define SONDE_FILTERS_DIRECTIONS_H

#include "filters/core/stage.h"
#include "filters/tracking/lumen.h"

typedef struct wall_settings {
  bool about_centre;
  double centre[3], axis[3];
} wall_settings;
extern const sonde_option wall_options[];

#define LUMEN_PORT                                                                                 \
  {                                                                                                \
    "Lumen", SONDE_PORT_DATA_SET,                                                                  \
        "A vessel's outline, for the radial and circumferential strain: lines, a flat surface, "   \
        "points in their order, or one point as its centre.",                                      \
        .optional = true                                                                           \
  }

/* A unit vector across the wall, or along the beam, for each place. All are at right angles to
 * `axis`. They are NaN where there is no direction, as at a centre. */
typedef struct strain_directions {
  sonde_numbers vectors;
  sonde_vector axis;
  lumen_outline outline; /* that they come from, if any */
} strain_directions;

/* Whether the options, or the input at `port`, give a wall. */
bool has_wall(sonde_job* job, const wall_settings* wall, int port);
/* Collective. `places` has x, y and z of each; `lumen` may be NULL. */
strain_directions wall_directions(sonde_job* job, const wall_settings* wall,
                                  const sonde_input* lumen, const sonde_grid* grid,
                                  sonde_numbers places);

/* Whether the notes tell of beams that do not run along an axis of the plane. */
bool has_slanted_beams(const sonde_notes* notes, const sonde_grid* grid);
strain_directions beam_directions(sonde_job* job, const sonde_notes* notes, const sonde_grid* grid,
                                  sonde_numbers places);

/* Writes n.E.n, t.E.t and n.E.t into those of `results` that have data, for t = axis x n. With a
 * deformation gradient less the identity, t is carried along by it, and n stays across t. */
void project_strain(sonde_job* job, const strain_directions* directions, sonde_fields tensor,
                    sonde_fields gradient, const sonde_field results[3]);

#endif
