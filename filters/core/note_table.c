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

    /* ---- Solar: images of simulations ---- */
    {"Responses", NOTE_TEXT, "", "Where the channels' temperature responses came from."},

    /* ---- Solar: emission measures ---- */
    {"Degradation", NOTE_NUMBERS, "1",
     "The sensitivity used for each channel, over that at launch."},
    {"PixelsAveraged", NOTE_NUMBER, "1", "How many of the camera's pixels make one of the image."},

    /* ---- Tracking and strain ---- */
    {"FrameGap", NOTE_NUMBER, "steps", "The time steps that one displacement spans."},
    {"StrainWindow", NOTE_NUMBERS, "as the coordinates",
     "The length of a derivative's fit along each axis."},
    {"AveragedFrames", NOTE_NUMBER, "1", "How many pairs of frames a flow is the mean of."},
    {"Drift", NOTE_NUMBERS, "as Velocity", "The mean velocity of the valid pixels."},

    /* ---- MRI ---- */
    {"FieldOfView", NOTE_NUMBERS, "mm", "The field of view along x, y and z."},

    /* ---- Ultrasound ---- */
    {"Frequency", NOTE_NUMBER, "MHz", "The transducer's centre frequency."},
    {"Bandwidth", NOTE_NUMBER, "%", "Of that frequency, at -6 dB in pulse-echo."},
    {"Cycles", NOTE_NUMBER, "1", "The periods that drive the elements; 0 for a continuous wave."},
    {"Baffle", NOTE_NUMBER, "", "0 for a soft baffle, and 1 for a rigid one."},
    {"LineSources", NOTE_NUMBER, "", "1 if the elements are endless along y."},
    {"SoundSpeed", NOTE_NUMBER, "m/s", "Of a transducer's delays, or else of the medium."},
    {"PressureTime", NOTE_NUMBER, "us", "The time of the array Pressure."},
    {"ScattererCount", NOTE_NUMBER, "1", "How many scatterers filled the image."},
    {"SamplingFrequency", NOTE_NUMBER, "MHz", "Of channel data."},
    {"StartTime", NOTE_NUMBER, "us",
     "Of the first sample, after the middle of a pulse with no delay."},
    {"DemodulationFrequency", NOTE_NUMBER, "MHz", "Of IQ data."},
    {"TransmitDelays", NOTE_NUMBERS, "us", "For each element of each transmit; NaN if it is off."},
    {"TransmitWeights", NOTE_NUMBERS, "1", "The amplitudes that go with those delays."},
    {"ImageBounds", NOTE_NUMBERS, "mm",
     "The least and greatest x, y and z to beamform, in the transducer's frame."},
    {"ReferenceLevel", NOTE_NUMBER, "as Envelope", "The envelope at 0 dB."},
    {"PRF", NOTE_NUMBER, "kHz", "The pulse repetition frequency."},
    {"DopplerAngle", NOTE_NUMBER, "degrees", "The angle that the velocities are corrected for."},
    {"GatePosition", NOTE_NUMBERS, "mm", "The centre of the Doppler gate, in the world."},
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
