/* Thin light through refined, stretched and curved grids, against sums over their cells, a plain
 * march in double precision, and a closed form. */
#include "support/leaf_grids.h"

static const double views[][2] = {{0, 0},  {90, 0},    {90, 270}, {60, 250}, {37, 0},
                                  {2, 90}, {89.5, 45}, {180, 0},  {131, 77}};
enum {
  VIEWS = sizeof views / sizeof *views
};

/* ---- Sums over the cells ---- */

/* Of the leaf blocks at 1 MK, in DN/s times area. */
static double flux_of_cells(const leaf_scene* scene) {
  double flux = 0.0;
  for (int64_t b = 0; b < scene->grid.count; ++b) {
    const leaf_block* block = &scene->blocks[b];
    const float* density = scene->plasma[b].density.data;
    for (int64_t i = 0; i < block->cells[0] * block->cells[1] * block->cells[2]; ++i) {
      const double *x = block->walls[0] + i % block->cells[0],
                   *y = block->walls[1] + i / block->cells[0] % block->cells[1],
                   *z = block->walls[2] + i / block->cells[0] / block->cells[1];
      const double face = scene->grid.system == LEAF_SPHERICAL
                              ? (pow(x[1], 3) - pow(x[0], 3)) / 3.0 * (cos(y[0]) - cos(y[1]))
                          : scene->grid.system == LEAF_CYLINDRICAL
                              ? 0.5 * (x[1] * x[1] - x[0] * x[0]) * (y[1] - y[0])
                              : (x[1] - x[0]) * (y[1] - y[0]);
      flux += pow(density[i] / 1e-15, 2) * face * (z[1] - z[0]);
    }
  }
  return flux * emissivity_171 * scene->length_scale;
}

static double flux_in(leaf_scene* scene, leaf_view view) {
  const float* pixels = planes_of(scene, view, euv_light(2, false, false));
  double sum = 0.0;
  for (int64_t i = 0; i < view.frame.size[0] * view.frame.size[1]; ++i)
    sum += pixels[i];
  return sum * view.frame.spacing[0] * view.frame.spacing[1];
}

/* An image of a few pixels is traced again with a hundred times the rays. Its first rays must do in
 * all views, and that second pass is taken in two views of each grid. */
static void the_flux_is_the_sum_over_the_cells_from_any_side(void** state) {
  (void)state;
  double worst[2] = {0}; /* with the second pass, and without */
  for (int kind = 0; kind < GRIDS; ++kind) {
    leaf_scene *scene = grid_of(kind, noise),
               *leaves = grid_of(kind == OVERLAPPING ? REFINED : kind, noise);
    const double expected = flux_of_cells(leaves);
    for (int v = 0; v < VIEWS; ++v)
      for (int64_t pixels = 1; pixels < 100; pixels = 7 * pixels + 2) {
        scene->keeps_first_rays = pixels < 65 && v != (kind + (pixels > 1 ? 4 : 0)) % VIEWS;
        const double flux =
            flux_in(scene, view_from(views[v][0], views[v][1], origin, 5.7, pixels));
        double* own = &worst[scene->keeps_first_rays];
        *own = fmax(*own, fabs(flux / expected - 1.0));
      }
    close_scene(scene);
    close_scene(leaves);
  }
  print_message("worst flux error %.2g, and %.2g from the first rays\n", worst[0], worst[1]);
  assert_at_most(fmax(worst[0], worst[1]), 0.01);
}

static double sheet_place;
static int sheet_kind;

/* One cell thick: a plane, a strand along y, or a single cell. */
static test_gas sheet(const double at[3]) {
  const bool is_lit = fabs(at[0] - sheet_place) < 0.5 &&
                      (sheet_kind < 1 || fabs(at[2] - 0.5) < 0.5) &&
                      (sheet_kind < 2 || fabs(at[1] - 0.5) < 0.5);
  return (test_gas){1e6, is_lit ? 1e-15 : 0.0};
}

static void a_feature_one_cell_thick_keeps_its_flux(void** state) {
  (void)state;
  for (sheet_kind = 0; sheet_kind < 3; ++sheet_kind) {
    double worst = 0.0;
    for (int place = 0; place < 3; ++place) {
      sheet_place = 0.5 + 3.0 * place;
      leaf_scene* scene = new_scene(LEAF_CARTESIAN, sheet, 1e8, 1);
      add_test_block(scene, (leaf_box){{-32, -32, -8}, {32, 32, 8}}, (int64_t[]){64, 64, 16}, 1.0,
                     0);
      assert_ok(open_scene(test_context(), scene, 0));
      for (int v = 0; v < VIEWS; ++v)
        for (int64_t pixels = 13; pixels < 300; pixels = 3 * pixels - 5) {
          const double flux =
              flux_in(scene, view_from(views[v][0], views[v][1], origin, 97.0, pixels));
          worst = fmax(worst, fabs(flux / flux_of_cells(scene) - 1.0));
        }
      close_scene(scene);
    }
    print_message("worst flux error of %s %.2g\n",
                  (const char*[]){"a sheet", "a strand", "a cell"}[sheet_kind], worst);
    assert_at_most(worst, 0.01);
  }
}

static void pixels_from_above_are_exact_means_at_any_resolution(void** state) {
  (void)state;
  for (int kind = REFINED; kind <= STRETCHED; kind += STRETCHED) {
    leaf_scene* scene = grid_of(kind, noise);
    enum {
      SIDE = 23
    };
    const leaf_view view = view_from(0, 0, (double[]){0.5, 0.1, 0}, 3.3, SIDE);
    const float* pixels = planes_of(scene, view, euv_light(2, false, false));
    double means[SIDE * SIDE] = {0};
    for (int64_t b = 0; b < scene->grid.count; ++b) {
      const leaf_block* block = &scene->blocks[b];
      const float* density = scene->plasma[b].density.data;
      const int64_t layer = block->cells[0] * block->cells[1];
      for (int64_t column = 0; column < layer; ++column) {
        double light = 0.0;
        for (int64_t k = 0; k < block->cells[2]; ++k)
          light += pow(density[k * layer + column] / 1e-15, 2) *
                   (block->walls[2][k + 1] - block->walls[2][k]);
        for (int p = 0; p < SIDE * SIDE; ++p) {
          double share = light * emissivity_171 * scene->length_scale;
          for (int axis = 0; axis < 2; ++axis) {
            const double* walls =
                block->walls[axis] + (axis ? column / block->cells[0] : column % block->cells[0]);
            const double step = view.frame.spacing[axis];
            const double low =
                view.frame.origin[axis] + ((axis ? p / SIDE : p % SIDE) - 0.5) * step;
            share *= fmax(fmin(walls[1], low + step) - fmax(walls[0], low), 0.0) / step;
          }
          means[p] += share;
        }
      }
    }
    /* The emission table is good to 1e-3. */
    const double ratio = pixels[SIDE * SIDE / 2] / means[SIDE * SIDE / 2];
    assert_near(ratio, 1.0, 1e-3);
    for (int p = 0; p < SIDE * SIDE; ++p)
      assert_near(pixels[p], ratio * means[p], 1e-5 * means[p] + 1e-9);
    close_scene(scene);
  }
}

/* ---- Single rays ---- */

/* The gas of the finest block at a Cartesian point, by a search through all blocks. */
static test_gas gas_at(const leaf_scene* scene, const double p[3]) {
  const leaf_system system = scene->grid.system;
  double at[3] = {p[0], p[1], p[2]};
  const int around = leaf_azimuth_axis(system);
  if (around >= 0) {
    at[0] = hypot(hypot(p[0], p[1]), system == LEAF_SPHERICAL ? p[2] : 0.0);
    at[1] = acos(p[2] / at[0]);
    at[around] = atan2(p[1], p[0]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const double low = scene->tree.padded.low[axis], period = scene->tree.padded.high[axis] - low;
    at[axis] -= scene->tree.wraps[axis] ? period * floor((at[axis] - low) / period) : 0.0;
  }
  /* Where no block overlaps another, the search starts at the last that was found. */
  static int64_t found;
  const int64_t count = scene->grid.count;
  const bool is_all_leaves =
      scene->leaf_cells == (double)(count * BLOCK_SIDE * BLOCK_SIDE * BLOCK_SIDE);
  const int64_t start = is_all_leaves ? found % count : count - 1;
  for (int64_t tried = 0; tried < count; ++tried) {
    const int64_t b = start - tried + (tried > start ? count : 0);
    const leaf_block* block = &scene->blocks[b];
    bool inside = true;
    for (int axis = 0; axis < 3 && inside; ++axis)
      inside =
          at[axis] >= block->walls[axis][0] && at[axis] < block->walls[axis][block->cells[axis]];
    for (int axis = 0; axis < 3 && inside; ++axis) {
      const double* wall = block->walls[axis];
      while (wall[1] <= at[axis])
        ++wall;
      at[axis] = 0.5 * (wall[0] + wall[1]);
    }
    if (inside) {
      found = b;
      return scene->formula(at);
    }
  }
  return (test_gas){0};
}

/* The light, and the light times the speed away from the observer. */
static void march(const leaf_scene* scene, const leaf_view* view, double reach, double sums[2]) {
  const double(*axes)[3] = view->frame.axes, distance = view->observer_distance;
  double start[3], away[3], length = 0.0;
  for (int k = 0; k < 3; ++k) {
    start[k] = view->frame.origin[0] * axes[0][k] + view->frame.origin[1] * axes[1][k];
    away[k] = distance > 0.0 ? start[k] - distance * axes[2][k] : -axes[2][k];
    length += away[k] * away[k];
  }
  length = sqrt(length);
  const int steps = 6000;
  const double first = distance > 0.0 ? fmax(-length, -reach) : -reach,
               step = (reach - first) / steps;
  sums[0] = sums[1] = 0.0;
  for (int i = 0; i < steps; ++i) {
    double p[3], unused[3], basis[3][3];
    for (int k = 0; k < 3; ++k)
      p[k] = start[k] + (first + (i + 0.5) * step) * away[k] / length;
    const double r = hypot(hypot(p[0], p[1]), p[2]), phi = atan2(p[1], p[0]);
    if (r < view->opaque_radius)
      break;
    const test_gas gas = gas_at(scene, p);
    const double light = emissivity_171 * pow(gas.density / 1e-15, 2) * step * scene->length_scale;
    const bool is_spherical = scene->grid.system == LEAF_SPHERICAL;
    sonde_leaf_place(scene->grid.system, (double[]){r, is_spherical ? acos(p[2] / r) : phi, phi},
                     unused, basis);
    sums[0] += light;
    for (int k = 0; k < 9; ++k)
      sums[1] += light * gas.velocity[k / 3] * basis[k / 3][k % 3] * away[k % 3] / length;
  }
}

static void assert_marches(leaf_scene* scene, leaf_view view, double reach) {
  double expected[2];
  march(scene, &view, reach, expected);
  scene->keeps_first_rays = true;
  const float* sums = planes_of(scene, view, euv_light(2, true, false));
  const double one_cell = 0.1 * 4.0 * emissivity_171 * scene->length_scale;
  assert_near(sums[0], expected[0], 0.004 * expected[0] + 0.03 * one_cell);
  /* A cell's vector has the basis of the stretch's middle. */
  assert_near(sums[2], expected[1], 2.0 * expected[0] + 2.0 * one_cell);
}

static void single_rays_match_a_plain_march(void** state) {
  (void)state;
  for (int kind = 0; kind < GRIDS; ++kind) {
    leaf_scene* scene = grid_of(kind, noise);
    scene->is_heliocentric = true;
    assert_ok(open_scene(test_context(), scene, 0));
    for (int ray = 0; ray < 4 * VIEWS; ++ray) {
      const double* angles = views[ray % VIEWS];
      leaf_view view =
          ray_at(angles[0], angles[1], 1.9 * sin(2.4 * ray + 1.0), 1.4 * cos(1.7 * ray + kind));
      view.opaque_radius = ray % 2 ? 1.0 : 0.0;
      view.observer_distance = ray % 4 == 2 ? 6.0 : ray % 4 == 3 ? 1.8 : 0.0;
      assert_marches(scene, view, 4.0);
    }
    close_scene(scene);
  }
}

static void rays_pass_by_the_poles_and_along_the_equator(void** state) {
  (void)state;
  for (int kind = SHELL; kind <= CYLINDER; ++kind) {
    leaf_scene* scene = grid_of(kind, noise);
    for (int power = 1; power < 6; ++power) {
      const double small = pow(0.1, power);
      assert_marches(scene, ray_at(90, 0, -1.7, small), 3.0);
      assert_marches(scene, ray_at(90, 0, small, 1.3), 3.0);
      assert_marches(scene, ray_at(small, 0, 0.7 * small, small), 3.0);
      assert_marches(scene, ray_at(50, 0, 1.2, small), 3.0);
    }
    close_scene(scene);
  }
}

static void periodic_rays_come_back_through_the_other_side(void** state) {
  (void)state;
  for (int kind = 0; kind <= STRETCHED; ++kind) {
    leaf_scene* scene = grid_of(kind, noise);
    scene->grid.periodic[0] = scene->grid.periodic[1] = true;
    assert_ok(open_scene(test_context(), scene, 0));
    for (int ray = 0; ray < 8; ++ray)
      assert_marches(scene, ray_at(10.0 * ray + 3.0, 47.0 * ray, 0.3 * ray - 1.0, 0.1 * ray), 9.0);
    close_scene(scene);
  }
}

static test_gas falling_corona(const double at[3]) {
  return (test_gas){1.5e6, 1e-15 * pow(at[0], -4)};
}

static void a_falling_corona_matches_its_integral(void** state) {
  (void)state;
  const double impacts[] = {0, 0.9, 0.999, 1.001, 1.2},
               integrals[] = {1429.7, 2481.1, 4520.0, 9808.2, 2736.9};
  assert_near(emissivity_193 * SOLAR_RADIUS * (1.0 - pow(2.0, -7)) / 7.0, integrals[0], 0.1);
  leaf_scene* scene = ball_of(falling_corona, 2.0, 128);
  for (int i = 0; i < 5; ++i) {
    leaf_view view = ray_at(70, 20, 0.6 * impacts[i], 0.8 * impacts[i]);
    view.opaque_radius = 1.0;
    assert_near(*planes_of(scene, view, euv_light(3, false, false)), integrals[i],
                1.5e-3 * integrals[i]);
  }
  close_scene(scene);
}

/* ---- Faults ---- */

static test_gas spoilt(const double at[3]) {
  return (test_gas){at[0] < 1.0 && at[1] < 1.0 && at[2] < 1.0 ? NAN : 1e6, 1e-15};
}

static void an_unusable_cell_spoils_only_its_pixels(void** state) {
  (void)state;
  leaf_scene* scene = new_scene(LEAF_CARTESIAN, spoilt, 1e8, 1);
  add_test_block(scene, (leaf_box){{0, 0, 0}, {4, 4, 4}}, (int64_t[]){4, 4, 4}, 1.0, 0);
  assert_ok(open_scene(test_context(), scene, 0));
  for (int is_weighted = 0; is_weighted < 2; ++is_weighted) {
    const float* pixels = planes_of(scene, view_from(0, 0, (double[]){2, 2, 2}, 4, 4),
                                    euv_light(2, is_weighted, false));
    assert_true(scene->has_warned);
    for (int i = 0; i < 16; ++i)
      assert_true((isnan(pixels[i]) != 0) == (i == 0));
  }
  close_scene(scene);
}

static void gaps_overlaps_and_degrees_are_named(void** state) {
  (void)state;
  leaf_scene* scene = grid_of(REFINED, noise);
  const leaf_block last = scene->blocks[scene->grid.count - 1];
  scene->blocks[scene->grid.count++] = scene->blocks[5];
  assert_fails(open_scene(test_context(), scene, 0), SONDE_ERROR_ARGUMENT, "overlap");
  scene->grid.count -= 2;
  scene->blocks[5] = last;
  assert_fails(open_scene(test_context(), scene, 0), SONDE_ERROR_ARGUMENT, "no block");
  close_scene(scene);
  scene = new_scene(LEAF_SPHERICAL, noise, 1e9, 1);
  add_test_block(scene, (leaf_box){{1, 0, 0}, {2, 180, 360}}, (int64_t[]){4, 4, 4}, 1.0, 0);
  assert_fails(open_scene(test_context(), scene, 0), SONDE_ERROR_ARGUMENT, "radians");
  close_scene(scene);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_flux_is_the_sum_over_the_cells_from_any_side),
      cmocka_unit_test(a_feature_one_cell_thick_keeps_its_flux),
      cmocka_unit_test(pixels_from_above_are_exact_means_at_any_resolution),
      cmocka_unit_test(single_rays_match_a_plain_march),
      cmocka_unit_test(rays_pass_by_the_poles_and_along_the_equator),
      cmocka_unit_test(periodic_rays_come_back_through_the_other_side),
      cmocka_unit_test(a_falling_corona_matches_its_integral),
      cmocka_unit_test(an_unusable_cell_spoils_only_its_pixels),
      cmocka_unit_test(gaps_overlaps_and_degrees_are_named),
  };
  return RUN_TESTS(argc, argv, tests);
}
