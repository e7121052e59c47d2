/* Arrays, and sets of them. */
#include "filters/core/data.h"

#include <stdlib.h>

static void free_texts(char** texts, int64_t count) {
  for (int64_t i = 0; texts && i < count; ++i)
    free(texts[i]);
  free(texts);
}

sonde_array* array_retain(const sonde_array* array) {
  sonde_array* counted = (sonde_array*)array;
  if (counted)
    ++counted->references;
  return counted;
}

static void destroy(sonde_array* array) {
  sonde_stop_counting(array->counted);
  if (array->release)
    array->release(array->owner);
  array_release(array->original);
  sonde_free(array->memory);
  free_texts(array->texts, array->tuples * array->components);
  free_texts(array->component_names, array->components);
  free(array->fields);
  free(array->name);
  free(array);
}

void array_release(sonde_array* array) {
  if (array && --array->references == 0)
    destroy(array);
}

/* For an array that could not be completed, and that no one else knows. */
static sonde_array* given_up(sonde_array* array) {
  destroy(array);
  return NULL;
}

static sonde_array* array_create(const char* name, int components, int64_t tuples, bool of_texts) {
  if (components < 1 || tuples < 0 || (double)tuples * components >= 0x1p43)
    return NULL;
  sonde_array* array = malloc(sizeof *array);
  if (!array)
    return NULL;
  *array = (sonde_array){.references = 1, .components = components, .tuples = tuples};
  array->name = strdup(name ? name : "");
  if (of_texts)
    array->texts = calloc((size_t)(tuples * components + 1), sizeof(char*));
  else
    array->fields = calloc((size_t)components, sizeof(sonde_field));
  return array->name && (array->texts || array->fields) ? array : given_up(array);
}

sonde_array* sonde_array_borrow(const char* name, int components, const sonde_field* fields,
                                void* owner, sonde_release_callback release) {
  sonde_array* array =
      fields && components > 0 && sonde_type_bytes(fields->type) > 0
          ? array_create(name, components, box_count(box_of_size(fields->size)), false)
          : NULL;
  if (!array) {
    if (release)
      release(owner);
    return NULL;
  }
  memcpy(array->fields, fields, (size_t)components * sizeof *fields);
  array->owner = owner;
  array->release = release;
  return array;
}

sonde_array* array_allocate(const sonde_host* host, const char* name, sonde_type type,
                            int components, int64_t tuples) {
  sonde_array* array =
      sonde_type_bytes(type) > 0 ? array_create(name, components, tuples, false) : NULL;
  if (!array)
    return NULL;
  const size_t bytes = (size_t)(tuples * components * sonde_type_bytes(type));
  void* values = NULL;
  if (host && host->allocate) {
    values = host->allocate(host->user, type, components, tuples, &array->owner);
    array->release = values ? host->release : NULL;
    if (values && !sonde_count_host_memory(values, bytes, &array->counted))
      values = NULL;
  } else {
    values = array->memory = sonde_take_memory(bytes);
  }
  if (!values)
    return given_up(array);
  for (int i = 0; i < components; ++i)
    array->fields[i] = sonde_field_component(values, type, tuples, 1, 1, components, i);
  return array;
}

sonde_array* sonde_array_copy(const char* name, sonde_type type, int components, int64_t tuples,
                              const void* values) {
  sonde_array* array = array_allocate(NULL, name, type, components, tuples);
  if (array && tuples > 0)
    memcpy(array->memory, values, (size_t)(tuples * components * sonde_type_bytes(type)));
  return array;
}

sonde_array* sonde_array_copy_texts(const char* name, int components, int64_t tuples,
                                    const char* const* texts) {
  sonde_array* array = array_create(name, components, tuples, true);
  for (int64_t i = 0; array && i < tuples * components; ++i) {
    array->texts[i] = strdup(texts[i] ? texts[i] : "");
    if (!array->texts[i])
      return given_up(array);
  }
  return array;
}

bool array_name_component(sonde_array* array, int component, const char* name) {
  if (!array->component_names)
    array->component_names = calloc((size_t)array->components, sizeof(char*));
  if (!array->component_names)
    return false;
  free(array->component_names[component]);
  array->component_names[component] = strdup(name);
  return array->component_names[component] != NULL;
}

static sonde_array* with_component_names(sonde_array* array, const sonde_array* model) {
  for (int i = 0; array && model->component_names && i < model->components; ++i)
    if (model->component_names[i] && !array_name_component(array, i, model->component_names[i]))
      return given_up(array);
  return array;
}

sonde_array* array_alias(const sonde_array* array, const char* name) {
  sonde_array* alias =
      sonde_array_borrow(name, array->components, array->fields, array->owner, NULL);
  if (alias)
    alias->original = array_retain(array);
  return with_component_names(alias, array);
}

/* Byte for byte, since the kernels' copies write only floats and bytes. */
static void pack_component(const sonde_field* from, char* to, int64_t to_stride) {
  const int64_t bytes = sonde_type_bytes(from->type);
  for (int64_t k = 0; k < from->size[2]; ++k)
    for (int64_t j = 0; j < from->size[1]; ++j) {
      const char* row =
          (const char*)from->data + (j * from->stride[1] + k * from->stride[2]) * bytes;
      const int64_t run = from->stride[0] == 1 && to_stride == 1 ? from->size[0] : 1;
      for (int64_t i = 0; i < from->size[0]; i += run, to += run * to_stride * bytes)
        memcpy(to, row + i * from->stride[0] * bytes, (size_t)(run * bytes));
    }
}

sonde_array* array_deep_copy(const sonde_array* array) {
  if (array->texts)
    return sonde_array_copy_texts(array->name, array->components, array->tuples,
                                  (const char* const*)array->texts);
  sonde_array* copy =
      array_allocate(NULL, array->name, array->fields->type, array->components, array->tuples);
  for (int i = 0; copy && i < array->components; ++i)
    if (array->fields[i].data)
      pack_component(&array->fields[i], copy->fields[i].data, array->components);
    else if (array->tuples > 0)
      copy->fields[i] = array->fields[i];
  return with_component_names(copy, array);
}

double array_number(const sonde_array* array, int64_t value) {
  const int64_t tuple = array->components == 1 ? value : value / array->components;
  const sonde_field* field = &array->fields[value - tuple * array->components];
  if (field->data && field->size[0] == array->tuples) {
    const int64_t at = tuple * field->stride[0];
    if (field->type == SONDE_FLOAT32)
      return ((const float*)field->data)[at];
    if (field->type == SONDE_FLOAT64)
      return ((const double*)field->data)[at];
    if (field->type == SONDE_UINT8)
      return ((const uint8_t*)field->data)[at];
  }
  double number = 0.0;
  sonde_field_read(field, tuple, 1, SONDE_FLOAT64, &number);
  return number;
}

const char* sonde_array_name(const sonde_array* array) { return array->name; }
int sonde_array_components(const sonde_array* array) { return array->components; }
int64_t sonde_array_tuples(const sonde_array* array) { return array->tuples; }
void* sonde_array_owner(const sonde_array* array) { return array->owner; }

const sonde_field* sonde_array_field(const sonde_array* array, int component) {
  return array && array->fields && component >= 0 && component < array->components
             ? &array->fields[component]
             : NULL;
}

const char* sonde_array_text(const sonde_array* array, int64_t value) {
  return array && array->texts && value >= 0 && value < array->tuples * array->components
             ? array->texts[value]
             : NULL;
}

const char* sonde_array_component_name(const sonde_array* array, int component) {
  return array->component_names && component >= 0 && component < array->components
             ? array->component_names[component]
             : NULL;
}

/* ---- Sets ---- */

static int64_t place_of(const sonde_arrays* arrays, const char* name) {
  int64_t i = 0;
  while (i < arrays->count && strcmp(arrays->at[i]->name, name) != 0)
    ++i;
  return i;
}

const sonde_array* arrays_find(const sonde_arrays* arrays, const char* name) {
  const int64_t i = place_of(arrays, name);
  return i < arrays->count ? arrays->at[i] : NULL;
}

static void hand_over_roles(sonde_arrays* arrays, const sonde_array* from, const sonde_array* to) {
  for (int role = 0; role < ROLES; ++role)
    if (arrays->roles[role] == from)
      arrays->roles[role] = to;
}

bool arrays_put(sonde_arrays* arrays, sonde_array* array) {
  if (!array)
    return false;
  const int64_t i = *array->name ? place_of(arrays, array->name) : arrays->count;
  if (i < arrays->count) {
    hand_over_roles(arrays, arrays->at[i], array);
    array_release(arrays->at[i]);
  } else {
    sonde_array** more = realloc(arrays->at, (size_t)(i + 1) * sizeof(sonde_array*));
    if (!more) {
      array_release(array);
      return false;
    }
    arrays->at = more;
    ++arrays->count;
  }
  arrays->at[i] = array;
  return true;
}

bool arrays_add_missing(sonde_arrays* arrays, const sonde_arrays* more) {
  for (int64_t i = 0; i < more->count; ++i)
    if ((!*more->at[i]->name || !arrays_find(arrays, more->at[i]->name)) &&
        !arrays_put(arrays, array_retain(more->at[i])))
      return false;
  return true;
}

void arrays_remove(sonde_arrays* arrays, const char* name) {
  const int64_t i = place_of(arrays, name);
  if (i == arrays->count)
    return;
  hand_over_roles(arrays, arrays->at[i], NULL);
  array_release(arrays->at[i]);
  memmove(arrays->at + i, arrays->at + i + 1, (size_t)(--arrays->count - i) * sizeof(sonde_array*));
}

void arrays_clear(sonde_arrays* arrays) {
  for (int64_t i = 0; i < arrays->count; ++i)
    array_release(arrays->at[i]);
  free(arrays->at);
  *arrays = (sonde_arrays){0};
}
