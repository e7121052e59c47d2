#include "tracking/correlation/repeats.h"

#include <math.h>

/* The patches are laid out in one pair of frames, with missing pixels between them: a row cut out
 * at the same place in both frames, and a row that follows the guide. */
enum {
  PATCHES = 9,
  PATCH_SIDE = 32,
  PATCH_PITCH = 48,
  MOSAIC_WIDTH = PATCHES * PATCH_PITCH,
  MOSAIC_HEIGHT = PATCH_PITCH + PATCH_SIDE,
  LEAST_CONFLICT = 2 /* pixels between two shifts that are not the same match */
};

typedef struct mosaic {
  float first[MOSAIC_HEIGHT][MOSAIC_WIDTH], second[MOSAIC_HEIGHT][MOSAIC_WIDTH];
  float x[MOSAIC_HEIGHT][MOSAIC_WIDTH], y[MOSAIC_HEIGHT][MOSAIC_WIDTH];
  float correlation[MOSAIC_HEIGHT][MOSAIC_WIDTH];
} mosaic;

typedef struct patch {
  int64_t corner[2];
  float guide[2];
} patch;

/* The patches on a lattice of 3 x 3 that the guide moves, and that stay within the frames. */
static int choose_patches(const tracking_level* level, patch patches[PATCHES]) {
  const int64_t* size = level->frames.first.size;
  int count = 0;
  for (int k = 0; k < PATCHES; ++k) {
    const int64_t middle[2] = {size[0] * (k % 3 + 1) / 4, size[1] * (k / 3 + 1) / 4};
    patch* next = &patches[count];
    sonde_guide_at(level->guide, (double)middle[0], (double)middle[1], next->guide);
    bool usable = fmaxf(fabsf(next->guide[0]), fabsf(next->guide[1])) > 3.0F;
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t shift = (int64_t)next->guide[axis];
      const int64_t least = sonde_max(-shift, 0),
                    most = size[axis] - PATCH_SIDE - sonde_max(shift, 0);
      next->corner[axis] = sonde_min(sonde_max(middle[axis] - PATCH_SIDE / 2, least), most);
      usable = usable && least <= most;
    }
    count += usable;
  }
  return count;
}

static void copy_patch(const sonde_field* frame, int64_t x, int64_t y, float* target) {
  for (int64_t row = 0; row < PATCH_SIDE; ++row)
    sonde_field_read(frame, (y + row) * frame->size[0] + x, PATCH_SIDE, SONDE_FLOAT32,
                     target + row * MOSAIC_WIDTH);
}

static void lay_out(const sonde_tracking_frames* frames, const patch* patches, int count,
                    mosaic* all) {
  for (int y = 0; y < MOSAIC_HEIGHT; ++y)
    for (int x = 0; x < MOSAIC_WIDTH; ++x)
      all->first[y][x] = all->second[y][x] = NAN;
  for (int k = 0; k < count; ++k)
    for (int guided = 0; guided < 2; ++guided) {
      const int64_t x = patches[k].corner[0], y = patches[k].corner[1];
      const int top = guided * PATCH_PITCH, left = k * PATCH_PITCH;
      copy_patch(&frames->first, x, y, &all->first[top][left]);
      copy_patch(&frames->second, x + guided * (int64_t)patches[k].guide[0],
                 y + guided * (int64_t)patches[k].guide[1], &all->second[top][left]);
    }
}

/* 1 for a pattern that repeats, -1 for one that the guide alone matches, and else 0. */
static int verdict_of(const mosaic* all, int number, const float guide[2]) {
  const int x = number * PATCH_PITCH + PATCH_SIDE / 2, near = PATCH_SIDE / 2,
            far = near + PATCH_PITCH;
  if (isnan(all->x[far][x]))
    return 0;
  if (isnan(all->x[near][x]))
    return -1;
  const float conflict = hypotf(guide[0] + all->x[far][x] - all->x[near][x],
                                guide[1] + all->y[far][x] - all->y[near][x]);
  if (conflict < LEAST_CONFLICT)
    return 0;
  /* What the correlation lacks varies by up to a half between two samples of the same noise. */
  return 1.0F - all->correlation[near][x] < 1.5F * (1.0F - all->correlation[far][x]) + 0.01F ? 1
                                                                                             : -1;
}

sonde_status sonde_pattern_repeats(sonde_context* context, const tracking_level* level,
                                   bool* repeats) {
  patch patches[PATCHES];
  const int count = choose_patches(level, patches);
  *repeats = false;
  if (count == 0)
    return SONDE_OK;
  mosaic* all = sonde_allocate(context, 1, sizeof *all);
  if (!all)
    return SONDE_ERROR_MEMORY;
  lay_out(&level->frames, patches, count, all);
  const tracking_guide still = {0};
  tracking_level trial = {.parameters = sonde_tracking_defaults(),
                          .guide = &still,
                          .wanted = {{0, 0, 0}, {MOSAIC_WIDTH, MOSAIC_HEIGHT, 1}},
                          .progress_from = level->progress_from,
                          .progress_to = level->progress_from};
  trial.parameters.search_radius = level->parameters.search_radius;
  sonde_field* fields[] = {&trial.frames.first, &trial.frames.second, &trial.flow.displacement[0],
                           &trial.flow.displacement[1], &trial.flow.correlation};
  const void* images[] = {all->first, all->second, all->x, all->y, all->correlation};
  for (int k = 0; k < 5; ++k)
    *fields[k] = sonde_field_dense(images[k], SONDE_FLOAT32, MOSAIC_WIDTH, MOSAIC_HEIGHT, 1);
  const sonde_status status = sonde_track_level(context, &trial);
  int votes = 0;
  for (int k = 0; k < count && status == SONDE_OK; ++k)
    votes += verdict_of(all, k, patches[k].guide);
  *repeats = votes > 0;
  sonde_free(all);
  return status;
}
