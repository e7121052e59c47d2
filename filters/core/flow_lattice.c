#include "filters/core/flow_lattice.h"

#include "filters/core/mesh_sampler.h"

double flow_time_unit(sonde_job* job, double time_scale, const sonde_notes* notes,
                      sonde_numbers steps) {
  const double seconds = time_scale > 0.0 ? time_scale : note_number(notes, "TimeScale", NAN);
  if (seconds <= 0.0)
    fail(job, "Input has %g in its field data TimeScale. Set TimeScale to the seconds in one unit.",
         seconds);
  /* ParaView numbers a series of files that hold no time, and no flow is sampled once a second. */
  bool all_whole = isnan(seconds) && steps.count > 0;
  for (int64_t i = 0; i < steps.count; ++i)
    all_whole = all_whole && steps.at[i] == round(steps.at[i]);
  if (all_whole)
    fail(job, "The flow's times are whole numbers, so they count steps and are not in seconds. Set "
              "TimeScale to the seconds in one unit.");
  if (isnan(seconds) && steps.count > 1 &&
      steps.at[steps.count - 1] - steps.at[0] > 2.0 * (double)(steps.count - 1))
    fail(job, "The flow's time steps would be over 2 s apart. Set TimeScale to 0.001 if its times "
              "are in ms, or to 1 if they are in seconds.");
  return isnan(seconds) ? 1.0 : seconds;
}

/* ---- One quantity of one time step ---- */

static int64_t count_voxels(const sonde_velocity_field* flow) {
  return box_count(box_of_size(flow->size));
}

static sonde_volume image_of(sonde_job* job, const sonde_flow_lattice* lattice,
                             const sonde_input* input) {
  return volume_of(job, input, lattice->request->quantities, lattice->request->quantity_count);
}

/* A mesh's voxels tile its bounds. */
static void choose_lattice(sonde_job* job, const sonde_input* input, sonde_flow_lattice* lattice) {
  sonde_velocity_field* flow = &lattice->flow;
  if (lattice->request->is_image) {
    const sonde_grid* grid = image_of(job, lattice, input).grid;
    const sonde_even_lattice own = grid_lattice(grid, grid_whole(grid));
    COPY_LATTICE(*flow, own);
    for (int axis = 0; axis < 3; ++axis) /* a flat axis may have no spacing */
      if (flow->size[axis] == 1 && dot(flow->step[axis], flow->step[axis]) == 0.0)
        for (int k = 0; k < 3; ++k)
          flow->step[axis][k] = grid->direction[3 * k + axis] * 1e-3 / flow->length_unit;
    return;
  }
  input_bounds(job, input, &lattice->bounds[0], &lattice->bounds[1]);
  double voxels = 1.0;
  for (int axis = 0; axis < 3; ++axis) {
    const double low = lattice->bounds[0].at[axis], extent = lattice->bounds[1].at[axis] - low;
    const double spacing = lattice->request->mesh_spacing.at[axis];
    const bool is_flat = box_is_flat(lattice->bounds, axis);
    const double size = is_flat ? 1.0 : fmax(ceil(extent / spacing), 2.0);
    if (!((voxels *= size) < 1e12))
      fail_for_memory(job);
    flow->size[axis] = (int64_t)size;
    flow->step[axis][axis] = is_flat ? spacing : extent / size;
    flow->origin[axis] = is_flat ? low : low + 0.5 * extent / size;
  }
}

/* Packed tuples for all voxels. */
static float* sample(sonde_job* job, const sonde_flow_lattice* lattice, const sonde_input* input,
                     const sonde_quantity* quantity) {
  const sonde_velocity_field* flow = &lattice->flow;
  const sonde_fields values = fields_allocate(job, flow->size, quantity->components, SONDE_FLOAT32);
  const sonde_mark mark = job_mark(job);
  if (lattice->request->is_image) {
    const sonde_volume volume = image_of(job, lattice, input);
    if (!same_size(grid_whole(volume.grid).size, flow->size))
      fail(job, "Input's size changes with time. Apply Resample To Image with fixed bounds first.");
    const sonde_fields stored = volume_fetch(job, &volume, quantity, grid_whole(volume.grid));
    for (int c = 0; c < stored.count; ++c)
      field_copy(stored.at[c], values.at[c]);
  } else {
    sonde_even_lattice nodes;
    COPY_LATTICE(nodes, *flow);
    sample_mesh(job, input, quantity, &nodes, lattice->bounds, lattice->bounds, values.memory);
  }
  job_rewind(job, mark);
  return values.memory;
}

sonde_fields flow_lattice_values(sonde_job* job, const sonde_flow_lattice* lattice,
                                 const sonde_quantity* quantity) {
  const sonde_input* input = job_input(job, 0);
  if (!quantity->array &&
      !(quantity->fills_hidden && input->has_marks && lattice->request->is_image))
    return fields_constant(job, quantity->constant, quantity->components);
  const int64_t count = lattice->flow.count, parts = quantity->components;
  const sonde_fields list =
      fields_allocate(job, (int64_t[]){count, 1, 1}, quantity->components, SONDE_FLOAT32);
  float* all = sample(job, lattice, input, quantity);
  for (int64_t i = 0; i < count; ++i)
    memcpy((float*)list.memory + i * parts, all + lattice->flow.voxels[i] * parts,
           (size_t)parts * sizeof *all);
  job_free(all);
  return list;
}

/* ---- The velocity in time ---- */

typedef struct moving_voxel {
  int64_t voxel;
  float velocity[3]; /* m/s */
} moving_voxel;
typedef LIST(moving_voxel) frame;

static frame frame_of(sonde_job* job, sonde_flow_lattice* lattice, const sonde_input* input) {
  const sonde_flow_request* request = lattice->request;
  const float* all = sample(job, lattice, input, &request->quantities[request->velocity]);
  frame found = {0};
  for (int64_t voxel = 0, voxels = count_voxels(&lattice->flow); voxel < voxels; ++voxel) {
    const double v[3] = {all[3 * voxel], all[3 * voxel + 1], all[3 * voxel + 2]};
    const double speed = sqrt(dot(v, v)) * fabs(request->velocity_unit);
    if (!(speed > request->slowest && speed < 1e30))
      continue;
    APPEND(job, found, (moving_voxel){voxel});
    for (int k = 0; k < 3; ++k) {
      found.at[found.count - 1].velocity[k] = (float)(v[k] * request->velocity_unit);
      lattice->fastest = fmax(lattice->fastest, fabs(v[k]));
    }
    lattice->flow.count += !lattice->moves[voxel];
    lattice->moves[voxel] = 1;
  }
  job_free((void*)all);
  return found;
}

static void join_frames(sonde_job* job, sonde_flow_lattice* lattice, const frame* frames) {
  sonde_velocity_field* flow = &lattice->flow;
  int64_t* voxels = job_allocate(job, flow->count, sizeof *voxels);
  float* velocity = NEW(job, float, 3 * flow->count * flow->frames);
  for (int64_t voxel = 0, number = 0; number < flow->count; ++voxel)
    if (lattice->moves[voxel])
      voxels[number++] = voxel;
  for (int64_t f = 0; f < flow->frames; ++f) {
    for (int64_t i = 0, number = 0; i < frames[f].count; ++number)
      if (voxels[number] == frames[f].at[i].voxel)
        memcpy(velocity + 3 * (f * flow->count + number), frames[f].at[i++].velocity,
               3 * sizeof(float));
    job_free(frames[f].at);
  }
  flow->voxels = voxels;
  flow->velocity = velocity;
}

static double change_between(const sonde_velocity_field* flow, int64_t earlier, int64_t later) {
  double sum = 0.0;
  for (int64_t i = 0, numbers = 3 * flow->count; i < numbers; ++i)
    sum += fabsf(flow->velocity[later * numbers + i] - flow->velocity[earlier * numbers + i]);
  return sum;
}

/* A cycle is saved with its first step again at the end, or without. */
static void time_frames(sonde_job* job, sonde_flow_lattice* lattice, sonde_numbers steps) {
  sonde_velocity_field* flow = &lattice->flow;
  const int64_t last = flow->frames - 1;
  double change = 0.0;
  for (int64_t f = 0; f < last; ++f)
    change += change_between(flow, f, f + 1);
  if (change == 0.0) {
    flow->frames = 1;
    return;
  }
  const double unit =
      1e3 * flow_time_unit(job, lattice->request->time_scale, &job_input(job, 0)->notes, steps);
  const double start = isfinite(lattice->request->start) ? lattice->request->start : steps.at[0];
  for (int64_t f = 0; f <= last; ++f)
    steps.at[f] = unit * (steps.at[f] - start);
  const double at_ends = fmin(change_between(flow, 0, 1), change_between(flow, last - 1, last));
  const bool closes = last > 1 && change_between(flow, 0, last) < 0.25 * at_ends;
  flow->times = steps.at;
  flow->period =
      steps.at[last] - steps.at[0] + (closes ? 0.0 : steps.at[last] - steps.at[last - 1]);
  flow->frames -= closes;
}

bool flow_is_series(sonde_job* job, const sonde_quantity* velocity) {
  const sonde_connection series = job_connection(job, 0);
  return velocity->array && series.time_count > 1 && !series.is_live;
}

sonde_flow_lattice flow_lattice_of(sonde_job* job, const sonde_flow_request* request) {
  sonde_flow_lattice lattice = {.flow.length_unit = request->length_unit, .request = request};
  const bool in_time = flow_is_series(job, &request->quantities[request->velocity]);
  const sonde_numbers steps = in_time ? job_input_times(job, 0) : (sonde_numbers){0};
  choose_lattice(job, job_input(job, 0), &lattice);
  lattice.moves = NEW(job, uint8_t, count_voxels(&lattice.flow));
  lattice.flow.frames = in_time ? steps.count : 1;
  frame* frames = NEW(job, frame, lattice.flow.frames);
  /* The present step comes last, since a host may pass its input's other arrays on to the output.
   */
  const int64_t present = in_time ? step_at(steps, job_input(job, 0)->time) : 0;
  for (int64_t done = 1; done <= lattice.flow.frames; ++done) {
    const int64_t f = (present + done) % lattice.flow.frames;
    sonde_input* step = in_time ? job_pull(job, 0, steps.at[f]) : NULL;
    frames[f] = frame_of(job, &lattice, step ? step : job_input(job, 0));
    input_release(step);
  }
  join_frames(job, &lattice, frames);
  if (steps.at)
    time_frames(job, &lattice, steps);
  return lattice;
}

bool flow_lattice_reaches(const sonde_flow_lattice* lattice, sonde_vector point, double reach) {
  const sonde_velocity_field* flow = &lattice->flow;
  const sonde_vector offset = vector_difference(point, vector_of(flow->origin));
  sonde_box near;
  for (int axis = 0; axis < 3; ++axis) {
    double normal[3];
    cross(flow->step[(axis + 1) % 3], flow->step[(axis + 2) % 3], normal);
    const double place = dot(offset.at, normal) / dot(flow->step[axis], normal);
    if (!(fabs(place) < 1e12))
      return false;
    near.first[axis] = (int64_t)ceil(place - reach);
    near.size[axis] = (int64_t)floor(place + reach) + 1 - near.first[axis];
  }
  near = box_clipped(near, box_of_size(flow->size));
  for (int64_t z = near.first[2]; z < box_end(near, 2); ++z)
    for (int64_t y = near.first[1]; y < box_end(near, 1); ++y)
      for (int64_t x = near.first[0]; x < box_end(near, 0); ++x)
        if (lattice->moves[(z * flow->size[1] + y) * flow->size[0] + x])
          return true;
  return false;
}
