/* What sonde_carry() hands to its driver. */
#ifndef SONDE_ACOUSTICS_CARRIER_JOB_H
#define SONDE_ACOUSTICS_CARRIER_JOB_H

#include "core/dispatch.h"
#include "core/flow_field.h"

#include <sonde/carrier.h>

struct sonde_carrier {
  flow_field field;  /* its weights are the squares of the reflectivities over the greatest */
  double brightest;  /* that reflectivity */
  double speed_unit; /* the m/s in a unit of length a ms */
};

typedef struct carry_job {
  const sonde_carrier* carrier;
  int64_t steps, count;
  float step; /* ms */
  sonde_moving_scatterer* scatterers;
  float* found;
} carry_job;

typedef sonde_status carry_driver(sonde_context*, const carry_job*);
SONDE_DECLARE_VARIANTS(carry_driver, sonde_carry_f32);

#endif
