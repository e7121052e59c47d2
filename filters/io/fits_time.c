#include "filters/io/fits_time.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
  DAY = 86400,
  TAI_AHEAD_IN_2000 = 32
};

static bool is_leap_year(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

static int days_in_month(int year, int month) {
  static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  return days[month - 1] + (month == 2 && is_leap_year(year));
}

/* From 2000-01-01 to the first day of a month. */
static int64_t days_before(int year, int month) {
  const int past = year - 1, up_to_2000 = 730119;
  int64_t days = 365 * past + past / 4 - past / 100 + past / 400 - up_to_2000;
  for (int earlier = 1; earlier < month; ++earlier)
    days += days_in_month(year, earlier);
  return days;
}

/* The leap seconds from 2000 to the start of a day, as announced in the IERS's Bulletin C. */
static int leap_seconds(int64_t day) {
  static const int followed_by[] = {197207, 197301, 197401, 197501, 197601, 197701, 197801,
                                    197901, 198001, 198107, 198207, 198307, 198507, 198801,
                                    199001, 199101, 199207, 199307, 199407, 199601, 199707,
                                    199901, 200601, 200901, 201207, 201507, 201701};
  int count = 10 - TAI_AHEAD_IN_2000;
  for (size_t i = 0; i < sizeof followed_by / sizeof *followed_by; ++i)
    count += day >= days_before(followed_by[i] / 100, followed_by[i] % 100);
  return count;
}

static double day_start(int64_t day) { return (double)day * DAY + leap_seconds(day); }

static double time_in_system(int64_t day, double seconds, const char* system) {
  const double tai = (double)day * DAY + seconds - TAI_AHEAD_IN_2000;
  if (strstr(system, "TAI"))
    return tai;
  if (strstr(system, "TT") || strstr(system, "TDB"))
    return tai - 32.184;
  return strstr(system, "GPS") ? tai + 19.0 : day_start(day) + seconds;
}

/* Reads up to `most` digits, and counts them. */
static int take_number(const char** text, int most, int* number) {
  int digits = 0;
  for (*number = 0; digits < most && isdigit((unsigned char)**text); ++digits, ++*text)
    *number = 10 * *number + (**text - '0');
  return digits;
}

static bool take_one_of(const char** text, const char* characters) {
  const bool found = **text && strchr(characters, **text);
  *text += found;
  return found;
}

/* hh:mm[:ss[.fff]], in seconds; NaN if it is not that. */
static double take_clock(const char** text) {
  int hour = 0, minute = 0, second = 0;
  if (!take_number(text, 2, &hour) || !take_one_of(text, ":") || !take_number(text, 2, &minute))
    return NAN;
  double fraction = 0.0;
  if (take_one_of(text, ":") && take_number(text, 2, &second) && take_one_of(text, ".")) {
    double place = 1.0;
    for (int digit = 0; take_number(text, 1, &digit);)
      fraction += digit * (place *= 0.1);
  }
  return hour > 24 || minute > 59 || second > 60
             ? NAN
             : 3600.0 * hour + 60.0 * minute + second + fraction;
}

double sonde_time_from_date(const char* date, const char* system) {
  int year = 0, month = 0, day = 0;
  date += strspn(date, " ");
  const int first_digits = take_number(&date, 4, &year);
  const bool slashes = *date == '/';
  if (!take_one_of(&date, "-./") || !take_number(&date, 2, &month) || !take_one_of(&date, "-./") ||
      !take_number(&date, 2, &day))
    return NAN;
  if (first_digits == 2 && slashes) {
    const int last = day;
    day = year;
    year = 1900 + last;
  } else if (first_digits != 4) {
    return NAN;
  }
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > days_in_month(year, month))
    return NAN;
  const double clock =
      take_one_of(&date, "Tt_ ") && isdigit((unsigned char)*date) ? take_clock(&date) : 0.0;
  date += strspn(date, "_ ");
  if (take_one_of(&date, "+-")) { /* an offset from UTC */
    const double sign = date[-1] == '+' ? -1.0 : 1.0;
    return time_in_system(days_before(year, month) + day - 1, clock + sign * take_clock(&date), "");
  }
  if (*date && !isalpha((unsigned char)*date))
    return NAN;
  return time_in_system(days_before(year, month) + day - 1, clock, *date ? date : system);
}

double sonde_time_from_mjd(double day, const char* system) {
  const double since_2000 = day - 51544.0, whole = floor(since_2000);
  return fabs(whole) < 1e6 ? time_in_system((int64_t)whole, (since_2000 - whole) * DAY, system)
                           : NAN;
}

bool sonde_date_from_time(double time, char date[SONDE_DATE_BYTES]) {
  if (!(time >= day_start(days_before(1, 1)) && time < day_start(days_before(10000, 1)) - 1.0))
    return false;
  const int64_t micro = 1000000, now = llround(time * 1e6);
  int64_t day = (int64_t)floor(time / DAY) + 1;
  while ((int64_t)day_start(day) * micro > now)
    --day;
  const int64_t rest = now - (int64_t)day_start(day) * micro;
  /* A leap second is the 61st of the day's last minute. */
  const int minutes = (int)(rest / micro < DAY ? rest / micro / 60 : DAY / 60 - 1);
  int year = 2001 + (int)(day / 365), month = 12;
  while (days_before(year, 1) > day)
    --year;
  while (days_before(year + 1, 1) <= day)
    ++year;
  while (days_before(year, month) > day)
    --month;
  snprintf(date, SONDE_DATE_BYTES, "%04d-%02d-%02dT%02d:%02d:%02d.%06d", year, month,
           (int)(day - days_before(year, month)) + 1, minutes / 60, minutes % 60,
           (int)(rest / micro) - 60 * minutes, (int)(rest % micro));
  return true;
}

double sonde_sun_distance(double time) {
  const double degree = 0.017453292519943295, days_from_noon = time / DAY - 0.5;
  const double anomaly = (357.528 + 0.9856003 * days_from_noon) * degree;
  return 1.00014 - 0.01671 * cos(anomaly) - 0.00014 * cos(2.0 * anomaly);
}

double sonde_earth_latitude(double time) {
  const double degree = acos(-1.0) / 180.0, days = time / 86400.0 - 0.5;
  const double anomaly = (357.529 + 0.98560028 * days) * degree;
  const double longitude = 280.459 + 0.98560912 * days + 1.915 * sin(anomaly), node = 75.76;
  return asin(sin(7.25 * degree) * sin((longitude - node) * degree)) / degree;
}
