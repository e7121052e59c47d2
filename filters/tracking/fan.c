#include "filters/tracking/fan.h"

#include "filters/core/derived.h"

/* The grid's points as (sample, line). */
typedef struct mesh_lines {
  const sonde_block* block;
  int axes[2];
} mesh_lines;

static sonde_vector point_at(const mesh_lines* mesh, int64_t sample, int64_t line) {
  const int64_t* size = mesh->block->dimensions;
  const int64_t strides[] = {1, size[0], size[0] * size[1]};
  return block_point(mesh->block, sample * strides[mesh->axes[0]] + line * strides[mesh->axes[1]]);
}

static sonde_vector step_along(const mesh_lines* mesh, int64_t line) {
  const int64_t last = mesh->block->dimensions[mesh->axes[0]] - 1;
  return vector_scaled(vector_difference(point_at(mesh, last, line), point_at(mesh, 0, line)),
                       1.0 / (double)last);
}

/* The image's z is the middle beam. In a plane of the world it is the nearest axis to that. */
static bool choose_axes(sonde_vector middle, sonde_vector normal, scan_lines* lines) {
  if (!normalize(middle.at) || !normalize(normal.at))
    return false;
  int down = 0, flat = 0;
  for (int k = 1; k < 3; ++k) {
    down = fabs(middle.at[k]) > fabs(middle.at[down]) ? k : down;
    flat = fabs(normal.at[k]) > fabs(normal.at[flat]) ? k : flat;
  }
  lines->axes[1] = middle;
  cross(normal.at, middle.at, lines->axes[0].at);
  if (fabs(normal.at[flat]) > 1.0 - 1e-9 && down != flat) {
    lines->axes[0] = lines->axes[1] = (sonde_vector){0};
    lines->axes[0].at[3 - down - flat] = 1.0;
    lines->axes[1].at[down] = copysign(1.0, middle.at[down]);
  }
  return true;
}

static double angle_of(const scan_lines* lines, sonde_vector way) {
  return atan2(dot(way.at, lines->axes[0].at), dot(way.at, lines->axes[1].at));
}

/* Two lines give the fan, and points all over the grid must lie on it. */
static bool fit_fan(const mesh_lines* mesh, scan_lines* lines) {
  const int64_t* dimensions = mesh->block->dimensions;
  *lines = (scan_lines){.size = {dimensions[mesh->axes[0]], dimensions[mesh->axes[1]]}};
  const int64_t other = lines->size[1] / 4, last = lines->size[0] - 1;
  const sonde_vector steps[] = {step_along(mesh, 0), step_along(mesh, other)};
  const sonde_vector spread = vector_difference(steps[1], steps[0]),
                     apart = vector_difference(point_at(mesh, 0, other), point_at(mesh, 0, 0));
  const double length = sqrt(dot(steps[0].at, steps[0].at));
  if (!(dot(spread.at, spread.at) > 1e-6 * length * length))
    return false;
  const double from_apex = dot(apart.at, spread.at) / dot(spread.at, spread.at); /* in steps */
  const double outwards = copysign(1.0, from_apex + 0.5 * (double)last);
  lines->origin = vector_difference(point_at(mesh, 0, 0), vector_scaled(steps[0], from_apex));
  lines->depth_step = outwards * length;
  lines->first_depth = from_apex * lines->depth_step;
  const sonde_vector ways[] = {vector_scaled(steps[0], 1.0 / lines->depth_step),
                               vector_scaled(steps[1], 1.0 / lines->depth_step)};
  sonde_vector normal;
  cross(ways[0].at, ways[1].at, normal.at);
  if (!choose_axes(vector_scaled(step_along(mesh, lines->size[1] / 2), 1.0 / lines->depth_step),
                   normal, lines))
    return false;
  lines->first_angle = angle_of(lines, ways[0]);
  lines->angle_step =
      remainder(angle_of(lines, ways[1]) - lines->first_angle, 2.0 * SONDE_PI) / (double)other;
  const double turn = fabs(lines->angle_step);
  lines->is_full_circle = fabs(turn * (double)lines->size[1] - 2.0 * SONDE_PI) < 0.05 * turn;
  const int64_t checks = 7;
  for (int64_t k = 0; k < (checks + 1) * (checks + 1); ++k) {
    const int64_t sample = last * (k % (checks + 1)) / checks,
                  line = (lines->size[1] - 1) * (k / (checks + 1)) / checks;
    double point[2];
    scan_point(lines, (double[]){(double)sample, (double)line}, point);
    if (!(distance_between(scan_to_world(lines, point).at, point_at(mesh, sample, line).at) <
          0.1 * length))
      return false;
  }
  return true;
}

static bool find_fan(const sonde_block* block, mesh_lines* mesh, scan_lines* lines) {
  const int64_t* size = block->dimensions;
  const int first = size[0] > 1 ? 0 : 1, second = size[2] > 1 ? 2 : 1;
  if (first == second || size[first] < 8 || size[second] < 8 || size[3 - first - second] != 1)
    return false;
  for (int turn = 0; turn < 2; ++turn) {
    *mesh = (mesh_lines){block, {turn ? second : first, turn ? first : second}};
    if (fit_fan(mesh, lines))
      return true;
  }
  return false;
}

static void release_data(void* data) { sonde_data_release(data); }

const sonde_input* fan_as_image(sonde_job* job, const sonde_input* input, scan_lines* fitted) {
  mesh_lines mesh = {0};
  scan_lines lines = {0};
  const bool is_here = input->blocks.count == 1 && find_fan(input->blocks.at[0], &mesh, &lines);
  sonde_message found = {0};
  if (is_here)
    MESSAGE_PUT(job, &found, lines);
  found = team_share_first(job, found);
  if (team_sum(job, (double)input->blocks.count) != 1.0 || !message_has_more(&found))
    return NULL;
  MESSAGE_TAKE(job, &found, lines);

  sonde_data* data = sonde_data_create();
  job_defer(job, release_data, data);
  if (!data || !arrays_add_missing(&data->notes, &input->notes))
    fail_for_memory(job);
  data->time = input->time;
  if (is_here) {
    sonde_block image = {.kind = SONDE_IMAGE,
                         .extent = box_of_size(mesh.block->dimensions),
                         .spacing = {1.0, 1.0, 1.0},
                         .direction = {1, 0, 0, 0, 1, 0, 0, 0, 1},
                         .arrays = {mesh.block->arrays[SONDE_ON_POINTS]}};
    image.spacing[mesh.axes[0]] = lines.depth_step;
    image.spacing[mesh.axes[1]] = scan_line_spacing(&lines);
    derived_add_view(job, data, &image);
  }
  const int axial = (int)team_sum(job, is_here ? mesh.axes[0] : 0);
  notes_set_text(job, &data->notes, "AxialAxis", (const char*[]){"X", "Y", "Z"}[axial]);
  *fitted = lines;
  return input_of_data(job, input->port, data);
}
