/* This rank's share of the scatterers of a pulse echo. */
#ifndef SONDE_FILTERS_SCATTERERS_H
#define SONDE_FILTERS_SCATTERERS_H

#include "filters/ultrasound/probe.h"

#include <sonde/carrier.h>

/* Positions are in the world, in the input's unit. */
typedef LIST(sonde_moving_scatterer) sonde_scatterer_list;

typedef enum sonde_scene_kind {
  SCENE_POINTS, /* they are the scatterers */
  SCENE_IMAGE,
  SCENE_MESH
} sonde_scene_kind;

enum scene_quantity {
  SCENE_REFLECTIVITY,
  SCENE_MOTION, /* the displacement, or in an ensemble the velocity */
  SCENE_QUANTITIES
};

typedef struct sonde_scene {
  const sonde_input* input;
  const sonde_placed_probe* probe;
  sonde_scene_kind kind;
  int dimension;                /* of a mesh's cells */
  double unit;                  /* mm */
  sonde_speckle_params speckle; /* with the wavelength in that unit */
  sonde_quantity quantities[SCENE_QUANTITIES];
  sonde_volume image;
  sonde_reach reach; /* in the probe's frame */
} sonde_scene;

/* Collective. Fills in the kind and the dimension. `as_points` takes a mesh's points. */
void classify_scene(sonde_job* job, sonde_scene* scene, bool as_points);
/* Collective, once the quantities are chosen. Fills in the image and the reach. */
void survey_scene(sonde_job* job, sonde_scene* scene);

/* Collective. The motion is taken as their velocity. */
sonde_scatterer_list scatterers_of_points(sonde_job* job, const sonde_scene* scene);
/* Collective. Speckle, moved by the displacement. */
sonde_scatterer_list speckle_of_image(sonde_job* job, const sonde_scene* scene);
sonde_scatterer_list speckle_of_mesh(sonde_job* job, const sonde_scene* scene);

/* Where the share of a rank starts among `total`. */
static inline int64_t share_start(const sonde_job* job, int64_t total, int rank) {
  return total * rank / team_size(job);
}
/* Appends some of an image's speckle, at rest. */
void append_speckle(sonde_job* job, const sonde_speckle_params* params, const sonde_tissue* tissue,
                    int64_t first, int64_t count, sonde_scatterer_list* list);
/* A view for the kernels. */
sonde_scatterers scatterers_view(sonde_job* job, sonde_scatterer_list list, double unit);

#endif
