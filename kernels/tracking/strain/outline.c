#include "tracking/strain/outline.h"

sonde_status find_tangents(sonde_context* context, const outline_job* job) {
  SONDE_BEGIN(context);
  SONDE_TRY_DRIVER(context, 5e-10 * (double)job->count * job->piece_count, outline_driver,
                   sonde_outline_f32, job);
  return SONDE_OK;
}
