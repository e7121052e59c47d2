/* Spectral lines: the presets, their Zeeman patterns, and whether wavelengths cover them. */
#include "solar/stokes/model.h"

#include <math.h>

/* e / (4 pi m c^2), in 1 / (Angstrom G). */
static const double zeeman_constant = 4.66864478e-13;
static const double highest_j = 10.0;

/* The pair's ratio is that of its oscillator strengths, log gf = -0.718 and -1.160. */
static const sonde_spectral_line pair[] = {{6301.4995, 2, 2, 1.84, 1.50, 1.0},
                                           {6302.4931, 1, 0, 2.49, 0.0, 0.36140986263961333}};
static const sonde_spectral_line line_6302 = {6302.4931, 1, 0, 2.49, 0.0, 1.0};
static const sonde_spectral_line line_6173 = {6173.3340, 1, 0, 2.50, 0.0, 1.0};
static const sonde_spectral_line line_5250 = {5250.208, 0, 1, 0.0, 3.0, 1.0};
static const sonde_spectral_line line_15648 = {15648.515, 1, 1, 3.0, 3.0, 1.0};

#define RUN_4(first, step, i)                                                                      \
  (first) + (step) * (i), (first) + (step) * ((i) + 1), (first) + (step) * ((i) + 2),              \
      (first) + (step) * ((i) + 3)
#define RUN_16(first, step, i)                                                                     \
  RUN_4(first, step, i), RUN_4(first, step, (i) + 4), RUN_4(first, step, (i) + 8),                 \
      RUN_4(first, step, (i) + 12)
#define RUN_80(first, step, i)                                                                     \
  RUN_16(first, step, i), RUN_16(first, step, (i) + 16), RUN_16(first, step, (i) + 32),            \
      RUN_16(first, step, (i) + 48), RUN_16(first, step, (i) + 64)
#define AROUND(centre, step) RUN_80(centre, step, -40), (centre) + 40 * (step)

/* The pair is sampled as by Hinode's spectropolarimeter. */
static const double grid_pair[] = {RUN_80(6302.08, 0.021549, -55.5),
                                   RUN_16(6302.08, 0.021549, 24.5),
                                   RUN_16(6302.08, 0.021549, 40.5)};
static const double grid_6173[] = {AROUND(6173.334, 0.01)};
static const double grid_6301[] = {AROUND(6301.4995, 0.01)};
static const double grid_6302[] = {AROUND(6302.4931, 0.01)};
static const double grid_5250[] = {AROUND(5250.208, 0.01)};
static const double grid_15648[] = {AROUND(15648.515, 0.05)};

#define PRESET(first_line, count, grid)                                                            \
  {                                                                                                \
    .lines = (first_line), .line_count = (count), .wavelengths = (grid),                           \
    .wavelength_count = sizeof(grid) / sizeof(double), .mu = 1.0                                   \
  }
static const sonde_stokes_observation presets[] = {
    [SONDE_LINES_FE_I_6301_6302] = PRESET(pair, 2, grid_pair),
    [SONDE_LINES_FE_I_6173] = PRESET(&line_6173, 1, grid_6173),
    [SONDE_LINES_FE_I_6301] = PRESET(pair, 1, grid_6301),
    [SONDE_LINES_FE_I_6302] = PRESET(&line_6302, 1, grid_6302),
    [SONDE_LINES_FE_I_5250] = PRESET(&line_5250, 1, grid_5250),
    [SONDE_LINES_FE_I_15648] = PRESET(&line_15648, 1, grid_15648)};
static const int preset_count = sizeof presets / sizeof *presets;

sonde_stokes_observation sonde_stokes_observation_defaults(sonde_line_preset preset) {
  return (unsigned)preset < (unsigned)preset_count ? presets[preset]
                                                   : (sonde_stokes_observation){.mu = 1.0};
}

static sonde_status check_line(sonde_context* context, const sonde_spectral_line* line) {
  if (!(line->wavelength > 0.0 && line->wavelength < 1e7))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "A line has the wavelength %g. Give it in Angstrom.", line->wavelength);
  const double lower = line->lower_j, upper = line->upper_j, jump = fabs(upper - lower);
  if (!(lower >= 0.0 && upper >= 0.0 && fmax(lower, upper) <= highest_j) ||
      2.0 * lower != floor(2.0 * lower) || (jump != 0.0 && jump != 1.0) || lower + upper == 0.0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The line at %g Angstrom has J = %g and %g, which is no dipole transition. "
                      "Give whole or half numbers up to %g that differ by 0 or 1, not both 0.",
                      line->wavelength, lower, upper, highest_j);
  /* A level with J = 0 has no Lande factor, and tables hold anything in its place. */
  if ((lower > 0.0 && !(fabs(line->lower_lande) < 100.0)) ||
      (upper > 0.0 && !(fabs(line->upper_lande) < 100.0)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The line at %g Angstrom has the Lande factors %g and %g. Give numbers of "
                      "order 1.",
                      line->wavelength, line->lower_lande, line->upper_lande);
  if (!(line->strength > 0.0 && line->strength <= 1e6))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The line at %g Angstrom has the strength %g. Give it relative to the first "
                      "line's: above 0, and at most 1e6.",
                      line->wavelength, line->strength);
  return SONDE_OK;
}

/* The squared Clebsch-Gordan coefficient <j m; 1 q | upper m + q>, but for a factor that is the
 * same throughout a group. */
static double relative_strength(double j, double upper, double m, int q) {
  const double n = q * m;
  if (upper > j)
    return q ? (j + n + 1) * (j + n + 2) : (j + 1) * (j + 1) - m * m;
  if (upper < j)
    return q ? (j - n) * (j - n - 1) : j * j - m * m;
  return q ? (j - n) * (j + n + 1) : m * m;
}

/* Components that coincide become one. */
static int add_group(const sonde_spectral_line* line, int group, sonde_zeeman_component* out) {
  const double unit = -zeeman_constant * line->wavelength * line->wavelength;
  const double lower_lande = line->lower_j > 0.0 ? line->lower_lande : 0.0;
  const double upper_lande = line->upper_j > 0.0 ? line->upper_lande : 0.0;
  int count = 0;
  double sum = 0.0;
  for (int level = 0; level <= (int)(2.0 * line->lower_j); ++level) {
    const double m = level - line->lower_j;
    const double strength = relative_strength(line->lower_j, line->upper_j, m, group);
    if (strength <= 0.0)
      continue;
    const double shift = unit * (upper_lande * group + (upper_lande - lower_lande) * m);
    if (count > 0 && out[count - 1].shift == shift)
      out[count - 1].strength += strength;
    else
      out[count++] = (sonde_zeeman_component){group, shift, strength};
    sum += strength;
  }
  for (int i = 0; i < count; ++i)
    out[i].strength /= sum;
  return count;
}

static sonde_status pattern_of(sonde_context* context, const sonde_spectral_line* line,
                               sonde_zeeman_component* components, int* count) {
  *count = 0;
  SONDE_TRY(check_line(context, line));
  for (int group = 1; group >= -1; --group)
    *count += add_group(line, group, components + *count);
  return SONDE_OK;
}

sonde_status sonde_zeeman_pattern(sonde_context* context, const sonde_spectral_line* line,
                                  sonde_zeeman_component components[SONDE_ZEEMAN_MOST_COMPONENTS],
                                  int* count) {
  SONDE_BEGIN(context);
  if (!line || !components || !count)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "sonde_zeeman_pattern was given NULL. Pass all its arguments.");
  return pattern_of(context, line, components, count);
}

sonde_status stokes_line_table(sonde_context* context, const sonde_stokes_observation* observation,
                               line_table* table) {
  if (!observation->lines || observation->line_count < 1 || observation->line_count > MOST_LINES)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There are %d lines. Choose a preset for Lines, or give 1 to %d custom ones.",
                      observation->lines ? observation->line_count : 0, MOST_LINES);
  table->count = observation->line_count;
  int total = 0;
  for (int i = 0; i < table->count; ++i) {
    const sonde_spectral_line* line = &observation->lines[i];
    sonde_zeeman_component pattern[SONDE_ZEEMAN_MOST_COMPONENTS];
    int count;
    SONDE_TRY(pattern_of(context, line, pattern, &count));
    if (fabs(line->wavelength / observation->lines[0].wavelength - 1.0) > 0.02)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The lines at %g and %g Angstrom are too far apart to share one Doppler "
                        "width. Treat lines that differ by over 2%% separately.",
                        observation->lines[0].wavelength, line->wavelength);
    if (total + count > MOST_COMPONENTS)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The lines have over %d Zeeman components in all. Use fewer lines.",
                        MOST_COMPONENTS);
    table->doppler[i] = (float)(line->wavelength / LIGHT_SPEED_KM_S);
    for (int k = 0; k < count; ++k) {
      table->components[total++] =
          (line_component){(float)pattern[k].shift, (float)(pattern[k].strength * line->strength)};
      table->first[i * GROUPS + (CENTRAL - pattern[k].group) + 1] = total;
    }
  }
  return SONDE_OK;
}

sonde_status stokes_check_wavelengths(sonde_context* context, const double* wavelengths,
                                      int64_t count) {
  const int most = 1 << 20;
  if (!wavelengths || count < 1 || count > most)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "There are %lld wavelengths. Give 1 to %d.",
                      wavelengths ? (long long)count : 0, most);
  for (int64_t i = 0; i < count; ++i)
    if (!(fabs(wavelengths[i]) < 1e8))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "Wavelength %lld is %g. Give finite wavelengths, in Angstrom.",
                        (long long)i, wavelengths[i]);
  return SONDE_OK;
}

/* A flow of 12 km/s, and a triplet with a Lande factor of 2.5 in 4000 G. */
double stokes_line_reach(const sonde_spectral_line* line) {
  return line->wavelength * (12.0 / LIGHT_SPEED_KM_S + zeeman_constant * line->wavelength * 1e4);
}

static int64_t count_near(const sonde_spectral_line* line, const double* wavelengths, int64_t count,
                          double unit) {
  int64_t near = 0;
  for (int64_t i = 0; i < count; ++i)
    near += fabs(wavelengths[i] * unit - line->wavelength) <= stokes_line_reach(line);
  return near;
}

static int lines_covered(const sonde_stokes_observation* candidate, const double* wavelengths,
                         int64_t count, double unit) {
  int covered = 0;
  for (int i = 0; i < candidate->line_count; ++i)
    covered += count_near(&candidate->lines[i], wavelengths, count, unit) > 0;
  return covered;
}

/* Says what the wavelengths seem to be, if some reading of them meets a candidate's line. */
static sonde_status fail_to_cover(sonde_context* context, const char* lines,
                                  const sonde_stokes_observation* candidates, int candidate_count,
                                  const double* wavelengths, int64_t count) {
  static const struct {
    double unit;
    const char* remedy;
  } readings[] = {{10.0, "They seem to be in nm: multiply them by 10."},
                  {1e4, "They seem to be in micrometres: multiply them by 1e4."},
                  {1e10, "They seem to be in metres: multiply them by 1e10."},
                  {1.0 / 1.000277, "If they are vacuum wavelengths, convert them to air."}};
  const char* remedy = "Give absolute wavelengths in Angstrom, in air, or set Lines to match them.";
  for (size_t r = 0; r < sizeof readings / sizeof *readings; ++r)
    for (int i = 0; i < candidate_count; ++i)
      if (lines_covered(&candidates[i], wavelengths, count, readings[r].unit))
        remedy = readings[r].remedy;
  double low = wavelengths[0], high = wavelengths[0];
  for (int64_t i = 1; i < count; ++i) {
    low = fmin(low, wavelengths[i]);
    high = fmax(high, wavelengths[i]);
  }
  return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                    "The wavelengths, %.8g to %.8g Angstrom, miss %s. %s", low, high, lines,
                    remedy);
}

sonde_status stokes_check_coverage(sonde_context* context,
                                   const sonde_stokes_observation* observation) {
  const double* wavelengths = observation->wavelengths;
  const int64_t count = observation->wavelength_count;
  if (lines_covered(observation, wavelengths, count, 1.0))
    return SONDE_OK;
  return fail_to_cover(context, "the lines chosen in Lines", observation, 1, wavelengths, count);
}

sonde_status sonde_stokes_identify_lines(sonde_context* context, const double* wavelengths,
                                         int64_t count, sonde_line_preset* preset) {
  SONDE_BEGIN(context);
  SONDE_TRY(stokes_check_wavelengths(context, wavelengths, count));
  /* The pair comes first, so it wins over its own lines. */
  for (int i = 0; i < preset_count; ++i)
    if (lines_covered(&presets[i], wavelengths, count, 1.0) == presets[i].line_count) {
      if (preset)
        *preset = (sonde_line_preset)i;
      return SONDE_OK;
    }
  return fail_to_cover(context, "the lines of every preset", presets, preset_count, wavelengths,
                       count);
}
