/* Joining a pixel's continuum segments. */
#ifndef SONDE_CONTINUUM_COMPOSITE_H
#define SONDE_CONTINUUM_COMPOSITE_H

#include "core/context.h"

#include <sonde/continuum.h>

sonde_status sonde_check_continuum_outputs(sonde_context* context,
                                           const sonde_continuum_result* outputs,
                                           const int64_t image_size[2]);

typedef struct composite_findings {
  bool pending; /* some segment needs a second walk */
  bool thick;   /* some ray reaches an optical depth of 1 */
} composite_findings;

/* sonde_continuum_composite() without its checks. */
sonde_status sonde_composite_checked(sonde_context* context, const sonde_pixel_window* window,
                                     sonde_continuum_segment* segments, int64_t count,
                                     const sonde_continuum_result* outputs,
                                     composite_findings* findings);

#endif
