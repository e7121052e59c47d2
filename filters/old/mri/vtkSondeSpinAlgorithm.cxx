#include "vtkSondeSpinAlgorithm.h"

#include "sondePoints.h"

#include <sonde/bloch.h>

vtkSondeSpinAlgorithm::vtkSondeSpinAlgorithm() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddInputPort("Waveform", Takes::Table);
}

std::vector<sonde::Quantity>
vtkSondeSpinAlgorithm::SelectWithSpins(sonde::Job& job, const std::vector<sonde::Quantity>& own) {
  const sonde::Input& input = job.GetInput(0);
  std::vector<sonde::Quantity> all{
      input.Select("T1", this->T1Array, {this->T1}), input.Select("T2", this->T2Array, {this->T2}),
      input.Select("OffResonance", this->OffResonanceArray, {this->OffResonance}),
      input.Select("B1Scale", this->B1ScaleArray, {this->B1Scale}),
      input.Select("InitialMagnetization", this->InitialMagnetizationArray,
                   {this->InitialMagnetization, this->InitialMagnetization + 3})};
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

double vtkSondeSpinAlgorithm::MetresPerUnit() const {
  return sonde::MillimetresIn(this->LengthUnit) / 1e3;
}

sonde_spins vtkSondeSpinAlgorithm::MakeSpins(const std::vector<sonde::Fields>& values) const {
  sonde_spins spins = sonde_spins_defaults();
  spins.length_unit = this->MetresPerUnit();
  size_t next = 0;
  for (sonde_field* fields :
       {&spins.t1, &spins.t2, &spins.off_resonance, &spins.b1_scale, &spins.initial[0]})
    values[next++].CopyTo(fields);
  return spins;
}

sonde_bloch_params vtkSondeSpinAlgorithm::MakeBlochParams() const {
  if (this->Precision != SINGLE && this->Precision != DOUBLE)
    sonde::Fail("Precision is ", this->Precision, ". Set it to Single or Double.");
  sonde_bloch_params params = sonde_bloch_defaults();
  params.gamma = this->Gamma;
  params.solver = static_cast<sonde_bloch_solver>(this->Solver);
  params.precision = this->Precision == DOUBLE ? SONDE_FLOAT64 : SONDE_FLOAT32;
  return params;
}
