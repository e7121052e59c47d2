#include "filters/solar/ray_gas_vectors.h"

#include "filters/solar/ray_gas_arrays.h"
#include "filters/solar/ray_gas_units.h"

enum {
  BASIS_AUTO,
  BASIS_CARTESIAN,
  BASIS_LOCAL
};

static bool lacks_components(const sonde_vector_parts* parts) {
  return parts->count > 0 && parts->count < 3 && parts->basis != NAMED_WHOLE;
}

bool has_all_components(sonde_job* job, const sonde_scene* scene, const sonde_vector_parts* parts) {
  if (!lacks_components(parts))
    return true;
  bool is_solid = false;
  for (int64_t b = 0; b < scene->input->blocks.count; ++b) {
    const int64_t* nodes = scene->input->blocks.at[b]->extent.size;
    const int64_t least = parts->at->place == SONDE_ON_CELLS ? 2 : 1;
    is_solid |= nodes[0] > least && nodes[1] > least && nodes[2] > least;
  }
  return parts->count == 2 && (scene->gas.lattices.was_revolved || !team_any(job, is_solid));
}

/* Collective. */
static void require_complete(sonde_job* job, const sonde_scene* scene, const char* option,
                             const sonde_vector_parts* parts) {
  if (!has_all_components(job, scene, parts))
    fail(job,
         "Input has '%s', but not all components of that vector. Give %s the names of three "
         "scalars, with blanks between them, or set it to None.",
         names_of_parts(job, parts), option);
}

sonde_vector_parts select_vector_parts(sonde_job* job, const sonde_scene* scene, const char* option,
                                       const char* selected, const char* name, const char* usual) {
  if (selects_none(selected))
    return (sonde_vector_parts){0};
  const bool searches = is_left_open(scene->input, selected, name);
  const sonde_vector_parts parts = searches ? usual_vector(job, scene->input, usual)
                                            : chosen_vector(job, scene->input, selected);
  if (parts.count == 0 && !searches)
    fail(job,
         "%s is '%s', which is no vector of Input. Choose an array of three components, or name "
         "three scalars with blanks between them.",
         option, selected);
  require_complete(job, scene, option, &parts);
  return parts;
}

/* The chart to whose local basis the vector must be turned; Cartesian if it stays as it is. */
static sonde_chart chart_to_turn_to(const sonde_scene* scene, sonde_named_basis named) {
  const sonde_lattices* lattices = &scene->gas.lattices;
  const bool has_cartesian_points = lattices->chart != CHART_CARTESIAN;
  /* PLUTO and Idefix write numbered components in the local basis, and MPI-AMRVAC in world axes. */
  const bool seems_cartesian =
      named == NAMED_CARTESIAN ||
      (has_cartesian_points &&
       (named == NAMED_WHOLE || (named == NAMED_BY_NUMBER && !lattices->was_structured)));
  const int basis = scene->gas.settings->vector_basis;
  if (basis == BASIS_AUTO ? !seems_cartesian : basis == BASIS_LOCAL)
    return CHART_CARTESIAN;
  if (has_cartesian_points)
    return lattices->chart;
  const int system =
      scene->gas.system != UNKNOWN_SYSTEM ? scene->gas.system : noted_system(&scene->input->notes);
  return system == SONDE_SPHERICAL     ? CHART_SPHERICAL
         : system == SONDE_CYLINDRICAL ? CHART_CYLINDRICAL
                                       : CHART_CARTESIAN;
}

typedef struct found_vector {
  sonde_vector_parts parts;
  bool is_momentum;
  bool is_unasked; /* found under a code's name */
  double scale;
} found_vector;

/* Collective. */
static found_vector find_vector(sonde_job* job, const sonde_scene* scene,
                                sonde_plasma_quantity which, const sonde_vector_setting* setting) {
  const char *name = plasma_names[which], *momentum = scene->gas.settings->momentum;
  const bool has_default = text_is(setting->array, name);
  const bool searches = is_left_open(scene->input, setting->array, name) &&
                        dot(setting->constant, setting->constant) == 0.0;
  found_vector found = {.is_unasked = searches};
  if (which == PLASMA_VELOCITY && has_default && !selects_none(momentum) &&
      !text_is(momentum, "Momentum"))
    found = (found_vector){
        select_vector_parts(job, scene, "MomentumArray", momentum, "Momentum", MOMENTUM_NAMES),
        true};
  else if (searches)
    found.parts =
        usual_vector(job, scene->input, which == PLASMA_VELOCITY ? VELOCITY_NAMES : FIELD_NAMES);
  else if (!selects_none(setting->array))
    found.parts = chosen_vector(job, scene->input, setting->array);
  if (searches && which == PLASMA_VELOCITY && found.parts.count == 0 && !selects_none(momentum)) {
    found.parts = usual_vector(job, scene->input, MOMENTUM_NAMES);
    found.is_momentum = true;
  }
  found.scale = given_plasma_scale(job, scene, which, found.parts.at->array);
  if (isnan(found.scale) && which == PLASMA_MAGNETIC_FIELD && scene->gas.has_code_units)
    found.scale = field_in_code_units(scene);
  return found;
}

/* Collective. */
static void add_vector(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                       const found_vector* found, const sonde_vector_setting* setting) {
  const sonde_quantity* density = &scene->plasma[PLASMA_DENSITY];
  const char* array = found->parts.count ? names_of_parts(job, &found->parts) : setting->array;
  const sonde_chart chart = chart_to_turn_to(scene, found->parts.basis);
  if (found->parts.count > 1 ||
      (found->parts.count == 1 && (found->is_momentum || chart != CHART_CARTESIAN))) {
    array = text_of(job, "%s%s%s", array, found->is_momentum ? " over the density" : "",
                    chart != CHART_CARTESIAN ? " in the local basis" : "");
    const sonde_vector_formula formula = {array, found->parts, found->is_momentum ? density : NULL,
                                          chart, scene->gas.lattices.was_revolved};
    scene->input = input_with_vector(
        job, scene->input, which == PLASMA_VELOCITY ? DERIVED_VELOCITY : DERIVED_MAGNETIC_FIELD,
        &formula);
  }
  set_plasma(scene, which,
             input_select(job, scene->input, plasma_names[which], array, setting->constant, 3),
             found->scale);
}

void scene_find_vector(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                       const sonde_vector_setting* setting) {
  const char* name = plasma_names[which];
  const found_vector found = find_vector(job, scene, which, setting);
  require_complete(job, scene, text_of(job, "%sArray", name), &found.parts);
  if (found.is_unasked && found.parts.count > 0 && isnan(found.scale))
    fail(
        job,
        "Input has '%s' in a simulation's own unit. Set %sScale to use it, or set %sArray to None.",
        names_of_parts(job, &found.parts), name, name);
  add_vector(job, scene, which, &found, setting);
  require_known_unit(job, scene, which);
}

void scene_find_optional_velocity(sonde_job* job, sonde_scene* scene, const char* selected) {
  sonde_vector_setting setting = {selected};
  found_vector found = find_vector(job, scene, PLASMA_VELOCITY, &setting);
  found.is_unasked |= strcmp(selected, "Velocity") == 0 && is_in_code_units(job, scene, "Velocity");
  if (found.is_unasked &&
      (isnan(found.scale) || !has_all_components(job, scene, &found.parts) ||
       found.parts.at->place != common_place(job, scene->plasma, PLASMA_VELOCITY)))
    found.parts = (sonde_vector_parts){0};
  require_complete(job, scene, "VelocityArray", &found.parts);
  if (found.is_unasked && found.parts.count == 0 && input_has_array(scene->input, selected))
    setting.array = "None";
  add_vector(job, scene, PLASMA_VELOCITY, &found, &setting);
  require_known_unit(job, scene, PLASMA_VELOCITY);
}
