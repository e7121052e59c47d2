// A proxy sends commands such as SetFlipAngle to ParaView's interpreter, which usually has wrappers
// that are generated for each class. Here one function serves all stages.
#include "sondeCommands.h"

#include "sondeEvents.h"
#include "sondeUnwritten.h"
#include "vtkSondeStage.h"

#include <sonde/host.h>

#include <vtkCallbackCommand.h>
#include <vtkClientServerInterpreter.h>
#include <vtkClientServerInterpreterInitializer.h>
#include <vtkClientServerStream.h>
#include <vtkNew.h>
#include <vtkSIWriterProxy.h>

#include <string_view>
#include <vector>

namespace sonde {
namespace {

using Stream = vtkClientServerStream;
constexpr int FirstArgument = 2; // after the object and the method

const char* TextIn(const Stream& call) {
  const char* text = nullptr;
  call.GetArgument(0, FirstArgument, &text);
  return text;
}

std::vector<double> NumbersIn(const Stream& call) {
  std::vector<double> numbers(call.GetNumberOfArguments(0) - FirstArgument);
  for (size_t i = 0; i < numbers.size(); ++i)
    call.GetArgument(0, FirstArgument + static_cast<int>(i), &numbers[i]);
  return numbers;
}

// Whether the method is the verb followed by an option's name, and the stage has done it.
bool Changes(sonde_stage* stage, std::string_view verb, const char* method, const Stream& call) {
  if (std::string_view(method).substr(0, verb.size()) != verb)
    return false;
  const char* option = method + verb.size();
  const char* const* texts = nullptr;
  if (verb == "Clear")
    return sonde_stage_set_numbers(stage, option, nullptr, 0) == SONDE_OK;
  if (sonde_stage_texts(stage, option, &texts) >= 0)
    return (verb == "Add" ? sonde_stage_add_text : sonde_stage_set_text)(stage, option,
                                                                         TextIn(call)) == SONDE_OK;
  const std::vector<double> numbers = NumbersIn(call);
  return (verb == "Add" ? sonde_stage_add_numbers : sonde_stage_set_numbers)(
             stage, option, numbers.data(), static_cast<int64_t>(numbers.size())) == SONDE_OK;
}

int Command(vtkClientServerInterpreter* interpreter, vtkObjectBase* object, const char* method,
            const Stream& call, Stream& reply, void*) {
  vtkSondeStage* filter = vtkSondeStage::SafeDownCast(object);
  const std::string_view name = method;
  if (name == "Write" || name == "CanReadFile") {
    const int answer =
        name == "Write" ? filter->Write() : sonde_stage_can_read(filter->GetStage(), TextIn(call));
    if (name == "Write" && !answer)
      NoteUnwritten(filter->GetFileName());
    reply.Reset();
    reply << Stream::Reply << answer << Stream::End;
    return 1;
  }
  for (const char* verb : {"Set", "Add", "Clear"})
    if (Changes(filter->GetStage(), verb, method, call)) {
      filter->Modified();
      return 1;
    }
  return interpreter->CallCommandFunction("vtkAlgorithm", object, method, call, reply);
}

vtkObjectBase* NewStage(void* kind) {
  vtkSondeStage* stage = vtkSondeStage::New(static_cast<char*>(kind));
  const vtkNew<vtkCallbackCommand> on_failure;
  on_failure->SetCallback(
      [](vtkObject*, unsigned long, void*, void*) { WatchWritersBehindFailures(); });
  if (stage)
    stage->AddObserver(FailureEvent, on_failure);
  return stage;
}

// The server's side of a writer's proxy. ParaView's own only sets the time on the input, where the
// writer cannot tell it from that of an earlier update.
struct WriterHelper : vtkSIWriterProxy {
  static vtkObjectBase* Create(void*) {
    auto* helper = new WriterHelper;
    helper->InitializeObjectBase();
    return helper;
  }
  void UpdatePipelineTime(double time) override {
    vtkSIWriterProxy::UpdatePipelineTime(time);
    vtkSondeStage::SafeDownCast(GetVTKObject())->ChooseTime(time);
  }
};

void Register(vtkClientServerInterpreter* interpreter) {
  interpreter->AddNewInstanceFunction("vtkSISondeWriterProxy", WriterHelper::Create);
  for (int number = 0; const char* stage = sonde_stage_name(number); ++number) {
    const std::string name = std::string("vtkSonde") + stage;
    interpreter->AddNewInstanceFunction(name.c_str(), NewStage, const_cast<char*>(stage));
    interpreter->AddCommandFunction(name.c_str(), Command);
  }
}

} // namespace

void OfferStages() {
  vtkClientServerInterpreterInitializer::GetInitializer()->RegisterCallback(Register);
}

} // namespace sonde
