#include "core/cuda/session.cuh"

#include "core/dispatch.h"
#include "core/parallel.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

namespace sonde::cuda {
namespace {

constexpr int64_t stage_bytes = 8 << 20;
// Freed device memory up to this size is kept for the next call.
constexpr uint64_t kept_pool_bytes = 512 << 20;

// One core cannot fill a stage as fast as the bus empties it.
template <class Copy>
sonde_status copy_in_parallel(sonde_context* context, int64_t count, int64_t element_bytes,
                              Copy copy) {
  const int64_t part = (128 << 10) / element_bytes;
  const auto copy_part = [&](int64_t i) { copy(i * part, sonde_min(part, count - i * part)); };
  using CopyPart = decltype(copy_part);
  return sonde_parallel_moment(
      context, sonde_divide_up(count, part),
      [](const void* job, int64_t i, void*) { (*static_cast<CopyPart*>(job))(i); }, &copy_part);
}

// A call that fails may still have written a handle, which must not be destroyed later.
template <class Handle, class... Parameters, class... Arguments>
cudaError_t create(cudaError_t (*call)(Handle*, Parameters...), Handle& handle,
                   Arguments... arguments) {
  const cudaError_t result = call(&handle, arguments...);
  if (result != cudaSuccess)
    handle = nullptr;
  return result;
}

template <class Body>
sonde_status status_of(sonde_context* context, Body body) {
  try {
    body();
    return SONDE_OK;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return sonde_fail(context, SONDE_ERROR_MEMORY, "Memory ran out. Use a smaller input.");
  }
}

} // namespace

Session::Session(sonde_context* context) : context_(context), device_(context->gpu) {
  try {
    open();
  } catch (...) {
    close();
    throw;
  }
}

Session::~Session() { close(); }

void Session::open() {
  check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device_));
  check(create(cudaStreamCreateWithFlags, compute_, cudaStreamNonBlocking));
  check(create(cudaStreamCreateWithFlags, copy_, cudaStreamNonBlocking));
  transfer_ = compute_;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device_};
  check(create(cudaMemPoolCreate, pool_, &properties));
  uint64_t kept = kept_pool_bytes;
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept));
  for (Stage& stage : stages_) {
    check(cudaMallocHost(&stage.memory, stage_bytes));
    check(create(cudaEventCreateWithFlags, stage.idle, cudaEventDisableTiming));
  }
  for (cudaEvent_t* event : {&uploaded_, &computed_[0], &computed_[1]})
    check(create(cudaEventCreateWithFlags, *event, cudaEventDisableTiming));
}

void Session::close() noexcept {
  fft_plans_.reset();
  const auto destroy = [](cudaEvent_t event) {
    return event ? cudaEventDestroy(event) : cudaSuccess;
  };
  for (cudaEvent_t event : timers_)
    destroy(event);
  for (cudaEvent_t event : {uploaded_, computed_[0], computed_[1]})
    destroy(event);
  for (Stage& stage : stages_) {
    destroy(stage.idle);
    cudaFreeHost(stage.memory);
  }
  for (cudaStream_t stream : {compute_, copy_})
    if (stream)
      cudaStreamDestroy(stream);
  if (pool_)
    cudaMemPoolDestroy(pool_);
  cudaGetLastError(); // or another session's next launch would report it
}

void Session::check(cudaError_t result) const {
  if (result == cudaSuccess)
    return;
  cudaGetLastError(); // or the next launch would report it again
  if (result == cudaErrorMemoryAllocation)
    throw Failure{sonde_fail(context_, SONDE_ERROR_MEMORY,
                             "The GPU's memory ran out. Set Backend to CPU, or free the GPU.")};
  throw Failure{sonde_fail(context_, SONDE_ERROR_DEVICE, "The GPU failed: %s. Set Backend to CPU.",
                           cudaGetErrorString(result))};
}

void Session::check(sonde_status status) const {
  if (status != SONDE_OK)
    throw Failure{status};
}

int64_t Session::available_bytes() const {
  size_t free_bytes = 0, total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes));
  const auto usable = static_cast<int64_t>(free_bytes / 10 * 9);
  const char* text = std::getenv("SONDE_GPU_MEMORY_MB");
  const double cap = text ? std::strtod(text, nullptr) * (1 << 20) : 0.0;
  return cap > 0.0 && cap < static_cast<double>(usable) ? static_cast<int64_t>(cap) : usable;
}

void* Session::allocate(int64_t bytes) {
  void* memory = nullptr;
  if (bytes > 0)
    check(cudaMallocFromPoolAsync(&memory, static_cast<size_t>(bytes), pool_, compute_));
  return memory;
}

void Session::release(void* memory) noexcept {
  if (memory)
    cudaFreeAsync(memory, compute_);
}

void* Session::allocate_lasting(int64_t bytes) const {
  void* memory = nullptr;
  check(cudaMalloc(&memory, static_cast<size_t>(bytes)));
  if (memory && !sonde_gpu_hold(context_, memory, [](void* held) { cudaFree(held); }))
    throw std::bad_alloc();
  return memory;
}

Session::Stage& Session::next_stage() {
  Stage& stage = stages_[stages_used_++ % stages_.size()];
  check(cudaEventSynchronize(stage.idle));
  return stage;
}

void Session::upload_as(sonde_type type, const sonde_field& field, int64_t first, int64_t count,
                        void* device) {
  const int64_t size = sonde_type_bytes(type), per_stage = stage_bytes / size;
  for (int64_t done = 0; done < count; done += per_stage) {
    const int64_t length = sonde_min(per_stage, count - done);
    Stage& stage = next_stage();
    check(copy_in_parallel(context_, length, size, [&](int64_t at, int64_t part) {
      sonde_field_read(&field, first + done + at, part, type, stage.memory + at * size);
    }));
    check(cudaMemcpyAsync(static_cast<char*>(device) + done * size, stage.memory,
                          static_cast<size_t>(length * size), cudaMemcpyHostToDevice, transfer_));
    check(cudaEventRecord(stage.idle, transfer_));
  }
}

void Session::download_as(sonde_type type, const void* device, const sonde_field& field,
                          int64_t first, int64_t count) {
  if (!field.data || count <= 0)
    return;
  const int64_t size = sonde_type_bytes(type), per_stage = stage_bytes / size;
  const auto request = [&](int64_t done) {
    Stage& stage = next_stage();
    check(cudaMemcpyAsync(stage.memory, static_cast<const char*>(device) + done * size,
                          static_cast<size_t>(sonde_min(per_stage, count - done) * size),
                          cudaMemcpyDeviceToHost, transfer_));
    check(cudaEventRecord(stage.idle, transfer_));
    return &stage;
  };
  Stage* coming = request(0);
  for (int64_t done = 0; done < count; done += per_stage) {
    const Stage* stage = coming;
    if (done + per_stage < count)
      coming = request(done + per_stage);
    check(cudaEventSynchronize(stage->idle));
    check(copy_in_parallel(
        context_, sonde_min(per_stage, count - done), size, [&](int64_t at, int64_t part) {
          sonde_field_write(&field, first + done + at, part, type, stage->memory + at * size);
        }));
  }
}

void Session::upload_bytes(const void* host, int64_t bytes, void* device) {
  upload_as(SONDE_UINT8, sonde_field_dense(host, SONDE_UINT8, bytes, 1, 1), 0, bytes, device);
}

void Session::download_bytes(const void* device, int64_t bytes, void* host) {
  download_as(SONDE_UINT8, device, sonde_field_dense(host, SONDE_UINT8, bytes, 1, 1), 0, bytes);
}

cudaEvent_t Session::record_timer() {
  if (timers_used_ == timers_.size())
    timers_.push_back(nullptr);
  cudaEvent_t& event = timers_[timers_used_];
  if (!event)
    check(create(cudaEventCreateWithFlags, event, cudaEventDefault));
  check(cudaEventRecord(event, compute_));
  ++timers_used_;
  return event;
}

void Session::timed(const std::function<void()>& launch) {
  record_timer();
  launch();
  check(cudaGetLastError());
  record_timer();
}

void Session::stream_tiles(int64_t count, int64_t tile_size, const TileStep& upload,
                           const TileStep& launch, const TileStep& download) {
  const int64_t tiles = sonde_divide_up(count, tile_size);
  const auto tile_at = [&](int64_t i) {
    return Tile{i * tile_size, sonde_min(tile_size, count - i * tile_size),
                static_cast<int>(i % 2)};
  };
  check(cudaStreamSynchronize(compute_)); // the arrays were allocated in its order
  transfer_ = copy_;
  try {
    for (int64_t i = 0; i <= tiles; ++i) {
      progress(static_cast<double>(i) / static_cast<double>(tiles + 1));
      if (i < tiles) {
        const Tile tile = tile_at(i);
        upload(tile);
        check(cudaEventRecord(uploaded_, copy_));
        check(cudaStreamWaitEvent(compute_, uploaded_));
        timed([&] { launch(tile); });
        check(cudaEventRecord(computed_[tile.slot], compute_));
      }
      if (i > 0) {
        const Tile tile = tile_at(i - 1);
        check(cudaEventSynchronize(computed_[tile.slot]));
        download(tile);
      }
    }
  } catch (...) {
    cudaStreamSynchronize(copy_); // before the arrays it writes to are released
    transfer_ = compute_;
    throw;
  }
  transfer_ = compute_;
}

void Session::finish() {
  check(cudaStreamSynchronize(compute_));
  for (size_t i = 0; i + 1 < timers_used_; i += 2) {
    float milliseconds = 0.0F;
    check(cudaEventElapsedTime(&milliseconds, timers_[i], timers_[i + 1]));
    context_->device_seconds += 1e-3 * static_cast<double>(milliseconds);
  }
}

sonde_status run(sonde_context* context, const std::function<void(Session&)>& body) {
  Session& session = *static_cast<Session*>(context->cuda_session);
  const bool was_current = sonde_gpu_make_current(context, true);
  session.timers_used_ = 0;
  const sonde_status status = status_of(context, [&] {
    session.check(sonde_poll(context));
    body(session);
    session.finish();
  });
  if (status != SONDE_OK)
    cudaStreamSynchronize(session.stream());
  sonde_gpu_make_current(context, was_current);
  return status;
}

namespace {
__global__ void probe() {}
} // namespace

} // namespace sonde::cuda

extern "C" SONDE_INTERNAL sonde_cuda_describer sonde_describe_cuda_build;
extern "C" SONDE_INTERNAL sonde_session_opener sonde_open_cuda_session;
extern "C" SONDE_INTERNAL sonde_session_closer sonde_close_cuda_session;

sonde_cuda_build sonde_describe_cuda_build() {
  return {SONDE_BUILD_STAMP, CUDART_VERSION, std::min({__CUDA_ARCH_LIST__}) / 10};
}

sonde_status sonde_open_cuda_session(sonde_context* context, void** session) {
  using namespace sonde::cuda;
  const char* name = context->cuda_name + std::strlen("cuda ");
  cudaFuncAttributes attributes{};
  const cudaError_t result = cudaFuncGetAttributes(&attributes, probe);
  cudaGetLastError(); // or the next launch would report it again
  if (result != cudaSuccess && result != cudaErrorMemoryAllocation)
    return sonde_fail(context, SONDE_ERROR_BACKEND, "Sonde's kernels do not load on the %s (%s)",
                      name, cudaGetErrorString(result));
  if (result != cudaSuccess ||
      status_of(context, [&] { *session = new Session(context); }) != SONDE_OK)
    return sonde_fail(context, SONDE_ERROR_MEMORY, "the %s is busy or out of memory", name);
  return SONDE_OK;
}

void sonde_close_cuda_session(void* session) { delete static_cast<sonde::cuda::Session*>(session); }
