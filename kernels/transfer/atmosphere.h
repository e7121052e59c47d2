/* The inside of an atmosphere: blocks, cut into bricks of nodes that rays can read quickly. */
#ifndef SONDE_TRANSFER_ATMOSPHERE_H
#define SONDE_TRANSFER_ATMOSPHERE_H

#include "core/dispatch.h"
#include "transfer/lattice.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A node is two floats: temperature (K) and ln(density / (g/cm^3)). An unusable sample has this
 * temperature. Unlike NaN it vanishes with its weight, so it spoils only the rays that touch it. */
#define UNUSABLE_TEMPERATURE (-1e30F)

/* GPU memory that a plan keeps. The CUDA library fills it in. */
typedef struct device_copy {
  void* memory;
  int device;
  void (*release)(void* memory);
} device_copy;

static inline void sonde_release_device_copy(device_copy* copy) {
  if (copy->memory)
    copy->release(copy->memory);
  copy->memory = NULL;
}

/* What packing found among the nodes. */
typedef struct plasma_survey {
  float hottest, densest; /* K, and ln(g/cm^3) */
  bool unusable;
  bool missing; /* no patch holds some node */
} plasma_survey;

/* In the lattice's axes. */
typedef struct cell_box {
  int64_t first[3];
  int64_t count[3];
} cell_box;

/* Some levels of a block. Bricks bound the memory that tracing needs beside the caller's arrays:
 * those that do not fit are packed again for each view. */
typedef struct ray_brick {
  cell_box cells;
  int64_t row_stride, level_stride, node_count;
  float* host_nodes; /* NULL unless resident */
  device_copy device_nodes;
  bool surveyed;
  plasma_survey survey;
} ray_brick;

typedef struct ray_block {
  cell_box cells;
  sonde_plasma_patch* patches; /* with their axes in the lattice's order */
  int64_t patch_count;
  ray_brick* bricks;
  int64_t brick_count; /* 0 if the block has no cells */
} ray_block;

struct sonde_atmosphere {
  ray_lattice lattice;
  float temperature_scale, density_scale;
  ray_block* blocks;
  int64_t block_count;
  double owned_samples;

  double host_allowance;                 /* bytes that may yet stay resident */
  double device_bytes, device_allowance; /* that are resident on the GPU, and that may be */
  float* spare_nodes;                    /* for a brick that is not resident on the host */
  int64_t spare_count;
};

/* The brick's nodes in host memory. Unless they are resident they last until the next call. */
SONDE_INTERNAL sonde_status sonde_brick_nodes(sonde_context* context, sonde_atmosphere* atmosphere,
                                              const ray_block* block, ray_brick* brick,
                                              bool may_stay, const float** nodes);

/* Warns of unusable samples and of values that are plainly in other units. */
void sonde_atmosphere_warn(sonde_context* context, const sonde_atmosphere* atmosphere);

/* Fills `nodes` and the brick's survey. */
typedef sonde_status brick_packer(sonde_context* context, const sonde_atmosphere* atmosphere,
                                  const ray_block* block, ray_brick* brick, float* nodes);
#ifndef __CUDACC__
SONDE_DECLARE_VARIANTS(brick_packer, sonde_pack_brick_f32);
#endif

#ifdef __cplusplus
}
#endif

#endif
