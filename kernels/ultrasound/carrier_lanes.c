#include "core/advection.h"
#include "core/parallel.h"
#include "ultrasound/carrier_job.h"

enum {
  SCATTERERS_IN_TASK = 1024
};

/* The part of a vector in the world along one of the lattice's axes, in voxels. */
static float in_voxels(const flow_field* field, const double world[3], int axis) {
  const double* per_step = field->per_step[axis];
  return (float)(world[0] * per_step[0] + world[1] * per_step[1] + world[2] * per_step[2]);
}

static double in_world(const flow_field* field, vector voxels, int index, int axis) {
  return (double)voxels.x[index] * field->step[0][axis] +
         (double)voxels.y[index] * field->step[1][axis] +
         (double)voxels.z[index] * field->step[2][axis];
}

static tracer tracers_of(const sonde_carrier* carrier, const sonde_moving_scatterer* scatterers,
                         int count) {
  const flow_field* field = &carrier->field;
  lane place[3] = {0}, velocity[3] = {0};
  for (int i = 0; i < count; ++i) {
    const double* at = scatterers[i].position;
    const double offset[] = {at[0] - field->origin[0], at[1] - field->origin[1],
                             at[2] - field->origin[2]};
    for (int axis = 0; axis < 3; ++axis) {
      place[axis][i] = in_voxels(field, offset, axis);
      velocity[axis][i] = in_voxels(field, scatterers[i].velocity, axis);
    }
  }
  return (tracer){vector_of(place[0], place[1], place[2]),
                  {.value = scaled(lane_splat((float)(1.0 / carrier->speed_unit)),
                                   vector_of(velocity[0], velocity[1], velocity[2]))}};
}

/* Outside the flow a tracer keeps the velocity that it had. */
static tracer coasting(tracer moved, tracer before) {
  moved.velocity.value =
      vector_select(moved.velocity.inside, moved.velocity.value, before.velocity.value);
  return moved;
}

static void carry_task(const void* untyped, int64_t task, void* scratch) {
  const carry_job* job = untyped;
  const sonde_carrier* carrier = job->carrier;
  const flow_field* field = &carrier->field;
  const flow_instant steady = {0};
  const int64_t end = sonde_min((task + 1) * SCATTERERS_IN_TASK, job->count);
  for (int64_t first = task * SCATTERERS_IN_TASK; first < end; first += LANE_COUNT) {
    const int count = (int)sonde_min(LANE_COUNT, end - first);
    sonde_moving_scatterer* scatterers = job->scatterers + first;
    const tracer start = tracers_of(carrier, scatterers, count);
    tracer now = coasting(tracer_at(field, start.place, steady), start);
    for (int64_t step = 0; step < job->steps; ++step)
      now = coasting(advected(field, now, job->step, steady, steady), now);
    if (job->steps > 16 && !sonde_task_goes_on(scratch))
      return;
    const vector way = minus(now.place, start.place);
    const lane found = lane_select(lane_less(now.velocity.cover, lane_splat(0.5F)), lane_splat(NAN),
                                   lane_sqrt(now.velocity.weight) * (float)carrier->brightest);
    for (int i = 0; i < count; ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        scatterers[i].position[axis] += in_world(field, way, i, axis);
        scatterers[i].velocity[axis] =
            carrier->speed_unit * in_world(field, now.velocity.value, i, axis);
      }
      if (job->found)
        job->found[first + i] = found[i];
    }
  }
}

sonde_status SONDE_VARIANT(sonde_carry)(sonde_context* context, const carry_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->count, SCATTERERS_IN_TASK), 1, carry_task,
                            job);
}
