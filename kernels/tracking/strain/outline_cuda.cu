// A thread to a point.
#include "core/cuda/launch.cuh"
#include "tracking/strain/outline_physics.h"

namespace {

struct Step {
  outline_job job;
  __device__ void operator()(int64_t item) const { find_tangent(&job, item); }
};

} // namespace

sonde_status SONDE_VARIANT(sonde_outline)(sonde_context* context, const outline_job* job) {
  return sonde::cuda::run(context, [&](sonde::cuda::Session& gpu) {
    const int64_t bytes = job->count * int64_t{sizeof(float)};
    const sonde::cuda::Array<outline_piece> pieces(gpu, job->piece_count);
    const sonde::cuda::Array<float> x(gpu, job->count), y(gpu, job->count), angles(gpu, job->count);
    gpu.upload_bytes(job->pieces, job->piece_count * int64_t{sizeof(outline_piece)}, pieces.get());
    gpu.upload_bytes(job->x, bytes, x.get());
    gpu.upload_bytes(job->y, bytes, y.get());
    sonde::cuda::for_each(
        gpu, job->count,
        Step{{pieces.get(), job->piece_count, job->count, x.get(), y.get(), angles.get()}});
    gpu.download_bytes(angles.get(), bytes, job->angles);
  });
}
