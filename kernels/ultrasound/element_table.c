#include "ultrasound/element_table.h"

#include "core/gpu_holdings.h"
#include "core/parallel.h"
#include "ultrasound/gauss_rule.h"
#include "ultrasound/probe.h"

#include <string.h>

enum {
  KERNEL_TAPS = 6,
  KERNEL_ROOM = 8, /* whole vectors */
  KERNEL_FRACTIONS = 32,
  PANEL_NODES = 16,
  ROW_MARGIN = 12, /* holds the kernel's ends, and the filter that finds the slant */
  MOST_FLOATS = 8 << 20
};

/* A panel's nodes give the mean of exp(i phase u) to 1e-3 up to this phase. */
#define PANEL_PHASE 22.0
/* The widest strip whose response fits STRIP_TAPS, with one to spare. */
#define STRIP_BINS 11.5
#define MOST_TILT 1.2

static double wavenumber(const propagation* medium) {
  return 2.0 * SONDE_PI * medium->bins_per_mm / BINS_PER_PERIOD;
}

/* The two coordinates of the table, as locate_strips() finds them. */
static double sag_at(double half_height, double distance) {
  return hypot(distance, half_height) - distance;
}
static double tilt_at(double tangent) { return 2.0 * tangent / (1.0 + hypot(1.0, tangent)); }

static double row_of(table_axis axis, double value) {
  return axis.scale * (sqrt(1.0 + axis.rate * value) - 1.0);
}
static double value_at(table_axis axis, double row) {
  return (pow(1.0 + row / axis.scale, 2) - 1.0) / axis.rate;
}

/* No part of the element moves by more than `phase` radians for each unit of the value. The first
 * step is then 0.1 radians, and the steps have doubled after 9 radians. */
static table_axis axis_for(double phase) { return (table_axis){60.0F, (float)(phase / 3.0)}; }

/* A row counts from the mean arrival, which is a third of the sag after that from the centre. */
static strip_table lay_out(const sonde_probe* probe, const propagation* medium,
                           table_domain domain) {
  const element_shape* shape = &probe->shape;
  const double half = shape->half[1];
  strip_table table = {.half_height = (float)half,
                       .sag = axis_for(wavenumber(medium) * 0.6),
                       .tilt = axis_for(wavenumber(medium) * half)};
  table.sags = (int32_t)row_of(table.sag, sag_at(half, domain.least_across)) + 2;
  table.tilts = (int32_t)row_of(table.tilt, tilt_at(domain.most_tangent)) + 2;
  const double lens = fabs(shape->lens_curvature) * half * half * medium->bins_per_us;
  const double sag = value_at(table.sag, table.sags - 1);
  const double path =
      fmin(half * value_at(table.tilt, table.tilts - 1) + 0.75 * sag, half + sag / 3.0);
  table.centre = ((int32_t)fmin(path * medium->bins_per_mm + lens, 1e6) + ROW_MARGIN + 4) & ~3;
  table.stride = 2 * table.centre + STRIP_TAPS + SONDE_WIDEST_LANE; /* a reader runs on that far */
  return table;
}

static bool fits_memory(const sonde_probe* probe, const propagation* medium, table_domain domain) {
  const strip_table table = lay_out(probe, medium, domain);
  return (int64_t)table.sags * table.tilts * table.stride <= MOST_FLOATS;
}

table_domain sonde_table_domain(const sonde_probe* probe, const propagation* medium) {
  const element_shape* shape = &probe->shape;
  const double half = shape->half[1], wavelength = BINS_PER_PERIOD / medium->bins_per_mm;
  const double strips = ceil(2.0 * shape->half[0] * medium->bins_per_mm / STRIP_BINS);
  if (shape->is_ellipse || half < wavelength || strips * (double)probe->info.elements > 1e6)
    return (table_domain){0};
  /* Steps of over 0.45 radians would show, and so would the slant's change along the height. */
  const double most_phase = 57.0, sag = fmin(0.4 * most_phase / wavenumber(medium), 0.3 * half);
  const double tilt = fmin(most_phase / (wavenumber(medium) * half), MOST_TILT);
  const table_domain domain = {
      (int32_t)strips, (float)fmax((half * half - sag * sag) / (2.0 * sag), 6.0 * wavelength),
      (float)(tilt / (1.0 - 0.25 * tilt * tilt))};
  return fits_memory(probe, medium, domain) ? domain : (table_domain){0};
}

/* What is known of a row before the cells round it are made. */
typedef struct row_note {
  int32_t first, end;
  float slant;
} row_note;

typedef struct tabulation {
  strip_table layout;
  const propagation* medium;
  const element_shape* shape;
  double highest_wavenumber;
  float panel_place[PANEL_NODES], panel_weight[PANEL_NODES];
  float kernel[KERNEL_FRACTIONS + 1][KERNEL_ROOM];
  float* rows;
  row_note* notes;
} tabulation;

/* Gauss's trigonometric interpolation, which is exact at three frequencies that span the band. The
 * strip's spline is then the only droop, and the monopoles' pulse serves unchanged. */
static void make_kernel(double highest, float kernel[KERNEL_FRACTIONS + 1][KERNEL_ROOM]) {
  const double angle = SONDE_PI / BINS_PER_PERIOD * highest / 2.5;
  for (int fraction = 0; fraction <= KERNEL_FRACTIONS; ++fraction)
    for (int tap = 0; tap < KERNEL_TAPS; ++tap) {
      const double place = 2.0 + (double)fraction / KERNEL_FRACTIONS;
      double weight = 1.0;
      for (int other = 0; other < KERNEL_TAPS; ++other)
        weight *= other == tap ? 1.0 : sin(angle * (place - other)) / sin(angle * (tap - other));
      kernel[fraction][tap] = (float)weight;
    }
}

/* Passes the centre frequency, and neither 0 nor its second and third harmonic. */
static inline float in_band(const float* at) {
  const float near = at[-1] + 2.0F * at[0] + at[1];
  return 2.0F * near - (at[-5] + 2.0F * at[-4] + at[-3]) - (at[3] + 2.0F * at[4] + at[5]);
}

/* The strip's width is seen under a sine that is r / d of that at its centre. The slant is the one
 * value of this ratio that fits the whole row best. */
static float best_slant(const float* row, const float* slanted, row_note note) {
  float both = 0.0F, own = 1e-30F;
#pragma omp simd reduction(+ : both, own)
  for (int32_t i = note.first - 4; i < note.end + 4; ++i) {
    const float wave = in_band(row + i);
    both += wave * in_band(slanted + i);
    own += wave * wave;
  }
  return both / own;
}

/* A row's place in the table, and the steps to its neighbours. */
typedef struct row_place {
  double sag, tilt, sag_step, tilt_step;
} row_place;

/* The arrivals from one panel of the height. */
typedef struct panel_arrivals {
  float place[PANEL_NODES], amplitude[PANEL_NODES], slant[PANEL_NODES];
} panel_arrivals;

/* What those depend on, in units of half the height. */
typedef struct row_geometry {
  float inverse_distance, sine, lens, bins, centre, loss;
  float tilt_loss, sag_loss;
} row_geometry;

static void find_arrivals(const tabulation* job, row_geometry row, int panel, int panels,
                          panel_arrivals* restrict found) {
  const float length = 1.0F / (float)panels, middle = (float)(2 * panel + 1) * length - 1.0F;
  const float soft = job->medium->soft_baffle ? 1.0F : 0.0F;
  float paths[PANEL_NODES];
#pragma omp simd
  for (int i = 0; i < PANEL_NODES; ++i) {
    const float y = middle + length * job->panel_place[i];
    const float rise = y * (y * row.inverse_distance - 2.0F * row.sine);
    const float ratio = sqrtf(1.0F + rise * row.inverse_distance), slant = 1.0F / ratio;
    const float bend = y * y * (1.0F - row.sine * row.sine) - 1.0F / 3.0F;
    paths[i] = rise / (1.0F + ratio);
    found->place[i] = (paths[i] + row.lens * y * y) * row.bins + row.centre;
    found->slant[i] = slant;
    found->amplitude[i] = job->panel_weight[i] * length * slant * (1.0F + soft * (slant - 1.0F)) *
                          (1.0F + row.tilt_loss * y * y + row.sag_loss * bend * bend);
  }
  for (int i = 0; i < PANEL_NODES && row.loss > 0.0F; ++i)
    found->amplitude[i] *= expf(paths[i] * -row.loss);
}

static row_note fill_row(const tabulation* job, row_place at, float* row, float* slanted) {
  const propagation* medium = job->medium;
  const double half = job->shape->half[1], sine = at.tilt / (1.0 + 0.25 * at.tilt * at.tilt);
  const row_geometry geometry = {
      (float)(2.0 * at.sag * half / (half * half - at.sag * at.sag)), (float)sine,
      (float)(job->shape->lens_curvature * half * medium->bins_per_us / medium->bins_per_mm),
      (float)(half * medium->bins_per_mm),
      (float)(job->layout.centre - at.sag / 3.0 * medium->bins_per_mm),
      (float)(half * medium->loss),
      /* Reading linearly between rows loses a twelfth of the squared step of phase, on average. */
      (float)(pow(wavenumber(medium) * half * at.tilt_step, 2) * (1.0 - sine * sine) / 12.0),
      (float)(pow(wavenumber(medium) * at.sag_step, 2) / 12.0)};
  const double slope = fmin(sine + geometry.inverse_distance, 1.0) + 2.0 * fabsf(geometry.lens);
  const int panels = (int)(job->highest_wavenumber * half * slope / PANEL_PHASE) + 1;
  row_note note = {job->layout.stride, 0, 1.0F};
  float least_slant = INFINITY, greatest_slant = 0.0F;
  for (int panel = 0; panel < panels; ++panel) {
    panel_arrivals found;
    find_arrivals(job, geometry, panel, panels, &found);
    for (int turn = 0; turn < PANEL_NODES; ++turn) {
      const int i = turn * 7 % PANEL_NODES; /* neighbours would wait for each other's stores */
      const int32_t steps = (int32_t)(found.place[i] * KERNEL_FRACTIONS);
      const int32_t first = steps / KERNEL_FRACTIONS - 2;
      const float* before = job->kernel[steps % KERNEL_FRACTIONS];
      const float* after = job->kernel[steps % KERNEL_FRACTIONS + 1];
      const float beyond = found.place[i] * KERNEL_FRACTIONS - (float)steps;
      const float amplitude = found.amplitude[i], slant = found.slant[i];
#pragma omp simd
      for (int k = 0; k < KERNEL_ROOM; ++k) {
        const float value = amplitude * (before[k] + beyond * (after[k] - before[k]));
        row[first + k] += value;
        slanted[first + k] += value * slant;
      }
      note.first = (int32_t)sonde_min(note.first, first);
      note.end = (int32_t)sonde_max(note.end, first + KERNEL_TAPS);
      least_slant = slant < least_slant ? slant : least_slant;
      greatest_slant = slant > greatest_slant ? slant : greatest_slant;
    }
  }
  note.slant = fminf(fmaxf(best_slant(row, slanted, note), least_slant), greatest_slant);
  return note;
}

static void fill_rows(const void* untyped, int64_t task, void* scratch) {
  const tabulation* job = untyped;
  const strip_table* layout = &job->layout;
  const double tilt = (double)task;
  for (int32_t sag = 0; sag < layout->sags; ++sag) {
    const int64_t node = task * layout->sags + sag;
    const size_t bytes = (size_t)layout->stride * sizeof(float);
    const row_place at = {value_at(layout->sag, sag), value_at(layout->tilt, tilt),
                          value_at(layout->sag, sag + 0.5) - value_at(layout->sag, sag - 0.5),
                          value_at(layout->tilt, tilt + 0.5) - value_at(layout->tilt, tilt - 0.5)};
    job->notes[node] = fill_row(job, at, memset(job->rows + node * layout->stride, 0, bytes),
                                memset(scratch, 0, bytes));
  }
}

static void fill_cells(const strip_table* layout, const row_note* notes, float* cells) {
  for (int64_t node = 0; node + layout->sags + 1 < (int64_t)layout->sags * layout->tilts; ++node) {
    row_note all = {layout->stride, 0, 0.0F};
    for (int corner = 0; corner < 4; ++corner) {
      const row_note* note = &notes[node + corner % 2 + corner / 2 * layout->sags];
      all.first = (int32_t)sonde_min(all.first, note->first);
      all.end = (int32_t)sonde_max(all.end, note->end);
      all.slant += 0.25F * note->slant;
    }
    memcpy(cells + 4 * node, (float[4]){(float)all.first, (float)(all.end - all.first), all.slant},
           sizeof(float[4]));
  }
}

/* A strip of an absent element, or beyond the last, has no area and lies on one that is there. */
static void fill_strips(const sonde_probe* probe, const strip_table* layout, float* columns) {
  const int32_t each = layout->strips_in_element;
  for (int64_t strip = 0; strip < layout->column_length; ++strip) {
    const int64_t index = sonde_min(strip / each, probe->info.elements - 1);
    const bool is_there = index == strip / each && probe->elements[index].area > 0.0;
    const probe_element* element = &probe->elements[is_there ? index : probe->element_of[0]];
    const double x = probe->shape.half[0] * ((double)(2 * (strip % each) + 1) / each - 1.0);
    const double values[STRIP_COLUMNS] = {[STRIP_X] = element->centre[0] + x * element->normal[2],
                                          [STRIP_Y] = element->centre[1],
                                          [STRIP_Z] = element->centre[2] - x * element->normal[0],
                                          [STRIP_NORMAL_X] = element->normal[0],
                                          [STRIP_NORMAL_Z] = element->normal[2],
                                          [STRIP_AREA] = is_there ? element->area / each : 0.0,
                                          [STRIP_ELEMENT] = (double)index};
    for (int column = 0; column < STRIP_COLUMNS; ++column)
      columns[column * layout->column_length + strip] = (float)values[column];
  }
}

/* Grazing rays alone have a sine above this, and are allowed a larger error. */
#define USUAL_SINE 0.9

static void place_nodes(const sonde_probe* probe, const propagation* medium, strip_table* table) {
  const double half = probe->shape.half[0] / table->strips_in_element;
  table->nodes =
      gauss_count(USUAL_SINE * wavenumber(medium) * band_edge(&probe->info.emission) * half);
  for (int i = 0; i < table->nodes; ++i) {
    const gauss_node node = gauss_node_of(table->nodes, i);
    table->node_place[i] = (float)(half * node.place);
    table->node_weight[i] = (float)node.weight;
  }
}

static sonde_status build(sonde_context* context, const sonde_probe* probe, table_domain domain,
                          element_table* made) {
  strip_table* table = made->strips;
  *table = lay_out(probe, &made->medium, domain);
  table->lens = (float)probe->shape.lens;
  table->mean_lens = (float)probe->elements[probe->element_of[0]].lens_delay;
  table->per_area = (float)(1.0 / probe->elements[probe->element_of[0]].area);
  const int64_t rows = (int64_t)table->sags * table->tilts;
  table->cells = (int32_t)rows * table->stride;
  made->floats = table->cells + 4 * rows;
  for (int cut = 0; cut < STRIP_CUTS; ++cut) {
    table[cut] = *table;
    table[cut].strips_in_element = domain.strips * (cut + 1);
    table[cut].column_length =
        table[cut].strips_in_element * (int32_t)probe->info.elements + SONDE_WIDEST_LANE;
    table[cut].columns = (int32_t)made->floats;
    made->floats += STRIP_COLUMNS * (int64_t)table[cut].column_length;
    place_nodes(probe, &made->medium, &table[cut]);
  }
  float* const values = sonde_allocate(context, made->floats, sizeof(float));
  for (int cut = 0; cut < STRIP_CUTS; ++cut)
    table[cut].values = values;
  const double edge = band_edge(&probe->info.emission);
  tabulation job = {*table,
                    &made->medium,
                    &probe->shape,
                    wavenumber(&made->medium) * fmin(edge + 0.3, 2.0),
                    .rows = table->values,
                    .notes = sonde_allocate(context, rows, sizeof(row_note))};
  for (int i = 0; i < PANEL_NODES; ++i) {
    const gauss_node node = gauss_node_of(PANEL_NODES, i);
    job.panel_place[i] = (float)node.place, job.panel_weight[i] = (float)node.weight;
  }
  make_kernel(edge + 0.07, job.kernel);
  sonde_progress_span(context, context->reached, context->reached);
  const sonde_status status =
      table->values && job.notes
          ? sonde_parallel_for(context, table->tilts, (size_t)table->stride * sizeof(float),
                               fill_rows, &job)
          : SONDE_ERROR_MEMORY;
  if (status == SONDE_OK) {
    memset(table->values + table->cells, 0, (size_t)rows * sizeof(float[4]));
    fill_cells(table, job.notes, table->values + table->cells);
    for (int cut = 0; cut < STRIP_CUTS; ++cut)
      fill_strips(probe, &table[cut], table->values + table[cut].columns);
  }
  sonde_free(job.notes);
  return status;
}

/* Threads that use one probe at once each get a table, and the probe keeps the last one back. */
static element_table* exchange_table(const sonde_probe* probe, element_table* table) {
  return __atomic_exchange_n(&((sonde_probe*)probe)->table, table, __ATOMIC_ACQ_REL);
}

sonde_status sonde_borrow_table(sonde_context* context, const sonde_probe* probe,
                                const propagation* medium, table_domain needed,
                                element_table** table) {
  element_table* kept = exchange_table(probe, NULL);
  const bool fits_medium =
      kept && kept->medium.bins_per_mm == medium->bins_per_mm && kept->medium.loss == medium->loss;
  *table = kept;
  if (fits_medium && kept->least_across <= needed.least_across &&
      kept->most_tangent >= needed.most_tangent)
    return SONDE_OK;
  /* The table only grows, and by a little more than is needed, since scatterers move. */
  table_domain domain = sonde_table_domain(probe, medium);
  domain.least_across = fmaxf(domain.least_across, fminf(0.9F * needed.least_across,
                                                         fits_medium ? kept->least_across : 1e9F));
  domain.most_tangent = fminf(domain.most_tangent, fmaxf(1.1F * needed.most_tangent,
                                                         fits_medium ? kept->most_tangent : 0.0F));
  sonde_destroy_table(kept);
  *table = sonde_allocate(context, 1, sizeof **table);
  if (!*table)
    return SONDE_ERROR_MEMORY;
  **table = (element_table){
      .medium = *medium, .least_across = domain.least_across, .most_tangent = domain.most_tangent};
  const double from = context->span_from, to = context->span_to;
  const sonde_status status = build(context, probe, domain, *table);
  sonde_progress_span(context, from, to);
  if (status != SONDE_OK) {
    sonde_destroy_table(*table);
    *table = NULL;
  }
  return status;
}

void sonde_return_table(const sonde_probe* probe, element_table* table) {
  if (table)
    sonde_destroy_table(exchange_table(probe, table));
}

void sonde_destroy_table(element_table* table) {
  if (!table)
    return;
  sonde_gpu_release(table->on_gpu, table->gpu_era);
  sonde_free(table->strips[0].values);
  sonde_free(table);
}
