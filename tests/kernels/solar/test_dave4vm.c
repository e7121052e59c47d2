/* DAVE4VM against flows, potentials and fluxes that are known in closed form. */
#define _POSIX_C_SOURCE 200809L /* setenv */
#include "support/check.h"
#include "support/magnetograms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  NX = 141, /* more than one patch of the CPU, each way */
  NY = 70,
  PIXELS = NX * NY,
  POYNTING = 6,
  HELICITY,
  VALID
};
static const double pi = 3.14159265358979323846;

typedef float plane[PIXELS];

static plane* potential_of(const moving_field* scene, bool periodic, sonde_field potential[2]) {
  plane* values = test_memory(2, sizeof(plane));
  for (int k = 0; k < 2; ++k)
    potential[k] = sonde_field_dense(values[k], SONDE_FLOAT32, NX, NY, 1);
  assert_ok(sonde_dave4vm_potential(test_context(), &scene->parameters, &scene->frames, periodic,
                                    potential));
  return values;
}

static plane* fit(const moving_field* scene) {
  float* maps = NULL;
  sonde_field potential[2];
  potential_of(scene, false, potential);
  const sonde_dave4vm_result result = flow_maps(NX, NY, &maps);
  assert_ok(sonde_dave4vm(test_context(), &scene->parameters, &scene->frames, potential, &result));
  return (plane*)maps;
}

/* A copy that a test may alter. */
static moving_field wavy_scene(void) {
  static moving_field first;
  if (!first.values)
    first = move_field(NX, NY, 364.4, 364.4, wavy_flow);
  moving_field copy = first;
  copy.values = memcpy(test_memory(6, sizeof(plane)), first.values, 6 * sizeof(plane));
  for (int k = 0; k < 3; ++k) {
    copy.frames.first[k].data = copy.values + k;
    copy.frames.second[k].data = copy.values + INT64_C(3) * PIXELS + k;
  }
  return copy;
}

static bool lies_inside(int pixel, int margin) {
  const int x = pixel % NX, y = pixel / NX;
  return x >= margin && x < NX - margin && y >= margin && y < NY - margin;
}

/* The share of the inner pixels that are valid and right to so many km/s in all components. */
static double share_right(const moving_field* scene, plane* maps, double tolerance) {
  double right = 0.0, count = 0.0;
  for (int i = 0; i < PIXELS; ++i) {
    bool is_right = true;
    for (int k = 0; k < 3; ++k)
      is_right = is_right && fabs(maps[k][i] - scene->velocity[3 * i + k]) < tolerance;
    right += is_right && lies_inside(i, 12);
    count += lies_inside(i, 12);
  }
  return right / count;
}

static void affine_flow(double x, double y, double velocity[3]) {
  velocity[0] = 0.1 - 4e-6 * x + 6e-6 * y;
  velocity[1] = -0.2 + 5e-6 * x + 3e-6 * y;
  velocity[2] = 0.15 + 2e-6 * x - 7e-6 * y;
}

static void an_affine_flow_is_exact_on_oblong_pixels(void** state) {
  (void)state;
  moving_field scene = move_field(NX, NY, 250.0, 380.0, affine_flow);
  for (int shape = 0; shape < 2; ++shape) {
    scene.parameters.shape = (sonde_dave4vm_shape)shape;
    plane* maps = fit(&scene);
    assert_near(share_right(&scene, maps, 1e-3), 1.0, 0.01);
    for (int i = 0; i < PIXELS; ++i) { /* a window that the edge cuts is as good */
      assert_true(maps[VALID][i] == 1.0F || !lies_inside(i, 8));
      assert_true(maps[VALID][i] == 0.0F || lies_inside(i, 1));
      for (int k = 0; k < 3 && maps[VALID][i] == 1.0F; ++k)
        assert_near(maps[k][i], scene.velocity[3 * i + k], 0.01);
    }
  }
}

static void the_taper_follows_a_curved_flow_better(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  const double tapered = share_right(&scene, fit(&scene), 0.015);
  scene.parameters.shape = SONDE_DAVE4VM_FLAT;
  const double flat = share_right(&scene, fit(&scene), 0.015);
  printf("right to 15 m/s: %.3f with Hann's window, %.3f with a flat one\n", tapered, flat);
  assert_at_most(0.85, tapered);
  assert_at_most(flat, tapered);
}

/* Bz = exp(-r^2 / 2 s^2) has the potential s^2 (1 - Bz) / r, round the centre. */
static void the_potential_of_a_spot_circles_it(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  const double width = scene.parameters.pixel_size[0] = 300.0, sigma = 2000.0;
  const double height = scene.parameters.pixel_size[1] = 420.0;
  double expected[2][PIXELS];
  for (int i = 0; i < PIXELS; ++i) {
    const int row = i / NX;
    const double x = width * (i % NX - 40.3), y = height * (row - 33.6), squared = x * x + y * y;
    const double field = exp(-0.5 * squared / (sigma * sigma));
    scene.values[3 * i + 2] = (float)(500.0 * field);
    scene.values[3 * (PIXELS + i) + 2] = (float)(1500.0 * field);
    expected[0][i] = -y * 1000.0 * sigma * sigma * (1.0 - field) / squared;
    expected[1][i] = x * 1000.0 * sigma * sigma * (1.0 - field) / squared;
  }
  scene.values[3 * (PIXELS - 1) + 2] = NAN;
  plane* found = potential_of(&scene, false, (sonde_field[2]){{0}});
  for (int i = 0; i < 2 * PIXELS; ++i)
    assert_near(found[i / PIXELS][i % PIXELS], expected[i / PIXELS][i % PIXELS], 0.2 * sigma);
}

static void a_periodic_map_has_the_potential_of_its_waves_and_its_mean(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  const double side = scene.parameters.pixel_size[0];
  const double kx = 2 * pi * 3 / NX, ky = 2 * pi * 2 / NY, squared = kx * kx + ky * ky;
  for (int i = 0; i < 2 * PIXELS; ++i) {
    const int row = i / NX;
    scene.values[3 * i + 2] = (float)(20.0 + 500.0 * cos(kx * (i % NX) + ky * row));
  }
  plane* found = potential_of(&scene, true, (sonde_field[2]){{0}});
  for (int i = 0; i < PIXELS; ++i) {
    const int x = i % NX, y = i / NX;
    const double wave = 500.0 * sin(kx * x + ky * y) / squared;
    assert_near(found[0][i] / side, -ky * wave - 10.0 * (y - 0.5 * (NY - 1)), 0.2);
    assert_near(found[1][i] / side, kx * wave + 10.0 * (x - 0.5 * (NX - 1)), 0.2);
  }
}

/* A spot of the flux F that turns counterclockwise at the rate w brings up the helicity
 * -w F^2 / 2 pi. If its field is twisted as Bphi = q r Bz, it brings the energy
 * -w q (integral of r^2 Bz^2) / 4 pi. Lobes make the turning visible, and add little to either. */
static void a_turning_spot_brings_up_helicity_and_energy(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  const double side = scene.parameters.pixel_size[0], rate = 2e-5, twist = 0.1, sigma = 7.0;
  const double turn = rate * scene.parameters.interval, area = 1e10 * side * side;
  double flux = 0.0, energy = 0.0;
  for (int i = 0; i < 2 * PIXELS; ++i) {
    const int row = i % PIXELS / NX;
    const double x = i % NX - 60.2, y = row - 34.7, squared = x * x + y * y;
    const double angle = atan2(y, x) - (i < PIXELS ? -0.5 : 0.5) * turn;
    const double lobes = 0.1 * squared / (sigma * sigma) * cos(2.0 * angle);
    const double field = 2000.0 * exp(-0.5 * squared / (sigma * sigma)) * (1.0 + lobes);
    const double outwards = 0.1 * field * sin(0.9 * sqrt(squared) + 3.0 * angle);
    float* vector = scene.values + INT64_C(3) * i;
    vector[0] = (float)(outwards * x - twist * y * field);
    vector[1] = (float)(outwards * y + twist * x * field);
    vector[2] = (float)field;
    flux += 0.5 * field * area;
    energy -= 0.5 * rate * 1e5 * side * twist * squared * field * field * area / (4 * pi);
  }
  plane* maps = fit(&scene);
  double sums[2] = {0};
  for (int i = 0; i < PIXELS; ++i)
    for (int k = 0; k < 2 && maps[VALID][i] == 1.0F; ++k)
      sums[k] += area * maps[POYNTING + k][i];
  printf("energy %.4f and helicity %.4f of the closed forms\n", sums[0] / energy,
         sums[1] / (-rate * flux * flux / (2 * pi)));
  assert_near(sums[0] / energy, 1.0, 0.02);
  assert_near(sums[1] / (-rate * flux * flux / (2 * pi)), 1.0, 0.02);
}

static void the_maps_follow_from_the_velocity(void** state) {
  (void)state;
  const moving_field scene = wavy_scene();
  plane *maps = fit(&scene), *potential = potential_of(&scene, false, (sonde_field[2]){{0}});
  for (int i = 0; i < PIXELS; ++i) {
    if (!lies_inside(i, 8))
      continue;
    double b[3], v[3], along = 0.0, squared = 0.0;
    for (int k = 0; k < 3; ++k) {
      b[k] = 0.5 * (scene.values[3 * i + k] + scene.values[3 * (PIXELS + i) + k]);
      v[k] = maps[k][i];
      along += v[k] * b[k];
      squared += b[k] * b[k];
    }
    for (int k = 0; k < 3; ++k)
      assert_near(maps[3 + k][i], v[k] - along * b[k] / squared, 1e-6);
    const double a[2] = {potential[0][i], potential[1][i]};
    assert_near(maps[POYNTING][i] * 4 * pi / 1e5,
                (b[0] * b[0] + b[1] * b[1]) * v[2] - (v[0] * b[0] + v[1] * b[1]) * b[2], 5.0);
    assert_near(maps[HELICITY][i] / 2e10,
                (a[0] * b[0] + a[1] * b[1]) * v[2] - (a[0] * v[0] + a[1] * v[1]) * b[2], 1e5);
  }
}

/* The same pixels, in a world whose x runs the other way. */
static void a_mirror_reverses_the_helicity_alone(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  plane* plain = fit(&scene);
  scene.parameters.axes[0][0] = -1.0;
  for (int64_t i = 0; i < INT64_C(2) * PIXELS; ++i)
    scene.values[3 * i] *= -1.0F;
  plane* mirrored = fit(&scene);
  for (int map = 0; map <= VALID; ++map)
    for (int i = 0; i < PIXELS; ++i)
      if (lies_inside(i, 8))
        assert_true(mirrored[map][i] ==
                    (map == 0 || map == 3 || map == HELICITY ? -1.0F : 1.0F) * plain[map][i]);
}

static void a_part_with_its_halo_equals_the_whole(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  scene.parameters.window = 15;
  setenv("SONDE_GPU_MEMORY_MB", "2", 1); /* several bands */
  float *whole = NULL, *part = NULL;
  sonde_dave4vm_result result = flow_maps(NX, NY, &whole);
  result.helicity_flux.data = NULL;
  assert_ok(sonde_dave4vm(test_context(), &scene.parameters, &scene.frames, NULL, &result));
  unsetenv("SONDE_GPU_MEMORY_MB");
  const int64_t halo = sonde_dave4vm_halo(&scene.parameters), nx = 37, ny = 30;
  const int64_t first[3] = {101 - halo, 23 - halo, 0}, size[3] = {NX - first[0], ny + 2 * halo, 1};
  sonde_dave4vm_frames frames = {.size = {size[0], size[1]}};
  for (int k = 0; k < 3; ++k) {
    frames.first[k] = sonde_field_window(&scene.frames.first[k], first, size);
    frames.second[k] = sonde_field_window(&scene.frames.second[k], first, size);
  }
  result = flow_maps(nx, ny, &part);
  result.helicity_flux.data = NULL;
  memcpy(result.first_pixel, (int64_t[]){halo, halo}, sizeof result.first_pixel);
  memcpy(result.size, (int64_t[]){nx, ny}, sizeof result.size);
  assert_ok(sonde_dave4vm(test_context(), &scene.parameters, &frames, NULL, &result));
  for (int64_t row = 0; row < 3 * ny; ++row)
    assert_memory_equal(part + row * nx, whole + row / ny * PIXELS + (23 + row % ny) * NX + 101,
                        (size_t)nx * sizeof(float));
}

static void missing_and_reversed_pixels_spoil_no_window(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  const double before = share_right(&scene, fit(&scene), 0.015);
  int spoilt = 0;
  for (int64_t i = 0; i < PIXELS; i += 263) {
    float* later = scene.values + 3 * (PIXELS + i);
    if (hypotf(later[0], later[1]) < 310.0F)
      later[spoilt % 3] = spoilt % 2 ? NAN : INFINITY;
    later[0] *= -1.0F;
    later[1] *= -1.0F;
    ++spoilt;
  }
  plane* maps = fit(&scene);
  for (int i = 0; i < PIXELS; i += 263)
    assert_true(maps[VALID][i] == 0.0F && isnan(maps[0][i]) && isnan(maps[HELICITY][i]));
  assert_near(share_right(&scene, maps, 0.015), before, 0.02);
}

static int count_valid(const moving_field* scene) {
  plane* maps = fit(scene);
  int count = 0;
  for (int i = 0; i < PIXELS; ++i)
    count += maps[VALID][i] != 0.0F;
  return count;
}

static void what_shows_no_flow_is_not_valid(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  scene.parameters.minimum_field = 1e4;
  assert_int_equal(count_valid(&scene), 0);
  scene = wavy_scene();
  for (int64_t i = 0; i < INT64_C(2) * PIXELS; ++i) /* a vertical field hides the vertical flow */
    scene.values[3 * i] = scene.values[3 * i + 1] = 0.0F;
  assert_int_equal(count_valid(&scene), 0);
  for (int i = 0; i < 6 * PIXELS; ++i)
    scene.values[i] = 30.0F * sonde_random_normal(7, (uint64_t)i);
  assert_int_equal(count_valid(&scene), 0);
  memset(scene.values, 0, 6 * sizeof(plane));
  assert_int_equal(count_valid(&scene), 0);
  scene = wavy_scene();
  for (int64_t i = 0; i < PIXELS; ++i) /* unrelated frames */
    scene.values[3 * (PIXELS + i) + 2] = scene.values[3 * i] + 600.0F;
  printf("%d of %d pixels of unrelated frames are valid\n", count_valid(&scene), PIXELS);
  assert_at_most(count_valid(&scene), 0.01 * PIXELS);
}

/* The share of the inner pixels, in the columns from `first` to before `end`, that have the flaw.
 */
static double share_flawed(const moving_field* scene, sonde_dave4vm_flaw flaw, int first, int end) {
  float *maps = NULL, *flaws = test_memory(1, sizeof(plane));
  sonde_dave4vm_result result = flow_maps(NX, NY, &maps);
  result.helicity_flux.data = NULL;
  result.flaw = sonde_field_dense(flaws, SONDE_FLOAT32, NX, NY, 1);
  assert_ok(sonde_dave4vm(test_context(), &scene->parameters, &scene->frames, NULL, &result));
  double flawed = 0.0, count = 0.0;
  for (int i = 0; i < PIXELS; ++i) {
    assert_true((flaws[i] == SONDE_DAVE4VM_NO_FLAW) == (maps[VALID * PIXELS + i] == 1.0F));
    assert_true((flaws[i] == SONDE_DAVE4VM_NO_FLAW) == !isnan(maps[POYNTING * PIXELS + i]));
    const bool counts = lies_inside(i, 12) && i % NX >= first && i % NX < end;
    flawed += counts && flaws[i] == (float)flaw;
    count += counts;
  }
  return flawed / count;
}

/* A net of lanes, some 12 pixels apart and `sigma` wide. */
static double lanes_at(double x, double y, double sigma) {
  const double across = remainder(x + 2.0 * sin(0.21 * y), 11.3),
               along = remainder(y + 2.0 * sin(0.17 * x), 12.7);
  return exp(-0.5 * pow(across / sigma, 2)) + exp(-0.5 * pow(along / sigma, 2));
}

/* The lanes are one pixel wide on the left and four on the right, and drift by 0.2 pixels. */
static void lanes_one_pixel_wide_are_not_resolved(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  for (int i = 0; i < 6 * PIXELS; ++i) {
    const int k = i % 3, column = i / 3 % NX, row = i / 3 % PIXELS / NX;
    const double x = column + (i < 3 * PIXELS ? 0.1 : -0.1);
    scene.values[i] = (float)(k == 2 ? 900.0 * lanes_at(x, row, column < NX / 2 ? 0.5 : 1.7)
                                     : 0.3 * patchy_field(364.4 * x, 364.4 * row, k));
  }
  for (scene.parameters.window = 9; scene.parameters.window <= 21; scene.parameters.window += 12) {
    assert_near(share_flawed(&scene, SONDE_DAVE4VM_UNRESOLVED, 0, NX / 2), 1.0, 0.0);
    assert_near(share_flawed(&scene, SONDE_DAVE4VM_NO_FLAW, NX / 2 + 12, NX), 1.0, 0.0);
  }
  plane* maps = fit(&scene);
  for (int i = 0; i < PIXELS; ++i)
    if (lies_inside(i, 12) && i % NX >= NX / 2 + 12)
      assert_near(maps[0][i], 0.2 * 364.4 / 720.0, 0.005);
}

/* Ripples of 2% in a strong field grow by a tenth, as slow cells compress it. A drift of the same
 * ripples fits exactly, and so stays valid. */
static void an_even_field_does_not_show_small_cells(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  for (int drifts = 0; drifts < 2; ++drifts) {
    for (int i = 0; i < 6 * PIXELS; ++i) {
      const int k = i % 3, column = i / 3 % NX, row = i / 3 % PIXELS / NX;
      const double time = i < 3 * PIXELS ? -0.5 : 0.5, x = column - 0.2 * time * drifts;
      const double ripple = 0.02 * patchy_field(364.4 * x, 364.4 * row, k);
      scene.values[i] = (float)(1000.0 * (k == 2) + ripple * (drifts ? 1.0 : 1.0 + 0.1 * time));
    }
    const sonde_dave4vm_flaw flaw = drifts ? SONDE_DAVE4VM_NO_FLAW : SONDE_DAVE4VM_FEATURELESS;
    assert_near(share_flawed(&scene, flaw, 0, NX), 1.0, 0.01);
  }
}

static void bad_arguments_are_named(void** state) {
  (void)state;
  moving_field scene = wavy_scene();
  sonde_dave4vm_result result = flow_maps(NX, NY, &(float*){NULL});
#define FIT sonde_dave4vm(test_context(), &scene.parameters, &scene.frames, NULL, &result)
  assert_fails(FIT, SONDE_ERROR_ARGUMENT, "vector potential");
  result.helicity_flux.data = NULL;
  result.size[0] = NX + 1;
  assert_fails(FIT, SONDE_ERROR_ARGUMENT, "within the frames");
  scene.parameters.axes[0][1] = 1.0;
  assert_fails(FIT, SONDE_ERROR_ARGUMENT, "right angles");
  scene.parameters.interval = 0.0;
  assert_fails(FIT, SONDE_ERROR_ARGUMENT, "time between");
  scene.parameters.window = 131;
  assert_fails(FIT, SONDE_ERROR_ARGUMENT, "Window");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_affine_flow_is_exact_on_oblong_pixels),
      cmocka_unit_test(the_taper_follows_a_curved_flow_better),
      cmocka_unit_test(the_potential_of_a_spot_circles_it),
      cmocka_unit_test(a_periodic_map_has_the_potential_of_its_waves_and_its_mean),
      cmocka_unit_test(a_turning_spot_brings_up_helicity_and_energy),
      cmocka_unit_test(the_maps_follow_from_the_velocity),
      cmocka_unit_test(a_mirror_reverses_the_helicity_alone),
      cmocka_unit_test(a_part_with_its_halo_equals_the_whole),
      cmocka_unit_test(missing_and_reversed_pixels_spoil_no_window),
      cmocka_unit_test(what_shows_no_flow_is_not_valid),
      cmocka_unit_test(lanes_one_pixel_wide_are_not_resolved),
      cmocka_unit_test(an_even_field_does_not_show_small_cells),
      cmocka_unit_test(bad_arguments_are_named)};
  return RUN_TESTS(argc, argv, tests);
}
