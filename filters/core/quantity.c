/* Chooses an input's arrays, and views them. */
#include "filters/core/input.h"

#include "filters/core/text.h"

static const sonde_quantity* look_up(const sonde_input* input, const char* array) {
  for (int64_t i = 0; i < input->arrays.count; ++i)
    if (text_is(input->arrays.at[i].array, array))
      return &input->arrays.at[i];
  return NULL;
}

bool input_has_array(const sonde_input* input, const char* array) {
  return look_up(input, array) != NULL;
}

/* `option` is NULL for an array with a fixed name. */
static sonde_quantity resolve(sonde_job* job, const sonde_input* input, const char* option,
                              const char* array, int components) {
  const sonde_quantity* found = look_up(input, array);
  if (!found) {
    sonde_writing names = {0};
    for (int64_t i = 0; i < input->arrays.count; ++i)
      write_text(job, &names, "%s'%s'", i > 0 ? ", " : "", input->arrays.at[i].array);
    if (!names.at)
      fail(job, "%s has no arrays, and %s needs one. Connect data that hold it.", input->name,
           text_or(option, array));
    if (!option)
      fail(job, "%s has no array '%s', only %s. Connect data that hold it.", input->name, array,
           names.at);
    fail(job, "%s is '%s', but %s has no such array. Choose one of %s.", option, array, input->name,
         names.at);
  }
  if (components != ANY_COMPONENTS && found->components != components)
    fail(job,
         "The array '%s' has %d component(s), but %s needs %d. Choose another array, or make one "
         "with the Calculator.",
         array, found->components, text_or(option, "this filter"), components);
  return *found;
}

static bool takes_constant(const sonde_input* input, const char* name, const char* selected) {
  return !*selected || text_is(selected, "None") ||
         (text_is(selected, name) && !input_has_array(input, name));
}

sonde_quantity input_select(sonde_job* job, const sonde_input* input, const char* name,
                            const char* selected, const double* constant, int components) {
  if (!takes_constant(input, name, selected))
    return resolve(job, input, text_of(job, "%sArray", name), selected, components);
  sonde_quantity quantity = {.components = components};
  memcpy(quantity.constant, constant, (size_t)components * sizeof *constant);
  return quantity;
}

sonde_quantity input_select_optional(sonde_job* job, const sonde_input* input, const char* name,
                                     const char* selected, int components) {
  if (takes_constant(input, name, selected))
    return (sonde_quantity){0};
  return resolve(job, input, text_of(job, "%sArray", name), selected, components);
}

sonde_quantity input_select_required(sonde_job* job, const sonde_input* input, const char* name,
                                     const char* selected, int components) {
  if (text_is(selected, "Auto") && !input_has_array(input, selected) && input->arrays.count > 0) {
    int64_t active = 0;
    while (active < input->arrays.count && !input->arrays.at[active].is_active)
      ++active;
    selected = input->arrays.at[active < input->arrays.count ? active : 0].array;
  }
  return resolve(job, input, text_of(job, "%sArray", name), selected, components);
}

sonde_quantity input_require(sonde_job* job, const sonde_input* input, const char* array,
                             int components) {
  return resolve(job, input, NULL, array, components);
}

const sonde_array* quantity_find(sonde_job* job, const sonde_quantity* quantity,
                                 const sonde_block* block) {
  const sonde_array* array = arrays_find(&block->arrays[quantity->place], quantity->array);
  if (!array || !array->fields || array->components != quantity->components)
    fail(job,
         "Only some blocks have the array '%s' with %d component(s). Give it to all, or pick them "
         "with Extract Block.",
         quantity->array, quantity->components);
  return array;
}

/* Flags the samples that have the bit `flag` in `marks`, or with a flag of 0 those that are 0.
 * `hidden` is NULL until there is one. */
static uint8_t* hide(sonde_job* job, uint8_t* hidden, const sonde_array* marks, int flag,
                     const int64_t size[3], sonde_box box) {
  if (!marks || !marks->fields)
    return hidden;
  const int64_t count = box_count(box);
  const sonde_field window = field_window(fields_of_array(job, marks, size).at[0], box);
  uint8_t *found = job_allocate(job, count, 1), any = 0;
  sonde_field_read(&window, 0, count, SONDE_UINT8, found);
  for (int64_t i = 0; i < count; ++i) {
    found[i] = (flag ? (found[i] & flag) != 0 : found[i] == 0) | (hidden ? hidden[i] : 0);
    any |= found[i];
  }
  job_free(any ? hidden : found);
  return any ? found : hidden;
}

sonde_fields quantity_view(sonde_job* job, const sonde_quantity* quantity, const sonde_block* block,
                           sonde_place place, const int64_t size[3], sonde_box box) {
  const sonde_fields stored =
      quantity->array
          ? fields_window(job, fields_of_array(job, quantity_find(job, quantity, block), size), box)
          : fields_constant(job, quantity->constant, quantity->components);
  if (!quantity->array && !quantity->fills_hidden)
    return stored;
  const sonde_arrays* arrays = &block->arrays[place];
  uint8_t* hidden =
      hide(job, NULL, block_ghost_flags(block, place),
           place == SONDE_ON_POINTS ? GHOST_HIDDEN_POINT : GHOST_HIDDEN_CELL, size, box);
  hidden = hide(job, hidden, arrays_find(arrays, VALID_POINT_MASK), 0, size, box);
  if (quantity->hides_invalid)
    hidden = hide(job, hidden, arrays_find(arrays, "Valid"), 0, size, box);
  if (!hidden)
    return stored;

  const sonde_fields copy =
      fields_allocate(job, box.size, quantity->components,
                      quantity->array && !quantity->needs_double ? SONDE_FLOAT32 : SONDE_FLOAT64);
  const double filling = quantity->fills_hidden ? quantity->where_hidden : NAN;
  for (int component = 0; component < copy.count; ++component) {
    field_copy(stored.at[component], copy.at[component]);
    for (int64_t i = 0, count = box_count(box); i < count; ++i)
      if (hidden[i])
        sonde_field_write(&copy.at[component], i, 1, SONDE_FLOAT64, &filling);
  }
  job_free(hidden);
  job_free(stored.memory);
  return copy;
}

sonde_place common_place(sonde_job* job, const sonde_quantity* quantities, int64_t count) {
  static const char* const names[] = {"point", "cell"};
  const sonde_quantity* first = NULL;
  for (int64_t i = 0; i < count; ++i) {
    const sonde_quantity* quantity = &quantities[i];
    if (!quantity->array)
      continue;
    first = first ? first : quantity;
    if (quantity->place != first->place)
      fail(job, "'%s' is %s data, but '%s' is %s data. Apply Cell Data to Point Data first.",
           first->array, names[first->place], quantity->array, names[quantity->place]);
  }
  return first ? first->place : SONDE_ON_POINTS;
}
