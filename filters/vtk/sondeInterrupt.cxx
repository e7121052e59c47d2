#include "sondeInterrupt.h"

#include <vtkAlgorithm.h>
#include <vtkProcessModule.h>
#include <vtkSMProxy.h>
#include <vtkSMProxyIterator.h>
#include <vtkSMProxyManager.h>
#include <vtkWeakPointer.h>

#include <dlfcn.h>

#include <atomic>
#include <thread>
#include <utility>
#include <vector>

namespace sonde {
namespace {

const std::thread::id main_thread = std::this_thread::get_id();
std::atomic<bool> pending = false;
bool is_catching = false, is_posted = false;
void (*pythons_handler)(int) = nullptr;
std::vector<vtkWeakPointer<vtkAlgorithm>> postponed;

// The plugin does not link Python, which a program may lack.
template <class Type>
Type* FromPython(const char* name) {
  return reinterpret_cast<Type*>(dlsym(RTLD_DEFAULT, name));
}

bool IsPythons(void (*handler)(int)) {
  Dl_info of_handler{}, of_python{};
  return dladdr(reinterpret_cast<void*>(handler), &of_handler) &&
         dladdr(FromPython<void>("Py_IsInitialized"), &of_python) &&
         of_handler.dli_fbase == of_python.dli_fbase;
}

bool IsParaViewsPython() {
  vtkProcessModule* process = vtkProcessModule::GetProcessModule();
  const std::string path = process ? process->GetProgramPath() : "";
  const std::string program = path.substr(path.rfind('/') + 1);
  return program.rfind("pvpython", 0) == 0 || program.rfind("pvbatch", 0) == 0;
}

// A proxy that has been updated once does not ask its filter again.
void MarkOutdated(vtkAlgorithm* filter) {
  filter->Modified();
  if (!vtkSMProxyManager::IsInitialized() ||
      !vtkSMProxyManager::GetProxyManager()->GetActiveSessionProxyManager())
    return;
  vtkNew<vtkSMProxyIterator> each;
  each->SetSessionProxyManager(
      vtkSMProxyManager::GetProxyManager()->GetActiveSessionProxyManager());
  each->SetModeToOneGroup();
  for (each->Begin("sources"); !each->IsAtEnd(); each->Next())
    if (each->GetProxy()->GetClientSideObject() == filter)
      each->GetProxy()->MarkModified(each->GetProxy());
}

// Python calls this before its next instruction.
int RaiseInPython(void*) {
  pending = is_posted = false;
  for (vtkAlgorithm* filter : std::exchange(postponed, {}))
    if (filter)
      MarkOutdated(filter);
  if (pythons_handler) {
    pythons_handler(SIGINT);
    return FromPython<int()>("PyErr_CheckSignals")();
  }
  FromPython<void(void*)>("PyErr_SetNone")(*FromPython<void*>("PyExc_KeyboardInterrupt"));
  return -1;
}

} // namespace

Interrupt::Interrupt(int ranks) {
  static auto* const python_runs = FromPython<int()>("Py_IsInitialized");
  if (std::this_thread::get_id() != main_thread || is_catching || ranks > 1 || !python_runs ||
      !python_runs() || sigaction(SIGINT, nullptr, &Before) != 0 || Before.sa_handler == SIG_IGN)
    return;
  static void (*last_handler)(int) = nullptr;
  if (std::exchange(last_handler, Before.sa_handler) != Before.sa_handler)
    pythons_handler = IsPythons(Before.sa_handler) ? Before.sa_handler : nullptr;
  if (!pythons_handler && !IsParaViewsPython())
    return;
  struct sigaction own {};
  own.sa_handler = [](int) { pending = true; };
  own.sa_flags = SA_RESTART;
  is_catching = Catches = sigaction(SIGINT, &own, nullptr) == 0;
}

Interrupt::~Interrupt() {
  if (!Catches)
    return;
  sigaction(SIGINT, &Before, nullptr);
  is_catching = false;
  if (pending && !is_posted)
    pending = is_posted =
        FromPython<int(int (*)(void*), void*)>("Py_AddPendingCall")(RaiseInPython, nullptr) == 0;
}

bool Interrupt::IsPending() { return pending && std::this_thread::get_id() == main_thread; }

void Interrupt::Postpone(vtkAlgorithm* filter) { postponed.emplace_back(filter); }

} // namespace sonde
