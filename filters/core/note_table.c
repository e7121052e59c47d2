/* Every note that a stage records or reads. docs/reference/notes.md is made from this table. */
#include "filters/core/notes.h"

#include "filters/core/text.h"

static const sonde_note table[] = {
    /* ---- All stages ---- */
    {"SondeBackend", NOTE_TEXT, "", "What ran, such as cpu-avx2 or the GPU's name."},
    {"SondeBytesExchanged", NOTE_NUMBER, "bytes", "What the ranks sent to each other."},
    {"*Quantities", NOTE_TEXTS, "",
     "For each quantity of the stage whose name comes first, the array or the constant that it "
     "came from, as in \"T1: array t1\" or \"T2: constant 80\"."},
    {"LengthScale", NOTE_NUMBER, "cm", "The length of one unit of the coordinates."},
    {"TimeScale", NOTE_NUMBER, "s", "The duration of one unit of time."},
    {"TimeOrigin", NOTE_NUMBER, "s",
     "The date of time 0, as the seconds that have elapsed since 2000-01-01T00:00:00 UTC, leap "
     "seconds included."},
    {"CoordinateUnit", NOTE_TEXT, "", "The unit of the coordinates, as FITS spells it."},
    {"CoordinateSystem", NOTE_TEXT, "",
     "Spherical or Cylindrical, if the grid's coordinates are not Cartesian."},

    /* ---- Solar: files and Stokes spectra ---- */
    {"ImageChannel", NOTE_TEXT, "", "The AIA channel that an image shows, such as AIA171."},
    {"AIA*Exposure", NOTE_NUMBER, "s", "The exposure time of an AIA channel's file, from EXPTIME."},
    {"AIA*Date", NOTE_TEXT, "", "The start of that exposure, in UTC."},
    {"FITSHeader", NOTE_TEXTS, "",
     "The cards of the file's header. Each value is also a note under its keyword."},
    {"DATE_OBS", NOTE_TEXT, "", "The date of a Hinode raster's first slit position, in UTC."},
    {"Gamma", NOTE_NUMBER, "1", "A simulation's ratio of specific heats."},
    {"MeanMolecularWeight", NOTE_NUMBER, "proton masses",
     "The mass for each particle of a simulation's gas."},
    {"RefinementLevel", NOTE_NUMBER, "1",
     "On one block of a composite data set, its level of refinement; 0 is the coarsest."},
    {"VerticalAxis", NOTE_TEXT, "", "The axis of a simulation that points up: X, Y or Z."},
    {"Period", NOTE_NUMBERS, "as the coordinates",
     "The length after which a simulation repeats along x, y and z; 0 where it does not."},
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
    {"EmissionLine", NOTE_TEXT, "", "The name of an optically thin line."},
    {"RestWavelength", NOTE_NUMBER, "Angstrom", "That line's wavelength at rest."},
    {"OcculterRadius", NOTE_NUMBER, "solar radii", "Within it a coronagraph's image is dark."},
    {"WavelengthShift", NOTE_NUMBER, "Angstrom",
     "How far the instrument moves the lines of all pixels to the red."},
    {"StokesNoise", NOTE_NUMBERS, "1",
     "The standard deviation of I, Q, U and V, in units of the quiet continuum."},
    {"PhotonNoise", NOTE_NUMBERS, "as Stokes",
     "The standard deviation of I, Q, U and V where the mean I is one count. It grows with the "
     "root of I."},
    {"QuietContinuum", NOTE_NUMBER, "as Stokes", "The median continuum outside spots and sky."},
    {"QuietSunContinuum", NOTE_NUMBER, "as Stokes",
     "The quiet Sun's continuum, where it is known: the absolute level of the spectra."},
    {"AtomicLines", NOTE_NUMBERS, "the columns' units",
     "Eight numbers for each of SpectralLines: its wavelength, log gf, excitation, sigma, alpha, "
     "log Gamma, atomic number and charge."},
    {"Nodes", NOTE_NUMBERS, "1",
     "How many nodes the temperature, the field's strength, inclination and azimuth, the velocity "
     "and the microturbulence had."},
    {"QuietSunVelocity", NOTE_NUMBER, "km/s",
     "The Doppler velocity of the quiet Sun's mean profile, on the scale of Wavelength."},
    {"VelocityReference", NOTE_TEXT, "",
     "What is at rest for DopplerVelocity: QuietSun or Wavelengths."},
    {"PixelPosition", NOTE_NUMBERS, "as the coordinates",
     "The centre of the pixel whose spectrum a table holds."},
    {"SolarRadius", NOTE_NUMBER, "as the coordinates", "The apparent radius of the Sun's disc."},
    {"ObserverLatitude", NOTE_NUMBER, "degrees",
     "The heliographic latitude B0 of the centre of the disc."},

    /* ---- Solar: images of simulations ---- */
    {"Responses", NOTE_TEXT, "", "Where the channels' temperature responses came from."},
    {"ViewInclination", NOTE_NUMBER, "degrees", "The angle between the vertical and the observer."},
    {"ViewAzimuth", NOTE_NUMBER, "degrees",
     "The side towards which the observer leans, from the first lateral axis towards the second."},
    {"ViewRoll", NOTE_NUMBER, "degrees",
     "How far the image's x and y are turned counterclockwise from those of a view without a "
     "roll."},
    {"ObserverLongitude", NOTE_NUMBER, "degrees", "The observer's Stonyhurst longitude."},
    {"ObserverCarringtonLongitude", NOTE_NUMBER, "degrees", "Or else that in Carrington's system."},
    {"ObserverDistance", NOTE_NUMBER, "AU", "From the Sun's centre to the observer."},
    {"SkyAnchor", NOTE_NUMBERS, "as the coordinates",
     "The x and y at which an image shows the Sun's centre, or the middle of a box's surface."},
    {"SkyPosition", NOTE_NUMBERS, "arcsec", "The helioprojective angles of that point."},
    {"SkyDistance", NOTE_NUMBER, "AU", "From the observer to that point."},
    {"SkyRoll", NOTE_NUMBER, "degrees", "The angle from solar west to x, counterclockwise."},
    {"ObservationDate", NOTE_TEXT, "",
     "The date of the input Observation or Target, or that to which the Sun was turned, in UTC."},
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

    /* ---- Solar: the units of a simulation ---- */
    {"TemperatureScale", NOTE_NUMBER, "K", "One unit of the temperature."},
    {"DensityScale", NOTE_NUMBER, "g/cm^3", "One unit of the density."},
    {"VelocityScale", NOTE_NUMBER, "km/s", "One unit of the velocity."},
    {"MagneticFieldScale", NOTE_NUMBER, "G", "One unit of the magnetic field."},

    /* ---- Solar: emission measures ---- */
    {"Degradation", NOTE_NUMBERS, "1",
     "The sensitivity used for each channel, over that at launch."},
    {"PixelsAveraged", NOTE_NUMBER, "1", "How many of the camera's pixels make one of the image."},

    /* ---- Solar: flows from magnetograms ---- */
    {"TotalPoyntingFlux", NOTE_NUMBER, "erg/s", "The magnetic energy that valid pixels bring up."},
    {"TotalHelicityFlux", NOTE_NUMBER, "Mx^2/s", "The relative helicity that they bring up."},

    /* ---- Tracking and strain ---- */
    {"FrameGap", NOTE_NUMBER, "steps", "The time steps that one displacement spans."},
    {"StrainWindow", NOTE_NUMBERS, "as the coordinates",
     "The length of a derivative's fit along each axis."},
    {"AveragedFrames", NOTE_NUMBER, "1", "How many pairs of frames a flow is the mean of."},
    {"Drift", NOTE_NUMBERS, "as Velocity", "The mean velocity of the valid pixels."},
    {"VelocityKmSAxes", NOTE_TEXT, "",
     "Surface, if VelocityKmS is along the Sun's surface, towards the local west and north."},

    /* ---- MRI ---- */
    {"FieldOfView", NOTE_NUMBERS, "m",
     "The field of view that a sequence encodes, along its axes."},
    {"PulseqVersion", NOTE_TEXT, "", "The version of a Pulseq file's format, such as 1.5.0."},
    {"SequenceName", NOTE_TEXT, "", "The name that a Pulseq file gives its sequence."},
    {"Blocks", NOTE_NUMBER, "1", "How many blocks a Pulseq sequence has."},
    {"RFEvents", NOTE_NUMBER, "1", "How many of them play a pulse."},
    {"ADCEvents", NOTE_NUMBER, "1", "How many of them have a readout."},
    {"SoftDelayNames", NOTE_TEXTS, "", "The soft delays of a Pulseq sequence, such as TE."},
    {"SoftDelayDefaults", NOTE_NUMBERS, "ms", "Their values in the file."},
    {"SoftDelayValues", NOTE_NUMBERS, "ms", "Their values in the waveform."},
    {"WaveformUnits", NOTE_TEXT, "",
     "Native, where a waveform is known to be in ms, microtesla and mT/m."},
    {"PulseUse", NOTE_NUMBER, "1",
     "What a target is for: 1 for an excitation, 2 for refocusing and 3 for an inversion."},
    {"PulseEnergy", NOTE_NUMBER, "microtesla2 ms", "The integral of a designed pulse's |B1|^2."},
    {"PulsePeak", NOTE_NUMBER, "microtesla", "Its largest |B1|."},
    {"PulsesReplaced", NOTE_NUMBER, "1", "How many of a sequence's pulses were replaced."},
    {"EchoTimeIncrease", NOTE_NUMBER, "ms",
     "What the new pulses added to the first echo's time, and to the spacing of spin echoes."},
    {"RepetitionTimeIncrease", NOTE_NUMBER, "ms",
     "What they added to the time from each excitation to the next."},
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
    {"SpinVolume", NOTE_NUMBERS, "m^d, 1",
     "The volume, area or length of a grid or a mesh that counts as one spin, and its dimension "
     "d."},
    {"SignalModel", NOTE_TEXT, "", "What gave a simulated signal: PhaseGraph or Spins."},
    {"SpinsFillVoxels", NOTE_NUMBER, "1",
     "1 if those spins are volumes, and 0 if they are points."},
    {"SumMethod", NOTE_TEXT, "", "How MRIQ summed: Direct or NUFFT."},
    {"IterationsUsed", NOTE_NUMBERS, "1", "The iterations that each slice's reconstruction took."},
    {"Residual", NOTE_NUMBERS, "1",
     "The residual of each slice's normal equations, over its first value."},
    {"LambdaUsed", NOTE_NUMBERS, "1", "The regulariser's weight in each slice's reconstruction."},
    {"Misfit", NOTE_NUMBERS, "1", "The share of each slice's signal that least squares left."},
    {"GradientDelay", NOTE_NUMBERS, "dwells", "The lag that was fitted to each slice of an EPI."},
    {"CoilMapsFound", NOTE_NUMBERS, "1", "For each slice, 1 if ESPIRiT gave the coils' maps."},
    {"EchoTime", NOTE_NUMBER, "ms", "From the excitation to the centre of an image's k-space."},
    {"DephasingTime", NOTE_NUMBER, "ms", "The same from the spin echo, where there is one."},
    {"InversionTime", NOTE_NUMBER, "ms",
     "From the last inversion or saturation to that excitation."},
    {"FittedTimes", NOTE_NUMBERS, "ms", "The echo or inversion times of a fit of relaxation."},
    {"StackedSlices", NOTE_NUMBER, "1", "The number of a BART array's slices that lie along z."},
    {"RawFormat", NOTE_TEXT, "", "The kind of scanner's file that k-space was read from."},
    {"HasUnknownEchoes", NOTE_NUMBER, "1",
     "1 if that does not tell spin echoes from gradient echoes. DephasingTime counts from each."},
    {"PatientDetails", NOTE_TEXT, "", "On request, an ISMRMRD header's subject and study, as XML."},
    {"SliceCenters", NOTE_NUMBERS, "m",
     "The middle of each slice of a scanner's file, where k gives no phase, in the patient's "
     "axes."},
    {"SliceAxes", NOTE_NUMBERS, "1", "Each such slice's readout, phase and slice direction."},
    {"ImageFieldOfView", NOTE_NUMBERS, "m", "The part of FieldOfView that is no oversampling."},
    {"ImageDimensions", NOTE_NUMBERS, "points",
     "The size that the scanner gives the image of that."},
    {"PlanReused", NOTE_NUMBERS, "1",
     "For each slice, 1 if Q or the density weights were at hand from an earlier one or run."},

    /* ---- Ultrasound ---- */
    {"Frequency", NOTE_NUMBER, "MHz", "The transducer's centre frequency."},
    {"Bandwidth", NOTE_NUMBER, "%", "Of that frequency, at -6 dB in pulse-echo."},
    {"Cycles", NOTE_NUMBER, "1", "The periods that drive the elements; 0 for a continuous wave."},
    {"Baffle", NOTE_NUMBER, "", "0 for a soft baffle, and 1 for a rigid one."},
    {"LineSources", NOTE_NUMBER, "", "1 if the elements are endless along y."},
    {"SoundSpeed", NOTE_NUMBER, "m/s", "Of a transducer's delays, or else of the medium."},
    {"PressureTime", NOTE_NUMBER, "us", "The time of the array Pressure."},
    {"ScattererCount", NOTE_NUMBER, "1", "How many scatterers filled the image or the mesh."},
    {"Ensemble", NOTE_NUMBER, "1", "The pulses along z of channel data, each with all transmits."},
    {"EnsembleRate", NOTE_NUMBER, "kHz", "At which an ensemble repeats each transmit."},
    {"TrueFlow", NOTE_NUMBERS, "m/s",
     "The simulated velocity along the transducer's axes, at each node of TrueFlowGrid."},
    {"TrueFlowGrid", NOTE_NUMBERS, "mm",
     "The counts of those nodes along x, y and z, the first one's place and their spacing."},
    {"NyquistVelocity", NOTE_NUMBER, "m/s", "Beyond it, colour Doppler aliases."},
    {"ClutterRank", NOTE_NUMBER, "1", "How many components the clutter filter removed."},
    {"SignalScale", NOTE_NUMBER, "1", "What a file's channel data were multiplied by."},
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
    {"SectorAngle", NOTE_NUMBER, "degrees", "From a scan's first line to its last."},
    {"CurvatureRadius", NOTE_NUMBER, "as the coordinates",
     "Of the convex array that gave the lines."},
    {"SteeringAngle", NOTE_NUMBER, "degrees", "Of a scan's middle line."},
    {"BeamApex", NOTE_NUMBERS, "as the coordinates", "Where the beams of a sector's image meet."},
    {"BeamDirection", NOTE_NUMBERS, "1", "Of the parallel beams of a steered scan's image."},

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
