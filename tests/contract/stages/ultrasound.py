from pathlib import Path

import numpy as np
from harness import Data, assert_same, simple
from harness.hosts import turned_about_z

from . import Stage


def probe(turn, **properties):
    """Six elements at 1 MHz, turned about z."""
    settings = {"Elements": [6, 1], "Pitch": [0.8, 1], "ElementSize": [0.7, 3], "Frequency": 1}
    transducer = simple.SondeTransducer(
        **settings, MonopoleSpacing=1, Focus=[0, 0, 8], **properties
    )
    if turn[0, 0] == 1:
        return {"Transducer": transducer}
    degrees = np.degrees(np.arctan2(turn[1, 0], turn[0, 0]))
    return {"Transducer": turned_about_z(transducer, degrees)}


class Transducer(Stage):
    name = "SondeTransducer"

    def properties(self, turn):
        return {"MonopoleSpacing": 8}


class UltrasoundField(Stage):
    name = "SondeUltrasoundField"
    scalar = "PressureRMS"
    needs_image = False
    reads_arrays = False

    def data(self):
        return Data({"Unused": np.ones((6, 7, 9))}, (1.0, 0.5, 2.0), (-4.0, -1.0, 7.0))

    def properties(self, turn):
        return probe(turn)


class PulseEcho(Stage):
    name = "SondePulseEcho"
    selectors = {"ReflectivityArray": "Reflectivity", "DisplacementArray": "Displacement"}
    scalar = "RF"
    unharmed = 0.6
    needs_image = False

    def data(self):
        random = np.random.default_rng(2)
        arrays = {"Reflectivity": random.uniform(1, 9, (6, 7, 9))}
        arrays["Displacement"] = random.uniform(-1, 1, (6, 7, 9, 1)) * [0, 0, 1]
        return Data(arrays, (1.0, 1.0, 1.5), (-4.0, -3.0, 5.0))

    def properties(self, turn):
        return {**probe(turn), "Transmits": "PlaneWaves", "TransmitCount": 3}

    def check_turned(self, turned, plain, turn):
        assert_same(turned, plain, 1e-4)


class Ensemble(PulseEcho):
    selectors = {"ReflectivityArray": "Reflectivity", "VelocityArray": "Velocity"}
    unharmed = 0.0  # the noise follows the level of all echoes

    def data(self):
        velocity = np.ones((6, 7, 9, 1)) * [0, 0, -2]
        arrays = {"Reflectivity": super().data().arrays["Reflectivity"], "Velocity": velocity}
        return super().data().but(arrays=arrays)

    def properties(self, turn):
        flow = {"Ensemble": 3, "PRF": 8, "Clutter": 1, "Noise": 1, "ScattererDensity": 1}
        return {**probe(turn), **flow}


class ChannelDataReader(Stage):
    name = "SondeChannelDataReader"
    outputs = 2

    def properties(self, turn):
        return {"FileName": str(Path(__file__).parents[2] / "fuzz/seeds/channels/small.mat")}


class ColorDoppler(Stage):
    name = "SondeColorDoppler"
    selectors = {"IQArray": "IQ"}
    scalar = "Power"
    unharmed = 0.5

    def data(self):
        phase = np.random.default_rng(4).uniform(0, 6, (9, 6, 7, 1)) + 1.1 * np.arange(6)
        fields = {"EnsembleRate": np.array([5.0]), "Frequency": np.array([3.0])}
        return Data({"IQ": (90 * np.exp(1j * phase)).view(float)}, (0.6,) * 3, fields=fields)


class Beamformer(Stage):
    name = "SondeBeamformer"
    selectors = {"RFArray": "RF"}
    scalar = "Envelope"
    unharmed = 0.5

    def data(self):
        delays = np.outer([0.0, 0.05, 0.1, 0.15], np.arange(6)).ravel()
        fields = {"TransmitDelays": delays, "ImageBounds": np.array([-3.0, 3, -1, 1, 4, 12])}
        rf = np.random.default_rng(3).uniform(-90, 90, (4, 6, 70))
        rf[..., 14] = 900  # the brightest echo, which BMode refers to
        return Data({"RF": rf}, (0.25, 1.0, 1.0), (2.0, 0.0, 0.0), fields=fields)

    def properties(self, turn):
        return probe(turn)


class Doppler(Stage):
    name = "SondeDoppler"
    selectors = {"VelocityArray": "Velocity"}
    scalar = "Power"
    outputs = 2
    unharmed = 0.1  # every bin hears all of the gate
    needs_image = False

    def data(self):
        """Linear, so that a mesh of it is the same flow, and along z, so that it can be turned."""
        _, y, x = np.mgrid[:9, :10, :11]
        velocity = (2.0 + 0.1 * x + 0.05 * y)[..., None] * [0, 0, -1]
        return Data({"Velocity": velocity}, (2.0, 2.0, 2.5), (-10.0, -9.0, -1.0))

    def properties(self, turn):
        return {**probe(turn), "Pulses": 16, "Spectra": 3, "Scatterers": 50, "PRF": 12}

    def check_turned(self, turned, plain, turn):
        assert_same(turned, plain, 1e-4)
