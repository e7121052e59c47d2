/* The phase graph against closed forms, a plain extended phase graph, and many point spins. */
#define _POSIX_C_SOURCE 200809L

#include "support/spins.h"

#include <stdlib.h>

static outcome by_graph(sonde_bloch_params params, sonde_waveform waveform,
                        const sonde_spins* spins) {
  return simulate_by(sonde_phase_graph_simulate, params, waveform, spins);
}

/* Its middle lies at the origin. */
static sonde_spins lattice(int64_t nx, int64_t ny, int64_t nz, const double steps[3], double t1,
                           double t2) {
  sonde_spins spins = sonde_spins_defaults();
  for (int axis = 0; axis < 3; ++axis) {
    spins.size[axis] = (int64_t[]){nx, ny, nz}[axis];
    spins.step[axis][axis] = steps[axis];
    spins.origin[axis] = -0.5 * (double)(spins.size[axis] - 1) * steps[axis];
  }
  spins.t1 = sonde_field_constant(t1);
  spins.t2 = sonde_field_constant(t2);
  return spins;
}

static sonde_spins voxel_of(double t1, double t2) {
  return lattice(1, 1, 1, (double[]){4, 4, 5}, t1, t2);
}

/* A function of the place, on the spins' lattice. */
static sonde_field map_of(const sonde_spins* spins, double (*value)(const double r[3], double c),
                          double constant) {
  const int64_t* size = spins->size;
  double* values = test_memory(size[0] * size[1] * size[2], sizeof *values);
  for (int64_t i = 0; i < size[0] * size[1] * size[2]; ++i) {
    const int64_t index[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
    double r[3];
    for (int axis = 0; axis < 3; ++axis)
      r[axis] = spins->origin[axis] + (double)index[0] * spins->step[0][axis] +
                (double)index[1] * spins->step[1][axis] + (double)index[2] * spins->step[2][axis];
    values[i] = value(r, constant);
  }
  return sonde_field_dense(values, SONDE_FLOAT64, size[0], size[1], size[2]);
}

/* So smooth that a lattice of 4 mm holds all of it. */
static double blob(const double r[3], double height) {
  return height * exp(-(pow(r[0] - 2.0, 2.0) + pow(r[1] + 1.0, 2.0)) / 72.0);
}
static double ball(const double r[3], double height) {
  return blob(r, height) * exp(-r[2] * r[2] / 72.0);
}
static double slope(const double r[3], double rate) { return rate * (r[0] + 0.3 * r[1]); }
static double around_one(const double r[3], double rate) { return 1.0 + slope(r, rate); }

static double signal_error(const double complex* signal, const double complex* truth,
                           int64_t count) {
  double error = 0.0, size = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    error += pow(cabs(signal[i] - truth[i]), 2.0);
    size += pow(cabs(truth[i]), 2.0);
  }
  return sqrt(error / size);
}

/* ---- Spoiling ---- */

/* Weigel's notation, with instantaneous pulses and one order in each repetition. */
static double complex* echoes_of_epg(gradient_echo s, double t1, double t2, double diffusivity) {
  const int pulses = s.dummies + s.lines;
  double complex(*f)[3] = test_memory(pulses + 2, sizeof *f), *echoes = test_memory(pulses, 16);
  const double flip = s.flip * SONDE_RADIANS_PER_DEGREE, tr = s.repetition_time;
  const double b = 1e-3 * pow(2.0 * SONDE_PI * s.spoiler[0], 2.0) * diffusivity;
  /* The gradient plays only after the readout. */
  const double winding = tr - s.echo_time, c = pow(cos(flip / 2), 2.0), q = sin(flip);
  f[0][2] = 1.0;
  for (int n = 0; n < pulses; ++n) {
    const double complex u = cexp(I * spoiling_phase(n) * SONDE_RADIANS_PER_DEGREE);
    for (int k = 0; k <= n; ++k) {
      const double complex p = f[k][0], m = f[k][1], z = f[k][2];
      f[k][0] = c * p + (1 - c) * u * u * m + I * q * u * z;
      f[k][1] = (1 - c) / (u * u) * p + c * m - I * q / u * z;
      f[k][2] = 0.5 * I * q * (p / u - u * m) + cos(flip) * z;
      if (k == 0)
        echoes[n] = f[0][0] / u * exp(-s.echo_time / t2);
      f[k][0] *= exp(-tr / t2 - b * (k * k * tr + (k + 1.0 / 3) * winding));
      f[k][1] *= exp(-tr / t2 - b * (k * k * tr + (1.0 / 3 - k) * winding));
      f[k][2] *= exp(-tr / t1 - b * k * k * tr);
    }
    f[0][2] += 1.0 - exp(-tr / t1);
    for (int k = 0; k <= n; ++k) {
      f[n + 1 - k][0] = f[n - k][0];
      f[k][1] = f[k + 1][1];
    }
    f[0][0] = conj(f[0][1]);
  }
  return echoes;
}

/* With voxels this wide, no gradient encodes. */
static const gradient_echo flash = {1, 217, 0, 1e9, 15.0, 1e-6, 1.96, 10.0, {0.5}};

static void spoiled_echoes_are_those_of_the_extended_phase_graph(void** state) {
  (void)state;
  const double tissues[][3] = {{830, 70, 0}, {4000, 2000, 0}, {4000, 2000, 3e-3}};
  const sonde_waveform waveform = gradient_echo_rows(flash);
  for (int tissue = 0; tissue < 3; ++tissue) {
    const double* own = tissues[tissue];
    sonde_spins spins = voxel_of(own[0], own[1]);
    spins.diffusivity[0] = sonde_field_constant(own[2]);
    const double complex* truth = echoes_of_epg(flash, own[0], own[1], own[2]);
    sonde_bloch_params params = sonde_bloch_defaults();
    assert_at_most(signal_error(by_graph(params, waveform, &spins).signal, truth, 217), 0.003);
    params.tolerance = 1e-5;
    params.precision = SONDE_FLOAT64;
    assert_at_most(signal_error(by_graph(params, waveform, &spins).signal, truth, 217), 1e-5);
  }
}

static void t2_star_shortens_a_gradient_echo_but_not_a_spin_echo(void** state) {
  (void)state;
  sonde_spins spins = voxel_of(830, 70);
  spins.t2_star = sonde_field_constant(1.0 / (1.0 / 70 + 1.0 / 20));
  const outcome o = by_graph(sonde_bloch_defaults(), gradient_echo_rows(flash), &spins);
  assert_near(cabs(o.signal[216] / echoes_of_epg(flash, 830, 70, 0)[216]), exp(-1.96 / 20), 0.003);

  row_list list = room_for_rows(303);
  add_row(&list, hard_pulse(90, 0, 1e-6));
  add_row(&list, (row){15});
  add_row(&list, hard_pulse(180, 90, 1e-6));
  for (int n = 0; n < 300; ++n)
    add_row(&list, (row){0.1, .adc = 1});
  for (int short_lived = 0; short_lived < 2; ++short_lived) {
    const double r2_prime = short_lived ? 8.0 : 0.05;
    spins.t2_star = sonde_field_constant(1.0 / (1.0 / 70 + r2_prime));
    const outcome echo = by_graph(sonde_bloch_defaults(), waveform_of(list.rows, 303), &spins);
    for (int n = 0; n < 300; ++n) {
      const double time = 15.0 + 0.1 * (n + 1);
      assert_near(cabs(echo.signal[n]), exp(-time / 70 - fabs(time - 30.0) * r2_prime), 2e-4);
    }
  }
}

static void diffusion_follows_stejskal_and_tanner(void** state) {
  (void)state;
  const double lobe = 10, apart = 30, along[3] = {0.6, -0.48, 0.64};
  const double turns = sqrt(1000.0 / (1e-3 * (apart - lobe / 3))) / (2.0 * SONDE_PI); /* b = 1000 */
  const row g = gradient_lobe(lobe, turns * along[0], turns * along[1], turns * along[2]);
  const sonde_waveform waveform =
      WAVEFORM(hard_pulse(90, 0, 0.1), g, {9.9}, hard_pulse(170, 90, 0.2), {9.9}, g, {1, .adc = 1});
  sonde_spins spins = voxel_of(0, 0);
  const double unweighted = cabs(by_graph(sonde_bloch_defaults(), waveform, &spins).signal[0]);
  assert_near(unweighted, pow(sin(85 * SONDE_RADIANS_PER_DEGREE), 2.0), 1e-4);
  spins.diffusivity[0] = sonde_field_constant(1e-3);
  assert_near(cabs(by_graph(sonde_bloch_defaults(), waveform, &spins).signal[0]) / unweighted,
              exp(-1.0), 1e-4);

  const double tensor[6] = {1.5e-3, 0.6e-3, 0.9e-3, 0.2e-3, -0.1e-3, 0.3e-3};
  double apparent = 0.0;
  spins.diffusivities = 6;
  for (int part = 0; part < 6; ++part) {
    spins.diffusivity[part] = sonde_field_constant(tensor[part]);
    apparent +=
        tensor[part] * along[part % 3] * (part < 3 ? along[part] : 2.0 * along[(part + 1) % 3]);
  }
  assert_near(cabs(by_graph(sonde_bloch_defaults(), waveform, &spins).signal[0]) / unweighted,
              exp(-1000.0 * apparent), 1e-4);
}

/* ---- Against point spins ---- */

typedef enum tissue_maps {
  NO_MAPS,
  WITH_MAPS
} tissue_maps;

/* `volume` is that of a point over that of the graph's voxel. */
static void add_tissue(sonde_spins* spins, double (*shape)(const double r[3], double c),
                       double volume, tissue_maps maps) {
  spins->proton_density = map_of(spins, shape, volume);
  if (maps == NO_MAPS)
    return;
  spins->off_resonance = map_of(spins, slope, 0.1);
  spins->b1_scale = map_of(spins, around_one, 0.004);
  sonde_field* coils = test_memory(4, sizeof *coils);
  for (int part = 0; part < 4; ++part)
    coils[part] = map_of(spins, part % 3 ? slope : around_one, 0.01 * (part + 1));
  spins->coils = 2;
  spins->sensitivities = coils;
}

static double error_against(sonde_waveform waveform, const sonde_spins* voxels,
                            const sonde_spins* points) {
  return signal_error(by_graph(sonde_bloch_defaults(), waveform, voxels).signal,
                      simulate(sonde_bloch_defaults(), waveform, points).signal,
                      sonde_waveform_sample_count(&waveform) * voxels->coils);
}

/* Spokes wind each repetition another way, and so does an encoding that is left in. */
static void incommensurate_gradients_give_the_signal_of_many_spins(void** state) {
  (void)state;
  gradient_echo sequences[] = {
      {12, 12, 4, 4.0, 40.0, 0.2, 2.0, 8.0, {0.25}, .turn = 0.26},
      {12, 12, 4, 4.0, 40.0, 0.2, 2.0, 8.0, {0.25}, .leaves_encoding = true}};
  for (int i = 0; i < 4; ++i) {
    sonde_spins voxels = lattice(13, 13, 1, (double[]){4, 4, 5}, 600, 80);
    sonde_spins points = lattice(190, 190, 1, (double[]){0.271, 0.271, 5}, 600, 80);
    add_tissue(&voxels, blob, 1.0, (tissue_maps)(i % 2));
    add_tissue(&points, blob, pow(0.271 / 4, 2.0), (tissue_maps)(i % 2));
    assert_at_most(error_against(gradient_echo_rows(sequences[i / 2]), &voxels, &points), 0.01);
  }
}

/* It is spoiled along z alone, so the points need to be dense only along that. */
static const gradient_echo slice = {8, 8, 6, 4.0, 50.0, 1.0, 2.5, 12.0, {0, 0, 1.0}, 50, 5.0};

static void flat_and_thick_voxels_have_the_slice_profile(void** state) {
  (void)state;
  const sonde_waveform waveform = gradient_echo_rows(slice);
  sonde_labels labels;
  assert_ok(sonde_labels_create(test_context(), &waveform, SONDE_PROTON_GAMMA, &labels));
  const double thickness = 1e3 * labels.slices[0].thickness;
  sonde_labels_release(&labels);
  for (tissue_maps maps = NO_MAPS; maps <= WITH_MAPS; ++maps) {
    sonde_spins points = lattice(7, 7, 331, (double[]){4, 4, 0.061}, 600, 80);
    add_tissue(&points, blob, 0.061, maps);
    const double complex* truth = simulate(sonde_bloch_defaults(), waveform, &points).signal;
    const double depths[] = {0.0, 0.7, 2.5, 11.0}; /* the first is flat */
    for (int i = 0; i < 4; ++i) {
      sonde_spins voxels = lattice(7, 7, i > 0 ? 2 + (int64_t)(20.0 / depths[i]) : 1,
                                   (double[]){4, 4, i > 0 ? depths[i] : 1.0}, 600, 80);
      add_tissue(&voxels, blob, i > 0 ? depths[i] : thickness, maps);
      assert_at_most(signal_error(by_graph(sonde_bloch_defaults(), waveform, &voxels).signal, truth,
                                  64L * voxels.coils),
                     0.005);
    }
  }
}

/* The phase runs by up to 162 degrees from row to row, which looks like changes of sign. */
static void the_slice_of_a_coarse_pulse_is_found_far_off_the_centre(void** state) {
  (void)state;
  for (int step = -9; step <= 9; ++step) {
    row_list list = room_for_rows(41);
    add_sinc(&list, hard_pulse(30, 0, 1.0), 40, 5.0, 2.5 * step);
    add_row(&list, (row){1.0, .adc = 1});
    const sonde_waveform waveform = waveform_of(list.rows, list.count);
    sonde_labels labels;
    assert_ok(sonde_labels_create(test_context(), &waveform, SONDE_PROTON_GAMMA, &labels));
    assert_near(1e3 * labels.slices[0].position, 2.5 * step, 1e-6);
    assert_near(1e3 * labels.slices[0].thickness, 5.0, 0.05);
    sonde_labels_release(&labels);
  }
}

/* The lattice is turned in place of the gradients. Its voxels are boxes along the slice's normal,
 * which blurs the ball by a little. */
static void two_oblique_slices_give_the_signal_of_many_spins(void** state) {
  (void)state;
  gradient_echo two = slice;
  two.apart = 6.0;
  two.repetition_time = 24.0;
  two.dummies = 2;
  sonde_spins points = lattice(13, 13, 701, (double[]){4, 4, 0.0437}, 600, 80);
  sonde_spins voxels = lattice(25, 25, 25, (double[]){2, 2, 2}, 600, 80);
  const double turn[3][3] = {{0.8, 0.0, -0.6}, {0.168, 0.96, 0.224}, {0.576, -0.28, 0.768}};
  for (int axis = 0; axis < 3; ++axis) {
    voxels.origin[axis] = -24.0 * (turn[0][axis] + turn[1][axis] + turn[2][axis]);
    for (int step = 0; step < 3; ++step)
      voxels.step[step][axis] = 2.0 * turn[step][axis];
  }
  add_tissue(&points, ball, 16.0 * 0.0437 / 8.0, NO_MAPS);
  add_tissue(&voxels, ball, 1.0, NO_MAPS);
  assert_at_most(error_against(gradient_echo_rows(two), &voxels, &points), 0.01);
}

/* Three slabs at right angles, of which the last two refocus, with crushers. */
static void crossed_slabs_select_a_box(void** state) {
  (void)state;
  row_list list = room_for_rows(200);
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t first = list.count;
    row pulse = hard_pulse(axis == 0 ? 90 : 180, axis == 0 ? 0 : 90, 2.0);
    pulse.use = axis == 0 ? 1 : 2;
    add_row(&list, gradient_lobe(1.0, 0, 0, axis == 0 ? 0.0 : 1.5));
    add_sinc(&list, pulse, 40, 12.0, axis == 0 ? 0.0 : 30.0);
    add_row(&list, gradient_lobe(1.0, 0, 0, axis == 0 ? -2.0 / 12.0 : 1.5));
    for (row* r = list.rows + first; axis > 0 && r < list.rows + list.count; ++r) {
      *(axis == 1 ? &r->gx : &r->gy) = r->gz;
      r->gz = 0.0;
    }
  }
  add_row(&list, (row){0.1, .adc = 1});
  const sonde_waveform waveform = waveform_of(list.rows, list.count);
  const sonde_spins voxels = lattice(24, 24, 6, (double[]){5, 5, 5}, 0, 0);
  /* The echo is a product of three profiles, each of which one line of spins gives. */
  double volume = 1.0;
  for (int axis = 0; axis < 3; ++axis) {
    sonde_spins line = spins_along_z(601, 0.0, 0.0);
    line.origin[(axis + 2) % 3] = (axis == 0 ? 0.0 : 30.0) - 30.0;
    line.step[0][(axis + 2) % 3] = 0.1;
    line.initial[1] = sonde_field_constant(axis > 0);
    line.initial[2] = sonde_field_constant(axis == 0);
    const outcome o =
        simulate(sonde_bloch_defaults(), waveform_of(list.rows + 42L * axis, 42), &line);
    double complex sum = 0.0;
    for (int i = 0; i < 601; ++i)
      sum += transverse_of(&o, i) * (i % 600 ? 0.1 : 0.05);
    volume *= cabs(sum);
  }
  assert_near(cabs(by_graph(sonde_bloch_defaults(), waveform, &voxels).signal[0]) * 125.0 / volume,
              1.0, 0.01);
}

/* Nothing leaves the band, so the graph must give what one spin in each voxel does. */
static void shims_frequencies_and_curved_readouts_act_as_on_spins(void** state) {
  (void)state;
  row_list list = room_for_rows(400);
  double *shims = test_memory(400, 8), *frequencies = test_memory(400, 8);
  for (int pulse = 0; pulse < 6; ++pulse) {
    shims[list.count] = pulse % 2;
    frequencies[list.count] = 150.0;
    add_row(&list, hard_pulse(35, 70 * pulse, 1.5));
    for (int n = 0; n < 60; ++n)
      add_row(&list, (row){0.02, .gx = 2.0 * sin(n * SONDE_PI / 15), .adc = 1});
  }
  sonde_waveform waveform = waveform_of(list.rows, list.count);
  waveform.rf_shim = shims;
  waveform.rf_frequency = frequencies;
  sonde_spins spins = lattice(21, 30, 1, (double[]){2, 2, 2}, 500, 60);
  add_tissue(&spins, blob, 1.0, WITH_MAPS);
  spins.shims = 2;
  spins.transmit = spins.sensitivities;
  spins.initial[0] = sonde_field_constant(0.3);
  FOR_EACH_PRECISION(precision) {
    sonde_bloch_params params = params_in(precision);
    params.tolerance = 1e-5;
    const outcome graph = by_graph(params, waveform, &spins),
                  points = simulate(params, waveform, &spins);
    assert_at_most(signal_error(graph.signal, points.signal, 720), 2e-5);
    for (int i = 0; i < 3 * 630; ++i)
      assert_near(graph.m[i / 3][i % 3], points.m[i / 3][i % 3], 2e-5);
  }
}

/* ---- The magnetisation, and failures ---- */

static void tags_stay_in_the_magnetization_and_a_spoiler_empties_it(void** state) {
  (void)state;
  const sonde_waveform waveform = WAVEFORM(hard_pulse(45, 0, 0.1), gradient_lobe(1, 0.06, 0, 0),
                                           hard_pulse(45, 0, 0.1), gradient_lobe(1, 0, 1.0, 0));
  sonde_spins spins = lattice(17, 3, 1, (double[]){2, 2, 2}, 0, 0);
  spins.t2 = ramp(51, 0, 0);
  spins.t2.size[0] = spins.t2.stride[1] = 17;
  spins.t2.size[1] = 3;
  ((double*)spins.t2.data)[20] = -1.0;
  const outcome o = by_graph(sonde_bloch_defaults(), waveform, &spins);
  assert_true(isnan(o.m[20][2]) && o.valid[20] == 0.0 && *sonde_context_warning(test_context()));
  for (int i = 0; i < 17; ++i) {
    assert_near(o.m[i][2], 0.5 - 0.5 * cos(2.0 * SONDE_PI * 0.06 * 2.0 * (i - 8)), 1e-5);
    assert_near(o.transverse[i], 0.0, 1e-6);
  }
}

static void states_that_outgrow_the_memory_are_refused(void** state) {
  (void)state;
  const sonde_waveform waveform = gradient_echo_rows(
      (gradient_echo){4, 2000, 0, 4.0, 60.0, 0.2, 2.0, 8.0, {0.6}, .turn = 1.94});
  const sonde_spins spins = lattice(4, 4, 1, (double[]){4, 4, 4}, 0, 0);
  const sonde_bloch_params params = sonde_bloch_defaults();
  const sonde_bloch_result result = {.signal = test_memory(8000, 16)};
  setenv("SONDE_MEMORY_MB", "300", 1);
  assert_fails(sonde_phase_graph_simulate(test_context(), &params, &waveform, &spins, &result),
               SONDE_ERROR_MEMORY, "raise Tolerance");
  unsetenv("SONDE_MEMORY_MB");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(spoiled_echoes_are_those_of_the_extended_phase_graph),
      cmocka_unit_test(t2_star_shortens_a_gradient_echo_but_not_a_spin_echo),
      cmocka_unit_test(diffusion_follows_stejskal_and_tanner),
      cmocka_unit_test(incommensurate_gradients_give_the_signal_of_many_spins),
      cmocka_unit_test(flat_and_thick_voxels_have_the_slice_profile),
      cmocka_unit_test(the_slice_of_a_coarse_pulse_is_found_far_off_the_centre),
      cmocka_unit_test(two_oblique_slices_give_the_signal_of_many_spins),
      cmocka_unit_test(crossed_slabs_select_a_box),
      cmocka_unit_test(shims_frequencies_and_curved_readouts_act_as_on_spins),
      cmocka_unit_test(tags_stay_in_the_magnetization_and_a_spoiler_empties_it),
      cmocka_unit_test(states_that_outgrow_the_memory_are_refused)};
  return RUN_TESTS(argc, argv, tests);
}
