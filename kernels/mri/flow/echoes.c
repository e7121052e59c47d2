/* How far the echoes of earlier shots are followed, and whether those that are not matter. */
#include "core/vectors.h"
#include "mri/flow/timeline.h"

static bool holds_tissue(const flow_job* job, int64_t voxel) {
  return job->tissue[TISSUE_DENSITY * (int64_t)job->field.count + 3 * voxel] != 0.0F;
}

static double tissue_rate(const flow_job* job, int row, int64_t voxel) {
  return fmax(job->tissue[row * (int64_t)job->field.count + voxel], 1e-4); /* 1/ms */
}

/* Three numbers for each frame; the caller frees them. */
static double* mean_velocities(sonde_context* context, const flow_field* field) {
  double* means = sonde_allocate_zeros(context, 3 * field->frames, sizeof *means);
  for (int64_t i = 0; means && i < 3 * field->frames * field->count; ++i)
    means[i / (3 * field->count) * 3 + i % 3] += field->velocity[i] / (double)field->count;
  return means;
}

/* What leaves the slice has no echo, and motion along the spoiler acts as RF spoiling does. The
 * ghosts that RF spoiling leaves are destroyed by shear alone, in any direction. */
static bool keeps_echoes(const flow_plan* plan, const double* means, int64_t voxel) {
  const flow_field* field = plan->field;
  for (int64_t frame = 0; frame < field->frames; ++frame) {
    const float* velocity = field->velocity + 3 * (frame * field->count + voxel);
    double turns = 0.0, square = 0.0;
    for (int axis = 0; axis < 3; ++axis) {
      const double travel = velocity[axis] * plan->lost.period;
      turns += travel * plan->lost.moment[axis];
      square += pow(travel - means[3 * frame + axis] * plan->lost.period, 2.0);
      if (isfinite(plan->slice_band[axis]) && fabs(travel) * plan->slice_band[axis] > 0.3)
        return false;
    }
    if (plan->lost.has_rf_spoiling)
      turns = sqrt(square * dot(plan->lost.moment, plan->lost.moment));
    if (fabs(turns) > 0.1)
      return false;
  }
  return true;
}

/* The steady state of FISP over that with ideal spoiling: Haenicke and Vogel, "An analytical
 * solution for the SSFP signal in MRI". */
static double gain_by_echoes(const flow_lost_echoes* lost, double r1, double r2) {
  const double e1 = exp(-lost->period * r1), e2 = exp(-lost->period * r2), c = cos(lost->flip);
  const double p = 1.0 - e1 * c - e2 * e2 * (e1 - c), q = e2 * (1.0 - e1) * (1.0 + c);
  const double with_echoes = (1.0 - (e1 - c) * (1.0 - e2 * e2) / sqrt(p * p - q * q)) / (1.0 + c);
  return with_echoes * (1.0 - e1 * c) / (1.0 - e1);
}

static sonde_status check_lost_echoes(sonde_context* context, const flow_plan* plan,
                                      const flow_job* job) {
  /* A few shots, as at the joints of a train, build no steady state. */
  if (plan->lost.shots < 8 || plan->lost.shots < plan->shots_with_orders)
    return SONDE_OK;
  double* means = mean_velocities(context, &job->field);
  if (!means)
    return SONDE_ERROR_MEMORY;
  int64_t filled = 0, wrong = 0;
  for (int64_t voxel = 0; voxel < job->field.count; ++voxel) {
    filled += holds_tissue(job, voxel);
    wrong += holds_tissue(job, voxel) && keeps_echoes(plan, means, voxel) &&
             fabs(gain_by_echoes(&plan->lost, tissue_rate(job, TISSUE_R1, voxel),
                                 tissue_rate(job, TISSUE_R2, voxel)) -
                  1.0) > 0.1;
  }
  sonde_free(means);
  if (4 * wrong <= filled)
    return SONDE_OK;
  return sonde_fail(
      context, SONDE_ERROR_ARGUMENT,
      "%.0f%% of the flow is slow or even enough to give echoes of earlier shots, %s. These cannot "
      "be "
      "followed if the gradients' area changes from pulse to pulse. Rewind the encoding and keep "
      "the spoiler the same, scan the tissue without its Velocity, or set SignalModel to Spins "
      "and raise SpinsPerVoxel.",
      100.0 * (double)wrong / (double)filled,
      plan->lost.has_rf_spoiling ? "in spite of RF spoiling" : "and there is no RF spoiling");
}

sonde_status sonde_choose_orders(sonde_context* context, const flow_plan* plan, flow_job* job) {
  if (plan->shots_with_orders > 0) {
    double slowest = INFINITY;
    for (int64_t voxel = 0; voxel < job->field.count; ++voxel)
      if (holds_tissue(job, voxel))
        slowest = fmin(slowest, tissue_rate(job, TISSUE_R2, voxel));
    /* The way to order n and back takes 2 n shots, in which T2 leaves under 2%. */
    const double wanted = fmin(fmin(2.0 / (slowest * plan->shortest_period), FLOW_MOST_ORDERS - 1),
                               0.5 * (double)plan->shots_with_orders) +
                          1.0;
    const double bytes = 2e9,
                 fitting = bytes / (2.0 * ORDER_ROWS * sizeof(float) * (double)job->pitch);
    job->orders = (int)fmin(wanted, fmax(fitting, fmax(0.25 * wanted, 8.0)));
  }
  return plan->parts > 0 ? check_lost_echoes(context, plan, job) : SONDE_OK;
}
