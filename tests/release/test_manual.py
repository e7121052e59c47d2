"""The manual's snippets run, its links lead somewhere, and its property reference is current."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness.launch import BUILD, ROOT, finish, finish_without_paraview
from harness.pipeline import Result, messages_into
from paraview import simple
from samples.manual_files import write_all

HERE = Path(__file__).parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LIBRARIES = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib"]
KERNELS = [f"-I{ROOT}/kernels/include", *LIBRARIES, "-lsonde", "-lm"]
ADAPTOR = [f"-I{ROOT}/plugin/insitu/include", *LIBRARIES, "-lsonde_insitu", *KERNELS]
C_SOLVER = """
#include <stdio.h>
static const int cells[3] = {4, 4, 4}, steps = 2;
static const double corner[3], spacing[3] = {100, 100, 100};
static double density[512], temperature[512], time;
static void advance(double* now) { ++*now; for (int i = 0; i < 512; ++i) density[i] = 1e-6; }
static void compute_temperature(void) { for (int i = 0; i < 512; ++i) temperature[i] = 6000; }
int main(void) { MPI_Init(NULL, NULL); @ MPI_Finalize(); }
"""
FORTRAN_SOLVER = """
module solver
  use mpi
  integer, parameter :: nx = 4, ny = 4, nz = 4, steps = 1
  real(8), parameter :: x_walls(5) = [0, 100, 200, 300, 400], y_walls(5) = x_walls
  real(8), parameter :: z_walls(5) = x_walls
  real(8) :: time = 0
  integer :: status, step
end module
program snippet
use solver
@
call mpi_init(status)
@
call mpi_finalize(status)
contains
  subroutine advance(now)
    real(8) :: now
    now = now + 1
    u = 1d-6
  end subroutine
  subroutine compute_temperature()
    temperature = 6000
  end subroutine
end program
"""


def snippets(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def over_pages_with(language):
    # tests/python runs the page on NumPy, with the packages that it needs.
    pages = [page for page in PAGES if snippets(page, language) and page.stem != "python"]
    return pytest.mark.parametrize("page", pages, ids=[page.stem for page in pages])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_all(folder)
    return folder


@over_pages_with("python")
def test_python(page, files, monkeypatch):
    if page.stem == "vtk":
        assert "ERR" not in finish_without_paraview("-c", "\n".join(snippets(page, "python")))
        return
    monkeypatch.chdir(files)
    if page.stem == "paraview":
        code = "\n".join(snippets(page, "python")).replace("/path/to", str(BUILD / "python"))
        assert not finish(["pvpython", "--dr", "-c", code], env={"PV_PLUGIN_PATH": ""})
        return
    names = {}
    with messages_into(shown := Result()):
        for code in snippets(page, "python"):
            code = code.replace("/path/to/lib", str(BUILD / "lib"))
            # A file stands in for a simulation's channel.
            exec(re.sub(r"TrivialProducer\(.*\)", "OpenDataFile('snapshot.vtr')", code), names)
            for proxy in simple.GetSources().values():
                proxy.UpdatePipeline()
    extractors = simple.servermanager.ProxyManager().GetProxiesInGroup("extractors")
    for proxy in [*extractors.values(), *simple.GetViews()]:
        simple.Delete(proxy)
    assert not shown.errors


def build_and_run(folder, compiler, name, code, *flags):
    """A snippet prints only if it fails."""
    if "insitu" in code and not (BUILD / "lib/libsonde_insitu.so").exists():
        pytest.skip("the adaptor was not built")
    (folder / name).write_text(code)
    shutil.copy(HERE / "stored/catalyst_script.py", folder / "observe.py")
    finish([compiler, name, "-o", "snippet", *flags], cwd=folder)
    assert finish([folder / "snippet"], cwd=folder) == ""
    assert "insitu" not in code or len(list(folder.glob("continuum_*.fits"))) == 2


@over_pages_with("c")
def test_c(page, tmp_path):
    for code in snippets(page, "c"):
        includes = "".join(re.findall(r"(?m)^#include.*\n", code))
        body = re.sub(r"(?m)^#include.*", "", code)
        if "insitu" in includes:
            build_and_run(
                tmp_path, "mpicc", "a.c", includes + C_SOLVER.replace("@", body), *ADAPTOR
            )
            continue
        report = "fputs(sonde_context_error(context), stdout);"
        program = f"int main(void) {{ set_the_scene(); {{ {body} }} {report} }}"
        whole = f'{includes}#include "snippet_setting.h"\n{program}'
        strict = "-Werror=implicit-function-declaration"
        build_and_run(tmp_path, "cc", "a.c", whole, strict, f"-I{HERE}", *KERNELS)


@over_pages_with("fortran")
def test_fortran(page, tmp_path):
    if not (BUILD / "lib/libsonde_insitu_fortran.a").exists():
        pytest.skip("the Fortran module was not built")
    for code in snippets(page, "fortran"):
        declarations, statements = code.split("\n\n", 1)
        whole = FORTRAN_SOLVER.replace("@", declarations, 1).replace("@", statements)
        flags = [f"-I{BUILD}/include", *LIBRARIES, "-lsonde_insitu_fortran", "-lsonde_insitu"]
        build_and_run(tmp_path, "mpifort", "a.f90", whole, *flags)


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
        assert not anchor or anchor in anchors, anchor


def test_the_property_reference_is_current(tmp_path):
    finish(
        [
            Path(sys.base_prefix) / "bin/python3",
            "-B",
            ROOT / "xml/reference.py",
            BUILD / "lib/libsonde.so",
            tmp_path,
        ]
    )
    expected = {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()}
    found = {path.name: path.read_text("utf-8") for path in ROOT.glob("docs/reference/*")}
    assert found == expected, "run: cmake --build build --target reference"
