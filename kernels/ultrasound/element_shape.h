/* Recognises the surface that a probe's monopoles stand for. */
#ifndef SONDE_ACOUSTICS_ELEMENT_SHAPE_H
#define SONDE_ACOUSTICS_ELEMENT_SHAPE_H

#include "core/context.h"

#include <sonde/transducer.h>

/* What all elements of a regular aperture share. Each is flat, with its height along the probe's y.
 */
typedef struct element_shape {
  bool is_known;
  bool is_ellipse;  /* else a rectangle */
  bool faces_ahead; /* all normals are +z */
  double half[2];   /* of the width and the height; line sources have no height */
  /* A single row of monopoles shows no second side, and may be meant as separate points. This is
   * then the longer side of their cells, and else 0. */
  double row_cell;
  double lens, lens_curvature; /* the lens delays by lens + lens_curvature y^2 */
} element_shape;

/* Sets probe->shape if each element is the same even grid of monopoles, in any order, and then
 * widens the elements' bounds to their edges. */
sonde_status sonde_recognise_elements(sonde_context* context, sonde_probe* probe);

/* Cuts a cell down to its part inside the disc of diameter 1 round the origin. Moves `centre` to
 * that part's centroid, and gives its share of the cell. */
double sonde_clip_to_disc(double centre[2], const double side[2]);

#endif
