/* The files of Liebgott and others, "Plane-Wave Imaging Challenge in Medical Ultrasound". */
#include "filters/io/channel_file.h"

channel_file picmus_read(sonde_job* job, const sonde_hdf5_file* hdf5) {
  channel_file file = channel_file_at(job, hdf5, PICMUS_GROUP);
  read_element_table(job, hdf5, PICMUS_GROUP "/probe_geometry", 3, &file);
  const sonde_numbers angles = hdf5_numbers(job, hdf5, PICMUS_GROUP "/angles");
  add_transmits(job, &file, angles.count);
  for (int64_t i = 0; i < angles.count; ++i)
    set_plane_wave(&file, i, (double[]){sin(angles.at[i]), 0.0, cos(angles.at[i])}, 0.0);
  return file;
}
