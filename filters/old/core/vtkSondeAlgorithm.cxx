#include "vtkSondeAlgorithm.h"

#include "sondeJob.h"

#include <vtkCompositeDataSet.h>
#include <vtkDataObjectTypes.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkInformationVector.h>
#include <vtkMultiProcessController.h>
#include <vtkStreamingDemandDrivenPipeline.h>

using Pipeline = vtkStreamingDemandDrivenPipeline;

namespace {

bool HasFailedUpstream(vtkAlgorithm* filter) {
  for (int port = 0; port < filter->GetNumberOfInputPorts(); ++port)
    for (int i = 0; i < filter->GetNumberOfInputConnections(port); ++i) {
      vtkAlgorithm* source = filter->GetInputAlgorithm(port, i);
      auto* stage = vtkSondeAlgorithm::SafeDownCast(source);
      if (stage ? *stage->GetErrorMessage() != '\0' : HasFailedUpstream(source))
        return true;
    }
  return false;
}

} // namespace

vtkSondeAlgorithm::vtkSondeAlgorithm()
    : Controller(vtkMultiProcessController::GetGlobalController()),
      Context(sonde_context_create()) {}

vtkSondeAlgorithm::~vtkSondeAlgorithm() { sonde_context_destroy(this->Context); }

void vtkSondeAlgorithm::PrintSelf(ostream& os, vtkIndent indent) {
  this->Superclass::PrintSelf(os, indent);
  os << indent << "Backend: " << this->Backend << "\n";
  os << indent << "Threads: " << this->Threads << "\n";
  os << indent << "ErrorMessage: " << this->ErrorMessage << "\n";
}

void vtkSondeAlgorithm::SetController(vtkMultiProcessController* controller) {
  if (this->Controller == controller)
    return;
  this->Controller = controller;
  this->RankOnNode = -1;
  this->Modified();
}

vtkMultiProcessController* vtkSondeAlgorithm::GetController() { return this->Controller; }

void vtkSondeAlgorithm::AddInputPort(const char* name, Takes kind) {
  this->InputPorts.push_back({name, kind});
  this->SetNumberOfInputPorts(static_cast<int>(this->InputPorts.size()));
}

void vtkSondeAlgorithm::AddOutputPort(Gives kind) {
  this->OutputPorts.push_back(kind);
  this->SetNumberOfOutputPorts(static_cast<int>(this->OutputPorts.size()));
}

int vtkSondeAlgorithm::FillInputPortInformation(int port, vtkInformation* information) {
  const InputPort& input = this->InputPorts[port];
  information->Set(vtkDataObject::FIELD_NAME(), input.Name.c_str());
  information->Set(INPUT_IS_OPTIONAL(), 1); // sonde::Job words a missing input better
  information->Set(INPUT_REQUIRED_DATA_TYPE(),
                   input.Kind == Takes::Table ? "vtkTable" : "vtkDataSet");
  // Or the pipeline would run the filter once for each block.
  if (input.Kind != Takes::Table)
    information->Append(INPUT_REQUIRED_DATA_TYPE(), "vtkCompositeDataSet");
  if (input.Kind == Takes::DataSetOrTable)
    information->Append(INPUT_REQUIRED_DATA_TYPE(), "vtkTable");
  return 1;
}

int vtkSondeAlgorithm::FillOutputPortInformation(int port, vtkInformation* information) {
  const std::array types{"vtkImageData", "vtkTable", "vtkPolyData", "vtkDataObject",
                         "vtkDataObject"};
  information->Set(vtkDataObject::DATA_TYPE_NAME(),
                   types[static_cast<size_t>(this->OutputPorts[port])]);
  return 1;
}

vtkTypeBool vtkSondeAlgorithm::ProcessRequest(vtkInformation* request,
                                              vtkInformationVector** inputs,
                                              vtkInformationVector* outputs) {
  sonde::Team team(this->Controller);
  const auto phase = request->Has(Pipeline::REQUEST_DATA()) ? sonde::Job::Phase::Execute
                                                            : sonde::Job::Phase::Describe;
  sonde::Job job(phase, this, request, inputs, outputs, team, this->Context);
  if (request->Has(Pipeline::REQUEST_DATA_OBJECT())) {
    this->CreateOutputs(inputs, outputs);
  } else if (request->Has(Pipeline::REQUEST_INFORMATION())) {
    this->RunDescribe(job, outputs);
  } else if (request->Has(Pipeline::REQUEST_UPDATE_EXTENT())) {
    // An abort holds for one run. With SetAbortOutput(), the next render would start another.
    this->AbortExecute = 0;
    for (int port = 0; port < this->GetNumberOfInputPorts(); ++port)
      if (job.HasInput(port))
        sonde::RequestShare(inputs[port]->GetInformationObject(0), team);
    this->Request(job);
  } else if (request->Has(Pipeline::REQUEST_DATA())) {
    this->RunExecute(job, outputs);
  } else {
    return this->Superclass::ProcessRequest(request, inputs, outputs);
  }
  sonde_context_set_progress(this->Context, nullptr, nullptr);
  return 1;
}

void vtkSondeAlgorithm::CreateOutputs(vtkInformationVector** inputs,
                                      vtkInformationVector* outputs) {
  for (int port = 0; port < this->GetNumberOfOutputPorts(); ++port) {
    const Gives kind = this->OutputPorts[port];
    if (kind != Gives::ImageOrInputType && kind != Gives::Chosen)
      continue;
    vtkDataObject* input = kind == Gives::Chosen ? nullptr : vtkDataObject::GetData(inputs[0], 0);
    int type = input && !input->IsA("vtkImageData") ? input->GetDataObjectType()
                                                    : this->ChooseOutputType(port);
    if (vtkCompositeDataSet::SafeDownCast(input)) {
      // What a composite holds is known only once it has been updated.
      sonde::Team team(this->Controller);
      vtkNew<vtkInformation> request;
      sonde::Job job(sonde::Job::Phase::Describe, this, request, inputs, outputs, team, nullptr);
      this->GetInputAlgorithm(0, 0)->UpdateInformation();
      team.Attempt([&] { type = job.GetInput(0).IsImage() ? VTK_IMAGE_DATA : type; });
    }
    vtkDataObject* output = vtkDataObject::GetData(outputs, port);
    if (!output || output->GetDataObjectType() != type)
      outputs->GetInformationObject(port)->Set(
          vtkDataObject::DATA_OBJECT(),
          vtk::TakeSmartPointer(vtkDataObjectTypes::NewDataObject(type)));
  }
}

void vtkSondeAlgorithm::ConfigureContext(sonde::Job& job) {
  if (!this->Context)
    throw std::bad_alloc();
  if (this->Backend < AUTO || this->Backend > CUDA)
    sonde::Fail("Backend is ", this->Backend, ". Set it to Auto, CPU or CUDA.");
  if (this->Threads < 0)
    sonde::Fail("Threads is ", this->Threads, ". Set it to a count, or to 0 for all.");
  if (this->RankOnNode < 0)
    this->RankOnNode = job.GetTeam().FindRankOnNode();
  sonde_context_set_backend(this->Context, static_cast<sonde_backend>(this->Backend));
  sonde_context_set_threads(this->Context, this->Threads);
  sonde_context_set_device(this->Context, this->RankOnNode);
  sonde_context_set_progress(
      this->Context,
      [](void* user, double done) { return static_cast<sonde::Job*>(user)->ReportProgress(done); },
      &job);
}

void vtkSondeAlgorithm::RunDescribe(sonde::Job& job, vtkInformationVector* outputs) {
  for (int port = 0; port < this->GetNumberOfOutputPorts(); ++port) {
    vtkInformation* output = outputs->GetInformationObject(port);
    if (vtkImageData::GetData(output))
      sonde::DeclareNoGrid(output);
    else if (this->OutputPorts[port] != Gives::ImageOrInputType)
      output->Remove(Pipeline::WHOLE_EXTENT());
    // The input's active arrays, which the pipeline has copied, are not the output's.
    output->Remove(vtkDataObject::POINT_DATA_VECTOR());
    output->Remove(vtkDataObject::CELL_DATA_VECTOR());
    output->Set(CAN_HANDLE_PIECE_REQUEST(), 1);
  }
  job.GetTeam().Attempt([&] {
    this->ConfigureContext(job);
    this->Describe(job);
  });
}

void vtkSondeAlgorithm::RunExecute(sonde::Job& job, vtkInformationVector* outputs) {
  std::vector<std::string> warnings;
  job.ClearOutputs();
  const auto failure = job.GetTeam().Attempt([&] {
    this->ConfigureContext(job);
    job.Progress(0.0);
    this->Execute(job);
    warnings = job.Finish();
  });
  this->ErrorMessage = failure.value_or("");
  if (failure)
    job.ClearOutputs();

  // The pipeline runs a filter again while its data do not cover the requested extent. With
  // pieces it would do so on some ranks only, and those would wait for the others for ever.
  for (int port = 0; port < this->GetNumberOfOutputPorts(); ++port)
    if (const int* whole = outputs->GetInformationObject(port)->Get(Pipeline::WHOLE_EXTENT()))
      job.GetOutput(port)->GetInformation()->Set(vtkDataObject::ALL_PIECES_EXTENT(), whole, 6);

  if (job.GetTeam().GetRank() != 0)
    return;
  if (failure && !HasFailedUpstream(this))
    vtkErrorMacro(<< *failure);
  for (size_t i = 0; i < warnings.size() && !failure; ++i)
    vtkWarningMacro(<< warnings[i]);
}
