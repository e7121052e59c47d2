#include "filters/io/muram_header.h"
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  sonde_muram_header header, again;
  const char* failure = sonde_parse_muram_header((const char*)bytes, count, &header);
  const fuzz_text saved = fuzz_as_windows_saves(bytes, count);
  REQUIRE(sonde_parse_muram_header(saved.bytes, saved.count, &again) == failure);
  free(saved.bytes);
  for (int axis = 0; axis < 3 && !failure; ++axis) {
    REQUIRE(header.size[axis] >= 1 && header.size[axis] <= 1000000);
    REQUIRE(header.spacing[axis] > 0.0 && isfinite(header.spacing[axis]));
    REQUIRE(header.size[axis] == again.size[axis] && header.spacing[axis] == again.spacing[axis]);
  }
  REQUIRE(failure || header.time == again.time);
  return 0;
}
