#include "fits_streams.h"

#include <stdlib.h>
#include <zlib.h>

/* At least 57 bits from this place on, in the top of a word. */
static uint64_t bits_at(const unsigned char* bytes, int64_t place) {
  const unsigned char* b = bytes + place / 8;
  const uint64_t word = (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 |
                        (uint64_t)b[3] << 32 | (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 |
                        (uint64_t)b[6] << 8 | b[7];
  return word << (place % 8);
}

/* After the first pixel, each block starts with a code: 0 for equal pixels, the largest for plain
 * ones, and else 1 + the low bits that follow each pixel's run of zeros and its one. */
bool sonde_rice_is_sound(const unsigned char* bytes, int64_t length, int64_t pixels, int block,
                         int pixel_bytes) {
  const int code_bits = pixel_bytes == 1 ? 3 : pixel_bytes == 2 ? 4 : 5;
  const int plain_code = pixel_bytes == 1 ? 7 : pixel_bytes == 2 ? 15 : 26;
  const int64_t pixel_bits = 1 << code_bits, end = 8 * length;
  int64_t place = pixel_bits;
  for (; pixels > 0 && place < end; pixels -= block) {
    const int64_t count = pixels < block ? pixels : block;
    const int code = (int)(bits_at(bytes, place) >> (64 - code_bits));
    place += code_bits;
    if (code > plain_code)
      return false;
    if (code == plain_code)
      place += count * pixel_bits;
    for (int64_t done = 0; code > 0 && code < plain_code && done < count;) {
      if (place >= end)
        return false;
      const uint64_t word = bits_at(bytes, place);
      place += word ? __builtin_clzll(word) + code : 56;
      done += word != 0;
    }
  }
  return pixels <= 0 && place <= end;
}

typedef struct bit_reader {
  const unsigned char* bytes;
  int64_t place, end; /* the place goes past the end when bits are missing */
} bit_reader;

static unsigned take_bits(bit_reader* reader, int count) {
  const uint64_t word = reader->place < reader->end ? bits_at(reader->bytes, reader->place) : 0;
  reader->place += count;
  return (unsigned)(word >> (64 - count));
}

/* Which quarters of a cell hold a one, from a Huffman code of three to six bits. */
static unsigned char take_quarters(bit_reader* reader) {
  static const struct {
    unsigned first, last;
    unsigned char quarters[5];
  } codes[] = {{0, 3, {1, 2, 4, 8}},
               {8, 12, {3, 5, 10, 12, 15}},
               {26, 30, {6, 7, 9, 11, 13}},
               {62, 63, {0, 14}}};
  unsigned code = take_bits(reader, 3), longer = 0;
  for (; code > codes[longer].last; ++longer)
    code = code << 1 | take_bits(reader, 1);
  return codes[longer].quarters[code - codes[longer].first];
}

static bool quarter_is_set(const unsigned char* cells, int64_t stride, int64_t row,
                           int64_t column) {
  return cells[row / 2 * stride + column / 2] & 8 >> (row % 2 * 2 + column % 2);
}

/* Refines one cell to those of 2 × 2 pixels. Each level is stored backwards, so it fits in place.
 */
static void take_quadtree(bit_reader* reader, int64_t rows, int64_t columns, unsigned char* cells) {
  int level = 1;
  while ((rows - 1) >> level || (columns - 1) >> level)
    ++level;
  const int64_t stride = (columns + 1) / 2;
  cells[0] = take_quarters(reader);
  while (--level > 0)
    for (int64_t row = (rows - 1) >> level; row >= 0; --row)
      for (int64_t column = (columns - 1) >> level; column >= 0; --column)
        cells[row * stride + column] =
            quarter_is_set(cells, stride, row, column) ? take_quarters(reader) : 0;
}

/* The coefficients of a quadrant that are not zero, or -1. Each bit plane is plain or a quadtree.
 */
static int64_t take_quadrant(bit_reader* reader, int64_t rows, int64_t columns, int planes) {
  const unsigned plain = 0, quadtree = 15;
  const int64_t stride = (columns + 1) / 2, count = (rows + 1) / 2 * stride;
  unsigned char* cells = calloc(2, (size_t)count);
  if (!cells)
    return -1;
  unsigned char* in_any_plane = cells + count;
  bool sound = true;
  for (int plane = 0; plane < planes && sound; ++plane) {
    const unsigned form = take_bits(reader, 4);
    if (form == quadtree)
      take_quadtree(reader, rows, columns, cells);
    for (int64_t i = 0; i < count; ++i)
      in_any_plane[i] |= form == plain ? take_bits(reader, 4) : cells[i];
    sound = (form == plain || form == quadtree) && reader->place <= reader->end;
  }
  int64_t set = 0;
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      set += quarter_is_set(in_any_plane, stride, row, column);
  free(cells);
  return sound ? set : -1;
}

/* A mark, the two sides, the scale, the sum and three counts of planes; then the four quadrants, a
 * zero and, from the next byte on, a sign for each coefficient that is not zero. */
bool sonde_hcompress_is_sound(const unsigned char* bytes, int64_t length, int64_t pixels,
                              int most_planes) {
  const int64_t head_bytes = 25;
  if (length <= head_bytes)
    return false;
  const int64_t rows = (int64_t)(bits_at(bytes, 16) >> 32),
                columns = (int64_t)(bits_at(bytes, 48) >> 32);
  if (rows < 2 || columns < 2 || rows > pixels || rows * columns != pixels)
    return false;
  bit_reader reader = {bytes, 8 * head_bytes, 8 * length};
  int64_t signs = 0;
  for (int quadrant = 0; quadrant < 4; ++quadrant) {
    const int lower = quadrant / 2, right = quadrant % 2;
    const int planes = bytes[head_bytes - 3 + lower + right];
    const int64_t set = planes > most_planes ? -1
                                             : take_quadrant(&reader, (rows + 1 - lower) / 2,
                                                             (columns + 1 - right) / 2, planes);
    if (set < 0)
      return false;
    signs += set;
  }
  return take_bits(&reader, 4) == 0 && (reader.place + 7) / 8 * 8 + signs <= reader.end;
}

/* The list starts with its own length, in one of two forms, and its last word must not be one that
 * takes the next as its operand. */
bool sonde_plio_is_sound(const short* words, int64_t count) {
  if (count < 5 || (words[2] <= 0 && words[1] < 0))
    return false;
  const int64_t length = words[2] > 0 ? words[2] : words[4] * 32768 + words[3];
  int64_t place = words[2] > 0 ? 3 : words[1];
  while (place < length && length <= count)
    place += words[place] / 4096 == 1 ? 2 : 1;
  return length <= count && place <= count;
}

int sonde_gzip_pixel_bytes(unsigned char* bytes, int64_t length, int64_t pixels) {
  unsigned char plain[16384];
  z_stream stream = {.next_in = bytes, .avail_in = (uInt)length};
  const int gzip_format = 16;
  int result = inflateInit2(&stream, MAX_WBITS + gzip_format);
  while (result == Z_OK && (int64_t)stream.total_out <= 8 * pixels) {
    stream.next_out = plain;
    stream.avail_out = sizeof plain;
    result = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  for (int each = 1; each <= 8 && result == Z_STREAM_END; each *= 2)
    if ((int64_t)stream.total_out == each * pixels)
      return each;
  return 0;
}
