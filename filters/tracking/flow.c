#include "filters/tracking/flow.h"

#include "filters/core/team.h"

pixel_flow flow_between(const sonde_grid* from, const sonde_grid* to, sonde_plane plane,
                        sonde_box box) {
  const bool repointed = !grid_matches(from, to);
  pixel_flow flow = {0};
  if (repointed)
    vector_store(vector_difference(grid_position(to, box.first), grid_position(from, box.first)),
                 flow.offset);
  for (int i = 0; i < 2; ++i) {
    const sonde_vector step = grid_step(to, plane.axes[i]);
    vector_store(step, flow.steps[i]);
    if (repointed)
      vector_store(vector_difference(step, grid_step(from, plane.axes[i])), flow.skews[i]);
  }
  return flow;
}

typedef struct row_survey {
  const pixel_flow* flow;
  int64_t width, first_row, first, end;
  flow_sums* rows;
} row_survey;

static void sum_row(const void* untyped, int64_t row, void* scratch) {
  (void)scratch;
  const row_survey* all = untyped;
  all->rows[row] = flow_sum_row(all->flow, all->width, all->first_row + row, all->first, all->end);
}

flow_sums flow_summary(sonde_job* job, const pixel_flow* flow, const sonde_output* image,
                       sonde_plane plane) {
  const sonde_box box =
      box_is_empty(image->owned) ? (sonde_box){0} : box_within(image->owned, image->box);
  const int across = plane.axes[0], down = plane.axes[1];
  flow_sums* rows = NEW(job, flow_sums, box.size[down]);
  job_parallel(job, box.size[down], sum_row,
               &(row_survey){flow, image->box.size[across], box.first[down], box.first[across],
                             box_end(box, across), rows});
  double sums[5] = {0};
  for (int64_t row = 0; row < box.size[down]; ++row) {
    for (int k = 0; k < 3; ++k)
      sums[k] += rows[row].displacement[k];
    sums[3] += rows[row].textured;
    sums[4] += rows[row].valid;
  }
  team_reduce(job, sums, COUNT_OF(sums), SONDE_SUM);
  const double count = fmax(sums[4], 1.0);
  return (flow_sums){{sums[0] / count, sums[1] / count, sums[2] / count}, sums[3], sums[4]};
}

flow_mean flow_mean_in(sonde_job* job, const sonde_output* image, sonde_plane plane,
                       const char* shown) {
  flow_mean mean = {.width = image->box.size[plane.axes[0]],
                    .height = image->box.size[plane.axes[1]]};
  mean.displacement = output_add(job, image, "Displacement").at->data;
  mean.velocity = output_add(job, image, "Velocity").at->data;
  mean.correlation = output_add(job, image, "Correlation").at->data;
  mean.valid = output_add(job, image, "Valid").at->data;
  output_set_role(image, SONDE_SCALARS, shown);
  output_set_role(image, SONDE_VECTORS, shown);
  return mean;
}
