/* Hinode's slit files, sorted into rasters and columns. */
#ifndef SONDE_FILTERS_HINODE_SCAN_H
#define SONDE_FILTERS_HINODE_SCAN_H

#include "filters/core/grid.h"
#include "filters/io/hinode_file.h"

typedef struct hinode_slit {
  const char* path;
  hinode_header header;
  int64_t column; /* of the map */
  int64_t number; /* in the list of files */
} hinode_slit;

/* One pass of the slit, by rising column. Positions that it skipped are absent. */
typedef LIST(hinode_slit) hinode_raster;

typedef struct hinode_scan {
  LIST(hinode_raster) rasters;
  sonde_numbers times; /* of each raster, in seconds after the origin; empty for a single one */
  double time_origin;  /* as fits_time.h counts it */
  bool by_position;    /* false if the files lie side by side, for want of positions or dates */
  int64_t columns;     /* of every raster */
  double column_step;  /* arcsec */
} hinode_scan;

/* Reads the files' headers. There must be at least one. */
hinode_scan hinode_scan_of(sonde_job* job, sonde_texts paths);
/* Each raster has its own pointing. */
sonde_grid hinode_grid(const hinode_scan* scan, int64_t raster);

/* The middle value, or the lower of two. It reorders the values, none of which may be NaN. */
double select_median(sonde_numbers values);

#endif
