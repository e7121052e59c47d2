/* sonde/stage.h and sonde/data.h, as a C program meets them. */
#include "support.h"

#include <stdlib.h>

static void assert_refused(sonde_stage* stage, sonde_status status, const char* words) {
  assert_int_equal(status, SONDE_ERROR_ARGUMENT);
  if (!strstr(sonde_stage_error(stage), words))
    assert_string_equal(sonde_stage_error(stage), words);
}

static void slips_get_a_message(void** state) {
  (void)state;
  assert_null(sonde_stage_create("SondeStrain"));
  assert_refused(NULL, sonde_stage_run(NULL, NULL), "no such stage");
  assert_refused(NULL, sonde_stage_set_number(NULL, "Radius", 1), "no such stage");
  sonde_stage* stage = sonde_stage_create("Strain");
  assert_refused(stage, sonde_stage_set_number(stage, "radius", 1), "no option 'radius'");
  assert_refused(stage, sonde_stage_set_text(stage, "Radius", "3"), "takes numbers");
  assert_refused(stage, sonde_stage_set_numbers(stage, "Radius", (double[]){1, 2}, 2), "not 2");
  assert_refused(stage, sonde_stage_add_numbers(stage, "Radius", (double[]){1}, 1), "no list");
  assert_refused(stage, sonde_stage_set_text(stage, "Measure", "Green"),
                 "Infinitesimal, GreenLagrange or EulerAlmansi");
  assert_refused(stage, sonde_stage_set_input(stage, 2, NULL), "no such input");
  assert_refused(stage, sonde_stage_run(stage, NULL), "Input is not connected");
  assert_int_equal(sonde_stage_set_number(stage, "Radius", 2.5), SONDE_OK);
  assert_refused(stage, sonde_stage_run(stage, NULL),
                 "Radius is 2.5. Set it to a whole number, between 0 and 64 samples.");
  sonde_stage_destroy(stage);
}

static void options_read_back(void** state) {
  (void)state;
  sonde_stage* stage = sonde_stage_create("PulseEcho");
  const double* values = NULL;
  const char* const* texts = NULL;
  assert_int_equal(sonde_stage_texts(stage, "ReflectivityArray", &texts), 1);
  assert_string_equal(texts[0], "Reflectivity");
  assert_int_equal(sonde_stage_set_text(stage, "Transmits", "LineScan"), SONDE_OK);
  assert_true(sonde_stage_numbers(stage, "Transmits", &values) == 1 && values[0] == 2);
  for (int i = 0; i < 100; ++i)
    assert_int_equal(sonde_stage_add_numbers(stage, "TransmitDelays", (double[]){i, -i}, 2),
                     SONDE_OK);
  assert_true(sonde_stage_numbers(stage, "TransmitDelays", &values) == 200 && values[199] == -99);
  assert_int_equal(sonde_stage_set_numbers(stage, "TransmitDelays", values + 196, 4), SONDE_OK);
  assert_true(sonde_stage_numbers(stage, "TransmitDelays", &values) == 4 && values[0] == 98);
  assert_int_equal(sonde_stage_numbers(stage, "ReflectivityArray", &values), -1);
  sonde_stage_destroy(stage);
}

enum {
  SIDE = 9,
  SAMPLES = SIDE * SIDE
};

/* A stretch of 2% along x, as separate components of which two are constants. */
static sonde_data* stretch_over(double* along_x) {
  for (int i = 0; i < SAMPLES; ++i)
    along_x[i] = 0.02 * (i % SIDE);
  sonde_field fields[3] = {sonde_field_dense(along_x, SONDE_FLOAT64, SIDE, SIDE, 1)};
  fields[1] = fields[2] = sonde_field_dense(NULL, SONDE_FLOAT64, SIDE, SIDE, 1);
  sonde_data* data = sonde_data_create();
  sonde_data_add_image(data, NULL, (int64_t[]){SIDE, SIDE, 1}, NULL, NULL, NULL);
  sonde_data_add_array(data, 0, SONDE_ON_POINTS,
                       sonde_array_borrow("Displacement", 3, fields, NULL, NULL));
  const sonde_field note = sonde_field_dense(along_x + 1, SONDE_FLOAT64, 1, 1, 1);
  sonde_data_add_array(data, 0, SONDE_IN_NOTES, sonde_array_borrow("Mine", 1, &note, NULL, NULL));
  return data;
}

static void results_outlive_the_stage_and_what_was_lent(void** state) {
  (void)state;
  double* lent = malloc(SAMPLES * sizeof *lent);
  sonde_data* input = stretch_over(lent);
  sonde_stage* stage = sonde_stage_create("Strain");
  sonde_stage_set_input(stage, 0, input);
  sonde_data_release(input);
  assert_int_equal(sonde_stage_run(stage, NULL), SONDE_OK);
  sonde_data* result = sonde_data_retain(sonde_stage_output(stage, 0));
  sonde_stage_destroy(stage);
  memset(lent, 0, SAMPLES * sizeof *lent);
  free(lent);

  const sonde_array* strain = sonde_data_role(result, 0, SONDE_ON_POINTS, SONDE_TENSORS);
  assert_string_equal(sonde_array_component_name(strain, 0), "XX");
  assert_true(fabs(((const float*)sonde_array_field(strain, 0)->data)[240] - 0.02) < 1e-7);
  assert_true(array_number(sonde_data_find(result, 0, SONDE_ON_POINTS, "Displacement"), 3) == 0.02);
  assert_true(array_number(sonde_data_find(result, 0, SONDE_IN_NOTES, "Mine"), 0) == 0.02);
  sonde_data_release(result);
}

/* A series whose step n is the sample frame, moved by n times 0.6 pixels. */
static bool offer_series(void* user, int port, sonde_connection* connection) {
  (void)user;
  static const double times[] = {10.0, 12.0};
  *connection = (sonde_connection){times, 2, false, 1};
  return port == 0;
}

static sonde_data* pull_frame(void* user, int port, const double* time) {
  (void)user, (void)port;
  return sample_called(time && *time > 11.0 ? "next frame" : "frame");
}

static void a_host_gives_a_time_series(void** state) {
  (void)state;
  sonde_stage* stage = sonde_stage_create("CorrelationTracking");
  sonde_stage_set_host(
      stage, &(sonde_host){sizeof(sonde_host), .connection = offer_series, .pull = pull_frame});
  assert_int_equal(sonde_stage_run(stage, &(double){10.0}), SONDE_OK);
  assert_non_null(strstr(sonde_stage_warning(stage, 0), "no earlier frame"));
  assert_int_equal(sonde_stage_run(stage, &(double){12.0}), SONDE_OK);
  assert_null(sonde_stage_warning(stage, 0));
  const sonde_data* flow = sonde_stage_output(stage, 0);
  assert_true(sonde_data_time(flow) == 12.0);
  assert_true(fabs(note_number(&flow->notes, "Drift", 0.0) - 0.3) < 0.01);
  sonde_stage_destroy(stage);
}

static void creating_and_setting_run_out_of_memory(void** state) {
  (void)state;
  for (int64_t number = 1, left = 0; left <= 0; ++number) {
    fail_allocation(number);
    sonde_stage* stage = sonde_stage_create("Strain");
    const sonde_status status = sonde_stage_set_text(stage, "DisplacementArray", "U");
    const char* description = sonde_stage_description(stage);
    left = fail_allocation(0);
    const char* const* texts = NULL;
    assert_true(left <= 0 || (status == SONDE_OK && description));
    if (sonde_stage_texts(stage, "DisplacementArray", &texts) > 0)
      assert_string_equal(texts[0], status == SONDE_OK ? "U" : "Displacement");
    sonde_stage_destroy(stage);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(slips_get_a_message),
                                     cmocka_unit_test(options_read_back),
                                     cmocka_unit_test(results_outlive_the_stage_and_what_was_lent),
                                     cmocka_unit_test(a_host_gives_a_time_series),
                                     cmocka_unit_test(creating_and_setting_run_out_of_memory)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
