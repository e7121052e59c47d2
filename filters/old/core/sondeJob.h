// One run of a filter: its inputs, its outputs, the ranks and the kernels' context.
#ifndef sondeJob_h
#define sondeJob_h

#include "sondeImage.h"
#include "sondeTable.h"
#include "sondeVolume.h"

#include <map>

class vtkAlgorithm;
class vtkInformationVector;

namespace sonde {

class Job {
public:
  enum class Phase {
    Describe, // RequestInformation
    Execute   // RequestData
  };

  Job(Phase phase, vtkAlgorithm* filter, vtkInformation* request, vtkInformationVector** inputs,
      vtkInformationVector* outputs, Team& team, sonde_context* context);

  Team& GetTeam() const { return Ranks; }

  // ---- Inputs. The getters are collective. While describing, they update the input. ----

  bool HasInput(int port) const;
  const Input& GetInput(int port = 0);
  const Table& GetTable(int port);
  // Updates an input to another time, and gives a copy that later updates leave alone.
  Input PullInput(int port, std::optional<double> time);
  std::vector<double> GetInputTimes(int port) const;
  // The time that the pipeline asks for.
  std::optional<double> GetTime() const;

  // ---- Outputs ----

  // While describing: the grid that MakeImage() will be given, and a reader's time steps.
  void Declare(int port, const Grid& grid);
  void DeclareTimes(const std::vector<double>& times);

  Image MakeImage(int port, const Grid& grid, Cut cut = Cut::AnyAxis);
  vtkDataObject* GetOutput(int port) const;
  // The output table on the rank that holds tables, and null on the others.
  vtkTable* GetOutputTable(int port) const;
  void SetOutputTime(double time) { OutputTime = time; }

  // Field data for all outputs. The first input's is passed on beneath it, less what is dropped.
  FieldData& Record() { return Recorded; }
  void Drop(const std::string& name) { Dropped.push_back(name); }
  void PassOn(const FieldData& recorded) { Passed = recorded; }

  // ---- Kernels ----

  sonde_context* GetContext() const { return Context; }
  // Calls `work` for 0 to count - 1 on the filter's threads, in any order. It must not throw.
  void InParallel(int64_t count, const std::function<void(int64_t)>& work) const;
  // The largest magnitude of floats or doubles. NaN is passed over.
  template <class T>
  T Largest(const T* values, int64_t count) const;
  // Fails with the context's message; keeps its warning and the back end's name.
  void Check(sonde_status status);
  // The next kernel's progress fills this part of the bar.
  void SetProgressSpan(double from, double to);
  void SetProgressPart(size_t part, size_t parts);
  // For a filter's own loops. Fails if the user has aborted.
  void Progress(double fraction);
  // Shown once, when the filter has succeeded.
  void Warn(const std::string& message);
  bool HasWarned() const { return !Warnings.empty(); }

  // ---- For vtkSondeAlgorithm ----

  bool ReportProgress(double fraction);
  // Collective: completes the outputs' field data, and gives all ranks' warnings.
  std::vector<std::string> Finish();
  void ClearOutputs();

private:
  vtkDataObject* InputData(int port);
  vtkDataObject* Update(int port, std::optional<double> time);
  std::string InputName(int port) const;

  Phase Stage;
  vtkAlgorithm* Filter;
  vtkInformationVector** InputPorts;
  vtkInformationVector* OutputPorts;
  vtkInformation* Asker = nullptr; // the output port whose request this is
  Team& Ranks;
  sonde_context* Context;
  PieceRequest Wanted;

  std::map<int, Input> Inputs;
  std::map<int, Table> Tables;
  FieldData Recorded;
  std::optional<FieldData> Passed;
  std::vector<std::string> Dropped, Warnings;
  std::optional<double> OutputTime;
  std::string Backend;
  double SpanFrom = 0.0, SpanTo = 1.0;
};

// A shallow copy whose blocks are new objects too.
void ShareArrays(vtkDataObject* from, vtkDataObject* to);
// Asks a port for this rank's share of all its data.
void RequestShare(vtkInformation* port, const Team& team);
// The last of the rising `times` that is not after `time`, or else the first.
size_t StepAt(const std::vector<double>& times, std::optional<double> time);
// Whether the data come from a running simulation, which cannot go back to earlier steps.
bool IsLive(vtkAlgorithm* filter, int port);

} // namespace sonde

#endif
