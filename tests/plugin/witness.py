"""Loads the Python plugin and a state, and records what it finds: witness.py PLUGIN FOLDER"""

import pickle
import sys
from pathlib import Path

import numpy as np
from paraview import servermanager, simple
from paraview.modules.vtkRemotingViews import vtkSMTransferFunctionPresets


def tree(element):
    """Of XML, but for the attributes, which ParaView does not list."""
    if element is None:
        return None
    nested = map(element.GetNestedElement, range(element.GetNumberOfNestedElements()))
    values = map(element.GetAttribute, ("type", "property", "value", "category", "extensions"))
    return element.GetName(), *values, *map(tree, nested)


def about_property(item):
    count = item.GetNumberOfElements() if item.IsA("vtkSMVectorProperty") else 0
    domains, kinds = item.NewDomainIterator(), []
    while not domains.IsAtEnd():
        kinds.append(domains.GetDomain().GetClassName())
        domains.Next()
    domains.UnRegister(None)
    help_ = item.GetDocumentation() and item.GetDocumentation().GetDescription()
    shown = item.GetXMLLabel(), item.GetPanelVisibility(), help_, tree(item.GetHints())
    return item.GetClassName(), [*map(item.GetElement, range(count))] if count else [], kinds, shown


def about_proxy(proxy):
    items = servermanager.PropertyIterator(proxy)
    groups = map(proxy.GetPropertyGroup, range(proxy.GetNumberOfPropertyGroups()))
    return {
        "kind": (proxy.GetClassName(), proxy.GetXMLLabel(), tree(proxy.GetHints())),
        "properties": [(items.GetKey(), about_property(item)) for item in items],
        "groups": [(group.GetXMLLabel(), group.GetNumberOfProperties()) for group in groups],
    }


def proxies():
    """What a panel is made from, for each of Sonde's proxies and the filter that it guards."""
    manager, found = servermanager.ProxyManager(), {}
    for group in ("sources", "filters", "writers", "extract_writers", "representations"):
        for name in (definition["key"] for definition in manager.NewDefinitionIterator(group)):
            if name.startswith("Sonde") or name in ("FITS", "ExtractGrid"):
                found[group, name] = about_proxy(manager.GetPrototypeProxy(group, name))
    return found


def presets():
    colors, known = simple.GetColorTransferFunction("a"), vtkSMTransferFunctionPresets.GetInstance()
    names = map(known.GetPresetName, range(known.GetNumberOfPresets()))
    return {
        name: colors.ApplyPreset(name, False) and list(colors.RGBPoints)
        for name in names
        if name.startswith("Sonde")
    }


def plain(value):
    """Without NumPy's types, whose pickles another version may not read."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    array = np.asarray(value)
    return (array.dtype.name, array.shape, array.tobytes()) if array.dtype != object else value


def results():
    """Of each output of the sources whose names start with Sonde."""
    from harness import run

    return {
        (name, port): plain(vars(run(proxy, port)))
        for (name, _), proxy in simple.GetSources().items()
        if name.startswith("Sonde")
        for port in range(proxy.SMProxy.GetNumberOfOutputPorts())
    }


def main(plugin, folder):
    path_before = list(sys.path)
    simple.LoadPlugin(plugin)
    seen = {"presets": presets(), "proxies": proxies()}
    seen["new paths"] = [path for path in sys.path if path not in path_before]
    seen["package"] = str(Path(sys.modules["sonde"].__file__).parent)
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    simple.LoadState(f"{folder}/native.pvsm")
    seen["results"] = results()
    seen["classes"] = {
        type(p.GetClientSideObject()).__module__ for p in simple.GetSources().values()
    }
    seen["version"] = str(simple.GetParaViewVersion())
    simple.SaveState(f"{folder}/python.pvsm")
    Path(folder, "seen").write_bytes(pickle.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
