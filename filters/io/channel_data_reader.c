/* Measured ultrasound channel data, with the transducer that recorded them: docs/channel-files.md.
 */
#include "filters/io/file.h"
#include "filters/io/mat_file.h"
#include "filters/ultrasound/monopole_cloud.h"

#include <sonde/beamformer.h>

typedef struct {
  const char *path, *group;
  int pulses;
  double frequency;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    PATH("FileName", path, .help = "A UFF file, a PICMUS file, or a MAT file in MUST's layout."),
    NUMBER("Ensemble", pulses, .least = 1, .most = SONDE_MOST_PULSES, .unit = "frames",
           .flags = SETS_SIZE,
           .help = "The frames in each time step. 0 takes up to 64 as an ensemble for Doppler if "
                   "there are at least 4, at 200 Hz or more, and else one."),
    NUMBER("Frequency", frequency, .least = 0.01, .most = 1000, .unit = "MHz", .flags = ADVANCED,
           .help = "The probe's. 0 takes the file's, or else measures that of the echoes."),
    TEXT("Dataset", group, .flags = ADVANCED,
         .help =
             "In a UFF file with several channel data, the group to read. If empty, the first."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"RF", "as the file", "What each element received: one component, or I and Q."}, {0}};

enum {
  FEWEST_PULSES = 4,
  USUAL_MOST_PULSES = 64
};
static const double least_doppler_rate = 0.2; /* kHz */

static channel_file open_hdf5(sonde_job* job, const settings* s) {
  const sonde_hdf5_file* hdf5 = hdf5_open(job, s->path);
  if (hdf5_has(hdf5, PICMUS_GROUP "/data"))
    return picmus_read(job, hdf5);
  const sonde_texts groups = uff_groups(job, hdf5);
  if (groups.count == 0)
    REFUSE_CHANNELS(job, hdf5,
                    "is HDF5, but in no layout of channel data: a group of class uff.channel_data "
                    "(UFF) and the group %s (PICMUS) were looked for. Convert it to UFF.",
                    PICMUS_GROUP);
  const int64_t chosen = *s->group ? texts_find(groups, s->group + (*s->group == '/')) : 0;
  if (chosen < 0)
    fail(job, "'%s' has no channel data in '%s'. Set Dataset to one of %.200s.", s->path, s->group,
         text_join(job, groups, ", "));
  if (groups.count > 1 && !*s->group)
    warn(job,
         "'%s' has several channel data, and the first was read. Set Dataset to one of %.200s.",
         s->path, text_join(job, groups, ", "));
  return uff_read(job, hdf5, groups.at[chosen]);
}

static channel_file open_file(sonde_job* job, const settings* s) {
  const bool is_mat = mat_is_file(job, s->path);
  if (!is_mat && !hdf5_is_file(job, s->path))
    REFUSE_CHANNELS(job, s, "is in no layout of channel data: %s were looked for. Check FileName.",
                    "UFF and PICMUS, which are HDF5, and MUST's variables in a MAT file");
  channel_file file = is_mat ? must_read(job, s->path) : open_hdf5(job, s);
  file.frequency = s->frequency > 0.0 ? s->frequency : file.frequency;
  check_channel_file(job, &file);
  return file;
}

typedef struct reading {
  channel_file file;
  int64_t frames, pulses;
  double rate; /* of the frames, in kHz; 0 if it is not known */
  sonde_numbers times;
  sonde_grid grid;
} reading;

/* The last ensemble ends with the file, so it may overlap the one before. */
static int64_t first_frame(const reading* r, int64_t step) {
  return sonde_min(step * r->pulses, r->frames - r->pulses);
}

static reading plan_reading(sonde_job* job, const settings* s) {
  reading r = {open_file(job, s)};
  const channel_file* file = &r.file;
  r.frames = file->signal.planes / file->transmits;
  r.rate = file->prf / (double)file->transmits;
  if (s->pulses > r.frames)
    fail(job, "Ensemble is %d, but '%s' has %lld frames. Lower it.", s->pulses, s->path,
         (long long)r.frames);
  r.pulses = s->pulses > 0 ? s->pulses
             : r.frames >= FEWEST_PULSES && r.rate >= least_doppler_rate
                 ? sonde_divide_up(r.frames, sonde_divide_up(r.frames, USUAL_MOST_PULSES))
                 : 1;
  r.times = numbers_new(job, r.pulses < r.frames ? sonde_divide_up(r.frames, r.pulses) : 0);
  for (int64_t step = 0; step < r.times.count; ++step)
    r.times.at[step] = (double)first_frame(&r, step) * (r.rate > 0.0 ? 1e-3 / r.rate : 1.0);
  r.grid = grid_of_size(file->signal.samples, file->signal.elements, file->transmits * r.pulses);
  r.grid.axes[0].spacing = 1.0 / file->sampling_frequency;
  /* With a spacing of 1, x counts the samples, and the beamformer adds StartTime to it. */
  r.grid.origin.at[0] = r.grid.axes[0].spacing == 1.0 ? 0.0 : file->start_time;
  return r;
}

static int parts_of(const channel_file* file) { return file->demodulation_frequency > 0.0 ? 2 : 1; }

static void describe(sonde_job* job, const void* s) {
  const reading r = plan_reading(job, s);
  declare_times(job, r.times);
  declare_grid(job, 0, &r.grid);
  declare_scalars(job, 0, SONDE_FLOAT32, parts_of(&r.file));
}

/* An element is as wide as the pitch, unless the file says. */
static void complete_elements(channel_file* file) {
  const sonde_element_pose* at = file->elements;
  if (!(file->element_size[0] > 0.0) && file->signal.elements > 1)
    file->element_size[0] = distance_between(at[0].centre, at[1].centre);
  if (!(file->element_size[1] > 0.0 && isfinite(file->element_size[1]))) {
    file->element_size[1] = file->element_size[0];
    file->elevation_focus = 0.0;
  }
}

/* Without its lens, a row's height would only mislead: its elements are then line sources. */
static sonde_transducer_params transducer_of(const channel_file* file) {
  sonde_transducer_params probe = sonde_transducer_defaults();
  bool is_row = true;
  for (int64_t i = 1; i < file->signal.elements; ++i)
    is_row = is_row && fabs(file->elements[i].centre[1] - file->elements->centre[1]) < 1e-3;
  const bool has_lens = is_row && file->elevation_focus > 0.0 && isfinite(file->elevation_focus);
  probe.poses = file->elements;
  probe.elements[0] = (int)file->signal.elements;
  memcpy(probe.element_size, file->element_size, sizeof probe.element_size);
  probe.elevation_focus = has_lens ? file->elevation_focus : 0.0;
  probe.sound_speed = file->sound_speed;
  probe.emission =
      (sonde_emission){file->frequency, file->bandwidth, file->cycles > 0.0 ? file->cycles : 1.0,
                       .line_sources = is_row && !has_lens};
  return probe;
}

/* Some simulators give echoes of 1e-22, whose squares single precision cannot hold. */
static double scale_for(sonde_job* job, const float* plane, int64_t count) {
  const double largest = largest_float(job, plane, count);
  return isnormal(largest) && (largest < 1e-9 || largest > 1e12) ? pow(10.0, -round(log10(largest)))
                                                                 : 1.0;
}

static void read_signal(sonde_job* job, const reading* r, double scale, const sonde_output* image) {
  const channel_signal* signal = &r->file.signal;
  sonde_array_spec spec = output_spec(job, 0, "RF");
  spec.components = parts_of(&r->file);
  const sonde_fields output = output_add_as(job, image, spec);
  output_set_role(image, SONDE_SCALARS, "RF");
  if (box_is_empty(image->box))
    return;
  const sonde_box whole = grid_whole(&r->grid);
  float* parts[2] = {NULL, NULL};
  for (int part = 0; part < output.count; ++part)
    parts[part] = job_allocate(job, box_count(whole), sizeof(float));
  const int64_t frame = first_frame(r, step_at(r->times, job_time(job)));
  signal->read(job, signal, frame * r->file.transmits, whole.size[2], parts);
  for (int part = 0; part < output.count; ++part) {
    const sonde_field read =
        sonde_field_dense(parts[part], SONDE_FLOAT32, whole.size[0], whole.size[1], whole.size[2]);
    field_copy_scaled(field_window(read, image->box), scale, output.at[part]);
  }
}

static void record_acquisition(sonde_job* job, const reading* r, double scale) {
  const channel_file* file = &r->file;
  const struct {
    const char* name;
    double value;
    bool holds;
  } facts[] = {{"SamplingFrequency", file->sampling_frequency, true},
               {"StartTime", file->start_time, true},
               {"DemodulationFrequency", file->demodulation_frequency, parts_of(file) == 2},
               {"PRF", file->prf, file->prf > 0.0},
               {"Ensemble", (double)r->pulses, r->pulses > 1},
               {"EnsembleRate", r->rate, r->pulses > 1 && r->rate > 0.0},
               {"TimeScale", 1.0, r->times.count > 0 && r->rate > 0.0},
               {"SignalScale", scale, scale != 1.0}};
  sonde_notes* notes = output_notes(job, 0);
  for (int64_t i = 0; i < COUNT_OF(facts); ++i)
    if (facts[i].holds)
      notes_set_numbers(job, notes, facts[i].name, &facts[i].value, 1);
  const int64_t count = file->transmits * file->signal.elements;
  notes_set_numbers(job, notes, "TransmitDelays", file->delays, count);
  notes_set_numbers(job, notes, "TransmitWeights", file->weights, count);
}

static void run(sonde_job* job, const void* s) {
  reading r = plan_reading(job, s);
  channel_file* file = &r.file;
  /* The same plane for every time step, so that all have one scale and one transducer. */
  const int64_t in_plane = file->signal.samples * file->signal.elements;
  float* plane = job_allocate(job, in_plane, sizeof *plane);
  file->signal.read(job, &file->signal, file->transmits / 2, 1, (float*[]){plane, NULL});
  const double scale = scale_for(job, plane, in_plane);
  complete_elements(file);
  measure_band(job, file, plane);

  job_progress_span(job, 0.0, 0.0);
  const sonde_transducer_params probe = transducer_of(file);
  output_transducer(job, 1, &probe, (sonde_transmits){1, file->delays, file->weights});
  const sonde_output image = output_image(job, 0, &r.grid, CUT_ONE_RANK);
  read_signal(job, &r, scale, &image);
  record_acquisition(job, &r, scale);
  if (r.times.count > 0)
    set_output_time(job, r.times.at[step_at(r.times, job_time(job))]);
}

static bool can_read(sonde_job* job, const char* path) {
  const char* lower = text_lower(job, path);
  if (text_ends_with(lower, ".uff") || text_ends_with(lower, ".mat"))
    return true;
  if (!hdf5_is_file(job, path))
    return false;
  const sonde_hdf5_file* hdf5 = hdf5_open(job, path);
  return hdf5_has(hdf5, PICMUS_GROUP "/data") || uff_groups(job, hdf5).count > 0;
}

const sonde_stage_kind channel_data_reader_stage = {
    .name = "ChannelDataReader",
    .summary = "Read ultrasound channel data.",
    .purpose = "Read ultrasound channel data from a UFF, PICMUS or MAT file, with the transducer "
               "that recorded them.",
    .help = "Give both outputs to Sonde Beamformer. The first is an image whose x is the time in "
            "microseconds, y the element and z the transmit, frame after frame.",
    .file_kind = "Ultrasound channel data",
    .extensions = "uff mat hdf5 h5",
    .has_times = true,
    SETTINGS_FROM(options, NULL),
    .outputs = {{"ChannelData", SONDE_PORT_IMAGE, arrays, "Slice"},
                {"Transducer", SONDE_PORT_POINTS, monopole_arrays, .hidden = true}},
    .describe = describe,
    .run = run,
    .can_read = can_read};
