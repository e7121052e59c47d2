/* An ultrasound aperture and its transmit, as a set of monopoles: docs/ultrasound.md. */
#include "filters/ultrasound/monopole_cloud.h"

typedef struct {
  sonde_transducer_params transducer;
  int preset, active[4];
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    CHOICE("Preset", preset, .choices = "None L11-5v L12-3v P4-2v C5-2v",
           .help =
               "A probe of Verasonics: two linear arrays, a phased and a convex one. It gives "
               "those of the aperture's settings, Frequency, Bandwidth and Focus that you leave "
               "at their defaults."),
    GROUP("Aperture"),
    CHOICE("Shape", transducer.shape, .choices = "Linear Convex Matrix Piston",
           .help = "A phased array is a linear one. A piston is one flat, round element."),
    NUMBER("Elements", transducer.elements, .least = 1, .most = 65536, .unit = "1",
           .shown_if = "Shape!=Piston", .flags = SETS_SIZE,
           .help = "Along x and y. Only a matrix reads the second count."),
    NUMBER("Pitch", transducer.pitch, .most = INFINITY, .unit = "mm", .shown_if = "Shape!=Piston",
           .help = "From one element's centre to the next, along x and y."),
    NUMBER("ElementSize", transducer.element_size, .most = 1e4, .unit = "mm", .flags = SETS_SIZE,
           .help = "The width and the height; for a piston, its two diameters."),
    NUMBER("CurvatureRadius", transducer.curvature_radius, .most = 1e9, .unit = "mm",
           .flags = ABOVE_LEAST, .shown_if = "Shape=Convex", .usual = {0.2, INFINITY},
           .help = "Of a convex array. Its apex is the origin, and the pitch is along the arc."),
    NUMBER("ElevationFocus", transducer.elevation_focus, .most = 1e9, .unit = "mm",
           .shown_if = "Shape=Linear|Convex", .usual = {0.3, INFINITY},
           .help = "The focal length of the array's lens; 0 for no lens."),
    GROUP("Pulse"),
    NUMBER("Frequency", transducer.emission.frequency, .least = 0.01, .most = 1000, .unit = "MHz",
           .flags = SETS_SIZE, .help = "The centre frequency."),
    NUMBER("Bandwidth", transducer.emission.bandwidth, .least = 2, .most = 200, .unit = "%",
           .help = "Of the frequency, at -6 dB in pulse-echo."),
    NUMBER("Cycles", transducer.emission.cycles, .most = 2000, .unit = "periods",
           .help = "Of the sine that drives the elements; 0 for a continuous wave, which only "
                   "Sonde Ultrasound Field takes."),
    GROUP("Transmit"),
    CHOICE("Wavefront", transducer.wavefront, .choices = "Focused Plane",
           .help = "What the elements' delays form."),
    NUMBER("Focus", transducer.focus, .least = -1e9, .most = 1e9, .unit = "mm",
           .shown_if = "Wavefront=Focused", .usual = {0.3, INFINITY},
           .help = "With a negative z it is the source of a diverging wave, and 0, 0, 0 gives a "
                   "plane wave."),
    NUMBER("Steering", transducer.steering, .least = -89, .most = 89, .unit = "degrees",
           .help = "Turns the plane wave, or the focus, towards +x and +y."),
    NUMBER("ActiveElements", active, .initial = "0 -1 0 -1", .least = -1, .most = 65535,
           .unit = "1",
           .help = "The first and the last element that transmit along x, then along y. They count "
                   "from 0, and -1 is the last of all."),
    CHOICE("Apodization", transducer.apodization, .choices = APODIZATION_CHOICES,
           .help = "A window over the active elements." APODIZATION_HELP),
    NUMBER(
        "SoundSpeed", transducer.sound_speed, .least = 50, .most = 20000, .unit = "m/s",
        .help =
            "For the delays and the wavelength. Later stages take it unless they have their own."),
    GROUP("Model"),
    CHOICE("Baffle", transducer.emission.baffle, .choices = "Soft Rigid",
           .help = "In a soft baffle a monopole radiates as the cosine of the angle from its "
                   "normal; in a rigid one, alike in all forward directions."),
    NUMBER("MonopoleSpacing", transducer.monopole_spacing, .least = 1e-3, .most = 1e6,
           .unit = "wavelengths", .flags = SETS_SIZE,
           .help = "The most. It counts only where the monopoles themselves are summed: their "
                   "error is about 1% at 0.25, and grows as its square."),
    SWITCH("LineSources", transducer.emission.line_sources,
           .help = "Simulate two dimensions: the elements are endless along y, and waves spread as "
                   "cylinders. It is far faster, and suits flat phantoms."),
    {0}};

static void defaults(void* untyped) {
  ((settings*)untyped)->transducer = sonde_transducer_defaults();
}

/* As Garcia's MUST toolbox lists them, in the order of the choices. */
static const struct {
  int elements;
  double pitch, size[2], radius, lens, frequency, bandwidth;
} presets[] = {{128, 0.3, {0.27, 5.0}, 0.0, 18.0, 7.6, 77.0},
               {192, 0.2, {0.17, 5.0}, 0.0, 20.0, 7.54, 93.0},
               {64, 0.3, {0.25, 14.0}, 0.0, 60.0, 2.72, 74.0},
               {128, 0.508, {0.46, 13.5}, 49.57, 60.0, 3.57, 79.0}};

static void apply_preset(sonde_job* job, int choice, sonde_transducer_params* t) {
  if (choice-- == 0)
    return;
  const struct {
    const char* option;
    double *value, preset;
  } numbers[] = {{"Pitch", t->pitch, presets[choice].pitch},
                 {"ElementSize", &t->element_size[0], presets[choice].size[0]},
                 {"ElementSize", &t->element_size[1], presets[choice].size[1]},
                 {"CurvatureRadius", &t->curvature_radius, presets[choice].radius},
                 {"ElevationFocus", &t->elevation_focus, presets[choice].lens},
                 {"Frequency", &t->emission.frequency, presets[choice].frequency},
                 {"Bandwidth", &t->emission.bandwidth, presets[choice].bandwidth},
                 {"Focus", &t->focus[2], fmax(presets[choice].lens, t->focus[2])}};
  for (int64_t i = 0; i < COUNT_OF(numbers); ++i)
    if (numbers[i].preset > 0.0 && !job_option_is_set(job, numbers[i].option))
      *numbers[i].value = numbers[i].preset;
  if (!job_option_is_set(job, "Elements"))
    t->elements[0] = presets[choice].elements;
  if (!job_option_is_set(job, "Shape") && presets[choice].radius > 0.0)
    t->shape = SONDE_TRANSDUCER_CONVEX;
}

/* An array's pitch is at least a third of the wavelength, and a piston some wavelengths wide. An
 * array's elements may be points, but not specks that keep the shape of a strip. */
static void refuse_metres(sonde_job* job, const sonde_transducer_params* t) {
  const double wavelength = 1e-3 * t->sound_speed / t->emission.frequency;
  const bool is_array = t->shape != SONDE_TRANSDUCER_PISTON && t->elements[0] > 1;
  const double size = fmax(t->element_size[0], t->element_size[1]);
  if (is_array && t->pitch[0] > 0.0 && t->pitch[0] < 0.02 * wavelength)
    refuse_unusual(job,
                   "Pitch is %g, so at a wavelength of %.3g mm the array forms no beam. Give all "
                   "lengths in mm",
                   t->pitch[0], wavelength);
  if (size > 0.0 && size < 0.1 * wavelength &&
      (!is_array || t->element_size[1] > 2.0 * t->element_size[0]))
    refuse_unusual(
        job, "ElementSize is at most %g, beside a wavelength of %.3g mm. Give all lengths in mm",
        size, wavelength);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  sonde_transducer_params transducer = s->transducer;
  memcpy(transducer.active, s->active, sizeof s->active);
  apply_preset(job, s->preset, &transducer);
  refuse_metres(job, &transducer);
  output_transducer(job, 0, &transducer, (sonde_transmits){0});
}

const sonde_stage_kind transducer_stage = {
    .name = "Transducer",
    .summary = "Make an ultrasound probe.",
    .purpose = "Make an ultrasound aperture and its transmit, as a set of monopoles.",
    .help = "Each point is a monopole. The aperture is centred on the origin and looks along +z; "
            "lengths are in mm. Place it with Transform.",
    SETTINGS_FROM(options, defaults),
    .outputs = {{.gives = SONDE_PORT_POINTS, .arrays = monopole_arrays}},
    .run = run};
