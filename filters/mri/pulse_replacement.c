/* A sequence with a new pulse in the place of its excitation or refocusing pulses:
 * docs/pulse-design.md. */
#include "filters/core/table.h"
#include "filters/mri/pulse_roles.h"
#include "filters/mri/waveform.h"
#include "mri/bloch/waveform.h"

enum {
  FLIPS_RELATIVE,
  FLIPS_OF_PULSE,
  FLIPS_OF_SEQUENCE
};
enum {
  THICKNESS_AUTO,
  THICKNESS_OF_PULSE,
  THICKNESS_OF_SEQUENCE
};

typedef struct {
  int use, flips, thickness;
  double max_gradient, slew_rate, gamma;
  sonde_waveform_units waveform_units;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Pulses"),
    CHOICE("Use", use, .choices = "Auto Excitation Refocusing",
           .help = "Which of the sequence's pulses are replaced. Auto takes the use that Pulse "
                   "records, or else Excitation if it turns by up to 135 degrees."),
    CHOICE("FlipAngles", flips, .choices = "Relative Pulse Sequence",
           .help = "Relative plays Pulse as it is in the place of the strongest old pulse, and "
                   "weaker in proportion for the others. Pulse plays it as it is everywhere. "
                   "Sequence scales it to each old flip angle."),
    CHOICE("Thickness", thickness, .choices = "Auto Pulse Sequence",
           .help = "Pulse plays its gradient as it is. Sequence scales that, so that slices keep "
                   "their thickness. Auto takes Sequence for a shaped pulse without a gradient, "
                   "and else Pulse."),
    GROUP("Scanner"),
    NUMBER("MaxGradient", max_gradient, .most = 1e6, .unit = "mT/m", .usual = {0.5, 5000},
           .help = "The limit on each axis, for the gradients around the new pulses. 0 takes the "
                   "strongest gradient of the sequence and the pulse."),
    NUMBER("SlewRate", slew_rate, .most = 1e9, .unit = "T/m/s", .usual = {0.5, 1e5},
           .help = "The limit for their ramps. 0 takes the sequence's steepest ramp, up to 200, or "
                   "100 if it has none."),
    WAVEFORM_UNITS_OPTION(waveform_units),
    GAMMA_OPTION(gamma),
    {0}};

enum {
  SEQUENCE_PORT,
  PULSE_PORT
};

/* ---- The new pulse ---- */

/* From its first RF to its last, so that a composite pulse is one. */
static sonde_rf_pulse find_rf(sonde_job* job, const sonde_waveform* table) {
  sonde_rf_pulse place = {0}, part = {0};
  int count = 0;
  for (; sonde_next_pulse_rows(table, &part); place.end = part.end)
    place.first = count++ == 0 ? part.first : place.first;
  if (count == 0)
    fail(job, "Pulse has no RF. Give it a column B1x or B1y that is not 0.");
  if (count > 1 && sonde_waveform_sample_count(table) > 0)
    fail(job,
         "Pulse has %d pulses and samples, as a sequence does. Give the sequence as Input, and one "
         "pulse as Pulse.",
         count);
  place.center = sonde_pulse_center(table, place.first, place.end);
  place.use = (sonde_rf_use)waveform_value(table->rf_use, place.first);
  return place;
}

static sonde_rf_use choose_use(sonde_job* job, const settings* s, const measured_pulse* pulse,
                               known_bands* bands) {
  if (s->use != 0 || pulse->place.use != SONDE_RF_UNKNOWN)
    return s->use != 0 ? (sonde_rf_use)s->use : pulse->place.use;
  if (note_number(&job_table(job, PULSE_PORT)->notes, "PulseUse", 0) == USE_INVERSION)
    fail(job, "Pulse is an inversion, and only excitation and refocusing pulses can be replaced. "
              "To play it as one of those, set Use.");
  const pulse_band band = pulse_band_of(job, bands, pulse, s->gamma);
  if (band.is_swept || band.flip > SONDE_LEAST_REFOCUSING_FLIP)
    fail(job, "Pulse records no use, and may invert or refocus. Set Use to Refocusing or "
              "Excitation.");
  return SONDE_RF_EXCITATION;
}

static bool is_constant(const double* column, int64_t rows) {
  for (int64_t row = 1; column && row < rows; ++row)
    if (fabs(column[row] - column[0]) > 1e-9 * (1.0 + fabs(column[0])))
      return false;
  return true;
}

/* A design is true at its table's end, and so is an excitation that comes with its rephaser. The
 * moment that is left there belongs to the pulse. Under a constant gradient it moves the centre,
 * which for a minimum-phase design lies far from the middle. */
static void follow_own_gradients(sonde_job* job, const sonde_waveform* table, sonde_rf_use use,
                                 new_pulse* pulse) {
  measured_pulse* m = &pulse->measured;
  const double* edges = waveform_edges(job, table);
  const double center = edges[m->place.first] + 1000 * m->place.center;
  const bool refocuses = use == SONDE_RF_REFOCUSING;
  double left[3], unrephased[3], gradient[3];
  for (int axis = 0; axis < 3; ++axis) {
    const raster_column column = {edges, table->gradient[axis], table->rows};
    const double per_cell = CELL_MICROSECONDS / 1000;
    left[axis] = per_cell * (gradient_area(&column, center, edges[table->rows]) -
                             (refocuses ? gradient_area(&column, 0.0, center) : 0.0));
    unrephased[axis] = per_cell * gradient_area(&column, center, edges[m->place.end]);
    gradient[axis] = (1 + refocuses) * waveform_value(m->rows.gradient[axis], 0);
  }
  const bool is_design =
      note_has_number(&job_table(job, PULSE_PORT)->notes, "PulseEnergy") && m->place.use == use;
  if (!is_design && (refocuses || dot(left, left) >= 0.99 * dot(unrephased, unrephased)))
    return;
  const double strength = dot(gradient, gradient);
  const double wanted = pulse->is_steady && strength > 0.0 ? dot(left, gradient) / strength : 0.0;
  const double move = fmin(fmax(wanted, -m->place.center), m->duration - m->place.center);
  m->place.center += move;
  for (int axis = 0; axis < 3; ++axis) {
    const double owed = left[axis] - move * gradient[axis];
    pulse->owed[axis] = fabs(owed) > 1e-6 ? owed : 0.0;
  }
}

/* Under 1 mT/m along z, for Thickness to scale. */
static void lend_gradient(sonde_job* job, sonde_waveform* table) {
  double* ones = job_allocate(job, table->rows, sizeof *ones);
  for (int64_t row = 0; row < table->rows; ++row)
    ones[row] = 1.0;
  table->gradient[2] = ones;
}

typedef struct replacement {
  new_pulse pulse;
  sonde_rf_use use;
  bool keeps_thickness;
  known_bands bands;
} replacement;

static replacement read_pulse(sonde_job* job, const settings* s, sonde_waveform table) {
  replacement r = {.pulse.measured =
                       measure_pulse(job, &table, find_rf(job, &table), s->gamma, true)};
  measured_pulse* m = &r.pulse.measured;
  if (m->energy == 0.0)
    fail(job, "The RF of Pulse takes no time. Give its rows a Duration.");
  r.use = choose_use(job, s, m, &r.bands);
  r.pulse.edges = waveform_edges(job, &m->rows);
  r.pulse.is_steady = true;
  for (int axis = 0; axis < 3; ++axis)
    r.pulse.is_steady &= is_constant(m->rows.gradient[axis], m->rows.rows);
  follow_own_gradients(job, &table, r.use, &r.pulse);

  const bool is_hard = fabs(m->energy - modulus(m->peak) * m->magnitude_area) < 1e-6 * m->energy &&
                       modulus(m->area) > 0.999 * m->magnitude_area;
  r.keeps_thickness = s->thickness == THICKNESS_OF_SEQUENCE ||
                      (s->thickness == THICKNESS_AUTO && m->selection == SELECTS_ALL && !is_hard);
  if (r.keeps_thickness && m->selection != SELECTS_ALL && m->polarity == 0)
    fail(job, "The gradient of Pulse turns, so it has no one thickness to scale. Set Thickness to "
              "Pulse.");
  if (r.keeps_thickness && m->selection == SELECTS_ALL) {
    lend_gradient(job, &table);
    *m = measure_pulse(job, &table, m->place, s->gamma, true);
  }
  return r;
}

/* ---- How it is played ---- */

/* Between two bands, only RF that keeps to one axis has a phase of its own. */
static double complex own_phasor(sonde_job* job, const settings* s, const replacement* r) {
  const measured_pulse* pulse = &r->pulse.measured;
  if (pulse_acts_at_middle(pulse))
    return pulse_phasor(job, pulse, r->use == SONDE_RF_REFOCUSING, s->gamma);
  return pulse_is_real(pulse) ? unit_phasor(0.5 * argument(pulse->square_area)) : 1.0;
}

static pulse_setting setting_for(sonde_job* job, const settings* s, replacement* r,
                                 const measured_pulse* old, double origin, double complex own) {
  const measured_pulse* new = &r->pulse.measured;
  const bool both_planar = old->selection == SELECTS_PLANE && new->selection == SELECTS_PLANE;
  /* With the conjugate RF, a reversed gradient selects the same slices. */
  pulse_setting setting = {.is_conjugated = old->polarity * new->polarity < 0,
                           .frequency = old->frequency};
  double scale = setting.is_conjugated ? -1.0 : 1.0;
  if (r->keeps_thickness)
    scale *= both_planar ? pulse_band_of(job, &r->bands, new, s->gamma).thickness /
                               pulse_band_of(job, &r->bands, old, s->gamma).thickness
                         : 0.0;
  double turns = 0.0; /* that the owed moment would take from the slice's phase */
  for (int axis = 0; axis < 3; ++axis) {
    setting.shift[axis] = (old->position - origin) * old->normal[axis];
    for (int from = 0; from < 3; ++from)
      setting.turn[axis][from] =
          scale * (both_planar ? old->normal[axis] * new->normal[from] : axis == from);
    turns += s->gamma * setting.shift[axis] * dot(setting.turn[axis], r->pulse.owed);
  }
  const bool refocuses = r->use == SONDE_RF_REFOCUSING;
  setting.factor = pulse_phasor(job, old, refocuses, s->gamma) *
                   (setting.is_conjugated ? own : conj(own)) *
                   unit_phasor(2 * SONDE_PI * turns / (1 + refocuses));
  return setting;
}

/* A pulse that was made for one of the sequence's slices, and not for z = 0, must not be moved by
 * that slice's position again. Gives that position, and measures the pulse there. */
static double find_origin(sonde_job* job, const settings* s, replacement* r,
                          const sonde_waveform* table, sequence_pulses pulses) {
  const double least = 5e-4, within = 1e-4; /* m */
  if (r->keeps_thickness || r->pulse.measured.selection != SELECTS_PLANE)
    return 0.0;
  const measured_pulse there = measure_pulse(job, table, r->pulse.measured.place, s->gamma, false);
  for (const sequence_pulse* p = pulses.at; p < pulses.at + pulses.count; ++p)
    if (p->is_replaced && fabs(p->measured.position) > least &&
        fabs(p->measured.position - there.position) < within) {
      r->pulse.measured = there;
      return p->measured.position;
    }
  return 0.0;
}

/* Gives how many. */
static int64_t choose_pulses(sonde_job* job, const replacement* r, sequence_pulses pulses,
                             const double* edges) {
  const bool refocuses = r->use == SONDE_RF_REFOCUSING;
  int64_t count = 0;
  for (int64_t i = 0; i < pulses.count; ++i) {
    sequence_pulse* p = &pulses.at[i];
    count += p->is_replaced = p->role == (refocuses ? ROLE_REFOCUSING : ROLE_EXCITATION);
    if (p->is_replaced && p->measured.selection == SELECTS_OTHER)
      fail(job,
           "The pulse at %g ms selects no plane, as its gradient turns, so a new pulse cannot be "
           "put on its slice. Start from a sequence with plain pulses.",
           edges[p->measured.place.first] / 1000);
  }
  if (count == 0)
    fail(job, "Input has no %s pulse to replace. Set Use, or mark its pulses in the column RFUse.",
         refocuses ? "refocusing" : "excitation");
  return count;
}

static void choose_settings(sonde_job* job, const settings* s, replacement* r,
                            sequence_pulses pulses, double origin) {
  const double complex own = own_phasor(job, s, r);
  double full = 0.0; /* the old flip angle for which the new pulse is played as it is */
  for (const sequence_pulse* p = pulses.at; p < pulses.at + pulses.count; ++p)
    if (p->is_replaced && s->flips == FLIPS_RELATIVE)
      full = fmax(full, pulse_flip(job, &r->bands, &p->measured, s->gamma));
  if (s->flips == FLIPS_OF_SEQUENCE)
    full = pulse_flip(job, &r->bands, &r->pulse.measured, s->gamma);
  for (sequence_pulse* p = pulses.at; p < pulses.at + pulses.count; ++p) {
    if (!p->is_replaced)
      continue;
    p->setting = setting_for(job, s, r, &p->measured, origin, own);
    const double share = s->flips == FLIPS_OF_PULSE
                             ? 1.0
                             : pulse_flip(job, &r->bands, &p->measured, s->gamma) / full;
    /* The RF's raster takes a little from the flip of a far slice, which nobody means. */
    p->setting.factor *= s->flips == FLIPS_RELATIVE && share > 0.99 ? 1.0 : share;
  }
}

/* ---- The scanner ---- */

typedef struct gradient_peaks {
  double amplitude, slew; /* mT/m and T/m/s */
} gradient_peaks;

/* A ramp is a run of short rows that change the same way; a lone jump tells no slew rate. */
static gradient_peaks peaks_of(const sonde_waveform* w, const double direction[3]) {
  const double longest = 0.0501; /* ms */
  gradient_peaks peaks = {0};
  double value = 0.0, slope = 0.0;
  for (int64_t row = 0; row < w->rows; ++row) {
    const double last_value = value, last_slope = slope;
    value = gradient_along(w, row, direction);
    const double time = row > 0 ? 0.5 * (w->duration[row - 1] + w->duration[row]) : 0.0;
    slope = time > 0.0 && time < longest ? (value - last_value) / time : 0.0;
    peaks.amplitude = fmax(peaks.amplitude, fabs(value));
    if (slope * last_slope > 0.0)
      peaks.slew = fmax(peaks.slew, fmin(fabs(slope), fabs(last_slope)));
  }
  return peaks;
}

static void raise_peaks(gradient_peaks* peaks, const sonde_waveform* w, const double turn[3][3]) {
  for (int axis = 0; axis < 3; ++axis) {
    const gradient_peaks found = peaks_of(w, turn[axis]);
    peaks->amplitude = fmax(peaks->amplitude, found.amplitude);
    peaks->slew = fmax(peaks->slew, found.slew);
  }
}

static gradient_limits choose_limits(sonde_job* job, const settings* s,
                                     const sonde_waveform* sequence, const replacement* r,
                                     sequence_pulses pulses) {
  gradient_peaks old = {0}, new = {0};
  raise_peaks(&old, sequence, (const double[3][3]){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  for (const sequence_pulse* p = pulses.at; p < pulses.at + pulses.count; ++p) {
    job_poll(job);
    if (p->is_replaced)
      raise_peaks(&new, &r->pulse.measured.rows, p->setting.turn);
  }
  if (s->max_gradient > 0.0 && new.amplitude > s->max_gradient)
    fail(job,
         "The new pulse needs a gradient of %.4g mT/m, but MaxGradient is %g. Design it longer or "
         "for thicker slices.",
         new.amplitude, s->max_gradient);
  if (s->slew_rate > 0.0 && new.slew > 1.01 * s->slew_rate)
    fail(job,
         "The new pulse's gradient changes by %.4g T/m/s, but SlewRate is %g. Design it with a "
         "gentler gradient.",
         new.slew, s->slew_rate);
  const double amplitude =
      s->max_gradient > 0.0 ? s->max_gradient : fmax(fmax(old.amplitude, new.amplitude), 1.0);
  const double slew = s->slew_rate > 0.0 ? s->slew_rate
                      : old.slew > 0.5   ? fmin(old.slew, 200.0)
                                         : 100.0;
  const double rounding = 1.0 + 1e-6;
  return (gradient_limits){rounding * amplitude, rounding * slew * CELL_MICROSECONDS / 1000};
}

static void report_timing(sonde_job* job, const pulse_splice* splice) {
  const double echo = (double)splice->echo_delay * CELL_MICROSECONDS / 1000;
  const double repetition = (double)splice->repetition_delay * CELL_MICROSECONDS / 1000;
  record_number(job, "EchoTimeIncrease", echo);
  record_number(job, "RepetitionTimeIncrease", repetition);
  if (echo > 0.0 || repetition > 0.0)
    warn(
        job,
        "To hold the new pulse, TE grew by %g ms and TR by %g ms. To keep them, shorten the pulse, "
        "or set MaxGradient and SlewRate to the scanner's limits.",
        echo, repetition);
  if (splice->has_moved_long_lobe)
    warn(job, "Long gradients beside the refocusing pulses had to move. If they weight for "
              "diffusion, the b-values have changed.");
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_timed_waveform given = waveform_of(job, SEQUENCE_PORT, s->waveform_units, s->gamma);
  const sonde_timed_waveform pulse = waveform_of(job, PULSE_PORT, s->waveform_units, s->gamma);
  const sonde_waveform sequence = given.rows, table = pulse.rows;
  if (pulse.shims.count > 0)
    fail(job, "Pulse has RF shims, but it is played with those of the pulse that it replaces. "
              "Remove its column " SHIM_WEIGHTS ".");
  if (!job_holds_tables(job))
    return;
  job_progress_span(job, 0.0, 0.0); /* for the kernels that measure pulses */
  replacement r = read_pulse(job, s, table);
  pulse_splice splice = {&sequence, waveform_edges(job, &sequence), &r.pulse, s->gamma};
  if (fmax(splice.edges[sequence.rows] / 1e4, r.pulse.edges[r.pulse.measured.rows.rows]) > 1e7)
    fail(job, "Pulse lasts over 10 s, or Input over a day. Check that their times are in ms.");
  const sequence_pulses pulses = find_pulse_roles(job, &sequence, s->gamma);
  record_number(job, "PulsesReplaced", (double)choose_pulses(job, &r, pulses, splice.edges));
  choose_settings(job, s, &r, pulses, find_origin(job, s, &r, &table, pulses));
  splice.limits = choose_limits(job, s, &sequence, &r, pulses);
  job_progress_span(job, 0.0, 1.0);
  job_progress(job, 0.3);
  splice_find_events(job, &splice, pulses);
  splice_plan_timing(job, &splice);
  job_progress(job, 0.5);
  const sonde_waveform rows = splice_rows(job, &splice);
  const sonde_output output = output_waveform(job, 0, &rows);
  output_shims(job, &output, &rows, &given.shims);
  report_timing(job, &splice);
}

const sonde_stage_kind pulse_replacement_stage = {
    .name = "PulseReplacement",
    .summary = "Put a pulse into a sequence.",
    .purpose =
        "Play a designed pulse in the place of a sequence's excitation or refocusing pulses.",
    .help = "Each new pulse has the old one's centre, phase, slice position and normal, and the "
            "gradients around it keep their moments. If it does not fit, the timing grows so that "
            "echoes stay on their readouts, as the field data EchoTimeIncrease and "
            "RepetitionTimeIncrease record.",
    SETTINGS_FROM(options, NULL),
    .inputs = {{"Input", SONDE_PORT_TABLE, "The sequence." WAVEFORM_TABLE_HELP},
               {"Pulse", SONDE_PORT_TABLE,
                "The waveform of one pulse, from Sonde Pulse Design, Sonde RF Pulse, an RF shape "
                "or a CSV file."}},
    .outputs = {{.gives = SONDE_PORT_TABLE, .arrays = waveform_arrays, .chart = "Waveform"}},
    .run = run};
