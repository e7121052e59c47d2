#include "filters/io/pulseq_events.h"

#include "filters/mri/rf_profile.h"
#include "filters/mri/waveform.h"

#include <stdlib.h>

static void add_event(sonde_job* job, pulseq_events* events, double start, double end,
                      pulseq_entry entry) {
  APPEND(job, *events, (pulseq_event){start, end, events->count, entry});
}

/* ---- Pulses ---- */

/* Fills `samples` with the RF in Hz for each microsecond, and gives the first that is highest. */
static double complex sample_rf(const pulseq_export* from, double start, int64_t count,
                                double complex* samples) {
  const raster_column x = export_column(from, from->rows.b1[0]);
  const raster_column y = export_column(from, from->rows.b1[1]);
  double complex peak = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    const double time = start + (double)i;
    samples[i] = from->gamma * raster_mean(&x, time, time + 1) +
                 I * (from->phase_sign * from->gamma * raster_mean(&y, time, time + 1));
    if (squared_magnitude(samples[i]) > (1 + 1e-10) * squared_magnitude(peak))
      peak = samples[i];
  }
  return peak;
}

/* With the peak's phase taken out, the pulses of a spoiled train share their shapes. */
static void add_rf_shapes(sonde_job* job, pulseq_text* text, const double complex* samples,
                          int64_t count, double complex peak, pulseq_entry* entry) {
  double *magnitudes = job_allocate(job, 2 * count, sizeof(double)), *turns = magnitudes + count;
  for (int64_t i = 0; i < count; ++i) {
    const double complex relative = samples[i] / peak;
    const double turn = carg(relative) / (2 * SONDE_PI);
    magnitudes[i] = cabs(relative);
    turns[i] = samples[i] == 0.0 ? 0.0 : turn < -1e-10 ? turn + 1 : turn;
  }
  entry->at[RF_MAGNITUDE_SHAPE] = pulseq_add_shape(job, text, magnitudes, count);
  entry->at[RF_PHASE_SHAPE] = pulseq_add_shape(job, text, turns, count);
  job_free(magnitudes);
}

static void add_pulse(sonde_job* job, const pulseq_export* from, sonde_rf_pulse pulse,
                      pulseq_events* events) {
  const double start = floor(from->edges[pulse.first]), end = ceil(from->edges[pulse.end]);
  if (end - start > 1e7)
    fail(job, "The pulse at %g ms lasts over 10 s. Check that the times are in ms.", start / 1000);
  const int64_t count = (int64_t)(end - start);
  double complex* samples = job_allocate(job, count, sizeof *samples);
  const double complex peak = sample_rf(from, start, count, samples);
  if (peak != 0.0) {
    const double center = from->edges[pulse.first] - start + 1000 * pulse.center;
    const int use = from->rows.rf_use ? (int)from->rows.rf_use[pulse.first] : SONDE_RF_UNKNOWN;
    pulseq_entry entry = {PULSEQ_RF,
                          {[RF_AMPLITUDE] = cabs(peak),
                           [RF_CENTER] = round(1e6 * center) / 1e6,
                           [RF_OFFSETS + OFFSET_PHASE] = carg(peak),
                           [RF_USE] = "uer"[use]}};
    add_rf_shapes(job, from->text, samples, count, peak, &entry);
    add_event(job, events, start, end, entry);
  }
  job_free(samples);
}

/* A block holds one pulse and ends on the gradient raster, so pulses that share a cell of that
 * raster are joined. */
static void find_pulses(sonde_job* job, const pulseq_export* from, pulseq_events* events) {
  sonde_rf_pulse pulse = {0};
  for (bool more = sonde_waveform_next_pulse(&from->rows, from->gamma, &pulse); more;) {
    sonde_rf_pulse joined = pulse;
    while ((more = sonde_waveform_next_pulse(&from->rows, from->gamma, &pulse)) &&
           floor(from->edges[pulse.first] / PULSEQ_GRADIENT_RASTER) <
               ceil(from->edges[joined.end] / PULSEQ_GRADIENT_RASTER))
      joined.end = pulse.end;
    add_pulse(job, from, joined, events);
  }
}

/* ---- Readouts ---- */

/* The id of the shape of the phases less the first, or 0 if they are all the same. */
static int add_phase_shape(sonde_job* job, pulseq_text* text, sonde_numbers phases) {
  const double first = phases.at[0];
  bool varies = false;
  for (int64_t i = 0; i < phases.count; ++i) {
    phases.at[i] -= first;
    varies = varies || phases.at[i] != 0.0;
  }
  return varies ? pulseq_add_shape(job, text, phases.at, phases.count) : 0;
}

/* A sample lies in the middle of its dwell. The dwell is a multiple of 0.1 microseconds, and the
 * first starts on a whole one. Gives how far a sample had to move for that. */
static double add_readout(sonde_job* job, pulseq_text* text, sonde_numbers times,
                          sonde_numbers phases, pulseq_events* events) {
  const double count = (double)times.count, first = times.at[0];
  const double spacing = count > 1 ? (times.at[times.count - 1] - first) / (count - 1)
                                   : 2 * (first - floor(first - 0.05));
  const double tenths = fmax(round(10 * spacing), 1.0), dwell = tenths / 10;
  const double start = fmax(round(first - dwell / 2), 0.0);
  double moved = 0.0;
  for (int64_t i = 0; i < times.count; ++i)
    moved = fmax(moved, fabs(start + ((double)i + 0.5) * dwell - times.at[i]));
  if (moved > 1.0)
    fail(job,
         "The samples from %g ms on do not fit a Pulseq readout. Space them evenly, by a multiple "
         "of 0.1 us, or tell their readouts apart in a column Readout.",
         first / 1000);
  pulseq_entry entry = {PULSEQ_ADC,
                        {[ADC_SAMPLES] = count,
                         [ADC_DWELL] = 100 * tenths,
                         [ADC_OFFSETS + OFFSET_PHASE] = phases.at[0]}};
  entry.at[ADC_PHASE_SHAPE] = add_phase_shape(job, text, phases);
  add_event(job, events, start, start + count * dwell, entry);
  return moved;
}

static void find_readouts(sonde_job* job, const pulseq_export* from, pulseq_events* events) {
  const sonde_waveform* rows = &from->rows;
  const sonde_labels* labels = waveform_labels(job, rows, from->gamma);
  sonde_numbers times = {0}, phases = {0};
  double moved = 0.0;
  for (int64_t row = 0, sample = 0; sample < labels->samples; ++row) {
    if (rows->adc[row] == 0.0)
      continue;
    const double degrees = rows->adc_phase ? rows->adc_phase[row] : 0.0;
    APPEND(job, times, from->edges[row + 1]);
    APPEND(job, phases, from->phase_sign * degrees * SONDE_RADIANS_PER_DEGREE);
    if (++sample < labels->samples && labels->readout[sample] == labels->readout[sample - 1])
      continue;
    moved = fmax(moved, add_readout(job, from->text, times, phases, events));
    times.count = phases.count = 0;
  }
  if (moved > 1e-3)
    warn(job,
         "Samples were moved by up to %g us. To keep them, start each readout's first dwell on a "
         "whole microsecond.",
         moved);
}

static int compare_events(const void* untyped_a, const void* untyped_b) {
  const pulseq_event *a = untyped_a, *b = untyped_b;
  const int order = compare_numbers(&a->start, &b->start);
  return order != 0 ? order : (a->number > b->number) - (a->number < b->number);
}

pulseq_events pulseq_find_events(sonde_job* job, const pulseq_export* from) {
  pulseq_events events = {0};
  find_pulses(job, from, &events);
  find_readouts(job, from, &events);
  if (events.count > 0)
    qsort(events.at, (size_t)events.count, sizeof *events.at, compare_events);
  return events;
}
