/* The text header of a MURaM snapshot: three sizes, three spacings, the time, and more that is not
 * needed. */
#ifndef SONDE_MURAM_HEADER_H
#define SONDE_MURAM_HEADER_H

#include <stddef.h>
#include <stdint.h>

typedef struct sonde_muram_header {
  int64_t size[3];   /* the first runs fastest in the data files */
  double spacing[3]; /* cm */
  double time;       /* s */
} sonde_muram_header;

/* Gives NULL, or what is wrong. */
const char* sonde_parse_muram_header(const char* text, size_t bytes, sonde_muram_header* header);

#endif
