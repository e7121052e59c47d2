/**
 * @class vtkSondeFrameAlgorithm
 * @brief The base of filters that compare an earlier frame with a later one.
 *
 * The frames are Input and Next, or steps n - FrameGap and n of a time series. A running
 * simulation cannot give earlier steps, so its frames are kept as deep copies, and dropped when
 * its time runs backwards or its grid changes.
 */
#ifndef vtkSondeFrameAlgorithm_h
#define vtkSondeFrameAlgorithm_h

#include "vtkSondeAlgorithm.h"

#include <functional>
#include <memory>

namespace sonde {
class Input;
struct FrameHistory;
struct Quantity;

// Resolves ImageArray. For AIA's files Auto takes the DN/s, since their exposures vary.
Quantity SelectFrameImage(const Input& input, const std::string& selected, int components);
// Notes the channel that the result is made from.
void RecordFrameImage(Job& job, const Quantity& image);
} // namespace sonde

class SONDEFILTERS_EXPORT vtkSondeFrameAlgorithm : public vtkSondeAlgorithm {
public:
  vtkTypeMacro(vtkSondeFrameAlgorithm, vtkSondeAlgorithm);

  void SetNextConnection(vtkAlgorithmOutput* next) { this->SetInputConnection(1, next); }
  void SetNextData(vtkDataObject* next) { this->SetInputDataObject(1, next); }

  vtkSondePropertyMacro(FrameGap, int, 1);

protected:
  /// Declares the input ports Input and Next.
  vtkSondeFrameAlgorithm();
  ~vtkSondeFrameAlgorithm() override;

  /// How many pairs are wanted: the present step's, and those of the steps before it.
  virtual int GetWantedPairs() { return 1; }
  /// The step with which all others are compared, in place of FrameGap; negative for none.
  virtual int GetBaseStep() { return -1; }

#ifndef __VTK_WRAP__
  /// `interval` is the time between the frames, and NaN if that is not known.
  using PairVisitor =
      std::function<void(const sonde::Input& earlier, const sonde::Input& later, double interval)>;

  /// Collective. Visits the wanted pairs that exist, oldest first, each with its share of the
  /// progress bar, and counts them. At the first steps of a series there are none, and the user is
  /// warned. Call it once in Execute(). Afterwards job.GetInput() is one of the frames, and the
  /// outputs get the present step's time and field data.
  int ForEachPair(sonde::Job& job, const PairVisitor& visit);
#endif

  void Request(sonde::Job& job) override;

private:
#ifndef __VTK_WRAP__
  int VisitSeries(sonde::Job& job, const PairVisitor& visit);
  int VisitBase(sonde::Job& job, const PairVisitor& visit);
  int VisitLive(sonde::Job& job, const PairVisitor& visit);
#endif
  bool IsSeries(sonde::Job& job);
  size_t GetFramesNeeded();

  std::unique_ptr<sonde::FrameHistory> History;
};

#endif
