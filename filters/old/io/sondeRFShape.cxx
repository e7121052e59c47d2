#include "sondeRFShape.h"

#include "sondeJob.h"

#include <sonde/bloch.h>

#include <numeric>

namespace sonde {

double RadiansPerMicrotesla(double gamma, double duration) {
  return 2e-3 * M_PI * std::abs(gamma) * duration;
}

RFShape::RFShape(std::vector<std::complex<double>> samples, std::vector<double> lengths)
    : Samples(std::move(samples)), Lengths(std::move(lengths)) {
  const double total = std::accumulate(Lengths.begin(), Lengths.end(), 0.0);
  double peak = 0.0;
  for (const std::complex<double> sample : Samples)
    peak = std::max(peak, std::abs(sample));
  for (size_t i = 0; i < Samples.size(); ++i) {
    Samples[i] /= peak;
    Lengths[i] /= total;
  }
  FindSlice();
}

// Spins at a positive frequency lose phase, so they answer to a shape whose phase falls.
double RFShape::Response(double cycles) const {
  std::complex<double> sum, phasor = 1.0, half_turn;
  for (size_t i = 0; i < Samples.size(); ++i) {
    if (i == 0 || Lengths[i] != Lengths[i - 1])
      half_turn = std::polar(1.0, M_PI * cycles * Lengths[i]);
    phasor *= half_turn;
    sum += Lengths[i] * Samples[i] * phasor;
    phasor *= half_turn;
  }
  return std::abs(sum);
}

void RFShape::FindSlice() {
  const auto count = static_cast<double>(Samples.size());
  const double most_terms = 4e8; // a second's work
  const int reach = static_cast<int>(std::min(count, std::max(most_terms / count, 1000.0)));
  double strongest = 0.0, height = 0.0;
  for (int step = 0; step <= 2 * reach; ++step) {
    const double cycles = 0.5 * (step % 2 ? (step + 1) / 2 : -step / 2); // the nearest first
    if (const double value = Response(cycles); value > (1.0 + 1e-9) * height) {
      height = value;
      strongest = cycles;
    }
  }
  Center = strongest;
  for (const double side : {-1.0, 1.0}) {
    double inside = 0.0;
    for (int halvings = 1; halvings <= 12; ++halvings)
      while (inside < 0.5 * reach &&
             Response(strongest + side * (inside + std::ldexp(1.0, -halvings))) > 0.5 * height)
        inside += std::ldexp(1.0, -halvings);
    Width += inside;
    Center += 0.5 * side * inside;
  }
  if (std::abs(Center) < 1e-3 * Width)
    Center = 0.0;
}

// Squared samples have no jump in phase where a lobe changes sign.
bool RFShape::IsSwept() const {
  double total = 0.0, t = 0.0, f = 0.0, tt = 0.0, tf = 0.0, ff = 0.0, time = 0.0;
  for (size_t i = 1; i < Samples.size(); ++i) {
    const double step = 0.5 * (Lengths[i - 1] + Lengths[i]);
    const std::complex<double> turn =
        Samples[i] * std::conj(Samples[i - 1]) * std::polar(1.0, 2 * M_PI * Center * step);
    const double weight = step * std::abs(turn);
    const double frequency = step > 0.0 ? std::arg(turn * turn) / (4 * M_PI * step) : 0.0;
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
  const size_t least_samples = 16; // fewer fit any trend
  return Samples.size() >= least_samples && spread > total * least_cycles * least_cycles &&
         std::abs(trend) > least_correlation * std::sqrt(spread * (tt - t * t / total));
}

// The pulse is played in 1 ms, with a gamma that makes a microtesla one radian.
std::vector<double> RFShape::Play(Job& job, const std::vector<double>& amplitudes,
                                  const std::vector<double>& frequencies) const {
  std::vector<double> x, y, hertz, mz(amplitudes.size());
  for (const std::complex<double> sample : Samples) {
    x.push_back(sample.real());
    y.push_back(sample.imag());
  }
  for (const double cycles : frequencies)
    hertz.push_back(1000 * cycles);
  sonde_waveform rows{};
  rows.rows = static_cast<int64_t>(Samples.size());
  rows.duration = Lengths.data();
  rows.b1[0] = x.data();
  rows.b1[1] = y.data();
  const auto count = static_cast<int64_t>(mz.size());
  sonde_spins spins = sonde_spins_defaults();
  spins.size[0] = count;
  spins.size[1] = spins.size[2] = 1;
  spins.b1_scale = sonde_field_dense(amplitudes.data(), SONDE_FLOAT64, count, 1, 1);
  spins.off_resonance = sonde_field_dense(hertz.data(), SONDE_FLOAT64, count, 1, 1);
  sonde_bloch_params params = sonde_bloch_defaults();
  params.gamma = 1.0 / RadiansPerMicrotesla(1.0, 1.0);
  params.precision = SONDE_FLOAT64;
  sonde_bloch_result result{};
  result.magnetization[2] = sonde_field_dense(mz.data(), SONDE_FLOAT64, count, 1, 1);
  job.Check(sonde_bloch_simulate(job.GetContext(), &params, &rows, &spins, &result));
  return mz;
}

double RFShape::FlipAt(Job& job, double amplitude) const {
  return std::acos(std::clamp(Play(job, {amplitude}, {Center})[0], -1.0, 1.0));
}

// Climbs a ladder of amplitudes, and takes the middle of the first long run of them that all
// invert the middle half of the slice.
std::optional<double> RFShape::FindInvertingAmplitude(Job& job) const {
  constexpr size_t rungs = 80, run = 9, offsets = 3;
  constexpr double rung_ratio = 1.05, inverted = -0.98;
  std::vector<double> amplitudes, frequencies;
  for (size_t rung = 0; rung < rungs; ++rung)
    for (const double offset : {-0.25, 0.0, 0.25}) {
      amplitudes.push_back(M_PI / GetArea() * std::pow(rung_ratio, rung));
      frequencies.push_back(Center + offset * Width);
    }
  const std::vector<double> mz = Play(job, amplitudes, frequencies);
  for (size_t first = 0; first + run <= rungs; ++first)
    if (const double* from = &mz[offsets * first];
        *std::max_element(from, from + offsets * run) < inverted)
      return amplitudes[offsets * (first + run / 2)];
  return std::nullopt;
}

} // namespace sonde
