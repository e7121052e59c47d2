/* The RF of a waveform as a Siemens .pta shape: docs/sequences.md. */
#include "filters/io/file.h"
#include "filters/io/file_names.h"
#include "filters/io/pulseq_raster.h"
#include "filters/io/writer_steps.h"
#include "filters/mri/rf_profile.h"
#include "filters/mri/waveform.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct {
  const char* path;
  double time_bandwidth, gamma;
  sonde_waveform_units waveform_units;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "The file to write."),
    NUMBER("TimeBandwidth", time_bandwidth, .most = INFINITY, .unit = "1",
           .help = "The duration times the bandwidth of one slice, from which the scanner scales "
                   "its gradient. 0 measures the strongest slice at half height."),
    WAVEFORM_UNITS_OPTION(waveform_units),
    GAMMA_OPTION(gamma),
    {0}};

static _Noreturn void refuse_without_rf(sonde_job* job) {
  fail(job, "The waveform has no RF. Give it a column B1x or B1y.");
}

/* From the first row with RF to the last. */
static sonde_rf_pulse find_rf(sonde_job* job, const sonde_waveform* rows, double gamma) {
  sonde_rf_pulse pulse = {0};
  if (!sonde_waveform_next_pulse(rows, gamma, &pulse))
    refuse_without_rf(job);
  sonde_rf_pulse all = pulse;
  while (sonde_waveform_next_pulse(rows, gamma, &pulse))
    all.end = pulse.end;
  return all;
}

static void require_one_plain_pulse(sonde_job* job, const sonde_waveform* rows, sonde_rf_pulse rf) {
  for (int64_t row = rf.first; rows->adc && row + 1 < rf.end; ++row)
    if (rows->adc[row] != 0.0)
      fail(job,
           "The waveform is a sequence with readouts, but a shape is one pulse. Save it as .seq.");
  for (int axis = 0; axis < 3; ++axis)
    for (int64_t row = rf.first; rows->gradient[axis] && row < rf.end; ++row)
      if (!(fabs(rows->gradient[axis][row] - rows->gradient[axis][rf.first]) < 1e-6))
        fail(job, "The gradient changes during the pulse, which a shape cannot hold, so a scanner "
                  "would select another slice. Save it as .seq, or remove the gradient's columns.");
}

typedef struct even_pulse {
  double complex* samples; /* microtesla */
  int64_t count;
  double duration; /* ms */
  /* The largest magnitude, and the sums of the magnitudes and of their squares. */
  double peak, magnitudes, power;
} even_pulse;

/* In samples as long as the shortest row. RF that turns is cut into hundredths of a turn, down to
 * 1 us. */
static even_pulse resample(sonde_job* job, const sonde_waveform* rows, sonde_rf_pulse rf) {
  const double* edges = waveform_edges(job, rows);
  double shortest = INFINITY;
  for (int64_t row = rf.first; row < rf.end; ++row) {
    const double hertz = rows->rf_frequency ? fabs(rows->rf_frequency[row]) : 0.0;
    const double duration = rows->duration[row];
    const double parts = fmax(fmin(ceil(0.1 * hertz * duration), round(1000 * duration)), 1.0);
    shortest = duration > 0.0 ? fmin(shortest, duration / parts) : shortest;
  }
  even_pulse pulse = {.duration = (edges[rf.end] - edges[rf.first]) / 1000};
  const double count = round(pulse.duration / shortest), step = 1000 * pulse.duration / count;
  if (!(count >= 1 && count <= 1e6))
    fail(job,
         "The pulse lasts %g ms and its shortest step %g ms. Give it rows of one length, and at "
         "most a million.",
         pulse.duration, shortest);
  pulse.count = (int64_t)count;
  pulse.samples = job_allocate(job, pulse.count, sizeof *pulse.samples);
  for (int64_t i = 0, row = rf.first; i < pulse.count; ++i) {
    const double from = edges[rf.first] + (double)i * step;
    const double complex sample = pulse.samples[i] =
        raster_rf(rows, edges, (raster_carrier){0}, from, from + step, &row);
    pulse.peak = fmax(pulse.peak, cabs(sample));
    pulse.magnitudes += cabs(sample);
    pulse.power += squared_magnitude(sample);
  }
  if (pulse.peak == 0.0)
    refuse_without_rf(job);
  return pulse;
}

/* The file's name without its extension, as the one word that the scanner takes. */
static const char* pulse_name(sonde_job* job, const char* path) {
  const char* start = path_name(path);
  const char* extension = text_or(strrchr(start, '.'), start + strlen(start));
  char* name = text_part(job, start, extension - start);
  for (char* letter = name; *letter; ++letter)
    *letter = isalnum((unsigned char)*letter) ? *letter : '_';
  return name;
}

static void write_header(sonde_job* job, const settings* s, const even_pulse* pulse,
                         sonde_writing* text) {
  const sonde_rf_profile profile = rf_profile_of(job, pulse->samples, NULL, pulse->count);
  /* A scanner scales the shape by flip angle / AMPINT. Asked for this flip, it plays this peak. */
  const double amplitude = pulse->peak * radians_per_microtesla(s->gamma, pulse->duration);
  const double flip = rf_profile_is_swept(&profile) ? rf_profile_flip(job, &profile, amplitude)
                                                    : amplitude * profile.area;
  /* REFGRAD selects 10 mm when the pulse lasts 5.12 ms. */
  const double time_bandwidth = s->time_bandwidth > 0.0 ? s->time_bandwidth : profile.width;
  const double reference_gradient = time_bandwidth / (fabs(s->gamma) * 5.12 * 0.01);
  write_text(job, text,
             "PULSENAME:\tSonde.%s\n"
             "COMMENT:\tWritten by Sonde. Duration_ms %.9f Peak_uT %.9f Flip_deg %.9f\n"
             "REFGRAD:\t%.9f\nMINSLICE:\t1.000000000\nMAXSLICE:\t200.000000000\n"
             "AMPINT:\t%.9f\nPOWERINT:\t%.9f\nABSINT:\t%.9f\n\n",
             pulse_name(job, s->path), pulse->duration, pulse->peak,
             flip / SONDE_RADIANS_PER_DEGREE, reference_gradient,
             flip / amplitude * (double)pulse->count, pulse->power / (pulse->peak * pulse->peak),
             pulse->magnitudes / pulse->peak);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_new_files* files = new_files_begin(job, s->path);
  warn_of_unwritten_steps(job, NULL);
  const sonde_timed_waveform given = waveform_of(job, 0, s->waveform_units, s->gamma);
  refuse_shims(job, &given.shims, "a shape");
  const sonde_waveform rows = given.rows;
  if (team_rank(job) != 0)
    return;
  const sonde_rf_pulse rf = find_rf(job, &rows, s->gamma);
  require_one_plain_pulse(job, &rows, rf);
  const even_pulse pulse = resample(job, &rows, rf);
  sonde_writing text = {0};
  write_header(job, s, &pulse, &text);
  for (int64_t i = 0; i < pulse.count; ++i) {
    job_progress(job, 0.9 + 0.1 * (double)i / (double)pulse.count);
    const double phase = carg(pulse.samples[i]); /* the file's run from 0 to 2 pi */
    write_text(job, &text, "%.9f\t%.9f\t; (%" PRId64 ")\n", cabs(pulse.samples[i]) / pulse.peak,
               phase < -1e-10 ? phase + 2 * SONDE_PI : fabs(phase), i);
  }
  new_file_write(job, new_file_open(job, files, s->path), text.at, text.count);
}

const sonde_stage_kind rf_shape_writer_stage = {
    .name = "RFShapeWriter",
    .summary = "Write an RF shape.",
    .purpose = "Write the RF of a waveform as a Siemens .pta shape.",
    .help =
        "The shape runs from the first row with RF to the last. Its duration, peak and flip "
        "angle go into the file's comment. A gradient that changes during the pulse is refused.",
    .file_kind = "Siemens RF shapes",
    .extensions = "pta",
    SETTINGS_FROM(options, NULL),
    .inputs = {{"Input", SONDE_PORT_TABLE, "A waveform table."}},
    .run = run};
