#include "filters/io/pulseq_events.h"

#include "filters/mri/rf_profile.h"
#include "filters/mri/waveform.h"
#include "mri/bloch/waveform.h"

#include <stdlib.h>

static void add_event(sonde_job* job, pulseq_events* events, double start, double end,
                      pulseq_entry entry) {
  APPEND(job, *events, (pulseq_event){start, end, events->count, entry});
}

/* ---- Pulses ---- */

/* The frequency that lasts longest in a row becomes the pulse's offset, and leaves its shape. */
static double carrier_frequency(const sonde_waveform* rows, sonde_rf_pulse pulse) {
  double hertz = 0.0, longest = 0.0;
  for (int64_t row = pulse.first; rows->rf_frequency && row < pulse.end; ++row)
    if (rows->rf_frequency[row] != 0.0 && rows->duration[row] > longest &&
        waveform_has_rf(rows, row)) {
      hertz = rows->rf_frequency[row];
      longest = rows->duration[row];
    }
  return hertz;
}

/* Fills `samples` with the RF in Hz for each microsecond, and gives the first that is highest. */
static double complex sample_rf(const pulseq_export* from, raster_carrier frame, int64_t count,
                                double complex* samples) {
  int64_t row = raster_row_at((raster_column[]){export_column(from, NULL)}, frame.start);
  double complex peak = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    const double time = frame.start + (double)i;
    const bool stands_still = i > 0 && from->edges[row] <= time - 1 &&
                              time + 1 <= from->edges[row + 1] &&
                              waveform_value(from->rows.rf_frequency, row) == frame.hertz;
    if (stands_still) {
      samples[i] = samples[i - 1];
      continue;
    }
    const double complex rf =
        from->gamma * raster_rf(&from->rows, from->edges, frame, time, time + 1, &row);
    samples[i] = from->phase_sign < 0 ? conj(rf) : rf;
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
    if (i > 0 && samples[i] == samples[i - 1]) {
      magnitudes[i] = magnitudes[i - 1];
      turns[i] = turns[i - 1];
      continue;
    }
    const double complex relative = samples[i] / peak;
    const double turn = carg(relative) / (2 * SONDE_PI);
    magnitudes[i] = cabs(relative);
    turns[i] = samples[i] == 0.0 ? 0.0 : turn < -1e-10 ? turn + 1 : turn;
  }
  entry->at[RF_MAGNITUDE_SHAPE] = pulseq_add_shape(job, text, magnitudes, count);
  entry->at[RF_PHASE_SHAPE] = pulseq_add_shape(job, text, turns, count);
  job_free(magnitudes);
}

/* 0 for a pulse that drives all channels alike. */
static int add_shim(sonde_job* job, const pulseq_export* from, int64_t row) {
  if (from->shims.count == 0)
    return 0;
  const double* weights = shim_weights(&from->shims, waveform_shim(&from->rows, row));
  double* polar = job_allocate(job, from->shims.channels, 2 * sizeof *polar);
  bool is_plain = true;
  for (int i = 0; i < 2 * from->shims.channels; i += 2) {
    polar[i] = hypot(weights[i], weights[i + 1]);
    polar[i + 1] = from->phase_sign * atan2(weights[i + 1], weights[i]);
    is_plain = is_plain && weights[i] == 1.0 && weights[i + 1] == 0.0;
  }
  const int id = is_plain ? 0 : pulseq_add_shim(job, from->text, polar, from->shims.channels);
  job_free(polar);
  return id;
}

#define LONGEST_SHAPE 1e7 /* microseconds */

/* The pulse's first row has RF. */
static void add_pulse(sonde_job* job, const pulseq_export* from, sonde_rf_pulse pulse,
                      pulseq_events* events) {
  const double start = floor(from->edges[pulse.first]), end = ceil(from->edges[pulse.end]);
  /* A long block pulse is given by its two ends. */
  const bool is_block = pulse.end == pulse.first + 1 && end - start > 1e4 &&
                        end - start == from->edges[pulse.end] - from->edges[pulse.first];
  if (end - start > LONGEST_SHAPE && !is_block)
    fail(job, "The pulse at %g ms lasts over 10 s. Check that the times are in ms.", start / 1000);
  const int64_t count = is_block ? 2 : (int64_t)(end - start);
  const raster_carrier frame = {carrier_frequency(&from->rows, pulse), start};
  double complex* samples = job_allocate(job, count, sizeof *samples);
  const double complex peak = sample_rf(from, frame, count, samples);
  if (peak != 0.0) {
    const double center =
        round(1e6 * (from->edges[pulse.first] - start + 1000 * pulse.center)) / 1e6;
    /* Where phases keep their sign and offsets do not, the two meet at the centre. */
    const double turns = (1 + from->phase_sign) * 1e-6 * frame.hertz * center;
    pulseq_entry entry = {
        PULSEQ_RF,
        {[RF_AMPLITUDE] = cabs(peak),
         [RF_CENTER] = center,
         [RF_OFFSETS + OFFSET_FREQUENCY] = frame.hertz,
         [RF_OFFSETS + OFFSET_PHASE] = carg(peak) - 2 * SONDE_PI * (turns - round(turns)),
         [RF_USE] = "uer"[waveform_use(&from->rows, pulse.first)]}};
    add_rf_shapes(job, from->text, samples, count, peak, &entry);
    if (is_block)
      entry.at[RF_TIME_SHAPE] = pulseq_add_shape(job, from->text, (double[]){0, end - start}, 2);
    add_event(job, events, start, end, entry);
    events->at[events->count - 1].extension = add_shim(job, from, pulse.first);
  }
  job_free(samples);
}

/* Whether RF that goes on without a pause needs a new block at this row: for another shim, between
 * two block pulses, or beside a row of a second in what is too long for a shape. */
static bool starts_block(const pulseq_export* from, sonde_rf_pulse whole, int64_t first,
                         int64_t row) {
  const sonde_waveform* rows = &from->rows;
  if (!waveform_has_rf(rows, row))
    return false;
  if (waveform_shim(rows, row) != waveform_shim(rows, first))
    return true;
  const bool is_long = from->edges[whole.end] - from->edges[whole.first] > LONGEST_SHAPE &&
                       fmax(rows->duration[row - 1], rows->duration[row]) >= 1000;
  return (is_long || (waveform_value(rows->rf_center, row - 1) > 0 &&
                      waveform_value(rows->rf_center, row) > 0)) &&
         fmod(from->edges[row], PULSEQ_GRADIENT_RASTER) == 0;
}

static void add_parts(sonde_job* job, const pulseq_export* from, sonde_rf_pulse whole,
                      pulseq_events* events) {
  for (sonde_rf_pulse part = whole; part.first < whole.end; part.first = part.end) {
    for (part.end = part.first + 1;
         part.end < whole.end && !starts_block(from, whole, part.first, part.end);)
      ++part.end;
    if (part.end - part.first < whole.end - whole.first)
      part.center = sonde_pulse_center(&from->rows, part.first, part.end);
    job_poll(job);
    add_pulse(job, from, part, events);
  }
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
    add_parts(job, from, joined, events);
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
