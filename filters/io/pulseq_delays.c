/* A block lasts value / factor + offset, rounded to the block raster. Values are in ms here. */
#include "filters/io/pulseq_delays.h"

#include "filters/io/pulseq_block.h"

#include <stdlib.h>

typedef struct soft_delay {
  const char* name;
  double initial, value;
  double least, most; /* the values that leave no block a negative duration */
  bool is_set;
} soft_delay;

/* A block with a soft delay. */
typedef struct delayed_block {
  double* duration; /* in rasters */
  const double* rule;
  int64_t delay;
} delayed_block;

typedef struct soft_delays {
  LIST(soft_delay) delays;
  sonde_texts names;
  LIST(delayed_block) blocks;
} soft_delays;

static void add_block(sonde_job* job, const pulseq_file* file, double* duration, const double* rule,
                      soft_delays* all) {
  const char* name = (const char*)&rule[SOFT_DELAY_NAME];
  const double factor = rule[SOFT_DELAY_FACTOR], offset = rule[SOFT_DELAY_OFFSET];
  int64_t index = texts_find(all->names, name);
  if (index < 0 || !all->delays.at) {
    const double initial = (*duration * file->block_raster - offset) * factor / 1000;
    if ((index = all->names.count) == 1000)
      fail(job, "The sequence has over 1000 names of soft delays. Write it with fewer.");
    APPEND(job, all->names, name);
    APPEND(job, all->delays, (soft_delay){name, initial, initial, -INFINITY, INFINITY});
  }
  soft_delay* delay = &all->delays.at[index];
  const double limit = -offset * factor / 1000 + 0.0;
  delay->least = factor > 0 ? fmax(delay->least, limit) : delay->least;
  delay->most = factor < 0 ? fmin(delay->most, limit) : delay->most;
  APPEND(job, all->blocks, (delayed_block){duration, rule, index});
}

static soft_delay* delay_named(sonde_job* job, const soft_delays* all, const char* name) {
  int64_t index = texts_find(all->names, name);
  for (int64_t i = 0; index < 0 && i < all->names.count; ++i)
    index = is_spelled_like(all->names.at[i], name) ? i : -1;
  if (!all->delays.at)
    fail(job, "SoftDelays sets '%s', but the sequence has no soft delays. Leave it empty.", name);
  if (index < 0)
    fail(job, "SoftDelays sets '%s', but the sequence has no such delay. Choose from %s.", name,
         text_join(job, all->names, ", "));
  return &all->delays.at[index];
}

static void set_delay(sonde_job* job, soft_delay* delay, double value) {
  if (delay->is_set)
    fail(job, "SoftDelays sets %s twice. Keep one value.", delay->name);
  if (value < delay->least - 1e-9 || value > delay->most + 1e-9)
    fail(job,
         "SoftDelays sets %s to %g ms, which the sequence's timing does not allow. Give it %s.",
         delay->name, value,
         isinf(delay->most)    ? text_of(job, "%.10g ms or more", delay->least)
         : isinf(delay->least) ? text_of(job, "%.10g ms or less", delay->most)
                               : text_of(job, "%.10g to %.10g ms", delay->least, delay->most));
  if (value > 0 && value < 0.1 && delay->initial > 100 * value)
    refuse_unusual(job, "SoftDelays sets %s to %g ms, and the file has %g. Give it in ms, not in s",
                   delay->name, value, delay->initial);
  delay->value = value;
  delay->is_set = true;
}

/* As in "TE=30" or "TE = 30 ms, TR = 500 ms". */
static void read_setting(sonde_job* job, const soft_delays* all, const char* setting) {
  const char* separators = " \t\r\n,;";
  for (const char* at = setting; *(at += strspn(at, separators));) {
    const char* equals = at + strcspn(at, "=:,;");
    const char* number = equals + (*equals == '=' || *equals == ':');
    char* end = NULL;
    const double value = strtod(number, &end);
    if (number == equals || end == number || !isfinite(value))
      fail(job, "SoftDelays holds '%.80s'. Give each name with its value in ms, as in TE=30.5.",
           setting);
    set_delay(job, delay_named(job, all, name_tidied(job, at, equals)), value);
    at = end + strspn(end, " \t");
    at += text_starts_with(at, "ms") && strchr(separators, at[2]) ? 2 : 0;
  }
}

static void record_delays(sonde_job* job, const soft_delays* all) {
  const int64_t count = all->delays.count;
  double *initial = NEW(job, double, count), *values = NEW(job, double, count);
  for (int64_t i = 0; i < count; ++i) {
    initial[i] = all->delays.at[i].initial;
    values[i] = all->delays.at[i].value;
  }
  notes_set_texts(job, job_notes(job), "SoftDelayNames", all->names.at, count);
  record_numbers(job, "SoftDelayDefaults", initial, count);
  record_numbers(job, "SoftDelayValues", values, count);
}

bool pulseq_set_delays(sonde_job* job, pulseq_file* file, sonde_texts settings) {
  const pulseq_table* blocks = &file->tables[PULSEQ_BLOCKS];
  /* Before version 1.4, blocks have no durations. */
  const bool has_delays = file->tables[PULSEQ_SOFT_DELAYS].count > 0 && file->version[1] >= 4;
  soft_delays all = {0};
  pulseq_block block;
  for (int64_t i = 0; has_delays && i < blocks->count; ++i) {
    job_poll(job);
    if (!pulseq_next_block(file, i, &block))
      return false;
    if (block.soft_delay)
      add_block(job, file, &blocks->values[i * blocks->width + BLOCK_DURATION], block.soft_delay,
                &all);
  }
  for (int64_t i = 0; i < settings.count; ++i)
    read_setting(job, &all, settings.at[i]);
  for (int64_t i = 0; i < all.blocks.count; ++i) {
    const delayed_block* b = &all.blocks.at[i];
    const soft_delay* delay = &all.delays.at[b->delay];
    if (!delay->is_set)
      continue;
    const double duration =
        1000 * delay->value / b->rule[SOFT_DELAY_FACTOR] + b->rule[SOFT_DELAY_OFFSET];
    if (duration > PULSEQ_LONGEST_BLOCK)
      fail(job,
           "SoftDelays sets %s to %g ms, which makes a block last over 10,000 s. Give it in ms.",
           delay->name, delay->value);
    *b->duration = fmax(nearbyint(duration / file->block_raster), 0);
  }
  if (all.delays.count > 0)
    record_delays(job, &all);
  return true;
}
