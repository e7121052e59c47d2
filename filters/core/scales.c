#include "filters/core/scales.h"

#include "filters/core/notes.h"

#define SETTINGS sonde_scales
const sonde_option scale_options[] = {
    NUMBER("LengthScale", length, .most = INFINITY, .unit = "cm", .recorded = "LengthScale",
           .help = "The length of one unit of the coordinates. 0 takes the field data LengthScale, "
                   "which readers and imaging stages record."),
    NUMBER("TimeScale", time, .most = INFINITY, .unit = "s", .recorded = "TimeScale",
           .help = "The duration of one unit of time. 0 takes the field data TimeScale, which "
                   "readers record where the files have times in seconds."),
    {0}};

void record_scales(sonde_job* job, sonde_scales scales) {
  if (scales.length > 0.0)
    record_number(job, "LengthScale", scales.length);
  if (scales.time > 0.0)
    record_number(job, "TimeScale", scales.time);
}
