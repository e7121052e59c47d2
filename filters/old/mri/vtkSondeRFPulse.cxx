#include "vtkSondeRFPulse.h"

#include "sondeJob.h"
#include "sondeWaveform.h"

#include <sonde/pulse.h>

#include <vtkObjectFactory.h>

#include <memory>

vtkStandardNewMacro(vtkSondeRFPulse);

void vtkSondeRFPulse::Execute(sonde::Job& job) {
  sonde_pulse_params params = sonde_pulse_defaults();
  params.shape = static_cast<sonde_pulse_shape>(this->Shape);
  params.use = this->Use == INVERSION ? SONDE_RF_UNKNOWN : static_cast<sonde_rf_use>(this->Use);
  params.flip_angle = this->FlipAngle;
  params.phase = this->Phase;
  params.duration = this->PulseDuration;
  params.time_bandwidth = this->TimeBandwidth;
  params.apodization = this->Apodization;
  params.slice_thickness = this->SliceThickness;
  params.slice_position = this->SlicePosition;
  params.slices = this->Slices;
  params.slice_separation = this->SliceSeparation;
  params.caipirinha = this->Caipirinha;
  params.filter = static_cast<sonde_slr_filter>(this->FilterType);
  params.pass_ripple = this->PassRipple;
  params.stop_ripple = this->StopRipple;
  params.ramp_time = this->RampTime;
  params.raster_time = this->RasterTime;
  params.gamma = this->Gamma;

  sonde_waveform waveform;
  job.Check(sonde_pulse_create(job.GetContext(), &params, &waveform));
  const std::unique_ptr<sonde_waveform, void (*)(sonde_waveform*)> owner(&waveform,
                                                                         sonde_pulse_release);
  if (vtkTable* table = job.GetOutputTable(0))
    sonde::WriteWaveform(waveform, table);
}
