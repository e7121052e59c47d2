#include "sondeDetector.h"

#include <cmath>

namespace sonde {

Detector::Detector(Job& job, const Scene& scene, bool averages, double widest_blur)
    : FineView(scene.View) {
  sonde_view plain = scene.View;
  plain.resolution[0] = plain.resolution[1] = 0;
  plain.pixel_size[0] = plain.pixel_size[1] = 0.0;
  sonde_image_frame natural;
  job.Check(sonde_view_frame(job.GetContext(), &scene.Grid, &plain, &natural));

  const double rays_per_cell = 2.0, sigmas = 4.0, most = 256.0;
  for (int axis = 0; axis < 2; ++axis) {
    const double pixel = std::abs(scene.Image.Axes[axis].Spacing);
    const bool varies = natural.size[axis] > 1;
    PixelsPerUnit[axis] = varies ? 1.0 / pixel : 0.0;
    const double cells = pixel / std::abs(natural.spacing[axis]);
    const double oversampling = averages && varies ? std::ceil(rays_per_cell * cells - 1e-6) : 1.0;
    const double margin = std::ceil(sigmas * widest_blur * PixelsPerUnit[axis]);
    if (!(oversampling <= most && margin <= sigmas * most))
      Fail("A pixel of the instrument, or its blur, is over a hundred cells wide. Check "
           "LengthScale, and the sizes of the pixel and the blur.");
    Sampling.oversampling[axis] = std::max<int64_t>(1, std::llround(oversampling));
    Sampling.margin[axis] = std::llround(margin);
    FineView.pixel_size[axis] = pixel / static_cast<double>(Sampling.oversampling[axis]);
  }
  std::copy_n(GetFineBox(scene.Image.Whole()).Size.begin(), 2, FineView.resolution);
}

Box Detector::GetFineBox(const Box& pixels) const {
  Box fine = pixels;
  for (int axis = 0; axis < 2 && !pixels.Empty(); ++axis) {
    fine.First[axis] *= Sampling.oversampling[axis];
    fine.Size[axis] = (pixels.Size[axis] + 2 * Sampling.margin[axis]) * Sampling.oversampling[axis];
  }
  return fine;
}

void Detector::Record(Job& job, double blur, const sonde_field& fine, const sonde_field* weights,
                      const sonde_field& recorded) const {
  sonde_detector detector = Sampling;
  for (int axis = 0; axis < 2; ++axis)
    detector.blur[axis] = blur * PixelsPerUnit[axis];
  if (recorded.data)
    job.Check(sonde_detector_record(job.GetContext(), &detector, &fine, weights, &recorded));
}

} // namespace sonde
