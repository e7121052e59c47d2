// The header that the FITS writer gives an array, and the table that it makes of field data.
#ifndef sondeFITSCards_h
#define sondeFITSCards_h

#include "fits_output.h"
#include "sondeFITS.h"
#include "sondeGrid.h"
#include "sondeInput.h"
#include "sondeScales.h"

namespace sonde {

// How a grid's axes become a FITS image's.
struct FITSAxes {
  FITSAxes(const Grid& grid, const FieldData& recorded);

  std::array<int, 3> Order{0, 1, 2}; // an image in any plane takes the first two
  int Count = 2;
  std::vector<double> Wavelengths; // of a spectral cube's planes, in angstrom
};

class FITSCards {
public:
  // `start_date` is the date of time 0; empty to take it from the input.
  FITSCards(const Input& input, const Scales& scales, std::optional<double> time,
            const std::string& start_date);

  void PutHeader(sonde_fits_output* output, const Quantity& array, const Grid& grid) const;
  // Gives the names of the arrays that it had to leave out.
  std::string PutFieldData(sonde_fits_output* output, const Grid& grid) const;

private:
  sonde_header Inherited() const { return Source.Get(); }
  // The AIA channel that an array shows or was made from.
  std::optional<int> ChannelOf(const std::string& array) const;
  void PutInherited(sonde_fits_output* output, std::optional<int> channel) const;
  void PutChannel(sonde_fits_output* output, const std::string& array) const;
  void PutSkyAxes(sonde_fits_output* output, const Grid& grid, const FITSAxes& axes) const;
  void PutThirdAxis(sonde_fits_output* output, const Grid& grid, const FITSAxes& axes) const;
  void PutObserver(sonde_fits_output* output) const;

  FieldData Recorded;
  RecordedHeader Source;
  double LengthScale;
  std::string AngleUnit; // empty unless the coordinates are angles already
  std::optional<double> Seconds;
  bool GuessesSeconds = false;
  bool OwnDates = true; // each channel keeps that of its exposure
  std::string Date;
};

} // namespace sonde

#endif
