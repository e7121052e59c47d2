#include "core/parallel.h"
#include "solar/stokes/blocks.h"
#include "solar/stokes/synthesis_physics.h"

void synthesize_block(const synthesis_plan* plan, const pixel_keys* keys,
                      real inputs[INPUTS][BLOCK], int64_t first, int count,
                      const sonde_field cube[4], real valid[BLOCK], real* scratch) {
  const spectra fine = packed_spectra(scratch + block_reals(&plan->model), 4);
  for (int at = 0; at < count; at += LANE_COUNT) {
    lane values[INPUTS];
    uint64_t lane_keys[LANE_COUNT] = {0};
    for (int i = 0; i < INPUTS; ++i)
      values[i] = lane_load(&inputs[i][at]);
    for (int l = 0; l < LANE_COUNT && plan->noisy; ++l)
      lane_keys[l] = pixel_key(keys, first + at + l);
    lane_store(valid + at,
               synthesize_pixel(plan, values, lane_keys, fine, block_spectra(scratch, at)));
  }
  for (int sample = 0; sample < plan->model.samples; ++sample)
    for (int s = 0; s < 4; ++s)
      sonde_field_write(&cube[s], sample * cube[s].size[0] * cube[s].size[1] + first, count,
                        REAL_TYPE, spectra_at(block_spectra(scratch, 0), sample, s));
}

static void synthesize_task(const void* data, int64_t task, void* scratch) {
  const synthesis_job* job = data;
  const int64_t first = task * BLOCK;
  const int count = (int)sonde_min(BLOCK, job->pixels - first);
  real inputs[INPUTS][BLOCK], valid[BLOCK];
  for (int i = 0; i < INPUTS; ++i)
    read_row(&job->inputs[i], first, count, inputs[i]);
  synthesize_block(&job->plan, &job->keys, inputs, first, count, job->stokes, valid, scratch);
  sonde_field_write(&job->valid, first, count, REAL_TYPE, valid);
}

sonde_status SONDE_VARIANT(sonde_stokes_synthesis)(sonde_context* context,
                                                   const synthesis_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, BLOCK),
                            synthesis_scratch_bytes(&job->plan.model), synthesize_task, job);
}

static void noise_task(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const synthesis_job* job = data;
  const int64_t first = task * BLOCK;
  const int count = (int)sonde_min(BLOCK, job->pixels - first);
  uint64_t keys[BLOCK];
  for (int i = 0; i < BLOCK; ++i)
    keys[i] = pixel_key(&job->keys, first + i);
  for (int sample = 0; sample < job->stokes[0].size[2]; ++sample) {
    real rows[4][BLOCK];
    for (int s = 0; s < 4; ++s)
      read_row(&job->stokes[s], sample * job->pixels + first, count, rows[s]);
    for (int at = 0; at < count; at += LANE_COUNT) {
      lane stokes[4];
      for (int s = 0; s < 4; ++s)
        stokes[s] = lane_load(rows[s] + at);
      add_noise(job->plan.noise, keys + at, sample, stokes);
      for (int s = 0; s < 4; ++s)
        lane_store(rows[s] + at, stokes[s]);
    }
    for (int s = 0; s < 4; ++s)
      sonde_field_write(&job->stokes[s], sample * job->pixels + first, count, REAL_TYPE, rows[s]);
  }
}

sonde_status SONDE_VARIANT(sonde_stokes_noise)(sonde_context* context, const synthesis_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, BLOCK), 0, noise_task, job);
}
