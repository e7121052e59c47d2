"""Writes the plugin that needs no compiler: python_plugin.py LIBSONDE OUTPUT

It has the native plugin's proxies, over the package's Python classes. It is XML and not a Python
file, which Debian 12's ParaView cannot load. So each proxy has a subproxy that runs loader.py:
ParaView creates it first, in every process that holds the proxy's object.
"""

from __future__ import annotations

import sys
from pathlib import Path
from xml.etree.ElementTree import Element, indent, parse, tostring

from catalogue import read_stages
from proxies import add, proxies

HERE = Path(__file__).parent
HELPERS = "sonde_helpers"


def add_helper(proxy: Element, helper: str, name: str) -> Element:
    holder = add(proxy, "SubProxy")
    add(holder, "Proxy", name=name, proxygroup=HELPERS, proxyname=helper, override=1)
    return holder


def add_call(proxy: Element, kind: str, method: str, argument: str, count: int = 1) -> Element:
    """ParaView sends a property's default as soon as the object is there."""
    return add(
        proxy,
        f"{kind}VectorProperty",
        name=method,
        command=method,
        number_of_elements=count,
        default_values=argument,
    )


def add_loader(helpers: Element) -> None:
    loader = add(helpers, "Proxy", name="Loader", **{"class": "vtkPythonAnimationCue"})
    add_call(loader, "String", "SetScript", (HERE / "loader.py").read_text("utf-8"))
    add_call(loader, "Double", "Tick", "0 0 0", count=3)


def host_in_python(proxy: Element, name: str) -> None:
    proxy.attrib.update({"class": f"sonde_plugin.{name}", "si_class": "vtkSIPythonSourceProxy"})
    add_helper(proxy, "Loader", "SondeLoader")


def link(holder: Element, names: list[str]) -> None:
    """Has the subproxy's properties follow its parent's."""
    links = add(holder, "LinkProperties")
    for name in names:
        add(links, "Property", name=name, with_property=name)


def split_writer(writer: Element, helpers: Element) -> None:
    """Only vtkSIWriterProxy takes a time, and it cannot make a Python object. So it gets a writer
    that writes nothing, and puts the stage before that, where it would complete the arrays."""
    name = writer.attrib["name"]
    relay = add(helpers, "Proxy", name=name)
    host_in_python(relay, writer.attrib["class"])
    options = [item for item in writer if item.tag.endswith("VectorProperty")]
    for option in options:
        add(relay, option.tag, **option.attrib)
        for command in ("command", "clean_command"):
            option.attrib.pop(command, None)
    link(add_helper(writer, name, "CompleteArrays"), [item.attrib["name"] for item in options])
    del writer.attrib["si_class"]
    writer.attrib.update(
        {"class": "vtkDelimitedTextWriter", "post_creation": "WriteToOutputStringOn"}
    )


def extension(root: Element, group: str, name: str) -> Element:
    """In a ProxyGroup, ParaView would replace a filter's hints with one that shows it in menus."""
    return add(add(root, "ExtendedGroup", name=group), "Extension", name=name)


def extend_paraview(root: Element, helpers: Element) -> None:
    # For the presets: a session starts with the first, and a colour map needs the second.
    for group, name in (("misc", "TimeKeeper"), ("lookup_tables", "PVLookupTable")):
        add_helper(extension(root, group, name), "Loader", "SondeLoader")
    guard, rates = add(helpers, "Proxy", name="SubsetGuard"), [f"SampleRate{i}" for i in "IJK"]
    host_in_python(guard, "SubsetGuard")
    for rate in rates:
        add_call(guard, "Int", "SetSampleRate", "1").set("name", rate)
    link(add_helper(extension(root, "filters", "ExtractGrid"), "SubsetGuard", "SondeGuard"), rates)


def plugin(library: Path) -> Element:
    root = proxies(read_stages(library))
    stages = [proxy for group in root for proxy in group]
    helpers = add(root, "ProxyGroup", name=HELPERS)
    add_loader(helpers)
    for proxy in stages:
        if proxy.tag == "SourceProxy":
            host_in_python(proxy, proxy.attrib["class"])
        else:
            split_writer(proxy, helpers)
    for name in ("charts.xml", "extractor.xml"):
        root.extend(parse(HERE / name).getroot())
    extend_paraview(root, helpers)
    indent(root)
    return root


if __name__ == "__main__":
    output = Path(sys.argv[2])
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(tostring(plugin(Path(sys.argv[1])), encoding="unicode") + "\n", "utf-8")
