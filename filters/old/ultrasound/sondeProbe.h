// The input Transducer, as the kernels' probe.
#ifndef sondeProbe_h
#define sondeProbe_h

#include "sondePoints.h"

#include <sonde/acoustics.h>

#include <limits>
#include <memory>

namespace sonde {

void RecordEmission(FieldData& recorded, const sonde_emission& emission);

// Of points in a probe's frame, in mm. Points that are not finite do not count.
struct Reach {
  static constexpr double Nowhere = std::numeric_limits<double>::infinity();
  Vector Low{Nowhere, Nowhere, Nowhere}, High{-Nowhere, -Nowhere, -Nowhere};
  double Farthest = 0.0; // from the origin

  void Add(const Vector& point);
  // Collective: takes in the other ranks' points.
  void Join(Team& team);
};

class Probe {
public:
  // Collective. Every rank gets all monopoles.
  Probe(Job& job, const Input& transducer);

  const sonde_probe* Get() const { return Handle.get(); }
  const sonde_probe_info& Info() const { return *sonde_probe_describe(Handle.get()); }
  // Millimetres in a unit of the transducer's coordinates.
  double GetUnit() const { return Unit; }
  // The one that the delays were computed for.
  double GetSoundSpeed() const { return SoundSpeed; }
  double Wavelength(double speed) const { return 1e-3 * speed / Info().emission.frequency; }

  // `unit` is the millimetres in a unit of the world's coordinates.
  Vector ToFrame(const Vector& world, double unit) const;
  // Collective: the corners of an input's blocks.
  Reach ReachOf(const Input& input, double unit) const;
  // For an input that the sound cannot reach, most often because its unit is mistaken.
  void WarnIfOutOfView(Job& job, const Reach& reach) const;

private:
  std::unique_ptr<sonde_probe, void (*)(sonde_probe*)> Handle{nullptr, sonde_probe_destroy};
  double Unit = 1.0, SoundSpeed = 0.0;
};

// Delays and weights for each element of each transmit. Empty for the probe's own.
struct Transmits {
  std::vector<double> Delays, Weights;
  int64_t Elements = 1;

  int64_t Count() const { return static_cast<int64_t>(Delays.size()) / Elements; }
  sonde_transmits Get() const {
    return {Count(), Delays.data(), Weights.empty() ? nullptr : Weights.data()};
  }
};

// Collective: whether the input consists of images and rectilinear grids.
bool IsLattice(const Input& input);

} // namespace sonde

#endif
