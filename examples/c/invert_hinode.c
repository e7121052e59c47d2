/* From a scan of Hinode's spectropolarimeter to a FITS file of the magnetic field, with libsonde
 * alone: invert_hinode -o OUTPUT.fits SP3D*.fits. Of a repeated raster it takes the first pass. */
#include <sonde/stage.h>

#include <stdio.h>
#include <string.h>

int main(int count, const char** words) {
  if (count < 4 || strcmp(words[1], "-o") != 0) {
    fputs("Usage: invert_hinode -o OUTPUT.fits SP3D*.fits\n", stderr);
    return 2;
  }
  sonde_stage* stages[] = {sonde_stage_create("HinodeReader"),
                           sonde_stage_create("StokesInversion"), sonde_stage_create("FITSWriter")};
  const sonde_status set[] = {sonde_stage_set_texts(stages[0], "FileName", words + 3, count - 3),
                              sonde_stage_set_number(stages[1], "ComputeFittedCube", 0),
                              sonde_stage_set_text(stages[2], "FileName", words[2])};
  bool failed = false;
  for (int i = 0; i < 3 && !failed; ++i) {
    failed = set[i] != SONDE_OK ||
             (i > 0 && sonde_stage_set_input(stages[i], 0, sonde_stage_output(stages[i - 1], 0)) !=
                           SONDE_OK) ||
             sonde_stage_run(stages[i], NULL) != SONDE_OK;
    for (int w = 0; sonde_stage_warning(stages[i], w); ++w)
      fprintf(stderr, "invert_hinode: warning: %s\n", sonde_stage_warning(stages[i], w));
    if (failed)
      fprintf(stderr, "invert_hinode: %s\n", sonde_stage_error(stages[i]));
  }
  for (int i = 0; i < 3; ++i)
    sonde_stage_destroy(stages[i]);
  return failed;
}
