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
