#include "core/context.h"

#include "core/dispatch.h"
#include "core/gpu_holdings.h"
#include "core/process.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char* sonde_version(void) { return SONDE_VERSION_STRING; }

sonde_context* sonde_context_create(void) {
  sonde_context* context = calloc(1, sizeof *context);
  if (!context)
    return NULL;
  context->span_to = 1.0;
  context->rank_on_node = sonde_launched_rank_on_node();
  /* A shorter job is over before its data have crossed to the GPU and back. */
  context->least_seconds_for_gpu = 0.01;
  return context;
}

void sonde_context_destroy(sonde_context* context) {
  if (!context)
    return;
  sonde_release_cuda(context);
  free(context);
  sonde_trim_memory();
}

void sonde_context_set_backend(sonde_context* context, sonde_backend backend) {
  context->backend = backend;
}

void sonde_context_set_threads(sonde_context* context, int threads) { context->threads = threads; }

void sonde_context_set_device(sonde_context* context, int device) {
  context->device = device;
  context->has_device = true;
  context->cuda_stays_away = false;
}

void sonde_context_set_progress(sonde_context* context, sonde_progress_callback callback,
                                void* user) {
  context->progress = callback;
  context->progress_user = user;
}

const char* sonde_context_error(const sonde_context* context) {
  return context ? context->error : "The context is NULL. Make one with sonde_context_create().";
}

const char* sonde_context_warning(const sonde_context* context) { return context->warning; }

const char* sonde_context_backend_name(const sonde_context* context) {
  return context->backend_name;
}

double sonde_context_device_seconds(const sonde_context* context) {
  return context->device_seconds;
}

sonde_context* sonde_enter(sonde_context* context) {
  if (context && context->open_calls++ == 0)
    sonde_reset_floats(&context->hosts_modes);
  return context;
}

void sonde_leave(sonde_context* const* entered) {
  sonde_context* context = *entered;
  if (!context || --context->open_calls > 0)
    return;
  sonde_gpu_end_use(context);
  const char* notice = sonde_take_gpu_notice(context);
  if (*notice)
    sonde_warn(context, "%s", notice);
  context->gpu_notice[0] = '\0';
  sonde_restore_floats(&context->hosts_modes);
}

sonde_host_visit sonde_go_to_host(sonde_context* context) {
  const sonde_host_visit visit = {context, sonde_gpu_make_current(context, false)};
  if (context->open_calls > 0 && !context->hosts_modes.are_default)
    sonde_restore_floats(&context->hosts_modes);
  return visit;
}

/* Modes that the host has set meanwhile are its own from now on. */
void sonde_return_from_host(const sonde_host_visit* visit) {
  sonde_context* context = visit->context;
  if (context->open_calls > 0 && !(context->hosts_modes.are_default && sonde_floats_are_default()))
    sonde_reset_floats(&context->hosts_modes);
  sonde_gpu_make_current(context, visit->gpu_was_current);
}

sonde_status sonde_begin(sonde_context* context) {
  if (!context)
    return SONDE_ERROR_ARGUMENT;
  context->error[0] = context->warning[0] = '\0';
  context->device_seconds = context->reached = 0.0;
  sonde_progress_span(context, 0.0, 1.0);
  if (context->threads < 0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Threads is %d. Give a positive number, or 0 for all.", context->threads);
  if ((unsigned)context->backend > SONDE_BACKEND_CUDA)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Backend is %d. Choose Auto, CPU or CUDA.",
                      (int)context->backend);
  return sonde_choose_isa(context);
}

sonde_status sonde_fail(sonde_context* context, sonde_status status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context->error, sizeof context->error, format, arguments);
  va_end(arguments);
  return status;
}

void sonde_warn(sonde_context* context, const char* format, ...) {
  char message[SONDE_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  const size_t used = strlen(context->warning);
  if (!strstr(context->warning, message))
    snprintf(context->warning + used, sizeof context->warning - used, "%s%s", used ? " " : "",
             message);
}

sonde_status sonde_check_range(sonde_context* context, const char* name, double value, double least,
                               double most, const char* unit) {
  if (value >= least && value <= most)
    return SONDE_OK;
  return sonde_fail(context, SONDE_ERROR_ARGUMENT, "%s is %g. Set it to between %g and %g%s%s.",
                    name, value, least, most, *unit ? " " : "", unit);
}

void* sonde_allocate(sonde_context* context, int64_t count, size_t element_bytes) {
  const double bytes = (double)count * (double)element_bytes;
  void* memory =
      count >= 0 && bytes < 0x1p46 ? sonde_take_memory((size_t)count * element_bytes) : NULL;
  if (!memory)
    sonde_fail(context, SONDE_ERROR_MEMORY,
               "There is no memory for another %.3g GB. Make the work smaller.", bytes * 1e-9);
  return memory;
}

void* sonde_allocate_zeros(sonde_context* context, int64_t count, size_t element_bytes) {
  void* memory = sonde_allocate(context, count, element_bytes);
  return memory ? memset(memory, 0, (size_t)count * element_bytes) : NULL;
}

void sonde_progress_span(sonde_context* context, double from, double to) {
  context->span_from = from;
  context->span_to = to;
}

static bool host_goes_on(sonde_context* context) {
  SONDE_AS_HOST(context);
  return context->progress(context->progress_user, context->reached);
}

sonde_status sonde_poll(sonde_context* context) {
  context->reached = fmin(fmax(context->reached, context->span_from), 1.0);
  if (context->progress && !host_goes_on(context))
    return sonde_fail(context, SONDE_CANCELLED, "Cancelled.");
  return SONDE_OK;
}

sonde_status sonde_progress(sonde_context* context, double fraction) {
  const double share = context->span_from + fraction * (context->span_to - context->span_from);
  if (context->span_to > context->span_from)
    context->worst_setback = fmax(context->worst_setback, context->reached - share);
  context->reached = fmax(context->reached, share);
  return sonde_poll(context);
}
