/* A file of ultrasound channel data, whatever its layout: docs/channel-files.md. Lengths are in mm,
 * times in microseconds and frequencies in MHz, though the files have SI units. */
#ifndef SONDE_FILTERS_CHANNEL_FILE_H
#define SONDE_FILTERS_CHANNEL_FILE_H

#include "filters/io/hdf5_file.h"

#include <sonde/transducer.h>

/* Planes of samples by elements: one for each transmit of each frame. */
typedef struct channel_signal {
  int64_t samples, elements, planes;
  int parts; /* 2 if the values are complex */
  /* Fills each part's `count` planes. The second may be NULL. */
  void (*read)(sonde_job* job, const struct channel_signal* signal, int64_t first, int64_t count,
               float* const parts[2]);
  const void* source;
} channel_signal;

/* What a file does not tell is 0. */
typedef struct channel_file {
  const char* path;
  channel_signal signal;
  double sampling_frequency, start_time, sound_speed;
  double demodulation_frequency; /* 0 for RF */
  double prf;                    /* kHz */
  double frequency, bandwidth, cycles;
  double element_size[2], elevation_focus;
  sonde_element_pose* elements;
  int64_t transmits;
  double *delays, *weights;
} channel_file;

#define REFUSE_CHANNELS(job, file, format, ...)                                                    \
  fail_with(job, SONDE_ERROR_FILE, "'%s' " format, (file)->path, __VA_ARGS__)

/* The groups of class uff.channel_data. */
sonde_texts uff_groups(sonde_job* job, const sonde_hdf5_file* hdf5);
channel_file uff_read(sonde_job* job, const sonde_hdf5_file* hdf5, const char* group);

#define PICMUS_GROUP "US/US_DATASET0000"
channel_file picmus_read(sonde_job* job, const sonde_hdf5_file* hdf5);

/* Of a MAT file of any version. */
channel_file must_read(sonde_job* job, const char* path);

/* ---- What the layouts share ---- */

/* Of one dataset, or of two with the real and the imaginary part. */
channel_signal channel_signal_of(sonde_job* job, const sonde_hdf5_dataset* parts, int count);
/* Of `name`, or of `name`/real and `name`/imag. */
channel_signal channel_signal_at(sonde_job* job, const sonde_hdf5_file* hdf5, const char* name);
/* The rates, the clock and the speed of sound, which UFF and PICMUS name alike. */
channel_file channel_file_at(sonde_job* job, const sonde_hdf5_file* hdf5, const char* group);
/* Fills `elements` from a table of `columns` values for each: x, y, z, then two angles. Gives the
 * table, column after column. */
const double* read_element_table(sonde_job* job, const sonde_hdf5_file* hdf5, const char* name,
                                 int64_t columns, channel_file* file);
/* Room for `count` transmits, with weights of 1. Fails unless they divide the planes. */
void add_transmits(sonde_job* job, channel_file* file, int64_t count);
/* A plane wave along a unit vector, which passes the origin at `time`. */
void set_plane_wave(channel_file* file, int64_t transmit, const double direction[3], double time);

/* Fails on values that no scan has. */
void check_channel_file(sonde_job* job, const channel_file* file);
/* Fills in the frequency and the bandwidth, if the file lacks them. `plane` is one of its RF. */
void measure_band(sonde_job* job, channel_file* file, const float* plane);

#endif
