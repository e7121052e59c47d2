#include "filters/io/pulseq_block.h"
#include "filters/io/pulseq_rows.h"
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

/* A few bytes may ask for millions of rows, which is allowed but slow. */
static bool is_long(pulseq_file* file) {
  pulseq_block block = {0};
  double rows = 0.0;
  for (int64_t i = 0; i < file->tables[PULSEQ_BLOCKS].count && pulseq_next_block(file, i, &block);
       ++i)
    rows += block.duration / fmin(file->rf_raster, file->gradient_raster) +
            (block.adc ? block.adc[ADC_SAMPLES] : 0.0);
  return rows > 1e5 && rows < 1e12;
}

static void check_rows(pulseq_file* file) {
  const pulseq_scanner scanner = {.gamma = 42.577478, .b0 = 3.0, .phase_sign = -1.0};
  pulseq_rows rows;
  const bool made = pulseq_make_rows(file, &scanner, (sonde_watch){0}, &rows);
  REQUIRE(made || fuzz_is_message(file->error));
  const sonde_waveform* w = &rows.waveform;
  for (int64_t i = 0; i < w->rows && made; ++i) {
    REQUIRE(w->duration[i] > 0.0 && isfinite(w->duration[i]));
    REQUIRE(isfinite(w->b1[0][i]) && isfinite(w->b1[1][i]) && isfinite(w->adc_phase[i]));
    for (int axis = 0; axis < 3; ++axis)
      REQUIRE(isfinite(w->gradient[axis][i]));
    REQUIRE(w->adc[i] == 0.0 || w->adc[i] == 1.0);
    REQUIRE(w->rf_center[i] >= 0.0 && w->rf_center[i] <= 1.0);
    REQUIRE(!w->rf_frequency || isfinite(w->rf_frequency[i]));
    REQUIRE(!w->rf_shim || w->rf_shim[i] <= (double)file->tables[PULSEQ_SHIMS].count);
  }
  free(rows.memory);
}

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  pulseq_file file, again;
  const bool parsed = pulseq_parse((const char*)bytes, count, (sonde_watch){0}, &file);
  const fuzz_text saved = fuzz_as_windows_saves(bytes, count);
  REQUIRE(pulseq_parse(saved.bytes, saved.count, (sonde_watch){0}, &again) == parsed);
  REQUIRE(parsed || fuzz_is_message(file.error));
  for (int table = 0; table < PULSEQ_TABLES && parsed; ++table)
    REQUIRE(file.tables[table].count == again.tables[table].count);
  if (parsed && !is_long(&again))
    check_rows(&file);
  free(saved.bytes);
  pulseq_release(&file);
  pulseq_release(&again);
  return 0;
}
