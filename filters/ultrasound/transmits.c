#include "filters/ultrasound/transmits.h"

#include <inttypes.h>

#define SETTINGS sonde_transmit_settings
const sonde_option transmit_options[] = {
    GROUP("Transmits"),
    CHOICE("Transmits", choice, .choices = "Auto PlaneWaves LineScan SectorScan",
           .help = "Auto takes Transmit Delays if there are any, else those that channel data "
                   "record, else the transducer's one transmit. Plane waves and a sector scan use "
                   "the transducer's active elements. In a line scan a focused sub-aperture walks "
                   "along the array."),
    NUMBER("TransmitCount", scan.count, .most = 100000, .unit = "1", .shown_if = "Transmits!=Auto",
           .flags = SETS_SIZE,
           .help = "With 0, the beamformer takes as many as the channel data have. Pulse echo "
                   "takes 5 plane waves, a sector of 64 lines, or a line scan with one for each "
                   "element (64 to 256)."),
    NUMBER("AngleRange", scan.angles, .initial = "-10 10", .least = -89, .most = 89,
           .unit = "degrees", .shown_if = "Transmits=PlaneWaves|SectorScan",
           .help = "Of the first and the last transmit, towards the transducer's +x."),
    SWITCH("TimeFromCentre", from_centre, .shown_if = "Transmits=PlaneWaves|SectorScan",
           .help = "Time 0 is when a wave passes the middle of the active elements, as in UFF and "
                   "PICMUS. Else it is when the first of them fires, as in MUST."),
    NUMBER("FocalDepth", scan.focal_depth, .most = 1e9, .unit = "mm",
           .shown_if = "Transmits=LineScan|SectorScan", .usual = {0.3, INFINITY},
           .help = "Along each beam; 0 takes the transducer's."),
    NUMBER("LineElements", scan.line_elements, .most = 65535, .unit = "1",
           .shown_if = "Transmits=LineScan",
           .help = "The elements along x that send each line; 0 takes a quarter of the array, and "
                   "fewer at its ends so that the lines cover all of it."),
    NUMBERS("TransmitDelays", delays, .least = -INFINITY, .most = INFINITY, .unit = "us",
            .flags = ADVANCED | OR_NOT_FINITE, .shown_if = "Transmits=Auto",
            .usual = {1e-4, INFINITY},
            .help = "Any transmits: a delay for each element of the first, then of the second, and "
                    "so on. NaN switches an element off."),
    {0}};

static void count_from_centre(double* delays, const double* weights, int64_t elements) {
  int64_t first = 0, last = elements - 1;
  while (first < last && weights[first] == 0.0)
    ++first;
  while (first < last && weights[last] == 0.0)
    --last;
  const double centre = 0.5 * (delays[(first + last) / 2] + delays[(first + last + 1) / 2]);
  for (int64_t i = first; i <= last; ++i)
    delays[i] -= centre;
}

sonde_transmits choose_transmits(sonde_job* job, const sonde_transmit_settings* settings,
                                 const sonde_placed_probe* probe, int64_t count) {
  const int64_t elements = probe->info->elements;
  if (settings->choice == GIVEN_TRANSMITS) {
    if (settings->delays.count % elements != 0)
      fail(job,
           "TransmitDelays has %" PRId64 " values, but the transducer has %" PRId64
           " elements. Give one for each element of each transmit.",
           settings->delays.count, elements);
    return (sonde_transmits){settings->delays.count / elements, settings->delays.at, NULL};
  }
  sonde_scan_params scan = settings->scan;
  scan.scan = (sonde_scan)(settings->choice - PLANE_WAVES);
  scan.count = scan.count > 0 ? scan.count : count;
  scan.sound_speed = probe->sound_speed; /* a scanner does not know the medium's */
  double *delays = NEW(job, double, scan.count*elements),
         *weights = NEW(job, double, scan.count*elements);
  job_check(job, sonde_scan_transmits(job_context(job), &scan, probe->probe, delays, weights));
  for (int64_t i = 0; settings->from_centre && settings->choice != LINE_SCAN && i < scan.count; ++i)
    count_from_centre(delays + i * elements, weights + i * elements, elements);
  return (sonde_transmits){scan.count, delays, weights};
}
