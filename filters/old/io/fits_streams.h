/* Walks through the stream of a compressed tile, to see that a decoder stays inside it. The formats
 * are those of the FITS standard 4.0, section 10.4. */
#ifndef SONDE_FITS_STREAMS_H
#define SONDE_FITS_STREAMS_H

#include <stdbool.h>
#include <stdint.h>

enum {
  /* Zero bytes must follow a stream, so that a whole word can be read at any place in it. */
  SONDE_STREAM_PADDING = 8
};

bool sonde_rice_is_sound(const unsigned char* bytes, int64_t length, int64_t pixels, int block,
                         int pixel_bytes);
bool sonde_hcompress_is_sound(const unsigned char* bytes, int64_t length, int64_t pixels,
                              int most_planes);
bool sonde_plio_is_sound(const short* words, int64_t count);
/* The bytes that a pixel inflates to: 1, 2, 4 or 8, and 0 for a damaged stream. */
int sonde_gzip_pixel_bytes(unsigned char* bytes, int64_t length, int64_t pixels);

#endif
