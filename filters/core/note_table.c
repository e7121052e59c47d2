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
    {"AveragedFrames", NOTE_NUMBER, "1", "How many pairs of frames a flow is the mean of."},
    {"Drift", NOTE_NUMBERS, "as Velocity", "The mean velocity of the valid pixels."},

    /* ---- MRI ---- */
    {"FieldOfView", NOTE_NUMBERS, "m", "A Pulseq sequence's field of view along x, y and z."},
    {"PulseqVersion", NOTE_TEXT, "", "The version of a Pulseq file's format, such as 1.5.0."},
    {"SequenceName", NOTE_TEXT, "", "The name that a Pulseq file gives its sequence."},
    {"Blocks", NOTE_NUMBER, "1", "How many blocks a Pulseq sequence has."},
    {"RFEvents", NOTE_NUMBER, "1", "How many of them play a pulse."},
    {"ADCEvents", NOTE_NUMBER, "1", "How many of them have a readout."},
    {"PulseUse", NOTE_NUMBER, "1",
     "What a target is for: 1 for an excitation, 2 for refocusing and 3 for an inversion."},
    {"PulseEnergy", NOTE_NUMBER, "microtesla2 ms", "The integral of a designed pulse's |B1|^2."},
    {"PulsePeak", NOTE_NUMBER, "microtesla", "Its largest |B1|."},
    {"RMSE", NOTE_NUMBER, "1",
     "The root mean square of its |Magnetization - Target|, over the points with a weight."},
    {"TrajectoryUnit", NOTE_TEXT, "", "The unit of Kx, Ky and Kz: 1/m or cycles/FOV."},
    {"SlicePositions", NOTE_NUMBERS, "m",
     "Where each slice lies along its normal; NaN if its excitation selects no plane."},
    {"SliceNormal", NOTE_NUMBERS, "1", "The three components of each slice's unit normal."},
    {"SliceThickness", NOTE_NUMBERS, "m", "Each slice's width at half height, for a small flip."},
    {"SpinLengthUnit", NOTE_NUMBER, "m", "One unit of the coordinates of a signal's spins."},
    {"SpinBounds", NOTE_NUMBERS, "m", "The least and the greatest x, y and z of those spins."},
    {"SpinSteps", NOTE_NUMBERS, "m",
     "The three vectors between neighbouring spins of an image; 0 along a flat axis."},
    {"SumMethod", NOTE_TEXT, "", "How MRIQ summed: Direct or NUFFT."},
    {"IterationsUsed", NOTE_NUMBERS, "1", "The iterations that each slice's reconstruction took."},
    {"Residual", NOTE_NUMBERS, "1",
     "The residual of each slice's normal equations, over its first value."},
    {"PlanReused", NOTE_NUMBERS, "1",
     "For each slice, 1 if Q or the density weights were at hand from an earlier one or run."},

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
