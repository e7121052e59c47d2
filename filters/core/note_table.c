/* Every note that a stage records or reads. docs/reference/notes.md is made from this table. */
#include "filters/core/notes.h"

#include "filters/core/text.h"

static const sonde_note table[] = {
    /* ---- All stages ---- */
    {"SondeBackend", NOTE_TEXT, "", "What ran, such as cpu-avx2 or the GPU's name."},
    {"SondeBytesExchanged", NOTE_NUMBER, "bytes", "What the ranks sent to each other."},
    {"LengthScale", NOTE_NUMBER, "cm", "The length of one unit of the coordinates."},
    {"TimeScale", NOTE_NUMBER, "s", "The duration of one unit of time."},
    {"TimeOrigin", NOTE_NUMBER, "s", "The date of time 0."},
    {"CoordinateUnit", NOTE_TEXT, "", "The unit of the coordinates, as FITS spells it."},
    {"CoordinateSystem", NOTE_TEXT, "",
     "Spherical or Cylindrical, if the grid's coordinates are not Cartesian."},

    /* ---- Solar: files and Stokes spectra ---- */
    {"ImageChannel", NOTE_TEXT, "", "The AIA channel that an image shows, such as AIA171."},
    {"Wavelength", NOTE_NUMBERS, "Angstrom",
     "In air, of each plane of a Stokes cube. The z coordinate indexes the list."},
    {"SpectralLines", NOTE_NUMBERS, "Angstrom, 1",
     "Six numbers for each line: its wavelength in air, J of the lower and upper level, their "
     "Lande factors, and its relative strength."},
    {"Mu", NOTE_NUMBER, "1", "The cosine of the angle between the line of sight and the vertical."},
    {"ProfileWidth", NOTE_NUMBER, "Angstrom",
     "The full width at half maximum of the instrument's Gaussian spectral profile; 0 for none."},
    {"ProfileTable", NOTE_NUMBERS, "Angstrom, 1",
     "The instrument's spectral profile, as pairs of an offset from the sample and a response."},
    {"ProfileStep", NOTE_NUMBER, "Angstrom",
     "The step of the grid on which the spectral profile is applied; 0 for the default."},
    {"PrefilterTable", NOTE_NUMBERS, "Angstrom, 1",
     "A filtergraph's fixed filter, as pairs of a wavelength and a transmission."},
    {"StrayLightProfile", NOTE_NUMBERS, "as Stokes",
     "The unpolarised stray light at each value of Wavelength."},
    {"VelocityZero", NOTE_NUMBER, "km/s",
     "The Doppler velocity at which an atmosphere at rest appears; positive is redshift."},
    {"WavelengthShift", NOTE_NUMBER, "Angstrom",
     "How far the instrument moves the lines of all pixels to the red."},
    {"StokesNoise", NOTE_NUMBERS, "1",
     "The standard deviation of I, Q, U and V, in units of the quiet continuum."},
    {"PhotonNoise", NOTE_NUMBERS, "as Stokes",
     "The standard deviation of I, Q, U and V where the mean I is one count. It grows with the "
     "root of I."},
    {"QuietContinuum", NOTE_NUMBER, "as Stokes", "The median continuum outside spots and sky."},
    {"QuietSunVelocity", NOTE_NUMBER, "km/s",
     "The Doppler velocity of the quiet Sun's mean profile, on the scale of Wavelength."},
    {"VelocityReference", NOTE_TEXT, "",
     "What is at rest for DopplerVelocity: QuietSun or Wavelengths."},

    /* ---- Solar: images of simulations ---- */
    {"Responses", NOTE_TEXT, "", "Where the channels' temperature responses came from."},
    {"ViewInclination", NOTE_NUMBER, "degrees", "The angle between the vertical and the observer."},
    {"ViewAzimuth", NOTE_NUMBER, "degrees",
     "The side towards which the observer leans, from the first lateral axis towards the second."},
    {"ContinuumWavelength", NOTE_NUMBER, "Angstrom",
     "The wavelength of a continuum image, in air."},
    {"LogOpticalDepth", NOTE_NUMBER, "1",
     "log10 of the continuum's optical depth at which the true atmosphere is given."},
    {"*Wavelength", NOTE_NUMBER, "Angstrom",
     "The wavelength of the channel whose name comes first."},
    {"RedRange", NOTE_NUMBERS, "as the array", "The values of black and of full red in a blend."},
    {"GreenRange", NOTE_NUMBERS, "as the array",
     "The values of black and of full green in a blend."},
    {"BlueRange", NOTE_NUMBERS, "as the array", "The values of black and of full blue in a blend."},

    /* ---- Solar: emission measures ---- */
    {"Degradation", NOTE_NUMBERS, "1",
     "The sensitivity used for each channel, over that at launch."},
    {"PixelsAveraged", NOTE_NUMBER, "1", "How many of the camera's pixels make one of the image."},

    /* ---- Tracking and strain ---- */
    {"FrameGap", NOTE_NUMBER, "steps", "The time steps that one displacement spans."},
    {"AveragedFrames", NOTE_NUMBER, "1", "How many pairs of frames a flow is the mean of."},
    {"Drift", NOTE_NUMBERS, "as Velocity", "The mean velocity of the valid pixels."},

    /* ---- MRI ---- */
    {"FieldOfView", NOTE_NUMBERS, "mm", "The field of view along x, y and z."},

    /* ---- Ultrasound ---- */
    {"AxialAxis", NOTE_TEXT, "", "The axis along the beam: X, Y or Z."},

    /* ---- Names that follow an array's. A name above goes first. ---- */
    {"*Unit", NOTE_TEXT, "", "The unit of the array whose name comes first, as FITS spells it."},
};

static bool matches(const char* pattern, const char* name) {
  const char* star = strchr(pattern, '*');
  if (!star)
    return text_is(pattern, name);
  const size_t before = (size_t)(star - pattern);
  return strncmp(pattern, name, before) == 0 && text_ends_with(name + before, star + 1);
}

const sonde_note* find_note(const char* name) {
  for (const sonde_note* note = table; note < table + COUNT_OF(table); ++note)
    if (matches(note->name, name))
      return note;
  return NULL;
}

bool sonde_note_description(int number, const char* texts[4]) {
  if (number < 0 || number >= COUNT_OF(table))
    return false;
  texts[0] = table[number].name;
  texts[1] = (const char*[]){"number", "numbers", "text", "texts"}[table[number].type];
  texts[2] = table[number].unit;
  texts[3] = table[number].meaning;
  return true;
}
