/* The beamformer's pixels, elements and transmitted beams. */
#include "core/field.h"
#include "core/vectors.h"
#include "ultrasound/beam.h"
#include "ultrasound/forming.h"

#include <stdlib.h>

/* A side's aperture looks this far from the elements' normals. More would leave their lobes. It is
 * half as wide, so that flow across it has a spectrum that a clutter filter leaves alone. */
static const double side_steering = 20.0 * SONDE_RADIANS_PER_DEGREE;

/* `steering` turns its cone towards +x, in radians. */
static receiver receiver_of(const probe_element* element, double steering) {
  const double* normal = element->normal;
  const double axis[3] = {normal[0] * cos(steering) + normal[2] * sin(steering), normal[1],
                          normal[2] * cos(steering) - normal[0] * sin(steering)};
  receiver made = {.present = element->area > 0.0 ? 1.0F : 0.0F,
                   .width_variance = (float)(element->variance[0] + element->variance[2])};
  for (int k = 0; k < 3; ++k) {
    made.centre[k] = (float)element->centre[k];
    made.normal[k] = (float)normal[k];
    made.axis[k] = (float)axis[k];
  }
  return made;
}

static sonde_status describe_pixels_and_elements(forming* state) {
  const sonde_beamformer_params* params = state->params;
  const sonde_probe* probe = state->probe;
  beamformer_job* job = &state->job;
  job->pixels = sonde_sample_count(params->size);
  job->elements = (int32_t)probe->info.elements;
  float* coordinates =
      take(state, params->size[0] + params->size[1] + params->size[2], sizeof(float));
  float* to_baseband = take(state, 2 * params->size[2], sizeof(float));
  receiver* receivers = take(state, job->elements, sizeof *receivers);
  if (!coordinates || !to_baseband || !receivers)
    return SONDE_ERROR_MEMORY;
  const double wavenumber = 2.0 * SONDE_PI * probe->info.emission.frequency / state->speed;
  for (int64_t i = 0; i < params->size[2]; ++i) {
    const double phase = -2.0 * wavenumber * (params->origin[2] + (double)i * params->spacing[2]);
    to_baseband[2 * i] = (float)cos(phase);
    to_baseband[2 * i + 1] = (float)sin(phase);
  }
  job->to_baseband = to_baseband;
  for (int axis = 0; axis < 3; ++axis) {
    const bool ignored = axis == 1 && probe->info.emission.line_sources;
    job->size[axis] = params->size[axis];
    job->coordinates[axis] = coordinates;
    for (int64_t i = 0; i < params->size[axis]; ++i)
      *coordinates++ =
          ignored ? 0.0F : (float)(params->origin[axis] + (double)i * params->spacing[axis]);
  }
  double present = 0.0, variance = 0.0, lens = 0.0, pitch = INFINITY;
  for (int32_t i = 0; i < job->elements; ++i) {
    const probe_element* element = &probe->elements[i];
    receivers[i] = receiver_of(element, side_steering * params->side);
    for (int axis = 0; axis < 3; ++axis) {
      variance += element->variance[axis];
      if (element->area > 0.0) {
        const float place = receivers[i].centre[axis];
        job->low[axis] = present > 0.0 ? fminf(job->low[axis], place) : place;
        job->high[axis] = present > 0.0 ? fmaxf(job->high[axis], place) : place;
      }
    }
    present += receivers[i].present;
    lens += element->lens_delay;
    if (i > 0 && element->area > 0.0 && element[-1].area > 0.0)
      pitch = fmin(pitch, distance_between(element->centre, element[-1].centre));
  }
  job->receivers = receivers;
  job->element_variance = (float)(variance / present);
  job->lens_path = (float)(state->speed * lens / present);
  job->edge_width = (float)fmin(fmax(pitch, 1e-3), 1e6);
  job->twice_f_number = (float)((params->side == SONDE_SIDE_BOTH ? 2.0 : 4.0) * params->f_number);
  job->window = sonde_window_shape(params->apodization);
  job->wavenumber = (float)wavenumber;
  return SONDE_OK;
}

/* Whether each beam lies beside the one before it, always on the same side. */
static bool are_in_order(const sent_beam* beams, int64_t count) {
  const float depth = 100.0F, least_gap = 1e-3F; /* mm */
  int64_t turns = 0;
  for (const sent_beam* at = beams + 1; at < beams + count; ++at) {
    const float x = at->centre[0] + depth * at->direction[0] - at[-1].centre[0];
    const float z = at->centre[2] + depth * at->direction[2] - at[-1].centre[2];
    const float gap = x * at[-1].direction[2] - z * at[-1].direction[0];
    turns += (gap > least_gap) - (gap < -least_gap);
  }
  return llabs(turns) == count - 1;
}

/* Sets the edges of a beam, and gives the steepest slope of the rays that make its image. */
static double describe_edges(const beam* fit, double wavelength, sent_beam* sent) {
  double steepest = 0.0;
  for (int axis = 0; axis < 2; ++axis) {
    for (int end = 0; end < 2; ++end) {
      const double* point = fit->ends[axis][end];
      const double slope = sonde_ray_slope(&fit->front, point, axis);
      sent->edges[axis][end] = (edge_ray){(float)(point[axis] - slope * point[2]), (float)slope};
      steepest =
          fmax(steepest,
               fabs(sonde_ray_slope(&fit->front, fit->focused ? fit->front.centre : point, axis)));
    }
    /* Along an axis with one element, such as a linear array's elevation, there is no edge. */
    const double width = fit->ends[axis][1][axis] - fit->ends[axis][0][axis];
    sent->spread[axis] = (float)(wavelength / fmax(width, 1e-6));
  }
  return steepest;
}

/* A side takes the transmits that lean towards it, and those in the middle. */
static void share_beams(sonde_side side, sent_beam* beams, int64_t count) {
  float middle = 0.0F, taken = 0.0F;
  for (int64_t i = 0; i < count; ++i)
    middle += beams[i].direction[0] / (float)count;
  for (int64_t i = 0; i < count; ++i) {
    beams[i].share = (float)side * (beams[i].direction[0] - middle) > -1e-3F ? 1.0F : 0.0F;
    taken += beams[i].share;
  }
  for (int64_t i = 0; i < count; ++i)
    beams[i].share /= taken;
}

static sonde_status describe_beams(forming* state) {
  beamformer_job* job = &state->job;
  sonde_transmits transmits;
  SONDE_TRY(sonde_resolve_transmits(state->context, state->probe, &state->channels->transmits,
                                    &transmits));
  sent_beam* beams = take(state, transmits.count, sizeof *beams);
  if (!beams)
    return SONDE_ERROR_MEMORY;
  bool all_focused = true;
  const double wavelength = 2.0 * SONDE_PI / job->wavenumber;
  double misfit = 0.0, steepest = 0.0;
  for (int64_t i = 0; i < transmits.count; ++i) {
    const beam fit = sonde_fit_beam(state->probe, &transmits, i, state->speed);
    const double* direction = fit.front.direction;
    const double along_x = fit.variance[0] * (1.0 - direction[0] * direction[0]);
    const double along_y = fit.variance[1] * (1.0 - direction[1] * direction[1]);
    beams[i] = (sent_beam){.curvature = (float)fit.front.curvature,
                           .start = (float)fit.start,
                           .variance = (float)(along_x + along_y),
                           .widest_variance = (float)fmax(along_x, along_y)};
    for (int axis = 0; axis < 3; ++axis) {
      beams[i].centre[axis] = (float)fit.front.centre[axis];
      beams[i].direction[axis] = (float)direction[axis];
    }
    all_focused = all_focused && fit.focused;
    misfit = fmax(misfit, fit.misfit / wavelength);
    beams[i].is_coherent = fit.misfit < 0.25 * wavelength;
    steepest = fmax(steepest, describe_edges(&fit, wavelength, &beams[i]));
  }
  /* The cones about a curved array's normals cover its fan already. A flat array loses no signal
   * to them until its rays pass 0.7 of their slope. */
  const bool is_flat = job->high[2] - job->low[2] < 0.1 * wavelength;
  share_beams(state->params->side, beams, transmits.count);
  job->aperture_slides =
      state->params->side == SONDE_SIDE_BOTH && is_flat && steepest * job->twice_f_number > 0.7;
  if (misfit > 0.125)
    sonde_warn(state->context,
               "The transmit delays differ by %.2g wavelengths from a plane, focused or diverging "
               "wave, so the image is blurred. Check their unit, their order and SoundSpeed.",
               misfit);
  const sonde_compounding compounding = state->params->compounding;
  job->beams = beams;
  job->beam_count = (int32_t)transmits.count;
  job->incoherent = compounding == SONDE_COMPOUNDING_INCOHERENT;
  const bool in_order = are_in_order(beams, transmits.count);
  if (compounding == SONDE_COMPOUNDING_LINES && !in_order)
    return sonde_fail(state->context, SONDE_ERROR_ARGUMENT,
                      "Compounding is Lines, but the beams do not follow each other along x. Sort "
                      "the transmits, or set Compounding to Coherent.");
  job->lines =
      transmits.count > 1 && (compounding == SONDE_COMPOUNDING_LINES ||
                              (compounding == SONDE_COMPOUNDING_AUTO && all_focused && in_order));
  return SONDE_OK;
}

sonde_status sonde_describe_geometry(forming* state) {
  SONDE_TRY(describe_pixels_and_elements(state));
  return describe_beams(state);
}
