#include "filters/core/meter.h"

#include "core/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double quiet_seconds = 2.0;

sonde_meter meter_on_standard_error(const char* name) {
  const char* wanted = getenv("SONDE_PROGRESS");
  return (sonde_meter){wanted && !strcmp(wanted, "0") ? NULL : stderr, name,
                       sonde_error_stream_is_terminal()};
}

typedef struct duration {
  char text[40];
} duration;

static duration in_words(double seconds) {
  duration said;
  const long whole = lround(fmin(fmax(seconds, 1.0), 1e9)), minutes = (whole + 30) / 60;
  if (whole < 100)
    snprintf(said.text, sizeof said.text, "%ld s", whole);
  else if (minutes < 100)
    snprintf(said.text, sizeof said.text, "%ld min", minutes);
  else
    snprintf(said.text, sizeof said.text, "%ld h %ld min", minutes / 60, minutes % 60);
  return said;
}

/* The pace is that of the last half to three quarters of the time, and leaves out the preparations
 * before the first advance. */
static void take_reading(sonde_meter* meter, sonde_meter_reading now) {
  if (meter->older.fraction == 0.0) {
    meter->older = meter->newer = now;
  } else if (now.seconds >= 2.0 * meter->newer.seconds && now.fraction > meter->newer.fraction) {
    meter->older = meter->newer;
    meter->newer = now;
  }
}

void meter_show(sonde_meter* meter, double seconds, double fraction) {
  take_reading(meter, (sonde_meter_reading){seconds, fraction});
  if (!meter->stream || seconds < fmax(meter->due, quiet_seconds))
    return;
  /* A log gets ever fewer lines: eight in the first ten minutes, then one in every ten. */
  meter->due = seconds + (meter->overwrites ? 0.25 : fmin(fmax(seconds, 5.0), 600.0));
  char left[64] = "", line[160];
  const double advance = fraction - meter->older.fraction;
  if (advance > 0.0 && fraction < 1.0)
    snprintf(left, sizeof left, ", about %s left",
             in_words((1.0 - fraction) * (seconds - meter->older.seconds) / advance).text);
  snprintf(line, sizeof line, "Sonde %s: %d%% after %s%s", meter->name, (int)(100.0 * fraction),
           in_words(seconds).text, left);
  if (meter->overwrites) {
    fprintf(meter->stream, "\r%-*s", meter->width, line);
    meter->width = (int)strlen(line);
  } else {
    fprintf(meter->stream, "%s\n", line);
  }
  fflush(meter->stream);
}

void meter_clear(sonde_meter* meter) {
  if (meter->width == 0)
    return;
  fprintf(meter->stream, "\r%*s\r", meter->width, "");
  fflush(meter->stream);
  meter->width = 0;
}
