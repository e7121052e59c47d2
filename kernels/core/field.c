#include "core/field.h"

#include <inttypes.h>

#define OUTPUT_TYPES(X, ...)                                                                       \
  X(SONDE_FLOAT32, float, __VA_ARGS__)                                                             \
  X(SONDE_FLOAT64, double, __VA_ARGS__)                                                            \
  X(SONDE_UINT8, uint8_t, __VA_ARGS__)
#define ALL_TYPES(X, ...)                                                                          \
  OUTPUT_TYPES(X, __VA_ARGS__)                                                                     \
  X(SONDE_INT8, int8_t, __VA_ARGS__)                                                               \
  X(SONDE_INT16, int16_t, __VA_ARGS__)                                                             \
  X(SONDE_UINT16, uint16_t, __VA_ARGS__)                                                           \
  X(SONDE_INT32, int32_t, __VA_ARGS__)                                                             \
  X(SONDE_UINT32, uint32_t, __VA_ARGS__)                                                           \
  X(SONDE_INT64, int64_t, __VA_ARGS__)                                                             \
  X(SONDE_UINT64, uint64_t, __VA_ARGS__)

int64_t sonde_type_bytes(sonde_type type) {
#define BYTES(tag, element, unused) [tag] = sizeof(element),
  static const int64_t bytes[] = {ALL_TYPES(BYTES, 0)};
  return (unsigned)type < sizeof bytes / sizeof *bytes ? bytes[type] : 0;
}

sonde_field sonde_field_constant(double value) { return (sonde_field){.constant = value}; }

sonde_field sonde_field_component(const void* data, sonde_type type, int64_t nx, int64_t ny,
                                  int64_t nz, int components, int component) {
  return (sonde_field){.data = data ? (char*)data + component * sonde_type_bytes(type) : NULL,
                       .type = type,
                       .size = {nx, ny, nz},
                       .stride = {components, components * nx, components * nx * ny}};
}

sonde_field sonde_field_dense(const void* data, sonde_type type, int64_t nx, int64_t ny,
                              int64_t nz) {
  return sonde_field_component(data, type, nx, ny, nz, 1, 0);
}

static char* address(const sonde_field* field, int64_t i, int64_t j, int64_t k) {
  const int64_t offset = i * field->stride[0] + j * field->stride[1] + k * field->stride[2];
  return (char*)field->data + offset * sonde_type_bytes(field->type);
}

sonde_field sonde_field_window(const sonde_field* field, const int64_t first[3],
                               const int64_t size[3]) {
  sonde_field window = *field;
  if (field->data)
    window.data = address(field, first[0], first[1], first[2]);
  for (int axis = 0; axis < 3; ++axis)
    window.size[axis] = size[axis];
  return window;
}

/* Evenly spaced elements. */
typedef struct run {
  void* data;
  sonde_type type;
  int64_t stride;
} run;

static inline float to_float(double value) { return (float)value; }
static inline double to_double(double value) { return value; }
/* Saturates, and takes NaN to 0. */
static inline uint8_t to_uint8_t(double value) {
  return value > 0.0 ? (uint8_t)(value < 255.0 ? value : 255.0) : 0;
}

/* The loop stands twice so that the packed case is vectorised. */
#define CONVERT_FROM(tag, source_type, target_type)                                                \
  case tag: {                                                                                      \
    const source_type* source = from.data;                                                         \
    if (from.stride == 1 && to.stride == 1)                                                        \
      for (int64_t i = 0; i < count; ++i)                                                          \
        ((target_type*)to.data)[i] = to_##target_type((double)source[i]);                          \
    else                                                                                           \
      for (int64_t i = 0; i < count; ++i)                                                          \
        ((target_type*)to.data)[i * to.stride] =                                                   \
            to_##target_type((double)source[i * from.stride]);                                     \
    break;                                                                                         \
  }
#define DEFINE_CONVERSION(target_type)                                                             \
  static void convert_to_##target_type(run from, run to, int64_t count) {                          \
    switch (from.type) { ALL_TYPES(CONVERT_FROM, target_type) }                                    \
  }
DEFINE_CONVERSION(float)
DEFINE_CONVERSION(double)
DEFINE_CONVERSION(uint8_t)

static void convert(run from, run to, int64_t count) {
  if (to.type == SONDE_FLOAT32)
    convert_to_float(from, to, count);
  else if (to.type == SONDE_FLOAT64)
    convert_to_double(from, to, count);
  else if (to.type == SONDE_UINT8)
    convert_to_uint8_t(from, to, count);
}

/* The same samples in the same order, in rows as long as the strides allow. */
static sonde_field with_longest_rows(sonde_field field) {
  for (int merged = 0; merged < 2; ++merged) {
    if (field.size[0] == 1)
      field.stride[0] = field.stride[1];
    else if (field.size[1] != 1 && field.stride[1] != field.size[0] * field.stride[0])
      break;
    field.size[0] *= field.size[1];
    field.size[1] = field.size[2];
    field.stride[1] = field.stride[2];
    field.size[2] = 1;
  }
  return field;
}

static void transfer(const sonde_field* view, int64_t first, int64_t count, run packed,
                     bool into_field) {
  const sonde_field field = with_longest_rows(*view);
  while (count > 0) {
    const int64_t i = first % field.size[0], row = first / field.size[0];
    const int64_t length = sonde_min(count, field.size[0] - i);
    const run strided = {address(&field, i, row % field.size[1], row / field.size[1]), field.type,
                         field.stride[0]};
    convert(into_field ? packed : strided, into_field ? strided : packed, length);
    packed.data = (char*)packed.data + length * sonde_type_bytes(packed.type);
    first += length;
    count -= length;
  }
}

void sonde_field_read(const sonde_field* field, int64_t first, int64_t count, sonde_type type,
                      void* values) {
  SONDE_MASK_TRAPS();
  double constant = field->constant;
  if (field->data)
    transfer(field, first, count, (run){values, type, 1}, false);
  else
    convert((run){&constant, SONDE_FLOAT64, 0}, (run){values, type, 1}, count);
}

void sonde_field_write(const sonde_field* field, int64_t first, int64_t count, sonde_type type,
                       const void* values) {
  SONDE_MASK_TRAPS();
  if (field->data)
    transfer(field, first, count, (run){(void*)values, type, 1}, true);
}

#define SIZE_FORMAT "%" PRId64 " x %" PRId64 " x %" PRId64

sonde_status sonde_check_size(sonde_context* context, const char* name, const int64_t size[3]) {
  const double samples = (double)size[0] * (double)size[1] * (double)size[2];
  if (size[0] < 1 || size[1] < 1 || size[2] < 1 || samples > 0x1p48)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "%s has the size " SIZE_FORMAT ". Give each axis at least one sample, and "
                      "fewer than 2^48 in all.",
                      name, size[0], size[1], size[2]);
  return SONDE_OK;
}

sonde_status sonde_check_inputs(sonde_context* context, const char* name, const sonde_field* fields,
                                int count, const int64_t size[3]) {
  for (const sonde_field* field = fields; field < fields + count; ++field) {
    if (!field->data)
      continue;
    if (sonde_type_bytes(field->type) == 0)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "%s has the unknown element type %d. Use a value of sonde_type.", name,
                        (int)field->type);
    if (field->size[0] != size[0] || field->size[1] != size[1] || field->size[2] != size[2])
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "%s has the size " SIZE_FORMAT ". Give it the size " SIZE_FORMAT ".", name,
                        field->size[0], field->size[1], field->size[2], size[0], size[1], size[2]);
  }
  return SONDE_OK;
}

sonde_status sonde_check_outputs(sonde_context* context, const char* name,
                                 const sonde_field* fields, int count, const int64_t size[3]) {
  for (const sonde_field* field = fields; field < fields + count; ++field)
    if (field->data && field->type != SONDE_FLOAT32 && field->type != SONDE_FLOAT64 &&
        field->type != SONDE_UINT8)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "%s has a type that no output may have. Use float32, float64 or uint8.",
                        name);
  return sonde_check_inputs(context, name, fields, count, size);
}
