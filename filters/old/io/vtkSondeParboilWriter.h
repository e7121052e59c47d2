/**
 * @class vtkSondeParboilWriter
 * @brief Writes Q as Parboil's MRI-Q does, or as lines of text.
 */
#ifndef vtkSondeParboilWriter_h
#define vtkSondeParboilWriter_h

#include "vtkSondeWriter.h"

class SONDEFILTERS_EXPORT vtkSondeParboilWriter : public vtkSondeWriter {
public:
  static vtkSondeParboilWriter* New();
  vtkTypeMacro(vtkSondeParboilWriter, vtkSondeWriter);

  vtkSondeTextMacro(QArray, "Q");
  enum Formats {
    BY_EXTENSION = 0, // text for .txt and .csv
    BINARY = 1,
    TEXT = 2
  };
  vtkSondePropertyMacro(Format, int, BY_EXTENSION);

protected:
  vtkSondeParboilWriter();
  void Execute(sonde::Job& job) override;
};

#endif
