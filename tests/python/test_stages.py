"""Each function gives the numbers of its VTK filter, however its input lies in memory."""

import functools
import pickle
import shutil

import numpy as np
import pytest
import sonde
from samples import data as vtk_samples
from samples import server, spectra
from samples.athena import BLAST
from samples.kspace import random_values, table, write_cfl, write_parboil
from samples.magnetograms import drifting_field
from samples.raw_files import SEEDS
from samples.scans import Scene
from samples.sequences import pulseq, two_slices
from samples.snapshots import write_muram
from samples.speckle import SPACING, rf_frame
from scenes import BOX, PROBE, WAVELENGTHS, corona, frame, tissue, uniform, waveform
from vtkmodules.util.numpy_support import vtk_to_numpy

Image, Table = vtk_samples.Data, vtk_samples.Table
SPECTRUM = {"Lines": "FeI6173", "Wavelengths": list(WAVELENGTHS)}
TRANSDUCER = ("Transducer", (), {k.title().replace("_", ""): v for k, v in PROBE.items()})
PULSE = ("RFPulse", (), {})


def photosphere():
    height = np.linspace(-200, 500, 14)[:, None, None] + uniform(-20, 20, (14, 4, 5))
    arrays = {
        "Temperature": 4400 + 5000 / (1 + np.exp(height / 60)),
        "Density": 2.6e-7 * np.exp(-height / 140),
        "MagneticField": uniform(300, 900, (14, 4, 5, 3)),
    }
    return Image(arrays, (100.0, 100.0, 54.0), fields={"LengthScale": 1e5})


@functools.cache
def cases():
    """Each stage's inputs and options. An input is arrays, or a stage with the same."""
    atmosphere = spectra.random_atmosphere((1, 4, 5))
    cube = Image(
        {"Stokes": spectra.triplet(atmosphere, WAVELENGTHS)}, fields={"Wavelength": WAVELENGTHS}
    )
    layers = Image(spectra.stratified_atmosphere((11, 2, 3)), (1, 1, 0.5), (0, 0, -4))
    levels = {"AIA94": 9, "AIA131": 40, "AIA171": 700, "AIA193": 900, "AIA211": 400, "AIA335": 25}
    channels = Image({name: uniform(level, 2 * level, (1, 5, 6)) for name, level in levels.items()})
    frames = [Image({"Image": frame(step)[None]}, **BOX) for step in (0, 1)]
    magnetograms = [Image({"MagneticField": drifting_field(x)[None]}, **BOX) for x in (0, 0.3)]
    rf = [Image({"RF": rf_frame(170, 46, lambda x, y, d=d: (x + d, y))}, SPACING) for d in (0, 0.7)]
    moved = Image({"Displacement": uniform(0, 0.1, (1, 12, 14, 3))}, **BOX)
    k = uniform(-0.3, 0.3, (3, 90))
    kspace = Table({"Kx": k[0], "Ky": k[1], "Kz": k[2], "Signal": uniform(-1, 1, (90, 2))})
    cycles = Table({"Kx": 12 * k[0], "Ky": 12 * k[1], "Signal": uniform(-1, 1, (90, 2))})
    scene = Image({"Reflectivity": uniform(1, 9)}, (1.0, 1.0, 1.5), (-3.0, -2.0, 5.0))
    echo = ("PulseEcho", (scene, TRANSDUCER), {"Transmits": "PlaneWaves", "TransmitCount": 2})
    stream = Image({"Velocity": uniform(0.2, 0.3, (4, 5, 6, 3))}, (4.0,) * 3, (-10.0, -8.0, 2.0))
    ensemble = ("PulseEcho", (stream, TRANSDUCER), {"Ensemble": 5, "ScattererDensity": 0.1})
    target = ("SliceTarget", (), {"Points": 21, "Length": 20, "TransitionWidth": 2})
    _, y, x = np.mgrid[:1, -6.2:6:2, -6.3:7:1.5]
    decay = np.exp(-np.array([10, 30, 50]) / uniform(30, 90, (2, 4, 5, 1)))
    plain = [
        ("AzimuthDisambiguation", (Image(spectra.twisted_spot(x, y, 4.0)[0], **BOX),), {}),
        ("Beamformer", (echo, TRANSDUCER), {"Apodization": "Hann"}),
        ("BlochSimulation", (Image(tissue(), **BOX), Table(waveform())), {"B1Scale": 0.9}),
        ("BlockMatching", rf, {}),
        ("ScanConversion", rf[:1], {"SectorAngle": 60}),
        ("FrameSeries", (Image({"Echoes": decay[:1]}, **BOX),), {}),
        ("ChannelBlend", (channels,), {"Scaling": "Log"}),
        ("ColorDoppler", (("Beamformer", (ensemble, TRANSDUCER), {"VectorFlow": 1}),), {}),
        ("ContinuumImage", (photosphere(),), {"ViewInclination": 30, "PeriodicSides": "On"}),
        ("CorrelationTracking", frames, {"WindowSigma": 3}),
        ("DAVE4VM", magnetograms, {"Window": 9, "TimeInterval": 720, "LengthScale": 3e7}),
        ("DEMInversion", (channels,), {"TemperatureBins": 5}),
        ("Doppler", (stream, TRANSDUCER), {"Pulses": 16, "Spectra": 2, "Scatterers": 30}),
        ("EUVImage", (Image(corona(), (300.0,) * 3, fields={"LengthScale": 1e5}),), {}),
        ("LagrangianStrain", (moved,), {}),
        ("LineImage", (Image(corona(), (300.0,) * 3, fields={"LengthScale": 1e5}),), {}),
        ("WhiteLightImage", (Image(corona(), (0.3,) * 3),), {"LengthScale": 6.957e10}),
        ("MRIQ", (Image(tissue(), **BOX), kspace), {}),
        ("MRIReconstruction", (cycles,), {"Lambda": 0.01}),
        ("CoilMaps", (table(*Scene(12, 3).cartesian()),), {}),
        ("TwixReader", (), {"FileName": str(SEEDS / "twix/late.dat")}),
        (
            "RelaxationFit",
            (Image({"Echoes": decay}, **BOX),),
            {"Model": "T2", "Times": [10, 30, 50]},
        ),
        ("PulseDesign", (target, PULSE), {"Iterations": 1}),
        ("PulseReplacement", (PULSE, PULSE), {"FlipAngles": "Pulse"}),
        ("RunningDifference", frames, {}),
        ("SolarResample", (channels.but(fields={"CoordinateUnit": "arcsec"}),), {"PixelSize": 0.7}),
        ("StokesImage", (photosphere(),), {**SPECTRUM, "ComputeStratification": 1}),
        ("StokesInversion", (cube,), {"Iterations": 80}),
        ("StokesProfile", (cube,), {"Position": (2, 1, 0)}),
        ("StokesSynthesis", (Image(atmosphere),), SPECTRUM),
        ("StratifiedInversion", (cube,), {"Iterations": 1, "Normalize": "Off"}),
        ("StratifiedSynthesis", (layers,), {**SPECTRUM, "ComputeResponseFunctions": 1}),
        ("Strain", (moved,), {"Measure": "Infinitesimal"}),
        ("UltrasoundField", (scene, TRANSDUCER), {"Time": 4}),
        *(echo, target, TRANSDUCER, PULSE),
    ]
    return {case[0]: case for case in plain}


def written(path, text):
    path.write_text(text)
    return str(path)


def muram(folder):
    write_muram(folder / "Header.000100", (5, 4, 3))
    return [str(folder / "Header.000100")]


def fits_image(folder):
    sonde.write(folder / "image.fits", sonde.image(frame(0), spacing=0.5))
    return [str(folder / "image.fits")]


READERS = {
    "AthenaReader": lambda at: [str(shutil.copy(BLAST, at))],
    "CFLReader": lambda at: write_cfl(at / "image", random_values(5, 4, 3, 2)),
    "ChannelDataReader": lambda at: str(shutil.copy(SEEDS / "channels/small.mat", at)),
    "FITSReader": fits_image,
    "HinodeReader": lambda at: spectra.write_hinode_scan(at, uniform(2e3, 9e3, (3, 4, 6, 112))),
    "ISMRMRDReader": lambda at: str(shutil.copy(SEEDS / "ismrmrd/small.h5", at)),
    "MURaMReader": muram,
    "TwixReader": lambda at: str(shutil.copy(SEEDS / "twix/late.dat", at)),
    "ParboilReader": lambda at: write_parboil(at / "input.bin", 20, 30),
    "PulseqReader": lambda at: written(at / "two.seq", two_slices()),
    "RFShapeReader": lambda at: written(at / "a.pta", "PULSENAME: a\n\n0.2 0 ; (0)\n1 0 ; (1)\n"),
}
WRITERS = {
    "CFLWriter": ("MRIReconstruction", "image.cfl"),
    "FITSWriter": ("StokesInversion", "fit.fits"),
    "ISMRMRDWriter": ("TwixReader", "scan.h5"),
    "ParboilWriter": ("MRIQ", "q.out"),
    "PulseqWriter": ("RFPulse", "pulse.seq"),
    "RFShapeWriter": ("RFPulse", "pulse.pta"),
}


def test_soft_delays_from_a_dict(tmp_path):
    text = pulseq(BLOCKS=["100 0 0 0 0 0 1"], EXTENSIONS=["1 1 0"], delays_1=["0 0 1 TD"])
    (tmp_path / "delay.seq").write_text(text)
    assert sonde.read(tmp_path / "delay.seq", soft_delays={"TD": 2.5})["Duration"][0] == 2.5
    with pytest.raises(sonde.SondeError, match="not in s"):
        sonde.read(tmp_path / "delay.seq", soft_delays={"TD": 0.0025})


def by_bare_name(names):
    return {name.replace("_", ""): name for name in names}


def through_function(stage, inputs, options, lay=lambda values: values):
    function = getattr(sonde, by_bare_name(sonde.__all__)[stage.lower()])
    keywords = by_bare_name(function.__signature__.parameters)

    def made(given):
        if isinstance(given, Table):
            return {name: lay(values) for name, values in given.columns.items()}
        if isinstance(given, Image):
            return sonde.image(
                given.mapped(lay).arrays, given.spacing, given.origin, notes=given.fields
            )
        return through_function(*given, lay)

    return function(*map(made, inputs), **{keywords[k.lower()]: v for k, v in options.items()})


def through_filter(stage, inputs, options):
    made = getattr(sonde, f"vtkSonde{stage}")()
    for port, given in enumerate(inputs):
        is_stage = isinstance(given, tuple)
        made.SetInputData(port, through_filter(*given).GetOutput() if is_stage else given.to_vtk())
    for name, value in options.items():
        getattr(made, f"Set{name}")(value)
    made.Update()
    assert not made.GetErrorMessage()
    return made


def outputs_of(result):
    further = set(dir(result)) - set(dir(result.copy().on_points()))
    shown = repr(result)
    return [
        result,
        *(getattr(result, name) for name in sorted(further, key=lambda n: shown.find(f".{n}:"))),
    ]


def assert_same_blocks(result, blocks):
    expected = server.read(blocks)
    found = {**result, **dict(zip("xyz", result.grid.coordinates))}
    assert found.keys() == expected["arrays"].keys() and set(result.notes) == set(
        expected["fields"]
    )
    for name, values in expected["arrays"].items():
        np.testing.assert_array_equal(found[name], values, name, strict=True)


def assert_same_as_filter(result, stage):
    if result.grid.kind == "blocks":
        assert_same_blocks(result, stage.GetOutput())
        return
    outputs = outputs_of(result)
    assert len(outputs) == stage.GetNumberOfOutputPorts() and len(result) > 0
    for port, found in enumerate(outputs):
        output = stage.GetOutput(port)
        is_table = output.IsA("vtkTable")
        arrays = vtk_samples.from_arrays(output.GetRowData() if is_table else output.GetPointData())
        assert list(found) == list(arrays)
        for name, values in arrays.items():
            assert found[name].dtype == values.dtype
            assert found[name].shape == (*found.grid.shape, *values.shape[1:])
            np.testing.assert_array_equal(found[name].reshape(values.shape), values, name)
        notes = vtk_samples.from_arrays(output.GetFieldData())
        assert set(found.notes) == set(notes)
        for name in notes.keys() - {"PlanReused"}:
            np.testing.assert_array_equal(np.ravel(found.notes[name]), notes[name].ravel(), name)
        if output.IsA("vtkImageData"):
            assert found.grid.shape == output.GetDimensions()[::-1]
            last = output.GetPoint(output.GetNumberOfPoints() - 1)
            np.testing.assert_allclose(found.grid.positions[-1, -1, -1], last, 1e-12, 1e-12)
        elif not is_table:
            np.testing.assert_array_equal(
                found.grid.positions, vtk_to_numpy(output.GetPoints().GetData())
            )


def test_no_stage_is_left_out():
    classes = {name.removeprefix("vtkSonde") for name in dir(sonde) if name.startswith("vtkSonde")}
    assert classes == {*cases(), *READERS, *WRITERS}


def backwards(values):
    return np.flip(np.flip(values).copy())


def spread(values):
    wide = np.zeros(2 * np.array(values.shape), values.dtype)
    view = wide[(slice(1, None, 2),) * values.ndim]
    view[...] = values
    view.flags.writeable = False
    return view


def big_endian(values):
    return values.astype(values.dtype.newbyteorder(">"))


@pytest.mark.parametrize("name", cases())
def test_filters(name):
    expected = through_filter(*cases()[name])
    for lay in (np.ascontiguousarray, np.asfortranarray, backwards, spread, big_endian):
        result = through_function(*cases()[name], lay)
        assert_same_as_filter(result, expected)
    assert_same_as_filter(pickle.loads(pickle.dumps(result)), expected)


@pytest.mark.parametrize("name", READERS)
def test_readers(name, tmp_path):
    case = name, (), {"FileName": READERS[name](tmp_path)}
    expected = through_filter(*case)
    assert_same_as_filter(through_function(*case), expected)
    assert_same_as_filter(sonde.read(case[2]["FileName"]), expected)


@pytest.mark.parametrize("name", WRITERS)
def test_writers(name, tmp_path):
    source, path = cases()[WRITERS[name][0]], tmp_path / WRITERS[name][1]

    def contents():
        found = sonde.read(path)["FieldStrength"] if name == "FITSWriter" else path.read_bytes()
        path.unlink()
        return bytes(found)

    through_filter(name, (source,), {"FileName": str(path)})
    expected = contents()
    assert through_function(name, (source,), {"FileName": path}) is None
    assert contents() == expected
    sonde.write(path, through_function(*source))
    assert contents() == expected
