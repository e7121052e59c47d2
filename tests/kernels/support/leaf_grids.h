/* The grids, the light and the views that the leaves' tests share. */
#ifndef SONDE_TEST_LEAF_GRIDS_H
#define SONDE_TEST_LEAF_GRIDS_H

#include "solar/white_light/thomson.h"
#include "support/check.h"
#include "support/leaf_scenes.h"

static const double pi = SONDE_PI, origin[3] = {0}, mass = 1.3669 * 1.66053907e-24;
/* DN/s/cm for 1e-15 g/cm^3: in 171 at 1 MK, and in 193 at 1.5 MK. */
static const double emissivity_171 = 2.1595e-7, emissivity_193 = 1.4498e-7;

/* Every cell differs from its neighbours, by up to a factor of nine in emission. */
static inline test_gas noise(const double at[3]) {
  const double hash = 1e4 * sin(127.1 * at[0] + 311.7 * at[1] + 74.7 * at[2]);
  return (test_gas){1e6, 1e-15 * (1.0 + 2.0 * (hash - floor(hash))), {10.0, -20.0, 40.0}};
}

static inline bool is_near_a_point(const leaf_box* box) {
  const double point[3] = {1.3, 1.1, 0.7};
  bool near = true;
  for (int axis = 0; axis < 3; ++axis)
    near &= point[axis] > 1.3 * box->low[axis] - 0.3 * box->high[axis] &&
            point[axis] < 1.3 * box->high[axis] - 0.3 * box->low[axis];
  return near;
}

enum {
  REFINED,
  OVERLAPPING,
  STRETCHED,
  SHELL,
  REFINED_SHELL,
  WEDGE,
  AXISYMMETRIC_BALL,
  CYLINDER,
  REFINED_SECTOR,
  GRIDS
};

enum {
  BLOCK_SIDE = 6 /* cells, in the refined grids */
};

static inline leaf_scene* grid_of(int kind, gas_formula* formula) {
  const leaf_system system = kind <= STRETCHED ? LEAF_CARTESIAN
                             : kind < CYLINDER ? LEAF_SPHERICAL
                                               : LEAF_CYLINDRICAL;
  const leaf_box boxes[GRIDS] = {{{-1, -1.5, -0.5}, {2, 1.5, 1}}, {{-1, -1.5, -0.5}, {2, 1.5, 1}},
                                 {{-1, -1.5, -0.5}, {2, 1.5, 1}}, {{1, 0, 0}, {2.5, pi, 2 * pi}},
                                 {{1, 0, -pi}, {2.5, pi, pi}},    {{1, 0.4, -0.5}, {2.5, 2.0, 3.7}},
                                 {{0, 0, 0}, {2.5, pi, 2 * pi}},  {{0, 0, -1}, {2, 2 * pi, 1.5}},
                                 {{0.5, 0.2, -1}, {2, 4.0, 1.5}}};
  leaf_scene* scene = new_scene(system, formula, 1e9, 1000);
  const refinement rule = {BLOCK_SIDE, 4, kind == OVERLAPPING, is_near_a_point};
  if (kind <= OVERLAPPING || kind == REFINED_SHELL || kind == REFINED_SECTOR)
    add_octrees(scene, boxes[kind], (int[]){3, 2, kind == REFINED_SHELL ? 3 : 1}, &rule);
  else
    add_test_block(scene, boxes[kind], (int64_t[]){24, 17, kind == AXISYMMETRIC_BALL ? 1 : 21},
                   kind == STRETCHED ? 1.2 : 1.05, 0);
  assert_ok(open_scene(test_context(), scene, 0));
  return scene;
}

static inline leaf_light euv_light(int channel, bool is_weighted, bool absorption) {
  static sonde_euv_plan* plan;
  plan = plan ? plan : sonde_euv_plan_create();
  sonde_euv_params parameters = sonde_euv_defaults();
  parameters.channels += channel;
  parameters.channel_count = 1;
  parameters.weight_channel = is_weighted ? 0 : -1;
  parameters.absorption = absorption;
  leaf_light light;
  assert_ok(sonde_euv_light(test_context(), plan, &parameters, &light));
  return light;
}

static inline float* planes_of(leaf_scene* scene, leaf_view view, leaf_light light) {
  float* planes = test_memory(count_planes(light.planes) * view.frame.size[0] * view.frame.size[1],
                              sizeof *planes);
  assert_ok(shine_scene(test_context(), scene, &view, &light, planes));
  return planes;
}

/* One tiny pixel. */
static inline leaf_view ray_at(double inclination, double azimuth, double x, double y) {
  leaf_view view = view_from(inclination, azimuth, origin, 1e-7, 1);
  view.frame.origin[0] = x;
  view.frame.origin[1] = y;
  return view;
}

static inline leaf_scene* ball_of(gas_formula* formula, double outer, int64_t shells) {
  leaf_scene* scene = new_scene(LEAF_SPHERICAL, formula, SOLAR_RADIUS, 1);
  add_test_block(scene, (leaf_box){{1, 0, 0}, {outer, pi, 2 * pi}}, (int64_t[]){shells, 6, 5},
                 pow(outer, 1.0 / (double)shells), 0);
  assert_ok(open_scene(test_context(), scene, 0));
  return scene;
}

#endif
