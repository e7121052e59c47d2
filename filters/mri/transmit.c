#include "filters/mri/transmit.h"

sonde_quantity transmit_select(sonde_job* job, const char* selected) {
  return input_select_optional(job, job_input(job, 0), "B1Maps", selected, ANY_COMPONENTS);
}

void transmit_check(sonde_job* job, const sonde_quantity* maps, const sonde_shims* shims) {
  if (maps->components % 2 != 0)
    fail(job,
         "The array '%s' has %d component(s), but B1MapsArray needs two for each transmit channel. "
         "Choose another array, or None. A real map goes into B1ScaleArray.",
         maps->array, maps->components);
  if (shims->count > 0 && !maps->array)
    fail(job,
         "Waveform has RF shims for %d transmit channel(s), but Input has no B1 maps. Give it an "
         "array B1Maps with a real and an imaginary component for each, or choose one as "
         "B1MapsArray.",
         shims->channels);
  if (shims->count > 0 && maps->components != 2 * shims->channels)
    fail(job,
         "Waveform has RF shims for %d transmit channel(s), but the array '%s' has maps of %d. "
         "Choose one with %d components as B1MapsArray.",
         shims->channels, maps->array, maps->components / 2, 2 * shims->channels);
}

void transmit_apply(sonde_job* job, sonde_fields maps, const sonde_shims* shims,
                    sonde_spins* spins) {
  if (maps.count == 0)
    return;
  spins->shims = shims->count > 0 ? shims->count : 1;
  const int64_t count = spins->size[0] * spins->size[1] * spins->size[2];
  double* sums = job_allocate_zeros(job, count, 2 * (size_t)spins->shims * sizeof *sums);
  for (int part = 0; part < maps.count; part += 2) {
    double* x = field_numbers(job, maps.at[part], count).at;
    double* y = field_numbers(job, maps.at[part + 1], count).at;
    for (int shim = 0; shim < spins->shims; ++shim) {
      const double* weight =
          shims->count > 0 ? shim_weights(shims, shim) + part : (const double[]){1.0, 0.0};
      double *real = sums + 2 * count * shim, *imaginary = real + count;
      for (int64_t i = 0; i < count; ++i) {
        real[i] += weight[0] * x[i] - weight[1] * y[i];
        imaginary[i] += weight[0] * y[i] + weight[1] * x[i];
      }
    }
    job_free(x);
    job_free(y);
  }
  sonde_field* fields = NEW(job, sonde_field, 2 * spins->shims);
  for (int i = 0; i < 2 * spins->shims; ++i)
    fields[i] = sonde_field_dense(sums + count * i, SONDE_FLOAT64, spins->size[0], spins->size[1],
                                  spins->size[2]);
  spins->transmit = fields;
}
