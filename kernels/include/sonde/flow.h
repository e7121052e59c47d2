/* A velocity field, and the MR signal of the tissue that it carries: docs/flow.md. */
#ifndef SONDE_FLOW_H
#define SONDE_FLOW_H

#include <sonde/bloch.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Voxel (i, j, k) lies at origin + i step[0] + j step[1] + k step[2]. The flow fills the voxels
 * that are listed, and goes on without end along an axis of size 1. Start from {0}. */
typedef struct sonde_velocity_field {
  int64_t size[3];
  double origin[3];
  double step[3][3];
  double length_unit; /* metres for each unit of these coordinates */

  int64_t count;
  const int64_t* voxels; /* rising, and counted with i fastest */

  int64_t frames;
  const float* velocity; /* m/s along the world's axes: [frame][voxel][3] */
  /* Of several frames: their rising times, and the period with which they repeat, which is longer
   * than they span. The velocity is linear in between. All in ms, and a waveform starts at 0. */
  const double* times;
  double period;
} sonde_velocity_field;

/* In both calls `tissue` has the size (count, 1, 1), with a value for each of the flow's voxels.
 * Its positions and velocities are not read. The proton density moves with the flow, and all else
 * stays in place. What enters is at equilibrium, and has the density of the inlet. The arithmetic
 * is in single precision, whatever the parameters say. */

/* Gives the signal as sonde_bloch_result has it. A voxel counts as the mean over its spins, or in a
 * flat lattice as their integral through the slice over its thickness. The signals of parts 0 to
 * `parts` - 1 add up to the whole. */
SONDE_API sonde_status sonde_flow_signal(sonde_context* context, const sonde_bloch_params* params,
                                         const sonde_waveform* waveform,
                                         const sonde_velocity_field* flow,
                                         const sonde_spins* tissue, int part, int parts,
                                         double* signal);

/* Gives the magnetisation that lies at `count` points after the last row, or NaN outside the flow.
 * Both arrays are packed vectors. */
SONDE_API sonde_status sonde_flow_magnetization(sonde_context* context,
                                                const sonde_bloch_params* params,
                                                const sonde_waveform* waveform,
                                                const sonde_velocity_field* flow,
                                                const sonde_spins* tissue, int64_t count,
                                                const double* points, float* magnetization);

#ifdef __cplusplus
}
#endif

#endif
