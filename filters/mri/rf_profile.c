#include "filters/mri/rf_profile.h"

#include <sonde/bloch.h>

/* The small-tip response at one frequency. Spins at a positive frequency lose phase, so they answer
 * to a shape whose phase falls. */
static double response(const sonde_rf_profile* p, double cycles) {
  double complex sum = 0.0, phasor = 1.0, half_turn = 0.0;
  for (int64_t i = 0; i < p->count; ++i) {
    if (i == 0 || p->lengths[i] != p->lengths[i - 1])
      half_turn = unit_phasor(SONDE_PI * cycles * p->lengths[i]);
    phasor *= half_turn;
    sum += p->lengths[i] * p->samples[i] * phasor;
    phasor *= half_turn;
  }
  return cabs(sum);
}

/* Finds the highest response in steps of half a cycle, and then by bisection where it has fallen to
 * half on each side. Of equal bands it takes the one nearest to 0. */
static void find_slice(sonde_job* job, sonde_rf_profile* p) {
  const double most_terms = 4e8; /* a second's work */
  const int reach = (int)fmin((double)p->count, fmax(most_terms / (double)p->count, 1000.0));
  double strongest = 0.0, height = 0.0;
  for (int step = 0; step <= 2 * reach; ++step) {
    job_progress(job, 0.45 * step / reach);
    const int half_cycles = step % 2 ? (step + 1) / 2 : -step / 2;
    const double value = response(p, 0.5 * half_cycles);
    if (value > (1.0 + 1e-9) * height) {
      height = value;
      strongest = 0.5 * half_cycles;
    }
  }
  p->center = strongest;
  for (int side = -1; side <= 1; side += 2) {
    double inside = 0.0;
    for (int halvings = 1; halvings <= 12; ++halvings)
      while (inside < 0.5 * reach &&
             response(p, strongest + side * (inside + ldexp(1.0, -halvings))) > 0.5 * height) {
        job_poll(job);
        inside += ldexp(1.0, -halvings);
      }
    p->width += inside;
    p->center += 0.5 * side * inside;
  }
  if (fabs(p->center) < 1e-3 * p->width)
    p->center = 0.0;
}

sonde_rf_profile rf_profile_of(sonde_job* job, const double complex* samples, const double* lengths,
                               int64_t count) {
  double peak = 0.0, total = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    peak = fmax(peak, cabs(samples[i]));
    total += lengths ? lengths[i] : 1.0;
  }
  double complex* scaled = job_allocate(job, count, sizeof *scaled);
  double* shares = job_allocate(job, count, sizeof *shares);
  for (int64_t i = 0; i < count; ++i) {
    scaled[i] = samples[i] / peak;
    shares[i] = (lengths ? lengths[i] : 1.0) / total;
  }
  sonde_rf_profile profile = {.count = count, .samples = scaled, .lengths = shares};
  find_slice(job, &profile);
  profile.area = response(&profile, profile.center);
  return profile;
}

/* Regresses the instantaneous frequency f on the time t, weighted by the RF's power. The frequency
 * comes from squared samples, which have no jump in phase where a lobe changes sign. */
bool rf_profile_is_swept(const sonde_rf_profile* p) {
  double total = 0.0, t = 0.0, f = 0.0, tt = 0.0, tf = 0.0, ff = 0.0, time = 0.0;
  for (int64_t i = 1; i < p->count; ++i) {
    const double step = 0.5 * (p->lengths[i - 1] + p->lengths[i]);
    const double complex turn =
        p->samples[i] * conj(p->samples[i - 1]) * unit_phasor(2 * SONDE_PI * p->center * step);
    const double weight = step * cabs(turn);
    const double frequency = step > 0.0 ? carg(turn * turn) / (4 * SONDE_PI * step) : 0.0;
    time += step;
    total += weight;
    t += weight * time;
    f += weight * frequency;
    tt += weight * time * time;
    tf += weight * time * frequency;
    ff += weight * frequency * frequency;
  }
  const double spread = ff - f * f / total, trend = tf - t * f / total;
  const double least_cycles = 0.5, least_correlation = 0.8;
  const int least_samples = 16; /* fewer fit any trend */
  return p->count >= least_samples && spread > total * least_cycles * least_cycles &&
         fabs(trend) > least_correlation * sqrt(spread * (tt - t * t / total));
}

/* Mz after the pulse, for each pair of amplitude and frequency. The pulse is played in 1 ms, with a
 * gamma that makes a microtesla one radian. */
static const double* play(sonde_job* job, const sonde_rf_profile* p, const double* amplitudes,
                          const double* frequencies, int64_t count) {
  double *mz = NEW(job, double, count), *hertz = NEW(job, double, count);
  for (int64_t i = 0; i < count; ++i)
    hertz[i] = 1000 * frequencies[i];
  double* b1 = job_allocate(job, 2 * p->count, sizeof *b1);
  for (int64_t i = 0; i < p->count; ++i) {
    b1[i] = creal(p->samples[i]);
    b1[p->count + i] = cimag(p->samples[i]);
  }
  const sonde_waveform rows = {.rows = p->count, .duration = p->lengths, .b1 = {b1, b1 + p->count}};
  sonde_spins spins = sonde_spins_defaults();
  spins.size[0] = count;
  spins.size[1] = spins.size[2] = 1;
  spins.b1_scale = sonde_field_dense(amplitudes, SONDE_FLOAT64, count, 1, 1);
  spins.off_resonance = sonde_field_dense(hertz, SONDE_FLOAT64, count, 1, 1);
  sonde_bloch_params params = sonde_bloch_defaults();
  params.gamma = 1.0 / radians_per_microtesla(1.0, 1.0);
  params.precision = SONDE_FLOAT64;
  const sonde_bloch_result result = {.magnetization[2] =
                                         sonde_field_dense(mz, SONDE_FLOAT64, count, 1, 1)};
  const sonde_span whole = job_span(job);
  job_progress_within(job, whole, 0.0, 0.0);
  job_check(job, sonde_bloch_simulate(job_context(job), &params, &rows, &spins, &result));
  job_progress_within(job, whole, 0.0, 1.0);
  job_free(b1);
  return mz;
}

double rf_profile_flip(sonde_job* job, const sonde_rf_profile* p, double amplitude) {
  const double mz = *play(job, p, &amplitude, &p->center, 1);
  return acos(fabs(mz) > 1.0 ? copysign(1.0, mz) : mz);
}

/* Climbs a ladder of amplitudes, and takes the middle of the first long run of rungs that all
 * invert the middle half of the slice. */
double rf_profile_inverting_amplitude(sonde_job* job, const sonde_rf_profile* p) {
  enum {
    RUNGS = 80,
    RUN = 9,
    OFFSETS = 3
  };
  const double rung_ratio = 1.05, inverted = -0.98;
  double amplitudes[RUNGS * OFFSETS], frequencies[RUNGS * OFFSETS];
  for (int rung = 0; rung < RUNGS; ++rung)
    for (int offset = 0; offset < OFFSETS; ++offset) {
      amplitudes[rung * OFFSETS + offset] = SONDE_PI / p->area * pow(rung_ratio, rung);
      frequencies[rung * OFFSETS + offset] = p->center + 0.25 * (offset - 1) * p->width;
    }
  const double* mz = play(job, p, amplitudes, frequencies, COUNT_OF(amplitudes));
  for (int rung = 0, run = 0; rung < RUNGS; ++rung) {
    const double* at = &mz[rung * OFFSETS];
    run = at[0] < inverted && at[1] < inverted && at[2] < inverted ? run + 1 : 0;
    if (run == RUN)
      return amplitudes[(rung - RUN / 2) * OFFSETS];
  }
  return NAN;
}
