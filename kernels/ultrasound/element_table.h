/* The table of what an element's height does to a wave. strip_physics.h says how it is read. */
#ifndef SONDE_ACOUSTICS_ELEMENT_TABLE_H
#define SONDE_ACOUSTICS_ELEMENT_TABLE_H

#include "ultrasound/job.h"

#include <sonde/transducer.h>

/* A point as a table sees it: the least distance in x and z from any element, and the greatest
 * along y from an element's centre. */
typedef struct table_view {
  float across, along;
} table_view;

/* The points that a table can serve. They depend on the probe and the medium alone. */
typedef struct table_domain {
  int32_t strips; /* in an element; 0 if the probe has no table */
  float least_across;
  float most_tangent; /* of `along` over `across` */
} table_domain;

table_domain sonde_table_domain(const sonde_probe* probe, const propagation* medium);

/* Gives the caller sole use of a table that reaches to the given limits: the one that the probe has
 * kept, if that will do. No value depends on how far a table reaches. */
sonde_status sonde_borrow_table(sonde_context* context, const sonde_probe* probe,
                                const propagation* medium, table_domain needed,
                                element_table** table);
/* Both take a NULL table. */
void sonde_return_table(const sonde_probe* probe, element_table* table);
void sonde_destroy_table(element_table* table);

#endif
