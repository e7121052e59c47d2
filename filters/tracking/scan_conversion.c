/* The lines of a sector or convex scan as a Cartesian image: docs/scan-lines.md. */
#include "core/fft.h"
#include "filters/core/stage.h"
#include "filters/tracking/frame_content.h"
#include "filters/tracking/sector.h"

#include <sonde/beamformer.h>
#include <sonde/warp.h>

enum compression {
  COMPRESSION_AUTO,
  COMPRESSION_ON,
  COMPRESSION_OFF
};

typedef struct {
  const char* image;
  int axial_axis;
  sector_settings sector;
  double spacing, dynamic_range, reference;
  enum compression compression;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Lines"),
    ARRAY("ImageArray", image, .initial = "Auto", .flags = OR_AUTO,
          .help = "RF, IQ, an envelope, or grey levels or colours. Auto takes the active scalars, "
                  "or else the first array."),
    AXIAL_AXIS_OPTION(axial_axis),
    INCLUDE(sector_options, sector),
    GROUP("Image"),
    NUMBER("Spacing", spacing, .most = INFINITY, .unit = "as the coordinates", .flags = SETS_SIZE,
           .help =
               "Of the pixels. 0 takes that of the samples, but gives a line at most 800 pixels."),
    CHOICE("Compression", compression, .choices = "Auto On Off",
           .help = "On gives the envelope in decibels, as BMode. Off resamples the array as it is. "
                   "Auto is on for RF, for IQ and for an array called Envelope."),
    NUMBER("DynamicRange", dynamic_range, .initial = "60", .least = 1, .most = 400, .unit = "dB",
           .shown_if = "Compression!=Off", .help = "BMode goes no lower than this far below 0."),
    NUMBER("ReferenceLevel", reference, .most = 1e38, .unit = "as the input",
           .shown_if = "Compression!=Off",
           .help = "The envelope at 0 dB; 0 takes each frame's brightest sample."),
    {0}};

static const sonde_array_spec arrays[] = {
    {"BMode", "dB", "The envelope, below the reference level."},
    {"Image", "as the input", "In its place without compression: the array itself."},
    {"Valid", "1", "0 outside the scan.", .type = SONDE_UINT8},
    {0}};

typedef struct scan {
  sonde_quantity echoes;
  sonde_volume volume;
  frame_kind kind;
  bool is_compressed;
  sonde_plane beam;
  int64_t thinning; /* samples of a line that lie within one pixel, and are averaged */
  scan_lines lines; /* after that */
  sonde_grid image;
} scan;

static scan scan_of(sonde_job* job, const settings* s) {
  const sonde_input* input = job_input(job, 0);
  const echo_frame frame = echo_frame_of(job, input, s->image);
  scan made = {frame.echoes, frame.volume};
  const sonde_plane plane = plane_of(job, made.volume.grid, input->name);
  const frame_content content = content_of(job, &made.volume, &made.echoes, plane);
  made.kind = content.kind;
  made.is_compressed = s->compression == COMPRESSION_AUTO
                           ? made.kind == FRAME_RF || made.kind == FRAME_IQ ||
                                 is_spelled_like(made.echoes.array, "Envelope")
                           : s->compression == COMPRESSION_ON;
  if (made.is_compressed && made.kind != FRAME_IQ && made.echoes.components > 1)
    fail(job, "The array '%s' holds colours, which have no envelope. Set Compression to Off.",
         made.echoes.array);
  made.beam = beam_axes_of(job, &made.volume, plane, content, frame.is_fan ? 0 : s->axial_axis,
                           s->sector.angle != 0.0);
  const scan_lines lines =
      frame.is_fan ? frame.fan : scan_lines_of(job, &s->sector, made.volume.grid, made.beam);
  const double step = fabs(lines.depth_step), samples = (double)lines.size[0];
  const double spacing = s->spacing > 0.0 ? s->spacing : step * ceil(samples / 800.0);
  made.thinning = (int64_t)fmax(fmin(spacing / step + 1e-6, samples / 8.0), 1.0);
  made.lines = scan_lines_part(&lines, (double[]){0.5 * (double)(made.thinning - 1), 0.0},
                               (double[]){(double)made.thinning, 1.0},
                               (int64_t[]){lines.size[0] / made.thinning, lines.size[1]});
  made.lines.is_full_circle = lines.is_full_circle;
  made.image = scan_image_grid(job, &made.lines, (double[]){spacing, spacing});
  return made;
}

typedef struct detection {
  sonde_field parts[2]; /* along the lines; only IQ has a second */
  int64_t length;       /* of the transforms, which only RF needs */
  sonde_fft_line* plans[2];
  bool takes_magnitude;
  int64_t thinning;
  float* result;
} detection;

/* Leaves the analytic signal in `signal`. A digitiser's offset and missing samples count as 0. */
static void make_analytic(const detection* all, const float* rf, float* signal, float* spectrum) {
  const int64_t count = all->parts->size[0];
  double sum = 0.0, known = 0.0;
  for (int64_t i = 0; i < count; ++i)
    if (isfinite(rf[i])) {
      sum += rf[i];
      ++known;
    }
  memset(signal, 0, 2 * (size_t)all->length * sizeof *signal);
  for (int64_t i = 0; i < count; ++i)
    signal[2 * i] =
        isfinite(rf[i]) ? (float)(2.0 * (rf[i] - sum / known) / (double)all->length) : 0.0F;
  sonde_fft_line_run(all->plans[0], signal, spectrum);
  memset(spectrum + all->length, 0, (size_t)all->length * sizeof *spectrum);
  sonde_fft_line_run(all->plans[1], spectrum, signal);
}

static int64_t line_floats(const detection* all) {
  return sonde_divide_up(2 * sonde_max(all->length, all->parts->size[0]), 16) * 16;
}

static void detect_line(const void* untyped, int64_t line, void* scratch) {
  const detection* all = untyped;
  const int64_t count = all->parts->size[0], kept = count / all->thinning;
  float *values = scratch, *signal = values + line_floats(all);
  sonde_field_read(&all->parts[0], line * count, count, SONDE_FLOAT32, values);
  if (all->length > 0)
    make_analytic(all, values, signal, signal + line_floats(all));
  else
    sonde_field_read(&all->parts[1], line * count, count, SONDE_FLOAT32, signal);
  for (int64_t i = 0; i < count && all->takes_magnitude; ++i) {
    const double real = all->length > 0 ? signal[2 * i] : values[i];
    const double imaginary = signal[all->length > 0 ? 2 * i + 1 : i];
    values[i] = isfinite(values[i]) ? (float)sqrt(real * real + imaginary * imaginary) : NAN;
  }
  for (int64_t i = 0; i < kept; ++i) {
    float sum = 0.0F;
    for (int64_t k = 0; k < all->thinning; ++k)
      sum += values[i * all->thinning + k];
    all->result[line * kept + i] = isfinite(sum) ? sum / (float)all->thinning : NAN;
  }
}

static sonde_status detect_lines(sonde_context* context, const detection* all) {
  SONDE_BEGIN(context);
  return sonde_parallel_for(context, all->parts->size[1],
                            3 * (size_t)line_floats(all) * sizeof(float), detect_line, all);
}

static void destroy_plan(void* plan) { sonde_fft_line_destroy(plan); }

/* The thinned lines, packed: the envelope, or else one component. */
static sonde_field detect(sonde_job* job, const scan* all, sonde_fields echoes, int component) {
  const int64_t* size = all->lines.size;
  const sonde_field lines =
      *fields_allocate(job, (int64_t[]){size[0], size[1], 1}, 1, SONDE_FLOAT32).at;
  detection work = {
      .takes_magnitude = all->is_compressed, .thinning = all->thinning, .result = lines.data};
  for (int k = 0; k < (all->is_compressed ? echoes.count : 1); ++k)
    work.parts[k] = in_plane(echoes.at[component + k], all->beam);
  if (all->is_compressed && all->kind == FRAME_RF)
    work.length = 2 * sonde_fft_length(work.parts->size[0] / 2 + 32);
  for (int k = 0; k < 2 && work.length > 0; ++k) {
    work.plans[k] = sonde_fft_line_create(job_context(job), work.length, k == 0);
    if (!work.plans[k])
      fail_for_memory(job);
    job_defer(job, destroy_plan, work.plans[k]);
  }
  job_check(job, detect_lines(job_context(job), &work));
  return lines;
}

/* The lines in decibels, which a scanner interpolates too: an envelope would ring round a wire. */
static sonde_field compress(sonde_job* job, const settings* s, sonde_field envelope) {
  const int64_t count = envelope.size[0] * envelope.size[1];
  const double reference =
      s->reference > 0.0 ? s->reference : largest_float(job, envelope.data, count);
  record_number(job, "ReferenceLevel", reference);
  const sonde_field decibels = *fields_allocate(job, envelope.size, 1, SONDE_FLOAT32).at;
  job_progress_span(job, 0.4, 0.5);
  job_check(job, sonde_b_mode(job_context(job), &envelope, reference, s->dynamic_range, &decibels));
  for (int64_t i = 0; i < count; ++i)
    if (isnan(((const float*)envelope.data)[i]))
      ((float*)decibels.data)[i] = NAN;
  return decibels;
}

/* The source's x counts the lines, since only that axis may repeat. */
static void place_pixel(const void* untyped, double x, double y, sonde_warp_point* point) {
  const scan* all = untyped;
  const double spacing = all->image.axes[0].spacing;
  double at[2], place[2];
  scan_pixel(&all->lines, &all->image, x, y, at);
  scan_place(&all->lines, at, place);
  point->position[0] = place[1];
  point->position[1] = place[0];
  if (all->lines.angle_step != 0.0)
    point->clearance = hypot(at[0], at[1] + all->lines.radius) / spacing;
}

static void destroy_warp(void* warp) { sonde_warp_destroy(warp); }

/* The interpolation overshoots at sharp edges, so it is held to the range of the lines. */
static void resample(sonde_job* job, const sonde_warp* warp, sonde_field lines,
                     sonde_field pixels) {
  sonde_box reach = {.size = {0, 0, 1}};
  sonde_warp_reach(warp, reach.first, reach.size);
  const int64_t count = lines.size[0] * lines.size[1];
  if (count < 1)
    return;
  const sonde_mark mark = job_mark(job);
  const float* values = lines.data;
  float low = INFINITY, high = -INFINITY;
  for (int64_t i = 0; i < count; ++i) {
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  const sonde_field source = *fields_allocate(job, reach.size, 1, SONDE_FLOAT32).at;
  for (int64_t x = 0; x < reach.size[0]; ++x) {
    const int64_t line = ((reach.first[0] + x) % lines.size[1] + lines.size[1]) % lines.size[1];
    for (int64_t y = 0; y < reach.size[1]; ++y)
      ((float*)source.data)[y * reach.size[0] + x] =
          values[line * lines.size[0] + reach.first[1] + y];
  }
  job_check(job, sonde_warp_apply(job_context(job), warp, SONDE_WARP_SCALAR, &source, &pixels));
  float* pixel = pixels.data;
  for (int64_t i = 0; i < pixels.size[0] * pixels.size[1]; ++i, pixel += pixels.stride[0])
    *pixel = *pixel < low ? low : *pixel > high ? high : *pixel;
  job_rewind(job, mark);
}

static void describe(sonde_job* job, const void* s) {
  const scan all = scan_of(job, s);
  declare_grid(job, 0, &all.image);
  declare_scalars(job, 0, SONDE_FLOAT32, all.is_compressed ? 1 : all.echoes.components);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const scan all = scan_of(job, s);
  const sonde_output image = output_image(job, 0, &all.image, CUT_ANY_AXIS);
  sonde_array_spec spec = arrays[all.is_compressed ? 0 : 1];
  spec.components = all.is_compressed ? 1 : all.echoes.components;
  const sonde_fields pixels = output_add_as(job, &image, spec);
  uint8_t* valid = output_add(job, &image, "Valid").at->data;
  output_set_role(&image, SONDE_SCALARS, spec.name);
  output_set_role(&image, SONDE_VECTORS, NULL);
  const sonde_fields echoes =
      volume_fetch(job, &all.volume, &all.echoes, grid_whole(all.volume.grid));
  record_scan_beams(job, &all.lines);
  job_progress_span(job, 0.0, 0.4);
  const sonde_field decibels =
      all.is_compressed ? compress(job, s, detect(job, &all, echoes, 0)) : (sonde_field){0};
  if (box_is_empty(image.box))
    return;
  const sonde_warp_params mapping = {.mapping = place_pixel,
                                     .user = &all,
                                     .first = {image.box.first[0], image.box.first[2]},
                                     .size = {image.box.size[0], image.box.size[2]},
                                     .source_size = {all.lines.size[1], all.lines.size[0]},
                                     .period = all.lines.is_full_circle ? (double)all.lines.size[1]
                                                                        : 0.0};
  sonde_warp* warp = NULL;
  job_progress_span(job, 0.5, 0.5);
  job_check(job, sonde_warp_create(job_context(job), &mapping, &warp));
  job_defer(job, destroy_warp, warp);
  for (int k = 0; k < pixels.count; ++k) {
    const double from = 0.6 + 0.4 * k / pixels.count;
    job_progress_span(job, from, from);
    const sonde_field lines = all.is_compressed ? decibels : detect(job, &all, echoes, k);
    job_progress_span(job, from, from + 0.4 / pixels.count);
    resample(job, warp, lines, in_plane(pixels.at[k], (sonde_plane){{0, 2}}));
  }
  for (int64_t i = 0; i < box_count(image.box); ++i)
    valid[i] = !isnan(((const float*)pixels.at->data)[i * pixels.count]);
}

const sonde_stage_kind scan_conversion_stage = {
    .name = "ScanConversion",
    .summary = "Show ultrasound lines as a B-mode image.",
    .purpose = "Turn the RF, IQ or envelope lines of a sector, convex or linear scan into a "
               "Cartesian B-mode image.",
    .help = "The image lies in the plane y = 0, with x along the transducer and z the depth, as "
            "does the result of Sonde Block Matching on a sector's lines.",
    SETTINGS_FROM(options, NULL),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "Beamformed lines: an image with the depth along one axis, and the lines along "
                "another."}},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run};
