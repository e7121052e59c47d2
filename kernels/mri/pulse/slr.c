#include "mri/pulse/slr.h"

#include "core/fft.h"

#include <complex.h>
#include <math.h>
#include <string.h>

enum {
  MOST_TAPS = 512, /* longer pulses are interpolated */
  MOST_FREQUENCIES = 32 * MOST_TAPS
};

typedef struct workspace {
  double complex spectrum[MOST_FREQUENCIES]; /* first, so that it is aligned for FFTW */
  int size;                                  /* of the spectra, a power of two */
  sonde_fft_doubles *forward, *backward;
  double weights[MOST_FREQUENCIES];
  double moments[2 * MOST_TAPS], wanted[2 * MOST_TAPS], predictor[2 * MOST_TAPS];
  double a[MOST_TAPS], b[2 * MOST_TAPS], angles[MOST_TAPS];
} workspace;

/* A low-pass filter. Frequencies are in cycles for each tap. */
typedef struct filter {
  int taps;
  double pass, stop;
  double stop_weight;
} filter;

/* In double precision, which the logarithm of a deep stop band needs. */
static void transform(workspace* w, bool forward) {
  sonde_fft_doubles_run(forward ? w->forward : w->backward);
  for (int i = 0; !forward && i < w->size; ++i)
    w->spectrum[i] /= w->size;
}

static void spectrum_of(workspace* w, const double* taps, int count) {
  for (int i = 0; i < w->size; ++i)
    w->spectrum[i] = i < count ? taps[i] : 0.0;
  transform(w, true);
}

static double frequency_of(const workspace* w, int i) { return fmin(i, w->size - i) / w->size; }

/* What moves the spectrum of symmetric taps to their middle, where it is real. */
static double complex delay_of(const workspace* w, int i, int taps) {
  const int signed_index = i <= w->size / 2 ? i : i - w->size;
  return cexp(I * SONDE_PI * (taps - 1) * signed_index / w->size);
}

/* Levinson's solution of the symmetric Toeplitz system moments * b = wanted. */
static void solve_toeplitz(workspace* w, int count) {
  double *p = w->predictor, error = w->moments[0];
  p[0] = 1.0;
  w->b[0] = w->wanted[0] / error;
  for (int n = 1; n < count; ++n) {
    double reflection = 0.0, missing = w->wanted[n];
    for (int i = 0; i < n; ++i) {
      reflection -= w->moments[n - i] * p[i];
      missing -= w->moments[n - i] * w->b[i];
    }
    reflection /= error;
    error *= 1.0 - reflection * reflection;
    p[n] = w->b[n] = 0.0;
    for (int i = 0; 2 * i <= n; ++i) {
      const double low = p[i], high = p[n - i];
      p[i] = low + reflection * high;
      p[n - i] = high + reflection * low;
    }
    for (int i = 0; i <= n; ++i)
      w->b[i] += missing / error * p[n - i];
  }
}

/* The integral of cos(2 pi f lag) over -edge < f < edge. */
static double band_integral(double edge, double lag) {
  return lag == 0.0 ? 2.0 * edge : sin(2.0 * SONDE_PI * edge * lag) / (SONDE_PI * lag);
}

static void least_squares(workspace* w, const filter* f) {
  for (int n = 0; n < f->taps; ++n) {
    w->moments[n] =
        band_integral(f->pass, n) + f->stop_weight * ((n == 0) - band_integral(f->stop, n));
    w->wanted[n] = band_integral(f->pass, n - 0.5 * (f->taps - 1));
  }
  solve_toeplitz(w, f->taps);
}

/* Lawson's iteration: least squares whose weights grow where the error is large. */
static void equiripple(workspace* w, const filter* f) {
  const int rounds = 60;
  for (int i = 0; i < w->size; ++i) {
    const double frequency = frequency_of(w, i);
    w->weights[i] = frequency <= f->pass ? 1.0 : frequency >= f->stop ? f->stop_weight : 0.0;
  }
  for (int round = 0; round < rounds; ++round) {
    spectrum_of(w, w->weights, w->size);
    for (int n = 0; n < f->taps; ++n) {
      w->moments[n] = creal(w->spectrum[n]);
      w->wanted[n] = w->weights[0];
      for (int i = 1; frequency_of(w, i) <= f->pass; ++i)
        w->wanted[n] += 2.0 * w->weights[i] * cos(SONDE_PI * (2 * n - f->taps + 1) * i / w->size);
    }
    solve_toeplitz(w, f->taps);
    spectrum_of(w, w->b, f->taps);
    for (int i = 0; i < w->size; ++i) {
      const double error = frequency_of(w, i) <= f->pass
                               ? fabs(creal(w->spectrum[i] * delay_of(w, i, f->taps)) - 1.0)
                               : f->stop_weight * cabs(w->spectrum[i]);
      w->weights[i] *= error / w->moments[0];
    }
  }
}

/* The taps of least phase whose spectrum has the power that w->spectrum holds. */
static void factor_power(workspace* w, double* taps, int count) {
  for (int i = 0; i < w->size; ++i)
    w->spectrum[i] = 0.5 * log(fmax(creal(w->spectrum[i]), 1e-30));
  transform(w, false);
  for (int i = 1; i < w->size; ++i)
    w->spectrum[i] *= i < w->size / 2 ? 2.0 : i == w->size / 2 ? 1.0 : 0.0;
  transform(w, true);
  for (int i = 0; i < w->size; ++i)
    w->spectrum[i] = cexp(w->spectrum[i]);
  transform(w, false);
  for (int n = 0; n < count; ++n)
    taps[n] = creal(w->spectrum[n]);
}

/* w->b holds 2 count - 1 taps, whose spectrum is lifted until it is a power. */
static void to_minimum_phase(workspace* w, int count) {
  spectrum_of(w, w->b, 2 * count - 1);
  double lowest = 0.0;
  for (int i = 0; i < w->size; ++i)
    lowest = fmin(lowest, creal(w->spectrum[i] *= delay_of(w, i, 2 * count - 1)));
  for (int i = 0; i < w->size; ++i)
    w->spectrum[i] -= 1.001 * lowest;
  factor_power(w, w->b, count);
}

/* Time times the transition's width, for these ripples: the fit of Herrmann, Rabiner and Chan,
 * "Practical design rules for optimum finite impulse response low-pass digital filters". */
static double transition_for(double pass_ripple, double stop_ripple) {
  const double p = log10(pass_ripple), s = log10(stop_ripple);
  return (5.309e-3 * p * p + 7.114e-2 * p - 0.4761) * s - 2.66e-3 * p * p - 0.5941 * p - 0.4278;
}

/* The ripples of beta that give the profile's own. */
static void find_ripples(const sonde_pulse_params* p, double flip, double* pass, double* stop) {
  const bool turns_over = flip > SONDE_LEAST_REFOCUSING_FLIP * SONDE_RADIANS_PER_DEGREE;
  if (p->use == SONDE_RF_EXCITATION && !turns_over) {
    const double half = cos(0.5 * fmin(flip, 0.5 * SONDE_PI));
    *pass = fmin(sqrt(0.5 * p->pass_ripple), p->pass_ripple * half * half / fabs(cos(flip)));
    *stop = p->stop_ripple * half;
  } else if (p->use == SONDE_RF_UNKNOWN) {
    *pass = p->pass_ripple / (turns_over ? 8.0 : 2.0);
    *stop = sqrt(p->stop_ripple / (turns_over ? 2.0 : 1.0));
  } else {
    *pass = p->pass_ripple / 4.0;
    *stop = sqrt(p->stop_ripple);
  }
}

static sonde_status design_beta(sonde_context* context, const sonde_pulse_params* p, double flip,
                                int count, workspace* w) {
  const bool minimum_phase = p->filter == SONDE_SLR_MINIMUM_PHASE ||
                             (p->filter == SONDE_SLR_AUTO && p->use == SONDE_RF_UNKNOWN);
  double pass, stop;
  find_ripples(p, flip, &pass, &stop);
  pass *= minimum_phase ? 2.0 : 1.0;
  stop *= minimum_phase ? 0.5 * stop : 1.0;
  const double transition = fmax(transition_for(pass, stop) / (minimum_phase ? 2.0 : 1.0), 0.1);
  if (transition >= p->time_bandwidth || p->time_bandwidth + transition > 0.75 * count)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "TimeBandwidth is %g. For these ripples and rows, give it a value between "
                      "%.2f and %.0f.",
                      p->time_bandwidth, transition, 0.75 * count - transition);
  const filter f = {minimum_phase ? 2 * count - 1 : count,
                    0.5 * (p->time_bandwidth - transition) / count,
                    0.5 * (p->time_bandwidth + transition) / count, pass / stop};
  if (minimum_phase || p->filter == SONDE_SLR_EQUIRIPPLE)
    equiripple(w, &f);
  else
    least_squares(w, &f);
  if (minimum_phase)
    to_minimum_phase(w, count);
  return SONDE_OK;
}

/* Finds the alpha of least energy, and peels the rotations off from the last to the first. */
static void invert(workspace* w, double flip, int count) {
  spectrum_of(w, w->b, count);
  double highest = 0.0;
  for (int i = 0; i < w->size; ++i)
    highest = fmax(highest, cabs(w->spectrum[i]));
  const double scale = fmin(sin(0.5 * flip), (1.0 - 1e-7) / highest);
  for (int i = 0; i < w->size; ++i)
    w->spectrum[i] = 1.0 - scale * scale * w->spectrum[i] * conj(w->spectrum[i]);
  factor_power(w, w->a, count);
  for (int n = 0; n < count; ++n)
    w->b[n] *= scale;
  for (int last = count - 1; last >= 0; --last) {
    const double half = atan2(w->b[0], w->a[0]), c = cos(half), s = sin(half);
    w->angles[last] = 2.0 * half;
    for (int n = 0; n < last; ++n) {
      const double b = c * w->b[n + 1] - s * w->a[n + 1];
      w->a[n] = c * w->a[n] + s * w->b[n];
      w->b[n] = b;
    }
  }
}

/* The share of the pulse whose precession a spin a little off centre shows at the end. */
static double isodelay(const double* angles, int count, double time_bandwidth) {
  const double cycles = fmin(0.25 * time_bandwidth, 0.45);
  const double complex half_step = cexp(-I * SONDE_PI * cycles / count);
  double complex m = 0.0;
  double z = 1.0;
  for (int n = 0; n < count; ++n) {
    m *= half_step;
    const double y = cimag(m) * cos(angles[n]) + z * sin(angles[n]);
    z = z * cos(angles[n]) - cimag(m) * sin(angles[n]);
    m = (creal(m) + I * y) * half_step;
  }
  return fmin(fmax(atan2(creal(m), cimag(m)) / (2.0 * SONDE_PI * cycles), 0.0), 0.99);
}

sonde_status sonde_slr_pulse(sonde_context* context, const sonde_pulse_params* params, int64_t rows,
                             double* angles, double* center) {
  workspace* w = sonde_allocate(context, 1, sizeof *w);
  if (!w)
    return SONDE_ERROR_MEMORY;
  const int count = (int)sonde_min(rows, MOST_TAPS);
  for (w->size = 2; w->size < 32 * count;)
    w->size *= 2;
  w->forward = sonde_fft_doubles_create(context, (double*)w->spectrum, w->size, true);
  w->backward = sonde_fft_doubles_create(context, (double*)w->spectrum, w->size, false);
  const double flip = fabs(params->flip_angle) * SONDE_RADIANS_PER_DEGREE;
  const sonde_status status =
      w->forward && w->backward ? design_beta(context, params, flip, count, w) : SONDE_ERROR_MEMORY;
  if (status == SONDE_OK) {
    invert(w, flip, count);
    const bool rephased =
        params->use == SONDE_RF_EXCITATION && flip > 0.0 && flip < 0.75 * SONDE_PI;
    *center = rephased ? 1.0 - isodelay(w->angles, count, params->time_bandwidth) : 0.5;
    const double step = count / (double)rows;
    for (int64_t row = 0; row < rows; ++row) {
      const double place = fmin(fmax(((double)row + 0.5) * step - 0.5, 0.0), count - 1);
      const int n = (int)place, next = n + (n + 1 < count);
      angles[row] = copysign(step, params->flip_angle) *
                    (w->angles[n] + (place - n) * (w->angles[next] - w->angles[n]));
    }
  }
  sonde_fft_doubles_destroy(w->forward);
  sonde_fft_doubles_destroy(w->backward);
  sonde_free(w);
  return status;
}
