"""The script in the Python plugin's XML. It imports the package that the XML file lies in.

ParaView runs it as an animation cue's script, since nothing else in an XML plugin runs Python
without importing NumPy's algorithms, which fail in some releases.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

from paraview.modules.vtkRemotingCore import vtkPVPluginTracker

MODULE = "sonde_plugin"  # as the proxies name it


def find_package() -> Path:
    plugins = vtkPVPluginTracker.GetInstance()
    for number in filter(plugins.GetPluginLoaded, range(plugins.GetNumberOfPlugins())):
        path = Path(plugins.GetPluginFileName(number)).resolve()
        if path.suffix == ".xml" and (path.parent.parent / "_paraview.py").is_file():
            return path.parent.parent
    raise ImportError(
        "Sonde.xml works only where it lies, in the folder sonde/plugin of Sonde's package. Load "
        "it from there by its full path, which 'python -m sonde plugin' prints."
    )


def import_package(folder: Path) -> str:
    """Gives its name. sys.path stays as it is: the packages beside it are another Python's."""
    name, start = "sonde", folder / "__init__.py"
    if name in sys.modules:
        if Path(getattr(sys.modules[name], "__file__", None) or "").parent.resolve() == folder:
            return name
        name = "sonde_of_the_plugin"
    spec = importlib.util.spec_from_file_location(name, start)
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
    except (ImportError, OSError) as error:
        del sys.modules[name]
        raise ImportError(
            f"Sonde in {folder} does not start: {error}. It needs NumPy in ParaView's own Python, "
            "and the download for this system and processor."
        ) from None
    return name


def start_cue(_cue: object) -> None:
    if MODULE not in sys.modules:
        sys.modules[MODULE] = importlib.import_module("._paraview", import_package(find_package()))
    sys.modules[MODULE].start()


def tick(_cue: object) -> None:
    pass


end_cue = tick
