#include "aia_calibration.h"

#include "fits_time.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* From its start on, a channel has this effective area in cm^2, and a share of that more each day.
 * The figures are version 10 of the AIA team's response table (NASA/SDO; Boerner et al.,
 * "Photometric and thermal cross-calibration of solar EUV instruments"). */
static const struct {
  int channel;
  const char* start;
  double area, daily_change;
} epochs[] = {
    {94, "2010-03-24T00:00", 0.29808, 0.000636},   {94, "2011-01-27T15:00", 0.35289, -0.001326},
    {94, "2011-04-13T18:00", 0.31681, -0.001575},  {94, "2011-05-20T18:00", 0.28736, 0.000484},
    {94, "2011-10-06T12:00", 0.30448, -0.000144},  {94, "2012-04-10T12:00", 0.29629, -0.000184},
    {94, "2013-02-15T12:00", 0.27933, -0.000078},  {94, "2014-05-25T12:00", 0.26922, 0},
    {131, "2010-03-24T00:00", 1.22350, -0.000383}, {131, "2011-02-24T19:00", 1.08703, -0.000236},
    {131, "2012-04-10T12:00", 1.03331, -0.000232}, {131, "2013-02-15T12:00", 0.95862, -0.000124},
    {131, "2014-05-25T12:00", 0.90339, -0.000373}, {131, "2015-05-01T12:00", 0.78864, -0.000172},
    {131, "2018-06-18T18:00", 0.63342, -0.000028}, {131, "2020-06-01T12:00", 0.62055, 0},
    {171, "2010-03-24T00:00", 2.78926, -0.000020}, {171, "2011-01-27T15:00", 2.77160, -0.000054},
    {171, "2012-04-10T12:00", 2.70570, -0.000282}, {171, "2013-02-15T12:00", 2.46826, -0.000030},
    {171, "2014-05-25T12:00", 2.43424, -0.000446}, {171, "2015-05-01T12:00", 2.06386, 0},
    {193, "2010-03-24T00:00", 1.43232, -0.000060}, {193, "2011-01-27T15:00", 1.41911, -0.000146},
    {193, "2012-04-10T12:00", 1.37233, -0.000083}, {193, "2013-02-15T12:00", 1.33028, -0.000140},
    {193, "2014-05-25T12:00", 1.24372, -0.000034}, {193, "2015-05-01T12:00", 1.22925, -0.000219},
    {193, "2018-06-18T18:00", 0.92133, -0.000327}, {193, "2020-06-01T12:00", 0.70620, 0},
    {211, "2010-03-24T00:00", 1.30673, -0.000132}, {211, "2011-01-27T15:00", 1.29028, -0.000277},
    {211, "2012-04-10T12:00", 1.18173, -0.000165}, {211, "2013-02-15T12:00", 1.06385, 0.000042},
    {211, "2014-05-25T12:00", 1.08457, 0},         {211, "2015-05-01T12:00", 1.08457, -0.000231},
    {211, "2018-06-18T18:00", 0.79850, -0.000479}, {211, "2020-06-01T12:00", 0.52561, 0},
    {335, "2010-03-24T00:00", 0.05684, -0.000753}, {335, "2011-02-24T19:00", 0.06111, -0.000913},
    {335, "2012-04-10T12:00", 0.04594, -0.001170}, {335, "2012-10-01T12:00", 0.03659, -0.000930},
    {335, "2013-02-15T12:00", 0.03193, -0.000659}, {335, "2014-05-25T12:00", 0.02216, -0.000733},
    {335, "2015-05-01T12:00", 0.01662, -0.000287}, {335, "2018-06-18T18:00", 0.01116, -0.000172},
    {335, "2020-06-01T12:00", 0.00979, 0},
};

double sonde_aia_degradation(int channel, double time) {
  double at_launch = NAN, factor = NAN;
  for (size_t i = 0; i < sizeof epochs / sizeof *epochs; ++i) {
    if (epochs[i].channel != channel)
      continue;
    at_launch = isnan(at_launch) ? epochs[i].area : at_launch;
    const double days = (time - sonde_time_from_date(epochs[i].start, "UTC")) / 86400.0;
    if (days >= 0.0)
      factor = epochs[i].area / at_launch * (1.0 + epochs[i].daily_change * days);
  }
  return factor;
}

bool sonde_aia_table_has_ended(double time) {
  return time >= sonde_time_from_date("2030-05-01", "UTC");
}

const char* sonde_aia_instrument(int channel) {
  switch (channel) {
  case 131:
  case 335:
    return "AIA_1";
  case 193:
  case 211:
    return "AIA_2";
  case 171:
  case 1600:
  case 1700:
  case 4500:
    return "AIA_3";
  case 94:
  case 304:
    return "AIA_4";
  default:
    return NULL;
  }
}

const char* sonde_aia_fault(double quality, bool* unusable) {
  static const struct {
    int bit;
    bool unusable;
    const char* meaning;
  } faults[] = {{31, true, "the image is not available"},
                {13, true, "it was taken in an eclipse"},
                {14, true, "the Sun was not in view"},
                {15, true, "the spacecraft was in safe mode"},
                {16, true, "it is a dark frame"},
                {18, true, "it is a calibration frame"},
                {12, true, "the spacecraft was manoeuvring"},
                {0, false, "it has no flat field"},
                {3, false, "its pointing is not known well"},
                {17, false, "the image stabiliser was off"},
                {20, false, "it is out of focus"},
                {9, false, "over 1% of its pixels are missing"}};
  const uint32_t bits = fabs(quality) < 0x1p32 ? (uint32_t)(int64_t)quality : 0;
  *unusable = false;
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i)
    if (bits >> faults[i].bit & 1U) {
      *unusable = faults[i].unusable;
      return faults[i].meaning;
    }
  return NULL;
}

bool sonde_is_per_second(const char* unit) {
  bool divided = false;
  while (*unit) {
    char word[SONDE_CARD_BYTES] = "";
    size_t length = 0;
    for (; isalpha((unsigned char)*unit) && length + 1 < sizeof word; ++unit)
      word[length++] = (char)toupper((unsigned char)*unit);
    if (length == 0) {
      divided = *unit++ == '/' || divided;
      continue;
    }
    const bool inverse = unit[strspn(unit, "*^({")] == '-';
    if (sonde_key_is_among(word, "S SEC SECS SECOND SECONDS ") && (divided || inverse))
      return true;
    divided = divided || strcmp(word, "PER") == 0;
  }
  return false;
}
