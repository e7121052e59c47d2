#include "scenario.h"

#include <math.h>

static const double pi = 3.14159265358979323846;
static const double gas_constant = 6.4e7, gravity = 2.74e4, heat_capacity_ratio = 5.0 / 3;
static const double top_temperature = 2e4, top_density = 2e-6;
static const double width = 2e9, height = 4e8;
static const double field_gauss = 60, mass_flux = 1.5; /* g/cm^2/s */

/* Waves with scattered phases, each without divergence and normal to the walls. */
static void add_patchy_field(const double position[3], double field[3]) {
  const double kz = pi / height, level = kz * position[2];
  for (int i = -4; i <= 4; ++i)
    for (int j = 1; j <= 4; ++j) {
      const double kx = 2 * pi * i / width, ky = 2 * pi * j / width, k = hypot(kx, ky);
      const double phase = kx * position[0] + ky * position[1] + 977.0 * i * j * j + 31.0 * i * i;
      const double size = field_gauss / sqrt(4 * pi) / 4;
      const double spread = size * sin(level) * sin(phase) * kz / (k * k);
      field[0] += spread * kx;
      field[1] += spread * ky;
      field[2] += size * cos(level) * cos(phase);
      /* A part that is the same at all heights, and a twist, set the components apart. */
      field[2] += size * cos(phase + 7.0 * j + 3.0 * i * j);
      const double twist = size * sin(level) * cos(phase + 5.0 * j * j) / k;
      field[0] -= twist * ky;
      field[1] += twist * kx;
    }
}

static state overturning(const double position[3]) {
  const double index = 1 / (heat_capacity_ratio - 1); /* of the adiabatic polytrope */
  const double temperature =
      top_temperature + gravity / gas_constant / (index + 1) * (height - position[2]);
  const double density = top_density * pow(temperature / top_temperature, index);
  state gas = {{[RHO] = density, [P] = density * gas_constant * temperature}};
  const double k = 2 * pi / width, kz = pi / height, speed = mass_flux / density;
  for (int axis = 0; axis < 2; ++axis) {
    gas.q[V + axis] = -speed * cos(kz * position[2]) * sin(k * position[axis]);
    gas.q[V + 2] += speed * k / kz * sin(kz * position[2]) * cos(k * position[axis]);
  }
  add_patchy_field(position, gas.q + B);
  return gas;
}

scenario overturning_cell(int columns) {
  return (scenario){.problem = {.cells = {columns, columns, 16},
                                .size = {width, width, height},
                                .boundaries = {PERIODIC, PERIODIC, WALL},
                                .gamma = heat_capacity_ratio,
                                .gravity = gravity,
                                .initial = overturning},
                    .gas_constant = gas_constant,
                    .steps = 60};
}
