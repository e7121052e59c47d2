#include <vtkPython.h> // before all else, as Python demands

#include "sondePython.h"

#include "sondeEvents.h"
#include "sondeMeetings.h"

#include <vtkMultiProcessController.h>
#include <vtkNew.h>
#include <vtkPythonInterpreter.h>
#include <vtkSmartPyObject.h>

#include <array>
#include <cstdlib>
#include <utility>

namespace sonde {
namespace {

// It is given meet(), note_deciding(), Parted and rank.
constexpr const char* SetUp = R"(
import functools, os, sys, traceback
sys.dont_write_bytecode = True
import paraview.servermanager
import paraview.modules.vtkPVCatalyst
from paraview.catalyst import v2_internals as calls
from vtkmodules.vtkCommonCore import vtkLogger

COLLECTIVE = "CreateView Show Render ResetCamera SaveScreenshot SaveData SaveExtracts".split()

def report(kind, error, frames):
    if kind is not Parted:
        text = "".join(traceback.format_exception(kind, error, frames))
        os.write(2, f"On rank {rank}:\n{text}".encode(errors="replace"))
        vtkLogger.Log(vtkLogger.VERBOSITY_ERROR, "Python", 0, f"{kind.__name__}: {error}")

def surround(module, name, before=None, after=None):
    function = getattr(module, name)

    @functools.wraps(function)
    def surrounded(*arguments, **options):
        if before:
            before()
        result = function(*arguments, **options)
        if after:
            after(*arguments)
        return result

    setattr(module, name, surrounded)

@functools.cache
def meet_in_simple():
    from paraview import simple  # not before the plugin is there
    for number, name in enumerate(COLLECTIVE):
        surround(simple, name, before=functools.partial(meet, 10 + number))

def look_for_decisions(script):
    extractors = paraview.servermanager.ProxyManager().GetProxiesInGroup("extractors").values()
    triggers = [script.options.GlobalTrigger, *(extractor.Trigger for extractor in extractors)]
    if hasattr(script, "RequestDataDescription") or any(
        trigger and trigger.GetXMLName() == "Python" for trigger in triggers
    ):
        note_deciding()

sys.excepthook = report
surround(calls, "import_and_validate", before=meet_in_simple)
surround(calls, "do_catalyst_initialize", after=look_for_decisions)
surround(calls, "do_catalyst_execute", after=lambda _: meet(2))  # the extractors follow
surround(calls, "do_catalyst_finalize", after=lambda _: meet(3))  # Cinema's table follows
)";

// Python has one interpreter in a process, and its callbacks carry no context.
struct {
  Meetings* Ranks = nullptr;
  std::function<void()> OnDeciding;
  PyObject* Parted = nullptr; // no Exception, so that a script's own handlers let it pass
  bool RaiseIsPending = false;
} python;

PyObject* Meet(PyObject*, PyObject* call) {
  if (python.Ranks->Meet(static_cast<int>(PyLong_AsLong(call))))
    Py_RETURN_NONE;
  PyErr_SetNone(python.Parted);
  return nullptr;
}

PyObject* NoteDeciding(PyObject*, PyObject*) {
  python.OnDeciding();
  Py_RETURN_NONE;
}

int RaiseIfParted(void*) {
  python.RaiseIsPending = false;
  if (!python.Ranks->HaveParted())
    return 0;
  PyErr_SetNone(python.Parted);
  return -1;
}

// No exception can pass through VTK's pipeline, so it is raised when Python goes on.
class StageMeeting : public vtkCommand {
public:
  static StageMeeting* New() { return new StageMeeting; }

  void Execute(vtkObject*, unsigned long, void* call) override {
    const bool met = python.Ranks->Meet(*static_cast<int*>(call));
    SetAbortFlag(!met);
    if (!met && !std::exchange(python.RaiseIsPending, true))
      Py_AddPendingCall(RaiseIfParted, nullptr);
  }
};

bool RunSetUp() {
  static std::array<PyMethodDef, 2> functions{
      {{"meet", Meet, METH_O, nullptr}, {"note_deciding", NoteDeciding, METH_NOARGS, nullptr}}};
  const vtkPythonScopeGilEnsurer lock;
  python.Parted = PyErr_NewException("sonde_insitu.Parted", PyExc_BaseException, nullptr);
  const vtkSmartPyObject names(Py_BuildValue(
      "{sNsNsOsisO}", "meet", PyCFunction_New(&functions[0], nullptr), "note_deciding",
      PyCFunction_New(&functions[1], nullptr), "Parted", python.Parted, "rank",
      python.Ranks->GetRank(), "__builtins__", PyEval_GetBuiltins()));
  const vtkSmartPyObject code(Py_CompileString(SetUp, "<sonde_insitu>", Py_file_input));
  const vtkSmartPyObject result(names && code ? PyEval_EvalCode(code, names, names) : nullptr);
  if (!result)
    PyErr_Print();
  return result;
}

} // namespace

bool StartPython(Meetings& meetings, std::function<void()> on_deciding) {
  python.Ranks = &meetings;
  python.OnDeciding = std::move(on_deciding);
  vtkMultiProcessController::GetGlobalController()->AddObserver(MeetingEvent,
                                                                vtkNew<StageMeeting>());
  // In inspect mode, Python reports a script's sys.exit() instead of ending the process.
  const bool was_set = std::getenv("PYTHONINSPECT") != nullptr;
  setenv("PYTHONINSPECT", "1", 0);
  vtkPythonInterpreter::Initialize();
  if (!was_set)
    unsetenv("PYTHONINSPECT");
  return RunSetUp();
}

} // namespace sonde
