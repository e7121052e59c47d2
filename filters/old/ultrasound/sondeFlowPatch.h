// The part of a flow around a Doppler gate, on a lattice and on every rank.
#ifndef sondeFlowPatch_h
#define sondeFlowPatch_h

#include "sondeJob.h"

#include <sonde/doppler.h>

namespace sonde {

struct FlowPatch {
  Index Size{};
  Vector Origin{}; // in mm
  std::array<Vector, 3> Steps{};
  Fields Velocity; // float32, in the input's unit

  // Collective. `unit` is the millimetres in a unit of the input's coordinates. An image gives a
  // window of its own samples, and a mesh is sampled at half a wavelength or so. Fails if the gate
  // misses the flow.
  FlowPatch(const Input& flow, const Quantity& velocity, double unit, double wavelength,
            const sonde_doppler_info& gate);

  bool HasLatticeOf(const FlowPatch& other) const {
    return Size == other.Size && Origin == other.Origin && Steps == other.Steps;
  }
};

} // namespace sonde

#endif
