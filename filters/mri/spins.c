#include "filters/mri/spins.h"

#include "filters/core/points.h"

#define SETTINGS sonde_spin_settings
const sonde_option spin_options[] = {
    GROUP("Spins"),
    CHOICE("LengthUnit", length_unit, .choices = LENGTH_UNIT_CHOICES,
           .help = "The unit of the input's coordinates. The gradients vanish at its origin."),
    QUANTITY("T1", t1, "The longitudinal relaxation time in ms; 0 or infinity for none.",
             .most = INFINITY, .flags = OR_NOT_FINITE, .unit = "ms"),
    QUANTITY("T2", t2, "The transverse relaxation time in ms; 0 or infinity for none.",
             .most = INFINITY, .flags = OR_NOT_FINITE, .unit = "ms"),
    QUANTITY("OffResonance", off_resonance,
             "The frequency offset in Hz; a positive one lowers the phase with time.",
             .least = -INFINITY, .most = INFINITY, .unit = "Hz"),
    QUANTITY("B1Scale", b1_scale, "The true RF amplitude over the waveform's.", .initial = "1",
             .least = -INFINITY, .most = INFINITY, .unit = "1"),
    QUANTITY("InitialMagnetization", initial,
             "The three components of the magnetisation at the start, over the proton density.",
             .initial = "0 0 1", .least = -INFINITY, .most = INFINITY, .unit = "1"),
    {0}};
#undef SETTINGS

#define SETTINGS sonde_bloch_params
const sonde_option bloch_solver_options[] = {
    GROUP("Solver"),
    CHOICE("Solver", solver, .choices = "Exact CrankNicolson",
           .help = "Exact holds for rows of any length. CrankNicolson turns too slowly where a row "
                   "turns the spins far; it serves to reproduce results made with it."),
    CHOICE("Precision", precision, .choices = "Single Double",
           .help = "Of the arithmetic and of the output. Single is good to about 1e-4 and several "
                   "times as fast."),
    GAMMA_OPTION(gamma),
    {0}};
_Static_assert(SONDE_FLOAT32 == 0 && SONDE_FLOAT64 == 1, "the numbers of Precision's choices");

void spins_select(sonde_job* job, const sonde_spin_settings* s, sonde_quantity* quantities) {
  const sonde_input* input = job_input(job, 0);
  quantities[SPINS_T1] = input_select(job, input, "T1", s->t1.array, &s->t1.constant, 1);
  quantities[SPINS_T2] = input_select(job, input, "T2", s->t2.array, &s->t2.constant, 1);
  quantities[SPINS_OFF_RESONANCE] = input_select(job, input, "OffResonance", s->off_resonance.array,
                                                 &s->off_resonance.constant, 1);
  quantities[SPINS_B1_SCALE] =
      input_select(job, input, "B1Scale", s->b1_scale.array, &s->b1_scale.constant, 1);
  quantities[SPINS_INITIAL] =
      input_select(job, input, "InitialMagnetization", s->initial.array, s->initial.constant, 3);
}

sonde_spins spins_of(const sonde_spin_settings* s, const sonde_fields* values) {
  sonde_spins spins = sonde_spins_defaults();
  spins.length_unit = spins_metres_per_unit(s);
  spins.t1 = *values[SPINS_T1].at;
  spins.t2 = *values[SPINS_T2].at;
  spins.off_resonance = *values[SPINS_OFF_RESONANCE].at;
  spins.b1_scale = *values[SPINS_B1_SCALE].at;
  fields_store(values[SPINS_INITIAL], spins.initial);
  return spins;
}

double spins_metres_per_unit(const sonde_spin_settings* s) {
  return millimetres_in(s->length_unit) / 1e3;
}

void magnetization_specs(sonde_type precision, sonde_array_spec specs[MAGNETIZATION_ARRAY_COUNT]) {
  static const sonde_array_spec rows[MAGNETIZATION_ARRAY_COUNT] = {MAGNETIZATION_ARRAYS};
  for (int i = 0; i < MAGNETIZATION_ARRAY_COUNT; ++i) {
    specs[i] = rows[i];
    specs[i].type = rows[i].type == SONDE_UINT8 ? SONDE_UINT8 : precision;
  }
}

sonde_bloch_result magnetization_result(const sonde_fields arrays[MAGNETIZATION_ARRAY_COUNT]) {
  sonde_bloch_result result = {
      .transverse = *arrays[0].at, .phase = *arrays[2].at, .valid = *arrays[3].at};
  fields_store(arrays[1], result.magnetization);
  return result;
}
