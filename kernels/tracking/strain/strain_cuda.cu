// Runs a box's three passes on the GPU, a thread to a sample or a point.
#include "core/cuda/launch.cuh"
#include "tracking/strain/strain_physics.h"

namespace {

template <void (*function)(const strain_box*, int64_t)>
struct Step {
  strain_box box;
  __device__ void operator()(int64_t item) const { function(&box, item); }
};

} // namespace

sonde_status SONDE_VARIANT(sonde_strain)(sonde_context* context, const strain_job* job) {
  using sonde::cuda::launch_each;
  return sonde::cuda::run(context, [&](sonde::cuda::Session& gpu) {
    const sonde::cuda::Array<real> memory(gpu, job->memory_doubles);
    strain_box box = job->box;
    box.memory = memory.get();
    for (int i = 0; i < job->input_count; ++i)
      gpu.upload(job->inputs[i].field, 0, job->inputs[i].count, box.memory + job->inputs[i].origin);
    gpu.timed([&] {
      launch_each(gpu, box.lattice.count, Step<find_links>{box});
      launch_each(gpu, box.lattice.count, Step<fit_gradient>{box});
      if (box.has_points)
        launch_each(gpu, box.results.count, Step<follow_point>{box});
      else
        launch_each(gpu, box.results.count, Step<measure_sample>{box});
    });
    for (int i = 0; i < job->output_count; ++i)
      gpu.download(box.memory + job->outputs[i].origin, job->outputs[i].field, 0,
                   job->outputs[i].count);
  });
}
