/* Strain and its accumulation, against closed forms. */
#include "core/random.h"
#include "support/check.h"

#include <sonde/strain.h>

enum {
  STRAIN_VALUES = 13 /* the tensor, two principal strains, the shear, three normal ones, valid */
};

typedef void motion(const double at[3], const double* numbers, double moved[3]);

/* `numbers` is a matrix by rows, and then a shift. */
static void affine(const double at[3], const double* numbers, double moved[3]) {
  for (int i = 0; i < 3; ++i)
    moved[i] = numbers[3 * i] * at[0] + numbers[3 * i + 1] * at[1] + numbers[3 * i + 2] * at[2] +
               numbers[9 + i];
}

static int64_t count_of(const int64_t size[3]) { return size[0] * size[1] * size[2]; }
static double* vector_at(const sonde_displacement* field, int64_t i) {
  return (double*)field->vector[0].data + 3 * i;
}

/* The lattice is turned about z by `angle`. */
static sonde_displacement sample(int nx, int ny, int nz, double angle, motion* move,
                                 const double* numbers) {
  const double c = cos(angle), s = sin(angle);
  sonde_displacement field = {
      .size = {nx, ny, nz},
      .origin = {-4, -3, 0.5},
      .step = {{0.5 * c, 0.5 * s, 0}, {-0.25 * s, 0.25 * c, 0}, {0, 0, -1}}};
  double* values = test_memory(3 * count_of(field.size), sizeof(double));
  for (int k = 0; k < 3; ++k)
    field.vector[k] = sonde_field_component(values, SONDE_FLOAT64, nx, ny, nz, 3, k);
  for (int i = 0; i < nx * ny * nz; ++i) {
    const int place[3] = {i % nx, i / nx % ny, i / nx / ny};
    double at[3];
    for (int k = 0; k < 3; ++k)
      at[k] = field.origin[k] + place[0] * field.step[0][k] + place[1] * field.step[1][k] +
              place[2] * field.step[2][k];
    move(at, numbers, values + 3 * i);
  }
  return field;
}

static sonde_strain_result result_in(const double* values, const int64_t size[3]) {
  sonde_field f[STRAIN_VALUES];
  for (int k = 0; k < STRAIN_VALUES; ++k)
    f[k] =
        sonde_field_component(values, SONDE_FLOAT64, size[0], size[1], size[2], STRAIN_VALUES, k);
  return (sonde_strain_result){
      {f[0], f[1], f[2], f[3], f[4], f[5]}, {f[6], f[7]}, f[8], {f[9], f[10], f[11]}, f[12]};
}

static double* strain_with(sonde_strain_params parameters, const sonde_displacement* field) {
  double* values = test_memory(STRAIN_VALUES * count_of(field->size), sizeof(double));
  const sonde_strain_result result = result_in(values, field->size);
  assert_ok(sonde_strain(test_context(), &parameters, field, &result));
  return values;
}

static void assert_tensor(const double* found, const double g[9], double quadratic, double near) {
  const int rows[6] = {0, 1, 2, 0, 1, 0}, columns[6] = {0, 1, 2, 1, 2, 2};
  for (int k = 0; k < 6; ++k) {
    const int i = rows[k], j = columns[k];
    const double product = g[i] * g[j] + g[3 + i] * g[3 + j] + g[6 + i] * g[6 + j];
    assert_near(found[k], 0.5 * (g[3 * i + j] + g[3 * j + i]) + quadratic * product, near);
  }
}

static void three_measures_are_exact_up_to_the_borders_under_any_shift(void** state) {
  (void)state;
  const double g[12] = {0.1, -0.2, 0.05, 0.3, -0.07, 0.02, -0.04, 0.11, 0.2, 1e4, -3e3, 0.5};
  const sonde_displacement field = sample(9, 2, 5, 0.4, affine, g);
  sonde_strain_params parameters = sonde_strain_defaults();
  const double quadratic[] = {0.0, 0.5, -0.5};
  for (int measure = 0; measure < 3; ++measure) {
    parameters.measure = measure;
    const double* found = strain_with(parameters, &field);
    for (int i = 0; i < 90; ++i)
      assert_tensor(found + STRAIN_VALUES * i, g, quadratic[measure], 1e-10);
  }
}

static void principal_strains_of_a_volume_a_plane_and_a_line(void** state) {
  (void)state;
  /* Within the x-y plane its eigenvalues are 0.065 +- hypot(0.015, 0.02). */
  const double g[12] = {0.05, 0.02, 0.1, 0.02, 0.08, -0.08, 0.1, -0.08, 0.05};
  const double radius = hypot(0.015, 0.02), trace = 0.18;
  sonde_displacement field = sample(4, 4, 4, 0.0, affine, g);
  const double* found = strain_with(sonde_strain_defaults(), &field);
  const double roots[3] = {found[6], found[7], trace - found[6] - found[7]};
  assert_true(roots[0] > roots[2] && roots[2] > roots[1]);
  for (int k = 0; k < 3; ++k) {
    const double a = g[0] - roots[k], b = g[4] - roots[k], c = g[8] - roots[k];
    assert_near(a * b * c + 2 * g[1] * g[2] * g[5] - a * g[5] * g[5] - b * g[2] * g[2] -
                    c * g[1] * g[1],
                0.0, 1e-15);
  }
  field = sample(4, 4, 1, 0.7, affine, g);
  found = strain_with(sonde_strain_defaults(), &field);
  assert_near(found[6], 0.065 + radius, 1e-14);
  assert_near(found[7], 0.065 - radius, 1e-14);
  assert_near(found[8], radius, 1e-14);
  assert_near(found[9], 0.065 - 0.015 * cos(1.4) + 0.02 * sin(1.4), 1e-14);
  field = sample(1, 5, 1, 0.0, affine, g);
  found = strain_with(sonde_strain_defaults(), &field);
  assert_near(found[6], 0.08, 1e-14);
  assert_near(found[8], 0.0, 1e-14);
  field = sample(3, 3, 3, 0.0, affine, (double[12]){0});
  assert_near(strain_with(sonde_strain_defaults(), &field)[6], 0.0, 0.0);
}

/* The lattice is large enough to be cut into slabs. */
static void a_derivative_is_the_least_squares_slope(void** state) {
  (void)state;
  const int nx = 201, ny = 400;
  const sonde_displacement field = sample(nx, ny, 1, 0.0, affine, (double[12]){0});
  for (int i = 0; i < nx * ny; ++i)
    vector_at(&field, i)[1] = sonde_random_normal(3, i);
  sonde_strain_params parameters = sonde_strain_defaults();
  parameters.slip_limit = 0.0;
  const double* found = strain_with(parameters, &field);
  for (int i = 0; i < nx * ny; i += 5) {
    const int first = i / nx < 3 ? 0 : i / nx - 3, last = i / nx + 3 < ny ? i / nx + 3 : ny - 1;
    double product = 0.0, squares = 0.0;
    for (int x = i % nx - 1; x <= i % nx + 1; ++x)
      for (int y = first; y <= last && x >= 0 && x < nx; ++y) {
        const double away = 0.25 * (y - 0.5 * (first + last));
        product += away * vector_at(&field, y * nx + x)[1];
        squares += away * away;
      }
    assert_near(found[STRAIN_VALUES * i + 1], product / squares, 1e-12);
  }
}

static void stepped(const double at[3], const double* numbers, double moved[3]) {
  const double side = at[0] < 0.2 ? -1.0 : 1.0;
  moved[0] = 0.1 * at[0] + side + numbers[0];
  moved[1] = -0.05 * at[1];
  moved[2] = 0.0;
}

/* ITKUltrasound gives 1.0 and 0.67 beside such a step, and other values once it is shifted. */
static void a_slip_and_holes_leave_the_strain_beside_them(void** state) {
  (void)state;
  for (int k = 0; k < 2; ++k) {
    const sonde_displacement field = sample(24, 12, 1, 0.0, stepped, (double[]){50.0 * k});
    vector_at(&field, 100)[0] = NAN;
    vector_at(&field, 160)[2] = INFINITY;
    const double* found = strain_with(sonde_strain_defaults(), &field);
    for (int i = 0; i < 24 * 12; ++i, found += STRAIN_VALUES) {
      assert_near(found[12], i != 100 && i != 160, 0.0);
      if (found[12] != 0.0)
        assert_tensor(found, (double[9]){0.1, 0, 0, 0, -0.05}, 0.0, 1e-12);
      else
        assert_true(isnan(found[0]) && isnan(found[6]));
    }
  }
}

enum {
  POINTS = 21
};

typedef struct followed {
  double position[POINTS][3], gradient[POINTS][9], strain[POINTS][STRAIN_VALUES];
} followed;

static followed seeds(void) {
  followed all = {0};
  for (int i = 0; i < POINTS; ++i)
    for (int k = 0; k < 2; ++k)
      all.position[i][k] = 2.4 * sonde_random_uniform(8, 2 * i + k) - 1.2;
  return all;
}

static void follow(sonde_strain_measure measure, const sonde_displacement* field, followed* all) {
  sonde_tissue_points points = {.count = POINTS};
  for (int k = 0; k < 9; ++k) {
    points.position[k % 3] =
        sonde_field_component(all->position, SONDE_FLOAT64, POINTS, 1, 1, 3, k % 3);
    points.gradient[k] = sonde_field_component(all->gradient, SONDE_FLOAT64, POINTS, 1, 1, 9, k);
  }
  sonde_strain_params parameters = sonde_strain_defaults();
  parameters.measure = measure;
  const sonde_strain_result result = result_in(all->strain[0], (int64_t[]){POINTS, 1, 1});
  assert_ok(sonde_follow_tissue(test_context(), &parameters, field, &points, &result));
}

/* A stretch by 1.2 along x, and then a quarter turn in ten steps, across a hole. */
static void deformation_gradients_multiply(void** state) {
  (void)state;
  const double c = cos(asin(1.0) / 10), s = sin(asin(1.0) / 10);
  const sonde_displacement stretch = sample(40, 25, 1, 0.0, affine, (double[12]){0.2});
  const sonde_displacement turn =
      sample(40, 25, 1, 0.0, affine, (double[12]){c - 1, -s, 0, s, c - 1});
  vector_at(&turn, 12 * 40 + 9)[0] = NAN;
  for (int measure = 1; measure < 3; ++measure) {
    const followed start = seeds();
    followed all = start;
    for (int step = 0; step <= 10; ++step)
      follow(measure, step ? &turn : &stretch, &all);
    for (int i = 0; i < POINTS; ++i) {
      assert_near(all.position[i][0], -start.position[i][1], 1e-12);
      assert_near(all.position[i][1], 1.2 * start.position[i][0], 1e-12);
      assert_near(all.strain[i][0], measure == 1 ? 0.22 : 0.0, 1e-12);
      assert_near(all.strain[i][1], measure == 1 ? 0.0 : 0.5 - 0.5 / 1.44, 1e-12);
      assert_near(all.strain[i][3], 0.0, 1e-12);
    }
  }
}

/* What started at X is at X + a (sin(X/4), sin(Y/4)/2); `numbers` is a before and after a step. */
static void pulsing(const double at[3], const double* numbers, double moved[3]) {
  for (int k = 0; k < 2; ++k) {
    double start = at[k];
    for (int i = 0; i < 30; ++i)
      start = at[k] - numbers[0] * sin(start / 4) / (k + 1);
    moved[k] = (numbers[1] - numbers[0]) * sin(start / 4) / (k + 1);
  }
  moved[2] = 0.0;
}

static void a_closed_cycle_returns(void** state) {
  (void)state;
  const followed start = seeds();
  followed all = start;
  const double quarter = asin(1.0) / 5;
  for (int step = 1; step <= 20; ++step) {
    const double sizes[2] = {0.6 * sin(quarter * (step - 1)), 0.6 * sin(quarter * step)};
    const sonde_displacement field = sample(17, 25, 1, 0.0, pulsing, sizes);
    follow(SONDE_STRAIN_INFINITESIMAL, &field, &all);
    for (int i = 0; i < POINTS; ++i)
      assert_near(all.strain[i][0], sizes[1] / 4 * cos(start.position[i][0] / 4),
                  step < 20 ? 4e-3 : 5e-4);
  }
}

static void a_point_that_leaves_the_lattice_is_lost_alone(void** state) {
  (void)state;
  const sonde_displacement field = sample(17, 25, 1, 0.0, affine, (double[12]){[9] = 1.0});
  followed all = seeds();
  all.position[0][0] = 4.2;
  all.position[1][0] = NAN;
  all.position[2][1] = -1e300;
  for (int step = 0; step < 3; ++step)
    follow(SONDE_STRAIN_GREEN_LAGRANGE, &field, &all);
  assert_near(all.position[0][0], 5.2, 1e-12);
  for (int i = 0; i < POINTS; ++i)
    assert_true(all.strain[i][12] == (i > 2) && (isnan(all.strain[i][0]) != 0) == (i <= 2));
}

static void bad_calls_get_one_message(void** state) {
  (void)state;
  const sonde_displacement good = sample(4, 4, 1, 0.0, affine, (double[12]){0});
  const sonde_strain_result none = {0};
#define assert_refused(change, text)                                                               \
  do {                                                                                             \
    sonde_strain_params parameters = sonde_strain_defaults();                                      \
    sonde_displacement field = good;                                                               \
    change;                                                                                        \
    assert_fails(sonde_strain(test_context(), &parameters, &field, &none), SONDE_ERROR_ARGUMENT,   \
                 text);                                                                            \
  } while (0)
  assert_refused(parameters.radius[1] = 0, "Radius");
  assert_refused(parameters.cross_radius = -1, "CrossRadius");
  assert_refused(parameters.slip_limit = NAN, "SlipLimit");
  assert_refused(parameters.measure = 3, "Measure");
  assert_refused(field.size[0] = 5, "size");
  assert_refused(field.step[0][1] = 0.1, "right angles");
  assert_refused(field = sample(1, 1, 1, 0.0, affine, (double[12]){0}), "single sample");
  const sonde_strain_params defaults = sonde_strain_defaults();
  assert_fails(sonde_follow_tissue(test_context(), &defaults, &good,
                                   &(sonde_tissue_points){.count = 1}, &none),
               SONDE_ERROR_ARGUMENT, "position");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(three_measures_are_exact_up_to_the_borders_under_any_shift),
      cmocka_unit_test(principal_strains_of_a_volume_a_plane_and_a_line),
      cmocka_unit_test(a_derivative_is_the_least_squares_slope),
      cmocka_unit_test(a_slip_and_holes_leave_the_strain_beside_them),
      cmocka_unit_test(deformation_gradients_multiply),
      cmocka_unit_test(a_closed_cycle_returns),
      cmocka_unit_test(a_point_that_leaves_the_lattice_is_lost_alone),
      cmocka_unit_test(bad_calls_get_one_message)};
  return RUN_TESTS(argc, argv, tests);
}
