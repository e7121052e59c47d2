/* A Pulseq sequence as a waveform: docs/sequences.md. */
#include "filters/io/file.h"
#include "filters/io/pulseq_rows.h"
#include "filters/mri/waveform.h"

#include <stdlib.h>

typedef struct {
  const char* path;
  double b0, gamma;
  bool conjugates;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "The .seq file."),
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
  const bool played = parsed && pulseq_make_rows(file, &scanner, watch, &rows);
  job_defer(job, free, rows.memory);
  job_poll(job);
  if (!played)
    fail_with(job, SONDE_ERROR_FILE, "'%s', %s", s->path, file->error);
  if (*file->warning)
    warn(job, "'%s' %s.", s->path, file->warning);
  output_waveform(job, 0, &rows.waveform);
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
