#include "sondeColors.h"

#include <vtkCallbackCommand.h>
#include <vtkNew.h>
#include <vtkProcessModule.h>
#include <vtkSMTransferFunctionPresets.h>

#include <initializer_list>

namespace sonde {
namespace {

struct Preset {
  const char *Name, *JSON;
};

void AddPresets() {
  const std::initializer_list<Preset> presets{
#include "presets.inc" // from _paraview_presets.py of the Python package
  };
  vtkSMTransferFunctionPresets* known = vtkSMTransferFunctionPresets::GetInstance();
  for (const Preset& preset : presets)
    if (!known->HasPreset(preset.Name))
      known->AddPreset(preset.Name, std::string(preset.JSON));
}

} // namespace

void OfferColorPresets() {
  vtkProcessModule* process = vtkProcessModule::GetProcessModule();
  const auto kind = vtkProcessModule::GetProcessType();
  if (!process ||
      (kind != vtkProcessModule::PROCESS_CLIENT && kind != vtkProcessModule::PROCESS_BATCH))
    return;
  if (process->GetSession()) {
    AddPresets();
    return;
  }
  // At start-up the settings are read after the plugins. Adding a preset before then would hide,
  // and later overwrite, the user's own.
  const vtkNew<vtkCallbackCommand> on_session;
  on_session->SetCallback([](vtkObject*, unsigned long, void*, void*) { AddPresets(); });
  process->AddObserver(vtkCommand::ConnectionCreatedEvent, on_session);
}

} // namespace sonde
