/* An ultrasound aperture and its transmit, as a set of monopoles: docs/ultrasound.md. */
#include "filters/ultrasound/probe.h"

typedef struct {
  sonde_transducer_params transducer;
  int active[4];
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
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

static const sonde_array_spec arrays[] = {
    {"Delay", "us", "Of the monopole's element in the transmit.", 1, SONDE_FLOAT64},
    {"Weight", "1", "That element's amplitude.", 1, SONDE_FLOAT64},
    {"Area", "mm2", "The surface that the monopole stands for.", 1, SONDE_FLOAT64},
    {"LensDelay", "us", "What the lens adds.", 1, SONDE_FLOAT64},
    {"Lateral", "mm", "The transducer's x axis, 1 mm long.", 3, SONDE_FLOAT64},
    {"Normals", "1", "Where the surface faces.", 3, SONDE_FLOAT64},
    {"Element", "1", "The element's number, from 0.", 1, SONDE_INT32},
    {0}};

static void defaults(void* untyped) {
  ((settings*)untyped)->transducer = sonde_transducer_defaults();
}

static void release_aperture(void* aperture) { sonde_transducer_release(aperture); }

static void write_monopoles(sonde_job* job, const sonde_aperture* aperture) {
  sonde_fields positions;
  const sonde_output cloud = output_points(job, 0, aperture->count, SONDE_FLOAT64, &positions);
  for (int axis = 0; axis < 3; ++axis)
    field_copy(aperture->position[axis], positions.at[axis]);
  const sonde_field values[] = {aperture->delay,         aperture->weight,
                                aperture->area,          aperture->lens_delay,
                                sonde_field_constant(1), sonde_field_constant(0),
                                sonde_field_constant(0), aperture->normal[0],
                                aperture->normal[1],     aperture->normal[2]};
  const sonde_field* added = output_add_all(job, &cloud);
  for (int64_t i = 0; i < COUNT_OF(values); ++i)
    field_copy(values[i], added[i]);
  const sonde_numbers elements = field_numbers(job, aperture->element, aperture->count);
  for (int64_t i = 0; i < elements.count; ++i)
    ((int32_t*)added[COUNT_OF(values)].data)[i] = (int32_t)elements.at[i];
  /* As the active vectors and the normals, Lateral and Normals turn with any transform. */
  output_set_role(&cloud, SONDE_NORMALS, "Normals");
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
  refuse_metres(job, &transducer);
  sonde_aperture* aperture = NEW(job, sonde_aperture, 1);
  job_defer(job, release_aperture, aperture);
  job_check(job, sonde_transducer_create(job_context(job), &transducer, aperture));
  if (team_rank(job) == 0)
    write_monopoles(job, aperture);
  record_emission(job, &transducer.emission);
  record_number(job, "SoundSpeed", transducer.sound_speed);
}

const sonde_stage_kind transducer_stage = {
    .name = "Transducer",
    .summary = "Make an ultrasound probe.",
    .purpose = "Make an ultrasound aperture and its transmit, as a set of monopoles.",
    .help = "Each point is a monopole. The aperture is centred on the origin and looks along +z; "
            "lengths are in mm. Place it with Transform.",
    SETTINGS_FROM(options, defaults),
    .outputs = {{.gives = SONDE_PORT_POINTS, .arrays = arrays}},
    .run = run};
