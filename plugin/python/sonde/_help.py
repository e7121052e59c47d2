"""A stage's docstring, from its tables. Like _kind.py, it needs only the standard library."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from ._kind import Kind, Row, default_of, snake_case

_TIME = (
    "The time of the one step to take. If None, a series gives a series: each of its steps is "
    "computed."
)
_WRITERS_TIME = "The time of the step to write, if the input is a series."
_PROGRESS = (
    "None shows a bar during a long call, on a terminal or in a notebook. True always does, and "
    "False never. A function is called with the share that is done, and may raise to stop the call."
)


def _paragraph(text: str, indent: int = 0) -> str:
    return textwrap.fill(text, 88, initial_indent=" " * indent, subsequent_indent=" " * indent)


def _condition(kind: Kind, option: Row) -> str:
    condition = option["shown_if"] or (option["group"] or {}).get("shown_if")
    if not condition:
        return ""
    name = snake_case(condition["option"])
    values = (default_of({**kind.options[name], "default": [v]}) for v in condition["values"])
    word = "unless" if condition["inverse"] else "if"
    return f"Used {word} `{name}` is {' or '.join(map(repr, values))}."


def _values_of(option: Row) -> str:
    """What stands for the type in NumPy's style of docstring."""
    if option["choices"]:
        return "{" + ", ".join(map(repr, option["choices"])) + "}"
    number = "int" if option["whole"] else "float"
    count = len(option["default"]) if option["kind"] == "number" else 0
    words = {
        "number": number if count == 1 else f"{count} {number}s",
        "numbers": "rows of floats" if option["columns"] else "floats",
        "switch": "bool",
        "array": "name of an array",
        "text": "str",
        "texts": "list of str",
        "file": "path",
        "files": "path, pattern or list of them",
    }[option["kind"]]
    return words + (f" [{option['unit']}]" if option["unit"] not in (None, "", "1") else "")


def _parameters(kind: Kind) -> Iterator[tuple[str, str]]:
    for name, port in kind.inputs.items():
        heading = f"{name} : {port['takes']}" + ", optional" * port["optional"]
        yield heading, kind.reworded(port["help"])
    for name, option in kind.options.items():
        default = "" if name in kind.required else f", default {default_of(option)!r}"
        sentences = [
            kind.reworded(option["help"]),
            option["columns"] and f"Its parts: {', '.join(option['columns'])}.",
            option["range"] and f"Allowed: {option['range']}.",
            option["usual"] and f"Usual: {option['usual']}.",
            option["recorded"] and f"The default takes the input's note {option['recorded']}.",
            _condition(kind, option),
        ]
        yield f"{name} : {_values_of(option)}{default}", " ".join(filter(None, sentences))
    if kind.takes_time and "time" not in kind.options:
        yield "time : float, optional", _WRITERS_TIME if kind.is_writer else _TIME
    yield "progress : bool or function, optional", _PROGRESS


def _returns(kind: Kind) -> Iterator[str]:
    for number, (name, port) in enumerate(zip(kind.output_names, kind.outputs)):
        yield f"result.{name} : Data" if number else "result : Data"
        for array in port["arrays"]:
            parts = ", ".join(array["component_names"]) or f"{array['components']} components"
            about = f" ({parts})" * (array["components"] > 1)
            about += f" [{array['unit']}]" * (array["unit"] != "1")
            yield _paragraph(f'"{array["name"]}"{about}: {array["help"]}', 4)


def docstring(kind: Kind) -> str:
    about = kind.description
    lines = [_paragraph(kind.reworded(about["purpose"])), ""]
    lines += [_paragraph(kind.reworded(about["help"])), ""] if about["help"] else []
    lines += ["Parameters", "----------"]
    for heading, meaning in _parameters(kind):
        lines += [heading, _paragraph(meaning, 4)]
    if kind.outputs:
        lines += ["", "Returns", "-------", *_returns(kind)]
    return "\n".join(lines)
