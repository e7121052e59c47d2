/* Element tables and Gauss nodes, against the monopole sum. That sum's error falls as the square of
 * its spacing, so two fine spacings extrapolate to the whole surface. */
#include "support/probes.h"

#include "core/random.h"

#include <sonde/doppler.h>

#include <stdio.h>
#include <string.h>

/* What docs/ultrasound.md promises. */
#define FIELD_TOLERANCE 0.005
#define ECHO_TOLERANCE 0.01

typedef struct scene {
  const char* name;
  sonde_transducer_params probe;
  double width, height, depths[2];
  double attenuation;
} scene;

typedef struct sums {
  sonde_field rms, peak, rf;
} sums;

static sonde_scatterers points_in(const scene* s, int count, uint64_t seed) {
  double* rows = test_memory(4 * count, sizeof *rows);
  for (int i = 0; i < 4 * count; ++i) {
    const double share = sonde_random_uniform(seed, (uint64_t)i);
    rows[i] = i % 4 == 0   ? s->width * (share - 0.5)
              : i % 4 == 1 ? s->height * (share - 0.5)
              : i % 4 == 2 ? s->depths[0] + share * (s->depths[1] - s->depths[0])
                           : 0.5 + share;
  }
  return scatterers_at(rows, count);
}

static sums sums_of(sonde_context* context, const scene* s, const sonde_probe* probe,
                    sonde_scatterers points) {
  const sonde_pressure_params field = {{1540, s->attenuation, 1}, 0};
  const sonde_echo_params echo = {field.medium};
  const double frequency = sonde_probe_describe(probe)->emission.frequency;
  const int64_t count = points.sites.size[0];
  const sums found = {new_field(count, 1, 1), new_field(count, 1, 1),
                      new_field((int64_t)(8 * frequency * (s->depths[1] + s->width) / SPEED),
                                sonde_probe_describe(probe)->elements, 1)};
  assert_ok(sonde_pressure_field(context, &field, probe, &points.sites,
                                 &(sonde_pressure_result){found.rms, found.peak}));
  if (sonde_probe_describe(probe)->emission.cycles > 0)
    assert_ok(sonde_pulse_echo(context, &echo, probe, &points, &found.rf));
  return found;
}

static sums monopole_sums(const scene* s, double spacing, sonde_scatterers points) {
  sonde_transducer_params params = s->probe;
  params.monopole_spacing = spacing;
  sonde_aperture aperture;
  sonde_probe* probe;
  assert_ok(sonde_transducer_create(test_context(), &params, &aperture));
  assert_ok(sonde_probe_create(test_context(), &aperture, &probe));
  sonde_probe_set_summation(probe, SONDE_SUMMATION_MONOPOLES);
  const sums found = sums_of(test_cpu_context(), s, probe, points);
  sonde_probe_destroy(probe);
  sonde_transducer_release(&aperture);
  return found;
}

static double difference(const sonde_field* found, const sonde_field* expected) {
  return misfit(found->data, expected->data, count_of(found), false);
}

static double error_of(const sonde_field* found, const sonde_field* coarse,
                       const sonde_field* fine) {
  const sonde_field limit = new_field(count_of(fine), 1, 1);
  for (int64_t i = 0; i < count_of(fine); ++i)
    *entry(&limit, i) = (4 * *entry(fine, i) - *entry(coarse, i)) / 3;
  return difference(found, &limit);
}

static void check_scene(scene s) {
  const sonde_scatterers points = points_in(&s, 16, 1);
  const sums found = sums_of(test_context(), &s, make_probe(s.probe), points);
  const sums coarse = monopole_sums(&s, 0.125, points), fine = monopole_sums(&s, 0.0625, points);
  const double field = fmax(error_of(&found.rms, &coarse.rms, &fine.rms),
                            error_of(&found.peak, &coarse.peak, &fine.peak));
  const double echo = s.probe.emission.cycles > 0 ? error_of(&found.rf, &coarse.rf, &fine.rf) : 0;
  const sums usual = monopole_sums(&s, s.probe.monopole_spacing, points);
  printf("%s: field %.2f%%, echoes %.2f%%; the monopoles' %.2f%%, %.2f%%\n", s.name, 100 * field,
         100 * echo, 100 * error_of(&usual.peak, &coarse.peak, &fine.peak),
         s.probe.emission.cycles > 0 ? 100 * error_of(&usual.rf, &coarse.rf, &fine.rf) : 0);
  assert_at_most(field, FIELD_TOLERANCE);
  assert_at_most(echo, ECHO_TOLERANCE);
}

static sonde_transducer_params short_array(void) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.elements[0] = 19;
  params.steering[0] = 10;
  params.apodization = SONDE_APODIZATION_HAMMING;
  return params;
}

static void tall_elements_give_their_whole_surface(void** state) {
  (void)state;
  check_scene((scene){"L11-5v", sonde_transducer_defaults(), 38, 5, {5, 40}});
  sonde_transducer_params params = short_array();
  const double depths[] = {0.3, 3.5, 5, 7.5, 12, 30, 90};
  for (int i = 0; i < 6; ++i)
    check_scene((scene){"by depth", params, 6 + depths[i], 6, {depths[i], depths[i + 1]}});
  check_scene((scene){"in the plane", params, 14, 0, {4, 12}});
  check_scene((scene){"with loss", params, 20, 5, {8, 30}, 1.0});
  params.emission.cycles = 0;
  check_scene((scene){"continuous", params, 20, 5, {4, 30}, 0.5});
  params.emission = (sonde_emission){7.6, 140, 2, SONDE_BAFFLE_RIGID, false};
  params.elevation_focus = 0;
  check_scene((scene){"rigid, wide band, no lens", params, 24, 6, {6, 30}});
  params = short_array();
  params.elements[0] = 7, params.pitch[0] = 0.8, params.element_size[0] = 0.75;
  check_scene((scene){"wide elements", params, 16, 6, {4, 30}});
  params = short_array();
  params.shape = SONDE_TRANSDUCER_MATRIX;
  params.elements[0] = 6, params.elements[1] = 3, params.pitch[1] = 2.1, params.element_size[1] = 2;
  check_scene((scene){"three rows", params, 10, 10, {3, 20}});
  params = short_array();
  params.shape = SONDE_TRANSDUCER_CONVEX;
  params.elements[0] = 40, params.pitch[0] = 0.5, params.curvature_radius = 10;
  params.element_size[0] = 0.46, params.element_size[1] = 8, params.elevation_focus = 40;
  params.emission.frequency = 3.5;
  check_scene((scene){"convex", params, 50, 8, {1, 40}, 0.5});
  check_scene((scene){"beside a convex array", params, 50, 8, {-8, 8}});
}

static void other_elements_give_their_whole_surface(void** state) {
  (void)state;
  sonde_transducer_params params = short_array();
  params.emission.line_sources = true;
  check_scene((scene){"line sources", params, 20, 0, {0.3, 20}, 0.5});
  params = matrix_params();
  check_scene((scene){"matrix", params, 20, 20, {1, 24}});
  params.shape = SONDE_TRANSDUCER_PISTON;
  params.element_size[0] = params.element_size[1] = 10;
  check_scene((scene){"piston", params, 20, 20, {1, 80}});
  check_scene((scene){"piston's far field", params, 10, 10, {60, 200}, 0.3});
  params.element_size[1] = 4;
  check_scene((scene){"ellipse", params, 20, 20, {1, 40}});
}

static double norm_of(const sonde_field* values) {
  double squares = 0.0;
  for (int64_t i = 0; i < count_of(values); ++i)
    squares += pow(*entry(values, i), 2);
  return sqrt(squares);
}

/* Each point alone. Beside the beam its error counts against what it would give in the plane. */
static void no_point_is_off_by_more_than_the_tolerance(void** state) {
  (void)state;
  scene s = {.probe = sonde_transducer_defaults(), .width = 6};
  s.probe.elements[0] = 24, s.probe.wavefront = SONDE_WAVEFRONT_PLANE;
  const sonde_probe* probe = make_probe(s.probe);
  const double depths[] = {4, 8.1, 15.1}, heights[] = {0, 1.5, 2.6, 5, 12};
  double in_plane[2] = {0, 0}, worst[2] = {0, 0};
  for (int i = 0; i < 15; ++i) {
    s.depths[1] = hypot(depths[i / 5], 12);
    const double place[] = {2.5, heights[i % 5], depths[i / 5], 1};
    const sonde_scatterers point = scatterers_at(place, 1);
    const sums found = sums_of(test_context(), &s, probe, point);
    const sums coarse = monopole_sums(&s, 0.25, point), fine = monopole_sums(&s, 0.125, point);
    const double errors[2] = {error_of(&found.peak, &coarse.peak, &fine.peak),
                              error_of(&found.rf, &coarse.rf, &fine.rf)};
    for (int kind = 0; kind < 2; ++kind) {
      const double size = norm_of(kind ? &fine.rf : &fine.peak);
      in_plane[kind] = i % 5 == 0 ? size : in_plane[kind];
      worst[kind] = fmax(worst[kind], errors[kind] * size / fmax(size, in_plane[kind]));
    }
  }
  printf("the worst point: field %.2f%%, echo %.2f%%\n", 100 * worst[0], 100 * worst[1]);
  assert_at_most(worst[0], FIELD_TOLERANCE);
  assert_at_most(worst[1], ECHO_TOLERANCE);
}

/* Coarse monopoles are far from the surface's sum, which shows which of the two was taken. */
static bool is_recognised(const sonde_aperture* aperture, sonde_scatterers points) {
  const scene s = {.width = 10, .depths = {0, 12}};
  sonde_probe* probe = probe_of(aperture);
  const sums automatic = sums_of(test_context(), &s, probe, points);
  sonde_probe_set_summation(probe, SONDE_SUMMATION_MONOPOLES);
  const sums monopoles = sums_of(test_context(), &s, probe, points);
  const double change = difference(&automatic.rf, &monopoles.rf);
  assert_true(change < 1e-5 || change > 3e-3);
  return change > 3e-3;
}

static sonde_aperture coarse_aperture(sonde_transducer_shape shape) {
  sonde_transducer_params params = short_array();
  params.shape = shape;
  params.elements[0] = 5, params.curvature_radius = 5, params.monopole_spacing = 0.5;
  if (shape == SONDE_TRANSDUCER_PISTON)
    params.element_size[0] = 3;
  return make_aperture(params);
}

static void turn(double* x, double* y, double angle) {
  const double turned = *x * cos(angle) - *y * sin(angle);
  *y = *x * sin(angle) + *y * cos(angle), *x = turned;
}

static void move(double* x, double* y, double* z, double shift) {
  turn(x, y, 0.7);
  turn(y, z, -2.1);
  *x = (float)(*x + shift), *y = (float)(*y - shift), *z = (float)(*z + 2 * shift);
}

static void a_moved_and_shuffled_aperture_is_recognised(void** state) {
  (void)state;
  const scene s = {.width = 10, .height = 5, .depths = {6, 12}};
  const sonde_transducer_shape shapes[] = {SONDE_TRANSDUCER_LINEAR, SONDE_TRANSDUCER_CONVEX,
                                           SONDE_TRANSDUCER_PISTON};
  for (int shape = 0; shape < 3; ++shape) {
    sonde_aperture a = coarse_aperture(shapes[shape]);
    const sonde_scatterers points = points_in(&s, 4, 2);
    const sums before = sums_of(test_context(), &s, probe_of(&a), points);
    const size_t bytes = (size_t)a.area.stride[0] * sizeof(double);
    for (int64_t i = 0; i < a.count; ++i) {
      double kept[16];
      double* other =
          entry(a.position, (int64_t)(sonde_random_bits(3, (uint64_t)i) % (uint64_t)a.count));
      memcpy(kept, other, bytes);
      memmove(other, entry(a.position, i), bytes);
      memcpy(entry(a.position, i), kept, bytes);
    }
    for (int64_t i = 0; i < a.count; ++i) {
      move(entry(a.position, i), entry(a.position + 1, i), entry(a.position + 2, i), 100);
      move(entry(a.normal, i), entry(a.normal + 1, i), entry(a.normal + 2, i), 0);
    }
    move(a.lateral, a.lateral + 1, a.lateral + 2, 0);
    const sonde_field* at = points.sites.position;
    for (int i = 0; i < 4; ++i)
      move(entry(at, i), entry(at + 1, i), entry(at + 2, i), 100);
    assert_true(is_recognised(&a, points));
    const sums after = sums_of(test_context(), &s, probe_of(&a), points);
    assert_at_most(difference(&after.rf, &before.rf), 1e-3);
  }
}

static void edits_inside_an_element_keep_the_monopoles(void** state) {
  (void)state;
  const sonde_scatterers points =
      points_in(&(scene){.width = 10, .height = 5, .depths = {6, 12}}, 4, 2);
  for (int edit = 0; edit < 9; ++edit) {
    const sonde_aperture a = coarse_aperture(SONDE_TRANSDUCER_LINEAR);
    const sonde_field* const edited[] = {&a.delay,   &a.weight,      &a.area,        &a.lens_delay,
                                         a.position, a.position + 1, a.position + 2, a.normal};
    if (edit < 8)
      *entry(edited[edit], a.count / 2 + 7) += 0.003;
    for (int64_t i = 0; i < a.count && edit == 8; ++i) /* a grid of separate points */
      *entry(&a.area, i) *= 0.25;
    assert_false(is_recognised(&a, points));
  }
  const sonde_aperture a = coarse_aperture(SONDE_TRANSDUCER_LINEAR);
  for (int64_t i = 0; i < a.count; ++i) {
    const double element = *entry(&a.element, i);
    *entry(&a.delay, i) = element == 3 ? NAN : sin(element);
    *entry(&a.weight, i) = cos(element);
    *entry(&a.element, i) *= 2; /* the channels between have no element */
  }
  assert_true(is_recognised(&a, points));
  const sonde_aperture piston = coarse_aperture(SONDE_TRANSDUCER_PISTON);
  *entry(&piston.area, 0) *= 0.9;
  assert_false(is_recognised(&piston, points));
}

/* The points take tables, Gauss nodes and monopoles, and the probe's table must grow and change. */
static void a_point_depends_on_no_other_point_or_call(void** state) {
  (void)state;
  scene s = {.probe = short_array(), .width = 10, .height = 8, .depths = {-0.5, 14}};
  const sonde_scatterers points = points_in(&s, 60, 4);
  *entry(&points.sites.position[2], 9) = 0.05, *entry(&points.sites.position[0], 9) = 1;
  const sonde_probe* probe = make_probe(s.probe);
  for (int lossy = 0; lossy < 2; ++lossy) {
    s.attenuation = lossy;
    sonde_context_set_threads(test_cpu_context(), 3);
    const sums all = sums_of(test_cpu_context(), &s, make_probe(s.probe), points);
    const sonde_field rf = new_field(count_of(&all.rf), 1, 1), rms = new_field(60, 1, 1);
    for (int first = 0; first < 60; first += 6) {
      const sums part =
          sums_of(test_context(), &s, probe, scatterers_at(entry(points.sites.position, first), 6));
      memcpy(entry(&rms, first), part.rms.data, 6 * sizeof(double));
      for (int64_t i = 0; i < count_of(&rf); ++i)
        *entry(&rf, i) += *entry(&part.rf, i);
    }
    assert_at_most(difference(&rms, &all.rms), 1e-4);
    assert_at_most(difference(&rf, &all.rf), 2e-4);
  }
}

static void each_transmit_is_as_if_alone(void** state) {
  (void)state;
  const sonde_probe* probe = make_probe(short_array());
  const sonde_scatterers points =
      points_in(&(scene){.width = 10, .height = 12, .depths = {3, 14}}, 40, 5);
  sonde_scan_params scan = sonde_scan_defaults();
  scan.scan = SONDE_SCAN_LINES, scan.count = 5;
  sonde_echo_params params = {sonde_medium_defaults(), 0, scan_of(probe, scan)};
  const sonde_field all = echoes(&params, probe, points, 500), one = new_field(400, 19, 1);
  params.transmits =
      (sonde_transmits){1, params.transmits.delay + 3 * 19, params.transmits.weight + 3 * 19};
  assert_ok(sonde_pulse_echo(test_cpu_context(), &params, probe, &points, &one));
  for (int e = 0; e < 19; ++e)
    assert_at_most(misfit(entry(&all, 500 * (3 * 19 + e)), entry(&one, 400 * e), 400, false), 2e-4);
}

static void the_doppler_gate_hears_the_whole_surface(void** state) {
  (void)state;
  sonde_transducer_params params = short_array();
  params.emission.cycles = 6, params.steering[0] = 0, params.focus[2] = 7.5;
  const sonde_scatterers points =
      points_in(&(scene){.width = 1, .height = 5, .depths = {7, 8}}, 40, 6);
  sonde_field samples[2];
  for (int fine = 0; fine < 2; ++fine) {
    params.monopole_spacing = fine ? 0.0625 : 0.5;
    sonde_probe* probe = make_probe(params);
    sonde_probe_set_summation(probe, fine ? SONDE_SUMMATION_MONOPOLES : SONDE_SUMMATION_AUTO);
    const sonde_doppler_params doppler = sonde_doppler_defaults();
    sonde_doppler_plan* plan;
    assert_ok(sonde_doppler_plan_create(test_context(), &doppler, probe, &plan));
    samples[fine] = new_field(80, 1, 1);
    const sonde_field iq[2] = {
        sonde_field_dense(entry(samples + fine, 0), SONDE_FLOAT64, 40, 1, 1),
        sonde_field_dense(entry(samples + fine, 40), SONDE_FLOAT64, 40, 1, 1)};
    assert_ok(sonde_doppler_sample(test_context(), plan, &points.sites, iq));
    sonde_doppler_plan_destroy(plan);
  }
  printf("gate: %.2f%%\n", 100 * difference(samples, samples + 1));
  assert_at_most(difference(samples, samples + 1), ECHO_TOLERANCE);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(tall_elements_give_their_whole_surface),
                                     cmocka_unit_test(other_elements_give_their_whole_surface),
                                     cmocka_unit_test(no_point_is_off_by_more_than_the_tolerance),
                                     cmocka_unit_test(a_moved_and_shuffled_aperture_is_recognised),
                                     cmocka_unit_test(edits_inside_an_element_keep_the_monopoles),
                                     cmocka_unit_test(a_point_depends_on_no_other_point_or_call),
                                     cmocka_unit_test(each_transmit_is_as_if_alone),
                                     cmocka_unit_test(the_doppler_gate_hears_the_whole_surface)};
  return RUN_TESTS(argc, argv, tests);
}
