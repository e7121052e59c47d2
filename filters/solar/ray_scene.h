/* What the stages that trace rays share: the options for a simulation and a view of it, and the
 * scene that follows from them. docs/rays.md describes the view. */
#ifndef SONDE_FILTERS_RAY_SCENE_H
#define SONDE_FILTERS_RAY_SCENE_H

#include "filters/core/stage.h"
#include "filters/solar/ray_grid.h"

#define CM_PER_KM 1e5

typedef struct sonde_scene_settings {
  sonde_scalar_setting temperature, density;
  int vertical_axis, sides;
  double length_scale, temperature_scale, density_scale;
  sonde_view view;
  bool uses_pivot;
} sonde_scene_settings;
/* For INCLUDE(). */
extern const sonde_option scene_options[];

#define SIMULATION_PORT                                                                            \
  {                                                                                                \
    "Input", SONDE_PORT_DATA_SET,                                                                  \
        "A simulated atmosphere: an image or a rectilinear grid, with point or cell data, whole "  \
        "or in blocks."                                                                            \
  }
/* The row of an option such as VelocityScale. The range is the kernels'. */
#define PLASMA_SCALE_OPTION(name, member, unit_, help_)                                            \
  NUMBER(name, member, .least = 1e-36, .most = 1e36, .unit = (unit_), .recorded = (name),          \
         .flags = STAGE_READS_IT,                                                                  \
         .help = help_ " 0 takes what the input records, or else 1 if that is plausible.")
#define VELOCITY_SCALE_OPTION(member)                                                              \
  PLASMA_SCALE_OPTION("VelocityScale", member, "km/s", "One unit of the velocity: 1e-5 for cm/s.")

typedef enum sonde_plasma_quantity {
  PLASMA_TEMPERATURE,
  PLASMA_DENSITY,
  PLASMA_VELOCITY,
  PLASMA_MAGNETIC_FIELD,
  PLASMA_QUANTITIES
} sonde_plasma_quantity;

typedef struct sonde_scene {
  const sonde_input* input;
  sonde_quantity plasma[PLASMA_QUANTITIES];
  sonde_ray_grid grid;
  sonde_view view;
  /* The settings that are mere defaults, neither set nor recorded. Only these are doubted. */
  struct {
    bool length_scale, vertical_axis, scales[PLASMA_QUANTITIES];
  } guessed;

  /* From scene_frame(). */
  sonde_volume volume;
  sonde_grid_turn turn;
  sonde_grid image;

  double photosphere; /* from find_photosphere(); minus infinity without it */
} sonde_scene;

/* Collective. Plasma at rest and without a magnetic field. A stage may add those, and set the
 * view's pixel size, before it calls scene_frame(). */
sonde_scene scene_of(sonde_job* job, const sonde_scene_settings* settings);
/* `scale` is the value of the quantity's option, such as VelocityScale. */
void scene_set_plasma(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                      sonde_quantity quantity, double scale);
/* The same for the velocity or the magnetic field, from its options. Where those are left at their
 * defaults and no array has the quantity's name, it looks for the names that simulation codes use.
 */
void scene_find_vector(sonde_job* job, sonde_scene* scene, sonde_plasma_quantity which,
                       const sonde_vector_setting* setting, double scale);
/* Collective. Places the grid and the image. */
void scene_frame(sonde_job* job, const sonde_scene_settings* settings, sonde_scene* scene);

/* Records the view, and drops the notes that describe the simulation but not its image. */
void record_scene(sonde_job* job, const sonde_scene_settings* settings, const sonde_scene* scene);

#endif
