#include "sondeStokesCalibration.h"

#include <sonde/stokes.h>

#include <cmath>
#include <numeric>

namespace sonde {
namespace {

// A line may be moved by 15 km/s, and be as wide again.
bool IsNearLine(double wavelength, const std::vector<double>& lines) {
  return std::any_of(lines.begin(), lines.end(),
                     [&](double line) { return std::abs(wavelength / line - 1.0) < 5e-5; });
}

std::vector<double> MeanIntensity(Job& job, const Fields& owned, size_t planes) {
  std::vector<double> sums(2 * planes);
  if (!owned.Components.empty())
    job.InParallel(static_cast<int64_t>(planes), [&](int64_t plane) {
      const int64_t pixels = owned[0].size[0] * owned[0].size[1];
      for (int64_t i = 0; i < pixels; ++i) {
        double value = 0.0;
        sonde_field_read(&owned[0], plane * pixels + i, 1, SONDE_FLOAT64, &value);
        sums[plane] += std::isfinite(value) ? value : 0.0;
        sums[planes + plane] += std::isfinite(value);
      }
    });
  job.GetTeam().Sum(sums.data(), static_cast<int64_t>(sums.size()));
  for (size_t plane = 0; plane < planes; ++plane)
    sums[plane] /= sums[planes + plane];
  sums.resize(planes);
  return sums;
}

} // namespace

// Morton, "Atomic data for resonance absorption lines. II".
double RefractiveIndexOfAir(double wavelength) {
  const double square = 1e8 / (wavelength * wavelength);
  return 1.0 + 8.34254e-5 + 2.406147e-2 / (130.0 - square) + 1.5998e-4 / (38.9 - square);
}

std::vector<double> PresetLineCentres() {
  std::vector<double> centres;
  for (int preset = 0; preset <= SONDE_LINES_FE_I_15648; ++preset)
    centres.push_back(sonde_stokes_observation_defaults(static_cast<sonde_line_preset>(preset))
                          .lines->wavelength);
  return centres;
}

std::array<double, 4> MeasureStokesNoise(Job& job, const Fields& owned,
                                         const std::vector<double>& wavelengths) {
  std::vector<std::pair<double, int64_t>> order;
  for (const double wavelength : wavelengths)
    order.emplace_back(std::isnan(wavelength) ? 0.0 : wavelength, order.size());
  std::sort(order.begin(), order.end());
  const size_t last = order.size() - 1;
  const auto measure = [&](auto partner) {
    std::vector<double> histograms(size_t{4} * SONDE_STOKES_HISTOGRAM_BINS);
    for (size_t i = 0; i < std::max<size_t>(order.size() / 16, 1) && !owned.Components.empty(); ++i)
      job.Check(sonde_stokes_count_noise(job.GetContext(), owned.Components.data(), order[i].second,
                                         order[partner(i)].second, histograms.data()));
    job.GetTeam().Sum(histograms.data(), static_cast<int64_t>(histograms.size()));
    std::array<double, 4> noise{};
    sonde_stokes_noise_level(histograms.data(), noise.data());
    return noise;
  };
  std::array<double, 4> noise = measure([&](size_t i) { return last - i; });
  // A shifted line's wings differ between the ends, but hardly between close samples of a
  // spectrograph. Next neighbours are left out, since resampling correlates their noise.
  if (order.size() >= 24) {
    const std::array<double, 4> close = measure([](size_t i) { return i + 2; });
    for (size_t s = 0; s < noise.size(); ++s)
      noise[s] = std::min(noise[s], close[s]);
  }
  return noise;
}

double FactorToAir(Job& job, const Fields& owned, const std::vector<double>& wavelengths,
                   const std::vector<double>& lines) {
  // The last undoes a conversion of air wavelengths that a header called WAVE.
  const double index = RefractiveIndexOfAir(wavelengths[wavelengths.size() / 2]);
  std::vector<double> factors;
  for (const double factor : {1.0, 1.0 / index, index})
    if (std::any_of(wavelengths.begin(), wavelengths.end(),
                    [&](double w) { return IsNearLine(w * factor, lines); }))
      factors.push_back(factor);
  if (factors.size() < 2)
    return factors.empty() ? 1.0 : factors[0];

  const std::vector<double> mean = MeanIntensity(job, owned, wavelengths.size());
  const double brightest = std::accumulate(mean.begin(), mean.end(), 0.0,
                                           [](double a, double b) { return std::fmax(a, b); });
  double best = factors[0], deepest = 0.0;
  for (const double factor : factors) {
    double depth = 0.0;
    for (size_t i = 0; i < mean.size(); ++i)
      if (IsNearLine(wavelengths[i] * factor, lines))
        depth = std::fmax(depth, brightest - mean[i]);
    // Another line may lie where the other scale expects this one.
    if (depth > 3.0 * deepest) {
      best = factor;
      deepest = depth;
    }
  }
  return best;
}

} // namespace sonde
