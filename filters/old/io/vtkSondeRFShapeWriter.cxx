#include "vtkSondeRFShapeWriter.h"

#include "pulseq_raster.h"
#include "sondeFile.h"
#include "sondeJob.h"
#include "sondeRFShape.h"
#include "sondeWaveform.h"

#include <vtkMath.h>
#include <vtkObjectFactory.h>
#include <vtksys/SystemTools.hxx>

#include <complex>
#include <iomanip>
#include <locale>

vtkStandardNewMacro(vtkSondeRFShapeWriter);

namespace {

using Samples = std::vector<std::complex<double>>;

// From the first row with RF to the last, in equal samples.
Samples Resample(const sonde_waveform& rows, double gamma, double& duration) {
  sonde_rf_pulse pulse{};
  if (!sonde_waveform_next_pulse(&rows, gamma, &pulse))
    sonde::Fail("The waveform has no RF. Give it a column B1x or B1y.");
  const int64_t first = pulse.first;
  while (sonde_waveform_next_pulse(&rows, gamma, &pulse)) {
  }
  const std::vector<double> times = sonde::RowEdges(rows);
  double shortest = INFINITY;
  bool steady = true;
  for (int64_t row = first; row < pulse.end; ++row) {
    shortest = rows.duration[row] > 0.0 ? std::min(shortest, rows.duration[row]) : shortest;
    for (const double* gradient : rows.gradient)
      steady &= !gradient || std::abs(gradient[row] - gradient[first]) < 1e-6;
    if (rows.adc && rows.adc[row] != 0.0 && row + 1 < pulse.end)
      sonde::Fail(
          "The waveform is a sequence with readouts, but a shape is one pulse. Save it as .seq.");
  }
  if (!steady)
    sonde::Fail("The gradient changes during the pulse, which a shape cannot hold, so a scanner "
                "would select another slice. Save it as .seq, or remove the gradient's columns.");
  duration = (times[pulse.end] - times[first]) / 1000;
  const double count = std::round(duration / shortest);
  if (!(count >= 1 && count <= 1e6))
    sonde::Fail("The pulse lasts ", duration, " ms and its shortest row ", shortest,
                " ms. Give it rows of one length, and at most a million.");
  const raster_column x{times.data(), rows.b1[0], rows.rows},
      y{times.data(), rows.b1[1], rows.rows};
  Samples samples(static_cast<size_t>(count));
  const double step = 1000 * duration / count;
  for (size_t i = 0; i < samples.size(); ++i) {
    const double from = times[first] + static_cast<double>(i) * step;
    samples[i] = {raster_mean(&x, from, from + step), raster_mean(&y, from, from + step)};
  }
  return samples;
}

// The scanner takes a name of one word.
std::string PulseName(const std::string& path) {
  std::string name = vtksys::SystemTools::GetFilenameWithoutLastExtension(path);
  std::replace_if(
      name.begin(), name.end(),
      [](char letter) { return !std::isalnum(letter, std::locale::classic()); }, '_');
  return name;
}

} // namespace

void vtkSondeRFShapeWriter::Execute(sonde::Job& job) {
  this->RequireFileName();
  if (!(this->TimeBandwidth >= 0.0 && std::isfinite(this->TimeBandwidth)))
    sonde::Fail("TimeBandwidth is ", this->TimeBandwidth, ". Give it a positive value, or 0.");
  const sonde::Waveform waveform(job, job.GetTable(0));
  const sonde_waveform rows = waveform.Get();
  job.Check(sonde_waveform_check(job.GetContext(), &rows, this->Gamma));
  if (job.GetTeam().GetRank() != 0)
    return;
  double duration = 0.0, peak = 0.0, power = 0.0, magnitudes = 0.0;
  const Samples samples = Resample(rows, this->Gamma, duration);
  for (const std::complex<double> sample : samples) {
    peak = std::max(peak, std::abs(sample));
    power += std::norm(sample);
    magnitudes += std::abs(sample);
  }
  if (peak == 0.0)
    sonde::Fail("The waveform has no RF. Give it a column B1x or B1y.");
  const sonde::RFShape pulse(samples, std::vector<double>(samples.size(), 1.0));
  const double time_bandwidth =
      this->TimeBandwidth > 0.0 ? this->TimeBandwidth : pulse.GetSliceWidth();
  // A scanner scales the shape by flip angle / AMPINT. Asked for this flip, it plays this peak.
  const double amplitude = peak * sonde::RadiansPerMicrotesla(this->Gamma, duration);
  const double flip = pulse.IsSwept() ? pulse.FlipAt(job, amplitude) : amplitude * pulse.GetArea();
  const double area = flip / amplitude * static_cast<double>(samples.size());
  // REFGRAD selects 10 mm when the pulse lasts 5.12 ms.
  const double reference_gradient = time_bandwidth / (std::abs(this->Gamma) * 5.12 * 0.01);
  std::string text = sonde::Text(
      std::fixed, std::setprecision(9), "PULSENAME:\tSonde.", PulseName(this->FileName),
      "\nCOMMENT:\tWritten by Sonde. Duration_ms ", duration, " Peak_uT ", peak, " Flip_deg ",
      vtkMath::DegreesFromRadians(flip), "\nREFGRAD:\t", reference_gradient, "\nMINSLICE:\t", 1.0,
      "\nMAXSLICE:\t", 200.0, "\nAMPINT:\t", area, "\nPOWERINT:\t", power / (peak * peak),
      "\nABSINT:\t", magnitudes / peak, "\n\n");
  for (size_t i = 0; i < samples.size(); ++i) {
    const double phase = std::arg(samples[i]);
    text += sonde::Text(std::fixed, std::setprecision(9), std::abs(samples[i]) / peak, "\t",
                        phase < -1e-10 ? phase + 2 * vtkMath::Pi() : std::abs(phase), "\t; (", i,
                        ")\n");
  }
  sonde::WriteFile(this->FileName, text);
}
