#include "filters/ultrasound/blood_velocity.h"

sonde_quantity select_velocity(sonde_job* job, const sonde_input* input, const char* name) {
  if ((text_is(name, "Velocity") || text_is(name, "Auto")) && !input_has_array(input, name)) {
    const char* only = NULL;
    bool unique = true;
    for (int64_t i = 0; i < input->arrays.count; ++i)
      if (input->arrays.at[i].components == 3 && !text_is(input->arrays.at[i].array, "Normals") &&
          !text_is(input->arrays.at[i].array, "Displacement")) {
        unique = unique && (!only || text_is(only, input->arrays.at[i].array));
        only = input->arrays.at[i].array;
      }
    name = unique && only ? only : "Velocity";
  }
  return quantity_hiding(input_select_required(job, input, "Velocity", name, 3), 0.0);
}
