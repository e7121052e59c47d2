// ParaView inside a simulation, and the scripts that it runs.
#ifndef sondeCatalyst_h
#define sondeCatalyst_h

#include "sondeMesh.h"

#include <vtkNew.h>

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
  struct Script {
    std::string Path;
    vtkSmartPointer<vtkCPPythonScriptV2Helper> Helper;
    bool Usable = true;
  };
  void Describe(int64_t step, double time);
  bool Wants(Script& script, std::string& failure);
  std::string Import(Script& script);
  // The lowest failing rank's message, on all ranks.
  std::string Agreed(std::string failure) const;

  MPI_Comm Ranks = MPI_COMM_NULL;
  vtkSmartPointer<vtkCPProcessor> Processor;
  vtkSmartPointer<vtkCPDataDescription> Step;
  std::vector<Script> Scripts;
  std::string Channel = "input";
  bool Imported = false;
  Mesh Blocks;
};

} // namespace sonde

#endif
