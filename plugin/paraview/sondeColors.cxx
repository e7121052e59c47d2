#include "sondeColors.h"

#include <vtkCallbackCommand.h>
#include <vtkNew.h>
#include <vtkProcessModule.h>
#include <vtkSMTransferFunctionPresets.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <locale>
#include <sstream>

namespace sonde {
namespace {

// From 0 to 1, as the value goes from 0 to 1.
using Curve = double (*)(double);

double Ramp(double x, double from, double to) {
  return std::clamp((x - from) / (to - from), 0., 1.);
}
double Line(double x) { return x; }
double Root(double x) { return std::sqrt(x); }
double Square(double x) { return x * x; }
double Blend(double x) { return (Root(x) + 0.5 * Square(x)) / 1.5; }
// The red, green and blue of a glowing body.
double Early(double x) { return Ramp(x, 0.0, 0.69); }
double Middle(double x) { return Ramp(x, 0.47, 1.0); }
double Late(double x) { return Ramp(x, 0.745, 1.0); }
// Blue for negative fields and red for positive ones, through white.
double WarmSide(double x) { return 0.05 + 0.95 * Ramp(x, 0.1, 0.5) - 0.5 * Ramp(x, 0.75, 1.0); }
double Centre(double x) { return 1.0 - 1.9 * std::abs(x - 0.5); }
double CoolSide(double x) { return WarmSide(1.0 - x); }

struct Preset {
  const char* Name;
  std::array<Curve, 3> Colors;
  double Low = 0.0, High = 1.0;
};

// The channels have the AIA team's customary colours, which are Karel Schrijver's.
const std::array<Preset, 11> Presets{{
    {"Sonde AIA 94", {Square, Blend, Line}},
    {"Sonde AIA 131", {Middle, Early, Early}},
    {"Sonde AIA 171", {Early, Line, Late}},
    {"Sonde AIA 193", {Root, Line, Square}},
    {"Sonde AIA 211", {Root, Line, Blend}},
    {"Sonde AIA 304", {Early, Middle, Late}},
    {"Sonde AIA 335", {Square, Line, Root}},
    {"Sonde AIA 1600", {Blend, Blend, Square}},
    {"Sonde AIA 1700", {Root, Line, Line}},
    {"Sonde Magnetogram", {Line, Line, Line}, -1500.0, 1500.0},
    {"Sonde Magnetogram Polarity", {WarmSide, Centre, CoolSide}, -1500.0, 1500.0},
}};

std::string AsJSON(const Preset& preset) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << R"({"ColorSpace": "RGB", "DefaultMap": true, "NanColor": [0.2, 0.6, 0.2], "RGBPoints": )";
  const int steps = 32;
  for (int i = 0; i <= steps; ++i) {
    const double x = static_cast<double>(i) / steps;
    text << (i == 0 ? "[" : ", ") << preset.Low + x * (preset.High - preset.Low);
    for (const Curve color : preset.Colors)
      text << ", " << color(x);
  }
  text << "]}";
  return text.str();
}

void AddPresets() {
  vtkSMTransferFunctionPresets* known = vtkSMTransferFunctionPresets::GetInstance();
  for (const Preset& preset : Presets)
    if (!known->HasPreset(preset.Name))
      known->AddPreset(preset.Name, AsJSON(preset));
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
