/* The lattice of the sites, and with it the band in which a state is heard.
 *
 * Across a slice, each voxel is cut into layers. For an oblique slice the voxels' columns are moved
 * along themselves, so that the layers of all columns lie in the same planes. Where other pulses
 * select finer than a voxel, it is cut into parts. Lengths are in the unit of the coordinates. */
#ifndef SONDE_GRAPH_BAND_H
#define SONDE_GRAPH_BAND_H

#include "mri/graph/timeline.h"
#include "mri/graph/tissues.h"

/* In turns along an axis. A sample on the band's edge is heard, however its k was rounded. */
#define HALF_BAND 0.502

/* Where a kind of pulse acts. */
typedef struct graph_slab {
  double normal[3], center, half_width;
} graph_slab;

typedef struct graph_band {
  /* From site to site. A state is heard while it winds at most half a turn along each. */
  double axes[3][3];
  double duals[3][3];
  double farthest[3];   /* the sites' largest coordinates along the axes */
  bool is_selective[3]; /* some pulse tells the sites apart along it */
  int parts[3];
  double voxel_steps[3][3];
  GROWING(graph_slab) slabs; /* shared by copies */

  int across;       /* the axis of the layers, or -1; the rest is for that */
  int layers;       /* in a voxel */
  double normal[3]; /* the following are lengths along it */
  double depth;     /* of a voxel */
  double start;     /* of layer 0 */
  double tissue[2]; /* from where to where there is any */
  double slices[2], probed[2], taper;
  double reach;     /* the most that a pulse winds from its centre, in turns for each unit */
  double thickness; /* of the slice through which a flat lattice's tissue goes on; else 0 */
} graph_band;

/* With `for_signal`, sites fill the voxels as the pulses need. Else they are the voxels' centres.
 * Free the slabs even after a failure. */
sonde_status sonde_find_band(sonde_context* context, const graph_timeline* timeline,
                             const sonde_survey* survey, bool for_signal, graph_band* band);
/* The same with another number of layers in a voxel. */
graph_band sonde_band_with_layers(const graph_band* band, int layers);

static inline double layer_spacing(const graph_band* band) { return band->depth / band->layers; }
static inline double layer_place(const graph_band* band, int64_t layer) {
  return band->start + ((double)layer + 0.5) * layer_spacing(band);
}
/* The first layer at or beyond a place. Ties, which rounding would decide, go one way. */
static inline int64_t layer_from(const graph_band* band, double place) {
  return (int64_t)ceil((place - band->start) / layer_spacing(band) - 0.5000137);
}
/* Falls from 1 to 0 at the ends of what is probed, so that they give no echoes of their own. */
double sonde_layer_taper(const graph_band* band, int64_t layer);
/* The point of a layer in the column through `point`. */
void sonde_move_to_layer(const graph_band* band, int64_t layer, double point[3]);

#endif
