#include "filters/core/team.h"
#include "filters/core/text.h"

static int64_t padded(int64_t bytes) { return (bytes + 7) / 8 * 8; }

void* message_extend(sonde_job* job, sonde_message* message, int64_t bytes) {
  message->bytes = job_reserve(job, message->bytes, message->size + padded(bytes), 1);
  char* start = message->bytes + message->size;
  memset(start + bytes, 0, (size_t)(padded(bytes) - bytes));
  message->size += padded(bytes);
  return start;
}

const void* message_consume(sonde_job* job, sonde_message* message, int64_t bytes) {
  if (bytes < 0 || padded(bytes) > message->size - message->position)
    fail(job, "The ranks disagree about this filter. Give it the same properties on every rank.");
  const char* start = message->bytes ? message->bytes + message->position : NULL;
  message->position += padded(bytes);
  return start;
}

bool message_equals(const sonde_message* a, const sonde_message* b) {
  return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, (size_t)a->size) == 0);
}

void message_put_count(sonde_job* job, sonde_message* message, int64_t count) {
  MESSAGE_PUT(job, message, count);
}

int64_t message_take_count(sonde_job* job, sonde_message* message) {
  int64_t count = 0;
  MESSAGE_TAKE(job, message, count);
  return count;
}

static void put_bytes(sonde_job* job, sonde_message* message, const void* bytes, int64_t count) {
  if (count > 0)
    memcpy(message_extend(job, message, count), bytes, (size_t)count);
}

void message_put_numbers(sonde_job* job, sonde_message* message, const double* values,
                         int64_t count) {
  message_put_count(job, message, count);
  put_bytes(job, message, values, count * (int64_t)sizeof *values);
}

sonde_numbers message_take_numbers(sonde_job* job, sonde_message* message) {
  const int64_t count = message_take_count(job, message);
  return (sonde_numbers){(double*)message_consume(job, message, count * (int64_t)sizeof(double)),
                         count};
}

void message_put_text(sonde_job* job, sonde_message* message, const char* text) {
  const int64_t bytes = (int64_t)strlen(text) + 1;
  message_put_count(job, message, bytes);
  put_bytes(job, message, text, bytes);
}

const char* message_take_text(sonde_job* job, sonde_message* message) {
  return message_consume(job, message, message_take_count(job, message));
}

enum {
  TYPE_OF_TEXTS = -1
};

static void release_array(void* array) { array_release(array); }

static void put_values(sonde_job* job, sonde_message* message, const sonde_array* array) {
  sonde_array* packed = array_deep_copy(array);
  if (!packed)
    fail_for_memory(job);
  void* held = job_defer(job, release_array, packed);
  put_bytes(job, message, packed->memory,
            array->tuples * array->components * sonde_type_bytes(array->fields->type));
  job_free(held);
}

void message_put_arrays(sonde_job* job, sonde_message* message, const sonde_arrays* arrays) {
  message_put_count(job, message, arrays->count);
  for (int64_t i = 0; i < arrays->count; ++i) {
    const sonde_array* array = arrays->at[i];
    message_put_text(job, message, array->name);
    message_put_count(job, message, array->texts ? TYPE_OF_TEXTS : (int)array->fields->type);
    message_put_count(job, message, array->components);
    message_put_count(job, message, array->tuples);
    if (!array->texts)
      put_values(job, message, array);
    for (int64_t value = 0; array->texts && value < array->tuples * array->components; ++value)
      message_put_text(job, message, array->texts[value]);
    for (int component = 0; component < array->components; ++component)
      message_put_text(job, message, text_or(sonde_array_component_name(array, component), ""));
  }
}

static sonde_array* take_array(sonde_job* job, sonde_message* message) {
  const char* name = message_take_text(job, message);
  const int type = (int)message_take_count(job, message);
  const int components = (int)message_take_count(job, message);
  const int64_t tuples = message_take_count(job, message), count = tuples * components;
  if (type != TYPE_OF_TEXTS)
    return sonde_array_copy(name, type, components, tuples,
                            message_consume(job, message, count * sonde_type_bytes(type)));
  const char** texts = NEW(job, const char*, count);
  for (int64_t value = 0; value < count; ++value)
    texts[value] = message_take_text(job, message);
  return sonde_array_copy_texts(name, components, tuples, texts);
}

void message_take_arrays(sonde_job* job, sonde_message* message, sonde_arrays* arrays) {
  for (int64_t left = message_take_count(job, message); left > 0; --left) {
    sonde_array* array = take_array(job, message);
    if (!arrays_put(arrays, array))
      fail_for_memory(job);
    for (int component = 0; component < array->components; ++component) {
      const char* name = message_take_text(job, message);
      if (*name && !array_name_component(array, component, name))
        fail_for_memory(job);
    }
  }
}
