/* The strain tensor of a displacement on an image, by least squares: docs/strain.md. */
#include "filters/tracking/motion.h"

#define SETTINGS sonde_strain_settings

static const sonde_array_spec arrays[] = {
    STRAIN_ARRAYS("Valid", "0 where too few samples have a displacement."),
    {"Displacement", "as the coordinates", "The input's, for Warp By Vector.", 3},
    {0}};

static void defaults(void* settings) { ((SETTINGS*)settings)->strain = sonde_strain_defaults(); }

/* The input's array itself serves, if it covers the piece and is plain and nowhere infinite. */
static bool shares_displacement(sonde_job* job, const sonde_motion* motion, sonde_fields vectors,
                                const sonde_output* image) {
  const sonde_input* input = motion->volume.input;
  const sonde_type type = vectors.at->type;
  const int64_t values = 3 * box_count(image->box);
  for (int64_t i = 0; !vectors.memory && values > 0 && i < input->blocks.count; ++i) {
    const sonde_array* array =
        arrays_find(&input->blocks.at[i]->arrays[motion->vectors.place], motion->vectors.array);
    if (array && array->fields && array->fields->data == vectors.at->data &&
        type <= SONDE_FLOAT64 && output_share(job, image, array, "Displacement"))
      return !isinf(type == SONDE_FLOAT32 ? largest_float(job, vectors.at->data, values)
                                          : largest_double(job, vectors.at->data, values));
  }
  return false;
}

/* An infinite value becomes a missing one. */
static void copy_displacement(sonde_job* job, const sonde_motion* motion, sonde_fields vectors,
                              sonde_box read, const sonde_output* image) {
  sonde_array_spec spec = output_spec(job, 0, "Displacement");
  spec.type = motion->vectors.needs_double ? SONDE_FLOAT64 : SONDE_FLOAT32;
  const sonde_fields copy = output_add_as(job, image, spec);
  for (int k = 0; k < 3 && !box_is_empty(image->box); ++k) {
    const sonde_numbers values = field_numbers(
        job, field_window(vectors.at[k], box_within(image->box, read)), box_count(image->box));
    for (int64_t i = 0; i < values.count; ++i)
      values.at[i] = isinf(values.at[i]) ? NAN : values.at[i];
    sonde_field_write(&copy.at[k], 0, values.count, SONDE_FLOAT64, values.at);
    job_free(values.at);
  }
}

static void record_window(sonde_job* job, const sonde_motion* motion) {
  double window[3];
  for (int axis = 0; axis < 3; ++axis) {
    const sonde_axis* along = &motion->volume.grid->axes[axis];
    window[axis] = (double)sonde_min(2 * (int64_t)motion->strain.radius[axis], along->size - 1) *
                   fabs(along->spacing);
  }
  record_numbers(job, "StrainWindow", window, 3);
}

/* Collective. Neither tissue nor a flow that can be tracked is sheared fivefold. */
static void refuse_absurd_strains(sonde_job* job, const float* shears, int64_t count) {
  double counts[2] = {0}; /* of the shears that are known, and of the absurd ones */
  for (int64_t i = 0; i < count; ++i) {
    counts[0] += shears[i] > 0.0f;
    counts[1] += shears[i] > 5.0f;
  }
  team_reduce(job, counts, 2, SONDE_SUM);
  if (counts[1] > 0.5 * counts[0])
    refuse_unusual(job,
                   "Most strains would exceed 500%%. Give DisplacementArray in the unit of the "
                   "coordinates, and not in pixels or a smaller unit");
}

/* Collective. Without a wall, it has no vectors. */
static strain_directions wall_in(sonde_job* job, const SETTINGS* s, const sonde_motion* motion,
                                 sonde_box box) {
  if (!has_strain_array(motion->arrays, RADIAL_STRAIN_ARRAY))
    return (strain_directions){0};
  return wall_directions(job, &s->wall, job_has_input(job, 1) ? job_input(job, 1) : NULL,
                         motion->volume.grid, places_in(job, motion->volume.grid, box));
}

static void describe(sonde_job* job, const void* settings) {
  declare_grid(job, 0, motion_of(job, settings, job_input(job, 0)).volume.grid);
}

static void run(sonde_job* job, const void* settings) {
  const sonde_motion motion = motion_of(job, settings, job_input(job, 0));
  const sonde_output image = output_image(job, 0, motion.volume.grid, CUT_ANY_AXIS);
  const int64_t halo = sonde_strain_halo(&motion.strain);
  const sonde_box read = box_clipped(box_grown(image.box, (int64_t[]){halo, halo, halo}),
                                     grid_whole(motion.volume.grid));
  const bool has_halo = !box_equals(read, image.box);
  const sonde_fields vectors = volume_fetch(job, &motion.volume, &motion.vectors, read);

  sonde_fields results[MOST_STRAIN_ARRAYS] = {0}, computed[MOST_STRAIN_ARRAYS] = {0};
  for (int i = 0; i < MOST_STRAIN_ARRAYS; ++i) {
    if (!has_strain_array(motion.arrays, i))
      continue;
    results[i] = output_add_as(job, &image, arrays[i]);
    computed[i] =
        has_halo ? fields_allocate(job, read.size, results[i].count, arrays[i].type) : results[i];
  }
  if (has_halo || !shares_displacement(job, &motion, vectors, &image))
    copy_displacement(job, &motion, vectors, read, &image);
  output_set_role(&image, SONDE_SCALARS,
                  results[RADIAL_STRAIN_ARRAY].at ? "RadialStrain"
                  : motion.axial >= 0             ? "AxialStrain"
                                                  : "MaximumPrincipalStrain");
  output_set_role(&image, SONDE_VECTORS, "Displacement");
  output_set_role(&image, SONDE_TENSORS, "Strain");
  record_window(job, &motion);
  job_progress_span(job, 0.0, 0.0);
  const strain_directions wall = wall_in(job, settings, &motion, image.box);
  job_progress_span(job, 0.0, 1.0);
  const sonde_strain_result result = strain_result_in(&motion, computed);
  if (!box_is_empty(image.box)) {
    const sonde_displacement displacement = displacement_over(
        &motion, read, without_lumen(job, &motion, &wall.outline, wall.axis, read, vectors));
    job_check(job, sonde_strain(job_context(job), &motion.strain, &displacement, &result));
  }
  for (int i = 0; i < RADIAL_STRAIN_ARRAY && has_halo; ++i)
    for (int k = 0; k < results[i].count; ++k)
      field_copy(field_window(computed[i].at[k], box_within(image.box, read)), results[i].at[k]);
  if (motion.has_slanted_beams)
    project_on_slanted_beams(job, &motion, places_in(job, motion.volume.grid, image.box), results);
  if (has_strain_array(motion.arrays, RADIAL_STRAIN_ARRAY))
    project_on_wall(job, &wall, (sonde_fields){0}, results);
  refuse_absurd_strains(job, strain_result_in(&motion, results).shear.data, box_count(image.box));
}

const sonde_stage_kind strain_stage = {
    .name = "Strain",
    .summary = "Compute the strain of a displacement.",
    .purpose = "Compute the strain tensor, and the principal and shear strains, of a displacement "
               "on an image by least squares.",
    .help = "",
    SETTINGS_FROM(strain_options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "A plane or a volume with a displacement, such as either tracking filter gives."},
               LUMEN_PORT},
    .outputs = {{.gives = SONDE_PORT_IMAGE, .arrays = arrays}},
    .describe = describe,
    .run = run};
