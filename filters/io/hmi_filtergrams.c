#include "filters/io/hmi_filtergrams.h"

#include "filters/io/hmi_filters.h"
#include "filters/solar/stokes_cube.h"

#include <ctype.h>
#include <stdlib.h>

static const char parameters[] = "IQUV";

/* JSOC's names end in the segment, as hmi.S_720s.20140104_100000_TAI.1.Q3.fits. */
typedef struct segment_name {
  const char *path, *stem; /* the stem is all before the segment */
  int segment;             /* its place in a set; -1 if the name has none */
} segment_name;

static segment_name split_name(sonde_job* job, const char* path) {
  const char* end = NULL;
  for (const char* found = strstr(path, ".fits"); found; found = strstr(found + 1, ".fits"))
    end = found;
  if (!end || end - path < 2 || (end - path > 2 && isalnum((unsigned char)end[-3])))
    return (segment_name){.segment = -1};
  const char* parameter = strchr(parameters, end[-2]);
  const int filter = end[-1] - '0';
  if (!parameter || filter < 0 || filter >= HMI_FILTERS)
    return (segment_name){.segment = -1};
  return (segment_name){path, text_part(job, path, end - 2 - path),
                        (int)(parameter - parameters) * HMI_FILTERS + filter};
}

static int compare_stems(const void* a, const void* b) {
  return strcmp(((const segment_name*)a)->stem, ((const segment_name*)b)->stem);
}

static bool mentions_hmi(sonde_job* job, const fits_source* source) {
  const char* origin = text_of(job, "%s %s %s", source_text(job, source, "TELESCOP"),
                               source_text(job, source, "INSTRUME"), source->path);
  return strstr(text_lower(job, origin), "hmi") != NULL;
}

static void require_whole(sonde_job* job, const hmi_set* set, const char* stem) {
  for (int i = 0; i < HMI_SEGMENTS; ++i)
    if (!set->paths[i])
      fail(job, "The file '%s%c%d.fits' is not among FileName. Give all 24 of each time, I0 to V5.",
           stem, parameters[i / HMI_FILTERS], i % HMI_FILTERS);
}

hmi_sets group_filtergrams(sonde_job* job, sonde_texts paths, const fits_source* first) {
  hmi_sets sets = {0};
  segment_name* names = NEW(job, segment_name, paths.count);
  bool differ = false;
  for (int64_t i = 0; i < paths.count; ++i) {
    names[i] = split_name(job, paths.at[i]);
    if (names[i].segment < 0)
      return sets;
    differ = differ || names[i].segment != names[0].segment;
  }
  if (!differ || !mentions_hmi(job, first))
    return sets;
  qsort(names, (size_t)paths.count, sizeof *names, compare_stems);
  for (int64_t i = 0; i < paths.count;) {
    const char* stem = names[i].stem;
    hmi_set set = {0};
    for (; i < paths.count && text_is(names[i].stem, stem); ++i)
      set.paths[names[i].segment] = names[i].path;
    require_whole(job, &set, stem);
    APPEND(job, sets, set);
  }
  return sets;
}

/* Rows of a place and the function's value there, out to `reach` from `centre`. */
static void record_table(sonde_job* job, const char* name, double (*function)(double),
                         double centre, double reach, double step) {
  const int64_t last = llround(reach / step);
  const sonde_numbers rows = numbers_new(job, 2 * (2 * last + 1));
  for (int64_t i = -last; i <= last; ++i) {
    rows.at[2 * (last + i)] = centre + (double)i * step;
    rows.at[2 * (last + i) + 1] = function((double)i * step);
  }
  record_numbers(job, name, rows.at, rows.count);
}

static void record_instrument(sonde_job* job, const fits_source* lead) {
  /* The filters are tuned around the line at rest. */
  const double line = sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6173).lines->wavelength;
  double wavelengths[HMI_FILTERS], noise[4];
  for (int plane = 0; plane < HMI_FILTERS; ++plane)
    wavelengths[plane] = line + SONDE_HMI_TUNING_STEP * (plane - 2.5);
  record_numbers(job, "Wavelength", wavelengths, HMI_FILTERS);
  record_table(job, "ProfileTable", sonde_hmi_tuned, 0.0, SONDE_HMI_PASSBAND + 0.2, 0.004);
  record_table(job, "PrefilterTable", sonde_hmi_fixed, line, SONDE_HMI_PASSBAND, 0.02);
  record_number(job, "ProfileStep", 0.015);
  for (int s = 0; s < 4; ++s)
    noise[s] = sonde_hmi_noise(source_number(lead, "CAMERA"), s);
  record_numbers(job, "PhotonNoise", noise, 4);
  const double receding = source_number(lead, "OBS_VR"); /* m/s, of the spacecraft from the Sun */
  if (isfinite(receding))
    record_number(job, "VelocityZero", 1e-3 * receding);
}

void read_filtergrams(sonde_job* job, const hmi_set* set, const fits_source* lead, int hdu,
                      const sonde_output* cube) {
  float* stokes = add_stokes(job, cube).at->data;
  const sonde_box map = box_with(cube->box, 2, 0, 1);
  const int64_t pixels = box_count(map);
  float* values = job_allocate(job, pixels, sizeof(float));
  for (int i = 0; i < HMI_SEGMENTS && pixels > 0; ++i) {
    job_progress(job, (double)i / HMI_SEGMENTS);
    const sonde_mark mark = job_mark(job);
    fits_source* source = source_open_image(job, set->paths[i], hdu);
    source_require_size(job, source, lead->file.size, lead->path);
    source_read_floats(job, source, map, values);
    job_rewind(job, mark);
    /* Filter 0 is the reddest. +Q lies along the CCD's x axis, as in any cube. */
    const int64_t parameter = i / HMI_FILTERS, plane = HMI_FILTERS - 1 - i % HMI_FILTERS;
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      stokes[4 * (plane * pixels + pixel) + parameter] = values[pixel];
  }
  record_instrument(job, lead);
}
