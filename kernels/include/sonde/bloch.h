/* Bloch simulation: dM/dt = gamma M x B, with relaxation, in the rotating frame.
 * A real B1 tips +z towards +y, and Mx + i My precesses as exp(-i gamma Bz t). */
#ifndef SONDE_BLOCH_H
#define SONDE_BLOCH_H

#include <sonde/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The proton's gyromagnetic ratio over 2 pi, in MHz/T. */
#define SONDE_PROTON_GAMMA 42.577478

typedef enum sonde_rf_use {
  SONDE_RF_UNKNOWN = 0,
  SONDE_RF_EXCITATION = 1,
  SONDE_RF_REFOCUSING = 2
} sonde_rf_use;

/* One row for each interval of constant field. A NULL column is zero; start from {0}. */
typedef struct sonde_waveform {
  int64_t rows;
  const double* duration;    /* ms */
  const double* b1[2];       /* x and y, in microtesla */
  const double* gradient[3]; /* mT/m */
  const double* adc;         /* 1: the signal is sampled at the row's end */
  const double* adc_phase;   /* degrees; the sample is multiplied by exp(-i adc_phase) */
  const double* rf_use;      /* a sonde_rf_use */
} sonde_waveform;

/* Spin (i, j, k) lies at origin + i step[0] + j step[1] + k step[2] + position(i, j, k). */
typedef struct sonde_spins {
  int64_t size[3];
  double origin[3];
  double step[3][3];
  sonde_field position[3];
  double length_unit; /* metres for each unit of these coordinates; 0.001 by default */

  sonde_field proton_density; /* the equilibrium magnetisation */
  sonde_field t1, t2;         /* ms; 0 for no relaxation */
  sonde_field off_resonance;  /* Hz */
  sonde_field b1_scale;
  sonde_field initial[3]; /* the magnetisation at the start, over the proton density */

  sonde_field signal_weight; /* how much each spin counts in the signal: 0 for a ghost */
  int coils;
  const sonde_field* sensitivities; /* real and imaginary part for each coil; NULL for 1 */
} sonde_spins;

typedef enum sonde_bloch_solver {
  SONDE_BLOCH_EXACT = 0, /* exact for rows of any length */
  SONDE_BLOCH_CRANK_NICOLSON = 1
} sonde_bloch_solver;

typedef struct sonde_bloch_params {
  double gamma; /* MHz/T */
  sonde_bloch_solver solver;
  sonde_type precision; /* SONDE_FLOAT32 or SONDE_FLOAT64 */
} sonde_bloch_params;

/* Start from {0}: what has no data is not computed. A spin whose values are not finite, or whose
 * T1 or T2 is negative, gets NaN and a zero in `valid`, and adds nothing to the signal. */
typedef struct sonde_bloch_result {
  sonde_field magnetization[3]; /* after the last row */
  sonde_field transverse;       /* |Mx + i My| */
  sonde_field phase;            /* of Mx + i My, in degrees */
  sonde_field valid;
  double* signal; /* the sum of sensitivity times Mx + i My: [sample][coil][real, imaginary] */
} sonde_bloch_result;

/* No spins, of unit density, at rest along +z, without relaxation, seen by one coil. */
SONDE_API sonde_spins sonde_spins_defaults(void);
SONDE_API sonde_bloch_params sonde_bloch_defaults(void);

SONDE_API sonde_status sonde_bloch_simulate(sonde_context* context,
                                            const sonde_bloch_params* params,
                                            const sonde_waveform* waveform,
                                            const sonde_spins* spins,
                                            const sonde_bloch_result* result);

SONDE_API int64_t sonde_waveform_sample_count(const sonde_waveform* waveform);

/* Each sample's time since the start (ms) and its k (1/m), such that a spin at r gives
 * exp(-2 pi i k.r). k is 0 at an excitation's peak and changes sign at a refocusing pulse's. A
 * pulse of unknown use refocuses if it follows an excitation and its area is above 135 degrees.
 * `time` and the elements of `k` may be NULL. */
SONDE_API sonde_status sonde_waveform_trajectory(sonde_context* context,
                                                 const sonde_waveform* waveform, double gamma,
                                                 double* time, double* const k[3]);

#ifdef __cplusplus
}
#endif

#endif
