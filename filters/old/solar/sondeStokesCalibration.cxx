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
  std::vector<std::pair<double, int64_t>> order(wavelengths.size());
  for (size_t i = 0; i < order.size(); ++i)
    order[i] = {std::isnan(wavelengths[i]) ? 0.0 : wavelengths[i], i};
  std::sort(order.begin(), order.end());
  // A stencil starts at the ends of the spectrum and slides inwards over their outer sixteenths.
  struct Tap {
    bool FromRed;
    size_t Offset;
    double Weight;
  };
  using Stencil = std::vector<Tap>;
  const size_t slides = owned.Components.empty() ? 0 : std::max<size_t>(order.size() / 16, 1);
  const auto measure = [&](size_t parameter, const Stencil& stencil) {
    std::vector<double> histogram(SONDE_STOKES_HISTOGRAM_BINS);
    for (size_t i = 0; i < slides; ++i) {
      std::vector<int64_t> planes;
      std::vector<double> weights;
      for (const auto& [from_red, offset, weight] : stencil) {
        planes.push_back((from_red ? order.rbegin()[i + offset] : order[i + offset]).second);
        weights.push_back(weight);
      }
      job.Check(sonde_stokes_count_noise(job.GetContext(), &owned.Components[parameter],
                                         planes.data(), weights.data(),
                                         static_cast<int>(planes.size()), histogram.data()));
    }
    job.GetTeam().Sum(histogram.data(), static_cast<int64_t>(histogram.size()));
    return sonde_stokes_noise_level(histogram.data());
  };
  // Q and U are symmetric about the lines. V is antisymmetric, but may have an offset.
  const Stencil difference{{false, 0, 1}, {true, 0, -1}}, sum{{false, 0, 1}, {true, 0, 1}};
  std::array<double, 4> noise{0.0, measure(1, difference), measure(2, difference),
                              std::min(measure(3, sum), measure(3, difference))};
  // A shifted line's wings do not cancel between the ends. In a third difference they do.
  const Stencil third{{false, 0, 1}, {false, 1, -3}, {false, 2, 3}, {false, 3, -1}};
  if (order.size() >= 24)
    for (size_t parameter = 1; parameter < 4; ++parameter)
      noise[parameter] = std::min(noise[parameter], measure(parameter, third));
  noise[0] = noise[3];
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
