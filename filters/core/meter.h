/* Shows long work on standard error, with the time that is left. */
#ifndef SONDE_FILTERS_METER_H
#define SONDE_FILTERS_METER_H

#include <stdbool.h>
#include <stdio.h>

typedef struct sonde_meter_reading {
  double seconds, fraction;
} sonde_meter_reading;

typedef struct sonde_meter {
  FILE* stream; /* NULL keeps it silent */
  const char* name;
  bool overwrites;                  /* one line, as on a terminal */
  double due;                       /* when the next line is */
  sonde_meter_reading older, newer; /* the pace is that since the older */
  int width;                        /* of the line that stands to be overwritten */
} sonde_meter;

/* Silent if SONDE_PROGRESS is 0. */
sonde_meter meter_on_standard_error(const char* name);
/* `seconds` count from the start of the work. */
void meter_show(sonde_meter* meter, double seconds, double fraction);
/* Takes the line off a terminal. */
void meter_clear(sonde_meter* meter);

#endif
