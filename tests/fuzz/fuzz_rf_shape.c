#include "filters/io/rf_shape.h"
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

static void check(const uint8_t* bytes, size_t count, rf_shape_format format) {
  rf_shape shape, again;
  const bool parsed = rf_shape_parse((const char*)bytes, count, format, &shape);
  const fuzz_text saved = fuzz_as_windows_saves(bytes, count);
  REQUIRE(rf_shape_parse(saved.bytes, saved.count, format, &again) == parsed);
  REQUIRE(parsed ? shape.count > 0 && shape.count == again.count : fuzz_is_message(shape.error));
  for (int64_t i = 0; i < shape.count && parsed; ++i) {
    const rf_shape_sample a = shape.samples[i], b = again.samples[i];
    REQUIRE(isfinite(a.magnitude) && isfinite(a.phase) && isfinite(a.length) && a.length >= 0.0);
    REQUIRE(a.magnitude == b.magnitude && a.phase == b.phase && a.length == b.length);
  }
  free(saved.bytes);
  free(shape.samples);
  free(again.samples);
}

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  check(bytes, count, RF_SHAPE_SIEMENS);
  check(bytes, count, RF_SHAPE_VARIAN);
  return 0;
}
