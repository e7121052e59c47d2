/* White light and spectral lines through the leaves, against closed forms. */
#include "solar/lines/line.h"
#include "solar/white_light/thomson.h"
#include "support/leaf_grids.h"

static test_gas baumbach(const double at[3]) {
  const double electrons =
      1e8 * (0.036 * pow(at[0], -1.5) + 1.55 * pow(at[0], -6) + 2.99 * pow(at[0], -16));
  return (test_gas){1e6, electrons / 1.1702 * mass};
}

static void baumbachs_corona_has_its_brightness(void** state) {
  (void)state;
  const double impacts[] = {1.1, 1.5, 2.5, 5},
               polarized[] = {5.1215e-7, 6.6890e-8, 5.4752e-9, 7.0194e-10};
  const double total[] = {1.6572e-6, 1.3199e-7, 9.9039e-9, 1.2754e-9};
  leaf_scene* scene = ball_of(baumbach, 30.0, 2048);
  const thomson_optics optics = {0.63F};
  for (int i = 0; i < 4; ++i) {
    leaf_view view = ray_at(83, 300, -0.8 * impacts[i], 0.6 * impacts[i]);
    const float* sums = planes_of(scene, view, sonde_thomson_light(test_context(), &optics));
    assert_near(sums[TOTAL_BRIGHTNESS], total[i], 1e-3 * total[i]);
    assert_near(sums[POLARIZED_BRIGHTNESS], polarized[i], 1e-3 * polarized[i]);
    view.occulter_radius = 1.01 * impacts[i];
    assert_true(*planes_of(scene, view, sonde_thomson_light(test_context(), &optics)) == 0.0F);
  }
  close_scene(scene);
}

static test_gas even_gas(const double at[3]) {
  (void)at;
  return (test_gas){1e6, mass / 1.1702};
}

/* Far away the Sun is a point, whose light is wholly polarised at a right angle. */
static void a_distant_electron_scatters_a_point_source(void** state) {
  (void)state;
  leaf_scene* scene = new_scene(LEAF_CARTESIAN, even_gas, SOLAR_RADIUS, 1);
  scene->is_heliocentric = true;
  add_test_block(scene, (leaf_box){{214, -1, -0.05}, {216, 1, 0.05}}, (int64_t[]){1, 1, 1}, 1.0, 0);
  assert_ok(open_scene(test_context(), scene, 0));
  const thomson_optics optics = {0.63F};
  const float* sums =
      planes_of(scene, ray_at(0, 0, 215, 0), sonde_thomson_light(test_context(), &optics));
  const double expected = 0.5 * pi * pow(2.8179403e-13, 2) * 0.1 * SOLAR_RADIUS / (215.0 * 215.0);
  assert_near(sums[TOTAL_BRIGHTNESS], expected, 1e-4 * expected);
  assert_near(sums[POLARIZED_BRIGHTNESS], expected, 1e-4 * expected);
  close_scene(scene);
}

/* The lower third recedes at 30 km/s. */
static test_gas slabs(const double at[3]) {
  return (test_gas){pow(10.0, 6.2), 1e-15, {0, 0, at[2] < 1.0 ? -30.0 : 0.0}};
}

static void two_slabs_give_their_moments_and_their_gaussians(void** state) {
  (void)state;
  leaf_scene* scene = new_scene(LEAF_CARTESIAN, slabs, 1e8, 1);
  add_test_block(scene, (leaf_box){{-1, -1, 0}, {1, 1, 3}}, (int64_t[]){2, 2, 6}, 1.0, 0);
  assert_ok(open_scene(test_context(), scene, 0));
  const double log_temperature[] = {6.0, 6.4}, log_density[] = {8, 10};
  const double contribution[] = {1e-24, 4e-24, 1e-25, 4e-25};
  line_table* table = test_memory(1, sizeof *table);
  sonde_line_fill_table(
      &(sonde_emission_line){"", 195.119, 55.845, 2, 2, log_temperature, log_density, contribution},
      0.0, table);
  line_optics optics = {0};
  const leaf_view view = ray_at(0, 0, 0.3, 0.2);
  const float* sums = planes_of(scene, view, sonde_line_light(test_context(), table, &optics));
  const double hydrogen = 1e-15 / mass, electrons = 1.1702 * hydrogen;
  const double intensity = 2e-24 * sqrt(1e8 / electrons) * electrons * hydrogen / (4.0 * pi) * 3e8;
  assert_near(sums[LINE_INTENSITY], intensity, 3e-4 * intensity);
  const double velocity = sums[LINE_FIRST_MOMENT] / sums[LINE_INTENSITY];
  assert_near(velocity, 10.0, 1e-4);
  assert_near(sqrt(sums[LINE_SECOND_MOMENT] / sums[LINE_INTENSITY] - velocity * velocity), 20.880,
              1e-3);

  optics.bins = MOST_SUMS;
  for (int edge = 0; edge <= MOST_SUMS; ++edge)
    optics.edges[edge] = -70.0F + 11.0F * (float)edge;
  const float* bins = planes_of(scene, view, sonde_line_light(test_context(), table, &optics));
  for (int bin = 0; bin < MOST_SUMS; ++bin) {
    double share = 0.0;
    for (int third = 0; third < 3; ++third) {
      const double shift = third == 0 ? 30.0 : 0.0, width = sqrt(2.0) * 15.3612;
      share += (erf((optics.edges[bin + 1] - shift) / width) -
                erf((optics.edges[bin] - shift) / width)) /
               6.0;
    }
    assert_near(bins[bin] / sums[LINE_INTENSITY], share, 1e-5);
  }
  close_scene(scene);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(baumbachs_corona_has_its_brightness),
      cmocka_unit_test(a_distant_electron_scatters_a_point_source),
      cmocka_unit_test(two_slabs_give_their_moments_and_their_gaussians),
  };
  return RUN_TESTS(argc, argv, tests);
}
