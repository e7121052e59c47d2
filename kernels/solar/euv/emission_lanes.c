/* Turns a row of samples into nodes of emissivity, once for all the rays that will pass. */
#include "core/lane_quads.h"
#include "solar/euv/euv_job.h"

typedef struct table_place {
  lane_int first_quad;
  lane fraction;
} table_place;

static inline table_place place_of(lane temperature) {
  const lane coldest = lane_splat(EMISSION_COLDEST);
  const lane_int warmth =
      lane_bits(lane_clamp(temperature, coldest, lane_splat(EMISSION_HOTTEST))) -
      lane_bits(coldest);
  return (table_place){(warmth >> EMISSION_FRACTION_BITS) * (EMISSION_COLUMNS / 2),
                       lane_from_int(warmth & ((1 << EMISSION_FRACTION_BITS) - 1)) *
                           (1.0F / (1 << EMISSION_FRACTION_BITS))};
}

/* Interpolates two columns of the emission table: `column`, which is even, and the next. */
static inline void look_up(const emission_table* table, table_place place, int column,
                           lane values[2]) {
  lane quad[4];
  lane_gather_quad(table->rows[0][0], place.first_quad + column / 2, quad);
  values[0] = quad[0] + place.fraction * quad[1];
  values[1] = quad[2] + place.fraction * quad[3];
}

/* Fills the groups of the layout, or one channel and a spare. */
static inline void make_nodes(const emission_table* table, const plasma_row* row, int64_t first,
                              lane* node) {
  const euv_layout* layout = &table->layout;
  const lane zero = {0}, temperature = lane_load(row->temperature + first);
  const lane density = lane_load(row->density + first);
  const lane shining =
      lane_select(lane_and(lane_greater(temperature, lane_splat(table->minimum_temperature)),
                           lane_less_equal(density, lane_splat(table->maximum_density))),
                  density, zero);
  const table_place place = place_of(temperature);
  for (int c = 0; c < layout->channels; c += 2) {
    look_up(table, place, c, node + c);
    /* With the factors in this order, no product leaves the range of a float. */
    node[c] = shining * node[c] * shining;
    node[c + 1] = shining * node[c + 1] * shining;
  }
  if (layout->moment_group >= 0) {
    lane* moments = &node[4 * (ptrdiff_t)layout->moment_group];
    moments[0] = node[layout->weight_channel] * temperature;
    for (int axis = 0; axis < 3; ++axis)
      moments[1 + axis] = node[layout->weight_channel] * lane_load(row->vectors[axis] + first);
  }
  if (layout->absorber_group >= 0) {
    lane* absorbers = &node[4 * (ptrdiff_t)layout->absorber_group];
    look_up(table, place, SONDE_EUV_MOST_CHANNELS, absorbers);
    look_up(table, place, SONDE_EUV_MOST_CHANNELS + 2, absorbers + 2);
    for (int i = 0; i < ABSORBERS; ++i)
      absorbers[i] *= density;
  }
  node[0] = lane_select(lane_less(temperature, zero), temperature, node[0]);
}

void SONDE_VARIANT(sonde_make_emission_nodes)(const void* recipe_data, const plasma_row* row,
                                              float* nodes) {
  const emission_table* table = recipe_data;
  const int64_t floats = 4 * (int64_t)table->layout.groups;
  lane node[16] = {0};
  for (int64_t first = 0; first < row->count; first += LANE_COUNT) {
    make_nodes(table, row, first, node);
    if (floats == 0)
      lane_store(row->density + first, node[0]);
    for (int64_t value = 0; value < floats; value += 4)
      lane_scatter_quads(nodes + first * floats + value, floats, row->count - first, node + value);
  }
  if (floats == 0)
    memcpy(nodes, row->density, (size_t)row->count * sizeof *nodes);
}
