/* The RF that each element receives from scatterers, or from the speckle of an image or a mesh:
 * docs/ultrasound.md. */
#include "core/random.h"
#include "filters/ultrasound/blood_velocity.h"
#include "filters/ultrasound/ensemble.h"
#include "filters/ultrasound/flow_scatterers.h"
#include "filters/ultrasound/transmits.h"

enum scatterer_choice {
  SPECKLE_IN_CELLS,
  POINTS_OF_MESH
};

typedef struct {
  enum scatterer_choice scatterers;
  sonde_scalar_setting reflectivity;
  const char* displacement;
  sonde_speckle_params speckle;
  int seed;
  sonde_medium_settings medium;
  sonde_transmit_settings transmits;
  sonde_ensemble_settings ensemble;
  double sampling_frequency, duration, snr;
  bool has_noise;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Scatterers"),
    CHOICE("Scatterers", scatterers, .choices = "Auto Points",
           .help = "Auto fills an image, or a mesh of solids or areas, with speckle, and takes the "
                   "points of anything else. Points takes those of a mesh too."),
    QUANTITY("Reflectivity", reflectivity, "The amplitude of a point's echo, or of speckle.",
             .initial = "1", .least = -INFINITY, .most = INFINITY, .unit = "1"),
    ARRAY("DisplacementArray", displacement, .initial = "Displacement",
          .help = "Moves the scatterers, in the input's unit of length. Choose None for an input "
                  "that is already warped by it. An ensemble does not read it."),
    NUMBER("DisplacementScale", speckle.displacement_scale, .least = -1e9, .most = 1e9, .unit = "1",
           .help = "Multiplies the displacement; 0 gives the frame before the motion."),
    NUMBER("ScattererDensity", speckle.density, .least = 1e-6, .most = 1e6, .unit = "per cell",
           .flags = SETS_SIZE,
           .help = "Speckle's scatterers for each resolution cell, which counts as 1 x 2 "
                   "wavelengths, or 1 x 2 x 5 in a volume."),
    NUMBER("Seed", seed, .least = -INFINITY, .most = INFINITY, .unit = "1",
           .help = "The same seed puts the same scatterers into an image of the same bounds, or "
                   "into the same mesh."),
    INCLUDE(medium_options, medium),
    INCLUDE(transmit_options, transmits),
    INCLUDE(ensemble_options, ensemble),
    GROUP("Record"),
    NUMBER("SamplingFrequency", sampling_frequency, .most = 1e6, .unit = "MHz", .flags = SETS_SIZE,
           .help = "0 takes four times the transducer's frequency. Below twice the band's upper "
                   "edge is an error."),
    NUMBER("Duration", duration, .most = INFINITY, .unit = "us", .usual = {0.01, INFINITY},
           .flags = SETS_SIZE, .help = "Of the record; 0 records all echoes."),
    SWITCH("Noise", has_noise, .help = "Add white noise to each channel."),
    NUMBER("SNR", snr, .initial = "10", .least = -100, .most = 200, .unit = "dB",
           .shown_if = "Noise=1",
           .help = "In one channel, of the input's echoes where they are strong; those of Clutter "
                   "do not count."),
    {0}};

static const sonde_array_spec arrays[] = {{"RF", "arbitrary", "What each element receives."}, {0}};

static void defaults(void* untyped) { ((settings*)untyped)->speckle = sonde_speckle_defaults(); }

typedef struct acquisition {
  sonde_scene scene;
  sonde_reach reach; /* with the clutter, and room to move */
  sonde_echo_params echo;
  sonde_grid channels;
} acquisition;

static sonde_scene scene_of(sonde_job* job, const settings* s) {
  const sonde_input* input = job_input(job, 0);
  sonde_scene scene = {input, summing_probe_of(job, &s->medium), .speckle = s->speckle};
  scene.unit = choose_length_unit(job, &s->medium, scene.probe, input);
  scene.speckle.wavelength = probe_wavelength(scene.probe, scene.probe->sound_speed) / scene.unit;
  scene.speckle.seed = (uint64_t)s->seed;
  classify_scene(job, &scene, s->scatterers == POINTS_OF_MESH);
  scene.quantities[SCENE_REFLECTIVITY] = quantity_hiding(
      input_select(job, input, "Reflectivity", s->reflectivity.array, &s->reflectivity.constant, 1),
      0.0);
  if (s->ensemble.pulses > 1)
    scene.quantities[SCENE_MOTION] = select_velocity(job, input, s->ensemble.velocity);
  else
    scene.quantities[SCENE_MOTION] = quantity_hiding(
        input_select(job, input, "Displacement", s->displacement, (double[3]){0}, 3), 0.0);
  survey_scene(job, &scene);
  return scene;
}

static sonde_reach reach_of(const settings* s, const sonde_scene* scene) {
  sonde_reach reach = scene->reach;
  if (s->ensemble.pulses > 1 && s->ensemble.has_clutter) {
    const sonde_slab slab = slab_with_tissue(scene);
    for (int corner = 0; corner < 4; ++corner)
      reach_add(&reach, (sonde_vector){{(corner & 1 ? slab.high : slab.low).at[0], 0.0,
                                        (corner & 2 ? slab.high : slab.low).at[2]}});
  }
  /* Room for motion, without reading it: all frames of a series are then as long. */
  reach.farthest *=
      scene->kind == SCENE_POINTS && !scene->quantities[SCENE_MOTION].array ? 1.0 : 1.1;
  return reach;
}

static acquisition plan_acquisition(sonde_job* job, const settings* s) {
  acquisition plan = {scene_of(job, s)};
  plan.reach = reach_of(s, &plan.scene);
  const sonde_placed_probe* probe = plan.scene.probe;
  const sonde_probe_info* info = probe->info;

  /* A line on each element leaves no dark stripes at the focus. */
  const int64_t lines = sonde_min(sonde_max(info->elements, 64), 256);
  const enum transmit_choice choice = s->transmits.choice;
  plan.echo.transmits = choose_transmits(job, &s->transmits, probe,
                                         choice == PLANE_WAVES ? 5
                                         : choice == LINE_SCAN ? lines
                                                               : 64);
  plan.echo.medium = s->medium.medium;
  plan.echo.medium.sound_speed = choose_sound_speed(job, probe, s->medium.medium.sound_speed);
  const double sampling =
      s->sampling_frequency != 0.0 ? s->sampling_frequency : 4.0 * info->emission.frequency;
  plan.echo.sampling_frequency = sampling;
  int64_t samples = 0;
  job_check(job, sonde_echo_sample_count(job_context(job), &plan.echo, probe->probe,
                                         plan.reach.farthest, &samples));
  if (s->duration * sampling >= 1e8)
    fail(job, "Duration is %g. Give it in microseconds, or set it to 0 to record all echoes.",
         s->duration);
  samples = s->duration > 0.0 ? sonde_max(llround(s->duration * sampling), 1) : samples;
  plan.channels = grid_of_size(samples, info->elements,
                               sonde_max(plan.echo.transmits.count, 1) * s->ensemble.pulses);
  plan.channels.axes[0].spacing = 1.0 / sampling;
  return plan;
}

/* Collective. */
static void refuse_absurd_displacement(sonde_job* job, const settings* s, const acquisition* plan) {
  const sonde_quantity* displacement = &plan->scene.quantities[SCENE_MOTION];
  if (!displacement->array)
    return;
  const double moved =
      plan->scene.unit * fabs(s->speckle.displacement_scale) *
      magnitudes_of(job, plan->scene.input, displacement, (sonde_usual_range){0}).largest;
  if (moved > 2.0 * plan->reach.farthest)
    refuse_unusual(job,
                   "The array '%s' would move scatterers by %.3g mm, out of the image. Set "
                   "DisplacementScale to the coordinates' units in one of its own",
                   displacement->array, moved);
}

static sonde_scatterer_list scatterers_of(sonde_job* job, const settings* s,
                                          const acquisition* plan) {
  refuse_absurd_displacement(job, s, plan);
  if (plan->scene.kind == SCENE_POINTS) {
    const sonde_scatterer_list points = scatterers_of_points(job, &plan->scene);
    for (int64_t i = 0; i < points.count; ++i)
      for (int k = 0; k < 3; ++k)
        points.at[i].position[k] += s->speckle.displacement_scale * points.at[i].velocity[k];
    return points;
  }
  job_progress_span(job, 0.0, 0.02);
  const sonde_scatterer_list speckle = plan->scene.kind == SCENE_IMAGE
                                           ? speckle_of_image(job, &plan->scene)
                                           : speckle_of_mesh(job, &plan->scene);
  job_progress_span(job, 0.02, 1.0);
  record_number(job, "ScattererCount", team_sum(job, (double)speckle.count));
  return speckle;
}

/* The beamformer's default: the speckle's own bounds, or the probe's width and all points. */
static void record_image_bounds(sonde_job* job, const acquisition* plan) {
  const sonde_probe_info* info = plan->scene.probe->info;
  const double wavelength = probe_wavelength(plan->scene.probe, plan->scene.probe->sound_speed);
  double left = plan->reach.low.at[0], right = plan->reach.high.at[0];
  double top = plan->reach.low.at[2], bottom = plan->reach.high.at[2];
  if (plan->scene.kind == SCENE_POINTS || right - left < wavelength || bottom - top < wavelength) {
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

/* The power of the first pulse where it is strong: the mean over time, weighted by the power. */
static double noise_level(sonde_job* job, const settings* s, const double* rf,
                          const int64_t size[3]) {
  const int64_t channels = size[1] * size[2] / s->ensemble.pulses;
  const sonde_numbers power = numbers_new(job, size[0]);
  for (int64_t i = 0; i < channels * size[0]; ++i)
    power.at[i % size[0]] += rf[i] * rf[i] / (double)channels;
  double sum = 0.0, squares = 0.0;
  for (int64_t i = 0; i < size[0]; ++i) {
    sum += power.at[i];
    squares += power.at[i] * power.at[i];
  }
  return sum > 0.0 ? sqrt(squares / sum) * pow(10.0, -s->snr / 20.0) : 0.0;
}

/* Collective. Each rank's scatterers echo in all channels, and the ranks' echoes add up. */
static void acquire(sonde_job* job, const settings* s, const acquisition* plan, sonde_field rf) {
  const int64_t count = box_count(box_of_size(rf.size));
  double* clutter =
      s->ensemble.pulses > 1 && s->ensemble.has_clutter ? NEW(job, double, count) : NULL;
  if (s->ensemble.pulses > 1) {
    const sonde_ensemble ensemble = {&s->ensemble,
                                     &plan->scene,
                                     plan->echo,
                                     s->transmits.choice >= LINE_SCAN,
                                     {rf.size[0], rf.size[1], rf.size[2]}};
    acquire_ensemble(job, &ensemble, rf.data, clutter);
  } else {
    const sonde_scatterers scatterers =
        scatterers_view(job, scatterers_of(job, s, plan), plan->scene.unit);
    job_check(job, sonde_pulse_echo(job_context(job), &plan->echo, plan->scene.probe->probe,
                                    &scatterers, &rf));
  }
  if (rf.type != SONDE_FLOAT64)
    return;
  double* values = rf.data;
  team_reduce(job, values, count, SONDE_SUM);
  const double noise = s->has_noise ? noise_level(job, s, values, rf.size) : 0.0;
  /* Each time step has noise of its own. */
  const double time = plan->scene.input->time;
  const uint64_t seed = sonde_random_bits(~plan->scene.speckle.seed,
                                          fabs(time) < 1e9 ? (uint64_t)llround(1e9 * time) : 0);
  if (clutter)
    team_reduce(job, clutter, count, SONDE_SUM);
  for (int64_t i = 0; i < count && (clutter || noise > 0.0); ++i) {
    if (i % 65536 == 0)
      job_poll(job);
    values[i] += (clutter ? clutter[i] : 0.0) +
                 (noise > 0.0 ? noise * sonde_random_normal(seed, (uint64_t)i) : 0.0);
  }
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const acquisition plan = plan_acquisition(job, s);
  const sonde_box whole = grid_whole(&plan.channels);
  const sonde_output image = output_image(job, 0, &plan.channels, CUT_ANY_AXIS);
  const sonde_field output = *output_add(job, &image, "RF").at;
  const bool in_place = team_size(job) == 1 && box_equals(image.box, whole) &&
                        s->ensemble.pulses == 1 && !s->has_noise;
  const sonde_field rf = in_place
                             ? output
                             : sonde_field_dense(NEW(job, double, box_count(whole)), SONDE_FLOAT64,
                                                 whole.size[0], whole.size[1], whole.size[2]);
  acquire(job, s, &plan, rf);
  if (!in_place)
    field_copy(field_window(rf, image.box), output);
  record_emission(job, &plan.scene.probe->info->emission);
  record_number(job, "SamplingFrequency", plan.echo.sampling_frequency);
  record_number(job, "StartTime", 0.0);
  record_transmits(job, plan.scene.probe->info, plan.echo.transmits);
  record_image_bounds(job, &plan);
  warn_if_out_of_view(job, plan.scene.probe, &plan.reach);
}

const sonde_stage_kind pulse_echo_stage = {
    .name = "PulseEcho",
    .summary = "Simulate a transducer's channel data.",
    .purpose = "Simulate the RF that each element receives from point scatterers, from the speckle "
               "of an image or a mesh, or from a flow.",
    .help = "The output is an image whose x is the time in microseconds, y the element and z the "
            "transmit, pulse after pulse. Sonde Beamformer takes it as it is.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "Points that scatter, or an image or a mesh to fill with scatterers."},
               TRANSDUCER_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run,
    .kept_bytes = sizeof(sonde_placed_probe),
    .forget = forget_probe};
