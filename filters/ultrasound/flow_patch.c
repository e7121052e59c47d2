#include "filters/ultrasound/flow_patch.h"

/* What the gate hears, in the input's unit. */
typedef struct gate_box {
  sonde_vector corners[8];
} gate_box;

static gate_box box_of_gate(const sonde_doppler_info* gate, double unit) {
  gate_box box;
  for (int corner = 0; corner < 8; ++corner)
    for (int k = 0; k < 3; ++k) {
      box.corners[corner].at[k] = gate->corner[k] / unit;
      for (int axis = 0; axis < 3; ++axis)
        box.corners[corner].at[k] += (corner >> axis & 1) * gate->edges[axis][k] / unit;
    }
  return box;
}

static const char* point_text(sonde_job* job, const double point[3], double scale) {
  double rounded[3];
  for (int k = 0; k < 3; ++k)
    rounded[k] = round(1e6 * scale * point[k]) / 1e6 + 0.0; /* the sum drops the sign of -0 */
  return text_of(job, "(%g, %g, %g)", rounded[0], rounded[1], rounded[2]);
}

static _Noreturn void fail_outside(sonde_job* job, const sonde_doppler_info* gate,
                                   const sonde_reach* flow, double unit) {
  fail(job,
       "The gate at %s mm misses the flow, which reaches from %s to %s mm. If the flow's "
       "coordinates are in metres, set LengthUnit to m; else move the transducer or Gate.",
       point_text(job, gate->gate, 1.0), point_text(job, flow->low.at, unit),
       point_text(job, flow->high.at, unit));
}

static sonde_box window_of(const sonde_grid* grid, const gate_box* gate) {
  sonde_box window = grid_whole(grid);
  const sonde_vector origin = grid_corner(grid);
  for (int axis = 0; axis < 3; ++axis) {
    const sonde_vector step = grid_step(grid, axis);
    const double size = (double)grid->axes[axis].size;
    double low = size, high = -1.0;
    for (int corner = 0; corner < 8 && size > 1.0; ++corner) {
      const double place = (dot(gate->corners[corner].at, step.at) - dot(origin.at, step.at)) /
                           dot(step.at, step.at);
      low = fmin(low, fmax(floor(place), -1.0));
      high = fmax(high, fmin(ceil(place), size));
    }
    if (size > 1.0)
      window = box_with(window, axis, (int64_t)low, (int64_t)(high - low) + 1);
  }
  return box_clipped(window, grid_whole(grid));
}

static sonde_even_lattice lattice_in(const gate_box* gate, double spacing) {
  sonde_even_lattice lattice;
  vector_store(gate->corners[0], lattice.origin);
  for (int axis = 0; axis < 3; ++axis) {
    const sonde_vector edge = vector_difference(gate->corners[1 << axis], gate->corners[0]);
    const double length = sqrt(dot(edge.at, edge.at));
    const double steps = fmin(fmax(ceil(length / spacing), 24.0), 56.0);
    lattice.size[axis] = length > 0.0 ? (int64_t)steps + 1 : 1;
    for (int k = 0; k < 3; ++k)
      lattice.step[axis][k] = edge.at[k] / steps;
  }
  return lattice;
}

static void require_area(sonde_job* job, const sonde_input* flow) {
  bool has_area = false;
  for (int64_t b = 0; b < flow->blocks.count; ++b)
    has_area =
        has_area || (flow->blocks.at[b]->cells > 0 && flow->blocks.at[b]->cell_dimension > 1);
  if (!team_any(job, has_area))
    fail(job, "Input has only points or lines, so there is no flow between them. Apply Delaunay 3D "
              "or Point Volume Interpolator first.");
}

static void scale_level(flow_level* level, double unit) {
  for (int k = 0; k < 3; ++k) {
    level->origin[k] *= unit;
    for (int axis = 0; axis < 3; ++axis)
      level->step[axis][k] *= unit;
  }
}

flow_frame flow_patch_of(sonde_job* job, const sonde_input* flow, const sonde_quantity* velocity,
                         double unit, double wavelength, const sonde_doppler_info* gate) {
  const gate_box heard = box_of_gate(gate, unit);
  sonde_vector low, high;
  input_bounds(job, flow, &low, &high);
  sonde_reach bounds = NO_REACH;
  reach_add(&bounds, low);
  reach_add(&bounds, high);
  const double extent = unit * distance_between(bounds.low.at, bounds.high.at);
  if (extent < 2.0 * wavelength)
    fail(job,
         "The whole flow is %g mm across, less than two wavelengths. If its coordinates are in "
         "metres, set LengthUnit to m.",
         extent);
  sonde_reach region = NO_REACH;
  for (int corner = 0; corner < 8; ++corner)
    reach_add(&region, heard.corners[corner]);
  for (int k = 0; k < 3; ++k) {
    region.low.at[k] -= 0.1 * wavelength / unit;
    region.high.at[k] += 0.1 * wavelength / unit;
    if (region.low.at[k] > bounds.high.at[k] || region.high.at[k] < bounds.low.at[k])
      fail_outside(job, gate, &bounds, unit);
  }

  const sonde_volume volume =
      flow->all_lattices ? volume_of(job, flow, velocity, 1) : (sonde_volume){0};
  flow_frame patch = {.count = 1};
  if (volume.grid && grid_is_uniform(volume.grid)) {
    const sonde_box window = window_of(volume.grid, &heard);
    if (box_is_empty(window))
      fail_outside(job, gate, &bounds, unit);
    const sonde_fields stored = volume_fetch(job, &volume, velocity, window);
    *patch.levels = new_flow_level(job, grid_lattice(volume.grid, window), (sparse_nodes){0});
    for (int k = 0; k < 3; ++k)
      field_copy(stored.at[k], patch.levels->velocity[k]);
  } else {
    require_area(job, flow);
    const sonde_even_lattice lattice = lattice_in(&heard, 0.5 * wavelength / unit);
    patch = sample_vessels(job, (sonde_mesh_view){flow, velocity, &lattice,
                                                  (sonde_vector[]){region.low, region.high},
                                                  (sonde_vector[]){bounds.low, bounds.high}});
  }
  for (int i = 0; i < patch.count; ++i)
    scale_level(&patch.levels[i], unit);
  return patch;
}
