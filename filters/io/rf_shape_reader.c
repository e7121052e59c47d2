/* A scanner's RF shape as a waveform: docs/sequences.md. */
#include "filters/io/file.h"
#include "filters/io/rf_shape.h"
#include "filters/mri/rf_profile.h"
#include "filters/mri/waveform.h"

#include <stdlib.h>

typedef struct {
  const char* path;
  double duration, flip_angle, peak, gradient, gamma;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "The .pta or .RF file."),
    NUMBER("PulseDuration", duration, .most = INFINITY, .unit = "ms", .usual = {0.03, 500},
           .help = "0 takes that of a file written by Sonde, or else 5.12."),
    NUMBER("FlipAngle", flip_angle, .most = INFINITY, .unit = "degrees",
           .help = "In the strongest slice. 0 takes that of a file written by Sonde, or else 180 "
                   "for an adiabatic pulse and 90 for any other."),
    NUMBER("PeakB1", peak, .most = INFINITY, .unit = "microtesla", .usual = {0.05, INFINITY},
           .help = "Unless it is 0, it sets the amplitude in place of Flip Angle."),
    NUMBER("SliceGradient", gradient, .least = -1e12, .most = 1e12, .unit = "mT/m",
           .usual = {0.05, 1e4}, .help = "Gz during the pulse."),
    GAMMA_OPTION(gamma),
    {0}};

static rf_shape_format format_of(sonde_job* job, const char* path, const char* contents) {
  const char* name = text_lower(job, path);
  if (text_ends_with(name, ".pta") || strstr(contents, "PULSENAME:"))
    return RF_SHAPE_SIEMENS;
  if (!text_ends_with(name, ".rf"))
    fail(job, "The format of '%s' is unknown. Name a Siemens file .pta, and a Varian file .RF.",
         path);
  return RF_SHAPE_VARIAN;
}

/* A file's samples, in its own units. */
typedef struct stored_shape {
  rf_shape file;
  double complex* values;
  double* lengths;
  double length, highest; /* the lengths' sum, and the largest magnitude */
} stored_shape;

static void check_magnitudes(sonde_job* job, const char* path, double sum, double stated) {
  if (sum == 0.0)
    fail_with(job, SONDE_ERROR_FILE, "'%s' holds no RF: all its samples are 0. Check FileName.",
              path);
  if (stated > 0.0 && fabs(sum - stated) > 1e-4 * stated)
    fail_with(job, SONDE_ERROR_FILE,
              "The magnitudes of '%s' add up to %g, but its ABSINT is %g. Copy the whole file, or "
              "correct its header.",
              path, sum, stated);
}

static stored_shape read_shape(sonde_job* job, const char* path) {
  const sonde_writing text = file_read(job, path, 1 << 27);
  stored_shape shape = {0};
  const bool parsed =
      rf_shape_parse(text.at, (size_t)text.count, format_of(job, path, text.at), &shape.file);
  job_defer(job, free, shape.file.samples);
  if (!parsed)
    fail_with(job, SONDE_ERROR_FILE, "'%s' %s", path, shape.file.error);
  job_free(text.at);

  shape.values = job_allocate(job, shape.file.count, sizeof *shape.values);
  shape.lengths = job_allocate(job, shape.file.count, sizeof *shape.lengths);
  double magnitudes = 0.0;
  for (int64_t i = 0; i < shape.file.count; ++i) {
    const rf_shape_sample sample = shape.file.samples[i];
    shape.values[i] = sample.magnitude * unit_phasor(sample.phase);
    shape.length += shape.lengths[i] = sample.length;
    shape.highest = fmax(shape.highest, fabs(sample.magnitude));
    magnitudes += sample.length * fabs(sample.magnitude);
  }
  check_magnitudes(job, path, magnitudes, shape.file.stated_magnitude_sum);
  return shape;
}

/* As rf_profile.h counts it, for the flip angle that is set or implied. */
static double amplitude_for(sonde_job* job, const settings* s, const sonde_rf_profile* profile,
                            bool adiabatic) {
  if ((adiabatic || rf_profile_is_swept(profile)) &&
      (s->flip_angle == 0.0 || s->flip_angle == 180.0)) {
    const double amplitude = rf_profile_inverting_amplitude(job, profile);
    if (isnan(amplitude))
      fail(
          job,
          "The pulse in '%s' is adiabatic, and no amplitude makes it invert its slice. Set PeakB1.",
          s->path);
    return amplitude;
  }
  const double flip = (s->flip_angle > 0.0 ? s->flip_angle : 90.0) * SONDE_PI / 180.0;
  const double amplitude = flip / profile->area;
  if (adiabatic ||
      (flip <= SONDE_PI && fabs(rf_profile_flip(job, profile, amplitude) / flip - 1.0) > 0.15))
    fail(job,
         "The flip angle of the pulse in '%s' does not follow from its area, as is so for "
         "adiabatic pulses. Set PeakB1.",
         s->path);
  return amplitude;
}

/* In microtesla. The peak that Sonde's writer states keeps its flip angle at another duration. */
static double choose_peak(sonde_job* job, const settings* s, const rf_shape* file,
                          const sonde_rf_profile* profile, double duration) {
  const double stated = file->peak * file->duration / duration;
  if (s->peak > 0.0)
    return s->peak;
  if (s->flip_angle == 0.0 && stated > 0.0)
    return stated;
  return amplitude_for(job, s, profile, file->adiabatic) /
         radians_per_microtesla(s->gamma, duration);
}

static sonde_waveform rows_of(sonde_job* job, const stored_shape* shape, double duration,
                              double peak, double gradient) {
  const int64_t count = shape->file.count;
  double* durations = job_allocate(job, count, 4 * sizeof(double));
  double *x = durations + count, *y = x + count, *gz = y + count;
  for (int64_t i = 0; i < count; ++i) {
    durations[i] = duration * shape->lengths[i] / shape->length;
    x[i] = peak / shape->highest * creal(shape->values[i]);
    y[i] = peak / shape->highest * cimag(shape->values[i]);
    gz[i] = gradient;
  }
  return (sonde_waveform){.rows = count, .duration = durations, .b1 = {x, y}, .gradient[2] = gz};
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  require_gamma(job, s->gamma);
  if (!job_holds_tables(job))
    return;
  const stored_shape shape = read_shape(job, s->path);
  const rf_shape* file = &shape.file;
  const double duration = s->duration > 0.0      ? s->duration
                          : file->duration > 0.0 ? file->duration
                                                 : 5.12;
  const sonde_rf_profile profile = rf_profile_of(job, shape.values, shape.lengths, file->count);
  const double peak = choose_peak(job, s, file, &profile, duration);
  const double area = profile.area * shape.length;
  if (file->stated_area > 0.0 && file->stated_area < 0.7 * area && !rf_profile_is_swept(&profile))
    warn(job,
         "'%s' has an AMPINT of %g, but its strongest slice has %g. A scanner would play it %g "
         "times too strongly: save it again.",
         s->path, file->stated_area, area, area / file->stated_area);
  const sonde_waveform rows = rows_of(job, &shape, duration, peak, s->gradient);
  job_check(job, sonde_waveform_check(job_context(job), &rows, s->gamma));
  output_waveform(job, 0, &rows);
}

const sonde_stage_kind rf_shape_reader_stage = {
    .name = "RFShapeReader",
    .summary = "Read a scanner's RF shape.",
    .purpose =
        "Read a Siemens .pta or a Varian .RF shape as a waveform, for Sonde Bloch Simulation.",
    .help = "The output is a table with a row for each sample. The files hold neither times nor "
            "fields, so the properties give them.",
    .file_kind = "Siemens and Varian RF shapes",
    .extensions = "pta RF rf",
    SETTINGS_FROM(options, NULL),
    .outputs = {{.gives = SONDE_PORT_TABLE, .arrays = waveform_arrays, .chart = "Waveform"}},
    .run = run};
