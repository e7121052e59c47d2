/* Tissue motion between frames of ultrasound RF, by regularised block matching: docs/strain.md. */
#include "filters/core/frames.h"
#include "filters/tracking/beam_axis.h"
#include "filters/tracking/flow.h"

#include <sonde/matching.h>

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
          .help = "The RF. Auto takes the active scalars, or else the first array."),
    CHOICE("AxialAxis", axial_axis, .choices = "Auto X Y Z", .recorded = "AxialAxis",
           .flags = STAGE_READS_IT,
           .help = "The image's axis along the beams. Auto reads the field data AxialAxis, or "
                   "takes the axis along which the echoes oscillate. Without either, it takes that "
                   "with the finer spacing, or else the longer one."),
    FRAME_GAP_OPTION(gap),
    CHOICE("Preset", preset, .choices = "None Paper",
           .help = "None uses the settings below, whose defaults suit most RF. Paper replaces them "
                   "all with those of Meshram and Varghese, to reproduce their method; it is far "
                   "less accurate."),
    NUMBER("MinimumCorrelation", matching.minimum_correlation, .most = 1, .unit = "1", OWN,
           .help = "A block whose Correlation is lower is not valid. Noise alone reaches about 0.6 "
                   "with the default blocks."),
    GROUP("Levels (axial, lateral)"),
    NUMBER("Upsampling", matching.upsampling, .least = 1, .most = 4, .unit = "1",
           .flags = SETS_SIZE | ADVANCED, OWN, .help = "The axial and the lateral factor."),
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
               "In the level's samples. Larger blocks give less noise and less detail." FOR_LEVELS),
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

static sonde_matching_params parameters_of(const settings* s) {
  sonde_matching_params matching = s->matching;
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

typedef struct frame {
  sonde_quantity echoes;
  sonde_volume volume;
} frame;

static frame frame_of(sonde_job* job, const settings* s, const sonde_input* input) {
  sonde_quantity echoes = input_select_required(job, input, "Image", s->image, 1);
  echoes.hides_invalid = true; /* the beamformer leaves its sums in pixels that no beam reaches */
  return (frame){echoes, volume_of(job, input, &echoes, 1)};
}

static int axial_axis_of(sonde_job* job, const settings* s, const frame* first_frame,
                         sonde_plane plane) {
  const sonde_volume* frames = &first_frame->volume;
  const int first = plane.axes[0], second = plane.axes[1], chosen = s->axial_axis - 1;
  if (chosen >= 0 && chosen != first && chosen != second)
    fail(job, "AxialAxis is %c, but the frames have one sample along it. Choose %c or %c.",
         "XYZ"[chosen], "XYZ"[first], "XYZ"[second]);
  const int known = chosen >= 0 ? chosen : recorded_axial_axis(&frames->input->notes, frames->grid);
  return known >= 0 ? known : beam_axis_of(job, frames, &first_frame->echoes, plane);
}

/* Where the blocks lie in a frame. */
typedef struct blocks {
  sonde_matching_params matching;
  sonde_grid frames;
  sonde_plane plane, beam; /* the same axes: in the grid's order, and as axial and lateral */
  sonde_block_grid lattice;
} blocks;

static blocks blocks_of(sonde_job* job, const settings* s) {
  const frame present = frame_of(job, s, job_input(job, 0));
  const sonde_volume frames = present.volume;
  blocks made = {parameters_of(s), *frames.grid, plane_of(job, frames.grid, frames.input->name)};
  const int axial = axial_axis_of(job, s, &present, made.plane);
  made.beam = (sonde_plane){{axial, made.plane.axes[0] + made.plane.axes[1] - axial}};
  const int64_t size[] = {made.frames.axes[axial].size, made.frames.axes[made.beam.axes[1]].size};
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

/* The first rank matches whole frames. */
static pixel_flow match(sonde_job* job, const blocks* all, const frame* earlier, const frame* later,
                        const sonde_output* image) {
  const sonde_grid *from = earlier->volume.grid, *to = later->volume.grid;
  require_same_pixels(job, &all->frames, from, earlier->volume.input->name);
  require_same_pixels(job, &all->frames, to, later->volume.input->name);
  const sonde_box read = box_is_empty(image->box) ? (sonde_box){0} : grid_whole(from);
  const sonde_field first = *volume_fetch(job, &earlier->volume, &earlier->echoes, read).at;
  const sonde_field second = *volume_fetch(job, &later->volume, &later->echoes, read).at;

  const sonde_grid before = centres_in(all, from), after = centres_in(all, to);
  vector_store(before.origin, image->block->origin);
  const sonde_fields shifts = fields_allocate(job, image->box.size, 3, SONDE_FLOAT32);
  pixel_flow flow = flow_between(&before, &after, all->plane, image->box);
  flow.pixels = shifts.memory;
  for (int i = 0; i < 2; ++i) /* the shifts count the frames' samples, not the blocks */
    vector_store(grid_step(to, all->plane.axes[i]), flow.steps[i]);
  if (box_is_empty(image->box))
    return flow;

  const sonde_plane beam = all->beam;
  const sonde_matching_frames frames = {
      in_plane(first, beam),
      in_plane(second, beam),
      {fabs(from->axes[beam.axes[0]].spacing), fabs(from->axes[beam.axes[1]].spacing)}};
  const int axial = beam.axes[0] < beam.axes[1] ? 0 : 1;
  const sonde_matching_result result = {
      {in_plane(shifts.at[axial], beam), in_plane(shifts.at[1 - axial], beam)},
      in_plane(shifts.at[2], beam)};
  kept* state = job_kept(job);
  state->plan = state->plan ? state->plan : sonde_matching_plan_create();
  job_check(job,
            sonde_match_blocks(job_context(job), state->plan, &all->matching, &frames, &result));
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
  const sonde_grid grid = centres_in(&all, &all.frames);
  declare_grid(job, 0, &grid);
  declare_scalars(job, 0, SONDE_FLOAT32, 3);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const blocks all = blocks_of(job, s);
  const sonde_grid grid = centres_in(&all, &all.frames);
  const sonde_output image = output_image(job, 0, &grid, CUT_ONE_RANK);
  flow_mean result = flow_mean_in(job, &image, all.plane, "Displacement");
  sonde_pairs pairs = pairs_of_frames(job, frame_choice(s));
  while (next_pair(job, &pairs)) {
    const frame earlier = frame_of(job, s, pairs.earlier);
    const frame later = frame_of(job, s, pairs.later);
    pixel_flow flow = match(job, &all, &earlier, &later, &image);
    flow.interval = isnan(pairs.interval) ? 1.0 : pairs.interval;
    job_check(job, flow_mean_add(job_context(job), &result, &flow));
    if (flow_summary(job, &flow, &image, all.plane).valid <
        0.1 * (double)box_count(grid_whole(&grid)))
      warn(job, "Hardly any block could be matched: the frames are blank, unrelated or too far "
                "apart. Check ImageArray and AxialAxis, or raise the first SearchRadius.");
  }
  job_check(job, flow_mean_finish(job_context(job), &result));
  record_text(job, "AxialAxis", text_of(job, "%c", "XYZ"[all.beam.axes[0]]));
  record_number(job, "FrameGap", job_has_input(job, 1) ? 1 : s->gap);
}

static void forget(void* state) {
  forget_frames(state);
  sonde_matching_plan_destroy(((kept*)state)->plan);
}

const sonde_stage_kind block_matching_stage = {
    .name = "BlockMatching",
    .summary = "Measure tissue motion between frames of RF.",
    .purpose = "Measure the displacement of tissue in a time series of ultrasound RF, or between "
               "two frames, by regularised block matching.",
    .help = "Compares each time step with an earlier one, so the first step has no result. The "
            "arrays lie at the centres of the earlier frame's blocks. Sonde Strain and Sonde "
            "Lagrangian Strain take them as they are.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "A time series of RF images, or the earlier of two."},
               NEXT_FRAME_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays}},
    .describe = describe,
    .run = run,
    .first_time = first_time,
    .kept_bytes = sizeof(kept),
    .forget = forget};
