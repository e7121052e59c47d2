/* Colour and power Doppler, and vector flow, from an ensemble of IQ images: docs/color-doppler.md.
 */
#include "filters/core/stage.h"

#include <sonde/color_doppler.h>

typedef struct {
  const char* iq;
  int length_unit, axis, order, rank;
  sonde_color_doppler_params doppler;
} settings;

enum {
  AUTO_AXIS = 3
};

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Flow"),
    CHOICE("ClutterFilter", doppler.filter, .choices = "SVD Regression None",
           .help = "What takes the tissue's echo out. SVD removes the strongest components of the "
                   "whole image, and Regression a polynomial in time from each pixel."),
    NUMBER("ClutterRank", rank, .least = 1, .most = SONDE_MOST_PULSES, .unit = "1",
           .shown_if = "ClutterFilter=SVD",
           .help = "How many components are removed. 0 takes those that are tissue's, which may be "
                   "none."),
    NUMBER("RegressionOrder", order, .initial = "1", .most = SONDE_MOST_PULSES, .unit = "1",
           .shown_if = "ClutterFilter=Regression", .help = "The polynomial's degree."),
    NUMBER("WindowSize", doppler.window, .most = 1e4, .unit = "mm", .usual = {0.005, INFINITY},
           .help = "The width at half height of the window over which pixels are averaged; 0 takes "
                   "two wavelengths."),
    NUMBER("PowerRange", doppler.power_range, .most = 400, .unit = "dB",
           .help = "Pixels whose power lies further below that of the typical flow have none. More "
                   "shows fainter vessels, and side lobes too."),
    GROUP("Measured data"),
    ARRAY("IQArray", iq, .initial = "IQ", .flags = OR_AUTO,
          .help = "I and Q of each pulse in turn, so two components for each."),
    NUMBER("PRF", doppler.rate, .least = 1e-6, .most = 500, .unit = "kHz",
           .recorded = "EnsembleRate", .usual = {0.002, INFINITY},
           .help = "The rate of those pulses; 0 takes the input's. With compounding, it is that of "
                   "whole sets of transmits."),
    NUMBER("Frequency", doppler.frequency, .least = 0.01, .most = 1000, .unit = "MHz",
           .recorded = "Frequency",
           .help = "That the IQ were demodulated with; 0 takes the input's."),
    NUMBER("SoundSpeed", doppler.sound_speed, .initial = "0", .least = 50, .most = 20000,
           .unit = "m/s", .recorded = "SoundSpeed", .help = "0 takes the input's, or else 1540."),
    CHOICE("LengthUnit", length_unit, .initial = "Auto", .choices = LENGTH_UNIT_CHOICES,
           .recorded = "LengthScale", .flags = STAGE_READS_IT,
           .help = "The unit of the input's coordinates. Auto takes what it records, or else mm."),
    CHOICE("AxialAxis", axis, .initial = "Auto", .choices = "X Y Z Auto", .recorded = "AxialAxis",
           .flags = STAGE_READS_IT,
           .help =
               "The image's axis along which the depth grows. Auto takes what it records, or else "
               "the last one with several pixels."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"Velocity", "m/s", "Along the beam, and positive towards the probe. NaN without flow."},
    {"Power", "as the input, squared", "Of one pulse, after the clutter filter."},
    {"Variance", "m2/s2", "Of the velocities within a pixel. NaN without flow."},
    {"Valid", "1", "1 where there is flow.", .type = SONDE_UINT8},
    {"VectorVelocity", "m/s", "If the beamformer had VectorFlow on: the flow in the image's plane.",
     3},
    {"TrueVelocity", "m/s", "Of a simulation: what Velocity should be. NaN outside the flow."},
    {"TrueFlow", "m/s", "The same as a vector.", 3},
    {"BMode", "dB", "The input's."},
    {"RGB", "1",
     "The velocity over BMode: red to yellow towards the probe, and blue to cyan away, "
     "up to the Nyquist velocity.",
     3, SONDE_UINT8},
    {0}};

static void defaults(void* untyped) {
  ((settings*)untyped)->doppler = sonde_color_doppler_defaults();
}

/* Every rank estimates the whole image, since the clutter filter depends on all of it. */
typedef struct imaging {
  sonde_volume volume;
  sonde_quantity iq;
  sonde_color_doppler_params params;
  int axes[3]; /* the grid's, as the kernel takes them: the depth comes last */
  double unit; /* mm */
} imaging;

static int choose_axis(const settings* s, const sonde_volume* volume) {
  const char* recorded = text_or(note_text(&volume->input->notes, "AxialAxis"), "");
  if (s->axis != AUTO_AXIS)
    return s->axis;
  if (*recorded >= 'X' && *recorded <= 'Z')
    return *recorded - 'X';
  return volume->grid->axes[2].size > 1 ? 2 : volume->grid->axes[1].size > 1;
}

static imaging plan_imaging(sonde_job* job, const settings* s) {
  const sonde_input* input = job_input(job, 0);
  imaging plan = {.iq = input_select_required(job, input, "IQ", s->iq, ANY_COMPONENTS),
                  .params = s->doppler};
  if (plan.iq.components < 4 || plan.iq.components % 2 != 0)
    fail(job,
         "The array '%s' has %d components, but IQArray needs I and Q of several pulses. Set "
         "Ensemble in Sonde Pulse Echo or the reader, and connect Sonde Beamformer's output.",
         plan.iq.array, plan.iq.components);
  if (plan.params.rate == 0.0 || plan.params.frequency == 0.0)
    fail(job, "Input does not record %s.",
         plan.params.rate == 0.0 ? "the rate of its pulses. Set PRF, in kHz"
                                 : "the probe's frequency. Set Frequency, in MHz");
  if (plan.params.sound_speed == 0.0)
    plan.params.sound_speed = sonde_color_doppler_defaults().sound_speed;
  plan.params.rank = s->doppler.filter == SONDE_CLUTTER_REGRESSION ? s->order + 1
                     : s->rank > 0                                 ? s->rank
                                                                   : -1;
  plan.volume = volume_of(job, input, &plan.iq, 1);
  grid_require_uniform(job, plan.volume.grid, "Input");
  plan.unit = input_millimetres(input, s->length_unit, 1.0);
  const int depth = choose_axis(s, &plan.volume);
  memcpy(plan.axes, (int[]){depth == 0, depth == 2 ? 1 : 2, depth}, sizeof plan.axes);
  return plan;
}

static sonde_field depth_last(const imaging* plan, sonde_field field) {
  sonde_field turned = field;
  for (int axis = 0; axis < 3; ++axis) {
    turned.size[axis] = field.size[plan->axes[axis]];
    turned.stride[axis] = field.stride[plan->axes[axis]];
  }
  return turned;
}

static sonde_box whole_of(const imaging* plan) { return grid_whole(plan->volume.grid); }

/* Packed tuples for the whole image, or NULL if the input has no such array. */
static float* fetch(sonde_job* job, const imaging* plan, const char* array, int components) {
  if (!input_has_array(plan->volume.input, array))
    return NULL;
  const sonde_quantity quantity = input_require(job, plan->volume.input, array, components);
  const sonde_fields stored = volume_fetch(job, &plan->volume, &quantity, whole_of(plan));
  const sonde_fields packed = fields_allocate(job, whole_of(plan).size, components, SONDE_FLOAT32);
  for (int k = 0; k < components; ++k)
    field_copy(stored.at[k], packed.at[k]);
  return packed.memory;
}

static double dot_floats(const float* a, const double b[3]) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* An estimate along one direction. */
typedef struct view {
  const float* directions; /* NULL for the depth */
  float *velocity, *power, *variance;
  int rank;
} view;

static sonde_field image_of(const imaging* plan, const float* values, int components,
                            int component) {
  const sonde_box whole = whole_of(plan);
  const int64_t* size = whole.size;
  return sonde_field_component(values, SONDE_FLOAT32, size[0], size[1], size[2], components,
                               component);
}

static view estimate_view(sonde_job* job, const imaging* plan, const sonde_quantity* iq,
                          const char* directions) {
  const sonde_grid* grid = plan->volume.grid;
  const int64_t pixels = box_count(whole_of(plan));
  view made = {fetch(job, plan, directions, 3), job_allocate(job, pixels, sizeof(float)),
               job_allocate(job, pixels, sizeof(float)), job_allocate(job, pixels, sizeof(float))};
  const sonde_mark mark = job_mark(job);
  const sonde_fields samples = volume_fetch(job, &plan->volume, iq, whole_of(plan));
  sonde_field* turned = NEW(job, sonde_field, samples.count);
  for (int k = 0; k < samples.count; ++k)
    turned[k] = depth_last(plan, samples.at[k]);
  sonde_iq_ensemble ensemble = {.pulses = samples.count / 2, .iq = turned, .axial.constant = 1.0};
  for (int axis = 0; axis < 3; ++axis) {
    ensemble.size[axis] = grid->axes[plan->axes[axis]].size;
    ensemble.spacing[axis] = plan->unit * fabs(grid->axes[plan->axes[axis]].spacing);
  }
  if (made.directions) {
    sonde_vector depth = grid_step(grid, plan->axes[2]);
    normalize(depth.at);
    float* axial = job_allocate(job, pixels, sizeof *axial);
    for (int64_t i = 0; i < pixels; ++i)
      axial[i] = (float)dot_floats(made.directions + 3 * i, depth.at);
    ensemble.axial = depth_last(plan, image_of(plan, axial, 1, 0));
  }
  sonde_color_doppler_result result = {depth_last(plan, image_of(plan, made.velocity, 1, 0)),
                                       depth_last(plan, image_of(plan, made.power, 1, 0)),
                                       depth_last(plan, image_of(plan, made.variance, 1, 0))};
  job_check(job, sonde_color_doppler(job_context(job), &plan->params, &ensemble, &result));
  made.rank = result.rank;
  job_rewind(job, mark);
  return made;
}

static void add_array(sonde_job* job, const imaging* plan, const sonde_output* image,
                      const char* name, const float* values) {
  const sonde_fields added = output_add(job, image, name);
  for (int k = 0; k < added.count; ++k)
    field_copy(field_window(image_of(plan, values, added.count, k), image->box), added.at[k]);
}

/* Each side gives the flow along its direction: Madiena and others, "Color and Vector Flow Imaging
 * in Parallel Ultrasound With Sub-Nyquist Sampling". The flow across the beams is their small
 * difference, so the window is twice as wide. Directions under 5 degrees apart tell too little. */
static float* find_vectors(sonde_job* job, const imaging* plan, int rank, const float* valid) {
  imaging wide = *plan;
  /* Blood that crosses one side's beam would look like tissue there. */
  wide.params.rank = rank;
  wide.params.window = 2.0 * sonde_color_doppler_window(&plan->params);
  view sides[2];
  for (int i = 0; i < 2; ++i) {
    const char* side = i == 0 ? "Left" : "Right";
    const sonde_quantity iq =
        input_require(job, plan->volume.input, text_of(job, "%sIQ", side), plan->iq.components);
    const char* directions = text_of(job, "%sBeamDirection", side);
    input_require(job, plan->volume.input, directions, 3);
    job_progress_part(job, i + 1, 3);
    sides[i] = estimate_view(job, &wide, &iq, directions);
  }
  const int64_t pixels = box_count(whole_of(plan));
  float* vectors = job_allocate(job, 3 * pixels, sizeof *vectors);
  for (int64_t i = 0; i < pixels; ++i) {
    const float *l = sides[0].directions + 3 * i, *r = sides[1].directions + 3 * i;
    const double left[] = {l[0], l[1], l[2]}, right[] = {r[0], r[1], r[2]};
    const double ll = dot(left, left), lr = dot(left, right), rr = dot(right, right);
    const double area = ll * rr - lr * lr, u = sides[0].velocity[i], v = sides[1].velocity[i];
    const bool tells = valid[i] != 0.0F && area > pow(5.0 * SONDE_RADIANS_PER_DEGREE, 2) * ll * rr;
    for (int k = 0; k < 3; ++k)
      vectors[3 * i + k] =
          tells ? (float)(((lr * v - rr * u) * left[k] + (lr * u - ll * v) * right[k]) / area)
                : NAN;
  }
  return vectors;
}

static void add_truth(sonde_job* job, const imaging* plan, const sonde_output* image,
                      const view* plain, const float* reached) {
  const float* flow = fetch(job, plan, "TrueFlow", 3);
  if (!flow || !plain->directions)
    return;
  const int64_t pixels = box_count(whole_of(plan));
  float* truth = job_allocate(job, pixels, sizeof *truth);
  double fastest = 0.0;
  for (int64_t i = 0; i < pixels; ++i) {
    const float* along = plain->directions + 3 * i;
    double direction[] = {along[0], along[1], along[2]};
    truth[i] = normalize(direction) ? (float)-dot_floats(flow + 3 * i, direction) : NAN;
    fastest = reached && reached[i] == 0.0F ? fastest : fmax(fastest, fabsf(truth[i]));
  }
  add_array(job, plan, image, "TrueVelocity", truth);
  add_array(job, plan, image, "TrueFlow", flow);
  if (fastest > sonde_nyquist_velocity(&plan->params))
    warn(
        job,
        "The flow reaches %.3g m/s along the beam, and aliases beyond %.3g m/s. Raise PRF in Sonde "
        "Pulse Echo, or set it to 0.",
        fastest, sonde_nyquist_velocity(&plan->params));
}

static void add_picture(sonde_job* job, const imaging* plan, const sonde_output* image,
                        const float* velocity) {
  const int64_t pixels = box_count(whole_of(plan));
  const float* decibels = fetch(job, plan, "BMode", 1);
  const float nyquist = (float)sonde_nyquist_velocity(&plan->params);
  float lowest = -1.0F, *colours = job_allocate(job, 3 * pixels, sizeof *colours);
  for (int64_t i = 0; decibels && i < pixels; ++i)
    lowest = decibels[i] < lowest ? decibels[i] : lowest;
  for (int64_t i = 0; i < pixels; ++i) {
    const float grey = decibels ? 1.0F - decibels[i] / lowest : 0.0F;
    const float speed = fabsf(velocity[i]) / nyquist;
    const float bright = 0.35F + 1.9F * speed, pale = 1.4F * speed - 0.4F;
    const float colour[] = {velocity[i] > 0.0F ? bright : 0.0F, pale,
                            velocity[i] > 0.0F ? 0.0F : bright};
    for (int k = 0; k < 3; ++k)
      colours[3 * i + k] = 255.0F * (isnan(speed) ? grey : colour[k]) + 0.5F;
  }
  if (decibels)
    add_array(job, plan, image, "BMode", decibels);
  add_array(job, plan, image, "RGB", colours);
}

static void describe(sonde_job* job, const void* s) {
  declare_grid(job, 0, plan_imaging(job, s).volume.grid);
}

static void run(sonde_job* job, const void* s) {
  const imaging plan = plan_imaging(job, s);
  const bool has_sides = input_has_array(plan.volume.input, "LeftIQ");
  const sonde_output image = output_image(job, 0, plan.volume.grid, CUT_ANY_AXIS);
  job_progress_part(job, 0, has_sides ? 3 : 1);
  const view plain = estimate_view(job, &plan, &plan.iq, "BeamDirection");
  const float* reached = fetch(job, &plan, "Valid", 1);
  float* valid = job_allocate(job, box_count(whole_of(&plan)), sizeof *valid);
  for (int64_t i = 0; i < box_count(whole_of(&plan)); ++i) {
    if (reached && reached[i] == 0.0F)
      plain.velocity[i] = plain.variance[i] = NAN;
    valid[i] = isnan(plain.velocity[i]) ? 0.0F : 1.0F;
  }
  add_array(job, &plan, &image, "Velocity", plain.velocity);
  add_array(job, &plan, &image, "Power", plain.power);
  add_array(job, &plan, &image, "Variance", plain.variance);
  add_array(job, &plan, &image, "Valid", valid);
  if (has_sides)
    add_array(job, &plan, &image, "VectorVelocity", find_vectors(job, &plan, plain.rank, valid));
  add_truth(job, &plan, &image, &plain, reached);
  add_picture(job, &plan, &image, plain.velocity);
  if (!has_sides)
    output_set_role(&image, SONDE_VECTORS, NULL);
  record_number(job, "NyquistVelocity", sonde_nyquist_velocity(&plan.params));
  record_number(job, "ClutterRank", plain.rank);
}

const sonde_stage_kind color_doppler_stage = {
    .name = "ColorDoppler",
    .summary = "Map a flow with colour Doppler.",
    .purpose = "Take the tissue's echo out of an ensemble of ultrasound images, and map the "
               "velocity and the power of the flow.",
    .help = "The result has the input's grid. For a simulated flow the true velocity stands beside "
            "the estimate.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "What Sonde Beamformer makes of an ensemble."}},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run};
