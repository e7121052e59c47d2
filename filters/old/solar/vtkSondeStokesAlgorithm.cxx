#include "vtkSondeStokesAlgorithm.h"

#include "sondeError.h"
#include "sondeObservation.h"

void vtkSondeStokesAlgorithm::AddCustomLines(double wavelength, double lowerJ, double upperJ,
                                             double lowerLande, double upperLande,
                                             double strength) {
  for (const double value : {wavelength, lowerJ, upperJ, lowerLande, upperLande, strength})
    this->AddCustomLines(value);
}

void vtkSondeStokesAlgorithm::AddProfileTable(double offset, double response) {
  this->AddProfileTable(offset);
  this->AddProfileTable(response);
}

sonde::Observation vtkSondeStokesAlgorithm::MakeObservation() const {
  if (this->Lines < CUSTOM_LINES || this->Lines > FE_I_15648)
    sonde::Fail("Lines is ", this->Lines, ". Set it to a preset, or to Custom.");
  if (this->Lines == CUSTOM_LINES && this->CustomLines.empty())
    sonde::Fail("Lines is Custom, but CustomLines is empty. Add a row for each line.");
  sonde::Observation observation;
  if (this->Lines == CUSTOM_LINES)
    observation.Lines = this->CustomLines;
  else if (this->Lines != AUTO_LINES)
    observation.SetLines(
        sonde_stokes_observation_defaults(static_cast<sonde_line_preset>(this->Lines)));
  observation.Wavelengths = this->Wavelengths;
  observation.Mu = this->Mu;
  observation.ProfileWidth = this->ProfileWidth;
  observation.ProfileTable = this->ProfileTable;
  observation.ProfileStep = this->ProfileStep;
  observation.StrayLight = this->StrayLightProfile;
  observation.VelocityZero = this->VelocityZero;
  return observation;
}
