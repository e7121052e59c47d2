/* The tangents of an outline, against an ellipse's. */
#include "support/check.h"
#include "support/data.h"
#include "tracking/strain/outline.h"

#include <math.h>

enum {
  PIECES = 200,
  POINTS = 1500
};

static void an_ellipse_has_its_tangents_along_its_normals(void** state) {
  (void)state;
  const double axes[2] = {9.0, 6.0};
  outline_piece pieces[PIECES];
  for (int k = 0; k < PIECES; ++k) {
    const double t = 2.0 * SONDE_PI * (77 * k % PIECES) / PIECES; /* in no order */
    pieces[k] = (outline_piece){(float)(axes[0] * cos(t)), (float)(axes[1] * sin(t)),
                                (float)hypot(axes[0] * sin(t), axes[1] * cos(t))};
  }
  static float x[POINTS + SONDE_WIDEST_LANE], y[POINTS + SONDE_WIDEST_LANE],
      angles[POINTS + SONDE_WIDEST_LANE];
  double expected[POINTS];
  for (int i = 0; i < POINTS; ++i) {
    const double t = 0.1 * i, away = 0.005 * i - 0.5;
    expected[i] = atan2(axes[1] * cos(t), -axes[0] * sin(t));
    x[i] = (float)(axes[0] * cos(t) + away * sin(expected[i]));
    y[i] = (float)(axes[1] * sin(t) - away * cos(expected[i]));
  }
  assert_ok(find_tangents(test_context(), &(outline_job){pieces, PIECES, POINTS, x, y, angles}));
  for (int i = 0; i < POINTS; ++i)
    assert_near(remainder(angles[i] - expected[i], SONDE_PI), 0.0, 0.03);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_ellipse_has_its_tangents_along_its_normals)};
  return RUN_TESTS(argc, argv, tests);
}
