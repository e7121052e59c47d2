/* Sonde's own calendar, against that of the C library. */
#define _DEFAULT_SOURCE /* gmtime_r */
#include "support.h"

#include "filters/io/fits_time.h"

#include <time.h>

static void every_day_of_eight_centuries_is_that_of_the_c_library(void** state) {
  (void)state;
  const int64_t mjd_of_1970 = 40587, day = 86400, days = 146097;
  for (int64_t number = -days; number < days; ++number) {
    const time_t noon = number * day + day / 2;
    char expected[SONDE_DATE_BYTES], found[SONDE_DATE_BYTES];
    strftime(expected, sizeof expected, "%Y-%m-%dT12:00:00", gmtime_r(&noon, &(struct tm){0}));
    const double time = sonde_time_from_date(expected, "UTC");
    assert_true(sonde_date_from_time(time, found));
    assert_memory_equal(found, expected, strlen(expected));
    assert_true(fabs(time - sonde_time_from_mjd((double)(mjd_of_1970 + number) + 0.5, "UTC")) < 1);
  }
}

static void days_that_do_not_exist_are_refused(void** state) {
  (void)state;
  const char* const dates[] = {"1900-02-29", "2023-02-29", "2024-04-31",
                               "2024-13-01", "2024-00-10", "2024-01-00"};
  for (int64_t i = 0; i < COUNT_OF(dates); ++i)
    assert_true(isnan(sonde_time_from_date(dates[i], "UTC")));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_day_of_eight_centuries_is_that_of_the_c_library),
      cmocka_unit_test(days_that_do_not_exist_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
