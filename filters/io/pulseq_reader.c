/* A Pulseq sequence as a waveform: docs/sequences.md. */
#include "filters/io/file.h"
#include "filters/io/pulseq_delays.h"
#include "filters/io/pulseq_rows.h"
#include "filters/mri/waveform.h"
#include "mri/bloch/pathways.h"

#include <stdlib.h>

typedef struct {
  const char* path;
  sonde_texts soft_delays;
  double b0, gamma;
  bool conjugates;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "The .seq file."),
    TEXTS("SoftDelays", soft_delays,
          .help = "Values for the sequence's soft delays, by name and in ms, as in TE=30. The "
                  "field data SoftDelayNames and SoftDelayDefaults list those of the file."),
    NUMBER("B0", b0, .initial = "3", .most = 1e3, .flags = BELOW_MOST, .unit = "T",
           .help = "The scanner's field. It matters only for offsets in ppm, such as a fat "
                   "saturation's."),
    SWITCH("ConjugatePhases", conjugates, .initial = "1",
           .help = "On, a rising phase acts as a positive frequency offset, as Pulseq defines it. "
                   "Switch it off only to compare with KomaMRI, which keeps the phases' sign but "
                   "not the offsets'."),
    GAMMA_OPTION(gamma),
    {0}};

static void release_file(void* file) { pulseq_release(file); }

static void record_sequence(sonde_job* job, const pulseq_file* file, const pulseq_rows* rows) {
  record_text(job, "PulseqVersion",
              text_of(job, "%d.%d.%d", file->version[0], file->version[1], file->version[2]));
  record_number(job, "Blocks", (double)file->tables[PULSEQ_BLOCKS].count);
  record_number(job, "RFEvents", (double)rows->pulses);
  record_number(job, "ADCEvents", (double)rows->readouts);
  if (*file->name.text)
    record_text(job, "SequenceName", file->name.text);
  if (file->field_of_view[0] > 0.0)
    record_numbers(job, "FieldOfView", file->field_of_view, 3);
}

/* It is done here, while the blocks still tell where each pulse ends. */
static void find_uses(sonde_job* job, const pulseq_rows* rows, double gamma) {
  pulse_intervals found;
  job_check(job, sonde_find_pathways(job_context(job), &rows->waveform, gamma, &found));
  for (int64_t i = 0; i < found.count; ++i) /* one that the file gives another use stays 0 */
    found.at[i].is_marked = rows->uses[found.at[i].pulse.first] >= 0;
  sonde_write_uses(found, rows->uses);
  sonde_free(found.at);
  for (int64_t row = 0; row < rows->waveform.rows; ++row)
    rows->uses[row] = rows->uses[row] < 0 ? SONDE_RF_UNKNOWN : rows->uses[row];
}

/* The first drives all channels alike. A shim's phase adds to the pulse's, so it has that sign. */
static sonde_shims shims_of(sonde_job* job, const pulseq_file* file, double phase_sign) {
  const pulseq_table* table = &file->tables[PULSEQ_SHIMS];
  const int channels = (int)table->values[SHIM_CHANNELS];
  double *weights = NEW(job, double, 2 * (table->count + 1) * channels), *next = weights;
  for (int channel = 0; channel < channels; ++channel, next += 2)
    next[0] = 1.0;
  for (int64_t shim = 0; shim < table->count; ++shim) {
    const double* polar = file->tables[PULSEQ_SHIM_VALUES].values +
                          (int64_t)table->values[shim * table->width + SHIM_FIRST];
    for (int channel = 0; channel < channels; ++channel, polar += 2) {
      *next++ = polar[0] * cos(polar[1]);
      *next++ = polar[0] * sin(phase_sign * polar[1]) + 0.0;
    }
  }
  return (sonde_shims){(int)table->count + 1, channels, weights};
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  require_gamma(job, s->gamma);
  if (!job_holds_tables(job))
    return;
  const sonde_writing text = file_read(job, s->path, INT64_C(1) << 31);
  pulseq_file* file = NEW(job, pulseq_file, 1);
  job_defer(job, release_file, file);
  const sonde_watch watch = {job_reports_progress, job};
  job_progress_span(job, 0.0, 0.2);
  const bool parsed = pulseq_parse(text.at, (size_t)text.count, watch, file);
  job_progress_span(job, 0.2, 1.0);
  job_free(text.at);
  const pulseq_scanner scanner = {s->gamma, s->b0, s->conjugates ? -1.0 : 1.0};
  pulseq_rows rows = {0};
  const bool played = parsed && pulseq_set_delays(job, file, s->soft_delays) &&
                      pulseq_make_rows(file, &scanner, watch, &rows);
  job_defer(job, free, rows.memory);
  job_poll(job);
  if (!played)
    fail_with(job, SONDE_ERROR_FILE, "'%s', %s", s->path, file->error);
  if (*file->warning)
    warn(job, "'%s' %s.", s->path, file->warning);
  find_uses(job, &rows, s->gamma);
  const sonde_output table = output_waveform(job, 0, &rows.waveform);
  if (rows.waveform.rf_shim)
    output_shims(job, &table, &rows.waveform,
                 (sonde_shims[]){shims_of(job, file, scanner.phase_sign)});
  record_sequence(job, file, &rows);
}

const sonde_stage_kind pulseq_reader_stage = {
    .name = "PulseqReader",
    .summary = "Read an MR sequence.",
    .purpose = "Read a Pulseq sequence of version 1.2 to 1.5, for Sonde Bloch Simulation.",
    .help = "The output is a table with a row for each interval of constant field.",
    .file_kind = "Pulseq sequences",
    .extensions = "seq",
    SETTINGS_FROM(options, NULL),
    .outputs = {{.gives = SONDE_PORT_TABLE, .arrays = waveform_arrays, .chart = "Waveform"}},
    .run = run};
