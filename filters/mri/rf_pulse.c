/* The waveform of a hard, sinc or SLR pulse, with its gradient and rephaser: docs/bloch.md. */
#include "filters/mri/slice_options.h"
#include "filters/mri/waveform.h"

#include <sonde/pulse.h>

typedef struct {
  sonde_pulse_params pulse;
  int use;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Pulse"),
    CHOICE("Shape", pulse.shape, .choices = "Hard Sinc SLR",
           .help = "Hard is constant and not selective. Sinc selects slices. SLR does so with a "
                   "true profile at large flip angles too."),
    CHOICE("Use", use, .initial = "Excitation", .choices = "Other Excitation Refocusing Inversion",
           .help = "Goes into the column RFUse, where an inversion is 0. Only an excitation is "
                   "followed by a rephasing gradient. For SLR, it says which profile the ripples "
                   "refer to. Set Flip Angle to suit it."),
    NUMBER("FlipAngle", pulse.flip_angle, .least = -INFINITY, .most = INFINITY, .unit = "degrees",
           .help = "At the centre of the slice. An SLR pulse turns by at most 180."),
    NUMBER("Phase", pulse.phase, .least = -INFINITY, .most = INFINITY, .unit = "degrees",
           .help = "At 0, B1 lies along x and tips +z towards +y."),
    NUMBER("PulseDuration", pulse.duration, .most = INFINITY, .flags = SETS_SIZE | ABOVE_LEAST,
           .unit = "ms", .usual = {0, 500},
           .help = "The length of the RF, without the gradient's ramps and rephaser."),
    GAMMA_OPTION(pulse.gamma),
    GROUP("Slices", .shown_if = "Shape!=Hard"),
    SLICE_OPTIONS(pulse.slices, pulse.slice_thickness, pulse.slice_separation, pulse.slice_position,
                  pulse.caipirinha),
    NUMBER("TimeBandwidth", pulse.time_bandwidth, .most = INFINITY, .flags = ABOVE_LEAST,
           .unit = "1",
           .help = "The duration times the bandwidth, which is a sinc's zero crossings. More give "
                   "a sharper slice, for more RF and gradient."),
    NUMBER("Apodization", pulse.apodization, .most = 0.5, .unit = "1", .shown_if = "Shape=Sinc",
           .help = "A sinc's window: 0 for none, 0.46 for Hamming's and 0.5 for Hann's."),
    CHOICE("FilterType", pulse.filter, .choices = "Auto LeastSquares Equiripple MinimumPhase",
           .shown_if = "Shape=SLR",
           .help = "Auto takes LeastSquares to excite or refocus, and else MinimumPhase, which "
                   "gives the sharpest slice but no linear phase."),
    NUMBER("PassRipple", pulse.pass_ripple, .least = 1e-4, .most = 0.2, .unit = "1",
           .shown_if = "Shape=SLR",
           .help = "The ripple allowed within the slice, as a share of the magnetisation."),
    NUMBER("StopRipple", pulse.stop_ripple, .least = 1e-4, .most = 0.2, .unit = "1",
           .shown_if = "Shape=SLR", .help = "The ripple allowed outside it."),
    NUMBER("RampTime", pulse.ramp_time, .most = INFINITY, .unit = "ms", .usual = {1e-3, 20},
           .help = "The time that the gradient takes to rise."),
    NUMBER("RasterTime", pulse.raster_time, .most = INFINITY, .flags = SETS_SIZE | ABOVE_LEAST,
           .unit = "ms", .usual = {5e-5, INFINITY}, .help = "The duration of the longest row."),
    {0}};

static void defaults(void* untyped) { ((settings*)untyped)->pulse = sonde_pulse_defaults(); }

static void release_pulse(void* rows) { sonde_pulse_release(rows); }

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_pulse_params pulse = s->pulse;
  pulse.use = rf_use_of(s->use);
  if (pulse.shape != SONDE_PULSE_HARD && pulse.duration < 0.03)
    refuse_unusual(job, "PulseDuration is %g, which is too short to select a slice. Give it in ms",
                   pulse.duration);
  sonde_waveform* rows = NEW(job, sonde_waveform, 1);
  job_defer(job, release_pulse, rows);
  job_check(job, sonde_pulse_create(job_context(job), &pulse, rows));
  if (job_holds_tables(job))
    output_waveform(job, 0, rows);
  if (s->use == USE_INVERSION) /* which the column RFUse cannot tell */
    record_number(job, "PulseUse", s->use);
}

const sonde_stage_kind rf_pulse_stage = {
    .name = "RFPulse",
    .summary = "Make an MR pulse.",
    .purpose = "Make the waveform of a hard, sinc or SLR pulse, for Sonde Bloch Simulation.",
    .help = "The output is a table with a row for each interval of constant field. Sinc and SLR "
            "pulses select slices along z and come with their gradient; a hard pulse has none.",
    SETTINGS_FROM(options, defaults),
    .outputs = {{.gives = SONDE_PORT_TABLE, .arrays = waveform_arrays, .chart = "Waveform"}},
    .run = run};
