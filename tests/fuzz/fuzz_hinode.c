#include "filters/io/hinode_file.h"
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  const char* path = fuzz_file(bytes, count);
  char message[SONDE_FITS_MESSAGE_BYTES];
  hinode_header header;
  if (!hinode_read_header(path, &header, message)) {
    REQUIRE(fuzz_is_message(message));
    return 0;
  }
  REQUIRE(header.wavelength_step > 0.0 && header.row_step > 0.0 && header.mirror_step > 0.0);
  REQUIRE(isfinite(header.first_wavelength) && isfinite(header.x) && isfinite(header.y));
  float* counts = malloc((size_t)(4 * header.rows * header.wavelengths) * sizeof *counts);
  REQUIRE(hinode_read_counts(path, &header, counts, message) || fuzz_is_message(message));
  free(counts);
  return 0;
}
