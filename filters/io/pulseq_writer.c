/* A waveform as a Pulseq sequence of version 1.5: docs/sequences.md. */
#include "filters/io/file.h"
#include "filters/io/pulseq_gradients.h"
#include "filters/io/writer_steps.h"
#include "filters/mri/waveform.h"

typedef struct {
  const char* path;
  double slew_rate, dead_time, b0, gamma;
  bool conjugates;
  sonde_waveform_units waveform_units;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "The file to write."),
    NUMBER("SlewRate", slew_rate, .initial = "200", .most = INFINITY, .flags = ABOVE_LEAST,
           .unit = "T/m/s", .usual = {0, 1e5},
           .help = "The limit of the scanner. Added ramps keep to it, and a steeper gradient is "
                   "refused."),
    NUMBER("DeadTime", dead_time, .most = 1e3, .unit = "ms", .usual = {1e-3, 20},
           .help = "The least time before the first pulse or readout and after the last, which a "
                   "delay makes up. Most scanners need 0.1."),
    NUMBER("B0", b0, .most = 1e3, .flags = BELOW_MOST, .unit = "T",
           .help = "The field that the sequence is meant for, as a definition in the file. 0 "
                   "leaves it out."),
    SWITCH("ConjugatePhases", conjugates, .initial = "1",
           .help =
               "On, a rising phase in the file acts as a positive frequency offset, as Pulseq "
               "defines it. Switch it off only for KomaMRI: a scanner would mirror the slices."),
    WAVEFORM_UNITS_OPTION(waveform_units),
    GAMMA_OPTION(gamma),
    {0}};

/* Blocks start and end on the edges of the gradient raster's cells. Times are in microseconds. */
static int64_t edge_before(double time) { return (int64_t)floor(time / PULSEQ_GRADIENT_RASTER); }
static int64_t edge_after(double time) {
  return (int64_t)ceil(time / PULSEQ_GRADIENT_RASTER - 1e-7);
}

/* The block that is being filled. */
typedef struct open_block {
  int64_t first, busy_until; /* its first edge, and the one after its events */
  pulseq_block_ids ids;
} open_block;

static void add_to_block(sonde_job* job, const pulseq_export* from, open_block* block,
                         pulseq_event event) {
  const bool is_pulse = event.entry.section == PULSEQ_RF;
  int* id = is_pulse ? &block->ids.rf : &block->ids.adc;
  if (*id != 0)
    fail(job,
         "At %g ms, pulses or readouts follow each other too closely for Pulseq's blocks. Leave 10 "
         "us and half a dwell between them.",
         event.start / 1000);
  event.entry.at[is_pulse ? RF_DELAY : ADC_DELAY] =
      event.start - PULSEQ_GRADIENT_RASTER * (double)block->first;
  *id = pulseq_add_entry(job, from->text, &event.entry);
  block->ids.extension = is_pulse ? event.extension : block->ids.extension;
  block->busy_until = sonde_max(block->busy_until, edge_after(event.end));
}

/* Ends the block at the edge `last`, and opens the next there. */
static void end_block(sonde_job* job, const pulseq_export* from, const pulseq_gradients* gradients,
                      open_block* block, int64_t last) {
  for (int axis = 0; axis < 3; ++axis)
    block->ids.gradients[axis] =
        pulseq_add_gradient(job, from, gradients->knots[axis], block->first, last);
  pulseq_add_block(job, from->text, last - block->first, block->ids);
  *block = (open_block){last, last};
}

/* Each event gets a block of its own, unless it overlaps the one before. Gives the sequence's
 * duration in s. */
static double add_blocks(sonde_job* job, const settings* s, const pulseq_export* from) {
  const pulseq_events events = pulseq_find_events(job, from);
  const pulseq_gradients gradients = pulseq_find_gradients(job, from, s->slew_rate);
  const int64_t idle = edge_after(1000 * s->dead_time);
  int64_t begin = gradients.begin, end = gradients.end;
  for (int64_t i = 0; i < events.count; ++i) {
    begin = sonde_min(begin, edge_before(events.at[i].start) - idle);
    end = sonde_max(end, edge_after(events.at[i].end) + idle);
  }
  open_block block = {begin, begin};
  for (int64_t i = 0; i < events.count; ++i) {
    job_progress(job, (double)i / (double)events.count);
    const int64_t next = edge_before(events.at[i].start);
    if (block.busy_until > block.first && next >= block.busy_until)
      end_block(job, from, &gradients, &block,
                pulseq_choose_border(&gradients, block.busy_until, next));
    /* pypulseq keeps six digits of an event's delay, so a long wait gets a block of its own. */
    const int64_t longest_wait = 50000, lead = 1000;
    if (block.busy_until == block.first && next - block.first > longest_wait)
      end_block(job, from, &gradients, &block,
                pulseq_choose_border(&gradients, next - lead, next - lead / 2));
    add_to_block(job, from, &block, events.at[i]);
  }
  end_block(job, from, &gradients, &block, end);
  return (double)(end - begin) * PULSEQ_GRADIENT_RASTER / 1e6;
}

/* In the order of the alphabet, and in SI units. */
static void add_definitions(sonde_job* job, const settings* s, pulseq_text* text, double duration) {
  const sonde_numbers field_of_view = note_numbers(job, &job_table(job, 0)->notes, "FieldOfView");
  const double raster = PULSEQ_GRADIENT_RASTER / 1e6;
  pulseq_define(job, text, "AdcRasterTime", &(double){1e-7}, 1);
  if (s->b0 > 0.0)
    pulseq_define(job, text, "B0", &s->b0, 1);
  pulseq_define(job, text, "BlockDurationRaster", &raster, 1);
  if (field_of_view.count == 3)
    pulseq_define(job, text, "FOV", field_of_view.at, 3);
  pulseq_define(job, text, "GradientRasterTime", &raster, 1);
  pulseq_define(job, text, "RadiofrequencyRasterTime", &(double){1e-6}, 1);
  pulseq_define(job, text, "TotalDuration", &duration, 1);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_new_files* files = new_files_begin(job, s->path);
  warn_of_unwritten_steps(job, NULL);
  const sonde_timed_waveform given = waveform_of(job, 0, s->waveform_units, s->gamma);
  const sonde_waveform rows = given.rows;
  if (team_rank(job) != 0)
    return;
  const double* edges = waveform_edges(job, &rows);
  if (edges[rows.rows] > 1e10)
    fail(job, "The waveform lasts over 10,000 s. Check that its times are in ms.");
  const pulseq_export from = {
      rows, edges, s->gamma, s->conjugates ? -1.0 : 1.0, pulseq_text_new(job), given.shims};
  add_definitions(job, s, from.text, add_blocks(job, s, &from));
  pulseq_save(job, from.text, new_file_open(job, files, s->path));
}

const sonde_stage_kind pulseq_writer_stage = {
    .name = "PulseqWriter",
    .summary = "Write an MR sequence.",
    .purpose = "Write a waveform as a Pulseq sequence of version 1.5.",
    .help = "The waveform is put on the usual rasters with its areas kept. A gradient that does "
            "not start or end at zero gets a ramp of no net area.",
    .file_kind = "Pulseq sequences",
    .extensions = "seq",
    SETTINGS_FROM(options, NULL),
    .inputs = {{"Input", SONDE_PORT_TABLE, "A waveform table."}},
    .run = run};
