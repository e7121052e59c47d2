"""Times MRzeroCore on the benchmark's FLASH, at the loosest thresholds that are good to 0.5%."""

import json
import sys
import time
from pathlib import Path

import MRzeroCore as mr0
import numpy as np
import torch

GAMMA = 42.577478
VOXEL = 4e-3
folder = Path(sys.argv[1])
torch.set_num_threads(1)


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)


duration, b1x, b1y, *gradient, adc, adc_phase = np.load(folder / "graph_waveform.npy")
moments = GAMMA * duration[:, None] * np.transpose(gradient)
pulses = np.flatnonzero(np.hypot(b1x, b1y))
sequence = mr0.Sequence(normalized_grads=False)
for pulse, end in zip(pulses, [*pulses[1:], len(duration)]):
    rows = slice(pulse + 1, end)
    times, wound, sampled = duration[rows], moments[rows], adc[rows]
    if not sampled.any():  # the peer's time grows with the events, so a dummy gets only one
        times, wound, sampled = times.sum(keepdims=True), wound.sum(0, keepdims=True), [0]
    repetition = sequence.new_rep(len(times))
    repetition.pulse.angle = tensor(
        2e-3 * np.pi * GAMMA * np.hypot(b1x, b1y)[pulse] * duration[pulse]
    )
    repetition.pulse.phase = tensor(np.arctan2(b1y, b1x)[pulse])
    repetition.event_time[:] = tensor(1e-3 * times)
    repetition.gradm[:] = tensor(wound)
    repetition.adc_usage[:] = torch.tensor(sampled)
    repetition.adc_phase[:] = -np.radians(adc_phase[pulse + 2])

maps = np.load(folder / "graph_maps.npy")
density, t1, t2, off_resonance, b1 = (tensor(values.ravel()) for values in maps)
side = maps.shape[-1]
y, x = (np.mgrid[:side, :side].reshape(2, -1) - side // 2) * VOXEL
ones = torch.ones_like(density)
phantom = mr0.SimData(
    density, t1 / 1e3, t2 / 1e3, 1e6 * ones, 0 * ones, off_resonance,
    b1[None].cfloat(), ones[None].cfloat(),
    size=tensor([side * VOXEL, side * VOXEL, VOXEL]),
    affine=torch.eye(4),
    voxel_pos=tensor(np.transpose([x, y, 0 * x])),
    nyquist=tensor([0.502 / VOXEL] * 3),
    dephasing_func=lambda k, nyquist: (k.abs() <= nyquist).all(1).float(),
)  # fmt: skip

truth = np.load(folder / "graph_signal.npy") @ [1, 1j]
for threshold in (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5):
    start = time.perf_counter()
    graph = mr0.compute_graph(sequence, phantom, 1000, threshold / 10)
    signal = mr0.execute_graph(graph, sequence, phantom, threshold, threshold, print_progress=False)
    seconds = time.perf_counter() - start
    error = np.linalg.norm(-signal.numpy().ravel() - truth) / np.linalg.norm(truth)
    if error <= 5e-3:
        break
result = {"workload": "Phase graph, 64 x 64 FLASH", "peer": "MRzeroCore", "items": side**2}
note = f"error {error:.1e} at thresholds of {threshold:g}"
print(json.dumps({**result, "seconds": seconds, "note": note}))
