/* The transmits of an acquisition, as pulse echo simulates them and the beamformer reads them. */
#ifndef SONDE_FILTERS_TRANSMITS_H
#define SONDE_FILTERS_TRANSMITS_H

#include "filters/ultrasound/probe.h"

/* The choices after the first are the kernels' scans, in their order. */
enum transmit_choice {
  GIVEN_TRANSMITS,
  PLANE_WAVES,
  LINE_SCAN,
  SECTOR_SCAN
};

typedef struct sonde_transmit_settings {
  enum transmit_choice choice;
  sonde_scan_params scan; /* a count of 0 is the stage's to choose */
  bool from_centre;
  sonde_numbers delays;
} sonde_transmit_settings;
extern const sonde_option transmit_options[];

/* What the options describe: none, if they leave it to the data or the transducer. `count` stands
 * in for a TransmitCount of 0. */
sonde_transmits choose_transmits(sonde_job* job, const sonde_transmit_settings* settings,
                                 const sonde_placed_probe* probe, int64_t count);

#endif
