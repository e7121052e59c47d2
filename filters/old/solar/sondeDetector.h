// An instrument's blur and pixels: the finer, wider image that must be traced for them.
#ifndef sondeDetector_h
#define sondeDetector_h

#include "sondeJob.h"
#include "sondeScene.h"

#include <sonde/euv.h>

namespace sonde {

class Detector {
public:
  // `widest_blur` is a Gaussian's sigma in the coordinates' unit. With `averages`, each pixel is
  // traced by enough rays to resolve the grid.
  Detector(Job& job, const Scene& scene, bool averages, double widest_blur);

  const sonde_view& GetFineView() const { return FineView; }
  // What must be traced for these pixels of the result.
  Box GetFineBox(const Box& pixels) const;
  // Each field covers its box. `weights` may be null.
  void Record(Job& job, double blur, const sonde_field& fine, const sonde_field* weights,
              const sonde_field& recorded) const;

private:
  sonde_detector Sampling{};
  std::array<double, 2> PixelsPerUnit{}; // 0 along an axis in which the image does not vary
  sonde_view FineView;
};

} // namespace sonde

#endif
