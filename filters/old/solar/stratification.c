#include "stratification.h"

#include <core/context.h>
#include <sonde/continuum.h>

#include <math.h>

enum {
  TOP = SONDE_SURVEY_LEVELS - 1
};

static int vertical_of(const sonde_ray_grid* grid) { return (int)grid->vertical_axis % 3; }

static double up_sign(const sonde_ray_grid* grid) {
  return grid->vertical_axis < SONDE_UP_MINUS_X ? 1.0 : -1.0;
}

static double last_coordinate(const sonde_ray_grid* grid, int axis) {
  return grid->coordinates[axis][grid->size[axis] - (grid->cell_data ? 0 : 1)];
}

static double extent_in_cm(const sonde_ray_grid* grid, int axis) {
  return fabs(last_coordinate(grid, axis) - grid->coordinates[axis][0]) * grid->length_scale;
}

void sonde_survey_sample(const sonde_ray_grid* grid, int column, int level, int64_t sample[3]) {
  const int up = vertical_of(grid), a = (up + 1) % 3, b = (up + 2) % 3;
  const bool ascends = up_sign(grid) * (last_coordinate(grid, up) - grid->coordinates[up][0]) > 0.0;
  sample[a] = (grid->size[a] - 1) * (column % SONDE_SURVEY_SIDE) / (SONDE_SURVEY_SIDE - 1);
  sample[b] = (grid->size[b] - 1) * (column / SONDE_SURVEY_SIDE) / (SONDE_SURVEY_SIDE - 1);
  sample[up] = (grid->size[up] - 1) * (ascends ? level : TOP - level) / TOP;
}

static double height_of(const sonde_ray_grid* grid, int level) {
  int64_t sample[3];
  sonde_survey_sample(grid, 0, level, sample);
  const double* x = grid->coordinates[vertical_of(grid)] + sample[vertical_of(grid)];
  return up_sign(grid) * (grid->cell_data ? 0.5 * (x[0] + x[1]) : x[0]);
}

typedef struct plasma_range {
  double hottest, densest;
  double thinnest_corona; /* of the gas above 5e5 K; infinite if there is none */
} plasma_range;

static plasma_range range_of(const sonde_ray_grid* grid, const sonde_plasma_survey* survey) {
  plasma_range range = {0.0, 0.0, INFINITY};
  for (int column = 0; column < SONDE_SURVEY_COLUMNS; ++column)
    for (int level = 0; level <= TOP; ++level) {
      const double temperature = survey->temperature[column][level] * grid->temperature_scale;
      const double density = survey->density[column][level] * grid->density_scale;
      if (!isfinite(temperature + density))
        continue;
      range.hottest = fmax(range.hottest, temperature);
      range.densest = fmax(range.densest, density);
      if (temperature > 5e5 && density > 0.0)
        range.thinnest_corona = fmin(range.thinnest_corona, density);
    }
  return range;
}

sonde_status sonde_check_plasma_units(sonde_context* context, const sonde_ray_grid* grid,
                                      const sonde_plasma_survey* survey, sonde_guessed guessed) {
  SONDE_TRY(sonde_begin(context));
  double longest = 0.0, coarsest = 0.0;
  for (int axis = 0; axis < 3; ++axis) {
    longest = fmax(longest, extent_in_cm(grid, axis));
    coarsest = fmax(coarsest, extent_in_cm(grid, axis) / (double)grid->size[axis]);
  }
  /* No solar simulation is smaller than a scale height, or finer than 1 km along every axis. */
  if (guessed.length_scale && (longest < 1e7 || coarsest < 0.9e5))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Input records no unit of length, and in cm it would be only %.3g km long. "
                      "Set LengthScale to the cm in one unit: 1e8 for Mm, 1e5 for km, 100 for m.",
                      1e-5 * longest);
  const plasma_range range = range_of(grid, survey);
  if (guessed.temperature_scale && range.hottest > 0.0 && range.hottest < 1000.0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The temperatures stay near %.3g or below, so they are in code units. Set "
                      "TemperatureScale to the number of K in one unit.",
                      range.hottest);
  if (guessed.density_scale && range.densest > 0.3)
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "The densities reach %.3g, which is more g/cm^3 than the convection zone has. "
        "Set DensityScale to the number of g/cm^3 in one unit.",
        range.densest);
  return SONDE_OK;
}

sonde_status sonde_check_corona(sonde_context* context, const sonde_ray_grid* grid,
                                const sonde_plasma_survey* survey, sonde_guessed guessed) {
  SONDE_TRY(sonde_begin(context));
  const double thinnest = range_of(grid, survey).thinnest_corona;
  const double flare_loop = 3e-13, interior = 1e-6; /* g/cm^3 */
  if (guessed.density_scale && thinnest > flare_loop && thinnest < interior)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The corona's density is nowhere under %.3g, so it is hardly in g/cm^3. Set "
                      "DensityScale: to 1e-3 for kg/m^3, or to 1 if it is that dense.",
                      thinnest);
  return SONDE_OK;
}

/* At 5000 Angstrom, in 1/cm; 0 for an unusable sample. */
static sonde_status find_extinction(sonde_context* context, const double* temperature,
                                    const double* density, int count, double* extinction) {
  const sonde_field fields[] = {sonde_field_dense(temperature, SONDE_FLOAT64, count, 1, 1),
                                sonde_field_dense(density, SONDE_FLOAT64, count, 1, 1),
                                sonde_field_dense(extinction, SONDE_FLOAT64, count, 1, 1)};
  SONDE_TRY(sonde_continuum_extinction(context, 5000.0, &fields[0], &fields[1], &fields[2]));
  for (int i = 0; i < count; ++i)
    extinction[i] = isfinite(extinction[i]) ? extinction[i] : 0.0;
  return SONDE_OK;
}

/* An opaque top is a mistake only in a stratified grid: a uniform slab is a fair test. */
static sonde_status check_top(sonde_context* context, const sonde_ray_grid* grid,
                              const sonde_plasma_survey* survey, sonde_guessed guessed) {
  double temperature[SONDE_SURVEY_COLUMNS], density[SONDE_SURVEY_COLUMNS];
  double extinction[SONDE_SURVEY_COLUMNS];
  int inverted = 0, upright = 0, opaque = 0;
  double thinnest = INFINITY, densest = 0.0;
  for (int column = 0; column < SONDE_SURVEY_COLUMNS; ++column) {
    temperature[column] = survey->temperature[column][TOP] * grid->temperature_scale;
    density[column] = survey->density[column][TOP] * grid->density_scale;
    inverted += survey->density[column][TOP] > 3.0 * survey->density[column][0];
    upright += survey->density[column][0] > 3.0 * survey->density[column][TOP];
    thinnest = fmin(thinnest, density[column]);
    densest = fmax(densest, density[column]);
  }
  SONDE_TRY(find_extinction(context, temperature, density, SONDE_SURVEY_COLUMNS, extinction));
  const double scale_height = fmin(1e7, extent_in_cm(grid, vertical_of(grid))); /* cm */
  for (int column = 0; column < SONDE_SURVEY_COLUMNS; ++column)
    opaque += extinction[column] * scale_height > 1.0;

  const int most = SONDE_SURVEY_COLUMNS / 2;
  const bool is_slab = grid->size[vertical_of(grid)] <= 2;
  const bool is_side =
      !is_slab && opaque >= SONDE_SURVEY_SIDE && upright <= most && densest > 10.0 * thinnest;
  const bool is_bottom = opaque > most && inverted > most;
  const char* fault = NULL;
  bool is_guessed = guessed.vertical_axis;
  if (is_bottom)
    fault = "The grid's top is opaque and denser than its bottom, so the image would show the "
            "interior. Set VerticalAxis to the axis that points up, such as -Z for a depth.";
  else if (is_side)
    fault = "The grid's top cuts through the interior, so it seems to be a side. Set VerticalAxis "
            "to the axis that points up, such as X for MURaM.";
  else if (opaque > most && upright > most) {
    is_guessed = guessed.density_scale;
    fault = "Even the grid's top is opaque, so it holds no photosphere. Set DensityScale to the "
            "g/cm^3 in one unit: 1e-3 for kg/m^3.";
  }
  if (fault && is_guessed)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "%s", fault);
  if (fault)
    sonde_warn(context, "%s", fault);
  return SONDE_OK;
}

static bool is_on_a_side(int column) {
  const int last = SONDE_SURVEY_SIDE - 1;
  return column % SONDE_SURVEY_SIDE % last == 0 || column / SONDE_SURVEY_SIDE % last == 0;
}

sonde_status sonde_find_photosphere(sonde_context* context, const sonde_ray_grid* grid,
                                    const sonde_plasma_survey* survey, sonde_guessed guessed,
                                    double* height) {
  double temperature[SONDE_SURVEY_LEVELS] = {0}, density[SONDE_SURVEY_LEVELS] = {0};
  double extinction[SONDE_SURVEY_LEVELS];
  for (int level = 0; level <= TOP; ++level) {
    int count = 0;
    for (int column = 0; column < SONDE_SURVEY_COLUMNS; ++column)
      if (is_on_a_side(column) &&
          isfinite(survey->temperature[column][level] + survey->density[column][level])) {
        temperature[level] += survey->temperature[column][level];
        density[level] += survey->density[column][level];
        ++count;
      }
    temperature[level] *= grid->temperature_scale / fmax(count, 1);
    density[level] *= grid->density_scale / fmax(count, 1);
  }
  SONDE_TRY(find_extinction(context, temperature, density, SONDE_SURVEY_LEVELS, extinction));
  /* A ray that enters under this optical depth lacks a percent of its foreground. */
  const double thin = 0.01, thick = 3.0;
  double depth = 0.0;
  int lowest_thin = TOP;
  for (int level = TOP; level > 0; --level) {
    depth += sqrt(extinction[level] * extinction[level - 1]) * grid->length_scale *
             (height_of(grid, level) - height_of(grid, level - 1));
    lowest_thin = depth < thin ? level - 1 : lowest_thin;
  }
  const bool is_photosphere = depth > thick && density[0] > 3.0 * density[TOP] &&
                              temperature[0] > 1.1 * fmin(temperature[lowest_thin], 6000.0);
  *height = is_photosphere ? height_of(grid, lowest_thin) : -INFINITY;
  return check_top(context, grid, survey, guessed);
}

/* Where the ray through `point` comes in: its height if that is through a side, else infinity. */
static double height_of_side_entry(const sonde_ray_grid* grid, const double point[3],
                                   const double to_observer[3]) {
  const int up = vertical_of(grid);
  double nearest = INFINITY, farthest = -INFINITY;
  int face = up;
  for (int axis = 0; axis < 3; ++axis) {
    const double first = grid->coordinates[axis][0], last = last_coordinate(grid, axis);
    if (first == last || fabs(to_observer[axis]) < 1e-9)
      continue;
    const double a = (first - point[axis]) / to_observer[axis];
    const double b = (last - point[axis]) / to_observer[axis];
    face = fmax(a, b) < nearest ? axis : face;
    nearest = fmin(nearest, fmax(a, b));
    farthest = fmax(farthest, fmin(a, b));
  }
  return face == up || farthest > nearest ? INFINITY
                                          : up_sign(grid) * (point[up] + nearest * to_observer[up]);
}

static void fill_pixel(const sonde_field* fields, int count, int64_t pixel, int64_t pixels,
                       double value) {
  for (const sonde_field* field = fields; field < fields + count; ++field)
    for (int64_t plane = 0; field->data && plane < field->size[2]; ++plane)
      sonde_field_write(field, plane * pixels + pixel, 1, SONDE_FLOAT64, &value);
}

sonde_status sonde_hide_interior(sonde_context* context, const sonde_ray_grid* grid,
                                 const sonde_view* view, double height,
                                 const sonde_pixel_window* window, const sonde_field* images,
                                 int image_count, const sonde_field* flags, int flag_count) {
  if (grid->periodic_sides || view->inclination == 0.0 || height == -INFINITY)
    return sonde_begin(context);
  sonde_image_frame frame;
  SONDE_TRY(sonde_view_frame(context, grid, view, &frame));
  const int64_t pixels = window->size[0] * window->size[1];
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const int64_t i = window->first[0] + pixel % window->size[0];
    const int64_t j = window->first[1] + pixel / window->size[0];
    double point[3];
    for (int axis = 0; axis < 3; ++axis)
      point[axis] = (frame.origin[0] + (double)i * frame.spacing[0]) * frame.axes[0][axis] +
                    (frame.origin[1] + (double)j * frame.spacing[1]) * frame.axes[1][axis];
    if (height_of_side_entry(grid, point, frame.axes[2]) < height) {
      fill_pixel(images, image_count, pixel, pixels, NAN);
      fill_pixel(flags, flag_count, pixel, pixels, 0.0);
    }
  }
  return SONDE_OK;
}
