/* The header of the FITS file that some data came from. */
#ifndef SONDE_FILTERS_RECORDED_HEADER_H
#define SONDE_FILTERS_RECORDED_HEADER_H

#include "filters/core/notes.h"
#include "filters/io/fits_header.h"

/* From the note FITSHeader. It has no cards if there was no file. */
static inline sonde_header recorded_header(sonde_job* job, const sonde_notes* notes) {
  const sonde_texts records = note_texts(notes, "FITSHeader");
  sonde_card* cards = NEW(job, sonde_card, records.count);
  for (int64_t i = 0; i < records.count; ++i)
    cards[i] = sonde_parse_card(records.at[i]);
  return (sonde_header){cards, (int)records.count};
}

#endif
