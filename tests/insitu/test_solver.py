"""The example's MHD solver, against exact solutions, jump conditions and conservation laws."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from harness.launch import finish, on_ranks

X, RHO, V, B, P = slice(0, 3), 3, slice(4, 7), slice(7, 10), 10


@pytest.fixture
def solve(program, tmp_path):
    def cells(name, count, time, ranks=1):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        finish(on_ranks(ranks, program("mhd_problems"), name, count, time, folder))
        rows = np.concatenate([np.fromfile(path).reshape(-1, 12) for path in folder.iterdir()])
        return rows[np.lexsort(rows[:, X].round(9).T)]

    return cells


def energy(cells, gamma):
    kinetic = cells[..., RHO] * (cells[..., V] ** 2).sum(-1) / 2
    return cells[..., P] / (gamma - 1) + kinetic + (cells[..., B] ** 2).sum(-1) / 2


def test_alfven_wave_converges_at_second_order(solve):
    errors = []
    for count in (16, 32):
        cells = solve("wave", count, 0.25)
        phase = 2 * np.pi * (cells[:, X] @ [1, 2, 2] / 3 + 0.25)
        wave = (
            0.1 * (np.outer(np.sin(phase), [2, 1, -2]) + np.outer(np.cos(phase), [-2, 2, -1])) / 3
        )
        errors.append(np.abs(cells[:, B] - np.array([1, 2, 2]) / 3 - wave).mean())
    order = np.log2(errors[0] / errors[1])
    print(f"errors {errors}, order {order:.2f}")
    assert order > 1.8
    assert errors[1] < 1e-3


def test_brio_wu_tube_obeys_the_jump_conditions(solve):
    tube = solve("tube", 800, 0.1, ranks=2)[:800]

    def near(x):
        return tube[np.abs(tube[:, 0] - x) < 0.01].mean(0)

    def conserved_and_flux(w):
        rho, v, b = w[RHO], w[V], w[B]
        pressure, total = w[P] + b @ b / 2, energy(w, 2)
        momentum_flux = rho * v[0] * v - b[0] * b + [pressure, 0, 0]
        energy_flux = (total + pressure) * v[0] - b[0] * (v @ b)
        flux = [rho * v[0], *momentum_flux, b[1] * v[0] - b[0] * v[1], energy_flux]
        return np.array([rho, *(rho * v), b[1], total]), np.array(flux)

    # Left to right: rarefaction, compound wave, contact, slow shock, rarefaction.
    first, second, third, fourth = near(-0.06), near(0.02), near(0.1), near(0.23)
    assert first[P] / first[RHO] ** 2 == pytest.approx(1.0, rel=5e-3)
    assert fourth[P] / fourth[RHO] ** 2 == pytest.approx(0.1 / 0.125**2, rel=5e-3)
    np.testing.assert_allclose(second[4:11], third[4:11], atol=0.01)
    assert second[RHO] > 2.5 * third[RHO] and first[B][1] > 0 > second[B][1]

    (behind, flux_behind), (ahead, flux_ahead) = map(conserved_and_flux, (third, fourth))
    shock = tube[np.nonzero(tube[:, P] > (third[P] + fourth[P]) / 2)[0][-1], 0] + 0.5 / 800
    np.testing.assert_allclose(shock / 0.1 * (behind - ahead), flux_behind - flux_ahead, atol=0.01)
    assert tube[:, RHO].mean() == pytest.approx(0.5625, rel=1e-10)


def test_divergence_decays(solve):
    def divergence(cells):
        field = cells[:, B].reshape(16, 16, 16, 3)
        return np.abs(sum(np.gradient(field[..., i], axis=2 - i) for i in range(3))).max()

    assert divergence(solve("monopoles", 16, 1)) < 0.05 * divergence(solve("monopoles", 16, 0))


def test_gravity_conserves_mass_and_energy_on_any_ranks(solve):
    start, end = solve("falling", 16, 0), solve("falling", 16, 1)
    assert end[:, RHO].sum() == pytest.approx(start[:, RHO].sum(), rel=1e-12)
    totals = [(energy(cells, 1.4) + cells[:, RHO] * cells[:, 2]).sum() for cells in (start, end)]
    assert totals[1] == pytest.approx(totals[0], rel=1e-12)
    assert end[:, RHO] @ end[:, 2] < start[:, RHO] @ start[:, 2]
    np.testing.assert_allclose(solve("falling", 16, 1, ranks=4), end, atol=1e-12)
