// ParaView inside a simulation, and the scripts that it runs.
#ifndef sondeCatalyst_h
#define sondeCatalyst_h

#include "sondeMeetings.h"
#include "sondeMesh.h"

#include <vtkNew.h>

#include <functional>
#include <vector>

class vtkCPDataDescription;
class vtkCPProcessor;
class vtkCPPythonScriptV2Helper;

namespace sonde {

// What the collective calls throw, on all ranks alike.
struct CatalystFailure {
  sonde_status Status;
  std::string Message;
};

class Catalyst {
public:
  explicit Catalyst(MPI_Comm communicator);
  ~Catalyst();

  void Load(const std::vector<std::string>& scripts);
  void SetChannel(const char* name);
  Mesh& GetMesh() { return Blocks; }
  bool IsDue(int64_t step, double time);
  void Execute(int64_t step, double time);
  void Finalize();

private:
  struct Moment {
    int64_t Step = -1;
    double Time = 0.0;
    // Goes on to another moment, and tells whether only its step is new.
    bool StallsAt(int64_t step, double time);
  };
  struct Script {
    std::string Path;
    vtkSmartPointer<vtkCPPythonScriptV2Helper> Helper;
    bool Usable = true;
    bool Decides = false; // its own Python picks its steps, and may do so or fail on one rank alone
    Moment LastRun{};
  };
  void Describe(int64_t step, double time);
  void LendGrid();
  bool MayWant(Script& script);
  // Collective. These give the failure, which is the same on all ranks.
  std::string Together(const Script& script, const std::function<bool()>& call);
  std::string Import(Script& script);
  std::string RunIfWanted(Script& script);

  MPI_Comm Communicator = MPI_COMM_NULL; // ParaView's
  Meetings Ranks;
  vtkSmartPointer<vtkCPProcessor> Processor;
  vtkSmartPointer<vtkCPDataDescription> Step;
  std::vector<Script> Scripts;
  std::string Channel = "input";
  Script* Initialising = nullptr;
  Moment Latest;
  bool Imported = false, HasGrid = false, HasStalled = false, WarnedOfTime = false;
  Mesh Blocks;
};

} // namespace sonde

#endif
