/* Delays and sums channel data into RF, envelope and B-mode images: docs/beamforming.md. */
#include "filters/ultrasound/transmits.h"
#include "filters/ultrasound/true_flow.h"

#include <sonde/beamformer.h>

#include <inttypes.h>

typedef struct {
  double bounds[6], spacing[3];
  sonde_beamformer_params sum;
  double dynamic_range, reference;
  bool vector_flow;
  const char* signal;
  int pulses;
  double sampling_frequency, start_time, demodulation_frequency;
  sonde_transmit_settings transmits;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Grid"),
    NUMBER("Bounds", bounds, .least = -1e6, .most = 1e6, .unit = "mm", .recorded = "ImageBounds",
           .usual = {0.3, INFINITY}, .flags = SETS_SIZE,
           .help = "The least and the greatest x, y and z of the image, in the transducer's frame. "
                   "With all at 0 it is the plane y = 0, over the simulated tissue or else over "
                   "all that the transmits reach."),
    NUMBER("Spacing", spacing, .most = INFINITY, .unit = "mm", .usual = {1e-3, INFINITY},
           .flags = SETS_SIZE,
           .help =
               "Of the pixels. 0 takes half a wavelength along x and y, and an eighth along z."),
    GROUP("Delay and sum"),
    NUMBER("FNumber", sum.f_number, .most = 1000, .unit = "1",
           .help = "A pixel's depth over the width of the aperture that receives from it, about "
                   "each element's normal; 0 takes all elements. For a sector it slides, to stay "
                   "on the array. The weights have unit norm."),
    CHOICE("Apodization", sum.apodization, .choices = APODIZATION_CHOICES,
           .help = "A window over the aperture that F Number gives; not used if that is "
                   "0." APODIZATION_HELP),
    CHOICE("Compounding", sum.compounding, .choices = "Auto Coherent Incoherent Lines",
           .help = "How transmits are joined. Coherent averages their RF, which sharpens; "
                   "Incoherent averages their envelopes, which smooths speckle; Lines takes each "
                   "pixel from the three nearest beams. Auto takes Lines for focused beams that "
                   "lie side by side, else Coherent."),
    NUMBER("SoundSpeed", sum.sound_speed, .initial = "0", .least = 50, .most = 20000, .unit = "m/s",
           .recorded = "SoundSpeed",
           .help = "0 takes the channel data's, or else the transducer's."),
    SWITCH("VectorFlow", vector_flow, .flags = SETS_SIZE,
           .help = "Also form an ensemble as it is seen from the left and from the right, from "
                   "which Sonde Color Doppler finds both components of the flow."),
    GROUP("Brightness"),
    NUMBER("TimeGain", sum.time_gain, .least = -100, .most = 100, .unit = "dB/cm",
           .help =
               "Along the depth. Twice the attenuation times the frequency makes up for the loss."),
    NUMBER("DynamicRange", dynamic_range, .initial = "60", .least = 1, .most = 400, .unit = "dB",
           .help = "BMode goes no lower than this far below 0."),
    NUMBER("ReferenceLevel", reference, .most = 1e38, .unit = "as Envelope",
           .help = "The envelope at 0 dB; 0 takes each image's brightest pixel."),
    GROUP("Measured data"),
    ARRAY("RFArray", signal, .initial = "RF", .flags = OR_AUTO,
          .help = "The signal: one component for RF, or two for I and Q."),
    NUMBER("SamplingFrequency", sampling_frequency, .most = 1e6, .unit = "MHz",
           .recorded = "SamplingFrequency", .flags = STAGE_READS_IT, .usual = {0, 5000},
           .help = "With 0 the input's x is the time in microseconds."),
    NUMBER("StartTime", start_time, .least = -INFINITY, .most = INFINITY, .unit = "us",
           .recorded = "StartTime", .flags = STAGE_READS_IT, .usual = {1e-3, INFINITY},
           .help = "Of the first sample, after the middle of a pulse with no delay; 0 takes it "
                   "from the input's x."),
    NUMBER("DemodulationFrequency", demodulation_frequency, .most = 2000, .unit = "MHz",
           .recorded = "DemodulationFrequency",
           .help = "Of IQ data; 0 takes the transducer's frequency."),
    NUMBER("Ensemble", pulses, .least = 1, .most = SONDE_MOST_PULSES, .unit = "pulses",
           .recorded = "Ensemble", .flags = STAGE_READS_IT | SETS_SIZE,
           .help = "How often the transmits are repeated along z. 0 takes what the input records, "
                   "or else 1."),
    INCLUDE(transmit_options, transmits),
    {0}};

static const sonde_array_spec arrays[] = {
    {"RF", "as the input", "The delayed and summed signal, of an ensemble's first pulse."},
    {"Envelope", "as the input", "Its magnitude."},
    {"BMode", "dB", "The envelope, below the reference level."},
    {"Valid", "1", "0 where no transmit reaches.", .type = SONDE_UINT8},
    {"IQ", "as the input",
     "I and Q of each pulse in turn. RF is the real part of (I + iQ) exp(4 pi i f z / c).", 2},
    {"BeamDirection", "1",
     "Of an ensemble: the mean direction from the probe of the sound's ways out and back.", 3},
    {"LeftIQ", "as the input", "With VectorFlow: IQ as it is seen towards -x.", 2},
    {"LeftBeamDirection", "1", "Its direction.", 3},
    {"RightIQ", "as the input", "The same towards +x.", 2},
    {"RightBeamDirection", "1", "Its direction.", 3},
    {"TrueFlow", "m/s", "Of a simulated ensemble: the velocity, or NaN outside the flow.", 3},
    {0}};

static void defaults(void* untyped) { ((settings*)untyped)->sum = sonde_beamformer_defaults(); }

typedef struct beamforming {
  const sonde_placed_probe* probe;
  sonde_quantity signal;
  sonde_volume data;
  sonde_channels channels;
  sonde_beamformer_params sum;
  double pulse_step; /* in recorded pulses, from one to the next */
  sonde_grid image;
} beamforming;

/* Where the first sample lies along one of the grid's own axes. */
static double first_coordinate(const sonde_grid* grid, int axis) {
  const double along[] = {grid->direction[axis], grid->direction[3 + axis],
                          grid->direction[6 + axis]};
  const sonde_vector corner = grid_corner(grid);
  return dot(corner.at, along);
}

/* The z coordinate numbers the transmits of all pulses, so that a subset of them stays right. */
static sonde_transmits recorded_transmits(sonde_job* job, const sonde_volume* data,
                                          int64_t elements) {
  const sonde_numbers delays = note_numbers(job, &data->input->notes, "TransmitDelays");
  const sonde_numbers weights = note_numbers(job, &data->input->notes, "TransmitWeights");
  if (delays.count % elements != 0 || (weights.count > 0 && weights.count != delays.count))
    fail(job,
         "The channel data record %" PRId64 " TransmitDelays and %" PRId64
         " TransmitWeights, but the transducer has %" PRId64
         " elements. Connect the transducer that recorded them.",
         delays.count, weights.count, elements);
  const sonde_transmits all = {delays.count / elements, delays.at,
                               weights.count > 0 ? weights.at : NULL};
  const sonde_axis* axis = &data->grid->axes[2];
  const double pulses = fmax(note_number(&data->input->notes, "Ensemble", 1.0), 1.0);
  if (all.count == 0 || (pulses == 1.0 && all.count <= axis->size) ||
      (axis->spacing == 1.0 && axis->size % all.count == 0 &&
       fmod(round(first_coordinate(data->grid, 2)), (double)all.count) == 0.0))
    return all;
  /* Steps of whole pulses repeat one transmit. */
  const int64_t count = fmod(axis->spacing, (double)all.count) == 0.0 ? 1 : axis->size;
  double *chosen_delays = NEW(job, double, count*elements),
         *chosen_weights = NEW(job, double, count*elements);
  for (int64_t i = 0; i < count; ++i) {
    const double firing = round(first_coordinate(data->grid, 2) + (double)i * axis->spacing);
    if (!(firing >= 0.0 && firing < pulses * (double)all.count))
      return all;
    const double number = fmod(firing, (double)all.count);
    const size_t bytes = (size_t)elements * sizeof(double);
    memcpy(chosen_delays + i * elements, delays.at + (int64_t)number * elements, bytes);
    if (all.weight)
      memcpy(chosen_weights + i * elements, weights.at + (int64_t)number * elements, bytes);
  }
  return (sonde_transmits){count, chosen_delays, all.weight ? chosen_weights : NULL};
}

/* The x coordinate is the time, unless it only counts the samples. */
static sonde_channels channels_in(sonde_job* job, const settings* s, const sonde_volume* data) {
  const sonde_notes* notes = &data->input->notes;
  const sonde_axis* axes = data->grid->axes;
  const double step = axes[0].spacing;
  const bool counts = step == 1.0;
  if (s->sampling_frequency == 0.0 && counts && !note_has_number(notes, "SamplingFrequency"))
    fail(job, "Input's x only counts the samples. Set SamplingFrequency to their rate, in MHz.");
  const double rate = s->sampling_frequency != 0.0 ? s->sampling_frequency
                      : counts                     ? note_number(notes, "SamplingFrequency", 1.0)
                                                   : 1.0 / step;
  if (!(rate > 0.0 && isfinite(rate)))
    fail(job, "SamplingFrequency is %g. Give it in MHz, and let time grow along x.", rate);
  if (s->sampling_frequency == 0.0 && (rate > 1e4 || rate < 0.05))
    fail(job,
         "Input's samples lie %g apart along x, which is absurd in microseconds. Set "
         "SamplingFrequency to their rate, in MHz.",
         1.0 / rate);
  double start = first_coordinate(data->grid, 0) / (step * rate);
  if (s->start_time != 0.0)
    start = s->start_time;
  else if (counts)
    start += note_number(notes, "StartTime", 0.0);
  if (!isfinite(start))
    fail(job, "StartTime is %g. Give it in microseconds.", start);
  return (sonde_channels){.size = {axes[0].size, axes[1].size, axes[2].size},
                          .sampling_frequency = rate,
                          .start_time = start,
                          .demodulation_frequency = s->demodulation_frequency};
}

static void place_image(sonde_job* job, const settings* s, beamforming* plan) {
  const sonde_probe_info* info = plan->probe->info;
  const double wavelength = probe_wavelength(plan->probe, plan->sum.sound_speed);
  double* bounds = numbers_copy(job, s->bounds, 6).at;
  if (largest_double(job, bounds, 6) == 0.0)
    job_check(job, sonde_insonified_bounds(job_context(job), plan->probe->probe, &plan->channels,
                                           plan->sum.sound_speed, bounds));
  plan->image = grid_of_size(1, 1, 1);
  for (int64_t axis = 0; axis < 3; ++axis) {
    const double low = bounds[2 * axis], high = bounds[2 * axis + 1];
    if (!(low <= high))
      fail(job,
           "Along %c, Bounds runs from %g to %g mm. Give the lower bound first, or set all six to "
           "0.",
           "xyz"[axis], low, high);
    /* Four samples to a period of the RF along z. */
    const double spacing =
        s->spacing[axis] > 0.0 ? s->spacing[axis] : wavelength / (axis == 2 ? 8.0 : 2.0);
    const double size = floor((high - low) / spacing + 1e-3) + 1.0;
    if (!(size <= 1e6))
      fail(job,
           "The image would have %g pixels along %c. Check Bounds and Spacing, which are in mm, "
           "and SamplingFrequency, in MHz.",
           size, "xyz"[axis]);
    plan->sum.origin[axis] = low;
    plan->sum.spacing[axis] = spacing;
    plan->image.axes[axis] =
        (sonde_axis){.size = (int64_t)size, .spacing = spacing / plan->probe->unit};
    for (int64_t k = 0; k < 3; ++k) {
      /* Rounding in a curved array's normals must not turn its image. */
      const double along = info->axes[axis][k];
      plan->image.direction[3 * k + axis] = fabs(along) < 1e-6          ? 0.0
                                            : fabs(along) > 1.0 - 1e-12 ? round(along)
                                                                        : along;
      plan->image.origin.at[k] +=
          ((k == axis ? info->origin[k] : 0.0) + low * info->axes[axis][k]) / plan->probe->unit;
    }
  }
  /* Nor must it lift the image out of a plane through the origin, where VTK's probes miss it. */
  for (int k = 0; k < 3; ++k)
    if (fabs(plan->image.origin.at[k]) < 1e-6 * plan->image.axes[2].spacing)
      plan->image.origin.at[k] = 0.0;
}

/* A subset of a recorded ensemble has as many pulses as it holds. */
static void choose_pulses(sonde_job* job, const settings* s, beamforming* plan) {
  const sonde_notes* notes = &plan->data.input->notes;
  sonde_channels* channels = &plan->channels;
  const double recorded = note_number(notes, "Ensemble", 1.0);
  const int64_t pulses = s->pulses > 0                                     ? s->pulses
                         : recorded > 1.0 && recorded <= SONDE_MOST_PULSES ? (int64_t)recorded
                                                                           : 1;
  channels->transmits =
      choose_transmits(job, &s->transmits, plan->probe, sonde_max(channels->size[2] / pulses, 1));
  if (channels->transmits.count == 0)
    channels->transmits = recorded_transmits(job, &plan->data, plan->probe->info->elements);
  const int64_t transmits = sonde_max(channels->transmits.count, 1);
  channels->pulses =
      s->pulses > 0 ? pulses : sonde_min(pulses, sonde_max(channels->size[2] / transmits, 1));
  const int64_t in_record = note_numbers(job, notes, "TransmitDelays").count / channels->size[1];
  plan->pulse_step = fmax(plan->data.grid->axes[2].spacing * (double)transmits /
                              (double)(in_record > 0 ? in_record : transmits),
                          1.0);
  if (s->vector_flow && channels->pulses == 1)
    fail(job, "VectorFlow needs an ensemble, but the channel data have one pulse. Set Ensemble in "
              "the stage that gives them.");
}

static beamforming plan_beamforming(sonde_job* job, const settings* s) {
  const sonde_input* input = job_input(job, 0);
  /* A file of measured data names its one array as it likes. */
  const bool is_only = text_is(s->signal, "RF") && input->arrays.count == 1;
  beamforming plan = {.signal = input_select_required(job, input, "RF",
                                                      is_only ? "Auto" : s->signal, ANY_COMPONENTS),
                      .sum = s->sum};
  if (plan.signal.components > 2)
    fail(job,
         "The array '%s' has %d components, but RFArray needs one, or two for IQ. Choose another "
         "array.",
         plan.signal.array, plan.signal.components);
  plan.data = volume_of(job, input, &plan.signal, 1);
  grid_require_uniform(job, plan.data.grid, "Input");
  plan.channels = channels_in(job, s, &plan.data);
  plan.probe = probe_of(job);
  plan.sum.sound_speed = choose_sound_speed(job, plan.probe, s->sum.sound_speed);
  choose_pulses(job, s, &plan);
  place_image(job, s, &plan);
  return plan;
}

static void describe(sonde_job* job, const void* s) {
  const beamforming plan = plan_beamforming(job, s);
  declare_grid(job, 0, &plan.image);
}

/* `prefix` starts the names of the side's arrays. */
static void form_side(sonde_job* job, const beamforming* plan, const sonde_output* image,
                      sonde_side side, const char* prefix, sonde_beamformer_result result) {
  sonde_array_spec iq = output_spec(job, 0, text_of(job, "%sIQ", prefix));
  iq.components *= (int)plan->channels.pulses;
  result.iq = output_add_as(job, image, iq).at->data;
  const bool is_ensemble = plan->channels.pulses > 1;
  if (is_ensemble)
    fields_store(output_add(job, image, text_of(job, "%sBeamDirection", prefix)), result.direction);
  if (box_is_empty(image->box))
    return;
  sonde_beamformer_params params = plan->sum;
  params.side = side;
  job_check(
      job, sonde_beamform(job_context(job), &params, plan->probe->probe, &plan->channels, &result));
  if (is_ensemble)
    grid_turn_to_world(&plan->image, result.direction->data, box_count(image->box));
}

static void record_facts(sonde_job* job, const beamforming* plan) {
  static const char* const of_channels[] = {
      "SamplingFrequency", "StartTime",       "DemodulationFrequency",
      "TransmitDelays",    "TransmitWeights", "ImageBounds",
      "Ensemble",          "TrueFlow",        "TrueFlowGrid"};
  for (int64_t i = 0; i < COUNT_OF(of_channels); ++i)
    drop_note(job, of_channels[i]);
  const sonde_notes* notes = &plan->data.input->notes;
  if (note_has_number(notes, "EnsembleRate"))
    record_number(job, "EnsembleRate", note_number(notes, "EnsembleRate", 0.0) / plan->pulse_step);
  record_number(job, "Frequency", plan->probe->info->emission.frequency);
  record_text(job, "AxialAxis", "Z");
  record_number(job, "LengthScale", 0.1 * plan->probe->unit);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  beamforming plan = plan_beamforming(job, s);
  fields_store(volume_fetch(job, &plan.data, &plan.signal, grid_whole(plan.data.grid)),
               plan.channels.signal);
  const sonde_output image = output_image(job, 0, &plan.image, CUT_ANY_AXIS);
  sonde_beamformer_result result = {.rf = *output_add(job, &image, "RF").at};
  result.envelope = *output_add(job, &image, "Envelope").at;
  const sonde_field decibels = *output_add(job, &image, "BMode").at;
  result.valid = *output_add(job, &image, "Valid").at;
  for (int axis = 0; axis < 3; ++axis) {
    plan.sum.size[axis] = image.box.size[axis];
    plan.sum.origin[axis] += (double)image.box.first[axis] * plan.sum.spacing[axis];
  }
  const double share = s->vector_flow ? 0.33 : 0.99;
  job_progress_span(job, 0.0, share);
  form_side(job, &plan, &image, SONDE_SIDE_BOTH, "", result);
  for (int i = 1; i <= 2 && s->vector_flow; ++i) {
    job_progress_span(job, share * i, share * (i + 1));
    form_side(job, &plan, &image, i == 1 ? SONDE_SIDE_LEFT : SONDE_SIDE_RIGHT,
              i == 1 ? "Left" : "Right", (sonde_beamformer_result){0});
  }
  if (note_has_number(&plan.data.input->notes, "TrueFlow")) {
    float* flow = output_add(job, &image, "TrueFlow").at->data;
    sample_true_flow(job, &plan.data.input->notes, &plan.sum, flow);
    grid_turn_to_world(&plan.image, flow, box_count(image.box));
  }
  double brightest = largest_float(job, result.envelope.data, box_count(image.box));
  team_reduce(job, &brightest, 1, SONDE_MAXIMUM);
  const double reference = s->reference != 0.0 ? s->reference : brightest;
  job_progress_span(job, 0.99, 1.0);
  if (!box_is_empty(image.box))
    job_check(job, sonde_b_mode(job_context(job), &result.envelope, reference, s->dynamic_range,
                                &decibels));
  record_facts(job, &plan);
  record_number(job, "ReferenceLevel", reference);
}

const sonde_stage_kind beamformer_stage = {
    .name = "Beamformer",
    .summary = "Form an ultrasound image.",
    .purpose =
        "Delay and sum simulated or measured channel data into RF, IQ, envelope and B-mode images.",
    .help = "The image lies in front of the transducer, with x along the array and z the depth.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "Channel data: an image whose x is the time, y the element and z the transmit."},
               TRANSDUCER_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(sonde_placed_probe),
    .forget = forget_probe};
