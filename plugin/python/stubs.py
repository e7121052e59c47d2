"""Writes the package's __init__.pyi from the stages' tables: stubs.py LIBSONDE FILE

It needs only the standard library, so it imports single modules and not the package."""

from __future__ import annotations

import ast
import importlib
import runpy
import sys
import textwrap
import types
from collections.abc import Iterator
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).with_name("sonde")
HEAD = """\
# Generated from the stages' tables by stubs.py.
# mypy: disable-error-code="overload-overlap"
from collections.abc import Sequence
from typing import Any, Literal, overload, type_check_only

from numpy.typing import ArrayLike

from ._typing import Input, Number, Path, Paths, Progress, Text
"""


def module(name: str) -> Any:
    sys.modules.setdefault("sonde", types.ModuleType("sonde")).__path__ = [str(PACKAGE)]
    return importlib.import_module(f"sonde.{name}")


def exports() -> Iterator[str]:
    for statement in ast.parse((PACKAGE / "__init__.py").read_text("utf-8")).body:
        if isinstance(statement, ast.ImportFrom) and statement.level and statement.module:
            yield ast.unparse(statement)


def variant(signature: Signature, gives: str, **changes: tuple[str, bool]) -> Signature:
    """Each change gives a parameter its type, and says whether it must be given."""
    written = module("_kind").Annotation
    parameters = dict(signature.parameters)
    for name, (annotation, is_required) in changes.items():
        default = Parameter.empty if is_required else None
        parameters[name] = parameters[name].replace(annotation=written(annotation), default=default)
    return Signature(list(parameters.values()), return_annotation=written(gives))


def overloads(kind: Any, result: str) -> list[Signature]:
    """The result is a series if the input is one. With files, or an animation, only a run tells."""
    signature = kind.signature()
    if kind.is_writer:
        return [signature]
    if kind.description["has_times"]:
        return [variant(signature, f"{result} | Any")]
    if not kind.inputs or kind.description["spans_series"]:
        return [variant(signature, result)]
    frames = "Series[Data] | list[Any] | tuple[Any, ...]"
    return [
        variant(signature, result, input=("Data", True)),
        variant(signature, f"Series[{result}]", input=(frames, True), time=("None", False)),
        variant(signature, f"{result} | Any"),
    ]


def declarations(kind: Any) -> Iterator[str]:
    result = f"_{kind.name}Result" if len(kind.outputs) > 1 else "Data"
    if result != "Data":
        attributes = "".join(f"\n    {name}: Data" for name in kind.output_names)
        yield f"@type_check_only\nclass {result}(Data):{attributes}"
    text = module("_help").docstring(kind).replace("\\", "\\\\")
    docstring = textwrap.indent(f'"""{text}\n"""', "    ")
    signatures = overloads(kind, result)
    for signature in signatures:
        yield (
            "@overload\n" * (len(signatures) > 1) + f"def {kind.function}{signature}:\n{docstring}"
        )
    yield f"vtkSonde{kind.name}: Any"


def stub(library: Path) -> str:
    stages = runpy.run_path(str(PACKAGE.parents[2] / "xml/catalogue.py"))["read_stages"](library)
    names = [stage["name"] for stage in stages]
    kinds = (module("_kind").Kind(stage, names) for stage in stages)
    parts = [HEAD + "\n".join(exports()), "__version__: str"]
    return "\n\n".join([*parts, *(part for kind in kinds for part in declarations(kind))]) + "\n"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(stub(Path(sys.argv[1]).resolve()), encoding="utf-8")
