/**
 * @class vtkSondeMURaMReader
 * @brief Reads MURaM snapshots from their headers, and a list of headers as a time series.
 *
 * Each rank reads its own piece. docs/simulations.md describes the files, arrays and units.
 */
#ifndef vtkSondeMURaMReader_h
#define vtkSondeMURaMReader_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeMURaMReader : public vtkSondeAlgorithm {
public:
  static vtkSondeMURaMReader* New();
  vtkTypeMacro(vtkSondeMURaMReader, vtkSondeAlgorithm);

  void AddFileName(const char* path);
  void ClearFileNames();
  /// Replaces the list by one header.
  void SetFileName(const char* path);

  vtkSondePropertyMacro(ReadVelocity, bool, true);
  vtkSondePropertyMacro(ReadMagneticField, bool, true);

  /// Whether the file is called as a header is.
  int CanReadFile(const char* path);

protected:
  vtkSondeMURaMReader();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::vector<std::string> FileNames;
};

#endif
