#include "sondeRival.h"

#include <vtkOutputWindow.h>
#include <vtkPVPluginLoader.h>
#include <vtkPVPluginTracker.h>
#include <vtksys/SystemTools.hxx>

namespace {

bool IsPythonPlugin(const char* path) {
  return path && vtksys::SystemTools::GetFilenameName(path) == "Sonde.xml";
}

// True tells ParaView that nothing is left to do for the file.
bool Intercept(const char* path) {
  if (!IsPythonPlugin(path))
    return false;
  const std::string message =
      std::string(path) + " was not loaded. Sonde's native plugin is loaded already, and has the "
                          "same stages. Load only one of the two.\n";
  vtkOutputWindowDisplayErrorText(message.c_str());
  return true;
}

} // namespace

// The path of the Python plugin, or null if it is not loaded.
extern "C" VTK_ABI_EXPORT const char* sonde_loaded_rival() {
  vtkPVPluginTracker* plugins = vtkPVPluginTracker::GetInstance();
  for (unsigned int i = 0; i < plugins->GetNumberOfPlugins(); ++i)
    if (plugins->GetPluginLoaded(i) && IsPythonPlugin(plugins->GetPluginFileName(i)))
      return plugins->GetPluginFileName(i);
  return nullptr;
}

void sonde::RefusePythonPlugin() { vtkPVPluginLoader::RegisterLoadPluginCallback(Intercept); }
