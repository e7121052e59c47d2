#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define SPECTRUM                                                                                   \
  "Lines=FeI6173;Wavelengths=6173.1 6173.2 6173.26 6173.3 6173.34 6173.38 6173.42 6173.5"

/* A writer comes before the reader of its file. */
const stage_case stage_cases[] = {
    {"EUVImage", "ViewInclination=35;ViewAzimuth=110;Absorption=1", {"corona"}},
    {"EUVImage", "ViewInclination=35;Absorption=1;Resolution=5 4;Channels=AIA171", {"corona"}},
    {"LineImage", "Wavelengths=195.1 195.12 195.14", {"corona"}},
    {"WhiteLightImage", "LengthScale=2e10;Resolution=48 48", {"corona"}},
    {"ContinuumImage", "ViewInclination=30;PeriodicSides=1", {"photosphere"}},
    {"ContinuumImage", "BoxLongitude=40;ObserverLatitude=7;Roll=20", {"photosphere"}},
    {"StokesImage", SPECTRUM ";ComputeStratification=1", {"photosphere"}},
    {"DEMInversion", "TemperatureBins=5", {"channels"}},
    {"ChannelBlend", "", {"channels"}},
    {"RunningDifference", "", {"frame", "next frame"}},
    {"SolarResample", "Projection=CEA;Size=12 9;PixelSize=0.2", {"field on the sky"}},
    {"StokesSynthesis", SPECTRUM ";AddedNoise=0.001", {"field map"}},
    {"StokesInversion", "Method=LevenbergMarquardt", {"StokesSynthesis"}},
    {"StratifiedSynthesis", SPECTRUM ";AddedNoise=0.001;ComputeResponseFunctions=1", {"layers"}},
    {"StratifiedInversion",
     "Iterations=1;VerticalCoordinate=Height;LengthScale=1e7",
     {"StratifiedSynthesis"}},
    {"StokesProfile", "Position=2 2 0", {"StokesSynthesis"}},
    {"AzimuthDisambiguation", "", {"field map"}},
    {"DAVE4VM", "Window=9;TimeInterval=720", {"magnetogram", "next magnetogram"}},
    {"FITSWriter", "FileName=~/image.fits", {"EUVImage"}},
    {"FITSReader", "FileName=~/image.fits"},
    {"FITSWriter", "FileName=~/stokes.fits", {"StokesSynthesis"}},
    {"FITSReader", "FileName=~/stokes.fits"},
    {"HinodeReader", "FileName=^/hinode/plain.fits"},
    {"AthenaReader",
     "FileName=^/athena/blast.athdf;LengthScale=1e9;DensityScale=1e-15;VelocityScale=100"},
    {"MURaMReader", "FileName=~/Header.000100"},

    {"CorrelationTracking", "WindowSigma=3", {"frame", "next frame"}},
    {"BlockMatching",
     "Levels=1;BlockRadius=2 2 2 2 12 3;SearchRadius=1 1 1 1 3 1",
     {"rf", "next rf"}},
    {"BlockMatching", "SectorAngle=40", {"cine", "next cine"}},
    {"BlockMatching", "Levels=1;Refinements=1;SearchRadius=1 1 1 1 3 1", {"iq", "next iq"}},
    {"CorrelationTracking", "WindowSigma=3", {"cine", "next cine"}},
    {"ScanConversion", "SectorAngle=40;Spacing=8;Compression=On", {"iq"}},
    {"ScanConversion", "CurvatureRadius=30;Spacing=3", {"cine"}},
    {"FrameSeries", "", {"vessel"}},
    {"Strain", "", {"tissue"}},
    {"Strain", "", {"tissue", "cloud"}},
    {"LagrangianStrain", "Center=0.1 0 5", {"tissue"}},
    {"LagrangianStrain", "", {"tissue"}},
    {"LagrangianStrain", "", {"tissue", "cloud"}},

    {"RFPulse", ""},
    {"SliceTarget", "Points=21;Length=20;TransitionWidth=2"},
    {"BlochSimulation", "", {"phantom", "waveform"}},
    {"BlochSimulation", "", {"vessel", "waveform"}},
    {"BlochSimulation", "T2Star=5;Diffusivity=0.002", {"phantom", "waveform"}},
    {"BlochSimulation", "SignalModel=Spins", {"phantom", "waveform"}},
    {"BlochSimulation", "", {"cloud", "waveform"}},
    {"BlochSimulation", "", {"cloud", "waveform file"}},
    {"PulseDesign", "Iterations=1", {"SliceTarget", "RFPulse"}},
    {"PulseReplacement", "", {"waveform", "RFPulse"}},
    {"PulseReplacement", "Thickness=Sequence", {"RFPulse", "PulseDesign"}},
    {"MRIQ", "AllowUnusualValues=1", {"phantom", "BlochSimulation:1"}},
    {"MRIReconstruction", "Dimensions=8 8 1", {"BlochSimulation:1"}},
    {"MRIReconstruction", "Regularizer=Wavelet;Iterations=3", {"ISMRMRDReader"}},
    {"CoilMaps", "", {"ISMRMRDReader"}},
    {"RelaxationFit", "Model=T2;Times=10 20 30;ImageArray=MagneticField", {"magnetogram"}},
    {"TwixReader", "FileName=^/twix/late.dat"},
    {"ISMRMRDWriter", "FileName=~/scan.h5", {"TwixReader"}},
    {"ISMRMRDReader", "FileName=~/scan.h5"},
    {"PulseqWriter", "FileName=~/pulse.seq", {"RFPulse"}},
    {"PulseqReader", "FileName=~/pulse.seq"},
    {"RFShapeWriter", "FileName=~/pulse.pta", {"RFPulse"}},
    {"RFShapeReader", "FileName=~/pulse.pta"},
    {"CFLWriter", "FileName=~/image.cfl", {"frame"}},
    {"CFLReader", "FileName=~/image.cfl"},
    {"ParboilWriter", "FileName=~/q.bin", {"MRIQ"}},
    {"ParboilReader", "FileName=^/parboil/grid.bin"},

    {"Transducer", "Elements=8 1;LineSources=1;Focus=0 0 6.5;Frequency=3"},
    {"UltrasoundField", "Time=4", {"tissue", "Transducer"}},
    {"UltrasoundField", "Time=4", {"cloud", "Transducer"}},
    {"PulseEcho", "Transmits=PlaneWaves;TransmitCount=2", {"tissue", "Transducer"}},
    {"PulseEcho", "", {"cloud", "Transducer"}},
    {"PulseEcho", "Ensemble=2;Clutter=1;Noise=1;ScattererDensity=0.2", {"tissue", "Transducer"}},
    {"ChannelDataReader", "FileName=^/channels/small.mat"},
    {"ChannelDataReader", "FileName=^/channels/small.uff"},
    {"Beamformer", "VectorFlow=1", {"ChannelDataReader", "ChannelDataReader:1"}},
    {"Beamformer", "", {"PulseEcho", "Transducer"}},
    {"ColorDoppler", "", {"Beamformer"}},
    {"Doppler", "Pulses=8;Spectra=2;Scatterers=20", {"tissue", "Transducer"}},
};
const int stage_case_count = (int)COUNT_OF(stage_cases);

static char scratch[] = "sonde-stages-XXXXXX";

const char* scratch_folder(void) { return scratch; }

static void set_option(sonde_stage* stage, const char* name, const char* value) {
  char path[4096];
  snprintf(path, sizeof path, "%s%s", *value == '~' ? scratch : SONDE_SEEDS, value + 1);
  double numbers[16];
  int64_t count = 0;
  char* end = NULL;
  for (const char* rest = value; numbers[count] = strtod(rest, &end), end != rest; rest = end)
    ++count;
  if ((count > 0
           ? sonde_stage_set_numbers(stage, name, numbers, count)
           : sonde_stage_set_text(stage, name, strchr("~^", *value) ? path : value)) != SONDE_OK)
    assert_string_equal(sonde_stage_error(stage), "");
}

sonde_stage* stage_of_case(const stage_case* chosen) {
  sonde_stage* stage = sonde_stage_create(chosen->stage);
  assert_non_null(stage);
  if (stage->kind->computes) {
    set_option(stage, "Backend", "CPU");
    set_option(stage, "Threads", "1");
  }
  char name[64], value[256];
  int used = 0;
  for (const char* rest = chosen->options;
       sscanf(rest + (*rest == ';'), "%63[^=]=%255[^;]%n", name, value, &used) == 2;
       rest += used + (*rest == ';'))
    set_option(stage, name, value);
  return stage;
}

static sonde_data* input_of_case(const stage_case* chosen, int port);

sonde_stage* connected_stage_of_case(const stage_case* chosen) {
  sonde_stage* stage = stage_of_case(chosen);
  for (int port = 0; port < 2 && chosen->inputs[port]; ++port) {
    sonde_data* input = input_of_case(chosen, port);
    assert_int_equal(sonde_stage_set_input(stage, port, input), SONDE_OK);
    sonde_data_release(input);
  }
  return stage;
}

/* Gives the stage after it has run. */
static sonde_stage* run_case(const stage_case* chosen) {
  sonde_stage* stage = connected_stage_of_case(chosen);
  sonde_stage_run(stage, NULL);
  assert_string_equal(sonde_stage_error(stage), "");
  return stage;
}

static sonde_data* input_of_case(const stage_case* chosen, int port) {
  const char* name = chosen->inputs[port];
  sonde_data* data = name ? sample_called(name) : NULL;
  for (int i = 0; name && !data && i < stage_case_count; ++i) {
    const size_t length = strlen(stage_cases[i].stage);
    if (strcspn(name, ":") == length && text_starts_with(name, stage_cases[i].stage)) {
      sonde_stage* upstream = run_case(&stage_cases[i]);
      data = sonde_data_retain(
          sonde_stage_output(upstream, name[length] ? name[length + 1] - '0' : 0));
      sonde_stage_destroy(upstream);
    }
  }
  assert_true(data || !name);
  return data;
}

uint64_t digest_of_outputs(const sonde_stage* stage) {
  uint64_t digest = 0;
  const sonde_array* array = NULL;
  for (int port = 0; sonde_stage_output(stage, port); ++port)
    for (int64_t i = 0;
         (array = sonde_data_array(sonde_stage_output(stage, port), 0, SONDE_ON_POINTS, i)); ++i)
      for (int64_t k = 0; k < array->tuples * array->components; ++k) {
        const double value = array_number(array, k);
        uint64_t bits = 1;
        if (!isnan(value))
          memcpy(&bits, &value, sizeof bits);
        digest = (digest ^ bits) * 0x100000001B3u + 1;
      }
  return digest;
}

static void write_file(const char* name, const void* bytes, size_t count) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s.000100", scratch, name);
  FILE* file = fopen(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, count, file), count);
  assert_int_equal(fclose(file), 0);
}

/* A MURaM snapshot has the vertical first. */
static void write_muram_snapshot(void) {
  const char header[] = "6 4 5 1.6e6 2e6 2e6 100.0 0.1 1e7\n";
  write_file("Header", header, strlen(header));
  static const char* const names[] = {"result_prim_0", "result_prim_1", "result_prim_2",
                                      "result_prim_3", "result_prim_4", "result_prim_5",
                                      "result_prim_6", "result_prim_7", "eosT"};
  static const float levels[] = {1e-7f, 1e5f, 1e5f, 1e5f, 1e5f, 30, 30, 30, 6000};
  for (int64_t k = 0; k < COUNT_OF(names); ++k) {
    float values[6 * 4 * 5];
    for (int i = 0; i < COUNT_OF(values); ++i)
      values[i] = levels[k] * (1.0f - 0.1f * (float)(i % 6));
    write_file(names[k], values, sizeof values);
  }
}

int make_scratch(void** state) {
  (void)state;
  assert_non_null(mkdtemp(scratch));
  write_muram_snapshot();
  for (int i = 0; i < stage_case_count; ++i)
    if (text_ends_with(stage_cases[i].stage, "Writer"))
      sonde_stage_destroy(run_case(&stage_cases[i]));
  return 0;
}

static int remove_entry(const char* path, const struct stat* facts, int kind, struct FTW* place) {
  (void)facts, (void)kind, (void)place;
  return remove(path);
}

int remove_scratch(void** state) {
  (void)state;
  return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
