#include "vtkSondePulseqReader.h"

#include "pulseq_rows.h"
#include "sondeFile.h"
#include "sondeJob.h"
#include "sondeWaveform.h"

#include <vtkObjectFactory.h>

#include <cmath>
#include <memory>

vtkStandardNewMacro(vtkSondePulseqReader);

void vtkSondePulseqReader::Execute(sonde::Job& job) {
  if (!(this->B0 >= 0.0 && this->B0 < 1e3))
    sonde::Fail("B0 is ", this->B0, ". Give the scanner's field in T.");
  sonde::CheckGamma(this->Gamma);
  vtkTable* table = job.GetOutputTable(0);
  if (!table)
    return;
  const std::string bytes = sonde::ReadFile(this->FileName);
  const pulseq_scanner scanner{this->Gamma, this->B0, this->ConjugatePhases ? -1.0 : 1.0};
  pulseq_file file{};
  pulseq_rows rows{};
  const std::unique_ptr<pulseq_file, void (*)(pulseq_file*)> tables(&file, pulseq_release);
  const bool good =
      pulseq_parse(bytes.data(), bytes.size(), &file) && pulseq_make_rows(&file, &scanner, &rows);
  const std::unique_ptr<double, void (*)(void*)> columns(rows.memory, std::free);
  if (!good)
    sonde::Fail("'", this->FileName, "', ", file.error);
  if (*file.warning)
    job.Warn(sonde::Text("'", this->FileName, "' ", file.warning, "."));
  sonde::WriteWaveform(rows.waveform, table);

  sonde::FieldData& record = job.Record();
  record.Set("PulseqVersion",
             sonde::Text(file.version[0], ".", file.version[1], ".", file.version[2]));
  record.Set("Blocks", static_cast<double>(file.tables[PULSEQ_BLOCKS].count));
  record.Set("RFEvents", static_cast<double>(rows.pulses));
  record.Set("ADCEvents", static_cast<double>(rows.readouts));
  if (*file.name.text)
    record.Set("SequenceName", std::string(file.name.text));
  if (file.field_of_view[0] > 0.0)
    record.Set("FieldOfView", std::vector<double>(file.field_of_view, file.field_of_view + 3));
}
