/* Follows points through a series of displacements, and accumulates their strain: docs/strain.md.
 */
#include "filters/tracking/motion.h"
#include "filters/tracking/seeds.h"

#include <inttypes.h>

enum seeding {
  SEED_POINTS,
  SEED_INSIDE
};

typedef struct {
  enum seeding seeding;
  int start, gap;
  sonde_strain_settings motion;
} settings;

#define SETTINGS settings
static const sonde_option options[] = {
    GROUP("Points"),
    CHOICE("Seeding", seeding, .choices = "Points Inside",
           .help =
               "Points follows the region's own points. Inside follows the samples of Input that "
               "lie within its cells or closed lines, such as a Poly Line Source or a Box."),
    NUMBER(
        "StartFrame", start, .most = INFINITY, .unit = "steps",
        .help =
            "The time step at which the tissue counts as unstrained, such as the end of diastole."),
    NUMBER("FrameGap", gap, .most = INFINITY, .unit = "steps", .recorded = "FrameGap",
           .help = "The time steps that one displacement spans; the points move at every such "
                   "step. 0 takes it from the tracking filter, or else 1."),
    INCLUDE(strain_options, motion),
    {0}};

static const sonde_array_spec point_arrays[] = {
    STRAIN_ARRAYS("Valid", "0 once the point is lost."),
    {"Displacement", "as the coordinates", "Since the start.", 3},
    {0}};
static const sonde_array_spec curve_arrays[] = {
    STRAIN_ARRAYS("ValidFraction", "The share of the points that are not lost."),
    {"Displacement", "as the coordinates", "Since the start.", 3},
    {"Time", "time units", "Of the step."},
    {0}};

static void defaults(void* untyped) {
  sonde_strain_params* strain = &((settings*)untyped)->motion.strain;
  *strain = sonde_strain_defaults();
  strain->measure = SONDE_STRAIN_GREEN_LAGRANGE;
}

/* A point's values lie in these columns. A row of the curves has the means of the first ones. */
enum column {
  STRAINS = 0, /* the tensor, then one column for each other strain array */
  VALID = 5 + VALID_STRAIN_ARRAY,
  DISPLACEMENT = 5 + MOST_STRAIN_ARRAYS,
  MEANS = DISPLACEMENT + 3,
  POSITION = MEANS,
  GRADIENT = POSITION + 3, /* the deformation gradient less the identity */
  COLUMNS = GRADIENT + 9
};

/* The points after some moves. Only the first rank has any. */
typedef struct tissue {
  int64_t moves;
  double* columns;
} tissue;

typedef struct curve_row {
  double time, means[MEANS];
} curve_row;

/* What is kept between time steps. */
typedef struct journey {
  bool is_whole;      /* the last run succeeded */
  uint64_t stamps[4]; /* of the settings and the inputs that it was computed from */
  int64_t gap;        /* 0 before the first run */
  unsigned arrays;    /* as a motion's */
  int64_t count;
  strain_directions wall; /* where the points started */
  int64_t* anchors;       /* for each end of each edge of the outline, the nearest point */
  tissue first, now;
  LIST(curve_row) curves; /* a row for each move */
  /* A running simulation may show its present step twice. */
  tissue before;
  int live_steps;
  double live_time;
  sonde_pool pool;
} journey;

static double* column_of(const journey* trip, const tissue* points, int column) {
  return points->columns + column * trip->count;
}

static sonde_fields lists_of(sonde_job* job, const journey* trip, const tissue* points, int column,
                             int count) {
  const sonde_fields lists = {NEW(job, sonde_field, count), count, NULL};
  for (int k = 0; k < count; ++k)
    lists.at[k] =
        sonde_field_dense(column_of(trip, points, column + k), SONDE_FLOAT64, trip->count, 1, 1);
  return lists;
}

static int first_column(int array) { return array == 0 ? STRAINS : 5 + array; }
static int components_of(sonde_array_spec spec) {
  return spec.components > 0 ? spec.components : 1;
}

static void copy_tissue(sonde_job* job, journey* trip, const tissue* from, tissue* to) {
  if (!to->columns) {
    to->columns = job_allocate(job, COLUMNS * trip->count, sizeof(double));
    job_keep(to->columns, &trip->pool);
  }
  memcpy(to->columns, from->columns, (size_t)(COLUMNS * trip->count) * sizeof(double));
  to->moves = from->moves;
}

static curve_row means_of(const journey* trip, const tissue* points, double time) {
  curve_row row = {.time = time};
  for (int column = 0; column < MEANS; ++column) {
    const double* values = column_of(trip, points, column);
    double sum = 0.0, count = 0.0;
    for (int64_t i = 0; i < trip->count; ++i)
      if (!isnan(values[i])) {
        sum += values[i];
        count += 1.0;
      }
    row.means[column] = count > 0.0 ? sum / count : NAN;
  }
  return row;
}

/* A strain of the moved tissue takes its directions there, and any other at the start. */
static void project(sonde_job* job, const sonde_motion* motion, const tissue* points,
                    const sonde_fields* strains) {
  const journey* trip = job_kept(job);
  const bool is_moved = motion->strain.measure == SONDE_STRAIN_EULER_ALMANSI;
  if (motion->has_slanted_beams) {
    const sonde_numbers places = numbers_new(job, 3 * trip->count);
    for (int64_t i = 0; i < places.count; ++i)
      places.at[i] =
          column_of(trip, is_moved ? points : &trip->first, POSITION + (int)(i % 3))[i / 3];
    project_on_slanted_beams(job, motion, places, strains);
  }
  if (has_strain_array(trip->arrays, RADIAL_STRAIN_ARRAY))
    project_on_wall(job, &trip->wall, lists_of(job, trip, points, GRADIENT, is_moved ? 9 : 0),
                    strains);
}

static void apply(sonde_job* job, const sonde_motion* motion, sonde_fields vectors, double time,
                  tissue* points) {
  journey* trip = job_kept(job);
  if (motion->arrays != trip->arrays)
    fail(job,
         "The time steps of Input differ in their axes. Give them all one plane and AxialAxis.");
  if (trip->count == 0)
    return;
  sonde_fields strains[MOST_STRAIN_ARRAYS];
  for (int i = 0; i < MOST_STRAIN_ARRAYS; ++i)
    strains[i] = lists_of(job, trip, points, first_column(i), components_of(point_arrays[i]));
  sonde_tissue_points followed = {.count = trip->count};
  fields_store(lists_of(job, trip, points, POSITION, 3), followed.position);
  fields_store(lists_of(job, trip, points, GRADIENT, 9), followed.gradient);
  const sonde_displacement displacement =
      displacement_over(motion, grid_whole(motion->volume.grid), vectors);
  const sonde_strain_result result = strain_result_in(motion, strains);
  job_check(job, sonde_follow_tissue(job_context(job), &motion->strain, &displacement, &followed,
                                     &result));
  project(job, motion, points, strains);

  const double *seeds = column_of(trip, &trip->first, POSITION),
               *positions = column_of(trip, points, POSITION);
  const double* gradients = column_of(trip, points, GRADIENT);
  for (int64_t k = 0; k < 3; ++k)
    for (int64_t i = 0, at = k * trip->count; i < trip->count; ++i, ++at)
      column_of(trip, points, DISPLACEMENT)[at] =
          isnan(gradients[3 * k * trip->count + i]) ? NAN : positions[at] - seeds[at];
  if (points->moves == trip->curves.count)
    APPEND(job, trip->curves, (curve_row){0});
  trip->curves.at[points->moves] = means_of(trip, points, time);
}

static const sonde_input* input_at(sonde_job* job, int port, double time) {
  return !job_has_input(job, port)               ? NULL
         : job_input_times(job, port).count == 0 ? job_input(job, port)
                                                 : job_pull(job, port, time);
}

static sonde_numbers find_seeds(sonde_job* job, const settings* s, const sonde_grid* grid,
                                double time) {
  const sonde_input* region = input_at(job, 1, time);
  if (!region)
    return seed_everywhere(job, grid);
  return s->seeding == SEED_INSIDE ? seed_inside(job, region, grid) : seed_at_points(job, region);
}

/* Takes the samples in a lumen from the seeds, and from their directions. */
static void leave_out_lumen(sonde_job* job, sonde_numbers* seeds, strain_directions* wall) {
  const bool* in_lumen = inside_outline(job, &wall->outline, wall->axis, *seeds);
  int64_t count = 0;
  for (int64_t i = 0; i < seeds->count; ++i)
    if (!in_lumen[i / 3]) {
      seeds->at[count] = seeds->at[i];
      wall->vectors.at[count++] = wall->vectors.at[i];
    }
  if (count == 0 && seeds->count > 0)
    fail(job, "All samples to follow lie inside Lumen. Draw Region round the wall.");
  seeds->count = wall->vectors.count = count;
}

static bool is_lost(const journey* trip, const tissue* points, int64_t point) {
  return isnan(column_of(trip, points, GRADIENT)[point]);
}

/* Of the points that are not lost, the one that started nearest to `place`; 0 if there is none. */
static int64_t nearest_point(sonde_job* job, const tissue* points, sonde_vector place) {
  const journey* trip = job_kept(job);
  const double* seeds = column_of(trip, &trip->first, POSITION);
  int64_t nearest = 0;
  double least = INFINITY;
  for (int64_t i = 0; i < trip->count; ++i) {
    const double apart[] = {seeds[i] - place.at[0], seeds[trip->count + i] - place.at[1],
                            seeds[2 * trip->count + i] - place.at[2]};
    if (dot(apart, apart) < least && !is_lost(trip, points, i)) {
      least = dot(apart, apart);
      nearest = i;
    }
  }
  job_poll(job);
  return nearest;
}

/* Each corner of the lumen goes with the nearest point, so that the wall does not run into it. */
static lumen_outline moved_outline(sonde_job* job, const tissue* points) {
  const journey* trip = job_kept(job);
  lumen_outline moved = {0};
  for (int64_t i = 0; trip->count > 0 && i < trip->wall.outline.edges.count; ++i) {
    lumen_edge edge = trip->wall.outline.edges.at[i];
    for (int end = 0; end < 2; ++end) {
      int64_t point = trip->anchors[2 * i + end];
      if (is_lost(trip, points, point))
        point = nearest_point(job, points, edge.ends[end]);
      for (int k = 0; k < 3 && !is_lost(trip, points, point); ++k)
        edge.ends[end].at[k] += column_of(trip, points, DISPLACEMENT + k)[point];
    }
    APPEND(job, moved.edges, edge);
  }
  return moved;
}

static void seed(sonde_job* job, const settings* s, const sonde_input* input, double time) {
  journey* trip = job_kept(job);
  const sonde_mark mark = job_mark(job);
  const sonde_motion motion = motion_of(job, &s->motion, input);
  sonde_numbers seeds = find_seeds(job, s, motion.volume.grid, time);
  strain_directions wall = {0};
  if (has_strain_array(motion.arrays, RADIAL_STRAIN_ARRAY))
    wall = wall_directions(job, &s->motion.wall, input_at(job, 2, time), motion.volume.grid, seeds);
  if (wall.outline.edges.count > 0 && (s->seeding == SEED_INSIDE || !job_has_input(job, 1)))
    leave_out_lumen(job, &seeds, &wall);
  pool_clear(&trip->pool);
  trip->wall = wall;
  job_keep(wall.outline.edges.at, &trip->pool);
  job_keep(wall.vectors.at, &trip->pool);
  trip->first = trip->now = trip->before = (tissue){0};
  trip->arrays = motion.arrays;
  trip->count = seeds.count / 3;
  /* The first, the present and the previous state of each point. */
  job_require_memory(job, 3.0 * COLUMNS * sizeof(double) * (double)trip->count);
  trip->curves.count = 0;
  job_keep(trip->curves.at = NEW(job, curve_row, 1), &trip->pool);
  job_keep(trip->first.columns = NEW(job, double, COLUMNS * trip->count), &trip->pool);
  for (int64_t i = 0; i < seeds.count; ++i)
    column_of(trip, &trip->first, POSITION + (int)(i % 3))[i / 3] = seeds.at[i];
  apply(job, &motion, (sonde_fields){0}, time, &trip->first);
  job_keep(trip->anchors = NEW(job, int64_t, 2 * wall.outline.edges.count), &trip->pool);
  for (int64_t i = 0; i < 2 * wall.outline.edges.count; ++i)
    trip->anchors[i] = nearest_point(job, &trip->first, wall.outline.edges.at[i / 2].ends[i % 2]);
  job_rewind(job, mark);
  copy_tissue(job, trip, &trip->first, &trip->now);
}

static void move(sonde_job* job, const settings* s, const sonde_input* input, double time,
                 tissue* points) {
  const sonde_mark mark = job_mark(job);
  const sonde_motion motion = motion_of(job, &s->motion, input);
  const sonde_box read = team_rank(job) == 0 ? grid_whole(motion.volume.grid) : (sonde_box){0};
  ++points->moves;
  const sonde_fields vectors = volume_fetch(job, &motion.volume, &motion.vectors, read);
  const lumen_outline lumen = moved_outline(job, points);
  const journey* trip = job_kept(job);
  apply(job, &motion, without_lumen(job, &motion, &lumen, trip->wall.axis, read, vectors), time,
        points);
  job_rewind(job, mark);
}

/* The first run goes on to the end, for the curves. Later ones go on from the kept points, or start
 * again: each step's result is computed in the same way, whatever came before. */
static void follow_series(sonde_job* job, const settings* s, sonde_numbers times, bool fresh) {
  journey* trip = job_kept(job);
  if (s->start >= times.count)
    fail(job, "StartFrame is %d, but Input has only %" PRId64 " time steps. Count them from 0.",
         s->start, times.count);
  const int64_t present = step_at(times, job_time(job));
  const int64_t wanted = sonde_max(present - s->start, 0) / trip->gap;
  const int64_t last = fresh ? (times.count - 1 - s->start) / trip->gap : wanted;
  job_release_input(job, 0);
  if (fresh) { /* the first displacement lies on the start's frame */
    sonde_input* input =
        job_pull(job, 0, times.at[sonde_min(s->start + trip->gap, times.count - 1)]);
    seed(job, s, input, times.at[s->start]);
    input_release(input);
  }
  if (trip->now.moves > wanted)
    copy_tissue(job, trip, &trip->first, &trip->now);
  const int64_t first = trip->now.moves;
  tissue ahead = {wanted, NULL};
  for (int64_t moves = first; moves < last; ++moves) {
    if (moves == wanted)
      ahead.columns = job_copy(job, trip->now.columns, COLUMNS * trip->count, sizeof(double));
    const double time = times.at[s->start + (moves + 1) * trip->gap];
    job_progress_part(job, moves - first, last - first);
    sonde_input* input = job_pull(job, 0, time);
    move(job, s, input, time, moves < wanted ? &trip->now : &ahead);
    input_release(input);
  }
  job_free(ahead.columns);
  set_output_time(job, times.at[present]);
}

static void follow_live(sonde_job* job, const settings* s, double time, bool fresh) {
  journey* trip = job_kept(job);
  if (fresh || time < trip->live_time)
    trip->live_steps = 0;
  const bool again = trip->live_steps > 0 && time == trip->live_time;
  trip->live_steps += !again;
  trip->live_time = time;
  const int since = trip->live_steps - 1 - s->start;
  if (since <= 0) {
    seed(job, s, job_input(job, 0), time);
  } else if (since % trip->gap == 0) {
    copy_tissue(job, trip, again ? &trip->before : &trip->now, again ? &trip->now : &trip->before);
    job_progress_span(job, 0.0, 1.0);
    move(job, s, job_input(job, 0), time, &trip->now);
  }
  set_output_time(job, time);
}

static void copy_lists(sonde_job* job, const journey* trip, int column, sonde_fields to) {
  const sonde_fields from = lists_of(job, trip, &trip->now, column, to.count);
  for (int k = 0; k < to.count; ++k)
    field_copy(from.at[k], to.at[k]);
}

static void write_points(sonde_job* job, const journey* trip) {
  sonde_fields positions;
  const sonde_output cloud = output_points(job, 0, trip->count, SONDE_FLOAT64, &positions);
  copy_lists(job, trip, POSITION, positions);
  for (int i = 0; i <= MOST_STRAIN_ARRAYS; ++i)
    if (has_strain_array(trip->arrays, i) || i == MOST_STRAIN_ARRAYS)
      copy_lists(job, trip, first_column(i), output_add_as(job, &cloud, point_arrays[i]));
  output_set_role(&cloud, SONDE_TENSORS, "Strain");
  if (has_strain_array(trip->arrays, RADIAL_STRAIN_ARRAY))
    output_set_role(&cloud, SONDE_SCALARS, "RadialStrain");
  else if (has_strain_array(trip->arrays, AXIAL_STRAIN_ARRAY))
    output_set_role(&cloud, SONDE_SCALARS, "AxialStrain");
}

static double* add_curve(sonde_job* job, const sonde_output* table, sonde_array_spec spec) {
  spec.type = SONDE_FLOAT64;
  return output_add_as(job, table, spec).at->data;
}

static void write_curves(sonde_job* job, const journey* trip) {
  const curve_row* rows = trip->curves.at;
  const sonde_output table = output_table(job, 1, trip->curves.count);
  double* values = add_curve(job, &table, output_spec(job, 1, "Time"));
  for (int64_t row = 0; row < trip->curves.count; ++row)
    values[row] = rows[row].time;
  for (int i = 0; i <= MOST_STRAIN_ARRAYS; ++i) {
    if (!has_strain_array(trip->arrays, i) && i < MOST_STRAIN_ARRAYS)
      continue;
    values = add_curve(job, &table, curve_arrays[i]);
    for (int64_t row = 0; row < trip->curves.count; ++row)
      for (int k = 0; k < components_of(curve_arrays[i]); ++k)
        *values++ = rows[row].means[first_column(i) + k];
  }
  if (rows[0].means[VALID] == 0.0)
    warn(job, "No point of Region lies on Input. Move it there.");
  else if (rows[trip->curves.count - 1].means[VALID] == 0.0)
    warn(job, "All points are lost on the way, as the displacement is not valid where they go. "
              "ValidFraction shows when; check FrameGap and StartFrame.");
}

/* Only steps that are used, and never the first ones, of which a tracking filter would warn. */
static double first_time(sonde_job* job, const void* untyped) {
  const sonde_numbers times = job_input_times(job, 0);
  if (times.count < 2 || job_connection(job, 0).is_live)
    return NAN;
  const int64_t gap = ((const journey*)job_kept(job))->gap;
  const int64_t start = sonde_max(((const settings*)untyped)->start, 0);
  const int64_t present = sonde_max(step_at(times, job_time(job)), start + gap);
  return times
      .at[sonde_min(gap > 0 ? present - (present - start) % gap : times.count, times.count - 1)];
}

static void run(sonde_job* job, const void* untyped) {
  const settings* s = untyped;
  journey* trip = job_kept(job);
  const double input_time = job_input(job, 0)->time;
  const sonde_numbers times = job_input_times(job, 0);
  const bool live = job_connection(job, 0).is_live && times.count > 0;
  const uint64_t stamps[] = {job_settings_stamp(job), live ? 0 : job_connection(job, 0).stamp,
                             live ? 0 : job_connection(job, 1).stamp,
                             live ? 0 : job_connection(job, 2).stamp};
  const bool fresh =
      team_any(job, !trip->is_whole || memcmp(stamps, trip->stamps, sizeof stamps) != 0);
  memcpy(trip->stamps, stamps, sizeof stamps);
  trip->gap = sonde_max(s->gap, 1);
  trip->is_whole = false;
  job_progress_span(job, 0.0, 0.0);
  if (live) {
    follow_live(job, s, isnan(input_time) ? times.at[times.count - 1] : input_time, fresh);
  } else if (times.count > 1) {
    follow_series(job, s, times, fresh);
  } else {
    seed(job, s, job_input(job, 0), 0.0);
    job_progress_span(job, 0.0, 1.0);
    move(job, s, job_input(job, 0), 1.0, &trip->now);
  }
  job_check(job, SONDE_OK); /* names the back end, also for points that were kept */
  trip->is_whole = true;
  if (job_holds_tables(job) && trip->count > 0) {
    write_points(job, trip);
    write_curves(job, trip);
  }
}

static void forget(void* trip) { pool_clear(&((journey*)trip)->pool); }

const sonde_stage_kind lagrangian_strain_stage = {
    .name = "LagrangianStrain",
    .summary = "Follow tissue and accumulate its strain.",
    .purpose = "Follow points through a time series of displacements, and get their displacement "
               "and strain since the start, with the curves of their means.",
    .help = "The first output has the moved points. The second is a table of their means at every "
            "time step, for Plot Data. Step n of the input holds the motion that ends at step n, "
            "as the tracking filters give it.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET,
                "A time series of displacements, such as either tracking filter gives."},
               {"Region", SONDE_PORT_DATA_SET,
                "Where the points start. Leave it empty to follow every sample of Input.",
                .optional = true},
               LUMEN_PORT},
    .outputs = {{"Points", SONDE_PORT_POINTS, point_arrays},
                {"Curves", SONDE_PORT_TABLE, curve_arrays, .hidden = true}},
    .run = run,
    .first_time = first_time,
    .kept_bytes = sizeof(journey),
    .forget = forget};
