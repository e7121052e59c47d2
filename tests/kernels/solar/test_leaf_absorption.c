/* Absorbed light through the leaves, joined across processes and batches. */
#include "support/leaf_grids.h"

static test_gas cloudy(const double at[3]) {
  test_gas gas = noise(at);
  return gas.density > 2.7e-15 ? (test_gas){1e4, 5e-14, {0}} : gas;
}

static void assert_same_planes(const float* planes, const float* expected, int64_t count) {
  double largest = 0.0, worst = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    largest = fmax(largest, fabsf(expected[i]));
    worst = fabsf(planes[i] - expected[i]) <= worst ? worst : fabsf(planes[i] - expected[i]);
  }
  assert_true(largest > 0.0);
  assert_at_most(worst, 1e-5 * largest);
}

static void processes_give_the_whole_absorbed_image(void** state) {
  (void)state;
  const int kinds[] = {REFINED, REFINED_SHELL, REFINED_SECTOR};
  for (int k = 0; k < 3; ++k) {
    leaf_scene* scene = grid_of(kinds[k], cloudy);
    scene->keeps_first_rays = true;
    const leaf_view view = view_from(63, 200, origin, 5.5, 40);
    const float* thin = planes_of(scene, view, euv_light(2, false, false));
    const leaf_light light = euv_light(2, false, true);
    const float* whole = planes_of(scene, view, light);
    assert_at_most(whole[20 * 40 + 22], 0.9 * thin[20 * 40 + 22]);
    for (int64_t b = 0; b < scene->grid.count; ++b)
      scene->blocks[b].owner = (int)(b * b / 7 % 3);
    leaf_tiles tiles;
    assert_ok(sonde_tiles_plan(test_context(), &scene->mesh, &view, &tiles));
    run_list all = {0}, own = {0};
    for (int owner = 0; owner < 3; ++owner) {
      assert_ok(open_scene(test_context(), scene, owner));
      assert_ok(sonde_leaves_trace_runs(test_context(), &scene->mesh, &light, &tiles, 0,
                                        tiles.count, &own));
      leaf_run* joined = test_memory(all.count + own.count, sizeof *joined);
      for (int64_t i = 0; i < all.count + own.count; ++i)
        joined[i] = i < all.count ? all.at[i] : own.at[i - all.count];
      all = (run_list){joined, all.count + own.count};
    }
    float* planes = test_memory(INT64_C(40) * 40, sizeof *planes);
    float* shares = test_memory(sonde_share_count(&tiles), sizeof *shares);
    assert_ok(sonde_leaves_join_runs(test_context(), &light, &tiles, 0, tiles.count, all, shares));
    assert_ok(sonde_add_shares(test_context(), &tiles, shares, 1, true, planes));
    assert_same_planes(planes, whole, INT64_C(40) * 40);
    free(own.at);
    sonde_tiles_release(&tiles);
    close_scene(scene);
  }
}

/* A hot slab behind a cool one. */
static test_gas screened(const double at[3]) {
  return at[2] > 0.5 ? (test_gas){8e3, 1e-15} : (test_gas){1e6, 1e-15};
}

/* The nodes of so many cells do not fit into one batch on the CPU. */
static void a_cool_screen_absorbs_across_batches(void** state) {
  (void)state;
  double light[2];
  for (int is_large = 0; is_large < 2; ++is_large) {
    leaf_scene* scene = new_scene(LEAF_CARTESIAN, screened, 1e9, 1);
    const int64_t side = is_large ? 128 : 2;
    add_test_block(scene, (leaf_box){{0, 0, 0}, {1, 1, 1}}, (int64_t[]){side, side, 3 * side}, 1.0,
                   0);
    assert_ok(open_scene(test_context(), scene, 0));
    light[is_large] = *planes_of(scene, view_from(10, 30, (double[]){0.5, 0.5, 0.5}, 0.05, 2),
                                 euv_light(2, true, true));
    close_scene(scene);
  }
  /* At 171 A, neutral hydrogen has 5.2e-20 cm^2 and helium 9.0e-19. */
  const double path = 0.5e9 / cos(10.0 * pi / 180.0),
               depth = 1e-15 / mass * path * (5.2e-20 + 0.0851 * 9.0e-19);
  assert_near(log(emissivity_171 * path / light[0]), depth, 0.1 * depth);
  assert_near(light[1], light[0], 2e-5 * light[0]);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(processes_give_the_whole_absorbed_image),
      cmocka_unit_test(a_cool_screen_absorbs_across_batches),
  };
  return RUN_TESTS(argc, argv, tests);
}
