/**
 * @class vtkSondeFITSReader
 * @brief Reads FITS images and cubes, and a list of files as a time series.
 *
 * Each rank reads its own piece. docs/fits.md describes the arrays, coordinates and times.
 */
#ifndef vtkSondeFITSReader_h
#define vtkSondeFITSReader_h

#include "vtkSondeAlgorithm.h"

#include <array>
#include <cstdint>
#include <memory>

namespace sonde {
class FITSFile;
class FITSStokes;
struct FITSSeries;
} // namespace sonde

class SONDEFILTERS_EXPORT vtkSondeFITSReader : public vtkSondeAlgorithm {
public:
  static vtkSondeFITSReader* New();
  vtkTypeMacro(vtkSondeFITSReader, vtkSondeAlgorithm);

  void AddFileName(const char* path);
  void ClearFileNames();
  /// Replaces the list by one file.
  void SetFileName(const char* path);

  /// Counted from 0; -1 takes the first that holds an image.
  vtkSondePropertyMacro(HDU, int, -1);
  /// A Stokes cube's axes from NAXIS1 on, such as "wavelength, stokes, x, y". Empty reads CTYPE.
  vtkSondeTextMacro(AxisOrder, "");

  /// False also for the Hinode spectropolarimeter's files, which have their own reader.
  int CanReadFile(const char* path);

protected:
  vtkSondeFITSReader();
  ~vtkSondeFITSReader() override;

  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  void ReadImages(sonde::Job& job, sonde::FITSFile& file, int main,
                  const std::vector<std::string>& paths);

  std::vector<std::string> FileNames;
  std::unique_ptr<sonde::FITSSeries> Series;
  std::unique_ptr<sonde::FITSStokes> Stokes; // null unless the files are other programs' spectra
  std::array<int64_t, 3> Size{};             // of the first step, which all others must have
};

#endif
