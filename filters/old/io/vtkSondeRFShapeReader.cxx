#include "vtkSondeRFShapeReader.h"

#include "rf_shape.h"
#include "sondeFile.h"
#include "sondeJob.h"
#include "sondeRFShape.h"
#include "sondeWaveform.h"

#include <vtkObjectFactory.h>
#include <vtksys/SystemTools.hxx>

#include <complex>
#include <memory>

vtkStandardNewMacro(vtkSondeRFShapeReader);

namespace {

rf_shape_format FormatOf(const std::string& path, const std::string& bytes) {
  const std::string extension =
      vtksys::SystemTools::LowerCase(vtksys::SystemTools::GetFilenameLastExtension(path));
  if (extension == ".pta" || bytes.find("PULSENAME:") != std::string::npos)
    return RF_SHAPE_SIEMENS;
  if (extension != ".rf")
    sonde::Fail("The format of '", path,
                "' is unknown. Name a Siemens file .pta, and a Varian file .RF.");
  return RF_SHAPE_VARIAN;
}

// In radians, as RFShape counts it. `degrees` is 0 if it was not set.
double AmplitudeFor(sonde::Job& job, const sonde::RFShape& pulse, bool adiabatic, double degrees,
                    const std::string& path) {
  if ((adiabatic || pulse.IsSwept()) && (degrees == 0.0 || degrees == 180.0)) {
    if (const std::optional<double> amplitude = pulse.FindInvertingAmplitude(job))
      return *amplitude;
    sonde::Fail("The pulse in '", path,
                "' is adiabatic, and no amplitude makes it invert its slice. Set PeakB1.");
  }
  const double flip = (degrees > 0.0 ? degrees : 90.0) * M_PI / 180.0;
  const double amplitude = flip / pulse.GetArea();
  if (adiabatic || (flip <= M_PI && std::abs(pulse.FlipAt(job, amplitude) / flip - 1.0) > 0.15))
    sonde::Fail("The flip angle of the pulse in '", path,
                "' does not follow from its area, as is so for adiabatic pulses. Set PeakB1.");
  return amplitude;
}

} // namespace

void vtkSondeRFShapeReader::Execute(sonde::Job& job) {
  for (const auto& [name, value] : {std::pair{"PulseDuration", this->PulseDuration},
                                    {"FlipAngle", this->FlipAngle},
                                    {"PeakB1", this->PeakB1}})
    if (!(value >= 0.0 && std::isfinite(value)))
      sonde::Fail(name, " is ", value, ". Give it a positive value, or 0.");
  sonde::CheckGamma(this->Gamma);
  vtkTable* table = job.GetOutputTable(0);
  if (!table)
    return;
  const std::string bytes = sonde::ReadFile(this->FileName, 1 << 27);
  rf_shape shape;
  const bool good =
      rf_shape_parse(bytes.data(), bytes.size(), FormatOf(this->FileName, bytes), &shape);
  const std::unique_ptr<rf_shape_sample, void (*)(void*)> owner(shape.samples, std::free);
  if (!good)
    sonde::Fail("'", this->FileName, "' ", shape.error);

  double length = 0.0, highest = 0.0, magnitudes = 0.0;
  std::vector<std::complex<double>> values(shape.count);
  std::vector<double> lengths(shape.count);
  for (int64_t i = 0; i < shape.count; ++i) {
    const rf_shape_sample& sample = shape.samples[i];
    values[i] = sample.magnitude * std::polar(1.0, sample.phase);
    lengths[i] = sample.length;
    length += sample.length;
    magnitudes += sample.length * std::abs(sample.magnitude);
    highest = std::max(highest, std::abs(sample.magnitude));
  }
  if (magnitudes == 0.0)
    sonde::Fail("'", this->FileName, "' holds no RF: all its samples are 0. Check FileName.");
  if (const double stated = shape.stated_magnitude_sum;
      stated > 0.0 && std::abs(magnitudes - stated) > 1e-4 * stated)
    sonde::Fail("The magnitudes of '", this->FileName, "' add up to ", magnitudes,
                ", but its ABSINT is ", stated, ". Copy the whole file, or correct its header.");

  const auto first_given = [](double a, double b, double c) { return a > 0 ? a : (b > 0 ? b : c); };
  const double duration = first_given(this->PulseDuration, shape.duration, 5.12);
  const double stored_peak = this->FlipAngle > 0.0 ? 0.0 : shape.peak * shape.duration / duration;
  double peak = first_given(this->PeakB1, stored_peak, 0.0);
  const sonde::RFShape pulse(values, lengths);
  if (peak == 0.0)
    peak = AmplitudeFor(job, pulse, shape.adiabatic, this->FlipAngle, this->FileName) /
           sonde::RadiansPerMicrotesla(this->Gamma, duration);
  if (const double area = pulse.GetArea() * length;
      shape.stated_area > 0.0 && shape.stated_area < 0.7 * area && !pulse.IsSwept())
    job.Warn(sonde::Text("'", this->FileName, "' has an AMPINT of ", shape.stated_area,
                         ", but its strongest slice has ", area, ". A scanner would play it ",
                         area / shape.stated_area, " times too strongly: save it again."));

  std::vector<double> durations, x, y, gradient(values.size(), this->SliceGradient);
  for (int64_t i = 0; i < shape.count; ++i) {
    durations.push_back(duration * shape.samples[i].length / length);
    x.push_back(peak / highest * values[i].real());
    y.push_back(peak / highest * values[i].imag());
  }
  sonde_waveform rows{};
  rows.rows = shape.count;
  rows.duration = durations.data();
  rows.b1[0] = x.data();
  rows.b1[1] = y.data();
  rows.gradient[2] = gradient.data();
  job.Check(sonde_waveform_check(job.GetContext(), &rows, this->Gamma));
  sonde::WriteWaveform(rows, table);
}
