"""Lists what the manual shows to scripts, programs and saved states, one fact to a line."""

import re
import runpy

import cffi
from harness.launch import BUILD, ROOT, finish

LIBRARY = BUILD / "lib/libsonde.so"
CATALOGUE = runpy.run_path(str(ROOT / "xml/catalogue.py"))
HEADERS = sorted([*ROOT.glob("kernels/include/sonde/*.h"), *ROOT.glob("plugin/*/include/*/*.h")])
MANUAL = "\n".join(
    page.read_text()
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if page.stem != "developing"
)


def _code(header):
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    return re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.S)


def _declarations():
    """Of all headers, each after those that it includes."""
    done = {}

    def add(header):
        for name in re.findall(r"#include <sonde/(.*)>", _code(header)):
            add(next(other for other in HEADERS if other.name == name))
        done.setdefault(header, re.sub(r"(?m)^#(?!define SONDE_\w+ +\d+$).*", "", _code(header)))

    for header in HEADERS:
        add(header)
    return "\n".join(done.values())


def _stage_names(stage):
    name = f"Sonde{stage['name']}"
    yield name
    for number, port in enumerate(stage["inputs"]):
        yield f"{name}: input {number}, {port['name']}"
    for number, port in enumerate(stage["outputs"]):
        if port["name"]:
            yield f"{name}: output {number}, {port['name']}"
        for array in port["arrays"]:
            yield f"{name}[{number}]: array {array['name']}"
    for option in stage["options"]:
        if option["name"] not in ("Backend", "Threads") or stage["name"] == "EUVImage":
            yield f"{name}.{option['name']} = {option['default']}"
            for text, value in option["choices"].items():
                yield f"{name}.{option['name']}: choice {value}, {text}"


def released_names():
    for stage in CATALOGUE["read_stages"](LIBRARY):
        yield from _stage_names(stage)
    for note, *_ in CATALOGUE["read_notes"](LIBRARY):
        if f"`{note}`" in MANUAL:
            yield f"note {note}"
    declared = set(re.findall(r"\w+", _declarations()))
    for name in set(re.findall(r"(?i)\bsonde_\w+", MANUAL)) & declared:
        yield f"C {name}"
    for command in re.findall(r"(?m)^  (\w+) ", finish([ROOT / "sonde", "help"])):
        yield f"sonde {command}"
    for script in ROOT.glob("examples/python/[a-z]*.py"):
        yield f"sonde demo {script.stem.replace('_', '-')}"


def soname():
    return LIBRARY.readlink().name


def struct_sizes():
    """Of the structs that a function gives by value, for which a compiled program has made room."""
    text, ffi = _declarations(), cffi.FFI()
    ffi.cdef("typedef void* MPI_Comm; typedef int MPI_Fint;" + text.replace("SONDE_API", ""))
    for name in set(re.findall(r"SONDE_API (\w+) \w+\(", text)) & set(ffi.list_types()[0]):
        if ffi.typeof(name).kind == "struct":
            yield f"{soname()}: {name} has {ffi.sizeof(name)} bytes"
