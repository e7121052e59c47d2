/* What every Sonde call shares: a status, a context and strided views of the caller's arrays. */
#ifndef SONDE_CORE_H
#define SONDE_CORE_H

#include <stdbool.h>
#include <stdint.h>

#if defined(_WIN32) && defined(SONDE_BUILDS_LIBRARY)
#define SONDE_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define SONDE_API __attribute__((visibility("default")))
#else
#define SONDE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, as "major.minor.patch". */
SONDE_API const char* sonde_version(void);

/* The numbers never change. sonde_context_error() gives the cause and the remedy. */
typedef enum sonde_status {
  SONDE_OK = 0,
  SONDE_ERROR_ARGUMENT = 1, /* a parameter or an array cannot be used */
  SONDE_ERROR_MEMORY = 2,   /* host or GPU memory ran out */
  SONDE_ERROR_BACKEND = 3,  /* the back end asked for is not available */
  SONDE_ERROR_DEVICE = 4,   /* the GPU reported a fault */
  SONDE_ERROR_FILE = 5,     /* a file cannot be read or written */
  SONDE_CANCELLED = 6,      /* the progress callback asked to stop */
  SONDE_ERROR_SCRIPT = 7    /* a Catalyst script failed */
} sonde_status;

typedef enum sonde_backend {
  SONDE_BACKEND_AUTO = 0, /* the GPU if it has room, and the job is large enough to gain */
  SONDE_BACKEND_CPU = 1,
  SONDE_BACKEND_CUDA = 2
} sonde_backend;

/* ---- Context ---- */

/* Settings, GPU resources and the last message. One thread at a time may use a context. */
typedef struct sonde_context sonde_context;

/* Called on the thread that made the call, with the share done (0 to 1). False cancels. */
typedef bool (*sonde_progress_callback)(void* user, double fraction);

/* NULL if memory ran out. The environment variable SONDE_ISA caps the instruction set. */
SONDE_API sonde_context* sonde_context_create(void);
SONDE_API void sonde_context_destroy(sonde_context* context);

SONDE_API void sonde_context_set_backend(sonde_context* context, sonde_backend backend);
/* 0, the default, takes OMP_NUM_THREADS, or else this process's share of the cores. */
SONDE_API void sonde_context_set_threads(sonde_context* context, int threads);
/* How many it will use. */
SONDE_API int sonde_context_threads(const sonde_context* context);
/* The GPU to use, modulo their number. Without this, a call takes the calling thread's current CUDA
 * device; where it has none, the ranks of a machine take the GPUs in turn. */
SONDE_API void sonde_context_set_device(sonde_context* context, int device);
SONDE_API void sonde_context_set_progress(sonde_context* context, sonde_progress_callback callback,
                                          void* user);

/* About the last call. The texts are empty, never NULL, when there is nothing to say. */
SONDE_API const char* sonde_context_error(const sonde_context* context);
SONDE_API const char* sonde_context_warning(const sonde_context* context);
/* What ran, such as "cpu-avx2" or "cuda NVIDIA H100". */
SONDE_API const char* sonde_context_backend_name(const sonde_context* context);
/* Time spent in GPU kernels, without transfers. 0 on the CPU. */
SONDE_API double sonde_context_device_seconds(const sonde_context* context);

/* Gives back all GPU memory that contexts, plans and stages keep; they stay usable. Any thread may
 * call it. While a call is using a GPU, the release follows its end. It also happens by itself
 * after SONDE_GPU_IDLE_SECONDS, by default 10, without such a call. */
SONDE_API void sonde_release_gpu_memory(void);

/* ---- Fields ---- */

/* Inputs may have any type. Outputs are SONDE_FLOAT32, SONDE_FLOAT64 or SONDE_UINT8. */
typedef enum sonde_type {
  SONDE_FLOAT32 = 0,
  SONDE_FLOAT64 = 1,
  SONDE_INT8 = 2,
  SONDE_UINT8 = 3,
  SONDE_INT16 = 4,
  SONDE_UINT16 = 5,
  SONDE_INT32 = 6,
  SONDE_UINT32 = 7,
  SONDE_INT64 = 8,
  SONDE_UINT64 = 9
} sonde_type;

/* A view of one scalar on a lattice: sample (i, j, k) is
 * data[i * stride[0] + j * stride[1] + k * stride[2]]. A vector is an array of views, so its
 * components may be interleaved or lie apart. A list of n samples has the size (n, 1, 1).
 *
 * With data NULL an input has the value `constant` everywhere, and an output is not written.
 * Sonde never writes to an input. */
typedef struct sonde_field {
  void* data;
  sonde_type type;
  int64_t size[3];
  int64_t stride[3]; /* in elements; may be zero or negative */
  double constant;
} sonde_field;

SONDE_API sonde_field sonde_field_constant(double value);
/* A packed array, x fastest. */
SONDE_API sonde_field sonde_field_dense(const void* data, sonde_type type, int64_t nx, int64_t ny,
                                        int64_t nz);
/* One component of a packed array of tuples, x fastest. */
SONDE_API sonde_field sonde_field_component(const void* data, sonde_type type, int64_t nx,
                                            int64_t ny, int64_t nz, int components, int component);
/* The part of a field that starts at `first`: this is how ghost layers are left out. */
SONDE_API sonde_field sonde_field_window(const sonde_field* field, const int64_t first[3],
                                         const int64_t size[3]);

/* Bytes in one element; 0 for an unknown type. */
SONDE_API int64_t sonde_type_bytes(sonde_type type);

/* Copy `count` samples from number `first` on, counted with x fastest, out of a field or into it.
 * `values` is packed and has an output type. */
SONDE_API void sonde_field_read(const sonde_field* field, int64_t first, int64_t count,
                                sonde_type type, void* values);
SONDE_API void sonde_field_write(const sonde_field* field, int64_t first, int64_t count,
                                 sonde_type type, const void* values);

#ifdef __cplusplus
}
#endif

#endif
