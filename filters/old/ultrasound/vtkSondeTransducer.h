/**
 * @class vtkSondeTransducer
 * @brief An ultrasound aperture, as points that are monopoles.
 *
 * docs/ultrasound.md has the units and conventions.
 */
#ifndef vtkSondeTransducer_h
#define vtkSondeTransducer_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeTransducer : public vtkSondeAlgorithm {
public:
  static vtkSondeTransducer* New();
  vtkTypeMacro(vtkSondeTransducer, vtkSondeAlgorithm);

  enum Shapes {
    LINEAR = 0,
    CONVEX = 1,
    MATRIX = 2,
    PISTON = 3
  };
  vtkSondePropertyMacro(Shape, int, LINEAR);
  vtkSondeVectorMacro(Elements, int, 2, 128, 1);
  vtkSondeVectorMacro(Pitch, double, 2, 0.3, 0.3);
  vtkSondeVectorMacro(ElementSize, double, 2, 0.27, 5.0);
  vtkSondePropertyMacro(CurvatureRadius, double, 50.0);
  vtkSondePropertyMacro(ElevationFocus, double, 18.0);

  vtkSondePropertyMacro(Frequency, double, 7.6);
  vtkSondePropertyMacro(Bandwidth, double, 77.0);
  vtkSondePropertyMacro(Cycles, double, 1.0);

  enum Wavefronts {
    FOCUSED = 0,
    PLANE = 1
  };
  enum Apodizations {
    NO_APODIZATION = 0,
    HANN = 1,
    HAMMING = 2,
    TUKEY = 3
  };
  vtkSondePropertyMacro(Wavefront, int, FOCUSED);
  vtkSondeVectorMacro(Focus, double, 3, 0.0, 0.0, 20.0);
  vtkSondeVectorMacro(Steering, double, 2, 0.0, 0.0);
  vtkSondePropertyMacro(Apodization, int, NO_APODIZATION);
  vtkSondeVectorMacro(ActiveElements, int, 4, 0, -1, 0, -1);
  vtkSondePropertyMacro(SoundSpeed, double, 1540.0);

  enum Baffles {
    SOFT = 0,
    RIGID = 1
  };
  vtkSondePropertyMacro(Baffle, int, SOFT);
  vtkSondePropertyMacro(MonopoleSpacing, double, 0.25);
  vtkSondePropertyMacro(LineSources, int, 0);

protected:
  vtkSondeTransducer();
  void Execute(sonde::Job& job) override;
};

#endif
