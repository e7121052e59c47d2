/* The text of a Pulseq file of version 1.5, in which equal events and shapes are stored once. */
#ifndef SONDE_FILTERS_PULSEQ_TEXT_H
#define SONDE_FILTERS_PULSEQ_TEXT_H

#include "filters/io/file.h"
#include "filters/io/pulseq_file.h"

/* It grows in the job's memory, so the job must not be rewound while it is in use. */
typedef struct pulseq_text pulseq_text;
pulseq_text* pulseq_text_new(sonde_job* job);

/* An entry of [RF], [GRADIENTS] or [ADC], indexed as in pulseq_file.h. */
typedef struct pulseq_entry {
  pulseq_section section;
  double at[RF_USE + 1];
} pulseq_entry;

/* These give the id. */
int pulseq_add_entry(sonde_job* job, pulseq_text* text, const pulseq_entry* entry);
/* The values are kept to 1e-9. */
int pulseq_add_shape(sonde_job* job, pulseq_text* text, const double* values, int64_t count);
/* From a magnitude and a phase for each channel. The id is that of a list in [EXTENSIONS]. */
int pulseq_add_shim(sonde_job* job, pulseq_text* text, const double* polar, int channels);

/* The ids of a block's events; 0 for none. */
typedef struct pulseq_block_ids {
  int rf, gradients[3], adc, extension;
} pulseq_block_ids;
void pulseq_add_block(sonde_job* job, pulseq_text* text, int64_t rasters, pulseq_block_ids ids);

/* Adds a line to [DEFINITIONS]. */
void pulseq_define(sonde_job* job, pulseq_text* text, const char* key, const double* values,
                   int count);

/* Writes the whole text, with its signature. */
void pulseq_save(sonde_job* job, const pulseq_text* text, sonde_new_file* file);

#endif
