/* The inside of a Doppler plan. Places are in the gate's frame: from the gate, with z along the
 * beam. */
#ifndef SONDE_ACOUSTICS_DOPPLER_PLAN_H
#define SONDE_ACOUSTICS_DOPPLER_PLAN_H

#include "ultrasound/flow_frame.h"
#include "ultrasound/sender.h"

/* The gate's sample on a lattice, less a plane wave of `turns` for each mm. What is left changes
 * slowly enough for cubic interpolation. */
typedef struct volume_table {
  int64_t size[3];
  double origin[3], spacing[3], turns[3];
  float* values; /* complex; NULL if each sample is summed anew */
} volume_table;

struct sonde_doppler_plan {
  sonde_doppler_params params;
  sonde_doppler_info info;
  const sonde_probe* probe;
  gate_job job;           /* without points */
  double gate[3];         /* in the probe's frame */
  double axes[3][3];      /* likewise */
  double range;           /* from the middle of the active elements to the gate */
  double low[3], high[3]; /* the box that holds the sample volume */
  volume_table table;
};

/* `places` has three floats for each point, and `samples` two. */
sonde_status sonde_sum_at_places(sonde_context* context, const sonde_doppler_plan* plan,
                                 const float* places, int64_t count, float* samples);

/* Finds the box, and tabulates the sample volume if that saves work. */
sonde_status sonde_map_sample_volume(sonde_context* context, sonde_doppler_plan* plan);
void sonde_interpolate_volume(const volume_table* table, const float place[3], float sample[2]);

/* A scatterer's stay in the box. */
typedef struct track {
  int32_t first, count; /* pulses */
  int64_t tries;        /* to find blood for it and those before it */
} track;

typedef struct track_list {
  track* tracks;
  float* places; /* [scatterer][pulse][axis] */
  double volume; /* of the blood that each scatterer stands for; an area for line sources */
} track_list;

sonde_status sonde_trace_scatterers(sonde_context* context, const sonde_doppler_plan* plan,
                                    const flow_frame* frames, int64_t count, double time,
                                    uint64_t seed, track_list* found);

#endif
