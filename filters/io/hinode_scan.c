#include "filters/io/hinode_scan.h"

#include "filters/io/fits_time.h"

#include <stdlib.h>

/* Hoare's selection. Sorting each slit's noise would take as long as reading its file. */
double select_median(sonde_numbers values) {
  double* at = values.at;
  const int64_t middle = (values.count - 1) / 2;
  for (int64_t low = 0, high = values.count - 1; low < high;) {
    const double pivot = at[middle];
    int64_t left = low, right = high;
    while (left <= right) {
      while (at[left] < pivot)
        ++left;
      while (at[right] > pivot)
        --right;
      if (left <= right) {
        const double swapped = at[left];
        at[left++] = at[right];
        at[right--] = swapped;
      }
    }
    low = right < middle ? left : low;
    high = left > middle ? right : high;
  }
  return at[middle];
}

static bool is_same_setup(const hinode_header* first, const hinode_header* other) {
  const double drift =
      fabs(other->first_wavelength - first->first_wavelength) +
      fabs(other->wavelength_step - first->wavelength_step) * (double)first->wavelengths;
  return other->rows == first->rows && other->wavelengths == first->wavelengths &&
         !(drift > 0.1 * first->wavelength_step);
}

static int compare_dates(const void* first, const void* second) {
  const hinode_slit *a = first, *b = second;
  const int order = strcmp(a->header.date, b->header.date);
  return order != 0 ? order : (a->number > b->number) - (a->number < b->number);
}

static int compare_columns(const void* first, const void* second) {
  const hinode_slit *a = first, *b = second;
  return (a->column > b->column) - (a->column < b->column);
}

/* In the order of their dates. */
static hinode_raster read_slit_headers(sonde_job* job, sonde_texts paths) {
  const hinode_raster slits = {NEW(job, hinode_slit, paths.count), paths.count};
  for (int64_t i = 0; i < slits.count; ++i) {
    slits.at[i] = (hinode_slit){.path = paths.at[i], .number = i};
    char message[SONDE_FITS_MESSAGE_BYTES];
    if (!hinode_read_header(paths.at[i], &slits.at[i].header, message))
      fail_with(job, SONDE_ERROR_FILE, "The file '%s' %s", paths.at[i], message);
    if (!is_same_setup(&slits.at[0].header, &slits.at[i].header))
      fail(job,
           "The files '%s' and '%s' differ in their size or their wavelengths. Give the files of "
           "one scan.",
           paths.at[0], paths.at[i]);
  }
  qsort(slits.at, (size_t)slits.count, sizeof *slits.at, compare_dates);
  return slits;
}

/* The scan mirror's different positions, rising. Empty if some file gives none. */
static sonde_numbers mirror_positions(sonde_job* job, hinode_raster slits) {
  sonde_numbers positions = numbers_new(job, slits.count);
  for (int64_t i = 0; i < slits.count; ++i) {
    positions.at[i] = slits.at[i].header.slit_position;
    if (!(fabs(positions.at[i]) < 1e4)) /* the mirror has about 2000 steps */
      return (sonde_numbers){0};
  }
  qsort(positions.at, (size_t)positions.count, sizeof(double), compare_numbers);
  positions.count = 1;
  for (int64_t i = 1; i < slits.count; ++i)
    if (positions.at[i] != positions.at[positions.count - 1])
      positions.at[positions.count++] = positions.at[i];
  return positions;
}

/* A column is as wide as the usual gap between two positions. False if positions are missing. */
static bool place_by_position(sonde_job* job, hinode_scan* scan, hinode_raster slits) {
  const sonde_numbers positions = mirror_positions(job, slits);
  if (positions.count < 2)
    return positions.count == 1 || slits.count == 1;
  const sonde_numbers gaps = numbers_new(job, positions.count - 1);
  for (int64_t i = 0; i < gaps.count; ++i)
    gaps.at[i] = positions.at[i + 1] - positions.at[i];
  const double gap = fmax(select_median(gaps), 1.0);
  int64_t* columns = NEW(job, int64_t, positions.count);
  for (int64_t i = 1; i < positions.count; ++i)
    columns[i] = columns[i - 1] + llround((positions.at[i] - positions.at[i - 1]) / gap);
  for (hinode_slit* slit = slits.at; slit < slits.at + slits.count; ++slit) {
    const double* found = bsearch(&slit->header.slit_position, positions.at,
                                  (size_t)positions.count, sizeof(double), compare_numbers);
    slit->column = columns[found - positions.at];
  }
  scan->columns = columns[positions.count - 1] + 1;
  scan->column_step = gap * slits.at[0].header.mirror_step;
  return true;
}

/* Makes one raster of the slits, unless a column repeats. */
static bool take_as_one_raster(sonde_job* job, hinode_scan* scan, hinode_raster slits) {
  const hinode_raster sorted = {job_copy(job, slits.at, slits.count, sizeof *slits.at),
                                slits.count};
  qsort(sorted.at, (size_t)sorted.count, sizeof *sorted.at, compare_columns);
  for (int64_t i = 1; i < sorted.count; ++i)
    if (sorted.at[i].column == sorted.at[i - 1].column)
      return false;
  APPEND(job, scan->rasters, sorted);
  return true;
}

/* The mirror scans one way, so a raster ends where it turns back. False unless the rasters' dates
 * rise. */
static bool split_repeats(sonde_job* job, hinode_scan* scan, hinode_raster slits) {
  scan->time_origin = sonde_time_from_date(slits.at[0].header.date, "UTC");
  for (int64_t i = 0; i < slits.count; ++i) {
    if (i == 0 || slits.at[i].column <= slits.at[i - 1].column) {
      const double date = sonde_time_from_date(slits.at[i].header.date, "UTC");
      const double time = round(1e3 * (date - scan->time_origin)) / 1e3; /* as exact as the dates */
      if (!(time > (i == 0 ? -1.0 : scan->times.at[scan->times.count - 1])))
        return false;
      APPEND(job, scan->times, time);
      APPEND(job, scan->rasters, (hinode_raster){&slits.at[i], 0});
    }
    ++scan->rasters.at[scan->rasters.count - 1].count;
  }
  return true;
}

hinode_scan hinode_scan_of(sonde_job* job, sonde_texts paths) {
  const hinode_raster slits = read_slit_headers(job, paths);
  const double slit_step = slits.at[0].header.slit_step;
  hinode_scan placed = {.by_position = true, .columns = 1, .column_step = slit_step};
  if (place_by_position(job, &placed, slits) &&
      (take_as_one_raster(job, &placed, slits) || split_repeats(job, &placed, slits)))
    return placed;
  hinode_scan side_by_side = {.columns = slits.count, .column_step = slit_step};
  for (int64_t i = 0; i < slits.count; ++i)
    slits.at[i].column = i;
  APPEND(job, side_by_side.rasters, slits);
  return side_by_side;
}

sonde_grid hinode_grid(const hinode_scan* scan, int64_t raster) {
  const hinode_slit* slit = scan->rasters.at[raster].at;
  const hinode_header* first = &slit->header;
  sonde_grid grid = grid_of_size(scan->columns, first->rows, first->wavelengths);
  grid.axes[0].spacing = scan->column_step;
  grid.axes[1].spacing = first->row_step;
  const double roll = first->roll * (SONDE_PI / 180.0);
  const double turned[9] = {cos(roll), -sin(roll), 0, sin(roll), cos(roll), 0, 0, 0, 1};
  memcpy(grid.direction, turned, sizeof turned);
  /* The header gives the place of the slit's centre. */
  const sonde_vector to_centre = grid_to_world(
      &grid, (sonde_vector){{(double)slit->column * scan->column_step,
                             0.5 * (double)(first->rows - 1) * first->row_step, 0.0}});
  grid.origin = (sonde_vector){{first->x - to_centre.at[0], first->y - to_centre.at[1], 0.0}};
  return grid;
}
