#include "support.h"

#include <stdlib.h>

/* An array whose values are mean (1 + swing wave) exp(rise z), with z from 0 to 1. */
typedef struct pattern {
  const char* name;
  int components;
  double mean, swing, rise;
} pattern;

typedef struct sample {
  const char* name;
  int64_t size[3];
  double spacing, origin[3];
  double shift; /* of the waves along x, in samples */
  double length_scale;
  pattern arrays[7];
} sample;

static const sample samples[] = {
    {"corona",
     {12, 10, 7},
     1.0,
     {0},
     0,
     1e8,
     {{"Density", 1, 2e-15, 0.5}, {"Temperature", 1, 1.2e6, 0.4}}},
    {"photosphere",
     {6, 5, 16},
     50.0,
     {0},
     0,
     1e5,
     {{"Density", 1, 1e-6, 0.05, -5.0},
      {"Temperature", 1, 11000, 0.03, -0.9},
      {"Velocity", 3, 1, 1.0},
      {"MagneticField", 3, 500, 1.0}}},
    {"channels",
     {14, 9, 1},
     0.6,
     {0},
     0,
     0,
     {{"AIA94", 1, 9, 0.3},
      {"AIA131", 1, 40, 0.3},
      {"AIA171", 1, 700, 0.3},
      {"AIA193", 1, 900, 0.3},
      {"AIA211", 1, 400, 0.3},
      {"AIA335", 1, 25, 0.3}}},
    {"field map",
     {6, 5, 1},
     1.0,
     {0},
     0,
     0,
     {{"FieldStrength", 1, 1200, 0.5}, {"Inclination", 1, 60, 0.4}, {"Azimuth", 1, 80, 0.5}}},
    {"magnetogram", {30, 26, 1}, 1.0, {0}, 0, 4e7, {{"MagneticField", 3, 500, 1.0}}},
    {"next magnetogram", {30, 26, 1}, 1.0, {0}, 0.3, 4e7, {{"MagneticField", 3, 500, 1.0}}},
    {"layers",
     {3, 2, 6},
     1.0,
     {0, 0, -4},
     0,
     0,
     {{"Temperature", 1, 4000, 0.01, 0.7}, {"FieldStrength", 1, 1200, 0.1}}},
    {"frame", {40, 36, 1}, 1.0, {0}, 0, 0, {{"Image", 1, 1, 0.5}}},
    {"next frame", {40, 36, 1}, 1.0, {0}, 0.6, 0, {{"Image", 1, 1, 0.5}}},
    {"rf", {260, 30, 1}, 1.0, {0}, 0, 0, {{"RF", 1, 1, 5}}},
    {"next rf", {260, 30, 1}, 1.0, {0}, 0.6, 0, {{"RF", 1, 1, 5}}},
    {"iq", {40, 26, 1}, 1.0, {0}, 0, 0, {{"IQ", 2, 1, 5}}},
    {"next iq", {40, 26, 1}, 1.0, {0}, 0.2, 0, {{"IQ", 2, 1, 5}}},
    {"cine", {52, 48, 1}, 1.0, {0}, 0, 0, {{"RGB", 3, 100, 0.4}}},
    {"next cine", {52, 48, 1}, 1.0, {0}, 0.6, 0, {{"RGB", 3, 100, 0.4}}},
    {"phantom",
     {5, 4, 6},
     1.5,
     {-3, -2, -4},
     0,
     0,
     {{"ProtonDensity", 1, 1, 0.5}, {"T1", 1, 600, 0.4}, {"T2", 1, 60, 0.4}}},
    {"vessel",
     {5, 4, 3},
     1.5,
     {-3, -2, -1},
     0,
     0,
     {{"ProtonDensity", 1, 1, 0.5}, {"Velocity", 3, 0.4, 0.5}}},
    {"tissue",
     {9, 1, 9},
     0.4,
     {-1.6, 0, 5},
     0,
     0,
     {{"Reflectivity", 1, 1, 0.5}, {"Displacement", 3, 0.01, 0.5}, {"Velocity", 3, 0.1, 0.2}}},
};

/* Waves whose lengths have no common period, so that it serves as a texture. */
static double wave(double x, double y, double z, int phase) {
  return (sin(0.9 * x + 0.31 * y + phase) + sin(0.37 * x - 1.1 * y + 0.7 * z) +
          sin(0.53 * x + 0.71 * y + 1.3 * z + 2 * phase)) /
         3.0;
}

static sonde_array* array_of(const sample* model, const pattern* wanted, int phase) {
  const int64_t *size = model->size, count = size[0] * size[1] * size[2];
  float* values = malloc((size_t)(count * wanted->components) * sizeof *values);
  assert_non_null(values);
  float* next = values;
  for (int64_t z = 0; z < size[2]; ++z)
    for (int64_t y = 0; y < size[1]; ++y)
      for (int64_t x = 0; x < size[0]; ++x)
        for (int k = 0; k < wanted->components; ++k)
          *next++ = (float)(wanted->mean * exp(wanted->rise * (double)z / (double)size[2]) *
                            (1.0 + wanted->swing * wave((double)x - model->shift, (double)y,
                                                        (double)z, phase + k)));
  sonde_array* array =
      sonde_array_copy(wanted->name, SONDE_FLOAT32, wanted->components, count, values);
  free(values);
  return array;
}

static void add(sonde_data* data, sonde_place place, sonde_array* array) {
  assert_int_equal(sonde_data_add_array(data, 0, place, array), SONDE_OK);
}

static sonde_data* image_of(const sample* model) {
  sonde_data* data = sonde_data_create();
  const double spacing[] = {model->spacing, model->spacing, model->spacing};
  assert_int_equal(sonde_data_add_image(data, NULL, model->size, model->origin, spacing, NULL),
                   SONDE_OK);
  for (int i = 0; model->arrays[i].name; ++i)
    add(data, SONDE_ON_POINTS, array_of(model, &model->arrays[i], i));
  if (model->length_scale > 0.0)
    add(data, SONDE_IN_NOTES,
        sonde_array_copy("LengthScale", SONDE_FLOAT64, 1, 1, &model->length_scale));
  return data;
}

/* A pulse, and then a spiral that is read out. */
static sonde_data* waveform(void) {
  enum {
    ROWS = 60
  };
  static const char* const names[] = {"Duration", "B1x", "Gx", "Gy", "ADC"};
  double columns[COUNT_OF(names)][ROWS];
  for (int i = 0; i < ROWS; ++i) {
    const bool reads = i >= 10;
    const double row[] = {0.02, reads ? 0.0 : 9.0, reads ? 0.3 * i * cos(0.5 * i) : 0.0,
                          reads ? 0.3 * i * sin(0.5 * i) : 0.0, reads};
    for (int64_t k = 0; k < COUNT_OF(names); ++k)
      columns[k][i] = row[k];
  }
  sonde_data* data = sonde_data_create();
  assert_int_equal(sonde_data_add_table(data), SONDE_OK);
  for (int64_t k = 0; k < COUNT_OF(names); ++k)
    add(data, SONDE_ON_POINTS, sonde_array_copy(names[k], SONDE_FLOAT64, 1, ROWS, columns[k]));
  return data;
}

static sonde_data* waveform_file(void) {
  sonde_data* data = sonde_data_create();
  assert_int_equal(sonde_data_add_table_file(data, SONDE_SEEDS "/table/numpy.txt", NULL), SONDE_OK);
  return data;
}

static sonde_data* cloud(void) {
  const double points[] = {0, 0, 6, 0.5, 0, 7, -0.5, 0, 6.5};
  sonde_data* data = sonde_data_create();
  assert_int_equal(
      sonde_data_add_points(data, sonde_array_copy("", SONDE_FLOAT64, 3, 3, points), 0, 0),
      SONDE_OK);
  return data;
}

static sonde_data* field_on_the_sky(void) {
  sonde_data* data = sample_called("field map");
  add(data, SONDE_IN_NOTES,
      sonde_array_copy_texts("CoordinateUnit", 1, 1, (const char*[]){"arcsec"}));
  add(data, SONDE_IN_NOTES,
      sonde_array_copy_texts("DATE_OBS", 1, 1, (const char*[]){"2012-07-04"}));
  return data;
}

sonde_data* sample_called(const char* name) {
  if (text_is(name, "field on the sky"))
    return field_on_the_sky();
  for (int64_t i = 0; i < COUNT_OF(samples); ++i)
    if (text_is(samples[i].name, name))
      return image_of(&samples[i]);
  if (text_is(name, "waveform file"))
    return waveform_file();
  return text_is(name, "waveform") ? waveform() : text_is(name, "cloud") ? cloud() : NULL;
}
