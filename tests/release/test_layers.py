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
    threaded = re.compile(r'(pragma|_Pragma\(")\s*omp\s+(?!simd)')
    users = [name for name, text in c_sources().items() if threaded.search(text)]
    assert users == ["kernels/core/parallel.c"]


def test_one_file_of_a_build_knows_the_system():
    """The CUDA back end is for Linux alone."""
    headers = r"#include <(sys/|unistd|fcntl|dirent|dlfcn|iconv|locale|signal|sched|windows|io\.h)"
    calls = r"\b(fopen|gzopen|fseeko?|stat|aligned_alloc|timegm)\([^)]"
    particular = re.compile(rf"{headers}|{calls}|\b(_WIN32|__APPLE__|__linux__)\b")
    users = {name for name, text in c_sources().items() if particular.search(text)}
    assert {name for name in users if not name.endswith((".cu", ".cxx"))} == {
        "kernels/core/system_posix.c",
        "kernels/core/system_windows.c",
        "kernels/include/sonde/core.h",  # how a function is exported
    }


def test_every_call_with_a_context_masks_traps():
    text = "".join(c_sources().values())
    names = re.findall(r"SONDE_API sonde_status\s+(\w+)\(\s*sonde_context", text)
    assert len(names) > 50
    for name in names:
        body = re.search(rf"^sonde_status\s+{name}\([^;{{]*{{(.*?)^}}", text, re.S | re.M)
        assert "SONDE_BEGIN(context);" in body[1], name
