#include "filters/mri/pulse_roles.h"

#include "core/vectors.h"
#include "mri/bloch/waveform.h"

static bool has_samples(const sonde_waveform* w, int64_t first, int64_t end) {
  while (first < end && !waveform_is_sampled(w, first))
    ++first;
  return first < end;
}

/* waveform_of() marks the uses that the samples show. Only without samples and marks is a pulse
 * judged on its own. */
static bool tells_uses(const sonde_waveform* w) {
  for (int64_t row = 0; row < w->rows; ++row)
    if (waveform_is_sampled(w, row) || waveform_use(w, row) != SONDE_RF_UNKNOWN)
      return true;
  return false;
}

static event_role role_of(sonde_rf_use use) {
  return use == SONDE_RF_EXCITATION   ? ROLE_EXCITATION
         : use == SONDE_RF_REFOCUSING ? ROLE_REFOCUSING
                                      : ROLE_PREPARATION;
}

static sequence_pulses list_pulses(sonde_job* job, const sonde_waveform* w, double gamma) {
  sequence_pulses pulses = {0};
  const bool is_marked = tells_uses(w);
  for (sonde_rf_pulse place = {0}; sonde_waveform_next_pulse(w, gamma, &place);) {
    const sequence_pulse pulse = {measure_pulse(job, w, place, gamma, false),
                                  role_of(is_marked ? waveform_use(w, place.first) : place.use)};
    job_poll(job);
    if (pulse.measured.energy > 0.0) /* else it takes no time */
      APPEND(job, pulses, pulse);
  }
  return pulses;
}

/* Whether samples follow each pulse, before the next excitation does. */
static bool* find_heard(sonde_job* job, const sonde_waveform* w, sequence_pulses pulses) {
  bool* heard = NEW(job, bool, pulses.count + 1);
  for (int64_t i = pulses.count - 1; i >= 0; --i) {
    const sequence_pulse* next = i + 1 < pulses.count ? &pulses.at[i + 1] : NULL;
    heard[i] = has_samples(w, pulses.at[i].measured.place.first,
                           next ? next->measured.place.first : w->rows) ||
               (next && next->role != ROLE_EXCITATION && heard[i + 1]);
  }
  return heard;
}

/* The strongest of each kind of pulse that is heard. */
typedef LIST(const sequence_pulse*) pulse_examples;

static const sequence_pulse** find_example(pulse_examples examples, const sequence_pulse* pulse,
                                           event_role role) {
  for (int64_t i = 0; i < examples.count; ++i)
    if (examples.at[i]->role == role &&
        pulses_are_alike(&examples.at[i]->measured, &pulse->measured))
      return &examples.at[i];
  return NULL;
}

/* A pulse that is not heard belongs to a dummy shot if one of its shape is heard. That leaves out
 * the marked pulses of a T2 preparation, and takes in the unmarked, weaker ones that lead into a
 * steady state. */
static event_role role_of_unheard(pulse_examples examples, const sequence_pulse* pulse) {
  const bool is_marked = pulse->role != ROLE_PREPARATION;
  const sequence_pulse** example =
      find_example(examples, pulse, is_marked ? pulse->role : ROLE_EXCITATION);
  if (!example)
    return ROLE_PREPARATION;
  const measured_pulse *own = &pulse->measured, *heard = &(*example)->measured;
  const bool leads_in = own->magnitude_area < 0.999 * heard->magnitude_area &&
                        (own->selection == SELECTS_ALL || dot(own->normal, heard->normal) > 0.999);
  return is_marked || leads_in ? (*example)->role : ROLE_PREPARATION;
}

sequence_pulses find_pulse_roles(sonde_job* job, const sonde_waveform* sequence, double gamma) {
  const sequence_pulses pulses = list_pulses(job, sequence, gamma);
  const bool* heard = find_heard(job, sequence, pulses);
  pulse_examples examples = {0};
  for (int64_t i = 0; i < pulses.count; ++i) {
    job_poll(job);
    const sequence_pulse* p = &pulses.at[i];
    if (!heard[i] || p->role == ROLE_PREPARATION)
      continue;
    const sequence_pulse** example = find_example(examples, p, p->role);
    if (!example)
      APPEND(job, examples, p);
    else if (p->measured.magnitude_area > (*example)->measured.magnitude_area)
      *example = p;
  }
  bool is_excited = false;
  for (int64_t i = 0; i < pulses.count; ++i) {
    sequence_pulse* p = &pulses.at[i];
    const bool starts_shot = p->role == ROLE_EXCITATION;
    if (examples.count > 0 && !heard[i])
      p->role = role_of_unheard(examples, p);
    if (p->role == ROLE_REFOCUSING && !is_excited)
      p->role = ROLE_PREPARATION;
    is_excited = p->role == ROLE_EXCITATION || (is_excited && !starts_shot);
  }
  return pulses;
}
