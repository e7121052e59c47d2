#include "filters/mri/spins.h"

#include "filters/mri/waveform_units.h"

/* In ms. The longest T1 in the body, that of cerebrospinal fluid, is about as many seconds. */
#define SHORTEST_USUAL_T1 5

#define SETTINGS sonde_spin_settings
const sonde_option spin_options[] = {
    GROUP("Spins"),
    CHOICE("LengthUnit", length_unit, .initial = "Auto", .choices = LENGTH_UNIT_CHOICES,
           .recorded = "LengthScale", .flags = STAGE_READS_IT,
           .help =
               "The unit of the input's coordinates, at whose origin the gradients vanish. Auto "
               "takes what the input records, or else mm if that is plausible."),
    QUANTITY("T1", t1, "The longitudinal relaxation time in ms; 0 or infinity for none.",
             .most = INFINITY, .flags = OR_NOT_FINITE, .unit = "ms"),
    QUANTITY("T2", t2, "The transverse relaxation time in ms; 0 or infinity for none.",
             .most = INFINITY, .flags = OR_NOT_FINITE, .unit = "ms"),
    ARRAY_UNIT("Relaxation", "T1 T2 T2Star", "ms s", SHORTEST_USUAL_T1, INFINITY),
    QUANTITY("OffResonance", off_resonance,
             "The frequency offset in Hz; a positive one lowers the phase with time.",
             .least = -INFINITY, .most = INFINITY, .unit = "Hz"),
    QUANTITY("B1Scale", b1_scale, "The true RF amplitude over the waveform's.", .initial = "1",
             .least = -INFINITY, .most = INFINITY, .unit = "1", .usual = {0, 20}),
    ARRAY_UNIT("B1Scale", "B1Scale", "Fraction Percent", 0, 20),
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
  const double t1 = *quantities[SPINS_T1].constant;
  if (t1 > 0.0 && t1 < SHORTEST_USUAL_T1 && !job_allows_unusual(job))
    warn(job,
         "T1 is %g ms, so the spins relax a thousand times faster than in tissue. If you meant "
         "seconds, give T1 and T2 in ms; else switch AllowUnusualValues on.",
         t1);
  quantities[SPINS_OFF_RESONANCE] = input_select(job, input, "OffResonance", s->off_resonance.array,
                                                 &s->off_resonance.constant, 1);
  quantities[SPINS_B1_SCALE] =
      input_select(job, input, "B1Scale", s->b1_scale.array, &s->b1_scale.constant, 1);
  quantities[SPINS_INITIAL] =
      input_select(job, input, "InitialMagnetization", s->initial.array, s->initial.constant, 3);
}

/* ---- The unit of length ---- */

sonde_vector sampled_span(sonde_job* job, const sonde_waveform* rows, double gamma) {
  const int64_t samples = sonde_waveform_sample_count(rows);
  const sonde_mark mark = job_mark(job);
  double* k[3];
  for (int axis = 0; axis < 3; ++axis)
    k[axis] = job_allocate(job, samples, sizeof(double));
  job_check(job, sonde_waveform_trajectory(job_context(job), rows, gamma, NULL, k));
  sonde_vector span = {0};
  for (int axis = 0; axis < 3; ++axis)
    span.at[axis] = 2.0 * largest_double(job, k[axis], samples);
  job_rewind(job, mark);
  return span;
}

/* What a sequence images, it resolves: spins that lie within half a cycle of its finest pattern are
 * a point to it. Spoilers wind further than readouts, so they count only where nothing is read. */
static void refuse_absurd_size(sonde_job* job, const sonde_waveform* rows, double gamma,
                               double metres) {
  sonde_vector low, high;
  input_bounds(job, job_input(job, 0), &low, &high);
  const sonde_vector extent = vector_scaled(vector_difference(high, low), metres);
  const double longest = largest_double(job, extent.at, 3);
  const sonde_vector lobes = largest_lobes(rows, gamma);
  if (!(dot(extent.at, lobes.at) > 0.0))
    return;
  if (longest > 20.0)
    fail(job,
         "Input would be %.3g m long, which no scanner holds. Scale it with Transform, or set "
         "LengthUnit if it is that large.",
         longest);
  if (fmax(largest_double(job, low.at, 3), largest_double(job, high.at, 3)) * metres > 1e-3)
    return;
  const sonde_vector sampled = sampled_span(job, rows, gamma);
  const double read = dot(extent.at, sampled.at), wound = dot(extent.at, lobes.at);
  if ((read > 0.01 * wound ? read : wound) < 0.5)
    fail(job,
         "Input would be only %.3g mm long, far less than the gradients resolve. Set LengthUnit to "
         "m, or to mm if it is that small.",
         1e3 * longest);
}

double spins_length_unit(sonde_job* job, const sonde_spin_settings* s, const sonde_waveform* rows,
                         double gamma) {
  const double metres = input_millimetres(job_input(job, 0), s->length_unit, 1.0) / 1e3;
  if (s->length_unit == AUTO_LENGTH_UNIT)
    refuse_absurd_size(job, rows, gamma, metres);
  return metres;
}

/* ---- To and from the kernels ---- */

sonde_spins spins_of(const sonde_fields* values, double length_unit) {
  sonde_spins spins = sonde_spins_defaults();
  spins.length_unit = length_unit;
  spins.t1 = *values[SPINS_T1].at;
  spins.t2 = *values[SPINS_T2].at;
  spins.off_resonance = *values[SPINS_OFF_RESONANCE].at;
  spins.b1_scale = *values[SPINS_B1_SCALE].at;
  fields_store(values[SPINS_INITIAL], spins.initial);
  return spins;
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
