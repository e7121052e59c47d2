// What a CUDA driver works with: a stream, device arrays, transfers and tiles.
//
//     sonde_status SONDE_VARIANT(sonde_blur)(sonde_context* context, const blur_job* job) {
//       return sonde::cuda::run(context, [&](sonde::cuda::Session& gpu) {
//         sonde::cuda::Array<real> image(gpu, count);
//         gpu.upload(job->image, 0, count, image.get());
//         gpu.timed([&] { blur<<<blocks, threads, 0, gpu.stream()>>>(image.get(), count); });
//         gpu.download(image.get(), job->blurred, 0, count);
//       });
//     }
#ifndef SONDE_CORE_CUDA_SESSION_CUH
#define SONDE_CORE_CUDA_SESSION_CUH

#include "core/gpu_holdings.h"

#include <cuda_runtime.h>

#include <array>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace sonde::cuda {

// Thrown once the context holds the message; run() turns it into the status.
struct Failure {
  sonde_status status;
};

template <class T>
constexpr sonde_type type_of() {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> ||
                std::is_same_v<T, uint8_t>);
  return sizeof(T) == 4 ? SONDE_FLOAT32 : sizeof(T) == 8 ? SONDE_FLOAT64 : SONDE_UINT8;
}

inline unsigned blocks_for(int64_t items, int per_block) {
  return static_cast<unsigned>(sonde_divide_up(items, per_block));
}

// Part of a job that is streamed through the GPU. Two tiles are in flight: `slot`, 0 or 1, says
// which set of device arrays this one uses.
struct Tile {
  int64_t first;
  int64_t count;
  int slot;
};
using TileStep = std::function<void(const Tile&)>;

class FftPlans;

// A context's hold on one GPU, which is current while any of this runs.
class Session {
public:
  explicit Session(sonde_context* context);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  int device() const { return device_; }
  uint64_t era() const { return context_->session_era; }
  cudaStream_t stream() const { return compute_; }
  int multiprocessors() const { return multiprocessors_; }
  // Device memory that a job may take. SONDE_GPU_MEMORY_MB caps it.
  int64_t available_bytes() const;

  void check(cudaError_t result) const;
  void check(sonde_status status) const;
  // Throws if the user has cancelled.
  void progress(double fraction) const { check(sonde_progress(context_, fraction)); }

  void* allocate(int64_t bytes);
  void release(void* memory) noexcept;
  // Memory that outlasts run(), to the end of the era at most. sonde_gpu_release() frees it.
  void* allocate_lasting(int64_t bytes) const;

  // Transfers pass through pinned buffers and convert the type on the way. They are ordered with
  // the stream. An upload has read its source, and a download written its target, on return.
  template <class T>
  void upload(const sonde_field& field, int64_t first, int64_t count, T* device) {
    upload_as(type_of<T>(), field, first, count, device);
  }
  template <class T>
  void download(const T* device, const sonde_field& field, int64_t first, int64_t count) {
    download_as(type_of<T>(), device, field, first, count);
  }
  void upload_bytes(const void* host, int64_t bytes, void* device);
  void download_bytes(const void* device, int64_t bytes, void* host);

  // Runs `launch`, checks it, and adds its kernels' time to the context's device seconds.
  void timed(const std::function<void()>& launch);

  // Cuts `count` items into tiles, and overlaps each tile's kernels with its neighbours'
  // transfers. `launch` is timed, and progress is reported.
  void stream_tiles(int64_t count, int64_t tile_size, const TileStep& upload,
                    const TileStep& launch, const TileStep& download);

private:
  friend class FftPlans;
  friend sonde_status run(sonde_context* context, const std::function<void(Session&)>& body);

  struct Stage {
    char* memory = nullptr;
    cudaEvent_t idle = nullptr;
  };

  void open();
  void close() noexcept;
  void finish();
  Stage& next_stage();
  cudaEvent_t record_timer();
  void upload_as(sonde_type type, const sonde_field& field, int64_t first, int64_t count,
                 void* device);
  void download_as(sonde_type type, const void* device, const sonde_field& field, int64_t first,
                   int64_t count);

  sonde_context* context_;
  int device_;
  int multiprocessors_ = 0;
  cudaStream_t compute_ = nullptr;
  cudaStream_t copy_ = nullptr;
  cudaStream_t transfer_ = nullptr; // copy_ while tiles are streamed, else compute_
  cudaMemPool_t pool_ = nullptr;
  std::array<Stage, 3> stages_;
  size_t stages_used_ = 0;
  cudaEvent_t uploaded_ = nullptr;
  std::array<cudaEvent_t, 2> computed_{};
  std::vector<cudaEvent_t> timers_; // start and stop, in turn
  size_t timers_used_ = 0;
  std::shared_ptr<FftPlans> fft_plans_;
};

// Runs a driver's body on the context's GPU and waits for it.
sonde_status run(sonde_context* context, const std::function<void(Session&)>& body);

// Uninitialised device memory for the length of one call.
template <class T>
class Array {
public:
  Array(Session& session, int64_t count)
      : session_(session),
        data_(static_cast<T*>(session.allocate(count * static_cast<int64_t>(sizeof(T))))) {}
  // A copy of host memory.
  Array(Session& session, const T* host, int64_t count) : Array(session, count) {
    session.upload_bytes(host, count * static_cast<int64_t>(sizeof(T)), data_);
  }
  ~Array() { session_.release(data_); }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  T* get() const { return data_; }

private:
  Session& session_;
  T* data_;
};

// Device memory that a plan keeps between calls. It may outlive the session, but not its era.
template <class T>
class Resident {
public:
  Resident(const Session& session, int64_t count)
      : data_(static_cast<T*>(session.allocate_lasting(count * static_cast<int64_t>(sizeof(T))))),
        era_(session.era()) {}
  ~Resident() { sonde_gpu_release(data_, era_); }
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  T* get() const { return data_; }

private:
  T* data_;
  uint64_t era_;
};

} // namespace sonde::cuda

#endif
