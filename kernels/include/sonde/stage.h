/* Sonde's stages, readers and writers, reached by name: set options, lend inputs, run, and take the
 * outputs. docs/reference/ lists the names. One thread at a time may use a stage. */
#ifndef SONDE_STAGE_H
#define SONDE_STAGE_H

#include <sonde/data.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sonde_stage sonde_stage;

/* Such as "StokesInversion". NULL after the last. */
SONDE_API const char* sonde_stage_name(int number);
/* NULL if no stage has this name, or memory ran out. The calls that give a status take NULL. */
SONDE_API sonde_stage* sonde_stage_create(const char* name);
SONDE_API void sonde_stage_destroy(sonde_stage* stage);

/* The stage's options, ports and help, as JSON. NULL if memory ran out. */
SONDE_API const char* sonde_stage_description(sonde_stage* stage);
/* One of the notes that stages hand on: its name, type, unit and meaning. False after the last. */
SONDE_API bool sonde_note_description(int number, const char* texts[4]);

/* ---- Options. Their ranges are checked when the stage runs. ---- */

/* A switch is 0 or 1. A choice is set by its number or by its name. A table is given row by row. */
SONDE_API sonde_status sonde_stage_set_numbers(sonde_stage* stage, const char* option,
                                               const double* values, int64_t count);
SONDE_API sonde_status sonde_stage_set_texts(sonde_stage* stage, const char* option,
                                             const char* const* texts, int64_t count);
SONDE_API sonde_status sonde_stage_set_number(sonde_stage* stage, const char* option, double value);
SONDE_API sonde_status sonde_stage_set_text(sonde_stage* stage, const char* option,
                                            const char* text);
/* These lengthen an option that is a list. Setting none empties it. */
SONDE_API sonde_status sonde_stage_add_numbers(sonde_stage* stage, const char* option,
                                               const double* values, int64_t count);
SONDE_API sonde_status sonde_stage_add_text(sonde_stage* stage, const char* option,
                                            const char* text);
/* These give the count, or -1 if there is no such option of that type. The values are the stage's,
 * and hold until the option is set. */
SONDE_API int64_t sonde_stage_numbers(const sonde_stage* stage, const char* option,
                                      const double** values);
SONDE_API int64_t sonde_stage_texts(const sonde_stage* stage, const char* option,
                                    const char* const** texts);

/* ---- Running ---- */

/* The stage keeps a reference. NULL disconnects the port. */
SONDE_API sonde_status sonde_stage_set_input(sonde_stage* stage, int port, sonde_data* data);
/* `time` picks a step of a series, and may be NULL. With several ranks this call is collective, and
 * all get the same status and message. */
SONDE_API sonde_status sonde_stage_run(sonde_stage* stage, const double* time);
/* Finds the outputs' grids and times without computing: an image output is then one block of the
 * whole grid. Its only array is an empty one like its active scalars, unless those are one float32.
 * Collective. */
SONDE_API sonde_status sonde_stage_describe(sonde_stage* stage);
/* This rank's part of an output of the last call; NULL after a failure. The stage holds it until
 * its next call: retain it to keep it. */
SONDE_API sonde_data* sonde_stage_output(const sonde_stage* stage, int port);
/* After describing: the count of a reader's time steps, or -1 if the outputs have the input's. */
SONDE_API int64_t sonde_stage_times(const sonde_stage* stage, const double** times);

/* The cause and the remedy of the last call's failure, or an empty text. */
SONDE_API const char* sonde_stage_error(const sonde_stage* stage);
/* The warnings of the last run. NULL after the last. */
SONDE_API const char* sonde_stage_warning(const sonde_stage* stage, int number);

#ifdef __cplusplus
}
#endif

#endif
