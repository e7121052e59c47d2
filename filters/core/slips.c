#include "filters/core/slips.h"

#include "filters/core/stage_state.h"
#include "filters/core/units.h"

#include <stdio.h>

bool job_allows_unusual(const sonde_job* job) {
  const sonde_setting* allows = find_setting(job->stage, ALLOW_UNUSUAL_VALUES);
  return allows && allows->numbers.at[0] != 0.0;
}

void refuse_unusual(sonde_job* job, const char* format, ...) {
  if (!find_setting(job->stage, ALLOW_UNUSUAL_VALUES))
    fail(job, "The stage lacks the flag judges_input. Please report this fault.");
  if (job_allows_unusual(job))
    return;
  va_list arguments;
  va_start(arguments, format);
  char message[ERROR_BYTES / 2];
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fail(job, "%s. If you do mean it, switch on the advanced property " ALLOW_UNUSUAL_VALUES ".",
       message);
}

/* ---- Options ---- */

static bool has_usual_range(const sonde_option* row) { return row->usual.most > 0.0; }

bool can_be_unusual(const sonde_option* row) {
  return !row->covers && (has_usual_range(row) || text_is(row->unit, "degrees"));
}

const char* usual_in_words(sonde_job* job, const sonde_option* row, const char* unit) {
  if (!has_usual_range(row))
    return NULL;
  unit = text_is(unit, "1") ? "" : text_of(job, " %s", unit);
  if (row->usual.least == 0.0)
    return text_of(job, "at most %g%s", row->usual.most, unit);
  if (isinf(row->usual.most))
    return text_of(job, "at least %g%s", row->usual.least, unit);
  return text_of(job, "%g to %g%s", row->usual.least, row->usual.most, unit);
}

/* No range tells a small angle from one in radians, but its digits do: it is a whole number of
 * degrees to nine places, or a multiple of 15 degrees to four. */
static bool is_in_radians(double angle) {
  const double degrees = fabs(angle) / SONDE_RADIANS_PER_DEGREE, whole = round(degrees);
  const double tolerance = fmod(whole, 15.0) == 0.0 ? 5e-5 : 1e-9;
  return whole >= 1.0 && whole <= 360.0 &&
         fabs(degrees - whole) * SONDE_RADIANS_PER_DEGREE < tolerance;
}

void refuse_unusual_option(sonde_job* job, const sonde_option* row, sonde_numbers values) {
  double largest = 0.0;
  for (int64_t i = 0; i < values.count; ++i) {
    const double value = values.at[i];
    largest = isfinite(value) && fabs(value) > fabs(largest) ? value : largest;
    if (text_is(row->unit, "degrees") && is_in_radians(value))
      refuse_unusual(job, "%s has %g, which looks like %.0f degrees in radians. Give it in degrees",
                     row->name, value, value / SONDE_RADIANS_PER_DEGREE);
  }
  if (has_usual_range(row) && largest != 0.0 &&
      (fabs(largest) < row->usual.least || fabs(largest) > row->usual.most))
    refuse_unusual(job, "%s %s %g, but is usually %s. %s", row->name,
                   values.count > 1 ? "reaches" : "is", largest,
                   usual_in_words(job, row, row->unit),
                   text_is(row->unit, "1") ? "Give it as a share, not in per cent"
                                           : text_of(job, "Give it in %s", row->unit));
}

/* ---- Arrays ---- */

/* `ghosts` may be NULL. */
static void add_magnitudes(sonde_fields values, int64_t count, const sonde_array* ghosts,
                           sonde_usual_range range, sonde_magnitudes* all) {
  double run[1024];
  for (int component = 0; component < values.count; ++component)
    for (int64_t done = 0; done < count; done += COUNT_OF(run)) {
      const int64_t length = sonde_min(COUNT_OF(run), count - done);
      sonde_field_read(&values.at[component], done, length, SONDE_FLOAT64, run);
      for (int64_t i = 0; i < length; ++i) {
        const double size = fabs(run[i]);
        if (!isfinite(size) || size == 0.0 ||
            (ghosts && ghost_flags_at(ghosts, done + i) & GHOST_DUPLICATE))
          continue;
        ++all->count;
        all->below += size < range.least;
        all->above += size > range.most;
        all->largest = size > all->largest ? size : all->largest;
      }
    }
}

/* Collective. An image's ghosts may bear no mark, but its layout knows who owns each sample. */
static void add_image(sonde_job* job, const sonde_input* input, const sonde_quantity* quantity,
                      sonde_usual_range range, sonde_magnitudes* all) {
  const sonde_volume volume = volume_of(job, input, quantity, 1);
  for (int64_t b = 0; b < volume.layout->blocks.count; ++b) {
    const sonde_placed_block* block = &volume.layout->blocks.at[b];
    for (int64_t i = 0; block->rank == team_rank(job) && i < block->owned.count; ++i) {
      const sonde_mark mark = job_mark(job);
      const sonde_box box = block->owned.at[i];
      add_magnitudes(volume_view(job, &volume, quantity, block, box), box_count(box), NULL, range,
                     all);
      job_rewind(job, mark);
    }
  }
}

static void add_block(sonde_job* job, const sonde_block* block, const sonde_quantity* quantity,
                      sonde_usual_range range, sonde_magnitudes* all) {
  const sonde_box list = {.size = {block_sample_count(block, quantity->place), 1, 1}};
  const sonde_mark mark = job_mark(job);
  if (!box_is_empty(list))
    add_magnitudes(quantity_view(job, quantity, block, quantity->place, list.size, list),
                   list.size[0], block_ghost_flags(block, quantity->place), range, all);
  job_rewind(job, mark);
}

sonde_magnitudes magnitudes_of(sonde_job* job, const sonde_input* input,
                               const sonde_quantity* quantity, sonde_usual_range range) {
  sonde_magnitudes own = {0};
  if (input->all_images)
    add_image(job, input, quantity, range, &own);
  for (int64_t b = 0; !input->all_images && b < input->blocks.count; ++b)
    add_block(job, input->blocks.at[b], quantity, range, &own);
  double counts[] = {own.count, own.below, own.above};
  team_reduce(job, counts, COUNT_OF(counts), SONDE_SUM);
  team_reduce(job, &own.largest, 1, SONDE_MAXIMUM);
  return (sonde_magnitudes){counts[0], counts[1], counts[2], own.largest};
}

/* A map may be faint nearly everywhere, and a fitted one has outliers. */
static bool is_absurd(sonde_magnitudes found, sonde_usual_range range) {
  return found.above > 0.5 * found.count ||
         (found.below > 0.8 * found.count && found.largest < 10.0 * range.least);
}

static const sonde_setting* unit_setting_of(sonde_job* job, const char* name) {
  for (int64_t i = 0; i < job->stage->settings.count; ++i) {
    const sonde_setting* setting = &job->stage->settings.at[i];
    if (setting->row->covers && texts_find(text_split(job, setting->row->covers, " "), name) >= 0)
      return setting;
  }
  return NULL;
}

static double scale_of(sonde_job* job, const sonde_setting* unit, const sonde_input* input,
                       const char* array) {
  const sonde_choices units = choices_of(job, unit->row);
  const int chosen = (int)unit->numbers.at[0];
  const double scale = unit_ratio(
      chosen > 0 ? units.at[chosen].name : note_text(&input->notes, text_of(job, "%sUnit", array)),
      units.at[1].name);
  return isnan(scale) ? 1.0 : scale;
}

/* Collective. The arrays share a unit, so one that is plausible vouches for the others: a short T2
 * beside a T1 in ms is bone's. */
static void refuse_absurd_arrays(sonde_job* job, const sonde_setting* unit,
                                 const sonde_input* input, sonde_texts names) {
  const sonde_option* row = unit->row;
  sonde_texts absurd = {0};
  for (int64_t i = 0; i < names.count; ++i) {
    const sonde_setting* selector = find_setting(job->stage, text_of(job, "%sArray", names.at[i]));
    /* Stages that share the row need not have all its quantities. */
    const sonde_quantity* array = selector ? input_find_array(input, selector->texts.at[0]) : NULL;
    if (!array)
      continue;
    sonde_quantity scaled = *array;
    scaled.scale = scale_of(job, unit, input, array->array);
    const sonde_magnitudes found = magnitudes_of(job, input, &scaled, row->usual);
    if (found.count > 0.0 && !is_absurd(found, row->usual))
      return;
    if (found.count > 0.0)
      APPEND(job, absurd, text_of(job, "'%s' reaches %.3g", array->array, found.largest));
  }
  const char* own = choices_of(job, row).at[1].name;
  if (absurd.count > 0)
    fail(job, "The array %s, but usual is %s. Set the advanced property %s to the true unit: %s.",
         text_join(job, absurd, " and "), usual_in_words(job, row, own), row->name,
         text_join(job, text_split(job, strchr(row->choices, ' '), " "), ", "));
}

void apply_array_unit(sonde_job* job, const sonde_input* input, const char* name,
                      sonde_quantity* quantity) {
  const sonde_setting* unit = unit_setting_of(job, name);
  if (!unit)
    return;
  const sonde_texts names = text_split(job, unit->row->covers, " ");
  if (job->is_running && unit->numbers.at[0] == 0.0 && text_is(names.at[0], name))
    refuse_absurd_arrays(job, unit, input, names);
  quantity->scale = quantity->array ? scale_of(job, unit, input, quantity->array) : 1.0;
  if (quantity->scale != 1.0) /* a result of the same name is in the stage's unit */
    drop_note(job, text_of(job, "%sUnit", quantity->array));
}

double input_millimetres(const sonde_input* input, int length_unit, double otherwise) {
  if (length_unit != AUTO_LENGTH_UNIT)
    return millimetres_in(length_unit);
  const double recorded = 10.0 * note_number(&input->notes, "LengthScale", 0.0);
  return recorded >= 1e-4 && recorded <= 1e3 ? recorded : otherwise;
}
