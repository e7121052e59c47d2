/* Delay and sum at one pixel. */
#ifndef SONDE_ACOUSTICS_BEAMFORMER_PHYSICS_H
#define SONDE_ACOUSTICS_BEAMFORMER_PHYSICS_H

#include "core/lane_quads.h"
#include "core/lane_turns.h"
#include "ultrasound/beamformer_job.h"

/* An aperture's paths to a point exceed that from its centre by `excess` on average. While they
 * differ by less than half a wave the pulse arrives after the mean path; when they differ by more,
 * after the stationary one. This fit to the group delay of Fresnel's integral goes from 1 to 0. */
LANE_FUNCTION lane mean_path_share(const beamformer_job* job, lane excess) {
  const lane phase =
      lane_min(lane_abs(excess) * (job->wavenumber * (3.0F / 3.5F)), lane_splat(1e3F));
  const lane cube = phase * phase * phase;
  return lane_reciprocal(1.0F + cube * cube);
}

/* The path to the pixel, and what the elements' own size and lens add to it on both ways. */
LANE_FUNCTION lane transmit_path(const beamformer_job* job, const sent_beam* beam,
                                 const lane pixel[3]) {
  const lane x = pixel[0] - beam->centre[0], y = pixel[1] - beam->centre[1],
             z = pixel[2] - beam->centre[2];
  const lane squared = lane_max(x * x + y * y + z * z, lane_splat(1e-12F)),
             range = lane_sqrt(squared);
  const lane gain =
      (x * beam->direction[0] + y * beam->direction[1] + z * beam->direction[2]) * 2.0F -
      squared * beam->curvature;
  const lane from_focus = lane_sqrt(lane_max(1.0F - gain * beam->curvature, lane_splat(0.0F)));
  const lane geometric =
      lane_select(lane_less(lane_splat(1.0F), range * beam->curvature),
                  (1.0F + from_focus) / fmaxf(beam->curvature, 1e-20F), gain / (1.0F + from_focus));
  /* In the focal zone, and far from a small aperture, the wave spreads from the centre. */
  const lane defocus = (lane_reciprocal(range) - beam->curvature) * 0.5F;
  const lane path = lane_mix(geometric, range + defocus * beam->variance,
                             mean_path_share(job, defocus * beam->widest_variance));
  const lane excess =
      0.5F * job->element_variance / lane_max(path, lane_splat(1e-6F)) + job->lens_path;
  return beam->start + path + excess * mean_path_share(job, excess) * 2.0F;
}

LANE_FUNCTION lane beside_beam(const sent_beam* beam, const lane pixel[3]) {
  return (pixel[0] - beam->centre[0]) * beam->direction[2] -
         (pixel[2] - beam->centre[2]) * beam->direction[0];
}

LANE_FUNCTION lane quadratic_spline(lane place) {
  const lane outer = lane_max(1.5F - lane_abs(place), lane_splat(0.0F));
  return lane_select(lane_less(outer, lane_splat(1.0F)), outer * outer * 0.5F,
                     0.75F - place * place);
}

/* A transmit's weight. Lines are blended by a spline, since linear weights would draw a target's
 * peak to the nearest line. The outer lines reach to the border. */
LANE_FUNCTION lane beam_weight(const beamformer_job* job, int32_t index, const lane pixel[3]) {
  if (!job->lines)
    return lane_splat(1.0F / (float)job->beam_count);
  const lane zero = lane_splat(0.0F);
  const int32_t last = job->beam_count - 1, first = index > 2 ? index - 2 : 0;
  lane place = lane_splat((float)(first - index)); /* of the pixel, in lines from this one */
  lane before = beside_beam(job->beams + first, pixel);
  for (int32_t line = first + 1; line <= index + 2 && line <= last; ++line) {
    const lane after = beside_beam(job->beams + line, pixel);
    place += lane_clamp(before / (before - after), zero, lane_splat(1.0F));
    before = after;
  }
  const sent_beam* own = job->beams + index;
  const lane ahead = (pixel[0] - own->centre[0]) * own->direction[0] +
                     (pixel[2] - own->centre[2]) * own->direction[2];
  const lane weight = quadratic_spline(place) +
                      (index == 0 ? quadratic_spline(place + 1.0F) : zero) +
                      (index == last ? quadratic_spline(place - 1.0F) : zero);
  return lane_select(lane_less(zero, ahead), weight, zero);
}

/* 1 for a pixel between the transmit's edge rays, widened by diffraction, whose echo returns to the
 * nearest element during the record. `sent` is the path to the pixel. */
LANE_FUNCTION lane is_insonified(const beamformer_job* job, const sent_beam* beam,
                                 const lane pixel[3], lane sent) {
  const lane zero = lane_splat(0.0F), depth = lane_max(pixel[2] - job->low[2], zero);
  const lane fresnel = lane_sqrt(depth * (1.5F / job->wavenumber)) + job->edge_width;
  lane inside = lane_splat(beam->is_coherent ? 1.0F : 0.0F), squared = zero;
  for (int axis = 0; axis < 2; ++axis) {
    const edge_ray* edges = beam->edges[axis];
    const lane first = pixel[2] * edges[0].slope + edges[0].offset,
               last = pixel[2] * edges[1].slope + edges[1].offset;
    const lane beyond =
        lane_abs(pixel[axis] - (first + last) * 0.5F) - lane_abs(last - first) * 0.5F;
    inside =
        lane_select(lane_less(lane_max(fresnel, depth * beam->spread[axis]), beyond), zero, inside);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const lane gap = pixel[axis] - lane_clamp(pixel[axis], lane_splat(job->low[axis]),
                                              lane_splat(job->high[axis]));
    squared += gap * gap;
  }
  const lane sample = (sent + lane_sqrt(squared) - job->first_path) * job->samples_per_mm;
  const lane middle = lane_splat(0.25F * (float)job->filter.outputs);
  return lane_select(lane_less(middle, lane_abs(sample - middle)), zero, inside);
}

/* How far the receive aperture's middle is moved from under the pixel, along x or y, so that all of
 * it lies on the array. Else a phased array would be deaf at the sides of its sector. */
LANE_FUNCTION lane aperture_shift(const beamformer_job* job, const lane pixel[3], int axis) {
  const float middle = 0.5F * (job->low[axis] + job->high[axis]);
  const lane room = lane_max(job->high[axis] - middle - pixel[2] * (1.0F / job->twice_f_number),
                             lane_splat(0.0F));
  return pixel[axis] - lane_clamp(pixel[axis], middle - room, middle + room);
}

/* The aperture's edge is as wide as an element, so that the image has no steps. */
LANE_FUNCTION lane receive_weight(const beamformer_job* job, lane ahead, lane squared_distance) {
  const lane zero = lane_splat(0.0F), one = lane_splat(1.0F);
  if (job->twice_f_number == 0.0F)
    return lane_select(lane_less(zero, ahead), one, zero);
  const lane aside = lane_sqrt(lane_max(squared_distance - ahead * ahead, zero));
  const lane half_width = ahead * (1.0F / job->twice_f_number) + 0.5F * job->edge_width;
  const lane inside =
      lane_select(lane_less(zero, ahead),
                  lane_clamp((half_width - aside) * (1.0F / job->edge_width), zero, one), zero);
  if (job->window.pedestal == 1.0F || !lane_any(lane_less(zero, inside)))
    return inside;
  const lane place = lane_clamp(aside / half_width, lane_splat(job->window.flat), one);
  lane sine, cosine;
  lane_sincos_half_turns((place - job->window.flat) * (0.5F / (1.0F - job->window.flat)), &sine,
                         &cosine);
  return inside * (job->window.pedestal + cosine * cosine * (1.0F - job->window.pedestal));
}

/* Adds one transmit, whose channels start at `baseband`, to a pixel's sums. */
LANE_FUNCTION void add_transmit(const beamformer_job* job, int32_t index, const float* baseband,
                                const lane pixel[3], lane sums[SUM_COUNT]) {
  const lane zero = lane_splat(0.0F), share = beam_weight(job, index, pixel);
  if (!lane_any(lane_less(zero, share)))
    return;
  const lane sent = transmit_path(job, job->beams + index, pixel);
  const int32_t samples = (int32_t)(job->filter.outputs / 2);
  const lane last = lane_splat((float)(samples - 2));
  const lane shift_x = job->aperture_slides ? aperture_shift(job, pixel, 0) : zero,
             shift_y = job->aperture_slides ? aperture_shift(job, pixel, 1) : zero;
  lane real_part = zero, imaginary_part = zero, squares = zero;
  for (int32_t element = 0; element < job->elements; ++element) {
    const receiver at = job->receivers[element];
    const lane x = pixel[0] - at.centre[0], y = pixel[1] - at.centre[1],
               z = pixel[2] - at.centre[2];
    const lane squared = x * x + y * y + z * z;
    const lane from_middle =
        job->aperture_slides ? (x - shift_x) * (x - shift_x) + (y - shift_y) * (y - shift_y) + z * z
                             : squared;
    const lane weight =
        receive_weight(job, x * at.normal[0] + y * at.normal[1] + z * at.normal[2], from_middle) *
        at.present;
    if (!lane_any(lane_less(zero, weight)))
      continue;
    const lane path = sent + lane_sqrt(squared);
    const lane place = lane_clamp((path - job->first_path) * job->samples_per_mm, zero, last);
    const lane before = lane_floor(place);
    lane pairs[4], sine, cosine;
    lane_gather_two_pairs(baseband + (int64_t)element * job->filter.outputs, lane_to_int(before),
                          pairs);
    lane_sincos_turns(path * job->turns_per_mm, &sine, &cosine);
    const lane i = lane_mix(pairs[0], pairs[2], place - before) * weight;
    const lane q = lane_mix(pairs[1], pairs[3], place - before) * weight;
    real_part += i * cosine - q * sine;
    imaginary_part += i * sine + q * cosine;
    squares += weight * weight;
  }
  /* Weights of unit norm keep speckle and noise as bright where the aperture grows or ends. */
  const lane scale = share / lane_sqrt(lane_max(squares, lane_splat(1.0F)));
  real_part *= scale;
  imaginary_part *= scale;
  sums[SUM_VALID] = lane_max(
      sums[SUM_VALID], lane_select(lane_less(zero, share * squares),
                                   is_insonified(job, job->beams + index, pixel, sent), zero));
  sums[SUM_REAL] += real_part;
  sums[SUM_IMAGINARY] += imaginary_part;
  const lane x = job->incoherent ? real_part : sums[SUM_REAL];
  const lane y = job->incoherent ? imaginary_part : sums[SUM_IMAGINARY];
  sums[SUM_ENVELOPE] = lane_sqrt(x * x + y * y) + (job->incoherent ? sums[SUM_ENVELOPE] : zero);
}

#endif
