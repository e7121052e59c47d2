/* The cards of a FITS header. */
#ifndef SONDE_FITS_HEADER_H
#define SONDE_FITS_HEADER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SONDE_CARD_BYTES = 81,
  SONDE_FITS_MESSAGE_BYTES = 400
};

typedef enum sonde_card_kind {
  SONDE_CARD_REMARK, /* COMMENT, HISTORY, CONTINUE, or a card without a value */
  SONDE_CARD_NUMBER, /* a logical value is 0 or 1 */
  SONDE_CARD_TEXT,
  SONDE_CARD_BROKEN /* such as the bare `nan` of SDO's files */
} sonde_card_kind;

typedef struct sonde_card {
  double number; /* NaN unless the value is a number, in quotes or not */
  sonde_card_kind kind;
  char key[SONDE_CARD_BYTES];
  char text[SONDE_CARD_BYTES]; /* the part of a text, or of a CONTINUE, that is on this card */
  char record[SONDE_CARD_BYTES];
} sonde_card;

typedef struct sonde_header {
  const sonde_card* cards;
  int count;
} sonde_header;

sonde_card sonde_parse_card(const char* record);
/* The first card with a value; NULL if there is none. */
const sonde_card* sonde_find_card(sonde_header header, const char* key);
/* NaN and the empty text stand for an absent card. */
double sonde_header_number(sonde_header header, const char* key);
const char* sonde_header_text(sonde_header header, const char* key);

/* Whether `key` is in a list of keys with a blank after each. There # stands for digits, and
 * * for any ending. */
bool sonde_key_is_among(const char* key, const char* patterns);
/* Keys about how the values are stored, which mean nothing for any other HDU. */
bool sonde_is_storage_key(const char* key);

#ifdef __cplusplus
}
#endif

#endif
