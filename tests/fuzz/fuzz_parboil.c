#include "filters/io/parboil_file.h"
#include "fuzz.h"

#include <math.h>

static void check(const uint8_t* bytes, int64_t count, bool as_stored) {
  sonde_parboil_layout layout;
  if (!sonde_parboil_parse(bytes, count, as_stored, &layout)) {
    REQUIRE(fuzz_is_message(layout.error));
    return;
  }
  const float* x[3];
  for (int axis = 0; axis < 3; ++axis) {
    REQUIRE(layout.k[axis] + 4 * layout.samples <= count);
    REQUIRE(layout.phi[axis % 2] + 4 * layout.samples <= count);
    REQUIRE(layout.x[axis] + 4 * layout.points <= count);
    x[axis] = (const float*)(const void*)(bytes + layout.x[axis]);
  }
  sonde_parboil_grid grid;
  if (!sonde_parboil_find_grid(x, layout.points, &grid))
    return;
  REQUIRE(grid.size[0] * grid.size[1] * grid.size[2] == layout.points);
  for (int axis = 0; axis < 3; ++axis)
    REQUIRE(isfinite(grid.origin[axis]) && isfinite(grid.spacing[axis]) && grid.spacing[axis] != 0);
}

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  check(bytes, (int64_t)count, false);
  check(bytes, (int64_t)count, true);
  return 0;
}
