#include "filters/io/cfl_header.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  sonde_cfl_header header, again;
  const bool parsed = sonde_cfl_parse((const char*)bytes, count, &header);
  const fuzz_text saved = fuzz_as_windows_saves(bytes, count);
  REQUIRE(sonde_cfl_parse(saved.bytes, saved.count, &again) == parsed);
  free(saved.bytes);
  if (!parsed) {
    REQUIRE(fuzz_is_message(header.error));
    return 0;
  }
  REQUIRE(!memcmp(header.size, again.size, sizeof header.size));
  double values = 1.0;
  for (int axis = 0; axis < SONDE_CFL_AXES; ++axis) {
    REQUIRE(header.size[axis] >= 1);
    values *= (double)header.size[axis];
  }
  REQUIRE(values == (double)header.values && values < 0x1p50);
  return 0;
}
