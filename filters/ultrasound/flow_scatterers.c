#include "filters/ultrasound/flow_scatterers.h"

#include "core/random.h"
#include "filters/core/mesh_sampler.h"

enum {
  DRAWN_AT_ONCE = 1 << 16,
  MOST_VOXELS = 1 << 23,     /* for a mesh */
  MOST_TRUE_NODES = 1 << 17, /* in the note */
  TISSUE_MARGIN = 10         /* wavelengths */
};

/* ---- Boxes along the probe's axes ---- */

static double wavelength_of(const sonde_scene* scene) {
  return scene->speckle.wavelength * scene->unit;
}

static bool is_flat(const sonde_scene* scene, const sonde_slab* slab, int axis) {
  return slab->high.at[axis] - slab->low.at[axis] < 0.01 * wavelength_of(scene);
}

/* Whether the elements lie in rows, so that the probe images a volume. */
static bool has_rows(const sonde_probe_info* info) { return info->row_span > 1e-3; }

/* One row of elements hears only a slab: as thick as they are high, and widened by the first lobes
 * of their diffraction. Line sources hear their plane. */
static sonde_slab audible_part(const sonde_scene* scene, sonde_slab slab) {
  const sonde_probe_info* info = scene->probe->info;
  const double height = fmax(info->high[1] - info->low[1], wavelength_of(scene));
  const double half = info->emission.line_sources ? 0.0
                      : has_rows(info)
                          ? INFINITY
                          : 0.5 * height + wavelength_of(scene) * scene->reach.farthest / height;
  if (!is_flat(scene, &slab, 1)) {
    slab.low.at[1] = fmax(slab.low.at[1], -half);
    slab.high.at[1] = fmin(slab.high.at[1], half);
  }
  slab.low.at[2] = fmax(slab.low.at[2], fmin(info->low[2], slab.high.at[2]));
  return slab;
}

sonde_slab slab_with_tissue(const sonde_scene* scene) {
  sonde_slab slab = {scene->reach.low, scene->reach.high};
  for (int axis = 0; axis < 3; ++axis)
    if (!is_flat(scene, &slab, axis)) {
      slab.low.at[axis] -= TISSUE_MARGIN * wavelength_of(scene);
      slab.high.at[axis] += TISSUE_MARGIN * wavelength_of(scene);
    }
  return audible_part(scene, slab);
}

/* In the input's unit. With `centred`, the nodes are the centres of voxels that tile the slab; else
 * the outer ones lie on its faces. A flat axis has one node, and a step of a wavelength. */
static sonde_even_lattice lattice_in(const sonde_scene* scene, const sonde_slab* slab,
                                     double spacing, bool centred) {
  const sonde_probe_info* info = scene->probe->info;
  sonde_even_lattice lattice = {0};
  for (int axis = 0; axis < 3; ++axis) {
    const bool flat = is_flat(scene, slab, axis);
    const double length = slab->high.at[axis] - slab->low.at[axis];
    const double steps = fmax(ceil(length / spacing - 1e-3), centred ? 2.0 : 1.0);
    const double step = flat ? wavelength_of(scene) : length / steps;
    const double first = slab->low.at[axis] + (flat ? 0.5 * length : centred ? 0.5 * step : 0.0);
    lattice.size[axis] = flat ? 1 : (int64_t)steps + !centred;
    for (int k = 0; k < 3; ++k) {
      lattice.step[axis][k] = step * info->axes[axis][k] / scene->unit;
      lattice.origin[k] +=
          ((k == axis ? info->origin[k] : 0.0) + first * info->axes[axis][k]) / scene->unit;
    }
  }
  return lattice;
}

/* `finest`, or what keeps the slab's nodes to about `most`. */
static double spacing_for(const sonde_scene* scene, const sonde_slab* slab, double finest,
                          double most) {
  double volume = 1.0, dimension = 0.0;
  for (int axis = 0; axis < 3; ++axis)
    if (!is_flat(scene, slab, axis)) {
      volume *= slab->high.at[axis] - slab->low.at[axis];
      dimension += 1.0;
    }
  return fmax(finest, pow(volume / most, 1.0 / fmax(dimension, 1.0)));
}

static sonde_vector node_of(const sonde_even_lattice* lattice, int64_t node) {
  sonde_vector position = vector_of(lattice->origin);
  for (int axis = 0; axis < 3; node /= lattice->size[axis++])
    position = vector_sum(position, vector_scaled(vector_of(lattice->step[axis]),
                                                  (double)(node % lattice->size[axis])));
  return position;
}

static bool slab_holds(const sonde_scene* scene, const sonde_slab* slab, const double position[3]) {
  const sonde_vector place = in_probe_frame(scene->probe, vector_of(position), scene->unit);
  for (int axis = 0; axis < 3; ++axis)
    if (!is_flat(scene, slab, axis) &&
        !(place.at[axis] >= slab->low.at[axis] && place.at[axis] <= slab->high.at[axis]))
      return false;
  return true;
}

/* ---- The flow ---- */

double speed_seen(const sonde_scene* scene, sonde_vector position, const double velocity[3]) {
  const sonde_probe_info* info = scene->probe->info;
  sonde_vector ray =
      vector_difference(vector_scaled(position, scene->unit), vector_of(info->origin));
  const double radial = normalize(ray.at) ? fabs(dot(ray.at, velocity)) : 0.0;
  return fmax(fmax(radial, fabs(dot(info->axes[2], velocity))),
              0.5 * sqrt(dot(velocity, velocity)));
}

/* Packed tuples for all nodes, with NaN where there is no flow. */
static float* sample(sonde_job* job, const sonde_scene* scene, const sonde_even_lattice* lattice,
                     sonde_quantity quantity) {
  quantity = quantity_hiding(quantity, NAN);
  const sonde_fields values =
      fields_allocate(job, lattice->size, quantity.components, SONDE_FLOAT32);
  const sonde_mark mark = job_mark(job);
  if (scene->kind == SCENE_IMAGE) {
    const sonde_fields stored =
        volume_fetch(job, &scene->image, &quantity, grid_whole(scene->image.grid));
    for (int k = 0; k < stored.count; ++k)
      field_copy(stored.at[k], values.at[k]);
  } else {
    sonde_vector bounds[2];
    input_bounds(job, scene->input, &bounds[0], &bounds[1]);
    sample_mesh(job, scene->input, &quantity, lattice, bounds, bounds, values.memory);
  }
  job_rewind(job, mark);
  return values.memory;
}

static sonde_even_lattice lattice_of_flow(const sonde_scene* scene, const sonde_slab* slab) {
  if (scene->kind == SCENE_MESH)
    return lattice_in(scene, slab,
                      spacing_for(scene, slab, 0.5 * wavelength_of(scene), MOST_VOXELS), true);
  const sonde_grid* grid = scene->image.grid;
  sonde_even_lattice lattice = grid_lattice(grid, grid_whole(grid));
  for (int axis = 0; axis < 3; ++axis) /* a flat axis may have no spacing */
    for (int k = 0; k < 3 && lattice.size[axis] == 1; ++k)
      lattice.step[axis][k] = grid->direction[3 * k + axis] * scene->speckle.wavelength;
  return lattice;
}

static _Noreturn void fail_unheard(sonde_job* job) {
  fail(job, "No part of the flow lies in front of the transducer, in the plane of its image. Move "
            "the transducer with Transform, and check LengthUnit.");
}

static void destroy_carrier(void* carrier) { sonde_carrier_destroy(carrier); }

sonde_carried_flow carried_flow_of(sonde_job* job, const sonde_scene* scene, double velocity_scale,
                                   bool leaves_room) {
  sonde_carried_flow flow = {
      scene, audible_part(scene, (sonde_slab){scene->reach.low, scene->reach.high})};
  if (flow.slab.low.at[1] > flow.slab.high.at[1])
    fail_unheard(job);
  const sonde_even_lattice lattice = lattice_of_flow(scene, &flow.slab);
  const int64_t nodes = box_count(box_of_size(lattice.size));
  float* velocity = sample(job, scene, &lattice, scene->quantities[SCENE_MOTION]);
  float* reflectivity = sample(job, scene, &lattice, scene->quantities[SCENE_REFLECTIVITY]);
  int64_t* voxels = job_allocate(job, nodes, sizeof *voxels);
  const bool rest_is_tissue = leaves_room && scene->kind == SCENE_IMAGE &&
                              !scene->input->has_marks &&
                              !scene->quantities[SCENE_REFLECTIVITY].array;
  sonde_velocity_field field = {
      .length_unit = 1e-3 * scene->unit, .voxels = voxels, .frames = 1, .velocity = velocity};
  COPY_LATTICE(field, lattice);
  for (int64_t node = 0; node < nodes; ++node) {
    if (node % DRAWN_AT_ONCE == 0)
      job_poll(job);
    const double v[] = {velocity_scale * velocity[3 * node],
                        velocity_scale * velocity[3 * node + 1],
                        velocity_scale * velocity[3 * node + 2]};
    const double speed = sqrt(dot(v, v));
    if (!(speed < 1e30 && fabsf(reflectivity[node]) < 1e30F) || reflectivity[node] == 0.0F ||
        (rest_is_tissue && speed == 0.0))
      continue;
    if (speed > flow.fastest_seen && slab_holds(scene, &flow.slab, node_of(&lattice, node).at))
      flow.fastest_seen = fmax(flow.fastest_seen, speed_seen(scene, node_of(&lattice, node), v));
    flow.fastest = fmax(flow.fastest, speed);
    for (int k = 0; k < 3; ++k)
      velocity[3 * field.count + k] = (float)v[k];
    reflectivity[field.count] = reflectivity[node];
    voxels[field.count++] = node;
  }
  if (field.count == 0)
    fail_unheard(job);
  const sonde_status status =
      sonde_carrier_create(job_context(job), &field, reflectivity, &flow.carrier);
  job_defer(job, destroy_carrier, flow.carrier);
  job_check(job, status);
  job_free(voxels);
  job_free(velocity);
  job_free(reflectivity);
  return flow;
}

/* ---- Scatterers ---- */

/* Some of the speckle of a slab, which a generation of scatterers is chosen from. */
typedef struct draw {
  sonde_speckle_params speckle;
  sonde_tissue box;
  int64_t next, end;
  sonde_scatterer_list list;
  float* found; /* the flow's reflectivity at each */
} draw;

static draw begin_draw(sonde_job* job, const sonde_scene* scene, const sonde_slab* slab,
                       uint64_t generation) {
  draw made = {scene->speckle, .box.reflectivity = sonde_field_constant(1.0),
               .list.at = job_allocate(job, DRAWN_AT_ONCE, sizeof(sonde_moving_scatterer)),
               .found = job_allocate(job, DRAWN_AT_ONCE, sizeof(float))};
  made.speckle.seed = sonde_random_bits(scene->speckle.seed, generation);
  const sonde_even_lattice corners = lattice_in(scene, slab, INFINITY, false);
  COPY_LATTICE(made.box, corners);
  int64_t total = 0;
  job_check(job, sonde_speckle_count(job_context(job), &made.speckle, &made.box, &total));
  made.next = share_start(job, total, team_rank(job));
  made.end = share_start(job, total, team_rank(job) + 1);
  return made;
}

static void carry(sonde_job* job, const sonde_carried_flow* flow, double duration, draw* drawn) {
  job_check(job, sonde_carry(job_context(job), flow->carrier, duration, drawn->list.count,
                             drawn->list.at, drawn->found));
}

static bool draw_more(sonde_job* job, const sonde_carried_flow* flow, draw* drawn) {
  const int64_t count = sonde_min(DRAWN_AT_ONCE, drawn->end - drawn->next);
  drawn->list.count = 0;
  append_speckle(job, &drawn->speckle, &drawn->box, drawn->next, count, &drawn->list);
  drawn->next += count;
  carry(job, flow, 0.0, drawn);
  return count > 0;
}

static void keep_those_in_the_flow(draw* drawn) {
  int64_t kept = 0;
  for (int64_t i = 0; i < drawn->list.count; ++i)
    if (!isnan(drawn->found[i])) {
      drawn->list.at[kept] = drawn->list.at[i];
      drawn->list.at[kept++].reflectivity *= drawn->found[i];
    }
  drawn->list.count = kept;
}

static void keep_those_outside(const sonde_carried_flow* flow, draw* drawn) {
  int64_t kept = 0;
  for (int64_t i = 0; i < drawn->list.count; ++i)
    if (isnan(drawn->found[i]) || !slab_holds(flow->scene, &flow->slab, drawn->list.at[i].position))
      drawn->list.at[kept++] = drawn->list.at[i];
  drawn->list.count = kept;
}

/* Each generation fills the flow anew, a little later, and keeps only those that were outside it
 * at the time of the last. So as many enter as leave. All echo from the start to the end: one that
 * came or went at once would be a flash at all velocities. */
sonde_scatterer_list scatterers_of_flow(sonde_job* job, const sonde_carried_flow* flow,
                                        double duration) {
  const double wavelengths = flow->fastest * duration / wavelength_of(flow->scene);
  const int64_t generations = (int64_t)fmin(ceil(wavelengths / 8.0), 64.0);
  const double interval = duration / (double)sonde_max(generations, 1);
  sonde_scatterer_list all = {NEW(job, sonde_moving_scatterer, 1)};
  for (int64_t generation = 0; generation <= generations; ++generation) {
    const sonde_mark mark = job_mark(job);
    for (draw drawn = begin_draw(job, flow->scene, &flow->slab, (uint64_t)generation);
         draw_more(job, flow, &drawn);) {
      keep_those_in_the_flow(&drawn);
      if (generation > 0) {
        carry(job, flow, -interval, &drawn);
        keep_those_outside(flow, &drawn);
        carry(job, flow, -interval * (double)(generation - 1), &drawn);
      }
      for (int64_t i = 0; i < drawn.list.count; ++i)
        APPEND(job, all, drawn.list.at[i]);
    }
    job_rewind(job, mark);
  }
  return all;
}

sonde_scatterer_list tissue_around(sonde_job* job, const sonde_carried_flow* flow) {
  sonde_scatterer_list all = {NEW(job, sonde_moving_scatterer, 1)};
  const sonde_mark mark = job_mark(job);
  const sonde_slab slab = slab_with_tissue(flow->scene);
  for (draw drawn = begin_draw(job, flow->scene, &slab, UINT64_MAX);
       draw_more(job, flow, &drawn);) {
    keep_those_outside(flow, &drawn);
    for (int64_t i = 0; i < drawn.list.count; ++i)
      APPEND(job, all, drawn.list.at[i]);
  }
  job_rewind(job, mark);
  return all;
}

/* ---- The truth ---- */

void record_true_flow(sonde_job* job, const sonde_carried_flow* flow) {
  const sonde_scene* scene = flow->scene;
  const sonde_probe_info* info = scene->probe->info;
  sonde_slab slab = flow->slab;
  if (!has_rows(info))
    slab.low.at[1] = slab.high.at[1] = fmin(fmax(0.0, slab.low.at[1]), slab.high.at[1]);
  const sonde_even_lattice lattice = lattice_in(
      scene, &slab, spacing_for(scene, &slab, 0.25 * wavelength_of(scene), MOST_TRUE_NODES), false);
  const int64_t nodes = box_count(box_of_size(lattice.size));
  const sonde_mark mark = job_mark(job);
  draw read = {.list = {NEW(job, sonde_moving_scatterer, nodes), nodes},
               .found = NEW(job, float, nodes)};
  for (int64_t node = 0; node < nodes; ++node)
    vector_store(node_of(&lattice, node), read.list.at[node].position);
  carry(job, flow, 0.0, &read);
  const sonde_numbers velocities = numbers_new(job, 3 * nodes);
  for (int64_t i = 0; i < velocities.count; ++i)
    velocities.at[i] =
        isnan(read.found[i / 3]) ? NAN : dot(read.list.at[i / 3].velocity, info->axes[i % 3]);
  double grid[9];
  for (int axis = 0; axis < 3; ++axis) {
    grid[axis] = (double)lattice.size[axis];
    grid[3 + axis] = slab.low.at[axis];
    grid[6 + axis] = scene->unit * sqrt(dot(lattice.step[axis], lattice.step[axis]));
  }
  record_numbers(job, "TrueFlow", velocities.at, velocities.count);
  record_numbers(job, "TrueFlowGrid", grid, 9);
  job_rewind(job, mark);
}
