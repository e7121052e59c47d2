/* Pulse design: derivatives against differences, and pulses judged by the Bloch simulation. */
#include "support/spins.h"
#include "support/thesis.h"

#include "core/random.h"

#include <sonde/pulse.h>

#include <string.h>

static const double* target_of(const design_case* c, int axis) {
  return c->target.magnetization[axis].data;
}

static sonde_design_result designed(const design_case* c) {
  sonde_design_result result;
  assert_ok(
      sonde_design_pulse(test_context(), &c->params, &c->waveform, &c->spins, &c->target, &result));
  return result;
}

static const sonde_design_iteration* last_of(const sonde_design_result* result) {
  return &result->iterations[result->iteration_count - 1];
}

static outcome replay(const design_case* c, sonde_waveform waveform, sonde_bloch_solver solver) {
  sonde_bloch_params params = params_in(SONDE_FLOAT64);
  params.gamma = c->params.gamma;
  params.solver = solver;
  return simulate(params, waveform, &c->spins);
}

/* The root of the weighted mean square. */
static double error_of(const design_case* c, sonde_waveform waveform, sonde_bloch_solver solver) {
  const outcome o = replay(c, waveform, solver);
  double sum = 0;
  for (int64_t i = 0; i < c->spins.size[0]; ++i)
    for (int axis = 0; axis < 3; ++axis)
      sum += at(&c->target.weight, i) * pow(o.m[i][axis] - target_of(c, axis)[i], 2);
  return sqrt(sum / (double)c->spins.size[0]);
}

/* ---- Derivatives ---- */

enum {
  ROWS = 45
};

static double random_between(uint64_t seed, int index, double low, double high) {
  return low + (high - low) * (double)sonde_random_uniform(seed, (uint64_t)index);
}

/* Uneven rows with complex RF in the middle, and spins that differ in everything. */
static design_case untidy_case(double shortest_t2) {
  sonde_slice_target_params slices = sonde_slice_target_defaults();
  slices.points = 71;
  slices.length = 35;
  design_case c;
  assert_ok(aim_at_slices(test_context(), &slices, &c));
  row rows[ROWS];
  for (int n = 0; n < ROWS; ++n) {
    const double on = n >= 3 && n < 40 ? (n == 20 ? 1e-3 : 40) : 0;
    rows[n] = (row){random_between(1, n, 0.01, 0.015), on * random_between(2, n, -0.5, 1),
                    on * random_between(3, n, -1, 1), .gx = 3, .gz = random_between(4, n, -20, 90)};
  }
  c.waveform = waveform_of(rows, ROWS);
  c.spins.step[0][0] = 0.1;
  c.spins.origin[0] = -3.5;
  c.spins.off_resonance = ramp(71, -300, 300);
  c.spins.b1_scale = ramp(71, 0.6, 1.3);
  c.spins.initial[0] = ramp(71, -0.3, 0.4);
  c.target.weight = ramp(71, 0, 2);
  if (shortest_t2 > 0) {
    c.spins.t1 = ramp(71, 30, 2 * shortest_t2);
    c.spins.t2 = ramp(71, 20, shortest_t2);
  }
  c.params.raster_time = 1;
  return c;
}

static sonde_design_derivatives derivatives_at(design_case c, const double* direction,
                                               double step) {
  double* b1 = test_memory(2 * ROWS, sizeof *b1);
  for (int part = 0; part < 2; ++part) {
    for (int n = 0; n < ROWS; ++n)
      b1[part * ROWS + n] = c.waveform.b1[part][n] + step * direction[2 * n + part];
    c.waveform.b1[part] = b1 + part * ROWS;
  }
  sonde_design_derivatives d = {direction, 0, test_memory(2 * ROWS, 8), test_memory(2 * ROWS, 8)};
  assert_ok(
      sonde_design_differentiate(test_context(), &c.params, &c.waveform, &c.spins, &c.target, &d));
  return d;
}

static double distance(const double* a, const double* b) {
  double error = 0, norm = 0;
  for (int i = 0; i < 2 * ROWS; ++i) {
    error += (a[i] - b[i]) * (a[i] - b[i]);
    norm += b[i] * b[i];
  }
  return sqrt(error / norm);
}

static void check_derivatives(design_case c) {
  const double step = 1e-3;
  double direction[2 * ROWS] = {0}, difference[2 * ROWS], slope = 0;
  for (int i = 2 * 3; i < 2 * 40; ++i)
    direction[i] = random_between(5, i, -1, 1);
  const sonde_design_derivatives here = derivatives_at(c, direction, 0);
  const sonde_design_derivatives above = derivatives_at(c, direction, step);
  const sonde_design_derivatives below = derivatives_at(c, direction, -step);
  for (int i = 0; i < 2 * ROWS; ++i) {
    slope += here.gradient[i] * direction[i];
    difference[i] = (above.gradient[i] - below.gradient[i]) / (2 * step);
  }
  assert_near((above.cost - below.cost) / (2 * step) / slope, 1, 1e-7);
  assert_at_most(distance(here.hessian_action, difference), 1e-8);
  c.params.precision = SONDE_FLOAT32;
  const sonde_design_derivatives single = derivatives_at(c, direction, 0);
  assert_near(single.cost / here.cost, 1, 1e-5);
  assert_at_most(distance(single.gradient, here.gradient), 1e-4);
  assert_at_most(distance(single.hessian_action, here.hessian_action), 1e-4);
}

static void derivatives_match_differences(void** state) {
  (void)state;
  /* The shorter times need checkpoints, down to one for each step. */
  const double t2[] = {0, 10, 0.05, 0.004};
  for (int variant = 0; variant < 8; ++variant) {
    design_case c = untidy_case(t2[variant / 2]);
    c.params.solver = variant % 2 ? SONDE_BLOCH_CRANK_NICOLSON : SONDE_BLOCH_EXACT;
    check_derivatives(c);
    c.params.alpha = 0;
    const double misfit = derivatives_at(c, test_memory(2 * ROWS, 8), 0).cost;
    const double error = error_of(&c, c.waveform, c.params.solver);
    const double side = 71e-3 * hypot(0.5, 0.1);
    assert_near(misfit / (0.5 * side * error * error), 1, variant % 2 || !variant ? 1e-11 : 1e-4);
  }
  design_case robust = untidy_case(0);
  robust.params.off_resonance_range = 200;
  robust.params.b1_range = 0.2;
  robust.params.use = SONDE_RF_REFOCUSING;
  check_derivatives(robust);
}

/* ---- Small designs ---- */

/* A slice of 5 mm, and the gradient of a sinc pulse without its RF. */
static design_case small_case(double flip, double position, sonde_rf_use use) {
  sonde_slice_target_params slices = sonde_slice_target_defaults();
  slices.points = 192;
  slices.length = 48;
  slices.flip_angle = flip;
  slices.position = position;
  slices.transition_width = 2;
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.flip_angle = 0;
  pulse.use = use;
  pulse.duration = 3;
  pulse.time_bandwidth = 6;
  pulse.raster_time = 0.05;
  design_case c;
  assert_ok(aim_at_slices(test_context(), &slices, &c));
  sonde_waveform made;
  assert_ok(sonde_pulse_create(test_context(), &pulse, &made));
  row* rows = test_memory(made.rows, sizeof *rows);
  for (int64_t n = 0; n < made.rows; ++n)
    rows[n] = (row){made.duration[n], .gz = made.gradient[2][n]};
  c.waveform = waveform_of(rows, made.rows);
  sonde_pulse_release(&made);
  c.params.use = use;
  c.params.alpha = 1e-6;
  return c;
}

static double designed_error(const design_case* c) {
  sonde_design_result result = designed(c);
  const double error = error_of(c, result.waveform, SONDE_BLOCH_EXACT);
  sonde_design_release(&result);
  return error;
}

static void a_slice_off_centre_gets_complex_rf(void** state) {
  (void)state;
  design_case c = small_case(60, 9, SONDE_RF_EXCITATION);
  assert_at_most(designed_error(&c), 0.005);
  for (c.params.type = SONDE_RF_TYPE_REAL; c.params.type <= SONDE_RF_TYPE_COMPLEX;
       ++c.params.type) {
    sonde_design_result result = designed(&c);
    assert_int_equal(strstr(sonde_context_warning(test_context()), "RFType") != NULL,
                     c.params.type == SONDE_RF_TYPE_REAL);
    sonde_design_release(&result);
  }
}

static void inversion_needs_no_first_guess(void** state) {
  (void)state;
  const design_case c = small_case(180, 0, SONDE_RF_UNKNOWN);
  assert_at_most(designed_error(&c), 0.015);
}

static void refocusing_mirrors_the_slice_about_x(void** state) {
  (void)state;
  design_case c = small_case(180, -4, SONDE_RF_REFOCUSING);
  sonde_design_result result = designed(&c);
  assert_at_most(error_of(&c, result.waveform, SONDE_BLOCH_EXACT), 0.015);
  c.spins = spins_along_z(11, -5.25, 0.25);
  c.spins.initial[0] = sonde_field_constant(0.6);
  c.spins.initial[1] = sonde_field_constant(0.8);
  c.spins.initial[2] = sonde_field_constant(0);
  const outcome o = replay(&c, result.waveform, SONDE_BLOCH_EXACT);
  for (int i = 0; i < 11; ++i)
    assert_at_most(cabs(transverse_of(&o, i) - (0.6 - 0.8 * I)), 0.05);
  sonde_design_release(&result);
}

static void the_limit_holds_and_beats_clipping(void** state) {
  (void)state;
  for (int position = 0; position <= 6; position += 6) {
    design_case c = small_case(90, position, SONDE_RF_EXCITATION);
    c.params.iterations = 15;
    sonde_design_result unlimited = designed(&c);
    c.params.peak_b1 = 0.7 * unlimited.peak;
    sonde_design_result limited = designed(&c);
    double peak = 0, energy = 0;
    for (int64_t n = 0; n < limited.waveform.rows; ++n) {
      const double size = hypot(limited.waveform.b1[0][n], limited.waveform.b1[1][n]);
      peak = fmax(peak, size);
      energy += size * size * limited.waveform.duration[n];
      double *x = (double*)unlimited.waveform.b1[0] + n, *y = (double*)unlimited.waveform.b1[1] + n;
      const double clip = fmin(1, c.params.peak_b1 / hypot(*x, *y));
      *x *= clip;
      *y *= clip;
    }
    assert_at_most(peak, c.params.peak_b1);
    assert_near(limited.peak, peak, 1e-12);
    assert_near(limited.energy, energy, 1e-9);
    assert_at_most(error_of(&c, limited.waveform, SONDE_BLOCH_EXACT),
                   0.8 * error_of(&c, unlimited.waveform, SONDE_BLOCH_EXACT));
    sonde_design_release(&unlimited);
    sonde_design_release(&limited);
  }
}

static void relaxation_is_made_up_for(void** state) {
  (void)state;
  design_case c = small_case(20, 0, SONDE_RF_EXCITATION);
  sonde_design_result naive = designed(&c);
  c.spins.t1 = sonde_field_constant(100);
  c.spins.t2 = sonde_field_constant(10);
  assert_at_most(designed_error(&c), 0.5 * error_of(&c, naive.waveform, SONDE_BLOCH_EXACT));
  sonde_design_release(&naive);
}

static void a_robust_inversion_bears_errors_of_both_fields(void** state) {
  (void)state;
  design_case c = {.params = sonde_design_defaults(),
                   .waveform = WAVEFORM({2, .b1x = 3, .b1y = 1}),
                   .spins = spins_along_z(1, 0, 1),
                   .target = sonde_target_defaults()};
  c.target.magnetization[2] = sonde_field_constant(-1);
  c.params.raster_time = 0.05;
  c.params.off_resonance_range = 300;
  c.params.b1_range = 0.2;
  c.params.range_samples = 5;
  sonde_design_result result = designed(&c);
  c.spins = spins_along_z(15, 0, 0);
  c.spins.b1_scale = ramp(15, 0.8, 1.2);
  for (int hertz = -300; hertz <= 300; hertz += 100) {
    c.spins.off_resonance = sonde_field_constant(hertz);
    const outcome o = replay(&c, result.waveform, SONDE_BLOCH_EXACT);
    for (int i = 0; i < 15; ++i)
      assert_at_most(o.m[i][2], -0.98); /* a hard pulse gives -0.81 at best in the corners */
  }
  sonde_design_release(&result);
}

static bool cancel_later(void* calls_left, double fraction) {
  (void)fraction;
  return --*(int*)calls_left > 0;
}

static void abort_gives_the_best_pulse_so_far(void** state) {
  (void)state;
  const design_case c = small_case(90, 0, SONDE_RF_EXCITATION);
  sonde_design_result result;
  int calls = 12;
  sonde_context_set_progress(test_context(), cancel_later, &calls);
  const sonde_status status =
      sonde_design_pulse(test_context(), &c.params, &c.waveform, &c.spins, &c.target, &result);
  sonde_context_set_progress(test_context(), NULL, NULL);
  assert_int_equal(status, SONDE_CANCELLED);
  assert_at_most(last_of(&result)->cost, 0.5 * result.iterations[0].cost);
  sonde_design_derivatives d = {0};
  assert_ok(sonde_design_differentiate(test_context(), &c.params, &result.waveform, &c.spins,
                                       &c.target, &d));
  assert_near(d.cost / last_of(&result)->cost, 1, 1e-9);
  sonde_design_release(&result);
}

static void bad_input_is_named(void** state) {
  (void)state;
  design_case c;
  const design_case good = small_case(90, 0, SONDE_RF_EXCITATION);
  const struct {
    double* member;
    double value;
    const char* words;
  } cases[] = {{&c.params.duration, 9, "PulseDuration is 9"},
               {&c.params.alpha, -1, "Alpha"},
               {&c.params.peak_b1, NAN, "PeakB1"},
               {&c.params.raster_time, 1e-9, "RasterTime"},
               {&c.params.b1_range, 20, "B1Range"},
               {&c.spins.t2.constant, -5, "T2 is -5"},
               {&c.target.magnetization[0].constant, 2, "no pulse can reach"},
               {&c.target.weight.constant, 0, "Weight above 0"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    c = good;
    c.target = sonde_target_defaults();
    *cases[i].member = cases[i].value;
    sonde_design_result result;
    assert_fails(
        sonde_design_pulse(test_context(), &c.params, &c.waveform, &c.spins, &c.target, &result),
        SONDE_ERROR_ARGUMENT, cases[i].words);
    sonde_design_release(&result);
  }
}

/* ---- The thesis' cases, at full size ---- */

/* Instrumented, they would take minutes, and the small cases reach the same code. */
#ifndef __SANITIZE_ADDRESS__

static void check_log(const char* path, int slices, double flip, double stretch) {
  const test_array log = test_require(test_read_csv(path));
  design_case c;
  assert_ok(thesis_case(test_context(), slices, flip, stretch, &c));
  c.params.solver = SONDE_BLOCH_CRANK_NICOLSON;
  sonde_design_result result = designed(&c);
  assert_int_equal(result.iteration_count, log.shape[0]);
  double worst = 0;
  for (int n = 0; n < result.iteration_count; ++n) {
    const sonde_design_iteration* own = &result.iterations[n];
    const double* theirs = log.values + 7 * n;
    worst = fmax(worst, fabs(own->cost / theirs[1] - 1));
    assert_near(own->gradient_norm / theirs[2], 1, 1e-2);
    assert_int_equal(own->cg_flag, theirs[3]);
    assert_near(own->radius, theirs[4], 0);
    assert_near(own->ratio, theirs[5], 1e-4);
    assert_int_equal(own->cg_steps, theirs[6]);
  }
  print_message("%s: J differs by %.1e\n", path, worst);
  assert_at_most(worst, 1e-6);
  sonde_design_release(&result);
}

static void thesis_logs_are_reproduced(void** state) {
  (void)state;
  check_log("bloch/thesis/sms6_25deg_iterations.csv", 6, 25, 1);
  if (!test_on_gpu()) /* the filter's tests run the longer two on the CPU */
    return;
  check_log("bloch/thesis/single90_iterations.csv", 1, 90, 1);
  check_log("bloch/thesis/sms6_90deg_iterations.csv", 6, 90, 4);
}

static void thesis_six_slices_lie_right_in_both_precisions(void** state) {
  (void)state;
  design_case c;
  assert_ok(thesis_case(test_context(), 6, 25, 1, &c));
  double errors[2];
  FOR_EACH_PRECISION(precision) {
    c.params.precision = precision;
    sonde_design_result result = designed(&c);
    errors[precision] = error_of(&c, result.waveform, SONDE_BLOCH_EXACT);
    print_message("RMSE %.9f, J %.9e, peak %.3f, energy %.3f\n", errors[precision],
                  last_of(&result)->cost, result.peak, result.energy);
    sonde_design_release(&result);
  }
  assert_at_most(errors[SONDE_FLOAT64], 0.0125);
  assert_near(errors[SONDE_FLOAT32], errors[SONDE_FLOAT64], 1e-5);
}
#endif

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(derivatives_match_differences),
      cmocka_unit_test(a_slice_off_centre_gets_complex_rf),
      cmocka_unit_test(inversion_needs_no_first_guess),
      cmocka_unit_test(refocusing_mirrors_the_slice_about_x),
      cmocka_unit_test(the_limit_holds_and_beats_clipping),
      cmocka_unit_test(relaxation_is_made_up_for),
      cmocka_unit_test(a_robust_inversion_bears_errors_of_both_fields),
      cmocka_unit_test(abort_gives_the_best_pulse_so_far),
      cmocka_unit_test(bad_input_is_named),
#ifndef __SANITIZE_ADDRESS__
      cmocka_unit_test(thesis_logs_are_reproduced),
      cmocka_unit_test(thesis_six_slices_lie_right_in_both_precisions),
#endif
  };
  return RUN_TESTS(argc, argv, tests);
}
