// What an RF shape does: the slice that it selects, and the amplitude that it needs.
#ifndef sondeRFShape_h
#define sondeRFShape_h

#include <complex>
#include <optional>
#include <vector>

namespace sonde {

class Job;

// Amplitudes are given as the radians by which the shape's peak would turn a spin if it lasted for
// the whole pulse. Frequencies are in cycles for the whole pulse.
class RFShape {
public:
  // `lengths` are in any unit. Some sample is not 0.
  RFShape(std::vector<std::complex<double>> samples, std::vector<double> lengths);

  // The strongest band of the spectrum: its middle, and its width at half height.
  double GetSliceCenter() const { return Center; }
  double GetSliceWidth() const { return Width; }
  // The shape's mean over its peak, once it is demodulated to that slice. Times the amplitude, it
  // is the flip angle of a pulse that is not swept.
  double GetArea() const { return Response(Center); }
  // Whether the frequency runs steadily through the slice, as in an adiabatic passage.
  bool IsSwept() const;

  // The angle from +z at which this amplitude leaves the slice's middle, in radians.
  double FlipAt(Job& job, double amplitude) const;
  // An amplitude safely above the adiabatic threshold; empty if none inverts the slice.
  std::optional<double> FindInvertingAmplitude(Job& job) const;

private:
  double Response(double cycles) const;
  void FindSlice();
  // Mz after the pulse, for each pair of amplitude and frequency.
  std::vector<double> Play(Job& job, const std::vector<double>& amplitudes,
                           const std::vector<double>& frequencies) const;

  std::vector<std::complex<double>> Samples; // with a peak of 1
  std::vector<double> Lengths;               // with a sum of 1
  double Center = 0.0, Width = 0.0;
};

// The amplitude, as RFShape counts it, of 1 microtesla that lasts for `duration` ms.
double RadiansPerMicrotesla(double gamma, double duration);

} // namespace sonde

#endif
