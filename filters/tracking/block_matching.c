/* Tissue motion between frames of ultrasound, by regularised block matching: docs/strain.md. */
#include "filters/core/frames.h"
#include "filters/tracking/demodulation.h"
#include "filters/tracking/flow.h"
#include "filters/tracking/frame_content.h"
#include "filters/tracking/pictures.h"
#include "filters/tracking/sector_motion.h"

enum preset {
  PRESET_NONE,
  PRESET_PAPER
};

enum {
  LEVEL_VALUES = 2 * SONDE_MATCHING_LEVELS
};

typedef struct {
  const char* image;
  int axial_axis; /* 0 for Auto, else from 1 */
  int gap, envelope_levels;
  enum preset preset;
  enum overlay_choice overlays;
  demodulation_settings demodulation;
  sector_settings sector;
  int decimation[LEVEL_VALUES], block_radius[LEVEL_VALUES], search_radius[LEVEL_VALUES],
      block_pitch[LEVEL_VALUES];
  sonde_matching_params matching;
} settings;

typedef struct {
  sonde_frame_history history;
  sonde_matching_plan* plan;
} kept;

#define SETTINGS settings
#define OWN .shown_if = "Preset=None"
#define FOR_LEVELS " Axial and lateral for each level, from coarse to fine."
static const sonde_option options[] = {
    GROUP("Frames"),
    ARRAY("ImageArray", image, .initial = "Auto", .flags = OR_AUTO,
          .help = "RF; IQ, as two components; or an envelope, grey levels or colours. Auto takes "
                  "the active scalars, or else the first array."),
    AXIAL_AXIS_OPTION(axial_axis),
    FRAME_GAP_OPTION(gap),
    OVERLAYS_OPTION(overlays),
    CHOICE("Preset", preset, .choices = "None Paper",
           .help = "None uses the settings below, whose defaults suit most RF. Paper replaces them "
                   "all with those of Meshram and Varghese, to reproduce their method; it is far "
                   "less accurate."),
    NUMBER("MinimumCorrelation", matching.minimum_correlation, .most = 1, .unit = "1", OWN,
           .help = "A block whose Correlation is lower is not valid. Noise alone reaches about 0.6 "
                   "with the default blocks."),
    INCLUDE(demodulation_options, demodulation),
    INCLUDE(sector_options, sector),
    GROUP("Levels (axial, lateral)"),
    NUMBER("Upsampling", matching.upsampling, .least = 1, .most = 4, .unit = "1",
           .flags = SETS_SIZE | ADVANCED, OWN,
           .help =
               "The axial and the lateral factor. IQ counts as RF with four samples in a period."),
    NUMBER("Levels", matching.levels, .least = 1, .most = SONDE_MATCHING_LEVELS, .unit = "1",
           .flags = ADVANCED, OWN, .help = "How many levels are used, ending with the finest."),
    NUMBER("EnvelopeLevels", envelope_levels, .most = SONDE_MATCHING_LEVELS, .unit = "1",
           .flags = ADVANCED, OWN,
           .help = "How many of the three levels, from the coarsest on, match the envelope in "
                   "place of the RF."),
    NUMBER("Decimation", decimation, .least = 1, .most = 16, .unit = "1", .flags = ADVANCED, OWN,
           .help = "Of the upsampled frames." FOR_LEVELS),
    NUMBER("BlockRadius", block_radius, .least = 2, .most = 256, .unit = "samples", OWN,
           .help =
               "In the level's samples. Larger blocks give less noise and less detail. While this "
               "and Decimation are not set, blocks grow where the speckle is coarse." FOR_LEVELS),
    NUMBER("SearchRadius", search_radius, .most = 256, .unit = "samples", OWN, .flags = SETS_SIZE,
           .help = "In the level's samples, round the coarser level's result. 0 reaches a tenth of "
                   "the depth and a twentieth of the width." FOR_LEVELS),
    NUMBER("BlockPitch", block_pitch, .least = 1, .most = 1024, .unit = "samples", OWN,
           .flags = SETS_SIZE,
           .help = "From one block to the next, in the level's samples." FOR_LEVELS),
    GROUP("Regularisation and refinement"),
    NUMBER("Iterations", matching.iterations, .most = 8, .unit = "1", .flags = ADVANCED, OWN,
           .help = "Of the Bayesian regulariser, at each level; 0 switches it off."),
    NUMBER("StrainSigma", matching.strain_sigma, .least = 1e-4, .most = 1, .unit = "1",
           .flags = ADVANCED, OWN,
           .help = "The width of the regulariser's prior on the strain, for axial and for lateral "
                   "motion."),
    NUMBER("StrainLimit", matching.strain_limit, .least = 1e-3, .most = 1, .unit = "1",
           .flags = ADVANCED, OWN,
           .help = "A block is an outlier unless some neighbours differ from it by less than this "
                   "strain."),
    CHOICE("BlockScaling", matching.scaling, .choices = "Off Stretch StretchAndShear",
           .flags = ADVANCED, OWN,
           .help = "How each block is deformed by the strain that is known so far."),
    CHOICE("PeakSource", matching.peak_source, .choices = "Correlation Posterior",
           .flags = ADVANCED, OWN,
           .help = "What is interpolated round the regulariser's peak. Posterior locks the result "
                   "to whole samples."),
    NUMBER("Refinements", matching.refinements, .most = 8, .unit = "1", .flags = ADVANCED, OWN,
           .help = "How often the finest level is matched again, close to its result and with its "
                   "own strain."),
    {0}};

static const sonde_array_spec arrays[] = {FLOW_ARRAYS, {0}};

static void defaults(void* untyped) {
  settings* s = untyped;
  s->matching = sonde_matching_defaults();
  for (int i = 0; i < LEVEL_VALUES; ++i) {
    const sonde_matching_level* level = &s->matching.level[i / 2];
    s->decimation[i] = level->decimation[i % 2];
    s->block_radius[i] = level->block_radius[i % 2];
    s->search_radius[i] = level->search_radius[i % 2];
    s->block_pitch[i] = level->block_pitch[i % 2];
    s->envelope_levels += i % 2 == 0 && level->envelope;
  }
}

/* A picture has no carrier, and its pixels are about square. */
static const sonde_matching_level picture_levels[SONDE_MATCHING_LEVELS] = {
    {{4, 4}, {8, 8}, {0, 0}, {8, 8}},
    {{2, 2}, {10, 10}, {4, 4}, {8, 8}},
    {{1, 1}, {15, 15}, {4, 4}, {8, 8}}};

static bool has_own_levels(sonde_job* job, const settings* s) {
  static const char* const names[] = {"Upsampling",  "EnvelopeLevels", "Decimation",
                                      "BlockRadius", "SearchRadius",   "BlockPitch"};
  bool any = s->preset != PRESET_NONE;
  for (int64_t i = 0; i < COUNT_OF(names); ++i)
    any |= job_option_is_set(job, names[i]);
  return any;
}

static sonde_matching_params parameters_of(sonde_job* job, const settings* s, bool is_picture) {
  sonde_matching_params matching = s->matching;
  matching.fit_blocks =
      !job_option_is_set(job, "BlockRadius") && !job_option_is_set(job, "Decimation");
  if (is_picture) /* its hidden pixels make no edge, and may be a dark lumen beside a wall */
    matching.most_defects = 0.3F;
  if (is_picture && !has_own_levels(job, s)) {
    matching.upsampling[0] = 1;
    if (!job_option_is_set(job, "MinimumCorrelation"))
      matching.minimum_correlation = 0.55;
    memcpy(matching.level, picture_levels, sizeof picture_levels);
    return matching;
  }
  for (int i = 0; i < LEVEL_VALUES; ++i) {
    sonde_matching_level* level = &matching.level[i / 2];
    level->decimation[i % 2] = s->decimation[i];
    level->block_radius[i % 2] = s->block_radius[i];
    level->search_radius[i % 2] = s->search_radius[i];
    level->block_pitch[i % 2] = s->block_pitch[i];
    level->envelope = i / 2 < s->envelope_levels;
  }
  return s->preset == PRESET_PAPER ? sonde_matching_paper() : matching;
}

/* Where the blocks lie in a frame. */
typedef struct blocks {
  sonde_matching_params matching;
  sonde_grid frames;
  sonde_plane plane, beam; /* the same axes: in the grid's order, and as axial and lateral */
  sonde_block_grid lattice;
  frame_kind kind;
  int components;
  bool has_beams; /* a picture that is scan-converted already has none along its axes */
  demodulation iq;
  bool is_sector;
  scan_lines lines; /* of a sector */
} blocks;

static blocks blocks_of(sonde_job* job, const settings* s) {
  const echo_frame present = echo_frame_of(job, job_input(job, 0), s->image);
  const sonde_volume frames = present.volume;
  blocks made = {.frames = *frames.grid,
                 .plane = plane_of(job, frames.grid, frames.input->name),
                 .components = present.echoes.components,
                 .is_sector = present.is_fan || needs_scan_conversion(&s->sector)};
  const frame_content content = content_of(job, &frames, &present.echoes, made.plane);
  made.kind = content.kind;
  made.beam = beam_axes_of(job, &frames, made.plane, content, present.is_fan ? 0 : s->axial_axis,
                           s->sector.angle != 0.0);
  const sonde_axis *along = &made.frames.axes[made.beam.axes[0]],
                   *across = &made.frames.axes[made.beam.axes[1]];
  made.has_beams = made.kind != FRAME_PICTURE || s->axial_axis > 0 ||
                   recorded_axial_axis(&frames.input->notes, frames.grid) >= 0 ||
                   fabs(fabs(across->spacing / along->spacing) - 1.0) > 0.2;
  made.matching = parameters_of(job, s, made.kind == FRAME_PICTURE);
  if (made.kind == FRAME_IQ) {
    made.iq = demodulation_of(job, &s->demodulation, frames.input, along->spacing);
    made.matching.upsampling[0] *= rf_samples_in(&made.iq);
  }
  if (made.is_sector)
    made.lines =
        present.is_fan ? present.fan : scan_lines_of(job, &s->sector, &made.frames, made.beam);
  const int64_t size[] = {along->size, across->size};
  job_check(job, sonde_matching_grid(job_context(job), &made.matching, size, &made.lattice));
  return made;
}

/* The grid of the blocks' centres. */
static sonde_grid centres_in(const blocks* all, const sonde_grid* frame_grid) {
  sonde_grid grid = *frame_grid;
  grid.origin = grid_corner(frame_grid);
  for (int axis = 0; axis < 3; ++axis)
    grid.axes[axis] = (sonde_axis){.size = 1, .spacing = grid.axes[axis].spacing};
  for (int i = 0; i < 2; ++i) {
    const int axis = all->beam.axes[i];
    grid.axes[axis].size = all->lattice.size[i];
    grid.axes[axis].spacing *= all->lattice.pitch[i];
    grid.origin =
        vector_sum(grid.origin, vector_scaled(grid_step(frame_grid, axis), all->lattice.first[i]));
  }
  return grid;
}

static sonde_grid result_grid(sonde_job* job, const blocks* all) {
  return all->is_sector ? sector_motion_grid(job, &all->lines, &all->lattice)
                        : centres_in(all, &all->frames);
}

/* Collective. The first rank gets both frames whole, and the others nothing. */
static sonde_matching_frames fetch_frames(sonde_job* job, const settings* s, const blocks* all,
                                          const echo_frame pair[2], bool is_wanted) {
  sonde_fields fetched[2];
  for (int i = 0; i < 2; ++i) {
    const sonde_volume* own = &pair[i].volume;
    require_same_pixels(job, &all->frames, own->grid, own->input->name);
    if ((pair[i].echoes.components == 2) != (all->components == 2) ||
        (all->kind != FRAME_PICTURE && pair[i].echoes.components != all->components))
      fail(job, "The frames differ in their components. Give both as RF, as IQ or as pictures.");
    if (((all->is_sector || all->kind == FRAME_IQ) && !grid_matches(&all->frames, own->grid)) ||
        pair[i].is_fan != pair[0].is_fan ||
        (pair[i].is_fan && !scan_lines_match(&all->lines, &pair[i].fan)))
      fail(job, "The frames' lines start at different places. Give them one origin and spacing.");
    fetched[i] =
        volume_fetch(job, own, &pair[i].echoes, is_wanted ? grid_whole(own->grid) : (sonde_box){0});
  }
  if (!is_wanted)
    return (sonde_matching_frames){0};
  const sonde_plane beam = all->beam;
  grey_pair read = {{*fetched[0].at, *fetched[1].at}};
  if (all->kind == FRAME_PICTURE || (all->kind == FRAME_NUMBERS && s->overlays == OVERLAYS_HIDE)) {
    read = grey_pair_of(job, fetched, all->plane, s->overlays != OVERLAYS_KEEP);
    level_grey_pair(job, &read, all->plane);
  }
  sonde_matching_frames frames = {in_plane(read.frames[0], beam),
                                  in_plane(read.frames[1], beam),
                                  {fabs(all->frames.axes[beam.axes[0]].spacing),
                                   all->is_sector ? scan_line_spacing(&all->lines)
                                                  : fabs(all->frames.axes[beam.axes[1]].spacing)}};
  for (int i = 0; i < 2 && all->kind == FRAME_IQ; ++i)
    frames.quadrature[i] = in_plane(fetched[i].at[1], beam);
  return frames;
}

/* Gives the frequency that IQ was matched with, or NaN. */
static double match(sonde_job* job, const blocks* all, const sonde_matching_frames* frames,
                    sonde_field axial, sonde_field lateral, sonde_field correlation) {
  const sonde_matching_result result = {{axial, lateral}, correlation};
  kept* state = job_kept(job);
  state->plan = state->plan ? state->plan : sonde_matching_plan_create();
  if (all->kind == FRAME_IQ)
    return match_iq_frames(job, &all->iq, state->plan, &all->matching, *frames, &result);
  job_check(job,
            sonde_match_blocks(job_context(job), state->plan, &all->matching, frames, &result));
  return NAN;
}

/* Fills the pixels of a flow on the blocks' centres. */
static double match_lines(sonde_job* job, const blocks* all, const sonde_matching_frames* frames,
                          sonde_fields pixels) {
  const sonde_plane beam = all->beam;
  const int axial = beam.axes[0] < beam.axes[1] ? 0 : 1;
  return match(job, all, frames, in_plane(pixels.at[axial], beam),
               in_plane(pixels.at[1 - axial], beam), in_plane(pixels.at[2], beam));
}

/* The same on a Cartesian image. */
static double match_sector(sonde_job* job, const blocks* all, const sonde_matching_frames* frames,
                           sonde_fields pixels) {
  const int64_t* size = all->lattice.size;
  const sonde_fields shifts =
      fields_allocate(job, (int64_t[]){size[0], size[1], 1}, 3, SONDE_FLOAT32);
  const double frequency = match(job, all, frames, shifts.at[0], shifts.at[1], shifts.at[2]);
  const sonde_grid image = result_grid(job, all);
  convert_sector_motion(job, &all->lines, &all->lattice, shifts.memory, &image, pixels.memory);
  return frequency;
}

/* How the shifts become displacements. The result lies on the earlier frame. */
static pixel_flow flow_of(const blocks* all, const echo_frame pair[2], const sonde_output* image) {
  if (all->is_sector) {
    pixel_flow lengths = {0};
    for (int i = 0; i < 2; ++i)
      vector_store(all->lines.axes[i], lengths.steps[i]);
    return lengths;
  }
  const sonde_grid before = centres_in(all, pair[0].volume.grid),
                   after = centres_in(all, pair[1].volume.grid);
  vector_store(before.origin, image->block->origin);
  pixel_flow flow = flow_between(&before, &after, all->plane, image->box);
  for (int i = 0; i < 2; ++i) /* the shifts count the frames' samples, not the blocks */
    vector_store(grid_step(pair[1].volume.grid, all->plane.axes[i]), flow.steps[i]);
  return flow;
}

static sonde_frame_choice frame_choice(const settings* s) {
  return (sonde_frame_choice){s->gap, 1, -1};
}

static double first_time(sonde_job* job, const void* s) {
  return first_frame_time(job, frame_choice(s));
}

static void describe(sonde_job* job, const void* s) {
  const blocks all = blocks_of(job, s);
  const sonde_grid grid = result_grid(job, &all);
  declare_grid(job, 0, &grid);
  declare_scalars(job, 0, SONDE_FLOAT32, 3);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const blocks all = blocks_of(job, s);
  const sonde_grid grid = result_grid(job, &all);
  const sonde_plane plane = all.is_sector ? (sonde_plane){{0, 2}} : all.plane;
  const sonde_output image = output_image(job, 0, &grid, CUT_ONE_RANK);
  flow_mean result = flow_mean_in(job, &image, plane, "Displacement");
  sonde_pairs pairs = pairs_of_frames(job, frame_choice(s));
  double frequency = -INFINITY;
  while (next_pair(job, &pairs)) {
    const echo_frame pair[] = {echo_frame_of(job, pairs.earlier, s->image),
                               echo_frame_of(job, pairs.later, s->image)};
    const sonde_matching_frames frames = fetch_frames(job, s, &all, pair, !box_is_empty(image.box));
    const sonde_fields pixels = fields_allocate(job, image.box.size, 3, SONDE_FLOAT32);
    if (!box_is_empty(image.box))
      frequency =
          fmax(frequency, (all.is_sector ? match_sector : match_lines)(job, &all, &frames, pixels));
    pixel_flow flow = flow_of(&all, pair, &image);
    flow.pixels = pixels.memory;
    flow.interval = isnan(pairs.interval) ? 1.0 : pairs.interval;
    job_check(job, flow_mean_add(job_context(job), &result, &flow));
    /* Most of a sector's image, or of a cine's, may show no tissue. */
    const flow_sums found = flow_summary(job, &flow, &image, plane);
    const bool is_partial = all.is_sector || all.kind == FRAME_PICTURE;
    if (found.valid <= 0.1 * (is_partial ? found.textured : (double)box_count(grid_whole(&grid))))
      warn(job, "Hardly any block could be matched: the frames are blank, unrelated or too far "
                "apart. Check ImageArray and AxialAxis, or raise the first SearchRadius.");
  }
  job_check(job, flow_mean_finish(job_context(job), &result));
  team_reduce(job, &frequency, 1, SONDE_MAXIMUM);
  if (isfinite(frequency))
    record_number(job, "DemodulationFrequency", frequency);
  if (all.is_sector)
    record_scan_beams(job, &all.lines);
  else if (all.has_beams)
    record_text(job, "AxialAxis", text_of(job, "%c", "XYZ"[all.beam.axes[0]]));
  record_number(job, "FrameGap", job_has_input(job, 1) ? 1 : s->gap);
}

static void forget(void* state) {
  forget_frames(state);
  sonde_matching_plan_destroy(((kept*)state)->plan);
}

const sonde_stage_kind block_matching_stage = {
    .name = "BlockMatching",
    .summary = "Measure tissue motion between frames of ultrasound.",
    .purpose = "Measure the displacement of tissue in a time series of ultrasound RF, IQ or B-mode "
               "frames, or between two of them, by regularised block matching.",
    .help = "Compares each time step with an earlier one, so the first step has no result. The "
            "arrays lie at the centres of the earlier frame's blocks, or for a sector on a "
            "Cartesian image. Sonde Strain and Sonde "
            "Lagrangian Strain take them as they are.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "A time series of frames, or the earlier of two."},
               NEXT_FRAME_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays}},
    .describe = describe,
    .run = run,
    .first_time = first_time,
    .kept_bytes = sizeof(kept),
    .forget = forget};
