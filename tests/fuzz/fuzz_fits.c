#include "filters/io/fits_file.h"
#include "fuzz.h"

#include <stdlib.h>

enum {
  MOST_READ = 1 << 16 /* values at a time, to keep the runs short */
};

static void read_corner(sonde_fits_file* file) {
  static double values[MOST_READ];
  int64_t first[4] = {0}, size[4], room = MOST_READ;
  for (int axis = 0; axis < 4; ++axis) {
    REQUIRE(file->size[axis] >= 1);
    size[axis] = file->size[axis] < room ? file->size[axis] : room;
    room /= size[axis];
  }
  REQUIRE(sonde_fits_read(file, first, size, values) || fuzz_is_message(file->error));
}

static void read_columns(sonde_fits_file* file, size_t file_bytes) {
  for (int i = 0; i < sonde_fits_column_count(file); ++i) {
    sonde_fits_column column;
    if (!sonde_fits_describe_column(file, i, &column))
      return;
    REQUIRE(column.components >= 1 && column.count >= 0);
    REQUIRE(column.count <= 8000 * (int64_t)file_bytes); /* bits, in a file that gzip packed */
    void* values = malloc((size_t)column.count * (column.is_text ? 1 : sizeof(double)) + 1);
    REQUIRE(sonde_fits_read_column(file, i, &column, values) || fuzz_is_message(file->error));
    free(values);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  sonde_fits_file file;
  bool sound = sonde_fits_open(&file, fuzz_file(bytes, count), (sonde_watch){0});
  for (int hdu = 0; sound && hdu < file.hdu_count; ++hdu) {
    sound = sonde_fits_select(&file, hdu);
    if (sound && file.axes > 0)
      read_corner(&file);
    else if (sound)
      read_columns(&file, count);
  }
  REQUIRE(sound || fuzz_is_message(file.error));
  sonde_fits_close(&file);
  return 0;
}
