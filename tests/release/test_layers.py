"""The stages stay free of their hosts."""

import re

from harness.launch import BUILD, ROOT, finish


def test_only_the_vtk_host_includes_vtk():
    sources = [path for top in ("filters", "kernels") for path in (ROOT / top).rglob("*.*")]
    outside = [path for path in sources if path.parent != ROOT / "filters/vtk"]
    foreign = re.compile(r'#\s*include\s*[<"](.*/)?(vtk|pq|mpi\.h)')
    assert len(outside) > 100
    assert not [path for path in outside if foreign.search(path.read_text())]
    assert not [path for path in outside if path.suffix in (".cxx", ".cpp")]


def test_the_library_links_no_host():
    needed = re.findall(r"NEEDED +(\S+)", finish(["objdump", "-p", BUILD / "lib/libsonde.so"]))
    assert needed and not [name for name in needed if re.search("vtk|mpi|python|stdc", name)]


def c_sources():
    paths = [path for top in ("filters", "kernels") for path in (ROOT / top).rglob("*.[ch]*")]
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths}


def test_one_file_starts_openmp_threads():
    """Another would trap in the host's threads, or hang after a fork."""
    threaded = re.compile(r'(pragma|_Pragma\(")\s*omp\s+(?!simd|atomic)')
    users = [name for name, text in c_sources().items() if threaded.search(text)]
    assert users == ["kernels/core/parallel.c"]


def test_every_call_with_a_context_masks_traps():
    text = "".join(c_sources().values())
    names = re.findall(r"SONDE_API sonde_status\s+(\w+)\(\s*sonde_context", text)
    assert len(names) > 50
    for name in names:
        body = re.search(rf"^sonde_status\s+{name}\([^;{{]*{{(.*?)^}}", text, re.S | re.M)
        assert "SONDE_BEGIN(context);" in body[1], name
