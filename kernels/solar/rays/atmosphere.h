/* An atmosphere is the plan that holds this process's part of a simulation's plasma. It has blocks,
 * which are cut into bricks: packed copies of some levels, whose nodes rays can read quickly. */
#ifndef SONDE_RAYS_ATMOSPHERE_H
#define SONDE_RAYS_ATMOSPHERE_H

#include "core/dispatch.h"
#include "core/gpu_holdings.h"
#include "solar/rays/lattice.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The first float of an unusable sample's node. Unlike NaN it vanishes with its weight, so it
 * spoils only the rays that touch it. */
#define UNUSABLE_NODE (-1e30F)

enum {
  VECTOR_COMPONENTS = 6 /* the velocity's, then the magnetic field's */
};

/* A row of samples in K, g/cm^3, km/s and G, padded to whole vectors. An unusable sample has the
 * temperature UNUSABLE_NODE, no density and finite vectors. */
typedef struct plasma_row {
  float *temperature, *density, *vectors[VECTOR_COMPONENTS];
  int64_t count;
} plasma_row;

/* Writes the row's nodes, and may overwrite the row. */
typedef void node_maker(const void* recipe_data, const plasma_row* row, float* nodes);

/* How a kind of light turns samples into nodes, such as emissivities, before any ray is traced. */
typedef struct node_recipe {
  int floats;
  int vector_components; /* 0, 3 or 6 */
  bool cheap;            /* packing costs little beside tracing, so few nodes need stay resident */
  node_maker* make;
  const void* data;
  uint64_t identity; /* recipes that share it give the same nodes */
} node_recipe;

/* GPU memory that a plan keeps. The CUDA library fills it in. */
typedef struct device_copy {
  void* memory;
  uint64_t era;
} device_copy;

static inline void sonde_release_device_copy(device_copy* copy) {
  sonde_gpu_release(copy->memory, copy->era);
  copy->memory = NULL;
}

/* What packing found among the nodes. */
typedef struct plasma_survey {
  float hottest, densest; /* K and g/cm^3 */
  bool unusable;
  bool missing; /* no patch holds some node */
} plasma_survey;

/* A box of cells, in the lattice's axes. */
typedef struct cell_box {
  int64_t first[3];
  int64_t count[3];
} cell_box;

/* A brick is some consecutive levels of a block. Bricks bound the memory that tracing needs beside
 * the caller's arrays: those that are not resident, as they do not fit, are packed again for each
 * view. */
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
  int64_t brick_count; /* 0 if the block has no cells, or no recipe yet */
} ray_block;

struct sonde_atmosphere {
  ray_lattice lattice;
  float temperature_scale, density_scale, vector_scales[2];
  double vector_axes[3][3];
  node_recipe recipe;
  ray_block* blocks;
  int64_t block_count;
  double owned_samples;

  /* The bytes of the resident bricks, and the most that they may take. */
  double host_bytes, host_allowance;
  double device_bytes, device_allowance;
  uint64_t device_era;
  float* spare_nodes; /* for a brick that is not resident on the host */
  int64_t spare_floats;
};

/* Cuts the blocks into bricks for this recipe. The resident nodes of any other recipe are
 * dropped. */
sonde_status sonde_atmosphere_follow(sonde_context* context, sonde_atmosphere* atmosphere,
                                     const node_recipe* recipe);

/* The floats in a brick's nodes, with some to spare, since a gather may read past the last node. */
static inline int64_t sonde_brick_floats(const sonde_atmosphere* atmosphere,
                                         const ray_brick* brick) {
  return brick->node_count * atmosphere->recipe.floats + 4;
}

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
