"""Files of ultrasound channel data, with the echoes of point targets by each toolbox's formula."""

from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np
from scipy.io import savemat

SPEED, FREQUENCY = 1540.0, 4e6


def row(count=32, pitch=0.3e-3, radius=np.inf):
    """x, y, z and azimuth, with a convex array's apex at the origin."""
    along = pitch * (np.arange(count) - (count - 1) / 2)
    if np.isinf(radius):
        return np.stack([along, 0 * along, 0 * along, 0 * along])
    angle = along / pitch * 2 * np.arcsin(pitch / 2 / radius)
    return np.stack([radius * np.sin(angle), 0 * along, radius * (np.cos(angle) - 1), angle])


@dataclass
class Wave:
    azimuth: float = 0.0
    distance: float = np.inf
    delay: float = 0.0

    @classmethod
    def through(cls, x, z, delay=0.0):
        return cls(np.arctan2(x, z), np.hypot(x, z), delay)

    def arrival(self, x, z):
        """After the wave passes the origin, less its delay."""
        along = np.array([np.sin(self.azimuth), np.cos(self.azimuth)])
        if np.isinf(self.distance):
            return (x * along[0] + z * along[1]) / SPEED - self.delay
        source = self.distance * along
        gap = np.hypot(x - source[0], z - source[1]) * np.where(z < source[1] - 1e-9, -1, 1)
        return (gap + np.sign(source[1] + 1e-9) * self.distance) / SPEED - self.delay


@dataclass
class Scan:
    """In SI units. The targets come 10 um nearer with each frame."""

    targets: tuple = ((-1e-3, 9e-3), (1.5e-3, 13e-3))
    waves: tuple = (Wave(),)
    elements: np.ndarray = field(default_factory=row)
    frames: int = 1
    is_iq: bool = False
    start: float = 6e-6
    duration: float = 20e-6
    amplitude: float = 1000.0

    @property
    def sampling(self):
        return FREQUENCY * (1 if self.is_iq else 4)

    def signal(self):
        """[frame, wave, element, time]"""
        time = self.start + np.arange(round(self.duration * self.sampling)) / self.sampling
        total = np.zeros((self.frames, len(self.waves), self.elements.shape[1], time.size), complex)
        for (frame, index), (x, z) in (
            (i, t) for i in np.ndindex(total.shape[:2]) for t in self.targets
        ):
            z -= 1e-5 * frame
            back = np.hypot(x - self.elements[0], z - self.elements[2]) / SPEED
            late = (time - self.waves[index].arrival(x, z) - back[:, None]) * FREQUENCY
            total[frame, index] += self.amplitude * np.exp(2j * np.pi * late - (late / 1.5) ** 2)
        return total * np.exp(-2j * np.pi * FREQUENCY * time) if self.is_iq else total.real


def _put(group, name, value):
    """As MATLAB writes them: in single precision, and with two axes at least."""
    if np.iscomplexobj(value):
        _put(group, f"{name}/real", value.real)
        _put(group, f"{name}/imag", value.imag)
    else:
        group[name] = np.atleast_2d(np.float32(value))


def _put_common(group, scan, signal, prf):
    numbers = {
        "sampling_frequency": scan.sampling,
        "initial_time": scan.start,
        "sound_speed": SPEED,
    }
    numbers |= {"modulation_frequency": FREQUENCY * scan.is_iq} | ({"PRF": prf} if prf else {})
    for name, value in {"data": signal, **numbers}.items():
        _put(group, name, value)


def write_uff(path, scan, prf=None, has_pulse=True, name="channel_data", mode="w"):
    signal = scan.signal()
    while signal.shape[0] == 1:
        signal = signal[0]
    with h5py.File(path, mode) as file:
        group = file.create_group(name)
        group.attrs["class"] = np.bytes_("uff.channel_data")
        _put_common(group, scan, signal, prf)
        sizes = np.outer([0, 0.27e-3, 5e-3], np.ones(scan.elements.shape[1]))
        _put(group, "probe/geometry", np.vstack([scan.elements, sizes]))
        if has_pulse:
            _put(group, "pulse/center_frequency", FREQUENCY)
            _put(group, "pulse/fractional_bandwidth", 0.4)
        for index, wave in enumerate(scan.waves, 1):
            own = "sequence" if len(scan.waves) == 1 else f"sequence/sequence_{index:04}"
            _put(group, f"{own}/wavefront", np.isfinite(wave.distance))
            _put(group, f"{own}/delay", wave.delay)
            _put(group, f"{own}/source/azimuth", wave.azimuth)
            _put(group, f"{own}/source/distance", wave.distance)
    return str(path)


def write_picmus(path, scan):
    with h5py.File(path, "w") as file:
        group = file.create_group("US/US_DATASET0000")
        _put_common(group, scan, scan.signal()[0] + 0j, 100)
        _put(group, "probe_geometry", scan.elements[:3])
        group["angles"] = np.float32([wave.azimuth for wave in scan.waves])
    return str(path)


def must_variables(scan, **parameters):
    """Whole numbers are stored in small types, as MATLAB does."""
    x, _, z, _ = scan.elements
    parameters = {
        "fs": np.int32(scan.sampling),
        "fc": np.int32(FREQUENCY),
        "c": np.uint16(SPEED),
        "t0": scan.start,
        "pitch": 0.3e-3,
        "kerf": 0.03e-3,
        "TXdelay": np.array([wave.arrival(x, z) for wave in scan.waves]),
        **parameters,
    }
    signal = np.squeeze(scan.signal().T)
    variables = {"IQ": signal} if scan.is_iq else {"RF": np.int16(signal.round())}
    return {**variables, "param": {k: v for k, v in parameters.items() if v is not None}}


def write_mat(path, variables, version="7"):
    if version != "7.3":
        savemat(path, variables, do_compression=version == "7")
        return str(path)
    with h5py.File(path, "w", userblock_size=512) as file:
        fields = {f"param/{name}": value for name, value in variables["param"].items()}
        for name, value in {**variables, **fields}.items():
            if np.iscomplexobj(value):
                file[name] = np.ascontiguousarray(value.T).view([("real", float), ("imag", float)])
            elif name != "param":
                file[name] = np.atleast_2d(value).T
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return str(path)
