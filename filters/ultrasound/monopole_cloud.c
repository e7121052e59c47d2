#include "filters/ultrasound/monopole_cloud.h"

const sonde_array_spec monopole_arrays[] = {
    {"Delay", "us", "Of the monopole's element in the transmit.", 1, SONDE_FLOAT64},
    {"Weight", "1", "That element's amplitude.", 1, SONDE_FLOAT64},
    {"Area", "mm2", "The surface that the monopole stands for.", 1, SONDE_FLOAT64},
    {"LensDelay", "us", "What the lens adds.", 1, SONDE_FLOAT64},
    {"Lateral", "mm", "The transducer's x axis, 1 mm long.", 3, SONDE_FLOAT64},
    {"Normals", "1", "Where the surface faces.", 3, SONDE_FLOAT64},
    {"Element", "1", "The element's number, from 0.", 1, SONDE_INT32},
    {0}};

static void release_aperture(void* aperture) { sonde_transducer_release(aperture); }

static void write_monopoles(sonde_job* job, int port, const sonde_aperture* aperture) {
  sonde_fields positions;
  const sonde_output cloud = output_points(job, port, aperture->count, SONDE_FLOAT64, &positions);
  for (int axis = 0; axis < 3; ++axis)
    field_copy(aperture->position[axis], positions.at[axis]);
  const sonde_field values[] = {aperture->delay,         aperture->weight,
                                aperture->area,          aperture->lens_delay,
                                sonde_field_constant(1), sonde_field_constant(0),
                                sonde_field_constant(0), aperture->normal[0],
                                aperture->normal[1],     aperture->normal[2]};
  const sonde_field* added = output_add_all(job, &cloud);
  for (int64_t i = 0; i < COUNT_OF(values); ++i)
    field_copy(values[i], added[i]);
  const sonde_numbers elements = field_numbers(job, aperture->element, aperture->count);
  for (int64_t i = 0; i < elements.count; ++i)
    ((int32_t*)added[COUNT_OF(values)].data)[i] = (int32_t)elements.at[i];
  /* As the active vectors and the normals, Lateral and Normals turn with any transform. */
  output_set_role(&cloud, SONDE_NORMALS, "Normals");
}

static void set_transmit(const sonde_aperture* aperture, sonde_transmits transmit) {
  const int64_t stride = aperture->element.stride[0];
  for (int64_t i = 0; i < aperture->count * stride; i += stride) {
    const int64_t element = (int64_t)((const double*)aperture->element.data)[i];
    ((double*)aperture->delay.data)[i] = transmit.delay[element];
    ((double*)aperture->weight.data)[i] = transmit.weight[element];
  }
}

void output_transducer(sonde_job* job, int port, const sonde_transducer_params* params,
                       sonde_transmits transmit) {
  sonde_aperture* aperture = NEW(job, sonde_aperture, 1);
  job_defer(job, release_aperture, aperture);
  job_check(job, sonde_transducer_create(job_context(job), params, aperture));
  if (transmit.count > 0)
    set_transmit(aperture, transmit);
  if (team_rank(job) == 0)
    write_monopoles(job, port, aperture);
  record_emission(job, &params->emission);
  record_number(job, "SoundSpeed", params->sound_speed);
}
