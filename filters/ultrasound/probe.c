#include "filters/ultrasound/probe.h"

#define SETTINGS sonde_medium_settings
const sonde_option medium_options[] = {
    GROUP("Medium"),
    CHOICE("LengthUnit", length_unit, .initial = "Auto", .choices = LENGTH_UNIT_CHOICES,
           .recorded = "LengthScale", .flags = STAGE_READS_IT | SETS_SIZE,
           .help =
               "The unit of the input's coordinates. Auto takes what the input records, or else "
               "the transducer's, which is mm unless Transform has scaled it."),
    NUMBER("SoundSpeed", medium.sound_speed, .least = 50, .most = 20000, .unit = "m/s",
           .help = "0 takes the transducer's."),
    NUMBER("Attenuation", medium.attenuation, .most = 100, .unit = "dB/cm/MHz", .usual = {0, 30},
           .help = "One way. Soft tissue has about 0.5."),
    NUMBER("AttenuationExponent", medium.attenuation_exponent, .initial = "1", .most = 3,
           .unit = "1", .flags = ADVANCED,
           .help = "The loss grows with this power of the frequency in MHz."),
    CHOICE(
        "Summation", summation, .initial = "Auto", .choices = "Auto Monopoles", .flags = ADVANCED,
        .help = "Auto sums the whole surface of regular elements, by tables or Gauss nodes. "
                "Monopoles sums the transducer's points, which is slower and serves as a check."),
    {0}};

/* A monopole is a row of numbers while it travels between ranks. */
enum column {
  POSITION = 0,
  NORMAL = 3,
  LATERAL = 6,
  ELEMENT = 9,
  AREA,
  LENS_DELAY,
  DELAY,
  WEIGHT,
  COLUMNS
};

static sonde_field column_of(const double* rows, int64_t count, int column) {
  return sonde_field_component(rows, SONDE_FLOAT64, count, 1, 1, COLUMNS, column);
}

static sonde_message own_monopoles(sonde_job* job, const sonde_input* input) {
  /* The arrays that follow the position, and what holds where they are absent. */
  static const struct {
    const char* name;
    int components;
    double otherwise[3];
  } arrays[] = {{"Normals", 3, {0, 0, 1}},
                {"Lateral", 3, {1, 0, 0}},
                {"Element", 1},
                {"Area", 1},
                {"LensDelay", 1},
                {"Delay", 1},
                {"Weight", 1, {1}}};
  sonde_quantity quantities[COUNT_OF(arrays)];
  for (int64_t i = 0; i < COUNT_OF(arrays); ++i)
    quantities[i] = input_has_array(input, arrays[i].name) || text_is(arrays[i].name, "Area")
                        ? input_require(job, input, arrays[i].name, arrays[i].components)
                        : input_select(job, input, arrays[i].name, "None", arrays[i].otherwise,
                                       arrays[i].components);
  sonde_message own = {0};
  for (int64_t b = 0; b < input->blocks.count; ++b) {
    const sonde_block* block = input->blocks.at[b];
    if (block->kind != SONDE_POINTS ||
        common_place(job, quantities, COUNT_OF(arrays)) != SONDE_ON_POINTS)
      fail(job, "Transducer is not a set of points with point data. Connect a Sonde Transducer.");
    const int64_t* size = block->extent.size;
    const double* rows = message_extend(job, &own, size[0] * COLUMNS * (int64_t)sizeof(double));
    for (int i = -1, column = 0; i < COUNT_OF(arrays); ++i) {
      const sonde_fields values =
          i < 0 ? block_positions(job, block, SONDE_ON_POINTS)
          : quantities[i].array
              ? fields_of_array(job, quantity_find(job, &quantities[i], block), size)
              : fields_constant(job, quantities[i].constant, quantities[i].components);
      for (int k = 0; k < values.count; ++k)
        field_copy(values.at[k], column_of(rows, size[0], column++));
    }
  }
  return own;
}

/* A source that ignores pieces gives every rank the whole transducer, which then counts once. */
static sonde_numbers all_monopoles(sonde_job* job, const sonde_input* input) {
  const sonde_message* parts = team_share(job, own_monopoles(job, input));
  bool all_alike = true;
  for (int rank = 1; rank < team_size(job); ++rank)
    all_alike = all_alike && message_equals(&parts[0], &parts[rank]);
  sonde_message all = all_alike ? parts[0] : (sonde_message){0};
  for (int rank = 0; rank < team_size(job) && !all_alike; ++rank)
    if (parts[rank].size > 0)
      memcpy(message_extend(job, &all, parts[rank].size), parts[rank].bytes,
             (size_t)parts[rank].size);
  return (sonde_numbers){(double*)all.bytes, all.size / (int64_t)sizeof(double)};
}

/* Lateral is 1 mm long, so it shows how Transform has scaled the coordinates. */
static double unit_of(sonde_job* job, const double lateral[3]) {
  const double length = sqrt(dot(lateral, lateral));
  for (int unit = 0; unit < 3; ++unit)
    if (fabs(length * millimetres_in(unit) - 1.0) < 1e-4)
      return millimetres_in(unit);
  fail(job,
       "Transducer has been scaled by %g. Set its sizes in Sonde Transducer, and scale it only by "
       "0.1 or 0.001, to show it in cm or m.",
       length);
}

static sonde_emission emission_of(sonde_job* job, const sonde_notes* notes) {
  if (!note_has_number(notes, "Frequency"))
    fail(job, "Transducer has no field data Frequency, so it is not a transducer. Connect a Sonde "
              "Transducer to it.");
  const sonde_emission usual = sonde_aperture_defaults().emission;
  return (sonde_emission){
      note_number(notes, "Frequency", 0.0), note_number(notes, "Bandwidth", usual.bandwidth),
      note_number(notes, "Cycles", usual.cycles),
      note_number(notes, "Baffle", 0.0) != 0.0 ? SONDE_BAFFLE_RIGID : SONDE_BAFFLE_SOFT,
      note_number(notes, "LineSources", 0.0) != 0.0};
}

void record_emission(sonde_job* job, const sonde_emission* emission) {
  record_number(job, "Frequency", emission->frequency);
  record_number(job, "Bandwidth", emission->bandwidth);
  record_number(job, "Cycles", emission->cycles);
  record_number(job, "Baffle", emission->baffle);
  record_number(job, "LineSources", emission->line_sources);
}

static void create_probe(sonde_job* job, const sonde_input* transducer,
                         sonde_placed_probe* placed) {
  sonde_aperture aperture = sonde_aperture_defaults();
  aperture.emission = emission_of(job, &transducer->notes);
  const sonde_numbers rows = all_monopoles(job, transducer);
  aperture.count = rows.count / COLUMNS;
  if (aperture.count == 0)
    fail(job, "Transducer has no points. Connect a Sonde Transducer.");
  placed->unit = unit_of(job, rows.at + LATERAL);
  for (int axis = 0; axis < 3; ++axis) {
    for (int64_t i = 0; i < aperture.count; ++i)
      rows.at[i * COLUMNS + POSITION + axis] *= placed->unit;
    aperture.position[axis] = column_of(rows.at, aperture.count, POSITION + axis);
    aperture.normal[axis] = column_of(rows.at, aperture.count, NORMAL + axis);
    aperture.lateral[axis] = rows.at[LATERAL + axis];
  }
  aperture.element = column_of(rows.at, aperture.count, ELEMENT);
  aperture.area = column_of(rows.at, aperture.count, AREA);
  aperture.lens_delay = column_of(rows.at, aperture.count, LENS_DELAY);
  aperture.delay = column_of(rows.at, aperture.count, DELAY);
  aperture.weight = column_of(rows.at, aperture.count, WEIGHT);
  job_check(job, sonde_probe_create(job_context(job), &aperture, &placed->probe));
  placed->info = sonde_probe_describe(placed->probe);
  placed->sound_speed =
      note_number(&transducer->notes, "SoundSpeed", sonde_medium_defaults().sound_speed);
  placed->stamp = transducer->stamp;
}

void forget_probe(void* kept) {
  sonde_probe_destroy(((sonde_placed_probe*)kept)->probe);
  *(sonde_placed_probe*)kept = (sonde_placed_probe){0};
}

const sonde_placed_probe* probe_of(sonde_job* job) {
  sonde_placed_probe* kept = job_kept(job);
  const sonde_input* transducer = job_input(job, 1);
  if (team_any(job, !kept->info || kept->stamp != transducer->stamp)) {
    const sonde_mark mark = job_mark(job);
    forget_probe(kept);
    create_probe(job, transducer, kept);
    job_rewind(job, mark);
    sonde_trim_memory(); /* no later call will ask for the monopoles' rows again */
  }
  return kept;
}

const sonde_placed_probe* summing_probe_of(sonde_job* job, const sonde_medium_settings* settings) {
  const sonde_placed_probe* placed = probe_of(job);
  sonde_probe_set_summation(placed->probe, (sonde_summation)settings->summation);
  return placed;
}

double choose_sound_speed(sonde_job* job, const sonde_placed_probe* probe, double given) {
  const double speed = given != 0.0 ? given : probe->sound_speed;
  if (!(speed >= 50.0 && speed <= 20000.0))
    fail(job, "Transducer has %g in its field data SoundSpeed. Set SoundSpeed, in m/s.", speed);
  record_number(job, "SoundSpeed", speed);
  return speed;
}

void reach_add(sonde_reach* reach, sonde_vector point) {
  const double distance = sqrt(dot(point.at, point.at));
  if (!isfinite(distance))
    return;
  reach->farthest = distance > reach->farthest ? distance : reach->farthest;
  for (int k = 0; k < 3; ++k) {
    reach->low.at[k] = point.at[k] < reach->low.at[k] ? point.at[k] : reach->low.at[k];
    reach->high.at[k] = point.at[k] > reach->high.at[k] ? point.at[k] : reach->high.at[k];
  }
}

void reach_join(sonde_job* job, sonde_reach* reach) {
  team_reduce(job, reach->low.at, 3, SONDE_MINIMUM);
  team_reduce(job, reach->high.at, 3, SONDE_MAXIMUM);
  team_reduce(job, &reach->farthest, 1, SONDE_MAXIMUM);
}

sonde_vector in_probe_frame(const sonde_placed_probe* probe, sonde_vector world, double unit) {
  sonde_vector local = {0};
  for (int axis = 0; axis < 3; ++axis)
    for (int k = 0; k < 3; ++k)
      local.at[axis] += probe->info->axes[axis][k] * (world.at[k] * unit - probe->info->origin[k]);
  return local;
}

double choose_length_unit(sonde_job* job, const sonde_medium_settings* settings,
                          const sonde_placed_probe* probe, const sonde_input* input) {
  const double unit = input_millimetres(input, settings->length_unit, probe->unit);
  if (settings->length_unit != AUTO_LENGTH_UNIT)
    return unit;
  sonde_vector low, high;
  input_bounds(job, input, &low, &high);
  const sonde_probe_info* info = probe->info;
  const double across = unit * distance_between(low.at, high.at);
  const sonde_vector middle =
      in_probe_frame(probe, vector_scaled(vector_sum(low, high), 0.5), unit);
  const double farthest = sqrt(dot(middle.at, middle.at)) + 0.5 * across;
  /* No scan reaches half a metre. Points may lie close together, but a grid spans some waves. */
  const bool is_on_the_face =
      farthest > 0.0 && farthest < fmin(0.5, 0.2 * distance_between(info->low, info->high));
  const bool is_a_speck = input->all_lattices && across > 0.0 &&
                          across < 0.5 * probe_wavelength(probe, probe->sound_speed) &&
                          unit * sqrt(dot(low.at, low.at)) < 0.5;
  if (is_on_the_face || is_a_speck)
    fail(job,
         "Input would be only %.3g mm across, and end %.3g mm from the transducer's centre. Set "
         "LengthUnit to m, or to mm if it is that small.",
         across, farthest);
  return unit;
}

void warn_if_out_of_view(sonde_job* job, const sonde_placed_probe* probe,
                         const sonde_reach* reach) {
  if (reach->high.at[2] < probe->info->low[2] + 0.25 * probe_wavelength(probe, probe->sound_speed))
    warn(job, "All of Input lies on or behind the transducer's face. Move the transducer, which "
              "starts out looking along +z, with Transform.");
}
