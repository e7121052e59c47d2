/* The inside of a probe. All of it is in the probe's own frame. */
#ifndef SONDE_ACOUSTICS_PROBE_H
#define SONDE_ACOUSTICS_PROBE_H

#include "ultrasound/element_shape.h"
#include "ultrasound/job.h"

#include <sonde/transducer.h>

/* Beyond this distance or delay, single precision loses the phase. */
enum {
  MOST_WAVELENGTHS = 20000
};

typedef struct probe_element {
  double centre[3], normal[3];
  double area;        /* 0 if the element has no monopoles */
  double variance[3]; /* of its monopoles' places */
  double lens_delay;  /* the mean */
} probe_element;

struct sonde_probe {
  sonde_probe_info info;
  int64_t count;
  /* Both are in the order of the elements. In the probe's own transmit `own` takes the place of
   * `monopoles`, if the delay or the weight varies inside an element; else it is NULL. */
  monopole *monopoles, *own;
  int32_t* element_of;
  probe_element* elements;
  emitter_group* groups;    /* of each element */
  double *delay, *weight;   /* of each element */
  double own_lead, own_lag; /* how far `own` is ahead of `monopoles`, or behind, at the most */
  double nearest; /* at this distance a monopole gives what its area would at its centre */
  element_shape shape;
  sonde_summation summation;
  element_table* table; /* the last one used, or NULL; see sonde_borrow_table() */
};

static inline sonde_status sonde_check_sound_speed(sonde_context* context, double speed) {
  return sonde_check_range(context, "SoundSpeed", speed, 50.0, 20000.0, "m/s");
}

sonde_status sonde_check_emission(sonde_context* context, const sonde_emission* emission);

/* Real RF must be sampled at twice the upper edge of the probe's band. */
sonde_status sonde_check_sampling(sonde_context* context, const sonde_probe* probe,
                                  double sampling);

/* The probe's own transmit if there are none. Fails unless each has an active element. */
sonde_status sonde_resolve_transmits(sonde_context* context, const sonde_probe* probe,
                                     const sonde_transmits* given, sonde_transmits* resolved);

/* 0 for an element that is off. */
double sonde_transmit_weight(const sonde_probe* probe, const sonde_transmits* transmits,
                             int64_t transmit, int64_t element);

void sonde_to_probe_frame(const sonde_probe* probe, const double world[3], double local[3]);

#endif
