/* The observed and the fitted spectrum of one pixel, as a table for a chart. */
#include "filters/solar/stokes_calibration.h"
#include "filters/solar/stokes_cube.h"

typedef struct {
  const char* stokes;
  double position[3];
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    ARRAY("StokesArray", stokes, .initial = "Stokes", .flags = OR_AUTO,
          .help = "The spectra: I, Q, U and V."),
    GROUP("Pixel"),
    NUMBER("Position", position, .least = -INFINITY, .most = INFINITY, .unit = "coordinate units",
           .flags = PICKED,
           .help = "The pixel nearest to this point is taken. With the pointer over a map, press P "
                   "to pick one."),
    {0}};

#define OBSERVED(name)                                                                             \
  { name, "as Stokes", "The observed " name ".", .type = SONDE_FLOAT64 }
#define FITTED(name)                                                                               \
  { "Fitted" name, "as Stokes", "Only with the input Fitted: its " name ".", .type = SONDE_FLOAT64 }
static const sonde_array_spec columns[] = {
    {"Wavelength", "Angstrom", "In air, rising from row to row.", .type = SONDE_FLOAT64},
    OBSERVED("I"),
    OBSERVED("Q"),
    OBSERVED("U"),
    OBSERVED("V"),
    FITTED("I"),
    FITTED("Q"),
    FITTED("U"),
    FITTED("V"),
    {0}};

static int64_t nearest_sample(sonde_job* job, const sonde_grid* grid, int axis,
                              sonde_vector position) {
  sonde_vector unit = {0};
  unit.at[axis] = 1.0;
  const double along =
      dot(grid_to_world(grid, unit).at, vector_difference(position, grid->origin).at);
  if (!isfinite(along))
    fail(job, "Position is not finite along the map's axes. Give a point of the map.");
  const sonde_axis* samples = &grid->axes[axis];
  int64_t nearest = 0;
  for (int64_t i = 1; i < samples->size; ++i)
    if (fabs(axis_coordinate(samples, i) - along) < fabs(axis_coordinate(samples, nearest) - along))
      nearest = i;
  return nearest;
}

/* The output, which has no block on a rank without tables, and the plane that each row shows. */
typedef struct profile_table {
  sonde_output output;
  const int64_t* planes;
} profile_table;

/* A chart leaves a gap at NaN, but cannot scale its axis to an infinity. */
static void add_column(sonde_job* job, const profile_table* table, const char* name,
                       sonde_numbers values) {
  double* column = output_add(job, &table->output, name).at->data;
  for (int64_t row = 0; row < values.count; ++row) {
    const double value = values.at[table->planes[row]];
    column[row] = isfinite(value) ? value : NAN;
  }
}

static void add_spectrum(sonde_job* job, const profile_table* table, const char* prefix,
                         sonde_fields stokes) {
  for (int s = 0; s < 4 && table->output.block; ++s)
    add_column(job, table, text_of(job, "%s%c", prefix, "IQUV"[s]),
               field_numbers(job, stokes.at[s], table->output.box.size[0]));
}

/* Collective. */
static sonde_fields fetch_fitted(sonde_job* job, const sonde_grid* observed, sonde_box spectrum) {
  const sonde_quantity stokes = input_require(job, job_input(job, 1), "Stokes", 4);
  const sonde_volume cube = volume_of(job, job_input(job, 1), &stokes, 1);
  if (!grid_matches(cube.grid, observed))
    fail(job, "Fitted does not have the samples of Input. Connect the second output of the "
              "inversion of this cube.");
  return volume_fetch(job, &cube, &stokes, spectrum);
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  const sonde_input* input = job_input(job, 0);
  const sonde_quantity stokes = input_select_required(job, input, "Stokes", s->stokes, 4);
  const sonde_volume cube = volume_of(job, input, &stokes, 1);
  const sonde_numbers noted = note_numbers(job, &input->notes, "Wavelength");
  if (noted.count == 0)
    fail(job, "Input has no field array 'Wavelength'. Connect a Stokes cube.");
  const sonde_numbers wavelengths = values_of_planes(job, cube.grid, noted, "Wavelength");
  int64_t pixel[3] = {0};
  for (int axis = 0; axis < 2; ++axis)
    pixel[axis] = nearest_sample(job, cube.grid, axis, vector_of(s->position));

  profile_table table = {.planes = planes_by_wavelength(job, wavelengths)};
  sonde_box spectrum = {0};
  if (job_holds_tables(job)) {
    table.output = output_table(job, 0, wavelengths.count);
    spectrum = (sonde_box){{pixel[0], pixel[1], 0}, {1, 1, wavelengths.count}};
    add_column(job, &table, "Wavelength", wavelengths);
  }
  add_spectrum(job, &table, "", volume_fetch(job, &cube, &stokes, spectrum));
  if (job_has_input(job, 1))
    add_spectrum(job, &table, "Fitted", fetch_fitted(job, cube.grid, spectrum));
  record_numbers(job, "PixelPosition", grid_position(cube.grid, pixel).at, 3);
}

const sonde_stage_kind stokes_profile_stage = {
    .name = "StokesProfile",
    .summary = "Plot the spectrum of one pixel, and its fit.",
    .purpose = "Plot the observed and the fitted Stokes profiles of one pixel.",
    .help = "Gives a table with a row for each wavelength.",
    SETTINGS_FROM(options, NULL),
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "A Stokes cube."},
               {"Fitted", SONDE_PORT_DATA_SET, "The second output of its inversion.",
                .optional = true}},
    .outputs = {{.gives = SONDE_PORT_TABLE, .arrays = columns, .chart = "Spectrum"}},
    .run = run};
