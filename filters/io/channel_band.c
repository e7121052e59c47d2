/* The band of a probe that a file does not describe, from the spectrum of its echoes. */
#include "filters/io/channel_file.h"

enum {
  SEGMENT = 128,
  BINS = SEGMENT / 2,
  MOST_SEGMENTS = 512,
  USUAL_BANDWIDTH = 67 /* % */
};

/* Welch's method. Each segment counts alike, or the ringing of the transmit would hide the echoes.
 */
static void mean_spectrum(const channel_signal* signal, const float* plane, double spectrum[BINS]) {
  const int64_t length = sonde_min(SEGMENT, signal->samples), in_channel = signal->samples / length;
  const int64_t segments = in_channel * signal->elements;
  double cosines[SEGMENT], values[SEGMENT];
  for (int i = 0; i < SEGMENT; ++i)
    cosines[i] = cos(2.0 * SONDE_PI * i / SEGMENT);
  for (int64_t s = 0; s < segments; s += sonde_divide_up(segments, MOST_SEGMENTS)) {
    const float* from =
        plane + s % signal->elements * signal->samples + s / signal->elements * length;
    double mean = 0.0, power[BINS] = {0}, total = 0.0;
    for (int64_t i = 0; i < length; ++i)
      mean += from[i] / (double)length;
    for (int64_t i = 0; i < length; ++i)
      values[i] = (from[i] - mean) * (1.0 - cosines[i * SEGMENT / length]);
    for (int64_t bin = 1; bin < BINS; ++bin) {
      double re = 0.0, im = 0.0;
      for (int64_t i = 0; i < length; ++i) {
        re += values[i] * cosines[bin * i % SEGMENT];
        im += values[i] * cosines[(bin * i + SEGMENT / 4) % SEGMENT];
      }
      total += power[bin] = re * re + im * im;
    }
    for (int bin = 1; bin < BINS && isnormal(total); ++bin)
      spectrum[bin] += power[bin] / total;
  }
}

/* The centre of the power around the peak, down to 6 dB below it. */
static double measure_frequency(const channel_file* file, const float* plane) {
  double spectrum[BINS] = {0};
  mean_spectrum(&file->signal, plane, spectrum);
  int peak = 0;
  for (int bin = 1; bin < BINS; ++bin)
    peak = spectrum[bin] > spectrum[peak] ? bin : peak;
  double moment = 0.0, total = 0.0;
  for (int step = -1; step <= 1; step += 2)
    for (int bin = peak + (step > 0);
         bin > 0 && bin < BINS && spectrum[bin] > 0.25 * spectrum[peak]; bin += step) {
      moment += bin * spectrum[bin];
      total += spectrum[bin];
    }
  return total > 0.0 ? moment / total * file->sampling_frequency / SEGMENT : 0.0;
}

void measure_band(sonde_job* job, channel_file* file, const float* plane) {
  if (file->frequency == 0.0) {
    file->frequency = measure_frequency(file, plane);
    /* An array with a pitch under a quarter of the wavelength is not made: then the RF was sampled
     * below its frequency, and the peak is an alias. */
    if (!(4.0 * file->element_size[0] * file->frequency > 0.8e-3 * file->sound_speed))
      REFUSE_CHANNELS(
          job, file,
          "gives no centre frequency, and its echoes' %.3g MHz do not fit its probe. Set "
          "Frequency.",
          file->frequency);
  }
  if (file->bandwidth == 0.0) {
    const double room = file->demodulation_frequency > 0.0
                            ? file->sampling_frequency
                            : fabs(remainder(2.0 * file->frequency, file->sampling_frequency));
    file->bandwidth = fmax(fmin(USUAL_BANDWIDTH, 99.0 * room / file->frequency), 10.0);
  }
}
