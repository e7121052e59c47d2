/**
 * @class vtkSondeStage
 * @brief Makes any of libsonde's stages a VTK filter, source, reader or writer.
 *
 * Its class name is vtkSonde followed by the stage's. A stage that fails reports one error on the
 * first rank, and leaves its outputs empty on all.
 */
#ifndef vtkSondeStage_h
#define vtkSondeStage_h

#include <vtkAlgorithm.h>
#include <vtkSmartPointer.h>

#include <cstring>
#include <optional>
#include <string>

class vtkMultiProcessController;
struct sonde_stage;
namespace sonde {
class Host;
}

class vtkSondeStage : public vtkAlgorithm {
public:
  /// Null if no stage has this name.
  static vtkSondeStage* New(const char* name);

  // By hand, since vtkTypeMacro would give all stages one class name.
  using Superclass = vtkAlgorithm;
  static vtkSondeStage* SafeDownCast(vtkObjectBase* object) {
    return object && object->IsA("vtkSondeStage") ? static_cast<vtkSondeStage*>(object) : nullptr;
  }
  vtkTypeBool IsA(const char* type) override {
    return this->ClassName == type || std::strcmp(type, "vtkSondeStage") == 0 ||
           this->Superclass::IsA(type);
  }
  void PrintSelf(ostream& os, vtkIndent indent) override;

  /// For its options. Call Modified() after setting one.
  sonde_stage* GetStage() { return this->Stage; }
  /// Why the last update failed, on every rank. Empty after a success.
  const char* GetErrorMessage() { return this->ErrorMessage.c_str(); }
  /// Whether a stage before the filter failed when it last ran, or described its outputs.
  static bool HasFailedUpstream(vtkAlgorithm* filter);

  /// Runs a writer, and gives 1 on success.
  int Write();
  /// Tells a writer that its next Write() is for this time alone, and not for its input's series.
  void ChooseTime(double time) { this->ChosenTime = time; }
  /// A writer's option FileName.
  const char* GetFileName();

  vtkTypeBool ProcessRequest(vtkInformation* request, vtkInformationVector** inputs,
                             vtkInformationVector* outputs) override;
  int ComputePipelineMTime(vtkInformation* request, vtkInformationVector** inputs,
                           vtkInformationVector* outputs, int port, vtkMTimeType* time) override;

  vtkSondeStage(const vtkSondeStage&) = delete;
  void operator=(const vtkSondeStage&) = delete;

protected:
  vtkSondeStage(const char* name, sonde_stage* stage);
  ~vtkSondeStage() override;

  const char* GetClassNameInternal() const override { return this->ClassName.c_str(); }
  int FillInputPortInformation(int port, vtkInformation* information) override;
  int FillOutputPortInformation(int port, vtkInformation* information) override;

private:
  bool MeetsOtherRanks(const char* pass);
  void WarnOfReplacedStep();
  void CreateOutputs(vtkInformationVector* outputs);
  void DescribeOutputs(vtkInformationVector* outputs);
  void RequestInputs(const sonde::Host& host, const double* time);
  void Execute(const sonde::Host& host, const double* time, vtkInformationVector* outputs);

  std::string ClassName, ErrorMessage;
  bool Failed = false, WasSkipped = false;
  std::optional<double> ChosenTime;
  struct {
    std::string Path;
    std::optional<double> Time;
    bool WasWarnedOf = false;
  } LastFile;
  sonde_stage* Stage;
  vtkSmartPointer<vtkMultiProcessController> Controller;
};

#endif
