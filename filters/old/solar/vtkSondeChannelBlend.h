/**
 * @class vtkSondeChannelBlend
 * @brief Three arrays of an image as the red, green and blue of one picture.
 *
 * The output has the 8-bit array RGB, and Valid. The ranges used become field data.
 */
#ifndef vtkSondeChannelBlend_h
#define vtkSondeChannelBlend_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeChannelBlend : public vtkSondeAlgorithm {
public:
  static vtkSondeChannelBlend* New();
  vtkTypeMacro(vtkSondeChannelBlend, vtkSondeAlgorithm);

  /// None leaves a colour dark.
  vtkSondeTextMacro(RedArray, "AIA211");
  vtkSondeTextMacro(GreenArray, "AIA193");
  vtkSondeTextMacro(BlueArray, "AIA171");
  /// The values of black and of full brightness. With both at 0 they follow the image.
  vtkSondeVectorMacro(RedRange, double, 2, 0, 0);
  vtkSondeVectorMacro(GreenRange, double, 2, 0, 0);
  vtkSondeVectorMacro(BlueRange, double, 2, 0, 0);

  /// With the numbers of sonde_scaling.
  enum Scalings {
    LOG = 0,
    POWER = 1,
    LINEAR = 2
  };
  vtkSondePropertyMacro(Scaling, int, POWER);
  vtkSondePropertyMacro(Exponent, double, 0.5);

protected:
  vtkSondeChannelBlend();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
