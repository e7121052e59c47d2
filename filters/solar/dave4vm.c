/* The plasma's velocity, and the fluxes of energy and helicity, from vector magnetograms:
 * docs/dave4vm.md. */
#include "filters/core/frames.h"
#include "filters/core/scales.h"
#include "filters/solar/magnetogram.h"

#include <sonde/dave4vm.h>

typedef struct {
  const char* field;
  int layer, periodic, gap;
  double interval, gauss;
  sonde_scales scales;
  sonde_dave4vm_params fit;
} settings;

enum {
  PERIODIC_AUTO = 2
};

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Field"),
    ARRAY("MagneticFieldArray", field, .initial = "Auto", .flags = OR_AUTO,
          .help = "Three components in world axes. Auto takes HeliographicField, or else "
                  "MagneticField, or else the only array of vectors."),
    NUMBER("Layer", layer, .initial = "-1", .most = 1e9, .unit = "1",
           .help =
               "Of a volume, the layer of points or cells that is the surface. It counts from 0 "
               "along the field data VerticalAxis, or else along z."),
    CHOICE("PeriodicSides", periodic, .initial = "Auto", .choices = "Auto=2 Off=0 On",
           .recorded = "Period", .flags = STAGE_READS_IT,
           .help = "Whether the map repeats, as a simulation's box does. Auto takes the field data "
                   "Period."),
    GROUP("Fit"),
    NUMBER("Window", fit.window, .least = 5, .most = 129, .unit = "pixels",
           .help = "The side of the window in which the velocity is taken to be linear. A wider "
                   "one gives less noise and less detail. An even number counts as the next odd "
                   "one."),
    CHOICE("WindowShape", fit.shape, .choices = "Hann Flat",
           .help = "Hann weighs the window's middle most, and follows a curved flow twice as well. "
                   "Flat is the usual choice in published work."),
    NUMBER("MinimumField", fit.minimum_field, .most = 1e12, .unit = "G",
           .help = "A pixel with a weaker field is not valid. Windows that hold only noise are "
                   "found without it."),
    NUMBER("MaximumShift", fit.maximum_shift, .most = 1e6, .unit = "pixels", .flags = ADVANCED,
           .help = "A pixel whose field moves further between the frames is not valid, since the "
                   "equation takes the motion to be small against the field's features."),
    NUMBER("ReversalField", fit.reversal_field, .most = 1e12, .unit = "G", .flags = ADVANCED,
           .help = "A stronger horizontal field that turns round between the frames is taken for a "
                   "wrong disambiguation, and its pixel is left out."),
    GROUP("Frames"),
    FRAME_GAP_OPTION(gap),
    GROUP("Scales"),
    INCLUDE(scale_options, scales),
    NUMBER("TimeInterval", interval, .most = INFINITY, .unit = "time units",
           .help = "The time between the two frames; in seconds if no TimeScale is known. 0 takes "
                   "it from the frames."),
    NUMBER("MagneticFieldScale", gauss, .most = INFINITY, .unit = "G",
           .recorded = "MagneticFieldScale",
           .help =
               "One unit of the field: 1e4 for tesla, and 3.5449 for G over sqrt(4 pi). 0 takes "
               "what the input records, or else G."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"VelocityKmS", "km/s", "The plasma's velocity. Its part along the field is the least certain.",
     3},
    {"PerpendicularVelocity", "km/s", "Its part across the field, which alone moves the field.", 3},
    {"PoyntingFlux", "erg cm-2 s-1", "The magnetic energy that flows up through the surface."},
    {"HelicityFlux", "Mx2 cm-2 s-1", "The relative helicity that flows up through it."},
    {"Valid", "1", "0, with NaN in the rest, where the field does not show the flow.",
     .type = SONDE_UINT8},
    {0}};

static void defaults(void* untyped) { ((settings*)untyped)->fit = sonde_dave4vm_defaults(); }

/* ---- Scales ---- */

static double seconds_between(sonde_job* job, const settings* s, const sonde_pairs* pair) {
  if (s->interval > 0.0)
    return s->interval * (s->scales.time > 0.0 ? s->scales.time : 1.0);
  if (isnan(pair->interval) || !(s->scales.time > 0.0))
    fail(job, "The time between the frames is not known in seconds. Set TimeInterval or TimeScale, "
              "or give each FITS file its own DATE-OBS or T_REC.");
  return pair->interval * s->scales.time;
}

static sonde_dave4vm_params placed_fit(sonde_job* job, const settings* s,
                                       const sonde_magnetogram* map, const sonde_pairs* pair) {
  if (!(s->scales.length > 0.0))
    fail(job, "The size of a pixel is not known. Set LengthScale, or give the FITS files CDELT1, "
              "CDELT2, CUNIT1 and CTYPE1.");
  sonde_dave4vm_params fit = s->fit;
  fit.interval = seconds_between(job, s, pair);
  const sonde_grid* grid = &map->grid;
  const int* axes = map->plane.axes;
  for (int i = 0; i < 3; ++i) {
    const int axis = i < 2 ? axes[i] : 3 - axes[0] - axes[1];
    sonde_vector along = {0};
    along.at[axis] = i < 2 ? copysign(1.0, grid->axes[axis].spacing) : 1.0;
    vector_store(grid_to_world(grid, along), fit.axes[i]);
    if (i < 2)
      fit.pixel_size[i] = 1e-5 * s->scales.length * fabs(grid->axes[axis].spacing);
  }
  return fit;
}

/* ---- One pair of frames ---- */

typedef struct frame_pair {
  sonde_magnetogram maps[2];
  sonde_dave4vm_params fit;
  bool periodic;
} frame_pair;

/* Collective. */
static sonde_dave4vm_frames fetch_frames(sonde_job* job, const frame_pair* pair, sonde_box box) {
  const sonde_plane plane = pair->maps[0].plane;
  sonde_dave4vm_frames frames = {.size = {box.size[plane.axes[0]], box.size[plane.axes[1]]}};
  int64_t period[3] = {0};
  for (int i = 0; i < 2 && pair->periodic; ++i)
    period[plane.axes[i]] = pair->maps[0].grid.axes[plane.axes[i]].size;
  for (int frame = 0; frame < 2; ++frame) {
    const sonde_magnetogram* map = &pair->maps[frame];
    const sonde_fields field = volume_fetch_periodic(job, &map->volume, &map->field,
                                                     box_shifted(box, map->first_sample), period);
    for (int k = 0; k < 3; ++k)
      (frame ? frames.second : frames.first)[k] = in_plane(field.at[k], plane);
  }
  return frames;
}

/* Collective. The vector potential in `box`. It depends on the whole map, so the first rank finds
 * it and sends each rank its part. */
static sonde_fields fetch_potential(sonde_job* job, const frame_pair* pair, sonde_box box) {
  const sonde_plane plane = pair->maps[0].plane;
  const sonde_box whole = team_rank(job) == 0 ? grid_whole(&pair->maps[0].grid) : (sonde_box){0};
  const sonde_fields potential = fields_allocate(job, whole.size, 2, SONDE_FLOAT32);
  const sonde_mark mark = job_mark(job);
  const sonde_dave4vm_frames frames = fetch_frames(job, pair, whole);
  if (!box_is_empty(whole))
    job_check(job, sonde_dave4vm_potential(job_context(job), &pair->fit, &frames, pair->periodic,
                                           (sonde_field[]){in_plane(potential.at[0], plane),
                                                           in_plane(potential.at[1], plane)}));
  job_rewind(job, mark);
  if (team_size(job) == 1)
    return potential;

  sonde_message *requests = NEW(job, sonde_message, team_size(job)),
                *answers = NEW(job, sonde_message, team_size(job));
  MESSAGE_PUT(job, &requests[0], box);
  requests = team_exchange(job, requests);
  for (int rank = 0; rank < team_size(job) && team_rank(job) == 0; ++rank) {
    sonde_box part;
    MESSAGE_TAKE(job, &requests[rank], part);
    for (int k = 0; k < 2 && !box_is_empty(part); ++k) {
      const sonde_field from = field_window(potential.at[k], part);
      sonde_field_read(
          &from, 0, box_count(part), SONDE_FLOAT32,
          message_extend(job, &answers[rank], box_count(part) * (int64_t)sizeof(float)));
    }
  }
  answers = team_exchange(job, answers);
  const sonde_fields own = {NEW(job, sonde_field, 2), 2};
  for (int k = 0; k < 2 && !box_is_empty(box); ++k)
    own.at[k] =
        sonde_field_dense(message_consume(job, answers, box_count(box) * (int64_t)sizeof(float)),
                          SONDE_FLOAT32, box.size[0], box.size[1], box.size[2]);
  return own;
}

/* Collective. `maps` are the components of the stage's arrays, in their order, and `flaws`
 * says why a pixel is not valid. */
static void fit_pair(sonde_job* job, const frame_pair* pair, sonde_box box, const sonde_field* maps,
                     sonde_field flaws) {
  const sonde_plane plane = pair->maps[0].plane;
  const sonde_span whole = job_span(job);
  job_progress_within(job, whole, 0.0, 0.3);
  const sonde_fields potential = fetch_potential(job, pair, box);
  int64_t margin[3] = {0};
  margin[plane.axes[0]] = margin[plane.axes[1]] = sonde_dave4vm_halo(&pair->fit);
  sonde_box read = box_grown(box, margin);
  read = pair->periodic ? read : box_clipped(read, grid_whole(&pair->maps[0].grid));
  const sonde_dave4vm_frames frames = fetch_frames(job, pair, read);
  if (box_is_empty(box))
    return;
  sonde_dave4vm_result result = {.poynting_flux = in_plane(maps[6], plane),
                                 .helicity_flux = in_plane(maps[7], plane),
                                 .valid = in_plane(maps[8], plane),
                                 .flaw = in_plane(flaws, plane)};
  for (int k = 0; k < 3; ++k) {
    result.velocity[k] = in_plane(maps[k], plane);
    result.perpendicular[k] = in_plane(maps[3 + k], plane);
  }
  for (int i = 0; i < 2; ++i) {
    result.first_pixel[i] = box.first[plane.axes[i]] - read.first[plane.axes[i]];
    result.size[i] = box.size[plane.axes[i]];
  }
  job_progress_within(job, whole, 0.3, 1.0);
  job_check(job, sonde_dave4vm(job_context(job), &pair->fit, &frames,
                               (sonde_field[]){in_plane(potential.at[0], plane),
                                               in_plane(potential.at[1], plane)},
                               &result));
}

typedef struct map_totals {
  double energy, helicity;
  double pixels[SONDE_DAVE4VM_FEATURELESS + 1]; /* by their flaw */
} map_totals;

/* Collective. */
static map_totals add_up(sonde_job* job, const sonde_output* image, const sonde_field* maps,
                         const uint8_t* flaws) {
  const float *energy = maps[6].data, *helicity = maps[7].data;
  const sonde_box owned = box_within(image->owned, image->box);
  const int64_t* size = image->box.size;
  double fluxes[2] = {0};
  map_totals totals = {0};
  for (int64_t row = 0; row < owned.size[1] * owned.size[2] && !box_is_empty(owned); ++row) {
    const int64_t y = owned.first[1] + row % owned.size[1],
                  z = owned.first[2] + row / owned.size[1];
    const int64_t first = (z * size[1] + y) * size[0] + owned.first[0];
    for (int64_t i = first; i < first + owned.size[0]; ++i) {
      totals.pixels[flaws[i]] += 1.0;
      if (flaws[i] == SONDE_DAVE4VM_NO_FLAW) {
        fluxes[0] += energy[i];
        fluxes[1] += helicity[i];
      }
    }
  }
  team_reduce(job, fluxes, 2, SONDE_SUM);
  team_reduce(job, totals.pixels, SONDE_DAVE4VM_FEATURELESS + 1, SONDE_SUM);
  totals.energy = fluxes[0];
  totals.helicity = fluxes[1];
  return totals;
}

/* Whether the valid pixels are most of those that have a signal. Otherwise their sum is no total,
 * and a warning says why. */
static bool stands_for_the_map(sonde_job* job, const map_totals* totals) {
  const double valid = totals->pixels[SONDE_DAVE4VM_NO_FLAW],
               unresolved = totals->pixels[SONDE_DAVE4VM_UNRESOLVED],
               featureless = totals->pixels[SONDE_DAVE4VM_FEATURELESS];
  if (valid > unresolved + featureless)
    return true;
  if (unresolved + featureless == 0.0)
    warn(job, "No pixel is valid: the field is blank or noise, or it moves too far between the "
              "frames. Check MagneticFieldArray, or compare frames that are closer in time.");
  else if (unresolved >= featureless)
    warn(job, "Most of the map is not valid, and has no totals: the field is not resolved, but "
              "varies from one pixel to the next. Use a finer grid, or a layer or a time at which "
              "its features are three pixels wide. If that is noise, average the frames.");
  else
    warn(job, "Most of the map is not valid, and has no totals: within a window the field is too "
              "even to tell its motion from its compression. Raise Window, or use a layer or a "
              "time at which the field has more contrast.");
  return false;
}

/* ---- The stage ---- */

static sonde_frame_choice frame_choice(const settings* s) {
  return (sonde_frame_choice){s->gap, 1, -1};
}

static double first_time(sonde_job* job, const void* s) {
  return first_frame_time(job, frame_choice(s));
}

static void describe(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_magnetogram map = magnetogram_of(job, job_input(job, 0), s->field, s->layer);
  declare_grid(job, 0, &map.grid);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_grid grid = magnetogram_of(job, job_input(job, 0), s->field, s->layer).grid;
  const sonde_output image = output_image(job, 0, &grid, CUT_ANY_AXIS);
  const sonde_field* maps = output_add_all(job, &image);
  sonde_pairs pairs = pairs_of_frames(job, frame_choice(s));
  double energy = NAN, helicity = NAN;
  if (next_pair(job, &pairs)) {
    frame_pair pair = {{magnetogram_of(job, pairs.earlier, s->field, s->layer),
                        magnetogram_of(job, pairs.later, s->field, s->layer)}};
    pair.fit = placed_fit(job, s, &pair.maps[0], &pairs);
    for (int frame = 0; frame < 2; ++frame) {
      require_same_pixels(job, &grid, &pair.maps[frame].grid, pair.maps[frame].volume.input->name);
      require_view_from_above(job, &pair.maps[frame], s->scales.length);
      pair.maps[frame].field.scale = gauss_in_unit(job, &pair.maps[frame], s->gauss);
    }
    require_same_place(job, &pair.maps[0], &pair.maps[1]);
    pair.periodic = s->periodic == PERIODIC_AUTO ? repeats(job, &pair.maps[0]) : s->periodic;
    const sonde_field flaws = fields_allocate(job, image.box.size, 1, SONDE_UINT8).at[0];
    fit_pair(job, &pair, image.box, maps, flaws);
    const map_totals totals = add_up(job, &image, maps, flaws.data);
    if (stands_for_the_map(job, &totals)) {
      const double area = 1e10 * pair.fit.pixel_size[0] * pair.fit.pixel_size[1]; /* cm^2 */
      energy = area * totals.energy;
      helicity = area * totals.helicity;
    }
  } else {
    for (int i = 0; i < 9 && !box_is_empty(image.box); ++i)
      field_fill(maps[i], i < 8 ? NAN : 0.0);
  }
  record_number(job, "TotalPoyntingFlux", energy);
  record_number(job, "TotalHelicityFlux", helicity);
  for (const sonde_array_spec* array = arrays; array->type == SONDE_FLOAT32; ++array)
    record_text(job, text_of(job, "%sUnit", array->name), array->unit);
  drop_note(job, "VelocityKmSAxes");
  record_scales(job, s->scales);
  record_number(job, "FrameGap", job_has_input(job, 1) ? 1 : s->gap);
}

const sonde_stage_kind dave4vm_stage = {
    .name = "DAVE4VM",
    .label = "DAVE4VM",
    .summary = "Find the plasma's velocity from vector magnetograms.",
    .purpose = "Find the plasma's velocity, and the fluxes of magnetic energy and helicity, from a "
               "series of vector magnetograms or from two.",
    .help = "Fits the induction equation in a window about each pixel. Each time step is compared "
            "with an earlier one, so the first has no result. The field data TotalPoyntingFlux and "
            "TotalHelicityFlux add up the valid pixels.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .judges_input = true,
    .inputs =
        {{"Input", SONDE_PORT_DATA_SET,
          "A series of vector maps, such as SHARPs or a plane of a simulation; or the earlier "
          "of two."},
         NEXT_FRAME_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays}},
    .describe = describe,
    .run = run,
    .first_time = first_time,
    .kept_bytes = sizeof(sonde_frame_history),
    .forget = forget_frames};
