/* What the stages that play a waveform on spins share: options, quantities and results. */
#ifndef SONDE_FILTERS_SPINS_H
#define SONDE_FILTERS_SPINS_H

#include "filters/mri/waveform.h"

typedef struct sonde_spin_settings {
  int length_unit;
  sonde_scalar_setting t1, t2, off_resonance, b1_scale;
  sonde_vector_setting initial;
} sonde_spin_settings;

/* For INCLUDE(), of a sonde_spin_settings and of a sonde_bloch_params. Each starts a group. */
extern const sonde_option spin_options[], bloch_solver_options[];

/* The first of a stage's quantities. Its own follow them. */
enum {
  SPINS_T1,
  SPINS_T2,
  SPINS_OFF_RESONANCE,
  SPINS_B1_SCALE,
  SPINS_INITIAL,
  SPINS_QUANTITIES
};
/* Collective. Fills the first SPINS_QUANTITIES, from the first input. */
void spins_select(sonde_job* job, const sonde_spin_settings* settings, sonde_quantity* quantities);
/* Collective. The metres in a unit of the first input's coordinates. While LengthUnit is Auto, it
 * refuses spins that are absurdly small or large for the waveform's gradients. */
double spins_length_unit(sonde_job* job, const sonde_spin_settings* settings,
                         const sonde_waveform* rows, double gamma);
/* In 1/m: how far the samples spread along each axis of k-space. */
sonde_vector sampled_span(sonde_job* job, const sonde_waveform* rows, double gamma);
/* From the values of the quantities. The spins are not placed yet. */
sonde_spins spins_of(const sonde_fields* values, double length_unit);

/* The first rows of a port's arrays. */
#define MAGNETIZATION_ARRAYS                                                                       \
  {"Transverse", "as the proton density", "The magnitude of Mx + i My."},                          \
      {"Magnetization", "as the proton density", "Mx, My and Mz, in the rotating frame.", 3},      \
      {"Phase", "degrees", "The angle of Mx + i My."}, {                                           \
    "Valid", "1",                                                                                  \
        "0 where a spin has a value that is not finite, or a negative time or diffusivity.",       \
        .type = SONDE_UINT8                                                                        \
  }
enum {
  MAGNETIZATION_ARRAY_COUNT = 4
};
/* Those rows, with the type that the solver computes in. */
void magnetization_specs(sonde_type precision, sonde_array_spec specs[MAGNETIZATION_ARRAY_COUNT]);
/* Has the kernel fill those arrays. */
sonde_bloch_result magnetization_result(const sonde_fields arrays[MAGNETIZATION_ARRAY_COUNT]);

#endif
