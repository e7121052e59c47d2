/* The velocity of an image or a mesh, at all its time steps, as the kernels take it. */
#ifndef SONDE_FILTERS_FLOW_LATTICE_H
#define SONDE_FILTERS_FLOW_LATTICE_H

#include "filters/core/stage.h"

#include <sonde/flow.h>

/* The option TimeScale, for a member of type double. */
#define FLOW_TIME_SCALE_OPTION(member)                                                             \
  NUMBER("TimeScale", member, .most = INFINITY, .unit = "s", .recorded = "TimeScale",              \
         .flags = STAGE_READS_IT,                                                                  \
         .help = "One unit of the input's time; 0 takes its field data TimeScale, or else 1 "      \
                 "unless all times are whole numbers.")
/* The seconds in a unit of these time steps. Fails if that cannot be told. */
double flow_time_unit(sonde_job* job, double time_scale, const sonde_notes* notes,
                      sonde_numbers steps);

typedef struct sonde_flow_request {
  const sonde_quantity* quantities;  /* all that the stage has selected */
  int64_t quantity_count, velocity;  /* and the velocity's number among them */
  double length_unit, velocity_unit; /* in m and m/s */
  double time_scale;                 /* as the option */
  double start;                      /* the input's time that becomes 0; NaN for its first step */
  double slowest;                    /* m/s; what is never faster is still */
  sonde_vector mesh_spacing;         /* of the lattice for an input that is no image */
  bool is_image;                     /* or as evenly spaced */
} sonde_flow_request;

/* The same on every rank, and in the job's memory. */
typedef struct sonde_flow_lattice {
  sonde_velocity_field flow; /* with a count of 0 if nothing moves */
  double fastest;            /* component, in the input's unit */
  uint8_t* moves;            /* for each voxel of the lattice */
  sonde_vector bounds[2];
  const sonde_flow_request* request;
} sonde_flow_lattice;

/* Whether the first input's velocity is read at all its time steps. */
bool flow_is_series(sonde_job* job, const sonde_quantity* velocity);
/* Collective. Of the first input, which is an image, or a mesh of solids, or one of areas that is
 * flat along x, y or z. An image keeps its own lattice. A series repeats. */
sonde_flow_lattice flow_lattice_of(sonde_job* job, const sonde_flow_request* request);
/* Collective. Another quantity of the first input, as a list with a tuple for each moving voxel. */
sonde_fields flow_lattice_values(sonde_job* job, const sonde_flow_lattice* lattice,
                                 const sonde_quantity* quantity);
/* Whether a moving voxel lies within `reach` voxels of a point, along each axis. */
bool flow_lattice_reaches(const sonde_flow_lattice* lattice, sonde_vector point, double reach);

#endif
