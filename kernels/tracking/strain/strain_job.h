/* The strain of one box of a lattice, as every back end sees it. It is computed in double
 * precision, so that a large rigid shift costs no digits. */
#ifndef SONDE_STRAIN_STRAIN_JOB_H
#define SONDE_STRAIN_STRAIN_JOB_H

#include "core/dispatch.h"

#include <sonde/strain.h>

enum {
  SLIP_RADIUS = 2,  /* links to either side, with which one is compared */
  PLANE_MARGIN = 8, /* the widest lane */
  MOST_TRANSFERS = 32
};

/* Planes of the lattice. A link joins a sample to the next along an axis: 1 if it holds, else 0. */
enum {
  PLANE_VECTOR = 0,
  PLANE_LINKS = 3,
  PLANE_GRADIENT = 6,
  LATTICE_PLANES = 15
};
/* Planes of the results, which lie on the lattice or on the points. */
enum {
  PLANE_TENSOR = 0,
  PLANE_PRINCIPAL = 6,
  PLANE_SHEAR = 8,
  PLANE_NORMAL = 9,
  PLANE_VALID = 12,
  RESULT_PLANES = 13,
  PLANE_POSITION = RESULT_PLANES,
  PLANE_DEFORMATION = PLANE_POSITION + 3,
  POINT_PLANES = PLANE_DEFORMATION + 9
};

/* Item i of plane p lies at origin + p * plane + i. */
typedef struct plane_set {
  int64_t origin, plane, count;
} plane_set;

typedef struct strain_box {
  double* memory;
  plane_set lattice, results;
  bool has_points;
  int64_t size[3], stride[3];
  int64_t reach;                            /* how far along the list a sample reads */
  double origin[3], unit[3][3], spacing[3]; /* a flat axis has a unit vector of 0 */
  int dimensions, axes[3];                  /* those that are not flat come first */
  sonde_strain_params parameters;
} strain_box;

typedef struct strain_transfer {
  sonde_field field;
  int64_t origin, count;
} strain_transfer;

typedef struct strain_job {
  strain_box box; /* on the GPU, the driver provides its memory */
  int64_t memory_doubles;
  strain_transfer inputs[MOST_TRANSFERS], outputs[MOST_TRANSFERS];
  int input_count, output_count;
} strain_job;

typedef sonde_status strain_driver(sonde_context* context, const strain_job* job);
SONDE_DECLARE_VARIANTS(strain_driver, sonde_strain_f64);

#endif
