#include "core/parallel.h"
#include "ultrasound/waves_lanes.h"

enum {
  POINTS_IN_TASK = 16
};

static void measure_pulse(const pressure_job* job, const float* wave, wave_span span,
                          float measures[MEASURE_COUNT]) {
  lane squares = lane_splat(0.0F), largest = squares;
  for (int32_t i = 0; i < span.count; i += LANE_COUNT) {
    const lane pressure = lane_load(wave + i);
    squares += pressure * pressure;
    largest = lane_max(lane_abs(pressure), largest);
  }
  float peak = 0.0F;
  for (int i = 0; i < LANE_COUNT; ++i)
    peak = largest[i] > peak ? largest[i] : peak;
  /* Between samples a wave cannot rise far above the nearest. */
  const lane worth_a_look = lane_splat(0.7F * peak);
  for (int32_t i = 0; i < span.count; i += LANE_COUNT)
    if (lane_any(lane_less(worth_a_look, lane_max(lane_abs(lane_load(wave + i)),
                                                  lane_abs(lane_load(wave + i + 1))))))
      largest = lane_max(wave_crest(wave + i), largest);
  for (int i = 0; i < LANE_COUNT; ++i)
    peak = largest[i] > peak ? largest[i] : peak;
  measures[MEASURE_RMS] = sqrtf(lane_sum(squares) * job->mean_square_per_bin);
  measures[MEASURE_PEAK] = peak;
  measures[MEASURE_PRESSURE] = wave_snapshot(job, wave, span);
}

static void sum_points(const void* untyped, int64_t task, void* scratch) {
  const pressure_job* job = untyped;
  wave_maker maker = SONDE_VARIANT(sonde_wave_maker)(&job->from, scratch);
  const int64_t end = sonde_min((task + 1) * POINTS_IN_TASK, job->points.count);
  for (int64_t first = task * POINTS_IN_TASK; first < end; first += LANE_COUNT) {
    lane point[3];
    load_points(&job->points, first, point);
    SONDE_VARIANT(sonde_bin_transmit)(&maker, 0, point);
    for (int at = 0; at < LANE_COUNT && first + at < end; ++at) {
      const wave_span span = SONDE_VARIANT(sonde_make_wave)(&maker, at);
      float measures[MEASURE_COUNT];
      if (job->continuous)
        measure_continuous(job, maker.wave, span, measures);
      else
        measure_pulse(job, maker.wave, span, measures);
      for (int measure = 0; measure < MEASURE_COUNT; ++measure)
        job->measures[measure][first + at] = measures[measure];
    }
  }
}

sonde_status SONDE_VARIANT(sonde_sum_pressure)(sonde_context* context, const pressure_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->points.count, POINTS_IN_TASK),
                            SONDE_VARIANT(sonde_wave_maker_bytes)(&job->from), sum_points, job);
}
