#include "mri/bloch/pulses.h"

#include "mri/bloch/waveform.h"

static int64_t end_of_part(const sonde_waveform* w, int64_t first, int64_t end) {
  int64_t row = first + 1;
  while (row < end && !waveform_is_sampled(w, row - 1) &&
         (waveform_shim(w, row) == waveform_shim(w, first) || !waveform_has_rf(w, row)))
    ++row;
  return row;
}

/* Without `pulses` it only counts. */
static int64_t find_pulses(const sonde_waveform* w, played_pulse* pulses) {
  int64_t count = 0;
  for (sonde_rf_pulse whole = {0}; sonde_next_pulse_rows(w, &whole);)
    for (int64_t first = whole.first; first < whole.end;) {
      const int64_t end = waveform_has_rf(w, first) ? end_of_part(w, first, whole.end) : first + 1;
      if (pulses && waveform_has_rf(w, first))
        pulses[count] = (played_pulse){.first = first, .end = end};
      count += waveform_has_rf(w, first);
      first = end;
    }
  return count;
}

static bool agrees(const double* column, int64_t row, int64_t other, double tolerance) {
  return !column || fabs(column[row] - column[other]) <= tolerance * fabs(column[other]);
}

/* Gives the pulse its phasor, if it is of this kind. */
static bool is_of_kind(const sonde_waveform* w, const pulse_kind* kind, double tolerance,
                       played_pulse* pulse) {
  const int64_t shift = pulse->first - kind->first;
  if (pulse->end != kind->end + shift ||
      waveform_shim(w, pulse->first) != waveform_shim(w, kind->first))
    return false;
  const double complex peak = waveform_rf(w, kind->peak), own = waveform_rf(w, kind->peak + shift);
  const double slack = tolerance * waveform_rf_amplitude(w, kind->peak);
  if (!(fabs(waveform_rf_amplitude(w, kind->peak + shift) - waveform_rf_amplitude(w, kind->peak)) <=
        slack))
    return false;
  const double angle = atan2(cimag(own), creal(own)) - atan2(cimag(peak), creal(peak));
  const double x = pulse->phasor[0] = cos(angle), y = pulse->phasor[1] = sin(angle);
  const double* const shared[] = {w->duration, w->gradient[0], w->gradient[1], w->gradient[2],
                                  w->rf_frequency};
  /* From the peak on and round, since unlike pulses differ soonest there. */
  for (int64_t row = kind->peak, left = kind->end - kind->first; left-- > 0;) {
    const double complex first = waveform_rf(w, row), later = waveform_rf(w, row + shift);
    bool same = fabs(creal(later) - (x * creal(first) - y * cimag(first))) <= slack &&
                fabs(cimag(later) - (y * creal(first) + x * cimag(first))) <= slack;
    for (size_t column = 0; column < sizeof shared / sizeof *shared; ++column)
      same &= agrees(shared[column], row + shift, row, 1e-2 * tolerance);
    if (!same)
      return false;
    row = row + 1 < kind->end ? row + 1 : kind->first;
  }
  return true;
}

static pulse_kind kind_of(const sonde_waveform* w, const played_pulse* pulse) {
  pulse_kind kind = {pulse->first, pulse->end, pulse->first, 0};
  for (int64_t row = pulse->first; row < pulse->end; ++row)
    if (waveform_rf_amplitude(w, row) > waveform_rf_amplitude(w, kind.peak))
      kind.peak = row;
  return kind;
}

static void sort_into_kinds(const sonde_waveform* w, double tolerance, pulse_list* list) {
  const int64_t kinds_searched = 4096; /* the latest, or the time would grow with the square */
  for (played_pulse* pulse = list->pulses; pulse < list->pulses + list->count; ++pulse) {
    const int64_t oldest = sonde_max(list->kind_count - kinds_searched, 0);
    int64_t kind = list->kind_count - 1;
    while (kind >= oldest && !is_of_kind(w, &list->kinds[kind], tolerance, pulse))
      --kind;
    if (kind < oldest) {
      kind = list->kind_count++;
      list->kinds[kind] = kind_of(w, pulse);
      pulse->phasor[0] = 1.0;
      pulse->phasor[1] = 0.0;
    }
    pulse->kind = kind;
    ++list->kinds[kind].uses;
  }
}

sonde_status sonde_list_pulses(sonde_context* context, const sonde_waveform* waveform,
                               sonde_type precision, pulse_list* list) {
  *list = (pulse_list){.count = find_pulses(waveform, NULL)};
  list->pulses = sonde_allocate(context, list->count, sizeof *list->pulses);
  list->kinds = sonde_allocate(context, list->count, sizeof *list->kinds);
  if (!list->pulses || !list->kinds) {
    sonde_release_pulses(list);
    return SONDE_ERROR_MEMORY;
  }
  find_pulses(waveform, list->pulses);
  /* A CSV file's six digits are as good as single precision. */
  sort_into_kinds(waveform, precision == SONDE_FLOAT64 ? 1e-10 : 1e-5, list);
  return SONDE_OK;
}

void sonde_release_pulses(pulse_list* list) {
  sonde_free(list->pulses);
  sonde_free(list->kinds);
  *list = (pulse_list){0};
}
