// The flow between one pair of frames on this rank's piece, and the mean of several such flows.
#ifndef sondeFlow_h
#define sondeFlow_h

#include "sondeJob.h"

namespace sonde {

// The two axes along which a flat grid extends. Fails on a volume, a line or a tiny image.
std::array<int, 2> ImageAxes(const Grid& grid, const std::string& name);
// The axis that the field data AxialAxis names, or -1 if there is none or the grid is flat along
// it.
int RecordedAxialAxis(const FieldData& recorded, const Grid& grid);
// The frames may be pointed differently, as a cut-out that follows the Sun's rotation is.
void RequireSamePixels(const Grid& grid, const Grid& other, const std::string& name);
// A view of an image with these two axes as its x and y.
sonde_field InPlane(const sonde_field& field, const std::array<int, 2>& axes);

struct Flow {
  // For each pixel: the shift along the image's axes, in pixels, and the correlation.
  Fields Pixels;
  double Interval = 1.0;
  // In world axes, pixel (i, j) of the piece moves by
  // Offset + i Skews[0] + j Skews[1] + shift[0] Steps[0] + shift[1] Steps[1].
  // Offset and Skews are zero unless the frames are pointed differently.
  Vector Offset{};
  std::array<Vector, 2> Skews{}, Steps{};
  std::array<int, 2> Axes{};
  Box Piece;

  void Place(const Grid& earlier, const Grid& later, const std::array<int, 2>& axes,
             const Box& box);
  Vector Displacement(double i, double j, double shift_i, double shift_j) const;
};

// Over the valid pixels of all ranks.
struct FlowSummary {
  double Count = 0.0;
  double Textured = 0.0; // pixels that are neither missing nor blank, valid or not
  Vector Displacement{};
};
// Collective.
FlowSummary Summarize(Job& job, const Flow& flow, const Box& owned);

class FlowMean {
public:
  // Adds Displacement, Velocity, Correlation and Valid to the image.
  FlowMean(const Job& job, const Image& image, const std::array<int, 2>& axes);

  void Add(Flow flow);
  // Fills the arrays. A pixel is valid if it was in at least half of the flows.
  void Finish();
  // After Finish(): a multiple of the velocity.
  void AddScaledVelocity(const Image& image, const std::string& name, double factor) const;

private:
  void AddRow(int64_t j);
  void FinishRow(int64_t j);
  void ConvertRow(int64_t j); // both of those at once, for a single flow

  const Job& Work;
  float *Displacement, *Velocity, *Correlation;
  uint8_t* Valid;
  int64_t Width, Height;
  // The latest flow waits, so that each row can be added and finished while it is in the cache.
  Flow Latest;
  double TimeUnit = 1.0;
  int Flows = 0;
};

} // namespace sonde

#endif
