/**
 * @class vtkSondeAlgorithm
 * @brief The base of Sonde's filters, sources, readers and writers.
 *
 * It handles pieces, ranks, progress, abort and errors. A filter that fails reports one error on
 * the first rank and leaves its outputs empty on all. A subclass declares its ports in its
 * constructor and implements Describe() and Execute() with the help of a sonde::Job.
 */
#ifndef vtkSondeAlgorithm_h
#define vtkSondeAlgorithm_h

#include "SondeFiltersModule.h"
#include "sondeProperties.h"

#include <vtkAlgorithm.h>
#include <vtkSmartPointer.h>

#include <string>
#include <vector>

class vtkMultiProcessController;
struct sonde_context;
namespace sonde {
class Job;
}

class SONDEFILTERS_EXPORT vtkSondeAlgorithm : public vtkAlgorithm {
public:
  vtkTypeMacro(vtkSondeAlgorithm, vtkAlgorithm);
  void PrintSelf(ostream& os, vtkIndent indent) override;

  enum Backends {
    AUTO = 0,
    CPU = 1,
    CUDA = 2
  };
  vtkSondePropertyMacro(Backend, int, AUTO);
  /// 0 takes all.
  vtkSondePropertyMacro(Threads, int, 0);

  /// The ranks that run this filter together; by default the global controller's. Null for one.
  void SetController(vtkMultiProcessController* controller);
  vtkMultiProcessController* GetController();

  /// Why the last update failed, on every rank. Empty after a success.
  const char* GetErrorMessage() { return this->ErrorMessage.c_str(); }

  void SetInputData(vtkDataObject* input) { this->SetInputDataObject(0, input); }
  void SetInputData(int port, vtkDataObject* input) { this->SetInputDataObject(port, input); }
  vtkDataObject* GetOutput() { return this->GetOutputDataObject(0); }
  vtkDataObject* GetOutput(int port) { return this->GetOutputDataObject(port); }

  vtkTypeBool ProcessRequest(vtkInformation* request, vtkInformationVector** inputs,
                             vtkInformationVector* outputs) override;

  vtkSondeAlgorithm(const vtkSondeAlgorithm&) = delete;
  void operator=(const vtkSondeAlgorithm&) = delete;

protected:
  vtkSondeAlgorithm();
  ~vtkSondeAlgorithm() override;

  enum class Takes {
    DataSet, // or a composite of data sets
    Table,
    DataSetOrTable
  };
  enum class Gives {
    Image,
    Table,
    PolyData,
    ImageOrInputType, // an image for images and their composites; else the first input's type
    Chosen            // what ChooseOutputType() says
  };
  /// `name` is the port's property, for messages.
  void AddInputPort(const char* name, Takes kind);
  void AddOutputPort(Gives kind);

  /// A VTK type number, such as VTK_TABLE.
  virtual int ChooseOutputType(int /*port*/) { return VTK_IMAGE_DATA; }
  /// Declares each image output's grid. An error here is not reported: Execute() meets it again.
  virtual void Describe(sonde::Job&) {}
  virtual void Execute(sonde::Job& job) = 0;
  /// Changes what is asked of the inputs, which is this rank's share at the requested time.
  virtual void Request(sonde::Job&) {}

  int FillInputPortInformation(int port, vtkInformation* information) override;
  int FillOutputPortInformation(int port, vtkInformation* information) override;

private:
  void CreateOutputs(vtkInformationVector** inputs, vtkInformationVector* outputs);
  void RunDescribe(sonde::Job& job, vtkInformationVector* outputs);
  void RunExecute(sonde::Job& job, vtkInformationVector* outputs);
  void ConfigureContext(sonde::Job& job);

  struct InputPort {
    std::string Name;
    Takes Kind;
  };
  std::vector<InputPort> InputPorts;
  std::vector<Gives> OutputPorts;
  vtkSmartPointer<vtkMultiProcessController> Controller;
  sonde_context* Context = nullptr;
  int RankOnNode = -1;
  std::string ErrorMessage;
};

#endif
