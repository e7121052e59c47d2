#include "filters/tracking/motion.h"

#include "filters/tracking/plane.h"

#define SETTINGS sonde_strain_settings
const sonde_option strain_options[] = {
    GROUP("Strain"),
    ARRAY("DisplacementArray", displacement, .initial = "Displacement", .flags = OR_AUTO,
          .help = "Three components, in the unit of the coordinates. NaN is missing."),
    CHOICE("Measure", strain.measure, .choices = "Infinitesimal GreenLagrange EulerAlmansi",
           .help = "With the displacement's gradient G, Infinitesimal is e = (G + G')/2, "
                   "GreenLagrange is e + G'G/2 and EulerAlmansi is e - G'G/2."),
    NUMBER("Radius", radius, .most = 64, .unit = "samples",
           .help = "A derivative is fitted over this many samples to either side. 0 takes 3, or "
                   "for ultrasound as many as fit in 0.8 mm, from 2 to 6."),
    NUMBER("CrossRadius", strain.cross_radius, .most = 64, .unit = "samples",
           .help = "The fit also takes this many parallel lines to either side."),
    NUMBER("SlipLimit", strain.slip_limit, .most = INFINITY, .unit = "1", .usual = {0, 0.99},
           .help = "A fit stops where the gradient between two samples stands out from those round "
                   "it by more than this, as between two walls. 0 finds no slips."),
    INCLUDE(wall_options, wall),
    {0}};

sonde_motion motion_of(sonde_job* job, const sonde_strain_settings* settings,
                       const sonde_input* input) {
  sonde_motion motion = {.lateral = -1, .strain = settings->strain};
  motion.vectors = input_select_required(job, input, "Displacement", settings->displacement, 3);
  motion.volume = volume_of(job, input, &motion.vectors, 1);
  const sonde_grid* grid = motion.volume.grid;
  grid_require_uniform(job, grid, input->name);
  motion.axial = recorded_axial_axis(&input->notes, grid);
  const double mm = 10.0 * note_number(&input->notes, "LengthScale", 0.1);
  for (int axis = 2; axis >= 0; --axis) {
    /* In ultrasound the window is a length, since frames are sampled in many ways. */
    const double fitting = fmin(fmax(0.8 / fabs(mm * grid->axes[axis].spacing), 2.0), 6.0);
    if (settings->radius > 0 || motion.axial >= 0)
      motion.strain.radius[axis] = settings->radius > 0 ? settings->radius : (int)fitting;
    if (motion.axial >= 0 && axis != motion.axial && grid->axes[axis].size > 1)
      motion.lateral = axis;
  }
  motion.has_slanted_beams = motion.lateral >= 0 && has_slanted_beams(&input->notes, grid);
  motion.arrays = (1U << AXIAL_STRAIN_ARRAY) - 1U;
  motion.arrays |= motion.axial >= 0 ? 1U << AXIAL_STRAIN_ARRAY : 0U;
  motion.arrays |= motion.lateral >= 0 ? 1U << LATERAL_STRAIN_ARRAY : 0U;
  if (has_wall(job, &settings->wall, job_port_called(job, "Lumen")))
    motion.arrays |= 7U << RADIAL_STRAIN_ARRAY;
  return motion;
}

sonde_numbers places_in(sonde_job* job, const sonde_grid* grid, sonde_box box) {
  const sonde_numbers places = numbers_new(job, 3 * box_count(box));
  const int64_t *first = box.first, *size = box.size;
  for (int64_t i = 0; i < box_count(box); ++i)
    vector_store(
        grid_position(grid, (int64_t[]){first[0] + i % size[0], first[1] + i / size[0] % size[1],
                                        first[2] + i / size[0] / size[1]}),
        places.at + 3 * i);
  return places;
}

sonde_fields without_lumen(sonde_job* job, const sonde_motion* motion, const lumen_outline* outline,
                           sonde_vector axis, sonde_box box, sonde_fields vectors) {
  if (outline->edges.count == 0 || box_is_empty(box))
    return vectors;
  const bool* inside = inside_outline(job, outline, axis, places_in(job, motion->volume.grid, box));
  const sonde_fields wall = fields_allocate(
      job, box.size, 3, motion->vectors.needs_double ? SONDE_FLOAT64 : SONDE_FLOAT32);
  for (int k = 0; k < 3; ++k) {
    const sonde_numbers values = field_numbers(job, vectors.at[k], box_count(box));
    for (int64_t i = 0; i < values.count; ++i)
      values.at[i] = inside[i] ? NAN : values.at[i];
    sonde_field_write(&wall.at[k], 0, values.count, SONDE_FLOAT64, values.at);
    job_free(values.at);
  }
  return wall;
}

sonde_displacement displacement_over(const sonde_motion* motion, sonde_box box,
                                     sonde_fields vectors) {
  const sonde_even_lattice lattice = grid_lattice(motion->volume.grid, box);
  sonde_displacement displacement = {0};
  COPY_LATTICE(displacement, lattice);
  fields_store(vectors, displacement.vector);
  return displacement;
}

sonde_strain_result strain_result_in(const sonde_motion* motion, const sonde_fields* arrays) {
  sonde_strain_result result = {.principal = {*arrays[1].at, *arrays[2].at},
                                .shear = *arrays[3].at,
                                .valid = *arrays[VALID_STRAIN_ARRAY].at};
  fields_store(arrays[0], result.tensor);
  if (motion->axial >= 0)
    result.normal[motion->axial] = *arrays[AXIAL_STRAIN_ARRAY].at;
  if (motion->lateral >= 0)
    result.normal[motion->lateral] = *arrays[LATERAL_STRAIN_ARRAY].at;
  return result;
}

void project_on_slanted_beams(sonde_job* job, const sonde_motion* motion, sonde_numbers places,
                              const sonde_fields* arrays) {
  const strain_directions beams =
      beam_directions(job, &motion->volume.input->notes, motion->volume.grid, places);
  project_strain(
      job, &beams, arrays[0], (sonde_fields){0},
      (sonde_field[3]){*arrays[AXIAL_STRAIN_ARRAY].at, *arrays[LATERAL_STRAIN_ARRAY].at});
}

void project_on_wall(sonde_job* job, const strain_directions* wall, sonde_fields gradient,
                     const sonde_fields* arrays) {
  const sonde_fields* own = arrays + RADIAL_STRAIN_ARRAY;
  project_strain(job, wall, arrays[0], gradient,
                 (sonde_field[]){*own[0].at, *own[1].at, *own[2].at});
}
