#include "filters/io/fits_header.h"

#include "filters/io/text_lines.h"

#include <fitsio.h>

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static double number_in(const char* text) {
  return sonde_text_number((sonde_text){text + strspn(text, " "), text + strlen(text)});
}

/* A doubled quote stands for one, and final blanks do not count. */
static void unquote(const char* value, char text[SONDE_CARD_BYTES]) {
  size_t length = 0;
  for (++value; *value && (*value != '\'' || *++value == '\''); ++value)
    text[length++] = *value;
  while (length > 0 && text[length - 1] == ' ')
    --length;
  text[length] = '\0';
}

sonde_card sonde_parse_card(const char* record) {
  sonde_card card = {.kind = SONDE_CARD_REMARK, .number = NAN};
  snprintf(card.record, sizeof card.record, "%s", record);
  for (char* c = card.record; *c; ++c)
    if (*c < ' ' || *c > '~')
      *c = '?';
  char parsed[SONDE_CARD_BYTES], value[FLEN_CARD] = "", comment[FLEN_CARD];
  int status = 0, length = 0;
  fits_write_errmark();
  fits_get_keyname(card.record, card.key, &length, &status);
  for (char* c = card.key; *c; ++c)
    *c = (char)toupper((unsigned char)*c);
  memcpy(parsed, card.record, sizeof parsed);
  const bool continues = strncmp(parsed, "CONTINUE  ", 10) == 0;
  if (continues)
    memcpy(parsed, "TEXT    =", 9);
  fits_parse_value(parsed, value, comment, &status);
  if (value[0] == '\'') {
    unquote(value, card.text);
    card.kind = continues ? SONDE_CARD_REMARK : SONDE_CARD_TEXT;
    card.number = number_in(card.text);
  } else if (value[0]) {
    const bool logical = strcmp(value, "T") == 0 || strcmp(value, "F") == 0;
    card.number = logical ? value[0] == 'T' : number_in(value);
    card.kind = isnan(card.number) ? SONDE_CARD_BROKEN : SONDE_CARD_NUMBER;
  }
  if (status)
    card.kind = SONDE_CARD_BROKEN;
  fits_clear_errmark();
  return card;
}

const sonde_card* sonde_find_card(sonde_header header, const char* key) {
  for (int i = 0; i < header.count; ++i)
    if (header.cards[i].kind != SONDE_CARD_REMARK && strcmp(header.cards[i].key, key) == 0)
      return &header.cards[i];
  return NULL;
}

double sonde_header_number(sonde_header header, const char* key) {
  const sonde_card* card = sonde_find_card(header, key);
  return card ? card->number : NAN;
}

const char* sonde_header_text(sonde_header header, const char* key) {
  const sonde_card* card = sonde_find_card(header, key);
  return card ? card->text : "";
}

static bool matches(const char* key, const char* pattern) {
  for (; *pattern != ' ' && *pattern != '*'; ++pattern) {
    const size_t length = *pattern == '#' ? strspn(key, "0123456789") : *key == *pattern;
    if (length == 0)
      return false;
    key += length;
  }
  return *pattern == '*' || !*key;
}

bool sonde_key_is_among(const char* key, const char* patterns) {
  for (; *patterns; patterns = strchr(patterns, ' ') + 1)
    if (matches(key, patterns))
      return true;
  return false;
}

bool sonde_is_storage_key(const char* key) {
  return sonde_key_is_among(key, "SIMPLE XTENSION BITPIX NAXIS NAXIS# EXTEND PCOUNT GCOUNT BSCALE "
                                 "BZERO BLANK EXTNAME EXTVER CHECKSUM DATASUM LONGSTRN END ");
}
