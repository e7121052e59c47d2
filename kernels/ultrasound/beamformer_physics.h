/* Delay and sum at one pixel. */
#ifndef SONDE_ACOUSTICS_BEAMFORMER_PHYSICS_H
#define SONDE_ACOUSTICS_BEAMFORMER_PHYSICS_H

#include "core/lane_complex.h"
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
    return lane_splat(job->beams[index].share);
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

/* ---- One transmit's echo from a pixel ---- */

typedef struct reception {
  lane share, sent; /* the transmit's weight, and its path to the pixel */
  lane shift_x, shift_y;
  lane squares; /* of the elements' weights so far */
} reception;

/* False if the transmit adds nothing to these pixels. */
LANE_FUNCTION bool begin_reception(const beamformer_job* job, int32_t index, const lane pixel[3],
                                   reception* heard) {
  const lane zero = lane_splat(0.0F);
  heard->share = beam_weight(job, index, pixel);
  if (!lane_any(lane_less(zero, heard->share)))
    return false;
  heard->sent = transmit_path(job, job->beams + index, pixel);
  heard->shift_x = job->aperture_slides ? aperture_shift(job, pixel, 0) : zero;
  heard->shift_y = job->aperture_slides ? aperture_shift(job, pixel, 1) : zero;
  heard->squares = zero;
  return true;
}

/* Where the echo lies in an element's baseband, and what turns it back to the carrier's phase. */
typedef struct receive_tap {
  lane_int sample;
  lane fraction;
  lane_complex turn; /* as long as the element's weight */
} receive_tap;

/* False if the element is outside the aperture. */
LANE_FUNCTION bool receive(const beamformer_job* job, const receiver* at, const lane pixel[3],
                           reception* heard, receive_tap* tap) {
  const lane zero = lane_splat(0.0F);
  const lane x = pixel[0] - at->centre[0], y = pixel[1] - at->centre[1],
             z = pixel[2] - at->centre[2];
  const lane squared = x * x + y * y + z * z;
  const lane shifted_x = x - heard->shift_x, shifted_y = y - heard->shift_y;
  const lane from_middle =
      job->aperture_slides ? shifted_x * shifted_x + shifted_y * shifted_y + z * z : squared;
  const lane weight =
      receive_weight(job, x * at->axis[0] + y * at->axis[1] + z * at->axis[2], from_middle) *
      at->present;
  if (!lane_any(lane_less(zero, weight)))
    return false;
  const lane path = heard->sent + lane_sqrt(squared);
  const lane last = lane_splat(0.5F * (float)(int32_t)job->filter.outputs - 2.0F);
  const lane place = lane_clamp((path - job->first_path) * job->samples_per_mm, zero, last);
  const lane before = lane_floor(place);
  lane sine, cosine;
  lane_sincos_turns(path * job->turns_per_mm, &sine, &cosine);
  tap->sample = lane_to_int(before);
  tap->fraction = place - before;
  tap->turn = complex_of(cosine * weight, sine * weight);
  heard->squares += weight * weight;
  return true;
}

/* The echo is added in two parts. The CPU gives each a sum of its own, so that neither waits. */
LANE_FUNCTION void add_echo(lane_complex* sum, lane_complex* other_sum, lane_complex earlier,
                            lane_complex later, lane fraction, lane_complex turn) {
  const lane i = lane_mix(earlier.re, later.re, fraction),
             q = lane_mix(earlier.im, later.im, fraction);
  sum->re += i * turn.re;
  sum->im += q * turn.re;
  other_sum->re -= q * turn.im;
  other_sum->im += i * turn.im;
}

/* Weights of unit norm keep speckle and noise as bright where the aperture grows or ends. */
LANE_FUNCTION lane reception_scale(const reception* heard) {
  return heard->share / lane_sqrt(lane_max(heard->squares, lane_splat(1.0F)));
}

/* The same, and it takes the carrier out along z. `plane` is the pixel's index along z. */
LANE_FUNCTION lane_complex baseband_factor(const beamformer_job* job, const reception* heard,
                                           lane_int plane) {
  const lane scale = reception_scale(heard);
  return complex_of(scale * lane_gather(job->to_baseband, plane + plane),
                    scale * lane_gather(job->to_baseband + 1, plane + plane));
}

/* ---- The direction along which a motion shifts the echo ---- */

/* Adds the unit vector from the element to the pixel, times its power in the image's spectrum, and
 * then that power. It falls as the sinc of the element's width. The obliquity and the spreading do
 * not count, since far elements crowd together in that spectrum by as much. */
LANE_FUNCTION void add_receive_direction(const beamformer_job* job, const receiver* at,
                                         const lane pixel[3], const receive_tap* tap,
                                         lane sums[4]) {
  const lane x = pixel[0] - at->centre[0], y = pixel[1] - at->centre[1],
             z = pixel[2] - at->centre[2];
  lane distance, inverse;
  lane_sqrt_and_inverse(lane_max(x * x + y * y + z * z, lane_splat(1e-12F)), &distance, &inverse);
  const lane cosine = (x * at->normal[0] + y * at->normal[1] + z * at->normal[2]) * inverse;
  const lane phases =
      (1.0F - cosine * cosine) * (job->wavenumber * job->wavenumber * at->width_variance);
  const lane root = lane_max(1.0F - phases * (1.0F / 6.0F), lane_splat(0.0F));
  const lane sinc = root * root * root;
  const lane power = complex_dot(tap->turn, tap->turn) * sinc * sinc;
  sums[0] += power * inverse * x;
  sums[1] += power * inverse * y;
  sums[2] += power * inverse * z;
  sums[3] += power;
}

/* The wave travels along the gradient of its path. */
LANE_FUNCTION void add_direction(const beamformer_job* job, const sent_beam* beam,
                                 const lane pixel[3], const reception* heard,
                                 const lane received[4], lane weight, lane sums[SUM_COUNT]) {
  const float step = 0.02F; /* mm */
  lane slopes[3], squared = lane_splat(1e-20F);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    lane moved[3] = {pixel[0], pixel[1], pixel[2]};
    moved[axis] += step;
    slopes[axis] = transmit_path(job, beam, moved) - heard->sent;
    squared += slopes[axis] * slopes[axis];
  }
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis)
    sums[SUM_DIRECTION + axis] += weight * 0.5F *
                                  (slopes[axis] / lane_sqrt(squared) +
                                   received[axis] / lane_max(received[3], lane_splat(1e-30F)));
  sums[SUM_SHARE] += weight;
}

/* ---- One pulse's image ---- */

/* Adds one transmit, whose channels start at `baseband`, to a pixel's sums. */
LANE_FUNCTION void add_transmit(const beamformer_job* job, int32_t index, const float* baseband,
                                const lane pixel[3], lane sums[SUM_COUNT]) {
  const lane zero = lane_splat(0.0F);
  reception heard;
  if (!begin_reception(job, index, pixel, &heard))
    return;
  const bool has_direction = job->sum_count == SUM_COUNT;
  lane_complex sum = {zero, zero};
  lane received[4] = {zero, zero, zero, zero};
  for (int32_t element = 0; element < job->elements; ++element) {
    receive_tap tap;
    if (!receive(job, job->receivers + element, pixel, &heard, &tap))
      continue;
    lane pairs[4];
    lane_gather_two_pairs(baseband + (int64_t)element * job->filter.outputs, tap.sample, pairs);
    add_echo(&sum, &sum, complex_of(pairs[0], pairs[1]), complex_of(pairs[2], pairs[3]),
             tap.fraction, tap.turn);
    if (has_direction)
      add_receive_direction(job, job->receivers + element, pixel, &tap, received);
  }
  const lane real_part = sum.re * reception_scale(&heard),
             imaginary_part = sum.im * reception_scale(&heard);
  const lane reached = lane_select(lane_less(zero, heard.share * heard.squares),
                                   is_insonified(job, job->beams + index, pixel, heard.sent), zero);
  if (has_direction)
    add_direction(job, job->beams + index, pixel, &heard, received, heard.share * (reached + 1e-3F),
                  sums);
  sums[SUM_VALID] = lane_max(sums[SUM_VALID], reached);
  sums[SUM_REAL] += real_part;
  sums[SUM_IMAGINARY] += imaginary_part;
  const lane x = job->incoherent ? real_part : sums[SUM_REAL];
  const lane y = job->incoherent ? imaginary_part : sums[SUM_IMAGINARY];
  sums[SUM_ENVELOPE] = lane_sqrt(x * x + y * y) + (job->incoherent ? sums[SUM_ENVELOPE] : zero);
}

#endif
