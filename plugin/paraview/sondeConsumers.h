// ParaView's own algorithms behind a stage.
#ifndef sondeConsumers_h
#define sondeConsumers_h

#include <vector>

class vtkAlgorithm;
class vtkCommand;

namespace sonde {

// All that `stage` feeds, directly or not, as far as the next stages.
std::vector<vtkAlgorithm*> ConsumersOf(vtkAlgorithm* stage);
// Has `observer` told of the start and the end of each run, and of UpstreamFailureEvent, unless the
// algorithm has such an observer already.
void WatchRuns(vtkAlgorithm* algorithm, vtkCommand* observer);

} // namespace sonde

#endif
