"""What every stage promises: the right result, or one clear error and an empty output."""

import numpy as np
import pytest
from harness import Cut, Data, assert_close, assert_one_error, assert_same, run, simple, source
from harness.hosts import mark_modified, turned_about_z
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkImagingCore import vtkImageDataStreamer

from .stages import FILTERS, STAGES
from .stages.mri import BlochSimulation


def over(stages):
    return pytest.mark.parametrize("stage", stages.values(), ids=stages)


WITH_IMAGE = {name: stage for name, stage in STAGES.items() if stage.scalar}
COMPUTING = {name: stage for name, stage in FILTERS.items() if stage.computes}
BLOCKS = ((0.3, 0.8), (0.5,), (0.4,))


def assert_all_same(results, expected):
    for result, reference in zip(results, expected):
        assert_same(result, reference)


def test_every_stage_is_under_contract():
    proxies = {name for name in dir(simple) if name.startswith("Sonde") and "Writer" not in name}
    assert proxies == {stage.name for stage in STAGES.values()}


@pytest.mark.paraview
@over(STAGES)
def test_names_match_labels_and_everything_has_help(stage):
    from paraview import servermanager

    proxy = stage.create().SMProxy
    assert proxy.GetXMLName() == proxy.GetXMLLabel().replace(" ", "") == stage.name
    assert proxy.GetDocumentation().GetLongHelp()
    properties = servermanager.PropertyIterator(proxy)
    for item in properties:
        if not item.GetInformationOnly() and not item.GetIsInternal():
            assert item.GetXMLLabel().replace(" ", "") == properties.GetKey()
            assert item.GetDocumentation(), properties.GetKey()


@over(FILTERS)
def test_missing_array(stage):
    for selector in stage.selectors:
        assert_one_error(stage.results(**{selector: "Absent"})[0], selector, "Absent")


@over(FILTERS)
def test_wrong_component_count(stage):
    def with_five(data):
        return data.but(arrays={**data.arrays, "Five": np.ones((*data.size[::-1], 5))})

    for selector in stage.selectors:
        result = stage.results(with_five, **{selector: "Five"})[0]
        assert_one_error(result, selector, "Five", "5 component")


@over(FILTERS)
@pytest.mark.parametrize("kind", ["vtkImageData", "vtkPartitionedDataSet"])
def test_empty_input(stage, kind):
    whole_extent = (
        "self.GetOutputInformation(0).Set(self.GetExecutive().WHOLE_EXTENT(), [0,-1]*3, 6)"
    )
    empty = simple.ProgrammableSource(OutputDataSetType=kind, ScriptRequestInformation=whole_extent)
    results = stage.results(Input=empty)
    assert_one_error(results[0], "Input", "empty")
    assert not any(result.arrays for result in results)


@over(FILTERS)
def test_one_pixel(stage):
    result = stage.results(lambda data: data.window((0, 0, 0), (1, 1, 1)))[0]
    if result.errors and not stage.pointwise:
        assert_one_error(result)
        return
    assert result.arrays.keys() == stage.plain[0].arrays.keys()
    if stage.pointwise:
        for name, values in stage.plain[0].arrays.items():
            assert_close(result[name][:, 0, 0], values[: len(result[name]), 0, 0], 1e-5, name)


@over(FILTERS)
@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_one_bad_sample_leaves_the_others_alone(stage, poison):
    def poisoned(data):
        name = next(iter(stage.selectors.values()), next(iter(data.arrays)))
        values = data.arrays[name].copy()
        values[tuple(size // 2 for size in data.size[::-1])] = poison
        return data.but(arrays={**data.arrays, name: values})

    result = stage.results(poisoned)[0]
    valid = result.arrays.get("Valid")
    for name, expected in stage.plain[0].arrays.items():
        values = result[name]
        assert not np.isinf(values).any(), name
        near = 1e-3 * np.nanmax(np.abs(expected))
        kept = np.isclose(values, expected, rtol=0, atol=near, equal_nan=True)
        assert kept.mean() >= stage.unharmed, name
        if valid is not None:
            assert not np.isnan(values[valid != 0][np.isfinite(expected[valid != 0])]).any(), name


@over(FILTERS)
@pytest.mark.parametrize("kind", [np.int32, np.int64, np.float32])
def test_any_number_type(stage, kind):
    expected = stage.results(lambda data: stage.whole_numbers(data).mapped(np.float64))
    assert expected[0].arrays
    results = stage.results(lambda data: stage.whole_numbers(data).mapped(kind))
    assert_all_same(results, expected)


@over(FILTERS)
@pytest.mark.parametrize(
    "alter",
    [
        lambda data: data.but(separated=True),
        lambda data: data.started_at((-7, 120, 0 if "Wavelength" in data.fields else 3)),
        lambda data: data.as_rectilinear(),
    ],
    ids=["separated", "shifted", "rectilinear"],
)
def test_the_same_samples_in_another_form(stage, alter):
    for result, expected in zip(stage.results(alter), stage.plain):
        for name, values in expected.arrays.items():
            assert_close(result[name].reshape(values.shape), values, 1e-5, name)
        if result.corner is not None:
            assert_same(result, expected)


@over(FILTERS)
def test_rotated_direction_matrix(stage):
    cosine, sine = np.cos(0.5), np.sin(0.5)
    turn = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    turned = stage.results(
        lambda data: data.but(direction=turn, origin=tuple(turn @ data.origin)), turn=turn
    )
    stage.check_turned(turned[0], stage.plain[0], turn)


@over(FILTERS)
@pytest.mark.parametrize(
    "cut",
    [
        Cut(BLOCKS),
        Cut(BLOCKS, ghosts=2, backwards=True),
        Cut(BLOCKS, container="vtkMultiBlockDataSet", own_origins=True),
    ],
    ids=["partitions", "ghosts", "multiblock"],
)
def test_blocks_give_the_whole_result(stage, cut):
    assert_all_same(stage.results(cut=cut), stage.plain)


@over(FILTERS)
@pytest.mark.parametrize("ghosts", [0, 1])
def test_blocks_of_cells_as_catalyst_delivers_them(stage, ghosts):
    expected = stage.results(lambda data: data.as_cells())
    assert expected[0].arrays
    if stage.pointwise and stage.reads_arrays:
        assert_all_same(expected, stage.plain)
    cut = Cut(BLOCKS, own_origins=True, ghosts=ghosts)
    assert_all_same(stage.results(lambda d: d.as_cells().but(separated=True), cut), expected)


@over({name: stage for name, stage in FILTERS.items() if not stage.takes_levels})
def test_mixed_resolution_is_refused(stage):
    data = stage.frames()["Input"]
    beside = np.add(data.origin, (data.extent[1] * data.spacing[0], 0, 0))
    finer = data.but(origin=tuple(beside), spacing=tuple(np.multiply(data.spacing, (0.5, 1, 1))))
    both = simple.GroupDatasets(Input=[source(data), source(finer)])
    assert_one_error(stage.results(Input=both)[0], "mixed resolution", "Resample To Image")


@over({name: stage for name, stage in FILTERS.items() if stage.needs_image})
def test_curved_grid_is_refused(stage):
    # The capitals differ between versions of ParaView.
    name = next(name for name in dir(simple) if name.lower() == "imagedatatopointset")
    # Turned, since the ray stages take a mesh whose cells are boxes along the axes.
    curved = turned_about_z(getattr(simple, name)(Input=source(stage.frames()["Input"])), 30)
    assert_one_error(stage.results(Input=curved)[0], "Resample To Image")


@over(FILTERS)
def test_field_data_is_passed_on_and_names_the_back_end(stage):
    for result in stage.results(lambda data: data.but(fields={**data.fields, "Note": "kept"})):
        assert result.fields["Note"] == "kept"
        if stage.computes:
            assert result.fields["SondeBackend"][0].startswith(("cpu-", "cuda "))


@over(COMPUTING)
def test_result_does_not_depend_on_the_threads(stage):
    one, three = (stage.results(Backend="CPU", Threads=threads) for threads in (1, 3))
    for result, expected in zip(one, three):
        assert_same(result, expected, tolerance=0)


@over(COMPUTING)
def test_cuda_runs_or_says_why_not(stage):
    result = stage.results(Backend="CUDA")[0]
    if result.errors:
        assert_one_error(result, "Backend")
    else:
        assert result.fields["SondeBackend"][0].startswith("cuda ")
        assert_same(result, stage.results(Backend="CPU")[0], stage.across_backends)


@over(STAGES)
def test_abort_and_run_again(stage):
    proxy = stage.create()
    algorithm = proxy.GetClientSideObject()
    observer = algorithm.AddObserver("ProgressEvent", lambda *_: algorithm.SetAbortExecute(1))
    assert_one_error(run(proxy), "aborted")
    algorithm.RemoveObserver(observer)
    mark_modified(proxy)
    assert_same(run(proxy), stage.plain[0])


@over(COMPUTING)
def test_recovers_from_an_error(stage):
    proxy = stage.create(Threads=-1)
    assert_one_error(run(proxy), "Threads")
    proxy.Threads = 0
    assert_same(run(proxy), stage.plain[0])


@over(WITH_IMAGE)
def test_gradient_of_the_output(stage):
    gradient = simple.Gradient(Input=stage.create(), ScalarArray=["POINTS", stage.scalar])
    result, image = run(gradient), stage.plain[0]
    values = image[stage.scalar].astype(float)
    axis, inside = (1, np.s_[:, 1:-1]) if values.shape[1] > 1 else (2, np.s_[1:-1])
    expected = np.gradient(values, image.spacing[axis], axis=2 - axis)[inside]
    along = (result["Gradient"] @ image.direction)[..., axis][inside]
    known = np.isfinite(along)
    assert known.mean() > 0.5
    assert_close(along[known], expected[known], 1e-3)


def assert_imaging_filters_work(proxy, port=0):
    """They allocate their results by what the stage declares. This one only copies."""
    copier = vtkImageDataStreamer()
    copier.SetNumberOfStreamDivisions(1)
    copier.SetInputConnection(proxy.GetClientSideObject().GetOutputPort(port))
    copier.UpdateInformation()
    image, declared = copier.GetInputDataObject(0, 0), copier.GetInputInformation()
    promised = image.GetScalarType(declared), image.GetNumberOfScalarComponents(declared)
    proxy.UpdatePipeline()
    scalars = image.GetPointData().GetScalars()
    if scalars is not None:
        assert promised == (scalars.GetDataType(), scalars.GetNumberOfComponents())
        copier.Update()
        copy = copier.GetOutput().GetPointData().GetScalars()
        np.testing.assert_array_equal(vtk_to_numpy(copy), vtk_to_numpy(scalars))


@over(STAGES)
def test_imaging_filters_on_the_outputs(stage):
    proxy = stage.create()
    proxy.GetClientSideObject().UpdateInformation()
    for port, expected in enumerate(stage.plain):
        is_image = proxy.GetClientSideObject().GetOutputDataObject(port).IsA("vtkImageData")
        assert is_image or expected.corner is None
        if is_image:
            assert_imaging_filters_work(proxy, port)


def test_imaging_filters_on_scalars_that_depend_on_the_settings():
    pairs = source(Data({"Image": np.ones((1, 5, 6, 2))}))
    assert_imaging_filters_work(simple.SondeRunningDifference(Input=pairs, Next=pairs))
    assert_imaging_filters_work(BlochSimulation().create(Precision=1))


@pytest.mark.paraview
@over(STAGES)
def test_saved_state_gives_the_same_result(stage, tmp_path):
    simple.RenameSource("under test", stage.create())
    simple.SaveState(str(tmp_path / "state.pvsm"))
    simple.RenameSource("saved", simple.FindSource("under test"))
    simple.LoadState(str(tmp_path / "state.pvsm"))
    loaded = simple.FindSource("under test")
    assert_all_same([run(loaded, port) for port in range(stage.outputs)], stage.plain)
