/* The RF that each element receives from scatterers, or from an image of speckle:
 * docs/ultrasound.md. */
#include "filters/ultrasound/transmits.h"

typedef struct {
  sonde_scalar_setting reflectivity;
  const char* displacement;
  sonde_speckle_params speckle;
  int seed;
  sonde_medium_settings medium;
  sonde_transmit_settings transmits;
  double sampling_frequency, duration;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Scatterers"),
    QUANTITY("Reflectivity", reflectivity,
             "The amplitude of a point's echo, or of an image's speckle.", .initial = "1",
             .least = -INFINITY, .most = INFINITY, .unit = "1"),
    ARRAY("DisplacementArray", displacement, .initial = "Displacement",
          .help = "Moves an image's scatterers from where they were seeded, in the input's unit of "
                  "length. Points stay where they are."),
    NUMBER("DisplacementScale", speckle.displacement_scale, .least = -1e9, .most = 1e9, .unit = "1",
           .help = "Multiplies the displacement; 0 gives the frame before the motion."),
    NUMBER("ScattererDensity", speckle.density, .least = 1e-6, .most = 1e6, .unit = "per cell",
           .flags = SETS_SIZE,
           .help = "An image's scatterers for each resolution cell, which counts as 1 x 2 "
                   "wavelengths, or 1 x 2 x 5 in a volume."),
    NUMBER("Seed", seed, .least = -INFINITY, .most = INFINITY, .unit = "1",
           .help = "The same seed puts the same scatterers into an image of the same bounds."),
    INCLUDE(medium_options, medium),
    INCLUDE(transmit_options, transmits),
    GROUP("Record"),
    NUMBER("SamplingFrequency", sampling_frequency, .most = 1e6, .unit = "MHz", .flags = SETS_SIZE,
           .help = "0 takes four times the transducer's frequency. Below twice the band's upper "
                   "edge is an error."),
    NUMBER("Duration", duration, .most = INFINITY, .unit = "us", .usual = {0.01, INFINITY},
           .flags = SETS_SIZE, .help = "Of the record; 0 records all echoes."),
    {0}};

static const sonde_array_spec arrays[] = {{"RF", "arbitrary", "What each element receives."}, {0}};

static void defaults(void* untyped) { ((settings*)untyped)->speckle = sonde_speckle_defaults(); }

/* A scatterer's x, y, z and reflectivity. */
enum {
  SCATTERER_VALUES = 4
};

typedef struct acquisition {
  const sonde_placed_probe* probe;
  double unit;                  /* mm */
  sonde_quantity quantities[2]; /* the reflectivity, and for an image the displacement */
  sonde_volume tissue;          /* without a grid if the input is points */
  sonde_numbers points;         /* this rank's scatterers, unless there is tissue */
  sonde_reach reach;
  sonde_echo_params echo;
  sonde_grid channels;
} acquisition;

static void take_points(sonde_job* job, acquisition* plan) {
  plan->points.at = NEW(job, double, SCATTERER_VALUES);
  const sonde_mark mark = job_mark(job);
  sonde_batches* batches = batches_of_input(job, plan->quantities, 1);
  for (const sonde_batch* batch; (batch = next_batch(job, batches));) {
    const int64_t count = batch->size[0], before = plan->points.count;
    plan->points.at =
        job_reserve(job, plan->points.at, before + SCATTERER_VALUES * count, sizeof(double));
    const double* rows = plan->points.at + before;
    for (int k = 0; k < SCATTERER_VALUES; ++k)
      field_copy(k < 3 ? batch->positions.at[k] : *batch->quantities->at,
                 sonde_field_component(rows, SONDE_FLOAT64, count, 1, 1, SCATTERER_VALUES, k));
    const sonde_numbers counted = field_numbers(job, batch->weight, count);
    for (int64_t i = 0; i < count; ++i, rows += SCATTERER_VALUES)
      if (counted.at[i] != 0.0) {
        reach_add(&plan->reach, in_probe_frame(plan->probe, vector_of(rows), plan->unit));
        memmove(plan->points.at + plan->points.count, rows, SCATTERER_VALUES * sizeof(double));
        plan->points.count += SCATTERER_VALUES;
      }
  }
  job_rewind(job, mark);
  reach_join(job, &plan->reach);
}

static void take_tissue(sonde_job* job, const settings* s, const sonde_input* input,
                        acquisition* plan) {
  plan->quantities[1] = quantity_hiding(
      input_select(job, input, "Displacement", s->displacement, (double[3]){0}, 3), 0.0);
  plan->tissue = volume_of(job, input, plan->quantities, 2);
  const sonde_grid* grid = plan->tissue.grid;
  grid_require_uniform(job, grid, "Input");
  for (int corner = 0; corner < 8; ++corner) {
    int64_t sample[3];
    for (int axis = 0; axis < 3; ++axis)
      sample[axis] = (corner >> axis & 1) * (grid->axes[axis].size - 1);
    reach_add(&plan->reach, in_probe_frame(plan->probe, grid_position(grid, sample), plan->unit));
  }
  if (plan->reach.high.at[2] < plan->probe->info->low[2] + 1e-3)
    refuse_unusual(
        job, "All of Input lies on or behind the transducer's face, which starts out looking "
             "along +z. Turn an image in x and y by 90 degrees about x with Transform, or move "
             "the transducer");
  /* Room for displacements, without reading them: all frames of a series are then as long. */
  plan->reach.farthest *= 1.1;
}

static acquisition plan_acquisition(sonde_job* job, const settings* s) {
  const sonde_input* input = job_input(job, 0);
  acquisition plan = {.probe = summing_probe_of(job, &s->medium), .reach = NO_REACH};
  plan.unit = choose_length_unit(job, &s->medium, plan.probe, input);
  const sonde_probe_info* info = plan.probe->info;
  plan.quantities[0] = quantity_hiding(
      input_select(job, input, "Reflectivity", s->reflectivity.array, &s->reflectivity.constant, 1),
      0.0);
  if (input->all_lattices)
    take_tissue(job, s, input, &plan);
  else
    take_points(job, &plan);

  /* A line on each element leaves no dark stripes at the focus. */
  const int64_t lines = sonde_min(sonde_max(info->elements, 64), 256);
  const enum transmit_choice choice = s->transmits.choice;
  plan.echo.transmits = choose_transmits(job, &s->transmits, plan.probe,
                                         choice == PLANE_WAVES ? 5
                                         : choice == LINE_SCAN ? lines
                                                               : 64);
  plan.echo.medium = s->medium.medium;
  plan.echo.medium.sound_speed = choose_sound_speed(job, plan.probe, s->medium.medium.sound_speed);
  const double sampling =
      s->sampling_frequency != 0.0 ? s->sampling_frequency : 4.0 * info->emission.frequency;
  plan.echo.sampling_frequency = sampling;
  int64_t samples = 0;
  job_check(job, sonde_echo_sample_count(job_context(job), &plan.echo, plan.probe->probe,
                                         plan.reach.farthest, &samples));
  if (s->duration * sampling >= 1e8)
    fail(job, "Duration is %g. Give it in microseconds, or set it to 0 to record all echoes.",
         s->duration);
  samples = s->duration > 0.0 ? sonde_max(llround(s->duration * sampling), 1) : samples;
  plan.channels = grid_of_size(samples, info->elements, sonde_max(plan.echo.transmits.count, 1));
  plan.channels.axes[0].spacing = 1.0 / sampling;
  return plan;
}

/* Collective. */
static void refuse_absurd_displacement(sonde_job* job, const settings* s, const acquisition* plan) {
  const sonde_quantity* displacement = &plan->quantities[1];
  if (!displacement->array)
    return;
  const double moved =
      plan->unit * fabs(s->speckle.displacement_scale) *
      magnitudes_of(job, plan->tissue.input, displacement, (sonde_usual_range){0}).largest;
  if (moved > 2.0 * plan->reach.farthest)
    refuse_unusual(job,
                   "The array '%s' would move scatterers by %.3g mm, out of the image. Set "
                   "DisplacementScale to the coordinates' units in one of its own",
                   displacement->array, moved);
}

/* This rank's share of the scatterers. */
static sonde_numbers fill_with_speckle(sonde_job* job, const settings* s, const acquisition* plan) {
  const sonde_mark mark = job_mark(job);
  const sonde_box whole = grid_whole(plan->tissue.grid);
  const sonde_even_lattice lattice = grid_lattice(plan->tissue.grid, whole);
  sonde_tissue tissue = {.reflectivity =
                             *volume_fetch(job, &plan->tissue, &plan->quantities[0], whole).at};
  fields_store(volume_fetch(job, &plan->tissue, &plan->quantities[1], whole), tissue.displacement);
  COPY_LATTICE(tissue, lattice);
  refuse_absurd_displacement(job, s, plan);
  sonde_speckle_params speckle = s->speckle;
  speckle.wavelength = probe_wavelength(plan->probe, plan->probe->sound_speed) / plan->unit;
  speckle.seed = (uint64_t)s->seed;

  int64_t total = 0;
  job_check(job, sonde_speckle_count(job_context(job), &speckle, &tissue, &total));
  record_number(job, "ScattererCount", (double)total);
  const int64_t first = total * team_rank(job) / team_size(job);
  const int64_t count = total * (team_rank(job) + 1) / team_size(job) - first;
  const sonde_numbers points = {job_allocate(job, count, SCATTERER_VALUES * sizeof(double)),
                                SCATTERER_VALUES * count};
  job_keep(points.at, job_pool(job));
  job_progress_span(job, 0.0, 0.02);
  job_check(job, sonde_speckle_fill(job_context(job), &speckle, &tissue, first, count, points.at));
  job_progress_span(job, 0.02, 1.0);
  job_rewind(job, mark);
  return points;
}

static sonde_scatterers scatterers_at(sonde_job* job, sonde_numbers points, double unit) {
  points = points.count > 0 ? points : numbers_new(job, SCATTERER_VALUES); /* one with no echo */
  const int64_t count = points.count / SCATTERER_VALUES;
  sonde_scatterers scatterers = {
      sonde_sites_defaults(),
      sonde_field_component(points.at, SONDE_FLOAT64, count, 1, 1, SCATTERER_VALUES, 3)};
  scatterers.sites.length_unit = unit;
  for (int axis = 0; axis < 3; ++axis) {
    scatterers.sites.size[axis] = axis == 0 ? count : 1;
    scatterers.sites.position[axis] =
        sonde_field_component(points.at, SONDE_FLOAT64, count, 1, 1, SCATTERER_VALUES, axis);
  }
  return scatterers;
}

/* The beamformer's default: an image's own bounds, or the probe's width and all points. */
static void record_image_bounds(sonde_job* job, const acquisition* plan) {
  const sonde_probe_info* info = plan->probe->info;
  const double wavelength = probe_wavelength(plan->probe, plan->probe->sound_speed);
  double left = plan->reach.low.at[0], right = plan->reach.high.at[0];
  double top = plan->reach.low.at[2], bottom = plan->reach.high.at[2];
  if (!plan->tissue.grid || right - left < wavelength || bottom - top < wavelength) {
    const double margin = 10.0 * wavelength;
    left = fmin(left - margin, info->low[0]);
    right = fmax(right + margin, info->high[0]);
    top = 0.0;
    bottom += margin;
  }
  top = top < info->low[2] ? info->low[2] : top;
  record_numbers(job, "ImageBounds",
                 (double[]){left, right, 0.0, 0.0, top, fmax(bottom, top + wavelength)}, 6);
}

static void record_transmits(sonde_job* job, const sonde_probe_info* info,
                             sonde_transmits transmits) {
  if (transmits.count == 0)
    transmits = (sonde_transmits){1, info->delay, info->weight};
  const sonde_numbers weights = numbers_new(job, transmits.count * info->elements);
  for (int64_t i = 0; i < weights.count; ++i)
    weights.at[i] = transmits.weight ? transmits.weight[i] : 1.0;
  record_numbers(job, "TransmitDelays", transmits.delay, weights.count);
  record_numbers(job, "TransmitWeights", weights.at, weights.count);
}

static void describe(sonde_job* job, const void* s) {
  const acquisition plan = plan_acquisition(job, s);
  declare_grid(job, 0, &plan.channels);
}

static void run(sonde_job* job, const void* s) {
  const acquisition plan = plan_acquisition(job, s);
  const sonde_scatterers scatterers = scatterers_at(
      job, plan.tissue.grid ? fill_with_speckle(job, s, &plan) : plan.points, plan.unit);
  const sonde_box whole = grid_whole(&plan.channels);
  const sonde_output image = output_image(job, 0, &plan.channels, CUT_ANY_AXIS);
  const sonde_field output = *output_add(job, &image, "RF").at;
  /* Each rank's scatterers echo in all channels, and the ranks' echoes add up. */
  const bool in_place = team_size(job) == 1 && box_equals(image.box, whole);
  const sonde_field rf = in_place ? output : *fields_allocate(job, whole.size, 1, SONDE_FLOAT64).at;
  job_check(job,
            sonde_pulse_echo(job_context(job), &plan.echo, plan.probe->probe, &scatterers, &rf));
  if (!in_place) {
    team_reduce(job, rf.data, box_count(whole), SONDE_SUM);
    field_copy(field_window(rf, image.box), output);
  }
  record_emission(job, &plan.probe->info->emission);
  record_number(job, "SamplingFrequency", plan.echo.sampling_frequency);
  record_number(job, "StartTime", 0.0);
  record_transmits(job, plan.probe->info, plan.echo.transmits);
  record_image_bounds(job, &plan);
  warn_if_out_of_view(job, plan.probe, &plan.reach);
}

const sonde_stage_kind pulse_echo_stage = {
    .name = "PulseEcho",
    .summary = "Simulate a transducer's channel data.",
    .purpose = "Simulate the RF that each element receives from point scatterers, or from an image "
               "of speckle.",
    .help = "The output is an image whose x is the time in microseconds, y the element and z the "
            "transmit. Sonde Beamformer takes it as it is.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "Points that scatter, or an image to fill with scatterers."},
               TRANSDUCER_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(sonde_placed_probe),
    .forget = forget_probe};
