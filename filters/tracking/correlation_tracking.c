/* The flow at every pixel, by local correlation tracking: docs/tracking.md. */
#include "filters/core/frames.h"
#include "filters/core/scales.h"
#include "filters/io/fits_coordinates.h"
#include "filters/solar/frame_alignment.h"
#include "filters/solar/solar_target.h"
#include "filters/tracking/flow_errors.h"
#include "filters/tracking/frame_content.h"
#include "filters/tracking/pictures.h"
#include "filters/tracking/surface_speeds.h"

#include <sonde/tracking.h>

typedef struct {
  const char *image, *mask;
  bool periodic, remove_drift, derotate, on_surface;
  int gap, averaged;
  enum overlay_choice overlays;
  double interval;
  sonde_scales scales;
  sonde_tracking_params tracking;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Images"),
    ARRAY("ImageArray", image, .initial = "Auto", .flags = OR_AUTO,
          .help = "The texture to follow, or colours. Auto takes the active scalars, or else the "
                  "first array; of AIA's files, the first channel's DN/s."),
    ARRAY("MaskArray", mask, .initial = "Mask",
          .help = "Pixels where this array of the earlier frame is 0 or NaN get no result. With "
                  "None, or with no array called Mask, all are tracked."),
    SWITCH("ExcludeMasked", tracking.exclude_masked,
           .help = "Also keep masked pixels out of their neighbours' windows, so that a sunspot or "
                   "the limb does not hold back the flow beside it."),
    OVERLAYS_OPTION(overlays),
    SWITCH("PeriodicSides", periodic,
           .help =
               "The image repeats, as a simulation's box does: the first pixel follows the last."),
    GROUP("Matching"),
    CHOICE("Method", tracking.method, .choices = "Refined SoftMinimum",
           .help = "Refined is good to hundredths of a pixel and ignores a change of brightness. "
                   "SoftMinimum is a weighted mean of whole shifts over 5 x 5 pixels. It is far "
                   "less accurate, and serves to reproduce results made with it."),
    NUMBER("WindowSigma", tracking.window_sigma, .least = 1, .most = 50, .unit = "pixels",
           .help = "The standard deviation of the Gaussian window. A wider window gives less noise "
                   "and less detail; it should span a few features of the texture. SoftMinimum "
                   "uses it for Correlation alone."),
    NUMBER("SearchRadius", tracking.search_radius, .most = 128, .unit = "pixels",
           .flags = SETS_SIZE,
           .help = "0 finds the motion from coarse to fine, up to a quarter of the image; with "
                   "SoftMinimum it is 5. Any other value tries every shift of up to so many pixels "
                   "along each axis, at a cost that grows with its square."),
    NUMBER("MinimumCorrelation", tracking.minimum_correlation, .least = -1, .most = 1, .unit = "1",
           .shown_if = "Method=Refined",
           .help = "A pixel whose Correlation is lower is not valid."),
    NUMBER("Stiffness", tracking.stiffness, .most = INFINITY, .unit = "1", .flags = ABOVE_LEAST,
           .shown_if = "Method=SoftMinimum",
           .help = "How sharply the weights favour the best shift. The speeds grow with it, and "
                   "are about right at 2.4 for small shifts."),
    GROUP("Frames"),
    FRAME_GAP_OPTION(gap),
    NUMBER("AverageFrames", averaged, .initial = "1", .least = 1, .most = UINT16_MAX,
           .unit = "steps", .flags = SETS_SIZE,
           .help = "The result is the mean flow of this many time steps, ending at the present "
                   "one. At the start there are fewer."),
    SWITCH("RemoveDrift", remove_drift,
           .help =
               "Subtract the mean displacement of the valid pixels, such as the Sun's rotation or "
               "a jitter of the pointing. The field data Drift holds its velocity either way."),
    SWITCH("Derotate", derotate,
           .help =
               "Remove the Sun's differential rotation, by turning each frame to the date of the "
               "earliest. The sky beyond the limb is then not tracked."),
    GROUP("Scales"),
    SWITCH("SurfaceSpeeds", on_surface, .initial = "1",
           .help = "On the disc of an image with solar coordinates, VelocityKmS is along the "
                   "surface, free of foreshortening. Off, or with a LengthScale of your own, it is "
                   "in the plane of the image."),
    INCLUDE(scale_options, scales),
    NUMBER("TimeInterval", interval, .most = INFINITY, .unit = "time units",
           .help = "The time between the two frames of a pair. 0 takes it from the frames; if they "
                   "have no times, Velocity equals Displacement."),
    {0}};

static const sonde_array_spec arrays[] = {
    FLOW_ARRAYS,
    {"VelocityKmS", "km/s",
     "Only where the scales of length and time are known. On the Sun's disc, along the surface "
     "towards the local west and north.",
     3},
    FLOW_ERROR_ARRAYS,
    {0}};

static void defaults(void* untyped) { ((settings*)untyped)->tracking = sonde_tracking_defaults(); }

typedef struct frame {
  sonde_quantity pixels, mask;
  sonde_volume volume;
  sonde_plane plane;
  frame_alignment alignment; /* zeros take its pixels as they are */
} frame;

static frame frame_of(sonde_job* job, const settings* s, const sonde_input* input, bool with_mask) {
  frame made = {.pixels = select_frame_image(job, input, s->image, ANY_COMPONENTS)};
  made.mask = input_select_optional(job, input, "Mask", with_mask ? s->mask : "None", 1);
  made.volume = volume_of(job, input, (sonde_quantity[]){made.pixels, made.mask}, 2);
  made.plane = plane_of(job, made.volume.grid, input->name);
  return made;
}

/* The pixels that the flow in `box` depends on. A periodic image is read beyond its sides. */
static sonde_box pixels_needed(sonde_job* job, sonde_tracking_params* tracking, bool periodic,
                               sonde_box whole, const int* axes, sonde_box box) {
  int64_t halo = 0;
  job_check(job, sonde_tracking_halo(job_context(job), tracking, &halo));
  const bool needs_all = halo == SONDE_TRACKING_WHOLE_IMAGE;
  if (needs_all && periodic) {
    const int64_t shorter = sonde_min(whole.size[axes[0]], whole.size[axes[1]]);
    const int64_t longer = sonde_max(whole.size[axes[0]], whole.size[axes[1]]);
    /* Beyond half a period a shift has a shorter twin. */
    tracking->largest_shift = (int)sonde_min(sonde_min(longer / 4, shorter / 2 - 1), 4096);
    sonde_tracking_params near = *tracking;
    near.search_radius = 5;
    job_check(job, sonde_tracking_halo(job_context(job), &near, &halo));
    halo += tracking->largest_shift;
  }
  int64_t margin[3] = {0};
  margin[axes[0]] = margin[axes[1]] = halo;
  const sonde_box read = box_grown(needs_all && !box_is_empty(box) ? whole : box, margin);
  return periodic ? read : box_clipped(read, whole);
}

/* Collective. The Sun's images and periodic ones have no overlays, unless the user says so. */
static bool hides_overlays(sonde_job* job, const settings* s, const frame* one) {
  const bool is_solar = note_text(&one->volume.input->notes, "CTYPE1") != NULL;
  const bool is_plain = one->pixels.components == 1 && (is_solar || s->periodic);
  const frame_kind kind =
      is_plain ? FRAME_NUMBERS : kind_of(job, &one->volume, &one->pixels, one->plane);
  if (kind == FRAME_IQ)
    fail(job,
         "The array '%s' has 2 components, as IQ has. Give it to Sonde Block Matching, or choose "
         "another ImageArray.",
         one->pixels.array);
  if (kind == FRAME_PICTURE && one->pixels.components > 1 && one->alignment.resamples)
    fail(job,
         "Colours cannot be resampled to another pointing. Make them grey with the Calculator.");
  return s->overlays == OVERLAYS_AUTO ? kind == FRAME_PICTURE && !is_solar && !s->periodic
                                      : s->overlays == OVERLAYS_HIDE;
}

/* Collective. Gives the image, and the mask if `mask` is not NULL. */
static sonde_fields fetch_frame(sonde_job* job, const frame* one, sonde_box box,
                                const int64_t* period, sonde_field* mask) {
  const int count = mask && one->mask.array ? 2 : 1;
  const sonde_quantity quantities[] = {one->pixels, one->mask};
  sonde_fields* fetched = NEW(job, sonde_fields, count);
  if (one->alignment.resamples)
    fetched = fetch_aligned(job, &one->alignment, box, quantities,
                            (sonde_warp_kind[]){SONDE_WARP_SCALAR, SONDE_WARP_LABEL}, count);
  for (int i = 0; i < count && !one->alignment.resamples; ++i)
    fetched[i] = volume_fetch_periodic(job, &one->volume, &quantities[i], box, period);
  if (mask)
    *mask = count == 2 ? *fetched[1].at : sonde_field_constant(1.0);
  return fetched[0];
}

/* Fills `shifts`, which has the three components of a pixel_flow's pixels, and any `errors`. */
static void track(sonde_job* job, const settings* s, const frame* earlier, const frame* later,
                  const sonde_grid* grid, sonde_box box, sonde_fields shifts, sonde_fields errors) {
  const sonde_plane plane = earlier->plane;
  const int* axes = plane.axes;
  int64_t period[3] = {0};
  for (int i = 0; i < 2 && s->periodic; ++i)
    period[axes[i]] = grid->axes[axes[i]].size;
  sonde_tracking_params tracking = s->tracking;
  const bool hides = hides_overlays(job, s, earlier);
  if (later->pixels.components > 1) /* refuses what is no picture */
    hides_overlays(job, s, later);
  sonde_box read = pixels_needed(job, &tracking, s->periodic, grid_whole(grid), axes, box);
  if (hides && !box_is_empty(box)) /* only the whole picture shows what is tissue */
    read = box_hull(read, grid_whole(grid));
  sonde_field mask;
  const sonde_fields images[] = {fetch_frame(job, earlier, read, period, &mask),
                                 fetch_frame(job, later, read, period, NULL)};
  if (box_is_empty(box))
    return;
  const grey_pair grey = hides || images[0].count > 1 || images[1].count > 1
                             ? grey_pair_of(job, images, plane, hides)
                             : (grey_pair){{*images[0].at, *images[1].at}};
  const sonde_tracking_frames frames = {in_plane(grey.frames[0], plane),
                                        in_plane(grey.frames[1], plane),
                                        in_plane(mask, plane),
                                        {read.first[axes[0]], read.first[axes[1]]}};
  sonde_tracking_result result = {{in_plane(shifts.at[0], plane), in_plane(shifts.at[1], plane)},
                                  in_plane(shifts.at[2], plane),
                                  {0},
                                  {box.first[axes[0]], box.first[axes[1]]},
                                  {box.size[axes[0]], box.size[axes[1]]}};
  for (int i = 0; i < errors.count; ++i)
    result.error[i] = in_plane(errors.at[i], plane);
  job_check(job, sonde_track(job_context(job), &tracking, &frames, &result));
}

/* A full turn in the unit of the coordinates, if x is a longitude on the Sun; else 0. */
static double longitude_period(const sonde_notes* notes) {
  const bool on_surface = sonde_is_on_the_surface(text_or(note_text(notes, "CTYPE1"), ""));
  const double radians = sonde_unit_radians(text_or(note_text(notes, "CoordinateUnit"), ""));
  return on_surface && radians > 0.0 ? 2.0 * SONDE_PI / radians : 0.0;
}

static void warn_of_poor_match(sonde_job* job, const flow_sums* summary) {
  if (summary->valid == 0.0)
    warn(job, "No pixel could be tracked: the frames are blank, masked or unrelated. Check "
              "ImageArray, MaskArray and SearchRadius.");
  else if (summary->valid < 0.3 * summary->textured)
    warn(job,
         "Only %ld%% of the pixels could be tracked. Raise WindowSigma, set SearchRadius to 0, or "
         "compare frames that are closer in time.",
         lround(100.0 * summary->valid / summary->textured));
}

/* What the pairs add up to. */
typedef struct series {
  sonde_grid grid;
  solar_target oldest;          /* the first frame, on whose pixels others are resampled */
  solar_map shown;              /* where the result lies */
  const sonde_input* resampled; /* the latest frame, if its pair was */
  sonde_output image;
  flow_mean mean;
  flow_errors errors;   /* zeros for SoftMinimum */
  void* waiting_shifts; /* of the mean's latest flow */
  sonde_vector drift;
  double elapsed;
  bool has_untimed_pair, is_on_surface;
} series;

/* A mere shift of the pointing is added to the flow, which spares the interpolation and follows a
 * cut-out that moves with the Sun. False if the frames stay on their own pixels. */
static bool align_pair(sonde_job* job, const settings* s, const series* sum, frame* pair[2]) {
  if (s->periodic && s->derotate)
    fail(job, "Derotate cannot follow the Sun across periodic sides. Switch PeriodicSides off, or "
              "derotate with Sonde Solar Resample first.");
  frame_alignment alignments[2];
  bool resamples = false;
  for (int i = 0; i < 2; ++i) {
    alignments[i] = frame_alignment_of(job, &pair[i]->volume, &sum->oldest.map, s->derotate);
    resamples |= !s->periodic && alignments[i].resamples && !frame_is_only_shifted(&alignments[i]);
  }
  for (int i = 0; i < 2; ++i) {
    if (resamples)
      pair[i]->alignment = alignments[i];
    if (!pair[i]->alignment.resamples)
      require_same_pixels(job, &sum->grid, pair[i]->volume.grid, pair[i]->volume.input->name);
  }
  return resamples;
}

static void add_pair(sonde_job* job, const settings* s, const sonde_pairs* pair, series* sum) {
  const sonde_box box = sum->image.box;
  const sonde_fields shifts = fields_allocate(job, box.size, 3, SONDE_FLOAT32);
  const sonde_mark mark = job_mark(job);
  frame earlier = frame_of(job, s, pair->earlier, true);
  frame later = frame_of(job, s, pair->later, false);
  const bool resamples = align_pair(job, s, sum, (frame*[]){&earlier, &later});
  const sonde_grid* from = resamples ? &sum->grid : earlier.volume.grid;
  /* The result lies on the last pair's earlier frame, or on the one that it is resampled to. */
  vector_store(
      vector_sum(vector_difference(sum->grid.origin, grid_corner(&sum->grid)), grid_corner(from)),
      sum->image.block->origin);
  sum->shown = resamples ? sum->oldest.map : solar_map_of(job, pair->earlier, from);
  sum->resampled = resamples ? pair->later : NULL;
  track(job, s, &earlier, &later, &sum->grid, box, shifts, sum->errors.latest);
  record_frame_image(job, &earlier.pixels);

  pixel_flow flow = flow_between(from, resamples ? from : later.volume.grid, earlier.plane, box);
  const double turn = longitude_period(&pair->earlier->notes);
  flow.offset[0] = turn > 0.0 ? remainder(flow.offset[0], turn) : flow.offset[0];
  flow.pixels = shifts.memory;
  flow.interval = s->interval > 0.0 ? s->interval : pair->interval;
  sum->has_untimed_pair |= isnan(flow.interval) != 0;
  flow.interval = isnan(flow.interval) ? 1.0 : flow.interval;
  if (sum->errors.pairs > 0)
    flow_errors_add(job, &sum->errors, &flow);
  const flow_sums summary = flow_summary(job, &flow, &sum->image, earlier.plane);
  warn_of_poor_match(job, &summary);
  sum->drift = vector_sum(sum->drift, vector_of(summary.displacement));
  sum->elapsed += summary.valid > 0.0 ? flow.interval : 0.0;
  for (int k = 0; k < 3 && s->remove_drift; ++k)
    flow.offset[k] -= summary.displacement[k];
  job_rewind(job, mark);
  job_check(job, flow_mean_add(job_context(job), &sum->mean, &flow));
  job_free(sum->waiting_shifts);
  sum->waiting_shifts = shifts.memory;
}

static void add_units(sonde_job* job, const settings* s, const series* sum, const char* unit) {
  /* An interval that the user gives to frames without dates is in seconds. */
  const double seconds = s->scales.time == 0.0 && s->interval > 0.0 ? 1.0 : s->scales.time;
  if (!sum->has_untimed_pair && s->scales.length > 0.0 && seconds > 0.0) {
    float* scaled = output_add(job, &sum->image, "VelocityKmS").at->data;
    const float* velocity = sum->mean.velocity;
    const double factor = 1e-5 * s->scales.length / seconds;
    const int64_t count = 3 * box_count(sum->image.box);
    for (int64_t i = 0; i < count; ++i)
      scaled[i] = (float)(factor * velocity[i]);
    const float* errors = sum->errors.velocity;
    float* scaled_errors = s->tracking.method == SONDE_TRACKING_REFINED
                               ? output_add(job, &sum->image, "VelocityKmSError").at->data
                               : NULL;
    for (int64_t i = 0; scaled_errors && i < count; ++i)
      scaled_errors[i] = (float)(factor * errors[i]);
    if (sum->is_on_surface && solar_map_has(&sum->shown, SOLAR_SURFACE)) {
      find_surface_speeds(job, &sum->shown,
                          &(surface_flow){sum->image.box, sum->mean.displacement, velocity,
                                          sum->oldest.unit_degrees, seconds, scaled, errors,
                                          scaled_errors});
      record_text(job, "VelocityKmSAxes", "Surface");
    }
  }
  record_scales(job, s->scales);
  drop_note(job, "DisplacementUnit"); /* these would be a simulation's own */
  drop_note(job, "VelocityUnit");
  drop_note(job, "VelocityKmSAxes");
  if (unit)
    record_text(job, "DisplacementUnit", unit);
  if (unit && !sum->has_untimed_pair && seconds == 1.0) {
    record_text(job, "VelocityUnit", text_of(job, "%s/s", unit));
    record_text(job, "VelocityErrorUnit", text_of(job, "%s/s", unit));
  }
}

static sonde_frame_choice frame_choice(const settings* s) {
  return (sonde_frame_choice){s->gap, s->averaged, -1};
}

static double first_time(sonde_job* job, const void* s) {
  return first_frame_time(job, frame_choice(s));
}

static void describe(sonde_job* job, const void* s) {
  declare_grid(job, 0, frame_of(job, s, job_input(job, 0), true).volume.grid);
  declare_scalars(job, 0, SONDE_FLOAT32, 3);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_input* input = job_input(job, 0);
  const frame present = frame_of(job, s, input, true);
  series sum = {.grid = *present.volume.grid,
                .oldest = solar_target_of(job, input, present.volume.grid)};
  sum.shown = sum.oldest.map;
  sum.is_on_surface = s->on_surface && !job_option_is_set(job, "LengthScale") &&
                      !is_saved_flat_image(&input->notes);
  sum.image = output_image(job, 0, &sum.grid, CUT_ANY_AXIS);
  sum.mean = flow_mean_in(job, &sum.image, present.plane, "Velocity");
  const double bytes_per_pixel = 12 + 28; /* the shifts, and the least that the kernel takes */
  job_require_memory(job, bytes_per_pixel * (double)box_count(sum.image.box));
  sonde_pairs pairs = pairs_of_frames(job, frame_choice(s));
  if (s->tracking.method == SONDE_TRACKING_REFINED)
    sum.errors = flow_errors_in(job, &sum.image, present.plane, pairs.count);
  while (next_pair(job, &pairs))
    add_pair(job, s, &pairs, &sum);
  job_check(job, flow_mean_finish(job_context(job), &sum.mean));

  if (sum.resampled && !job_has_input(job, 1)) /* a series passes on its latest step's notes */
    record_solar_target(job, sum.resampled, &sum.oldest, s->derotate);
  add_units(job, s, &sum, note_text(&input->notes, "CoordinateUnit"));
  for (int k = 0; k < 3; ++k)
    sum.drift.at[k] /= sum.elapsed;
  record_numbers(job, "Drift", sum.drift.at, 3);
  record_number(job, "AveragedFrames", pairs.count);
  record_number(job, "FrameGap", job_has_input(job, 1) ? 1 : s->gap);
}

const sonde_stage_kind correlation_tracking_stage = {
    .name = "CorrelationTracking",
    .summary = "Measure the flow between images.",
    .purpose = "Measure the flow at every pixel of a time series, or between two images, by local "
               "correlation tracking.",
    .help = "Compares each time step with an earlier one, so the first step has no result. The "
            "arrays lie at the earlier frame's points.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "A time series of images, or the earlier of two images."},
               NEXT_FRAME_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays}},
    .describe = describe,
    .run = run,
    .first_time = first_time,
    .kept_bytes = sizeof(sonde_frame_history),
    .forget = forget_frames};
