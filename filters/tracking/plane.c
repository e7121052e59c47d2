#include "filters/tracking/plane.h"

#include "filters/core/text.h"

#include <inttypes.h>

static const char* shape_of(sonde_job* job, const sonde_grid* grid) {
  return text_of(job, "%" PRId64 " x %" PRId64 " x %" PRId64, grid->axes[0].size,
                 grid->axes[1].size, grid->axes[2].size);
}

sonde_plane plane_of(sonde_job* job, const sonde_grid* grid, const char* name) {
  const int least = 8;
  grid_require_uniform(job, grid, name);
  const sonde_box whole = grid_whole(grid);
  if (whole.size[0] > 1 && whole.size[1] > 1 && whole.size[2] > 1)
    fail(job,
         "%s is a volume of %s samples, and tracking needs an image. Take one plane with Extract "
         "Subset. If the planes are frames, make them time steps with Sonde Frame Series.",
         name, shape_of(job, grid));
  const int across = whole.size[0] > 1 ? 0 : 1, down = whole.size[2] > 1 ? 2 : 1;
  if (across == down || whole.size[across] < least || whole.size[down] < least)
    fail(job, "%s has only %s samples. Give it an image of at least %d x %d pixels.", name,
         shape_of(job, grid), least, least);
  return (sonde_plane){{across, down}};
}

sonde_field in_plane(sonde_field field, sonde_plane plane) {
  sonde_field image = field;
  for (int i = 0; i < 2; ++i) {
    image.size[i] = field.size[plane.axes[i]];
    image.stride[i] = field.stride[plane.axes[i]];
  }
  image.size[2] = 1;
  return image;
}

int recorded_axial_axis(const sonde_notes* notes, const sonde_grid* grid) {
  const int axis = (int)texts_find((sonde_texts){(const char*[]){"X", "Y", "Z"}, 3},
                                   note_text(notes, "AxialAxis"));
  return axis >= 0 && grid->axes[axis].size > 1 ? axis : -1;
}

void require_same_pixels(sonde_job* job, const sonde_grid* grid, const sonde_grid* other,
                         const char* name) {
  if (!box_equals(grid_whole(grid), grid_whole(other)))
    fail(job,
         "The frames differ in size: one has %s samples and %s has %s. Bring them to one grid with "
         "Resample With Dataset.",
         shape_of(job, grid), name, shape_of(job, other));
  const sonde_plane plane = plane_of(job, other, name);
  for (int i = 0; i < 2; ++i) {
    const sonde_vector step = grid_step(grid, plane.axes[i]),
                       other_step = grid_step(other, plane.axes[i]);
    if (!(distance_between(step.at, other_step.at) <=
          1e-2 * fabs(grid->axes[plane.axes[i]].spacing)))
      fail(job, "The frames differ in their spacing or direction. Bring them to one grid with "
                "Resample With Dataset.");
  }
}
