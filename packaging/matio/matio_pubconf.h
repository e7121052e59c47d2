/* matio's configuration for the wheels' systems. It reads MAT files up to version 7, and Sonde
 * reads later ones as HDF5. */
#ifndef SONDE_MATIO_PUBCONF_H
#define SONDE_MATIO_PUBCONF_H

#include <inttypes.h>

#define MATIO_MAJOR_VERSION 1
#define MATIO_MINOR_VERSION 5
#define MATIO_RELEASE_LEVEL 0
#define MAT_FT_DEFAULT MAT_FT_MAT5

typedef int8_t mat_int8_t;
typedef int16_t mat_int16_t;
typedef int32_t mat_int32_t;
typedef int64_t mat_int64_t;
typedef uint8_t mat_uint8_t;
typedef uint16_t mat_uint16_t;
typedef uint32_t mat_uint32_t;
typedef uint64_t mat_uint64_t;

#define MATIO_NORETURN
#define MATIO_NORETURNATTR
#define MATIO_FORMATATTR_PRINTF1
#define MATIO_FORMATATTR_PRINTF2
#define MATIO_FORMATATTR_VPRINTF

#endif
