// One pass of VTK's pipeline as a stage's host: its inputs, its ranks, its meshes and its progress.
#ifndef sondeHost_h
#define sondeHost_h

#include "sondeMeshes.h"

class vtkAlgorithm;
class vtkInformation;
class vtkMultiProcessController;

namespace sonde {

class Host {
public:
  // Serves the stage for as long as it lives. Unless the pass `executes`, inputs are updated when
  // the stage asks for them. A null controller means one rank.
  Host(sonde_stage* stage, vtkAlgorithm* filter, vtkMultiProcessController* controller,
       bool executes);
  ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  int GetRank() const { return Callbacks.rank; }
  int GetRanks() const { return Callbacks.ranks; }
  // Asks an input for this rank's share of all its data.
  void RequestShare(vtkInformation* input) const;

private:
  void OfferInputs();
  void OfferRanks();
  void OfferMeshes();
  bool Describe(int port, sonde_connection* connection);
  bool IsLive(int port) const;
  sonde_data* Pull(int port, const double* time);
  void Exchange(void* const* outgoing, const int64_t* outgoing_bytes, void* const* incoming,
                const int64_t* incoming_bytes) const;

  sonde_stage* Stage;
  vtkAlgorithm* Filter;
  vtkMultiProcessController* Controller;
  bool Executes;
  sonde_host Callbacks{};
  Meshes Cells;
  std::vector<vtkIdType> Sizes, Starts; // for each rank: a collective call must not allocate
};

} // namespace sonde

#endif
