#include "filters/mri/flow.h"

#include "filters/core/mesh_sampler.h"
#include "filters/mri/spins.h"

/* Blood stays under 7 m/s even in a stenosis. */
static void refuse_absurd_speed(sonde_job* job, const sonde_quantity* velocity, double fastest) {
  if (velocity->array && fastest > 10.0 && !job_option_is_set(job, "VelocityScale"))
    refuse_unusual(job,
                   "The array '%s' reaches %g, which is absurd in m/s. Set VelocityScale to 0.01 "
                   "for cm/s, or to 0.001 for mm/s",
                   velocity->array, fastest);
}

bool has_velocity(sonde_job* job, const sonde_quantity* velocity) {
  const double fastest =
      velocity->array
          ? magnitudes_of(job, job_input(job, 0), velocity, (sonde_usual_range){0}).largest
          : largest_double(job, velocity->constant, 3);
  refuse_absurd_speed(job, velocity, fastest);
  return fastest > 0.0;
}

/* ---- The lattice ---- */

/* In the coordinates' unit. It follows the mesh, but within limits that the scan's pixels set: two
 * voxels in each at least, so that every sample is heard, and three at most. False for a mesh that
 * does not fill the dimensions that it spans. */
static bool choose_spacing(sonde_job* job, sonde_mean_sample sample, const sonde_waveform* rows,
                           double gamma, sonde_flow_request* request) {
  sonde_vector bounds[2];
  input_bounds(job, job_input(job, 0), &bounds[0], &bounds[1]);
  if (sample.dimension < 2 || sample.dimension != !box_is_flat(bounds, 0) +
                                                      !box_is_flat(bounds, 1) +
                                                      !box_is_flat(bounds, 2))
    return false;
  const sonde_vector span = vector_scaled(sampled_span(job, rows, gamma), request->length_unit);
  const double widest = largest_double(job, span.at, 3),
               own = pow(sample.volume, 1.0 / sample.dimension);
  const double diagonal = distance_between(bounds[0].at, bounds[1].at);
  const double wanted = widest * diagonal > 8.0 ? fmax(own, 1.0 / (3.0 * widest)) : own;
  for (int axis = 0; axis < 3; ++axis) {
    const double extent = bounds[1].at[axis] - bounds[0].at[axis];
    request->mesh_spacing.at[axis] =
        box_is_flat(bounds, axis) ? wanted
                                  : fmin(wanted, 1.0 / fmax(2.0 * span.at[axis], 12.0 / extent));
  }
  return true;
}

sonde_moving_tissue* moving_tissue_of(sonde_job* job, sonde_flow_request request,
                                      sonde_mean_sample sample, const sonde_waveform* rows,
                                      const sonde_bloch_params* solver) {
  const sonde_quantity* velocity = &request.quantities[request.velocity];
  const bool is_image = request.is_image = job_input(job, 0)->all_lattices && sample.dimension == 0;
  if ((!velocity->array && dot(velocity->constant, velocity->constant) == 0.0) ||
      (!is_image && !choose_spacing(job, sample, rows, solver->gamma, &request)))
    return NULL;
  /* What moves less than this in the whole scan gains no phase, as a solver's rounding errors. */
  const double least_travel = 1e-7; /* m */
  request.slowest = least_travel / fmax(1e-3 * waveform_end(&(sonde_timed_waveform){*rows}), 1e-9);
  sonde_moving_tissue* tissue = NEW(job, sonde_moving_tissue, 1);
  tissue->solver = solver;
  tissue->lattice = flow_lattice_of(job, job_copy(job, &request, 1, sizeof request));
  const sonde_velocity_field* flow = &tissue->lattice.flow;
  refuse_absurd_speed(job, velocity, tissue->lattice.fastest);
  if (flow->count == 0)
    return tissue;

  double weight = is_image ? 1.0 : 1.0 / sample.volume;
  for (int axis = 0; axis < 3 && !is_image; ++axis)
    weight *= flow->size[axis] > 1 ? flow->step[axis][axis] : 1.0;
  sonde_batch* voxels = &tissue->voxels;
  *voxels = (sonde_batch){{flow->count, 1, 1},
                          .positions = fields_constant(job, (double[3]){0}, 3),
                          .weight = sonde_field_constant(weight),
                          .quantities = NEW(job, sonde_fields, request.quantity_count)};
  for (int64_t i = 0; i < request.quantity_count; ++i)
    voxels->quantities[i] =
        i == request.velocity ? voxels->positions
                              : flow_lattice_values(job, &tissue->lattice, &request.quantities[i]);
  return tissue;
}

/* ---- The input's own samples ---- */

static sonde_vector vector_at(const sonde_field fields[3], int64_t sample) {
  sonde_vector v;
  for (int k = 0; k < 3; ++k)
    sonde_field_read(&fields[k], sample, 1, SONDE_FLOAT64, &v.at[k]);
  return v;
}

static sonde_vector position_in(const sonde_batch* batch, int64_t sample) {
  sonde_vector position =
      vector_sum(vector_of(batch->origin), vector_at(batch->positions.at, sample));
  for (int axis = 0; axis < 3; sample /= batch->size[axis++])
    position = vector_sum(position, vector_scaled(vector_of(batch->step[axis]),
                                                  (double)(sample % batch->size[axis])));
  return position;
}

/* In m/s, at the present time step. */
static double speed_in(const sonde_moving_tissue* tissue, const sonde_batch* batch,
                       int64_t sample) {
  const sonde_flow_request* request = tissue->lattice.request;
  const sonde_vector v = vector_at(batch->quantities[request->velocity].at, sample);
  return fabs(request->velocity_unit) * sqrt(dot(v.at, v.at));
}

/* The points on a mesh's wall are still, but the cells that they stand for are the flow's. */
static bool is_in_flow(sonde_job* job, const sonde_moving_tissue* tissue, const sonde_batch* batch,
                       int64_t sample) {
  if (sample % 65536 == 0)
    job_poll(job);
  return flow_lattice_reaches(&tissue->lattice, position_in(batch, sample),
                              tissue->lattice.request->is_image ? 0.25 : 1.5);
}

sonde_spins still_spins(sonde_job* job, const sonde_moving_tissue* tissue, const sonde_batch* batch,
                        sonde_spins spins) {
  const sonde_fields weight = fields_allocate(job, batch->size, 1, SONDE_FLOAT32);
  float* weights = weight.memory;
  field_copy(spins.signal_weight, *weight.at);
  for (int64_t i = 0, count = box_count(box_of_size(batch->size)); i < count; ++i) {
    const double speed = speed_in(tissue, batch, i);
    if (!isfinite(speed))
      weights[i] = NAN; /* which keeps the spin invalid */
    else if (speed > tissue->lattice.request->slowest || is_in_flow(job, tissue, batch, i))
      weights[i] = 0.0F;
  }
  spins.signal_weight = *weight.at;
  memset(spins.velocity, 0, sizeof spins.velocity);
  return spins;
}

void show_moving_tissue(sonde_job* job, const sonde_moving_tissue* tissue,
                        const sonde_waveform* rows, const sonde_batch* batch) {
  const sonde_mark mark = job_mark(job);
  const sonde_bloch_result result = magnetization_result(batch->results);
  LIST(int64_t) samples = {0};
  LIST(sonde_vector) points = {0};
  for (int64_t i = 0, count = box_count(box_of_size(batch->size)); i < count; ++i) {
    uint8_t is_valid;
    sonde_field_read(&result.valid, i, 1, SONDE_UINT8, &is_valid);
    if (is_valid && (speed_in(tissue, batch, i) > tissue->lattice.request->slowest ||
                     (tissue->lattice.flow.frames > 1 && is_in_flow(job, tissue, batch, i)))) {
      APPEND(job, samples, i);
      APPEND(job, points, position_in(batch, i));
    }
  }
  float* found = job_allocate(job, 3 * points.count, sizeof *found);
  if (tissue->lattice.flow.count == 0)
    samples.count = 0;
  if (samples.count > 0)
    job_check(job, sonde_flow_magnetization(job_context(job), tissue->solver, rows,
                                            &tissue->lattice.flow, &tissue->spins, points.count,
                                            points.at->at, found));
  const sonde_field* fields[] = {&result.magnetization[0], &result.magnetization[1],
                                 &result.magnetization[2], &result.transverse, &result.phase};
  for (int64_t i = 0; i < samples.count; ++i) {
    const double x = found[3 * i] + 0.0, y = found[3 * i + 1] + 0.0;
    const double values[] = {x, y, found[3 * i + 2], hypot(x, y),
                             atan2(y, x) / SONDE_RADIANS_PER_DEGREE};
    for (int k = 0; k < COUNT_OF(values) && !isnan(x); ++k)
      sonde_field_write(fields[k], samples.at[i], 1, SONDE_FLOAT64, &values[k]);
  }
  job_rewind(job, mark);
}

void add_moving_signal(sonde_job* job, const sonde_moving_tissue* tissue,
                       const sonde_waveform* rows, double* signal) {
  const int64_t count = 2 * sonde_waveform_sample_count(rows) * tissue->spins.coils;
  if (tissue->lattice.flow.count == 0)
    return;
  double* part = NEW(job, double, count);
  const sonde_span whole = job_span(job);
  job_progress_within(job, whole, 0.0, 0.7);
  job_check(job, sonde_flow_signal(job_context(job), tissue->solver, rows, &tissue->lattice.flow,
                                   &tissue->spins, team_rank(job), team_size(job), part));
  for (int64_t i = 0; i < count; ++i)
    signal[i] += part[i];
  job_free(part);
  job_progress_within(job, whole, 0.7, 1.0);
}
