// The two base classes of the ultrasound filters.
#include "sondeProbe.h"
#include "vtkSondeChannelAlgorithm.h"

vtkSondeProbeAlgorithm::vtkSondeProbeAlgorithm() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddInputPort("Transducer", Takes::DataSet);
}

vtkSondeProbeAlgorithm::~vtkSondeProbeAlgorithm() = default;

const sonde::Probe& vtkSondeProbeAlgorithm::GetProbe(sonde::Job& job) {
  const sonde::Input& transducer = job.GetInput(1);
  vtkMTimeType time = transducer.GetData()->GetMTime();
  for (vtkDataSet* block : transducer.GetBlocks())
    time = std::max(time, block->GetMTime());
  if (job.GetTeam().Sum(!this->KeptProbe || time != this->KeptProbeTime ? 1.0 : 0.0) > 0.0) {
    this->KeptProbe.reset();
    this->KeptProbe = std::make_unique<sonde::Probe>(job, transducer);
    this->KeptProbeTime = time;
  }
  return *this->KeptProbe;
}

double vtkSondeProbeAlgorithm::ChooseSoundSpeed(sonde::Job& job) {
  const double speed =
      this->SoundSpeed != 0.0 ? this->SoundSpeed : this->GetProbe(job).GetSoundSpeed();
  if (!(speed >= 50.0 && speed <= 20000.0))
    sonde::Fail("SoundSpeed is ", speed, ". Give it in m/s, or set it to 0 for the transducer's.");
  job.Record().Set("SoundSpeed", speed);
  return speed;
}

sonde::Transmits vtkSondeChannelAlgorithm::ChooseTransmits(sonde::Job& job, int64_t count) {
  const sonde::Probe& probe = this->GetProbe(job);
  sonde::Transmits transmits{{}, {}, probe.Info().elements};
  if (this->Transmits == AUTO_TRANSMITS) {
    if (this->TransmitDelays.size() % transmits.Elements != 0)
      sonde::Fail("TransmitDelays has ", this->TransmitDelays.size(),
                  " values, but the transducer has ", transmits.Elements,
                  " elements. Give one for each element of each transmit.");
    transmits.Delays = this->TransmitDelays;
    return transmits;
  }
  if (this->Transmits < PLANE_WAVES || this->Transmits > SECTOR_SCAN)
    sonde::Fail("Transmits is ", this->Transmits,
                ". Set it to Auto, PlaneWaves, LineScan or SectorScan.");
  if (this->TransmitCount < 0 || this->TransmitCount > 100000)
    sonde::Fail("TransmitCount is ", this->TransmitCount, ". Set it to between 0 and 100000.");
  sonde_scan_params scan = sonde_scan_defaults();
  scan.scan = static_cast<sonde_scan>(this->Transmits - PLANE_WAVES);
  scan.count = this->TransmitCount > 0 ? this->TransmitCount : count;
  std::copy_n(this->AngleRange, 2, scan.angles);
  scan.focal_depth = this->FocalDepth;
  scan.line_elements = this->LineElements;
  scan.sound_speed = probe.GetSoundSpeed(); // a scanner does not know the medium's
  transmits.Delays.resize(scan.count * transmits.Elements);
  transmits.Weights.resize(transmits.Delays.size());
  job.Check(sonde_scan_transmits(job.GetContext(), &scan, probe.Get(), transmits.Delays.data(),
                                 transmits.Weights.data()));
  return transmits;
}
