"""No slip passes in silence: of a name, of a unit or of a size. What is meant gets through.

Options with a usual range, and angles, are tried on every stage in tests/stages.
"""

import resource
from dataclasses import dataclass, field

import numpy as np
import pytest
from harness import Cut, assert_one_error, assert_same, run, simple, source
from harness.hosts import send_again

from .stages import FILTERS, STAGES
from .test_contract import BLOCKS, over


def renamed(names):
    return lambda data: data.but(arrays={names(name): a for name, a in data.arrays.items()})


def sources_of(stage, result):
    return list(result.fields[f"{stage.name.removeprefix('Sonde')}Quantities"])


SELECTING = {name: stage for name, stage in FILTERS.items() if stage.selectors}


@over(SELECTING)
@pytest.mark.parametrize("spell", [str.lower, "_".join], ids=["lower", "underscores"])
def test_arrays_in_another_spelling(stage, spell):
    result = stage.results(renamed(spell))[0]
    assert not result.errors and not result.warnings
    for name, values in stage.plain[0].arrays.items():
        passed_on = name not in result.arrays
        np.testing.assert_array_equal(result[spell(name) if passed_on else name], values)
    for selector, array in stage.selectors.items():
        assert f"{selector.removesuffix('Array')}: array {spell(array)}" in sources_of(
            stage, result
        )


@over(SELECTING)
def test_two_other_spellings_are_ambiguous(stage):
    selector, array = next(iter(stage.selectors.items()))

    def twice(data):
        kept = {name: values for name, values in data.arrays.items() if name != array}
        values = data.arrays[array]
        return data.but(arrays={**kept, array.lower(): values, f"{array}_": values})

    assert_one_error(stage.results(twice, **{selector: array})[0], selector, f"'{array}_'")


@over(SELECTING)
def test_an_array_that_vanishes_is_missed(stage):
    for selector, array in stage.selectors.items():
        proxy = stage.create(**{selector: array})
        assert not run(proxy).errors
        for port, data in stage.frames().items():
            setattr(proxy, port, source(renamed(lambda n, a=array: "Other" if n == a else n)(data)))
        takes_velocity = stage.name in ("SondeDoppler", "SondePulseEcho") and "Velo" in selector
        if takes_velocity or stage.name == "SondeBeamformer":  # they take the only one that fits
            assert f"{selector.removesuffix('Array')}: array Other" in sources_of(stage, run(proxy))
            continue
        assert_one_error(run(proxy), selector)
        setattr(proxy, selector, "Other")
        assert not run(proxy).errors


@over({name: stage for name, stage in STAGES.items() if name == "BlochSimulation"})
@pytest.mark.parametrize(
    "remedy, line", [({"T2Array": "None"}, "T2: constant 0"), ({"T2": 80}, "T2: constant 80")]
)
def test_the_constant_stands_in_once_it_is_chosen(stage, remedy, line):
    proxy = stage.create()
    run(proxy)
    proxy.Input = source(renamed(lambda name: name.replace("T2", "Decay"))(stage.data()))
    send_again(proxy)
    assert_one_error(run(proxy), "no longer", "T2Array")
    for name, value in remedy.items():
        setattr(proxy, name, value)
    assert {line, "T1: array T1", "Velocity: constant 0 0 0"} <= {*sources_of(stage, run(proxy))}


# ---- Units ----


@dataclass
class Slip:
    stage: str
    named: str  # the property that the error names
    factors: dict = field(default_factory=dict)  # on arrays, or on the coordinates as "xyz"
    properties: dict = field(default_factory=dict)
    true_unit: object = None  # as the value of `named`, it gives the plain result
    meant: object = None  # the value that has the input believed; else AllowUnusualValues does
    recorded: str = None  # the arrays' unit as a file would spell it

    def alter(self, data):
        scale = self.factors.get("xyz", 1)
        return data.but(
            arrays={name: a * self.factors.get(name, 1) for name, a in data.arrays.items()},
            spacing=tuple(np.multiply(data.spacing, scale)),
            origin=tuple(np.multiply(data.origin, scale)),
        )


METRES = {"named": "LengthUnit", "factors": {"xyz": 1e-3}, "true_unit": "m"}
RADIANS = {
    "named": "AngleArrayUnit",
    "factors": {"Inclination": np.pi / 180, "Azimuth": np.pi / 180},
    "true_unit": "Radians",
    "meant": "Degrees",
    "recorded": "rad",
}


FIELD_IN_METRES = {"FieldOfView": [0.9, 0.9, 0], "TrajectoryUnit": "PerMetre"}


def array_unit(stage, name, factor, true_unit, meant, recorded=None):
    return Slip(stage, f"{name}ArrayUnit", {name: factor}, {}, true_unit, meant, recorded)


SLIPS = [
    Slip("BlochSimulation", **METRES, meant="mm"),
    Slip("BlochSimulation", "LengthUnit", {"xyz": 1e4}, {"SignalModel": "Spins"}, meant="mm"),
    Slip("BlochSimulation", "Diffusivity", properties={"Diffusivity": 1e-9}),
    Slip("BlochSimulation", "T2Star", properties={"T2Star": 0.03}),
    Slip("BlochSimulation", "RelaxationArrayUnit", {"T1": 1e-3, "T2": 1e-3}, {}, "s", "ms", "s"),
    Slip("PulseDesign", **METRES, meant="mm"),
    Slip("PulseReplacement", "SlewRate", properties={"SlewRate": 1.5e5}),
    Slip("RFPulse", "PulseDuration", properties={"PulseDuration": 0.002, "RasterTime": 5e-5}),
    Slip("StokesSynthesis", **RADIANS),
    array_unit("StokesSynthesis", "FieldStrength", 1e-4, "T", "G", "Tesla"),
    array_unit("StokesSynthesis", "FieldStrength", 1e-3, "kG", "G"),
    array_unit("StokesSynthesis", "DopplerVelocity", 1e5, "cm/s", "km/s", "cm/s"),
    array_unit("StokesSynthesis", "DopplerVelocity", 1e3, "m/s", "km/s", "m s-1"),
    Slip("StokesSynthesis", "ProfileTable", properties={"ProfileTable": [-12, 0, 0, 1, 12, 0]}),
    array_unit("StratifiedSynthesis", "FieldStrength", 1e-4, "T", "G", "Tesla"),
    Slip("StratifiedInversion", "Noise", properties={"Noise": [30] * 4}),
    Slip("StokesInversion", "Noise", properties={"Noise": [30] * 4}),
    Slip("StokesInversion", "DopplerWidthBounds", properties={"DopplerWidthBounds": [10, 60]}),
    Slip("StokesInversion", "FieldStrengthBounds", properties={"FieldStrengthBounds": [0, 0.5]}),
    Slip(
        "StokesInversion", "WeightedRanges", properties={"WeightedRanges": [617, 618, 0, 0, 0, 0]}
    ),
    Slip("AzimuthDisambiguation", **RADIANS),
    Slip("ContinuumImage", "DensityScale", {"Density": 1e3}, meant=1),
    Slip("EUVImage", "VelocityScale", {"Velocity": 1e5}, true_unit=1e-5, meant=1),
    Slip("LineImage", "VelocityScale", {"Velocity": 1e5}, true_unit=1e-5, meant=1),
    Slip("StokesImage", "MagneticFieldScale", {"MagneticField": 1e-4}, true_unit=1e4, meant=1),
    Slip("Strain", "DisplacementArray", {"Displacement": 1e3}, {"SlipLimit": 0}),
    Slip("Transducer", "Pitch", properties={"Pitch": [3e-4] * 2, "ElementSize": [2e-4, 2e-4]}),
    Slip("Transducer", "ElementSize", properties={"ElementSize": [2.7e-4, 5e-3]}),
    Slip("Transducer", "ElementSize", properties={"Shape": "Piston", "ElementSize": [0.01] * 2}),
    Slip("UltrasoundField", **METRES, meant="mm"),
    Slip("PulseEcho", "LengthUnit", {"xyz": 1e-3, "Displacement": 1e-3}, true_unit="m"),
    Slip("PulseEcho", "DisplacementScale", {"Displacement": 1e3}, true_unit=1e-3),
    Slip("Beamformer", "SamplingFrequency", {"xyz": 1e-6}, true_unit=4),
    Slip("MRIReconstruction", "LengthUnit", properties=FIELD_IN_METRES, meant="m"),
    Slip("Doppler", **METRES),
    Slip("Doppler", "VelocityScale", {"Velocity": 1e3}, true_unit=1e-3, meant=1),
]
SLIPS = [slip for slip in SLIPS if slip.stage in STAGES]


def assert_plain(stage, result):
    assert not result.warnings
    for name, values in stage.plain[0].arrays.items():
        near = 2e-3 * np.nanmax(np.abs(values))
        np.testing.assert_allclose(result[name], values, atol=near, err_msg=name)


@pytest.mark.parametrize("slip", SLIPS, ids=lambda slip: f"{slip.stage}-{slip.named}")
def test_a_slip_of_unit_is_refused_and_has_a_way_through(slip):
    stage = STAGES[slip.stage]

    def tried(cut=None, **remedy):
        return stage.results(slip.alter, cut, **slip.properties, **remedy)[0]

    assert_one_error(tried(), slip.named)
    if slip.factors:
        assert_one_error(tried(Cut(BLOCKS)), slip.named)
    if slip.true_unit:
        assert_plain(stage, tried(**{slip.named: slip.true_unit}))
    if slip.meant:
        assert tried(**{slip.named: slip.meant}).arrays
    elif not slip.true_unit:
        assert tried(AllowUnusualValues=1).arrays


@pytest.mark.parametrize(
    "slip", [slip for slip in SLIPS if slip.recorded], ids=lambda slip: slip.recorded
)
def test_a_recorded_unit_is_converted(slip):
    units = {f"{name}Unit": slip.recorded for name in slip.factors}
    stage = STAGES[slip.stage]
    result = stage.results(lambda data: slip.alter(data).but(fields={**data.fields, **units}))[0]
    assert_plain(stage, result)
    assert not units.keys() & result.fields.keys()


@over({slip.stage: STAGES[slip.stage] for slip in SLIPS if slip.factors == METRES["factors"]})
def test_a_recorded_length_is_taken(stage):
    in_metres = Slip(stage.name, **METRES).alter
    result = stage.results(lambda data: in_metres(data).but(fields={"LengthScale": 100.0}))[0]
    assert_plain(stage, result)


@over({name: stage for name, stage in STAGES.items() if name == "BlochSimulation"})
def test_fitted_maps_in_seconds_are_told_from_bone(stage):
    def tried(t1, t2, **properties):
        def relaxing(data):
            maps = {"T1": np.resize(t1, (6, 7, 9)), "T2": np.resize(t2, (6, 7, 9))}
            return data.but(arrays=maps)

        return stage.results(relaxing, **properties)[0]

    failed_fits = [0.9] * 9 + [10.0]
    assert_one_error(tried(failed_fits, 0.08), "RelaxationArrayUnit")
    for bone in (tried(220.0, 0.4), tried(220.0, 90.0, T2Array="None", T2=0.05)):
        assert bone["Valid"].all() and not bone.warnings
    typed = tried(220.0, 90.0, T1Array="None", T1=0.9)
    assert typed["Valid"].all() and "T1 is 0.9 ms" in typed.warnings[0]


@over({name: stage for name, stage in STAGES.items() if name == "StokesSynthesis"})
def test_a_result_with_nothing_valid_names_its_quantities(stage):
    result = stage.results(lambda d: d.but(arrays={"DopplerWidth": 0 * d.arrays["Azimuth"]}))[0]
    assert not result["Valid"].any() and "array DopplerWidth" in result.warnings[0]


@over({name: stage for name, stage in STAGES.items() if name == "BlochSimulation"})
def test_a_flow_in_centimetres_and_a_sum_in_millimetres(stage):
    def flowing(data):
        return data.but(arrays={"Velocity": np.full((6, 7, 9, 3), 40.0)})

    assert_one_error(stage.results(flowing)[0], "VelocityScale")
    assert stage.results(flowing, VelocityScale=0.01)[0]["Valid"].all()
    signal = simple.OutputPort(stage.create(), 1)
    summed = simple.SondeMRIQ(Input=source(stage.data()), KSpace=signal)
    assert_one_error(run(summed), "not in metres")
    summed.Input = source(Slip(stage.name, **METRES).alter(stage.data()))
    assert np.isfinite(run(summed)["Q"]).all()


@over({name: stage for name, stage in STAGES.items() if name == "Doppler"})
def test_a_time_range_in_milliseconds(stage):
    flow = source([stage.data()] * 2, times=[0.0, 0.8])
    assert_one_error(stage.results(Input=flow, TimeRange=[0, 800])[0], "TimeRange")
    assert stage.results(Input=flow, TimeRange=[0, 0.8])[0].arrays


# ---- Orientation ----


@over({name: stage for name, stage in STAGES.items() if name == "BlockMatching"})
@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1), (1, 2, 1)])
def test_beams_are_found_where_the_grid_misleads(stage, spacing):
    """Frames that are wider than deep, with an offset, either way round."""
    for order, axis in (((0, 1, 2), "X"), ((0, 2, 1), "Y")):

        def widened(data, order=order):
            wide = data.mapped(lambda rf: (np.tile(rf, (1, 5, 1)) + 2048).transpose(order))
            return wide.but(spacing=spacing)

        assert stage.results(widened)[0].fields["AxialAxis"] == axis


@over({name: stage for name, stage in STAGES.items() if name == "PulseEcho"})
def test_an_image_on_the_transducers_face_is_refused(stage):
    def flat(data):
        return data.window((0, 0, 0), (9, 7, 1)).but(origin=(-4.0, 0.0, 0.0))

    assert_one_error(stage.results(flat)[0], "Transform", "AllowUnusualValues")
    assert stage.results(flat, AllowUnusualValues=1)[0].arrays


# ---- Sizes ----

OVERSIZED = [
    ("ContinuumImage", {"Resolution": [10**5, 10**5]}),
    ("EUVImage", {"PixelSize": 0.006, "AllowUnusualValues": 1}),
    ("StokesImage", {"Resolution": [10**5, 10**5]}),
    ("MRIReconstruction", {"Dimensions": [400, 400, 400]}),
    ("RFPulse", {"RasterTime": 5e-5, "PulseDuration": 450}),
    ("PulseDesign", {"RasterTime": 1e-7, "AllowUnusualValues": 1}),
    ("Transducer", {"MonopoleSpacing": 0.01}),
    ("PulseEcho", {"Duration": 1e7}),
    ("Beamformer", {"Spacing": [0.002, 0.002, 0.002]}),
    ("Doppler", {"Spectra": 10**6, "Pulses": 8192}),
    ("ScanConversion", {"Spacing": 0.0002}),
    ("BlockMatching", {"BlockPitch": [1] * 6, "SearchRadius": [256] * 6, "Upsampling": [4, 4]}),
]


@pytest.mark.parametrize("name, properties", [row for row in OVERSIZED if row[0] in STAGES])
def test_an_oversized_setting_is_named_before_memory_is_filled(name, properties, monkeypatch):
    proxy = STAGES[name].create(**properties)
    monkeypatch.setenv("SONDE_MEMORY_MB", "500")
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    assert_one_error(run(proxy), next(iter(properties)))
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults < 25_000  # 100 MB


# These write one row or resample the input, so their memory does not follow its size.
SMALL_RESULTS = ("StokesProfile", "Doppler", "PulseEcho", "Beamformer", "ScanConversion")


@over({name: stage for name, stage in FILTERS.items() if name not in SMALL_RESULTS})
def test_an_oversized_input_is_named(stage, monkeypatch):
    def large(data):
        times = int(np.sqrt(6e4 / np.prod(data.size[:2]))) + 1
        return data.mapped(lambda a: np.tile(a.astype("f4"), (1, times, times, 1)[: a.ndim]))

    proxy = stage.create(large)
    monkeypatch.setenv("SONDE_MEMORY_MB", "0")
    assert_one_error(run(proxy), "GB", "Input")
    monkeypatch.delenv("SONDE_MEMORY_MB")
    assert_same(stage.results()[0], stage.plain[0])
