/* Pulsed Doppler of a flow. Units as in sonde/transducer.h, but the flow's time is in seconds, and
 * the pulse repetition frequency and Doppler shifts are in kHz. Motion towards the probe gives a
 * positive shift. */
#ifndef SONDE_DOPPLER_H
#define SONDE_DOPPLER_H

#include <sonde/acoustics.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sonde_doppler_params {
  sonde_medium medium;
  double gate[3];     /* in the probe's frame; the origin for the transmit's focus */
  double gate_length; /* along the beam; 0 for one instant */
  double prf;
  int64_t pulses;     /* in a spectrum */
  int64_t scatterers; /* in a spectrum */
  double angle;       /* between the beam and the flow, for turning shifts into velocities */
  double baseline;    /* the middle of the frequency axis, as a share of the PRF */
  double wall_filter; /* smaller shifts are removed */
  uint64_t seed;
  /* How many spectra will be asked for. If they are many, the sample volume is tabulated once. */
  int64_t spectra;
} sonde_doppler_params;

SONDE_API sonde_doppler_params sonde_doppler_defaults(void);

/* The active elements send the probe's own transmit, and receive with the same weights, focused on
 * the gate. The probe must outlive the plan. */
typedef struct sonde_doppler_plan sonde_doppler_plan;

SONDE_API sonde_status sonde_doppler_plan_create(sonde_context* context,
                                                 const sonde_doppler_params* params,
                                                 const sonde_probe* probe,
                                                 sonde_doppler_plan** plan);
SONDE_API void sonde_doppler_plan_destroy(sonde_doppler_plan* plan);

typedef struct sonde_doppler_info {
  double gate[3]; /* in the world */
  /* The box that holds the sample volume: corner + a edges[0] + b edges[1] + c edges[2] in the
   * world, for a, b and c from 0 to 1. The last edge lies along the beam. */
  double corner[3], edges[3][3];
  double first_shift, shift_step; /* of a spectrum's bins */
  double velocity_per_shift;
} sonde_doppler_info;

SONDE_API const sonde_doppler_info* sonde_doppler_plan_describe(const sonde_doppler_plan* plan);

/* The gate's complex sample of a scatterer with reflectivity 1 at each site: the sum over the
 * receiving elements of the analytic RF. NaN where a site cannot be used. */
SONDE_API sonde_status sonde_doppler_sample(sonde_context* context, const sonde_doppler_plan* plan,
                                            const sonde_sites* sites, const sonde_field iq[2]);

/* Velocities on a lattice with perpendicular steps, in the world, interpolated linearly in space
 * and time. Along an axis with one node the flow is the same everywhere. There is no blood beyond
 * the lattice, nor at nodes whose velocity is zero or not finite; such nodes have no weight in
 * space. */
typedef struct sonde_flow {
  int64_t size[3];
  double origin[3], step[3][3];
  int64_t frames;
  const double* time;          /* rising; before the first and after the last those frames hold */
  const sonde_field* velocity; /* three SONDE_FLOAT32 arrays for each frame */
} sonde_flow;

/* Powers are those of one scatterer of reflectivity 1 in each mm^3 of blood. */
typedef struct sonde_doppler_result {
  double* power;      /* for each bin, speckled as a scanner shows it; may be NULL */
  double* mean_power; /* nearly free of speckle, and the source of the rest; may be NULL */
  double total_power;
  double mean_shift; /* both are 0 if there is no blood */
  double peak_shift; /* that 97.5% of the power stays within, on the side of the mean */
} sonde_doppler_result;

/* The spectrum of the pulses around `time`. Each `draw` has scatterers of its own. */
SONDE_API sonde_status sonde_doppler_spectrum(sonde_context* context,
                                              const sonde_doppler_plan* plan,
                                              const sonde_flow* flow, double time, uint64_t draw,
                                              sonde_doppler_result* result);

#ifdef __cplusplus
}
#endif

#endif
