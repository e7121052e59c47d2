/* Fourier transforms on the CPU, through FFTW. */
#ifndef SONDE_CORE_FFT_H
#define SONDE_CORE_FFT_H

#include "core/context.h"

/* The least length from `count` on that transforms quickly. */
int64_t sonde_fft_length(int64_t count);

/* An image that is transformed in place has this many floats in each row. Its spectrum then has
 * nx / 2 + 1 complex values there. */
static inline int64_t sonde_fft_row_floats(int64_t nx) { return 2 * (nx / 2 + 1); }

/* Forward is the sum over exp(-i k x). Neither direction divides by nx ny. */
sonde_status sonde_fft_real_image(sonde_context* context, float* data, int64_t nx, int64_t ny,
                                  bool forward);

#endif
