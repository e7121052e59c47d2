#include "filters/io/fits_output.h"

#include <fitsio.h>

#include <stdio.h>
#include <string.h>

/* `reason` is NULL for a step that went well. */
static void fail(sonde_fits_output* output, const char* reason) {
  if (!reason)
    return;
  if (!output->error[0])
    snprintf(output->error, sizeof output->error, SONDE_DRAFT_FAILURE, reason);
  output->status = WRITE_ERROR;
}

bool sonde_fits_output_ok(sonde_fits_output* output) {
  if (output->status == 0)
    return true;
  char reason[FLEN_STATUS];
  fits_get_errstatus(output->status, reason);
  fits_clear_errmsg();
  fail(output, reason);
  return false;
}

void sonde_fits_create(sonde_fits_output* output, const char* path) {
  *output = (sonde_fits_output){0};
  fail(output, sonde_draft_begin(&output->draft, path));
  fitsfile* handle = NULL;
  if (output->status == 0)
    fits_create_diskfile(&handle, output->draft.claim.path, &output->status);
  output->handle = handle;
}

static void finish_hdu(sonde_fits_output* output) {
  int count = 0;
  if (output->status == 0 && fits_get_num_hdus(output->handle, &count, &output->status) == 0 &&
      count > 0)
    fits_write_chksum(output->handle, &output->status);
}

void sonde_fits_commit(sonde_fits_output* output) {
  finish_hdu(output);
  if (output->status)
    return;
  const LONGLONG bytes = ((fitsfile*)output->handle)->Fptr->logfilesize;
  fits_close_file(output->handle, &output->status);
  output->handle = NULL;
  if (output->status == 0) /* CFITSIO overlooks some failures of buffered writes */
    fail(output, sonde_draft_settle(&output->draft, bytes));
  if (output->status == 0)
    fail(output, sonde_draft_commit(&output->draft));
}

void sonde_fits_release(sonde_fits_output* output) {
  int status = 0;
  if (output->handle)
    fits_delete_file(output->handle, &status);
  fits_clear_errmsg();
  sonde_draft_release(&output->draft);
  *output = (sonde_fits_output){0};
}

void sonde_fits_add_image(sonde_fits_output* output, sonde_type type, int axes,
                          const int64_t* size) {
  static const int bits[] = {FLOAT_IMG,  DOUBLE_IMG, SBYTE_IMG, BYTE_IMG,     SHORT_IMG,
                             USHORT_IMG, LONG_IMG,   ULONG_IMG, LONGLONG_IMG, ULONGLONG_IMG};
  LONGLONG sizes[4] = {0};
  for (int axis = 0; axis < axes; ++axis)
    sizes[axis] = size[axis];
  finish_hdu(output);
  if (output->status == 0)
    fits_create_imgll(output->handle, bits[type], axes, sizes, &output->status);
}

void sonde_fits_put_samples(sonde_fits_output* output, int64_t first, const sonde_field* samples) {
  enum {
    RUN = 8192
  };
  double run[RUN];
  const int64_t count = samples->size[0] * samples->size[1] * samples->size[2];
  for (int64_t done = 0; done < count && output->status == 0; done += RUN) {
    const int64_t length = count - done < RUN ? count - done : RUN;
    sonde_field_read(samples, done, length, SONDE_FLOAT64, run);
    fits_write_img(output->handle, TDOUBLE, first + done + 1, length, run, &output->status);
  }
}

void sonde_fits_put_number(sonde_fits_output* output, const char* key, double value,
                           const char* comment) {
  const int significant_digits = -17;
  if (output->status == 0)
    fits_update_key_dbl(output->handle, key, value, significant_digits, comment, &output->status);
}

void sonde_fits_put_integer(sonde_fits_output* output, const char* key, int value,
                            const char* comment) {
  if (output->status == 0)
    fits_update_key_lng(output->handle, key, value, comment, &output->status);
}

void sonde_fits_put_text(sonde_fits_output* output, const char* key, const char* text,
                         const char* comment) {
  if (output->status == 0)
    fits_update_key_longstr(output->handle, key, text, comment, &output->status);
}

void sonde_fits_put_record(sonde_fits_output* output, const char* record) {
  if (output->status == 0)
    fits_write_record(output->handle, record, &output->status);
}

void sonde_fits_add_table(sonde_fits_output* output, const char* name) {
  finish_hdu(output);
  if (output->status == 0)
    fits_create_tbl(output->handle, BINARY_TBL, 1, 0, NULL, NULL, NULL, name, &output->status);
}

static int add_column(sonde_fits_output* output, const char* name, int64_t count, char type) {
  char form[32], title[FLEN_VALUE];
  int column = 0;
  snprintf(form, sizeof form, "%lld%c", (long long)count, type);
  snprintf(title, sizeof title, "%s", name);
  if (output->status == 0 && fits_get_num_cols(output->handle, &column, &output->status) == 0)
    fits_insert_col(output->handle, ++column, title, form, &output->status);
  return column;
}

void sonde_fits_add_numbers(sonde_fits_output* output, const char* name, const double* values,
                            int64_t count, int components) {
  const int column = add_column(output, name, count, 'D');
  LONGLONG shape[2] = {components, count / components};
  if (output->status == 0 && components > 1)
    fits_write_tdimll(output->handle, column, 2, shape, &output->status);
  if (output->status == 0)
    fits_write_col(output->handle, TDOUBLE, column, 1, 1, count, (void*)values, &output->status);
}

void sonde_fits_add_text(sonde_fits_output* output, const char* name, const char* text) {
  const int64_t count = *text ? (int64_t)strlen(text) : 1;
  const int column = add_column(output, name, count, 'A');
  if (output->status == 0)
    fits_write_col(output->handle, TBYTE, column, 1, 1, count, (void*)text, &output->status);
}
