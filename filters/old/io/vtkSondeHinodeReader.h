/**
 * @class vtkSondeHinodeReader
 * @brief Reads a scan of Hinode's spectropolarimeter as a Stokes cube in counts.
 *
 * Each level-1 file holds one slit position. x and y are in arcsec from the Sun's centre. Repeats
 * of a raster are time steps.
 */
#ifndef vtkSondeHinodeReader_h
#define vtkSondeHinodeReader_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeHinodeReader : public vtkSondeAlgorithm {
public:
  static vtkSondeHinodeReader* New();
  vtkTypeMacro(vtkSondeHinodeReader, vtkSondeAlgorithm);

  /// In any order.
  void AddFileName(const char* path);
  void ClearFileNames();
  /// Replaces the list by one file.
  void SetFileName(const char* path);
  /// Also reads the other SP3D*.fits files in their folders.
  vtkSondePropertyMacro(WholeFolder, bool, false);

  int CanReadFile(const char* path);

protected:
  vtkSondeHinodeReader();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::vector<std::string> ListFiles() const;

  std::vector<std::string> FileNames;
};

#endif
