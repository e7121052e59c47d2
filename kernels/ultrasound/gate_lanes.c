#include "core/parallel.h"
#include "ultrasound/waves_lanes.h"

enum {
  POINTS_IN_TASK = 128
};

static size_t maker_bytes(const gate_job* job) {
  return (SONDE_VARIANT(sonde_wave_maker_bytes)(&job->from) + 63) / 64 * 64;
}

static void sample_points(const void* untyped, int64_t task, void* scratch) {
  const gate_job* job = untyped;
  const int ways = job->from.transmits == 1 ? 1 : 2;
  wave_maker makers[2];
  for (int way = 0; way < ways; ++way)
    makers[way] =
        SONDE_VARIANT(sonde_wave_maker)(&job->from, (char*)scratch + way * maker_bytes(job));
  const int64_t end = sonde_min((task + 1) * POINTS_IN_TASK, job->points.count);
  for (int64_t first = task * POINTS_IN_TASK; first < end; first += LANE_COUNT) {
    lane point[3];
    load_points(&job->points, first, point);
    for (int way = 0; way < ways; ++way)
      SONDE_VARIANT(sonde_bin_transmit)(&makers[way], way, point);
    for (int at = 0; at < LANE_COUNT && first + at < end; ++at) {
      wave_span spans[2];
      for (int way = 0; way < ways; ++way)
        spans[way] = SONDE_VARIANT(sonde_make_wave)(&makers[way], at);
      lane sums[2] = {lane_splat(0.0F), lane_splat(0.0F)};
      for (int32_t i = 0; i < spans[0].count; ++i)
        add_gated(job, makers[0].wave[i], spans[0].first + i, makers[ways - 1].wave,
                  spans[ways - 1], sums);
      job->samples[2 * (first + at)] = lane_sum(sums[0]);
      job->samples[2 * (first + at) + 1] = lane_sum(sums[1]);
    }
  }
}

sonde_status SONDE_VARIANT(sonde_sum_gate)(sonde_context* context, const gate_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->points.count, POINTS_IN_TASK),
                            2 * maker_bytes(job), sample_points, job);
}
