/* Views the arrays and constants that a stage has selected. */
#include "filters/core/input.h"

#include "filters/core/text.h"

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
  if (!hidden && !quantity_is_scaled(quantity))
    return stored;

  const sonde_fields copy =
      fields_allocate(job, box.size, quantity->components,
                      quantity->array && !quantity->needs_double ? SONDE_FLOAT32 : SONDE_FLOAT64);
  const double filling = quantity->fills_hidden ? quantity->where_hidden : NAN;
  for (int component = 0; component < copy.count; ++component) {
    field_copy_scaled(stored.at[component], quantity_is_scaled(quantity) ? quantity->scale : 1.0,
                      copy.at[component]);
    for (int64_t i = 0, count = box_count(box); hidden && i < count; ++i)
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
