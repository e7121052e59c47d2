// Waveform tables, to and from the kernels' form.
#ifndef sondeWaveform_h
#define sondeWaveform_h

#include "sondeGrid.h"
#include "sondeTable.h"

#include <sonde/bloch.h>

namespace sonde {

class Job;

class Waveform {
public:
  static constexpr size_t ColumnCount = 12;

  // Either Time or Duration is enough, and other missing columns are zero. With both, a gap
  // between two rows is an interval without fields.
  Waveform(Job& job, const Table& table);

  // Valid while this object lives.
  sonde_waveform Get() const;
  double GetStartTime() const { return StartTime; }
  double GetEndTime() const;
  // Drops what comes after `time`.
  void EndAt(double time);

private:
  void ReadTimes(Job& job, const Table& table);
  void DropEmptyRows(std::vector<double>& time);
  void FillGaps(const std::vector<double>& time);

  std::vector<double> Duration;
  std::array<std::vector<double>, ColumnCount> Columns;
  double StartTime = 0.0;
};

void WriteWaveform(const sonde_waveform& waveform, vtkTable* table);
// Where each row starts and the last one ends, in microseconds, rid of rounding errors.
std::vector<double> RowEdges(const sonde_waveform& waveform);
void CheckGamma(double gamma);

} // namespace sonde

#endif
