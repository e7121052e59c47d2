/* What the front ends of the sums share: the transmit sum's tables, and lists of points. */
#ifndef SONDE_ACOUSTICS_SENDER_H
#define SONDE_ACOUSTICS_SENDER_H

#include "ultrasound/probe.h"

#include <sonde/acoustics.h>

sonde_status sonde_check_medium(sonde_context* context, const sonde_medium* medium);
/* Echoes need a pulse. */
sonde_status sonde_require_pulse(sonde_context* context, const sonde_probe* probe);

/* `transmits` are resolved. The pulse is one tap, which leaves the bins as they are. Release the
 * sender whether or not the call succeeds. */
sonde_status sonde_sender_create(sonde_context* context, const sonde_probe* probe,
                                 const sonde_medium* medium, const sonde_transmits* transmits,
                                 sender* from);
void sonde_sender_release(sender* from);

/* The least and the greatest delay of all transmits, lens included. */
void sonde_delay_range(const sender* from, double range[2]);
/* The greatest distance of a monopole from the probe's origin. */
double sonde_probe_radius(const sonde_probe* probe);

sonde_status sonde_check_sites(sonde_context* context, const sonde_sites* sites);

/* Release it with sonde_free(points->position[0]). */
sonde_status sonde_points_create(sonde_context* context, int64_t capacity, point_list* points);

/* Reads `count` sites from `first` on. A point that is not finite or too far is put at the origin
 * with the amplitude 0; the others get 1. Those that are too far are added to `too_far`. */
sonde_status sonde_read_points(sonde_context* context, const sonde_probe* probe,
                               const sonde_medium* medium, const sonde_sites* sites, int64_t first,
                               int64_t count, point_list* points, int64_t* too_far);

#endif
