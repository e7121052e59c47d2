#include "filters/mri/scan.h"

#include "filters/mri/phantom.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Slices ---- */

/* The rows of each slice that is asked for. Repetitions count from the table's first. */
static sonde_row_groups choose_rows(sonde_job* job, const sonde_table* table,
                                    const sonde_mri_request* request) {
  int32_t* slices = kspace_labels(job, table, "Slice");
  int32_t* repetitions = kspace_labels(job, table, "Repetition");
  int64_t last_slice = 0, first = INT32_MAX, last = 0;
  for (int64_t row = 0; row < table->rows; ++row) {
    last_slice = sonde_max(last_slice, slices[row]);
    first = sonde_min(first, repetitions[row]);
    last = sonde_max(last, repetitions[row]);
  }
  for (int64_t row = 0; row < table->rows; ++row)
    if ((request->slice >= 0 && slices[row] != request->slice) ||
        (request->repetition >= 0 && repetitions[row] - first != request->repetition))
      slices[row] = -1;
  job_free(repetitions);
  const sonde_row_groups groups = group_rows(job, slices, NULL, table->rows);
  job_free(slices);
  if (groups.count == 0)
    fail(job,
         "No sample has Slice %d and Repetition %d. Set Slice to at most %" PRId64
         " and Repetition to at most %" PRId64 "; -1 takes all.",
         request->slice, request->repetition, last_slice, last - first);
  return groups;
}

static void sort_into_slices(sonde_job* job, sonde_mri_scan* scan, const sonde_table* table,
                             const sonde_mri_request* request) {
  const sonde_kspace all = kspace_of(job, table);
  const sonde_row_groups groups = choose_rows(job, table, request);
  scan->slices.at = NEW(job, sonde_mri_slice, groups.count);
  scan->slices.count = groups.count;
  for (int64_t i = 0; i < groups.count; ++i)
    scan->slices.at[i] =
        (sonde_mri_slice){groups.at[i].major, kspace_part(job, all, &groups.at[i]), NAN, NAN, 1.0};
  job_free(groups.at->rows);
}

/* By the shortest rotation that takes the nearest of x, y and z onto the slices' normal. */
static void turn_axes(sonde_mri_scan* scan, const double n[3]) {
  const int across = n[2] > fmax(n[0], n[1]) ? 2 : n[1] > n[0] ? 1 : 0;
  for (int a = 0; a < 3; ++a)
    for (int i = 0; i < 3; ++i)
      scan->axes[a].at[i] =
          a == across ? n[i] : (i == a) - n[a] * (n[i] + (i == across)) / (1.0 + n[across]);
  scan->across = across;
}

/* A simulation notes the plane that each excitation selects, by the slice's label. */
static void read_planes(sonde_job* job, sonde_mri_scan* scan, const sonde_notes* notes) {
  const sonde_numbers positions = note_numbers(job, notes, "SlicePositions");
  const sonde_numbers thicknesses = note_numbers(job, notes, "SliceThickness");
  const sonde_numbers normals = note_numbers(job, notes, "SliceNormal");
  const double* normal = NULL;
  for (int64_t i = 0; i < scan->slices.count; ++i) {
    sonde_mri_slice* slice = &scan->slices.at[i];
    const int64_t label = slice->label;
    slice->thickness = label < thicknesses.count ? thicknesses.at[label] : NAN;
    if (label >= positions.count || label >= normals.count / 3 || !isfinite(positions.at[label]) ||
        !normalize(&normals.at[3 * label]))
      continue;
    if (normal && !(dot(&normals.at[3 * label], normal) > 1.0 - 1e-6))
      fail(job,
           "The slices are not parallel, so they make no single image. Set Slice to one of them.");
    normal = &normals.at[3 * label];
    slice->position = positions.at[label];
  }
  if (normal)
    turn_axes(scan, normal);
}

/* ---- The size and the field of view of one slice ---- */

/* In m, and 0 where the trajectory must tell. A sequence's own field of view counts along the axes
 * that it spans. Across a slice it is just the thickness, and that stays on the third axis however
 * the sequence is turned. */
static void choose_widths(sonde_job* job, sonde_mri_scan* scan, const sonde_notes* notes,
                          const sonde_mri_request* request) {
  const double given = largest_double(job, request->field_of_view, 3);
  if (request->length_unit == 0.0 && given > 0.0 && given * scan->length_unit < 1e-3)
    fail(job,
         "FieldOfView is at most %g, which would be %g mm. Set LengthUnit to m, or to mm if it is "
         "that small.",
         given, 1e3 * given * scan->length_unit);
  const sonde_numbers own = note_numbers(job, notes, "FieldOfView");
  const double widest = own.count == 3 ? fmax(fmax(own.at[0], own.at[1]), own.at[2]) : 0.0;
  for (int a = 0; a < 3; ++a)
    if (request->field_of_view[a] > 0.0)
      scan->width[a] = request->field_of_view[a] * scan->length_unit;
    else if (widest > 0.0 && own.at[a] > 0.03 * widest)
      scan->width[a] = own.at[a];
}

/* Replaces the zeros among the sizes and widths by what the fullest slice's samples support. */
static void fit_grid(sonde_job* job, sonde_mri_scan* scan) {
  const sonde_kspace* fullest = &scan->slices.at->samples;
  for (int64_t i = 1; i < scan->slices.count; ++i)
    if (scan->slices.at[i].samples.samples > fullest->samples)
      fullest = &scan->slices.at[i].samples;
  const sonde_mark mark = job_mark(job);
  const sonde_kspace turned = kspace_along(job, *fullest, scan->axes);
  double ones[3] = {1.0, 1.0, 1.0}; /* the field of view, for k in cycles */
  job_check(job, sonde_mri_fit_grid(job_context(job), &turned, scan->per_metre ? scan->width : ones,
                                    scan->size));
  job_rewind(job, mark);
}

/* The distance between most neighbours among the first samples, in cycles over `widths`; 0 if they
 * do not lie evenly along lines. */
static double readout_step(sonde_job* job, const sonde_kspace* samples, const double widths[3]) {
  const sonde_numbers steps = numbers_new(job, sonde_min(samples->samples, 4096) - 1);
  if (steps.count < 16)
    return 0.0;
  for (int a = 0; a < 3; ++a) {
    const double* k = field_numbers(job, samples->k[a], steps.count + 1).at;
    for (int64_t m = 0; m < steps.count; ++m)
      steps.at[m] = hypot(steps.at[m], (k[m + 1] - k[m]) * widths[a]);
  }
  for (int64_t m = 0; m < steps.count; ++m)
    if (!isfinite(steps.at[m]))
      return 0.0;
  qsort(steps.at, (size_t)steps.count, sizeof *steps.at, compare_numbers);
  const double median = steps.at[steps.count / 2];
  return steps.at[3 * steps.count / 4] - steps.at[steps.count / 4] < 0.02 * median ? median : 0.0;
}

/* A readout takes a sample for each cycle over the field of view, or more, and no bore is metres
 * wide. The widths are those that were given, or else 0. */
static void refuse_absurd_steps(sonde_job* job, const sonde_mri_scan* scan) {
  const sonde_kspace* samples = &scan->slices.at->samples;
  const double step = readout_step(job, samples, (double[]){1.0, 1.0, 1.0});
  const double cycles = scan->per_metre ? readout_step(job, samples, scan->width) : step;
  const bool has_width = scan->width[0] > 0.0 || scan->width[1] > 0.0;
  const bool is_sparse = cycles > 2.5;
  if (is_sparse || (scan->per_metre && !has_width && step > 0.0 && step < 0.1))
    fail(job,
         "Along a readout k moves by %.4g %s from sample to sample, which %s. It is probably in "
         "another unit: set TrajectoryUnit, or put the unit into the columns' names, as in "
         "'Kx (rad/m)' or 'Kx (1/mm)'.",
         is_sparse ? cycles : step, is_sparse ? "cycles over the field of view" : "per metre",
         is_sparse ? "is too far" : "takes a field of view of over 10 m");
}

/* ---- The image's place. Lengths are in the unit of the scan's widths. ---- */

/* The points along one of the image's axes. */
typedef struct placed_axis {
  double first, spacing;
} placed_axis;

/* Settles the axis's width too. The middle point is number floor(n/2) of n. */
static placed_axis place_axis(sonde_mri_scan* scan, int a, const sonde_mri_request* request,
                              const sonde_phantom* phantom) {
  const sonde_mri_slice* slice = scan->slices.at;
  const double size = (double)scan->size[a], *given = request->center;
  const bool has_plane = a == scan->across && isfinite(slice->position);
  const bool has_center = given[0] != 0.0 || given[1] != 0.0 || given[2] != 0.0;
  if (has_plane && size == 1 && request->field_of_view[a] == 0.0 && slice->thickness > 0.0)
    scan->width[a] = slice->thickness;
  if (scan->width[a] == 0.0)
    scan->width[a] = size * scan->length_unit;
  double center = dot(given, scan->axes[a].at) * scan->length_unit;
  if (has_plane && (size == 1 || !has_center))
    center = slice->position;
  else if (phantom && !has_center)
    center = phantom_center(phantom, scan->axes[a], scan->width[a]);
  const double spacing = scan->width[a] / size;
  return (placed_axis){center - spacing * floor(0.5 * size), spacing};
}

/* The signal sums a voxel's spins, and the model divides by the root of the image's points. */
static double phantom_scale(const sonde_mri_scan* scan, const sonde_mri_slice* slice,
                            const placed_axis placed[3], const sonde_phantom* phantom) {
  double edges[3];
  for (int a = 0; a < 3; ++a)
    edges[a] = scan->size[a] > 1                             ? placed[a].spacing
               : a == scan->across && slice->thickness > 0.0 ? slice->thickness
                                                             : INFINITY;
  const double points = (double)scan->size[0] * (double)scan->size[1] * (double)scan->size[2];
  return 1.0 / (sqrt(points) * phantom_spins_in_voxel(phantom, scan->axes, edges, scan->size));
}

/* Makes the slices the layers of one image, along their normal or else the last flat axis. */
static void stack_slices(sonde_job* job, sonde_mri_scan* scan, const sonde_mri_request* request,
                         placed_axis placed[3]) {
  const sonde_mri_slice* slices = scan->slices.at;
  const int64_t count = scan->slices.count;
  for (int a = 2; a >= 0 && scan->across < 0; --a)
    scan->across = scan->size[a] == 1 ? a : -1;
  if (scan->across < 0 || scan->size[scan->across] > 1)
    fail(job, "The table has %" PRId64 " slices, and each is a volume. Set Slice to one of them.",
         count);
  placed_axis* stack = &placed[scan->across];
  const double step = (slices[count - 1].position - slices->position) / ((double)count - 1.0);
  if (!(fabs(step) > 0.0)) { /* no positions are known, so the stack is centred */
    stack->spacing /= request->field_of_view[scan->across] > 0.0 ? (double)count : 1.0;
    stack->first -= stack->spacing * floor(0.5 * (double)count);
    return;
  }
  stack->spacing = step;
  for (int64_t i = 0; i < count; ++i)
    if (!(fabs(slices[i].position - stack->first - (double)i * step) < 0.05 * fabs(step)))
      fail(job, "The slices are not evenly spaced, as an image's layers must be. Set Slice to one "
                "of them to see it in its place.");
}

static sonde_grid grid_of_scan(const sonde_mri_scan* scan, const placed_axis placed[3]) {
  sonde_grid grid = grid_of_size(scan->size[0], scan->size[1], scan->size[2]);
  if (scan->slices.count > 1)
    grid.axes[scan->across].size = scan->slices.count;
  for (int a = 0; a < 3; ++a) {
    grid.axes[a].spacing = placed[a].spacing / scan->length_unit;
    for (int i = 0; i < 3; ++i) {
      grid.origin.at[i] += placed[a].first * scan->axes[a].at[i] / scan->length_unit;
      grid.direction[3 * i + a] = scan->axes[a].at[i];
    }
  }
  return grid;
}

static void place_image(sonde_job* job, sonde_mri_scan* scan, const sonde_mri_request* request,
                        const sonde_phantom* phantom) {
  const int64_t count = scan->slices.count;
  /* Dimensions may count the slices, which k does not tell apart. */
  const int across = scan->across < 0 ? 2 : scan->across;
  if (count > 1 && request->dimensions[across] == count)
    scan->size[across] = 1;
  placed_axis placed[3];
  for (int a = 0; a < 3; ++a)
    placed[a] = place_axis(scan, a, request, phantom);
  for (int64_t i = 0; phantom && i < count; ++i)
    scan->slices.at[i].scale = phantom_scale(scan, &scan->slices.at[i], placed, phantom);
  if (count > 1)
    stack_slices(job, scan, request, placed);
  scan->grid = grid_of_scan(scan, placed);
}

sonde_mri_scan mri_scan_of(sonde_job* job, const sonde_table* table,
                           const sonde_mri_request* request) {
  const sonde_notes* notes = &table->notes;
  sonde_mri_scan scan = {.per_metre = request->per_metre,
                         .length_unit = 1.0,
                         .axes = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}},
                         .across = -1};
  sort_into_slices(job, &scan, table, request);
  memcpy(scan.size, request->dimensions, sizeof scan.size);
  if (scan.per_metre) {
    scan.length_unit = request->length_unit > 0.0 ? request->length_unit
                                                  : note_number(notes, "SpinLengthUnit", 1e-3);
    read_planes(job, &scan, notes);
    choose_widths(job, &scan, notes, request);
  } else {
    memcpy(scan.width, request->field_of_view, sizeof scan.width);
  }
  if (request->doubts_unit)
    refuse_absurd_steps(job, &scan);
  fit_grid(job, &scan);
  place_image(job, &scan, request, scan.per_metre ? phantom_of(job, notes) : NULL);
  return scan;
}

sonde_box mri_scan_box(const sonde_mri_scan* scan, int64_t slice) {
  const sonde_box whole = grid_whole(&scan->grid);
  return scan->slices.count > 1 ? box_with(whole, scan->across, slice, 1) : whole;
}

sonde_mri_grid mri_scan_model(const sonde_mri_scan* scan, int64_t slice) {
  return scan->per_metre ? mri_grid_of(&scan->grid, mri_scan_box(scan, slice), scan->length_unit)
                         : sonde_mri_unit_grid(scan->size[0], scan->size[1], scan->size[2]);
}
