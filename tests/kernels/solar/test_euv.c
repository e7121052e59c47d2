/* Thin EUV emission against closed forms and the MURaM images, whole and in pieces. */
#include "support/blocks.h"
#include "support/pictures.h"

#include <sonde/euv.h>

#include <stdio.h>
#include <string.h>

enum {
  TEMPERATURE = SONDE_EUV_MOST_CHANNELS,
  VELOCITY,
  VALID,
  ARRAYS
};
static const double mass = 1.3669 * 1.66053907e-24, pi = 3.141592653589793;

typedef struct euv_picture {
  sonde_image_frame frame;
  int64_t pixels;
  double* arrays[ARRAYS];
  sonde_euv_result outputs;
} euv_picture;

static euv_picture blank_euv(const test_cube* cube, const sonde_view* view) {
  euv_picture image = {0};
  assert_ok(sonde_view_frame(test_context(), &cube->grid, view, &image.frame));
  image.pixels = image.frame.size[0] * image.frame.size[1];
  for (int i = 0; i < ARRAYS; ++i) {
    sonde_field* field = i == TEMPERATURE ? &image.outputs.temperature
                         : i == VELOCITY  ? &image.outputs.velocity
                         : i == VALID     ? &image.outputs.valid
                                          : &image.outputs.intensity[i];
    image.arrays[i] = test_memory(image.pixels, sizeof(double));
    *field = sonde_field_dense(image.arrays[i], SONDE_FLOAT64, image.frame.size[0],
                               image.frame.size[1], 1);
  }
  return image;
}

static sonde_euv_plan* euv_plan(void) {
  static sonde_euv_plan* plan;
  if (!plan)
    plan = sonde_euv_plan_create();
  return plan;
}

static sonde_atmosphere* uncut(const test_cube* cube) {
  const int64_t* size = cube->grid.size;
  sonde_atmosphere* atmosphere = NULL;
  deal_blocks(cube, &(cuts){{{0, size[0]}, {0, size[1]}, {0, size[2]}}}, &atmosphere, 1);
  return atmosphere;
}

static euv_picture observe(const test_cube* cube, sonde_view view, sonde_euv_params parameters) {
  const euv_picture image = blank_euv(cube, &view);
  sonde_atmosphere* atmosphere = uncut(cube);
  assert_ok(
      sonde_euv_image(test_context(), euv_plan(), atmosphere, &view, &parameters, &image.outputs));
  sonde_atmosphere_destroy(atmosphere);
  return image;
}

static void assert_same_euv(const euv_picture* a, const euv_picture* b, double tolerance) {
  for (int i = 0; i < ARRAYS; ++i)
    assert_at_most(difference(a->arrays[i], b->arrays[i], a->pixels), tolerance);
}

/* DN/s/pixel for each cm, at the temperature of one of the table's entries. */
static double emissivity(int channel, double log_t, double density) {
  const sonde_euv_channel* aia = &sonde_aia_channels()[channel];
  return 1.1702 * pow(density / mass, 2.0) * aia->response[lround((log_t - 4.0) / 0.05)];
}

static void the_responses_are_the_published_ones(void** state) {
  (void)state;
  const test_array six = test_require(test_read_csv("imaging/aia_tresp_evenorm.csv"));
  const test_array seven = test_require(test_read_csv("imaging/aia_tresp_synthesizar_7ch.csv"));
  for (int c = 0; c < SONDE_AIA_CHANNELS; ++c) {
    const sonde_euv_channel* channel = &sonde_aia_channels()[c];
    assert_int_equal(channel->count, six.shape[0]);
    for (int64_t i = 0; i < channel->count; ++i) {
      const double published = c == 5 ? seven.values[8 * i + 6] : six.values[7 * i + 1 + c - c / 6];
      assert_near(channel->log_temperature[i], six.values[7 * i], 1e-9);
      assert_near(channel->response[i] / published, 1.0, 1e-4);
    }
  }
}

static void a_gaussian_cloud_matches_its_closed_form_from_any_side(void** state) {
  (void)state;
  const double angles[][2] = {{0, 0}, {90, 0}, {90, 90}, {54.7, 45}, {30, 200}, {143, 290}};
  const double sigma = 8000.0, density = 2e-15;
  const test_cube cube = blank_cube((int64_t[]){52, 47, 60}, (double[]){900, 1000, 800}, false);
  fill_with_cloud(&cube, 1e6, density, sigma);
  double worst = 0.0;
  for (size_t a = 0; a < sizeof angles / sizeof *angles; ++a) {
    const euv_picture image =
        observe(&cube, view_from(angles[a][0], angles[a][1]), sonde_euv_defaults());
    const int64_t* size = image.frame.size;
    for (int c = 0; c < SONDE_AIA_CHANNELS; ++c) {
      const double peak = emissivity(c, 6.0, density) * sqrt(pi) * sigma * 1e5;
      for (int64_t j = 0; j < size[1]; ++j)
        for (int64_t i = 0; i < size[0]; ++i) {
          const double radius =
              hypot(((double)i - 0.5 * (double)(size[0] - 1)) * image.frame.spacing[0],
                    ((double)j - 0.5 * (double)(size[1] - 1)) * image.frame.spacing[1]);
          worst = fmax(worst, fabs(image.arrays[c][j * size[0] + i] / peak -
                                   exp(-pow(radius / sigma, 2.0))));
        }
    }
  }
  printf("Gaussian cloud: worst pixel %.4f of the peak\n", worst);
  assert_at_most(worst, 0.02);
}

static void muram_matches_the_sums_over_its_cells(void** state) {
  (void)state;
  const test_cube cube = muram();
  const euv_picture top = observe(&cube, sonde_view_defaults(), sonde_euv_defaults());
  const euv_picture tilted = observe(&cube, view_from(60.0, 90.0), sonde_euv_defaults());
  for (int c = 0; c < SONDE_AIA_CHANNELS; ++c) {
    if (c == 5)
      continue; /* there is no reference for 304 */
    char key[16];
    snprintf(key, sizeof key, "aia%.0f", sonde_aia_channels()[c].wavelength);
    const test_array expected = test_require(test_read_npz("imaging/muram_test3d_images.npz", key));
    const double mean = mean_of(expected.values, expected.count);
    const double error = difference(top.arrays[c], expected.values, top.pixels);
    const double tilted_flux = 0.5 * mean_of(tilted.arrays[c], tilted.pixels) / mean - 1.0;
    printf("%s: mean %+.5f, L2 %.5f; flux at 60 degrees %+.5f\n", key,
           mean_of(top.arrays[c], top.pixels) / mean - 1.0, error, tilted_flux);
    assert_at_most(error, 2e-3);
    assert_near(tilted_flux, 0.0, 2e-3);
  }
}

/* Hot gas in motion, with cool clumps. */
static test_cube corona(bool cell_data, bool periodic) {
  test_cube cube = blank_cube((int64_t[]){14, 12, 16}, (double[]){300, 350, 200}, cell_data);
  cube.grid.periodic_sides = periodic;
  float* velocity = test_memory(INT64_C(3) * 14 * 12 * 16, sizeof *velocity);
  for (int axis = 0; axis < 3; ++axis)
    cube.velocity[axis] = sonde_field_component(velocity, SONDE_FLOAT32, 14, 12, 16, 3, axis);
  for (int i = 0; i < 14 * 12 * 16; ++i) {
    const bool cool = i % 11 == 3;
    ((float*)cube.temperature.data)[i] = (float)(cool ? 2e4 + i * 20 : 1.5e6 + 1e6 * sin(i * 0.37));
    ((float*)cube.density.data)[i] = (float)(cool ? 6e-14 : 2e-15 * (1.5 + cos(i * 0.11)));
    for (int axis = 0; axis < 3; ++axis)
      *velocity++ = (float)(30.0 * sin(0.05 * i + axis));
  }
  return cube;
}

static sonde_euv_params with_everything(void) {
  sonde_euv_params parameters = sonde_euv_defaults();
  parameters.absorption = true;
  parameters.weight_channel = 2;
  return parameters;
}

/* yt reported fields that took another's values when projected together. */
static void each_channel_equals_its_own_run(void** state) {
  (void)state;
  const test_cube cube = corona(true, true);
  const sonde_view view = view_from(40.0, 70.0);
  sonde_atmosphere* atmosphere = uncut(&cube);
  for (int absorbing = 0; absorbing < 2; ++absorbing) {
    sonde_euv_params parameters = with_everything();
    parameters.absorption = absorbing;
    const euv_picture together = observe(&cube, view, parameters), alone = blank_euv(&cube, &view);
    parameters.channel_count = 1;
    parameters.weight_channel = -1;
    for (int c = 0; c < SONDE_AIA_CHANNELS; ++c) {
      parameters.channels = &sonde_aia_channels()[c];
      assert_ok(sonde_euv_image(test_context(), euv_plan(), atmosphere, &view, &parameters,
                                &alone.outputs));
      assert_at_most(difference(alone.arrays[0], together.arrays[c], alone.pixels), 1e-6);
    }
  }
  /* The same atmosphere serves the continuum afterwards. */
  const sonde_continuum_params white = sonde_continuum_defaults();
  const picture expected = trace(&cube, view), image = blank_picture(&cube.grid, &view);
  assert_ok(sonde_continuum_image(test_context(), shared_plan(), atmosphere, &view, &white,
                                  &image.outputs));
  assert_same_picture(&image, &expected, 0.0);
  sonde_atmosphere_destroy(atmosphere);
}

/* yt reported a weighted velocity that changed its unit when seen obliquely. */
static void a_uniform_flow_is_its_projection_from_any_side(void** state) {
  (void)state;
  test_cube cube = blank_cube((int64_t[]){9, 8, 7}, (double[]){500, 500, -500}, true);
  fill_with_cloud(&cube, 1.3e6, 1e-15, 2000.0);
  const double flow[3] = {20.0, -5.0, 8.0}, angles[][2] = {{0, 0}, {90, 0}, {90, 3}, {120, 230}};
  cube.grid.velocity_scale = 1e-5;
  for (int axis = 0; axis < 3; ++axis)
    cube.velocity[axis] = sonde_field_constant(1e5 * flow[axis]);
  for (int a = 0; a < 4; ++a) {
    const euv_picture image =
        observe(&cube, view_from(angles[a][0], angles[a][1]), with_everything());
    const double i = angles[a][0] * pi / 180.0, phi = angles[a][1] * pi / 180.0;
    const double towards = sin(i) * (flow[0] * cos(phi) + flow[1] * sin(phi)) + flow[2] * cos(i);
    for (int64_t p = 0; p < image.pixels; ++p) {
      assert_true(isnan(image.arrays[VELOCITY][p]) == (image.arrays[2][p] == 0.0));
      if (image.arrays[2][p] > 0.0) {
        assert_near(image.arrays[VELOCITY][p], -towards, 1e-4);
        assert_near(image.arrays[TEMPERATURE][p], 1.3e6, 5.0);
      }
    }
  }
}

/* yt reported an oblique projection, pointed along an axis, that differed from the aligned one. */
static void an_oblique_view_along_an_axis_is_the_aligned_one(void** state) {
  (void)state;
  test_cube cube = corona(true, false);
  const euv_picture sideways = observe(&cube, view_from(90.0, 0.0), sonde_euv_defaults());
  cube.grid.vertical_axis = SONDE_UP_X;
  sonde_view turned = view_from(1e-4, 30.0);
  turned.resolution[0] = sideways.frame.size[1];
  turned.resolution[1] = sideways.frame.size[0];
  const euv_picture above = observe(&cube, turned, sonde_euv_defaults());
  /* The one has the axes -z and y, and the other y and z. */
  const int64_t* size = sideways.frame.size;
  for (int64_t p = 0; p < sideways.pixels; ++p) {
    const int64_t z = sideways.frame.spacing[0] * above.frame.spacing[1] > 0.0
                          ? size[0] - 1 - p % size[0]
                          : p % size[0];
    const double expected = above.arrays[2][z * size[1] + p / size[0]];
    assert_near(sideways.arrays[2][p], expected, 1e-3 * expected);
  }
}

/* Eleven cells of 100 km: four, then three empty ones, then four. */
static test_cube two_layers(const float lower[2], const float upper[2]) {
  const test_cube cube = blank_cube((int64_t[]){1, 1, 11}, (double[]){100, 100, 100}, true);
  for (int k = 0; k < 11; ++k) {
    ((float*)cube.temperature.data)[k] = k < 4 ? lower[0] : k > 6 ? upper[0] : 0.0F;
    ((float*)cube.density.data)[k] = k < 4 ? lower[1] : k > 6 ? upper[1] : 0.0F;
  }
  return cube;
}

static void temperatures_are_weighted_by_the_light_and_masked(void** state) {
  (void)state;
  const test_cube cube = two_layers((float[]){1e5F, 4e-14F}, (float[]){1e6F, 1e-15F});
  sonde_euv_params parameters = sonde_euv_defaults();
  parameters.weight_channel = 1;
  const double cool = emissivity(1, 5.0, 4e-14) * 4e7, hot = emissivity(1, 6.0, 1e-15) * 4e7;
  const euv_picture masked = observe(&cube, sonde_view_defaults(), parameters);
  assert_near(masked.arrays[1][0] / hot, 1.0, 2e-3);
  parameters.minimum_temperature = 0.0;
  const euv_picture both = observe(&cube, sonde_view_defaults(), parameters);
  assert_near(both.arrays[1][0] / (cool + hot), 1.0, 2e-3);
  assert_near(both.arrays[TEMPERATURE][0] * (cool + hot) / (1e5 * cool + 1e6 * hot), 1.0, 2e-3);
}

/* The exact cross section of a one-electron ion, in cm^2. */
static double hydrogenic(double charge, double wavelength) {
  const double ratio = 911.75 / (charge * charge * wavelength), e = sqrt(ratio - 1.0);
  return ratio < 1.0 ? 0.0
                     : 6.304e-18 / (charge * charge) * pow(ratio, -4.0) *
                           exp(4.0 - 4.0 * atan(e) / e) / -expm1(-2.0 * pi / e);
}

static double depth_of_screen(double temperature, double density, double wavelength,
                              double inclination) {
  const test_cube cube =
      two_layers((float[]){1e6F, 1e-15F}, (float[]){(float)temperature, (float)density});
  sonde_euv_channel channel = sonde_aia_channels()[2];
  channel.wavelength = wavelength;
  sonde_euv_params parameters = {&channel, 1, -1, 5e5, false, 0};
  const double clear = observe(&cube, view_from(inclination, 0.0), parameters).arrays[0][0];
  parameters.absorption = true;
  return log(clear / observe(&cube, view_from(inclination, 0.0), parameters).arrays[0][0]);
}

static void a_cool_screen_absorbs_what_lies_behind_it(void** state) {
  (void)state;
  const double density = 3e-14, column = density / mass * 4e7, helium = 0.0851;
  /* At 600 Angstrom only hydrogen absorbs. */
  assert_near(depth_of_screen(6e3, density, 600.0, 0.0) / column / hydrogenic(1, 600.0), 1.0, 0.02);
  assert_near(depth_of_screen(6e3, density, 600.0, 180.0), 0.0, 1e-4);
  /* He I has 7.4e-18 cm^2 at its edge. */
  assert_near(depth_of_screen(6e3, density, 504.0, 0.0) / column /
                  (hydrogenic(1, 504.0) + helium * 7.4e-18),
              1.0, 0.02);
  /* At 50000 K hydrogen is ionised, and nearly all helium is He II. */
  assert_near(depth_of_screen(5e4, density, 211.0, 0.0) / column / (helium * hydrogenic(2, 211.0)),
              1.0, 0.05);
  assert_near(depth_of_screen(5e4, density, 304.0, 0.0), 0.0, 0.005);
}

static void a_slab_that_absorbs_its_own_light_saturates(void** state) {
  (void)state;
  const double log_t[] = {3.0, 5.0}, response[] = {1e-26, 1e-26};
  const sonde_euv_channel channel = {"flat", 600.0, 0.0, 2, log_t, response};
  const sonde_euv_params parameters = {&channel, 1, -1, 0.0, true, 0};
  const double section = depth_of_screen(6e3, 3e-14, 600.0, 0.0) / (3e-14 / mass * 4e7);
  for (int decade = 0; decade < 7; ++decade) {
    test_cube cube = blank_cube((int64_t[]){1, 1, 5}, (double[]){1, 1, 100}, false);
    cube.temperature = sonde_field_constant(6e3);
    cube.density = sonde_field_constant(1e-17 * pow(10.0, decade));
    const double n = cube.density.constant / mass;
    const double expected = 1.1702e-26 * n / section * -expm1(-section * n * 4e7);
    assert_near(observe(&cube, sonde_view_defaults(), parameters).arrays[0][0] / expected, 1, 1e-4);
  }
}

static void processes_give_the_whole_image(void** state) {
  (void)state;
  const cuts cut = {{{0, 3, 13, 14}, {0, 7, 12}, {0, 1, 9, 16}}};
  const double angles[][2] = {{0, 0}, {50, 215}, {80, 70}, {125, 300}};
  const sonde_euv_params parameters = with_everything();
  for (int kind = 0; kind < 16; ++kind) {
    const test_cube cube = corona(kind & 1, kind & 2);
    ((float*)cube.density.data)[14 * 12 * 9 + 14 * 7 + 3] = NAN;
    const sonde_view view = view_from(angles[kind / 4][0], angles[kind / 4][1]);
    const euv_picture whole = observe(&cube, view, parameters), image = blank_euv(&cube, &view);
    const sonde_pixel_window window = {{0, 0}, {image.frame.size[0], image.frame.size[1]}};
    sonde_atmosphere* hands[2];
    deal_blocks(&cube, &cut, hands, 2);
    sonde_euv_segment *all = test_memory(40 * image.pixels, sizeof *all), *segments;
    int64_t total = 0, count;
    for (int i = 0; i < 2; ++i) {
      assert_ok(sonde_euv_trace(test_context(), euv_plan(), hands[i], &view, &parameters, &window,
                                &segments, &count));
      assert_true(total + count <= 40 * image.pixels);
      memcpy(all + total, segments, (size_t)count * sizeof *all);
      total += count;
      sonde_atmosphere_destroy(hands[i]);
    }
    assert_ok(
        sonde_euv_composite(test_context(), &parameters, &window, all, total, &image.outputs));
    assert_same_euv(&image, &whole, 1e-6);
    const double spoilt = (1.0 - mean_of(whole.arrays[VALID], whole.pixels)) * (double)whole.pixels;
    assert_true(spoilt > 0.5);
    /* From above it is one pixel; a grazing ray stays long on the sample's level. */
    assert_at_most(spoilt, kind < 4 ? 1.5 : 0.25 * (double)whole.pixels);
  }
}

static void threads_and_back_ends_agree(void** state) {
  (void)state;
  const test_cube cube = corona(false, true);
  sonde_view view = view_from(57.0, 33.0);
  view.resolution[0] = view.resolution[1] = 60;
  const sonde_euv_params parameters = with_everything();
  sonde_context_set_threads(test_context(), 1);
  const euv_picture one = observe(&cube, view, parameters), cpu = blank_euv(&cube, &view);
  sonde_context_set_threads(test_context(), 3);
  const euv_picture three = observe(&cube, view, parameters);
  sonde_context_set_threads(test_context(), 0);
  assert_same_euv(&three, &one, 0.0);
  sonde_atmosphere* atmosphere = uncut(&cube);
  assert_ok(sonde_euv_image(test_cpu_context(), euv_plan(), atmosphere, &view, &parameters,
                            &cpu.outputs));
  sonde_atmosphere_destroy(atmosphere);
  assert_same_euv(&one, &cpu, 1e-5);
}

/* Absorption takes the DDA, and gas this hot and thin absorbs nothing. Without it the CPU sums
 * whole nodes, or takes one channel's rays in step. */
static void all_ways_through_a_rough_lattice_agree(void** state) {
  (void)state;
  const double views[][2] = {{0, 0},   {180, 0}, {90, 90},   {90, 270}, {90, 0},    {20, 0},
                             {35, 31}, {45, 0},  {150, 200}, {70, 100}, {100, 250}, {44, 135}};
  for (int kind = 0; kind < 4; ++kind) {
    test_cube cube = blank_cube((int64_t[]){23, 17, 20}, (double[]){100, 120, 90}, kind & 1);
    cube.grid.coordinates[1] = even_coordinates(18, 50.0, kind & 2 ? -120.0 : 120.0);
    magnetise(&cube, 2000.0);
    for (int64_t i = 0; i < INT64_C(23) * 17 * 20; ++i) {
      ((float*)cube.temperature.data)[i] = (float)(2e6 + 5e5 * sin((double)i));
      ((float*)cube.density.data)[i] = (float)(1e-17 * (1.5 + sin((double)(i * i))));
    }
    for (size_t v = 0; v < sizeof views / sizeof *views; ++v) {
      sonde_view view = view_from(views[v][0], views[v][1]);
      view.pixel_size[0] = view.pixel_size[1] =
          (double[]){37.0, 0.0, 310.0}[(v + (size_t)kind) % 3];
      sonde_euv_params parameters = with_everything();
      const euv_picture walked = observe(&cube, view, parameters);
      parameters.absorption = false;
      const euv_picture summed = observe(&cube, view, parameters);
      assert_same_euv(&summed, &walked, 1e-5);
      parameters.weight_channel = -1;
      for (parameters.channel_count = 1; parameters.channel_count <= 7;
           parameters.channel_count += 3)
        assert_at_most(
            difference(observe(&cube, view, parameters).arrays[0], walked.arrays[0], walked.pixels),
            1e-5);
    }
  }
}

static void the_detector_blurs_and_averages_a_gaussian(void** state) {
  (void)state;
  const sonde_detector detector = {{6, 4}, {6, 5}, {1.2, 0.9}};
  const int64_t width = INT64_C(6) * (11 + 12), height = INT64_C(4) * (9 + 10);
  const double sigma = 0.8;
  double *fine = test_memory(width * height, sizeof *fine), recorded[9][11];
  for (int64_t j = 0; j < height; ++j)
    for (int64_t i = 0; i < width; ++i) {
      const double radius = hypot(((double)i + 0.5) / 6.0 - 11.5, ((double)j + 0.5) / 4.0 - 9.5);
      fine[j * width + i] = exp(-0.5 * pow(radius / sigma, 2.0)) / (2.0 * pi * sigma * sigma);
    }
  const sonde_field in = sonde_field_dense(fine, SONDE_FLOAT64, width, height, 1);
  const sonde_field out = sonde_field_dense(recorded, SONDE_FLOAT64, 11, 9, 1);
  assert_ok(sonde_detector_record(test_context(), &detector, &in, NULL, &out));
  const double sx = sqrt(2.0) * hypot(sigma, 1.2), sy = sqrt(2.0) * hypot(sigma, 0.9);
  for (int j = 0; j < 9; ++j)
    for (int i = 0; i < 11; ++i)
      assert_near(recorded[j][i],
                  0.25 * (erf((i - 4.5) / sx) - erf((i - 5.5) / sx)) *
                      (erf((j - 3.5) / sy) - erf((j - 4.5) / sy)),
                  1e-7);
}

static void the_detector_takes_weighted_means(void** state) {
  (void)state;
  const sonde_detector detector = {{2, 1}, {0, 0}, {0.0, 0.0}};
  const double values[] = {1, 5, NAN, 7, NAN, NAN, 2, NAN}, weights[] = {3, 1, 0, 2, 0, 0, 1, NAN};
  double means[4] = {0};
  const sonde_field in = sonde_field_dense(values, SONDE_FLOAT64, 8, 1, 1);
  const sonde_field by = sonde_field_dense(weights, SONDE_FLOAT64, 8, 1, 1);
  const sonde_field out = sonde_field_dense(means, SONDE_FLOAT64, 4, 1, 1);
  assert_ok(sonde_detector_record(test_context(), &detector, &in, &by, &out));
  assert_at_most(difference(means, (double[]){2, 7, NAN, NAN}, 4), 1e-12);
  assert_fails(sonde_detector_record(test_context(), &detector, &out, NULL, &out),
               SONDE_ERROR_ARGUMENT, "fine image");
}

static void bad_parameters_are_named(void** state) {
  (void)state;
  const test_cube cube = corona(false, false);
  const sonde_view view = sonde_view_defaults();
  const euv_picture image = blank_euv(&cube, &view);
  sonde_atmosphere* atmosphere = uncut(&cube);
  const double kelvin[] = {1e5, 1e6}, log_t[] = {5, 6}, good[] = {0, 1e-25}, negative[] = {0, -1};
  const sonde_euv_channel channels[] = {{"A", 171, 1, 2, kelvin, good},
                                        {"B", 171, 1, 2, log_t, negative},
                                        {"C", 0, 1, 2, log_t, good},
                                        {"D", 171, 1, 1, log_t, good}};
  const sonde_euv_params bad[] = {
      {channels, 1, -1, 0, false, 0},      {channels + 1, 1, -1, 0, false, 0},
      {channels + 2, 1, -1, 0, true, 0},   {channels + 3, 1, -1, 0, false, 0},
      {channels, 9, -1, 0, false, 0},      {channels + 2, 1, 1, 0, false, 0},
      {channels + 2, 1, -1, NAN, false, 0}};
  const char* const named[] = {"logT",     "'B'",           "Absorption",        "two rows",
                               "Channels", "WeightChannel", "MinimumTemperature"};
  for (int i = 0; i < 7; ++i)
    assert_fails(
        sonde_euv_image(test_context(), euv_plan(), atmosphere, &view, &bad[i], &image.outputs),
        SONDE_ERROR_ARGUMENT, named[i]);
  sonde_atmosphere_destroy(atmosphere);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_responses_are_the_published_ones),
      cmocka_unit_test(a_gaussian_cloud_matches_its_closed_form_from_any_side),
      cmocka_unit_test(muram_matches_the_sums_over_its_cells),
      cmocka_unit_test(each_channel_equals_its_own_run),
      cmocka_unit_test(a_uniform_flow_is_its_projection_from_any_side),
      cmocka_unit_test(an_oblique_view_along_an_axis_is_the_aligned_one),
      cmocka_unit_test(temperatures_are_weighted_by_the_light_and_masked),
      cmocka_unit_test(a_cool_screen_absorbs_what_lies_behind_it),
      cmocka_unit_test(a_slab_that_absorbs_its_own_light_saturates),
      cmocka_unit_test(processes_give_the_whole_image),
      cmocka_unit_test(threads_and_back_ends_agree),
      cmocka_unit_test(all_ways_through_a_rough_lattice_agree),
      cmocka_unit_test(the_detector_blurs_and_averages_a_gaussian),
      cmocka_unit_test(the_detector_takes_weighted_means),
      cmocka_unit_test(bad_parameters_are_named),
  };
  return RUN_TESTS(argc, argv, tests);
}
