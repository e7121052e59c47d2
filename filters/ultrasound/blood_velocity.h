/* The velocity of blood, as both kinds of Doppler take it from a flow. */
#ifndef SONDE_FILTERS_BLOOD_VELOCITY_H
#define SONDE_FILTERS_BLOOD_VELOCITY_H

#include "filters/core/stage.h"

/* The option VelocityScale, for a member of type double. */
#define VELOCITY_SCALE_OPTION(member)                                                              \
  NUMBER("VelocityScale", member, .least = -1e30, .most = 1e30, .unit = "m/s",                     \
         .help =                                                                                   \
             "One unit of the velocity. 0 takes m/s, unless that gives speeds that no blood has.")

/* Collective. Resolves VelocityArray. With no array called Velocity, the only vectors serve, such
 * as OpenFOAM's U. */
sonde_quantity select_velocity(sonde_job* job, const sonde_input* input, const char* name);

#endif
