/* What a simulated signal records of its spins, so that its image can be placed and scaled as they
 * are. All lengths here are in metres, and all axes are unit vectors. */
#ifndef SONDE_FILTERS_PHANTOM_H
#define SONDE_FILTERS_PHANTOM_H

#include "filters/core/points.h"
#include "filters/core/stage.h"

typedef struct sonde_phantom {
  double bounds[3][2];      /* the least and the greatest x, y and z */
  double steps[3][3];       /* of the lattice; 0 along a flat axis, and for spins on no lattice */
  sonde_mean_sample sample; /* of a grid or a mesh */
  bool fills_voxels;        /* else its spins are points */
} sonde_phantom;

/* Collective. Notes the first input's spins on the k-space table of `port`. */
void record_phantom(sonde_job* job, int port, const sonde_quantity* quantities, int64_t count,
                    double metres_per_unit);
/* Collective. Has the samples of a grid or a mesh count by their volume, and notes its mean. */
sonde_mean_sample weigh_phantom(sonde_job* job, int port, sonde_batches* batches,
                                double metres_per_unit);
/* NULL for measured data. */
const sonde_phantom* phantom_of(sonde_job* job, const sonde_notes* notes);

/* The middle of a field of view along an axis. That is the phantom's middle, or for a phantom wider
 * than the field the place nearest the isocentre. It lies on a spin where there is a lattice. */
double phantom_center(const sonde_phantom* phantom, sonde_vector axis, double field_of_view);

/* How many spins lie in a voxel with these edges along `axes`. Along an axis where the image's
 * `size` is 1, the edge is a slice's thickness or infinite: it holds at most all layers of spins,
 * and of point spins at least one. */
double phantom_spins_in_voxel(const sonde_phantom* phantom, const sonde_vector axes[3],
                              const double edges[3], const int64_t size[3]);

#endif
