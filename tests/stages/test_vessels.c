/* Doppler of a thin vessel on tetrahedra, on several ranks and with failing allocations. */
#include "support.h"

#include "filters/core/mesh.h"

enum {
  CELLS = 4 * 6 * 8, /* a square duct of 2 x 2 x 8 boxes */
  POINTS = 3 * 3 * 9
};

typedef struct duct {
  int64_t offsets[CELLS + 1], corners[4 * CELLS];
  uint8_t types[CELLS];
} duct;

static bool give_cells(void* user, void* mesh, int64_t first, int64_t count, sonde_cells* cells) {
  (void)user, (void)count;
  const duct* own = mesh;
  *cells = (sonde_cells){own->offsets + first, own->corners, own->types + first};
  return true;
}

/* Plug flow of 0.2 m/s towards the probe and 0.3 m/s across, in a duct 0.12 mm wide. A rank gets
 * every `ranks`th cell. */
static sonde_data* duct_flow(int rank, int ranks, duct* mesh) {
  double points[POINTS][3], velocities[POINTS][3];
  for (int i = 0; i < POINTS; ++i) {
    const int row = i / 3 % 3, slice = i / 9;
    const double across = 0.06 * (i % 3 - 1), along = 0.75 * (slice - 4);
    memcpy(points[i], (double[]){along, 0.06 * (row - 1), 10 - along * 2 / 3 + across},
           sizeof *points);
    memcpy(velocities[i], (double[]){0.3, 0, -0.2}, sizeof *velocities);
  }
  static const int steps[6][2] = {{1, 3}, {1, 9}, {3, 1}, {3, 9}, {9, 1}, {9, 3}};
  int64_t count = 0;
  for (int cell = rank; cell < CELLS; cell += ranks, ++count) {
    const int box = cell / 6, first = box % 2 + box / 2 % 2 * 3 + box / 4 * 9;
    const int* step = steps[cell % 6];
    memcpy(mesh->corners + 4 * count,
           (int64_t[]){first, first + step[0], first + step[0] + step[1], first + 13},
           sizeof(int64_t[4]));
    mesh->offsets[count] = 4 * count, mesh->offsets[count + 1] = 4 * count + 4;
    mesh->types[count] = CELL_TETRAHEDRON;
  }
  sonde_data* data = sonde_data_create();
  sonde_data_add_points(data, sonde_array_copy("", SONDE_FLOAT64, 3, POINTS, points), count, 3);
  sonde_data_add_array(data, 0, SONDE_ON_POINTS,
                       sonde_array_copy("Velocity", SONDE_FLOAT64, 3, POINTS, velocities));
  sonde_data_set_mesh(data, 0, mesh, NULL);
  return data;
}

static sonde_stage* listening_stage(const sonde_host* ranks, duct* mesh) {
  sonde_host host = ranks ? *ranks : (sonde_host){.bytes = sizeof host, .ranks = 1};
  host.cells = give_cells;
  sonde_stage* probe =
      stage_of_case(&(stage_case){"Transducer", "Elements=24 1;Frequency=5;Cycles=6;Focus=0 0 10"});
  sonde_stage* stage =
      stage_of_case(&(stage_case){"Doppler", "Pulses=32;Spectra=1;Scatterers=300"});
  assert_int_equal(sonde_stage_run(probe, NULL), SONDE_OK);
  sonde_data* flow = duct_flow(host.rank, host.ranks, mesh);
  sonde_stage_set_host(stage, &host);
  sonde_stage_set_input(stage, 0, flow);
  sonde_stage_set_input(stage, 1, sonde_stage_output(probe, 0));
  sonde_data_release(flow);
  sonde_stage_destroy(probe);
  return stage;
}

static double mean_velocity(const sonde_stage* stage) {
  const sonde_data* table = sonde_stage_output(stage, 1);
  return array_number(sonde_data_find(table, 0, SONDE_ON_POINTS, "MeanVelocity"), 0);
}

static void listen_on_a_rank(const sonde_host* host, void* mean) {
  duct mesh;
  sonde_stage* stage = listening_stage(host, &mesh);
  if (sonde_stage_run(stage, NULL) == SONDE_OK && host->rank == 0)
    *(double*)mean = mean_velocity(stage);
  sonde_stage_destroy(stage);
}

static void ranks_may_hold_scattered_cells(void** state) {
  (void)state;
  double means[2] = {NAN, NAN};
  on_ranks(1, listen_on_a_rank, &means[0]);
  on_ranks(3, listen_on_a_rank, &means[1]);
  assert_true(fabs(means[0] - 0.2) < 0.01);
  assert_true(fabs(means[1] - means[0]) < 1e-5);
}

static void any_allocation_may_fail(void** state) {
  (void)state;
  duct mesh;
  sonde_stage* stage = listening_stage(NULL, &mesh);
  for (int64_t number = 1, left = 0; left <= 0; number += 1 + number / 8) {
    fail_allocation(number);
    const sonde_status status = sonde_stage_run(stage, NULL);
    left = fail_allocation(0);
    assert_true(status == SONDE_OK ? fabs(mean_velocity(stage) - 0.2) < 0.01
                                   : status == SONDE_ERROR_MEMORY && left <= 0);
  }
  sonde_stage_destroy(stage);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(ranks_may_hold_scattered_cells),
                                     cmocka_unit_test(any_allocation_may_fail)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
