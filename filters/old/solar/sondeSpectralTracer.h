// Stokes spectra of a scene, on one rank or across all, sharp or blurred.
#ifndef sondeSpectralTracer_h
#define sondeSpectralTracer_h

#include "sondeJob.h"
#include "sondeScene.h"

#include <sonde/stokes_image.h>

namespace sonde {

// Both operations are collective. Each rank gives the pixels that it wants, perhaps none, and
// outputs that cover them.
struct SpectralTracer {
  sonde::Job& Job;
  const sonde::Scene& Scene;
  sonde_stokes_image_plan* Plan;
  sonde_stokes_image_params Parameters;

  // It fills the part from `from` to `to` of the progress bar.
  void Trace(const sonde_view& view, const Box& pixels, const sonde_stokes_image_result& outputs,
             double from = 0.0, double to = 1.0) const;
  // `sigma` is in the coordinates' unit. The truth stays sharp.
  void TraceBlurred(double sigma, const Box& pixels,
                    const sonde_stokes_image_result& outputs) const;

private:
  void Solve(const sonde_view& view, const Box& pixels, const sonde_stokes_image_result& outputs,
             double from, double to) const;
};

} // namespace sonde

#endif
