#include "sondeFITSCards.h"

#include "aia_calibration.h"
#include "fits_coordinates.h"
#include "fits_time.h"
#include "sondeAIA.h"

#include <vtkMath.h>

#include <map>

namespace sonde {
namespace {

constexpr double ArcsecCentimetres = 100.0 * SONDE_AU_METRES * SONDE_ARCSEC_RADIANS;

void PutAxis(sonde_fits_output* output, int number, const std::string& type,
             const std::string& unit, double pixel, double value, double step) {
  sonde_fits_put_text(output, Text("CTYPE", number).c_str(), type.c_str(), nullptr);
  if (!unit.empty())
    sonde_fits_put_text(output, Text("CUNIT", number).c_str(), unit.c_str(), nullptr);
  sonde_fits_put_number(output, Text("CRPIX", number).c_str(), pixel, nullptr);
  sonde_fits_put_number(output, Text("CRVAL", number).c_str(), value, nullptr);
  sonde_fits_put_number(output, Text("CDELT", number).c_str(), step, nullptr);
}

Vector AxisDirection(const Grid& grid, int axis) {
  return {grid.Direction[axis], grid.Direction[3 + axis], grid.Direction[6 + axis]};
}

// The directions in which the FITS coordinates grow: the world's, unless the image is tilted out
// of the xy plane.
std::array<Vector, 3> FrameOf(const Grid& grid, const FITSAxes& axes) {
  const std::array own{AxisDirection(grid, axes.Order[0]), AxisDirection(grid, axes.Order[1]),
                       AxisDirection(grid, axes.Order[2])};
  if (std::abs(own[0][2]) + std::abs(own[1][2]) > 1e-12)
    return own;
  return {Vector{1, 0, 0}, Vector{0, 1, 0}, Vector{0, 0, 1}};
}

// What Sonde's stages mean by their arrays. An error has the unit of its quantity.
std::string UnitOf(std::string name, const FieldData& recorded) {
  static const std::map<std::string, std::string> units{{"Intensity", "erg s-1 cm-2 Hz-1 sr-1"},
                                                        {"VelocityKmS", "km/s"},
                                                        {"DopplerVelocity", "km/s"},
                                                        {"FieldStrength", "G"},
                                                        {"MagneticField", "G"},
                                                        {"HeliographicField", "G"},
                                                        {"WavelengthShift", "Angstrom"},
                                                        {"Inclination", "deg"},
                                                        {"Azimuth", "deg"},
                                                        {"DopplerWidth", "Angstrom"}};
  if (const auto unit = recorded.GetText(name + "Unit"))
    return *unit;
  if (name.size() > 5 && name.substr(name.size() - 5) == "Error")
    name.resize(name.size() - 5);
  return recorded.GetText(name + "Unit").value_or(units.count(name) ? units.at(name) : "");
}

bool IsEvenlySpaced(const std::vector<double>& values) {
  const double step = (values.back() - values[0]) / std::max<double>(values.size() - 1, 1);
  for (size_t k = 0; k < values.size(); ++k)
    if (!(std::abs(values[0] + k * step - values[k]) < 1e-3 * std::abs(step)))
      return false;
  return true;
}

} // namespace

FITSAxes::FITSAxes(const Grid& grid, const FieldData& recorded) {
  const Index size = grid.Whole().Size;
  const std::vector<double> all = recorded.GetNumbers("Wavelength");
  for (int64_t k = 0; k < size[2] && size[2] > 1 && !all.empty(); ++k) {
    const double z = grid.Position({0, 0, k})[2];
    if (!(z > -0.5 && z < all.size() - 0.5 && std::abs(z - std::round(z)) < 1e-3)) {
      Wavelengths.clear();
      break;
    }
    Wavelengths.push_back(all[std::lround(z)]);
  }
  if (!Wavelengths.empty() || (size[0] > 1 && size[1] > 1 && size[2] > 1))
    Count = 3;
  else if (size[2] > 1)
    Order = size[0] > 1 ? std::array{0, 2, 1} : std::array{1, 2, 0};
}

FITSCards::FITSCards(const Input& input, const Scales& scales, std::optional<double> time,
                     const std::string& start_date)
    : Recorded(input.GetFieldData()), Source(Recorded), LengthScale(scales.Length) {
  if (const auto unit = Recorded.GetText("CoordinateUnit");
      unit && sonde_unit_radians(unit->c_str()) > 0.0)
    AngleUnit = EscapeText(*unit);

  double origin = Recorded.GetNumber("TimeOrigin").value_or(sonde_header_time(Inherited()));
  if (std::isnan(origin))
    origin = sonde_time_from_date(Recorded.GetText("DATE_OBS").value_or("").c_str(), "");
  origin = std::isnan(origin) ? 0.0 : origin;
  OwnDates = start_date.empty();
  if (!start_date.empty() && std::isnan(origin = sonde_time_from_date(start_date.c_str(), "")))
    Fail("StartDate is '", start_date, "'. Write it as 2024-05-10T06:54:00, or leave it empty.");
  // A recorded TimeScale of 0 says that the time counts files, each of which has its own date.
  GuessesSeconds = time && scales.Time == 0.0 && !Recorded.GetNumber("TimeScale");
  if (time && (scales.Time > 0.0 || GuessesSeconds))
    Seconds = *time * (GuessesSeconds ? 1.0 : scales.Time);
  std::array<char, SONDE_DATE_BYTES> date{};
  if (!sonde_date_from_time(origin + Seconds.value_or(0.0), date.data()))
    Fail("The time ", Seconds.value_or(0.0),
         " s gives a date outside the years 1 to 9999. Check TimeScale and StartDate.");
  Date = date.data();
}

// Left out is what is written anew, and what describes the old values: a stale BSCALE or DATAMAX
// would make other programs misread the new ones.
void FITSCards::PutInherited(sonde_fits_output* output, std::optional<int> channel) const {
  const bool from_aia =
      std::string(sonde_header_text(Inherited(), "TELESCOP")) == "SDO/AIA" ||
      sonde_key_is_among(sonde_header_text(Inherited(), "INSTRUME"), "AIA AIA_* ");
  const bool other_channel = from_aia && channel != sonde_header_number(Inherited(), "WAVELNTH");
  bool kept = false;
  for (const sonde_card& card : Source.GetCards()) {
    if (std::string(card.key) != "CONTINUE")
      kept = card.kind != SONDE_CARD_BROKEN && !sonde_is_storage_key(card.key) &&
             std::string(card.text) != "nan" &&
             std::string(card.record).find("FITS (Flexible") == std::string::npos &&
             std::string(card.record).find("and Astrophysics', volume") == std::string::npos &&
             !sonde_key_is_among(card.key,
                                 "CTYPE# CUNIT# CRPIX# CRVAL# CDELT# CROTA* PC#_# CD#_# WCSAXES "
                                 "DATA* BUNIT PIXLUNIT DATE DATE-OBS DATE_OBS TIME-OBS TIME_OBS "
                                 "MJD-OBS TIMESYS NOSCALE CREATOR " SONDE_NO_TIME_UNIT_KEY
                                 " " SONDE_FORMAT_KEY " ") &&
             !(other_channel &&
               sonde_key_is_among(
                   card.key, "WAVELNTH WAVEUNIT WAVE_STR INSTRUME CAMERA EXPTIME EXPSDEV INT_TIME "
                             "T_OBS FSN QUALITY QUALLEV0 NSATPIX NSPIKES DN_GAIN EFF_AREA "));
    std::string record = card.record;
    // SDO writes 1e+22, where the standard wants a capital.
    if (card.kind == SONDE_CARD_NUMBER)
      for (size_t i = record.find('='); i < std::min(record.find('/'), record.size()); ++i)
        record[i] = record[i] == 'e' || record[i] == 'd' ? 'E' : record[i];
    if (kept)
      sonde_fits_put_record(output, record.c_str());
  }
}

std::optional<int> FITSCards::ChannelOf(const std::string& array) const {
  if (const std::optional<int> own = AIAChannelOfArray(array))
    return own;
  if (const auto source = Recorded.GetText("ImageChannel"))
    return AIAChannelOfArray(*source);
  // Data without the note, such as a DEM, are of the header's channel unless they mix several.
  const std::string named = Text("AIA", sonde_header_number(Inherited(), "WAVELNTH"));
  return Recorded.GetText("Responses") ? std::nullopt : AIAChannelOfArray(named);
}

// sunpy and aiapy know a channel by these cards alone.
void FITSCards::PutChannel(sonde_fits_output* output, const std::string& array) const {
  const std::optional<int> channel = ChannelOf(array);
  std::optional<double> wavelength = Recorded.GetNumber(array + "Wavelength");
  if (array == "Intensity")
    wavelength = Recorded.GetNumber("ContinuumWavelength");
  if (channel) {
    const std::string name = Text("AIA", *channel);
    sonde_fits_put_integer(output, "WAVELNTH", *channel, nullptr);
    sonde_fits_put_text(output, "TELESCOP", "SDO/AIA", nullptr);
    sonde_fits_put_text(output, "INSTRUME", sonde_aia_instrument(*channel), nullptr);
    if (const auto exposure = Recorded.GetNumber(name + "Exposure");
        exposure && std::isfinite(*exposure))
      sonde_fits_put_number(output, "EXPTIME", *exposure, "[s]");
    if (const auto date = Recorded.GetText(name + "Date");
        date && OwnDates && *channel != sonde_header_number(Inherited(), "WAVELNTH"))
      sonde_fits_put_text(output, "DATE-OBS", EscapeText(*date).c_str(), "UTC");
  } else if (wavelength) {
    sonde_fits_put_number(output, "WAVELNTH", *wavelength, nullptr);
  }
  if (channel || wavelength)
    sonde_fits_put_text(output, "WAVEUNIT", "angstrom", nullptr);
}

void FITSCards::PutSkyAxes(sonde_fits_output* output, const Grid& grid,
                           const FITSAxes& axes) const {
  const bool angles = !AngleUnit.empty();
  const double factor = angles || LengthScale == 0.0 ? 1.0 : LengthScale / ArcsecCentimetres;
  const auto frame = FrameOf(grid, axes);
  std::array<std::array<double, 2>, 2> step{}; // [world][pixel]
  std::array<double, 2> reference{}, offset{};
  for (int i = 0; i < 2; ++i) {
    // The projection's own reference point must stay where it was.
    const double given = sonde_header_reference(Inherited(), i);
    const double radians =
        sonde_unit_radians(sonde_header_text(Inherited(), Text("CUNIT", i + 1).c_str()));
    const double to_unit = radians > 0.0 ? radians / sonde_unit_radians(AngleUnit.c_str()) : 1.0;
    reference[i] = angles && std::isfinite(given) ? given * to_unit : 0.0;
    offset[i] = reference[i] - factor * vtkMath::Dot(frame[i].data(), grid.Position({}).data());
    for (int j = 0; j < 2; ++j)
      step[i][j] = factor * vtkMath::Dot(frame[i].data(), grid.Step(axes.Order[j]).data());
  }
  const double area = step[0][0] * step[1][1] - step[0][1] * step[1][0];
  if (!std::isnormal(area))
    Fail("Input's pixels have no size. Correct its spacing, or LengthScale.");
  const std::array pixel{(step[1][1] * offset[0] - step[0][1] * offset[1]) / area,
                         (step[0][0] * offset[1] - step[1][0] * offset[0]) / area};
  const bool upright = step[0][1] == 0.0 && step[1][0] == 0.0;
  for (int i = 0; i < 2; ++i) {
    std::string type = angles ? sonde_header_text(Inherited(), Text("CTYPE", i + 1).c_str()) : "";
    if (type.size() < 8 || type[4] != '-')
      type = i == 0 ? "HPLN-TAN" : "HPLT-TAN";
    double delta = upright ? step[i][i] : std::hypot(step[0][i], step[1][i]);
    if (!upright && i == 0 && area < 0.0)
      delta = -delta;
    PutAxis(output, i + 1, type, angles ? AngleUnit : "arcsec", 1.0 + pixel[i], reference[i],
            delta);
    for (int j = 0; j < 2 && !upright; ++j)
      sonde_fits_put_number(output, Text("PC", i + 1, "_", j + 1).c_str(), step[i][j] / delta,
                            nullptr);
  }
}

void FITSCards::PutThirdAxis(sonde_fits_output* output, const Grid& grid,
                             const FITSAxes& axes) const {
  if (const std::vector<double>& all = axes.Wavelengths; !all.empty()) {
    if (IsEvenlySpaced(all))
      PutAxis(output, 3, "AWAV", "Angstrom", 1, all[0], (all.back() - all[0]) / (all.size() - 1));
    else
      PutAxis(output, 3, "WAVEINDX", "", 1, 0, 1);
    return;
  }
  const Vector up = FrameOf(grid, axes)[2];
  const double start = vtkMath::Dot(up.data(), grid.Position({}).data());
  const double step = vtkMath::Dot(up.data(), grid.Step(2).data());
  const char *type = sonde_header_text(Inherited(), "CTYPE3"),
             *unit = sonde_header_text(Inherited(), "CUNIT3");
  const bool is_distance = !*type || (sonde_unit_centimetres(unit) > 0 && !sonde_is_spectral(type));
  if (Recorded.GetText("DEMUnit")) // z is log10 of the temperature in K
    PutAxis(output, 3, "LOGT", "", 1, start, step);
  else if (is_distance && LengthScale > 0.0 && (*type || Source.GetCards().empty()))
    PutAxis(output, 3, "Z", "km", 1, LengthScale * start / 1e5, LengthScale * step / 1e5);
  else
    PutAxis(output, 3, *type ? type : "Z", unit, 1, start, step);
}

// An observation that names no observer was made from the Earth. Other data are seen from 1 AU in
// the Sun's equatorial plane.
void FITSCards::PutObserver(sonde_fits_output* output) const {
  const auto has = [&](const char* key) {
    return std::isfinite(sonde_header_number(Inherited(), key));
  };
  const bool on_surface = sonde_is_on_the_surface(sonde_header_text(Inherited(), "CTYPE1"));
  if (!AngleUnit.empty() && LengthScale > 0.0 && !on_surface)
    sonde_fits_put_number(output, "DSUN_OBS",
                          0.01 * LengthScale / sonde_unit_radians(AngleUnit.c_str()), "[m]");
  else if (AngleUnit.empty() || !has("DSUN_OBS"))
    sonde_fits_put_number(output, "DSUN_OBS", SONDE_AU_METRES, "[m]");
  if (!has("RSUN_REF"))
    sonde_fits_put_number(output, "RSUN_REF", SONDE_SUN_RADIUS_METRES, "[m]");
  const double recorded =
      Recorded.GetNumber("ObserverLatitude")
          .value_or(AngleUnit.empty() ? 0.0 : sonde_header_latitude(Inherited()));
  const double latitude = std::isfinite(recorded) ? recorded : 0.0;
  if (has("CRLN_OBS") && !has("CRLT_OBS"))
    sonde_fits_put_number(output, "CRLT_OBS", latitude, "[deg]");
  if (has("HGLN_OBS") || (!has("CRLN_OBS") && !has("HAEX_OBS"))) {
    if (!has("HGLN_OBS"))
      sonde_fits_put_number(output, "HGLN_OBS", 0.0, "[deg]");
    if (!has("HGLT_OBS"))
      sonde_fits_put_number(output, "HGLT_OBS", latitude, "[deg]");
  }
  if (LengthScale == 0.0)
    sonde_fits_put_integer(output, "NOSCALE", 1, "the pixels' size on the Sun is not known");
}

void FITSCards::PutHeader(sonde_fits_output* output, const Quantity& array,
                          const Grid& grid) const {
  const FITSAxes axes(grid, Recorded);
  sonde_fits_put_text(output, "EXTNAME", EscapeText(array.Array).c_str(), nullptr);
  sonde_fits_put_integer(output, SONDE_FORMAT_KEY, SONDE_FITS_FORMAT, "version of Sonde's layout");
  sonde_fits_put_text(output, "CREATOR", Text("Sonde ", sonde_version()).c_str(), nullptr);
  sonde_fits_put_text(output, "LONGSTRN", "OGIP 1.0", "texts may go on in CONTINUE cards");
  sonde_fits_put_text(output, "BUNIT", EscapeText(UnitOf(array.Array, Recorded)).c_str(), nullptr);
  sonde_fits_put_text(output, "DATE-OBS", Date.c_str(), "UTC");
  if (Seconds)
    sonde_fits_put_number(output, "DATATIME", *Seconds, "[s] the data set's own time");
  if (GuessesSeconds)
    sonde_fits_put_integer(output, SONDE_NO_TIME_UNIT_KEY, 1, "the unit of time is not known");
  PutSkyAxes(output, grid, axes);
  if (axes.Count == 3)
    PutThirdAxis(output, grid, axes);
  const bool stokes =
      array.Components == 4 && (array.Array == "Stokes" || !axes.Wavelengths.empty());
  if (array.Components > 1)
    PutAxis(output, axes.Count + 1, stokes ? "STOKES" : "COMPNENT", "", 1, stokes ? 1 : 0, 1);
  PutInherited(output, ChannelOf(array.Array));
  PutChannel(output, array.Array);
  PutObserver(output);
}

std::string FITSCards::PutFieldData(sonde_fits_output* output, const Grid& grid) const {
  constexpr size_t longest_name = 68, most_columns = 999;
  const std::vector<double> planes = FITSAxes(grid, Recorded).Wavelengths;
  std::string left_out;
  size_t columns = 0;
  for (int i = 0; i < Recorded.Get()->GetNumberOfArrays(); ++i) {
    vtkAbstractArray* array = Recorded.Get()->GetAbstractArray(i);
    const std::string name = array->GetName() ? array->GetName() : "", title = EscapeText(name);
    const bool in_header =
        sonde_find_card(Inherited(), name.c_str()) ||
        sonde_key_is_among(name.c_str(), "FITSHeader LengthScale TimeScale TimeOrigin TimeValue "
                                         "CoordinateUnit ImageUnit SondeBytesExchanged ");
    if (name.empty() || in_header || array->GetNumberOfValues() == 0)
      continue;
    if (title.size() + std::count(title.begin(), title.end(), '\'') > longest_name ||
        columns == most_columns) {
      left_out += Text(left_out.empty() ? "'" : ", '", name, "'");
      continue;
    }
    if (columns++ == 0)
      sonde_fits_add_table(output, SONDE_FIELDS_TABLE);
    if (array->IsNumeric()) {
      const auto values =
          name == "Wavelength" && !planes.empty() ? planes : Recorded.GetNumbers(name);
      sonde_fits_add_numbers(output, title.c_str(), values.data(), values.size(),
                             array->GetNumberOfComponents());
      continue;
    }
    std::string all;
    for (vtkIdType k = 0; k < array->GetNumberOfValues(); ++k)
      all += (k ? "|" : "") + EscapeText(array->GetVariantValue(k).ToString());
    sonde_fits_add_text(output, title.c_str(), all.c_str());
  }
  return left_out;
}

} // namespace sonde
