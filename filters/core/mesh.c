#include "filters/core/mesh.h"

#include "filters/core/stage_state.h"

static void require_cells(sonde_job* job, bool host_can_tell) {
  if (!host_can_tell)
    fail(job, "The cells of a mesh could not be read: this program does not give them to Sonde, or "
              "memory ran out. Apply Resample To Image first.");
}

sonde_cells mesh_cells(sonde_job* job, const sonde_block* block, int64_t first, int64_t count) {
  const sonde_host* host = &job->stage->host;
  sonde_cells lent = {0};
  require_cells(job, block->mesh && host->cells &&
                         host->cells(host->user, block->mesh->object, first, count, &lent));
  int64_t* offsets = NEW(job, int64_t, count + 1);
  for (int64_t i = 0; i <= count; ++i)
    offsets[i] = lent.offsets[i] - lent.offsets[0];
  return (sonde_cells){
      offsets, job_copy(job, lent.points + lent.offsets[0], offsets[count], sizeof(int64_t)),
      job_copy(job, lent.types, count, 1)};
}

void mesh_cell_centres(sonde_job* job, const sonde_block* block, double* centres) {
  const sonde_host* host = &job->stage->host;
  require_cells(job, block->mesh && host->cell_centres &&
                         host->cell_centres(host->user, block->mesh->object, centres));
}

bool mesh_interpolate(sonde_job* job, const sonde_block* block, int64_t cell, sonde_vector position,
                      double* weights) {
  const sonde_host* host = &job->stage->host;
  require_cells(job, block->mesh && host->interpolate);
  return host->interpolate(host->user, block->mesh->object, cell, position.at, weights);
}

sonde_numbers mesh_outlines(sonde_job* job, const sonde_block* block) {
  const sonde_host* host = &job->stage->host;
  const double* rows = NULL;
  int64_t count = 0;
  require_cells(job, block->mesh && host->outlines &&
                         host->outlines(host->user, block->mesh->object, &rows, &count));
  return numbers_copy(job, rows, 7 * count);
}
