#include "filters/mri/pulse_roles.h"

#include "mri/bloch/waveform.h"

static bool has_samples(const sonde_waveform* w, int64_t first, int64_t end) {
  while (first < end && !waveform_is_sampled(w, first))
    ++first;
  return first < end;
}

static bool is_marked(const sequence_pulse* pulse) {
  return waveform_value(pulse->measured.rows.rf_use, 0) != 0.0;
}

static sequence_pulses list_pulses(sonde_job* job, const sonde_waveform* w, double gamma) {
  sequence_pulses pulses = {0};
  bool has_marks[ROLE_PREPARATION] = {false};
  for (sonde_rf_pulse place = {0}; sonde_waveform_next_pulse(w, gamma, &place);) {
    const sequence_pulse pulse = {measure_pulse(job, w, place, gamma, false),
                                  place.use == SONDE_RF_REFOCUSING   ? ROLE_REFOCUSING
                                  : place.use == SONDE_RF_EXCITATION ? ROLE_EXCITATION
                                                                     : ROLE_PREPARATION};
    job_poll(job);
    if (pulse.measured.energy == 0.0) /* it takes no time */
      continue;
    if (pulse.role != ROLE_PREPARATION)
      has_marks[pulse.role] |= is_marked(&pulse);
    APPEND(job, pulses, pulse);
  }
  for (sequence_pulse* p = pulses.at; p && p < pulses.at + pulses.count; ++p)
    if (p->role != ROLE_PREPARATION && has_marks[p->role] && !is_marked(p))
      p->role = ROLE_PREPARATION;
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

typedef LIST(const sequence_pulse*) pulse_examples;

static bool has_example(pulse_examples examples, const sequence_pulse* pulse) {
  for (int64_t i = 0; i < examples.count; ++i)
    if (examples.at[i]->role == pulse->role &&
        pulses_are_alike(&examples.at[i]->measured, &pulse->measured))
      return true;
  return false;
}

/* A pulse that is not heard belongs to a dummy shot if one like it is heard. Without a mark it may
 * still be an inversion of the same shape, which starts a shot or follows its last sample. */
static bool is_dummy(pulse_examples examples, const sequence_pulse* pulse, bool is_shot_heard,
                     double gamma) {
  const double flip = cabs(pulse->measured.area) * radians_per_microtesla(gamma, 1.0);
  const bool inverts = pulse->role == ROLE_REFOCUSING
                           ? is_shot_heard
                           : flip > SONDE_LEAST_REFOCUSING_FLIP * SONDE_RADIANS_PER_DEGREE;
  return has_example(examples, pulse) && (is_marked(pulse) || !inverts);
}

sequence_pulses find_pulse_roles(sonde_job* job, const sonde_waveform* sequence, double gamma) {
  const sequence_pulses pulses = list_pulses(job, sequence, gamma);
  const bool* heard = find_heard(job, sequence, pulses);
  pulse_examples examples = {0};
  for (int64_t i = 0; i < pulses.count; ++i) {
    job_poll(job);
    if (heard[i] && !has_example(examples, &pulses.at[i]))
      APPEND(job, examples, &pulses.at[i]);
  }
  bool is_excited = false, is_shot_heard = false;
  for (int64_t i = 0; i < pulses.count; ++i) {
    sequence_pulse* p = &pulses.at[i];
    const bool excites = p->role == ROLE_EXCITATION;
    if (examples.count > 0 && !heard[i] && !is_dummy(examples, p, is_shot_heard, gamma))
      p->role = ROLE_PREPARATION;
    if (p->role == ROLE_REFOCUSING && !is_excited)
      p->role = ROLE_PREPARATION;
    if (excites) {
      is_excited = p->role == ROLE_EXCITATION;
      is_shot_heard = heard[i];
    }
  }
  return pulses;
}
