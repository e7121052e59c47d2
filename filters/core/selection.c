/* Finds the arrays that a stage's options name, and keeps account of what stood in for them. */
#include "filters/core/stage_state.h"

#include <ctype.h>

static int next_letter(const char** name) {
  *name += strspn(*name, " _");
  return **name ? tolower((unsigned char)*(*name)++) : 0;
}

bool is_spelled_like(const char* a, const char* b) {
  for (int letter = next_letter(&a); letter == next_letter(&b); letter = next_letter(&a))
    if (letter == 0)
      return true;
  return false;
}

const sonde_quantity* input_find_array(const sonde_input* input, const char* array) {
  const sonde_quantity* alike = NULL;
  for (int64_t i = 0; array && i < input->arrays.count; ++i) {
    const sonde_quantity* next = &input->arrays.at[i];
    if (text_is(next->array, array))
      return next;
    alike = !alike && is_spelled_like(next->array, array) ? next : alike;
  }
  return alike;
}

static _Noreturn void refuse_absent(sonde_job* job, const sonde_input* input, const char* option,
                                    const char* array) {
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

/* `option` is NULL for an array with a fixed name. */
static sonde_quantity resolve(sonde_job* job, const sonde_input* input, const char* option,
                              const char* array, int components) {
  const sonde_quantity* found = input_find_array(input, array);
  if (!found)
    refuse_absent(job, input, option, array);
  for (int64_t i = 0; i < input->arrays.count && !text_is(found->array, array); ++i) {
    const char* other = input->arrays.at[i].array;
    if (!text_is(other, found->array) && is_spelled_like(other, array))
      fail(job, "%s has no array '%s', but both '%s' and '%s'. %s%s.", input->name, array,
           found->array, other, option ? "Choose one as " : "Rename one", text_or(option, ""));
  }
  if (components != ANY_COMPONENTS && found->components != components)
    fail(job,
         "The array '%s' has %d component(s), but %s needs %d. Choose another array, or make one "
         "with the Calculator.",
         found->array, found->components, text_or(option, "this filter"), components);
  return *found;
}

static void note_source(sonde_job* job, const char* name, const sonde_quantity* quantity) {
  sonde_writing line = {0};
  write_text(job, &line, "%s: %s", name,
             quantity->array        ? text_of(job, "array %s", quantity->array)
             : quantity->components ? "constant"
                                    : "none");
  if (quantity->array && quantity_is_scaled(quantity))
    write_text(job, &line, " times %g", quantity->scale);
  for (int i = 0; !quantity->array && i < quantity->components; ++i)
    write_text(job, &line, " %g", quantity->constant[i]);
  if (texts_find(job->sources, line.at) < 0)
    keep_text(job, &job->sources, line.at, &job->lasting);
}

/* The array, or else `otherwise`. */
static sonde_quantity select_or(sonde_job* job, const sonde_input* input, const char* name,
                                const char* selected, int components, sonde_quantity otherwise) {
  const char* option = text_of(job, "%sArray", name);
  sonde_setting* selector = find_setting(job->stage, option);
  const bool is_absent = text_is(selected, name) && !input_has_array(input, name);
  if (is_absent && selector && selector->has_found_array)
    fail(job,
         "%s no longer has the array '%s', which this stage has been using. Choose its new name as "
         "%s, or None to do without it.",
         input->name, name, option);
  sonde_quantity quantity = is_absent || !*selected || text_is(selected, "None")
                                ? otherwise
                                : resolve(job, input, option, selected, components);
  apply_array_unit(job, input, name, &quantity);
  if (selector && job->is_running) {
    selector->has_found_array |= quantity.array != NULL;
    note_source(job, name, &quantity);
  }
  return quantity;
}

sonde_quantity input_select(sonde_job* job, const sonde_input* input, const char* name,
                            const char* selected, const double* constant, int components) {
  sonde_quantity everywhere = {.components = components};
  memcpy(everywhere.constant, constant, (size_t)components * sizeof *constant);
  return select_or(job, input, name, selected, components, everywhere);
}

sonde_quantity input_select_optional(sonde_job* job, const sonde_input* input, const char* name,
                                     const char* selected, int components) {
  return select_or(job, input, name, selected, components, (sonde_quantity){0});
}

sonde_quantity input_select_required(sonde_job* job, const sonde_input* input, const char* name,
                                     const char* selected, int components) {
  if (text_is(selected, "Auto") && !input_has_array(input, selected) && input->arrays.count > 0) {
    int64_t active = 0;
    while (active < input->arrays.count && !input->arrays.at[active].is_active)
      ++active;
    selected = input->arrays.at[active < input->arrays.count ? active : 0].array;
  }
  sonde_quantity quantity =
      resolve(job, input, text_of(job, "%sArray", name), selected, components);
  apply_array_unit(job, input, name, &quantity);
  if (job->is_running)
    note_source(job, name, &quantity);
  return quantity;
}

sonde_quantity input_require(sonde_job* job, const sonde_input* input, const char* array,
                             int components) {
  return resolve(job, input, NULL, array, components);
}
